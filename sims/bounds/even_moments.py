"""Upper bounds on the even moments of a sum of losses, from beta alone.

The risk R is unknown, so q = min(R, 1 - R) is covered by cells. Sums are in units of sqrt(n).
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...generators.checks import Floats, Integers
from ..summary import read_only
from .facts import MAX_ROWS, Beta

ORDER = 32
"""The highest moment."""

_EVERY_LAG = 4096
_GROWTH = 1.001
_TILE = 128  # lags at a time, so that the work stays in cache
_DOUBLINGS = 6  # of a lag, from whose covariance the lemma on covariances works back


class Cells(NamedTuple):
    """Spans of q, each from ``low`` to ``high``."""

    low: Floats
    high: Floats

    @property
    def reach(self) -> Floats:
        """The most that a loss can differ from the risk."""
        return 1 - self.low

    @property
    def variance(self) -> Floats:
        return self.high * (1 - self.high)


_EDGES = np.append(np.sin(np.pi * np.arange(100) / 400) ** 2, 0.5)
CELLS = Cells(_EDGES[:-1], _EDGES[1:])


@functools.cache
def _ladder() -> Integers:
    steps = np.arange(math.log(MAX_ROWS / _EVERY_LAG, _GROWTH) + 1)
    return np.concatenate([np.arange(1, _EVERY_LAG), _EVERY_LAG * _GROWTH**steps]).astype(np.int64)


def spans(n: int, beta: Beta) -> tuple[Integers, Floats]:
    """The lags from 1 to n - 1, cut into spans: their edges, and a bound on beta in each.

    Near lags have a span each. A span takes the least bound up to its first lag, since the true
    beta never rises. The spans stop where beta is 0.
    """
    edges = np.append(_ladder()[: _ladder().searchsorted(n)], n)
    values = np.minimum.accumulate(beta(edges[:-1])) if n > 1 else np.zeros(0)
    count = np.count_nonzero(values)
    return edges[: count + 1], values[:count]


@functools.cache
def _counts() -> tuple[Floats, Floats]:
    """The maps from r things onto j things, at [r, j], and the binomial coefficients."""
    onto = np.zeros((ORDER + 1, ORDER + 1))
    onto[0, 0] = 1
    for r in range(1, ORDER + 1):
        onto[r, 1:] = np.arange(1, ORDER + 1) * (onto[r - 1, 1:] + onto[r - 1, :-1])
    choose = [[math.comb(p, r) for r in range(ORDER)] for p in range(ORDER)]
    return onto, np.array(choose, float)


def _close_sets(n: int, gaps: Integers) -> Floats:
    """N_j(k) / n^(j/2), for j from 2 up: at most N_j(k) sets of j rows have no gap above k."""
    unit = math.sqrt(n)
    sets, step = np.empty((ORDER - 1, len(gaps))), gaps / unit
    sets[0] = step * (n - (gaps + 1) / 2) / unit
    for row in range(1, ORDER - 1):
        np.multiply(sets[row - 1], step, out=sets[row])
    every = np.cumprod(np.maximum(n - np.arange(ORDER), 0) / (np.arange(1, ORDER + 1) * unit))
    np.minimum(sets, every[1:, None], out=sets)
    return sets


def _by_value(function: Callable[..., Floats]) -> Callable[..., Floats]:
    """Remember a function of arrays: a study asks again for each delta, and for ``best``."""

    @functools.lru_cache(16)
    def remembered(*keys: tuple[bytes, str, tuple[int, ...]]) -> Floats:
        arrays = (np.frombuffer(data, kind).reshape(shape) for data, kind, shape in keys)
        return read_only(function(*arrays))

    @functools.wraps(function)
    def by_value(*arrays: Any) -> Floats:
        return remembered(*((a.tobytes(), a.dtype.str, a.shape) for a in map(np.asarray, arrays)))

    return by_value


def covariances(doubled: Floats, cells: Cells) -> Floats:
    """A bound on the size of the covariance at some lags, of shape (cells, lags).

    The rows of ``doubled`` are beta at those lags, at twice them, and so on. A covariance can be
    near the variance only if that at twice the lag is too.
    """
    variance, least = cells.variance[:, None], (cells.low * (1 - cells.low))[:, None]
    bound: Floats = np.minimum(variance, doubled[-1] / 2)
    for half in doubled[-2::-1] / 2:
        negative = np.minimum(cells.high[:, None] ** 2, (1 - 3 * least + bound) / 2)
        bound = np.minimum(np.minimum(variance, half), np.maximum((variance + bound) / 2, negative))
    return bound


def group_weights(n: int, beta: Beta, cells: Cells = CELLS, doublings: int = _DOUBLINGS) -> Floats:
    """K_r / n^(r/2) at [r, cell]: the most that all groups of r rows weigh together."""
    edges, values = spans(n, beta)
    near = np.count_nonzero(values > cells.variance.min())  # further out, doubling gains nothing
    # A table of beta may stop at n, and beta never rises.
    lags = np.minimum(edges[:near] << np.arange(1, doublings + 1)[:, None], n - 1)
    further = np.reshape(beta(lags.ravel()) if lags.size else [], lags.shape)
    return _weights(n, edges, values, np.vstack([values[:near], further]), *cells)


@_by_value
def _weights(
    rows: Integers, edges: Integers, values: Floats, doubled: Floats, *q: Floats
) -> Floats:
    n, cells, near = int(rows), Cells(*q), doubled.shape[1]
    variance, halves, orders = cells.variance, values / 2, np.arange(ORDER + 1)
    sets = _close_sets(n, edges - 1)
    added = np.diff(sets, axis=1).clip(0)
    # Each cell's covariances are its variance up to a lag, and beta / 2 from there on.
    turns = np.searchsorted(-halves, -variance)
    last = turns.max()
    beyond = np.where(np.arange(last)[:, None] >= turns, halves[:last, None], 0)
    totals = variance * sets[:, turns] + added[:, :last] @ beyond
    totals += (added[:, last:] @ halves[last:])[:, None]
    pairs = halves[near:] @ added[0, near:]
    for first in range(0, near, _TILE):
        tile = slice(first, min(first + _TILE, near))
        pairs = pairs + covariances(doubled[:, tile], cells) @ added[0, tile]
    totals = np.vstack([np.zeros_like(variance), variance * math.sqrt(n), totals])
    units = math.sqrt(n) ** np.minimum(orders - orders[:, None], 0).astype(float)
    weights: Floats = (_counts()[0] * units) @ totals * cells.reach ** (orders[:, None] - 2)
    weights[1], weights[2] = 0, variance + 2 * pairs
    return weights


@_by_value
def moments(weights: Floats) -> Floats:
    """M_p / n^(p/2) at [p, cell]: the moments of a variable whose cumulants are ``weights``."""
    found, choose = np.zeros_like(weights), _counts()[1]
    found[0] = 1
    for p in range(2, ORDER + 1):
        found[p] = choose[p - 1, 1:p] @ (weights[2 : p + 1] * found[p - 2 :: -1])
    return found


def cell_widths(n: int, delta: float, weights: Floats) -> Floats:
    """The half-width in each cell, by Markov's inequality on the best even moment."""
    orders = np.arange(2, ORDER + 1, 2)[:, None]
    logs = (np.log(moments(weights)[2::2]) - math.log(delta)) / orders
    widths: Floats = np.exp(logs.min(axis=0)) / math.sqrt(n)
    return widths
