"""Module in, plan out. The solver does no input or output.

lowering -> planner (calls, then search on each contested component) -> verify -> explain
"""

from schemas.module import Module
from schemas.plan import Plan, SubmittedPlan
from schemas.verdict import Verdict, Violation
from solver.lowering import lower
from solver.planner import plan_functions
from solver.verify.applied import MalformedPlanError, apply
from solver.verify.cost import cost_of
from solver.verify.states import States
from solver.verify.verdict import violations

__all__ = ["WrongPlanError", "check", "plan", "validate"]


class WrongPlanError(Exception):
    """The verifier rejected the solver's own plan: a fault in modeplan, not in the input."""

    def __init__(self, violation: Violation) -> None:
        super().__init__(violation)

    def __str__(self) -> str:
        violation: Violation = self.args[0]
        return f"the verifier rejected the plan for {violation['function']!r}: {violation['msg']}"


def plan(module: Module) -> Plan:
    """The cheapest plan found, verified. Raises `InputError` for a bad module."""
    program = lower(module)
    functions, optimal = plan_functions(program)
    try:
        applied = apply(program, functions)
    except MalformedPlanError as error:
        raise WrongPlanError(error.violation) from error
    states = States(program, applied)
    if found := violations(states):
        raise WrongPlanError(found[0])
    if program.explain:
        from solver.explain import explain

        explain(states, functions)
    return Plan(functions=functions, cost=cost_of(program, applied), optimal=optimal)


def check(module: Module, plan: SubmittedPlan | Plan) -> Verdict:
    """Whether anyone's plan is right on every path and in every wave."""
    program = lower(module)
    try:
        applied = apply(program, plan["functions"])
    except MalformedPlanError as error:
        return Verdict(valid=False, violations=[error.violation])
    if found := violations(States(program, applied)):
        return Verdict(valid=False, violations=found)
    return Verdict(valid=True, violations=[], cost=cost_of(program, applied))


def validate(module: Module) -> None:
    """Raises `InputError` if the module breaks a rule that its schema cannot state."""
    lower(module)
