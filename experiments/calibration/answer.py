"""The opening paragraphs of a calibration, in plain words."""

import math
from collections.abc import Collection

from ...generators.estimand import estimand_named
from ...sims.estimators.diagnostics import LEAST_ROWS
from ..output.document import Verdict, as_given, clear_of, counted
from ..series.problems import looks_stationary
from .against import Comparison, can_be_left_out
from .memory import Memory
from .p_value import ExactTest
from .result import CalibrationRecord
from .several import DISAGREE, SeveralSeries

_WATCH = (
    "To check as rows arrive, use mixcover monitor: each new look here is a new chance to miss."
)
_FASTEST_RATE = 3  # beyond it, beta(1) is under 0.05: the rows are all but independent
_APART = (
    "So few times cannot rule out a slow shock that is common to the series. If you know that "
    "there is none, calibrate the means of the series, with one row for each."
)


def count_text(count: float) -> str:
    """An estimated count to three significant digits.

    >>> count_text(1234.5), count_text(5.67)
    ('1,230', '6')
    """
    return f"{float(f'{count:.3g}'):,.0f}"


def ends_text(result: CalibrationRecord, ends: tuple[float, float]) -> list[str]:
    """Neither end seems to touch 0, or the value that was asked about, unless it does."""
    marks = [0.0] if result.against is None else [0.0, result.against.value]
    return [clear_of(marks, end, result.question.spelled(end)) for end in ends]


def _opening(result: CalibrationRecord) -> str:
    question, rows = result.question, counted(result.n, "row")
    if result.by:
        rows += f" in {result.by.count:,} series"
    if question.minus:
        rows = "{!r} minus {!r} over ".format(*question.minus) + rows
    unit = " per row" if question.estimand == estimand_named("sharpe") else ""
    if question.periods:
        unit = f", annualised by the root of {question.periods:,.10g} rows a year"
    return f"The {question.estimand.name} of {rows} is {question.spelled(result.estimate)}{unit}."


def verdict(result: CalibrationRecord) -> Verdict:
    recommended, question = result.recommended, result.question
    problems = [problem.message for problem in result.problems]
    if recommended.low is None or recommended.high is None:
        lines = _agreement(result)
        if result.by and result.problems[0].kind != "repeats":
            lines += ["The checks are on the mean of all series, which has one row for each time."]
        lines += problems
        if any(problem.rows_needed for problem in result.problems):
            lines += [_WATCH] if question.plain and looks_stationary(result.problems) else []
            many = result.by and result.by.count >= LEAST_ROWS and question.estimand.is_mean
            lines += [_APART] if many and looks_stationary(result.problems) else []
        may_have_theorem = question.stand_in.bounded and looks_stationary(result.problems)
        if may_have_theorem and not (result.facts.window or result.by):
            lines += ["If you know how far apart rows are independent, --window gives a theorem."]
        answer = f"{_opening(result)} No confident interval can be given."
        return Verdict(answer, "\n".join(lines), "alarm")
    low, high = ends_text(result, recommended.ends)
    level = f"{100 * (1 - result.delta):.10g}%"
    claim = {
        "both": f"{low} to {high} as its {level} interval",
        "upper": f"that it is at most {high}, with {level} confidence",
        "lower": f"that it is at least {low}, with {level} confidence",
    }
    report = f"{_opening(result)} Report {claim[result.facts.side]}."
    if problems:
        standing = f"That is {recommended.name}, a theorem ({recommended.assumption})."
        return Verdict(report, "\n".join([standing, *problems]), "open")
    kind = [_kind(result.memory)]
    if result.by:
        kind = [] if result.by.apart else [f"Their mean at each time is one series. {kind[0]}"]
    grounds = [*_agreement(result), _worth(result), *kind, _trust(result)]
    doubtful = recommended.standing == "heuristic" or (result.by and result.by.disagree)
    return Verdict(report, "\n".join(grounds), "open" if doubtful else "settled")


