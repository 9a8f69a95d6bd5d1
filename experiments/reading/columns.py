"""Give each column its role (values, times, labels or text) and make the table."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...generators.checks import Floats, InputError, Integers
from .dates import CLOCK, DATE, coded_dates, names_dates, read_dates
from .numbers import CODE, Blame, is_missing, matches, read_numbers, without_codes
from .order import ID, joint, stacking_labels, time_order
from .table import Dates, StackedError, Table, listing, position

TOTAL = "^(grand |sub-?)?(totals?|sum|summe|gesamt)( .*|:)?$"
_STEP = re.compile(r"(.*/|[_.]|global_)?(step|epoch|draw|iter|iteration|batch|ds|cutoff)", re.I)
_INDEX = re.compile(r"|unnamed: \d+|index|level_0|__index_level_0__", re.IGNORECASE)


@dataclass(frozen=True)
class Columns:
    """Equally long columns, each of floats, of dates or of text (an Arrow array)."""

    names: Sequence[str]
    cells: Sequence[Any]
    place: Callable[[int], str]  # where the user finds a row
    remarks: tuple[str, ...] = ()
    commas_likely: bool = False
    labels: int = 0  # how many leading columns are an index, which never holds values
    nameless: bool = False  # whether the first line was guessed to be data
    notes: Sequence[str] = ()  # the text around the table


def _distinct(names: Sequence[str]) -> list[str]:
    tidy = [" ".join(name.split()) for name in names]
    times = Counter(tidy)
    spare = [f"{n} (column {at})" if n else f"column {at}" for at, n in enumerate(tidy, 1)]
    apart = [n if n and times[n] == 1 else other for n, other in zip(tidy, spare, strict=True)]
    return ["value"] if tidy == [""] else apart


def _mostly(cells: pa.Array, pattern: str) -> bool:
    sample = cells.take(np.arange(0, len(cells), 1 + len(cells) // 100))
    return bool(2 * matches(sample, pattern).sum() >= max(1, (~is_missing(sample)).sum()))


def _check_first_row(values: Floats, blame: Blame) -> None:
    """Only its value gives away a column's name that is a number, such as a year or a look-back."""
    first, below = values[0], np.nan_to_num(values[1:])
    if len(below) < 20 or first in (0, 1) or np.isnan(first):
        return
    if _flag(below) or (first.is_integer() and abs(first) / 20 > np.abs(below).max()):
        raise blame(0, "is unlike the rows below, and could be a name. Add --header or --no-header")


def _check_last_row(values: Floats, blame: Blame) -> None:
    """Without dates or a label, only its value gives a row of totals away."""
    above, last = np.nan_to_num(values[:-1]), values[-1]
    sums = np.count_nonzero(above) >= 10 and abs(last - above.sum()) < 1e-3 * abs(last)
    # Among few distinct values, an ordinary one often equals the sum by chance.
    if sums and (abs(last) > 2 * np.abs(above).max() or len(np.unique(above)) >= 50):
        raise blame(len(above), "is the sum of the rows above. Remove the row of totals")


def _counts_time(name: str, values: Floats) -> bool:
    """Whether a column counts steps, as its name says. A "time" may be how long each row took."""
    if not (_STEP.fullmatch(name) or name.lower() in ("t", "time")):
        return False
    counts = _STEP.fullmatch(name) and not ((values > np.floor(values)).any() or _flag(values))
    return bool(counts or (np.diff(values) > 0).sum() > 8 * (np.diff(values) < 0).sum())


def _rises_evenly(values: Floats) -> bool:
    return len(values) >= 20 and bool(np.ptp(np.diff(values)) < 1e-6 * (values[1] - values[0]))


def _flag(values: Floats) -> bool:
    return len(values) >= 20 and bool(((values == 0) | (values == 1)).all())


