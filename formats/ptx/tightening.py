"""Drops the requirements that an instruction's operands make needless."""

from functools import lru_cache
from typing import cast

from formats.ptx.operand_rules import Rule, rules_for
from formats.ptx.reaching import Reaching, Site, Writers
from formats.ptx.requirements import parse, steps
from formats.ptx.value_analysis import Values
from formats.ptx.value_rules import Sources
from schemas.mode import Mode

__all__ = ["Site", "Tightener", "may_tighten"]


class Tightener:
    """Tightens the instructions of one function. Ask in program order, which keeps its walks short."""

    def __init__(self, writers: Writers, always_flush_f32: bool = False) -> None:
        self._values = Values(Reaching(writers), always_flush_f32)
        self._always_flush_f32 = always_flush_f32

    def steps(self, site: Site) -> tuple[Mode, ...]:
        """The table's steps, less the fields that cannot change this instruction's result."""
        if may_tighten(site.opcode) and (sources := self._values.sources(site)):
            return _tightened(site.opcode, self._always_flush_f32, sources)
        return steps(site.opcode, self._always_flush_f32)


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
def _tightened(opcode: str, always_flush_f32: bool, sources: Sources) -> tuple[Mode, ...]:
    needless = {rule.field for rule in _rules(opcode) if rule.holds(parse(opcode), sources)}
    kept = (
        {field: value for field, value in step.items() if field not in needless}
        for step in steps(opcode, always_flush_f32)
    )
    return tuple(cast(Mode, step) for step in kept if step)
