"""One thing to score in a cell, and how it is evaluated on a batch of paths or on one replicate."""

import contextlib
import copy
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...generators.checks import Floats, Integers
from ...generators.problem import first_rows
from ..bounds.evaluate import Applied
from ..bounds.failure import NotApplicableError
from ..bounds.protocol import Bound, Rule, Width
from ..summary import Summary, read_only

Centre = tuple[range, int | None]
"""The rows that an interval averages, and the horizon of its target if that is conditional."""

_SHARED_LOOKS = 8  # with no more than this, bounds share what they work out on each prefix


@dataclass(frozen=True)
class Measure:
    """A quantity to average: a ``bound``-like function, or else the source's own by ``name``."""

    name: str
    bound: Bound | None = None
    arguments: Mapping[str, Any] = field(default_factory=dict)

    def on_paths(self, summary: Summary, rng: np.random.Generator | None, **more: Any) -> Floats:
        assert self.bound is not None
        return self.bound.measure({**self.arguments, **more}, summary, rng)[None]

    def on_replicate(self, data: Any, rng: np.random.Generator | None) -> tuple[float, ...]:
        assert self.bound is not None
        return (float(self.bound.call_on(self.arguments, data, rng)),)


@dataclass(frozen=True)
class Claim:
    """A bound at one delta. ``applied`` is for all rows, or for the last of several ``looks``.

    It gives the two ends. With looks it gives four: what all of them leave of the truth's possible
    values, and then the last alone. An earlier look with no interval leaves them all.
    """

    applied: Applied
    looks: Sequence[int] = ()
    """The numbers of rows at the looks before the last."""
    keep: bool = False

    @property
    def bound(self) -> Bound:
        return self.applied.bound

    @property
    def name(self) -> str:
        return self.bound.name

    @property
    def delta(self) -> float:
        return self.applied.facts.delta

    @property
    def centre(self) -> Centre:
        return self.applied.rows, self.applied.horizon

    @property
    def rule(self) -> Rule | None:
        """The interval as a function of one estimate, if it is one."""
        return None if self.looks else self.applied.rule

    @functools.cached_property
    def _earlier(self) -> list[Applied]:
        found = []
        for size in self.looks:
            with contextlib.suppress(NotApplicableError):
                found.append(self.applied.resized(size))
        return found

    @functools.cached_property
    def _plain(self) -> tuple[Integers, Floats, list[Applied]]:
        """The rows and half-widths of the looks that running sums serve at once, and the rest."""
        plain, rest = [], []
        for look in self._earlier:
            leading = look.rows == range(len(look.rows)) and look.facts.estimand.is_mean
            if leading and isinstance(look.rule, Width):
                plain.append((len(look.rows), look.rule.half_width))
            else:
                rest.append(look)
        rows, widths = np.reshape(plain, (-1, 2)).T
        return rows.astype(np.int64), widths, rest

    def on_paths(self, summary: Summary, rng: np.random.Generator | None, **more: Any) -> Floats:
        last = np.array(self.applied.ends(self._prefix(summary, self.applied.facts.n), rng, **more))
        if not self.looks:
            return last
        (low, high), (rows, widths, rest) = last, self._plain
        if len(rows):
            means = summary.losses.cumsum(axis=1)[:, rows - 1] / rows
            low = np.fmax(low, np.fmax.reduce(means - widths, axis=1))
            high = np.fmin(high, np.fmin.reduce(means + widths, axis=1))
        for look in rest:
            ends = look.ends(self._prefix(summary, look.facts.n), rng)
            low, high = np.fmax(low, ends[0]), np.fmin(high, ends[1])
        return np.array([low, high, *last])

    def _prefix(self, summary: Summary, size: int) -> Summary:
        if size == summary.n:
            return summary
        shared = summary.answers if len(self.looks) < _SHARED_LOOKS else {}
        if (Claim, size) not in shared:
            values = read_only(np.ascontiguousarray(summary.losses[:, :size]))
            shared[Claim, size] = Summary(values, summary.estimand)
        found: Summary = shared[Claim, size]
        return found

    def on_replicate(self, data: Any, rng: np.random.Generator | None) -> tuple[float, ...]:
        if (n := self.applied.facts.planned) is None:
            return self.bound.interval_of(self.applied.arguments, data, rng)
        found = []
        for look in (*self._earlier, self.applied):
            seen = copy.deepcopy(first_rows(data, look.facts.n, n))
            found.append(self.bound.interval_of(look.arguments, seen, rng))
        lows, highs = np.transpose(found)
        overall = (np.fmax.reduce(lows), np.fmin.reduce(highs)) if self.looks else ()
        return *overall, lows[-1], highs[-1]


Column = Claim | Measure
