"""One cell of a study (a process at one n): what is known of it, and the work that is left."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...generators.checks import InputError
from ...generators.numerics.scratch import Scratch
from ...sims.bounds.evaluate import Applied
from ...sims.bounds.facts import Facts
from ...sims.bounds.failure import Failure, NotApplicableError
from ...sims.bounds.protocol import Bound, Rule, Width
from ...sims.engine.scoring import Column, simulate
from ...sims.engine.streams import Stream
from ...sims.laws.law import Law, NoLawError, TooCostlyError, exact_law
from ..output.printable import plain_data
from ..results.record import LawAnswer, Preset, Record, Records
from ..study.study import Study


def cell_key(study: Study, process: int, n: int) -> str:
    return f"{study.process_keys[process]}|{n}"


def column_key(key: str, delta: float | None = None) -> str:
    return f"{key}|{delta!r}"


@dataclass(frozen=True)
class Simulation:
    """Work: score some replicates."""

    stream: Stream
    columns: dict[str, Column]
    replicates: range

    def perform(self, scratch: Scratch, out_of_time: Callable[[], bool]) -> Any:
        columns = list(self.columns.values())
        return simulate(self.stream, columns, self.replicates, scratch, out_of_time)


@dataclass(frozen=True)
class Solution:
    """Work: put each column's questions to the exact law of the rows that it averages."""

    stream: Stream
    columns: dict[str, Column]
    budget: float

    def perform(self, scratch: Scratch, out_of_time: Callable[[], bool]) -> Any:
        answers: dict[str, LawAnswer | Failure] = {}
        by_rows: dict[range, dict[str, Column]] = {}
        for key, column in self.columns.items():
            by_rows.setdefault(column.centre[0], {})[key] = column
        for rows, columns in by_rows.items():
            try:
                law = exact_law(self.stream.source, self.stream.n, rows=rows, budget=self.budget)
            except NoLawError as error:
                costly = isinstance(error, TooCostlyError)
                none = LawAnswer(self.budget, "too costly" if costly else "none", str(error))
                answers |= dict.fromkeys(columns, none)
                continue
            tightest = functools.cache(law.tightest)
            for key, column in columns.items():
                try:
                    figures = tightest(column.delta), *_about(column.rule, law)
                    answers[key] = LawAnswer(self.budget, "exact", "", *figures)
                except Exception as error:
                    answers[key] = Failure.of(error, column.name)
        return [answers[key] for key in self.columns]


def _about(rule: Rule | None, law: Law) -> tuple[float, ...]:
    if rule is None:
        return ()
    miss = law.miss(rule)
    return miss, law.miss_at_most(rule) if math.isnan(miss) else miss, law.mean_half_width(rule)


Work = Simulation | Solution


