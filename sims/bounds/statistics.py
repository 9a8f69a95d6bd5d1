"""How an interval for a mean serves other statistics."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ...generators.checks import Integers
from ...generators.estimand import RISK, Estimand, quantile_rank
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
    values, n = summary.losses, summary.n
    ordered = np.pad(np.sort(values, axis=1), [(0, 0), (1, 1)], constant_values=(-np.inf, np.inf))
    paths, centre = np.arange(len(values)), quantile_rank(level, n)

    def ends_at(ranks: Integers, compare: Any) -> Ends:
        below = compare(values, ordered[paths, ranks][:, None])
        return interval(Summary(read_only(below.astype(float))))

    def tied(ranks: Integers) -> Any:
        """The estimate is never ruled out, though its indicators may be too alike for a bound."""
        return ordered[paths, ranks] == ordered[:, centre]

    def holds_below(k: Integers) -> Any:
        return tied(centre - k) | (ends_at(centre - k, np.less_equal)[1] >= level)

    def holds_above(k: Integers) -> Any:
        return tied(centre + k) | (ends_at(centre + k, np.less)[0] <= level)

    down = _furthest(holds_below, len(paths), strides(level, n, up=False))
    up = _furthest(holds_above, len(paths), strides(level, n, up=True))
    undefined = ordered[:, 1] == ordered[:, -2]
    if undefined.any():  # On a constant path, a bound may have nothing to say.
        undefined &= np.isnan(ends_at(np.full(len(paths), centre), np.less_equal)[0])
    low, high = np.where(undefined, np.nan, ordered[paths, [centre - down, centre + up]])
    return low, high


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


def _furthest(holds: Callable[[Integers], Any], paths: int, stops: Integers) -> Integers:
    """For each path, how far a condition holds: from stop to stop, and then by halving."""
    good, bad = np.zeros(paths, np.int64), np.full(paths, stops[-1] + 1)
    while (bad - good > 1).any():
        following = stops.take(stops.searchsorted(good, "right"), mode="clip")
        tried = np.where(bad > stops[-1], following, (good + bad) // 2)
        held = holds(tried) | (tried == good)
        good, bad = np.where(held, tried, good), np.where(held, bad, tried)
    return good
