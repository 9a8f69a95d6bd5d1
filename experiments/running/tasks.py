"""What a task does: pieces of cells' work, or small cells from start to end."""

import itertools
import time
import types
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...generators.numerics.scratch import Scratch
from ...sims.engine.streams import Stream
from ..results.record import Records
from ..study.study import ProcessEntry, Study
from .blas import one_blas_thread
from .cell import Cell, Work, cell_key
from .cell_result import CellResult
from .checkpoint import Rows, rows_of
from .simulation import Simulation

_IN_STEP = 8
_NOT_FOR_CELLS = {"entries", "labels", "process_keys", "process_specs", "spec", "files", "code"}
_NOT_FOR_CELLS |= {"stream_names"}


def settings_of(study: Study) -> types.SimpleNamespace:
    """What all of a study's cells have in common."""
    kept = {name: value for name, value in vars(study).items() if name not in _NOT_FOR_CELLS}
    return types.SimpleNamespace(**kept)


class _OneCellStudy(Study):
    def __init__(self, whole: "WholeCell") -> None:
        vars(self).update(vars(whole.settings))
        self.entries, self.labels, self.process_keys = [whole.entry], (whole.label,), ("",)
        self._stream = whole.stream

    def stream(self, process: int, n: int) -> Stream:
        return self._stream


class Progress(NamedTuple):
    """The outcome of a ``WholeCell``."""

    stored: Records | Rows
    """Its records if it is unfinished, and else the rows to store, if any are needed."""
    result: CellResult | None
    timings: list[tuple[int, float]]
    """The ``size`` and the seconds of each piece of its work."""
    other_seconds: float
    """What it took to prepare the cell, and to sum it up."""

    @property
    def seconds(self) -> float:
        return self.other_seconds + sum(seconds for _, seconds in self.timings)


@dataclass(frozen=True)
class WholeCell:
    """Work: prepare a new cell, do all of its work and sum it up, which spares the caller all."""

    settings: types.SimpleNamespace
    entry: ProcessEntry
    label: str
    stream: Stream
    saved: bool
    key: str
    slight: bool
    """Whether it is expected to take a few milliseconds at most."""

    @classmethod
    def of(
        cls, study: Study, settings: types.SimpleNamespace, process: int, n: int, *,
        saved: bool = False, slight: bool = False,
    ) -> "WholeCell":  # fmt: skip
        about = study.entries[process], study.labels[process], study.stream(process, n)
        return cls(settings, *about, saved, cell_key(study, process, n), slight)

    def opened(self) -> Cell:
        return Cell(_OneCellStudy(self), 0, self.stream.n, {}, saved=self.saved)

    def perform(self, scratch: Scratch, out_of_time: Callable[[], bool]) -> Progress:
        return _in_step([self], scratch, out_of_time)[0]


def _in_step(
    wholes: list[WholeCell], scratch: Scratch, out_of_time: Callable[[], bool]
) -> list[Progress]:
    """Take some cells through each stage together, so that its code stays in the CPU's cache."""
    started = time.perf_counter()
    cells = [whole.opened() for whole in wholes]
    timings, ended = zip(*[_worked(cell, scratch, out_of_time) for cell in cells], strict=True)
    results = [
        CellResult.of(cell.study, 0, cell.stream.n, cell.records) if finished else None
        for cell, finished in zip(cells, ended, strict=True)
    ]
    stored = list(map(_to_store, wholes, cells, ended))
    timed = sum(seconds for each in timings for _, seconds in each)
    other = (time.perf_counter() - started - timed) / len(cells)
    return [Progress(*parts, other) for parts in zip(stored, results, timings, strict=True)]


def _to_store(whole: WholeCell, cell: Cell, finished: bool) -> Records | Rows:
    if not finished:
        return cell.records
    return rows_of(whole.key, cell.records) if whole.saved or cell.study.keep else []


def _worked(
    cell: Cell, scratch: Scratch, out_of_time: Callable[[], bool]
) -> tuple[list[tuple[int, float]], bool]:
    """Do a cell's work. Gives the ``timings`` of its ``Progress``, and whether that was all."""
    waiting, timings = list(cell.work()), list[tuple[int, float]]()
    while waiting and not (timings and out_of_time()):
        work = waiting.pop(0)
        outcome, seconds = _timed(work, scratch, out_of_time)
        timings.append((size(work, outcome), seconds))
        waiting += cell.absorb(work, outcome)
    return timings, not waiting


def _timed(work: Work | WholeCell, scratch: Scratch, out_of_time: Any) -> tuple[Any, float]:
    started = time.perf_counter()
    return work.perform(scratch, out_of_time), time.perf_counter() - started


def perform(works: list[Work | WholeCell], seconds: float) -> list[tuple[Any, float]]:
    """One task: the outcome and duration of as many of ``works`` as fit, and at least of one."""
    scratch, outcomes = Scratch(), list[tuple[Any, float]]()
    deadline = time.monotonic() + seconds

    def out_of_time() -> bool:
        return time.monotonic() > deadline

    with one_blas_thread:
        while len(outcomes) < len(works) and not (outcomes and out_of_time()):
            following = works[len(outcomes) : len(outcomes) + _IN_STEP]
            slight: list[Any] = list(itertools.takewhile(_is_slight_cell, following))
            if slight:
                done = _in_step(slight, scratch, out_of_time)
                outcomes += [(progress, progress.seconds) for progress in done]
            else:
                outcomes.append(_timed(following[0], scratch, out_of_time))
    return outcomes


def _is_slight_cell(work: Work | WholeCell) -> bool:
    return isinstance(work, WholeCell) and work.slight


def size(work: Work, outcome: Any = None) -> int:
    """The values that ``work`` simulates; or, given its ``outcome``, those that it got to."""
    if not isinstance(work, Simulation):
        return 0
    replicates = work.replicates if outcome is None else outcome.replicates
    return len(replicates) * work.stream.n * work.stream.source.width
