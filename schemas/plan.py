"""The reply: what a compiler applies, with no analysis of its own."""

from typing import NotRequired, Required

from typing_extensions import TypedDict

from schemas.explanation import BlockProfile, Cause, FieldExplanation
from schemas.mode import FieldName, Items, Mode, wire


@wire
class Order(TypedDict):
    """A block's ops in their new order, as old indices."""

    block: str
    ops: Items[int]


@wire
class Write(TypedDict):
    """A write just before op number `before` of the new order; the op count means the terminator."""

    block: str
    before: int
    set: Mode
    cause: NotRequired[Cause | None]
    executed: NotRequired[float | None]


# A new block that writes `set` and jumps to `block`. It takes every edge from `from` to `block`.
Prologue = TypedDict(
    "Prologue",
    {
        "block": str,
        "from": Items[str],
        "set": Mode,
        "cause": NotRequired[Cause | None],
        "executed": NotRequired[float | None],
    },
)
wire(Prologue)


@wire
class FunctionPlan(TypedDict, total=False):
    """The changes to one function. Only a kernel has `initial`."""

    name: Required[str]
    initial: Mode | None
    orders: Items[Order] | None
    writes: Items[Write] | None
    prologues: Items[Prologue] | None
    explanation: dict[str, dict[FieldName, FieldExplanation]] | None
    profile: dict[str, BlockProfile] | None


@wire
class Cost(TypedDict):
    """Machine writes in the code, prologue blocks, and the writes expected to run by the branch weights."""

    writes: int
    prologues: int
    executed: float


@wire
class Plan(TypedDict):
    """A plan for each defined function. `optimal` says that the search finished."""

    functions: Items[FunctionPlan]
    cost: Cost
    optimal: bool


@wire
class SubmittedPlan(TypedDict, total=False):
    """Anyone's plan, to be checked. Its claims about itself are optional, and are not relied on."""

    functions: Required[Items[FunctionPlan]]
    cost: Cost | None
    optimal: bool | None
