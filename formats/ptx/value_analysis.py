"""Works out, on demand, what a function's 32-bit registers can hold when read as f32.

Every answer is about the program as PTX defines it. Tightening changes nothing that a use can see, so
the answers stay true of the planned program.
"""

import math
import re
import struct
from functools import lru_cache, reduce

from formats.ptx.reaching import Reaching, Site
from formats.ptx.requirements import Flushing, parse
from formats.ptx.value_ranges import ANY, LARGEST, Range, constant
from formats.ptx.value_rules import Sources, depends_on_sources, operand_counts, result_range

_WORD_TYPES = (("b32",), ("u32",), ("s32",), ("f32",))
_LITERAL_START = frozenset("0123456789-+.")
_HEX_FLOAT = re.compile(r"0[fF]([0-9a-fA-F]{8})")
_INTEGER = re.compile(r"(-?(?:0[xX][0-9a-fA-F]{1,16}|[1-9][0-9]{0,19}|0))U?")
_DECIMAL = re.compile(r"-?[0-9]{1,40}\.[0-9]{0,40}(?:[eE][-+]?[0-9]{1,2})?")
_BELOW, _ABOVE = frozenset(("lt", "le", "ltu", "leu")), frozenset(("gt", "ge", "gtu", "geu"))


class Values:
    """Follows registers to their writers, at most `depth` definitions back, and remembers the answers.

    An answer is `ANY` while it is being worked out, which is what a cycle of definitions then sees.
    """

    def __init__(self, reaching: Reaching, flushing: Flushing, depth: int) -> None:
        self._reaching, self._flushing, self._depth_left = reaching, flushing, depth
        self._of_results: dict[int, Range] = {}
        self._of_registers: dict[str, Range] = {}

    def sources(self, site: Site) -> Sources:
        """The values that the instruction reads; none if it has more operands or fewer than is usual."""
        count, total = operand_counts(site.opcode)
        if len(site.operands) != total:
            return ()
        return tuple([self.range(operand, site) for operand in site.operands[1 : 1 + count]])

    def range(self, operand: str, use: Site) -> Range:
        if operand[:1] in _LITERAL_START:
            return _literal_range(operand, "f32" in use.opcode)
        if producer := self._reaching.producer(operand, use):
            return self._result(producer)
        if operand not in self._of_registers:
            self._of_registers[operand] = ANY
            if sites := self._reaching.all_writers(operand):
                self._of_registers[operand] = reduce(Range.union, map(self._result, sites))
        return self._of_registers[operand]

    def range_given(self, operand: str, use: Site, predicate: str, outcome: bool) -> Range:
        """The operand's values where the predicate, which may come from comparing it, has this outcome."""
        values, test = self.range(operand, use), self._made_by("setp", predicate, use)
        if not test or operand != test.operands[1] or not self._reaching.is_unchanged(operand, test, use):
            return values
        # Against a bound that is clear of zero, flushing does not change the comparison.
        bound, modifiers = self.range(test.operands[2], test), parse(test.opcode).modifiers
        if bound.has_nan or not bound.is_clear_of_zero or not modifiers & (_BELOW | _ABOVE):
            return values
        is_below = bool(modifiers & _BELOW) == outcome
        return values.within(-math.inf, bound.high) if is_below else values.within(bound.low, math.inf)

    def _result(self, site: Site) -> Range:
        if site.position not in self._of_results:
            if not self._depth_left:
                return ANY
            self._of_results[site.position] = ANY
            self._depth_left -= 1
            self._of_results[site.position] = self._computed(site)
            self._depth_left += 1
        return self._of_results[site.position]

    def _computed(self, site: Site) -> Range:
        opcode = parse(site.opcode, self._flushing)
        if opcode.types in _WORD_TYPES:
            if opcode.name == "mov" and len(site.operands) == 2:
                return self.range(site.operands[1], site)
            if opcode.name == "selp" and len(site.operands) == 4:
                return self._selected(site)
        return result_range(opcode, self.sources(site) if depends_on_sources(opcode) else ())

    def _selected(self, site: Site) -> Range:
        """`selp`, where each arm knows the outcome of the comparison that chose it."""
        _, if_true, if_false, predicate = site.operands
        test = self._made_by("setp", predicate, site)
        if test and self._is_nan_when(test, if_true, site):
            return self.range(if_false, site)._replace(has_nan=True)
        first = self.range_given(if_true, site, predicate, True)
        return first.union(self.range_given(if_false, site, predicate, False))

    def _is_nan_when(self, test: Site, operand: str, use: Site) -> bool:
        """Whether the test asks if the operand, or a finite multiple of it, is a NaN."""
        _, tested, same = test.operands
        if "nan" not in parse(test.opcode).modifiers or tested != same:
            return False
        if tested == operand:
            return self._reaching.is_unchanged(operand, test, use)
        product = self._made_by("mul", tested, test)
        if not product or product.operands[1] != operand:
            return False
        factor = self.range(product.operands[2], product)
        is_plain = factor.is_clear_of_zero and factor.magnitude <= LARGEST and not factor.has_nan
        return is_plain and self._reaching.is_unchanged(operand, product, use)

    def _made_by(self, name: str, register: str, use: Site) -> Site | None:
        """The register's producer in this block, if it is that f32 instruction with two sources."""
        site = self._reaching.producer(register, use)
        if not site or len(site.operands) != 3:
            return None
        opcode = parse(site.opcode)
        return site if opcode.name == name and opcode.types == ("f32",) else None


@lru_cache(maxsize=4096)
def _literal_range(text: str, is_float: bool) -> Range:
    if hexadecimal := _HEX_FLOAT.fullmatch(text):
        return _encoded(int(hexadecimal[1], 16))
    if not is_float:
        integer = _INTEGER.fullmatch(text)
        return _encoded(int(integer[1], 0)) if integer else ANY
    if not _DECIMAL.fullmatch(text):
        return ANY
    # A decimal constant is a double, which the assembler rounds to the instruction's type.
    exact = constant(float(text))
    return ANY if exact.has_denormal else exact.rounded()


def _encoded(word: int) -> Range:
    return constant(struct.unpack("<f", struct.pack("<I", word % 2**32))[0])
