"""Keep a backend supplied with a study's work, and checkpoint what comes back.

Tasks are submitted ahead and taken in as each one ends, so none waits for another. A task's load is
cut to an estimate of its cost. If that was too low, the task stops when its time is up and the rest
is dealt again. Only the cells in hand are in memory.
"""

import itertools
import math
import queue
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import Any

from ...generators.numerics.scratch import Scratch
from ..study.study import Study
from .backend import Backend, one_blas_thread
from .cell import Cell, Simulation, Work, cell_key
from .checkpoint import Checkpoint

_SETUP = 200_000  # what starting a piece of work costs, in simulated values
_TURN_SECONDS = 0.05  # how long dealing may keep results waiting
_SAVE_SECONDS, _SAVE_CELLS = 1.0, 200  # a checkpoint is written after either
_SHARED_SOURCES = 20  # the later ones of a sweep have their code and tables in common with these


def perform(works: list[Work], seconds: float) -> list[tuple[Any, float]]:
    """One task: the outcome and duration of as many of ``works`` as fit, and at least of one."""
    scratch, outcomes = Scratch(), []
    deadline = time.monotonic() + seconds
    with one_blas_thread:
        for work in works:
            started = time.perf_counter()
            outcome = work.perform(scratch, lambda: time.monotonic() > deadline)
            outcomes.append((outcome, time.perf_counter() - started))
            if time.monotonic() > deadline:
                break
    return outcomes


def size(work: Work, outcome: Any = None) -> int:
    """The values that ``work`` simulates; or, given its ``outcome``, those that it got to."""
    if not isinstance(work, Simulation):
        return 0
    replicates = work.replicates if outcome is None else outcome[0]
    return len(replicates) * work.stream.n * work.stream.source.width


@dataclass
class _Rate:
    """The seconds that a unit of work takes, judged mostly by the latest."""

    seconds: float = 0.0
    units: float = 0.0

    def learn(self, units: float, seconds: float) -> None:
        self.units, self.seconds = 0.75 * self.units + units, 0.75 * self.seconds + seconds

    def otherwise(self, guess: float) -> float:
        return self.seconds / self.units if self.units else guess


@dataclass(eq=False)
class _InHand:
    """A cell, with the count of its unfinished ``pieces`` and of the values it may still need."""

    cell: Cell
    values: int
    pieces: int = 0
    per_value: _Rate = field(default_factory=_Rate)


Piece = tuple[_InHand, Work]


