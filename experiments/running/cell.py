"""One cell of a study (a process at one n): what is known of it, and the work that is left."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...generators.checks import InputError
from ...generators.numerics.scratch import Scratch
from ...generators.source import Draw
from ...sims.bounds.ends import Rule, Width, on_side
from ...sims.bounds.evaluate import Applied
from ...sims.bounds.facts import Facts, are_binary
from ...sims.bounds.failure import Failure, NotApplicableError
from ...sims.bounds.protocol import Bound
from ...sims.engine.columns import Claim, Column, Measure
from ...sims.engine.verdict import is_precise, stops_up_to
from ..output.printable import plain_data
from ..results.record import Preset, Record, Records
from ..study.study import Study
from .behaviour import Observer
from .simulation import Simulation
from .solution import Solution


def cell_key(study: Study, process: int, n: int) -> str:
    return f"{study.process_keys[process]}|{n}"


def column_key(key: str, delta: float | None = None) -> str:
    return f"{key}|{delta!r}"


Work = Simulation | Solution


class Cell:
    """A cell that is being worked on. Bounds that need no data are evaluated here, once.

    If its progress is ``saved``, a user's slow bound is given few paths at a time.
    """

    def __init__(
        self, study: Study, process: int, n: int, records: Records, *, saved: bool = False
    ) -> None:
        self.study, self.process, self.records, self.saved = study, process, records, saved
        self.key = cell_key(study, process, n)
        self.place = f"{study.labels[process]} at n = {n}"
        self.entry, self.stream = study.entries[process], study.stream(process, n)
        self.columns: dict[str, Column] = {}
        self._goal = study.reps
        """The replicates that every column is to have before the cell may stop."""
        for delta in study.delta:
            facts = self.entry.facts(n, delta, study.side)
            for key, bound in zip(study.bound_keys, study.bounds, strict=True):
                self._prepare(column_key(key, delta), bound, facts, self._claim)
        for key, measure in zip(study.measure_keys, study.measures, strict=True):
            self._prepare(column_key(key), measure, self.entry.facts(n, study.delta[0]), None)
        for name in self.entry.source.measures:
            self.records.setdefault(column_key(name), Record())
            self.columns[column_key(name)] = Measure(name)
        if saved and not study.reps:
            for key, seen in (
                Observer(self.stream, self.columns, 0, saved=True).behaviours().items()
            ):
                self.records[key].behaviour = seen
        if study.precision:
            reached = max((span[1] for r in records.values() for span in r.done), default=0)
            self._goal = next(stop for stop in stops_up_to(study.reps) if stop >= reached)
            if not self._unsolved():
                self._move_on()

    def _prepare(
        self, key: str, bound: Bound, facts: Facts, claim: Callable[[Bound, Facts], Claim] | None
    ) -> None:
        record = self.records.setdefault(key, Record())
        seen = not record.failure and bool(record.preset or record.done or record.law.status)
        complete = seen and record.tally.reps >= self.study.reps
        if record.status == "not applicable" or (
            complete and not (claim and self._lacks_law(record))
        ):
            return
        if record.behaviour and record.behaviour.broken:
            return
        record.failure = None  # it gets another try
        try:
            if claim is None:
                self.columns[key] = Measure(bound.name, bound, bound.arguments(facts))
                return
            calls_user = not (bound.built_in_name or bound.data_driven)
            with self.study.turn.lock if calls_user else contextlib.nullcontext():
                self.columns[key] = column = claim(bound, facts)
                if column.applied.rule is not None:
                    record.preset = self._preset(column.applied.rule)
        except Exception as error:
            self.columns.pop(key, None)
            record.failure = Failure.of(error, f"{bound.name} on {self.place}")

    def _claim(self, bound: Bound, facts: Facts) -> Claim:
        looks = self.study.looks_at(facts.n)
        if self.study.looks:
            facts = replace(facts, n=looks[-1], planned=facts.n)
        if bound.declaration.binary and facts.bounded:
            facts = replace(facts, binary=self._draws_binary())
        applied = Applied(bound, facts)
        if applied.bound.declaration.target != bound.declaration.target:
            raise NotApplicableError(
                "needs window or beta. For the conditional risk, give it the option horizon"
            )
        if bound.declaration.target == "conditional":
            if self.study.looks and "data" in bound.asks:
                raise NotApplicableError("must ask for losses, not data, as its target moves")
            self._check_conditional(applied.horizon)
        return Claim(applied, looks[:-1], self.study.keep)

    def _lacks_law(self, record: Record) -> bool:
        return record.law.status != "exact" and record.law.budget < self.study.law_budget

    def _draws_binary(self) -> bool:
        """Whether a trial draw, of some 16,000 values, holds only 0 and 1."""
        rows, source = min(self.stream.n, 1024), self.stream.source
        paths = max(1, 2**14 // (rows * source.width))
        return are_binary(self._drawn(rows, paths).values)

    def _drawn(self, rows: int, paths: int) -> Draw:
        with self.study.turn.lock:
            return self.stream.source.draw(rows, paths, self.stream.rng(0), Scratch())

    def _check_conditional(self, horizon: int | None) -> None:
        rows = min(self.stream.n, (horizon or 0) + 1)
        if not horizon or self._drawn(rows, 1).conditional(horizon) is None:
            raise NotApplicableError("the conditional means of this process are not known")

    @functools.cached_property
    def _risk(self) -> Any:
        return self.stream.source.coordinates().get("risk", 0.5)

    def _preset(self, rule: Rule) -> Preset:
        source = self.stream.source
        low, high = on_side(rule.limits(np.array([self._risk])), self.study.side)
        vacuous = bool(low[0] <= source.estimand.low and high[0] >= source.estimand.high)
        width = float(rule.half_width) if isinstance(rule, Width) else None
        return Preset(vacuous, width, plain_data(rule.details.get("block_length")))

    def _unsolved(self) -> dict[str, Claim]:
        """The claims that an exact law may yet speak of: those with a fixed target.

        At several looks, only a function of the mean has one.
        """
        return {
            key: column
            for key, column in self._alive(self.columns).items()
            if isinstance(column, Claim) and self._lacks_law(self.records[key])
            if (not column.looks or column.applied.is_function_of_count)
            and column.applied.horizon is None
            and self.stream.source.estimand.is_mean
        }

    def _alive(self, columns: Mapping[str, Column]) -> dict[str, Column]:
        return {key: column for key, column in columns.items() if not self.records[key].failure}

    def work(self) -> Iterator[Work]:
        """What is still to do."""
        if unsolved := self._unsolved():
            yield Solution(self.stream, unsolved, self.study.law_budget)
        yield from self._simulations()

    def _simulations(self) -> Iterator[Simulation]:
        """Columns that lack the same replicates share their paths."""
        columns = self._alive(self.columns)
        done = {key: self.records[key].done for key in columns}
        cuts = {0, self._goal, *(end for spans in done.values() for s in spans for end in s)}
        for start, stop in itertools.pairwise(sorted(cuts)):
            lacking = {
                key: column
                for key, column in columns.items()
                if not any(low <= start < high for low, high in done[key])
            }
            if lacking:
                yield Simulation(
                    self.stream, lacking, range(start, stop), self.study.reps, self.saved
                )

    def _has_goal(self) -> bool:
        return all(self.records[key].tally.reps >= self._goal for key in self._alive(self.columns))

    def _move_on(self) -> bool:
        """Aim at the next stop, if every column has reached this one and is not precise enough."""
        precision, columns = self.study.precision, self._alive(self.columns).items()
        if not precision or self._goal == self.study.reps or not self._has_goal():
            return False
        tallies = (self.records[key].tally for key, column in columns if isinstance(column, Claim))
        if all(is_precise(t.misses + t.undefined, t.reps, precision) for t in tallies):
            return False
        self._goal = next(stop for stop in stops_up_to(self.study.reps) if stop > self._goal)
        return True

    def absorb(self, work: Work, outcome: Any) -> list[Work]:
        """Take in what ``work.perform`` returned, and give back the work that follows."""
        following: list[Work] = []
        if isinstance(work, Solution):
            for record, answer in self._surviving(work, outcome):
                record.law = answer
        else:
            scored, tallies, seen, _ = outcome
            for record, tally in self._surviving(work, tallies):
                record.add(scored, tally)
            for key in self._alive(work.columns).keys() & seen.keys():
                self.records[key].behaviour = seen[key]
            rest, alive = range(scored.stop, work.replicates.stop), self._alive(work.columns)
            following += [replace(work, columns=alive, replicates=rest)] if rest and alive else []
        # A law can fail a bound, and so change where the cell stops: it is heard first.
        if not (following or self._unsolved()):
            if self._move_on():
                return list(self._simulations())
            if self._has_goal():
                for record in self.records.values():
                    record.earlier = None
        return following

    def _surviving(self, work: Work, results: list[Any]) -> Iterator[tuple[Record, Any]]:
        """A bound that fails goes back to what it had: keeping only calm paths would bias it."""
        for key, result in zip(work.columns, results, strict=True):
            if (record := self.records[key]).failure:
                continue
            record.earlier = record.earlier or replace(record)
            if isinstance(result, Failure):
                self.records[key] = replace(record.earlier, failure=result)
            else:
                yield record, result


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
