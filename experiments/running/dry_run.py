"""What a study will cost, from timing a sample of its cells."""

import itertools
import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..output.document import Brief, Detail, Document, Listing, Title, Verdict, counted, more
from ..output.printable import Printable
from ..study.study import Study
from .cell import Cell, check_options
from .simulation import Simulation
from .tasks import perform, size

_SAMPLED = 8
_SECONDS = 0.15
_LISTED = 15


@dataclass(frozen=True, repr=False)
class DryRun(Printable):
    study: Study
    core_seconds: float
    workers: int

    def to_dict(self) -> dict[str, Any]:
        study = self.study
        return {
            "cells": study.cells,
            "process": list(study.labels),
            "n": list(study.n),
            "delta": list(study.delta),
            "bounds": list(study.bound_names),
            "reps": study.reps,
            "core_seconds": self.core_seconds,
            "seconds": self.core_seconds / self.workers,
        }

    def document(self) -> Document:
        study = self.study
        sizes = ", ".join(f"{n:,}" for n in study.n[:8]) + (", ..." if len(study.n) > 8 else "")
        rows = [[label, sizes] for label in study.labels]
        answer = (
            f"{counted(study.cells, 'cell')} of {counted(study.reps, 'replicate')}, each with "
            f"{counted(len(study.bounds), 'bound')} at {counted(len(study.delta), 'delta')}. "
            f"Estimated time from the start: {_duration(self.core_seconds / self.workers)} on "
            f"{counted(self.workers, 'core')} like this machine's. Nothing was saved."
        )
        opening: Document = [
            Title(study.title or "A study", "Dry run"),
            Verdict(answer, "", "open"),
        ]
        whole, first = (Listing(["process", "n"], some) for some in (rows, rows[:_LISTED]))
        if len(rows) <= _LISTED:
            return [*opening, whole]
        return [*opening, Brief([first]), Detail([whole]), more(f"all {len(rows):,} processes")]


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"about {seconds / length:,.0f} {unit}"
    return f"about {max(seconds, 1):.0f} s"


def dry_run(study: Study, workers: int) -> DryRun:
    """Cells are sampled in proportion to their length, since long ones take most of the time."""
    check_options(study)
    cells = list(itertools.product(range(len(study.entries)), study.n))
    weights = np.array([(n + 20) * study.entries[p].source.width for p, n in cells], float)
    if len(cells) <= _SAMPLED:
        shares = dict.fromkeys(range(len(cells)), 1.0)
    else:
        points = (np.arange(_SAMPLED) + 0.5) / _SAMPLED * weights.sum()
        picked, times = np.unique(weights.cumsum().searchsorted(points), return_counts=True)
        shares = dict(zip(picked, times * weights.sum() / _SAMPLED / weights[picked], strict=True))
    total = sum(share * _seconds(study, *cells[index]) for index, share in shares.items())
    return DryRun(study, float(total), workers)


def _seconds(study: Study, process: int, n: int) -> float:
    Cell(study, process, n, {})  # so that imports and compiling are not timed
    started = time.perf_counter()
    cell = Cell(study, process, n, {})
    total = time.perf_counter() - started
    for work in cell.work():
        if isinstance(work, Simulation):
            perform([replace(work, replicates=range(1))], 0)
        [(outcome, seconds)] = perform([work], _SECONDS)
        rest = cell.absorb(work, outcome)
        total += seconds * (size(work) / (size(work) - size(rest[0])) if rest else 1)
    return total
