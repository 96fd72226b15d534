"""Requirements as bit sets, one bit for each value of each field, so that comparing them is cheap."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from functools import cache, reduce
from operator import or_
from typing import NamedTuple, cast, get_args

from formats.ptx import requirements
from formats.ptx.requirements import Flushing
from schemas.mode import FIELDS, Denormal, Mode, Rounding
from schemas.module import Op

Need = int
Steps = tuple[Need, ...]

_SETTINGS = [
    (field, value)
    for field in FIELDS
    for value in get_args(Denormal if field.startswith("denormal") else Rounding)
]
_BIT: dict[tuple[str, object], Need] = {setting: 1 << n for n, setting in enumerate(_SETTINGS)}
_BITS_BY_FIELD = [[bit for (name, _), bit in _BIT.items() if name == field] for field in FIELDS]
_FIELD_MASKS = [sum(bits) for bits in _BITS_BY_FIELD]
_PAIR_MASKS = sum(_FIELD_MASKS[:2]), sum(_FIELD_MASKS[2:])


class Target(NamedTuple):
    """What a file's `.version` and `.target` mean for its arithmetic."""

    flushing: Flushing
    doubles_are_singles: bool


def target_of(version: tuple[int, int], words: Sequence[str]) -> Target:
    is_first_generation = any(re.fullmatch(r"(?:sm|compute)_1\d", word) for word in words)
    flushing = Flushing.ALWAYS if is_first_generation else Flushing.AS_WRITTEN
    return Target(Flushing.BUT_FOR_WIDE_CVT if version <= (1, 4) else flushing, "map_f64_to_f32" in words)


class Needs:
    """What instructions need on one file's target."""

    def __init__(self, target: Target) -> None:
        self.target = target
        # By opcode: the table's steps, and their union, which is the most that any operands need.
        self.steps: dict[str, Steps] = {}
        self.at_most: dict[str, Need] = {}

    def learn(self, opcode: str) -> Need:
        """Looks a new opcode up. Raises `requirements.UnknownInstruction`."""
        modes = requirements.steps("".join(opcode.split()), self.target.flushing)
        self.steps[opcode] = as_steps(map(_also_in_f32, modes) if self.is_demoted(opcode) else modes)
        self.at_most[opcode] = union(self.steps[opcode])
        return self.at_most[opcode]

    def is_demoted(self, opcode: str) -> bool:
        return self.target.doubles_are_singles and ".f64" in opcode

    def commonest(self, opcodes: Iterable[str]) -> Need:
        """For each field, the value that most of these instructions ask for."""
        counts = Counter(map(self.at_most.__getitem__, opcodes))

        def votes(bit: Need) -> int:
            return sum(count for need, count in counts.items() if need & bit)

        return union(max(bits, key=votes) for bits in _BITS_BY_FIELD)


def union(needs: Iterable[Need]) -> Need:
    return reduce(or_, needs, 0)


@cache
def contested(needs: Need) -> Need:
    """The part of a union of needs that gives some field more than one value."""
    return union(needs & field for field in _FIELD_MASKS if (needs & field).bit_count() > 1)


@cache
def switch(mode: Need, need: Need) -> tuple[Need, int]:
    """What is asked of the mode since its last writes, once `need` is met, and how many writes that takes."""
    written = [pair for pair in _PAIR_MASKS if contested(mode | need) & pair]
    return mode & ~union(written) | need, len(written)


@cache
def fields_of(need: Need) -> Op:
    """Shared between callers: copy it before adding to it."""
    return cast(Op, {field: value for (field, value), bit in _BIT.items() if need & bit})


def settings_of(fields: Container[str]) -> Need:
    return union(bit for (field, _), bit in _BIT.items() if field in fields)


def as_steps(modes: Iterable[Mode]) -> Steps:
    return tuple([_bits(tuple(mode.items())) for mode in modes if mode])


@cache
def _bits(settings: tuple[tuple[str, object], ...]) -> Need:
    return union(_BIT[setting] for setting in settings)


def _also_in_f32(mode: Mode) -> Mode:
    """Under `map_f64_to_f32` a compiler may compute at either width, so both must be right."""
    both: Mode = {**mode, "denormal_f32": "flush"}
    if rounding := mode.get("rounding_f16f64"):
        both["rounding_f32"] = rounding
    return both