class _Roles:
    """The columns of a table, sorted by what they hold. Each is known by its position."""

    def __init__(self, given: Columns, by: Sequence[str]) -> None:
        self.given, self.remarks = given, [*given.remarks]
        self.names = [*given.names[: given.labels], *_distinct(given.names[given.labels :])]
        self.by = [position(self.names, name, "columns") for name in by]
        self.numeric: dict[int, Floats] = {}
        self.dated: dict[int, Any] = {}
        self.steps: dict[int, Floats] = {}
        self.labels: dict[int, Any] = {}
        self.clocks: list[int] = []
        noted = defaultdict(list)
        for at, cells in enumerate(given.cells):
            for note in () if at in self.by else self._place(at, cells):
                noted[note].append(self.names[at])
        self.remarks += [note.format(listing(names, 5)) for note, names in noted.items()]
        if not self.numeric:
            raise InputError(" ".join(["it has no column of numbers.", *self.remarks]))

    def blame(self, at: int, row: int, fault: str) -> InputError:
        cell = str(self.given.cells[at][row])[:60]
        return InputError(f"{self.given.place(row)}, column {self.names[at]!r}: {cell!r} {fault}")

    def _is_index(self, at: int, values: Floats) -> bool:
        """Whether a column is an index, identifiers, or row numbers that pandas or R saved."""
        names, levels = self.given.names, self.given.labels
        saved = _INDEX.fullmatch(names[at]) and any([*names[levels:at], *names[at + 1 :]])
        labels = (saved and pd.Index(values).is_unique) or (names[1:] and ID.fullmatch(names[at]))
        return at < levels or bool(labels and not (values % 1).any())

    def _place(self, at: int, cells: Any) -> Iterator[str]:
        """Give a column its role, and yield remarks with {} for its name."""
        given, name, blame = self.given, self.names[at], partial(self.blame, at)
        if (written := isinstance(cells, pa.Array)) and not _mostly(cells, DATE):
            if read := read_numbers(cells, blame, given.commas_likely):
                cells = read[0]
                yield from (f"Read {spelling} in {{}}." for spelling in read[1])
            elif _mostly(cells, f"^{CLOCK}$"):
                self.clocks.append(at)
                return
            elif not names_dates(name):
                self.labels[at] = cells
                yield "Ignored the text in {}."
                return
        several = len(self.names) - len(self.by) > 1
        if isinstance(cells, pa.Array) or cells.dtype.kind == "M":
            self.dated[at] = cells
        elif np.isinf(cells).any():
            raise blame(int(np.isinf(cells).argmax()), "is not finite. Correct or remove it")
        elif np.isnan(cells).all():
            yield from ["Found no values in {}."] if given.names[at] else []
        elif several and (coded := coded_dates(name, cells, blame)):
            self.dated[at] = coded[0]
            yield f"Read {{}} as dates ({coded[1]})."
        elif several and _counts_time(name, cells):
            self.steps |= {} if np.isnan(cells).any() else {at: cells}
            yield "Took {} to count time, not as values."
        elif self._is_index(at, cells):
            self.labels[at] = cells
            unsorted = not ID.fullmatch(name) and (np.diff(cells) < 0).any()
            yield "Ignored the labels in {}" + (", which are out of order." if unsorted else ".")
        elif several and written and at == 0 and _rises_evenly(cells):
            yield "Took {} to count the rows, not as values."
        else:
            codes = [float(code) for code in CODE.findall(" ".join(given.notes))]
            self.numeric[at] = without_codes(cells, codes, blame)
            if found := [f"{code:g}" for code in dict.fromkeys(codes) if code in cells]:
                yield f"Read {' and '.join(found)} as missing in {{}}, as the file's notes have it."

    def dates(self, at: int) -> Dates:
        """The dates of a column, with the times of day that stand beside them."""
        dates: Dates = self.dated.pop(at)
        if self.clocks and not isinstance(dates, pa.Array):
            dates = pa.array(np.datetime_as_string(dates, "auto"))
        if self.clocks and not matches(dates, ":").any():
            clock = self.given.cells[beside := self.clocks[0]]
            if not (timed := matches(clock, f"^{CLOCK}$")).all():
                raise self.blame(beside, int(timed.argmin()), "is not a time. Write it like 09:30")
            dates = pc.binary_join_element_wise(dates, clock, " ")
            self.remarks.append(f"Added the times of day in {self.names[beside]!r} to the dates.")
        if isinstance(dates, pa.Array):
            dates, more = read_dates(dates, partial(self.blame, at))
            self.remarks += [remark for remark in more if remark not in self.remarks]
        if (gaps := np.isnat(dates)).any():
            raise self.blame(at, int(gaps.argmax()), "is not a date. Fill it in, or remove the row")
        return dates

    def groups(self) -> Any:
        """Each row's label: the cells of the ``by`` columns, as text."""
        parts = [pa.array(self.given.cells[at], from_pandas=True).cast("string") for at in self.by]
        for at, part in zip(self.by, parts, strict=True):
            if (gaps := np.asarray(part.fill_null("")) == "").any():
                raise self.blame(at, int(gaps.argmax()), "names no series. Fill it in")
        return np.asarray(pc.binary_join_element_wise(*parts, " / ")) if parts else None

    def check_ends(self) -> None:
        """Without dates, a header or a total may pass for a row of data."""
        for at, cells in self.labels.items():
            if isinstance(cells, pa.Array) and 0 < (totals := matches(cells, TOTAL)).mean() < 0.5:
                raise self.blame(at, int(totals.argmax()), "marks a row of totals. Remove the row")
        for at, cells in self.numeric.items():
            if self.given.nameless:
                _check_first_row(cells, partial(self.blame, at))
            if isinstance(self.given.cells[at], pa.Array):
                _check_last_row(cells, partial(self.blame, at))

    def check_not_stacked(self, groups: Integers, clocks: list[list[Any]]) -> None:
        """Refuse a group that holds several series. Each of ``clocks`` is a list of time keys."""
        whole = {at: v for at, v in self.numeric.items() if not (v[:999] % 1).any()}
        if not clocks and len(whole) == len(self.numeric):
            whole = {at: values for at, values in whole.items() if not _flag(values)}
        named = {at: v for at, v in whole.items() if clocks or self.given.names[at]}
        found = self.labels | (named if len(self.numeric) > 1 else {})
        labels = {self.names[at]: cells for at, cells in found.items()}
        if stacked := stacking_labels(labels, groups, clocks):
            names = (*(self.names[at] for at in self.by), *stacked)
            options = shlex.join(word for name in names for word in ("--by", name))
            mend = f"Add {options} (by= in Python). If it is one series, remove {listing(stacked)}"
            error = StackedError(f"it stacks the series labelled by {listing(names)}. {mend}")
            error.columns = names
            raise error


