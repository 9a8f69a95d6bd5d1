"""One family of intervals for differences, from which the set and the p-values are read.

Two kinds of difference are tested: each candidate from the baseline, and each from the winner. The
data choose the winner, so the second kind must hold for every pair. A candidate is in the
confidence set unless one of those intervals shows it to be worse, and so the three always agree.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np

from ...generators.checks import Floats
from .. import estimators
from ..bounds.auto import auto
from ..bounds.evaluate import Applied, Interval, Range, facts_about, summarised
from ..bounds.panel import Panel
from ..bounds.protocol import Bound
from ..summary import Summary
from . import ladder
from .levels import Family, Rotations
from .means import differences, paired

Found = TypeVar("Found", bound=Interval)

BASELINE_SHARE = 0.8
"""The share of delta for the differences from the baseline. The other pairs have the rest."""


@dataclass(frozen=True, kw_only=True)
class Difference(Interval):
    """A candidate's mean minus the baseline's."""

    p_value: float | None = None
    """Two-sided, and adjusted as the interval is: it is below delta just if that leaves out 0."""


class Verdict(NamedTuple):
    """What one block of rows shows of each candidate."""

    risks: list[Interval]
    differences: list[Difference]
    p_values: Floats
    """The candidates whose p-value is at least delta cannot be told from the best."""
    level: float
    """The delta of each single difference from the baseline."""


@dataclass(frozen=True)
class Judge:
    """What is settled before any block is judged. It does not matter which way is better."""

    delta: float
    within: Range | None = None
    memory: float = 1.0
    """Rows are known to be linked over so many. A block needs six times as many."""
    seed: int = 0
    unfit: Callable[[Floats], bool] = lambda path: False
    """Whether a path over time can carry no interval. It then gets the whole range."""
    panel: Panel | None = None
    """The time and series of each row, if there are several series."""

    def after_search(self, values: Floats, winner: int, baseline: int) -> Verdict:
        """Intervals that hold for all candidates at once, on the rows that chose the ``winner``."""
        count, deltas = len(values), ladder.rungs(self.delta)
        others = np.delete(np.arange(count), baseline)
        versus, pairs, risks = self._families(values, differences(values[others], values[baseline]))
        share = BASELINE_SHARE if count > 2 else 1.0
        levels = versus.levels(share * deltas)
        found = self._differences(paired(values[others], values[baseline]), levels)
        found.insert(baseline, self._itself(found[0]))
        found = _held_to_the_winner(found, winner, self.delta)

        p_values = np.array([1.0 if _ahead(d, found[winner]) else d.p_value for d in found], float)
        rest = others[others != winner]
        if winner != baseline and len(rest):
            trailing = paired(values[rest], values[winner])
            beaten = self._ladder(trailing, pairs.levels((1 - share) * deltas)).p_values()
            p_values[rest] = np.minimum(p_values[rest], beaten)
        p_values[baseline], p_values[winner] = found[winner].p_value, 1.0

        own = self._risks(values, risks.levels(np.array([self.delta])).item())
        own = [
            _reaching(each, *own[winner].ends) if p_value >= self.delta else each
            for each, p_value in zip(own, p_values, strict=True)
        ]
        return Verdict(own, found, p_values, levels[deltas == self.delta].item())

    def fixed_in_advance(self, values: Floats) -> tuple[list[Interval], Difference]:
        """Each mean, and the first minus the last, on rows that had no say in choosing them."""
        (found,) = self._differences(paired(values[:1], values[-1]), ladder.rungs(self.delta))
        return self._risks(values, self.delta), found if len(values) > 1 else self._itself(found)

    def over_time(self, path: Floats) -> Floats | None:
        """The series that an interval for ``path`` rests on. A wide, short panel rests on none."""
        if self.panel is None:
            return path
        parts = self.panel.parts(Summary(path[None]))
        return None if parts.apart else parts.over_time.losses[0]

    @property
    def _bound(self) -> Bound:
        return self.panel.bounds()[0] if self.panel else Bound(auto)

    def _families(self, values: Floats, behind: Floats) -> tuple[Family, Family, Family]:
        """The differences from the baseline, the other pairs, and the means themselves.

        Candidates that move together over time may still differ from one series to the next, so a
        panel takes no credit for their correlation.
        """
        if self.panel:
            return Family(len(behind)), Family(math.comb(len(behind), 2)), Family(len(values))
        turned = Rotations(behind, self.memory, self.seed)
        own = Rotations(values, self.memory, self.seed)
        return turned.singly(), turned.in_pairs(), own.singly()

    def _refused(self, paths: Floats) -> list[bool]:
        least = estimators.LEAST_N_EFF * self.memory
        return [
            path is not None and (len(path) < least or self.unfit(path))
            for path in map(self.over_time, paths)
        ]

    def _ladder(self, paths: Floats, levels: Floats) -> ladder.Ladder:
        deltas = ladder.rungs(self.delta)
        if self.panel:
            found = ladder.across_series(paths, deltas, levels, self.panel)
        else:
            plain = ladder.look_plain(paths) & (self.memory <= 1) & (levels < deltas).any()
            found = ladder.simultaneous(paths, deltas, levels, plain)
        refused = self._refused(paths)
        found.low[:, refused], found.high[:, refused] = -math.inf, math.inf
        return found

    def _differences(self, paths: Floats, levels: Floats) -> list[Difference]:
        found, span = self._ladder(paths, levels), self.within.span if self.within else math.inf
        name, said = self._bound.name, self._bound.declaration
        columns = np.column_stack([found.mean, *found.ends(self.delta), found.p_values()])
        return [
            Difference(
                mean=mean, low=max(low, -span), high=min(high, span), p_value=p_value,
                half_width=(high - low) / 2 if high - low < math.inf else None, name=name,
                standing=said.standing, assumption=said.assumption, rows=paths.shape[1],
            )
            for mean, low, high, p_value in columns.tolist()
        ]  # fmt: skip

    @staticmethod
    def _itself(like: Difference) -> Difference:
        return replace(like, mean=0.0, low=0.0, high=0.0, half_width=0.0, p_value=1.0)

    def _risks(self, values: Floats, level: float) -> list[Interval]:
        found = []
        for batch in np.split(values, len(values) if self.panel else 1):
            summary = summarised(batch, self.within)
            found += Applied(self._bound, facts_about(summary, level)).on(summary, self.within)
        low, high = self.within[:2] if self.within else (-math.inf, math.inf)
        means, refused = values.mean(axis=1).tolist(), self._refused(values)
        return [
            replace(_reaching(each, high, low) if unfit else each, mean=mean)
            for each, mean, unfit in zip(found, means, refused, strict=True)
        ]


def _ahead(each: Difference, winner: Difference) -> bool:
    """Whether a candidate lies on the winner's side of the baseline."""
    return bool(np.sign(each.mean or 0) * np.sign(winner.mean or 0) > 0)


def _held_to_the_winner(found: list[Difference], winner: int, delta: float) -> list[Difference]:
    """No lesser candidate is said to beat the baseline more surely than the winner does."""
    least = found[winner].p_value or 0.0
    return [
        replace(_reaching(each, 0, 0) if least >= delta else each, p_value=least)
        if _ahead(each, found[winner]) and (each.p_value or 0.0) < least
        else each
        for each in found
    ]


def _reaching(found: Found, low: float, high: float) -> Found:
    """``found``, widened until it starts by ``high`` and ends no sooner than ``low``."""
    ends = min(found.ends[0], high), max(found.ends[1], low)
    if ends == found.ends:
        return found
    return replace(found, low=ends[0], high=ends[1], half_width=None)
