"""Is the mean shown to differ from a value, and what would it take for a theorem to show it?"""

import bisect
import math
from dataclasses import dataclass, replace

from ...sims.bounds.catalogue import theorem_for
from ...sims.bounds.evaluate import Applied, Interval
from ...sims.bounds.facts import MAX_ROWS, Decay, Facts
from ...sims.bounds.protocol import ROUNDING
from ...sims.bounds.sample_size import fewest_rows
from ..series.problems import rounded_up
from ..series.series import Series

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
    """The theorem that is narrowest at the value, given the asserted or else the fitted memory."""
    theorem_standing: str | None = None
    theorem_rows_needed: int | None = None


@dataclass(frozen=True)
class _Question:
    """A mean and a value, both moved to [0, 1].

    Only one theorem is asked: the narrowest at the value, in whose choice the data have no say.
    """

    mean: float
    value: float

    @property
    def gap(self) -> float:
        return abs(self.mean - self.value)

    def reach(self, theorem: Applied | None) -> float:
        """How far its interval goes toward the value."""
        if theorem is None or theorem.rows.step > 1:
            return math.inf
        low, high = theorem.at(self.mean).ends
        return (self.mean - low if self.value < self.mean else high - self.mean) + ROUNDING


def compare(
    value: float, series: Series, facts: Facts, recommended: Interval, stationary: bool
) -> Against:
    found, distance = Against(value, None), abs(series.mean - value)
    if recommended.low is not None and recommended.high is not None:
        found = Against(value, not recommended.low <= value <= recommended.high)
        reach = abs(series.mean - (recommended.low if value < series.mean else recommended.high))
        if not found.differs and reach < distance * math.sqrt(MAX_ROWS / series.n):
            found = replace(found, rows_needed=rounded_up(series.n * (reach / distance) ** 2 + 1))
    if not (series.within and series.bounded and stationary and distance):
        return found
    question = _Question(series.summary.mean.item(), (value - series.within.low) / series.span)
    bare = Facts(facts.n, facts.delta)

    def shown_with(**asserted: object) -> bool:
        return question.reach(theorem_for(bare.assuming(asserted), question.value)) <= question.gap

    slowest = bisect.bisect(_RATES, False, key=lambda rate: shown_with(beta=Decay("exp", rate)))
    longest = bisect.bisect(range(1, facts.n + 1), False, key=lambda h: not shown_with(window=h))
    rate = float(f"{_RATES[slowest]:.3g}") if slowest < len(_RATES) else None
    found = replace(found, slowest_rate=rate, longest_window=longest or None)
    return _with_rows_for_a_theorem(found, question, facts)


def _with_rows_for_a_theorem(found: Against, question: _Question, facts: Facts) -> Against:
    """The theorem is chosen for the rows in hand, or for more if all are vacuous on so few."""
    sizes = (min(facts.n * 100**power, MAX_ROWS) for power in range(7))
    theorems = (theorem_for(replace(facts, n=n), question.value) for n in sizes)
    if (chosen := next(filter(None, theorems), None)) is None:
        return found
    bound = chosen.bound

    def reach(n: int) -> float:
        return question.reach(Applied(bound, replace(facts, n=n)))

    rows = fewest_rows(reach, question.gap)
    if rows is not None and rows <= facts.n and reach(facts.n) > question.gap:
        rows = fewest_rows(reach, question.gap, facts.n + 1)  # more rows can give a wider interval
    if rows is None:
        return found
    return replace(
        found, theorem=bound.name, theorem_standing=chosen.standing, theorem_rows_needed=rows
    )
