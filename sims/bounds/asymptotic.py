"""The classical intervals from the data alone: mean +- critical value * sd * sqrt(tau / n).

They take data on any scale. Where a path shows no variation to measure, they give NaN.
"""

from typing import Any

import numpy as np

from ...generators.checks import Floats, number, whole
from .. import estimators
from ..estimators import forms
from ..estimators.resampling import resampled_means
from ..summary import Summary
from .basic import hoeffding
from .critical import critical_value
from .declaration import declare
from .ends import Ends, Width
from .studentised import NO_VARIATION, Studentised, around_mean, studentised

SHORT_MEMORY = "a stationary series, much longer than its memory"

MAX_RESAMPLES = 10**6

KEPT_MEANS = 2**23
"""The most resampled means held at once."""


def _normal(n: int, delta: float) -> Studentised:
    return Studentised(critical_value(delta, max(n - 1, 1)), forms.Rows())


@studentised(_normal)
@declare("asymptotic", "independent rows", independent=True, equal_tails=True)
def normal(summary: Summary, delta: float) -> Ends:
    """The textbook interval for independent rows: Student's t with n - 1 degrees of freedom."""
    return _normal(summary.n, delta).ends(summary)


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
    return around_mean(summary, critical_value(delta), summary.n / count)


def _ewc(n: int, delta: float, cosines: int | None) -> Studentised:
    count = estimators.cosine_count(n, cosines)
    return Studentised(critical_value(delta, count), forms.Cosines(count))


@studentised(_ewc)
@declare("asymptotic", SHORT_MEMORY, equal_tails=True)
def ewc(summary: Summary, delta: float, cosines: int | None = None) -> Ends:
    """The t interval from equally weighted cosines (default: floor(0.4 n^(2/3)) of them)."""
    return _ewc(summary.n, delta, cosines).ends(summary)


def _batch_means(n: int, delta: float, batches: int) -> Studentised:
    critical = critical_value(delta, estimators.batch_count(n, batches) - 1)
    return Studentised(critical, forms.Batches(batches))


@studentised(_batch_means)
@declare("asymptotic", SHORT_MEMORY, name="batch-means", equal_tails=True)
def batch_means(summary: Summary, delta: float, batches: int = estimators.BATCHES) -> Ends:
    """The t interval from the means of ``batches`` equal stretches, around the mean of all rows."""
    return _batch_means(summary.n, delta, batches).ends(summary)


def _overlapping(n: int, delta: float, batch_length: int | None) -> Studentised:
    length = estimators.overlapping_length(n, batch_length)
    return Studentised(
        critical_value(delta, max(1.5 * (n / length - 1), 1)), forms.OverlappingBatches(length)
    )


@studentised(_overlapping)
@declare("asymptotic", SHORT_MEMORY, name="overlapping-batch-means", equal_tails=True)
def overlapping_batch_means(
    summary: Summary, delta: float, batch_length: int | None = None
) -> Ends:
    """The t interval from the means of all stretches of b rows (default: floor(sqrt(n))).

    It has 1.5 (n / b - 1) degrees of freedom, and at least 1.
    """
    return _overlapping(summary.n, delta, batch_length).ends(summary)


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
