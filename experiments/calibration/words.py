"""A calibration as a document: the answer, then what stands behind it."""

import functools
import math
from collections.abc import Iterable

from ..document import Block, Document, Heading, Listing, Picture, counted, digits, standing_text
from . import figures
from .answer import against_text, answer_text, count_text
from .intervals import Interval
from .result import Calibration
from .trial import twin_rows


def document(result: Calibration) -> Document:
    table = result.series.table
    blocks: list[Block] = [answer_text(result)]
    if result.against is not None:
        blocks.append(against_text(result, result.against))
    if result.remarks:
        blocks += [Heading("Remarks"), *_bullets(result.remarks)]
    blocks += [Heading("What was read"), table.describe(), *_bullets(table.remarks)]
    blocks.append(
        Picture(functools.partial(figures.plot_series, result), "The series and its mean.")
    )
    return Document([*blocks, *_memory(result), *_twins(result), *_intervals(result)])


def _bullets(sentences: Iterable[str]) -> list[Block]:
    text = "\n".join(f"- {sentence}" for sentence in sentences)
    return [text] if text else []


def _memory(result: Calibration) -> list[Block]:
    estimates, beta = result.memory.estimates, result.memory.beta
    if not estimates:
        return []
    rows = [
        ["n_eff", *(count_text(estimate.n_eff) for estimate in estimates.values())],
        ["tau", *(f"{estimate.tau:,.2f}" for estimate in estimates.values())],
    ]
    blocks: list[Block] = [Heading("Memory"), Listing(["estimator", *estimates], rows)]
    if not beta:
        return blocks
    rows = [
        ["estimated beta(a)", *(f"{row.beta:.3f}" for row in beta)],
        ["noise floor", *(f"{row.noise_floor:.3f}" for row in beta)],
    ]
    return [
        *blocks,
        Listing(["lag a", *(f"{row.lag:,}" for row in beta)], rows),
        "Independent rows would give about the floor, and dependent ones a higher floor. So this "
        "estimate can reveal memory, but no theorem is fed with it.",
        Picture(
            functools.partial(figures.plot_beta, result), "Estimated beta(a) and its noise floor."
        ),
        Picture(
            functools.partial(figures.plot_autocorrelations, result),
            "The autocorrelation of the series, and of a long path of each twin.",
        ),
    ]


def _twins(result: Calibration) -> list[Block]:
    if not result.twins:
        return []
    rows, rejections = [], []
    for twin in result.twins:
        p_value, feature, deviation = twin.resemblance
        tau, verdict = digits(twin.stream.tau, 3), "passed" if twin.passed else "rejected"
        rows.append([twin.name, twin.description, tau, f"{p_value:.3f}", verdict])
        if not twin.passed:
            side = "lower" if deviation > 0 else "higher"
            rejections.append(f"The {twin.name} twin has a {side} {feature} than the series.")
    fitted = twin_rows(result.series)
    scaled = f" To save time they are fitted to the latest {fitted:,} rows." * (fitted < result.n)
    return [
        Heading("Twins"),
        "Processes fitted to the series. Each is rejected if the series stands out among its paths."
        + scaled,
        Listing(["twin", "fit", "tau", "p", "check"], rows),
        *_bullets(rejections),
    ]


def _ends(result: Calibration, interval: Interval) -> list[str]:
    if result.series.is_vacuous(interval.ends):
        return ["undefined" if interval.low is None else "vacuous", ""]
    return [result.series.spelled(end) for end in interval.ends]


def _intervals(result: Calibration) -> list[Block]:
    twins = [twin.name for twin in result.twins if twin.passed]
    groups: dict[str, list[list[str]]] = {}
    for name, interval in result.intervals.items():
        covered = [f"{interval.coverage[t]:.2f}" if t in interval.coverage else "-" for t in twins]
        standing = standing_text(interval.standing, interval.assumption)
        groups.setdefault(standing, []).append([f"  {name}", *_ends(result, interval), *covered])
    rows = [row for standing, members in groups.items() for row in ([standing], *members)]
    blocks: list[Block] = [Heading(f"Intervals at delta = {result.delta:g}")]
    if result.problems:
        blocks.append("For reference. The data cannot back the assumption of any of these.")
    elif twins:
        blocks.append(
            "The last columns are how often each interval covers the true mean of a twin."
        )
    return [
        *blocks,
        Listing(["interval", "low", "high", *(f"on {twin}" for twin in twins)], rows),
        *_bullets(_footnotes(result)),
        Picture(
            functools.partial(figures.plot_intervals, result),
            "Every interval that is not vacuous, and in brackets its least coverage on the twins.",
        ),
    ]


def _footnotes(result: Calibration) -> Iterable[str]:
    trial = result.trial
    if trial.reps:
        reps, fewer = trial.reps["auto"], trial.reps["bootstrap"]
        error = 2 * math.sqrt(result.delta * (1 - result.delta))
        yield (
            f"Coverage is from {reps:,} paths of {counted(trial.rows, 'row')} for each twin, with "
            f"seed {result.seed}. Near {1 - result.delta:.10g} it is good to "
            f"+-{error / reps**0.5:.1g}."
            + f" For bootstrap: {fewer:,} paths, +-{error / fewer**0.5:.1g}."
            * (fewer < reps)
        )
    if result.fitted_from is not None:
        yield (
            f"The fitted memory is that of the {result.fitted_from.name} twin, the most cautious "
            "that passed. On each twin those bounds know its true memory, so their coverage leaves "
            "out the error of the fit."
        )
    if "thinned" in result.intervals:
        yield "thinned averages evenly spaced rows alone, so it has another centre."
    if resamples := result.bounds["bootstrap"].options.get("resamples"):
        yield f"To save time, bootstrap has {resamples} resamples."
