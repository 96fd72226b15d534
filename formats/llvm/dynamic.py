"""Code that uses whatever mode is in force: `round.dynamic`, dynamic denormals, and reads of MODE.

It must see the mode that it would see without the plan. Where that mode is known, it becomes a plain
requirement. Elsewhere the step *inherits* those fields, and `interference` keeps inserted writes from it.
"""

from formats.llvm.ir import DENORMAL, DYNAMIC, ROUNDING, Values
from formats.llvm.program import Program, Routine, sharing_a_wave, with_callees, with_callers
from formats.llvm.steps import Step
from schemas.mode import FieldName


def resolve(program: Program) -> None:
    """Leaves no `DYNAMIC` in any step's `needs`."""
    writers = program.having(lambda step: step.sets is not None)
    unsettled = sharing_a_wave(writers)
    called_from_outside = with_callees(routine for routine in program.defined if routine.is_exported)
    known = {field: _known_denormals(program, field) for field in DENORMAL}
    denormals_agree = len({tuple(routine.default.values()) for routine in program.defined}) == 1
    for routine in program.defined:
        assumed = routine.default | {field: known[field][routine] for field in DENORMAL}
        for step in routine.steps:
            if step.callee and not step.callee.blocks:
                declared = program.routines[step.callee].default
                step.needs = {field: DYNAMIC for field in DENORMAL if declared[field] == DYNAMIC}
            if DYNAMIC not in step.needs.values():
                continue
            if routine in unsettled:
                _leave_as_it_is(step, denormals_agree)
            else:
                _assume(step, assumed, routine in called_from_outside)
    _find_managers(program, writers)


def _known_denormals(program: Program, field: FieldName) -> dict[Routine, str]:
    """A function with dynamic denormals has its callers' value, if they are all in the file and agree."""
    values = {routine: {routine.default[field]} for routine in program.defined}
    heirs = {r for r in program.defined if r.default[field] == DYNAMIC and not r.is_exported}
    values |= {routine: set() for routine in heirs}
    pending = [*program.defined]
    while pending:
        caller = pending.pop()
        for callee in caller.callees:
            if callee in heirs and not values[caller] <= values[callee]:
                values[callee] |= values[caller]
                pending.append(callee)
    return {routine: min(found) if len(found) == 1 else DYNAMIC for routine, found in values.items()}


def _assume(step: Step, assumed: Values, called_from_outside: bool) -> None:
    """The program never sets the mode, so it still is what the kernel started with."""
    for field in [field for field, value in step.needs.items() if value == DYNAMIC]:
        if assumed[field] == DYNAMIC:
            step.inherited[field] = step.needs.pop(field)
            continue
        step.needs[field] = assumed[field]
        if called_from_outside and field in ROUNDING and not step.is_assembly:
            step.from_outside[field] = DYNAMIC


def _leave_as_it_is(step: Step, denormals_agree: bool) -> None:
    """The program sets the mode, and this step may be what it sets it for."""
    step.inherited = {field: value for field, value in step.needs.items() if value == DYNAMIC}
    if step.reads_mode or not step.inherited.keys().isdisjoint(ROUNDING):
        # A write just before a clobber is wasted, so the solver puts none there for a later step's sake.
        step.clobbers = True
        if denormals_agree:
            step.inherited = step.needs
    step.needs = {field: value for field, value in step.needs.items() if field not in step.inherited}


def _find_managers(program: Program, writers: list[Routine]) -> None:
    """A convention would undo a function like `fesetround`, or hide its effect from one that it is for."""
    users = program.having(lambda step: step.clobbers and step.inherited)
    static = with_callers(program.having(lambda step: step.needs or (step.callee and not step.callee.blocks)))
    for routine in with_callers(writers + users) - static:
        routine.manages_mode = True
