"""Give each column its role (values, dates, row labels or text) and make the table."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...generators.checks import Floats, InputError
from .dates import CLOCK, DATE, coded_dates, names_dates, read_dates, time_order
from .numbers import Blame, is_missing, matches, read_numbers
from .table import Dates, Table, listing

TOTAL = "^(grand |sub-?)?(totals?|sum|summe|gesamt)( .*|:)?$"
_TEXT = "Ignored the text in {}."
_INDEX = re.compile(r"|unnamed: \d+|index|level_0|__index_level_0__", re.IGNORECASE)


@dataclass(frozen=True)
class Columns:
    """Equally long columns, each of floats, of dates or of text (an Arrow array)."""

    names: Sequence[str]
    cells: Sequence[Any]
    place: Callable[[int], str]
    """Where the user finds a row."""
    remarks: tuple[str, ...] = ()
    commas_likely: bool = False
    labels: int = 0
    """How many leading columns are an index: they may hold dates, never values."""


def _distinct(names: Sequence[str]) -> list[str]:
    tidy = [" ".join(name.split()) for name in names]
    if tidy == [""]:
        return ["value"]
    times = Counter(tidy)
    return [
        f"column {at}" if not name else name if times[name] == 1 else f"{name} (column {at})"
        for at, name in enumerate(tidy, 1)
    ]


def _mostly(cells: pa.Array, pattern: str) -> bool:
    sample = cells.take(np.arange(0, len(cells), 1 + len(cells) // 100))
    return bool(2 * matches(sample, pattern).sum() >= max(1, (~is_missing(sample)).sum()))


def _is_index(given: Columns, at: int, values: Floats) -> bool:
    """Whether a column is the row numbers that pandas or R saved beside the named columns."""
    if not _INDEX.fullmatch(given.names[at]):
        return False
    named = any(given.names[given.labels : at]) or any(given.names[at + 1 :])
    return named and not (values % 1).any() and len(np.unique(values)) == len(values)


def _check_first_row(values: Floats, blame: Blame) -> None:
    """Only its value gives away a column's name that is a number, such as a year or a look-back."""
    first, below = values[0], np.nan_to_num(values[1:])
    if len(below) < 20 or first in (0, 1) or np.isnan(first):
        return
    binary = np.isin(below, (0, 1)).all()
    if binary or (first.is_integer() and abs(first) / 20 > np.abs(below).max()):
        raise blame(0, "is unlike the rows below, and could be a name. Name each column in letters")


def _check_last_row(values: Floats, blame: Blame) -> None:
    """Without dates or a label, only its value gives a row of totals away."""
    above, last = np.nan_to_num(values[:-1]), values[-1]
    if (above >= 0).all() and np.count_nonzero(above) >= 10:
        with np.errstate(over="ignore"):
            total = above.sum()
        if last > 2 * above.max() and abs(last - total) <= 1e-3 * last:
            raise blame(len(above), "is the sum of the rows above. Remove the row of totals")


def _check_not_stacked(dates: Dates, labels: pa.Array, blame: Blame) -> None:
    """Refuse labels, such as tickers, that each run over the same dates."""
    days, day = np.unique(dates, return_inverse=True)
    label = np.asarray(labels.dictionary_encode().indices, dtype=np.int64)
    recurring = 2 * (label.max() + 1) <= len(dates) >= 1.5 * len(days)
    if recurring and len(np.unique(label * len(days) + day)) == len(dates):
        raise blame(
            0,
            f"is one of {label.max() + 1:,} series stacked over the same dates. Keep the rows of "
            "one, or give each its own column. If they are one series, remove this column",
        )


def _bare_days(dates: Any) -> pa.Array | None:
    """The dates as text, unless they carry their own times of day."""
    if not isinstance(dates, pa.Array):
        dates = pa.array(np.datetime_as_string(dates, "auto"))
    return None if matches(dates, ":").any() else dates


