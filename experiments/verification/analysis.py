"""Trying to refute a bound: a standard suite, then a search, then a confirmation."""

import functools
import itertools
import math
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ...generators.checks import InputError, listed, number, suggesting_keywords, whole
from ...generators.numerics.scratch import Scratch
from ...generators.processes.ar import AR
from ...generators.source import Losses
from ...sims.bounds.facts import DEFERRED, DEPENDENCE, Side
from ...sims.bounds.protocol import Bound
from ...sims.engine.verdict import EXACT_DIGITS
from ...sims.search.attempt import NO_INTERVAL, Case, Looks, Trial, attempt, needs_simulation
from ...sims.search.hard_cases import families, family_of
from ...sims.search.optimiser import Search
from ..running.blas import one_blas_thread
from ..running.runner import run_study
from ..study.specs import build_bounds
from ..study.study import Study
from ..study.to_toml import study_to_toml
from ..study.user_code import Files
from .counterexample import confirmed
from .own import OwnProcesses
from .result import OWN, SUITE, claim_counterexample
from .suite import OWN_REPS, SUITE_LAW_BUDGET, SUITE_REPS, as_trials, slack_of, standard_processes
from .text import Verification
from .time_limit import Meter, Metered

SIZES = (5, 50, 500, 5000)
WATCHED_SIZES = (5, 30, 200)
"""With a look at every row, one case calls the bound n times."""

DELTAS = (0.05, 0.01, 0.001, 0.0001)
MAX_SIZE = 100_000
MAX_GRID = 100

EXACT_TRIALS, SIMULATED_TRIALS, WATCHED_TRIALS = 1200, 500, 300
MINOR_SHARE = 0.1
EXACT_SECONDS, SIMULATED_SECONDS = 7.0, 9.0
"""What a bound's own code may take, for each unit of effort. The suite gets up to half."""

LOOKS_SECONDS = 12.0
"""What all the trials may take under repeated looks, whose laws can cost more than the bound."""


