"""The operands of `s_setreg` and `s_getreg`: which bits of MODE they name, and what the bits mean."""

from formats.llvm.ir import Values
from schemas.mode import FIELDS, FieldName

_MODE_REGISTER = 1
_OFFSET: dict[FieldName, int] = {
    "rounding_f32": 0,
    "rounding_f16f64": 2,
    "denormal_f32": 4,
    "denormal_f16f64": 6,
}
_CODE = {"flush": 0, "preserve": 3, "nearest": 0, "up": 1, "down": 2, "zero": 3}


def setreg_operands(values: Values) -> tuple[int, int]:
    """The selector and the value that write one pair of fields, or both."""
    offset, size = min(_OFFSET[field] for field in values), 2 * len(values)
    bits = sum(_CODE[value] << _OFFSET[field] for field, value in values.items())
    return _MODE_REGISTER | offset << 6 | (size - 1) << 11, bits >> offset


def selected_fields(selector: int, wholly: bool = False) -> tuple[FieldName, ...]:
    mask = _mask(selector)
    return tuple(field for field in FIELDS if (mask >> _OFFSET[field] & 3) >= (3 if wholly else 1))


def agrees_with(selector: int, value: int, mode: Values) -> bool:
    """Whether the write leaves `mode` as it is."""
    written = (value << (selector >> 6 & 31)) & _mask(selector)
    return all(written >> _OFFSET[field] & 3 == _CODE.get(mode[field]) for field in selected_fields(selector))


def _mask(selector: int) -> int:
    offset, size = selector >> 6 & 31, (selector >> 11 & 31) + 1
    return (2**size - 1) << offset if selector & 63 == _MODE_REGISTER else 0
