"""Markov's inequality on the second and fourth moments of the sum, from beta alone."""

import functools
import math

import numpy as np

from ...generators.checks import Integers
from .blocking import MIXING
from .facts import MAX_ROWS, Beta
from .protocol import declare

_EVERY_LAG = 4096
_GROWTH = 1.001


@functools.cache
def _ladder() -> Integers:
    """Every lag up to ``_EVERY_LAG``, then lags that grow by a factor, past the largest n."""
    steps = np.arange(math.log(MAX_ROWS / _EVERY_LAG, _GROWTH) + 1)
    return np.concatenate([np.arange(_EVERY_LAG), _EVERY_LAG * _GROWTH**steps]).astype(np.int64)


@declare("theorem", MIXING)
def moment(n: int, delta: float, beta: Beta) -> float:
    """min((V / delta)^(1/2), (M / delta)^(1/4)) / n, where V and M bound the sum's moments.

    With c(0) = 1/4 and c(k) = min(1/4, beta(k) / 2), V = n/4 + 2 sum_{k>0} (n - k) c(k) and
    M = 3 V^2 + 24 sum_k (n - k) ((k + 1)^3 - k^3) c(k). Far lags are summed in spans, each with
    the (n - k) c(k) of its first lag, which errs upward.

    >>> round(moment(2000, 0.05, lambda a: np.exp(-0.35 * a)), 6)
    0.098294
    """
    if delta <= 0:
        return math.inf
    lags = _ladder()[1 : _ladder().searchsorted(n)]
    weights = (n - lags) * np.minimum(0.25, beta(lags) / 2) if n > 1 else np.zeros(0)
    edges = np.append(lags, n).astype(float)
    second = n / 4 + 2 * np.sum(weights * np.diff(edges))
    fourth = 3 * second**2 + 24 * (n / 4 + np.sum(weights * np.diff(edges * edges * edges)))
    return float(min(second**0.5 / delta**0.5, fourth**0.25 / delta**0.25) / n)
