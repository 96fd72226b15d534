"""The request: a module's control-flow graphs and what their instructions require.

`null` means absent everywhere. Rules that span values, such as unique names, are in `solver.program`.
"""

from typing import Annotated, Literal, Required

from pydantic import Field
from typing_extensions import TypedDict

from schemas.limits import MAX_TIME_LIMIT
from schemas.mode import Items, Mode, wire


@wire
class Op(Mode, total=False):
    """One instruction. Its fields must hold when it runs."""

    call: str | None
    clobber: bool | None
    after: Items[int] | None
    note: str | None


@wire
class Block(TypedDict, total=False):
    """A basic block. With no successors it returns, or ends the thread if `exit` is set."""

    id: Required[str]
    ops: Items[Op] | None
    requires: Op | None
    successors: Items[str] | None
    weights: Items[Annotated[float, Field(ge=0)]] | None
    uniform: bool | None
    exit: bool | None
    reorder: bool | None


@wire
class Function(TypedDict, total=False):
    """A kernel or a function. The first block is the entry; without blocks it is a declaration."""

    name: Required[str]
    kind: Required[Literal["kernel", "function"]]
    blocks: Items[Block] | None
    preserves_mode: bool | None
    exported: bool | None
    initial: Mode | None
    convention: Mode | None


@wire
class Options(TypedDict, total=False):
    """How to plan. The defaults are the `speed` objective on `gfx10`, with divergent branches."""

    objective: Literal["speed", "size"] | None
    target: Literal["gfx10", "gfx9"] | None
    initial: Mode | None
    uniform: bool | None
    reorder_window: Annotated[int, Field(ge=0)] | None
    time_limit: Annotated[float, Field(ge=0, le=MAX_TIME_LIMIT)] | None
    explain: bool | None


@wire
class Module(TypedDict, total=False):
    """The functions to plan together."""

    functions: Required[Items[Function]]
    options: Options | None
