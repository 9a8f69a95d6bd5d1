"""How to tell that a copy of a study, in another process, does just what the study would here."""

import contextlib
import types
from dataclasses import dataclass
from typing import Any

from ...sims.bounds.failure import Failure
from ..results.record import Sketch
from ..study.study import Study
from ..study.user_code import Turn
from .behaviour import alike, what_is_drawn, what_is_returned
from .tasks import WholeCell

_MOST_CELLS = 4

Seen = list[Sketch | Failure]
"""What a cell drew on a few replicates, and what each of its columns returned."""


@dataclass(frozen=True)
class Trial:
    """A few ``cells`` to try, and the user's ``own`` objects, which a task must leave unchanged."""

    cells: list[WholeCell]
    own: list[Any]
    turn: Turn | None = None
    """The study's, if the user's code runs on the replicates, and not just to prepare a cell."""

    @classmethod
    def of(cls, study: Study, settings: types.SimpleNamespace) -> "Trial":
        count = len(study.entries)
        processes = range(count)[:: -(-count // _MOST_CELLS)]
        cells = [WholeCell.of(study, settings, p, min(study.n)) for p in processes]
        options = (v for each in (*study.bounds, *study.measures) for v in each.options.values())
        containers = [value for value in options if isinstance(value, list | dict | set)]
        code = study.code.values()
        widths = {id(b.function) for b in study.bounds if not (b.data_driven or "mean" in b.asks)}
        on_replicates = any(id(each) not in widths for each in code)
        return cls(cells, [*code, *containers], study.turn if on_replicates else None)

    def alone(self) -> contextlib.AbstractContextManager[Any]:
        """Keeps other threads out of the user's code, if the replicates need it."""
        return self.turn.lock if self.turn else contextlib.nullcontext()

    def run(self, index: int, paths: int = 2) -> Seen:
        cell = self.cells[index].opened()
        paths = paths if cell.study.reps else 0
        failures = [record.failure for record in cell.records.values() if record.failure]
        drawn = what_is_drawn(cell.stream, min(paths, 1))
        returned = what_is_returned(cell.stream, cell.columns, paths).values()
        return [drawn, *returned, *failures]


def agree(here: Seen, there: Seen) -> bool:
    return len(here) == len(there) and all(
        alike(a, b) if isinstance(a, list) and isinstance(b, list) else a == b
        for a, b in zip(here, there, strict=True)
    )
