"""The parts of a file of IR that bear on the mode, each with its place in the text."""

from dataclasses import dataclass, field
from typing import NamedTuple

from formats.llvm.syntax import Name
from schemas.mode import FieldName

Values = dict[FieldName, str]
DYNAMIC = "dynamic"  # the value of a field where the code takes whatever mode is in force
DENORMAL: tuple[FieldName, ...] = ("denormal_f32", "denormal_f16f64")
ROUNDING: tuple[FieldName, ...] = ("rounding_f32", "rounding_f16f64")


class Statement(NamedTuple):
    """An instruction or a function's header. `rest` follows the opcode and stops at `end`.

    `result` is the name of its value, or the number that an unnamed value takes. `head` is where the
    instruction proper starts, after that name.
    """

    line: int
    start: int
    head: int
    end: int
    result: str | None
    opcode: str
    rest: str

    @property
    def rest_start(self) -> int:
        return self.end - len(self.rest)


class Attributes(NamedTuple):
    """The function attributes of a header or a call, as written: keywords, strings and `#` groups."""

    start: int
    text: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)


@dataclass(slots=True, eq=False)
class Block:
    """`statements` leaves out those that can never involve the mode. The last is the terminator."""

    name: Name
    spelling: str
    start: int
    phis: list[Statement] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)
    successors: list[Name] = field(default_factory=list)

    @property
    def terminator(self) -> Statement:
        return self.statements[-1]


@dataclass(slots=True, eq=False)
class Function:
    """A definition or a declaration. A shader counts as a kernel, since the hardware starts both."""

    name: Name
    header: Statement
    attributes: Attributes
    is_kernel: bool
    is_shader: bool
    is_local: bool
    is_weak: bool  # The linker may replace it by a function that does something else.
    blocks: dict[Name, Block] = field(default_factory=dict)


@dataclass(slots=True)
class File:
    """`code` is `text` with its comments blanked."""

    text: str
    code: str
    triple: Statement | None = None
    functions: dict[Name, Function] = field(default_factory=dict)
    attribute_groups: dict[int, dict[str, str]] = field(default_factory=dict)
    named_types: dict[Name, str] = field(default_factory=dict)
    metadata: dict[str, str] = field(default_factory=dict)

    def body(self, function: Function) -> str:
        return self.code[function.header.end : next(reversed(function.blocks.values())).terminator.end]
