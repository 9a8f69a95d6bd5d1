"""The classical intervals from the data alone: mean +- critical value * sd * sqrt(tau / n).

They take data on any scale. Where a path shows no variation to measure, they give NaN.
"""

from typing import Any

import numpy as np

from ...generators.checks import Floats, number, whole
from .. import estimators
from ..estimators.resampling import resampled_means
from ..summary import Summary
from .basic import hoeffding
from .protocol import Ends, Width, declare

SHORT_MEMORY = "a stationary series, much longer than its memory"

NO_VARIATION = 1e-20
"""A tau this small is the rounding error of an estimate of 0."""

MAX_RESAMPLES = 10**6

KEPT_MEANS = 2**23
"""The most resampled means held at once."""


def critical_value(delta: float, degrees: Any = None) -> Any:
    """The two-sided quantile of Student's t, or of the normal law if ``degrees`` is None."""
    from scipy.special import ndtri, stdtrit

    return -ndtri(delta / 2) if degrees is None else -stdtrit(degrees, delta / 2)


def _around_mean(summary: Summary, critical: float, tau: Any) -> Ends:
    defined = (summary.sd > 0) & (tau > NO_VARIATION)
    half_width = np.where(defined, critical * summary.sd * np.sqrt(tau / summary.n), np.nan)
    return summary.mean - half_width, summary.mean + half_width


@declare("asymptotic", "independent rows", independent=True, equal_tails=True)
def normal(summary: Summary, delta: float) -> Ends:
    """The textbook interval for independent rows: Student's t with n - 1 degrees of freedom."""
    degrees = max(summary.n - 1, 1)
    return _around_mean(summary, critical_value(delta, degrees), summary.n / degrees)


@declare(
    "heuristic",
    "n / (estimated tau) rows act as independent ones",
    name="ess-estimated",
    bounded=True,
    equal_tails=True,
)
def ess_estimated(summary: Summary, delta: float, span: float = 1.0) -> Ends:
    """Hoeffding's interval at Geyer's n_eff, for values in a range of length ``span``."""
    count = estimators.n_eff(summary, estimators.geyer_tau(summary))
    return Width(number("span", span, 0, strict=True) * hoeffding(count, delta)).limits(
        summary.mean
    )


@declare("asymptotic", SHORT_MEMORY, name="ess-normal", equal_tails=True)
def ess_normal(summary: Summary, delta: float) -> Ends:
    """The normal interval at Geyer's n_eff, which is at most n."""
    count = estimators.n_eff(summary, estimators.geyer_tau(summary))
    return _around_mean(summary, critical_value(delta), summary.n / count)


@declare("asymptotic", SHORT_MEMORY, name="newey-west", equal_tails=True)
def newey_west(summary: Summary, delta: float, lags: int | None = None) -> Ends:
    """The normal interval with Bartlett's weights on ``lags`` lags (default: the 1994 rule)."""
    return _around_mean(summary, critical_value(delta), estimators.newey_west_tau(summary, lags))


@declare("asymptotic", SHORT_MEMORY, equal_tails=True)
def ewc(summary: Summary, delta: float, cosines: int | None = None) -> Ends:
    """The t interval from equally weighted cosines (default: floor(0.4 n^(2/3)) of them)."""
    critical = critical_value(delta, estimators.cosine_count(summary.n, cosines))
    return _around_mean(summary, critical, estimators.cosine_tau(summary, cosines))


@declare("asymptotic", SHORT_MEMORY, name="batch-means", equal_tails=True)
def batch_means(summary: Summary, delta: float, batches: int = estimators.BATCHES) -> Ends:
    """The t interval from the means of ``batches`` equal stretches, around the mean of all rows."""
    critical = critical_value(delta, estimators.batch_count(summary.n, batches) - 1)
    return _around_mean(summary, critical, estimators.batch_means_tau(summary, batches))


@declare("asymptotic", SHORT_MEMORY, equal_tails=True)
def bootstrap(
    summary: Summary,
    delta: float,
    rng: np.random.Generator,
    resamples: int = 499,
    block_length: float | None = None,
) -> Ends:
    """The percentile interval of the stationary bootstrap (default: Politis-White's length).

    Its ends are the resampled means of rank (resamples + 1) delta / 2 from either side,
    interpolated. Below rank 1 the resamples cannot resolve delta, and it is infinite.
    """
    resamples = whole("resamples", resamples, 2, MAX_RESAMPLES)
    if block_length is None:
        lengths = np.nan_to_num(estimators.politis_white_length(summary), nan=summary.n)
    else:
        lengths = np.full(len(summary.losses), number("block_length", block_length, 1, 10**9))
    seeds = rng.integers(2**63, size=len(lengths))
    rank = (resamples + 1) * delta / 2
    low, high = np.full(len(lengths), -np.inf), np.full(len(lengths), np.inf)
    if rank > 1 - 1e-9:
        below, part = divmod(max(rank - 1, 0), 1)
        near, far = int(below), int(below) + 1
        step = KEPT_MEANS // resamples
        for rows in (slice(start, start + step) for start in range(0, len(lengths), step)):
            means = _sorted_means(summary, rows, lengths[rows], seeds[rows], resamples)
            low[rows] = (1 - part) * means[:, near] + part * means[:, far]
            high[rows] = (1 - part) * means[:, ~near] + part * means[:, ~far]
    sd = np.where((summary.sd > 0) & ((high - low) ** 2 > NO_VARIATION), summary.sd, np.nan)
    return summary.mean + sd * low, summary.mean + sd * high


def _sorted_means(
    summary: Summary, rows: slice, lengths: Floats, seeds: Any, resamples: int
) -> Floats:
    """Resampled means of the standardised ``rows``. The latest are kept for the next delta."""
    asked = (rows, lengths.tobytes(), seeds.tobytes(), resamples)
    kept, means = summary.answers.get(_sorted_means, (None, np.empty(0)))
    if kept != asked:
        means = np.empty((len(lengths), resamples))
        resampled_means(summary.standard[rows], lengths, seeds, means)
        means.sort(axis=1)
        summary.answers[_sorted_means] = asked, means
    return np.asarray(means)
