"""From a series to one recommendation."""

from dataclasses import replace
from typing import Any

from ...generators.checks import number, whole
from ...generators.processes.overlap import MAX_HORIZON
from ...sims.bounds.catalogue import applicable, remarks_on_defaults, theorem_for
from ...sims.bounds.evaluate import Applied, Interval, facts_about
from ...sims.bounds.facts import Beta, Facts
from ...sims.bounds.moment import moment
from ...sims.twins import Twin
from ..running.backend import one_blas_thread
from ..series.problems import find_contradictions, find_problems, find_remarks, looks_stationary
from ..series.series import Series, read_series
from ..study.specs import build_bounds
from ..study.user_code import Files
from .against import compare
from .memory import estimate_memory
from .result import TriedInterval
from .text import Calibration
from .twin_study import bootstrap_blocks, find_twins, try_on_twins

DELTAS = (1e-9, 0.5)
FEW_RESAMPLES = 99
_MOST_BLOCKS = 300_000  # in one resample of the bootstrap, before it gets few of them


def calibrate(
    data: Any,
    *,
    column: str | None = None,
    delta: float = 0.05,
    horizon: int | None = None,
    window: int | None = None,
    beta: Beta | str | None = None,
    range: tuple[float, float] | None = None,
    against: float | None = None,
    bounds: Any = (),
    seed: int = 0,
) -> Calibration:
    """How much memory a series has, and which interval for its mean can be reported.

    ``data`` is an array, a Series, a DataArray, a table or a path. Each label spans ``horizon``
    rows. Theorems rest on what you assert: ``window`` (rows this far apart are independent),
    ``beta`` ("exp:0.35", or a function of the lag) and ``range`` (the least and most that a value
    can be). ``against`` is a value to compare the mean with. ``bounds`` adds your own to the list.

    >>> result = calibrate([0.0] * 250)
    >>> result.n_eff, result.recommended.low, result.problems[0].kind
    (None, None, 'constant')
    """
    delta, seed = number("delta", delta, *DELTAS), whole("seed", seed, 0, 2**63 - 1)
    horizon = None if horizon is None else whole("horizon", horizon, 1, MAX_HORIZON)
    stated = {"horizon": horizon, "window": window, "beta": beta}
    asserted = {name: fact for name, fact in stated.items() if fact is not None}
    series = read_series(data, column, range)
    if against is not None:
        against = number("against", against, *(series.within[:2] if series.within else ()))
    with one_blas_thread:
        return _analysed(series, asserted, delta, bounds, against, seed)


def _analysed(
    series: Series, asserted: dict[str, Any], delta: float, added: Any, against: Any, seed: int
) -> Calibration:
    own = build_bounds(added, files := Files())
    bare = facts_about(series.summary, delta)
    given = bare.assuming(asserted)
    problems, contradictions = find_problems(series), find_contradictions(series, given)
    twins = [] if problems else find_twins(series, asserted.get("horizon"), seed)
    passed = [twin for twin in twins if twin.passed]
    facts, lender = _with_fitted_facts(given, passed if series.bounded else [])
    credible = facts
    if contradictions:
        credible = bare.assuming({k: v for k, v in asserted.items() if k not in contradictions})
    resamples = FEW_RESAMPLES if bootstrap_blocks(series) > _MOST_BLOCKS else None
    applied = applicable(facts, own, resamples=resamples)
    bounds = {name: each.bound for name, each in applied.items()}
    found = {k: each.on(series.summary, series.within, seed)[0] for k, each in applied.items()}
    trial = try_on_twins(series, passed, bounds, asserted, given, files, seed)
    intervals = {
        name: TriedInterval(**vars(found[name]), coverage=trial.coverage.get(name, {}))
        for name in ("auto", *found)
    }
    problems += trial.obstacles
    stationary, recommended = looks_stationary(problems), Interval()
    if trial.safe_delta:
        widened = Applied(bounds["auto"], replace(facts, delta=trial.safe_delta))
        why = f"auto at delta = {trial.safe_delta:.2g}, which covers on the twins"
        (wider,) = widened.on(series.summary, series.within)
        recommended = replace(wider, standing="heuristic", assumption=why)
    elif stationary:
        recommended = _fallback(series, credible) if problems else intervals["auto"]
    comparison = None
    if against is not None:
        comparison = compare(against, series, credible, recommended, stationary)
    remarks = find_remarks(series, given, contradictions) + remarks_on_defaults(own, facts)
    return Calibration(
        series, facts, seed, estimate_memory(series.summary), problems, remarks, twins, lender,
        bounds, trial, intervals, recommended, comparison,
    )  # fmt: skip


def _with_fitted_facts(facts: Facts, twins: list[Twin]) -> tuple[Facts, Twin | None]:
    """Unless beta is known, take it from the twin under which theorems are widest."""
    if facts.beta is not None or not twins:
        return facts, None
    twin = max(twins, key=lambda twin: moment(facts.n, facts.delta, twin.stream.beta))
    fitted = {"beta": twin.stream.beta, "spectral": twin.stream.spectral}
    return facts.assuming(fitted, estimated=fitted), twin


def _fallback(series: Series, facts: Facts) -> Interval:
    """Where the data cannot show their memory: a theorem on what the user asserts.

    It is the one that would be narrowest at the middle of the range, so the data have no say.
    """
    chosen = theorem_for(facts, 0.5)
    if chosen and chosen.standing == "theorem":
        (found,) = chosen.on(series.summary, series.within)
        if not series.is_vacuous(found.ends):
            return found
    return Interval()
