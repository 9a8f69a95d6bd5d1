"""A smooth function on [-9, 9], as a quartic about each of 256 points a unit."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev, polynomial

from ..checks import Floats
from .jit import kernel

_STEPS, _REACH = 256, 9
NODES = np.arange(-_REACH * _STEPS, _REACH * _STEPS + 1) / _STEPS


def tabulate(function: Callable[[Floats], Floats]) -> Floats:
    """The table of ``function``: a row of coefficients for each of the ``NODES``."""
    offsets = chebyshev.chebpts1(5) / (2 * _STEPS)
    table = polynomial.polyfit(offsets, function(NODES + offsets[:, None]), 4)
    return np.ascontiguousarray(table.T, dtype=float)


def evaluate(table: Floats, values: Floats, out: Floats) -> Floats:
    """Fill ``out`` with the function of ``values``. It is constant beyond the last node."""
    _taylor(table, np.ascontiguousarray(values, dtype=float).reshape(-1), out.reshape(-1))
    return out


@kernel
def _taylor(table: Floats, values: Floats, out: Floats) -> None:
    for i in range(values.size):
        x = min(max(values[i], -_REACH), _REACH)
        nearest = np.rint(x * _STEPS)
        at, d = np.uint64(np.int64(nearest) + _REACH * _STEPS), x - nearest / _STEPS
        slope = table[at, 1] + d * (table[at, 2] + d * (table[at, 3] + d * table[at, 4]))
        out[i] = table[at, 0] + d * slope
