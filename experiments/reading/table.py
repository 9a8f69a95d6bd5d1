"""What the reader returns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ...generators.checks import Floats, InputError
from ..output.document import counted

Dates = NDArray[np.datetime64]
Order = Literal["as given", "reversed", "sorted"]


class NoRowsError(InputError):
    """The input holds no row of numbers."""


def listing(names: Sequence[str], most: int = 20) -> str:
    """The first ``most`` names in quotes, and how many more there are."""
    shown = ", ".join(repr(name[:60]) for name in names[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")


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

    def position(self, name: str) -> int:
        """Where the column ``name`` stands. Letter case counts only if it has to."""
        if name in self.columns:
            return self.columns.index(name)
        wanted = str(name).strip().casefold()
        found = [at for at, column in enumerate(self.columns) if column.casefold() == wanted]
        if len(found) != 1:
            raise InputError(
                f"{self.source} has {'several' if found else 'no'} numeric columns named "
                f"{name!r}. Choose from: {listing(self.columns)}"
            )
        return found[0]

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
        dates = None if self.dates is None else self.dates[keep]
        return replace(self, values=self.values[keep], dates=dates, remarks=(*self.remarks, remark))

    def describe(self) -> str:
        """One sentence on what was read."""
        what = "column" if len(self.columns) == 1 else counted(len(self.columns), "column") + ":"
        read = f"Read {counted(len(self.values), 'row')} of {what} {listing(self.columns, 5)}"
        if self.dates is None:
            return f"{read} from {self.source}, undated, taken to be in time order."
        first, last = np.datetime_as_string(self.dates[[0, -1]], unit="auto")
        order = "already in" if self.order == "as given" else f"{self.order} into"
        return f"{read} from {self.source}, dated {first} to {last}, {order} time order."

    def __post_init__(self) -> None:
        self.values.flags.writeable = False
