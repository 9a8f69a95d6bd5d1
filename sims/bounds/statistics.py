"""How an interval for a mean serves other statistics."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ...generators.checks import Floats, Integers
from ...generators.estimand import RISK, Estimand, quantile_rank
from ...generators.numerics.jit import kernel
from ..summary import Summary, read_only
from .ends import Ends
from .facts import Facts, Side

ForMean = Callable[[Summary], Ends]


def facts_for_mean(facts: Facts) -> Facts:
    """What is known of the values whose mean stands in for the estimand.

    They are functions of single rows, so they mix as the rows do, with another tau.
    """
    indicators = facts.estimand.level is not None
    tau = facts.tau if "tau" in facts.asserted else None
    estimand = RISK if indicators else Estimand()
    return replace(facts, estimand=estimand, bounded=indicators, binary=indicators, tau=tau)


def mirrored(facts: Facts) -> Facts:
    """For a quantile: its upper limit comes from the lower limit of a share, and the reverse."""
    other: dict[Side, Side] = {"both": "both", "upper": "lower", "lower": "upper"}
    return replace(facts, side=other[facts.side])


def carried_over(interval: ForMean, summary: Summary) -> Ends:
    """The interval for the estimand of ``summary``, on each path."""
    if summary.estimand.level is not None:
        return _for_quantile(interval, summary, summary.estimand.level)
    low, high = interval(_influence(summary))
    undefined = np.isnan(summary.estimate)
    return np.where(undefined, np.nan, low), np.where(undefined, np.nan, high)


def _influence(summary: Summary) -> Summary:
    """A smooth statistic is, to first order, the mean of its influence values."""
    if _influence not in summary.answers and summary.estimand.influence is not None:
        values = read_only(summary.estimand.influence(summary.losses))
        summary.answers[_influence] = Summary(values, Estimand())
    found: Summary = summary.answers[_influence]
    return found


def _for_quantile(interval: ForMean, summary: Summary, level: float) -> Ends:
    """The x at which the interval for the mean of 1{value <= x} holds the ``level``.

    Only the run of such x around the estimate is taken. The upper end counts the values below x,
    so that ties cannot make it too low.
    """
    values, n = np.ascontiguousarray(summary.losses, float), summary.n
    ordered = np.empty((len(values), n + 2))
    ordered[:, 0], ordered[:, 1:-1], ordered[:, -1] = -np.inf, values, np.inf
    ordered[:, 1:-1].sort(axis=1)
    paths, centre = np.arange(len(values)), quantile_rank(level, n)

    def ends_at(some: Integers, ranks: Any, *, strictly: bool) -> Ends:
        below = _below(values, some, ordered[some, ranks], strictly)
        return interval(Summary(read_only(below)))

    def tied(some: Integers, ranks: Integers) -> Any:
        """The estimate is never ruled out, though its indicators may be too alike for a bound."""
        return ordered[some, ranks] == ordered[some, centre]

    def holds_below(some: Integers, k: Integers) -> Any:
        return tied(some, centre - k) | (ends_at(some, centre - k, strictly=False)[1] >= level)

    def holds_above(some: Integers, k: Integers) -> Any:
        return tied(some, centre + k) | (ends_at(some, centre + k, strictly=True)[0] <= level)

    down = _furthest(holds_below, len(paths), strides(level, n, up=False))
    up = _furthest(holds_above, len(paths), strides(level, n, up=True))
    undefined = ordered[:, 1] == ordered[:, -2]
    if undefined.any():  # On a constant path, a bound may have nothing to say.
        undefined &= np.isnan(ends_at(paths, centre, strictly=False)[0])
    low, high = np.where(undefined, np.nan, ordered[paths, [centre - down, centre + up]])
    return low, high


@kernel
def _below(values: Floats, some: Integers, limits: Floats, strictly: bool) -> Floats:
    """Whether each value of ``some`` paths is below the path's limit."""
    out = np.empty((len(some), values.shape[1]))
    for place in range(len(some)):
        path, limit = values[some[place]], limits[place]
        for t in range(len(path)):
            out[place, t] = path[t] < limit if strictly else path[t] <= limit
    return out


def strides(level: float, n: int, *, up: bool) -> Integers:
    """The distances in rank from a quantile at which an end is sought, as far as the infinite one.

    They grow from one standard error of the rank in independent rows, and then shrink towards the
    extreme values. So few rows lie beyond those that a bound may again be too wide to rule anything
    out, and a long stride would pass over all the ranks that it does rule out.
    """
    centre, first = quantile_rank(level, n), math.ceil(math.sqrt(n * level * (1 - level)))
    most, found = n + 1 - centre if up else centre, [0]
    while (last := found[-1]) < most:
        found.append(last + min(max(first, last // 3), math.ceil((most - last) / 4)))
    return np.array(found[1:])


def _furthest(holds: Callable[[Integers, Integers], Any], paths: int, stops: Integers) -> Integers:
    """For each path, how far a condition holds: from stop to stop, and then by halving."""
    good, bad = np.zeros(paths, np.int64), np.full(paths, stops[-1] + 1)
    while len(some := np.flatnonzero(bad - good > 1)):
        following = stops.take(stops.searchsorted(good, "right"), mode="clip")
        tried = np.where(bad > stops[-1], following, (good + bad) // 2)[some]
        held = holds(some, tried)
        good[some[held]], bad[some[~held]] = tried[held], tried[~held]
    return good
