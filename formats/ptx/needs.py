"""Requirements as bit sets, one bit for each value of each field, so that comparing them is cheap."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import cast, get_args

from formats.ptx import requirements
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


@cache
def fields_of(need: Need) -> Op:
    """Shared between callers: copy it before adding to it."""
    return cast(Op, {field: value for (field, value), bit in _BIT.items() if need & bit})


@cache
def clashes(need: Need) -> bool:
    """Whether this union of needs holds two values of one field."""
    return len(fields_of(need)) < need.bit_count()


def nested(one: Need, other: Need) -> bool:
    """Whether one need includes the other. Two such neighbours never want a write between them."""
    return one | other in (one, other)


class Needs:
    """What instructions need on one file's `.target`."""

    def __init__(self, target: Sequence[str]) -> None:
        self.always_flush = any(name in ("sm_10", "sm_11", "sm_12", "sm_13") for name in target)
        self._doubles_are_singles = "map_f64_to_f32" in target
        # By opcode, the union of its steps: the most that it needs, whatever its operands are.
        self.at_most: dict[str, Need] = {}
        self.steps: dict[str, Steps] = {}

    def learn(self, opcode: str) -> Need:
        """Looks a new opcode up. Raises `requirements.UnknownInstruction`."""
        modes = requirements.steps("".join(opcode.split()), self.always_flush)
        self.steps[opcode] = as_steps(map(_also_in_f32, modes) if self.is_demoted(opcode) else modes)
        self.at_most[opcode] = union(self.steps[opcode])
        return self.at_most[opcode]

    def is_demoted(self, opcode: str) -> bool:
        return self._doubles_are_singles and ".f64" in opcode


def union(needs: Iterable[Need]) -> Need:
    total = 0
    for need in needs:
        total |= need
    return total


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
