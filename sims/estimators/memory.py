"""Estimates of memory from the data alone: one value for each path of a ``Summary``.

tau is the long-run variance over the variance. A constant path has none, and gets NaN.
"""

import math
from typing import Any

import numpy as np

from ...generators.checks import Floats, whole
from ..summary import Summary, read_only, shared
from .cosines import binned_powers
from .kernels import Bandwidth, bandwidths, kernel_tau, without_rounding
from .lags import lagged_products, monotone_pairs, moving_squares

BATCHES = 8
"""The default number of batch means."""


def n_eff(summary: Summary, tau: Floats) -> Floats:
    """Give the effective sample size n / tau, kept between 1 and n.

    Parameters
    ----------
    summary : Summary
        The paths.
    tau : ndarray
        An estimate of the integrated autocorrelation time of each path.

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
    >>> print(estimators.n_eff(paths, estimators.geyer_tau(paths)).mean().round(-2))
    700.0
    """
    return summary.n / np.minimum(np.maximum(tau, 1), summary.n)


def _where_varying(summary: Summary, values: Any) -> Floats:
    return np.where(summary.sd > 0, values, np.nan)


@shared
def autocorrelations(summary: Summary, lags: int) -> Floats:
    """Autocorrelations at lags 0 to ``lags``, with divisor n: shape (reps, lags + 1)."""
    found = lagged_products(summary.scaled, whole("lags", lags, 0, 10**7) + 1)
    found[~(summary.sd > 0)] = np.nan
    return found


@shared
def geyer_tau(summary: Summary) -> Floats:
    """Estimate tau by Geyer's initial monotone sequence.

    It is ``-1 + 2 sum (rho(2j) + rho(2j + 1))``, and at least 0. The pairs of autocorrelations are
    replaced by their running minima, and stop at the first that is not positive.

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
    >>> print(estimators.geyer_tau(paths).mean().round(1))
    3.1
    """
    return _where_varying(summary, np.maximum(2 * monotone_pairs(summary.scaled) - 1, 0))


def newey_west_lags(summary: Summary) -> Floats:
    """Choose the number of lags by Newey and West's rule of 1994.

    It is ``floor(1.1447 (n (s1 / s0)^2)^(1/3))``, and below n. Here s0 and s1 are pilot sums of
    rho(j) and of abs(j) rho(j).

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
    >>> print(estimators.newey_west_lags(paths).mean().round())
    16.0
    """
    return _where_varying(summary, bandwidths(summary, "bartlett", "newey-west") - 1)


def newey_west_bandwidth(lags: int | None) -> Bandwidth:
    """The bandwidth at which Bartlett's kernel weights ``lags`` lags, or the rule that picks it."""
    return "newey-west" if lags is None else whole("lags", lags, 0, 10**12) + 1.0


def newey_west_tau(summary: Summary, lags: int | None = None) -> Floats:
    """Estimate tau with Bartlett's weights, as Newey and West do.

    It is ``1 + 2 sum (1 - j / (lags + 1)) rho(j)``, over j from 1 to ``lags``.

    Parameters
    ----------
    summary : Summary
        The paths.
    lags : int, optional
        The number of lags. By default each path has that of ``newey_west_lags``.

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
    >>> print(estimators.newey_west_tau(paths, lags=20).mean().round(1))
    2.8
    """
    return kernel_tau(summary, "bartlett", newey_west_bandwidth(lags))


def cosine_count(n: int, cosines: int | None = None) -> int:
    """How many cosines a path of n rows gets: by default floor(0.4 n^(2/3)), and 1 to n - 1.

    >>> cosine_count(200), cosine_count(1000)
    (13, 40)
    """
    if cosines is None:
        near = round(0.4 * n ** (2 / 3))
        cosines = max(1, near - (125 * near**3 > 8 * n**2))
    return max(1, min(whole("cosines", cosines, 1), n - 1))


