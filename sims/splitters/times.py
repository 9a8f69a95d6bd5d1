"""When each row happened, read from the objects that people split."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...generators.checks import InputError, Integers

Dates = NDArray[np.datetime64]

_DATED = ("datetime64", "datetime", "date", "period")
_TIME_NAMES = ("date", "ds", "datetime", "timestamp")
_STEP_LEVEL = re.compile(r"t|time|step|period|era|year|quarter|month|week|day|yyyymm(dd)?", re.I)
_STEP_COLUMN = re.compile(r".*[ _.]date|(date|time)[ _.]?id|era", re.I)
_DATE_TEXT = re.compile(r"\d{4}-\d\d\b|\d{4}/\d\d?/\d|\d\d?([-/.])\d\d?\1(\d\d){1,2}\b")
_MEND = "Give each row's date as groups="


def as_dates(dates: Any, name: str = "dates", zone: Any = None) -> Dates:
    """``dates`` as an array, in UTC. Those with no zone are in ``zone``."""
    import pandas as pd

    try:
        given = pd.Index(np.asarray(dates) if hasattr(dates, "coords") else dates)
        if isinstance(given, pd.CategoricalIndex):
            given = given.astype(given.categories.dtype)
        if isinstance(given, pd.PeriodIndex):
            given = given.to_timestamp()
        if given.dtype.kind in "biuf":
            raise TypeError
        if zone is not None and (local := pd.to_datetime(given, format="ISO8601")).tz is None:
            given = local.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")
        found = np.asarray(pd.to_datetime(given, format="ISO8601", utc=True).tz_convert(None))
    except (TypeError, ValueError):
        shown = str(np.ravel(np.asarray(dates, object))[:3].tolist())
        raise InputError(
            f"{name} must be dates like 2024-01-31, not {shown:.60}. Convert others with "
            "pandas.to_datetime"
        ) from None
    if np.isnat(found).any():
        raise InputError(f"{name} has no date at row {np.isnat(found).argmax()}")
    return found


def _holds_dates(values: Any) -> bool:
    """Whether a pandas index or column holds dates, or text that starts as a date does."""
    import pandas as pd

    if values.dtype.kind in "biuf":
        return False
    first = pd.Index(list(values.dropna().array[:1]))
    return first.inferred_type in _DATED or any(_DATE_TEXT.match(str(x)) for x in first)


def times_in(rows: Any) -> Any:
    """The index level or column of ``rows`` that holds its dates, or None.

    The index comes before the columns. Under a name such as "date", numbers count too, and failing
    those, under one such as "date_id", or "year" in the index. A column "month" may be a feature.
    """
    import pandas as pd

    if hasattr(rows, "coords") and rows.ndim:  # xarray
        along = {name: c.values for name, c in rows.coords.items() if c.dims == rows.dims[:1]}
        rows = pd.DataFrame(along)
    elif hasattr(rows, "to_pandas"):  # Polars and Arrow
        rows = rows.to_pandas()
    elif isinstance(rows, pd.Index):
        rows = pd.DataFrame(index=rows)
    elif isinstance(rows, list | tuple | np.ndarray) and np.shape(rows[:1]) == (1,):
        rows = pd.Series(rows) if np.ndim(rows[0]) == 0 else None
    if not isinstance(rows, pd.Series | pd.DataFrame):
        return None
    levels = [rows.index.get_level_values(at) for at in range(rows.index.nlevels)]
    columns, choices = [column for _, column in pd.DataFrame(rows).items()], []
    for parts in (levels, columns):
        named = [part for part in parts if str(part.name).lower() in _TIME_NAMES]
        dated = [part for part in parts if _holds_dates(part)]
        choices.append([part for part in named if _holds_dates(part)] or dated or named)
    steps = [part for part in levels if _STEP_LEVEL.fullmatch(str(part.name))]
    steps += [part for part in levels + columns if _STEP_COLUMN.fullmatch(str(part.name))]
    choices.append([part for part in steps if part.dtype.kind in "iuf"])
    if len(found := next(filter(None, choices), [])) > 1:
        names = ", ".join(repr(part.name) for part in found)
        raise InputError(f"the rows have several dates: {names}. {_MEND}, or as the index")
    return found[0] if found else None


def time_ranks(X: Any, y: Any, groups: Any) -> Integers:
    """For each row, how many distinct times come before its own. Undated rows are in order."""
    try:
        n = int(X.shape[0]) if getattr(X, "shape", ()) else len(X)
    except TypeError:
        raise InputError(f"X must be the rows to split, such as range(100), not {X!r}") from None
    if groups is not None and np.shape(groups) != (n,):
        raise InputError(f"groups must have one date for each of the {n:,} rows")
    sources = (None if groups is None else np.asarray(groups), X, getattr(y, "index", None))
    times = next((found for rows in sources if (found := times_in(rows)) is not None), None)
    if times is None and groups is None:
        return np.arange(n)
    if times is None:
        times = np.asarray(groups)
        if times.dtype.kind not in "iuf" or not (times[1:] >= times[:-1]).all():
            raise InputError(f"groups are neither dates nor period numbers that rise. {_MEND}")
    elif times.dtype.kind not in "iuf":
        times = as_dates(times, "the rows' dates")
    elif times.isna().any():
        raise InputError(f"{times.name!r} has no date at row {times.isna().argmax()}")
    elif (
        (times > 10**6).all() and (times < 10**8).all() and (abs(times % 10**4 - 2000) <= 100).all()
    ):
        raise InputError(f"{times.name!r} looks like dates with the year last. {_MEND}, as dates")
    return np.unique(times, return_inverse=True)[1]


def dates_of(rows: Any) -> tuple[Dates, Any]:
    """The date of each row in UTC, and the zone that they were given in."""
    given = rows if (found := times_in(rows)) is None else found
    dates = as_dates(given, "rows, if not a number,")
    return dates, getattr(next(iter(given), None), "tzinfo", None)


def first_rows(dates: Dates) -> Integers:
    """The row at which each distinct date starts, and then the number of rows."""
    if (falls := np.flatnonzero(dates[1:] < dates[:-1])).size:
        raise InputError(
            f"the dates must rise, but row {falls[0] + 1} ({day(dates[falls[0] + 1])}) is earlier "
            "than the row before. Sort the rows by date, oldest first"
        )
    return np.append(np.unique(dates, return_index=True)[1], len(dates))


def day(date: np.datetime64) -> str:
    """A date in ISO 8601, with its time of day if it has one."""
    return str(np.datetime_as_string(date, unit="auto"))
