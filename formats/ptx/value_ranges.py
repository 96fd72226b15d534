"""Sets of f32 values, with enough detail to tell whether a denormal or a rounding can occur.

An interval alone cannot exclude denormals from a value that may be zero or of either sign, so a range
also has a gap around zero and a grain. Bounds are Python floats, in which products of f32 values are exact.
"""

import math
from typing import NamedTuple

SIGNIFICAND_BITS = 24
SMALLEST = 2.0**-149
SMALLEST_NORMAL = 2.0**-126
LARGEST = (2 - 2.0**-23) * 2.0**127
_TOP_BINADE, _TOP_GRAIN = 2.0**127, 2.0**104


class Range(NamedTuple):
    """Values in `[low, high]`, and NaN if `has_nan`.

    Those that are not zero have a magnitude of at least `gap`, and the finite ones are multiples of
    `grain`; both are powers of two. `low` is never +inf and `high` never -inf, so bounds can be added.
    """

    low: float
    high: float
    gap: float = SMALLEST
    grain: float = SMALLEST
    has_zero: bool = True
    has_nan: bool = True

    @property
    def magnitude(self) -> float:
        return max(-self.low, self.high)

    @property
    def has_denormal(self) -> bool:
        return self.gap < SMALLEST_NORMAL

    @property
    def is_clear_of_zero(self) -> bool:
        return not self.has_zero and not self.has_denormal

    def negated(self) -> "Range":
        return Range(-self.high, -self.low, *self[2:])

    def absolute(self) -> "Range":
        return Range(max(self.low, -self.high, 0.0), self.magnitude, *self[2:])

    def union(self, other: "Range") -> "Range":
        return Range(
            min(self.low, other.low),
            max(self.high, other.high),
            min(self.gap, other.gap),
            min(self.grain, other.grain),
            self.has_zero or other.has_zero,
            self.has_nan or other.has_nan,
        )

    def within(self, low: float, high: float) -> "Range":
        """The values in `[low, high]`, and NaN as before."""
        low, high = max(self.low, min(low, LARGEST)), min(self.high, max(high, -LARGEST))
        return stored(low, high, *self[2:]) if low <= high else self

    def flushed(self) -> "Range":
        if not self.has_denormal:
            return self
        low = 0.0 if abs(self.low) < SMALLEST_NORMAL else self.low
        high = 0.0 if abs(self.high) < SMALLEST_NORMAL else self.high
        return Range(low, high, SMALLEST_NORMAL, self.grain, True, self.has_nan)

    def saturated(self) -> "Range":
        return Range(0.0, 1.0, min(self.gap, 1.0), min(self.grain, 1.0), True, False)

    def times(self, other: "Range") -> "Range":
        """The exact products, before rounding."""
        corners = [a * b if a and b else 0.0 for a in self[:2] for b in other[:2]]
        return Range(
            min(corners),
            max(corners),
            self.gap * other.gap,
            self.grain * other.grain,
            self.has_zero or other.has_zero,
            self._may_give_nan(other),
        )

    def plus(self, other: "Range", bits: int = SIGNIFICAND_BITS) -> "Range":
        """The exact sums, before rounding, of terms that have at most `bits` significant bits."""
        low, high, grain = self.low + other.low, self.high + other.high, min(self.grain, other.grain)
        # Terms cancel only if both are at least half the larger gap, and then both are multiples of this.
        gap = max(grain, math.ldexp(max(self.gap, other.gap), -bits))
        gap = min(gap, other.gap if self.has_zero else gap, self.gap if other.has_zero else gap)
        # The bounds were rounded to doubles, unless they cancelled.
        low, high = low and math.nextafter(low, -math.inf), high and math.nextafter(high, math.inf)
        return Range(low, high, gap, grain, low <= 0 <= high, self._may_give_nan(other))

    def rounded(self) -> "Range":
        """What these exact values become in f32, in any rounding mode."""
        return stored(
            _round_down(self.low),
            -_round_down(-self.high),
            min(max(self.gap, SMALLEST), _TOP_BINADE),
            min(max(self.grain, SMALLEST), _TOP_GRAIN),
            self.has_zero or self.gap < SMALLEST,
            self.has_nan,
        )

    def _may_give_nan(self, other: "Range") -> bool:
        return self.has_nan or other.has_nan or math.inf in (self.magnitude, other.magnitude)


ANY = Range(-math.inf, math.inf)


def stored(low: float, high: float, gap: float, grain: float, has_zero: bool, has_nan: bool) -> Range:
    """A range of f32 values, with all that its parts imply about each other."""
    if (nearest := max(low, -high)) > 0:
        gap, has_zero = max(gap, math.ldexp(0.5, math.frexp(nearest)[1])), False
    grain = max(grain, math.ldexp(gap, 1 - SIGNIFICAND_BITS))
    return Range(low, high, max(gap, grain), grain, has_zero, has_nan)


def constant(value: float) -> Range:
    """The range of one f32 value."""
    if math.isnan(value):
        return ANY
    if value == 0 or math.isinf(value):
        return Range(min(value, LARGEST), max(value, -LARGEST), _TOP_BINADE, _TOP_GRAIN, value == 0, False)
    numerator, denominator = value.as_integer_ratio()
    return stored(value, value, SMALLEST, (numerator & -numerator) / denominator, False, False)


def _round_down(value: float) -> float:
    if abs(value) > LARGEST:
        return LARGEST if value > 0 else -math.inf
    spacing = max(math.ldexp(1.0, math.frexp(value)[1] - SIGNIFICAND_BITS), SMALLEST)
    return math.floor(value / spacing) * spacing
