"""One cell of a study (a process at one n): what is known of it, and the work that is left."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..generators.checks import InputError
from ..generators.scratch import Scratch
from ..sims.bound import Bound, NotApplicableError, Rule, Width
from ..sims.exact import Law, NoLawError, exact_law
from ..sims.facts import Facts
from ..sims.scoring import Column, failure, simulate
from ..sims.streams import Stream
from ..sims.tally import Tally
from .study import Study


@dataclass
class Record:
    """All that is stored about one bound at one delta, or one measure, in one cell."""

    tally: Tally = field(default_factory=Tally)
    done: list[list[int]] = field(default_factory=list)
    """The replicates in the tally, as [start, stop) pairs."""
    excluded: str = ""
    """Why it is not applicable."""
    failed: str = ""
    known: dict[str, Any] = field(default_factory=dict)
    """What needs no simulation: a fixed half-width, a block length, answers of the exact law."""

    def add(self, replicates: range, tally: Tally) -> None:
        self.tally += tally
        spans, self.done = sorted([*self.done, [replicates.start, replicates.stop]]), []
        for start, stop in spans:
            if self.done and self.done[-1][1] == start:
                self.done[-1][1] = stop
            else:
                self.done.append([start, stop])

    def state(self) -> dict[str, Any]:
        return {**vars(self), "tally": self.tally.state()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Record":
        return cls(**{**state, "tally": Tally.from_state(state["tally"])})


Records = dict[str, Record]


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
        answers: dict[str, dict[str, Any] | str] = {}
        by_rows: dict[range, dict[str, Column]] = {}
        for key, column in self.columns.items():
            by_rows.setdefault(column.centre[0], {})[key] = column
        for rows, columns in by_rows.items():
            try:
                law = exact_law(self.stream.source, self.stream.n, rows=rows, budget=self.budget)
            except NoLawError as error:
                answers |= {key: {"no_law": str(error)} for key in columns}
                continue
            tightest = {c.delta: math.nan for c in columns.values() if c.delta}
            tightest = {delta: law.tightest(delta) for delta in tightest}
            for key, column in columns.items():
                try:
                    answers[key] = {
                        "tightest": tightest[column.delta or 0],
                        **_about(column.rule, law),
                    }
                except Exception as error:
                    answers[key] = failure(error, column.name)
        return [answers[key] for key in self.columns]


def _about(rule: Rule | None, law: Law) -> dict[str, Any]:
    if rule is None:
        return {}
    miss = law.miss(rule)
    return {
        "exact_miss": miss,
        "miss_at_most": law.miss_at_most(rule) if math.isnan(miss) else miss,
        "exact_half_width": law.mean_half_width(rule),
    }


Work = Simulation | Solution


class Cell:
    """A cell that is being worked on. Bounds that need no data are evaluated here, once."""

    def __init__(self, study: Study, process: int, n: int, records: Records) -> None:
        self.study, self.records = study, records
        self._before = {key: replace(r, known=dict(r.known)) for key, r in records.items()}
        self.key = cell_key(study, process, n)
        self.place = f"{study.labels[process]} at n = {n}"
        self.subject, self.stream = study.subjects[process], study.stream(process, n)
        self.columns: dict[str, Column] = {}
        everything = range(n), None
        for delta in study.delta:
            facts = self.subject.facts(n, delta)
            for key, bound in zip(study.bound_keys, study.bounds, strict=True):
                self._prepare(column_key(key, delta), bound, facts, delta)
        for key, measure in zip(study.measure_keys, study.measures, strict=True):
            self._prepare(column_key(key), measure, self.subject.facts(n, study.delta[0]), None)
        for name in self.subject.source.measures:
            self.records.setdefault(column_key(name), Record())
            self.columns[column_key(name)] = Column(name, everything)

    def _prepare(self, key: str, bound: Bound, facts: Facts, delta: float | None) -> None:
        record = self.records.setdefault(key, Record())
        record.failed = ""  # it gets another try
        if record.excluded or self._complete(record, delta):
            return
        column = Column(bound.name, (range(facts.n), None), delta)
        try:
            horizon = self._horizon(bound, facts)
            if bound.data_driven or delta is None:
                column = replace(column, bound=bound, arguments=bound.arguments(facts))
                self.columns[key] = replace(column, centre=(range(facts.n), horizon))
                return
            rule = bound.rule(facts)
            record.known |= self._described(rule)
        except NotApplicableError as reason:
            record.excluded = str(reason)
        except Exception as error:
            record.failed = failure(error, f"{bound.name} on {self.place}")
        else:
            centre = rule.rows or range(facts.n), horizon
            self.columns[key] = replace(column, centre=centre, rule=rule)

    def _complete(self, record: Record, delta: float | None) -> bool:
        seen = bool(record.known or record.done)
        return seen and record.tally.reps >= self.study.reps and not self._unsolved(record, delta)

    def _unsolved(self, record: Record, delta: float | None) -> bool:
        if delta is None or "tightest" in record.known:
            return False
        return bool(record.known.get("budget", 0) < self.study.law_budget)

    def _horizon(self, bound: Bound, facts: Facts) -> int | None:
        if bound.declaration.target == "risk":
            return None
        horizon: int | None = bound.options.get("horizon", facts.horizon)
        rows, source = min(facts.n, (horizon or 0) + 1), self.stream.source
        if (
            not horizon
            or source.draw(rows, 1, self.stream.rng(0), Scratch()).conditional(horizon) is None
        ):
            raise NotApplicableError("the conditional means of this process are not known")
        return horizon

    def _described(self, rule: Rule) -> dict[str, Any]:
        typical = np.array([self.subject.source.coordinates().get("risk", 0.5)])
        low, high = rule.limits(typical)
        known: dict[str, Any] = {"vacuous": bool(low[0] <= 0 and high[0] >= 1)}
        if isinstance(rule, Width):
            known["half_width"] = float(rule.half_width)
        if "block_length" in rule.details:
            known["block_length"] = rule.details["block_length"]
        return known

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

    def absorb(self, work: Work, outcome: Any) -> Work | None:
        """Take in what ``work.perform`` returned, and give back what it left undone."""
        if isinstance(work, Solution):
            for record, answer in self._surviving(work, outcome):
                record.known.pop("no_law", None)
                record.known |= {"budget": work.budget, **answer}
            return None
        scored, tallies = outcome
        for record, tally in self._surviving(work, tallies):
            record.add(scored, tally)
        alive = {
            key: column for key, column in work.columns.items() if not self.records[key].failed
        }
        rest = range(scored.stop, work.replicates.stop)
        return Simulation(work.stream, alive, rest) if rest and alive else None

    def _surviving(self, work: Work, results: list[Any]) -> Iterator[tuple[Record, Any]]:
        """A bound that fails goes back to what it had: keeping only calm paths would bias it."""
        for key, result in zip(work.columns, results, strict=True):
            if self.records[key].failed:
                continue
            if isinstance(result, str):
                self.records[key] = replace(self._before.get(key, Record()), failed=result)
            else:
                yield self.records[key], result


def check_options(study: Study) -> None:
    """Raise now for an option that does not fit some n, not hours into the run."""
    for bound, n in itertools.product(study.bounds, study.n):
        if bound.stem and bound.options and not bound.data_driven:
            try:
                bound.rule(study.subjects[0].facts(n, study.delta[0]))
            except NotApplicableError:
                continue
            except InputError as error:
                raise InputError(f"{bound.name}: {error}") from error
