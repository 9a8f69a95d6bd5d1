"""The opening paragraphs of a calibration, in plain words."""

from ..output.document import counted
from ..series.problems import looks_stationary
from .against import Against
from .result import CalibrationRecord


def count_text(count: float) -> str:
    """An estimated count to three significant digits.

    >>> count_text(1234.5), count_text(5.67)
    ('1,230', '6')
    """
    return f"{float(f'{count:.3g}'):,.0f}"


def answer_text(result: CalibrationRecord) -> str:
    recommended, spelled = result.recommended, result.series.spelled
    mean = f"The mean of {counted(result.n, 'row')} is {spelled(result.mean)}."
    problems = [problem.message for problem in result.problems]
    if recommended.low is None or recommended.high is None:
        lines = [f"{mean} No confident interval can be given.", *problems]
        if result.series.bounded and looks_stationary(result.problems) and not result.facts.window:
            lines += ["If you know how far apart rows are independent, --window gives a theorem."]
        return "\n".join(lines)
    ends = f"{spelled(recommended.low)} to {spelled(recommended.high)}"
    report = f"{mean} Report {ends} as its {100 * (1 - result.delta):.10g}% interval."
    if problems:
        standing = f"That is {recommended.name}, a theorem ({recommended.assumption})."
        return "\n".join([report, standing, *problems])
    return "\n".join([report, _worth(result), _trust(result)])


def _worth(result: CalibrationRecord) -> str:
    counts = (result.n_eff or 0, *(result.memory.n_eff_range or ()))
    about, least, most = map(count_text, counts)
    spread = "by every estimator" if least == most else f"estimators give {least} to {most}"
    return f"The series is worth about {about} independent rows ({spread})."


def _trust(result: CalibrationRecord) -> str:
    trial, coverage = result.trial, result.intervals["auto"].coverage
    if trial.auto_fails_on:
        return (
            f"auto may fail here: it covers only {coverage[trial.auto_fails_on]:.0%} of the time "
            f"on the {trial.auto_fails_on} twin. So it was widened, to its interval at delta = "
            f"{trial.safe_delta:.2g}, which covers on every twin that passed. That is a heuristic."
        )
    standing = "The interval is auto: asymptotic, not a theorem."
    if not coverage:
        return f"{standing} No twin resembles the series, so its coverage could not be checked."
    least, most = (f"{pick(coverage.values()):.0%}" for pick in (min, max))
    covers = least if least == most else f"{least} to {most}"
    alike = "fitted process that resembles", "fitted processes that resemble"
    twins = counted(len(coverage), *alike)
    return f"{standing} It covers {covers} of the time on {twins} the series."


def _total(result: CalibrationRecord, rows: int) -> str:
    return f"{rows:,} rows ({rows - result.n:,} more)"


def against_text(result: CalibrationRecord, against: Against) -> str:
    value = f"{against.value:.12g}"
    if against.differs is None:
        lines = [f"Against {value}: with no confident interval, the mean is not shown to differ."]
    elif against.differs:
        side = "above" if result.mean > against.value else "below"
        lines = [f"Against {value}: by that interval, the mean is shown to be {side} it."]
    else:
        lines = [f"Against {value}: it is inside the interval, so the mean is not shown to differ."]
        if against.rows_needed:
            rows = _total(result, against.rows_needed)
            lines.append(f"- If the mean stays where it is, that would take about {rows}.")
    if result.series.bounded and looks_stationary(result.problems):
        lines += [f"- {line}" for line in _theorem_lines(result, against)]
    return "\n".join(lines)


def _theorem_lines(result: CalibrationRecord, against: Against) -> list[str]:
    conditions = []
    if against.slowest_rate:
        conditions.append(f"if beta(a) is at most exp(-{against.slowest_rate:g} a)")
    if against.longest_window == 1:
        conditions.append("if the rows are independent")
    elif against.longest_window:
        conditions.append(f"if rows {against.longest_window:,} or more apart are independent")
    lines = ["No theorem shows a difference, however fast the series mixes."]
    if when := ", or ".join(conditions):
        lines = [f"A theorem shows a difference {when}; not with slower mixing."]
    if rows := against.theorem_rows_needed:
        fitted = against.theorem_standing == "heuristic"
        memory = "the fitted memory, which makes it a heuristic" if fitted else "what you assert"
        needs = f"would need {_total(result, rows)}" if rows > result.n else "has enough rows"
        lines += [f"Given {memory}, the {against.theorem} bound {needs} to show this difference."]
    return lines
