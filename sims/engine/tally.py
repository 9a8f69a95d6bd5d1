"""What is kept of the replicates: exact numbers, which no order of merging can change."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...generators.checks import Floats, Integers
from ...generators.estimand import RISK, Estimand
from ...generators.numerics.jit import for_reading, kernel
from ..bounds.ends import tolerance
from ..bounds.facts import Side
from .histogram import Histogram
from .sums import Sums

LEAST_EXPECTED_MISSES = 5
"""With fewer than this many misses expected, a simulation cannot say what would just cover."""


@dataclass(frozen=True, eq=False)
class Scores:
    """The estimates of some replicates and their targets, each pair with how often it came up."""

    estimates: Floats
    targets: Floats | float
    weights: Integers
    first: int
    """The number of the first replicate."""
    in_order: Floats
    """Every replicate's estimate."""
    tail: Histogram
    errors: Sums
    near: Floats
    """The ``tolerance`` of each estimate."""
    side: Side

    @classmethod
    def of(
        cls,
        estimates: Floats,
        targets: Floats | float,
        first: int,
        delta: float,
        *,
        pool: bool,
        side: Side = "both",
    ) -> "Scores":
        """Scores for any level up to ``delta``.

        With ``pool``, equal estimates are kept once: 0/1 losses have few distinct ones.
        """
        if pool and np.ndim(targets) == 0 and _has_ties(estimates):
            distinct, weights = np.unique(estimates, return_counts=True)
        else:
            distinct, weights = estimates, np.ones(len(estimates), np.int64)
        errors, near = distinct - targets, tolerance(distinct, targets)
        sizes = np.abs(errors) if side == "both" else errors if side == "lower" else -errors
        sizes = sizes - near
        sizes[np.isnan(sizes)] = np.inf
        tail = Histogram.of(sizes, weights, delta * len(estimates))
        sums = Sums.of(errors, weights)
        return cls(distinct, targets, weights, first, estimates, tail, sums, near, side)

    def first_with(self, marked: Any) -> int:
        """The number of the first replicate whose entry is ``marked``."""
        if self.estimates is not self.in_order:
            early = marked[self.estimates.searchsorted(self.in_order[:256])]  # a short cut
            marked = early if early.any() else np.isin(self.in_order, self.estimates[marked])
        return self.first + int(marked.argmax())


def _has_ties(estimates: Floats) -> bool:
    early = np.sort(estimates[:256])
    return bool((early[1:] == early[:-1]).any())


@dataclass(frozen=True, eq=False)
class Kept:
    """Each replicate's low end, high end, estimate and, if it varies, target.

    ``pieces`` has them as rows, under the number of each piece's first replicate. They are large,
    so each is stored once, apart from the ``state``, and is then None.
    """

    pieces: Mapping[int, Floats | None] = field(default_factory=dict)

    def __add__(self, other: "Kept") -> "Kept":
        return Kept({**self.pieces, **other.pieces})

    def state(self) -> list[int]:
        return list(self.pieces)

    @classmethod
    def from_state(cls, state: list[int]) -> "Kept":
        return cls(dict.fromkeys(state))


