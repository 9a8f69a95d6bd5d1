"""What is asked of which rows, and the one series whose mean stands in for the answer."""

import functools
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ...generators.checks import Floats, InputError, number
from ...generators.estimand import Estimand, estimand_named
from ...sims.bounds.evaluate import Applied, Interval, Range, summarised
from ...sims.bounds.panel import Panel, Parts
from ...sims.summary import Summary, read_only
from ..reading import Table
from ..series.problems import Obstacle, find_problems, looks_stationary
from ..series.series import MAX_MAGNITUDE, Series, series_of


@dataclass(frozen=True, eq=False)
class Question:
    series: Series
    """Every row."""
    estimand: Estimand
    periods: float | None = None
    """The rows in a year, if the estimand is an annualised Sharpe ratio."""
    minus: tuple[str, str] | None = None
    """The two columns, if the rows are their differences."""
    panel: Panel | None = None

    @property
    def plain(self) -> bool:
        """Whether it is the mean of one series, which then stands in for itself."""
        return self.estimand.is_mean and self.panel is None

    @property
    def auto_options(self) -> dict[str, Any]:
        """The score form takes rows with two values for a coin, which can fall no other way. So
        it is not for a difference, nor for two values that a declared range says can be passed.
        """
        within, seen = self.series.within, pd.unique(self.series.table.values[:, 0])
        passable = within and within.declared and len(seen) == 2 and set(seen) != set(within[:2])
        return {"bounded": False} if self.estimand.is_mean and (self.minus or passable) else {}

    @functools.cached_property
    def summary(self) -> Summary:
        """The rows as bounds are given them."""
        if self.estimand.is_mean:
            return self.series.summary
        return Summary(summarised(self.series.table.values.T, None).losses, self.estimand)

    @property
    def within(self) -> Range | None:
        """The range of the estimand."""
        within, estimand = self.series.within, self.estimand
        if estimand.is_mean:
            return within
        if estimand.level is not None:
            return within if within and within.declared else None
        return Range(estimand.low, estimand.high)

    @functools.cached_property
    def estimate(self) -> float:
        """NaN if there is none, as for the Sharpe ratio of a constant."""
        return self.series.mean if self.estimand.is_mean else float(self.summary.estimate[0])

    @functools.cached_property
    def terms(self) -> Series:
        """A term for each row, whose mean has the estimate's error, to first order.

        They are the values, their influence values, or for a quantile whether they are below it.
        """
        table, estimand = self.series.table, self.estimand
        if estimand.is_mean:
            return self.series
        if estimand.influence is not None:
            return _series(table, estimand.influence(self.summary.losses), None, estimand.name)
        below = table.values <= self.estimate
        below = table.values < self.estimate if below.all() else below
        return _series(table, below.astype(float), Range(0, 1), f"share below the {estimand.name}")

    @property
    def parts(self) -> Parts | None:
        return self.panel.parts(self.terms.summary) if self.panel else None

    @functools.cached_property
    def stand_in(self) -> Series:
        """The terms, or their mean at each time. Memory, checks and twins are of this series."""
        return self._over_time(self.terms)

    def _over_time(self, series: Series) -> Series:
        if self.panel is None:
            return series
        means, within = self.panel.parts(series.summary).over_time.losses, series.within
        if within and series.bounded:
            means = within.low + within.span * means
        table = series.table.take(np.flatnonzero(np.diff(self.panel.times, prepend=-1)))
        within = within if self.panel.balanced else None
        return _series(replace(table, groups=None), means, within, series.quantity)

    def problems(self) -> list[Obstacle]:
        """No statistic is estimated from values that are constant or not stationary."""
        found = self._problems_of(self.series)
        if self.estimand.is_mean or self.series.constant or not looks_stationary(found):
            return found
        return self._problems_of(self.terms)

    def _problems_of(self, rows: Series) -> list[Obstacle]:
        apart = self.panel and self.panel.parts(rows.summary).apart
        return [] if apart else find_problems(self._over_time(rows))

    def interval(self, applied: Applied, seed: int = 0) -> Interval:
        return applied.on(self.summary, self.within, seed)[0]

    def spelled(self, value: float) -> str:
        """A value of the estimand, to the digits that the data support."""
        if not math.isfinite(value):
            return "undefined" if math.isnan(value) else f"{value}"
        return (self.series if self.estimand.level else self.terms).spelled(value)

    def is_vacuous(self, ends: tuple[float, float]) -> bool:
        """Whether an interval rules out next to nothing."""
        if self.estimand.is_mean and self.series.bounded:
            return self.series.is_vacuous(ends)
        within = self.within or Range(-math.inf, math.inf)
        return not (ends[0] > within.low or ends[1] < within.high)


def _series(table: Table, values: Floats, within: Range | None, quantity: str) -> Series:
    table = replace(table, values=read_only(values.reshape(-1, 1)))
    return Series(table, summarised(table.values.T, within), within, quantity)


def ask(
    table: Table, column: str | None, minus: str | None, declared: Any, statistic: str, periods: Any
) -> Question:
    """The question about a table."""
    estimand, periods = _estimand(statistic, periods)
    series, pair = series_of(table, column, minus, declared)
    if estimand.low == 0 and 0 < series.span * series.summary.sd[0] < 1 / MAX_MAGNITUDE:
        raise InputError(f"{table.source}: the values are too small to be squared. Rescale them")
    if estimand == estimand_named("variance") and len(pd.unique(series.table.values[:, 0])) == 2:
        why = "the variance of two values follows from their mean, and needs no interval of its own"
        raise InputError(f"{table.source}: {why}. Drop --statistic, to calibrate the mean")
    return Question(series, estimand, periods, pair, _panel(series.table))


def _estimand(statistic: str, periods: Any) -> tuple[Estimand, float | None]:
    estimand = estimand_named(statistic)
    if periods is None:
        return estimand, None
    periods = number("periods", periods, 1e-3, 1e12)
    ratio, influence = estimand.statistic, estimand.influence
    if estimand != estimand_named("sharpe") or ratio is None or influence is None:
        raise InputError("periods annualises a Sharpe ratio. Add --statistic sharpe, or drop it")
    root = math.sqrt(periods)
    annual = replace(
        estimand, statistic=lambda x: root * ratio(x), influence=lambda x: root * influence(x)
    )
    return annual, periods


def _panel(table: Table) -> Panel | None:
    if table.groups is None or len((wide := table.wide()).columns) == 1:
        return None
    return Panel(np.nonzero(~np.isnan(wide.values))[0], pd.factorize(table.groups)[0])
