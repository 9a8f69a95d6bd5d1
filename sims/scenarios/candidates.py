"""A finite set of candidates, fixed before the data."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...generators.checks import Floats, InputError, Integers, number, whole
from ...generators.estimand import RISK
from ...generators.numerics.scratch import Scratch
from ...generators.source import Draw, Losses, Source, as_source
from .contest import EVENTS, MEASURES, CandidateClass, Contest, checked_event, sliced
from .parts import departures, joint_beta

MAX_CANDIDATES = 100_000


@dataclass(frozen=True)
class Candidates(Source):
    """A scenario for ``coverage``, in which the best of several candidates is selected.

    Each candidate has its own independent copy L of a process's losses, and loses
    ``(1 - spread) * L + handicap``. The handicaps run evenly from 0 to ``spread``. Independent
    candidates are the hardest case for a union bound. The result has the measures "excess risk",
    "optimism" and "largest deviation".

    Parameters
    ----------
    process : Process or Losses
        The losses that are copied.
    count : int, default 10
        The number of candidates, from 1 to 100,000.
    spread : float, default 0.2
        The highest risk less the lowest, from 0 to 1.
    event : {"uniform", "oracle", "selected"}, default "uniform"
        What counts as covering: every candidate's mean is within the half-width of its risk; the
        winner's excess risk is at most twice the half-width; or the winner's interval holds its own
        risk.

    Attributes
    ----------
    risks : ndarray
        The true risk of each candidate.

    Examples
    --------
    >>> import mixcover as mc
    >>> best_of_3 = mc.Candidates(mc.AR(0.9), count=3, spread=0.2)
    >>> best_of_3.risks
    array([0.4, 0.5, 0.6])
    >>> mc.coverage(best_of_3, "naive", n=500, reps=200).verdict.item()
    'refuted'
    """

    kind = "candidates"
    measures = MEASURES
    process: Any
    count: int = 10
    spread: float = 0.2
    event: str = "uniform"

    def __post_init__(self) -> None:
        if not isinstance(stream := as_source(self.process), Losses):
            raise InputError(f"process must be a process, not the scenario {stream.label!r}")
        vars(self).update(
            process=stream,
            count=whole("count", self.count, 1, MAX_CANDIDATES),
            spread=number("spread", self.spread, 0, 1),
            event=checked_event(self.event),
        )

    @property
    def _handicaps(self) -> Floats:
        return np.linspace(0, self.spread, self.count)

    @property
    def risks(self) -> Floats:
        """The true risk of each candidate."""
        return (1 - self.spread) * float(self.process.risk) + self._handicaps

    @property
    def label(self) -> str:
        more = departures(self, "process", "count", "event")
        return f"Best of {self.count:,} on {self.process.label}{more}, {EVENTS[self.event]}"

    @property
    def randomness(self) -> object:
        return self.process.randomness

    @property
    def draws_in_order(self) -> bool:
        return bool(self.process.draws_in_order)

    @property
    def width(self) -> int:
        return self.count

    @property
    def remarks(self) -> tuple[str, ...]:
        return tuple(self.process.remarks)

    def facts(self) -> dict[str, Any]:
        """beta is that of all the copies together. The other facts are the same for one and all."""
        known = self.process.base.knows_beta
        beta = joint_beta([(self.process.beta, self.count)]) if known else None
        return {**self.process.facts(), "beta": beta, "candidates": self.count, "event": self.event}

    def coordinates(self) -> dict[str, Any]:
        return {"tau": self.process.tau}

    def draw(self, n: int, reps: int, rng: np.random.Generator, scratch: Scratch) -> Draw:
        copies = self.process.draw(n, reps * self.count, rng, scratch)
        field = _Handicapped(copies, 1 - self.spread, self._handicaps)
        return Contest.held(field, n, self.event, copies.conditional)


@dataclass(frozen=True)
class _Handicapped(CandidateClass):
    copies: Draw
    scale: float
    handicaps: Floats

    @property
    def _cube(self) -> NDArray[Any]:
        """The copies, of shape (reps, candidates, n)."""
        return self.copies.values.reshape(-1, len(self.handicaps), self.copies.values.shape[1])

    def table(self, rows: range, horizon: int | None) -> tuple[Floats, Floats]:
        means, targets = (
            self.scale * values.reshape(-1, len(self.handicaps)) + self.handicaps
            for values in np.broadcast_arrays(*self.copies.score(RISK, rows, horizon))
        )
        return means, targets

    def losses(self, chosen: Integers) -> Floats:
        copy = self._cube[np.arange(len(chosen)), chosen]
        losses: Floats = np.minimum(self.scale * copy + self.handicaps[chosen, None], 1.0)
        return losses

    def supremum(self, paths: range, rows: range, signs: NDArray[np.int8]) -> Floats:
        losses = self._cube[sliced(paths), :, sliced(rows)].astype(float)
        sums = self.scale * (signs @ losses.transpose(0, 2, 1))
        sums += signs.sum(axis=2, keepdims=True) * (self.handicaps - 0.5)
        largest: Floats = np.abs(sums).max(axis=2)
        return largest