class Schedule:
    """The work of one run. ``advance`` is told each share of the study that is finished."""

    def __init__(
        self, study: Study, checkpoint: Checkpoint, advance: Callable[[float], None]
    ) -> None:
        self.study, self.checkpoint, self.advance = study, checkpoint, advance
        self.places = itertools.product(range(len(study.entries)), study.n)
        widths = sum(entry.source.width for entry in study.entries)
        self.total = study.reps * sum(study.n) * widths + study.cells * _SETUP
        self.unopened_cells, self.unopened_values = study.cells, self.total
        self.in_hand: set[_InHand] = set()
        self.unsaved: dict[str, Cell] = {}
        self.per_value, self.per_solution = _Rate(), _Rate()
        self.waiting: deque[Piece] = deque()
        self.submitted: dict[Future[Any], list[Piece]] = {}
        self.ended: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()
        self.dealt, self.saved_at = 0, time.monotonic()

    def run(self, backend: Backend) -> None:
        sources = [entry.source for entry in self.study.entries[:_SHARED_SOURCES]]
        backend.share((self.study.bounds, self.study.measures, sources))
        while self.unopened_cells or self.in_hand:
            backend.watch()
            supplied = self._supply(backend)
            if supplied and self.submitted:
                self._collect(_TURN_SECONDS * 4)
            while not self.ended.empty() and not self._save_is_due():
                self._collect(0)
            if self._save_is_due():
                self._save()
        self._save()

    def _save_is_due(self) -> bool:
        return len(self.unsaved) >= _SAVE_CELLS or time.monotonic() > self.saved_at + _SAVE_SECONDS

    def _save(self) -> None:
        self.saved_at = time.monotonic()
        if self.unsaved:
            self.checkpoint.write({key: cell.records for key, cell in self.unsaved.items()})
            self.unsaved.clear()

    def _supply(self, backend: Backend) -> bool:
        """Submit tasks for a short turn. Says whether there are now as many as there can be.

        Loads start short, so that every slot soon has one and costs are soon known. They shrink
        again with the work that is left, so that the slots end together.
        """
        slots, longest = backend.slots, backend.task_seconds
        shortest = max(0.01, min(longest, slots / 1000))  # a task costs the client about 1 ms
        most_in_hand = min(max(1000, 200 * slots), 20_000)
        most_pieces = max(1, most_in_hand // (2 * slots))
        turn_ends = time.monotonic() + _TURN_SECONDS
        left = self._seconds_left() if len(self.submitted) < backend.backlog else 0
        while len(self.submitted) < backend.backlog:
            growing = shortest * 2 ** min(self.dealt // slots, 20)
            seconds = min(longest, growing, max(left / (2 * slots), shortest / 2))
            load: list[Piece] = []
            room = seconds
            while room > seconds / 5 and len(load) < most_pieces:
                if self.waiting:
                    load.append(self._next_piece(room))
                    room -= self._cost(*load[-1])
                elif not self.unopened_cells or len(self.in_hand) >= most_in_hand:
                    break
                else:
                    self._open_cell()
                    if time.monotonic() > turn_ends + longest:  # a user's rule may be slow
                        break
            if load:
                task = backend.submit(perform, [work for _, work in load], seconds + longest / 2)
                self.submitted[task] = load
                task.add_done_callback(self.ended.put)
                self.dealt, left = self.dealt + 1, left - (seconds - room)
            if time.monotonic() > turn_ends:
                return False
            if not load:
                break
        return True

    def _cost(self, hand: _InHand, work: Work) -> float:
        if not isinstance(work, Simulation):
            return self.per_solution.otherwise(0.1)
        return (size(work) + _SETUP) * hand.per_value.otherwise(self.per_value.otherwise(3e-9))

    def _seconds_left(self) -> float:
        """The cost of the work that is in no task."""
        solutions = self.unopened_cells if self.study.law_budget else 0
        return (
            sum(itertools.starmap(self._cost, self.waiting))
            + self.unopened_values * self.per_value.otherwise(3e-9)
            + solutions * self.per_solution.otherwise(0.1)
        )

    def _open_cell(self) -> None:
        study, (process, n) = self.study, next(self.places)
        records = self.checkpoint.read(cell_key(study, process, n))
        cell = Cell(study, process, n, records, saved=self.checkpoint.path is not None)
        path = n * cell.stream.source.width
        hand = _InHand(cell, study.reps * path + _SETUP)
        self.unopened_cells -= 1
        self.unopened_values -= hand.values
        self.in_hand.add(hand)
        stored = min((cell.records[key].tally.reps for key in cell.columns), default=0)
        self._progress(hand, stored * path, list(cell.work()))

    def _next_piece(self, room: float) -> Piece:
        """About ``room`` seconds of the first work that waits, cut at the end of a chunk."""
        hand, work = self.waiting.popleft()
        if isinstance(work, Simulation) and (cost := self._cost(hand, work)) > 1.25 * room:
            start, stop = work.replicates.start, work.replicates.stop
            cut = start + math.ceil((stop - start) * room / cost)
            if (cut := cut + -cut % work.stream.chunk) < stop:
                self.waiting.appendleft((hand, replace(work, replicates=range(cut, stop))))
                hand.pieces += 1
                return hand, replace(work, replicates=range(start, cut))
        return hand, work

    def _collect(self, timeout: float) -> None:
        """Take in the next task to end, if one does in time."""
        try:
            task = self.ended.get(timeout=timeout)
        except queue.Empty:
            return
        load, outcomes = self.submitted.pop(task), task.result()
        self.waiting.extendleft(reversed(load[len(outcomes) :]))
        for (hand, work), (outcome, seconds) in zip(load, outcomes, strict=False):
            values = size(work, outcome)
            if isinstance(work, Simulation):
                self.per_value.learn(values + _SETUP, seconds)
                hand.per_value.learn(values + _SETUP, seconds)
            else:
                self.per_solution.learn(1, seconds)
            hand.pieces -= 1
            self.unsaved[hand.cell.key] = hand.cell
            self._progress(hand, values, hand.cell.absorb(work, outcome))

    def _progress(self, hand: _InHand, values: int, following: list[Work]) -> None:
        """Note that a cell has gained ``values``, and queue the work that follows."""
        self.waiting.extendleft((hand, work) for work in reversed(following))
        hand.pieces += len(following)
        values = min(values, hand.values) if hand.pieces else hand.values
        hand.values -= values
        self.advance(values / self.total)
        if not hand.pieces:
            self.in_hand.remove(hand)
            self.unsaved[hand.cell.key] = hand.cell