def _agreement(result: CalibrationRecord) -> list[str]:
    if result.by is None or math.isnan(result.by.r_hat):
        return []
    r_hat = clear_of([DISAGREE], result.by.r_hat, f"{result.by.r_hat:.2f}")
    if not result.by.disagree:
        return [f"The series agree (R-hat {r_hat})."]
    return [
        f"The series disagree (R-hat {r_hat}), as in a panel with lasting "
        "differences, or chains that have not mixed. Different quantities must not be pooled."
    ]


def _worth(result: CalibrationRecord) -> str:
    purpose = "" if result.question.estimand.is_mean else " for this statistic"
    about = f"worth about {count_text(result.n_eff or 0)} independent rows{purpose}"
    if result.by:
        return f"Together they are {about}."
    least, most = map(count_text, result.memory.n_eff_range or (0, 0))
    spread = "by every estimator" if least == most else f"estimators give {least} to {most}"
    return f"The series is {about} ({spread})."


def _kind(memory: Memory) -> str:
    if memory.kind == "long":
        return (
            f"It looks like long memory (Hurst exponent about {memory.hurst:.2f}), under which "
            "more rows narrow the interval slowly. Slow regimes can look the same."
        )
    if memory.kind == "seasonal":
        return f"Its memory is seasonal: it has a cycle of about {memory.period:,} rows."
    if memory.kind == "volatility":
        return "Its memory is mostly in its volatility: large moves cluster."
    return "Its memory looks short." if memory.kind == "short" else "It shows no clear dependence."


def _trust(result: CalibrationRecord) -> str:
    trial, coverage = result.trial, result.trial.coverage.get("auto", {})
    standing, it = "The interval is auto: asymptotic, not a theorem.", "It"
    if result.by:
        standing, it = _for_several(result.by), "Its part for time, auto,"
    resembled = stand_in_text(result)
    if trial.auto_fails_on:
        twin = f"{trial.auto_fails_on} twin" + ("" if result.question.plain else f" of {resembled}")
        percent = 100 * coverage[trial.auto_fails_on]
        covers = clear_of([round(100 * (1 - result.delta), 10)], percent, f"{percent:.0f}")
        return (
            f"auto may fail here: it covers only {covers}% of the time "
            f"on the {twin}. So it was widened, to its interval at delta = "
            f"{trial.safe_delta:.2g}, which covers on every twin that passed. That is a heuristic."
        )
    if result.by and result.by.apart:
        return standing
    if not coverage:
        return (
            f"{standing} No fitted process (twin) resembles {resembled}, so its coverage could not "
            "be checked."
        )
    covers = span_of_shares(coverage.values())
    alike = "fitted process that resembles", "fitted processes that resemble"
    twins = counted(len(coverage), *alike)
    if result.question.plain:
        return f"{standing} It covers {covers} of the time on {twins} the series."
    return f"{standing} {it} covers the mean {covers} of the time on {twins} {resembled}."


def span_of_shares(shares: Collection[float]) -> str:
    """Such as "95% to 97%"."""
    return " to ".join(dict.fromkeys(f"{pick(shares):.0%}" for pick in (min, max)))


def _for_several(several: SeveralSeries) -> str:
    standing = "The interval is asymptotic, not a theorem. It is for series like these, and"
    if several.apart:
        return (
            f"{standing} rests on their spread. A test found no shock common to them, and it "
            f"assumes none: {several.times:,} times are too few for their memory to measure one."
        )
    return f"{standing} allows for memory, common shocks and lasting differences between them."


def stand_in_text(result: CalibrationRecord) -> str:
    """The series that memory and twins speak of."""
    estimand = result.question.estimand
    terms = f"the rows' influence on the {estimand.name}"
    if estimand.level:
        terms = "the 0/1 series of whether a row is below the estimate"
    if result.by:
        return f"the mean, at each time, of {'all series' if estimand.is_mean else terms}"
    return "the series" if estimand.is_mean else terms