@shared
def cosine_tau(summary: Summary, cosines: int | None = None) -> Floats:
    """Estimate tau by equally weighted cosines.

    It is the mean square of the slowest cosine coefficients after the constant, over the variance.

    Parameters
    ----------
    summary : Summary
        The paths.
    cosines : int, optional
        How many coefficients to use, up to n - 1. By default it is ``floor(0.4 n^(2/3))``.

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
    >>> print(estimators.cosine_tau(paths).mean().round(1))
    3.0
    """
    count = cosine_count(summary.n, cosines)
    return _where_varying(summary, binned_powers(summary.scaled, np.array([0, count]))[0] / count)


def batch_count(n: int, batches: int = BATCHES) -> int:
    """How many batches a path of n rows gets: no more than it has rows."""
    return min(whole("batches", batches, 2), n)


@shared
def batch_means_tau(summary: Summary, batches: int = BATCHES) -> Floats:
    """Estimate tau as the batch length times the variance of batch means, over the variance.

    Parameters
    ----------
    summary : Summary
        The paths.
    batches : int, default 8
        The number of batches, at least 2. They are equally long, so the last few rows may be in
        none.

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
    >>> print(estimators.batch_means_tau(paths, batches=20).mean().round(1))
    2.9
    """
    count = batch_count(summary.n, batches)
    length = summary.n // count
    means = summary.standard[:, : count * length].reshape(-1, count, length).mean(axis=2)
    return _where_varying(summary, length * means.var(axis=1) * count / max(count - 1, 1))


def overlapping_length(n: int, batch_length: int | None = None) -> int:
    """The rows in each overlapping batch: by default floor(sqrt(n)), and 1 to n - 1."""
    length = math.isqrt(n) if batch_length is None else whole("batch_length", batch_length, 1)
    return max(1, min(length, n - 1))


@shared
def overlapping_tau(summary: Summary, batch_length: int | None = None) -> Floats:
    """Estimate tau from the means of all stretches of b rows, after Meketon and Schmeiser.

    It is ``n b / ((n - b) (n - b + 1))`` times their sum of squares about the mean, over the
    variance. That is Bartlett's sum without the stretches that hang over an end.

    Parameters
    ----------
    summary : Summary
        The paths.
    batch_length : int, optional
        The rows b in each stretch, up to n - 1. By default it is ``floor(sqrt(n))``.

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
    >>> print(estimators.overlapping_tau(paths).mean().round(1))
    2.9
    """
    n, length = summary.n, overlapping_length(summary.n, batch_length)
    squares = moving_squares(summary.scaled, np.full(len(summary.sd), 1.0 * length), overhang=False)
    tau = squares * n / (length * max(n - length, 1) * (n - length + 1))
    return _where_varying(summary, without_rounding(tau))


def skewness(summary: Summary) -> Floats:
    """The third central moment over the cube of ``summary.sd``."""
    return read_only(summary.moments.skewness)


@shared
def politis_white_length(summary: Summary) -> Floats:
    """Choose the stationary bootstrap's mean block length (Politis and White, with Patton's mend).

    It is ``(n (G / S)^2)^(1/3)``, from 1 to ``min(3 sqrt(n), n / 3)``. S and G sum rho(j) and
    abs(j) rho(j) under a flat-top window. The window is twice as long as the lag from which
    ``max(5, floor(log10(n)))`` autocorrelations in a row are insignificant.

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
    >>> print(estimators.politis_white_length(paths).mean().round())
    14.0
    """
    n = summary.n
    run = max(5, len(str(n)) - 1)
    most = math.isqrt(n - 1) + 1 + run
    rho = autocorrelations(summary, most)
    small = np.abs(rho[:, :-1]) < 2 * math.sqrt(math.log10(n) / n)
    quiet: Any = np.lib.stride_tricks.sliding_window_view(small, run, axis=1).all(axis=2)
    window = np.where(quiet.any(axis=1), np.clip(2 * quiet.argmax(axis=1), 2, most), most)
    lag = np.arange(1, most + 1)
    weighted = rho[:, 1:] * np.clip(2 - 2 * lag / window[:, None], 0, 1)
    s, g = 1 + 2 * weighted.sum(axis=1), 2 * (weighted * lag).sum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        length = np.fmin(np.cbrt(n * (g / s) ** 2), math.ceil(min(3 * math.sqrt(n), n / 3)))
    return _where_varying(summary, np.maximum(length, 1))
