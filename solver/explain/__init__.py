"""Adds to a verified plan what the `explain` option promises."""

from collections.abc import Sequence
from functools import cache

from schemas.explanation import BlockProfile, FieldExplanation, Resolved
from schemas.mode import FieldName
from schemas.plan import FunctionPlan
from solver.calls import entries
from solver.explain.causes import Causes
from solver.explain.partial import Verdicts, partial_verdicts
from solver.modes import ALL, MASK, MEANING, write_count
from solver.program import Function
from solver.verify.states import States, then


def explain(states: States, plans: list[FunctionPlan]) -> None:
    """`plans` are those of the defined functions, in their order."""
    program = states.program
    entered = entries(program.defined)
    verdicts = partial_verdicts(program)
    causes = Causes(states)
    for function, plan in zip(program.defined, plans, strict=True):
        plan["explanation"] = _explanation(states, function, verdicts[function])
        plan["profile"] = _profile(function, entered[function])
        applied = states.of[function].applied
        for block, step, write in applied.writes:
            count = write_count(~applied.steps[block][step], program.groups)
            write["cause"] = causes.of_write(function, block, step)
            write["executed"] = count * applied.runs(block) * entered[function]


def _explanation(
    states: States, function: Function, verdicts: Verdicts
) -> dict[str, dict[FieldName, FieldExplanation]]:
    own, explanation = states.of[function], {}
    for block, source in enumerate(function.blocks):
        entry = exit = own.values_at(block)
        for step in own.applied.steps[block]:
            if not 0 <= step <= ALL:
                exit = then(exit, states.effect(step))
        explanation[source["id"]] = {
            field: _record(before, after, verdicts.get((block, field)))
            for field, before, after in zip(MASK, _resolved(entry), _resolved(exit), strict=True)
        }
    return explanation


@cache
def _resolved(values: int) -> Sequence[Resolved]:
    return [MEANING[values & mask][1] if values & mask in MEANING else "conflict" for mask in MASK.values()]


def _record(entry: Resolved, exit: Resolved, kernels: list[str] | None) -> FieldExplanation:
    if kernels:
        return {"entry": entry, "exit": exit, "partial": "maybe", "kernels": kernels}
    return {"entry": entry, "exit": exit, "partial": "none" if kernels is None else "must"}


def _profile(function: Function, entered: float) -> dict[str, BlockProfile]:
    ids = [block["id"] for block in function.blocks]
    return {
        ids[block]: {
            "runs": entered * function.shape.runs[block],
            "shares": dict(zip(map(ids.__getitem__, targets), function.shape.shares[block], strict=True)),
            "divergent": function.shape.divergent[block],
        }
        for block, targets in enumerate(function.shape.successors)
    }
