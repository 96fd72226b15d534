"""Splits a program into independent components, plans each, and puts the results in wire form."""

from schemas.mode import Mode
from schemas.plan import FunctionPlan
from solver import calls
from solver.modes import DEFAULT, decode, groups_of, overlay
from solver.program import Function, Program
from solver.search.partial_insertion import uncontested_values
from solver.search.resolve import Changes
from solver.search.stages import Search


def plan_functions(program: Program) -> tuple[list[FunctionPlan], bool]:
    """A plan for each defined function, and whether every search finished."""
    touched = calls.touched_groups(program)
    search = Search(program, touched)
    changes: dict[Function, Changes] = {}
    for component in calls.components(program, touched):
        values = uncontested_values(component, touched)
        if values is None:
            changes |= search.cheapest(component)
        else:
            changes |= dict.fromkeys(component, Changes(initial=values))
    return [_wire_plan(program, f, changes[f]) for f in program.defined], search.finished


def _wire_plan(program: Program, function: Function, changes: Changes) -> FunctionPlan:
    def id_of(block: int) -> str:
        return function.blocks[block]["id"]

    def whole_groups(values: int) -> Mode:
        return decode(overlay(DEFAULT & groups_of(values, program.groups), values))

    plan = FunctionPlan(name=function.name)
    if function.is_kernel:
        plan["initial"] = decode(overlay(overlay(DEFAULT, changes.initial), function.initial))
    plan["orders"] = [{"block": id_of(block), "ops": ops} for block, ops in sorted(changes.orders.items())]
    plan["writes"] = [
        {"block": id_of(block), "before": place, "set": whole_groups(values)}
        for (block, place), values in sorted(changes.writes.items())
    ]
    plan["prologues"] = [
        {"block": id_of(block), "from": [*map(id_of, sources)], "set": whole_groups(values)}
        for (block, sources), values in sorted(changes.prologues.items())
    ]
    return plan
