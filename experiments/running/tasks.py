"""What a task does: pieces of cells' work, or small cells from start to end."""

import time
import types
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ...generators.numerics.scratch import Scratch
from ...sims.engine.streams import Stream
from ..study.study import ProcessEntry, Study
from .backend import one_blas_thread
from .cell import Cell, Simulation, Work
from .checkpoint import rows_of

_NOT_FOR_CELLS = {"entries", "labels", "process_keys", "process_specs", "spec", "files", "code"}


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


@dataclass(frozen=True)
class WholeCell:
    """Work: prepare a new cell and do all of its work, which spares a cluster's client both.

    Its outcome is the cell's records, whether they are finished, and the ``size`` and the seconds
    of each piece of its work. Finished records come as the rows to store under ``key``.
    """

    settings: types.SimpleNamespace
    entry: ProcessEntry
    label: str
    stream: Stream
    saved: bool
    key: str

    def perform(self, scratch: Scratch, out_of_time: Callable[[], bool]) -> Any:
        cell = Cell(_OneCellStudy(self), 0, self.stream.n, {}, saved=self.saved)
        waiting, timings = list(cell.work()), list[tuple[int, float]]()
        while waiting and not (timings and out_of_time()):
            work = waiting.pop(0)
            outcome, seconds = _timed(work, scratch, out_of_time)
            timings.append((size(work, outcome), seconds))
            waiting += cell.absorb(work, outcome)
        return cell.records if waiting else rows_of(self.key, cell.records), not waiting, timings


def _timed(work: Work | WholeCell, scratch: Scratch, out_of_time: Any) -> tuple[Any, float]:
    started = time.perf_counter()
    return work.perform(scratch, out_of_time), time.perf_counter() - started


def perform(works: list[Work | WholeCell], seconds: float) -> list[tuple[Any, float]]:
    """One task: the outcome and duration of as many of ``works`` as fit, and at least of one."""
    scratch, outcomes = Scratch(), []
    deadline = time.monotonic() + seconds
    with one_blas_thread:
        for work in works:
            outcomes.append(_timed(work, scratch, lambda: time.monotonic() > deadline))
            if time.monotonic() > deadline:
                break
    return outcomes


def size(work: Work, outcome: Any = None) -> int:
    """The values that ``work`` simulates; or, given its ``outcome``, those that it got to."""
    if not isinstance(work, Simulation):
        return 0
    replicates = work.replicates if outcome is None else outcome[0]
    return len(replicates) * work.stream.n * work.stream.source.width
