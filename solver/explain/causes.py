"""Finds for each write a need that it serves, and what would otherwise leave the field wrong."""

from functools import cached_property
from typing import get_args

from schemas.explanation import Cause, Demand, DemandKind
from solver.modes import FIELDS_OF, MASK, MEANING
from solver.program import Function, ops_of
from solver.verify.states import States
from solver.verify.trail import Point, Trails
from solver.verify.trail_search import TrailSearch, Ways


class Causes:
    def __init__(self, states: States) -> None:
        self._states = states
        # By the value that is written, and the ways.
        self._to_needs: dict[tuple[int, Ways], TrailSearch] = {}
        self._from_clashes: dict[tuple[int, Ways], TrailSearch] = {}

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
                if cause := self._cause(write, values & field, ways):
                    return cause
        return None

    def _cause(self, write: int, value: int, ways: Ways) -> Cause | None:
        to_need = self._to_need(value, ways).path(write)
        if not to_need or not (from_clash := self._from_clash(value, ways).path(write)):
            return None
        clash = self._culprit(from_clash[0], value, ways)
        assert clash is not None
        return Cause(
            field=MEANING[value][0],
            need=self._demand(to_need[-1], FIELDS_OF[value]),
            clash=self._demand(clash, FIELDS_OF[value]),
            path=self._trails.steps(from_clash + to_need[1:]),
            divergence=ways == "wave",
        )

    def _to_need(self, value: int, ways: Ways) -> TrailSearch:
        """Leads from a write of the value to the nearest need that relies on it."""
        points, field = self._trails.points, FIELDS_OF[value]
        if (value, ways) not in self._to_needs:
            self._to_needs[value, ways] = TrailSearch(
                self._trails,
                "downstream",
                field,
                ways,
                stops=lambda point: point.needs & field,
                wanted=lambda number: points[number].needs & value,
            )
        return self._to_needs[value, ways]

    def _from_clash(self, value: int, ways: Ways) -> TrailSearch:
        """Leads to a write of the value from the nearest point that leaves another."""
        field = FIELDS_OF[value]
        if (value, ways) not in self._from_clashes:
            self._from_clashes[value, ways] = TrailSearch(
                self._trails,
                "upstream",
                field,
                ways,
                stops=lambda point: (point.needs | point.gives) & field,
                wanted=lambda number: self._culprit(number, value, ways) is not None,
            )
        return self._from_clashes[value, ways]

    def _culprit(self, origin: int, value: int, ways: Ways) -> int | None:
        """The origin itself if it leaves another value. For an earlier write, a need that it serves."""
        point = self._trails.points[origin]
        if (left := (point.needs | point.gives) & FIELDS_OF[value]) == value:
            return None
        if point.kind != "write":
            return origin
        return self._to_need(left, "any call" if ways == "any call" else "wave").end(origin)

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
