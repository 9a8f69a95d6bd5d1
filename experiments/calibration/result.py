"""What ``calibrate`` returns."""

import os
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, cast

from ...generators.checks import InputError
from ...sims.bounds.evaluate import Interval
from ...sims.bounds.facts import Facts
from ...sims.bounds.protocol import Bound
from ...sims.twins import Twin
from ..output.atomic import resolved, write_output
from ..output.printable import plain_data
from ..series.problems import Obstacle
from ..series.series import Series
from ..study.to_toml import study_to_toml
from .against import Comparison
from .memory import Memory
from .question import Question
from .several import SeveralSeries
from .twin_study import TwinStudy

_MEMORY_KEYS = {"kind": "memory"}


class _WhenRead:
    """A field of coverages. It may be given the function that finds them, which is called once."""

    def __get__(self, interval: Any, owner: type) -> dict[str, float]:
        if interval is None:
            raise AttributeError("coverage has no default")
        if callable(found := vars(interval)["coverage"]):
            found = vars(interval)["coverage"] = found()
        return cast(dict[str, float], found)

    def __set__(self, interval: Any, given: Callable[[], dict[str, float]]) -> None:
        vars(interval)["coverage"] = given


@dataclass(frozen=True, kw_only=True)
class TriedInterval(Interval):
    """An ``Interval`` of a calibration, with how it fared on the twins.

    Attributes
    ----------
    coverage : dict of str to float
        How often it covered on each twin that passed, and to which it applies. That of
        ``bootstrap`` is slow, so it is simulated when it is first read.

    Examples
    --------
    >>> import mixcover as mc
    >>> from numpy.random import default_rng
    >>> result = mc.calibrate(default_rng(0).random(100) < 0.6)
    >>> result.intervals["auto"].coverage["AR"] > 0.9
    True
    """

    coverage: dict[str, float] = cast(Any, _WhenRead())  # noqa: RUF009


@dataclass(frozen=True, repr=False, eq=False)
class CalibrationRecord:
    """All that ``calibrate`` found."""

    question: Question
    facts: Facts
    seed: int
    memory: Memory
    problems: list[Obstacle]
    """Why the data alone give no confident interval."""
    remarks: list[str]
    twins: list[Twin]
    fitted_from: Twin | None
    """The twin whose memory was fed to theorems, which makes them heuristics."""
    bounds: dict[str, Bound]
    trial: TwinStudy
    intervals: dict[str, TriedInterval]
    recommended: Interval
    """The interval to report. Its name and ends are None if there is no confident one."""
    against: Comparison | None
    by: SeveralSeries | None
    """None unless there are several series."""
    added: list[str]
    """The intervals that the user asked for."""

    @property
    def series(self) -> Series:
        return self.question.series

    @property
    def estimate(self) -> float:
        """The statistic that the intervals are for."""
        return self.question.estimate

    @property
    def n(self) -> int:
        return self.series.n

    @property
    def mean(self) -> float:
        return self.series.mean

    @property
    def n_eff(self) -> float | None:
        """How many independent rows the series is worth, or None if it is constant."""
        return self.by.n_eff if self.by else self.memory.n_eff

    @property
    def delta(self) -> float:
        return self.facts.delta

    def save_twins(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the twins that passed as a study file, which ``run`` runs.

        Parameters
        ----------
        path : str or path-like
            The TOML file to write.
        overwrite : bool, default False
            Whether to replace a file that is not mixcover's own unedited output.

        Examples
        --------
        >>> import mixcover as mc
        >>> import tempfile
        >>> from numpy.random import default_rng
        >>> result = mc.calibrate(default_rng(0).random(100) < 0.6)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     result.save_twins(f"{folder}/twins.toml")
        """
        if not self.trial.study:
            why = "none resembles the series" if self.twins else "none was fitted to this series"
            raise InputError(f"there are no twins to save in {path}: {why}")
        text = study_to_toml(self.trial.study, resolved(path).parent)
        write_output(path, text, ".toml", overwrite=overwrite)

    def to_dict(self) -> dict[str, Any]:
        """Give the findings under the keys of ``mixcover calibrate --json``.

        Returns
        -------
        dict
            The attributes as nested dicts and lists, and under "read" what was read.

        Examples
        --------
        >>> import mixcover as mc
        >>> mc.calibrate([0, 1, 1, 0, 1]).to_dict()["estimate"]
        0.6
        """
        series, table, within = self.series, self.series.table, self.series.within
        dates = None if table.dates is None else [series.place(0), series.place(-1)]
        twins = {
            twin.name: {"description": twin.description, "passed": twin.passed}
            | {"tau": twin.stream.tau}
            | {key: getattr(twin.resemblance, key) for key in ("p_value", "feature", "deviation")}
            for twin in self.twins
        }
        findings = {
            "n": self.n,
            "mean": self.mean,
            "statistic": self.question.estimand.name,
            "periods": self.question.periods,
            "estimate": self.estimate,
            "n_eff": self.n_eff,
            "n_eff_range": None if self.by else self.memory.n_eff_range,
            "delta": self.delta,
            "side": self.facts.side,
            "seed": self.seed,
            "recommended": {"coverage": {}} | asdict(self.recommended),
            "problems": [asdict(problem) for problem in self.problems],
            "against": None if self.against is None else asdict(self.against),
            "by": None if self.by is None else asdict(self.by),
            "remarks": self.remarks,
            "range": within and [within.low, within.high],
            "range_is": ("declared" if within.declared else "assumed") if within else "none",
            **{_MEMORY_KEYS.get(name, name): each for name, each in asdict(self.memory).items()},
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
        return dict(plain_data(findings))
