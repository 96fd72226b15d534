"""Drops the requirements that an instruction's operands, or the uses of its result, make needless."""

from functools import lru_cache
from typing import cast

from formats.ptx.operand_rules import Rule, rules_for
from formats.ptx.reaching import Reaching, Site, WritersOf
from formats.ptx.requirements import Flushing, parse, steps
from formats.ptx.use_rules import UseRule, use_rules_for
from formats.ptx.uses import Uses
from formats.ptx.value_analysis import Values
from formats.ptx.value_rules import Sources
from schemas.mode import FIELDS, Mode

__all__ = ["Site", "Tightener", "may_tighten"]

Fields = frozenset[str]
EVERY_FIELD: Fields = frozenset(FIELDS)

# How many definitions back a question looks. The rules for rounding only need to find a constant.
_DEPTH_FOR_DENORMALS, _DEPTH_FOR_ROUNDING = 12, 2


class Tightener:
    """Tightens the instructions of one function. Ask in program order, so that answers build on each other.

    Only `fields` are dropped: leaving out those that nothing contests saves most of the work.
    """

    def __init__(
        self,
        writers: WritersOf,
        flushing: Flushing = Flushing.AS_WRITTEN,
        uses: Uses | None = None,
        fields: Fields = EVERY_FIELD,
    ) -> None:
        depth = _DEPTH_FOR_DENORMALS if "denormal_f32" in fields else _DEPTH_FOR_ROUNDING
        self._values = Values(Reaching(writers), flushing, depth)
        self._flushing, self._uses, self._fields = flushing, uses, fields

    def steps(self, site: Site) -> tuple[Mode, ...]:
        """The table's steps, less the fields that cannot change what the function computes."""
        needless: Fields = frozenset()
        operand_rules, use_rules = _rules(site.opcode, self._fields)
        if operand_rules and (sources := self._values.sources(site)):
            needless = _needless_fields(site.opcode, self._fields, sources)
        for rule in use_rules:
            if self._uses and rule.field not in needless and rule.holds(site, self._values, self._uses):
                needless |= {rule.field}
        return _steps_without(site.opcode, self._flushing, needless)


def may_tighten(opcode: str, fields: Fields = EVERY_FIELD) -> bool:
    """Whether some instruction with this opcode could do without one of the fields."""
    return any(_rules(opcode, fields))


@lru_cache(maxsize=4096)
def _rules(text: str, fields: Fields) -> tuple[tuple[Rule, ...], tuple[UseRule, ...]]:
    opcode, at_stake = parse(text), fields & {field for step in steps(text) for field in step}
    return (
        tuple(rule for rule in rules_for(opcode) if rule.field in at_stake),
        tuple(rule for rule in use_rules_for(opcode) if rule.field in at_stake),
    )


# Inlined library code asks the same few questions again and again.
@lru_cache(maxsize=16384)
def _needless_fields(opcode: str, fields: Fields, sources: Sources) -> Fields:
    return frozenset(rule.field for rule in _rules(opcode, fields)[0] if rule.holds(parse(opcode), sources))


@lru_cache(maxsize=4096)
def _steps_without(opcode: str, flushing: Flushing, needless: Fields) -> tuple[Mode, ...]:
    kept = (
        {field: value for field, value in step.items() if field not in needless}
        for step in steps(opcode, flushing)
    )
    return tuple(cast(Mode, step) for step in kept if step)
