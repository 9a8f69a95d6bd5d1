"""The mean of several series over the same times: a panel, or chains."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...generators.checks import Floats, InputError, Integers
from .. import estimators
from ..estimators.diagnostics import judge_length
from ..summary import Summary
from .auto import auto
from .critical import critical_value
from .declaration import declare
from .ends import Ends
from .evaluate import Applied, Interval, Range, facts_about, summarised
from .protocol import Bound

ALIKE = "stationary series, drawn at random, and much longer than the memory of any common shock"

LEAST_APART, LEAST_TIMES = 8, 40
"""The fewest series, and the fewest times, from which it is accepted that no shock is common.
Over fewer times a slow shock hardly moves, so no test can tell it from the mean."""

_SWEEPS = 40
_STRETCHES = 64
_BANDS = (4, 16, 64)  # the slowest cosines in which common shocks are looked for
_FALSE_SHOCK = 0.1


class Shocks(NamedTuple):
    """What the series show of shocks that are common to them."""

    share: float
    """Their share of the slow variation of the mean at each time."""
    excess: float
    """How many times as much that mean varies as it would without them: over all cosines or, if
    that is more, over the slowest."""
    found: bool
    """Whether a test finds them."""


class Parts(NamedTuple):
    """Where the error of the mean of all rows comes from."""

    over_time: Summary
    """One value for each time, with the mean of all rows. With no gaps, the mean of the series."""
    across: Summary
    """One value for each series: the jackknife's pseudo-value. With no gaps, the series' mean."""
    shocks: Shocks
    apart: bool
    """The times are too few for their memory, but the series are many and move independently.

    Then the interval rests on their spread.
    """


class Panel:
    """Which time and which series each row belongs to. Any series may lack any time."""

    def __init__(self, times: Integers, series: Integers) -> None:
        from scipy.sparse import csr_array

        self.times, self.series = (np.unique(x, return_inverse=True)[1] for x in (times, series))
        self.at_time, self.in_series = np.bincount(self.times), np.bincount(self.series)
        self.length, self.count = len(self.at_time), len(self.in_series)
        if self.count < 2:
            raise InputError("a panel needs at least two series")
        self.balanced = len(times) == self.length * self.count
        self.degrees = max(float(len(times) ** 2 / np.square(self.in_series).sum()) - 1, 1.0)
        """One less than the number of equally long series that these weigh as."""
        self._present = csr_array((np.ones(len(times)), (self.times, self.series)))
        self._stretches = min(_STRETCHES, self.length)
        self._cells = self.times * self._stretches // self.length * self.count + self.series

    def parts(self, summary: Summary) -> Parts:
        """For a summary of one path, which has every row."""
        if self not in summary.answers:
            summary.answers[self] = self._parts(summary)
        found: Parts = summary.answers[self]
        return found

    def _parts(self, summary: Summary) -> Parts:
        values, n, mean, sd = summary.standard[0], summary.n, summary.mean, summary.sd
        by_series = np.bincount(self.series, values)
        if self.balanced:
            at_times = np.bincount(self.times, summary.losses[0]) / self.count
        else:
            effects = self._time_effects(np.bincount(self.times, values), by_series)
            at_times = mean + sd * effects * self.at_time * self.length / n
        over_time = Summary(at_times[None], summary.estimand)
        across = Summary((mean + sd * by_series * (self.count - 1) / (n - self.in_series))[None])
        shocks = self._common_shocks(values - (by_series / self.in_series)[self.series])
        many = self.degrees + 1 >= LEAST_APART + 2 * estimators.skewness(across)[0] ** 2
        short = not over_time.sd[0] > 0 or judge_length(over_time).too_short
        apart = bool(short and many and self.length >= LEAST_TIMES and not shocks.found)
        return Parts(over_time, across, shocks, apart)

    def _time_effects(self, by_time: NDArray[Any], by_series: NDArray[Any]) -> Floats:
        """Least squares for value = shock of its time + level of its series, by backfitting.

        So a series that starts late is not taken for a break. Shocks are fitted first: what the
        sweeps cannot assign stays with them, where it widens the interval.
        """
        shocks = by_time / self.at_time
        for _ in range(_SWEEPS):
            levels = (by_series - self._present.T @ shocks) / self.in_series
            shocks, before = (by_time - self._present @ levels) / self.at_time, shocks
            if np.abs(shocks - before).max() < 1e-6:
                break
        return np.asarray(shocks)

    def _common_shocks(self, centred: Floats) -> Shocks:
        """In independent series, the power of a cosine in their sum, over the sum of its powers,
        has the law F(1, series - 1). Fisher's rule joins the cosines of a band.
        """
        from scipy import fft, special

        sums = np.bincount(self._cells, centred, self._stretches * self.count)
        cosines = fft.dct(sums.reshape(-1, self.count), axis=0, norm="ortho")[1:]
        joint, own = cosines.sum(axis=1) ** 2, self.count * cosines.var(axis=1, ddof=1)
        if not cosines.any():
            return Shocks(1.0, 1.0, found=False)
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = np.nan_to_num(joint / own, nan=1).clip(max=1e6)
            alone = np.fmin.reduce([own[:band].sum() / joint[:band].sum() for band in _BANDS])
        surprise = -2 * np.log(special.fdtrc(1, self.degrees, ratios).clip(1e-300))
        least = min(special.chdtrc(2 * len(surprise[:b]), surprise[:b].sum()) for b in _BANDS)
        found = bool(least < _FALSE_SHOCK / len(_BANDS))
        excess = max(1.0, *(float(ratios[:band].mean()) for band in (2, *_BANDS)))
        return Shocks(float(np.fmax(1 - alone, 0)), excess, found)

    def _reach_across(self, parts: Parts, delta: float) -> Floats:
        """Below and above the mean: Student's t, and up to twice that toward a long tail."""
        across, degrees, excess = parts.across, self.degrees, 1.0
        if parts.apart:  # the excess is known only as well as the times allow
            degrees, excess = min(degrees, self._stretches - 1), parts.shocks.excess
        reach = critical_value(delta, degrees) / math.sqrt(self.count - 1)
        lean = np.nan_to_num(estimators.skewness(across)) * min(reach, 1) * np.array([[-1], [1]])
        found: Floats = reach * math.sqrt(excess) * across.sd * (1 + lean).clip(1, 2)
        return found

    def bounds(self) -> tuple[Bound, Bound]:
        """For the mean of series like these, and for the mean of these very series.

        Each takes a summary of one path, which has every row.
        """

        @declare("asymptotic", "these very series, much longer than their memory", equal_tails=True)
        def over_time(summary: Summary, delta: float, bounded: bool) -> Ends:
            return auto(self.parts(summary).over_time, delta, bounded and self.balanced)

        @declare("asymptotic", ALIKE, equal_tails=True)
        def panel(summary: Summary, delta: float, bounded: bool) -> Ends:
            parts, mean = self.parts(summary), summary.mean
            reach = self._reach_across(parts, delta)
            if not parts.apart:
                in_time = np.abs(np.subtract(over_time(summary, delta, bounded), mean))
                share = np.where(np.isinf(in_time), 1, math.sqrt(parts.shocks.share))
                reach = np.maximum(np.hypot(reach, share * in_time), in_time)
            return mean - reach[0], mean + reach[1]

        return Bound(panel), Bound(over_time, label="auto")


def panel_interval(values: Floats, delta: float, within: Range | None = None) -> Interval:
    """The interval for the mean of several series, which are the columns of ``values``.

    NaN is a gap, and every other value has the same weight. It joins ``auto`` on the mean at each
    time, which allows for memory and common shocks, with a t interval on the means of the series,
    which allows for lasting differences between them. It is asymptotic.

    >>> noise = np.random.default_rng(1).normal(size=(500, 4))
    >>> low, high = panel_interval(noise + [0, 0, 0, 2], 0.05).ends
    >>> low < 0 and high > 2
    True
    """
    present = ~np.isnan(values)
    summary = summarised(values[present][None], within)
    bound, _ = Panel(*np.nonzero(present)).bounds()
    return Applied(bound, facts_about(summary, delta)).on(summary, within)[0]
