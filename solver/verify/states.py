"""The values that each field may hold at each point, with calls matched to their returns.

A *state* has the possible values in its low bits. Its high bits are the fields that may still be as they
were at the function's entry, so one pass over a function serves all of its calls. 0 is "never reached".
"""

from collections.abc import Iterator
from functools import cached_property

from solver.calls import callees_first
from solver.modes import ALL, FIELDS_OF, WIDTH, overlay
from solver.program import Function, Program
from solver.verify.applied import Applied
from solver.verify.graph import Graph

UNCHANGED = ALL << WIDTH


def then(state: int, effect: int) -> int:
    """The state after something that turns `UNCHANGED` into `effect`."""
    kept = effect >> WIDTH
    return state and effect & ALL | state & (kept | kept << WIDTH)


def outside_values(applied: Applied) -> int:
    """The values in which a function is entered from outside the module."""
    function = applied.function
    return overlay(ALL, function.convention) if function.exported else applied.initial


class FunctionStates:
    def __init__(self, applied: Applied) -> None:
        self.applied = applied
        self.entry = outside_values(applied)
        self.at: list[int] | None = None  # at the start of each node; None if nothing changes the mode
        self.returned = self.quit = 0

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.applied)

    def values_at(self, node: int) -> int:
        return self.entry if self.at is None else then(self.entry, self.at[node])


class States:
    """Finds each function's effect from the callees up, then its entry values from the kernels down."""

    def __init__(self, program: Program, applied: dict[Function, Applied]) -> None:
        self.program = program
        self.of = {function: FunctionStates(applied[function]) for function in program.defined}
        cycles = callees_first(program.defined)
        for cycle in cycles:
            self._settle_effects(cycle)
        for cycle in reversed(cycles):
            self._settle_entries(cycle)

    def effect(self, step: int) -> int:
        if step < 0:
            return ~step | (ALL & ~FIELDS_OF[~step]) << WIDTH
        if step <= ALL:
            return UNCHANGED
        callee = self.program.callee(step)
        return self._effect_of_call(callee) if callee else ALL

    def walk(self, function: Function, block: int) -> Iterator[tuple[int, int]]:
        """Each step that is reached, with the values before it."""
        values = self.of[function].values_at(block)
        for step in self.of[function].applied.steps[block]:
            if not values:
                return
            yield step, values
            if not 0 <= step <= ALL:
                values = then(values, self.effect(step))

    def _effect_of_call(self, callee: Function) -> int:
        if callee.blocks:
            return self.of[callee].returned
        return UNCHANGED if callee.preserves_mode else overlay(ALL, callee.convention)

    def _settle_effects(self, cycle: list[Function]) -> None:
        callers: dict[Function, dict[Function, None]] = {function: {} for function in cycle}
        for function in cycle:
            for _, callee in function.calls:
                if callee in callers:
                    callers[callee][function] = None
        pending = dict.fromkeys(cycle)
        while pending:
            function, _ = pending.popitem()
            own = self.of[function]
            before = own.returned, own.quit
            self._find_effect(function, own)
            if (own.returned, own.quit) != before:
                pending |= callers[function]

    def _find_effect(self, function: Function, own: FunctionStates) -> None:
        if not (own.applied.writes or function.clobbers) and all(
            self._effect_of_call(callee) == UNCHANGED and not (callee.quits and self.of[callee].quit & ALL)
            for _, callee in function.calls
        ):
            own.at = None
            own.returned = UNCHANGED if function.shape.returns else 0
            quits = function.shape.exits or any(self.of[c].quit for _, c in function.calls if c.quits)
            own.quit = UNCHANGED if quits else 0
        else:
            own.at = self._propagate(own)
            own.returned, own.quit = own.at[own.graph.returned], own.at[own.graph.quit]

    def _propagate(self, own: FunctionStates) -> list[int]:
        successors, strays = own.graph.successors, own.graph.strays
        effects = [UNCHANGED] * len(successors)
        quits = dict.fromkeys(strays, 0)
        for block, steps in enumerate(own.applied.steps):
            for step in steps:
                if not 0 <= step <= ALL:
                    if block in quits and (callee := self.program.callee(step)) and callee.quits:
                        quits[block] |= then(effects[block], self.of[callee].quit)
                    effects[block] = then(effects[block], self.effect(step))
        at = [0] * len(successors)
        at[0] = UNCHANGED
        pending = [0]
        for node in pending:
            state = at[node]
            if node in quits and (stray := then(state, quits[node])) & ~at[strays[node]]:
                at[strays[node]] |= stray
                pending.append(strays[node])
            if effects[node] != UNCHANGED:
                state = then(state, effects[node])
            for target in successors[node]:
                if state & ~at[target]:
                    at[target] |= state
                    pending.append(target)
        return at

    def _settle_entries(self, cycle: list[Function]) -> None:
        members, pending = set(cycle), dict.fromkeys(cycle)
        while pending:
            function, _ = pending.popitem()
            for callee, values in self._calls(function):
                if callee.blocks and values & ~self.of[callee].entry:
                    self.of[callee].entry |= values
                    if callee in members:
                        pending[callee] = None

    def _calls(self, function: Function) -> list[tuple[Function, int]]:
        own = self.of[function]
        if own.at is None:
            return [(callee, own.entry) for _, callee in function.calls]
        return [
            (callee, values)
            for block in dict.fromkeys(block for block, _ in function.calls)
            for step, values in self.walk(function, block)
            if (callee := self.program.callee(step))
        ]
