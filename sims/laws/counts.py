"""The law of one chain: each question goes to the cheapest method that can answer it."""

import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...generators.chains import LossChain
from ...generators.checks import Floats
from .recursion import masses, recursion_cost, recursion_error, support
from .tilting import TINY, Tilts, View

TOLERANCE = 3e-7
"""The relative error that still leaves six significant digits."""

FLOOR = 1e-300
"""Probabilities below this are only known to be below it."""

UNDERFLOW = 1e-308
"""A bound on all the mass that underflow can take from one answer."""

VIEWS = 3
"""The views that a law is expected to need: its bulk and two tails."""

SWEEP = 30
"""A sweep over the whole law takes about this many times as many."""


class Approximation(NamedTuple):
    """A value and a bound on its error, or arrays of them."""

    value: Any
    error: Any

    @property
    def accurate(self) -> Any:
        return self.error <= TOLERANCE * self.value

    @property
    def negligible(self) -> Any:
        return self.value + self.error < FLOOR

    @property
    def settled(self) -> bool:
        """Whether more work could add nothing."""
        return bool(np.all(self.accurate | self.negligible))


Enough = Callable[[Approximation], bool]
_error = operator.itemgetter(1)


class Counts:
    """The sum S of the losses in n rows of a chain, counted in steps of its grid, up to ``top``.

    ``cost`` is the work expected, in seconds. No later step that would pass ``budget`` is taken.
    """

    def __init__(self, chain: LossChain, n: int, budget: float) -> None:
        self.chain, self.n, self.budget = chain, n, budget
        self.top = n * chain.grid
        self._tilts = Tilts(chain, n)
        self._recursion_cost = recursion_cost(chain, n)
        fourier = VIEWS * self._tilts.cost(chain.grid * min(n, 8 * math.isqrt(n)))
        if fourier < min(budget, self._recursion_cost):  # Worth finding the true width.
            fourier = VIEWS * self._tilts.cost(len(self._tilts.window(0.0)))
        self._by_tilts = fourier < self._recursion_cost
        self.cost = min(fourier, self._recursion_cost)

    @functools.cached_property
    def _whole(self) -> Approximation:
        values = masses(self.chain, self.n)
        return Approximation(values, values * recursion_error(self.chain, self.n))

    @property
    def _can_recur(self) -> bool:
        return not self._by_tilts or self._recursion_cost <= self.budget

    def _view(self, theta: float) -> View | None:
        affordable = self._tilts.cost(len(self._tilts.window(theta))) <= self.budget
        return self._tilts.view(theta) if affordable else None

    def mass(self, runs: Sequence[range], enough: Enough) -> Approximation:
        """P(S is in one of the disjoint ``runs``), refined until it is ``enough``, if it can be."""
        for estimate in self._refinements(runs):
            if enough(estimate):
                break
        return estimate

    def _refinements(self, runs: Sequence[range]) -> Iterator[Approximation]:
        if self._by_tilts:
            bulk = self._view(0.0)
            parts = [bulk.mass(run) if bulk else (0.0, 1.0) for run in runs]
            yield _total(parts)
            centre = self.top * self.chain.risk
            tails = []
            for i, run in enumerate(runs):
                if not run[0] <= centre <= run[-1]:
                    theta, ceiling = self._tilts.toward(run[0] if run[0] > centre else run[-1])
                    tails.append((ceiling, theta, i))
                    parts[i] = min(parts[i], (0.0, ceiling), key=_error)
            yield _total(parts)
            for ceiling, theta, i in sorted(tails, reverse=True):
                if ceiling > UNDERFLOW and (view := self._view(theta)):
                    parts[i] = min(parts[i], view.mass(runs[i]), key=_error)
                    yield _total(parts)
        if self._can_recur:
            (values, errors), spans = self._whole, [slice(run.start, run.stop) for run in runs]
            yield _total([(values[span].sum(), errors[span].sum()) for span in spans])

    @functools.cached_property
    def _support(self) -> range:
        return support(self.chain, self.n)

    @functools.cached_property
    def _possible(self) -> Floats:
        return masses(self.chain, self.n, signs_only=True)

    def impossible(self, runs: Sequence[range]) -> bool:
        """Whether it is proved that S is in none of the ``runs``."""
        if not self.chain.exact:
            return False
        if self._by_tilts:
            least, most = self._support[0], self._support[-1]
            runs = [run for run in runs if run[-1] >= least and run[0] <= most]
            if any(least in run or most in run for run in runs):
                return False
        return all(self._can_recur and not self._possible[r.start : r.stop].any() for r in runs)

    def bulk(self, outside: float) -> range:
        """Counts that leave a probability of at most ``outside`` on each side."""
        if self._by_tilts:
            return self._tilts.bulk(outside)
        values = self._whole.value
        low, high = (int(np.searchsorted(v.cumsum(), outside / 2)) for v in (values, values[::-1]))
        return range(low, self.top + 1 - high)

    def expectation(self, counts: range, weights: Floats) -> Approximation:
        """The sum of ``weights`` times the probabilities of ``counts``."""
        found = Approximation(0.0, math.inf)
        if self._by_tilts and (view := self._view(0.0)):
            values = np.zeros(self.top + 1)
            values[view.window.start : view.window.stop] = view.tilted
            variation = weights.max() + abs(np.diff(weights)).sum()  # Abel's summation
            error = min(view.entry_error * weights.sum(), view.sum_error * variation)
            value = values[counts.start : counts.stop] @ weights
            found = Approximation(value, error + 4 * TINY * weights.max())
        if self._can_recur and not found.accurate:
            value, error = (part[counts.start : counts.stop] @ weights for part in self._whole)
            found = Approximation(value, error)
        return found

    def pmf(self) -> Approximation:
        """Every probability: by a sweep of tilts if that is cheaper and leaves no valley."""
        if not self._can_recur or self._recursion_cost > SWEEP * self.cost:
            swept = self._swept()
            if swept.settled or not self._can_recur:
                return swept
        return Approximation(self._whole.value, self._whole.error + UNDERFLOW)

    def _swept(self) -> Approximation:
        kept = self.bulk(UNDERFLOW)
        values, errors = np.zeros(self.top + 1), np.full(self.top + 1, UNDERFLOW)
        errors[kept.start : kept.stop] = 1.0
        for view in self._sweep(kept):
            part = slice(view.window.start, view.window.stop)
            found, error = view.masses()
            values[part] = np.where(error < errors[part], found, values[part])
            errors[part] = np.minimum(error, errors[part])
        return Approximation(values, errors + UNDERFLOW)

    def _sweep(self, counts: range) -> Iterator[View]:
        centre = round(self.top * self.chain.risk)
        spent, fronts = 0.0, [(centre, 1), (centre, -1)]
        while fronts and spent < self.budget:
            count, direction = fronts.pop(0)
            if view := self._view(self._tilts.toward(count)[0]):
                yield view
                spent += self._tilts.cost(len(view.window))
                reach = count + direction * (1 + len(view.window) // 12)
                if count in counts:
                    fronts.append((reach, direction))


def _total(parts: Sequence[tuple[float, float]]) -> Approximation:
    return Approximation(math.fsum(p[0] for p in parts), math.fsum(p[1] for p in parts) + UNDERFLOW)
