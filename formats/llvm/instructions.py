"""Takes single instructions apart. An operator, its intrinsic and its constrained form come out alike."""

import re
import string
from functools import lru_cache
from typing import NamedTuple

from formats.llvm.attributes import attributes_at
from formats.llvm.ir import Attributes, File, Statement
from formats.llvm.syntax import NAME, STRING, Name, name_of, outer_brackets, split_commas
from formats.llvm.value_types import TYPE, Type, numeric_type
from schemas.errors import InputError

DIVISIONS = frozenset(["udiv", "sdiv", "urem", "srem"])
BINARY = DIVISIONS | {"fadd", "fsub", "fmul", "fdiv", "frem"}
CASTS = frozenset(["fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp"])
CONSTRAINED = "llvm.experimental.constrained."
FPTRUNC_ROUND = "llvm.fptrunc.round"

_FLAGS = re.compile(r"(?:\s*\b(?:fast|nnan|ninf|nsz|arcp|contract|afn|reassoc|exact|nneg)\b)*+")
_PREDICATE = re.compile(r"\s*(?:volatile\s+)?([a-z_]+)")
_PARAMETER_ATTRIBUTES = (
    r"(?:\s*(?:(?:noundef|inreg|signext|zeroext|noext|returned|immarg)\b|(?:nofpclass|range)\s*\([^)]*\)"
    rf"|{STRING}(?:\s*=\s*{STRING})?))*+"
)
_OPERAND = re.compile(rf"({TYPE})(?!\s*(?:[*(]|addrspace)){_PARAMETER_ATTRIBUTES}\s*(.+)", re.DOTALL)
_CAST = re.compile(rf"(.*\S)\s*\bto\b\s*({TYPE})", re.DOTALL)
_ASSEMBLY = re.compile(rf"{STRING}|[%@]{NAME}|\b(asm\b[\w\s]*+{STRING}\s*,\s*{STRING})")
_WORD_CHARACTERS = f"-$._{string.digits}{string.ascii_letters}"
_MANGLING = re.compile(r"(?:\.(?:(?:nx)?v\d+)?(?:[fi]\d+|bf16|ppcf128|p\d+\w*))+$")


class Operand(NamedTuple):
    """`value` stops at `end` in the file. Anything but a number has no `type`, and is all `value`."""

    type: Type | None
    value: str
    end: int

    @property
    def is_constant(self) -> bool:
        return not self.value.startswith("%")


class Call(NamedTuple):
    """An indirect call has neither `callee` nor `assembly`. `prefix` and `arguments` lie around the `(`."""

    callee: Name | None
    assembly: str | None
    prefix: str
    arguments: str
    attributes: Attributes

    @property
    def intrinsic(self) -> str | None:
        return intrinsic_name(self.callee)

    @property
    def returned(self) -> str:
        """The result's type. Empty for a typed pointer."""
        return _returned(self.prefix, self.assembly)


class Operation(NamedTuple):
    """`name` is an opcode, or an intrinsic's name without `llvm.`. `rounding` is in LLVM's words."""

    name: str
    returned: str
    operands: tuple[Operand, ...]
    flags: str = ""
    predicate: str = ""
    rounding: str | None = None
    is_constrained: bool = False

    @property
    def result(self) -> Type | None:
        return numeric_type(self.returned)

    @property
    def types(self) -> tuple[Type, ...]:
        return tuple([type for type in (self.result, *[operand.type for operand in self.operands]) if type])


@lru_cache(maxsize=1024)
def intrinsic_name(name: Name | None) -> str | None:
    """An intrinsic's name without its types. None for any other function."""
    return _MANGLING.sub("", name) if isinstance(name, str) and name.startswith("llvm.") else None


def parse_call(statement: Statement) -> Call:
    rest = statement.rest
    # The comma between an assembly's template and its constraints must not end the search.
    assembly = (
        next((found for found in _ASSEMBLY.finditer(rest) if found[1]), None) if "asm" in rest else None
    )
    searched = assembly.end() if assembly else 0
    callee = None
    start = end = 0
    for opening, closing in outer_brackets(rest[searched:]):
        if rest[searched + opening] != "(":
            continue
        token = _last_token(rest[: searched + opening].rstrip())
        if start and token.isidentifier() and token not in ("null", "undef", "poison"):
            continue  # An attribute with parentheses, or a constant expression that gives the callee.
        start, end = searched + opening, searched + closing
        callee = name_of(token[1:]) if token.startswith("@") else None
    template = assembly[1] if assembly else None
    return Call(callee, template, rest[:start], rest[start + 1 : end - 1], attributes_at(statement, end))


def _last_token(text: str) -> str:
    """A name with its sigil, a word, or a pair of brackets with what they hold."""
    if text.endswith('"'):
        return text[text.rindex('"', 0, -1) - 1 :]
    if text.endswith((")", "]", "}", ">")):
        return text[[*outer_brackets(text)][-1][0] :]
    stem = text.rstrip(_WORD_CHARACTERS)
    return text[len(stem) - stem.endswith(("@", "%")) :]


