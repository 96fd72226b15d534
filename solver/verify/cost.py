"""Counts what a plan costs."""

from schemas.plan import Cost
from solver.calls import callers, closure, entries
from solver.modes import write_count
from solver.program import Function, Program
from solver.verify.applied import Applied


def cost_of(program: Program, applied: dict[Function, Applied]) -> Cost:
    writing = [function for function in applied if applied[function].writes]
    entered = entries(closure(writing, callers(program.defined).__getitem__))
    writes, executed = 0, 0.0
    for function in writing:
        own = applied[function]
        for block, step, _ in own.writes:
            count = write_count(~own.steps[block][step], program.groups)
            writes += count
            executed += count * own.runs(block) * entered[function]
    prologues = sum(len(applied[function].prologue_sources) for function in writing)
    # The last digits of a sum depend on its order, and say nothing.
    return Cost(writes=writes, prologues=prologues, executed=float(f"{executed:.12g}"))
