"""Simulate replicates, and score every bound and measure on the same ones."""

import copy
import functools
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...generators.checks import Floats
from ...generators.estimand import Estimand
from ...generators.numerics.scratch import Scratch
from ...generators.numerics.seeds import Generators
from ...generators.problem import numbers_in
from ...generators.source import Draw
from ..bounds.ends import Width, half_widths, missed, on_side
from ..bounds.facts import Side, Supremum
from ..bounds.failure import Failure, NotApplicableError
from ..summary import Summary, read_only
from .columns import Centre, Claim, Column, Measure
from .histogram import Histogram
from .streams import BATCH, Stream
from .tally import Kept, Scores, Tally

_HELD = 2**17  # replicates whose results are held before they are tallied
_FIRST_STEP = 3  # paths of a gradual simulation; with 2, a pair for each would pass for (low, high)
_STEP_SECONDS = 0.25  # the time that its later steps aim at


def simulate(
    stream: Stream,
    columns: Sequence[Column],
    replicates: range,
    scratch: Scratch,
    out_of_time: Callable[[], bool] = lambda: False,
    *,
    gradual: bool = False,
    watch: Callable[[Draw, list[list[Floats] | Failure]], None] | None = None,
) -> tuple[range, list[Tally | Failure]]:
    """Score ``replicates``, or the first of them if time runs out.

    Returns those that were scored, and for each column its tally or why it failed. If it is
    ``gradual``, bounds get as few paths at a time as it takes to stop soon after time is up.
    ``watch`` is shown the chunk that holds replicate 0, and what the columns returned on it.
    """
    evaluator = _Evaluator(stream, columns, scratch, gradual)
    held = _Held(stream.source.estimand, columns, replicates.start)
    done = replicates.start
    while done < replicates.stop:
        first = done - done % stream.chunk
        wanted = range(done - first, min(replicates.stop - first, stream.chunk))
        draw, scored = evaluator.evaluate(first, wanted, out_of_time)
        if watch and not done:
            watch(draw, evaluator.returned)
        held.add(draw, scored)
        done = first + scored.stop
        if done - held.first >= _HELD:
            held.tally(evaluator.returned)
        if out_of_time():
            break
    held.tally(evaluator.returned)
    return range(replicates.start, done), held.outcomes


def observe(
    stream: Stream, columns: Sequence[Column], count: int
) -> tuple[Floats, list[Floats | Failure]]:
    """What the first ``count`` replicates really are, and what each column gives on them.

    That is their values, then for each column its estimates and ends, its measures or its failure.
    """
    wanted = range(min(count, stream.chunk))
    evaluator = _Evaluator(stream, columns, Scratch(), whole_batches=False)
    draw, _ = evaluator.evaluate(0, wanted, lambda: False)
    found: list[Floats | Failure] = []
    for column, returned in zip(columns, evaluator.returned, strict=True):
        if isinstance(returned, Failure):
            found.append(returned)
        elif isinstance(column, Claim) and column.rule is not None:
            estimates = draw.score(stream.source.estimand, *column.centre)[0][: wanted.stop]
            try:
                found.append(np.array([estimates, *column.rule.limits(estimates)]))
            except Exception as error:
                found.append(Failure.of(error, column.name))
        else:
            found.append(np.hstack(returned))
    if stream.source.estimand.of_paths:
        return draw.values[: wanted.stop], found
    return np.concatenate([numbers_in(draw.replicate(index)) for index in wanted]), found


