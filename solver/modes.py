"""Modes as bit sets: one bit for each value of each field.

A requirement, or what is known at a point, has at most one bit a field. The values that a point may
hold can have several, and an unknown field has all of its bits.
"""

from collections.abc import Mapping
from functools import cache
from itertools import product
from typing import Any, cast

from schemas.mode import FIELDS, FieldName, Mode

_DENORMAL = ("flush", "preserve")
_ROUNDING = ("nearest", "up", "down", "zero")
_VALUES = dict(zip(FIELDS, (_DENORMAL, _DENORMAL, _ROUNDING, _ROUNDING), strict=True))

MEANING: dict[int, tuple[FieldName, Any]] = {
    1 << position: meaning
    for position, meaning in enumerate((field, value) for field in FIELDS for value in _VALUES[field])
}
_BIT = {meaning: bit for bit, meaning in MEANING.items()}

WIDTH = len(MEANING)
ALL = (1 << WIDTH) - 1
MASK = {field: sum(_BIT[field, value] for value in _VALUES[field]) for field in FIELDS}
DENORMAL_PAIR = MASK["denormal_f32"] | MASK["denormal_f16f64"]
ROUNDING_PAIR = MASK["rounding_f32"] | MASK["rounding_f16f64"]

# The groups of fields that one machine write sets.
GROUPS = {"gfx10": (DENORMAL_PAIR, ROUNDING_PAIR), "gfx9": (ALL,)}

# The bits of a requirement, by its four values in the order of FIELDS.
BITS_OF_VALUES: dict[tuple[str | None, ...], int] = {
    values: sum(_BIT[field, value] for field, value in zip(FIELDS, values, strict=True) if value)
    for values in product(*((None, *_VALUES[field]) for field in FIELDS))
}


def _fields_with_at_least(count: int) -> list[int]:
    table = [0]
    for field, mask in MASK.items():
        highs = [mask if bits.bit_count() >= count else 0 for bits in range(1 << len(_VALUES[field]))]
        table = [high | low for high in highs for low in table]
    return table


# Indexed by a bit set: all bits of the fields in which it has a value, or more than one.
FIELDS_OF = _fields_with_at_least(1)
MIXED = _fields_with_at_least(2)

DEFAULT = BITS_OF_VALUES["preserve", "preserve", "nearest", "nearest"]


def encode(mode: Mapping[str, Any] | None) -> int:
    return BITS_OF_VALUES[tuple(map(mode.get, FIELDS))] if mode else 0


def decode(bits: int) -> Mode:
    return cast(Mode, dict(_meanings(bits)))


@cache
def _meanings(bits: int) -> tuple[tuple[FieldName, Any], ...]:
    return tuple(MEANING[bit] for bit in each_bit(bits))


def each_bit(bits: int) -> list[int]:
    return [bit for bit in MEANING if bit & bits]


def overlay(below: int, above: int) -> int:
    """`above`, with the fields that it leaves out taken from `below`."""
    return below & ~FIELDS_OF[above] | above


@cache
def groups_of(bits: int, groups: tuple[int, ...]) -> int:
    """All bits of the groups in which `bits` has a value."""
    return sum(group for group in groups if group & bits)


@cache
def write_count(bits: int, groups: tuple[int, ...]) -> int:
    """The machine writes that it takes to set these values."""
    return sum(bool(group & bits) for group in groups)
