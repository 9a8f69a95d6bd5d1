"""Whether one series can carry an interval at all: is it stationary, and long enough?"""

import functools
import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from ...generators.checks import Floats
from .. import estimators
from ..summary import Summary
from .shapes import power_law

LEAST_ROWS = 20
LEAST_N_EFF = 15
"""Fewer independent rows than this cannot be told from a random walk."""

SHIFT_EVIDENCE = 14.0
"""Twice the log-likelihood ratio from which a trend or a break is reported."""

_COSINES, _LONG_COSINES = 48, 200
_HURSTS = (0.6, 0.7, 0.8, 0.9)
_LONG_COST = 1.0  # of evidence, for fitting one of them
_REVERSIONS = np.geomspace(12, 2000, 16)  # how often a stationary series forgets its level
_BREAKS = np.linspace(0.05, 0.95, 91)


class Shift(NamedTuple):
    """A change in the mean: a break after ``row`` rows, or a trend if that is None."""

    evidence: float
    row: int | None


def likeliest_shift(values: Floats) -> Shift:
    """The trend or single break that best explains a series which is not constant.

    The slowest cosine coefficients of a stationary series are nearly independent and normal, with
    variances in proportion to 1 / (c^2 + (pi j)^2) if it forgets its level c times. The evidence is
    twice the log of the likelihood ratio for adding a shift, with c fitted on both sides. So strong
    memory is not taken for a shift, and a shift does not hide by inflating the estimated memory.

    It is then found again with long memory as a rival too, on enough cosines to tell a power law
    from a shift, and the lesser evidence is kept.
    """
    from scipy import fft

    n, standard = len(values), Summary(values[None]).standard[0]
    found = fft.dct(standard, norm="ortho")[1 : n // 2 + 1]
    evidence = _evidence(found[:_COSINES], n, ())
    despite_long = _evidence(found[:_LONG_COSINES], n, _HURSTS)
    least = float(min(evidence.max(), despite_long.max() + _LONG_COST))
    best = int(evidence[1:].argmax())
    is_trend = evidence[0] + 4 >= evidence[1 + best]  # a break had its date to choose
    return Shift(least, None if is_trend else int(_break_rows(n)[best]))


def _break_rows(n: int) -> Floats:
    return np.unique(np.rint(n * _BREAKS).clip(1, n - 1))


@functools.lru_cache(8)
def _models(n: int, count: int, hursts: tuple[float, ...]) -> tuple[Floats, Floats]:
    """For ``count`` cosines: their weights under each kind of memory, and what each shift adds."""
    j = np.arange(1, count + 1)
    angle = np.pi * j / (2 * n)
    line = j % 2 * np.cos(angle) / np.sin(angle) ** 2
    shifts = np.vstack([line, np.sin(2 * np.outer(_break_rows(n), angle)) / np.sin(angle)])
    laws = [1 / power_law(hurst, count)[1:] for hurst in hursts]
    weights = np.vstack([_REVERSIONS[:, None] ** 2 + (np.pi * j) ** 2, *laws])
    weights /= np.exp(np.log(weights).mean(axis=1, keepdims=True))  # equal determinants
    return weights, shifts


def _evidence(found: Floats, n: int, hursts: tuple[float, ...]) -> Floats:
    """For a trend, and then for a break at each place, from the first coefficients."""
    weights, shifts = _models(n, len(found), hursts)
    total = weights @ found**2
    left = total[:, None] - (weights * found @ shifts.T) ** 2 / (weights @ shifts.T**2)
    # A periodic series has almost no slow variation, and the little that it has is no shift.
    floor = 1e-3 * len(found)
    evidence: Floats = (len(found) - 2) * np.log((total.min() + floor) / (left.min(axis=0) + floor))
    return evidence


class Length(NamedTuple):
    """How the length of a series compares with its memory and the rarity of its large values."""

    too_short: bool
    wanders: bool
    """It is too short because of its memory, as a price level always is."""
    rare: bool
    """A few rows carry its variation."""
    rows_wanted: int


def judge_length(summary: Summary) -> Length:
    """A path that is not constant needs an n_eff of 15 + 2 skewness^2, and is advised 4 times that.

    For a rare 0/1 loss, skewness^2 is near 1 / mean: it needs more than two separate clusters.
    """
    count = float(estimators.n_eff(summary, estimators.geyer_tau(summary))[0])
    rarity = 2 * float(estimators.skewness(summary)[0]) ** 2
    tau, few = summary.n / count, summary.n < LEAST_ROWS
    return Length(
        too_short=few or count < LEAST_N_EFF + rarity,
        wanders=not few and count < LEAST_N_EFF and tau > 3,
        rare=rarity > LEAST_N_EFF,
        rows_wanted=math.ceil(4 * tau * (LEAST_N_EFF + rarity)),
    )


def lag_beyond(
    summary: Summary, lags: Iterable[int], beta: Callable[[int], float] = lambda _: 0.0
) -> int | None:
    """The first of ``lags`` at which one path is plainly more correlated than ``beta`` allows.

    Losses in [0, 1] have a covariance of at most beta / 2. The excess must be as unlikely as 4 of
    Bartlett's standard errors.
    """
    n, variance = summary.n, max(float(summary.sd[0]) ** 2, 1e-300)
    lags = [lag for lag in lags if 4 * lag <= n and beta(lag) < 2 * variance]
    rho = estimators.autocorrelations(summary, max(lags, default=0))[0]
    for lag in lags:
        excess = max(abs(rho[lag]) - beta(lag) / (2 * variance), 0)
        if standard_errors(summary.standard[0], rho[:lag], excess) > 4:
            return lag
    return None


def standard_errors(path: Floats, earlier: Floats, excess: float) -> float:
    """How unlikely an ``excess`` of correlation is, at the lag after the ``earlier`` correlations.

    Its tail is taken in Bennett's form, since a few large products can carry the sum: two rare
    losses may well lie close by chance.
    """
    lag, bartlett = len(earlier), 2 * (earlier**2).sum() - 1
    largest = max(np.abs(path[lag:] * path[:-lag]).max(), 1)
    u = excess * largest / bartlett
    exponent = len(path) * bartlett / largest**2 * ((1 + u) * math.log1p(u) - u)
    return math.sqrt(2 * max(exponent, 0))
