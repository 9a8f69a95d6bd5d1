"""What the reader returns, its errors, and its size limits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...generators.checks import Floats, InputError
from ..output.document import counted

Dates = NDArray[np.datetime64]
Order = Literal["as given", "reversed", "sorted"]
MAX_BYTES = 500 * 10**6
MAX_CELLS = 20 * 10**6
MAX_COLUMNS = 10_000


class NoRowsError(InputError):
    """The input holds no row of numbers."""


class StackedError(InputError):
    """The table stacks several series. ``columns`` is what to give as ``by``, most likely."""

    columns: tuple[str, ...] = ()


def check_size(rows: int, columns: int) -> None:
    """Refuse a table past the limits."""
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{columns:,} columns are over the limit of {MAX_COLUMNS:,}. "
            "Time must run down the rows, with one column for each series"
        )
    if rows * columns > MAX_CELLS:
        raise InputError(f"the table is over the limit of {MAX_CELLS:,} cells. Keep fewer")


def check_bytes(size: int) -> None:
    """Refuse a file past the limit, packed or unpacked."""
    if size > MAX_BYTES:
        raise InputError(
            f"the content is over the limit of {MAX_BYTES // 10**6} MB. Keep fewer rows or columns"
        )


def listing(names: Sequence[str], most: int = 20) -> str:
    """The first ``most`` names in quotes, and how many more there are."""
    shown = ", ".join(repr(name[:60]) for name in names[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")


def position(columns: Sequence[str], name: str, kind: str, source: str = "it") -> int:
    """Where ``name`` stands among ``columns``. Letter case counts only if it has to."""
    if name in columns:
        return columns.index(name)
    wanted = str(name).strip().casefold()
    if len(found := [at for at, each in enumerate(columns) if each.casefold() == wanted]) != 1:
        fault = f"{'several' if found else 'no'} {kind} named {name!r}"
        raise InputError(f"{source} has {fault}. Choose from: {listing(columns)}")
    return found[0]


@dataclass(frozen=True, eq=False)
class Table:
    """The numeric columns of a user's data, oldest row first."""

    source: str
    """The name of the input, for messages."""
    columns: tuple[str, ...]
    values: Floats
    """Rows by columns, read-only, with NaN where a value is missing."""
    dates: Dates | None = None
    remarks: tuple[str, ...] = ()
    """Sentences on whatever was skipped, moved or converted."""
    order: Order = "as given"
    """What was done to put the rows in time order."""
    steps: NDArray[Any] | None = None
    """Without dates: each row's step or draw, or else its position in its group."""
    groups: NDArray[Any] | None = None
    """Each row's label, as text, if the table was read with ``by``."""
    cutoffs: NDArray[Any] | None = None
    """Where each forecast was made, in a cross-validation frame. These order the rows first."""
    dropped: int = 0
    """How many rows were left out for a missing value."""

    @property
    def times(self) -> NDArray[Any]:
        """Each row's time, on which groups are aligned: its date, or else its step."""
        known = self.steps if self.dates is None else self.dates
        return np.arange(len(self.values)) if known is None else known

    def take(self, rows: Any) -> "Table":
        """Some rows (a slice, a mask or positions), with their times, groups and cutoffs."""
        arrays = {name: v for name, v in vars(self).items() if isinstance(v, np.ndarray)}
        return replace(self, **{name: array[rows] for name, array in arrays.items()})

    def wide(self, column: str | None = None) -> "Table":
        """One column for each group, and a row for each time, with NaN where a group lacks it."""
        if (long := self.column(column)).groups is None:
            return long
        group, names = pd.factorize(long.groups)
        keys = [key for key in (long.cutoffs, long.times) if key is not None]
        new = np.r_[True, np.any([key[1:] != key[:-1] for key in keys], axis=0)]
        check_size(int(new.sum()) * len(names), 1)
        values = np.full((new.sum(), len(names)), np.nan)
        values[new.cumsum() - 1, group] = long.values[:, 0]
        if np.isfinite(values).sum() < len(group):
            mend = "Give finer times, or name one more column with --by"
            raise InputError(f"{self.source} has several rows for one series at one time. {mend}")
        return replace(long.take(new), columns=tuple(names), values=values, groups=None)

    def position(self, name: str) -> int:
        """Where the column ``name`` stands. Letter case counts only if it has to."""
        return position(self.columns, name, "numeric columns", self.source)

    def column(self, name: str | None = None) -> "Table":
        """One column, without its missing values. A lone column needs no ``name``."""
        if name is None and len(self.columns) > 1:
            mend = "Choose one with --column (column= in Python)"
            if len(self.values) == 1:
                mend = "It has one row: if that is the series, put each value on its own line"
            raise InputError(
                f"{self.source} has {counted(len(self.columns), 'numeric column')}: "
                f"{listing(self.columns)}. {mend}"
            )
        at = 0 if name is None else self.position(name)
        return replace(self, columns=(self.columns[at],), values=self.values[:, [at]]).complete()

    def complete(self) -> "Table":
        """The rows that have a value in every column."""
        missing = np.isnan(self.values)
        keep = ~missing.any(axis=1)
        if keep.all():
            return self
        where = listing([self.columns[at] for at in np.flatnonzero(missing.any(axis=0))], 5)
        if not keep.any():
            raise InputError(
                f"{self.source} has no complete row: values are missing in {where}. "
                "Fill or remove the sparse columns"
            )
        remark = f"Skipped {(~keep).sum():,} of {keep.size:,} rows for a missing value in {where}."
        dropped = self.dropped + int((~keep).sum())
        return replace(self.take(keep), remarks=(*self.remarks, remark), dropped=dropped)

    def describe(self) -> str:
        """One sentence on what was read."""
        what = "column" if len(self.columns) == 1 else counted(len(self.columns), "column") + ":"
        read = f"Read {counted(len(self.values), 'row')} of {what} {listing(self.columns, 5)}"
        if self.dates is None:
            order = "taken to be in" if self.order == "as given" else f"{self.order} into"
            return f"{read} from {self.source}, undated, {order} time order."
        first, last = np.datetime_as_string(self.dates[[0, -1]], unit="auto")
        order = "already in" if self.order == "as given" else f"{self.order} into"
        return f"{read} from {self.source}, dated {first} to {last}, {order} time order."

    def __post_init__(self) -> None:
        self.values.flags.writeable = False
