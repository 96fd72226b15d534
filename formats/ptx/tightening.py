"""Drops the requirements that an instruction's operands, or the uses of its result, make needless."""

from functools import lru_cache
from typing import cast

from formats.ptx.operand_rules import Rule, rules_for
from formats.ptx.reaching import Reaching, Site, Writers
from formats.ptx.requirements import parse, steps
from formats.ptx.use_rules import use_rules_for
from formats.ptx.uses import Uses
from formats.ptx.value_analysis import Values
from formats.ptx.value_rules import Sources
from schemas.mode import Mode

__all__ = ["Site", "Tightener", "may_tighten"]


class Tightener:
    """Tightens the instructions of one function. Ask in program order, which keeps its walks short."""

    def __init__(self, writers: Writers, always_flush_f32: bool = False, uses: Uses | None = None) -> None:
        self._values = Values(Reaching(writers), always_flush_f32)
        self._always_flush_f32, self._uses = always_flush_f32, uses

    def steps(self, site: Site) -> tuple[Mode, ...]:
        """The table's steps, less the fields that cannot change what the function computes."""
        if not (may_tighten(site.opcode) and (sources := self._values.sources(site))):
            return steps(site.opcode, self._always_flush_f32)
        needless = _needless_fields(site.opcode, sources)
        for rule in use_rules_for(site.opcode):
            if self._uses and rule.field not in needless and rule.holds(site, self._values, self._uses):
                needless |= {rule.field}
        return _steps_without(site.opcode, self._always_flush_f32, needless)


@lru_cache(maxsize=4096)
def may_tighten(opcode: str) -> bool:
    """Whether some operands could make this opcode need less than the table says."""
    return bool(_rules(opcode))


@lru_cache(maxsize=4096)
def _rules(opcode: str) -> tuple[Rule, ...]:
    needed = {field for step in steps(opcode) for field in step}
    return tuple(rule for rule in rules_for(parse(opcode)) if rule.field in needed)


# Inlined library code asks the same few questions again and again.
@lru_cache(maxsize=16384)
def _needless_fields(opcode: str, sources: Sources) -> frozenset[str]:
    return frozenset(rule.field for rule in _rules(opcode) if rule.holds(parse(opcode), sources))


@lru_cache(maxsize=4096)
def _steps_without(opcode: str, always_flush_f32: bool, needless: frozenset[str]) -> tuple[Mode, ...]:
    kept = (
        {field: value for field, value in step.items() if field not in needless}
        for step in steps(opcode, always_flush_f32)
    )
    return tuple(cast(Mode, step) for step in kept if step)
