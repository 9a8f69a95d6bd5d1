"""Choosing among a class of candidates, and the three events that a bound can be scored on."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...generators.checks import Floats, Integers, unknown
from ...generators.estimand import Estimand
from ...generators.source import Draw
from ..bounds.ends import ROUNDING

EVENTS = {"uniform": "uniform bound", "oracle": "oracle inequality", "selected": "winner alone"}
MEASURES = ("excess risk", "optimism", "largest deviation")


class CandidateClass(ABC):
    """Every candidate of a class, on one chunk of paths."""

    @abstractmethod
    def table(self, rows: range, horizon: int | None) -> tuple[Floats, Floats]:
        """Mean losses on ``rows`` and their targets, each of shape (reps, candidates).

        An infinite class lists the candidates at which every extreme is reached.
        """

    @abstractmethod
    def losses(self, chosen: Integers) -> NDArray[Any]:
        """The losses of one candidate on each path, by its place in the table of all rows."""

    @abstractmethod
    def supremum(self, paths: range, rows: range, signs: NDArray[np.int8]) -> Floats:
        """The fact ``supremum`` on ``paths``."""


class Outcome(NamedTuple):
    """The candidate with the least mean loss on each path; of tied ones, that of highest risk."""

    chosen: Integers
    mean: Floats
    risk: Floats
    excess: Floats
    deviation: Floats
    """The largest |mean - risk| of any candidate."""

    @classmethod
    def of(cls, means: Floats, risks: Floats) -> "Outcome":
        tied = means <= means.min(axis=1, keepdims=True) + ROUNDING
        chosen = np.where(tied, risks, -1).argmax(axis=1)
        mean, risk = (values[np.arange(len(means)), chosen] for values in (means, risks))
        return cls(chosen, mean, risk, risk - risks.min(axis=1), np.abs(means - risks).max(axis=1))


@dataclass(kw_only=True)
class Contest(Draw):
    """The losses and risk of the selected candidate, scored on an ``event``."""

    candidates: CandidateClass
    event: str
    outcome: Outcome
    """Of selecting on all rows."""

    @classmethod
    def held(
        cls,
        candidates: CandidateClass,
        n: int,
        event: str,
        conditional: Callable[[int], Floats | None] = Draw.conditional,
    ) -> "Contest":
        won = Outcome.of(*candidates.table(range(n), None))
        measures = zip(MEASURES, (won.excess, won.risk - won.mean, won.deviation), strict=True)
        return cls(
            candidates.losses(won.chosen), won.risk, conditional, dict(measures),
            candidates=candidates, event=event, outcome=won,
        )  # fmt: skip

    def score(self, estimand: Estimand, rows: range, horizon: int | None) -> tuple[Floats, Any]:
        """Select on ``rows``. The target is as far from the mean as the event needs eps to be."""
        won = self.outcome
        if horizon is not None or len(rows) < self.values.shape[1]:
            won = Outcome.of(*self.candidates.table(rows, horizon))
        if self.event == "selected":
            return won.mean, won.risk
        return won.mean, won.mean + (won.deviation if self.event == "uniform" else won.excess / 2)

    def supremum(self, paths: range, rows: range, signs: NDArray[np.int8]) -> Floats:
        return self.candidates.supremum(paths, rows, signs)


def checked_event(event: str) -> str:
    if str(event) not in EVENTS:
        raise unknown("event", event, EVENTS)
    return event


def sliced(rows: range) -> slice:
    return slice(rows.start, rows.stop, rows.step)
