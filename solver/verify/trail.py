"""The graph of points along which a value can be followed, from where it arises to what needs it."""

from typing import Literal, NamedTuple

from schemas.explanation import DemandKind, Step
from solver.modes import ALL, FIELDS_OF, WIDTH
from solver.program import Function
from solver.verify.states import States, outside_values

Kind = DemandKind | Literal["pass", "write"]

# How a link is taken: by a thread, by a diverged wave, into a callee, or out of one.
EDGE, WAVE, CALL, RETURN = range(4)


class Point(NamedTuple):
    """Something that `gives` values, or `needs` them, or only lets some fields pass."""

    function: Function
    block: int | None
    kind: Kind = "pass"
    step: int | None = None
    gives: int = 0
    needs: int = 0
    passes: int = ALL


Links = list[list[tuple[int, int]]]


class Trails:
    """The points of all code that is reached."""

    def __init__(self, states: States) -> None:
        self.states = states
        self.points: list[Point] = []
        self.at_step: dict[tuple[Function, int, int], int] = {}
        self.values_before: dict[int, int] = {}  # of each write
        self.forward: Links = []
        self.backward: Links = []
        self._only_in_waves: set[tuple[int, int]] = set()
        self._self_loops: set[tuple[int, int]] = set()
        self._first = {function: self._add_nodes(function) for function in states.of}
        for function in states.of:
            self._add_links(function)

    def returned(self, function: Function) -> int:
        return self._first[function] + self.states.of[function].graph.returned

    def steps(self, path: list[int]) -> list[Step]:
        """The blocks of the module that a path passes."""
        steps: list[Step] = []
        in_wave = False
        for link in zip([-1, *path], path, strict=False):
            in_wave |= link in self._only_in_waves
            function, block = self.points[link[1]][:2]
            if block is None:
                continue
            name = self.states.of[function].applied.block_id(block)
            if in_wave:
                steps.append(Step(function=function.name, block=name, wave=True))
            elif (
                link in self._self_loops
                or not steps
                or (steps[-1]["function"], steps[-1]["block"]) != (function.name, name)
            ):
                steps.append(Step(function=function.name, block=name))
            in_wave = False
        return steps

    def _add(self, point: Point) -> int:
        self.points.append(point)
        self.forward.append([])
        self.backward.append([])
        return len(self.points) - 1

    def _link(self, source: int, target: int, how: int = EDGE) -> int:
        if how == WAVE:
            self._only_in_waves.add((source, target))
        self.forward[source].append((target, how))
        self.backward[target].append((source, how))
        return target

    def _add_nodes(self, function: Function) -> int:
        own, first = self.states.of[function], len(self.points)
        returned = own.graph.returned
        for node in range(len(own.graph.successors)):
            self._add(Point(function, node if node < returned else None))
        if function.convention:
            self.points[first + returned] = Point(function, None, "convention", needs=function.convention)
        if values := outside_values(own.applied):
            kind: Kind = "initial" if function.is_kernel else "entry"
            self._link(self._add(Point(function, 0, kind, gives=values, passes=0)), first)
        return first

    def _add_links(self, function: Function) -> None:
        own, first = self.states.of[function], self._first[function]
        graph, exits = own.graph, set(function.shape.exits)
        for node, targets in enumerate(graph.successors):
            if not own.values_at(node):
                continue
            last, edges = first + node, []
            if node < graph.returned:
                last = self._add_steps(function, node)
                edges = own.applied.successors[node] or [graph.quit if node in exits else graph.returned]
            for target in edges:
                self._link(last, first + target)
                if target == node:
                    self._self_loops.add((last, first + node))
            for target in sorted({*targets}.difference(edges)):
                self._link(last, first + target, WAVE)

    def _add_steps(self, function: Function, block: int) -> int:
        last = self._first[function] + block
        for index, (step, values) in enumerate(self.states.walk(function, block)):
            if step > 0:
                last = self._link(last, self._add(Point(function, block, "need", index, needs=step & ALL)))
            elif step < 0:
                point = Point(function, block, "write", index, gives=~step, passes=ALL & ~FIELDS_OF[~step])
                last = self._link(last, self._add(point))
                self.values_before[last] = values
            self.at_step[function, block, index] = last
            if step > ALL:
                callee = self.states.program.callee(step)
                if callee and callee.blocks:
                    last = self._add_call(last, function, block, callee)
                elif left := self.states.effect(step) & ALL:
                    last = self._link(
                        last, self._add(Point(function, block, "clobber", index, left, passes=0))
                    )
        return last

    def _add_call(self, call: int, caller: Function, block: int, callee: Function) -> int:
        called, first = self.states.of[callee], self._first[callee]
        self._link(call, first, CALL)

        def come_back(node: int, effect: int) -> int:
            bypass = self._link(call, self._add(Point(caller, None, passes=effect >> WIDTH)))
            after = self._link(bypass, self._add(Point(caller, block)))
            return self._link(first + node, after, RETURN) if effect else after

        if callee.quits:
            stray = self._first[caller] + self.states.of[caller].graph.strays[block]
            self._link(come_back(called.graph.quit, called.quit), stray, WAVE)
        return come_back(called.graph.returned, called.returned)
