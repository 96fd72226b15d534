"""One graph of everything that carries the mode through a component: blocks, wave steps and calls."""

from itertools import chain
from typing import NamedTuple

from solver.calls import closure
from solver.cfg.waves import Site
from solver.modes import ALL, FIELDS_OF, MIXED, overlay
from solver.program import Function, Program
from solver.search.reach import Reach


class Segment(NamedTuple):
    """A run of ops in one block, from op number `start`, that no call or clobber interrupts."""

    function: Function
    block: int
    start: int


class Flow:
    """A node is a segment, which can hold writes, or a joint, which cannot. Links cannot, except `sites`."""

    def __init__(
        self,
        program: Program,
        touched: dict[Function, int],
        reach: Reach,
        functions: list[Function],
    ) -> None:
        self._program = program
        self._touched = touched
        self._reach = reach
        self.segments: list[Segment | None] = []
        self.needs: list[list[int]] = []  # one for each op of a segment; a joint has one at most
        self.fields: list[int] = []  # the fields that a node carries: a call's groups take different ways
        self.given: dict[int, int] = {}  # where the mode comes from outside: the values that it may have
        self.chosen: dict[Function, int] = {}  # each kernel's start
        self.sites: dict[tuple[int, int], tuple[Function, Site]] = {}
        self.ops_at_joints: dict[int, Segment] = {}  # the calls and clobbers
        self.heads: list[int] = []  # where the heads of the wave graphs end; outer ones first
        self._links: list[tuple[int, int]] = []
        self._links_back: dict[int, list[tuple[int, int]]] = {}  # for each call or clobber, those out of it
        self._has_dead_code = False
        self.first_node = {function: self._add_nodes(function) for function in functions}
        self._entry = {function: self._add_entry(function) for function in functions}
        self._quit = {function: self._joint(touched[function]) for function in functions if function.quits}
        for function in functions:
            self._add_links(function)
        if self._has_dead_code:
            self._drop_dead_code()
        self._index_links()

    def _joint(self, fields: int = ALL, need: int = 0) -> int:
        return self._node(None, [need] if need else [], fields)

    def _node(self, segment: Segment | None, needs: list[int], fields: int = ALL) -> int:
        self.segments.append(segment)
        self.needs.append(needs)
        self.fields.append(fields)
        return len(self.needs) - 1

    def _add_nodes(self, function: Function) -> int:
        """Adds a node for each of the wave graph's, in the same order."""
        first, waves, ops = len(self.needs), function.waves, function.ops
        joints = waves.size - len(ops)
        self.segments += [Segment(function, block, 0) for block in range(len(ops))]
        self.segments += [None] * joints
        self.needs += ops
        self.needs += [[]] * joints
        self.fields += [ALL] * waves.size
        self.fields[first + waves.returned] = self._touched[function]
        if function.convention:
            self.needs[first + waves.returned] = [function.convention]
        return first

    def _add_entry(self, function: Function) -> int:
        entry = self._joint(need=function.convention)
        self._links.append((entry, self.first_node[function]))
        if function.is_kernel:
            self.chosen[function] = entry
            self.given[entry] = function.initial
        elif function.exported:
            self.given[entry] = overlay(ALL, function.convention)
        return entry

    def _add_links(self, function: Function) -> None:
        first, waves = self.first_node[function], function.waves
        last = [*range(first, first + waves.size)]
        if function.calls or function.clobbers:
            for block, block_ops in enumerate(function.ops):
                if block_ops and max(block_ops) > ALL:
                    last[block] = self._split(function, block, block_ops)
        self._links += [(last[source], first + target) for source, target in waves.links]
        self.heads += [last[head] for head in reversed(waves.heads)]
        for site in waves.sites:
            link = (last[site.start], first + site.end)
            self._links.append(link)
            self.sites[link] = (function, site)
        if function.quits:
            self._links += [(last[block], self._quit[function]) for block in function.shape.exits]

    def _split(self, function: Function, block: int, ops: list[int]) -> int:
        """Splits a block after each op that does something to the mode. Returns its last segment."""
        node = self.first_node[function] + block
        self.needs[node] = []
        for index, op in enumerate(ops):
            callee = self._program.callee(op)
            if op <= ALL or (callee and self._is_harmless(callee)):
                self.needs[node].append(op & ALL)
                continue
            at_op = self._joint(need=op & ALL)
            self.ops_at_joints[at_op] = Segment(function, block, index)
            self._links.append((node, at_op))
            node = self._node(Segment(function, block, index + 1), [])
            if callee and callee.blocks:
                self._link_call(function, block, callee, at_op, node)
            else:
                self._links_back[at_op] = [(unknown := self._joint(), node)]
                self.given[unknown] = overlay(ALL, callee.convention if callee else 0)
        return node

    def _is_harmless(self, callee: Function) -> bool:
        if not callee.blocks:
            return callee.preserves_mode
        reach = self._reach
        return not self._touched[callee] and callee in reach.returning and callee not in reach.quitting

    def _link_call(self, caller: Function, block: int, callee: Function, call: int, after: int) -> None:
        touched = self._touched[callee]
        returns, quits = [], []
        if touched:
            self._links.append((call, self._entry[callee]))
            returns.append(self.first_node[callee] + callee.waves.returned)
            quits.append(self._quit.get(callee, 0))
        if touched != ALL:
            self._links.append((call, bypass := self._joint(ALL & ~touched)))
            returns.append(bypass)
            quits.append(bypass)
        back = self._links_back[call] = []
        if callee in self._reach.returning:
            back += [(source, after) for source in returns]
        else:
            self._has_dead_code = True
        if callee in self._reach.quitting:
            targets = [self.first_node[caller] + caller.waves.strays[block]]
            targets += [self._quit[caller]] if caller.quits else []
            back += [(source, target) for source in quits for target in targets]

    def _index_links(self) -> None:
        self.successors: list[list[int]] = [[] for _ in self.needs]
        self.predecessors: list[list[int]] = [[] for _ in self.needs]
        for source, target in chain(self._links, *self._links_back.values()):
            self.successors[source].append(target)
            self.predecessors[target].append(source)

    def _drop_dead_code(self) -> None:
        """What follows a call that never returns needs nothing, and leaves nothing behind."""
        onward: list[list[int]] = [[] for _ in self.needs]
        for source, target in self._links:
            onward[source].append(target)
        for call, links in self._links_back.items():  # a return leads only to a call that is reached itself
            onward[call] += [target for _, target in links]
        live = set(closure(self.given.keys() & self._entry.values(), onward.__getitem__))
        self.needs = [needs if node in live else [] for node, needs in enumerate(self.needs)]
        self._links = [link for link in self._links if link[0] in live]
        self._links_back = {call: links for call, links in self._links_back.items() if call in live}

    def known_at_most(self, node: int) -> int:
        """The values that a plan may rely on at a `given` node: any, in a field that the planner chooses."""
        given = self.given[node]
        return ALL & ~FIELDS_OF[given] | given & ~MIXED[given]
