"""Finds for each write a need that it serves, and what would otherwise leave the field wrong."""

from collections.abc import Iterator
from functools import cached_property

from schemas.explanation import Cause, Demand, DemandKind
from solver.modes import MASK, MEANING
from solver.program import Function, ops_of
from solver.verify.states import States
from solver.verify.trail import Point, Trails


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
        before = trails.values_before[write]
        fields = [mask for mask in MASK.values() if values & mask and before & mask & ~values]
        for waves in (False, True):
            for field in fields:
                for to_need in self._served(write, field, waves):
                    for clash, from_clash in self._clashes(write, field, waves):
                        return Cause(
                            field=MEANING[values & field][0],
                            need=self._demand(to_need[-1], field),
                            clash=self._demand(clash, field),
                            path=trails.steps(from_clash + to_need[1:]),
                            divergence=waves,
                        )
                    break
        return None

    def _served(self, write: int, field: int, waves: bool) -> Iterator[list[int]]:
        """Paths from a write to the needs that rely on it."""
        trails = self._trails
        return trails.downstream(write, field, lambda point: point.needs & field, waves)

    def _clashes(self, write: int, field: int, waves: bool) -> Iterator[tuple[int, list[int]]]:
        """What leaves another value at a write. For an earlier write, that is a need that it serves."""
        trails = self._trails
        value = trails.points[write].gives & field
        idle = []
        for path in trails.upstream(write, field, lambda point: (point.needs | point.gives) & field, waves):
            origin = trails.points[path[0]]
            if (origin.needs | origin.gives) & field == value:
                continue
            if origin.kind != "write":
                yield path[0], path
            elif served := next(self._served(path[0], field, waves=True), None):
                yield served[-1], path
            else:
                idle.append(path)
        # Such a write sets this field only because it sets its pair.
        for path in idle:
            for other in MASK.values():
                if other & trails.points[path[0]].gives:
                    for served in self._served(path[0], other, waves=True):
                        yield served[-1], path

    def _demand(self, number: int, field: int) -> Demand:
        point = self._trails.points[number]
        function, applied = point.function, self._states.of[point.function].applied
        block = function.returns[0] if point.block is None else point.block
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
