"""An exact model of 32-bit instructions under a given MODE. It shares nothing with the product.

Values are bit patterns. Finite arithmetic is done on integers, in units of 2^-298.
"""

import itertools
import math
import operator
import struct
from typing import NamedTuple

SIGN, INFINITY, NAN, WORD = 1 << 31, 0x7F800000, 0x7FFFFFFF, 0xFFFFFFFF
SMALLEST_NORMAL, ONE = 0x00800000, 0x3F800000
ROUNDINGS = {"rn": "nearest", "rz": "zero", "rm": "down", "rp": "up"}
TESTS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
WHOLE = {"rni": round, "rzi": math.trunc, "rmi": math.floor, "rpi": math.ceil}


class Machine(NamedTuple):
    denormal_f32: str
    rounding_f32: str
    # Chips differ in whether a result that rounds up to 2^-126 is flushed, so both kinds are tried.
    flushes_early: bool = False


def machines(need):
    """Every machine that meets a requirement."""
    denormals = [need["denormal_f32"]] if "denormal_f32" in need else ["flush", "preserve"]
    roundings = [need["rounding_f32"]] if "rounding_f32" in need else ROUNDINGS.values()
    return [Machine(*mode) for mode in itertools.product(denormals, roundings, [False, True])]


def as_written(opcode, flushes_early=False):
    words = opcode.split(".")
    rounding = next((ROUNDINGS[word] for word in words if word in ROUNDINGS), "nearest")
    return Machine("flush" if "ftz" in words else "preserve", rounding, flushes_early)


def value(bits):
    return struct.unpack("<f", struct.pack("<I", bits))[0]


def bits_of(number):
    return NAN if math.isnan(number) else struct.unpack("<I", struct.pack("<f", number))[0]


def flush(bits):
    return bits if bits & INFINITY else bits & SIGN


def rounded(exact, machine):
    sign, size = SIGN * (exact < 0), abs(exact)
    shift = max(size.bit_length() - 24, 149)
    kept, rest = divmod(size, 1 << shift)
    away = machine.rounding_f32 == ("down" if sign else "up")
    is_nearest = machine.rounding_f32 == "nearest"
    bits = (shift - 149 << 23) + kept
    is_tiny = bits < SMALLEST_NORMAL
    bits += (2 * rest + kept % 2 > 1 << shift) if is_nearest else (away and rest > 0)
    if machine.denormal_f32 == "flush" and (bits < SMALLEST_NORMAL or (is_tiny and machine.flushes_early)):
        return sign
    return sign | min(bits, INFINITY if is_nearest or away else INFINITY - 1)


def units(bits):
    return int(math.ldexp(value(bits), 149))


def fused(a, b, c, machine):
    """`a * b + c`, or `a * b` if `c` is None."""
    rough = value(a) * value(b) + value(c or 0)
    if not math.isfinite(rough):
        return bits_of(rough)
    if exact := units(a) * units(b) + (units(c or 0) << 149):
        return rounded(exact, machine)
    sign = (a ^ b) & SIGN
    return sign if c is None or c & SIGN == sign else SIGN * (machine.rounding_f32 == "down")


def extreme(words, a, b):
    numbers = [bits for bits in (a, b) if not math.isnan(value(bits))]
    if not numbers or ("NaN" in words and len(numbers) < 2):
        return NAN
    numbers = [bits & ~SIGN for bits in numbers] if "abs" in words else numbers
    best = (min if words[0] == "min" else max)(numbers, key=lambda bits: (value(bits), -bits))
    return best | (a ^ b) & SIGN if "xorsign" in words else best


def compare(test, a, b):
    if math.isnan(a) or math.isnan(b):
        return test == "nan" or test.endswith("u")
    return test == "num" or (test != "nan" and TESTS[test[:2]](a, b))


def convert(words, a, machine):
    if words[-1] == "f16":
        return bits_of(struct.unpack("<e", struct.pack("<H", a & 0xFFFF))[0])
    if words[-1] != "f32":
        number = a - 2 * (a & SIGN) if words[-1] == "s32" else a
        return rounded(number << 298, machine)
    whole = next((WHOLE[word] for word in words if word in WHOLE), None)
    return bits_of(whole(value(a))) | a & SIGN if whole and math.isfinite(value(a)) else a


def floating(words, sources, machine):
    name, a, b, c = words[0], *[*sources, None, None][:3]
    if name in ("add", "sub"):
        return fused(a, ONE, b ^ SIGN * (name == "sub"), machine)
    if name in ("mul", "fma", "mad"):
        return fused(a, b, c, machine)
    if name in ("min", "max"):
        return extreme(words, a, b)
    if name == "setp":
        return int(compare(words[1], value(a), value(b)))
    return convert(words, a, machine) if name == "cvt" else {"abs": a & ~SIGN, "neg": a ^ SIGN}[name]


BITWISE = {
    "mov": lambda a: a,
    "selp": lambda a, b, p: a if p else b,
    "copysign": lambda a, b: a & SIGN | b & ~SIGN,
    "xor": operator.xor,
}


def execute(opcode, sources, machine):
    words = opcode.split(".")
    if "f32" not in words or words[0] in ("mov", "selp", "copysign"):
        return BITWISE[words[0]](*sources) & WORD
    ignores_mode = opcode in ("abs.f32", "neg.f32") or words[-1] != "f32"
    if machine.denormal_f32 == "flush" and not ignores_mode:
        sources = [flush(bits) for bits in sources]
    result = floating(words, sources, machine)
    if "sat" in words:
        return min(result, ONE) if value(result) > 0 else 0
    return result
