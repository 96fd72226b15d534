"""What the `explain` option adds to a plan."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from schemas.mode import Denormal, FieldName, Rounding, wire

Resolved = Denormal | Rounding | Literal["conflict"]
DemandKind = Literal["need", "convention", "initial", "clobber", "entry"]


@wire
class FieldExplanation(TypedDict):
    """One field in one block: its value under the plan, and the partial insertion's verdict."""

    entry: Resolved
    exit: Resolved
    partial: Literal["must", "maybe", "none"]
    kernels: NotRequired[list[str]]


@wire
class Step(TypedDict):
    """A block on a path. `wave` marks a step that only a diverged wave takes, and no single thread."""

    function: str
    block: str
    wave: NotRequired[bool]


@wire
class Demand(TypedDict):
    """Something that needs a value or leaves one behind. `op` is an index in the module's own order.

    A `need` is an op's requirement and a `convention` a function's. `initial` is a kernel's start
    value. After a `clobber`, and at an `entry` from outside the module, the value is unknown.
    """

    kind: DemandKind
    function: str
    block: str
    op: NotRequired[int]
    value: NotRequired[Denormal | Rounding]
    note: NotRequired[str]


@wire
class Cause(TypedDict):
    """Why a write is there: `clash` leaves `field` wrong for `need`, along `path`.

    `divergence` says that only a diverged wave makes this write necessary.
    """

    field: FieldName
    need: Demand
    clash: Demand
    path: list[Step]
    divergence: bool


@wire
class BlockProfile(TypedDict):
    """A block's expected runs, each distinct successor's share of them, and whether its branch diverges."""

    runs: float
    shares: dict[str, float]
    divergent: bool
