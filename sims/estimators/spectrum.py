"""The estimate behind ``auto``: the variance of the mean, averaged over shapes of spectrum.

The slowest cosine coefficients of a path are nearly independent and normal. With its scale
integrated out, each of the ``shapes`` has a likelihood, and gives the variance of the mean an
inverse gamma law. Their mixture is replaced by one such law, by the mean and variance of its
logarithm, which makes the interval Student's.
"""

from typing import NamedTuple

import numpy as np

from ...generators.checks import Floats
from ..summary import Summary, shared
from .memory import cosine_powers, geyer_tau, n_eff, skewness
from .shapes import EDGES, shapes

LEAST_N_EFF = 6
"""With fewer independent rows than this, a path is too short for ``auto``."""

_REACHES = (23, 90, 512)
"""A shape may hold up to this cosine only. Beyond it, as at a season's peaks, each bin is free."""
_FREE_BIN = -2.6  # the log of the prior density of a free bin's log level
_SLOW_SHARE = 0.55  # of the n cosines; the faster ones feel that time is discrete
_DISAGREEMENT = 0.3
"""How much of the variance between shapes counts: most of it comes from unlikely, extreme ones."""


class Posterior(NamedTuple):
    """By path, reach and shape: its chance, and the mean and variance of log tau under it."""

    chance: Floats
    mean: Floats
    variance: Floats


def posterior(summary: Summary) -> Posterior:
    """Sums are by ``einsum``: unlike those of BLAS, they do not change with the batch."""
    from scipy.special import digamma, gammaln, zeta

    edges = EDGES[: max(2, np.count_nonzero(_SLOW_SHARE * summary.n >= EDGES))]
    halves, table = np.diff(edges) / 2, shapes()
    powers = np.add.reduceat(cosine_powers(summary, int(edges[-1])), edges[:-1], axis=1) / 2 + 1e-9
    free = gammaln(halves) - halves * np.log(powers) + _FREE_BIN
    logs, means, variances = [], [], []
    for reach in _REACHES:
        bins = np.count_nonzero(edges[1:] <= reach)
        expected, half = table.variances[:, :bins], edges[bins] / 2
        scale = np.log(np.einsum("pb,sb->ps", powers[:, :bins], 1 / expected))
        weight = np.log(table.prior) + gammaln(half) - (np.log(expected) * halves[:bins]).sum(1)
        logs.append(weight - half * scale + free[:, bins:].sum(axis=1, keepdims=True))
        means.append(scale - digamma(half))
        variances.append([zeta(2, half)])
    log = np.stack(logs, axis=1)
    chance = np.exp(np.maximum(log - log.max(axis=(1, 2), keepdims=True), -100))
    chance /= chance.sum(axis=(1, 2), keepdims=True)
    return Posterior(chance, np.stack(means, axis=1), np.array(variances))


@shared
def _log_tau(summary: Summary) -> Floats:
    """Its mean and its variance, on each path."""
    chance, means, variances = posterior(summary)
    mean = (chance * means).sum(axis=(1, 2))
    spread = variances + _DISAGREEMENT * (means - mean[:, None, None]) ** 2
    return np.array([mean, (chance * spread).sum(axis=(1, 2))])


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
    degrees: Floats = 1 + np.nan_to_num(2 / (_log_tau(summary)[1] + rarity))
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
