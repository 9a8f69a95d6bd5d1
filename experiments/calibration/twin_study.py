"""Try the intervals on fitted twins, within a fixed budget of work."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...sims import estimators
from ...sims.bounds.evaluate import Applied, Range, summarised
from ...sims.bounds.facts import Facts
from ...sims.bounds.protocol import Bound
from ...sims.engine.verdict import FALSE_REFUTATION, chance_of
from ...sims.estimators.kinds import SURE_OF_LONG, long_memory
from ...sims.twins import Twin, fit_twins
from ..running.runner import run_study
from ..series.problems import Obstacle
from ..series.series import Series
from ..study.study import ProcessEntry, Study
from ..study.user_code import Files

TWIN_ROWS = (20_000, 100_000)
"""Of a longer series the latest rows are fitted: between so many, by its memory."""
REPS = (200, 2000)
_VALUES = 5_000_000  # simulated for each twin
_BLOCKS = 80_000_000  # resampled for each twin
_LEAST_BOOTSTRAP_REPS = 40
_RESAMPLES = 499
_LEAST_SPREAD = 1e-100  # of a twin's values, whose variance must not underflow
_SHRINKS = (1.5, 2, 3, 5, 10, 25, 100, 1e3)  # of delta, to widen auto


@dataclass(frozen=True)
class TwinStudy:
    """What the twins that passed showed. With none of them, there is nothing in it."""

    rows: int = 0
    study: Study | None = None
    reps: dict[str, int] = field(default_factory=dict)
    coverage: dict[str, dict[str, float]] = field(default_factory=dict)
    """By interval, then by twin. Those that are ``put_off`` are not in it."""
    auto_fails_on: str | None = None
    """The worst twin, if auto falls short on one by more than simulation error."""
    safe_delta: float | None = None
    """If so, a smaller delta at which auto reached the wanted coverage on every twin."""

    put_off: dict[str, Study] = field(default_factory=dict)
    """The study of each interval that is slow, decides nothing, and is seldom looked at."""

    def coverage_of(self, name: str) -> dict[str, float]:
        """By twin. For an interval that was put off, this runs its study."""
        if name in self.put_off:
            return _coverages(self.put_off[name], [name])[name]
        return self.coverage.get(name, {})

    @property
    def obstacles(self) -> list[Obstacle]:
        if (twin := self.auto_fails_on) is None or self.safe_delta:
            return []
        message = (
            f"On the {twin} twin, which resembles the series, auto covers only "
            f"{self.coverage['auto'][twin]:.0%} of the time, and no widening that was tried mends "
            "that. It needs a longer history."
        )
        return [Obstacle("auto fails", message)]


def _coverages(study: Study, names: Iterable[str]) -> dict[str, dict[str, float]]:
    found = run_study(study, progress=False).coverage.isel(n=0, delta=0)
    return {
        name: found.isel(bound=index).to_series().dropna().to_dict()
        for index, name in enumerate(names)
    }


def twin_rows(series: Series) -> int:
    """How many rows are fitted and simulated: enough for 200 independent rows, or 30 clusters.

    Long memory looks the same at every length, so it gets the fewest.
    """
    summary = series.summary
    if long_memory(summary)[0] > SURE_OF_LONG:
        return min(series.n, TWIN_ROWS[0])
    tau = max(estimators.auto_tau(summary).item(), 1)
    wanted = tau * (200 + 30 * estimators.skewness(summary).item() ** 2)
    return min(series.n, int(np.clip(round(wanted, -3), *TWIN_ROWS)))


def bootstrap_blocks(series: Series) -> float:
    """The blocks in one resample, which is what it costs."""
    length = estimators.politis_white_length(series.summary).item()
    return 1 if math.isnan(length) else series.n / length


def _scale(series: Series) -> Range:
    """What twins have as [0, 1]. With no range, or a vast one, it is the sample's own."""
    values = series.summary.losses
    keeps_range = series.bounded and np.ptp(values) > _LEAST_SPREAD
    return Range(0, 1) if keeps_range else Range(values.min(), values.max())


def find_twins(series: Series, horizon: int | None, seed: int) -> list[Twin]:
    latest = summarised(series.summary.losses[0, -twin_rows(series) :], _scale(series)).losses
    return fit_twins(latest, horizon, np.random.default_rng(seed)) if np.ptp(latest) else []


def _carries_over(bound: Bound, series: Series, facts: Facts) -> bool:
    """Whether a bound is the same on the twins' scale, as one of a user's may not be."""
    if series.bounded or bound.built_in_name:
        return True
    applied, scale = Applied(bound, facts), _scale(series)
    moved = applied.on(summarised(series.summary.losses, scale))[0].ends
    own = np.subtract(applied.on(series.summary)[0].ends, scale.low) / scale.span
    return bool(np.allclose(moved, own, rtol=0, atol=1e-7))


def try_on_twins(
    series: Series,
    twins: list[Twin],
    bounds: Mapping[str, Bound],
    asserted: Mapping[str, Any],
    facts: Facts,
    files: Files,
    seed: int,
) -> TwinStudy:
    """Bounds are told the ``asserted`` facts and what those imply, or else each twin's own."""
    if not twins:
        return TwinStudy()
    rows, delta = twin_rows(series), facts.delta
    reps = int(np.clip(round(_VALUES / rows, -2), *REPS))
    implied = {"beta": "poly:0", "tau": facts.tau, "horizon": facts.horizon} if facts.window else {}
    assume = {**implied, **asserted, **({} if series.bounded else {"bounded": False})}
    entries = [ProcessEntry(twin.stream, assume, twin.name) for twin in twins]
    bounds = {name: bound for name, bound in bounds.items() if _carries_over(bound, series, facts)}
    title = "Which intervals cover on the twins of a series?"
    settings: dict[str, Any] = {"n": rows, "delta": delta, "reps": reps, "seed": seed}
    settings["side"] = facts.side

    def study_of(names: Iterable[str], **changes: Any) -> Study:
        chosen = [bounds[name] for name in names]
        return Study(entries, chosen, **settings | changes, exact=False, title=title, files=files)

    study = study_of(bounds)
    affordable = _BLOCKS / (_RESAMPLES * bootstrap_blocks(series) * rows / series.n)
    bootstrap_reps = int(np.clip(round(affordable, -1), _LEAST_BOOTSTRAP_REPS, reps))
    counts = {name: bootstrap_reps if name == "bootstrap" else reps for name in bounds}
    put_off = {name: study_of([name], reps=counts[name]) for name in bounds if name == "bootstrap"}
    now = [name for name in bounds if name not in put_off]
    coverage = _coverages(study_of(now), now)
    found = TwinStudy(rows, study, counts, coverage, put_off=put_off)
    worst = min(coverage["auto"], key=coverage["auto"].__getitem__)
    failures = round(reps * (1 - coverage["auto"][worst]))
    if chance_of(failures, reps, delta) > FALSE_REFUTATION / len(twins):
        return found
    wider = study_of(["auto"], delta=[delta / shrink for shrink in _SHRINKS])
    least = run_study(wider, progress=False).coverage.min("process")
    safe = least.delta.values[least.values.ravel() >= 1 - delta].tolist()
    return replace(found, auto_fails_on=worst, safe_delta=safe[0] if safe else None)
