"""What ``calibrate`` returns."""

import os
from dataclasses import asdict, dataclass
from typing import Any

from ...generators.checks import InputError
from ...sims.bound import Bound
from ...sims.twins import Twin
from ..document import Document, Shown
from ..saving import write_text
from .against import Against
from .intervals import Interval
from .memory import Memory
from .problems import Problem
from .series import Series
from .trial import Trial


@dataclass(frozen=True)
class Recommendation(Interval):
    """The interval to report. Its name and ends are None if there is no confident one."""

    name: str | None = None


@dataclass(frozen=True, repr=False, eq=False)
class Calibration(Shown):
    """Print it for the answer in words. ``save_html`` adds figures."""

    series: Series
    delta: float
    seed: int
    memory: Memory
    problems: list[Problem]
    """Why the data alone give no confident interval."""
    remarks: list[str]
    twins: list[Twin]
    fitted_from: Twin | None
    """The twin whose memory was fed to theorems, which makes them heuristics."""
    bounds: dict[str, Bound]
    trial: Trial
    intervals: dict[str, Interval]
    recommended: Recommendation
    against: Against | None

    @property
    def n(self) -> int:
        return self.series.n

    @property
    def mean(self) -> float:
        return self.series.mean

    @property
    def n_eff(self) -> float | None:
        """How many independent rows the series is worth, or None if it is constant."""
        return self.memory.n_eff

    def document(self) -> Document:
        from .words import document

        return document(self)

    def save_twins(self, path: str | os.PathLike[str]) -> None:
        """Write the twins that passed as a study, which ``mixcover run`` runs."""
        if not self.trial.study:
            why = "none resembles the series" if self.twins else "none was fitted to this series"
            raise InputError(f"there are no twins to save in {path}: {why}")
        mark = "# Twins fitted by mixcover calibrate.\n"
        write_text(path, mark + self.trial.study, mark)

    def to_dict(self) -> dict[str, Any]:
        series, table = self.series, self.series.table
        dates = None if table.dates is None else [series.place(0), series.place(-1)]
        twins = {
            twin.name: {
                "description": twin.description,
                "passed": twin.passed,
                "tau": twin.stream.tau,
                **twin.resemblance._asdict(),
            }
            for twin in self.twins
        }
        return {
            "n": self.n,
            "mean": self.mean,
            "n_eff": self.n_eff,
            "n_eff_range": self.memory.n_eff_range,
            "delta": self.delta,
            "seed": self.seed,
            "recommended": asdict(self.recommended),
            "problems": [asdict(problem) for problem in self.problems],
            "against": None if self.against is None else asdict(self.against),
            "remarks": self.remarks,
            "range": [series.low, series.high] if series.bounded else None,
            "range_is": series.range,
            **asdict(self.memory),
            "twins": twins,
            "fitted_from": None if self.fitted_from is None else self.fitted_from.name,
            "simulated": {"rows": self.trial.rows, "reps": self.trial.reps},
            "intervals": {name: asdict(interval) for name, interval in self.intervals.items()},
            "read": {
                "source": table.source,
                "column": table.columns[0],
                "dates": dates,
                "order": table.order,
                "remarks": table.remarks,
            },
        }
