"""Drops the requirements that an instruction's operands make needless."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import cast

from formats.ptx.operand_rules import RULES, Rule
from formats.ptx.reaching import Reaching, Site, Writers
from formats.ptx.requirements import Opcode, parse, steps
from formats.ptx.value_analysis import Values
from formats.ptx.value_rules import ARITHMETIC
from schemas.mode import Mode

__all__ = ["Site", "Tightener", "may_tighten", "tighten", "worth_trying"]

Definition = Callable[[str], tuple[str, Sequence[str]] | None]

_SOURCE_COUNTS = {**ARITHMETIC, "setp": 2, "set": 2, "min": 2, "max": 2}


class Tightener:
    """Tightens the instructions of one function. Ask in program order, which keeps its walks short."""

    def __init__(self, writers: Writers, always_flush_f32: bool = False) -> None:
        self._values = Values(Reaching(writers), always_flush_f32)
        self._always_flush_f32 = always_flush_f32

    def steps(self, site: Site) -> tuple[Mode, ...]:
        """The table's steps, less the fields that cannot change this instruction's result."""
        table = steps(site.opcode, self._always_flush_f32)
        needless = table and may_tighten(site.opcode) and self._needless_fields(site)
        return _steps_without(site.opcode, self._always_flush_f32, needless) if needless else table

    def _needless_fields(self, site: Site) -> frozenset[str]:
        opcode = parse(site.opcode)
        if _converts_word(opcode):
            return frozenset(("rounding_f32",) if self._values.converted_integer(site).fits_f32() else ())
        count = _SOURCE_COUNTS.get(opcode.name, 1)
        # A comparison may end in a predicate; any other extra operand is a source that no rule expects.
        if len(site.operands) != 1 + count + bool(opcode.modifiers & {"and", "or", "xor"}):
            return frozenset()
        sources = [self._values.range(operand, site) for operand in site.operands[1 : 1 + count]]
        return frozenset([rule.field for rule in _rules(site.opcode) if rule.holds(opcode, sources)])


def worth_trying(
    in_function: Mapping[str, int], in_module: Mapping[str, int], always_flush_f32: bool = False
) -> frozenset[str]:
    """The opcodes of a function that could pay for tightening, given how often each opcode occurs."""
    return frozenset(filter(may_tighten, in_function))


@lru_cache(maxsize=4096)
def may_tighten(opcode: str) -> bool:
    """Whether some operands could make this opcode need less than the table says."""
    return bool(steps(opcode, True)) and (_converts_word(parse(opcode)) or bool(_rules(opcode)))


def tighten(
    opcode: str, operands: Sequence[str], definition: Definition, always_flush_f32: bool = False
) -> tuple[Mode, ...]:
    """Tightens one instruction, knowing only the sole definitions of registers."""
    seen: dict[str, int] = {}

    def writers(register: str) -> list[Site]:
        found = definition(register)
        return [Site(*found, False, seen.setdefault(register, len(seen) + 1), 0)] if found else []

    return Tightener(writers, always_flush_f32).steps(Site(opcode, operands, False, 0, 0))


def _converts_word(opcode: Opcode) -> bool:
    return opcode.name == "cvt" and opcode.types in (("f32", "s32"), ("f32", "u32"))


@lru_cache(maxsize=4096)
def _rules(text: str) -> tuple[Rule, ...]:
    opcode = parse(text)
    # IEEE `sqrt` refines its estimate with residuals that may be denormal when its source is not.
    if opcode.types[-1:] != ("f32",) or (opcode.name == "sqrt" and "approx" not in opcode.modifiers):
        return ()
    return tuple(rule for rule in RULES if opcode.name in rule.names.split())


@lru_cache(maxsize=4096)
def _steps_without(opcode: str, always_flush_f32: bool, fields: frozenset[str]) -> tuple[Mode, ...]:
    kept = (
        {key: step[key] for key in step if key not in fields}
        for step in map(dict, steps(opcode, always_flush_f32))
    )
    return tuple(cast(Mode, step) for step in kept if step)
