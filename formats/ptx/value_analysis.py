"""Works out, on demand, what a function's 32-bit registers can hold.

Every answer is about the program as PTX defines it. Tightening changes no result, so the answers
stay true of the planned program.
"""

import math
import re
from collections.abc import Callable
from functools import lru_cache, reduce
from typing import Generic, NamedTuple, TypeVar

from formats.ptx.reaching import Reaching, Site
from formats.ptx.requirements import Opcode, parse
from formats.ptx.value_ranges import ANY, LARGEST, Range, constant, encoded
from formats.ptx.value_rules import (
    Sources,
    converts_integer,
    depends_on_sources,
    integers,
    operand_counts,
    result_range,
)

_WORD, _FRACTION = 0xFFFFFFFF, 0x007FFFFF
_WORD_TYPES = (("b32",), ("u32",), ("s32",), ("f32",))
_LITERAL_START = frozenset("0123456789-+.")
_HEX_FLOAT = re.compile(r"0[fF]([0-9a-fA-F]{8})")
_INTEGER = re.compile(r"(-?(?:0[xX][0-9a-fA-F]{1,16}|[1-9][0-9]{0,19}|0))U?")
_DECIMAL = re.compile(r"-?[0-9]{1,40}\.[0-9]{0,40}(?:[eE][-+]?[0-9]{1,2})?")
_BELOW, _ABOVE = frozenset(("lt", "le", "ltu", "leu")), frozenset(("gt", "ge", "gtu", "geu"))

Fact = TypeVar("Fact")


class Bits(NamedTuple):
    """The bits of a word that are certainly set, and those that may be."""

    certain: int = 0
    possible: int = _WORD

    def union(self, other: "Bits") -> "Bits":
        return Bits(self.certain & other.certain, self.possible | other.possible)

    def as_f32(self) -> Range:
        values = encoded(self.certain, self.possible)
        return values if self.possible & _FRACTION else values.flushed()


class _Walk(Generic[Fact]):
    """Follows registers to their writers and remembers the answers. A cycle or a long chain is `unknown`."""

    def __init__(
        self,
        reaching: Reaching,
        unknown: Fact,
        of_result: Callable[[Site], Fact],
        union: Callable[[Fact, Fact], Fact],
        depth: int,
    ) -> None:
        self._reaching, self._unknown, self._of_result, self._union = reaching, unknown, of_result, union
        self._results: dict[tuple[int, int], Fact] = {}
        self._registers: dict[str, Fact] = {}
        self._depth_left = depth

    def at(self, register: str, use: Site) -> Fact:
        if producer := self._reaching.producer(register, use):
            return self._result(producer)
        if register not in self._registers:
            self._registers[register] = self._unknown
            if sites := self._reaching.all_writers(register):
                self._registers[register] = reduce(self._union, map(self._result, sites))
        return self._registers[register]

    def _result(self, site: Site) -> Fact:
        key = site.block, site.position
        if key not in self._results:
            if not self._depth_left:
                return self._unknown
            self._results[key] = self._unknown
            self._depth_left -= 1
            self._results[key] = self._of_result(site)
            self._depth_left += 1
        return self._results[key]


