"""A calibration as a document: the answer, then what stands behind it."""

import math
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from ...sims.bounds.catalogue import theorem_for
from ...sims.bounds.evaluate import Interval
from ...sims.twins.resemblance import LEVEL
from ..output.document import (
    Brief,
    Detail,
    Document,
    Element,
    Listing,
    Picture,
    Title,
    bullets,
    by_standing,
    digits,
    more,
    remarks,
    standing_text,
)
from ..output.printable import Printable
from ..series.problems import looks_stationary
from . import figures
from .answer import (
    against_verdict,
    count_text,
    ends_text,
    span_of_shares,
    stand_in_text,
    theorem_lines,
    verdict,
)
from .result import CalibrationRecord, TriedInterval
from .twin_study import twin_rows

_FEW_SERIES = 5  # so many are listed in the short form, if they disagree


class Calibration(CalibrationRecord, Printable):
    """What ``calibrate`` found. Print it for the answer in words; ``save_html`` adds figures.

    Attributes
    ----------
    estimate : float
        The statistic that the intervals are for.
    recommended : Interval
        The interval to report. Its name and ends are None if there is no confident one.
    problems : list of Obstacle
        Why the data alone give no confident interval. It is empty if they do.
    against : Comparison or None
        The comparison with the value that was asked about.
    n : int
        The number of rows that were used.
    mean : float
        Their mean.
    n_eff : float or None
        How many independent rows they are worth, or None if they are constant.
    memory : Memory
        The estimates of the dependence.
    intervals : dict of str to TriedInterval
        Every interval that applies, by name.
    twins : list of Twin
        The processes that were fitted to the series.
    fitted_from : Twin or None
        The twin whose memory was fed to theorems, which makes them heuristics.
    by : SeveralSeries or None
        What is said of each series, if there are several.
    delta : float
        The miss probability.
    remarks : list of str
        What else a reader should know.

    Examples
    --------
    >>> import mixcover as mc
    >>> result = mc.calibrate([0, 1, 1, 0, 1, 1, 1, 0, 0, 1], against=0.5)
    >>> result.n, result.estimate, result.recommended.name
    (10, 0.6, None)
    """

    def document(self) -> Document:
        table, name = self.series.table, self.question.estimand.name
        about = f"The {name} of {table.columns[0]!r} in {Path(table.source).name}"
        caption = f"The {name} of each stretch of time, beside that of all rows."
        sections = {"Memory": _memory(self), "Twins": _twins(self)}
        return [
            Title(about, "Calibration"),
            verdict(self),
            *_against(self),
            Brief(_asked_for(self)),
            Picture(partial(figures.plot_series, self), caption),
            *_each_series(self),
            *remarks([table.describe(), *table.remarks, *self.remarks]),
            Detail(_intervals(self), "Intervals"),
            *(Detail(elements, heading) for heading, elements in sections.items() if elements),
            more("the other intervals and the evidence"),
        ]


def _against(result: CalibrationRecord) -> Document:
    if result.against is None:
        return []
    theorems = bullets(theorem_lines(result, result.against))
    asserted = result.against.theorem_standing == "theorem"
    return [
        against_verdict(result, result.against),
        *(theorems if asserted else [Detail(theorems)]),
    ]


def _asked_for(result: CalibrationRecord) -> Document:
    """The intervals that the user added, and the theorem that their assertions allow."""
    names = list(result.added)
    if result.facts.asserted and result.question.plain and looks_stationary(result.problems):
        chosen = theorem_for(result.facts, 0.5)
        if chosen and chosen.standing == "theorem" and chosen.bound.name != result.recommended.name:
            names.append(chosen.bound.name)
    return bullets(
        _sentence(result, each) for name, each in result.intervals.items() if name in names
    )


def _sentence(result: CalibrationRecord, interval: TriedInterval) -> str:
    low, high = _ends(result, interval)
    ends = {"both": f"{low} to {high}", "upper": f"at most {high}", "lower": f"at least {low}"}
    said = f"gives {ends[result.facts.side]}" if high else f"is {low}"
    said = f"{interval.name} {said}: {standing_text(interval.standing, interval.assumption)}."
    if result.problems:
        return f"{said} The data cannot back that assumption."
    if high and interval.coverage:
        said += f" It covers {span_of_shares(interval.coverage.values())} on the fitted processes."
    return " ".join([said, *_meaning(interval)])


def _meaning(interval: Interval) -> Iterable[str]:
    if "step" in interval.details and interval.fixed and interval.half_width:
        yield f"{interval.name} averages evenly spaced rows alone, so it has another centre."
    if interval.target == "conditional":
        yield f"{interval.name} is about the mean conditional risk of these rows, not the risk."


def _each_series(result: CalibrationRecord) -> Document:
    if not (result.by and result.by.series):
        return []
    spelled, rows = result.question.spelled, []
    for each in result.by.series:
        ends = ["-", "-"]
        if each.low is not None and each.high is not None:
            ends = ends_text(result, (each.low, each.high))
        rows.append([each.name, f"{each.n:,}", spelled(each.estimate), *ends])
    elements: Document = [
        Listing(["series", "rows", result.question.estimand.name, "low", "high"], rows),
        "Each interval is auto, which is asymptotic, and was tried on no twin. Each holds by "
        "itself, not all at once. A series that fails the checks has none.",
    ]
    brief = [Brief(elements)] if result.by.disagree and len(rows) <= _FEW_SERIES else []
    return [*brief, Detail(elements, "Each series by itself")]


