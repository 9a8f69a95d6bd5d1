"""From a series to one recommendation."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ...generators.checks import InputError, number, whole
from ...generators.overlap import MAX_HORIZON
from ...sims.facts import Facts
from ..backend import one_blas_thread
from .against import compare
from .intervals import Interval, chosen_bounds, evaluate, with_fitted_facts
from .memory import estimate_memory
from .problems import Problem, find_contradictions, find_problems, find_remarks, looks_stationary
from .result import Calibration, Recommendation
from .series import Series, read_series
from .trial import Trial, find_twins, try_on_twins

DELTAS = (1e-9, 0.5)


def calibrate(
    data: Any,
    *,
    column: str | None = None,
    delta: float = 0.05,
    horizon: int | None = None,
    window: int | None = None,
    beta: str | None = None,
    range: tuple[float, float] | None = None,
    against: float | None = None,
    seed: int = 0,
) -> Calibration:
    """How much memory a series has, and which interval for its mean can be reported.

    ``data`` is an array, a Series, a DataArray, a table or a path. Each label spans ``horizon``
    rows. Theorems rest on what you assert: ``window`` (rows this far apart are independent),
    ``beta`` (such as "exp:0.35") and ``range`` (the least and most that a value can be).
    ``against`` is a value to compare the mean with.

    >>> result = calibrate([0.0] * 250)
    >>> result.n_eff, result.recommended.low, result.problems[0].kind
    (None, None, 'constant')
    """
    delta, seed = number("delta", delta, *DELTAS), whole("seed", seed, 0, 2**63 - 1)
    horizon = None if horizon is None else whole("horizon", horizon, 1, MAX_HORIZON)
    if not isinstance(beta, str | None):
        raise InputError(f"beta must be text such as exp:0.35, not {beta!r}")
    given = Facts(1, delta).assuming(horizon=horizon, window=window, beta=beta)
    stated = {"horizon": horizon, "window": given.window, "beta": beta}
    asserted = {name: fact for name, fact in stated.items() if fact is not None}
    series = read_series(data, column, range)
    if against is not None:
        limits = (series.low, series.high) if series.bounded else ()
        against = number("against", against, *limits)
    with one_blas_thread:
        return _analysed(series, replace(given, n=series.n), asserted, against, seed)


def _analysed(
    series: Series, facts: Facts, asserted: Mapping[str, Any], against: float | None, seed: int
) -> Calibration:
    problems, contradictions = find_problems(series), find_contradictions(series, facts)
    twins = [] if problems else find_twins(series, facts.horizon, seed)
    passed = [twin for twin in twins if twin.passed]
    facts, lender = with_fitted_facts(facts, passed if series.bounded else [])
    withdrawn: dict[str, Any] = dict.fromkeys(contradictions)
    credible = replace(facts, **withdrawn)
    bounds = chosen_bounds(series, facts)
    trial = try_on_twins(series, passed, bounds, asserted, facts.delta, seed)
    intervals = {
        name: replace(evaluate(bound, series, facts, seed), coverage=trial.coverage.get(name, {}))
        for name, bound in bounds.items()
    }
    if trial.auto_fails_on and trial.safe_delta:
        widened = evaluate(bounds["auto"], series, replace(facts, delta=trial.safe_delta), seed)
        why = f"auto at delta = {trial.safe_delta:.2g}, which covers on the twins"
        recommended = Recommendation(widened.low, widened.high, "heuristic", why, name="auto")
    else:
        problems += _unmended(trial)
        recommended = _recommended(intervals, problems, series, credible)
    comparison = None
    if against is not None:
        comparison = compare(against, series, credible, recommended, looks_stationary(problems))
    return Calibration(
        series=series,
        delta=facts.delta,
        seed=seed,
        memory=estimate_memory(series.summary),
        problems=problems,
        remarks=find_remarks(series, facts, contradictions),
        twins=twins,
        fitted_from=lender,
        bounds=bounds,
        trial=trial,
        intervals=intervals,
        recommended=recommended,
        against=comparison,
    )


def _unmended(trial: Trial) -> list[Problem]:
    if (twin := trial.auto_fails_on) is None:
        return []
    message = (
        f"On the {twin} twin, which resembles the series, auto covers only "
        f"{trial.coverage['auto'][twin]:.0%} of the time, and no widening that was tried mends "
        "that. It needs a longer history."
    )
    return [Problem("auto fails", message)]


def _recommended(
    intervals: Mapping[str, Interval], problems: list[Problem], series: Series, facts: Facts
) -> Recommendation:
    """``auto``. Where the data cannot show their memory, a theorem on what the user asserts."""
    if not problems:
        return Recommendation(**vars(intervals["auto"]), name="auto")
    if (facts.window or facts.beta) and looks_stationary(problems):
        name = "window-kl" if facts.window else "moment"
        theorem = intervals.get(name)
        if theorem and theorem.standing == "theorem" and not series.is_vacuous(theorem.ends):
            return Recommendation(**vars(theorem), name=name)
    return Recommendation(None, None, "none", "")
