"""One thing to score in a cell, and how it is evaluated on a batch of paths or on one replicate."""

import contextlib
import copy
import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...generators.checks import Floats, Integers
from ...generators.problem import first_rows
from ..bounds.ends import Rule, Width
from ..bounds.evaluate import Applied
from ..bounds.failure import NotApplicableError
from ..bounds.protocol import Bound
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
    def moves(self) -> bool:
        """Whether its target at a look differs from that of the whole path."""
        return self.applied.horizon is not None and self.applied.facts.planned is not None

    @property
    def rule(self) -> Rule | None:
        """The interval as a function of one estimate, if it is one."""
        return None if self.looks or self.moves else self.applied.rule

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

    @functools.cached_property
    def sizes(self) -> Integers:
        """The numbers of rows at all the looks."""
        return np.array([*self.looks, self.applied.facts.n], np.int64)

    def rules_on_coins(self) -> Iterator[tuple[int, Rule | None]]:
        """Each look that gives an interval, with its rule for 0/1 losses."""
        if self.applied.has_band and self.applied.fixed:
            _, (widths,) = self.applied.band(Summary(np.zeros((1, self.sizes[-1]))), self.sizes)
            return zip(self.sizes.tolist(), map(Width, widths.tolist()), strict=True)
        return ((look.facts.n, look.rule_on_coins()) for look in (*self._earlier, self.applied))

    def on_paths(
        self,
        summary: Summary,
        rng: np.random.Generator | None,
        targets: Floats | None = None,
        **more: Any,
    ) -> Floats:
        """If it ``moves``, ``targets`` has the target after each row.

        Each look's interval is then moved as far as its target has yet to go, so that all can be
        scored against the target of the whole path.
        """
        n = self.applied.facts.n
        if not self.looks and targets is None:
            return np.array(self.applied.ends(self._prefix(summary, n), rng, **more))
        low, high = np.full((2, len(summary.losses)), np.nan)
        for sizes, lows, highs in self._at_looks(summary, rng, more):
            shift = 0.0 if targets is None else targets[:, -1:] - targets[:, sizes - 1]
            low = np.fmax(low, np.fmax.reduce(lows + shift, axis=1))
            high = np.fmin(high, np.fmin.reduce(highs + shift, axis=1))
            if sizes[-1] == n:
                last = lows[:, -1], highs[:, -1]
        return np.array([low, high, *last])

    def _at_looks(
        self, summary: Summary, rng: np.random.Generator | None, more: Mapping[str, Any]
    ) -> Iterator[tuple[Integers, Floats, Floats]]:
        """Some of the looks at a time, with the ends on each path at each of them."""
        if self.applied.has_band:
            yield self.sizes, *self.applied.band(summary, self.sizes)
            return
        rows, widths, rest = self._plain
        for look in (self.applied, *rest):
            own = more if look is self.applied else {}
            low, high = look.ends(self._prefix(summary, look.facts.n), rng, **own)
            yield np.array([look.facts.n]), low[:, None], high[:, None]
        if len(rows):
            means = summary.losses.cumsum(axis=1)[:, rows - 1] / rows
            yield rows, means - widths, means + widths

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
