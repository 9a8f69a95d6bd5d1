"""Deal a study's work out in windows of Dask tasks, and checkpoint after each window.

A task is given more work than it can do, stops when its time is up, and the rest is dealt again. So
tasks end together whatever a user's functions cost, and only the cells in hand are in memory.
"""

import itertools
import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from ...generators.numerics.scratch import Scratch
from ..study.study import Study
from .backend import Backend
from .cell import Cell, Simulation, Work, cell_key
from .checkpoint import Checkpoint
from .shipping import Shipment

_TASKS_PER_SLOT = 2
_OVERFILL = 1.3
_SETUP = 200_000  # what starting a piece of work costs, in simulated values
_MOST_IN_HAND = 1000

Piece = tuple[Cell, Work]


def perform(works: list[Work], seconds: float) -> list[tuple[Any, float]]:
    """One task: the outcome and duration of as many of ``works`` as fit, and at least of one."""
    scratch, outcomes = Scratch(), []
    deadline = time.monotonic() + seconds
    for work in works:
        started = time.perf_counter()
        outcome = work.perform(scratch, lambda: time.monotonic() > deadline)
        outcomes.append((outcome, time.perf_counter() - started))
        if time.monotonic() > deadline:
            break
    return outcomes


def size(work: Work) -> int:
    """The values that ``work`` simulates. The progress bar counts these."""
    if not isinstance(work, Simulation):
        return 0
    return len(work.replicates) * work.stream.n * work.stream.source.width


class _Costs:
    """Running estimates of the seconds that work takes."""

    def __init__(self) -> None:
        self.per_value, self.per_solution = 3e-9, 0.1

    def of(self, work: Work) -> float:
        return (size(work) + _SETUP) * self.per_value if size(work) else self.per_solution

    def learn(self, timings: list[tuple[int, float]]) -> None:
        """From the sizes and durations of the latest window."""
        if simulated := [(values + _SETUP, seconds) for values, seconds in timings if values]:
            self.per_value = sum(t for _, t in simulated) / sum(v for v, _ in simulated)
        if solved := [seconds for values, seconds in timings if not values]:
            self.per_solution = sum(solved) / len(solved)


class Schedule:
    """The work of one run. ``advance`` is told each share of the study that is finished."""

    def __init__(
        self, study: Study, checkpoint: Checkpoint, advance: Callable[[float], None]
    ) -> None:
        self.study, self.checkpoint, self.advance = study, checkpoint, advance
        self.costs = _Costs()
        self.queue: deque[Piece] = deque()
        self.touched: dict[str, Cell] = {}
        self.cells = self._cells()
        widths = sum(entry.source.width for entry in study.entries)
        self.total = study.reps * sum(study.n) * widths + study.cells * _SETUP

    def _cells(self) -> Iterator[Cell]:
        for process, n in itertools.product(range(len(self.study.entries)), self.study.n):
            yield Cell(
                self.study, process, n, self.checkpoint.read(cell_key(self.study, process, n))
            )

    def run(self, backend: Backend) -> None:
        while True:
            tasks = _TASKS_PER_SLOT * backend.slots()
            finished = self._top_up(tasks * backend.task_seconds * _OVERFILL)
            if loads := self._deal(tasks, backend.task_seconds * _OVERFILL):
                shipments = [Shipment([work for _, work in load]) for load in loads]
                self._collect(loads, backend.map(perform, shipments))
            self.checkpoint.write({key: cell.records for key, cell in self.touched.items()})
            self.touched.clear()
            if finished and not self.queue:
                return

    def _top_up(self, seconds: float) -> bool:
        """Open cells until there are ``seconds`` of work in hand. Says whether none is left."""
        seconds -= sum(self.costs.of(work) for _, work in self.queue)
        deadline = time.monotonic() + 1
        while seconds > 0 and len(self.queue) + len(self.touched) < _MOST_IN_HAND:
            if (cell := next(self.cells, None)) is None:
                return True
            works = list(cell.work())
            self.touched[cell.key] = cell
            self.queue.extend((cell, work) for work in works)
            seconds -= sum(map(self.costs.of, works))
            whole = self.study.reps * cell.stream.n * cell.stream.source.width
            self.advance((_SETUP + whole - sum(map(size, works))) / self.total)
            if time.monotonic() > deadline:
                break
        return False

    def _deal(self, tasks: int, most: float) -> list[list[Piece]]:
        """Equal loads of at most ``most`` seconds each, cut at the ends of chunks."""
        share = min(most, sum(self.costs.of(work) for _, work in self.queue) / tasks)
        loads: list[list[Piece]] = []
        while self.queue and len(loads) < tasks:
            loads.append([])
            room = max(share, 0.005)
            while self.queue and room > 0:
                cell, work = self.queue.popleft()
                if isinstance(work, Simulation) and (cost := self.costs.of(work)) > room:
                    start, stop = work.replicates.start, work.replicates.stop
                    cut = start + math.ceil((stop - start) * room / cost)
                    if (cut := cut + -cut % work.stream.chunk) < stop:
                        self.queue.appendleft((cell, replace(work, replicates=range(cut, stop))))
                        work = replace(work, replicates=range(start, cut))
                loads[-1].append((cell, work))
                room -= self.costs.of(work)
        return loads

    def _collect(self, loads: list[list[Piece]], results: tuple[Any, ...]) -> None:
        undone: list[Piece] = []
        timings = []
        for load, outcomes in zip(loads, results, strict=True):
            for (cell, work), (outcome, seconds) in zip(load, outcomes, strict=False):
                rest = cell.absorb(work, outcome)
                self.touched[cell.key] = cell
                timings.append((size(work) - sum(map(size, rest)), seconds))
                undone += [(cell, more) for more in rest]
            undone += load[len(outcomes) :]
        self.queue.extendleft(reversed(undone))
        self.costs.learn(timings)
        self.advance(sum(values for values, _ in timings) / self.total)
