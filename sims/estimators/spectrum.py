"""The estimate behind ``auto``: the variance of the mean, averaged over shapes of spectrum.

The slowest cosine coefficients of a path are nearly independent and normal. With its scale
integrated out, each of the ``shapes`` has a likelihood, and gives the variance of the mean an
inverse gamma law. Their mixture is replaced by one such law, by the mean and variance of its
logarithm, which makes the interval Student's.
"""

import functools
from typing import NamedTuple

import numpy as np

from ...generators.checks import Floats, Integers
from ...generators.numerics.jit import kernel
from ..summary import Summary, shared
from .cosines import binned_powers
from .memory import geyer_tau, n_eff, skewness
from .shapes import EDGES, shapes

LEAST_N_EFF = 6
"""With fewer independent rows than this, a path is too short for ``auto``."""

_REACHES = (23, 90, 512)
"""A shape may hold up to this cosine only. Beyond it, as at a season's peaks, each bin is free."""
_FREE_BIN = -2.6  # the log of the prior density of a free bin's log level
_SLOW_SHARE = 0.55  # of the n cosines; the faster ones feel that time is discrete
_DISAGREEMENT = 0.3
"""How much of the variance between shapes counts: most of it comes from unlikely, extreme ones."""


class _Models(NamedTuple):
    """Each shape at each reach, for paths of one length."""

    edges: Integers
    """Of the bins that such a path has."""
    bins: Integers
    """How many of them each reach takes in."""
    halves: Floats
    """Half the number of cosines in each reach."""
    precisions: Floats
    """By shape and bin."""
    weights: Floats
    """By reach and shape: the part of the log of its chance that is the same on all paths."""
    offsets: Floats
    variances: Floats
    """Under a reach, log tau has the mean log(scale) - offset, and this variance."""


@functools.cache
def _models(count: int) -> _Models:
    from scipy.special import digamma, gammaln, zeta

    edges, table = EDGES[: count + 1], shapes()
    bins, repeats = np.unique(edges[1:].searchsorted(_REACHES, "right"), return_counts=True)
    own = np.diff(edges) / 2
    halves, spreads = edges[bins] / 2, (np.log(table.variances[:, :count]) * own).cumsum(axis=1)
    free = [(gammaln(own[taken:]) + _FREE_BIN).sum() for taken in bins]
    by_reach = gammaln(halves) + free + np.log(repeats)  # a short path cannot tell reaches apart
    weights = np.log(table.prior) - spreads.T[bins - 1] + by_reach[:, None]
    return _Models(
        edges, bins, halves, 1 / table.variances, weights, digamma(halves), zeta(2, halves)
    )


def _posterior(summary: Summary) -> tuple[_Models, Floats, Floats]:
    """By reach, shape and path: a multiple of its chance, and the log of the path's scale."""
    models = _models(max(1, int(np.count_nonzero(_SLOW_SHARE * summary.n >= EDGES[1:]))))
    powers = binned_powers(summary.scaled, models.edges) / 2 + 1e-9
    chances, scales = np.empty((2, *models.weights.shape, len(summary.losses)))
    _fill_scales(models, powers, scales)
    _fill_log_chances(models, np.log(powers), np.log(scales, out=scales), chances)
    return models, np.exp(chances, out=chances), scales


@kernel
def _fill_scales(models: _Models, powers: Floats, scales: Floats) -> None:
    """The powers within each reach, over the variances that a shape gives them."""
    total = np.empty(powers.shape[1])
    for shape in range(scales.shape[1]):
        total[:], start = 0.0, 0
        for reach, stop in enumerate(models.bins):
            for index in range(start, stop):
                precision, power = models.precisions[shape, index], powers[index]
                for path in range(len(total)):
                    total[path] += precision * power[path]
            for path in range(len(total)):
                scales[reach, shape, path] = total[path]
            start = stop