class _Evaluator:
    """Calls the columns that need more of a replicate than its estimate.

    ``returned`` has each column's failure, or its arrays, with the replicates along the last axis.
    """

    def __init__(
        self,
        stream: Stream,
        columns: Sequence[Column],
        scratch: Scratch,
        gradual: bool = False,
        whole_batches: bool = True,
    ) -> None:
        self.stream, self.columns, self.scratch = stream, columns, scratch
        self.returned: list[list[Floats] | Failure] = [[] for _ in columns]
        self.whole_batches = whole_batches
        self.single: list[int] = []
        self.batched: list[int] = []
        self.random: set[int] = set()
        for index, column in enumerate(columns):
            if column.bound is not None and not (isinstance(column, Claim) and column.rule):
                (self.single if "data" in column.bound.asks else self.batched).append(index)
                self.random |= {index} if "rng" in column.bound.asks else set()
        own = [i for i in self.batched if not getattr(columns[i].bound, "built_in_name", None)]
        self.may_keep = bool(own)  # a user's bound may hold on to the paths that it is given
        self.gradual = bool(self.single or (gradual and own)) and self.random.isdisjoint(own)
        self.step = _FIRST_STEP if self.gradual else BATCH
        self._latest: dict[int, tuple[int, Floats]] = {}

    def evaluate(
        self, first: int, wanted: range, out_of_time: Callable[[], bool]
    ) -> tuple[Draw, range]:
        """The chunk that starts at ``first``, and the ``wanted`` paths that time allowed."""
        whole = self.whole_batches and not self.random.isdisjoint(self.batched)
        draw = self.stream.draw(
            first, wanted.stop + (-wanted.stop % BATCH if whole else 0), self.scratch
        )
        rngs = None
        if not self.random.isdisjoint(self.single):
            rngs = Generators(self.stream.rng(first, for_bounds=True), wanted.stop)
        done = wanted.start if self.single or self.batched else wanted.stop
        while done < wanted.stop:
            started = time.perf_counter()
            paths = range(done, min(done + self.step, done - done % BATCH + BATCH, wanted.stop))
            self._on_paths(draw, first, paths)
            self._on_replicates(draw, paths, rngs)
            done = paths.stop
            if self.gradual:
                each = (time.perf_counter() - started) / len(paths)
                self.step = max(1, int(min(_STEP_SECONDS / max(each, 1e-9), BATCH)))
            if out_of_time():
                break
        for column, returned in zip(self.columns, self.returned, strict=True):
            if column.bound is None and isinstance(returned, list):
                returned.append(np.array([draw.measures[column.name][wanted.start : done]], float))
        return draw, range(wanted.start, done)

    def _alive(self, indices: list[int]) -> list[tuple[int, Column, list[Floats]]]:
        found = ((index, self.columns[index], self.returned[index]) for index in indices)
        return [(index, column, held) for index, column, held in found if isinstance(held, list)]

    def _on_paths(self, draw: Draw, first: int, wanted: range) -> None:
        """A bound that draws random numbers sees whole batches, so ``reps`` cannot change it."""
        start = wanted.start - wanted.start % BATCH
        batch = (
            range(start, min(start + BATCH, self.stream.chunk)) if self.whole_batches else wanted
        )
        summaries: dict[range, Summary] = {}

        def evaluated(column: Column, paths: range, rng: np.random.Generator | None) -> Floats:
            if paths not in summaries:
                values = draw.values[paths.start : paths.stop]
                values = values.astype(float, copy=self.may_keep and self.scratch.holds(values))
                summaries[paths] = Summary(read_only(values.view()), self.stream.source.estimand)
            asks = column.bound.asks if column.bound else ()
            more: dict[str, Any] = {}
            if "supremum" in asks:
                more["supremum"] = Supremum(draw.supremum, paths)
            if isinstance(column, Claim) and column.moves:
                more["targets"] = _running_targets(draw, column)[paths.start : paths.stop]
            return np.array(column.on_paths(summaries[paths], rng, **more))

        for index, column, held in self._alive(self.batched):
            try:
                if index not in self.random:
                    held.append(evaluated(column, wanted, None))
                    continue
                if self._latest.get(index, (None,))[0] != first + start:
                    rng = self.stream.rng(first + start, for_bounds=True)
                    self._latest[index] = first + start, evaluated(column, batch, rng)
                held.append(self._latest[index][1][:, wanted.start - start : wanted.stop - start])
            except Exception as error:
                self.returned[index] = Failure.of(error, column.name)

    def _on_replicates(self, draw: Draw, paths: range, rngs: Generators | None) -> None:
        """Each column gets its own copy of a replicate, since it may change what it is given."""
        alive = self._alive(self.single)
        rows: dict[int, list[tuple[float, ...]]] = {index: [] for index, *_ in alive}
        for path in paths if alive else ():
            data = draw.replicate(path)
            for index, column, _ in alive:
                if index not in rows:
                    continue
                try:
                    own = data if index == alive[-1][0] else copy.deepcopy(data)
                    rng = rngs[path] if rngs and index in self.random else None
                    rows[index].append(column.on_replicate(own, rng))
                except Exception as error:
                    self.returned[index] = Failure.of(error, column.name)
                    del rows[index]
            if not rows:
                return
        for index, _, held in self._alive(self.single):
            held.append(np.transpose(rows[index]))


