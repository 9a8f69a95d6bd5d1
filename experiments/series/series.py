"""A user's series, and the range that its values can take."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ...generators.checks import Floats, InputError, number
from ...sims.bounds.ends import ROUNDING
from ...sims.bounds.evaluate import Range, summarised
from ...sims.bounds.facts import are_binary
from ...sims.summary import Summary
from ..reading import Table

MAX_MAGNITUDE = 1e100
DELTAS = (1e-9, 0.5)
"""The least and most that delta may be on a user's series."""
_STACKED = 1e-3  # the level of the test for series that are stacked without labels
_WIDEST = 1e9  # times the values' size: the most that a range may reach below them


@dataclass(frozen=True)
class Series:
    """``summary`` is of the values moved from the range ``within`` to [0, 1], if that is finite."""

    table: Table
    summary: Summary
    within: Range | None
    quantity: str = "mean"
    """What its mean stands for, in messages."""

    @property
    def n(self) -> int:
        return self.summary.n

    @property
    def mean(self) -> float:
        return float(self.table.values.mean())

    @property
    def bounded(self) -> bool:
        return self.within is not None and self.within.finite

    @property
    def constant(self) -> bool:
        return not self.summary.sd[0] > 0

    @property
    def span(self) -> float:
        return self.within.span if self.within and self.bounded else 1.0

    def is_vacuous(self, ends: tuple[float, float]) -> bool:
        """Whether an interval rules out next to nothing."""
        return not ends[1] - ends[0] < (0.99 * self.span if self.bounded else math.inf)

    def spelled(self, value: float) -> str:
        """A value to the digits that the standard error of independent rows would support."""
        sd = float(self.summary.sd[0]) or 0.1 * (self.bounded or abs(self.mean) or 1)
        error = self.span * sd / math.sqrt(self.n)
        decimals = 1 - math.floor(math.log10(error / 3))
        if -4 <= decimals <= 9:
            return f"{value:z,.{max(decimals, 0)}f}"
        power = math.floor(math.log10(abs(value) or error))
        return f"{value:.{min(max(decimals + power, 1), 15)}e}"

    def place(self, row: int) -> str:
        """Where the row with this index stands, for a reader."""
        if self.table.dates is None:
            return f"row {row + 1:,}"
        return str(np.datetime_as_string(self.table.dates[row], unit="auto"))


def series_of(
    table: Table, column: str | None, minus: str | None, declared: Any
) -> tuple[Series, tuple[str, str] | None]:
    """One column of a table, or the difference of two with their names, in its ``declared`` range.

    In a long table of one variable, a column may be a series.
    """
    if table.groups is not None and len(table.columns) == 1:
        named = {column, minus} - {None, *table.columns}
        table = table.wide() if named & set(pd.unique(table.groups)) else table
    table = table.column(column) if minus is None else _pair(table, column, minus)
    within, pair = checked_range([table], declared), None
    if minus is not None:
        pair = first, second = table.columns[0], table.columns[1]
        table = replace(table, columns=(f"{first} - {second}",), values=-np.diff(table.values))
        within = within and within._replace(low=-within.span, high=within.span)
    _refuse_unlabelled(table)
    return Series(table, summarised(table.values.T, within), within), pair


def _refuse_unlabelled(table: Table) -> None:
    """Rows that share times may be one series, unless each place in a time has its own mean."""
    values, times = table.values[:, 0], table.times
    new = np.append(True, times[1:] != times[:-1])
    if table.groups is not None or 2 * new.sum() > len(values) or not np.ptp(values):
        return
    from scipy.special import chdtrc

    places = np.arange(len(values)) - np.flatnonzero(new)[new.cumsum() - 1]
    counts, scaled = np.bincount(places), (values - values.mean()) / np.ptp(values)
    between = (np.bincount(places, scaled) ** 2 / counts).sum() / scaled.var()
    if chdtrc(len(counts) - 1, between) < _STACKED:
        raise InputError(
            f"{table.source} has {len(values):,} rows for {new.sum():,} times, and a row's mean "
            "depends on its place within its time. So it may stack several series, which must not "
            "be pooled. Add a column that names them. If it is one series in order, drop its times"
        )


def _pair(table: Table, column: str | None, minus: str) -> Table:
    """The rows that have both columns. Of two columns, the first needs no name."""
    second = table.position(minus)
    if column is None and len(table.columns) > 2:
        raise InputError(f"name the column that {minus!r} is taken from, with --column")
    first = len(table.columns) - 1 - second if column is None else table.position(column)
    if first == second:
        raise InputError(f"--minus needs another column than {minus!r} to take it from")
    names = table.columns[first], table.columns[second]
    return replace(table, columns=names, values=table.values[:, [first, second]]).complete()


def checked_range(tables: Sequence[Table], declared: Any) -> Range | None:
    """The ``declared`` range, else [0, 1] if no value contradicts it. Never the sample's own.

    A declared end may be infinite.
    """
    within = Range(0.0, 1.0, declared=False) if declared is None else _declared_range(declared)
    low, high, inside = within.low, within.high, True
    for table in tables:
        extremes = np.array([table.values.min(axis=0), table.values.max(axis=0)])
        size = np.abs(extremes).max()
        rounding = ROUNDING * min(within.span, size) / 2
        outside = np.abs(extremes - extremes.clip(low, high)) > rounding
        if within.declared:
            why = f"outside the declared range {low:g} to {high:g}. Give all that a value can be"
            _refuse(table, extremes, outside, why)
        huge = np.abs(extremes) > MAX_MAGNITUDE
        _refuse(table, extremes, huge, f"beyond {MAX_MAGNITUDE:g}. Rescale it")
        if within.declared and within.finite and extremes.min() - low > _WIDEST * size > 0:
            raise InputError(
                f"the range {low:g} to {high:g} is so wide that the values of {table.source} are "
                "lost in rounding. Narrow it, or leave it out"
            )
        inside &= not outside.any()
    if inside and not within.declared and all(are_binary(table.values) for table in tables):
        return within._replace(evident=any(np.ptp(table.values) for table in tables))
    return within if inside else None


def _declared_range(ends: Any) -> Range:
    if np.shape(ends) != (2,):
        raise InputError(f"range must be two numbers, low and high, not {ends!r}")
    low, high = (
        end if end in (-math.inf, math.inf) else number("range", end, -MAX_MAGNITUDE, MAX_MAGNITUDE)
        for end in ends
    )
    if low >= high:
        raise InputError(f"range must rise from low to high, not from {low:g} to {high:g}")
    return Range(float(low), float(high))


def _refuse(table: Table, extremes: Floats, faulty: Any, why: str) -> None:
    for side, at in np.argwhere(faulty):
        raise InputError(
            f"{table.source}: {table.columns[at]!r} has the value {extremes[side, at]}, {why}"
        )
