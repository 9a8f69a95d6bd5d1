"""Trying to refute a bound: a standard suite, then a search, then a confirmation."""

import functools
import itertools
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ...generators.checks import InputError, listed, number, whole
from ...generators.numerics.scratch import Scratch
from ...generators.processes.ar import AR
from ...generators.processes.overlap import Overlap
from ...generators.processes.refresh import Refresh
from ...generators.processes.regime import Regime
from ...generators.source import Losses
from ...sims.bounds.catalogue import applicable
from ...sims.bounds.evaluate import Applied
from ...sims.bounds.facts import DEFERRED, DEPENDENCE, Side
from ...sims.bounds.protocol import Bound, declare
from ...sims.engine.verdict import EXACT_DIGITS
from ...sims.search.attempt import NO_INTERVAL, Case, Looks, Trial, attempt, needs_simulation
from ...sims.search.hard_cases import families, family_of
from ...sims.search.optimiser import Search
from ..results.access import WRONG_RISK
from ..running.backend import one_blas_thread
from ..running.runner import run_study
from ..study.specs import build_bounds
from ..study.study import Study
from ..study.to_toml import study_to_toml
from ..study.user_code import Files
from .counterexample import confirmed
from .own import OwnProcesses
from .result import OWN, SUITE, claim_counterexample
from .text import Verification
from .time_limit import Meter, Metered

SIZES = (5, 50, 500, 5000)
WATCHED_SIZES = (5, 30, 200)
"""With a look at every row, one case calls the bound n times."""

DELTAS = (0.05, 0.01, 0.001, 0.0001)
MAX_SIZE = 100_000
MAX_GRID = 100

EXACT_TRIALS, SIMULATED_TRIALS, WATCHED_TRIALS = 1200, 500, 300
EXACT_SECONDS, SIMULATED_SECONDS = 7.0, 9.0
"""What a bound's own code may take, for each unit of effort. The suite gets up to half."""

SUITE_REPS, OWN_REPS = 1024, 4096
SUITE_LAW_BUDGET = 0.3


def verify(
    bound: Any,
    output: str | os.PathLike[str] | None = None,
    *,
    independent: bool = False,
    processes: Any = (),
    only: bool = False,
    side: Side = "both",
    looks: int | Looks = None,
    n: int | Sequence[int] | None = None,
    delta: float | Sequence[float] = DELTAS,
    effort: float = 1.0,
    seed: int = 0,
    overwrite: bool = False,
) -> Verification:
    """Try to refute a bound: a function, ``FILE.py:FUNCTION``, a built-in name or a table.

    The standard suite runs at each ``n`` and ``delta``, and the search ranges from the least of
    each to the greatest. ``independent`` keeps both to independent rows, and ``effort`` multiplies
    the trials. A counterexample is saved as a study if ``output`` is given, or later by ``save``.

    ``processes`` are tried as well, or ``only`` they are. They, ``side`` and ``looks`` are given as
    to a study. By default n is 5 to 5,000; with ``looks="all"`` it stops at 200, and with a list of
    looks it is the last of them.

    >>> verify("ess", n=1000, delta=0.01, effort=0.2).refuted
    True
    """
    files = Files()
    (plain,) = build_bounds([bound], files)
    for fact in sorted(plain.asks & plain.options.keys() & {*DEPENDENCE, *DEFERRED}):
        raise InputError(f"verify gives a bound the true {fact} of each process: leave it out")
    effort, seed = number("effort", effort, 0.1, 1000), whole("seed", seed, 0, 2**128 - 1)
    sizes = _sizes(n, looks)
    deltas = sorted({number("delta", d, 1e-100, 1, strict=True) for d in listed(delta)})[::-1]
    if len(sizes) * len(deltas) > MAX_GRID:
        raise InputError(f"give at most {MAX_GRID} pairs of n and delta: the search fills the gaps")
    grid: dict[str, Any] = {"n": sizes, "delta": deltas, "side": side, "looks": looks}
    asked = Study(AR(0), plain, files=files, **grid)
    own = OwnProcesses(processes, files)
    if only and not own.entries:
        raise InputError("only keeps to your own processes, so give at least one")
    if output is not None:
        study_to_toml(asked, Path.cwd())  # can it be named?
        own.check_named(plain)
        claim_counterexample(plain, output, overwrite)

    simulated, claim = needs_simulation(plain), (asked.side, asked.looks)
    count = SIMULATED_TRIALS if simulated or asked.looks else EXACT_TRIALS
    count = WATCHED_TRIALS if asked.looks == "all" else count
    seconds = max(effort, 1) * (SIMULATED_SECONDS if simulated else EXACT_SECONDS)
    quick = plain.built_in_name and not (simulated or asked.looks)
    meter = Meter(math.inf if quick else seconds / 2)
    metered = Metered(plain.function, plain.options, plain.label, plain.built_in_name, meter)
    searching, fresh = (np.random.SeedSequence(seed).generate_state(1).item() + k for k in (0, 1))
    grid |= {"seed": searching, "exact": SUITE_LAW_BUDGET}
    studies = {OWN: Study(own.entries, metered, reps=OWN_REPS, **grid)} if own.entries else {}
    searched = [family_of(OWN, own.searchable)] if own.searchable else []
    standard = [] if only else list(map(Losses, _processes(independent, simulated)))
    searched += [] if only else families(sizes[0], independent=independent, simulated=simulated)
    if standard and not asked.looks:
        studies[SUITE] = Study(standard, metered, reps=SUITE_REPS * simulated, **grid)
    tried = functools.partial(attempt, metered, seed=searching, scratch=Scratch())
    with one_blas_thread:
        ran = {name: run_study(each, workers=1, progress=False) for name, each in studies.items()}
        trials = {name: list(_as_trials(studies[name], ran[name])) for name in studies}
        if standard and asked.looks:  # A study would simulate every look, even beside an exact law.
            cells = itertools.product(sizes, standard, deltas)
            trials[SUITE] = [tried(Case(each, size, d, *claim)) for size, each, d in cells]
        meter.allowance *= 2
        search = Search(
            tried,
            searched,
            sizes,
            deltas,
            trials=round(effort * count),
            seed=searching,
            side=asked.side,
            looks=asked.looks,
            out_of_time=lambda: meter.out_of_time,
        )
        for name, found_there in search.run().items():
            trials[name] = list({t.case: t for t in found_there + trials.get(name, [])}.values())
        _check_ran(plain, trials, ran.values())
        cut_short = meter.ran_out or meter.out_of_time
        finalists = _finalists(plain, trials)
        found = confirmed(plain, finalists, fresh, 0 if cut_short else effort)
        if isinstance(found, Trial):
            trials["confirmation"], found = [found], None
        slack = None if found or only or asked.looks else _slack(studies[SUITE], ran[SUITE])
    result = Verification(
        plain, files, found, trials, slack, sizes, deltas, seed, cut_short, asked.side, asked.looks,
        own,
    )  # fmt: skip
    if found and output is not None:
        return replace(result, saved=result.save(output, overwrite=overwrite))
    return result


