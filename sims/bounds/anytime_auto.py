"""An asymptotic interval for all n at once, from the data alone."""

import math

import numpy as np

from ...generators.checks import Floats, Integers
from ...generators.numerics.jit import kernel
from .. import estimators
from ..estimators.running import running_moments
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
    latest = np.searchsorted(fits, looks, "right")
    factors = np.full((2, len(losses), len(fits) + 1), np.inf)  # the first is for no fit yet
    leans = np.zeros_like(factors)
    for at in np.unique(latest[latest > 0]):
        rows, width = fits[at - 1], float(widths(fits[at - 1]))
        summary = Summary(read_only(np.ascontiguousarray(losses[:, :rows]).view()))
        factors[..., at] = _reaches(summary, width * rows**0.5) / width
        skew = np.nan_to_num(estimators.skewness(summary))
        leans[..., at] = np.clip([-skew, skew], 0, _MOST_SKEW)
    ends = running_moments(losses, looks)
    calm, unseen = _CALM * np.exp(-looks / _CALM_ROWS), _UNSEEN * np.exp(-looks / _UNSEEN_ROWS)
    starts = np.searchsorted(looks, np.append(0, fits))
    _to_ends(ends, np.append(starts, len(looks)), factors, leans, widths(looks), calm, unseen)
    return ends[0], ends[1]


@kernel
def _to_ends(
    moments: Floats, starts: Integers, factors: Floats, leans: Floats,
    widths: Floats, calm: Floats, unseen: Floats,
) -> None:  # fmt: skip
    """Means and standard deviations become low and high ends. Each fit serves a run of looks."""
    for path in range(moments.shape[1]):
        for fit in range(len(starts) - 1):
            (down, up), (lean_down, lean_up) = factors[:, path, fit], leans[:, path, fit]
            for i in range(np.uint64(starts[fit]), np.uint64(starts[fit + 1])):
                mean, sd = moments[0, path, i], moments[1, path, i] if moments[1, path, i] else 1.0
                below = (down * widths[i]) ** 2 + (lean_down * calm[i]) ** 2 + unseen[i] ** 2
                above = (up * widths[i]) ** 2 + (lean_up * calm[i]) ** 2 + unseen[i] ** 2
                moments[0, path, i] = mean - math.sqrt(below) * sd
                moments[1, path, i] = mean + math.sqrt(above) * sd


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
