"""Half-widths from the mean of the binomial law's tail, in place of its generating function."""

import functools
import math

import numpy as np

from ...generators.checks import Floats, Integers
from .basic import hoeffding

LEAST_GAIN = 0.65
"""At delta up to 1/2, a half-width is more than this share of Hoeffding's, if that is below 1."""

_MOST_ROWS = 10**8  # beyond these two, the special functions lose their digits
_LEAST_DELTA = 1e-100
_TOLERANCE = 1e-4  # by which the half-width for many rows may exceed the least valid one
_PARTS = 8


def _corners(counts: Integers, k: int, tail: float) -> tuple[Floats, Floats]:
    """The risks at which each count is reached with the chance ``tail``, and the widths there."""
    from scipy.special import betaincinv, betaln

    risks = betaincinv(counts, k - counts + 1, tail)
    logs = counts * np.log(risks) + (k - counts + 1) * np.log1p(-risks)
    return risks, np.exp(logs - betaln(counts, k - counts + 1) - math.log(k * tail))


@functools.lru_cache(1024)
def binomial_width(k: int, delta: float) -> float:
    """For k independent rows: the most by which the mean of the top delta / 2 exceeds the risk.

    It is largest at a corner. Spans of corners are split until none can beat the best by much:
    from one risk to a higher one, the width grows by at most their ratio.

    >>> round(binomial_width(250, 0.05), 5)
    0.07397
    """
    plain = float(hoeffding(k, delta))
    if k > _MOST_ROWS or delta < _LEAST_DELTA:
        return plain
    counts = np.unique(np.append(np.geomspace(1, k, 32), k).astype(np.int64))
    risks, widths = _corners(counts, k, delta / 2)
    while True:
        upward = widths[:-1] * risks[1:] / risks[:-1]
        downward = widths[1:] * (1 - risks[:-1]) / (1 - risks[1:])
        sizes = np.diff(counts)
        most = np.where(sizes > 1, np.minimum(upward, downward), 0)
        split = most > widths.max() * (1 + _TOLERANCE)
        if not split.any():
            break
        steps = sizes[split, None] * np.arange(1, _PARTS) // _PARTS
        more = np.setdiff1d(counts[:-1][split, None] + steps, counts)
        places = np.searchsorted(counts, more)
        counts = np.insert(counts, places, more)
        risks, widths = np.insert([risks, widths], places, _corners(more, k, delta / 2), axis=1)
    rounding = 1e-12 + 1e-14 * k
    return float(np.fmin(plain, np.append(widths, most).max() * (1 + rounding)))


def windowed_binomial(n: int, delta: float, window: int) -> float:
    """The mean of ``binomial_width`` over the rows, each for the size of its class.

    >>> round(windowed_binomial(2000, 0.05, 7), 5)
    0.06919
    """
    classes = min(window, n)
    size, larger = divmod(n, classes)
    rows = {size: (classes - larger) * size, size + 1: larger * (size + 1)}
    return sum(count * binomial_width(k, delta) for k, count in rows.items() if count) / n
