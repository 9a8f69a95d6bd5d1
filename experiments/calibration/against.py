"""Is the estimand shown to differ from a value, and what would it take for a theorem to show it?"""

import bisect
import functools
import math
from dataclasses import dataclass, replace

import numpy as np

from ...generators.checks import Floats
from ...sims.bounds.betting import foreseen
from ...sims.bounds.catalogue import is_betting, theorem_for
from ...sims.bounds.ends import ROUNDING
from ...sims.bounds.evaluate import Applied, Interval
from ...sims.bounds.facts import MAX_ROWS, Decay, Facts, Side
from ...sims.bounds.sample_size import fewest_rows
from ...sims.summary import Summary
from ..series.problems import rounded_up
from ..series.series import Series
from .p_value import ExactTest, Recipe, exact_test, p_value
from .question import Question

_RATES = [m * 10.0**power for power in range(-11, 0) for m in range(100, 1000)]
"""Three significant digits, from 1e-9 to 99.9."""
_SHARES = 2000  # values that stand for all the rows, when other numbers of rows are tried


@dataclass(frozen=True)
class Comparison:
    """How a calibration's estimate compares with a value.

    Counts of rows are totals, and suppose that the mean and the memory stay as they are. A series
    of such a length shows the difference about half the time. Whatever does not apply is None.

    Attributes
    ----------
    value : float
        The value that was given as ``against``.
    differs : bool or None
        Whether the recommended interval leaves the value out. None if there is no such interval.
    p_value : float or None
        The least delta at which it does so. It has that interval's standing.
    exact_test : ExactTest or None
        The binomial test, for rare events.
    rows_needed : int or None
        The rows for the recommended interval to leave the value out, if it does not yet.
    slowest_rate : float or None
        The least r for which a theorem leaves it out when beta(a) = exp(-r a).
    longest_window : int or None
        The longest window for which a theorem leaves it out.
    theorem : str or None
        The theorem for these losses and this value, given the asserted or else the fitted memory.
    theorem_standing : str or None
        Its standing, which is "heuristic" if the memory was fitted.
    theorem_rows_needed : int or None
        The rows that this theorem needs to leave the value out.

    Examples
    --------
    >>> import mixcover as mc
    >>> found = mc.calibrate([0] * 250, against=0.1, window=1).against
    >>> found.value, found.differs
    (0.1, True)
    """

    value: float
    differs: bool | None
    p_value: float | None = None
    exact_test: ExactTest | None = None
    rows_needed: int | None = None
    slowest_rate: float | None = None
    longest_window: int | None = None
    theorem: str | None = None
    theorem_standing: str | None = None
    theorem_rows_needed: int | None = None


@dataclass(frozen=True)
class _Claim:
    """Rows and a value, both moved to [0, 1].

    Only one theorem is asked, which the kind of loss and the value choose.
    """

    rows: Summary
    value: float

    @property
    def mean(self) -> float:
        return float(self.rows.mean.item())

    @property
    def gap(self) -> float:
        return abs(self.mean - self.value)

    @functools.cached_property
    def _spread(self) -> Floats:
        """The means of equal shares of the sorted rows."""
        sums, n = np.append(0, np.sort(self.rows.losses[0]).cumsum()), self.rows.n
        shares = np.interp(np.linspace(0, n, _SHARES + 1), np.arange(n + 1), sums)
        return np.asarray(np.diff(shares) * _SHARES / n).clip(0, 1)[None]

    def reach(self, theorem: Applied | None) -> float:
        """How far its interval goes toward the value, on these rows or on others like them."""
        if theorem is None or theorem.rows.step > 1:
            return math.inf
        if not is_betting(theorem):
            low, high = theorem.at(self.mean).ends
        elif theorem.facts.n == self.rows.n:
            low, high = np.ravel(theorem.ends(self.rows, None))
        else:
            low, high = np.ravel(foreseen(theorem, self._spread))
        return (self.mean - low if self.value < self.mean else high - self.mean) + ROUNDING


def compare(
    value: float, question: Question, facts: Facts, recipe: Recipe | None, recommended: Interval
) -> Comparison:
    found = Comparison(value, None, exact_test=exact_test(question, facts, value))
    if recipe is None:
        return found
    (low, high), estimate, n = recommended.ends, question.estimate, question.series.n
    differs = not low <= value <= high
    found = replace(found, differs=differs, p_value=p_value(question, recipe, value, differs))
    reach, distance = abs(estimate - (low if value < estimate else high)), abs(estimate - value)
    # More rows do not shrink the lasting differences between series.
    if differs or question.panel or not can_be_left_out(value, estimate, facts.side):
        return found
    if reach < distance * math.sqrt(MAX_ROWS / n):
        return replace(found, rows_needed=rounded_up(n * (reach / distance) ** 2 + 1))
    return found


def can_be_left_out(value: float, estimate: float, side: Side) -> bool:
    """Whether the value lies on a side of the estimate where the interval has an end."""
    return {"both": True, "upper": value > estimate, "lower": value < estimate}[side]


def with_theorems(found: Comparison, series: Series, facts: Facts) -> Comparison:
    """What it would take for a theorem to show that the mean of a stationary series differs."""
    value, within = found.value, series.within
    reachable = value != series.mean and can_be_left_out(value, series.mean, facts.side)
    if not (within and series.bounded and reachable):
        return found
    claim = _Claim(series.summary, (value - within.low) / series.span)
    bare = Facts(facts.n, facts.delta, side=facts.side, binary=facts.binary)

    def shown_with(**asserted: object) -> bool:
        return claim.reach(theorem_for(bare.assuming(asserted), claim.value)) <= claim.gap

    slowest = bisect.bisect(_RATES, False, key=lambda rate: shown_with(beta=Decay("exp", rate)))
    longest = bisect.bisect(range(1, facts.n + 1), False, key=lambda h: not shown_with(window=h))
    rate = float(f"{_RATES[slowest]:.3g}") if slowest < len(_RATES) else None
    found = replace(found, slowest_rate=rate, longest_window=longest or None)
    return _with_rows_for_a_theorem(found, claim, facts)


def _with_rows_for_a_theorem(found: Comparison, claim: _Claim, facts: Facts) -> Comparison:
    """The theorem is chosen for the rows in hand, or for more if all are vacuous on so few."""
    sizes = (min(facts.n * 100**power, MAX_ROWS) for power in range(7))
    theorems = (theorem_for(replace(facts, n=n), claim.value) for n in sizes)
    if (chosen := next(filter(None, theorems), None)) is None:
        return found
    bound = chosen.bound

    def reach(n: int) -> float:
        return claim.reach(Applied(bound, replace(facts, n=n)))

    rows = fewest_rows(reach, claim.gap)
    if reach(facts.n) <= claim.gap:
        rows = min(rows or facts.n, facts.n)
    elif rows is not None and rows <= facts.n:
        rows = fewest_rows(reach, claim.gap, facts.n + 1)  # more rows can give a wider interval
    if rows is None:
        return found
    return replace(
        found, theorem=bound.name, theorem_standing=chosen.standing, theorem_rows_needed=rows
    )
