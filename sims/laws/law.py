"""The exact law of the mean loss, and what it says about an interval."""

import bisect
import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ...generators.checks import Floats, InputError, number
from ..bounds.ends import ROUNDING, Limits, Rule, Width, missed
from .counts import FLOOR, UNDERFLOW, Approximation, Counts, Enough
from .tilting import TINY

MAX_AVERAGED = 10**7
"""Beyond this many rows, rounding alone would take the sixth digit."""

DEPTHS = (TINY, 1e-50, 1e-120, UNDERFLOW)
"""A ``Limits`` function is evaluated outward in stages, which leave out these probabilities."""

_settled: Enough = operator.attrgetter("settled")


class NoLawError(InputError):
    """The ``InputError`` for an exact law that is not known, or would cost more than the budget.

    Examples
    --------
    >>> import mixcover as mc
    >>> try:
    ...     mc.exact_law(mc.Renewal(3), 100)
    ... except mc.NoLawError:
    ...     print("simulate instead")
    simulate instead
    """


class TooCostlyError(NoLawError):
    """The exact law would cost more than the budget."""


def check_cost(seconds: float, budget: float) -> None:
    if seconds > budget:
        raise TooCostlyError(
            f"the exact law is too costly: at least {seconds:.2g} s of work, "
            f"against a budget of {budget:g} s"
        )