@np.errstate(over="ignore", invalid="ignore")  # the checks on huge values
def make_table(source: str, given: Columns, by: Sequence[str]) -> Table:
    """The numeric columns in time order, within each group if ``by`` names their labels."""
    roles = _Roles(given, by)
    names, dated, remarks = roles.names, roles.dated, roles.remarks
    values = np.stack(list(roles.numeric.values())).T
    labels = roles.groups()
    groups = np.zeros(len(values), np.int64) if labels is None else pd.factorize(labels)[0]
    cutoffs = dates = steps = None
    for kind in (dated, roles.steps):
        if len(kind) > 1 and (cut := [at for at in kind if names[at].lower() == "cutoff"]):
            cutoffs = roles.dates(cut[0]) if kind is dated else kind.pop(cut[0])
    counters = [at for at in roles.steps if _STEP.fullmatch(names[at])] or [*roles.steps]
    if counters := sorted(counters, key=lambda at: "epoch" not in names[at].lower()):
        at = counters[-1]
        steps = joint(*map(roles.steps.get, counters)) if counters[1:] else roles.steps[at]
    if dated:
        at = min(dated, key=lambda at: (at >= given.labels, names[at].lower() != "date", at))
        dates = roles.dates(at)
        if others := [names[other] for other in dated]:
            remarks.append(f"Took the dates from {names[at]!r}, not from {listing(others, 5)}.")
    else:
        roles.check_ends()
        remarks += [f"Ignored the times in {names[at]!r}: they lack dates." for at in roles.clocks]
    # Beside steps, times with seconds tell when a row was logged. Runs share only their steps.
    logged = steps is not None and dates is not None and (dates != dates.astype("M8[m]")).any()
    if logged and by and not pd.MultiIndex.from_arrays([groups, steps]).has_duplicates:
        at, dates = counters[-1], None
    times = steps if dates is None else dates
    keys = [key for key in (cutoffs, times) if key is not None]
    roles.check_not_stacked(groups, [keys, [steps]] if logged else [keys] if keys else [])
    if not keys and by:
        keys = [steps := pd.Series(groups).groupby(groups).cumcount().to_numpy()]
    columns = tuple(names[at] for at in roles.numeric)
    table = Table(source, columns, values, dates, (*remarks,), "as given", steps, labels, cutoffs)
    if not keys:
        return table
    key = joint(*keys) if len(keys) > 1 else keys[0]
    rows, order, more = time_order(key, groups, lambda row, fault: roles.blame(at, row, fault))
    return replace(table.take(rows), remarks=(*remarks, *more), order=order)
