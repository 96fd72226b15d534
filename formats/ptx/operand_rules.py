"""When an f32 instruction's operands make a field needless: no result bit can then depend on it."""

from collections.abc import Callable
from typing import NamedTuple

from formats.ptx.requirements import Opcode
from formats.ptx.value_ranges import LARGEST, SMALLEST
from formats.ptx.value_rules import Sources, exact_range
from schemas.mode import FieldName


class Rule(NamedTuple):
    """`field` is needless for the instructions in `names` if `holds` is true of their sources."""

    title: str
    names: str
    field: FieldName
    holds: Callable[[Opcode, Sources], bool]
    condition: str


def _has_no_denormal_source(_: Opcode, sources: Sources) -> bool:
    return not any(source.has_denormal for source in sources)


def _has_no_denormal(opcode: Opcode, sources: Sources) -> bool:
    return _has_no_denormal_source(opcode, sources) and not exact_range(opcode.name, sources).has_denormal


def _compares_with_normal(_: Opcode, sources: Sources) -> bool:
    return any(source.is_clear_of_zero for source in sources)


def _sum_absorbs_denormals(opcode: Opcode, sources: Sources) -> bool:
    # A denormal is less than half the distance from a number of at least 2^-101 to either neighbour.
    is_large = any(source.is_clear_of_zero and source.gap >= 2.0**-101 for source in sources)
    return is_large and opcode.rounding == "nearest"


def _scales_exactly(opcode: Opcode, sources: Sources) -> bool:
    a, b = sources
    product = a.times(b)
    return product.grain >= SMALLEST and any(
        factor.magnitude <= factor.gap and (factor.magnitude <= 1 or product.magnitude <= LARGEST)
        for factor in sources
    )


RULES = (
    Rule(
        "comparison with a normal number",
        "setp set",
        "denormal_f32",
        _compares_with_normal,
        "One side is never zero or denormal, so a denormal and zero lie on the same side of it.",
    ),
    Rule(
        "no denormal source",
        "setp set min max abs neg cvt sqrt rsqrt lg2",
        "denormal_f32",
        _has_no_denormal_source,
        "No source is ever denormal, and these instructions make none from other values.",
    ),
    Rule(
        "a sum absorbs denormals",
        "add sub",
        "denormal_f32",
        _sum_absorbs_denormals,
        "The rounding is nearest, and one source is always at least 2^-101 in magnitude.",
    ),
    Rule(
        "no denormal anywhere",
        "add sub mul",
        "denormal_f32",
        _has_no_denormal,
        "No source is ever denormal, and the exact result is zero or at least 2^-126 in magnitude.",
    ),
    Rule(
        "scaling by a power of two",
        "mul",
        "rounding_f32",
        _scales_exactly,
        "One factor is a power of two, and the product neither overflows nor loses a bit at the low end.",
    ),
)


def rules_for(opcode: Opcode) -> tuple[Rule, ...]:
    # IEEE `sqrt` refines its estimate with residuals that may be denormal when its source is not.
    if opcode.types[-1:] != ("f32",) or (opcode.name == "sqrt" and "approx" not in opcode.modifiers):
        return ()
    return tuple(rule for rule in RULES if opcode.name in rule.names.split())