@suggesting_keywords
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
    """Try to refute a bound, by searching for a process on which it misses too often.

    It runs a standard suite, searches families of hard cases, and confirms the worst by an exact
    law or on fresh replicates. The bound is told the true facts of each process. One that survives
    is not refuted, which is less than proved.

    Parameters
    ----------
    bound : callable, str or dict
        Your function (see ``declare``), "FILE.py:FUNCTION", a built-in name, or a dict with a
        "name" and options.
    output : str or path-like, optional
        A TOML file in which to save any counterexample as a study.
    independent : bool, default False
        Whether to keep the suite and the search to independent rows.
    processes : process or list of processes, default ()
        Processes to try as well, given as to ``coverage``.
    only : bool, default False
        Whether to try those processes alone.
    side : {"both", "upper", "lower"}, default "both"
        With "upper" the bound claims only that the truth is at most its high end, and with "lower"
        that it is at least its low end.
    looks : int, sequence of int or "all", optional
        Numbers of rows at which to look. A miss at any of them counts.
    n : int or sequence of int, optional
        The suite runs at each of these sizes, and the search from the least to the greatest, which
        is at most 100,000. By default they are 5, 50, 500 and 5,000; with ``looks="all"`` they are
        5, 30 and 200; and with a list of looks n is the last of them.
    delta : float or sequence of float, default (0.05, 0.01, 0.001, 0.0001)
        The miss probabilities, used as ``n`` is. There may be 100 pairs of the two.
    effort : float, default 1.0
        A factor on the number of trials, from 0.1 to 1,000.
    seed : int, default 0
        The seed of the search and the simulations.
    overwrite : bool, default False
        Whether ``output`` may replace a file that is not an earlier counterexample to this bound.

    Returns
    -------
    Verification
        It has ``refuted`` and ``counterexample``. Print it for the verdict.

    Examples
    --------
    Hoeffding's half-width for independent rows fails on a chain with memory.

    >>> import mixcover as mc
    >>> import math
    >>> def hoeffding(n, delta):
    ...     return math.sqrt(math.log(2 / delta) / (2 * n))
    >>> mc.verify(hoeffding, n=100, delta=0.05, effort=0.1).refuted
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
    asked = Study(AR(0), plain, n=sizes, delta=deltas, side=side, looks=looks, files=files)
    own = OwnProcesses(processes, files)
    if only and not own.entries:
        raise InputError("only keeps to your own processes, so give at least one")
    if output is not None:
        study_to_toml(asked, Path.cwd())  # can it be named?
        own.check_named(plain)
        claim_counterexample(plain, output, overwrite)

    searching, fresh = (np.random.SeedSequence(seed).generate_state(1).item() + k for k in (0, 1))
    with one_blas_thread:
        trials, cut_short, suite = _explore(asked, own, independent, only, effort, searching)
        found = confirmed(plain, _finalists(plain, trials), fresh, 0 if cut_short else effort)
        if isinstance(found, Trial):
            trials["confirmation"], found = [found], None
        slack = slack_of(*suite) if suite and not found else None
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


def _explore(
    asked: Study, own: OwnProcesses, independent: bool, only: bool, effort: float, seed: int
) -> tuple[dict[str, list[Trial]], bool, tuple[Study, xr.Dataset] | None]:
    """Every trial, whether time ran out, and the standard suite if it was run as a study."""
    (plain,), side, looks = asked.bounds, asked.side, asked.looks
    simulated = needs_simulation(plain)
    count = SIMULATED_TRIALS if simulated or looks else EXACT_TRIALS
    seconds = max(effort, 1) * (SIMULATED_SECONDS if simulated else EXACT_SECONDS)
    meter = Meter(math.inf if plain.built_in_name and not (simulated or looks) else seconds / 2)
    metered = Metered(plain.function, plain.options, plain.label, plain.built_in_name, meter)
    tried = functools.partial(attempt, metered, seed=seed, scratch=Scratch())
    deadline = time.thread_time() + max(effort, 1) * LOOKS_SECONDS if looks else math.inf

    def out_of_time() -> bool:
        return meter.out_of_time or time.thread_time() > deadline

    def run(processes: Sequence[Any], reps: int) -> tuple[Study, xr.Dataset]:
        study = Study(
            processes, metered, n=asked.n, delta=asked.delta, side=side, looks=looks, reps=reps,
            seed=seed, exact=SUITE_LAW_BUDGET,
        )  # fmt: skip
        return study, run_study(study, workers=1, progress=False)

    standard = standard_processes(independent, simulated)
    ran = {OWN: run(own.entries, OWN_REPS)} if own.entries else {}
    if not (only or looks):
        ran[SUITE] = run(standard, SUITE_REPS * simulated)
    trials = {name: list(as_trials(*each)) for name, each in ran.items()}
    if looks and not only:  # A study would simulate every look, even beside an exact law.
        cells = itertools.product(asked.n, map(Losses, standard), asked.delta)
        trials[SUITE] = [tried(Case(each, n, delta, side, looks)) for n, each, delta in cells]

    meter.allowance *= 2
    searched = [family_of(OWN, own.searchable)] if own.searchable else []
    searched += [] if only else families(asked.n[0], independent=independent, simulated=simulated)
    total = effort * (WATCHED_TRIALS if looks == "all" else count)
    for minor, share in ((False, 1), (True, MINOR_SHARE)):
        search = Search(
            tried, [each for each in searched if each.minor == minor], asked.n, asked.delta,
            seed=seed, side=side, looks=looks, trials=round(share * total), out_of_time=out_of_time,
        )  # fmt: skip
        for name, found in search.run().items():
            trials[name] = list({each.case: each for each in found + trials.get(name, [])}.values())
    _check_ran(plain, trials, [dataset for _, dataset in ran.values()])
    return trials, meter.ran_out or out_of_time(), ran.get(SUITE)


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