class Cell:
    """A cell that is being worked on. Bounds that need no data are evaluated here, once.

    If its progress is ``saved``, a user's slow bound is given few paths at a time.
    """

    def __init__(
        self, study: Study, process: int, n: int, records: Records, *, saved: bool = False
    ) -> None:
        self.study, self.records, self.saved = study, records, saved
        self._before = {key: replace(r) for key, r in records.items()}
        self.key = cell_key(study, process, n)
        self.place = f"{study.labels[process]} at n = {n}"
        self.entry, self.stream = study.entries[process], study.stream(process, n)
        self.columns: dict[str, Column] = {}
        everything = range(n), None
        for delta in study.delta:
            facts = self.entry.facts(n, delta)
            for key, bound in zip(study.bound_keys, study.bounds, strict=True):
                self._prepare(column_key(key, delta), bound, facts, delta)
        for key, measure in zip(study.measure_keys, study.measures, strict=True):
            self._prepare(column_key(key), measure, self.entry.facts(n, study.delta[0]), None)
        for name in self.entry.source.measures:
            self.records.setdefault(column_key(name), Record())
            self.columns[column_key(name)] = Column(name, everything)

    def _prepare(self, key: str, bound: Bound, facts: Facts, delta: float | None) -> None:
        record = self.records.setdefault(key, Record())
        if record.status == "not applicable" or self._complete(record, delta):
            return
        record.failure = None  # it gets another try
        try:
            if delta is None:
                everything, arguments = (range(facts.n), None), bound.arguments(facts)
                self.columns[key] = Column(bound.name, everything, bound=bound, arguments=arguments)
                return
            applied = Applied(bound, facts)
            if bound.declaration.target == "conditional":
                self._check_conditional(applied.horizon)
            if applied.rule is not None:
                record.preset = self._preset(applied.rule)
            self.columns[key] = Column.of(applied)
        except Exception as error:
            record.failure = Failure.of(error, f"{bound.name} on {self.place}")

    def _complete(self, record: Record, delta: float | None) -> bool:
        seen = not record.failure and bool(record.preset or record.done or record.law.status)
        return seen and record.tally.reps >= self.study.reps and not self._unsolved(record, delta)

    def _unsolved(self, record: Record, delta: float | None) -> bool:
        law = record.law
        return delta is not None and law.status != "exact" and law.budget < self.study.law_budget

    def _check_conditional(self, horizon: int | None) -> None:
        rows, source = min(self.stream.n, (horizon or 0) + 1), self.stream.source
        if (
            not horizon
            or source.draw(rows, 1, self.stream.rng(0), Scratch()).conditional(horizon) is None
        ):
            raise NotApplicableError("the conditional means of this process are not known")

    def _preset(self, rule: Rule) -> Preset:
        source = self.stream.source
        low, high = rule.limits(np.array([source.coordinates().get("risk", 0.5)]))
        vacuous = bool(low[0] <= source.estimand.low and high[0] >= source.estimand.high)
        width = float(rule.half_width) if isinstance(rule, Width) else None
        return Preset(vacuous, width, plain_data(rule.details.get("block_length")))

    def work(self) -> Iterator[Work]:
        """What is still to do. Columns that lack the same replicates share their paths."""
        unsolved = {
            key: column
            for key, column in self.columns.items()
            if self._unsolved(self.records[key], column.delta) and column.centre[1] is None
        }
        if unsolved:
            yield Solution(self.stream, unsolved, self.study.law_budget)
        done = {key: self.records[key].done for key in self.columns}
        cuts = {0, self.study.reps, *(end for spans in done.values() for s in spans for end in s)}
        for start, stop in itertools.pairwise(sorted(cuts)):
            lacking = {
                key: column
                for key, column in self.columns.items()
                if not any(low <= start < high for low, high in done[key])
            }
            if lacking:
                yield Simulation(self.stream, lacking, range(start, stop))

    def absorb(self, work: Work, outcome: Any) -> list[Work]:
        """Take in what ``work.perform`` returned, and give back the work that follows."""
        if isinstance(work, Solution):
            for record, answer in self._surviving(work, outcome):
                record.law = answer
            return []
        scored, tallies = outcome
        for record, tally in self._surviving(work, tallies):
            record.add(scored, tally)
        alive = {
            key: column for key, column in work.columns.items() if not self.records[key].failure
        }
        rest = range(scored.stop, work.replicates.stop)
        return [replace(work, columns=alive, replicates=rest)] if rest and alive else []

    def _surviving(self, work: Work, results: list[Any]) -> Iterator[tuple[Record, Any]]:
        """A bound that fails goes back to what it had: keeping only calm paths would bias it."""
        for key, result in zip(work.columns, results, strict=True):
            if self.records[key].failure:
                continue
            if isinstance(result, Failure):
                self.records[key] = replace(self._before.get(key, Record()), failure=result)
            else:
                yield self.records[key], result


def check_options(study: Study) -> None:
    """Raise now for an option that does not fit some n, not hours into the run."""
    for bound, n in itertools.product(study.bounds, study.n):
        if bound.built_in_name and bound.options and not bound.data_driven:
            try:
                bound.rule(study.entries[0].facts(n, study.delta[0]))
            except NotApplicableError:
                continue
            except InputError as error:
                raise InputError(f"{bound.name}: {error}") from error
