"""Drops the requirements that an instruction's operands make needless."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from formats.ptx.requirements import parse, steps
from schemas.mode import Mode

Definition = Callable[[str], tuple[str, Sequence[str]] | None]


class Site(NamedTuple):
    """An instruction and its place. Within a block, `position` grows in program order."""

    opcode: str
    operands: Sequence[str]
    is_guarded: bool
    block: int
    position: int


class Tightener:
    """Tightens the instructions of one function."""

    def __init__(self, writers: Callable[[str], Sequence[Site]], always_flush_f32: bool = False) -> None:
        self._always_flush_f32 = always_flush_f32

    def steps(self, site: Site) -> tuple[Mode, ...]:
        return tighten(site.opcode, site.operands, lambda _: None, self._always_flush_f32)


def worth_trying(
    in_function: Mapping[str, int], in_module: Mapping[str, int], always_flush_f32: bool = False
) -> frozenset[str]:
    """The opcodes of a function that could pay for tightening, given how often each opcode occurs."""
    return frozenset(filter(may_tighten, in_function))


@lru_cache(maxsize=4096)
def may_tighten(opcode: str) -> bool:
    """Whether some operands could make this opcode need less than the table says."""
    parts = parse(opcode)
    return parts.name == "setp" and parts.types == ("f32",) and bool(steps(opcode))


def tighten(
    opcode: str, operands: Sequence[str], definition: Definition, always_flush_f32: bool = False
) -> tuple[Mode, ...]:
    """The instruction's steps, less the fields that cannot change its result for these operands."""
    if may_tighten(opcode) and any(map(_is_normal_constant, operands[1:3])):
        return ()
    return steps(opcode, always_flush_f32)


def _is_normal_constant(operand: str) -> bool:
    digits = operand[2:]
    is_constant = operand[:2] == "0f" and len(digits) == 8 and not digits.strip("0123456789ABCDEFabcdef")
    return is_constant and int(digits, 16) & 0x7F800000 > 0x00800000
