"""Splits of time-ordered rows in which no training label overlaps a held-out one.

With ``horizon`` h, the label of row i uses times i to i + h. So two labels overlap when their
rows are at most h apart, and h rows must be dropped between a training row and a test row.
The nested split is here, and cross-validation in ``folds``.
"""

import datetime
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...generators.checks import InputError, is_number, number, whole

Dates = NDArray[np.datetime64]

BLOCKS = ("train", "tune", "evaluate")


def as_dates(dates: Any, name: str = "dates", zone: Any = None) -> Dates:
    """``dates`` as an array that rises strictly, in UTC. Those with no zone are in ``zone``."""
    import pandas as pd

    try:
        given = pd.Index(np.asarray(dates) if hasattr(dates, "coords") else dates)
        if isinstance(given, pd.PeriodIndex):
            given = given.to_timestamp()
        if given.dtype.kind in "biuf":
            raise TypeError
        if zone is not None and (local := pd.to_datetime(given, format="ISO8601")).tz is None:
            given = local.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")
        found = np.asarray(pd.to_datetime(given, format="ISO8601", utc=True).tz_convert(None))
    except (TypeError, ValueError):
        raise InputError(f"{name} must be dates like 2024-01-31, not {dates!s:.60}") from None
    if np.isnat(found).any():
        raise InputError(f"{name} has no date at row {np.isnat(found).argmax()}")
    if (stalls := np.flatnonzero(found[1:] <= found[:-1])).size:
        raise InputError(
            f"{name} must rise from row to row, but row {stalls[0] + 1} "
            f"({_day(found[stalls[0] + 1])}) does not. Sort the rows, and keep one for each time"
        )
    return found


def _day(date: np.datetime64) -> str:
    return str(np.datetime_as_string(date, unit="auto"))


@dataclass(frozen=True)
class NestedSplit:
    """Three blocks of rows in time order: to fit on, to choose on, and to report on once."""

    train: range
    tune: range
    evaluate: range
    horizon: int
    dates: tuple[tuple[str, str], ...] | None = None
    """The first and last date of each block, in ISO 8601."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "horizon", whole("horizon", self.horizon))
        for name, rows in self.blocks.items():
            if not isinstance(rows, range) or rows.step != 1:
                raise InputError(f"{name} must be a range of consecutive rows, not {rows!r}")
        for name in ("evaluate", "tune"):
            if len(rows := self.blocks[name]) < 2:
                one = "1 row: uncertainty cannot be learned from this fold"
                fault = one if rows else "no rows: its risk is undefined"
                raise InputError(f"the {name} block has {fault}. Make it longer")
        if not self.train or self.train.start < 0:
            raise InputError("no rows are left to train on. Shorten tune, evaluate or the gap")
        for (early, before), (late, after) in pairwise(self.blocks.items()):
            if after.start < before.stop + self.horizon:
                raise InputError(
                    f"the {late} block starts at row {after.start}, but labels of the {early} "
                    f"block reach row {before.stop + self.horizon - 1}. Start it after that"
                )

    @property
    def blocks(self) -> dict[str, range]:
        """The rows of each block, by name."""
        return {name: getattr(self, name) for name in BLOCKS}

    @property
    def sizes(self) -> dict[str, int]:
        """The number of rows in each block."""
        return {name: len(rows) for name, rows in self.blocks.items()}

    @property
    def gap(self) -> int:
        """The fewest rows dropped between two blocks."""
        return min(after.start - before.stop for before, after in pairwise(self.blocks.values()))

    def to_dict(self) -> dict[str, Any]:
        """The split in types that JSON holds. ``stop`` is one past a block's last row."""
        record: dict[str, Any] = {"horizon": self.horizon, "gap": self.gap}
        for at, (name, rows) in enumerate(self.blocks.items()):
            record[name] = {"start": rows.start, "stop": rows.stop, "size": len(rows)}
            record[name]["dates"] = list(self.dates[at]) if self.dates else None
        return record

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> "NestedSplit":
        """The split that ``to_dict`` recorded."""
        try:
            blocks = [record[name] for name in BLOCKS]
            train, tune, evaluate = (range(block["start"], block["stop"]) for block in blocks)
            dates = tuple(tuple(block["dates"]) for block in blocks) if blocks[0]["dates"] else None
            return cls(train, tune, evaluate, record["horizon"], dates)
        except (KeyError, TypeError) as error:
            raise InputError(f"this is not a split from to_dict(): {error!r}") from None


def _first_row(name: str, size: Any, stop: int, n: int, dates: Dates | None, zone: Any) -> int:
    """Where a block starts that ends at ``stop``, from its rows, its share or its first date."""
    if isinstance(size, str | datetime.date | np.datetime64):
        if dates is None:
            raise InputError(f"{name} is a date, so give the rows' dates in place of their number")
        return int(np.searchsorted(dates, as_dates([size], name, zone)[0]))
    if 0 < number(name, size, 0) < 1:
        return stop - round(float(size) * n)
    return stop - whole(name, size)


def nested_split(
    rows: Any, *, horizon: int, tune: Any = 0.2, evaluate: Any = 0.2, gap: int | None = None
) -> NestedSplit:
    """Split ``rows`` (their number, or their dates) into train, tune and evaluate blocks.

    ``tune`` and ``evaluate`` are each a number of rows, a share of all rows, or the block's first
    date. ``gap`` rows are dropped before each of them: ``horizon``, unless more are asked for.

    >>> nested_split(100, horizon=2, tune=20, evaluate=10).blocks
    {'train': range(0, 66), 'tune': range(68, 88), 'evaluate': range(90, 100)}
    """
    horizon = whole("horizon", horizon)
    gap = horizon if gap is None else whole("gap, to cover the horizon,", gap, horizon)
    dates = None if is_number(rows) else as_dates(rows, "rows, if not a number,")
    n = whole("rows", rows, 1, 10**12) if dates is None else len(dates)
    zone = None if dates is None else getattr(next(iter(rows), None), "tzinfo", None)
    last = range(_first_row("evaluate", evaluate, n, n, dates, zone), n)
    middle = range(_first_row("tune", tune, last.start - gap, n, dates, zone), last.start - gap)
    if middle.start > last.start:
        raise InputError(f"evaluate ({evaluate}) starts before tune ({tune}). Start it later")
    split = NestedSplit(range(middle.start - gap), middle, last, horizon)
    if dates is None:
        return split
    spans = ((_day(dates[rows[0]]), _day(dates[rows[-1]])) for rows in split.blocks.values())
    return replace(split, dates=tuple(spans))
