"""Sums with no rounding at all: right at any scale and offset, and in any order."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from ...generators.checks import Floats, Integers
from ...generators.numerics.jit import kernel

_INFINITY = 2047 << 52
_BIAS = 1075  # a float is its 53-bit significand times 2 ** (exponent - _BIAS)
_LIMB = 18  # products of two limbs, times weights that total under 2^24, fit 64 bits
_MASK = 2**_LIMB - 1
_SHIFTS = 4 * _LIMB - 53  # how far a significand can move up within four limbs


@kernel
def _survey(bits: Integers, weights: Integers) -> tuple[int, int, int]:
    """The weight of the finite values, that of the infinite ones, and the top finite exponent."""
    finite = infinite = top = 0
    for i in range(bits.size):
        size = bits[i] & (2**63 - 1)
        finite += weights[i] * (size < _INFINITY)
        infinite += weights[i] * (size == _INFINITY)
        top = max(top, size if size < _INFINITY else 0)
    return finite, infinite, top >> 52


@kernel
def _add_limbs(bits: Integers, weights: Integers, base: int) -> tuple[Any, Any, int]:
    """Sum the values with exponents from ``base`` to ``base + _SHIFTS``, as whole numbers.

    Returns four limbs of their sum, seven of the sum of squares, and the next exponent down or -1.
    """
    t0 = t1 = t2 = t3 = s0 = s1 = s2 = s3 = s4 = s5 = s6 = 0
    lower = -1
    for i in range(bits.size):
        exponent, fraction = bits[i] >> 52 & 2047, bits[i] & (2**52 - 1)
        whole, shift = fraction + 2**52 if exponent else 2 * fraction, exponent - base
        lower = max(lower, exponent if (shift < 0) & (whole != 0) else -1)
        weight = weights[i] * ((shift >= 0) & (shift <= _SHIFTS))
        shift = min(max(shift, 0), _SHIFTS)
        low = whole << shift
        a, b, c = low & _MASK, low >> _LIMB & _MASK, low >> 2 * _LIMB & _MASK
        d, sign = whole >> 3 * _LIMB - shift, bits[i] >> 63 | 1
        wa, wb, wc, wd = weight * a, weight * b, weight * c, weight * d
        t0, t1, t2, t3 = t0 + sign * wa, t1 + sign * wb, t2 + sign * wc, t3 + sign * wd
        s0, s1, s2 = s0 + wa * a, s1 + 2 * wa * b, s2 + 2 * wa * c + wb * b
        s3, s4 = s3 + 2 * (wa * d + wb * c), s4 + 2 * wb * d + wc * c
        s5, s6 = s5 + 2 * wc * d, s6 + wd * d
    return (t0, t1, t2, t3), (s0, s1, s2, s3, s4, s5, s6), lower


def _joined(limbs: Sequence[int], exponent: int) -> Fraction:
    whole = sum(limb << place * _LIMB for place, limb in enumerate(limbs))
    return Fraction(whole << max(exponent, 0), 1 << max(-exponent, 0))


@dataclass(frozen=True)
class Sums:
    """The count, sum and sum of squares of finite values. NaN is left out."""

    count: int = 0
    total: Fraction = Fraction(0)
    squares: Fraction = Fraction(0)
    infinite: int = 0

    @classmethod
    def of(cls, values: Floats, weights: Integers) -> "Sums":
        bits = np.array(values, float).view(np.int64)
        count, infinite, top = _survey(bits, weights)
        totals, squares = [], []
        while top >= 0:  # nearly always once
            base = top - _SHIFTS
            of_values, of_squares, top = _add_limbs(bits, weights, base)
            totals.append(_joined(of_values, base - _BIAS))
            squares.append(_joined(of_squares, 2 * (base - _BIAS)))
        return cls(count, sum(totals[1:], totals[0]), sum(squares[1:], squares[0]), infinite)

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
