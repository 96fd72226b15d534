"""The smallest single-entry, single-exit region around each fork.

A region grows from its fork by forced steps only, so no dominator tree is needed. Its head is its first
block in reverse postorder, so every other block brings in its predecessors. Its exit comes before all
of its blocks in reverse postorder from the end, so every other successor is inside. Forks that force
each other share a region; they are found as in Gabow's path-based search for strong components (2000).
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from solver.cfg.order import Graph, find, predecessors_of, ranks, reverse_postorder

# A join with more predecessors grows a region of its own, so that they are visited once, not once a fork.
_WIDE_JOIN = 8
_NONE = -1


class Region(NamedTuple):
    """`units` are its blocks and its collapsed inner regions, named by their heads, in ascending order.

    An if-then or an if-else also has its `arms`: the chains of units between its head and its exit.
    """

    units: list[int]
    exit: int
    arms: list[list[int]] | None = None


class _Growth:
    """A region that is still growing. It owns the tops of two stacks: the members and the pending blocks."""

    __slots__ = ("first_member", "first_pending", "head", "last")

    def __init__(self, first_member: int, first_pending: int, seed: int) -> None:
        self.first_member = first_member
        self.first_pending = first_pending
        self.head = seed
        self.last = seed  # the member or successor that is nearest to the end


class Regions:
    """Yields regions from the inside out, and last the whole graph. The last node is the virtual end.

    A region that has been yielded collapses into its head, whose only successor becomes the exit.
    """

    def __init__(self, successors: Graph) -> None:
        self.successors = list(successors)
        self.predecessors = predecessors_of(successors)
        self.end = len(successors) - 1
        self._collapsed = list(range(len(successors)))
        self._ways_in = [*map(len, self.predecessors)]  # a collapsed region is one way into its exit

    def unit_of(self, block: int) -> int:
        return find(self._collapsed, block)

    def __iter__(self) -> Iterator[Region]:
        collapsed, successors = self._collapsed, self.successors
        place = [_NONE] * len(successors)
        forks = [block for block in range(self.end - 1, -1, -1) if len(successors[block]) > 1]
        for fork in forks:
            if region := self._conditional(fork):
                yield region
                self._collapse(region)
        for fork in forks:
            if len(successors[fork]) > 1 and collapsed[fork] == fork:
                yield from self._grow(fork, place)
        yield Region([block for block in range(self.end) if collapsed[block] == block], self.end)

    @cached_property
    def _distance(self) -> list[int]:
        return ranks(reverse_postorder(self.predecessors, self.end), len(self.successors))

    def _conditional(self, fork: int) -> Region | None:
        """Most forks are a plain if-then or if-else, whose region takes no search."""
        successors, ways_in = self.successors, self._ways_in
        if len(successors[fork]) > 2:
            return None
        arms, exits, units = [], [], [fork]
        for unit in successors[fork]:
            arm = []
            while unit > fork and len(successors[unit]) == 1 == ways_in[unit]:
                arm.append(unit)
                (unit,) = successors[unit]
            exits.append(unit)
            if arm:
                arms.append(arm)
                units += arm
        return Region(sorted(units), unit, arms) if exits[0] == exits[1] > fork else None

    def _collapse(self, region: Region) -> None:
        units, exit, _ = region
        successors, head, ways_out = self.successors, units[0], 0
        for unit in units:
            self._collapsed[unit] = head
            ways_out += exit in successors[unit]
        successors[head] = (exit,)
        self._ways_in[exit] -= ways_out - 1

    def _grow(self, seed: int, place: list[int]) -> Iterator[Region]:
        """`place` is each unit's latest index among the members. `~join` is pending when a wide join is."""
        successors, predecessors = self.successors, self.predecessors
        collapsed, distance = self._collapsed, self._distance
        members: list[int] = []
        pending = [seed]
        opened: dict[int, int] = {}
        growths: list[_Growth] = []
        growth = _Growth(0, 0, seed)

        def offer_head(unit: int) -> None:
            if unit != growth.head:
                inner = max(unit, growth.head)
                growth.head = min(unit, growth.head)
                sources = predecessors[inner]
                pending.extend(sources if len(sources) <= _WIDE_JOIN else (~inner,))

        def offer_exit(block: int) -> None:
            if distance[block] < distance[growth.last]:
                block, growth.last = growth.last, block
            if block != growth.last:
                pending.append(block)

        while True:
            if len(pending) == growth.first_pending:
                units = sorted({unit for unit in members[growth.first_member :] if collapsed[unit] == unit})
                yield (region := Region(units, growth.last))
                self._collapse(region)
                place[units[0]] = _NONE
                del members[growth.first_member :]
                growth = growths.pop()
                if not growths:
                    return
                pending.append(units[0])
                continue

            item = pending.pop()
            unit = item if item >= 0 else ~item
            if collapsed[unit] != unit:
                item = unit = find(collapsed, unit)
            if item >= 0 and place[unit] >= growth.first_member:
                continue
            if item < 0 or len(successors[unit]) > 1:
                if item in opened:
                    while growth.first_member > opened[item]:
                        inner, growth = growth, growths.pop()
                        offer_exit(inner.last)
                        offer_head(inner.head)
                    continue
                opened[item] = len(members)
                growths.append(growth)
                growth = _Growth(len(members), len(pending), unit)
                if item < 0:
                    members.append(unit)
                    pending += predecessors[unit]
                    pending.append(unit)
                    continue
            place[unit] = len(members)
            members.append(unit)
            offer_exit(unit)
            for target in successors[unit]:
                offer_exit(target)
            offer_head(unit)


def dead_ends(successors: Graph) -> list[int]:
    """The last block of each loop that never ends. The wave rule leads it to the virtual end."""
    end = len(successors)
    if all(max(targets) > block for block, targets in enumerate(successors) if targets):
        return []
    predecessors = [*predecessors_of(successors), [b for b, targets in enumerate(successors) if not targets]]
    ending = set(reverse_postorder(predecessors, end))
    if len(ending) > end:
        return []
    import networkx  # slow to load, and rarely needed

    endless = networkx.DiGraph((b, t) for b in range(end) if b not in ending for t in successors[b])
    return sorted(max(loop) for loop in networkx.attracting_components(endless))