def _memory(result: CalibrationRecord) -> Document:
    estimates, beta = result.memory.estimates, result.memory.beta
    if not estimates:
        return []
    rows = [
        ["n_eff", *(count_text(estimate.n_eff) for estimate in estimates.values())],
        ["tau", *(f"{estimate.tau:,.2f}" for estimate in estimates.values())],
    ]
    elements: Document = [Listing(["estimator", *estimates], rows)]
    if not result.question.plain:
        elements.insert(0, f"This, and any twin, is of {stand_in_text(result)}.")
    if not beta:
        return elements
    rows = [
        ["estimated beta(a)", *(f"{row.beta:.3f}" for row in beta)],
        ["noise floor", *(f"{row.noise_floor:.3f}" for row in beta)],
    ]
    return [
        *elements,
        Listing(["lag a", *(f"{row.lag:,}" for row in beta)], rows),
        "Independent rows would give about the floor, and dependent ones a higher floor. So this "
        "estimate can reveal memory, but no theorem is fed with it.",
        Picture(partial(figures.plot_beta, result), "Estimated beta(a) and its noise floor."),
        Picture(
            partial(figures.plot_autocorrelations, result),
            "The autocorrelation of the series, and of a long path of each twin.",
        ),
    ]


def _twins(result: CalibrationRecord) -> Document:
    if not result.twins:
        return []
    rows, rejections = [], []
    for twin in result.twins:
        p_value, feature, deviation, _ = twin.resemblance
        tau = "-" if twin.stream.tau is None else digits(twin.stream.tau, 3)
        verdict = "passed" if twin.passed else "rejected"
        rows.append([twin.name, twin.description, tau, f"{p_value:.3f}", verdict])
        if not twin.passed:
            side = "lower" if deviation > 0 else "higher"
            rejections.append(f"The {twin.name} twin has a {side} {feature} than the series.")
    how = "Processes fitted to the series. "
    how += f"Each is rejected if the series stands out among its paths, with p at most {LEVEL}."
    if (fitted := twin_rows(series := result.question.stand_in)) < series.n:
        how += f" To save time they are fitted to the latest {fitted:,} rows."
    table = Listing(["twin", "fit", "tau", "p", "check"], rows)
    caption = (
        "Why each twin was rejected: the feature in which the series stands furthest from the "
        "twin's own paths."
    )
    picture = [Picture(partial(figures.plot_rejections, result), caption)] if rejections else []
    return [how, table, *bullets(rejections), *picture]


def _ends(result: CalibrationRecord, interval: Interval) -> list[str]:
    if result.question.is_vacuous(interval.ends):
        return ["undefined" if interval.low is None else "vacuous", ""]
    return ends_text(result, interval.ends)


def _interval_table(result: CalibrationRecord) -> Document:
    twins = [twin.name for twin in result.twins if twin.passed]
    rows = []
    for each in result.intervals.values():
        coverage = [f"{each.coverage[t]:.2f}" if t in each.coverage else "-" for t in twins]
        rows.append((each, _ends(result, each) + coverage))
    kind = "Intervals" if result.facts.side == "both" else f"{result.facts.side.title()} limits"
    said = f"{kind} at delta = {result.delta:g}."
    if result.problems:
        said += " For reference. The data cannot back the assumption of any of these."
    elif twins:
        said += " The last columns are how often each covers the true mean of a twin."
    return [said, by_standing(["interval", "low", "high", *(f"on {twin}" for twin in twins)], rows)]


def _intervals(result: CalibrationRecord) -> Iterator[Element]:
    """A generator, so that the short form reads no coverage that is still to be simulated."""
    if not all(result.question.is_vacuous(each.ends) for each in result.intervals.values()):
        caption = "Every interval that is not vacuous."
        if result.facts.side != "both":
            caption += " Each has one limit, and goes on past the estimate."
        if result.trial.coverage:
            caption += " In brackets is its least coverage on the fitted processes (twins)."
        yield Picture(partial(figures.plot_intervals, result), caption)
    yield from _interval_table(result)
    yield from bullets(_footnotes(result))


def _footnotes(result: CalibrationRecord) -> Iterable[str]:
    trial = result.trial
    if trial.reps:
        reps, fewer = trial.reps["auto"], min(trial.reps.values())
        error = 2 * math.sqrt(result.delta * (1 - result.delta))
        bootstrap = f" For bootstrap: {fewer:,} paths, +-{error / fewer**0.5:.1g}."
        yield (
            f"Coverage is from {reps:,} paths of {trial.rows:,} rows for each twin, with "
            f"seed {result.seed}. Near {1 - result.delta:.10g} it is good to "
            f"+-{error / reps**0.5:.1g}.{bootstrap if fewer < reps else ''}"
        )
    if result.fitted_from is not None:
        yield (
            f"The fitted memory is that of the {result.fitted_from.name} twin, the most cautious "
            "that passed. On each twin those bounds know its true memory, so their coverage leaves "
            "out the error of the fit."
        )
    for interval in result.intervals.values():
        yield from _meaning(interval)
    if (bound := result.bounds.get("bootstrap")) and (resamples := bound.options.get("resamples")):
        yield f"To save time, bootstrap has {resamples} resamples."
