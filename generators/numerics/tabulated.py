"""A smooth function on [-9, 9], as a quartic about each of 256 points a unit."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.polynomial import chebyshev, polynomial

from ..checks import Floats
from . import lanes
from .jit import kernel

_STEPS, _REACH = 256, 9
_TILE = 512
NODES = np.arange(-_REACH * _STEPS, _REACH * _STEPS + 1) / _STEPS


def tabulate(function: Callable[[Floats], Floats]) -> Floats:
    """The table of ``function``."""
    offsets = chebyshev.chebpts1(5) / (2 * _STEPS)
    return packed(polynomial.polyfit(offsets, function(NODES + offsets[:, None]), 4))


def packed(coefficients: Sequence[Floats] | Floats) -> Floats:
    """The table with these five coefficients, from the constant up, at the ``NODES``."""
    return np.column_stack([*coefficients, np.zeros(len(NODES))]).ravel()


def evaluate(table: Floats, values: Floats, out: Floats) -> Floats:
    """Fill ``out`` with the function of ``values``. It is constant beyond the last node."""
    _taylor(table, np.ascontiguousarray(values, dtype=float).reshape(-1), out.reshape(-1))
    return out


@kernel
def _taylor(table: Floats, values: Floats, out: Floats) -> None:
    places, offsets = np.zeros(_TILE, np.int64), np.zeros(_TILE)
    from_second, from_fourth = table[2:], table[4:]
    for start in range(0, values.size, _TILE):
        given, found = values[start : start + _TILE], out[start : start + _TILE]
        for i in range(given.size):
            x = min(max(given[i], -_REACH), _REACH)
            nearest = 0.0 if math.isnan(x) else np.rint(x * _STEPS)  # a NaN must stay in the table
            places[i], offsets[i] = 6 * (np.int32(nearest) + _REACH * _STEPS), x - nearest / _STEPS
        for i in range(0, given.size, lanes.WIDTH):
            c0, c1 = lanes.pairs(table, places, i, -1)
            c2, c3 = lanes.pairs(from_second, places, i, -1)
            total, d = lanes.pairs(from_fourth, places, i, -1)[0], lanes.load(offsets, i)
            for coefficient in (c3, c2, c1, c0):
                total = lanes.fused(total, d, coefficient)
            lanes.store(offsets, i, total)
        for i in range(given.size):
            found[i] = offsets[i]