def _total(result: CalibrationRecord, rows: int) -> str:
    return f"{rows:,} rows ({rows - result.n:,} more)"


def _p_text(p: float, delta: float) -> str:
    least = min(1e-4, delta)
    return f"p < {least:g}" if p < least else f"p = {clear_of([delta], p, f'{p:.3g}')}"


def against_verdict(result: CalibrationRecord, against: Comparison) -> Verdict:
    name, side = f"the {result.question.estimand.name}", result.facts.side
    claim = {"both": "differ", "upper": "be below it", "lower": "be above it"}[side]
    verdict = f"with no confident interval, {name} is not shown to {claim}"
    reachable = can_be_left_out(against.value, result.estimate, side)
    if against.differs:
        where = "above" if result.estimate > against.value else "below"
        verdict = f"by that interval, {name} is shown to be {where} it"
    elif not reachable:
        verdict = f"the estimate is not {claim.removeprefix('be ')}, so {name} is not shown to be"
    elif against.differs is not None:
        verdict = f"it is inside the interval, so {name} is not shown to {claim}"
    if against.p_value is not None and (reachable or against.differs):
        sides = "two-sided" if side == "both" else "one-sided"
        standing = result.recommended.standing.replace("theorem", "by a theorem")
        verdict += f" ({_p_text(against.p_value, result.delta)}, {sides}, {standing})"
    lines = [f"Against {as_given(against.value)}: {verdict}."]
    if against.exact_test:
        test = _exact_text(against.exact_test, against.value, result.delta)
        alone = against.differs is None
        lines = (
            [f"Against {as_given(against.value)}: {test}"] if alone else [*lines, f"- Also, {test}"]
        )
    if against.rows_needed:
        rows = _total(result, against.rows_needed)
        chance = "less than half" if result.memory.kind == "long" else "about half"
        lines.append(
            f"- If {name} is truly as estimated, about {rows} would show it {chance} the time."
        )
        lines += [f"- {_WATCH}"] if result.question.plain else []
    return Verdict(lines[0], "\n".join(lines[1:]), "settled" if against.differs else "open")


def _exact_text(test: ExactTest, rate: float, delta: float) -> str:
    verdict = "rejects" if test.rejects else "does not reject"
    events = counted(test.events, "event")
    text = (
        f"the exact binomial test {verdict} the null of {test.null} with the rate {as_given(rate)} "
        f"({_p_text(test.p_value, delta)}; {events}, {test.expected:,.6g} expected)."
    )
    return text + (" Either the rate differs, or events come in clusters." if test.rejects else "")


def theorem_lines(result: CalibrationRecord, against: Comparison) -> list[str]:
    """What it would take for a theorem to show the difference, if one could."""
    has_theorems = result.question.plain and result.series.bounded
    reachable = can_be_left_out(against.value, result.estimate, result.facts.side)
    if not (has_theorems and reachable and looks_stationary(result.problems)):
        return []
    conditions = []
    if against.slowest_rate and against.slowest_rate <= _FASTEST_RATE:
        conditions.append(f"if beta(a) is at most exp(-{against.slowest_rate:g} a)")
    elif against.slowest_rate and not against.longest_window:
        conditions.append("if the rows are all but independent")
    if against.longest_window == 1:
        conditions.append("if the rows are independent")
    elif against.longest_window:
        conditions.append(f"if rows {against.longest_window:,} or more apart are independent")
    lines = ["No theorem shows a difference, however fast the series mixes."]
    if when := ", or ".join(conditions):
        lines = [f"A theorem shows a difference {when}; none was found for slower mixing."]
    if rows := against.theorem_rows_needed:
        fitted = against.theorem_standing == "heuristic"
        memory = "the fitted memory, which makes it a heuristic" if fitted else "what you assert"
        needs = "has enough rows to show this difference"
        if rows > result.n:
            needs = f"would need {_total(result, rows)} to show this difference about half the time"
        lines += [f"Given {memory}, the {against.theorem} bound {needs}."]
    return lines
