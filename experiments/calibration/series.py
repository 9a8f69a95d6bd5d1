"""A user's series, and the scale on which its values are losses in [0, 1]."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ...generators.checks import InputError, number
from ...sims.summary import Summary
from ..reading import Table, read_table

MAX_MAGNITUDE = 1e100
_WIDEST = 1e9  # times the values' size: the most that a range may reach below them


@dataclass(frozen=True)
class Series:
    """``summary`` is of the values moved from [low, high] to [0, 1].

    With no range, low and high are the sample's own. They then only set a scale, which no interval
    that is reported depends on.
    """

    table: Table
    summary: Summary
    low: float
    high: float
    range: Literal["declared", "assumed", "none"]

    @property
    def n(self) -> int:
        return self.summary.n

    @property
    def mean(self) -> float:
        return float(self.table.values.mean())

    @property
    def bounded(self) -> bool:
        return self.range != "none"

    @property
    def constant(self) -> bool:
        return not self.summary.sd[0] > 0

    @property
    def span(self) -> float:
        return self.high - self.low

    def is_vacuous(self, ends: tuple[float, float]) -> bool:
        """Whether an interval rules out next to nothing."""
        return not ends[1] - ends[0] < (0.99 * self.span if self.bounded else math.inf)

    def spelled(self, value: float) -> str:
        """A value to the digits that the standard error of independent rows would support."""
        error = self.span * (float(self.summary.sd[0]) or 0.1) / math.sqrt(self.n)
        decimals = 1 - math.floor(math.log10(error / 3))
        if -4 <= decimals <= 9:
            return f"{value:z,.{max(decimals, 0)}f}"
        return (
            f"{value:.{min(max(decimals + math.floor(math.log10(abs(value) or error)), 1), 15)}e}"
        )

    def place(self, row: int) -> str:
        """Where the row with this index stands, for a reader."""
        if self.table.dates is None:
            return f"row {row + 1:,}"
        return str(np.datetime_as_string(self.table.dates[row], unit="auto"))


def read_series(source: Any, column: str | None, declared: Any) -> Series:
    table = read_table(source).column(column)
    values = table.values[:, 0]
    least, most = float(values.min()), float(values.max())
    if max(-least, most) > MAX_MAGNITUDE:
        raise InputError(f"{table.source} has values beyond {MAX_MAGNITUDE:g} in size. Rescale it")
    kind: Literal["declared", "assumed", "none"]
    if declared is not None:
        (low, high), kind = _checked_range(declared), "declared"
        if least < low or most > high:
            raise InputError(
                f"{table.source} has the value {least if least < low else most!r}, outside the "
                f"declared range {low:g} to {high:g}. Give the range that the values can take"
            )
        if least - low > _WIDEST * max(-least, most) > 0:
            raise InputError(
                f"the range {low:g} to {high:g} is so wide that the values of {table.source} are "
                "lost in rounding. Narrow it, or leave it out"
            )
    elif least >= 0 and most <= 1:
        low, high, kind = 0.0, 1.0, "assumed"
    else:
        low, high, kind = least, most if most > least else least + abs(least), "none"
    return Series(table, Summary((values[None] - low) / (high - low)), low, high, kind)


def _checked_range(declared: Any) -> tuple[float, float]:
    if np.shape(declared) != (2,):
        raise InputError(f"range must be two numbers, low and high, not {declared!r}")
    low, high = (number("range", end, -MAX_MAGNITUDE, MAX_MAGNITUDE) for end in declared)
    if low >= high:
        raise InputError(f"range must rise from low to high, not from {low:g} to {high:g}")
    return low, high
