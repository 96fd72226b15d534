"""The range of each f32 instruction's result, from the ranges of its sources."""

import math
from collections.abc import Callable
from functools import lru_cache

from formats.ptx.requirements import Opcode, parse
from formats.ptx.value_ranges import ANY, SIGNIFICAND_BITS, Range

Sources = tuple[Range, ...]

# How many sources each instruction that rounds an exact sum or product has.
ARITHMETIC = {"add": 2, "sub": 2, "mul": 2, "fma": 3, "mad": 3}

_SOURCE_COUNTS = {**ARITHMETIC, "setp": 2, "set": 2, "min": 2, "max": 2, "copysign": 2}
_WHOLE_ROUNDINGS = frozenset(("rni", "rzi", "rmi", "rpi"))
_CONVERTED: dict[tuple[str, ...], Range] = {
    ("f32", "f16"): Range(-math.inf, math.inf, 2.0**-24, 2.0**-24),
    **{
        ("f32", f"{kind}{bits}"): Range(
            -(2.0**bits) if kind == "s" else 0.0, 2.0**bits, 1.0, 1.0, True, False
        )
        for kind in "su"
        for bits in (8, 16, 32, 64)
    },
}
# Nothing is known of these results, except that `.ftz` flushes them.
_OPAQUE = frozenset(("div", "rcp", "sqrt", "rsqrt", "sin", "cos", "lg2", "ex2", "cvt"))


def exact_range(name: str, sources: Sources) -> Range:
    """The result of one of `ARITHMETIC`, before it is rounded."""
    if name == "add":
        return sources[0].plus(sources[1])
    if name == "sub":
        return sources[0].plus(sources[1].negated())
    product = sources[0].times(sources[1])
    return product if name == "mul" else product.plus(sources[2], 2 * SIGNIFICAND_BITS)


@lru_cache(maxsize=4096)
def operand_counts(text: str) -> tuple[int, int]:
    """The numbers of sources and of all operands that the rules expect. A test may end in a predicate."""
    opcode = parse(text)
    sources = _SOURCE_COUNTS.get(opcode.name, 1)
    return sources, 1 + sources + bool(opcode.modifiers & {"and", "or", "xor"})


def depends_on_sources(opcode: Opcode) -> bool:
    return opcode.name in _RULES and set(opcode.types) == {"f32"}


@lru_cache(maxsize=16384)
def result_range(opcode: Opcode, sources: Sources) -> Range:
    """Without sources, what holds for any."""
    flushes = "ftz" in opcode.modifiers
    if sources:
        result = _RULES[opcode.name](opcode, tuple(each.flushed() if flushes else each for each in sources))
    elif opcode.name == "cvt" and opcode.types in _CONVERTED:
        result = _CONVERTED[opcode.types]
    elif opcode.name in _OPAQUE and opcode.types[:1] == ("f32",):
        result = ANY
    else:
        return ANY
    result = result.flushed() if flushes else result
    return result.saturated() if "sat" in opcode.modifiers else result


def _arithmetic(opcode: Opcode, sources: Sources) -> Range:
    return exact_range(opcode.name, sources).rounded()


def _extreme(opcode: Opcode, sources: Sources) -> Range:
    if "abs" in opcode.modifiers:
        either = sources[0].union(sources[1])
        return either.union(either.negated())
    if opcode.name == "min":
        return _maximum(*(source.negated() for source in sources)).negated()
    return _maximum(*sources)


def _maximum(a: Range, b: Range) -> Range:
    # A NaN is passed over, so only a source that is always a number bounds the result.
    floor = max(-math.inf if source.has_nan else source.low for source in (a, b))
    return a.union(b).within(floor, math.inf)


def _converted(opcode: Opcode, sources: Sources) -> Range:
    (source,) = sources
    if not opcode.modifiers & _WHOLE_ROUNDINGS:
        return source
    low, high = (math.floor(source.low), math.ceil(source.high)) if source.magnitude < math.inf else ANY[:2]
    return Range(float(low), float(high), 1.0, 1.0, True, source.has_nan)


def _either_sign(_: Opcode, sources: Sources) -> Range:
    return sources[1].union(sources[1].negated())


_RULES: dict[str, Callable[[Opcode, Sources], Range]] = {
    **dict.fromkeys(ARITHMETIC, _arithmetic),
    "abs": lambda _, sources: sources[0].absolute(),
    "neg": lambda _, sources: sources[0].negated(),
    "copysign": _either_sign,
    "min": _extreme,
    "max": _extreme,
    "cvt": _converted,
}
