"""Which kind of memory one series has."""

import math
from typing import Literal, NamedTuple

import numpy as np

from ..summary import Summary
from .diagnostics import standard_errors
from .memory import autocorrelations
from .shapes import shapes
from .spectrum import shape_chances

Kind = Literal["none", "short", "long", "seasonal", "volatility"]

LONGEST_PERIOD = 400
_PLAIN = 5  # standard errors
SURE_OF_LONG = 0.75
_FIRST_LAGS = 10
_CORRELATED = 29.6  # Box and Pierce's statistic on so many lags, at 0.1%


class Found(NamedTuple):
    kind: Kind
    hurst: float | None = None
    """Of long memory."""
    period: int | None = None
    """Of a season, in rows."""


def kind_of_memory(summary: Summary) -> Found:
    """The first that a path plainly shows of a season, long memory, volatility and short memory.

    >>> from mixcover import AR
    >>> kind_of_memory(Summary(AR([0, 0, 0, 0, 0, 0, 0.5]).sample(1000, 1, 1)))
    Found(kind='seasonal', hurst=None, period=7)
    """
    if period := season(summary):
        return Found("seasonal", period=period)
    chance, hurst = long_memory(summary)
    if chance > SURE_OF_LONG:
        return Found("long", hurst=hurst)
    ranks = _ranks(summary)
    of_rows = _box_pierce(ranks)
    of_sizes = _box_pierce(Summary(np.abs(ranks.standard)))
    if len(np.unique(summary.losses)) > 2 and of_sizes > max(of_rows, _CORRELATED):
        return Found("volatility")
    return Found("short" if of_rows > _CORRELATED else "none")


def long_memory(summary: Summary) -> tuple[float, float]:
    """The chance that ``auto`` gives to shapes with long memory, and their mean Hurst exponent."""
    hurst = shapes().hurst
    chances = shape_chances(summary)[:, 0] * (hurst > 0.5)
    return float(chances.sum()), float(np.average(hurst, weights=chances))


def season(summary: Summary) -> int | None:
    """The lag at which the correlation of the ranks has its plainest positive peak."""
    most = min(summary.n // 4, LONGEST_PERIOD)
    if most < 4:
        return None
    rho = autocorrelations(_ranks(summary), 2 * most)[0]
    errors = np.sqrt(2 * np.cumsum(rho**2) - 1)  # in proportion to Bartlett's, for the next lag

    def height(lag: int) -> float:
        return float(rho[lag] - max(rho[:lag].min(), rho[lag : 2 * lag].min(), 0))

    lag = max(range(2, most + 1), key=lambda lag: height(lag) / errors[lag - 1])
    if lag == 2:  # rows that alternate are no season
        return None
    if standard_errors(_ranks(summary).standard[0], rho[:lag], max(height(lag), 0)) < _PLAIN:
        return None
    near = range(lag - lag // 4, lag + lag // 4 + 1)
    multiples = np.arange(1, min(2 * most // near[-1], 8) + 1)  # they tell neighbours apart
    return max(near, key=lambda period: rho[period * multiples].sum())


def _ranks(summary: Summary) -> Summary:
    """Ranks keep a few large values from faking a correlation. Ties share theirs."""
    if _ranks not in summary.answers:
        _, which, counts = np.unique(summary.losses[0], return_inverse=True, return_counts=True)
        summary.answers[_ranks] = Summary((counts.cumsum() - counts / 2)[which][None])
    ranks: Summary = summary.answers[_ranks]
    return ranks


def _box_pierce(summary: Summary) -> float:
    rho = autocorrelations(summary, _FIRST_LAGS)[0, 1:]
    return summary.n * math.fsum(rho**2)
