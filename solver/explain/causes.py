"""Finds for each write a need that it serves, and what would otherwise leave the field wrong."""

from functools import cached_property
from typing import get_args

from schemas.explanation import Cause, Demand, DemandKind
from solver.modes import MASK, MEANING
from solver.program import Function, ops_of
from solver.verify.states import States
from solver.verify.trail import Point, Trails, Ways


class Causes:
    def __init__(self, states: States) -> None:
        self._states = states

    @cached_property
    def _trails(self) -> Trails:
        return Trails(self._states)

    def of_write(self, function: Function, block: int, step: int) -> Cause | None:
        """A cause that holds for a single thread is preferred, so `divergence` means that there is none."""
        trails = self._trails
        write = trails.at_step.get((function, block, step))
        if write is None:
            return None
        values = trails.points[write].gives
        fields = [mask for mask in MASK.values() if values & mask]
        changed = [field for field in fields if trails.values_before[write] & field & ~values]
        # The search gives a function one mode at its return, which can ask for a write that no path does.
        for ways in get_args(Ways):
            for field in fields if ways == "any call" else changed:
                if (to_need := self._served(write, field, ways)) and (
                    found := self._clash(write, field, ways)
                ):
                    clash, from_clash = found
                    steps = trails.steps(from_clash + to_need[1:])
                    return Cause(
                        field=MEANING[values & field][0],
                        need=self._demand(to_need[-1], field),
                        clash=self._demand(clash, field),
                        path=steps,
                        divergence=ways == "wave",
                    )
        return None

    def _served(self, write: int, field: int, ways: Ways) -> list[int] | None:
        """The path from a write to the nearest need that relies on it."""
        value = self._trails.points[write].gives & field
        paths = self._trails.downstream(write, field, lambda point: point.needs & field, ways)
        return next((path for path in paths if self._trails.points[path[-1]].needs & value), None)

    def _clash(self, write: int, field: int, ways: Ways) -> tuple[int, list[int]] | None:
        """What leaves another value at a write. For an earlier write, that is a need that it serves."""
        trails = self._trails
        value = trails.points[write].gives & field
        for path in trails.upstream(write, field, lambda point: (point.needs | point.gives) & field, ways):
            origin = trails.points[path[0]]
            if (origin.needs | origin.gives) & field != value:
                if origin.kind != "write":
                    return path[0], path
                if served := self._served(path[0], field, "any call" if ways == "any call" else "wave"):
                    return served[-1], path
        return None

    def _demand(self, number: int, field: int) -> Demand:
        point = self._trails.points[number]
        function, applied = point.function, self._states.of[point.function].applied
        block = function.shape.returns[0] if point.block is None else point.block
        demand = Demand(kind=_kind(point, field), function=function.name, block=applied.block_id(block))
        if (value := (point.needs | point.gives) & field) in MEANING:
            demand["value"] = MEANING[value][1]
        if point.step is not None:
            demand["op"] = applied.op_at(block, point.step)
            if note := ops_of(function.blocks[block])[demand["op"]].get("note"):
                demand["note"] = note
        return demand


def _kind(point: Point, field: int) -> DemandKind:
    if point.kind in ("clobber", "entry") and point.gives & field in MEANING:
        return "convention"
    assert point.kind != "pass" and point.kind != "write"
    return point.kind
