"""What every interface hands to the pipeline, and what it gets back."""

from typing import Literal, NamedTuple

from schemas.module import Options

Command = Literal["plan", "convert", "check", "apply", "view", "dot"]
Format = Literal["json", "ptx", "llvm"]

FORMAT_OF_SUFFIX: dict[str, Format] = {".json": "json", ".ptx": "ptx", ".ll": "llvm"}


class Job(NamedTuple):
    """One command on one input. A `check` without `plan` finds both parts in `data`, as a `CheckRequest`."""

    command: Command
    format: Format
    data: bytes | bytearray
    options: Options
    plan: bytes | None = None
    title: str = "module"


class Figures(NamedTuple):
    """A module's size and its plan's cost, for those who pass a plan on without reading it."""

    functions: int = 0
    blocks: int = 0
    ops: int = 0
    writes: int = 0
    prologues: int = 0
    executed: float = 0.0
    optimal: bool = True


class Result(NamedTuple):
    """The bytes to print, store or send. Only `plan` has figures."""

    output: bytes
    figures: Figures | None = None
