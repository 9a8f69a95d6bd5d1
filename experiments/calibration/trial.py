"""Try the intervals on fitted twins, within a fixed budget of work."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tomli_w
import xarray as xr

from ...sims import estimators
from ...sims.bound import Bound
from ...sims.twins import Twin, fit_twins
from ...sims.verdict import FALSE_REFUTATION, chance_of
from ..config import parse_study
from ..runner import run_study
from ..specs import Describer
from ..user_code import Files
from .intervals import RESAMPLES, bootstrap_blocks
from .series import Series

TWIN_ROWS = (20_000, 100_000)
"""Of a longer series the latest rows are fitted: between so many, by its memory."""
REPS = (200, 2000)
_VALUES = 5_000_000  # simulated for each twin
_BLOCKS = 80_000_000  # resampled for each twin
_LEAST_BOOTSTRAP_REPS = 40
_SHRINKS = (1.5, 2, 3, 5, 10, 25, 100, 1e3, 1e4, 1e6)  # of delta, to widen auto


@dataclass(frozen=True)
class Trial:
    """What the twins that passed showed. With none of them, there is nothing in it."""

    rows: int = 0
    study: str = ""
    """The study as TOML."""
    reps: dict[str, int] = field(default_factory=dict)
    coverage: dict[str, dict[str, float]] = field(default_factory=dict)
    """By interval, then by twin."""
    auto_fails_on: str | None = None
    """The worst twin, if auto falls short on one by more than simulation error."""
    safe_delta: float | None = None
    """If so, a smaller delta at which auto reached the wanted coverage on every twin."""


def twin_rows(series: Series) -> int:
    """How many rows are fitted and simulated: enough for 200 independent rows, or 30 clusters."""
    summary = series.summary
    tau = max(estimators.auto_tau(summary).item(), 1)
    wanted = tau * (200 + 30 * estimators.skewness(summary).item() ** 2)
    return min(series.n, int(np.clip(round(wanted, -3), *TWIN_ROWS)))


def find_twins(series: Series, horizon: int | None, seed: int) -> list[Twin]:
    latest = series.summary.losses[0, -twin_rows(series) :]
    return fit_twins(latest, horizon, np.random.default_rng(seed)) if np.ptp(latest) else []


def try_on_twins(
    series: Series,
    twins: list[Twin],
    bounds: Mapping[str, Bound],
    asserted: Mapping[str, Any],
    delta: float,
    seed: int,
) -> Trial:
    """Bounds are told the ``asserted`` facts, and otherwise each twin's own."""
    if not twins:
        return Trial()
    rows, describe = twin_rows(series), Describer()
    reps = int(np.clip(round(_VALUES / rows, -2), *REPS))
    entries = {
        name: describe(bound) | {"label": name} if bound.options else name
        for name, bound in bounds.items()
    }
    table = {
        "title": "Which intervals cover on the twins of a series?",
        "n": [rows], "delta": [delta], "bounds": list(entries.values()), "reps": reps,
        "seed": seed, "exact": False, **({"assume": dict(asserted)} if asserted else {}),
        "process": [{"label": twin.name, **describe(twin.stream)} for twin in twins],
    }  # fmt: skip
    study = tomli_w.dumps(table)

    def run(names: list[str], **changes: Any) -> xr.Dataset:
        changed = parse_study(study, Files(), bounds=[entries[name] for name in names], **changes)
        return run_study(changed, progress=False).isel(n=0)

    affordable = _BLOCKS / (RESAMPLES * bootstrap_blocks(series) * rows / series.n)
    bootstrap_reps = int(np.clip(round(affordable, -1), _LEAST_BOOTSTRAP_REPS, reps))
    counts = dict.fromkeys(bounds, reps) | {"bootstrap": bootstrap_reps}
    found: dict[str, xr.DataArray] = {}
    for count in set(counts.values()):
        result = run([name for name in counts if counts[name] == count], reps=count).isel(delta=0)
        found |= {name: result.coverage.sel(bound=name) for name in result.bound.values}
    coverage = {name: found[name].to_series().dropna().to_dict() for name in bounds}
    worst = min(coverage["auto"], key=coverage["auto"].__getitem__)
    failures = round(reps * (1 - coverage["auto"][worst]))
    if chance_of(failures, reps, delta) > FALSE_REFUTATION / len(twins):
        return Trial(rows, study, counts, coverage)
    least = run(["auto"], delta=[delta / shrink for shrink in _SHRINKS]).coverage.min("process")
    safe = least.delta.values[least.values.ravel() >= 1 - delta].tolist()
    return Trial(rows, study, counts, coverage, worst, safe[0] if safe else None)
