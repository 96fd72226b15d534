"""The range of each f32 instruction's result, from the ranges of its sources."""

import math
from collections.abc import Callable, Sequence

from formats.ptx.requirements import Opcode
from formats.ptx.value_ranges import ANY, SIGNIFICAND_BITS, Range

# How many sources each instruction that rounds an exact sum or product has.
ARITHMETIC = {"add": 2, "sub": 2, "mul": 2, "fma": 3, "mad": 3}

_WHOLE_ROUNDINGS = frozenset(("rni", "rzi", "rmi", "rpi"))
_FROM_F16 = Range(-math.inf, math.inf, 2.0**-24, 2.0**-24)
# Nothing is known of these results, except that `.ftz` flushes them.
_OPAQUE = frozenset(("div", "rcp", "sqrt", "rsqrt", "sin", "cos", "lg2", "ex2", "cvt"))


def exact_range(name: str, sources: Sequence[Range]) -> Range:
    """The result of one of `ARITHMETIC`, before it is rounded."""
    if name == "add":
        return sources[0].plus(sources[1])
    if name == "sub":
        return sources[0].plus(sources[1].negated())
    product = sources[0].times(sources[1])
    return product if name == "mul" else product.plus(sources[2], 2 * SIGNIFICAND_BITS)


def integers(type_name: str) -> Range:
    """All values of an integer type such as `s16`."""
    size = 2.0 ** int(type_name[1:]) if type_name[1:] in ("8", "16", "32") else 2.0**64
    return Range(-size if type_name[0] == "s" else 0.0, size, 1.0, 1.0, True, False)


def result_range(opcode: Opcode, read_sources: Callable[[], list[Range]]) -> Range:
    """Sources are read only if the result depends on them."""
    flushes = "ftz" in opcode.modifiers
    if opcode[::2] == ("cvt", ("f32", "f16")):
        result = _FROM_F16
    elif opcode.types[:1] != ("f32",):
        return ANY
    elif opcode.name in _RULES and set(opcode.types) == {"f32"}:
        sources = [source.flushed() if flushes else source for source in read_sources()]
        count, rule = _RULES[opcode.name]
        result = rule(opcode, sources) if len(sources) == count else ANY
    elif opcode.name in _OPAQUE:
        result = ANY
    else:
        return ANY
    result = result.flushed() if flushes else result
    return result.saturated() if "sat" in opcode.modifiers else result


def _arithmetic(opcode: Opcode, sources: list[Range]) -> Range:
    return exact_range(opcode.name, sources).rounded()


def _extreme(opcode: Opcode, sources: list[Range]) -> Range:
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


def _converted(opcode: Opcode, sources: list[Range]) -> Range:
    (source,) = sources
    if not opcode.modifiers & _WHOLE_ROUNDINGS:
        return source
    low, high = (math.floor(source.low), math.ceil(source.high)) if source.magnitude < math.inf else ANY[:2]
    return Range(float(low), float(high), 1.0, 1.0, True, source.has_nan)


def _either_sign(_: Opcode, sources: list[Range]) -> Range:
    return sources[1].union(sources[1].negated())


_RULES: dict[str, tuple[int, Callable[[Opcode, list[Range]], Range]]] = {
    **{name: (count, _arithmetic) for name, count in ARITHMETIC.items()},
    "abs": (1, lambda _, sources: sources[0].absolute()),
    "neg": (1, lambda _, sources: sources[0].negated()),
    "copysign": (2, _either_sign),
    "min": (2, _extreme),
    "max": (2, _extreme),
    "cvt": (1, _converted),
}
