"""Intervals for many means on a ladder of deltas. A p-value is the delta at which one reaches 0."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...generators.checks import Floats
from .. import estimators
from ..bounds.asymptotic import ewc
from ..bounds.auto import auto
from ..bounds.critical import critical_value
from ..bounds.ends import Ends
from ..bounds.panel import Panel
from ..estimators.cosines import binned_powers
from ..summary import Summary

Mask = NDArray[np.bool_]

LEAST_P = 1e-6
_RUNGS = (0.9, 0.5, 0.2, 0.1, 0.05, 0.01, 1e-3, 1e-4, 1e-5, LEAST_P)

_MEMORY_LEVEL = 0.01
"""How often, at each scale, independent rows seem to have memory."""

_MOST_SKEW = 0.025
"""The skewness of a mean up to which Student's tails serve."""


def rungs(delta: float) -> Floats:
    """The deltas of the ladder, falling."""
    return np.unique([*_RUNGS, delta])[::-1]


class Ladder(NamedTuple):
    """``low`` and ``high`` have a row for each of the falling ``deltas``, and a column a path."""

    deltas: Floats
    mean: Floats
    low: Floats
    high: Floats

    def ends(self, delta: float) -> Ends:
        (rung,) = np.flatnonzero(self.deltas == delta)
        return self.low[rung], self.high[rung]

    def p_values(self) -> Floats:
        """Two-sided, and below a delta of the ladder just where its interval leaves out 0.

        Between two rungs the reach of an interval is taken to be linear in the normal quantile.
        """
        from scipy.special import ndtr

        size, paths = np.abs(self.mean), np.arange(len(self.mean))
        reach = np.where(self.mean < 0, self.high - self.mean, self.mean - self.low)
        reach = np.vstack([np.zeros_like(size), reach, np.full_like(size, np.inf)])
        deltas = np.r_[1.0, self.deltas, self.deltas[-1] / 2]
        passed = np.logical_or(self.high < 0, self.low > 0).sum(axis=0)
        near, far = reach[passed, paths], reach[passed + 1, paths]
        part = np.divide(size - near, far - near, out=np.zeros_like(size), where=far > near)
        scores = critical_value(deltas)
        found = 2 * ndtr(-scores[passed] - part * (scores[passed + 1] - scores[passed]))
        most = np.where(passed > 0, np.nextafter(deltas[passed], 0), 1.0)
        return np.asarray(np.clip(found, deltas[passed + 1], most))


def _climb(mean: Floats, deltas: Floats, ends_at: Callable[[int], Ends]) -> Ladder:
    """The ladder whose rungs are ``ends_at(0)``, ..., each widened to hold those before it."""
    low, high = np.stack([ends_at(rung) for rung in range(len(deltas))], axis=1)
    low, high = np.minimum.accumulate(low), np.maximum.accumulate(high)
    return Ladder(deltas, mean, np.minimum(low, mean), np.maximum(high, mean))


def simultaneous(paths: Floats, deltas: Floats, levels: Floats, plain: Mask) -> Ladder:
    """``auto`` at ``levels``, for the means of ``paths``.

    Far in its tails, ``auto`` pays dearly for memory that it cannot rule out. So the paths that are
    marked ``plain`` get ``ewc`` there, though never less than ``auto`` at the delta itself.
    """
    groups = [(rows, Summary(paths[rows])) for rows in (~plain, plain) if rows.any()]

    def ends_at(rung: int) -> Ends:
        low, high = np.empty((2, len(paths)))
        for rows, summary in groups:
            if rows is plain:
                sharp, alone = ewc(summary, levels[rung]), auto(summary, deltas[rung], False)
                low[rows], high[rows] = np.fmin(sharp[0], alone[0]), np.fmax(sharp[1], alone[1])
            else:
                low[rows], high[rows] = _at_least_typical(
                    summary, auto(summary, levels[rung], False)
                )
        return low, high

    return _climb(paths.mean(axis=1), deltas, ends_at)


def _at_least_typical(summary: Summary, ends: Ends) -> Ends:
    """No interval reaches fewer standard deviations than the median one does.

    Among many paths with a long memory, it is those that hide it by chance whose intervals miss.
    """
    (low, high), mean, sd = ends, summary.mean, summary.sd
    if (known := np.isfinite(high - low) & (sd > 0)).sum() < 2:
        return ends
    reach = sd * np.median(np.minimum(mean - low, high - mean)[known] / sd[known])
    return np.minimum(low, mean - reach), np.maximum(high, mean + reach)


def across_series(paths: Floats, deltas: Floats, levels: Floats, panel: Panel) -> Ladder:
    """The interval of a ``panel`` at ``levels``, for paths that each have all of its rows."""
    bound, summaries = panel.bounds()[0].function, [Summary(path[None]) for path in paths]

    def ends_at(rung: int) -> Ends:
        low, high = np.hstack([bound(summary, levels[rung], False) for summary in summaries])
        return low, high

    return _climb(paths.mean(axis=1), deltas, ends_at)


def look_plain(paths: Floats) -> Mask:
    """Which paths show neither skew nor memory. None does, if most of them show memory.

    Memory is an excess of power in the slowest 4, 16, 64, ... cosines, or in the slower half. Among
    many paths with a faint memory some would hide it by chance, so the others are asked too.
    """
    from scipy.special import chdtri

    summary = Summary(paths)
    varies, half = summary.sd > 0, max(summary.n // 2, 1)
    counts = np.array([4**power for power in range(1, 32) if 4**power < half] + [half])
    sums = binned_powers(summary.scaled, np.append(0, counts)).cumsum(axis=0).T
    # The powers are shares of a fixed total, so their sums vary less than chi-squares do.
    excess = (chdtri(counts, _MEMORY_LEVEL) - counts) * np.sqrt(1 - counts / summary.n)
    white = varies & (sums <= counts + excess).all(axis=1)
    even = np.abs(estimators.skewness(summary)) <= _MOST_SKEW * np.sqrt(summary.n)
    return np.asarray(white & even & (2 * white.sum() > varies.sum()))
