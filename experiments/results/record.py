"""All that is stored about one bound at one delta, or one measure, in one cell."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal

from ...sims.bounds.failure import Failure, Status
from ...sims.engine.tally import Tally


@dataclass(frozen=True)
class Preset:
    """What a bound that needs no data says before any is drawn."""

    vacuous: bool = False
    half_width: float | None = None
    block_length: int | None = None


@dataclass(frozen=True)
class LawAnswer:
    """What the exact law said within a ``budget``, or the ``reason`` that there is none."""

    budget: float = 0.0
    status: Literal["", "exact", "none", "too costly"] = ""
    reason: str = ""
    tightest: float = math.nan
    miss: float = math.nan
    miss_at_most: float = math.nan
    half_width: float = math.nan


Sketch = list[list[float]]
"""Three numbers for each of some arrays, by which to tell whether they have changed."""


@dataclass(frozen=True)
class Behaviour:
    """What the first ``count`` replicates were, and what a bound gave on the first ``paths``."""

    count: int
    drawn: Sketch
    paths: int = 0
    returned: Sketch | None = None
    broken: bool = False
    """Whether the bound now fails on them. Its counts are then kept, but not extended."""


@dataclass
class Record:
    tally: Tally = field(default_factory=Tally)
    done: list[list[int]] = field(default_factory=list)
    """The replicates in the tally, as [start, stop) pairs."""
    failure: Failure | None = None
    preset: Preset | None = None
    law: LawAnswer = LawAnswer()
    behaviour: Behaviour | None = None
    earlier: "Record | None" = None
    """While its cell is unfinished: what it goes back to if the bound fails."""

    @property
    def status(self) -> Status:
        return self.failure.status if self.failure else "done"

    def add(self, replicates: range, tally: Tally) -> None:
        self.tally += tally
        spans, self.done = sorted([*self.done, [replicates.start, replicates.stop]]), []
        for start, stop in spans:
            if self.done and self.done[-1][1] == start:
                self.done[-1][1] = stop
            else:
                self.done.append([start, stop])

    def state(self) -> list[Any]:
        parts = (
            part and list(vars(part).values())
            for part in (self.failure, self.preset, self.law, self.behaviour)
        )
        return [self.tally.state(), self.done, *parts, self.earlier and self.earlier.state()]

    @classmethod
    def from_state(cls, state: list[Any]) -> "Record":
        tally, done, failure, preset, law, behaviour, earlier = state
        parts = failure and Failure(*failure), preset and Preset(*preset), LawAnswer(*law)
        seen = behaviour and Behaviour(*behaviour)
        return cls(Tally.from_state(tally), done, *parts, seen, earlier and cls.from_state(earlier))


Records = dict[str, Record]
