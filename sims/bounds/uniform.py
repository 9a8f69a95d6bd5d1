"""Bounds for a whole class of candidates at once: by its fit to random signs, or by its growth."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...generators.checks import Floats, InputError, whole
from .basic import INDEPENDENT, hoeffding
from .blocking import MIXING, blocked
from .declaration import declare
from .ends import Width
from .facts import Beta, Supremum

SIGN_VECTORS = 8
MAX_SIGN_VECTORS = 256
Growth = Callable[[int], float]


def _concentration(count: Any, delta: Any) -> Any:
    """3 sqrt(ln(1 / delta) / (2 count)), which is infinite where no delta is left."""
    return 3 * hoeffding(count, 2 * delta)


def _complexity(supremum: Supremum, rows: range, vectors: int, rng: np.random.Generator) -> Floats:
    """The mean over sign vectors of sup |(2/k) sum sign (loss - 1/2)|, on k rows of each path."""
    shape = len(supremum), whole("sign_vectors", vectors, 1, MAX_SIGN_VECTORS), len(rows)
    signs = 2 * rng.integers(2, size=shape, dtype=bool).view(np.int8) - 1
    largest: Floats = supremum(rows, signs).mean(axis=1)
    return 2 * largest / len(rows)


@declare("theorem", INDEPENDENT)
def rademacher(
    n: int,
    delta: float,
    supremum: Supremum,
    rng: np.random.Generator,
    sign_vectors: int = SIGN_VECTORS,
) -> Floats:
    """Rad + 3 sqrt(ln(1 / delta) / (2n)) on each path: two-sided, for every candidate at once.

    The largest absolute deviation has a mean of at most E Rad (symmetrisation). Changing one row
    together with its signs moves the deviation by at most 1/n, and Rad by at most 2/n since the
    losses are centred. So McDiarmid's inequality covers the sampled signs too, however few.
    """
    width: Floats = _complexity(supremum, range(n), sign_vectors, rng)
    return width + float(_concentration(n, delta))


@declare("theorem", MIXING, name="rademacher-blocked")
def rademacher_blocked(
    n: int,
    delta: float,
    beta: Beta,
    supremum: Supremum,
    rng: np.random.Generator,
    block_length: int | None = None,
    sign_vectors: int = SIGN_VECTORS,
) -> Floats:
    """``rademacher`` on the first rows of the mu odd blocks, at delta - 2 (mu - 1) beta(a).

    That bounds the mean of the first 2 mu a rows (after Mohri and Rostamizadeh). The rows left
    over are allowed any losses, so the half-width is for the mean of all n. The block length is
    chosen before the data, to make the second term smallest.
    """
    fixed = blocked(n, delta, beta, block_length, _concentration)
    if fixed.rows is None or fixed.half_width == np.inf:
        return np.full(len(supremum), np.inf)
    firsts = fixed.rows[:: 2 * fixed.details["block_length"]]
    width = _complexity(supremum, firsts, sign_vectors, rng) + fixed.half_width
    kept = len(fixed.rows) / n
    return kept * width + (1 - kept)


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
