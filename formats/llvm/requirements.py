"""Which fields an operation depends on, once the AMDGPU back end has lowered it."""

import re
from functools import lru_cache

from formats.llvm.instructions import CASTS, Operation
from formats.llvm.ir import DYNAMIC, Values
from formats.llvm.value_types import Type
from schemas.errors import InputError
from schemas.mode import FIELDS, FieldName

_ROUNDING_VALUE = {
    "tonearest": "nearest",
    "upward": "up",
    "downward": "down",
    "towardzero": "zero",
    "dynamic": DYNAMIC,
}

# Intrinsics that only move or mask the bits of a floating-point value.
_ONLY_MOVES = re.compile(
    r"fabs|copysign|arithmetic\.fence|ssa\.copy|is\.constant|fake\.use|masked\..*|vector\.(?!reduce).*"
    r"|amdgcn\.(?:read(?:first)?lane|writelane|permlane.*|(?:update|mov)\.dpp8?|set\.inactive.*|(?:soft)?wqm"
    r"|(?:strict\.)?w[qw]m|class|exp(?:\.row|\.compr)?|interp\.mov|(?:\w+\.)*t?buffer\.(?:load|store).*"
    r"|image\.(?:load|store|sample|gather4|getlod|getresinfo|msaa).*)"
)
# One instruction that rounds once, in the operands' own type.
ONE_INSTRUCTION = frozenset(["fadd", "fsub", "fmul", "fma", "fmuladd", "ldexp"])
# Their results are exact, but a flushed denormal changes them. `is.fpclass` may turn into `fcmp`.
_EXACT = frozenset(
    ["fcmp", "fpext", "minnum", "maxnum", "minimum", "maximum", "minimumnum", "maximumnum", "canonicalize"]
) | {"floor", "ceil", "trunc", "is.fpclass"}
_INTEGER_DIVISION = re.compile(r"(?:vp\.)?[su](?:div|rem)(?:\.fix(?:\.sat)?)?")
# These pass narrow floats in integers, so their types do not show all that they compute with.
_HIDES_FLOATS = re.compile(
    r"convert\.(?:to|from)\.fp16|amdgcn\.(?:fdot|s?wmmac?\.b?f|s?mfmac?\.(?!i32)|cvt\.(?:scale|pk|sr)).*"
)
_FROM_INTEGER = frozenset(["sitofp", "uitofp"])
_HARDWARE_TYPES = frozenset(["half", "float", "double"])
_WIDEST_INTEGER = 64  # LLVM converts wider ones in integer arithmetic.


def requirement(operation: Operation, default: Values, line: int) -> Values:
    """`default` is the mode of the operation's function, which holds where the operation names none."""
    if _INTEGER_DIVISION.fullmatch(operation.name):
        return {"rounding_f32": "nearest"} if _divides_by_reciprocal(operation) else {}
    needs = {field: default[field] for field in _fields(operation.name, operation.types)}
    if _may_divide(operation.name) and needs.get("denormal_f32") == "flush":
        # The division turns denormals on, and afterwards resets both fields to the function's attributes.
        needs["denormal_f16f64"] = default["denormal_f16f64"]
    if operation.rounding:
        if operation.rounding not in _ROUNDING_VALUE:
            raise InputError.at_line(line, f"round.{operation.rounding} has no encoding in the MODE register")
        needs |= {
            field: _ROUNDING_VALUE[operation.rounding] for field in needs if field.startswith("rounding")
        }
    return needs


@lru_cache(maxsize=1024)
def _fields(name: str, types: tuple[Type, ...]) -> list[FieldName]:
    elements = {type.element for type in types if type.is_float}
    if _ONLY_MOVES.fullmatch(name):
        return []
    if _HIDES_FLOATS.fullmatch(name):
        elements.add("half")
    widths = {"f32" if element in ("float", "bfloat") else "f16f64" for element in elements}
    if "half" in elements and name not in ONE_INSTRUCTION | _EXACT | {"atomicrmw"}:
        widths.add("f32")  # It is computed in f32.
    kinds = ("denormal",) if name in _EXACT else ("denormal", "rounding")
    if name in _FROM_INTEGER:
        kinds = ("rounding",)
    return [
        field for field in FIELDS if field.partition("_")[0] in kinds and field.partition("_")[2] in widths
    ]


def _may_divide(name: str) -> bool:
    """The optimiser makes a division of `pow`, `powi` and others, so this lists those that never are one."""
    return not (name in ONE_INSTRUCTION | _EXACT | CASTS | {"atomicrmw"} or name.startswith("amdgcn."))


def _divides_by_reciprocal(division: Operation) -> bool:
    """There is no integer divider: the back end refines an f32 reciprocal, and counts on its rounding.

    That goes for other constants than powers of two under `minsize`, and for wide integers once narrowed.
    """
    return not any(o.value.isdigit() and int(o.value).bit_count() == 1 for o in division.operands[1:2])


def follows_rounding_mode(operation: Operation) -> bool:
    """Whether its machine code gives the correctly rounded result in all four rounding modes.

    The others round in software, or refine an estimate in steps that count on round-to-nearest.
    """
    floats = {type.element for type in operation.types if type.is_float}
    if not floats <= _HARDWARE_TYPES:
        return False
    if operation.name in _FROM_INTEGER:
        return operation.types[1].bits <= _WIDEST_INTEGER
    return operation.name in ONE_INSTRUCTION or (operation.name == "fptrunc" and "float" in floats)


def has_constrained_form(operation: Operation) -> bool:
    """Whether the back end compiles it well as a constrained intrinsic. On most others it aborts."""
    return follows_rounding_mode(operation) and operation.name not in _FROM_INTEGER
