"""Simulate replicates, and score every bound and measure on the same paths."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...generators.checks import Floats
from ...generators.numerics.scratch import Scratch
from ...generators.source import Draw
from ..bounds.evaluate import Applied
from ..bounds.facts import Supremum
from ..bounds.failure import Failure
from ..bounds.protocol import Bound, Ends, Rule, Width
from ..summary import Summary, read_only
from .streams import BATCH, Stream
from .tally import Scores, Tally

_HELD = 2**15  # replicates whose results are held before they are tallied

Centre = tuple[range, int | None]
"""The rows that an interval averages, and the horizon of its target if that is conditional."""


@dataclass(frozen=True)
class Column:
    """One thing to score: a ``rule``, a data-driven ``bound``, or a measure (with no ``delta``).

    A measure is a function under the bound mechanism, or else the source's own by that ``name``.
    """

    name: str
    centre: Centre
    delta: float | None = None
    rule: Rule | None = None
    bound: Bound | None = None
    arguments: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, applied: Applied) -> "Column":
        bound, centre, delta = applied.bound, (applied.rows, applied.horizon), applied.facts.delta
        if applied.rule is not None:
            return cls(bound.name, centre, delta, applied.rule)
        return cls(bound.name, centre, delta, bound=bound, arguments=applied.arguments)


def simulate(
    stream: Stream,
    columns: Sequence[Column],
    replicates: range,
    scratch: Scratch,
    out_of_time: Callable[[], bool] = lambda: False,
) -> tuple[range, list[Tally | Failure]]:
    """Score ``replicates``, or the first of them if time runs out.

    Returns those that were scored, and for each column its tally or why it failed.
    """
    scorer = _Scorer(stream, columns, replicates.start, scratch)
    while scorer.done < replicates.stop:
        scorer.score_chunk(replicates.stop, out_of_time)
        if out_of_time():
            break
    scorer.flush()
    return range(replicates.start, scorer.done), scorer.outcomes


def observe(
    stream: Stream, columns: Sequence[Column], count: int
) -> tuple[Floats, list[Floats | Failure]]:
    """What the first ``count`` replicates really are, and what each column gives on them.

    That is their values, then for each column its estimates and ends, its measures or its failure.
    """
    draw, estimand = stream.draw(0, count, Scratch()), stream.source.estimand
    values = read_only(np.array(draw.values[:count], float))
    summary, count = Summary(values, estimand), len(values)
    found: list[Floats | Failure] = []
    for column in columns:
        try:
            if column.bound is not None:
                arguments = dict(column.arguments)
                if "supremum" in column.bound.asks:
                    arguments["supremum"] = Supremum(draw.supremum, range(count))
                evaluate = column.bound.measure if column.delta is None else column.bound.interval
                found.append(np.array(evaluate(arguments, summary, stream.rng(0, for_bounds=True))))
            elif column.rule is not None:
                estimates = draw.score(estimand, *column.centre)[0][:count]
                found.append(np.array([estimates, *column.rule.limits(estimates)]))
            else:
                found.append(np.array(draw.measures[column.name][:count], float))
        except Exception as error:
            found.append(Failure.of(error, column.name))
    return values, found


def _for_bounds(losses: Any, scratch: Scratch) -> Floats:
    """Read-only floats that a bound may keep."""
    return read_only(losses.astype(float, copy=scratch.holds(losses)).view())


class _Scorer:
    def __init__(self, stream: Stream, columns: Sequence[Column], start: int, scratch: Scratch):
        self.stream, self.columns, self.scratch = stream, columns, scratch
        self.estimand = stream.source.estimand
        self.done = self.tallied = start
        self.outcomes: list[Tally | Failure] = [Tally() for _ in columns]
        self.centres: dict[Centre, list[tuple[Floats, Any]]] = {
            column.centre: [] for column in columns if column.delta is not None
        }
        self.returned: list[list[Any]] = [[] for _ in columns]
        self.driven = [i for i, column in enumerate(columns) if column.bound is not None]

    def score_chunk(self, stop: int, out_of_time: Callable[[], bool]) -> None:
        size = self.stream.chunk
        first = self.done - self.done % size
        low, high = self.done - first, min(stop - first, size)
        draw = self.stream.draw(first, high + -high % BATCH if self.driven else high, self.scratch)
        if self.driven:
            for batch in range(low - low % BATCH, high, BATCH):
                self._score_batch(
                    draw, first, batch, range(max(low, batch), min(high, batch + BATCH))
                )
                if out_of_time():
                    high = min(high, batch + BATCH)
                    break
        for centre, pairs in self.centres.items():
            means, targets = draw.score(self.estimand, *centre)
            pairs.append((means[low:high], targets[low:high] if np.ndim(targets) else targets))
        for column, held in zip(self.columns, self.returned, strict=True):
            if column.delta is None and column.bound is None:
                held.append(np.array(draw.measures[column.name][low:high], dtype=float))
        self.done = first + high
        if self.done - self.tallied >= _HELD:
            self.flush()

    def _score_batch(self, draw: Draw, first: int, batch: int, wanted: range) -> None:
        """A bound that draws random numbers sees whole batches, so ``reps`` cannot change it."""
        whole = range(batch, min(batch + BATCH, self.stream.chunk))
        summaries: dict[range, Summary] = {}
        for index in self.driven:
            column = self.columns[index]
            if column.bound is None or isinstance(self.outcomes[index], Failure):
                continue
            random = "rng" in column.bound.asks
            paths = whole if random else wanted
            if paths not in summaries:
                summaries[paths] = Summary(
                    _for_bounds(draw.values[paths.start : paths.stop], self.scratch), self.estimand
                )
            rng = self.stream.rng(first + batch, for_bounds=True) if random else None
            arguments = dict(column.arguments)
            if "supremum" in column.bound.asks:
                arguments["supremum"] = Supremum(draw.supremum, paths)
            try:
                evaluate = column.bound.measure if column.delta is None else column.bound.interval
                found = np.array(evaluate(arguments, summaries[paths], rng))
            except Exception as error:
                self.outcomes[index] = Failure.of(error, column.name)
            else:
                kept = slice(wanted.start - paths.start, wanted.stop - paths.start)
                self.returned[index].append(found[..., kept])

    def flush(self) -> None:
        if self.done == self.tallied:
            return
        scores: dict[tuple[Centre, bool], Scores] = {}
        for index, (column, held) in enumerate(zip(self.columns, self.returned, strict=True)):
            if isinstance(so_far := self.outcomes[index], Failure):
                continue
            if column.delta is None:
                self.outcomes[index] = so_far + Tally.of_values(np.concatenate(held))
                continue
            key = column.centre, column.rule is not None
            if key not in scores:
                scores[key] = self._scores(*key)
            try:
                low, high = self._ends(column, held, scores[key])
            except Exception as error:
                self.outcomes[index] = Failure.of(error, column.name)
            else:
                self.outcomes[index] = so_far + Tally.of_intervals(
                    low,
                    high,
                    scores[key],
                    column.delta,
                    self.estimand,
                    fixed=isinstance(column.rule, Width),
                )
        for held in (*self.centres.values(), *self.returned):
            held.clear()
        self.tallied = self.done

    def _scores(self, centre: Centre, pool: bool) -> Scores:
        means, targets = zip(*self.centres[centre], strict=True)
        target = np.concatenate(targets) if np.ndim(targets[0]) else targets[0]
        most = max(column.delta or 0 for column in self.columns)
        scores = Scores.of(np.concatenate(means), target, self.tallied, most, pool=pool)
        scores.estimates.flags.writeable = False
        return scores

    @staticmethod
    def _ends(column: Column, held: list[Any], scores: Scores) -> Ends:
        if column.rule is not None:
            return column.rule.limits(scores.estimates)
        low, high = np.concatenate(held, axis=1)
        return low, high
