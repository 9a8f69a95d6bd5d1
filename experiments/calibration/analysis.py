"""From a series to one recommendation."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any, cast

from ...generators.checks import InputError, number, suggesting_keywords, whole
from ...generators.processes.overlap import MAX_HORIZON
from ...sims.bounds.auto import auto
from ...sims.bounds.catalogue import applicable, remarks_on_defaults, theorem_for
from ...sims.bounds.evaluate import Applied, Interval, facts_about
from ...sims.bounds.facts import Beta, Facts, Side
from ...sims.bounds.moment import moment
from ...sims.bounds.protocol import Bound
from ...sims.bounds.statistics import facts_for_mean
from ...sims.twins import Twin
from ..reading import read_table
from ..running.blas import one_blas_thread
from ..series.problems import (
    MISSING_BY_CHANCE,
    Obstacle,
    find_contradictions,
    find_remarks,
    looks_stationary,
    range_remarks,
)
from ..series.series import DELTAS
from ..series.spacing import in_rows, spacing_remarks
from ..study.specs import build_bounds
from ..study.user_code import Files
from .against import compare, with_theorems
from .memory import estimate_memory
from .p_value import Recipe
from .question import Question, ask
from .result import TriedInterval
from .several import describe_several, find_copies
from .text import Calibration
from .twin_study import TwinStudy, bootstrap_blocks, find_twins, try_on_twins

FEW_RESAMPLES = 99
_MOST_BLOCKS = 300_000  # in one resample of the bootstrap, before it gets few of them
_MOST_QUANTILE_ROWS = 50_000  # for every interval, since a quantile evaluates each many times


@suggesting_keywords
def calibrate(
    data: Any,
    *,
    column: str | None = None,
    minus: str | None = None,
    by: str | Sequence[str] | None = None,
    header: bool | None = None,
    statistic: str = "mean",
    periods: float | None = None,
    delta: float = 0.05,
    side: Side = "both",
    horizon: int | str | timedelta | None = None,
    window: int | None = None,
    beta: Beta | str | None = None,
    range: tuple[float, float] | None = None,
    against: float | None = None,
    bounds: Any = (),
    seed: int = 0,
) -> Calibration:
    """Find how much memory a series has, and which interval for its mean can be reported.

    It fits twins, which are processes that resemble the series, and tries each interval on them. It
    usually recommends the asymptotic interval "auto", widened if that falls short on a twin. A
    series that is too short or not stationary may get no interval, and you are told why.

    Parameters
    ----------
    data : array_like, Series, DataFrame, DataArray, dict, Table, str or path-like
        The series, or anything else that ``read_table`` reads. Missing values are skipped.
    column : str, optional
        The column to use. It is needed if several are numeric.
    minus : str, optional
        A column to subtract row by row, to compare two models that were fixed in advance.
    by : str or sequence of str, optional
        The columns that tell apart several series, such as a panel or MCMC chains. These take no
        ``window``, ``beta`` or ``bounds``.
    header : bool, optional
        Whether the table in a text file or sheet opens with names. By default this is guessed.
    statistic : str, default "mean"
        What the interval is for: "mean", "sharpe", "variance", or a quantile such as
        "quantile:0.05".
    periods : float, optional
        The rows in a year. A Sharpe ratio is multiplied by its square root.
    delta : float, default 0.05
        The miss probability, from 1e-9 to 0.5.
    side : {"both", "upper", "lower"}, default "both"
        With "upper", all of delta is spent on an upper confidence limit, and with "lower" on a
        lower one.
    horizon : int, str or timedelta, optional
        How far each label reaches, in rows (at most 10,000) or as a time such as "5D". This does
        not assert independence.
    window : int, optional
        Your assertion that rows this far apart are independent. For independent rows it is 1.
    beta : str or callable, optional
        Your assertion of an upper bound on the beta-mixing coefficient at lag a. It is a function
        of the lag, or text: "exp:0.35" is exp(-0.35 a), "poly:2" is a^-2, and "exp:0.35,4" is 4
        exp(-0.35 a).
    range : (float, float), optional
        Your assertion of the least and most that a value can be, which theorems for a mean need. An
        end may be infinite. By default a sample within [0, 1] is taken to have that range.
    against : float, optional
        A value to compare the result with, which gives a p-value. For the mean of a difference it
        is 0 by default.
    bounds : str, callable, dict or list of these, default ()
        Further intervals to list and try, given as to ``coverage``.
    seed : int, default 0
        The seed of the twins and the bootstrap. One seed gives one result.

    Returns
    -------
    Calibration
        It has ``estimate``, ``recommended``, ``n_eff`` and ``against``. Print it for the answer.

    Examples
    --------
    >>> import mixcover as mc
    >>> from numpy.random import default_rng
    >>> hits = default_rng(0).random(400) < 0.6
    >>> result = mc.calibrate(hits, against=0.5)
    >>> round(result.estimate, 2), result.recommended.name, result.against.differs
    (0.56, 'auto', True)

    A year without one exceedance gets no interval, but a rate of 1% can still be tested.

    >>> result = mc.calibrate([0] * 250, against=0.01)
    >>> result.recommended.low, round(result.against.exact_test.p_value, 3)
    (None, 0.189)
    """
    delta, seed = number("delta", delta, *DELTAS), whole("seed", seed, 0, 2**63 - 1)
    with one_blas_thread:
        table = read_table(data, by=by, header=header)
        question = ask(table, column, minus, range, statistic, periods)
        if question.panel and (window is not None or beta is not None or bounds):
            raise InputError("window, beta and bounds are for one series. Drop them, or drop --by")
        horizon, remarks = in_rows("horizon", horizon, question.stand_in.table)
        horizon = None if horizon is None else whole("horizon", horizon, 1, MAX_HORIZON)
        stated = {"horizon": horizon, "window": window, "beta": beta}
        asserted = {name: fact for name, fact in stated.items() if fact is not None}
        if against is not None:
            against = number("against", against, *(question.within or ())[:2])
        elif minus is not None and question.estimand.is_mean:
            against = 0.0
        bare = replace(facts_about(question.summary, delta), side=side)
        return _analysed(question, bare, asserted, bounds, against, seed, remarks)


def _analysed(
    question: Question,
    bare: Facts,
    asserted: dict[str, Any],
    added: Any,
    against: float | None,
    seed: int,
    remarks: list[str],
) -> Calibration:
    series, panel, given = question.stand_in, question.panel, bare.assuming(asserted)
    own = build_bounds(added, files := Files())
    several = describe_several(question, panel, given) if panel else None
    problems = (find_copies(question.series, panel) if panel else []) or question.problems()
    contradictions = find_contradictions(series, given)
    if not question.estimand.is_mean:
        contradictions |= find_contradictions(question.series, given)
    untried = problems or (several and several.apart)
    twins = [] if untried else find_twins(series, asserted.get("horizon"), seed)
    passed = [twin for twin in twins if twin.passed]
    facts, lender = _with_fitted_facts(given, passed if question.plain and series.bounded else [])
    credible = facts
    if contradictions:
        credible = bare.assuming({k: v for k, v in asserted.items() if k not in contradictions})
    applied = _listed(question, facts, own, remarks)
    bounds = {name: each.bound for name, each in applied.items()}
    for_twins = {k: bounds[k] for k, v in applied.items() if v.carried or bare.estimand.is_mean}
    for_twins = {"auto": Bound(auto, built_in_name="auto")} if panel else for_twins
    trial = try_on_twins(series, passed, for_twins, asserted, given, files, seed)
    first = "panel" if panel else "auto"
    found = {name: _interval(question, each, seed) for name, each in applied.items()}
    intervals = {
        name: TriedInterval(
            **vars(found[name]), coverage=cast(Any, partial(trial.coverage_of, name))
        )
        for name in (first, *found)
    }
    problems += trial.obstacles
    if not (problems or question.estimand.is_mean) and question.is_vacuous(found[first].ends):
        message = f"The rows are too few, or too often tied, to limit the {question.estimand.name}."
        problems.append(Obstacle("too short", message))
    recipe = _recipe(question, Recipe(bounds[first], facts), credible, trial, problems)
    recommended = Interval()
    if recipe and (problems or trial.safe_delta):
        recommended = _interval(question, recipe.at(facts.delta), seed)
    elif recipe:
        recommended = intervals[first]
    if recipe and trial.safe_delta:
        why = f"{first} at delta = {trial.safe_delta:.2g}, which covers on the twins"
        recommended = replace(recommended, standing="heuristic", assumption=why)
    comparison = None
    if against is not None:
        comparison = compare(against, question, credible, recipe, recommended)
        if question.plain and looks_stationary(problems):
            comparison = with_theorems(comparison, series, credible)
    remarks += _remarks(question, given, contradictions, problems) + remarks_on_defaults(own, facts)
    return Calibration(
        question, facts, seed, estimate_memory(series.summary), problems, remarks, twins, lender,
        bounds, trial, intervals, recommended, comparison, several, [each.name for each in own],
    )  # fmt: skip


def _listed(
    question: Question, facts: Facts, own: Sequence[Bound], remarks: list[str]
) -> dict[str, Applied]:
    """The intervals to list. What is left out to save time is added to the ``remarks``."""
    if question.panel and question.parts:
        both = question.panel.bounds()
        return {
            each.name: Applied(each, facts) for each in both[: 1 if question.parts.apart else 2]
        }
    if question.estimand.level and facts.n > _MOST_QUANTILE_ROWS:
        remarks.append("To save time, auto is the only listed interval that estimates the memory.")
        return applicable(facts, own, lambda a: a.bound.function is auto or not a.bound.data_driven)
    resamples = FEW_RESAMPLES if bootstrap_blocks(question.stand_in) > _MOST_BLOCKS else None
    return applicable(facts, own, resamples=resamples, **question.auto_options)


def _interval(question: Question, applied: Applied, seed: int) -> Interval:
    found = question.interval(applied, seed)
    if question.series.table.dropped and found.standing == "theorem":
        return replace(found, assumption=f"{found.assumption}; {MISSING_BY_CHANCE}")
    return found


def _remarks(
    question: Question, facts: Facts, contradictions: dict[str, int], problems: list[Obstacle]
) -> list[str]:
    series, name = question.series, question.estimand.name
    remarks = find_remarks(question.stand_in, facts, contradictions)
    uses_range = question.plain or (question.within and not question.within.declared)
    if uses_range and (series.bounded or looks_stationary(problems)):  # or no range would help
        remarks += range_remarks(series)
    if question.minus and not question.estimand.is_mean:
        remarks.append(f"It is the {name} of the difference, not a difference between two of them.")
    return remarks + spacing_remarks(series.table)


def _with_fitted_facts(facts: Facts, twins: list[Twin]) -> tuple[Facts, Twin | None]:
    """Unless beta is known, take it from the twin under which theorems are widest.

    If a twin with no useful beta resembles the series, that of another would be no cautious guess.
    """
    if facts.beta is not None or not twins or not all(twin.mixes for twin in twins):
        return facts, None
    twin = max(twins, key=lambda twin: moment(facts.n, facts.delta, twin.stream.beta))
    fitted = {"beta": twin.stream.beta, "spectral": twin.stream.spectral}
    return facts.assuming(fitted, estimated=fitted), twin


def _recipe(
    question: Question, usual: Recipe, credible: Facts, trial: TwinStudy, problems: list[Obstacle]
) -> Recipe | None:
    """How to make the interval to recommend, if there is one.

    Where the data cannot show their memory, it is a theorem on what the user asserts: the one for
    this kind of loss, at the middle of the range or at a quantile's level.
    """
    if not problems:
        return replace(usual, shrink=usual.facts.delta / (trial.safe_delta or usual.facts.delta))
    if question.panel or not looks_stationary(problems):
        return None
    level = question.estimand.level
    chosen = theorem_for(facts_for_mean(credible) if level else credible, level or 0.5)
    if chosen is None or chosen.standing != "theorem":
        return None
    recipe = Recipe(chosen.bound, credible)
    return (
        None if question.is_vacuous(question.interval(recipe.at(credible.delta)).ends) else recipe
    )