def make_table(source: str, given: Columns) -> Table:
    """The numeric columns in time order."""
    names = [*given.names[: given.labels], *_distinct(given.names[given.labels :])]

    def blame(at: int, row: int, fault: str) -> InputError:
        cell = str(given.cells[at][row])[:60]
        return InputError(f"{given.place(row)}, column {names[at]!r}: {cell!r} {fault}")

    numeric: dict[int, Floats] = {}
    dated: dict[int, Any] = {}
    clocks: list[int] = []
    noted: dict[str, list[int]] = defaultdict(list)
    for at, cells in enumerate(given.cells):
        fault = partial(blame, at)
        if isinstance(cells, pa.Array):
            if _mostly(cells, DATE):
                dated[at] = cells
                continue
            if not (read := read_numbers(cells, fault, given.commas_likely)):
                if _mostly(cells, f"^{CLOCK}$"):
                    clocks.append(at)
                elif names_dates(names[at]):
                    dated[at] = cells
                else:
                    noted[_TEXT].append(at)
                continue
            cells, spellings = read
            for spelling in spellings:
                noted[f"Read {spelling} in {{}}."].append(at)
        if cells.dtype.kind == "M":
            dated[at] = cells
        elif np.isinf(cells).any():
            raise fault(int(np.isinf(cells).argmax()), "is not finite. Correct or remove it")
        elif np.isnan(cells).all():
            if given.names[at]:
                noted["Found no values in {}."].append(at)
        elif len(names) > 1 and (coded := coded_dates(names[at], cells, fault)):
            dated[at] = coded[0]
            noted[f"Read {{}} as dates ({coded[1]})."].append(at)
        elif at < given.labels or _is_index(given, at, cells):
            remark = "Ignored the index in {}."
            if (np.diff(cells) < 0).any():
                remark += " It is out of order, and was not used to sort the rows."
            noted[remark].append(at)
        else:
            numeric[at] = cells
    remarks = [*given.remarks]
    remarks += [text.format(listing([names[at] for at in ats], 5)) for text, ats in noted.items()]
    if not numeric:
        raise InputError(" ".join(["it has no column of numbers.", *remarks]))
    columns = tuple(names[at] for at in numeric)
    values = np.stack(list(numeric.values())).T

    if not dated:
        for at in noted[_TEXT]:
            if 0 < (totals := matches(given.cells[at], TOTAL)).mean() < 0.5:
                raise blame(at, int(totals.argmax()), "marks a row of totals. Remove the row")
        if clocks:
            remarks.append(f"Ignored the times of day in {names[clocks[0]]!r}: they lack dates.")
        for at, cells in numeric.items():
            if isinstance(given.cells[at], pa.Array):
                if not any(given.names):
                    _check_first_row(cells, partial(blame, at))
                _check_last_row(cells, partial(blame, at))
        return Table(source, columns, values, None, tuple(remarks))

    at = min(dated, key=lambda at: (at >= given.labels, names[at].lower() != "date", at))
    if others := [names[other] for other in dated if other != at]:
        remarks.append(f"Took the dates from {names[at]!r}, not from {listing(others, 5)}.")
    dates: Dates = dated[at]
    if clocks and (days := _bare_days(dates)) is not None:
        clock = given.cells[clocks[0]]
        if not (timed := matches(clock, f"^{CLOCK}$")).all():
            raise blame(clocks[0], int(timed.argmin()), "is not a time. Write it like 09:30")
        dates = pc.binary_join_element_wise(days, clock, " ")
        remarks.append(f"Added the times of day in {names[clocks[0]]!r} to the dates.")
    if isinstance(dates, pa.Array):
        dates, more = read_dates(dates, partial(blame, at))
        remarks += more
    for text in noted[_TEXT]:
        _check_not_stacked(dates, given.cells[text], partial(blame, text))
    rows, order, more = time_order(dates, partial(blame, at))
    return Table(source, columns, values[rows], dates[rows], (*remarks, *more), order)
