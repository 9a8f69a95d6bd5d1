"""The search for the worst ratio of miss probability to delta."""

import contextlib
import math
from collections.abc import Callable, Sequence

import numpy as np

from ...generators.checks import Floats
from ..bounds.facts import Side
from .attempt import Case, Looks, Trial
from .hard_cases import Family, between, stretched

POPULATION = 16
"""The points that each family breeds from."""

SCATTER, EVOLVE, REFINE = 0.25, 0.55, 0.8
"""The share of the trials that is spent by the end of each stage. Polishing takes the rest."""

POLISH = 30
"""The trials of one local search."""

_SKIPPED = ("not applicable", "out of time")
_NEVER = 1e-300


class _OutOfTimeError(Exception):
    """Unwinds the optimiser."""


def _promise(trial: Trial) -> float:
    """The logarithm of the ratio, which below 1 is measured in units of ln(1 / delta).

    A bound with a wrong exponent fails at small delta first, yet until it does its ratio is highest
    at large delta. The plain ratio would lead the search away from the fault.
    """
    log = math.log(max(trial.assured, _NEVER))
    return log if log > 0 else log / -math.log(trial.case.delta)


class Search:
    """Scatter points over each family, evolve them all, refine the best two, and polish.

    A point gives n, delta and the family's own numbers. ``n`` and ``delta`` are searched between
    their least and greatest values. What is tried depends on ``seed`` and ``trials`` alone, unless
    ``out_of_time`` ends the search.
    """

    def __init__(
        self,
        attempt: Callable[[Case], Trial],
        families: Sequence[Family],
        n: Sequence[int],
        delta: Sequence[float],
        *,
        trials: int,
        seed: int,
        side: Side = "both",
        looks: Looks = None,
        out_of_time: Callable[[], bool] = lambda: False,
    ) -> None:
        self._attempt, self._out_of_time, self._trials = attempt, out_of_time, trials
        self._n, self._delta = (min(n), max(n)), (min(delta), max(delta))
        self._claim = side, looks
        self._rng = np.random.default_rng(seed)
        self._tried: dict[Family, dict[tuple[float, ...], Trial]] = {f: {} for f in families}
        self._known: dict[Case, Trial] = {}
        self._spent = 0

    def run(self) -> dict[str, list[Trial]]:
        """Every distinct trial, by the name of its family."""
        with contextlib.suppress(_OutOfTimeError):
            self._stages()
        return {f.name: list(dict.fromkeys(tried.values())) for f, tried in self._tried.items()}

    def _stages(self) -> None:
        self._take_turns(self._scatter, list(self._tried), 0, rounds=POPULATION)
        families = [family for family in self._tried if self._applies(family)]
        self._take_turns(self._scatter, families, SCATTER)
        populations = {f: np.array(self._ranked(f)[:POPULATION]) for f in families}

        def evolve(family: Family) -> None:
            populations[family] = self._evolved(family, populations[family])

        self._take_turns(evolve, families, EVOLVE)
        families.sort(key=lambda family: -max(map(_promise, self._tried[family].values())))
        self._take_turns(evolve, families[:2], REFINE)
        self._take_turns(self._polish, families[:2], 1.0)

    def _take_turns(
        self, step: Callable[[Family], None], families: list[Family], share: float, rounds: int = 0
    ) -> None:
        """Step each family in turn: for ``rounds``, then until ``share`` is spent or all settle."""
        before = -1
        while rounds > 0 or before < self._spent < share * self._trials:
            before, rounds = self._spent, rounds - 1
            for family in families:
                step(family)

    def _applies(self, family: Family) -> bool:
        return any(trial.outcome not in _SKIPPED for trial in self._tried[family].values())

    def _ranked(self, family: Family) -> list[tuple[float, ...]]:
        tried = self._tried[family]
        return sorted(tried, key=lambda point: -_promise(tried[point]))

    def _scatter(self, family: Family) -> None:
        self._trial(family, self._rng.random(2 + family.size))

    def _evolved(self, family: Family, population: Floats) -> Floats:
        """One generation of differential evolution."""
        from scipy.optimize import differential_evolution

        found = differential_evolution(
            lambda point: -_promise(self._trial(family, point)),
            [(0, 1)] * (2 + family.size),
            strategy="randtobest1bin",
            maxiter=1,
            recombination=0.8,
            init=population,
            polish=False,
            seed=self._rng,
        )
        return np.asarray(found.population)

    def _polish(self, family: Family) -> None:
        """A short run of Nelder-Mead. Counts are whole, so the ratio is a saw: restarts help."""
        from scipy.optimize import minimize

        start = np.array(self._ranked(family)[0])
        steps = np.diag(np.where(start > 0.5, -1, 1) * 0.3 ** self._rng.uniform(1, 4, len(start)))
        minimize(
            lambda point: -math.log(max(self._trial(family, point).assured, _NEVER)),
            start,
            method="Nelder-Mead",
            bounds=[(0, 1)] * len(start),
            options={"initial_simplex": np.vstack([start, start + steps]), "maxfev": POLISH},
        )

    def _trial(self, family: Family, point: Floats) -> Trial:
        key, tried = tuple(np.round(point, 9).tolist()), self._tried[family]
        if key not in tried:
            least = self._n[0]
            most = max(least, min(self._n[1], family.most_rows))
            n = round(between(least, most, stretched(key[0], 0.05)))
            delta = between(*self._delta, stretched(key[1], 0.15), digits=3)
            tried[key] = self._once(Case(family.build(key[2:], n), n, delta, *self._claim))
        return tried[key]

    def _once(self, case: Case) -> Trial:
        """Many points round to one case. Only a new one that the bound applies to is paid for."""
        if case not in self._known:
            trial = self._attempt(case)
            if self._out_of_time():
                raise _OutOfTimeError
            self._known[case] = trial
            self._spent += trial.outcome not in _SKIPPED
        return self._known[case]
