"""Why a series may carry no confident interval, and what else its reader must know."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...sims import estimators
from ...sims.bounds.facts import Facts
from ...sims.estimators import diagnostics
from ...sims.summary import Summary
from .series import Series

_BETA_LAGS = (1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144, 233, 377)
MISSING_BY_CHANCE = "being missing says nothing of the loss"
LEAST_CHANGES = 16
"""Values that change less often than this may repeat by chance."""
_MOST_STRAYS = 3
_STRAY = 10  # standard deviations of the other rows


@dataclass(frozen=True)
class Obstacle:
    """A reason why a series carries no confident interval.

    Attributes
    ----------
    kind : {"constant", "not stationary", "repeats", "outlier", "too short", "auto fails"}
        The reason, for a program to read.
    message : str
        The reason in words.
    rows_needed : int or None
        The least length that is advised, where more rows would help.

    Examples
    --------
    >>> import mixcover as mc
    >>> mc.calibrate([0, 1, 1, 0, 1]).problems[0].kind
    'too short'
    """

    kind: Literal["constant", "not stationary", "repeats", "outlier", "too short", "auto fails"]
    message: str
    rows_needed: int | None = None


def looks_stationary(problems: list[Obstacle]) -> bool:
    """Whether the rows can be a sample of a stationary process, as every theorem needs."""
    return all(problem.kind not in ("not stationary", "repeats") for problem in problems)


def rounded_up(count: float) -> int:
    """An estimated count to two significant digits.

    >>> rounded_up(1234), rounded_up(59.2)
    (1300, 60)
    """
    unit = 10 ** max(len(str(int(count))) - 2, 0)
    return int(math.ceil(count / unit) * unit)


def find_problems(series: Series) -> list[Obstacle]:
    if series.constant:
        return _constant(series)
    if repeats := _repeats(series):
        return repeats
    length = diagnostics.judge_length(series.summary)
    if length.too_short and (strays := _strays(series)):
        return strays
    found = []
    if moves := _movement(series, length.wanders):
        found.append(Obstacle("not stationary", f"The series does not look stationary: {moves}"))
    if length.too_short:
        start = "If it is stationary after all, it" if found else "The series"
        if series.n < diagnostics.LEAST_ROWS:
            why = "to show its memory"
        else:
            why = "for how rare its extreme values are" if length.rare else "for its memory"
        found.append(_too_short(series, f"{start} is too short {why}", length.rows_wanted))
    return found


def _too_short(series: Series, start: str, wanted: int) -> Obstacle:
    rows = rounded_up(wanted)
    message = f"{start}: it needs at least {rows:,} rows ({rows - series.n:,} more)."
    return Obstacle("too short", message, rows)


def _repeats(series: Series) -> list[Obstacle]:
    """Whether the opening rows come again, value for value, and so on for a tenth of the rows."""
    values = series.summary.losses[0]
    changes = np.flatnonzero(np.diff(values))
    if len(changes) < LEAST_CHANGES:
        return []
    opening = values[: changes[min(len(changes) // 2, 4 * LEAST_CHANGES) - 1] + 2]
    start, inside_a_value = divmod(values.tobytes().find(opening.tobytes(), 1), values.itemsize)
    if inside_a_value or start < diagnostics.LEAST_ROWS:
        return []
    same = int(np.append(values[start:] == values[:-start], False).argmin())
    if 10 * same < series.n:
        return []
    message = (
        f"The series repeats itself: the {same:,} rows from {series.place(start)} on equal those "
        f"{start:,} rows earlier. Copies add no information, so remove them."
    )
    return [Obstacle("repeats", message)]


def _strays(series: Series) -> list[Obstacle]:
    """The few rows, far from all others, without which the series would be long enough."""
    if series.n < diagnostics.LEAST_ROWS + _MOST_STRAYS:
        return []
    values = series.summary.standard[0]
    furthest = np.argsort(-np.abs(values))[:_MOST_STRAYS]
    for count in range(1, _MOST_STRAYS + 1):
        rows, rest = np.sort(furthest[:count]), Summary(np.delete(values, furthest[:count])[None])
        gap, sd = np.abs(values[rows] - rest.mean).min(), float(rest.sd[0])
        alone = gap > 2 * np.abs(rest.losses - rest.mean).max()
        if alone and 0 < _STRAY * sd < gap and not diagnostics.judge_length(rest).too_short:
            named = [series.place(row) for row in rows]
            if series.quantity == "mean":
                named = [f"{series.place(row)} ({series.table.values[row, 0]:g})" for row in rows]
            message = (
                f"The {series.quantity} hangs on {' and '.join(named)}, {gap / sd:,.0f} standard "
                "deviations from the other rows. If that is an error or a start-up, remove it. If "
                "it is real, such values are too rare here to say how much they weigh."
            )
            return [Obstacle("outlier", message)]
    return []


def _constant(series: Series) -> list[Obstacle]:
    same = f"is {series.mean:g}" if series.quantity == "mean" else "adds the same"
    message = (
        f"Dependence cannot be estimated: every row {same}. The true {series.quantity} may "
        "differ, since a slow regime may not have switched yet."
    )
    found = [Obstacle("constant", message)]
    if series.n < diagnostics.LEAST_ROWS:
        found.append(_too_short(series, "The series is too short", 4 * diagnostics.LEAST_N_EFF))
    return found


def _movement(series: Series, wanders: bool) -> str:
    values = series.table.values[:, 0]
    usual = np.median(values[: 2 * _MOST_STRAYS + 1])  # if all but the strays have one value
    unusual = np.count_nonzero(values != usual)  # a few events are no break
    if series.n < diagnostics.LEAST_ROWS or unusual <= _MOST_STRAYS:
        return ""
    shift = diagnostics.likeliest_shift(series.summary.losses[0])
    is_level = wanders and not series.bounded and series.quantity == "mean"
    mend = " For a level, such as a price, use its changes." if is_level else ""
    if shift.evidence <= diagnostics.SHIFT_EVIDENCE:
        return f"it wanders, and seldom returns to its mean.{mend}" if wanders else ""
    first, last = (shift.row, series.n - shift.row) if shift.row else (series.n // 4,) * 2
    before, after = series.spelled(values[:first].mean()), series.spelled(values[-last:].mean())
    if shift.row:
        what = f"breaks from {before} to {after} near {series.place(shift.row)}."
    else:
        what = f"trends from {before} in the first quarter to {after} in the last."
    return f"its {series.quantity} {what}" + (mend or " Use a steady stretch of it.")


def find_contradictions(series: Series, facts: Facts) -> dict[str, int]:
    """The asserted facts that the data plainly contradict, each with a lag that shows it."""
    lags = {}
    if facts.window:
        first_ten = range(facts.window, facts.window + 10)
        lags["window"] = diagnostics.lag_beyond(series.summary, first_ten)
    if facts.beta and "beta" in facts.asserted and series.bounded:
        lags["beta"] = diagnostics.lag_beyond(series.summary, _BETA_LAGS, facts.beta)
    return {fact: lag for fact, lag in lags.items() if lag}


def contradiction_remarks(contradictions: dict[str, int]) -> list[str]:
    return [
        f"The data contradict your {fact}: rows {lag:,} apart are plainly more correlated than it "
        "allows. Do not rely on the theorems that assume it."
        for fact, lag in contradictions.items()
    ]


def find_remarks(series: Series, facts: Facts, contradictions: dict[str, int]) -> list[str]:
    remarks = contradiction_remarks(contradictions)
    if (horizon := facts.horizon) and not facts.window:
        remarks.append(
            f"A horizon of {horizon:,} does not make rows {horizon:,} apart independent: a "
            "signal's look-back or a slow regime can link them. If you know that they are, give "
            "--window, for a theorem."
        )
    if series.constant:
        return remarks
    first = estimators.autocorrelations(series.summary, 1)[0, 1]
    if first < -3 / math.sqrt(series.n) and estimators.geyer_tau(series.summary)[0] < 1:
        remarks.append(
            f"The rows tend to alternate (lag-1 correlation {first:.2f}). No credit is taken for "
            "that: n_eff is capped at n."
        )
    return remarks


def range_remarks(series: Series) -> list[str]:
    """What the range, or the lack of one, means for theorems about the mean."""
    if series.within is None:
        return [
            "Some values lie outside [0, 1], so no theorem is given. Theorems need the range that "
            "the values can take, not the sample's: declare it with --range LOW HIGH."
        ]
    if not series.bounded:
        return ["A range with an infinite end clips the intervals, and allows no theorem."]
    if series.within.declared or series.within.evident:
        return []
    return [
        "The values are assumed to be losses that can never leave [0, 1]. The sample cannot "
        "show that: if they can, give their true --range."
    ]