class Law:
    """The exact distribution of a mean of losses on a grid, as ``exact_law`` returns it.

    An answer has six significant digits, or it is NaN. A probability is 0 only if the event is
    impossible, and NaN if it is positive but below 1e-300. Answers share their work, yet none
    depends on what was asked before.

    Attributes
    ----------
    n : int
        The number of rows that are averaged.
    risk : float
        The true mean loss.
    means : ndarray
        The grid of values of the mean, from 0 to 1.
    pmf : ndarray
        The probability of each of ``means``. In this array, those below 1e-300 are 0.

    Examples
    --------
    >>> import mixcover as mc
    >>> law = mc.exact_law(mc.Bernoulli(0.5), 4)
    >>> law.means.tolist(), law.pmf.round(4).tolist()
    ([0.0, 0.25, 0.5, 0.75, 1.0], [0.0625, 0.25, 0.375, 0.25, 0.0625])
    """

    def __init__(self, levels: Iterator[Counts], step: int, risk: float | None) -> None:
        self._step = step
        self._pending = levels
        self._levels = [next(levels)]
        if not self._levels[0].chain.exact:
            self._levels.append(next(levels))
        self._counts = self._levels[-1]
        self.n, self.top = self._counts.n, self._counts.top
        """The mean is a multiple of 1 / ``top``, which is n for 0/1 losses."""
        self.risk = self._counts.chain.risk if risk is None else float(risk)
        self._evaluated: tuple[Limits, range, Floats] | None = None

    def __repr__(self) -> str:
        return f"Law(n={self.n}, risk={self.risk:.6g})"

    @property
    def means(self) -> Floats:
        """The values s / top that the mean can take, for s = 0..top."""
        return np.arange(self.top + 1) / self.top

    @functools.cached_property
    def pmf(self) -> Floats:
        """The probability of each of ``means``. In this array, those below 1e-300 are 0."""
        found = self._ask(Counts.pmf, _settled)
        pmf = np.where(found.negligible, 0.0, np.where(found.accurate, found.value, np.nan))
        pmf.flags.writeable = False
        return pmf

    def at_most(self, mean: float) -> float:
        """Give the lower tail of the mean loss.

        Parameters
        ----------
        mean : float
            The end of the tail, which is included.

        Returns
        -------
        float
            The probability that the mean loss is at most this.

        Examples
        --------
        >>> import mixcover as mc
        >>> round(mc.exact_law(mc.Bernoulli(0.5), 4).at_most(0.25), 4)
        0.3125
        """
        stop = math.floor((min(max(number("mean", mean), -1), 1) + ROUNDING) * self.top) + 1
        return self._probability([range(stop)])

    def at_least(self, mean: float) -> float:
        """Give the upper tail of the mean loss.

        Parameters
        ----------
        mean : float
            The end of the tail, which is included.

        Returns
        -------
        float
            The probability that the mean loss is at least this.

        Examples
        --------
        >>> import mixcover as mc
        >>> round(mc.exact_law(mc.Bernoulli(0.5), 4).at_least(1), 4)
        0.0625
        """
        start = math.ceil((min(max(number("mean", mean), 0), 2) - ROUNDING) * self.top)
        return self._probability([range(start, self.top + 1)])

    def miss(self, rule: Rule | float) -> float:
        """Give the probability that an interval leaves out the risk, or is undefined.

        Parameters
        ----------
        rule : float, Width or Limits
            A half-width or another interval, around the mean of this law's rows.

        Returns
        -------
        float
            The probability. A risk that lies on an end of the interval is covered.

        Examples
        --------
        >>> import mixcover as mc
        >>> round(mc.exact_law(mc.Bernoulli(0.5), 4).miss(0.25), 4)
        0.125
        """
        return self._digits(*self._missing(rule))

    def miss_at_most(self, rule: Rule | float) -> float:
        """Give an upper bound on ``miss`` that is never NaN.

        Parameters
        ----------
        rule : float, Width or Limits
            A half-width or another interval, around the mean of this law's rows.

        Returns
        -------
        float
            The bound. It agrees with ``miss`` to six digits wherever that is not NaN.

        Examples
        --------
        >>> import mixcover as mc
        >>> mc.exact_law(mc.Bernoulli(0.5), 10_000).miss_at_most(0.4) < 1e-299
        True
        """
        found, runs = self._missing(rule)
        if self._digits(found, runs) == 0:
            return 0.0
        return min(1.0, max(FLOOR, float(found.value + found.error)))

    def tightest(self, delta: float) -> float:
        """Find the smallest fixed half-width that covers.

        Parameters
        ----------
        delta : float
            The most that the miss probability may be, strictly between 0 and 1.

        Returns
        -------
        float
            The half-width.

        Examples
        --------
        >>> import mixcover as mc
        >>> round(mc.exact_law(mc.Bernoulli(0.5), 100).tightest(0.05), 4)
        0.1
        """
        level = number("delta", delta, 0, 1, strict=True) * (1 + 1e-10)  # An exact tie covers.

        def decided(found: Approximation) -> bool:
            return bool(abs(found.value - level) > found.error)

        @functools.cache
        def covers(half_width: float) -> bool | None:
            runs = self._outside(half_width)
            found = self._mass(runs, decided)
            if decided(found) or found.error < 1e-10 * found.value:
                return bool(found.value <= level)
            return self._counts.impossible(runs) or None

        def reach(count: int) -> float:
            return abs(count / self.top - self.risk)

        # Search the means above the risk; one mean below it lies between two of those.
        centre = self.top * self.risk
        counts = range(math.ceil(centre), 2 * self.top + 2)
        above = counts[bisect.bisect(counts, False, key=lambda s: covers(reach(s)) is True)]
        mirror = round(2 * centre - above)
        near = [s for s in (mirror, mirror + 1, above - 1) if s >= 0]
        for width in sorted(map(reach, [*near, above])):
            if covers(width) is not False:
                break
        return width if covers(width) else math.nan

    def mean_half_width(self, rule: Rule | float) -> float:
        """Give the mean half-width of the finite intervals, before clipping.

        The rarest means, with a probability of 2e-17 in all, are not looked at.

        Parameters
        ----------
        rule : float, Width or Limits
            A half-width or another interval, around the mean of this law's rows.

        Returns
        -------
        float
            The mean half-width. It is infinite if most intervals are not finite.

        Examples
        --------
        >>> import mixcover as mc
        >>> rule = mc.Limits(lambda mean: (0.8 * mean, 1.2 * mean))
        >>> round(mc.exact_law(mc.Bernoulli(0.5), 100).mean_half_width(rule), 4)
        0.1
        """
        self._check_rows(rule)
        if not isinstance(rule, Limits):
            return _half_width(rule)
        counts = self._counts.bulk(TINY)
        low, high = self._ends(rule, counts)
        defined = ~(np.isnan(low) | np.isnan(high))
        finite = np.isfinite(low) & np.isfinite(high)
        endless, bounded = (_runs(marked, counts) for marked in (defined & ~finite, finite))
        if endless and self._mass(endless, _settled).value > self._mass(bounded, _settled).value:
            return math.inf
        widths = np.zeros(len(counts))
        widths[finite] = np.maximum(high[finite] - low[finite], 0) / 2
        total, share = (
            self._ask(functools.partial(Counts.expectation, counts=counts, weights=w), _settled)
            for w in (widths, 1.0 * finite)
        )
        if not (total.accurate and share.accurate and share.value > 1e-9):
            return math.nan
        return float(total.value / share.value)

    def _check_rows(self, rule: Rule | float) -> None:
        rows = getattr(rule, "rows", None)
        if rows is not None and (len(rows) != self.n or (self.n > 1 and rows.step != self._step)):
            raise InputError(
                f"the rule averages the rows {rows}, and this law does not: "
                "use exact_law(process, n, rows=rule.rows)"
            )

    def _ask(self, question: Callable[[Counts], Approximation], enough: Enough) -> Approximation:
        """Put a question to the exact chain, or to ever finer ones until two of them agree."""
        found = coarse = question(self._levels[0])
        if self._levels[0].chain.exact:
            return found
        for level in itertools.count(1):
            if level == len(self._levels):
                try:
                    self._levels.append(next(self._pending))
                except (NoLawError, StopIteration):
                    break
            fine = question(self._levels[level])
            error = fine.error + coarse.error + abs(fine.value - coarse.value)
            found = Approximation(fine.value, error)
            if enough(found) or not (enough(fine) or fine.settled):
                break
            coarse = fine
        return found

    def _mass(self, runs: Sequence[range], enough: Enough) -> Approximation:
        if sum(map(len, runs)) in (0, self.top + 1):
            return Approximation(float(any(runs)), 0.0)
        return self._ask(lambda counts: counts.mass([run for run in runs if run], enough), enough)

    def _probability(self, runs: Sequence[range]) -> float:
        return self._digits(self._mass(runs, _settled), runs)

    def _digits(self, found: Approximation, runs: Sequence[range]) -> float:
        if found.accurate and (found.value >= FLOOR or found.error == 0):
            return min(1.0, float(found.value))
        runs = [run for run in runs if run]
        return 0.0 if found.value <= found.error and self._counts.impossible(runs) else math.nan

    def _outside(self, half_width: float) -> list[range]:
        """The counts at which an interval of this half-width misses."""

        def side(count: int) -> int:
            mean = count / self.top
            out = missed(mean - half_width, mean + half_width, self.risk, mean)  # type: ignore[arg-type]
            return (1 if mean > self.risk else -1) if out else 0

        def first_past(mark: int, mean: float) -> int:
            near = int(min(max(mean, 0), 1) * self.top)
            start, stop = max(near - 1, 0), min(near + 2, self.top + 1)
            return bisect.bisect(counts, mark, start, stop, key=side)

        counts = range(self.top + 1)
        low, high = first_past(-1, self.risk - half_width), first_past(0, self.risk + half_width)
        return [run for run in (counts[:low], counts[high:]) if run]

    def _missing(self, rule: Rule | float) -> tuple[Approximation, list[range]]:
        """The probability of a miss, and the counts that may give one."""
        self._check_rows(rule)
        everything = range(self.top + 1)
        if not isinstance(rule, Limits):
            width = _half_width(rule)
            runs = [everything] if math.isnan(width) else self._outside(width)
            return self._mass(runs, _settled), runs
        for depth in (*DEPTHS, 0):
            counts = self._counts.bulk(depth) if depth else everything
            low, high = self._ends(rule, counts)
            out = missed(low, high, self.risk, np.arange(counts.start, counts.stop) / self.top)
            runs = _runs(out | np.isnan(low) | np.isnan(high), counts)
            value, error = self._mass(runs, _settled)
            found = Approximation(value, error + 2 * depth * (counts != everything))
            if counts == everything or 2 * depth < 1e-9 * (value + error):
                break
        return found, [everything[: counts.start], *runs, everything[counts.stop :]]

    def _ends(self, rule: Limits, counts: range) -> Floats:
        """Low and high ends at ``counts``. Those of the latest rule are computed only once."""
        if self._evaluated is None or self._evaluated[0] is not rule:
            self._evaluated = rule, counts[:0], np.empty((2, 0))
        _, known, ends = self._evaluated
        before, after = (
            np.stack(rule.limits(np.arange(start, stop) / self.top))
            if start < stop
            else ends[:, :0]
            for start, stop in ((counts.start, known.start), (known.stop, counts.stop))
        )
        known = range(min(counts.start, known.start), max(counts.stop, known.stop))
        ends = np.hstack([before, ends, after])
        self._evaluated = rule, known, ends
        return ends[:, counts.start - known.start : counts.stop - known.start]


def _half_width(rule: Width | float) -> float:
    width = rule.half_width if isinstance(rule, Width) else rule
    if isinstance(width, float) and not width < math.inf:
        return float(width)
    return number("the half-width", width, 0)


def _runs(marked: Any, counts: range) -> list[range]:
    """The marked ``counts``, as runs of consecutive ones."""
    edges = np.flatnonzero(np.diff(marked, prepend=False, append=False)) + counts.start
    return [range(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]
