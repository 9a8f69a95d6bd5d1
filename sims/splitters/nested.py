"""Splits of time-ordered rows in which no training label overlaps a held-out one.

With ``horizon`` h, the label of row i uses times i to i + h. So two labels overlap when their
rows are at most h apart, and h rows must be dropped between a training row and a test row.
Rows that share a date are one time. The nested split is here, and cross-validation in ``folds``.
"""

import datetime
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from ...generators.checks import InputError, is_number, number, whole
from .times import Dates, as_dates, dates_of, day, first_rows

BLOCKS = ("train", "tune", "evaluate")


@dataclass(frozen=True)
class NestedSplit:
    """Three blocks of rows in time order: to fit on, to choose on, and to report on once.

    ``nested_split`` makes one from sizes or dates, and ``select`` takes it as ``split``.

    Parameters
    ----------
    train, tune, evaluate : range
        The consecutive rows of each block. The last two need at least two rows.
    horizon : int
        How far labels reach. At least so many rows must lie between two blocks.
    dates : tuple of (str, str), optional
        The first and last date of each block, in ISO 8601.
    date_gap : int, optional
        Where rows share dates, the fewest dates dropped between two blocks.

    Attributes
    ----------
    blocks : dict of str to range
        The rows of each block, by name.
    sizes : dict of str to int
        The number of rows in each block.
    gap : int
        The fewest rows dropped between two blocks, or dates if rows share them.

    Examples
    --------
    >>> import mixcover as mc
    >>> split = mc.NestedSplit(range(5), range(8, 12), range(13, 20), horizon=1)
    >>> split.sizes, split.gap
    ({'train': 5, 'tune': 4, 'evaluate': 7}, 1)
    """

    train: range
    tune: range
    evaluate: range
    horizon: int
    dates: tuple[tuple[str, str], ...] | None = None
    date_gap: int | None = None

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
        """The fewest rows dropped between two blocks, or dates if rows share them."""
        return min(map(self.gap_before, BLOCKS[1:]))

    def gap_before(self, block: str) -> int:
        """Give the gap before one block.

        Parameters
        ----------
        block : {"tune", "evaluate"}
            The block.

        Returns
        -------
        int
            The rows that are dropped before it, or the dates if rows share them.

        Examples
        --------
        >>> import mixcover as mc
        >>> mc.NestedSplit(range(5), range(8, 12), range(13, 20), horizon=1).gap_before("tune")
        3
        """
        if self.date_gap is not None:
            return self.date_gap
        return self.blocks[block].start - self.blocks[BLOCKS[BLOCKS.index(block) - 1]].stop

    def to_dict(self) -> dict[str, Any]:
        """Give the split in types that JSON holds.

        Returns
        -------
        dict
            The "horizon", the "gap" and each block, whose "stop" is one past its last row.

        Examples
        --------
        >>> import mixcover as mc
        >>> mc.nested_split(100, horizon=2).to_dict()["evaluate"]
        {'start': 80, 'stop': 100, 'size': 20, 'dates': None}
        """
        record: dict[str, Any] = {"horizon": self.horizon, "gap": self.gap}
        if self.date_gap is not None:
            record["date_gap"] = self.date_gap
        for at, (name, rows) in enumerate(self.blocks.items()):
            record[name] = {"start": rows.start, "stop": rows.stop, "size": len(rows)}
            record[name]["dates"] = list(self.dates[at]) if self.dates else None
        return record

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> "NestedSplit":
        """Make a split again from its record.

        Parameters
        ----------
        record : dict
            What ``to_dict`` gave.

        Returns
        -------
        NestedSplit
            The split.

        Examples
        --------
        >>> import mixcover as mc
        >>> split = mc.nested_split(100, horizon=2)
        >>> mc.NestedSplit.from_dict(split.to_dict()) == split
        True
        """
        try:
            blocks = [record[name] for name in BLOCKS]
            train, tune, evaluate = (range(block["start"], block["stop"]) for block in blocks)
            dates = tuple(tuple(block["dates"]) for block in blocks) if blocks[0]["dates"] else None
            return cls(train, tune, evaluate, record["horizon"], dates, record.get("date_gap"))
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
    """Split rows in time order into a block to train on, one to tune on, and one to evaluate on.

    A panel must be sorted by date. Every size then counts dates in place of rows.

    Parameters
    ----------
    rows : int, array_like of dates, or DataFrame
        The number of rows, their dates, or a frame that has their dates.
    horizon : int
        How far labels reach: that of row i uses times up to i + horizon. It may be 0.
    tune, evaluate : int, float, str or date, default 0.2
        Each is a number of rows, a share of all the rows, or the block's first date. Training gets
        the rest.
    gap : int, optional
        The rows dropped before each of those two blocks. It is ``horizon`` unless you ask for more.

    Returns
    -------
    NestedSplit
        Its ``train``, ``tune`` and ``evaluate`` are ranges of positions, as ``iloc`` takes.

    Examples
    --------
    >>> import mixcover as mc
    >>> mc.nested_split(100, horizon=2, tune=20, evaluate=10).blocks
    {'train': range(0, 66), 'tune': range(68, 88), 'evaluate': range(90, 100)}
    """
    horizon = whole("horizon", horizon)
    gap = horizon if gap is None else whole("gap, to cover the horizon,", gap, horizon)
    dates, zone = (None, None) if is_number(rows) else dates_of(rows)
    if dates is not None:
        edges = first_rows(dates)
        dates = dates[edges[:-1]]
    n = whole("rows", rows, 1, 10**12) if dates is None else len(dates)
    last = range(_first_row("evaluate", evaluate, n, n, dates, zone), n)
    middle = range(_first_row("tune", tune, last.start - gap, n, dates, zone), last.start - gap)
    if middle.start > last.start:
        raise InputError(f"evaluate ({evaluate}) starts before tune ({tune}). Start it later")
    split = NestedSplit(range(middle.start - gap), middle, last, horizon)
    if dates is None:
        return split
    blocks = split.blocks.values()
    spans = tuple((day(dates[block[0]]), day(dates[block[-1]])) for block in blocks)
    train, middle, last = (range(edges[block.start], edges[block.stop]) for block in blocks)
    return NestedSplit(train, middle, last, horizon, spans, gap if edges[-1] > n else None)
