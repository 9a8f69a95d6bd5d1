"""What is said of several series, beside the interval for all of them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ...sims import estimators
from ...sims.bounds.auto import auto
from ...sims.bounds.evaluate import Applied
from ...sims.bounds.facts import Facts
from ...sims.bounds.panel import Panel
from ...sims.bounds.protocol import Bound
from ...sims.estimators.rhat import r_hat
from ...sims.summary import Summary
from ..reading import Table
from ..series.problems import LEAST_CHANGES, Obstacle
from ..series.series import Series
from .question import Question

MOST_LISTED = 20
DISAGREE = 1.05
"""The R-hat above which series are said to disagree."""


@dataclass(frozen=True)
class OneSeries:
    """One series of several, by itself.

    Attributes
    ----------
    name : str
        Its label.
    n : int
        Its number of rows.
    estimate : float
        Its own value of the statistic.
    low : float or None
        The low end of its "auto" interval, or None if it fails the checks.
    high : float or None
        The high end. Each series' interval holds by itself, not all at once.

    Examples
    --------
    >>> import mixcover as mc
    >>> rows = {"site": ["a"] * 4 + ["b"] * 4, "loss": [1, 3, 2, 2, 4, 6, 5, 5]}
    >>> [(each.name, each.estimate) for each in mc.calibrate(rows, by="site").by.series]
    [('a', 2.0), ('b', 5.0)]
    """

    name: str
    n: int
    estimate: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class SeveralSeries:
    """What a calibration says of the series of a panel, or of several chains.

    Attributes
    ----------
    count : int
        The number of series.
    times : int
        The number of distinct times.
    n_eff : float or None
        How many independent rows all the rows together are worth.
    r_hat : float
        The R-hat statistic, which is near 1 if the series have one law.
    disagree : bool
        Whether R-hat is above 1.05.
    apart : bool
        Whether the interval rests on the spread of the series alone.
    series : list of OneSeries
        Each series by itself. It is empty if there are more than 20.

    Examples
    --------
    >>> import mixcover as mc
    >>> rows = {"site": ["a"] * 4 + ["b"] * 4, "loss": [1, 3, 2, 2, 4, 6, 5, 5]}
    >>> found = mc.calibrate(rows, by="site").by
    >>> found.count, found.times
    (2, 4)
    """

    count: int
    times: int
    n_eff: float | None
    r_hat: float
    disagree: bool
    apart: bool
    series: list[OneSeries]


def describe_several(question: Question, panel: Panel, facts: Facts) -> SeveralSeries:
    ratio = r_hat(question.series.table.values[:, 0], panel.series)
    listed = range(panel.count if panel.count <= MOST_LISTED else 0)
    return SeveralSeries(
        panel.count, panel.length, _n_eff(question.terms.summary, panel), ratio, ratio > DISAGREE,
        panel.parts(question.terms.summary).apart,
        [_alone(question, panel.series == each, facts) for each in listed],
    )  # fmt: skip


def _n_eff(terms: Summary, panel: Panel) -> float | None:
    """The variance of a row, over that of the mean of all rows."""
    if not (sd := terms.sd[0]) > 0:
        return None
    over_time, across, shocks, apart = panel.parts(terms)
    times = estimators.n_eff(over_time, estimators.geyer_tau(over_time))[0]
    in_time = 0.0 if apart or math.isnan(times) else (over_time.sd[0] / sd) ** 2 / times
    variance = max((across.sd[0] / sd) ** 2 / (panel.count - 1) + shocks.share * in_time, in_time)
    return float(1 / np.clip(variance, 1 / terms.n, 1))


def _alone(question: Question, rows: np.ndarray, facts: Facts) -> OneSeries:
    whole = question.series
    summary = Summary(whole.summary.losses[:, rows].copy(order="C"), whole.summary.estimand)
    one = replace(
        question, series=Series(whole.table.take(rows), summary, whole.within), panel=None
    )
    low = high = None
    if not one.problems():
        bound = Bound(auto, one.auto_options)
        found = one.interval(Applied(bound, replace(facts, n=summary.n)))
        low, high = found.low, found.high
    return OneSeries(
        series_name(whole.table, int(rows.argmax())), summary.n, one.estimate, low, high
    )


def series_name(table: Table, row: int) -> str:
    return "" if table.groups is None else str(table.groups[row])


def find_copies(series: Series, panel: Panel) -> list[Obstacle]:
    """Two series that are equal, and vary too often for that to be chance."""
    order, seen = np.argsort(panel.series, kind="stable"), dict[bytes, int]()
    values, ends = series.table.values[order, 0], panel.in_series.cumsum()
    long = panel.in_series > LEAST_CHANGES
    for start, end in zip((ends - panel.in_series)[long], ends[long], strict=True):
        first = seen.setdefault(values[start:end].tobytes(), start)
        if first != start and np.count_nonzero(np.diff(values[start:end])) >= LEAST_CHANGES:
            copy, original = (series_name(series.table, order[row]) for row in (start, first))
            message = f"The series {copy!r} repeats {original!r}, and adds nothing to it."
            return [Obstacle("repeats", f"{message} Remove the copies.")]
    return []
