"""Parses a stretch of a body in full: each statement with the registers that it reads and writes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from sys import intern

from formats.ptx.effects import Effect, Kind, effect_of
from formats.ptx.registers import Registers
from formats.ptx.syntax import STATEMENT, compiled, names_in, split_operands

_FIXED = Effect(Kind.FIXED)
_CARRY = "carry flag"
# Reading one of these tells when or where the thread runs.
_READS_A_CLOCK = compiled(r"%(?:clock|globaltimer|pm\d|smid|warpid)").search
_SIMPLE_RESULT = compiled(r"[\w$%]++\s*+,").match


@dataclass(slots=True)
class Statement:
    """An instruction, a declaration, a lone brace, or a braced group of instructions that moves as one.

    A write that may leave some of the old value, such as a guarded one, is also a read.
    """

    start: int
    end: int
    effect: Effect
    reads: list[int]
    writes: list[int]
    # Empty for a group.
    opcode: str = ""
    operands: str = ""


def statements(code: str, start: int, end: int, registers: Registers) -> list[Statement]:
    """The statements between two offsets. Each innermost pair of braces becomes one statement."""
    found: list[Statement] = []
    opened = None
    for statement in _flat_statements(code, start, end, registers):
        found.append(statement)
        if statement.opcode == "{":
            opened = len(found) - 1
        elif statement.opcode == "}" and opened is not None:
            found[opened:], opened = [_group(found[opened:], registers)], None
    return found


def _flat_statements(code: str, start: int, end: int, registers: Registers) -> Iterator[Statement]:
    has_clock = _READS_A_CLOCK(code, start, end)
    follows_pragma = False
    for match in STATEMENT.finditer(code, start, end):
        statement = _statement(match, registers)
        if not statement.opcode:
            return
        # A pragma may speak of the instruction after it.
        if follows_pragma or (has_clock and _READS_A_CLOCK(statement.operands)):
            statement.effect = _FIXED
        follows_pragma = statement.opcode == ".pragma"
        yield statement


def _statement(match: re.Match[str], registers: Registers) -> Statement:
    _, guard, opcode, operands = match.groups("")
    start, end = match.span(1)
    if not opcode[:1].isalpha():
        return Statement(start, end, _FIXED, [], [], opcode, operands)
    effect = effect_of(opcode)
    reads = [registers[name] for name in names_in(operands)]
    is_whole = not guard and (effect.kind is not Kind.FIXED or opcode.startswith("call"))
    if not effect.has_result or operands[:1] == "[":
        count = 0
    elif _SIMPLE_RESULT(operands):
        count = int(not operands[0].isdigit())
    else:
        result = next(iter(split_operands(operands)), "")
        count, is_whole = len(names_in(result)), is_whole and "." not in result
    writes = reads[:count]
    if effect.writes_carry:
        writes.append(registers[_CARRY])
    if effect.reads_carry:
        reads.append(registers[_CARRY])
    del reads[:count]
    if guard:
        reads.append(registers[guard])
    return Statement(
        start, end, effect, reads if is_whole else reads + writes, writes, intern(opcode), operands
    )


def _group(parts: list[Statement], registers: Registers) -> Statement:
    """Inline assembly comes in braces, with registers of its own that nothing outside can see."""
    reads: list[int] = []
    writes: set[int] = set()
    private: set[int] = set()
    effects: list[Effect] = []
    for part in parts[1:-1]:
        if part.opcode.startswith(".reg"):
            # A range such as `%t<4>` is not hidden, and at worst adds dependences.
            names = (name for name in split_operands(part.operands) if "<" not in name)
            private.update(registers[name] for name in names if registers.usual_spelling(name) == name)
            continue
        reads += [register for register in part.reads if register not in private and register not in writes]
        writes.update(register for register in part.writes if register not in private)
        if part.effect.kind is not Kind.PURE:
            effects.append(part.effect)
    return Statement(parts[0].start, parts[-1].end, _joint_effect(effects), reads, sorted(writes))


def _joint_effect(effects: list[Effect]) -> Effect:
    if len(effects) <= 1:
        return effects[0]._replace(size=0) if effects else Effect(Kind.PURE)
    return _FIXED if any(effect.kind is Kind.FIXED for effect in effects) else Effect(Kind.SYNC)
