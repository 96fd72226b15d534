"""Compares what each op requires with what may hold there."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple, get_args

from schemas.verdict import Violation
from solver.modes import ALL, FIELDS_OF, MASK, MEANING, MIXED, each_bit
from solver.program import Function
from solver.verify.states import States, then
from solver.verify.trail import Trails
from solver.verify.trail_search import TrailSearch, Ways

MAX_VIOLATIONS = 20


class Fault(NamedTuple):
    """A need that may fail: an op's, or without a `step` the convention's at a return."""

    function: Function
    step: tuple[int, int] | None
    need: int
    wrong: int


def violations(states: States) -> list[Violation]:
    faults = [*islice(chain.from_iterable(_faults(states, f) for f in states.of), MAX_VIOLATIONS)]
    if not faults:
        return []
    trails = Trails(states)
    return [_described(trails, fault) for fault in faults]


def _faults(states: States, function: Function) -> Iterator[Fault]:
    own = states.of[function]
    if wrong := _wrong_values(then(own.entry, own.returned), function.convention):
        yield Fault(function, None, function.convention, wrong)
    if own.at is None and not _wrong_values(own.entry, function.needs):
        return
    for block, steps in enumerate(own.applied.steps):
        if steps:
            values = own.values_at(block)
            for index, step in enumerate(steps):
                if step:
                    if step > 0 and (wrong := values & FIELDS_OF[step & ALL] & ~step):
                        yield Fault(function, (block, index), step & ALL, wrong)
                    if not 0 < step <= ALL:
                        values = then(values, states.effect(step))


def _wrong_values(values: int, need: int) -> int:
    """Those of the possible values that fail a need. Every value fails a need for two."""
    return values & (FIELDS_OF[need] & ~need | MIXED[need])


def _described(trails: Trails, fault: Fault) -> Violation:
    function, step = fault.function, fault.step
    name, _ = MEANING[each_bit(fault.wrong)[0]]
    field = MASK[name]
    start = trails.at_step[function, *step] if step else trails.returned(function)
    path, ways = _proof(trails, start, field, fault.wrong & field)
    given = trails.points[path[0]].gives & field
    found = MEANING[given][1] if given in MEANING else "unknown"
    who = "the op needs" if step else "at a return, the convention promises"
    message = f"{who} {name} = {MEANING[fault.need & field][1]}, but it may be {found}"
    violation = Violation(msg=message + " in a diverged wave" * (ways != "thread"), function=function.name)
    if step:
        applied = trails.states.of[function].applied
        violation["block"], violation["op"] = applied.block_id(step[0]), applied.op_at(*step)
    violation["field"], violation["path"] = name, trails.steps(path)
    return violation


def _proof(trails: Trails, start: int, field: int, wrong: int) -> tuple[list[int], Ways]:
    """The way from a wrong value's source. A path that one thread takes is the plainer proof."""
    for ways in get_args(Ways):
        search = TrailSearch(
            trails,
            "upstream",
            field,
            ways,
            stops=lambda point: point.gives & field,
            wanted=lambda number: trails.points[number].gives & wrong,
        )
        if path := search.path(start):
            return path, ways
    raise AssertionError("every possible value has a source")