@dataclass(frozen=True, eq=False)
class Tally:
    """The outcome of one interval, or of one measure, over some replicates."""

    reps: int = 0
    misses: int = 0
    undefined: int = 0
    vacuous: int = 0
    first_miss: int = -1
    values: Sums = field(default_factory=Sums)
    """The half-widths of an interval, or the values of a measure."""
    errors: Sums = field(default_factory=Sums)
    tail: Histogram = field(default_factory=Histogram)
    """The largest errors."""
    widths: Histogram = field(default_factory=Histogram)
    too_low: int = 0
    too_high: int = 0
    """Misses by side. Where these do not add up to ``misses``, the sides were not counted."""
    kept: Kept = field(default_factory=Kept)

    @classmethod
    def of_intervals(
        cls,
        low: Floats,
        high: Floats,
        scores: Scores,
        delta: float,
        estimand: Estimand = RISK,
        *,
        widths: Floats | None = None,
    ) -> "Tally":
        """Of intervals that are cut to their side. Fixed half-``widths`` need no counting."""
        weights, reps, targets = scores.weights, len(scores.in_order), scores.targets
        miss = np.empty(len(weights), bool)
        varying = isinstance(targets, np.ndarray) and targets.ndim > 0
        misses, too_low, undefined, vacuous = _count(
            for_reading(low),
            for_reading(high),
            0.0 if varying else float(targets),
            for_reading(targets) if varying else None,
            for_reading(scores.near),
            weights,
            (float(estimand.low), float(estimand.high)),
            miss,
        )
        tally = cls(
            reps=reps,
            misses=misses,
            undefined=undefined,
            vacuous=vacuous,
            first_miss=scores.first_with(miss) if misses else -1,
            errors=scores.errors,
            tail=scores.tail.trimmed(delta * reps),
            too_low=too_low,
            too_high=misses - too_low,
        )
        if widths is None:
            return tally
        known = ~np.isnan(widths)
        return replace(
            tally,
            values=Sums.of(widths, weights),
            widths=Histogram.of(widths[known], weights[known]),
        )

    @classmethod
    def of_values(cls, values: Floats) -> "Tally":
        """A value that is not finite is undefined."""
        values = np.where(np.isfinite(values), values, np.nan)
        sums = Sums.of(values, np.ones(len(values), np.int64))
        return cls(len(values), undefined=int(np.isnan(values).sum()), values=sums)

    def __add__(self, other: "Tally") -> "Tally":
        if not self.reps:
            return other
        sums: Any = {name: value + getattr(other, name) for name, value in vars(self).items()}
        first = min((t.first_miss for t in (self, other) if t.misses), default=-1)
        return Tally(**sums | {"first_miss": first})

    @property
    def median_half_width(self) -> float:
        """Rounded up to four digits. NaN unless every half-width was counted."""
        counted = self.values.count + self.values.infinite
        return (
            self.widths.exceeded_by(counted / 2)
            if self.widths.counts.sum() == counted
            else math.nan
        )

    def tightest(self, delta: float) -> float:
        """The smallest fixed half-width that would have missed at most delta of the replicates."""
        allowed = delta * self.reps * (1 + 1e-12)
        return self.tail.exceeded_by(allowed) if allowed >= LEAST_EXPECTED_MISSES else math.nan

    def state(self) -> list[Any]:
        """The tally in the types of JSON."""
        return [part if isinstance(part, int) else part.state() for part in vars(self).values()]

    @classmethod
    def from_state(cls, state: list[Any]) -> "Tally":
        parts = zip(_KINDS, state, strict=True)
        return cls(*[part if kind is int else kind.from_state(part) for kind, part in parts])


_KINDS: list[Any] = [each.type for each in fields(Tally)]


@kernel
def _count(
    low: Floats,
    high: Floats,
    target: float,
    targets: Floats | None,
    near: Floats,
    weights: Integers,
    whole: tuple[float, float],
    miss: NDArray[np.bool_],
) -> tuple[int, int, int, int]:
    """The misses, those too low, the undefined and the vacuous. It marks each ``miss``."""
    misses = too_low = undefined = vacuous = 0
    for i in range(weights.size):
        truth, weight = target if targets is None else targets[i], weights[i]
        below, above = truth - high[i], low[i] - truth
        unknown = math.isnan(low[i]) | math.isnan(high[i])
        miss[i] = out = ((below > near[i]) | (above > near[i])) & (not unknown)
        misses += weight * out
        too_low += weight * (out & (below >= above))  # an empty interval counts on its worse side
        undefined += weight * unknown
        vacuous += weight * ((low[i] <= whole[0]) & (high[i] >= whole[1]))
    return misses, too_low, undefined, vacuous
