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
MAX_BYTES, MAX_CELLS, MAX_COLUMNS = 500 * 10**6, 20 * 10**6, 10_000


class NoRowsError(InputError):
    """The input holds no row of numbers."""


class StackedError(InputError):
    """The table stacks several series. ``columns`` is what to give as ``by``, most likely."""

    columns: tuple[str, ...] = ()


def check_size(rows: int = 0, columns: int = 1, *, size: int = 0) -> None:
    """Refuse a table past the limits. ``size`` is in bytes, packed or unpacked."""
    if columns > MAX_COLUMNS:
        mend = "Time must run down the rows, with one column for each series"
        raise InputError(f"{columns:,} columns are over the limit of {MAX_COLUMNS:,}. {mend}")
    if rows * columns > MAX_CELLS or size > MAX_BYTES:
        limit = f"{MAX_BYTES // 10**6} MB" if size > MAX_BYTES else f"{MAX_CELLS:,} cells"
        raise InputError(f"the table is over the limit of {limit}. Keep fewer rows or columns")


def listing(names: Sequence[str], most: int = 20) -> str:
    """The first ``most`` names in quotes, and how many more there are."""
    shown = ", ".join(repr(name[:60]) for name in names[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")


def position(names: Sequence[str], name: str, kind: str, source: str = "it") -> int:
    """Where ``name`` stands among ``names``. Letter case counts only if it has to."""
    if name in names:
        return names.index(name)
    wanted = str(name).strip().casefold()
    if len(found := [at for at, each in enumerate(names) if each.casefold() == wanted]) != 1:
        fault = f"{'several' if found else 'no'} {kind} named"
        raise InputError(f"{source} has {fault} {name!r}. Choose from: {listing(names)}")
    return found[0]


@dataclass(frozen=True, eq=False)
class Table:
    """The numeric columns of a user's data, oldest row first.

    ``values`` is rows by columns, read-only, with NaN where one is missing; ``dropped`` counts the
    rows left out for that. ``remarks`` tell what was skipped or converted, and ``order`` how the
    rows were moved. ``groups`` has each row's label, as text, if ``by`` was given. ``cutoffs`` has
    the origin of each forecast in a cross-validation frame, and orders the rows before the times.
    """

    source: str
    columns: tuple[str, ...]
    values: Floats
    dates: Dates | None = None
    remarks: tuple[str, ...] = ()
    order: Order = "as given"
    steps: NDArray[Any] | None = None
    groups: NDArray[Any] | None = None
    cutoffs: NDArray[Any] | None = None
    dropped: int = 0

    @property
    def times(self) -> NDArray[Any]:
        """Each row's date, else its step or draw, else its position in its group."""
        known = self.steps if self.dates is None else self.dates
        return np.arange(len(self.values)) if known is None else known

    def take(self, rows: Any) -> "Table":
        """Some rows (a slice, a mask or positions), with their times, groups and cutoffs."""
        arrays = {name: v for name, v in vars(self).items() if isinstance(v, np.ndarray)}
        return replace(self, **{name: array[rows] for name, array in arrays.items()})

    def position(self, name: str) -> int:
        """Where the column ``name`` stands. Letter case counts only if it has to."""
        return position(self.columns, name, "numeric columns", self.source)

    def column(self, name: str | None = None) -> "Table":
        """One column, without its missing values. A lone column needs no ``name``."""
        if name is None and len(self.columns) > 1:
            mend = "Choose one with --column (column= in Python)"
            if len(self.values) == 1:
                mend = "It has one row: if that is the series, put each value on its own line"
            found = f"{counted(len(self.columns), 'numeric column')}: {listing(self.columns)}"
            raise InputError(f"{self.source} has {found}. {mend}")
        at = 0 if name is None else self.position(name)
        return replace(self, columns=(self.columns[at],), values=self.values[:, [at]]).complete()

    def complete(self) -> "Table":
        """The rows that have a value in every column."""
        missing = np.isnan(self.values)
        if not (lost := int((gaps := missing.any(axis=1)).sum())):
            return self
        where = listing([self.columns[at] for at in np.flatnonzero(missing.any(axis=0))], 5)
        if gaps.all():
            fault = f"{self.source} has no complete row: values are missing in {where}"
            raise InputError(f"{fault}. Fill or remove the sparse columns")
        note = f"Skipped {lost:,} of {gaps.size:,} rows for a missing value in {where}."
        return replace(self.take(~gaps), remarks=(*self.remarks, note), dropped=self.dropped + lost)

    def wide(self, column: str | None = None) -> "Table":
        """One column for each group, and a row for each time, with NaN where a group lacks it."""
        if (long := self.column(column)).groups is None:
            return long
        group, names = pd.factorize(long.groups)
        keys = [key for key in (long.cutoffs, long.times) if key is not None]
        new = np.r_[True, np.any([key[1:] != key[:-1] for key in keys], axis=0)]
        check_size(int(new.sum()) * len(names))
        values = np.full((new.sum(), len(names)), np.nan)
        values[new.cumsum() - 1, group] = long.values[:, 0]
        if np.isfinite(values).sum() < len(group):
            mend = "Give finer times, or name one more column with --by"
            raise InputError(f"{self.source} has several rows for one series at one time. {mend}")
        return replace(long.take(new), columns=tuple(names), values=values, groups=None)

    def describe(self) -> str:
        """One sentence on what was read."""
        what = "column" if len(self.columns) == 1 else counted(len(self.columns), "column") + ":"
        read = f"Read {counted(len(self.values), 'row')} of {what} {listing(self.columns, 5)}"
        dated, order = "undated", "taken to be in"
        if self.dates is not None:
            first, last = np.datetime_as_string([self.dates.min(), self.dates.max()], unit="auto")
            dated, order = f"dated {first} to {last}", "already in"
        order = order if self.order == "as given" else f"{self.order} into"
        return f"{read} from {self.source}, {dated}, {order} time order."

    def __post_init__(self) -> None:
        self.values.flags.writeable = False
