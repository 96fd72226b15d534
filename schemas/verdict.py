"""The result of checking a plan."""

from typing import NotRequired

from typing_extensions import TypedDict

from schemas.explanation import Step
from schemas.mode import FieldName, wire
from schemas.plan import Cost


@wire
class Violation(TypedDict):
    """One fault. A wrong mode comes with the `path` from where the value arose to where it is wrong."""

    msg: str
    function: str
    block: NotRequired[str]
    op: NotRequired[int]
    field: NotRequired[FieldName]
    path: NotRequired[list[Step]]


@wire
class Verdict(TypedDict):
    """Whether a plan is right on every path and in every wave. A right plan gets its recounted cost."""

    valid: bool
    violations: list[Violation]
    cost: NotRequired[Cost]
