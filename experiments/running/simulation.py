"""The work of scoring some of a cell's replicates, and where it may be cut."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...generators.numerics.scratch import Scratch
from ...generators.source import Draw
from ...sims.bounds.failure import Failure
from ...sims.engine.columns import Claim, Column
from ...sims.engine.scoring import simulate
from ...sims.engine.streams import BATCH, Stream
from ...sims.engine.tally import Tally
from ..results.record import Behaviour
from .behaviour import Observer

_SLOW_SECONDS = 0.05  # for a chunk to be drawn, or for a batch to be scored
_FEW_PATHS = 8  # BLAS takes rows in groups of up to this many


class Scored(NamedTuple):
    """The outcome of a ``Simulation``."""

    replicates: range
    tallies: list[Tally | Failure]
    behaviours: dict[str, Behaviour]
    draw_seconds: float
    """What the last chunk took to draw. A piece that starts inside a chunk pays that again."""


@dataclass
class _Latest:
    first: int = -1
    draw: Draw | None = None
    seconds: float = 0.0


@dataclass(frozen=True)
class _Timed(Stream):
    """A stream that remembers its latest chunk, and what that took to draw."""

    latest: _Latest = field(default_factory=_Latest)

    def draw(self, first: int, needed: int, scratch: Scratch) -> Draw:
        latest, started = self.latest, time.perf_counter()
        if latest.draw is None or latest.first != first:
            latest.draw = super().draw(first, needed, scratch)
            latest.first, latest.seconds = first, time.perf_counter() - started
        return latest.draw


@dataclass(frozen=True)
class Simulation:
    """Work: score some of a study's ``reps`` replicates. The first piece also notes behaviour."""

    stream: Stream
    columns: dict[str, Column]
    replicates: range
    reps: int
    saved: bool = False

    def perform(self, scratch: Scratch, out_of_time: Callable[[], bool]) -> Scored:
        columns, started = list(self.columns.values()), time.perf_counter()
        observer = Observer(self.stream, self.columns, self.reps, saved=self.saved)
        stream = _Timed(self.stream.source, self.stream.name, self.stream.n, self.stream.seed)
        scored, tallies = simulate(
            stream, columns, self.replicates, scratch, out_of_time, gradual=self.saved,
            watch=observer.watch,
        )  # fmt: skip
        rest = range(scored.stop, self.replicates.stop)[: -scored.stop % stream.chunk]
        if rest and stream.latest.seconds > _SLOW_SECONDS:  # go on, or it would be drawn again
            deadline = time.monotonic() + 4 * stream.latest.seconds
            rest, more = simulate(
                stream, columns, rest, scratch, lambda: time.monotonic() > deadline,
                gradual=self.saved,
            )  # fmt: skip
            scored, tallies = range(scored.start, rest.stop), list(map(_joined, tallies, more))
        seconds = (time.perf_counter() - started) / len(scored)
        behaviours = {} if scored.start else observer.behaviours(seconds)
        return Scored(scored, tallies, behaviours, stream.latest.seconds)

    def cut(self, room: float, each: float, draw_seconds: float | None) -> int:
        """Where to end a piece of ``room`` seconds, if a replicate takes ``each``.

        That is the end of a chunk, unless a chunk is too long and costs little to draw twice.
        """
        chunk, cut = self.stream.chunk, self.replicates.start + math.ceil(room / each)
        if draw_seconds is None:
            draw_seconds = 0.0 if self.stream.source.draws_in_order else math.inf
        if chunk * each < room / 2 or draw_seconds > room / 10:
            return cut + -cut % chunk
        return cut + min(-(cut % chunk) % self._grain(each), -cut % chunk)

    def _grain(self, seconds: float) -> int:
        """The fewest paths of a chunk that may go together, if a replicate takes ``seconds``."""
        asks: list[Any] = [
            column.bound.asks
            for column in self.columns.values()
            if column.bound and not (isinstance(column, Claim) and column.rule)
        ]
        if not (batched := [each for each in asks if "data" not in each]):
            return 1
        random = any("rng" in each for each in batched)
        return BATCH if random or BATCH * seconds < _SLOW_SECONDS else _FEW_PATHS


def _joined(first: Tally | Failure, second: Tally | Failure) -> Tally | Failure:
    if isinstance(first, Failure):
        return first
    return second if isinstance(second, Failure) else first + second
