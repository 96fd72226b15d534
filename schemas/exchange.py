"""The bodies that only the HTTP routes use."""

from typing import Literal, Required

from typing_extensions import TypedDict

from schemas.mode import wire
from schemas.module import Module
from schemas.plan import SubmittedPlan


@wire
class CheckRequest(TypedDict, total=False):
    """A plan, and what it is for: exactly one of `module`, `ptx` (PTX text) and `llvm` (LLVM IR text)."""

    module: Module | None
    ptx: str | None
    llvm: str | None
    plan: Required[SubmittedPlan]


@wire
class Problem(TypedDict):
    """What went wrong and where. `loc` is `body`, `query` or `header`, then a path or `line` and a number."""

    loc: list[str | int]
    msg: str
    type: str


@wire
class ErrorReply(TypedDict):
    """The body of every reply whose status is 400 or more."""

    detail: list[Problem]


@wire
class Health(TypedDict):
    """The service is up, and can start worker processes."""

    status: Literal["ok"]
    version: str