@kernel
def _fill_log_chances(models: _Models, log_powers: Floats, log_scales: Floats, out: Floats) -> None:
    """Less the greatest on each path."""
    reaches, count, reps = out.shape
    top, free = np.empty(reps), np.empty(reps)
    top[:] = -np.inf
    for reach in range(reaches):
        free[:] = 0.0
        for index in range(models.bins[reach], len(log_powers)):
            half = (models.edges[index + 1] - models.edges[index]) / 2
            for path in range(reps):
                free[path] -= half * log_powers[index, path]
        for shape in range(count):
            weight, half = models.weights[reach, shape], models.halves[reach]
            for path in range(reps):
                log = weight + free[path] - half * log_scales[reach, shape, path]
                out[reach, shape, path], top[path] = log, max(top[path], log)
    for reach in range(reaches):
        for shape in range(count):
            for path in range(reps):
                out[reach, shape, path] = max(out[reach, shape, path] - top[path], -100.0)


def shape_chances(summary: Summary) -> Floats:
    """The chance of each of the ``shapes`` (rows) on each path (columns)."""
    chances = _posterior(summary)[1].sum(axis=0)
    return np.asarray(chances / chances.sum(axis=0))


@kernel
def _mix(models: _Models, chances: Floats, log_scales: Floats, sums: Floats) -> None:
    """Sum over all models the chance, times 1, the mean, its square and the variance."""
    reaches, count, reps = chances.shape
    total, means, squares, variances = sums[0], sums[1], sums[2], sums[3]
    for reach in range(reaches):
        offset, variance = models.offsets[reach], models.variances[reach]
        for shape in range(count):
            for path in range(reps):
                chance, mean = chances[reach, shape, path], log_scales[reach, shape, path] - offset
                total[path] += chance
                means[path] += chance * mean
                squares[path] += chance * mean * mean
                variances[path] += chance * variance


@shared
def _log_tau(summary: Summary) -> Floats:
    """Its mean and its variance, on each path."""
    sums = np.zeros((4, len(summary.losses)))
    _mix(*_posterior(summary), sums)
    mean, square, within = sums[1:] / sums[0]
    return np.array([mean, within + _DISAGREEMENT * (square - mean**2)])


@shared
def auto_cosines(summary: Summary) -> Floats:
    """Give the degrees of freedom of the interval "auto".

    As many cosines of a flat spectrum would tell as much. It is ``1 + 2 / v``, where v is the
    variance of log tau. To v is added ``skewness^2 / n_eff``, which for a rare 0/1 loss is about 1
    over the number of clusters.

    Parameters
    ----------
    summary : Summary
        The paths.

    Returns
    -------
    ndarray
        The degrees of freedom for each path. A constant one gets 1.

    Examples
    --------
    >>> import mixcover as mc
    >>> from mixcover.sims import estimators
    >>> from mixcover.sims.summary import Summary
    >>> paths = Summary(mc.AR(0.5).sample(2000, reps=50, rng=0))  # tau is 3
    >>> print(estimators.auto_cosines(paths).mean().round(-1))
    60.0
    """
    rarity = skewness(summary) ** 2 / n_eff(summary, geyer_tau(summary))
    degrees: Floats = 1 + np.fmax(2 / (_log_tau(summary)[1] + rarity), 0)
    return degrees


@shared
def auto_tau(summary: Summary) -> Floats:
    """Estimate tau as the interval "auto" does, erring on the long side.

    It is n times the variance of the mean, over the sample variance. Under long memory it grows
    with n.

    Parameters
    ----------
    summary : Summary
        The paths.

    Returns
    -------
    ndarray
        The estimate for each path, or NaN for a constant one.

    Examples
    --------
    >>> import mixcover as mc
    >>> from mixcover.sims import estimators
    >>> from mixcover.sims.summary import Summary
    >>> paths = Summary(mc.AR(0.5).sample(2000, reps=50, rng=0))  # tau is 3
    >>> print(estimators.auto_tau(paths).mean().round(1))
    4.4
    """
    from scipy.special import digamma

    half = auto_cosines(summary) / 2
    tau = np.exp(_log_tau(summary)[0] + digamma(half)) / half
    return np.where(summary.sd > 0, tau, np.nan)