def _without_last_token(text: str) -> str:
    return text.removesuffix(_last_token(text)).rstrip()


@lru_cache(maxsize=1024)
def _returned(prefix: str, assembly: str | None) -> str:
    text = prefix.rstrip()
    if assembly:
        text = text.removesuffix(assembly).rstrip()
    else:  # A callee that is a constant expression has a word before its parentheses.
        text = _without_last_token(_without_last_token(text) if text.endswith(")") else text)
    if text.endswith(")"):
        before = _without_last_token(text)
        text = "" if before.endswith(("addrspace", "target")) else before  # else it was a function type
    return _last_token(text)


def call_operation(statement: Statement, call: Call) -> Operation:
    start = statement.rest_start + len(call.prefix) + 1
    operands = [_operand(*piece) for piece in _pieces(call.arguments, start)]
    name, flags = call.intrinsic or "", _matched(_FLAGS, call.prefix)[0]
    if not (name.startswith(CONSTRAINED) or name == FPTRUNC_ROUND):
        return Operation(name.removeprefix("llvm."), call.returned, tuple(operands), flags)
    strings = [
        operand.value.split('"')[1]
        for operand in operands
        if operand.value.startswith("metadata") and '"' in operand.value
    ]
    labelled = {
        kind: value for kind, _, value in (str(name_of(f'"{text}"')).rpartition(".") for text in strings)
    }
    name = {FPTRUNC_ROUND: "fptrunc", f"{CONSTRAINED}fcmps": "fcmp"}.get(name, name.removeprefix(CONSTRAINED))
    numbers = tuple(operands[: len(operands) - len(strings)])
    predicate, rounding = labelled.get("", ""), labelled.get("round")
    return _checked(statement, Operation(name, call.returned, numbers, flags, predicate, rounding, True))


def operator_operation(statement: Statement) -> Operation:
    """For the binary operators, the casts, `fcmp` and `atomicrmw`."""
    opcode, rest = statement.opcode, statement.rest
    flags = _matched(_FLAGS, rest)[0]
    skipped, predicate = len(flags), ""
    if opcode in ("fcmp", "atomicrmw"):
        word = _matched(_PREDICATE, rest, skipped)
        skipped, predicate = word.end(), word[1]
    (first, end), *others = _pieces(rest[skipped:], statement.rest_start + skipped)
    if opcode == "atomicrmw":
        ordered, end = others[0]
        value = re.sub(r"(?:\s*syncscope\s*\(.*\))?\s*\b[a-z_]+$", "", ordered)
        operand = _operand(value, end - len(ordered) + len(value))
        return Operation(opcode, str(operand.type), (operand,), predicate=predicate)
    if opcode in CASTS and (cast := _CAST.fullmatch(first)):
        operand = _operand(cast[1], end - len(first) + cast.end(1))
        return _checked(statement, Operation(opcode, cast[2], (operand,), flags))
    left = _operand(first, end)
    returned = left.type.of("i1") if left.type and opcode == "fcmp" else left.type
    operands = (left, *[Operand(left.type, *other) for other in others[:1]])
    return _checked(statement, Operation(opcode, str(returned), operands, flags, predicate))


def condition_of(branch: Statement) -> Operand:
    condition = _operand(*_pieces(branch.rest, branch.rest_start)[0])
    if condition.type is None:
        raise InputError.at_line(branch.line, "a branch on a type alias is not supported")
    return condition


def attachments(statement: Statement) -> str:
    """The instruction's metadata, such as `, !dbg !7`."""
    return "".join(f", {piece}" for piece in split_commas(statement.rest) if piece.startswith("!"))


def attached_node(statement: Statement, kind: str, file: File) -> str:
    """The text of the instruction's metadata of one kind, such as `!prof`. Empty if it has none."""
    if kind not in statement.rest:
        return ""
    found = re.search(rf",\s*{re.escape(kind)}\s*(!\d+|!\{{[^}}]*\}})", statement.rest)
    return file.metadata.get(found[1], found[1]) if found else ""


def _checked(statement: Statement, operation: Operation) -> Operation:
    if len(operation.types) != len(operation.operands) + 1:
        raise InputError.at_line(
            statement.line, "arithmetic on a type alias or a scalable vector is not supported"
        )
    return operation


def _pieces(text: str, start: int) -> list[tuple[str, int]]:
    """The pieces between commas, each with the place in the file where it ends."""
    pieces, end = [], 0
    for piece in split_commas(text):
        end = text.index(piece, end) + len(piece)
        pieces.append((piece, start + end))
    return pieces


def _operand(text: str, end: int) -> Operand:
    parts = _OPERAND.fullmatch(text)
    type = numeric_type(parts[1]) if parts else None
    return Operand(type, parts[2] if parts and type else text, end)


def _matched(pattern: re.Pattern[str], text: str, start: int = 0) -> re.Match[str]:
    match = pattern.match(text, start)
    assert match
    return match
