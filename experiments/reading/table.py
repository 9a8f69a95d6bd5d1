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
    """The ``InputError`` for a table that stacks several series, read without ``by``.

    Attributes
    ----------
    columns : tuple of str
        What to give as ``by``, most likely.

    Examples
    --------
    >>> import mixcover as mc
    >>> try:
    ...     mc.read_table({"step": [0, 0, 1, 1], "model": list("abab"), "loss": [1, 2, 3, 4]})
    ... except mc.StackedError as error:
    ...     error.columns
    ('model',)
    """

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
    """The numeric columns of your data, oldest row first, as ``read_table`` returns them.

    Attributes
    ----------
    source : str
        The name of what was read.
    columns : tuple of str
        The names of the numeric columns.
    values : ndarray
        The values as rows by columns. It is read-only, with NaN where one is missing.
    dates : ndarray of datetime64 or None
        Each row's date.
    steps : ndarray or None
        Each row's step or draw.
    groups : ndarray or None
        Each row's label as text, if ``by`` was given.
    cutoffs : ndarray or None
        The origin of each forecast in a cross-validation frame. It orders the rows before the times
        do.
    order : {"as given", "reversed", "sorted"}
        How the rows were moved into time order.
    remarks : tuple of str
        What was skipped or converted.
    dropped : int
        The rows that were left out for a missing value.

    Examples
    --------
    >>> import mixcover as mc
    >>> table = mc.read_table({"old": [1, 0, 1], "new": [0, 0, 1]})
    >>> table.columns, table.values.shape
    (('old', 'new'), (3, 2))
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
        """Take some rows, with their times, groups and cutoffs.

        Parameters
        ----------
        rows : slice or array_like
            A slice, a mask or positions.

        Returns
        -------
        Table
            A table of those rows.

        Examples
        --------
        >>> import mixcover as mc
        >>> mc.read_table({"loss": [1, 0, 0, 1]}).take(slice(2, None)).values.tolist()
        [[0.0], [1.0]]
        """
        arrays = {name: v for name, v in vars(self).items() if isinstance(v, np.ndarray)}
        return replace(self, **{name: array[rows] for name, array in arrays.items()})

    def position(self, name: str) -> int:
        """Find where a column stands.

        Parameters
        ----------
        name : str
            Its name, in which letter case counts only if it has to.

        Returns
        -------
        int
            Its position in ``columns`` and ``values``, from 0.

        Examples
        --------
        >>> import mixcover as mc
        >>> mc.read_table({"old": [1, 0, 1], "new": [0, 0, 1]}).position("NEW")
        1
        """
        return position(self.columns, name, "numeric columns", self.source)

    def column(self, name: str | None = None) -> "Table":
        """Take one column, without its missing values.

        Parameters
        ----------
        name : str, optional
            Its name, in which letter case counts only if it has to. A lone column needs none.

        Returns
        -------
        Table
            A table of that column.

        Examples
        --------
        >>> import mixcover as mc
        >>> mc.read_table({"old": [1, 0, 1], "new": [0, None, 1]}).column("new").values.tolist()
        [[0.0], [1.0]]
        """
        if name is None and len(self.columns) > 1:
            mend = "Choose one with --column (column= in Python)"
            if len(self.values) == 1:
                mend = "It has one row: if that is the series, put each value on its own line"
            found = f"{counted(len(self.columns), 'numeric column')}: {listing(self.columns)}"
            raise InputError(f"{self.source} has {found}. {mend}")
        at = 0 if name is None else self.position(name)
        return replace(self, columns=(self.columns[at],), values=self.values[:, [at]]).complete()

    def complete(self) -> "Table":
        """Keep the rows that have a value in every column.

        Returns
        -------
        Table
            A table of those rows, whose ``dropped`` counts the others.

        Examples
        --------
        >>> import mixcover as mc
        >>> mc.read_table({"old": [1, 0, 1], "new": [0, None, 1]}).complete().dropped
        1
        """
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
        """Turn stacked series into a column for each group, and a row for each time.

        Parameters
        ----------
        column : str, optional
            The column of values. A lone column needs no name.

        Returns
        -------
        Table
            The wide table, with NaN where a group lacks a time.

        Examples
        --------
        >>> import mixcover as mc
        >>> rows = {"step": [1, 1, 0], "model": ["a", "b", "a"], "loss": [0.5, 0.25, 0.1]}
        >>> mc.read_table(rows, by="model").wide("loss").values.tolist()
        [[0.1, nan], [0.5, 0.25]]
        """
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
        """Say what was read.

        Returns
        -------
        str
            One sentence on the rows, the columns, the dates and the order.

        Examples
        --------
        >>> import mixcover as mc
        >>> mc.read_table({"loss": [1, 0, 1]}).describe()
        "Read 3 rows of column 'loss' from the data, undated, taken to be in time order."
        """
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