class Values:
    """The ranges and known bits of one function's operands, from at most `depth` definitions back."""

    def __init__(self, reaching: Reaching, always_flush_f32: bool, depth: int) -> None:
        self._reaching, self._always_flush_f32 = reaching, always_flush_f32
        self._ranges = _Walk(reaching, ANY, self._range_of_result, Range.union, depth)
        self._bits = _Walk(reaching, Bits(), self._bits_of_result, Bits.union, depth)

    def sources(self, site: Site) -> Sources:
        """The values that the instruction reads; none if it has more operands or fewer than is usual."""
        count, total = operand_counts(site.opcode)
        if len(site.operands) != total:
            return ()
        if count == 1 and converts_integer(parse(site.opcode)):
            return (self._converted_integer(site),)
        return tuple([self.range(operand, site) for operand in site.operands[1 : 1 + count]])

    def range(self, operand: str, use: Site) -> Range:
        if operand[:1] in _LITERAL_START:
            return _literal_range(operand, "f32" in use.opcode)
        return self._ranges.at(operand, use)

    def range_given(self, operand: str, use: Site, predicate: str, outcome: bool) -> Range:
        """The operand's values where the predicate, which may come from comparing it, has this outcome."""
        values, test = self.range(operand, use), self._comparison(predicate, use)
        if not test or operand != test.operands[1] or not self._reaching.is_unchanged(operand, test, use):
            return values
        # Against a bound that is clear of zero, flushing does not change the comparison.
        bound, modifiers = self.range(test.operands[2], test), parse(test.opcode).modifiers
        if bound.has_nan or not bound.is_clear_of_zero or not modifiers & (_BELOW | _ABOVE):
            return values
        is_below = bool(modifiers & _BELOW) == outcome
        return values.within(-math.inf, bound.high) if is_below else values.within(bound.low, math.inf)

    def bits(self, operand: str, use: Site) -> Bits:
        if operand[:1] in _LITERAL_START:
            word = _literal_word(operand, "f32" in use.opcode)
            return Bits() if word is None else Bits(word, word)
        return self._bits.at(operand, use)

    def _converted_integer(self, site: Site) -> Range:
        """The exact values of the integer that a `cvt` reads."""
        source_type = parse(site.opcode).types[-1]
        if source_type not in ("u32", "s32"):
            return integers(source_type)
        possible = self.bits(site.operands[1], site).possible
        low, high = (-(2**31), 2**31) if source_type == "s32" and possible >> 31 else (0, possible)
        step = float(possible & -possible or 1)
        return Range(float(low), float(high), step, step, True, False)

    def _range_of_result(self, site: Site) -> Range:
        opcode = parse(site.opcode, self._always_flush_f32)
        if opcode.types in _WORD_TYPES:
            if opcode.name == "mov" and len(site.operands) == 2:
                return self.range(site.operands[1], site)
            if opcode.name == "selp" and len(site.operands) == 4:
                return self._selected(site)
            if opcode.types != ("f32",):
                return self._significand(site) or self._bits_of_result(site).as_f32()
        return result_range(opcode, self.sources(site) if depends_on_sources(opcode) else ())

    def _selected(self, site: Site) -> Range:
        """`selp`, where each arm knows the outcome of the comparison that chose it."""
        _, if_true, if_false, predicate = site.operands
        test = self._comparison(predicate, site)
        if test and self._is_nan_when(test, if_true, site):
            return self.range(if_false, site)._replace(has_nan=True)
        first = self.range_given(if_true, site, predicate, True)
        return first.union(self.range_given(if_false, site, predicate, False))

    def _comparison(self, predicate: str, use: Site) -> Site | None:
        return self._made_by("setp", ("f32",), predicate, use)

    def _is_nan_when(self, test: Site, operand: str, use: Site) -> bool:
        """Whether the test asks if the operand, or a finite multiple of it, is a NaN."""
        _, tested, same = test.operands
        if "nan" not in parse(test.opcode).modifiers or tested != same:
            return False
        if tested == operand:
            return self._reaching.is_unchanged(operand, test, use)
        product = self._made_by("mul", ("f32",), tested, test)
        if not product or product.operands[1] != operand:
            return False
        factor = self.range(product.operands[2], product)
        is_plain = factor.is_clear_of_zero and factor.magnitude <= LARGEST and not factor.has_nan
        return is_plain and self._reaching.is_unchanged(operand, product, use)

    def _significand(self, site: Site) -> Range | None:
        """`x - ((x + k) & -2**n)` is one of the `2**n` words from `-k` on: how a logarithm starts."""
        if parse(site.opcode)[:2] != ("sub", frozenset()) or len(site.operands) != 3:
            return None
        masked = self._made_by("and", ("b32",), site.operands[2], site)
        shifted = masked and self._made_by("add", ("s32",), masked.operands[1], masked)
        if not masked or not shifted or parse(shifted.opcode).modifiers:
            return None
        word = site.operands[1]
        if shifted.operands[1] != word or not self._reaching.is_unchanged(word, shifted, site):
            return None
        mask, offset = self.bits(masked.operands[2], masked), self.bits(shifted.operands[2], shifted)
        first = -offset.certain & _WORD
        last = first + (~mask.certain & _WORD)
        return encoded(first, last) if offset.certain == offset.possible and last <= _WORD else None

    def _made_by(self, name: str, types: tuple[str, ...], register: str, use: Site) -> Site | None:
        """The register's producer in this block, if it is that instruction with two sources."""
        site = self._reaching.producer(register, use)
        return site if site and len(site.operands) == 3 and parse(site.opcode)[::2] == (name, types) else None

    def _bits_of_result(self, site: Site) -> Bits:
        opcode = parse(site.opcode)
        rule = _BIT_RULES.get((opcode.name, len(site.operands) - 1))
        if not rule or opcode.types not in _WORD_TYPES:
            return Bits()
        return rule(opcode, *(self.bits(operand, site) for operand in site.operands[1:3]))


def _shifted(opcode: Opcode, value: Bits, count: Bits) -> Bits:
    is_arithmetic = opcode.name == "shr" and opcode.types == ("s32",)
    if count.certain != count.possible or count.certain > 31 or is_arithmetic:
        return Bits()
    if opcode.name == "shl":
        return Bits(value.certain << count.certain & _WORD, value.possible << count.certain & _WORD)
    return Bits(value.certain >> count.certain, value.possible >> count.certain)


_BIT_RULES: dict[tuple[str, int], Callable[..., Bits]] = {
    ("mov", 1): lambda _, a: a,
    ("selp", 3): lambda _, a, b: a.union(b),
    ("and", 2): lambda _, a, b: Bits(a.certain & b.certain, a.possible & b.possible),
    ("or", 2): lambda _, a, b: Bits(a.certain | b.certain, a.possible | b.possible),
    ("shl", 2): _shifted,
    ("shr", 2): _shifted,
}


def _literal_word(text: str, is_float: bool) -> int | None:
    if hexadecimal := _HEX_FLOAT.fullmatch(text):
        return int(hexadecimal[1], 16)
    integer = _INTEGER.fullmatch(text)
    return int(integer[1], 0) & _WORD if integer and not is_float else None


@lru_cache(maxsize=4096)
def _literal_range(text: str, is_float: bool) -> Range:
    if (word := _literal_word(text, is_float)) is not None:
        return encoded(word, word)
    if not is_float or not _DECIMAL.fullmatch(text):
        return ANY
    # A decimal constant is a double, which the assembler rounds to the instruction's type.
    exact = constant(float(text))
    return ANY if exact.has_denormal else exact.rounded()
