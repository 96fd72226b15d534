"""The loop nest, after Havlak, "Nesting of reducible and irreducible loops" (1997)."""

from heapq import heappop, heappush

from solver.cfg.order import Graph, find, predecessors_of

NO_LOOP = -1


class LoopNest:
    """A loop is named by its header, the first of its blocks in reverse postorder."""

    def __init__(self, successors: Graph) -> None:
        size = len(successors)
        self.innermost = [NO_LOOP] * size
        outer = [NO_LOOP] * size
        headers = sorted({t for block, targets in enumerate(successors) for t in targets if t <= block})
        if headers:
            self._find_loops(successors, headers, outer)
        self._number(headers, outer)

    def stays_in_loop(self, block: int, target: int) -> bool:
        """Whether the edge stays inside the innermost loop around `block`."""
        loop, other = self.innermost[block], self.innermost[target]
        if loop == NO_LOOP or other == NO_LOOP:
            return False
        return 0 <= self._first[other] - self._first[loop] < self._size[loop]

    def _find_loops(self, successors: Graph, headers: list[int], outer: list[int]) -> None:
        # In reverse postorder, whatever reaches a header by way of later blocks only is in its loop.
        # A loop's entries are a heap, latest first, so irreducible ones are not seen again at each level.
        predecessors = predecessors_of(successors)
        entries: dict[int, list[int]] = {}
        collapsed = list(range(len(successors)))
        for header in reversed(headers):
            self.innermost[header] = header
            heap = sorted([-block for block in predecessors[header]])
            while heap and -heap[0] >= header:
                if (block := find(collapsed, -heappop(heap))) == header:
                    continue
                collapsed[block] = header
                if block in entries:
                    outer[block] = header
                    fewer, heap = sorted((entries.pop(block), heap), key=len)
                else:
                    self.innermost[block] = header
                    fewer = [-source for source in predecessors[block]]
                for entry in fewer:
                    heappush(heap, entry)
            entries[header] = heap

    def _number(self, headers: list[int], outer: list[int]) -> None:
        """Numbers the loops in preorder, so that nesting is a test of intervals."""
        self._size = dict.fromkeys([NO_LOOP, *headers], 1)
        for header in reversed(headers):
            self._size[outer[header]] += self._size[header]
        self._first = {}
        free = {NO_LOOP: 0}
        for header in headers:
            self._first[header] = free[outer[header]]
            free[outer[header]] += self._size[header]
            free[header] = self._first[header] + 1