def _sizes(n: Any, looks: Any) -> list[int]:
    if n is None and looks is None:
        n = SIZES
    elif n is None and isinstance(looks, str):
        n = WATCHED_SIZES
    elif n is None:
        n = max((whole("a look", size, 1, MAX_SIZE) for size in listed(looks)), default=1)
    return sorted({whole("n", size, 1, MAX_SIZE) for size in listed(n)})


def _processes(independent: bool, simulated: bool) -> list[Any]:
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


def _as_trials(study: Study, suite: xr.Dataset) -> Iterator[Trial]:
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


def _check_ran(bound: Bound, trials: Mapping[str, list[Trial]], ran: Iterable[xr.Dataset]) -> None:
    """A bound that never gave an interval is bad input: there is nothing to refute."""
    every = [trial for some in trials.values() for trial in some]
    tried = [trial for trial in every if trial.outcome == "done"]
    covered = any(trial.miss < 1 - EXACT_DIGITS for trial in tried)
    if covered or (tried and any(each.half_width.notnull().any() for each in ran)):
        return
    if tried:
        raise InputError(f"{bound.name} never gave an interval: {NO_INTERVAL}")
    first = min(every, key=lambda trial: (trial.outcome != "failed", -trial.case.n))
    reason = first.reason or "no exact law could be had. Try a smaller n"
    if first.outcome == "failed" and "mean" in bound.parameters:
        reason += ". mean is an array of means: use NumPy's functions on it, not math's or if"
    raise InputError(f"{bound.name} could not be tried on any case. On {first.case}: {reason}")


def _finalists(bound: Bound, trials: Mapping[str, list[Trial]]) -> list[Trial]:
    """The worst case of each family, worst first, with those in the bound's assumption leading.

    Next come the user's own processes. Of two that are nearly as bad, the one from the earlier
    family is the easier to understand.
    """
    ranked = []
    for place, (name, some) in enumerate(trials.items()):
        if over := [trial for trial in some if trial.ratio > 1 + EXACT_DIGITS]:
            worst = max(over, key=lambda trial: trial.assured)
            within = bound.independent and worst.case.facts.window == 1
            ranked.append((within, name == OWN, worst.assured * 0.97**place, -place, worst))
    return [worst for *_, worst in sorted(ranked, reverse=True)]


def _slack(study: Study, suite: xr.Dataset) -> xr.DataArray:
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
