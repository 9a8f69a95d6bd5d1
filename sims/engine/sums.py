"""Sums with no rounding at all: right at any scale and offset, and in any order."""

import math
import operator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ...generators.checks import Floats, Integers
from ...generators.numerics.jit import kernel

_EXPONENTS = 2047
_BIAS = 1075  # a float is its 53-bit significand times 2 ** (exponent - _BIAS)
_LIMB = 18  # products of two limbs, times weights that total under 2^25, fit 64 bits
_PLACES = range(0, 5 * _LIMB, _LIMB)


@kernel
def _add_limbs(bits: Integers, weights: Integers, bins: Integers) -> tuple[int, int]:
    """For each exponent, sum the significands in three limbs, and their squares in five.

    Returns the weight of the finite values, and that of the infinite ones.
    """
    finite = infinite = 0
    for i in range(bits.size):
        exponent, fraction, weight = bits[i] >> 52 & _EXPONENTS, bits[i] & (2**52 - 1), weights[i]
        if exponent == _EXPONENTS:
            infinite += weight * (fraction == 0)
            continue
        finite += weight
        whole = fraction + 2**52 if exponent else 2 * fraction
        a, b, c = whole & (2**_LIMB - 1), whole >> _LIMB & (2**_LIMB - 1), whole >> 2 * _LIMB
        signed = weight if bits[i] >= 0 else -weight
        terms = a * a, 2 * a * b, 2 * a * c + b * b, 2 * b * c, c * c
        bins[exponent, 0] += signed * a
        bins[exponent, 1] += signed * b
        bins[exponent, 2] += signed * c
        for k in range(5):
            bins[exponent, 3 + k] += weight * terms[k]
        bins[-1, 0], bins[-1, 1] = max(bins[-1, 0], exponent), max(bins[-1, 1], -exponent % 2048)
    return finite, infinite


@dataclass(frozen=True)
class Sums:
    """The count, sum and sum of squares of finite values. NaN is left out."""

    count: int = 0
    total: Fraction = Fraction(0)
    squares: Fraction = Fraction(0)
    infinite: int = 0

    @classmethod
    def of(cls, values: Floats, weights: Integers) -> "Sums":
        bins = np.zeros((_EXPONENTS + 1, 8), np.int64)  # the last row marks the span in use
        count, infinite = _add_limbs(np.array(values, float).view(np.int64), weights, bins)
        most, least = int(bins[-1, 0]), -int(bins[-1, 1]) % 2048
        total = squares = 0
        used = range(0 if bins[0].any() else least, most + 1)
        for shift, (a, b, c, *terms) in enumerate(bins[used.start : used.stop].tolist()):
            total += a + (b << _LIMB) + (c << 2 * _LIMB) << shift
            squares += sum(map(operator.lshift, terms, _PLACES)) << 2 * shift
        unit = Fraction(2) ** (used.start - _BIAS)
        return cls(count, total * unit, squares * unit * unit, infinite)

    def __add__(self, other: "Sums") -> "Sums":
        if not (other.count or other.infinite):
            return self
        return Sums(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    def state(self) -> list[int]:
        ratios = *self.total.as_integer_ratio(), *self.squares.as_integer_ratio()
        return [self.count, self.infinite, *ratios]

    @classmethod
    def from_state(cls, state: list[int]) -> "Sums":
        if not state[0]:
            return cls(infinite=state[1])
        return cls(state[0], Fraction(*state[2:4]), Fraction(*state[4:]), state[1])

    @property
    def mean(self) -> float:
        """Of the finite values. Infinite if most are not finite."""
        if self.infinite > self.count:
            return math.inf
        return float(self.total / self.count) if self.count else math.nan

    @property
    def sd(self) -> float:
        if self.count < 2:
            return math.nan
        variance = max(self.squares - self.total**2 / self.count, Fraction(0)) / (self.count - 1)
        halvings = (variance.numerator.bit_length() - variance.denominator.bit_length()) // 2
        return math.sqrt(variance / Fraction(4) ** halvings) * 2.0**halvings