def _running_targets(draw: Draw, claim: Claim) -> Floats:
    targets = draw.running(claim.applied.horizon or 1)
    if targets is None:
        raise NotApplicableError("the conditional means of this process are not known at each look")
    return targets


def _middles(low: Floats, high: Floats, targets: Floats | float) -> Floats:
    """An interval has none if an end is infinite, or so far off that its rounding hides a miss."""
    with np.errstate(invalid="ignore", over="ignore"):
        middles = (low + high) / 2
        hides = missed(low, high, targets, targets) & ~missed(low, high, targets, middles)
    return np.where(np.isfinite(middles) & ~hides, middles, np.nan)


class _Held:
    """The estimates and targets of the replicates from ``first`` on, until they are tallied."""

    def __init__(self, estimand: Estimand, columns: Sequence[Column], first: int) -> None:
        self.estimand, self.columns, self.first, self.count = estimand, columns, first, 0
        self.outcomes: list[Tally | Failure] = [Tally() for _ in columns]
        claims = [column for column in columns if isinstance(column, Claim)]
        self.centres: dict[Centre, list[tuple[Floats, Any]]] = {c.centre: [] for c in claims}
        self.most = max((claim.delta for claim in claims), default=0)

    def add(self, draw: Draw, paths: range) -> None:
        part, self.count = slice(paths.start, paths.stop), self.count + len(paths)
        for centre, pairs in self.centres.items():
            estimates, targets = draw.score(self.estimand, *centre)
            pairs.append((estimates[part], targets[part] if np.ndim(targets) else targets))

    def tally(self, returned: list[list[Floats] | Failure]) -> None:
        if not self.count:
            return
        scores = functools.cache(self._scores)
        for index, (column, arrays) in enumerate(zip(self.columns, returned, strict=True)):
            if isinstance(arrays, Failure):
                self.outcomes[index] = arrays
            elif isinstance(so_far := self.outcomes[index], Tally):
                found: Any = np.hstack(arrays) if arrays else np.empty((0, 0))
                arrays.clear()
                if isinstance(column, Measure):
                    self.outcomes[index] = so_far + Tally.of_values(found[0])
                    continue
                pool = column.rule is not None and not column.keep
                shared = scores(column.centre, pool, column.applied.facts.side)
                try:
                    found = found if column.rule is None else column.rule.limits(shared.estimates)
                except Exception as error:
                    self.outcomes[index] = Failure.of(error, column.name)
                else:
                    self.outcomes[index] = so_far + self._tally_of(column, found, shared)
        for pairs in self.centres.values():
            pairs.clear()
        self.first, self.count = self.first + self.count, 0

    def _scores(self, centre: Centre, pool: bool, side: Side) -> Scores:
        estimates, targets = zip(*self.centres[centre], strict=True)
        target = np.concatenate(targets) if np.ndim(targets[0]) else targets[0]
        scores = Scores.of(
            np.concatenate(estimates), target, self.first, self.most, pool=pool, side=side
        )
        read_only(scores.estimates)
        return scores

    def _tally_of(self, claim: Claim, ends: Any, scores: Scores) -> Tally:
        side, last = scores.side, (ends[-2], ends[-1])
        if not self.estimand.estimated:
            middles = _middles(*last, scores.targets)
            scores = Scores.of(
                middles, scores.targets, self.first, claim.delta, pool=False, side=side
            )
        low, high = on_side((ends[0], ends[1]), side)
        if claim.looks:  # with no interval at the last look, only a miss is known
            unknown = np.isnan(on_side(last, side)).any(axis=0)
            unknown &= ~missed(low, high, scores.targets, scores.estimates)
            low, high = np.where(unknown, np.nan, [low, high])
        fixed = isinstance(claim.applied.rule, Width)
        widths = None if fixed else half_widths(last, scores.estimates, side)
        tally = Tally.of_intervals(low, high, scores, claim.delta, self.estimand, widths=widths)
        if claim.looks:  # one fixed width does not serve them all
            tally = replace(tally, tail=Histogram())
        if claim.keep:
            varying = [scores.targets] if np.ndim(scores.targets) else []
            rows = np.array([low, high, scores.estimates, *varying])
            tally = replace(tally, kept=Kept({self.first: rows}))
        return tally
