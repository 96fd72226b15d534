"""When a field can change an instruction's result, but only in a way that none of its uses can see.

The ranges of values stay true of every use: a range does not tell the zeros apart, and a use that might
meet a denormal left unflushed only compares it with a normal number.
"""

from collections.abc import Callable
from typing import NamedTuple

from formats.ptx.reaching import Site
from formats.ptx.requirements import Opcode, parse
from formats.ptx.uses import Uses
from formats.ptx.value_analysis import Values
from schemas.mode import FieldName


class UseRule(NamedTuple):
    """`field` is needless if `holds` is true of the f32 instruction, one of those in `names`."""

    title: str
    names: str
    field: FieldName
    holds: Callable[[Site, Values, Uses], bool]
    condition: str


def _flush_is_unseen(site: Site, values: Values, uses: Uses) -> bool:
    if len(site.operands) != 2:
        return False
    result = site.operands[0]

    def cannot_tell(use: Site) -> bool:
        if _is_comparison(use):
            others = [operand for operand in use.operands[1:3] if operand != result]
            if len(others) == 1 and values.range(others[0], use).is_clear_of_zero:
                return True
        branch = uses.branch_between(site, use)
        return branch is not None and values.range_given(result, *branch).is_clear_of_zero

    return uses.all_satisfy(site, cannot_tell)


def _sign_of_zero_is_unseen(site: Site, _: Values, uses: Uses) -> bool:
    is_self_difference = len(site.operands) == 3 and site.operands[1] == site.operands[2]
    return is_self_difference and uses.all_satisfy(site, _is_comparison)


def _is_comparison(site: Site) -> bool:
    opcode = parse(site.opcode)
    return opcode.name in ("setp", "set") and opcode.types[-1:] == ("f32",)


USE_RULES = (
    UseRule(
        "a flush that nothing sees",
        "abs neg",
        "denormal_f32",
        _flush_is_unseen,
        "Each use compares the result with a normal number, or lies behind a branch on such a comparison "
        "that no zero or denormal takes.",
    ),
    UseRule(
        "a test for finite numbers",
        "sub",
        "rounding_f32",
        _sign_of_zero_is_unseen,
        "`x - x` is a zero or a NaN, and each use is a comparison, to which both zeros are the same.",
    ),
)


def use_rules_for(opcode: Opcode) -> tuple[UseRule, ...]:
    return tuple(rule for rule in USE_RULES if opcode.name in rule.names.split() and opcode.types == ("f32",))
