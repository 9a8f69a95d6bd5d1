"""Bounds that hold at once for an infinite class of candidates with 0/1 losses."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...generators.checks import InputError
from .basic import INDEPENDENT, hoeffding
from .blocking import MIXING, blocked
from .facts import Beta
from .protocol import Width, declare

Growth = Callable[[int], float]


def uniform_deviation(growth: Growth, count: Any, delta: Any) -> Any:
    """sqrt(2 ln(2 G(k)) / k) + sqrt(ln(1 / delta) / (2k)), for k = ``count`` independent rows.

    The first term bounds the mean of the largest absolute deviation in the class (symmetrisation,
    then Massart's lemma on the G patterns and their negatives). The second is McDiarmid's. Only
    the upper tail of that deviation matters, so the bound is two-sided with ln(1 / delta).
    """
    logs = np.reshape([_log_growth(growth, int(k)) for k in np.ravel(count)], np.shape(count))
    return np.sqrt(2 * (math.log(2) + logs) / count) + hoeffding(count, 2 * delta)


def _log_growth(growth: Growth, count: int) -> float:
    if not (patterns := growth(count)) >= 1:
        raise InputError(f"growth({count}) counts patterns, so it is at least 1, not {patterns}")
    return min(math.log(patterns), count * math.log(2))


@declare("theorem", f"{INDEPENDENT}, 0/1 losses")
def vc(n: int, delta: float, growth: Growth) -> float:
    """The half-width for every candidate of a class that gives ``growth(k)`` patterns to k rows.

    >>> round(vc(1000, 0.05, lambda k: k + 1), 6)
    0.162006
    """
    return float(uniform_deviation(growth, n, delta))


@declare("theorem", f"{MIXING}, 0/1 losses", name="vc-blocked")
def vc_blocked(
    n: int, delta: float, beta: Beta, growth: Growth, block_length: int | None = None
) -> Width:
    """``vc`` for mu = n // (2a) rows, at delta - 2 (mu - 1) beta(a).

    The mean of the first 2 mu a rows averages 2a means of mu rows, one from each alternate block.
    After the coupling each has independent rows, and convexity carries the bound on the generating
    function of the largest deviation over to their average.
    """
    return blocked(n, delta, beta, block_length, functools.partial(uniform_deviation, growth))
