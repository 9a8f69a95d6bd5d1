"""Why a series may carry no confident interval, and what else its reader must know."""

import math
from dataclasses import dataclass
from typing import Literal

from ...sims import estimators
from ...sims.bounds.facts import Facts
from ...sims.estimators import diagnostics
from .series import Series

_BETA_LAGS = (1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144, 233, 377)


@dataclass(frozen=True)
class Obstacle:
    kind: Literal["constant", "not stationary", "too short", "auto fails"]
    message: str
    rows_needed: int | None = None


def looks_stationary(problems: list[Obstacle]) -> bool:
    return all(problem.kind != "not stationary" for problem in problems)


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
    length = diagnostics.judge_length(series.summary)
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


def _constant(series: Series) -> list[Obstacle]:
    message = (
        f"Dependence cannot be estimated: every row is {series.mean:g}. The true mean may "
        "differ, since a slow regime may not have switched yet."
    )
    found = [Obstacle("constant", message)]
    if series.n < diagnostics.LEAST_ROWS:
        found.append(_too_short(series, "The series is too short", 4 * diagnostics.LEAST_N_EFF))
    return found


def _movement(series: Series, wanders: bool) -> str:
    if series.n < diagnostics.LEAST_ROWS:
        return ""
    values = series.table.values[:, 0]
    shift = diagnostics.likeliest_shift(series.summary.losses[0])
    is_level = wanders and not series.bounded
    mend = " For a level, such as a price, use its changes." if is_level else ""
    if shift.evidence <= diagnostics.SHIFT_EVIDENCE:
        return f"it wanders, and seldom returns to its mean.{mend}" if wanders else ""
    first, last = (shift.row, series.n - shift.row) if shift.row else (series.n // 4,) * 2
    before, after = series.spelled(values[:first].mean()), series.spelled(values[-last:].mean())
    if shift.row:
        what = f"its mean breaks from {before} to {after} near {series.place(shift.row)}."
    else:
        what = f"its mean trends from {before} in the first quarter to {after} in the last."
    return what + (mend or " Use a steady stretch of it.")


def find_contradictions(series: Series, facts: Facts) -> dict[str, int]:
    """The asserted facts that the data plainly contradict, each with a lag that shows it."""
    lags = {}
    if facts.window:
        first_ten = range(facts.window, facts.window + 10)
        lags["window"] = diagnostics.lag_beyond(series.summary, first_ten)
    if facts.beta and "beta" in facts.asserted and series.bounded:
        lags["beta"] = diagnostics.lag_beyond(series.summary, _BETA_LAGS, facts.beta)
    return {fact: lag for fact, lag in lags.items() if lag}


def find_remarks(series: Series, facts: Facts, contradictions: dict[str, int]) -> list[str]:
    remarks = [
        f"The data contradict your {fact}: rows {lag:,} apart are plainly more correlated than it "
        "allows. Do not rely on the theorems that assume it."
        for fact, lag in contradictions.items()
    ]
    if series.within and not series.within.declared:
        remarks.append(
            "The values are assumed to be losses that can never leave [0, 1]. The sample cannot "
            "show that: if they can, give their true --range."
        )
    elif series.within and not series.bounded:
        remarks.append("A range with an infinite end clips the intervals, and allows no theorem.")
    elif not series.within:
        remarks.append(
            "Some values lie outside [0, 1], so no theorem is given. Theorems need the range that "
            "the values can take, not the sample's: declare it with --range LOW HIGH."
        )
    if (horizon := facts.horizon) and not facts.window:
        remarks.append(
            f"A horizon of {horizon:,} does not make rows {horizon:,} apart independent: a "
            "signal's look-back or a slow regime can link them. So window is no theorem here, "
            "unless you assert that with --window."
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
