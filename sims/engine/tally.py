"""What is kept of the replicates: exact numbers, which no order of merging can change."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...generators.checks import Floats, Integers
from ...generators.estimand import RISK, Estimand
from ..bounds.protocol import missed, tolerance
from .sums import Sums

LEAST_EXPECTED_MISSES = 5
"""With fewer than this many misses expected, a simulation cannot say what would just cover."""


ZERO_KEY = -300 * 10_000 + 1001


def _key(errors: Floats) -> Integers:
    """10,000 times the decade, plus four digits rounded up. The least key stands for 0."""
    errors = np.clip(errors, 1e-300, 1e300)
    decades = np.floor(np.log10(errors))
    return np.asarray(decades * 10_000 + np.ceil(errors * 10.0 ** (3 - decades)), np.int64)


def _with_margin(count: float) -> float:
    return count + 12 * math.sqrt(count) + 40


@dataclass(frozen=True, eq=False)
class Tail:
    """Counts of the largest errors |estimate - target|, rounded up to four significant digits.

    ``keys`` rise, and code the rounded errors. Counts are complete from ``floor`` up.
    """

    keys: Integers = field(default_factory=lambda: np.zeros(0, np.int64))
    counts: Integers = field(default_factory=lambda: np.zeros(0, np.int64))
    floor: int = 2 * ZERO_KEY

    @classmethod
    def of(cls, errors: Floats, weights: Integers, expected: float) -> "Tail":
        """The tail of ``errors``, as far down as a quantile near the ``expected``-th could be."""
        floor = cls.floor
        if (spare := len(errors) - 1 - int(_with_margin(expected))) > 0:
            least = np.partition(errors, spare)[spare]
            floor, kept = int(_key(least)), errors >= (0.99 * least if least > 1e-299 else -np.inf)
            errors, weights = errors[kept], weights[kept]
        return cls._collect(_key(errors), weights, floor)

    @classmethod
    def _collect(cls, keys: Integers, counts: Integers, floor: int) -> "Tail":
        keys, places = np.unique(keys, return_inverse=True)
        totals, start = np.bincount(places, counts).astype(np.int64), keys.searchsorted(floor)
        return cls(keys[start:], totals[start:], floor)

    def __add__(self, other: "Tail") -> "Tail":
        if not (self.keys.size and other.keys.size):
            return self if self.keys.size else other
        keys, counts = np.hstack([(self.keys, self.counts), (other.keys, other.counts)])
        return self._collect(keys, counts, max(self.floor, other.floor))

    def _past(self, count: float) -> int:
        """The index of the highest key with more than ``count`` errors at or above it, or -1."""
        return len(self.keys) - 1 - int(self.counts[::-1].cumsum().searchsorted(count, "right"))

    def trimmed(self, expected: float) -> "Tail":
        """Drop what lies so far below the ``expected``-th largest that no quantile will need it."""
        start = self._past(_with_margin(expected))
        if start <= 0:
            return self
        return Tail(self.keys[start:], self.counts[start:], int(self.keys[start]))

    def exceeded_by(self, count: float) -> float:
        """The smallest value that at most ``count`` errors exceed."""
        if (index := self._past(count)) < 0:
            return math.nan
        decade, digits = divmod(int(self.keys[index]) - 1, 10_000)
        return float(f"{digits + 1}e{decade - 3}") if self.keys[index] > ZERO_KEY else 0.0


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
    tail: Tail
    errors: Sums

    @classmethod
    def of(
        cls, estimates: Floats, targets: Floats | float, first: int, delta: float, *, pool: bool
    ) -> "Scores":
        """Scores for any level up to ``delta``.

        With ``pool``, equal estimates are kept once: 0/1 losses have few distinct ones.
        """
        if pool and np.ndim(targets) == 0:
            distinct, weights = np.unique(estimates, return_counts=True)
        else:
            distinct, weights = estimates, np.ones(len(estimates), np.int64)
        errors = distinct - targets
        sizes = np.nan_to_num(np.abs(errors) - tolerance(distinct, targets), nan=np.inf)
        tail = Tail.of(sizes, weights, delta * len(estimates))
        return cls(distinct, targets, weights, first, estimates, tail, Sums.of(errors, weights))

    def first_with(self, marked: Any) -> int:
        """The number of the first replicate whose entry is ``marked``."""
        if self.estimates is not self.in_order:
            early = marked[self.estimates.searchsorted(self.in_order[:256])]  # a short cut
            marked = early if early.any() else np.isin(self.in_order, self.estimates[marked])
        return self.first + int(marked.argmax())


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
    tail: Tail = field(default_factory=Tail)

    @classmethod
    def of_intervals(
        cls,
        low: Floats,
        high: Floats,
        scores: Scores,
        delta: float,
        estimand: Estimand = RISK,
        *,
        fixed: bool = False,
    ) -> "Tally":
        """Half-widths that are ``fixed`` are known already, and are not summed."""
        weights, reps = scores.weights, len(scores.in_order)
        undefined = np.isnan(low) | np.isnan(high)
        miss = missed(low, high, scores.targets, scores.estimates) & ~undefined
        misses = int(weights[miss].sum())
        with np.errstate(invalid="ignore"):
            half_widths = Sums() if fixed else Sums.of(np.maximum(high - low, 0) / 2, weights)
        return cls(
            reps,
            misses,
            int(weights[undefined].sum()),
            int(weights[(low <= estimand.low) & (high >= estimand.high)].sum()),
            scores.first_with(miss) if misses else -1,
            half_widths,
            scores.errors,
            scores.tail.trimmed(delta * reps),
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
        return Tally(
            self.reps + other.reps,
            self.misses + other.misses,
            self.undefined + other.undefined,
            self.vacuous + other.vacuous,
            min((t.first_miss for t in (self, other) if t.misses), default=-1),
            self.values + other.values,
            self.errors + other.errors,
            self.tail + other.tail,
        )

    def tightest(self, delta: float) -> float:
        """The smallest fixed half-width that would have missed at most delta of the replicates."""
        allowed = delta * self.reps * (1 + 1e-12)
        return self.tail.exceeded_by(allowed) if allowed >= LEAST_EXPECTED_MISSES else math.nan

    def state(self) -> list[Any]:
        """The tally as lists of integers."""
        counts = self.reps, self.misses, self.undefined, self.vacuous, self.first_miss
        tail = np.diff(self.tail.keys, prepend=0).tolist(), self.tail.counts.tolist()
        return [counts, self.values.state(), self.errors.state(), *tail, self.tail.floor]

    @classmethod
    def from_state(cls, state: list[Any]) -> "Tally":
        (reps, misses, undefined, vacuous, first), values, errors, steps, counts, floor = state
        tail = Tail(np.array(steps, np.int64).cumsum(), np.array(counts, np.int64), floor)
        sums = Sums.from_state(values), Sums.from_state(errors)
        return cls(reps, misses, undefined, vacuous, first, *sums, tail)
