"""Bounds that look right and are not, and their sound neighbours."""

import math

import numpy as np
from scipy.special import comb, stirling2
from scipy.stats import binom

import mixcover as mc
from mixcover.sims.bounds.basic import spectral_hoeffding

independent = mc.declare("theorem", "independent rows")


@independent
def empirical_bernstein(n, delta, losses, own_range=False):
    """Maurer and Pontil's. With ``own_range`` it takes the sample's range, if that is not 0."""
    log, span = np.log(4 / delta), np.ptp(losses, axis=1) * own_range
    term = 7 * np.where(span > 0, span, 1) * log / (3 * (n - 1))
    return np.sqrt(2 * losses.var(axis=1, ddof=1) * log / n) + term


@independent
def bernstein(n, delta, variance, span=1.0):
    log = math.log(2 / delta)
    return math.sqrt(2 * variance * log / n) + 2 * span * log / (3 * n)


@independent
def as_if_coins(n, delta, variance):
    """The exact quantile for coins with this variance, which is right for 0/1 losses only."""
    risk = 2 * variance / (1 + math.sqrt(max(0, 1 - 4 * variance)))
    low, high = binom.ppf(delta / 2, n, risk), binom.isf(delta / 2, n, risk)
    return max(high / n - risk, risk - low / n) + 1e-9


def by_eigenvalue(n, delta, eigenvalue):
    return spectral_hoeffding(n, delta, eigenvalue)


def by_eigenvalue_if_reversible(n, delta, eigenvalue, reversible):
    return by_eigenvalue(n, delta, eigenvalue) if reversible else math.inf


def by_mixing_time(n, delta, mixing_time, factor=9.0):
    """Hoeffding's bound with n / (factor * mixing_time) rows."""
    return math.sqrt(factor * mixing_time * math.log(2 / delta) / (2 * n))


def _cumulants(n, beta, most):
    """The K_r of the bound on all even moments, at a risk of 1/2."""
    lags = np.arange(1, n)
    weights, sets = np.minimum(0.25, beta(lags) / 2), np.arange(2, most + 1)[:, None]
    within = np.minimum(comb(n, sets), (1.0 * lags) ** (sets - 1) * (n - (lags + 1) / 2))
    totals = np.append(n / 4, np.diff(within, prepend=0) @ weights)
    sizes = np.arange(1, most + 1)
    onto = stirling2(sizes[:, None], sizes) * np.cumprod(1.0 * sizes)
    return np.append(0, 0.5 ** (sizes - 2.0) * (onto @ totals))


def moments_at_one_half(n, delta, beta):
    """The worst risk is not 1/2."""
    cumulants, moments = _cumulants(n, beta, 16), [1.0, 0.0]
    for p in range(2, 17):
        terms = (math.comb(p - 1, r - 1) * cumulants[r] * moments[p - r] for r in range(2, p + 1))
        moments.append(sum(terms))
    return min((moments[p] / delta) ** (1 / p) for p in range(2, 17, 2)) / n


def gaussian_tail(n, delta, beta):
    """A bound on the variance gives no exponential tail."""
    return math.sqrt(2 * _cumulants(n, beta, 2)[2] * math.log(2 / delta)) / n
