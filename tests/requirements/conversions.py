"""An exact model of scalar `cvt` under a given MODE. It shares nothing with the product."""

import itertools
import math
from fractions import Fraction
from typing import NamedTuple

from tests.requirements.machine import ROUNDINGS

WHOLE = {"rni": "nearest", "rzi": "zero", "rmi": "down", "rpi": "up"}
TO_INTEGER = {"nearest": round, "zero": math.trunc, "down": math.floor, "up": math.ceil}


class Format(NamedTuple):
    bits: int
    lowest_exponent: int
    lane: str

    @property
    def smallest_normal(self):
        return math.ldexp(1, self.lowest_exponent)

    @property
    def smallest(self):
        return math.ldexp(1, self.lowest_exponent + 1 - self.bits)

    @property
    def largest(self):
        return math.ldexp(2 - 2.0 ** (1 - self.bits), 1 - self.lowest_exponent)

    def flushed(self, number, mode):
        is_lost = mode["denormal_" + self.lane] == "flush" and abs(number) < self.smallest_normal
        return math.copysign(0, number) if is_lost else number

    def rounded(self, number, rounding):
        if not number or not math.isfinite(number):
            return float(number)
        exponent = abs(number).bit_length() if isinstance(number, int) else math.frexp(number)[1]
        spacing = Fraction(2) ** (max(exponent, self.lowest_exponent + 1) - self.bits)
        size = abs(TO_INTEGER[rounding](Fraction(number) / spacing) * spacing)
        if size > self.largest:
            size = math.inf if rounding in ("nearest", "up" if number > 0 else "down") else self.largest
        return math.copysign(size, number)


# bf16 is computed in f32 registers, so the f32 fields govern it.
FORMATS = {
    "f16": Format(11, -14, "f16f64"),
    "bf16": Format(8, -126, "f32"),
    "f32": Format(24, -126, "f32"),
    "f64": Format(53, -1022, "f16f64"),
}
INTEGERS = ["u8", "s8", "u16", "s16", "u32", "s32", "u64", "s64"]


def limits(type_name):
    bits = int(type_name[1:])
    return (0, 2**bits - 1) if type_name[0] == "u" else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


def modes(need):
    """Every mode that meets a requirement."""
    denormals, roundings = ["flush", "preserve"], list(ROUNDINGS.values())
    free = {"denormal_f32": denormals, "denormal_f16f64": denormals}
    free |= {"rounding_f32": roundings, "rounding_f16f64": roundings}
    choices = [[need[field]] if field in need else values for field, values in free.items()]
    return [dict(zip(free, values, strict=True)) for values in itertools.product(*choices)]


def as_written(opcode):
    words = opcode.split(".")
    rounding = next((ROUNDINGS[word] for word in words if word in ROUNDINGS), "nearest")
    return {
        "denormal_f32": "flush" if "ftz" in words else "preserve",
        "denormal_f16f64": "preserve",
        "rounding_f32": rounding,
        "rounding_f16f64": rounding,
    }


def convert(opcode, number, mode):
    """The result as text, which tells -0 from 0 and makes NaN equal to itself."""
    *modifiers, result, source = opcode.split(".")
    if source in FORMATS:
        number = FORMATS[source].flushed(number, mode)
    whole = next((WHOLE[word] for word in modifiers if word in WHOLE), None)
    if whole and math.isfinite(number):
        number = math.copysign(TO_INTEGER[whole](number), number)
    if result not in FORMATS:
        low, high = limits(result)
        return str(0 if math.isnan(number) else int(min(max(number, low), high)))
    target = FORMATS[result]
    return target.flushed(target.rounded(number, mode["rounding_" + target.lane]), mode).hex()


def boundaries(type_name):
    """The values of a type at which some conversion meets a denormal, a tie or an overflow."""
    if type_name not in FORMATS:
        low, high = limits(type_name)
        near = [sign * (2**each.bits + n) for each in FORMATS.values() for n in (-1, 1) for sign in (1, -1)]
        return [number for number in (0, 1, low, high, *near) if low <= number <= high]
    own, sizes = FORMATS[type_name], {0.0, 0.5, 1.5, 1 + 2.0**-52, math.inf}
    for each in FORMATS.values():
        sizes |= {each.smallest / 2, each.smallest, each.smallest_normal - each.smallest, each.largest}
    sizes = sorted({own.rounded(size, "up") for size in sizes})
    return [math.nan, *sizes, *(-size for size in sizes)]


def opcodes():
    """Every scalar conversion that involves a float, with each rounding that its types allow."""
    for result, source in itertools.product([*FORMATS, *INTEGERS], repeat=2):
        if source not in FORMATS:
            roundings = list(ROUNDINGS) if result in FORMATS else []
        elif result not in FORMATS or result == source:
            roundings = list(WHOLE)
        else:
            is_wider = FORMATS[result].bits > max(FORMATS[source].bits, 11)
            roundings = [""] if is_wider else list(ROUNDINGS)
        for rounding, ftz in itertools.product(roundings, ["", "ftz"] if "f32" in (result, source) else [""]):
            yield ".".join(filter(None, ["cvt", rounding, ftz, result, source]))
