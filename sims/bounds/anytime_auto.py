"""An asymptotic interval for all n at once, from the data alone."""

import numpy as np

from ...generators.checks import Floats, Integers
from .. import estimators
from ..summary import Summary, read_only
from .anytime import mixture_widths, tuning
from .asymptotic import SHORT_MEMORY
from .auto import auto
from .declaration import declare
from .ends import Ends

FIRST_FIT = 50
"""There is no interval before this row."""
LEAST_N_EFF, LEAST_CLUSTERS = 25, 6
"""Nor until the rows are worth that many independent ones, and as many more as it takes to see
that many clusters of a rare value. A slow path that has yet to turn looks calm."""
_UNSEEN, _UNSEEN_ROWS = 1.2, 500
"""A regime that has yet to occur may move the mean by this many standard deviations, which fall
by a factor of e in so many rows."""
_CALM, _CALM_ROWS, _MOST_SKEW = 2.0, 200, 3.0
"""Skewed losses that start in a calm spell understate their own scale too. So toward the long tail,
this many more are allowed for each unit of skewness, which fade sooner."""
_GROWTH = 1.2  # of the rows between one fit and the next


def fit_rows(n: int) -> Integers:
    """The numbers of rows, up to n, at which the memory is estimated afresh.

    >>> fit_rows(110)
    array([ 50,  60,  72,  86, 104])
    """
    rows = np.rint(FIRST_FIT * _GROWTH ** np.arange(160)).astype(np.int64)
    return rows[rows <= n]


def _running(values: Floats, looks: Integers) -> tuple[Floats, Floats]:
    """The mean and standard deviation of the rows up to each look."""
    moved = values - values[:, :1]
    means, squares = (x.cumsum(axis=1)[:, looks - 1] / looks for x in (moved, moved**2))
    return values[:, :1] + means, np.sqrt(np.maximum(squares - means**2, 0))


def _reaches(summary: Summary, boundary: float) -> Floats:
    """How many standard deviations ``auto`` reaches down and up, at the boundary's normal tail."""
    from scipy.special import ndtr

    low, high = auto(summary, 2 * float(ndtr(-boundary)), bounded=False)
    count = estimators.n_eff(summary, estimators.geyer_tau(summary))
    useful = count >= LEAST_N_EFF + LEAST_CLUSTERS * estimators.skewness(summary) ** 2
    with np.errstate(divide="ignore", invalid="ignore"):
        reaches: Floats = np.array([summary.mean - low, high - summary.mean]) / summary.sd
    reaches[:, ~useful] = np.inf
    return reaches


def _band(
    losses: Floats, looks: Integers, delta: float, planned: int, tuned_for: int | None = None
) -> Ends:
    def widths(rows: Integers) -> Floats:
        """The normal mixture's, for independent rows of variance 1."""
        return np.asarray(2 * mixture_widths(rows, delta, 1, tuning(planned, tuned_for)))

    fits = fit_rows(int(looks[-1]))
    latest = np.searchsorted(fits, looks, "right") - 1
    factors = np.full((2, len(losses), len(fits) + 1), np.inf)  # the last is for no fit yet
    leans = np.zeros_like(factors)
    for at in np.unique(latest[latest >= 0]):
        rows, width = fits[at], float(widths(fits[at]))
        summary = Summary(read_only(np.ascontiguousarray(losses[:, :rows]).view()))
        factors[..., at] = _reaches(summary, width * rows**0.5) / width
        skew = np.nan_to_num(estimators.skewness(summary))
        leans[..., at] = np.clip([-skew, skew], 0, _MOST_SKEW)
    means, sds = _running(losses, looks)
    calm = _CALM * leans[..., latest] * np.exp(-looks / _CALM_ROWS)
    unseen = np.hypot(calm, _UNSEEN * np.exp(-looks / _UNSEEN_ROWS))
    reaches = np.hypot(factors[..., latest] * widths(looks), unseen)
    below, above = reaches * np.where(sds > 0, sds, 1)
    return means - below, means + above


@declare("asymptotic", SHORT_MEMORY, name="anytime-auto", every_look=True, band=_band)
def anytime_auto(
    summary: Summary, n: int, delta: float, planned: int, tuned_for: int | None = None
) -> Ends:
    """``auto`` at the level of the normal mixture's boundary, so that it may be watched.

    It needs no range and no fact. Its memory, skewness and degrees of freedom are those of the
    latest of ``fit_rows``, and its mean and standard deviation those of all rows so far.

    >>> rows = Summary(np.random.default_rng(1).normal(size=(1, 1000)))
    >>> low, high = anytime_auto(rows, 1000, 0.05, planned=1000)
    >>> bool(-0.3 < low[0] < 0 < high[0] < 0.3)
    True
    """
    low, high = _band(summary.losses, np.array([n]), delta, planned, tuned_for)
    return low[:, 0], high[:, 0]
