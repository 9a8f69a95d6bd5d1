"""The processes that are tried at every n and delta, and the slack that they show."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from ...generators.checks import InputError
from ...generators.processes.ar import AR
from ...generators.processes.overlap import Overlap
from ...generators.processes.refresh import Refresh
from ...generators.processes.regime import Regime
from ...sims.bounds.catalogue import applicable
from ...sims.bounds.declaration import declare
from ...sims.bounds.evaluate import Applied
from ...sims.search.attempt import NO_INTERVAL, Case, Trial
from ..results.access import WRONG_RISK
from ..running.runner import run_study
from ..study.study import Study

SUITE_REPS, OWN_REPS = 1024, 4096
SUITE_LAW_BUDGET = 0.3


def standard_processes(independent: bool, simulated: bool) -> list[Any]:
    """The standard suite. A continuous loss has no exact law, so only simulation can use it."""
    alone = [Regime([[1]], [0.5]), Regime([[1]], [0.02]), *([Refresh(0)] if simulated else [])]
    if independent:
        return alone
    return [
        *alone,
        Overlap(3, "coin"),
        Regime([[0.95, 0.05], [0.05, 0.95]], [0, 1]),
        Regime([[0.98, 0.02], [0.05, 0.95]], [0.35, 0.65]),
        Regime([[0.1, 0.9], [0.9, 0.1]], [0, 1]),
        *([AR(0.9), Refresh(0.8)] if simulated else []),
    ]


def as_trials(study: Study, suite: xr.Dataset) -> Iterator[Trial]:
    for entry, doubted in zip(study.entries, suite.off_target.values, strict=True):
        if doubted and entry.source.estimand.is_mean:  # Other statistics may be biased.
            raise InputError(f"{entry.named()}: {WRONG_RISK}")
    names = ("status", "note", "verdict", "reps", "coverage", "exact_miss", "half_width")
    cells: Any = np.stack([suite[name].values[..., 0] for name in names], -1, dtype=object)
    for p, i, d in np.ndindex(cells.shape[:-1]):
        status, note, verdict, reps, coverage, exact, half_width = cells[p, i, d]
        case = Case(study.entries[p].source, study.n[i], study.delta[d], study.side, study.looks)
        if status != "done":
            yield Trial(case, outcome=status, reason=note)
        elif math.isnan(half_width) and exact == 1:
            yield Trial(case, outcome="failed", reason=NO_INTERVAL)
        elif reps and math.isnan(exact):
            yield Trial(case, float(1 - coverage), int(reps))
        elif verdict == "inconclusive":
            yield Trial(case, outcome="undecided")
        else:
            yield Trial(case, float(np.nan_to_num(exact)))


def slack_of(study: Study, suite: xr.Dataset) -> xr.DataArray:
    """The slack of the bound and of the built-in theorems, at the largest n and the outer deltas.

    All are over the tightest width for the mean of all rows, so that a bound pays for any it drops.
    """
    (bound,), n = study.bounds, max(study.n)
    deltas = list(dict.fromkeys([study.delta[0], study.delta[-1]]))
    target, facts = bound.declaration.target, [entry.facts(n, deltas[0]) for entry in study.entries]
    independent = target == "risk" and all(each.window == 1 for each in facts)

    def is_rival(each: Applied) -> bool:
        alike = each.bound.declaration.target == target and each.bound.independent == independent
        return alike and each.standing == "theorem" and (each.fixed or independent)

    rivals = {name: each.bound for f in facts for name, each in applicable(f, (), is_rival).items()}
    all_rows = declare("heuristic", target=target)(lambda n: math.inf)
    beside = Study(
        study.entries, [all_rows, *rivals.values()], n=n, delta=deltas, reps=study.reps,
        seed=study.seed, side=study.side, exact=SUITE_LAW_BUDGET,
    )  # fmt: skip
    theirs = run_study(beside, workers=1, progress=False).reset_coords(drop=True).sel(n=n)
    own = suite.half_width.reset_coords(drop=True).sel(n=n, delta=deltas)
    if bound.name in rivals and not bound.built_in_name:
        own = own.assign_coords(bound=["yours"])
    others = theirs.half_width[..., 1:].drop_sel(bound=own.bound.values, errors="ignore")
    slack: xr.DataArray = xr.concat([own, others], "bound") / theirs.tightest[..., 0].variable
    return slack.rename("slack")
