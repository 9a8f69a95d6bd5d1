"""Choosing among candidates. ``losses`` has one row for each candidate, and lower is better."""

import math
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from ..generators.checks import Floats, Integers
from . import estimators
from .bounds.asymptotic import critical_value
from .bounds.auto import auto
from .bounds.evaluate import Applied, Interval, Range, facts_about, summarised
from .bounds.protocol import ROUNDING, Bound
from .summary import Summary

Method = Literal["r", "max"]

LEAST_BATCHES, MOST_BATCHES = 5, 64
BATCH_TAUS, BATCH_HORIZONS = 5, 2
"""A batch of the confidence set is at least so many times tau, and the horizon."""

MOST_PAIRWISE = 40
"""The statistic over all pairs costs the cube of the candidates: past this, the other is used."""

MOST_CANDIDATES = 2000
RESAMPLES = 1000


def leaders(losses: Floats) -> Integers:
    """The candidates with the lowest mean, to 12 digits: the order of a sum decides nothing.

    >>> leaders(np.array([[0.1, 0.2, 0.3], [0.3, 0.2, 0.1], [0.3, 0.2, 0.2]]))
    array([0, 1])
    """
    means, sizes = losses.mean(axis=1), np.abs(losses).mean(axis=1)
    least = means.argmin()
    return np.flatnonzero(means - means[least] <= ROUNDING * np.maximum(sizes, sizes[least]))


def differences(losses: Floats, reference: Floats) -> Floats:
    """``losses - reference``, made exactly constant, or 0, where it is so but for rounding."""
    found: Floats = losses - reference
    noise = ROUNDING * np.maximum(np.abs(losses).max(axis=1), np.abs(reference).max(axis=-1))
    flat, first = np.ptp(found, axis=1) <= noise, found[:, 0]
    found[flat] = np.where(np.abs(first) <= noise, 0.0, first)[flat, None]
    return found


def risk_intervals(
    losses: Floats, delta: float, within: Range | None, memory: float
) -> list[Interval]:
    """``auto`` for each risk. It gives up on rows too few for a ``memory`` known beforehand."""
    summary = summarised(losses, within)
    found = Applied(Bound(auto), facts_about(summary, delta)).on(summary, within)
    low, high = within[:2] if within else (-math.inf, math.inf)
    if summary.n >= estimators.LEAST_N_EFF * memory:
        return found
    return [replace(each, low=low, high=high, half_width=None) for each in found]


def paired_intervals(
    losses: Floats, baseline: Floats, delta: float, within: Range | None, memory: float
) -> list[Interval]:
    """The same for each risk minus the baseline's. A constant difference gets the whole range.

    >>> paired_intervals(np.zeros((1, 250)), np.zeros(250), 0.05, Range(0.0, 1.0), 1)[0].ends
    (-1.0, 1.0)
    """
    span = within.span if within else math.inf
    found = risk_intervals(differences(losses, baseline), delta, None, memory)
    return [
        replace(each, low=max(each.ends[0], -span), high=min(each.ends[1], span)) for each in found
    ]


class ConfidenceSet(NamedTuple):
    """The candidates whose p-value is at least delta cannot be told from the best."""

    p_values: Floats
    method: Method | None
    """arch's name for the statistic. None if nothing was tested, and every p-value is 1."""
    batches: int
    tau: float
    slowest: int
    """The candidate whose difference from the winner has this longest ``tau``."""


def confidence_set(
    losses: Floats, winner: int, delta: float, horizon: int, tau: float, seed: int
) -> ConfidenceSet:
    """Hansen, Lunde and Nason's model confidence set, by arch, on the means of batches of rows.

    Resampling whole batches keeps the dependence within them, at a cost that does not grow with
    the rows. Their spread is widened by 1 + tau / (2 length), for the dependence that is cut at
    their edges. The given ``tau`` is a floor under the estimated one.
    """
    count, n = losses.shape
    behind = differences(losses, losses[winner])
    taus = np.nan_to_num(estimators.geyer_tau(Summary(behind)))
    tau, slowest = max(1.0, tau, float(taus.max())), int(taus.argmax())
    length = max(BATCH_TAUS * tau, BATCH_HORIZONS * horizon)
    batches = min(int(n / length), math.isqrt(n), MOST_BATCHES)
    untested = ConfidenceSet(np.ones(count), None, batches, tau, slowest)
    if batches < LEAST_BATCHES:
        return untested
    means = behind.mean(axis=1, keepdims=True)
    swings = np.add.reduceat(behind - means, np.arange(batches) * n // batches, axis=1)
    swings *= batches / n * (1 + tau * batches / (2 * n))
    means[leaders(losses)] = 0
    # Copies of a candidate are tested once, and share its p-value.
    distinct, copies = np.unique(np.c_[means, swings], axis=0, return_inverse=True)
    if len(distinct) == 1:
        return untested
    method: Method = "r" if len(distinct) <= MOST_PAIRWISE else "max"
    p_values = _p_values(distinct[:, :1], distinct[:, 1:], method, delta, seed)
    return untested._replace(p_values=p_values[copies.ravel()], method=method)


def _p_values(means: Floats, swings: Floats, method: Method, delta: float, seed: int) -> Floats:
    """arch takes variances as known, so ``swings`` grow by Student's quantile over the normal."""
    from arch.bootstrap import MCS

    count, batches = swings.shape
    share = delta / (math.comb(count, 2) if method == "r" else count)
    spread = critical_value(share, batches - 1) / critical_value(share)
    rng = np.random.default_rng(seed)
    # arch divides by the variance of a difference: a speck of noise keeps that above 0.
    sizes = np.abs(means) + np.abs(swings).max(axis=1, keepdims=True)
    swings = swings + 1e-9 * sizes * rng.standard_normal(swings.shape)
    swings -= swings.mean(axis=1, keepdims=True)
    table = (means + swings * spread * math.sqrt(batches / (batches - 1))) / sizes.max()
    found = MCS(table.T, delta, RESAMPLES, 1, method, "circular", seed=rng)
    found.compute()
    least = 1 / (RESAMPLES + 1)  # resamples resolve nothing smaller
    return np.asarray(found.pvalues["Pvalue"].sort_index().clip(lower=least), dtype=float)
