"""A counterexample, and the study of its own that confirms it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import rel_entr

from ...sims.bounds.ends import on_side
from ...sims.bounds.protocol import Bound
from ...sims.engine.verdict import FALSE_REFUTATION, chance_of
from ...sims.laws.exact import exact_law
from ...sims.search.attempt import Case, Trial
from ..running.runner import run_study
from ..study.study import ProcessEntry, Study

EVIDENCE = 30.0
"""Replicates are sized for a p-value near exp(-EVIDENCE), which leaves room for bad luck."""

LEAST_REPS = 1000
MOST_SHOWN = 10**9
"""The most rows that a saved study simulates, where the exact law has decided already."""

MOST_CONFIRMED = 10**8
"""The most rows that one confirmation simulates, for each unit of effort."""


@dataclass(frozen=True)
class Counterexample:
    """A case on which ``verify`` showed that a bound misses too often.

    Attributes
    ----------
    case : Case
        The process, the size and the delta.
    miss : float
        The probability that the bound misses there.
    exact : bool
        Whether ``miss`` comes from the exact law, or else from fresh replicates.
    half_width : float
        The bound's half-width there.
    tightest : float
        The smallest fixed half-width that would cover.
    reps : int
        The replicates of the study that shows it.
    seed : int
        The seed of that study.
    p_value : float
        The chance of so many failures if the bound were right. It is 0 for an exact law.
    undefined : int
        The fresh replicates that got no interval.
    undefined_at : float or None
        For an exact law, the mean nearest the risk that gets no interval, if any does.

    Examples
    --------
    >>> import mixcover as mc
    >>> result = mc.verify("naive", processes=mc.Overlap(5), only=True, n=50, effort=0.1)
    >>> found = result.counterexample
    >>> found.exact, found.miss > found.case.delta
    (False, True)
    """

    case: Case
    miss: float
    exact: bool
    half_width: float
    tightest: float
    reps: int
    seed: int
    undefined: int = 0
    p_value: float = 0.0
    undefined_at: float | None = None


def study_of(bound: Bound, case: Case, **settings: Any) -> Study:
    """The study of one case."""
    looks = case.sizes if case.looks not in (None, "all") else case.looks
    where: dict[str, Any] = {"n": case.n, "delta": case.delta, "side": case.side, "looks": looks}
    return Study(ProcessEntry(case.process), bound, **where, **settings)


def _reps_to_show(trial: Trial, most_rows: float) -> int:
    """Enough replicates to tell the trial's miss probability from delta, rounded up."""
    miss, delta = trial.miss, trial.case.delta
    divergence = rel_entr(miss, delta) + rel_entr(1 - miss, 1 - delta)
    most = most_rows / max(trial.case.n, 100)
    reps = max(LEAST_REPS, min(EVIDENCE / max(divergence, 1e-300), most))
    unit = 10 ** math.floor(math.log10(reps))
    return int(math.ceil(reps / unit) * unit)


def confirmed(
    bound: Bound, finalists: Sequence[Trial], seed: int, effort: float
) -> Counterexample | Trial | None:
    """The first finalist that a study of its own refutes, or else one on which the bound failed.

    ``seed`` has had no part in choosing the finalists or their replicates. So each simulated one
    is a single test, and together they share ``FALSE_REFUTATION``.
    """
    failed = None
    for trial in finalists:
        case, exact = trial.case, not trial.reps
        reps = _reps_to_show(trial, MOST_SHOWN if exact else MOST_CONFIRMED * effort)
        drawn = 0 if exact else reps
        study = study_of(bound, case, reps=drawn, seed=seed)
        cell = run_study(study, workers=1, progress=False).squeeze()
        if cell.status.item() == "failed":
            failed = Trial(case, outcome="failed", reason=cell.note.item())
        if cell.verdict.item() != "refuted":
            continue
        widths = cell.half_width.item(), cell.tightest.item()
        if exact:
            miss, gap = cell.exact_miss.item(), _undefined_at(bound, case)
            return Counterexample(case, miss, True, *widths, reps, seed, undefined_at=gap)
        undefined = cell.undefined.item()
        failures = cell.misses.item() + undefined
        miss, chance = failures / reps, float(chance_of(failures, reps, case.delta))
        if chance <= FALSE_REFUTATION / len(finalists):
            return Counterexample(case, miss, False, *widths, reps, seed, undefined, chance)
    return failed


def _undefined_at(bound: Bound, case: Case) -> float | None:
    if bound.data_driven:
        return None
    rule = bound.rule(case.facts)
    try:
        law = exact_law(case.process, case.sizes[-1], rows=rule.rows)
        gaps = law.means[np.isnan(on_side(rule.limits(law.means), case.side)).any(axis=0)]
    except Exception:  # The rows are normal, or the bound fails at a mean that is never asked for.
        return None
    return min(gaps.tolist(), key=lambda mean: abs(mean - law.risk), default=None)
