"""Is the mean shown to differ from a value, and what would it take for a theorem to show it?"""

import bisect
import math
from dataclasses import dataclass, replace

import numpy as np

from ...sims.bound import ROUNDING, Bound, NotApplicableError
from ...sims.bounds import built_in
from ...sims.facts import MAX_ROWS, Decay, Facts
from ...sims.sample_size import fewest_rows
from .intervals import Interval
from .problems import rounded_up
from .series import Series

_THEOREMS = [Bound(built_in()[k]) for k in ("window-kl", "spectral-kl", "moment", "blocking-kl")]
_RATES = [m * 10.0**power for power in range(-11, 0) for m in range(100, 1000)]
"""Three significant digits, from 1e-9 to 99.9."""


@dataclass(frozen=True)
class Against:
    """Counts of rows are totals, and suppose that the mean and the memory stay as they are."""

    value: float
    differs: bool | None
    """Whether the recommended interval leaves the value out. None if there is no such interval."""
    rows_needed: int | None = None
    """For the recommended interval to leave it out, if it does not yet."""
    slowest_rate: float | None = None
    """The least r for which a theorem leaves it out when beta(a) = exp(-r a)."""
    longest_window: int | None = None
    """The longest window for which a theorem leaves it out."""
    theorem: str | None = None
    """The theorem that needs the fewest rows, given the asserted or else the fitted memory."""
    theorem_standing: str | None = None
    theorem_rows_needed: int | None = None


@dataclass(frozen=True)
class _Question:
    """A mean and a value, both moved to [0, 1].

    Each theorem leaves the value out once the mean of all rows is past a point that the data do not
    move. So trying several theorems costs nothing.
    """

    mean: float
    value: float

    def reach(self, bound: Bound, facts: Facts) -> float:
        """How far the interval goes toward the value. Rows that it drops may hold anything."""
        try:
            rule = bound.rule(facts)
        except NotApplicableError:
            return math.inf
        kept = len(rule.rows or range(facts.n)) / facts.n
        low, high = rule.limits(np.clip((self.mean - np.array([1 - kept, 0])) / kept, 0, 1))
        reach = self.mean - low[0] if self.value < self.mean else high[1] - self.mean
        return float(reach) + ROUNDING

    @property
    def gap(self) -> float:
        return abs(self.mean - self.value)

    def shown(self, facts: Facts) -> bool:
        return any(self.reach(bound, facts) <= self.gap for bound in _THEOREMS)

    def rows_for(self, bound: Bound, facts: Facts) -> int | None:
        return fewest_rows(lambda n: self.reach(bound, replace(facts, n=n)), self.gap)


def compare(
    value: float, series: Series, facts: Facts, recommended: Interval, stationary: bool
) -> Against:
    found, distance = Against(value, None), abs(series.mean - value)
    if recommended.low is not None and recommended.high is not None:
        found = Against(value, not recommended.low <= value <= recommended.high)
        reach = abs(series.mean - (recommended.low if value < series.mean else recommended.high))
        if not found.differs and reach < distance * math.sqrt(MAX_ROWS / series.n):
            found = replace(found, rows_needed=rounded_up(series.n * (reach / distance) ** 2 + 1))
    if not (series.bounded and stationary and distance):
        return found
    question = _Question(series.summary.mean.item(), (value - series.low) / series.span)
    bare = Facts(facts.n, facts.delta)
    slowest = bisect.bisect(
        _RATES, False, key=lambda rate: question.shown(replace(bare, beta=Decay("exp", rate)))
    )
    longest = bisect.bisect(
        range(1, facts.n + 1), False, key=lambda h: not question.shown(replace(bare, window=h))
    )
    return replace(
        _with_rows_for_a_theorem(found, question, facts),
        slowest_rate=float(f"{_RATES[slowest]:.3g}") if slowest < len(_RATES) else None,
        longest_window=longest or None,
    )


def _with_rows_for_a_theorem(found: Against, question: _Question, facts: Facts) -> Against:
    """What the user asserts comes before what was fitted."""
    for standing in ("theorem", "heuristic"):
        bounds = [bound for bound in _THEOREMS if bound.standing(facts) == standing]
        needed = [(question.rows_for(bound, facts), bound.name) for bound in bounds]
        if reached := [(rows, name) for rows, name in needed if rows]:
            rows, name = min(reached)
            return replace(found, theorem=name, theorem_standing=standing, theorem_rows_needed=rows)
    return found
