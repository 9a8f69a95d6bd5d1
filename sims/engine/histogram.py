"""Counts of sizes to four significant digits, from which quantiles are read in any order."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...generators.checks import Floats, Integers

ZERO_KEY = -300 * 10_000 + 1001
_NONE = np.zeros(0, np.int64)


def _key(sizes: Floats) -> Integers:
    """10,000 times the decade, plus four digits rounded up. The least key stands for 0."""
    sizes = np.clip(sizes, 1e-300, 1e300)
    decades = np.floor(np.log10(sizes))
    return np.asarray(decades * 10_000 + np.ceil(sizes * 10.0 ** (3 - decades)), np.int64)


def _with_margin(count: float) -> float:
    return count + 12 * math.sqrt(count) + 40


@dataclass(frozen=True, eq=False)
class Histogram:
    """Counts of sizes, or of the largest of them, rounded up to four significant digits.

    ``keys`` rise, and code the rounded sizes. Counts are complete from ``floor`` up.
    """

    keys: Integers = field(default_factory=lambda: _NONE)
    counts: Integers = field(default_factory=lambda: _NONE)
    floor: int = 2 * ZERO_KEY

    @classmethod
    def of(cls, sizes: Floats, weights: Integers, expected: float = math.inf) -> "Histogram":
        """The tail of ``sizes``, as far down as a quantile near the ``expected``-th could be."""
        floor = cls.floor
        if (spare := len(sizes) - 1 - int(min(_with_margin(expected), len(sizes)))) > 0:
            least = np.partition(sizes, spare)[spare]
            floor = int(_key(least))
            kept = np.flatnonzero(sizes >= (0.99 * least if least > 1e-299 else -np.inf))
            sizes, weights = sizes[kept], weights[kept]
        return cls._collect(_key(sizes), weights, floor)

    @classmethod
    def _collect(cls, keys: Integers, counts: Integers, floor: int) -> "Histogram":
        if len(keys) > 1000 and np.ptp(keys) < 30 * len(keys):  # counting beats sorting
            dense = np.bincount(keys - (least := keys.min()), counts)
            keys = np.flatnonzero(dense)
            keys, totals = keys + least, dense[keys].astype(np.int64)
        else:
            keys, places = np.unique(keys, return_inverse=True)
            totals = np.bincount(places, counts).astype(np.int64)
        start = keys.searchsorted(floor)
        return cls(keys[start:], totals[start:], floor)

    def __add__(self, other: "Histogram") -> "Histogram":
        if not (self.keys.size and other.keys.size):
            return self if self.keys.size else other
        keys, counts = np.hstack([(self.keys, self.counts), (other.keys, other.counts)])
        return self._collect(keys, counts, max(self.floor, other.floor))

    def _past(self, count: float) -> int:
        """The index of the highest key with more than ``count`` sizes at or above it, or -1."""
        return len(self.keys) - 1 - int(self.counts[::-1].cumsum().searchsorted(count, "right"))

    def trimmed(self, expected: float) -> "Histogram":
        """Drop what lies so far below the ``expected``-th largest that no quantile will need it."""
        start = self._past(_with_margin(expected))
        if start <= 0:
            return self
        return Histogram(self.keys[start:], self.counts[start:], int(self.keys[start]))

    def exceeded_by(self, count: float) -> float:
        """The smallest value that at most ``count`` sizes exceed."""
        if (index := self._past(count)) < 0:
            return math.nan
        decade, digits = divmod(int(self.keys[index]) - 1, 10_000)
        size = float(f"{digits + 1}e{decade - 3}") if self.keys[index] > ZERO_KEY else 0.0
        return size if size < 1e299 else math.inf

    def state(self) -> list[Any]:
        steps = self.keys.copy()
        steps[1:] -= self.keys[:-1]
        return [steps.tolist(), self.counts.tolist(), self.floor]

    @classmethod
    def from_state(cls, state: list[Any]) -> "Histogram":
        if not state[0]:
            return cls(floor=state[2])
        return cls(np.array(state[0], np.int64).cumsum(), np.array(state[1], np.int64), state[2])
