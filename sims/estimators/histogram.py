"""beta at one lag, from a table of binned pairs of rows."""

import math
from typing import Any

import numpy as np

from ...generators.checks import Floats, whole
from ..summary import Summary

MAX_BINS = 1000


def _bin_numbers(summary: Summary, bins: int) -> Any:
    """Each row's bin, of ``bins`` that are as near equally likely as ties allow.

    A tied value goes whole to the bin of its middle rank, so 0/1 losses always fill two.
    """
    bins = whole("bins", bins, 2, MAX_BINS)
    key = (_bin_numbers, bins)
    if key not in summary.answers:
        numbers = np.zeros(summary.losses.shape, dtype=np.int16)
        ranks = np.arange(1, bins) * summary.n / bins
        for path, out in zip(summary.losses, numbers, strict=True):
            ordered = np.sort(path)
            edges = ordered[ranks.astype(int)]
            middle = (ordered.searchsorted(edges) + ordered.searchsorted(edges, "right")) / 2
            edges = np.where(middle < ranks, np.nextafter(edges, np.inf), edges)
            out[:] = edges.searchsorted(path, "right")
        summary.answers[key] = numbers
    return summary.answers[key]


def _pair_tables(summary: Summary, lag: int, bins: int) -> Any:
    """For each path, the joint table of bins ``lag`` rows apart, and its two margins."""
    lag, bins = whole("lag", lag, 1), whole("bins", bins, 2, MAX_BINS)
    for path in _bin_numbers(summary, bins):
        cells = path[:-lag].astype(np.intp) * bins + path[lag:]
        joint = np.bincount(cells, minlength=bins**2).reshape(bins, bins) / max(len(cells), 1)
        yield joint, joint.sum(axis=1), joint.sum(axis=0)


def histogram_beta(summary: Summary, lag: int = 1, bins: int = 4) -> Floats:
    """Estimate beta at one lag, from a table of binned pairs of rows.

    It is half the L1 distance between that table and the product of its margins. It sees single
    rows, not whole pasts, and never falls below ``beta_noise_floor`` for long. So it can reveal
    memory, but no theorem may be fed with it.

    Parameters
    ----------
    summary : Summary
        The paths.
    lag : int, default 1
        How far apart the rows of a pair are.
    bins : int, default 4
        The number of bins, from 2 to 1,000. They are as near equally likely as ties allow.

    Returns
    -------
    ndarray
        The estimate for each path. It is NaN for a constant one, or if no rows are so far apart.

    Examples
    --------
    >>> import mixcover as mc
    >>> from mixcover.sims import estimators
    >>> from mixcover.sims.summary import Summary
    >>> paths = Summary(mc.AR(0.5).sample(2000, reps=50, rng=0))  # tau is 3
    >>> print(estimators.histogram_beta(paths, lag=1).mean().round(2))
    0.17
    """
    tables = _pair_tables(summary, lag, bins)
    found = [np.abs(joint - np.outer(early, late)).sum() / 2 for joint, early, late in tables]
    return np.where((summary.sd > 0) & (lag < summary.n), found, np.nan)


def beta_noise_floor(summary: Summary, lag: int = 1, bins: int = 4) -> Floats:
    """Give the mean of ``histogram_beta`` on independent rows with each path's bin frequencies.

    For N pairs it is ``(sum sqrt(p (1 - p)))^2 / sqrt(2 pi N)``, which is
    ``(K - 1) / sqrt(2 pi N)`` for K equally likely bins. Dependent rows have a higher floor.

    Parameters
    ----------
    summary : Summary
        The paths.
    lag : int, default 1
        How far apart the rows of a pair are.
    bins : int, default 4
        The number of bins, from 2 to 1,000.

    Returns
    -------
    ndarray
        The floor for each path. It is NaN for a constant one, or if no rows are so far apart.

    Examples
    --------
    >>> import mixcover as mc
    >>> from mixcover.sims import estimators
    >>> from mixcover.sims.summary import Summary
    >>> paths = Summary(mc.AR(0.5).sample(2000, reps=50, rng=0))  # tau is 3
    >>> print(estimators.beta_noise_floor(paths).mean().round(3))
    0.027
    """
    tables = _pair_tables(summary, lag, bins)
    found = [math.prod(np.sqrt(np.abs(p * (1 - p))).sum() for p in both) for _, *both in tables]
    pairs = summary.n - lag if lag < summary.n else np.nan
    return np.where(summary.sd > 0, np.array(found) / math.sqrt(2 * math.pi * pairs), np.nan)
