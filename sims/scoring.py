"""Simulate replicates, and score every bound and measure on the same paths."""

import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..generators.checks import Floats, InputError
from ..generators.draw import Draw
from ..generators.scratch import Scratch
from .bound import Bound, Interval, Rule, Width
from .facts import Supremum
from .streams import BATCH, Stream
from .summary import Summary, read_only
from .tally import Scores, Tally

_HELD = 2**15  # replicates whose results are held before they are tallied
_OURS = [Path(__file__).parents[1] / layer for layer in ("generators", "sims", "experiments")]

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


def failure(error: Exception, name: str) -> str:
    """One line on what a bound raised, and where.

    Bad input to a built-in bound, such as an option, is raised again: it ends the run.
    """
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [f for f in frames if not any(map(Path(f.filename).is_relative_to, _OURS))]
    if isinstance(error, InputError) and not theirs:
        raise InputError(f"{name}: {error}") from error
    where = f" ({Path(theirs[0].filename).name}, line {theirs[0].lineno})" if theirs else ""
    return f"{type(error).__name__}: {error}{where}"


def simulate(
    stream: Stream,
    columns: Sequence[Column],
    replicates: range,
    scratch: Scratch,
    out_of_time: Callable[[], bool] = lambda: False,
) -> tuple[range, list[Tally | str]]:
    """Score ``replicates``, or the first of them if time runs out.

    Returns those that were scored, and for each column its tally or why it failed.
    """
    scorer = _Scorer(stream, columns, replicates.start, scratch)
    while scorer.done < replicates.stop:
        scorer.score_block(replicates.stop, out_of_time)
        if out_of_time():
            break
    scorer.flush()
    return range(replicates.start, scorer.done), scorer.outcomes


def _for_bounds(losses: Any, scratch: Scratch) -> Floats:
    """Read-only floats that a bound may keep."""
    return read_only(losses.astype(float, copy=scratch.holds(losses)).view())


class _Scorer:
    def __init__(self, stream: Stream, columns: Sequence[Column], start: int, scratch: Scratch):
        self.stream, self.columns, self.scratch = stream, columns, scratch
        self.done = self.tallied = start
        self.outcomes: list[Tally | str] = [Tally() for _ in columns]
        self.centres: dict[Centre, list[tuple[Floats, Any]]] = {
            column.centre: [] for column in columns if column.delta is not None
        }
        self.returned: list[list[Any]] = [[] for _ in columns]
        self.driven = [i for i, column in enumerate(columns) if column.bound is not None]

    def score_block(self, stop: int, out_of_time: Callable[[], bool]) -> None:
        size = self.stream.block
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
            means, targets = draw.score(*centre)
            pairs.append((means[low:high], targets[low:high] if np.ndim(targets) else targets))
        for column, held in zip(self.columns, self.returned, strict=True):
            if column.delta is None and column.bound is None:
                held.append(np.array(draw.measures[column.name][low:high], dtype=float))
        self.done = first + high
        if self.done - self.tallied >= _HELD:
            self.flush()

    def _score_batch(self, draw: Draw, first: int, batch: int, wanted: range) -> None:
        """A bound that draws random numbers sees whole batches, so ``reps`` cannot change it."""
        whole = range(batch, min(batch + BATCH, self.stream.block))
        summaries: dict[range, Summary] = {}
        for index in self.driven:
            column = self.columns[index]
            if column.bound is None or isinstance(self.outcomes[index], str):
                continue
            random = "rng" in column.bound.parameters
            paths = whole if random else wanted
            if paths not in summaries:
                summaries[paths] = Summary(
                    _for_bounds(draw.losses[paths.start : paths.stop], self.scratch)
                )
            rng = self.stream.rng(first + batch, for_bounds=True) if random else None
            arguments = dict(column.arguments)
            if "supremum" in column.bound.parameters:
                arguments["supremum"] = Supremum(draw.supremum, paths)
            try:
                evaluate = column.bound.measure if column.delta is None else column.bound.interval
                found = np.array(evaluate(arguments, summaries[paths], rng))
            except Exception as error:
                self.outcomes[index] = failure(error, column.name)
            else:
                kept = slice(wanted.start - paths.start, wanted.stop - paths.start)
                self.returned[index].append(found[..., kept])

    def flush(self) -> None:
        if self.done == self.tallied:
            return
        scores: dict[tuple[Centre, bool], Scores] = {}
        for index, (column, held) in enumerate(zip(self.columns, self.returned, strict=True)):
            if isinstance(so_far := self.outcomes[index], str):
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
                self.outcomes[index] = failure(error, column.name)
            else:
                self.outcomes[index] = so_far + Tally.of_intervals(
                    low, high, scores[key], column.delta, fixed=isinstance(column.rule, Width)
                )
        for held in (*self.centres.values(), *self.returned):
            held.clear()
        self.tallied = self.done

    def _scores(self, centre: Centre, pool: bool) -> Scores:
        means, targets = zip(*self.centres[centre], strict=True)
        target = np.concatenate(targets) if np.ndim(targets[0]) else targets[0]
        most = max(column.delta or 0 for column in self.columns)
        scores = Scores.of(np.concatenate(means), target, self.tallied, most, pool=pool)
        scores.means.flags.writeable = False
        return scores

    @staticmethod
    def _ends(column: Column, held: list[Any], scores: Scores) -> Interval:
        if column.rule is not None:
            return column.rule.limits(scores.means)
        low, high = np.concatenate(held, axis=1)
        return low, high
