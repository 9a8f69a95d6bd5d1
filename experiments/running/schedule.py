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

from ..results.record import Records
from ..study.study import Study
from .backend import Backend
from .cell import Cell, Work, cell_key
from .cell_result import CellResult, CellResults
from .checkpoint import Checkpoint, Rows
from .costs import Costs, Rate
from .simulation import Simulation
from .tasks import Progress, WholeCell, perform, settings_of, size
from .trial import Trial

_TURN_SECONDS = 0.05  # how long dealing may keep results waiting
_WAIT_SECONDS = 0.05  # how long waiting for a result may leave the backend unwatched
_SAVE_SECONDS = 1.0
_SHARED_SOURCES = 20  # the later ones of a sweep have their code and tables in common with these


@dataclass(eq=False)
class _InHand:
    """A cell, with the count of its unfinished ``pieces`` and of the values it may still need."""

    process: int
    n: int
    values: int
    pieces: int = 0
    cell: Cell = field(init=False)
    """Unset while a worker has the whole of it."""
    per_value: Rate = field(default_factory=Rate)
    draw_seconds: float | None = None


Piece = tuple[_InHand, Work | WholeCell]


class Schedule:
    """The work of one run. ``advance`` is told each share of the study that is finished."""

    def __init__(
        self, study: Study, checkpoint: Checkpoint, advance: Callable[[float], None]
    ) -> None:
        self.study, self.checkpoint, self.advance = study, checkpoint, advance
        self.places = itertools.product(range(len(study.entries)), study.n)
        widths = sum(entry.source.width for entry in study.entries)
        self.costs, self.results, self.done = Costs(study), CellResults(study), 0.0
        self.total = study.reps * sum(study.n) * widths + study.cells * self.costs.setup
        self.unopened_cells, self.unopened_values = study.cells, self.total
        self.in_hand: set[_InHand] = set()
        self.unsaved: dict[str, Records | Rows] = {}
        self.waiting: deque[Piece] = deque()
        self.submitted: dict[Future[Any], list[Piece]] = {}
        self.ended: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()
        self.dealt, self.saved_at = 0, time.monotonic()
        self.settings, self.saved = settings_of(study), checkpoint.path is not None
        self.trial = Trial.of(study, self.settings)
        self.resumes = bool(checkpoint.cell_keys())
        # A user's rule may read a file or a variable that only this machine has.
        self.portable = all(bound.built_in_name or bound.data_driven for bound in study.bounds)

    def run(self, backend: Backend) -> CellResults:
        sources = [entry.source for entry in self.study.entries[:_SHARED_SOURCES]]
        in_python = 0 if self.resumes else self.costs.in_python
        backend.share((self.settings, sources), self.trial, in_python)
        while self.unopened_cells or self.in_hand:
            backend.watch(self.done)
            if self._supply(backend) and self.submitted and self.ended.empty():
                self._save(if_over=50)  # now, while there is nothing else to do
                self._collect(_WAIT_SECONDS)
            self._save(if_over=1000)
            while not self.ended.empty():
                self._collect(0)
                self._save(if_over=1000)
        self._save(if_over=0)
        return self.results

    def _save(self, if_over: int) -> None:
        """Write the cells that have changed, if there are so many or if it is time."""
        due = time.monotonic() > self.saved_at + _SAVE_SECONDS
        if len(self.unsaved) > (0 if due else if_over):
            self.checkpoint.write(self.unsaved)
            self.unsaved, self.saved_at = {}, time.monotonic()

    def _supply(self, backend: Backend) -> bool:
        """Submit tasks for a short turn. Says whether there are now as many as there can be.

        The first loads have few pieces, so that every slot soon has one. The last ones shrink with
        the work that is left, so that the slots end together.
        """
        slots, longest = backend.slots, backend.task_seconds
        shortest = max(0.01, min(longest, slots / 1000))  # a task costs the client about 1 ms
        # Processes are handed their next task early, so those tasks must shrink sooner.
        shares = slots * (2.5 if backend.same_machine and backend.remote else 1.25)
        most_in_hand = min(max(1000, 200 * slots), 20_000)
        most_pieces = max(1, most_in_hand // (2 * slots))
        turn_ends = time.monotonic() + _TURN_SECONDS
        left = self._seconds_left() if len(self.submitted) < backend.backlog else 0
        while len(self.submitted) < backend.backlog:
            pieces = min(most_pieces, 2 * 4 ** min(self.dealt // slots, 10))
            seconds = min(longest, max(left / shares, shortest)) if slots > 1 else longest
            load: list[Piece] = []
            room = seconds
            while room > seconds / 5 and len(load) < pieces:
                if self.waiting:
                    if piece := self._next_piece(room, seconds, backend.remote):
                        load.append(piece)
                        room -= self._cost(*piece)
                elif self.unopened_cells and len(self.in_hand) < most_in_hand:
                    self._take_cell(backend)
                else:
                    break
                if time.monotonic() > turn_ends + longest:  # a user's rule may be slow
                    break
            if load:
                slack = seconds / 2 + 0.03 if backend.same_machine else longest / 2
                self._submit(backend, load, seconds + slack)
                self.dealt, left = self.dealt + 1, left - (seconds - room)
            if time.monotonic() > turn_ends:
                return False
            if not load:
                break
        return True

    def _submit(self, backend: Backend, load: list[Piece], limit: float) -> None:
        works, task = [work for _, work in load], Future[Any]()
        if backend.remote or self.trial.turn or not all(itertools.starmap(self._is_slight, load)):
            task = backend.submit(perform, works, limit)
        else:
            task.set_result(perform(works, limit))
        self.submitted[task] = load
        task.add_done_callback(self.ended.put)

    def _is_slight(self, hand: _InHand, work: Work | WholeCell) -> bool:
        """Such work is nearly all Python: on other threads it would only fight for the GIL."""
        if isinstance(work, WholeCell):
            return work.slight
        return isinstance(work, Simulation) and self.costs.is_slight(size(work), hand.per_value)

    def _cost(self, hand: _InHand, work: Work | WholeCell) -> float:
        if isinstance(work, WholeCell):
            return self.costs.of_cells(1, hand.values)
        return self.costs.of_work(work, hand.per_value)

    def _seconds_left(self) -> float:
        """The cost of the work that is in no task."""
        unopened = self.costs.of_cells(self.unopened_cells, self.unopened_values)
        return unopened + sum(itertools.starmap(self._cost, self.waiting))

    def _take_cell(self, backend: Backend) -> None:
        """Take the next cell in hand. A new one may wait as a whole, for a worker to open."""
        study, (process, n) = self.study, next(self.places)
        entry = study.entries[process]
        records = self.checkpoint.read(cell_key(study, process, n)) if self.resumes else {}
        values = study.reps * n * entry.source.width
        hand = _InHand(process, n, values + self.costs.setup)
        self.unopened_cells -= 1
        self.unopened_values -= hand.values
        self.in_hand.add(hand)
        portable = self.portable and not any(map(callable, entry.assume.values()))
        sent = backend.remote and (portable or backend.same_machine)
        # With many slight cells open at once, Python's garbage collector would take a fifth.
        slight = not (study.code or study.law_budget) and self.costs.is_slight(values, Rate())
        if (sent or slight) and not records:
            whole = WholeCell.of(study, self.settings, process, n, saved=self.saved, slight=slight)
            self.waiting.append((hand, whole))
        else:
            self._open(hand, records)

    def _open(self, hand: _InHand, records: Records) -> None:
        hand.cell = cell = Cell(self.study, hand.process, hand.n, records, saved=self.saved)
        stored = min((records[key].tally.reps for key in cell.columns), default=0)
        self._progress(hand, stored * hand.n * cell.stream.source.width, [*cell.work()])

    def _next_piece(self, room: float, seconds: float, remote: bool) -> Piece | None:
        """About ``room`` seconds of the first work that waits.

        A whole cell is not cut. If it is long, or too much for a load of ``seconds``, it is opened.
        """
        hand, work = self.waiting.popleft()
        cost = self._cost(hand, work)
        divisible = cost - self.costs.per_cell.otherwise(0)
        if isinstance(work, WholeCell) and divisible > min(2 * seconds, 1):
            self._open(hand, {})
            return None
        if isinstance(work, Simulation) and cost > 1.25 * room:
            start, stop = work.replicates.start, work.replicates.stop
            each = cost / (stop - start)
            cut = work.cut(room, each, hand.draw_seconds if remote else math.inf)
            if cut < stop:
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
            if isinstance(work, WholeCell):
                self._take_in(hand, outcome)
                continue
            self.costs.learn(values := size(work, outcome), seconds, hand.per_value)
            if values:
                hand.draw_seconds = outcome.draw_seconds
            hand.pieces -= 1
            self._progress(hand, values, hand.cell.absorb(work, outcome))
            self._store(hand, hand.cell.records)

    def _take_in(self, hand: _InHand, progress: Progress) -> None:
        self.costs.per_cell.learn(1, progress.other_seconds)
        for timing in progress.timings:
            self.costs.learn(*timing, hand.per_value)
        self._store(hand, progress.stored)
        if progress.result:
            self._finish(hand, progress.result)
        elif isinstance(progress.stored, dict):
            self._open(hand, progress.stored)  # as a resumed run would

    def _progress(self, hand: _InHand, values: int, more: list[Work]) -> None:
        """Note that an open cell has gained ``values``, and queue the work that follows."""
        self.waiting.extendleft((hand, work) for work in reversed(more))
        hand.pieces += len(more)
        if hand.pieces:
            self._gain(hand, min(values, hand.values))
        else:
            self._store(hand, hand.cell.records)
            self._finish(hand, CellResult.of(self.study, hand.process, hand.n, hand.cell.records))

    def _gain(self, hand: _InHand, values: int) -> None:
        hand.values -= values
        self.done += values / self.total
        self.advance(values / self.total)

    def _finish(self, hand: _InHand, result: CellResult) -> None:
        self._gain(hand, hand.values)
        self.in_hand.remove(hand)
        self.results.add(hand.process, hand.n, result)

    def _store(self, hand: _InHand, records: Records | Rows) -> None:
        if self.saved or self.study.keep:
            self.unsaved[cell_key(self.study, hand.process, hand.n)] = records
