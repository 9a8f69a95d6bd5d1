"""Find the table in a grid of cells: titles and a header above it, totals and notes below."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...generators.checks import InputError, Integers
from ..output.document import counted
from .columns import TOTAL, Columns
from .dates import is_date, names_dates
from .numbers import MISSING, has_decimal_comma, is_number
from .table import NoRowsError, check_size

_MARGIN = 200  # the most rows of titles, or of notes, around a table
_UNIT = re.compile(r"[\[(].*[\])]|[-%$\u20ac]*|units?|pct|percent|fraction|usd|eur|bps?", re.I)
_NOTE = re.compile(r"# |```|\*|\(|\u00a9|(source|notes?|generated|exported)\b|[^\W\d]+: ", re.I)
_FAILED = re.compile(r"#[A-Z/0]+[!?]|#{3,}")  # a spreadsheet's errors
_SUMMARY = re.compile(rf"{TOTAL}|^(mean|average|avg|median|count|std|min|max):?$", re.I)


@dataclass(frozen=True)
class Grid:
    """The rows that hold anything. Row i is ``cells[starts[i] : starts[i] + widths[i]]``."""

    cells: pa.Array
    starts: Integers
    widths: Integers
    lines: Integers  # each row's number in the file, from 1
    separator: str  # none in a sheet
    comments: Sequence[str] = ()

    @classmethod
    def of(cls, rows: Iterator[Sequence[str]], separator: str = "") -> "Grid":
        """Pack the rows in batches, so that their Python strings never pile up."""
        batches, size = [pa.array([], kind := pa.list_(pa.string()))], 0
        while batch := list(islice(rows, 500)):
            batches.append(pa.array(batch, kind))
            check_size(size := size + len(batches[-1].values))
        ends, raw = np.asarray((table := pa.concat_arrays(batches)).offsets, int), table.values
        batches.clear()
        cells = pc.utf8_trim_whitespace(raw)
        if not (filled := np.flatnonzero(np.diff(_offsets(cells)[ends]))).size:
            raise NoRowsError("it is empty. Give a column of numbers, one to a line")
        starts, widths = ends[filled], np.diff(ends)[filled]
        check_size(len(widths), int(widths.max()))
        newlines = np.flatnonzero(np.frombuffer(raw.buffers()[2], np.uint8) == ord("\n"))
        breaks = newlines.searchsorted(_offsets(raw)[starts]) if separator else 0
        return cls(cells, starts, widths, 1 + filled + breaks, separator)

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, row: int) -> list[str]:
        return list(self.cells.slice(self.starts[row], self.widths[row]).to_pylist())

    def column(self, column: int, rows: slice) -> pa.Array:
        """One column of ``rows``, with an empty cell where a row is too short."""
        at = pa.array(self.starts[rows] + column, mask=self.widths[rows] <= column)
        return self.cells.take(at).fill_null("")


def _offsets(cells: pa.Array) -> Integers:
    """How many bytes of text lie before each cell, and in all. The array must not be a slice."""
    return np.frombuffer(cells.buffers()[1], np.int32, len(cells) + 1)


def _kind(cell: str) -> str:
    if cell.lower() in MISSING:
        return "missing"
    return "number" if is_number(cell) else "date" if is_date(cell) else "text"


class _Shape:
    """Which columns of a typical row hold a number or a date."""

    def __init__(self, sample: list[list[str]]) -> None:
        seen = Counter((at, _kind(cell)) for row in sample for at, cell in enumerate(row))
        valued = sorted((times, key) for key, times in seen.items() if key[1] in ("number", "date"))
        if not any(kind == "number" for _, kind in seen):
            raise NoRowsError("it holds no numbers. Give a column of numbers, one to a line")
        self.kinds = dict(key for times, key in valued if 3 * times > valued[-1][0])

    def cells(self, row: list[str], kind: str | None = None) -> list[str]:
        """The cells of ``row`` under the columns of one kind, or of both."""
        wanted = sorted(at for at, expected in self.kinds.items() if kind in (None, expected))
        return [row[at] if at < len(row) else "" for at in wanted]

    def has(self, row: list[str], kind: str) -> bool:
        """Whether ``row`` has a number, or a date, where one is expected."""
        return kind in map(_kind, self.cells(row, kind))

    def fits(self, row: list[str]) -> bool:
        """Whether ``row`` is data beyond doubt."""
        if self.cells(row, "date"):
            return self.has(row, "date") and len(row) > min(max(self.kinds), 1)
        return self.has(row, "number") and "text" not in map(_kind, self.cells(row))

    def is_words(self, row: list[str]) -> bool:
        """Whether ``row`` is a title, a header or a note."""
        valued = self.has(row, "number") or self.has(row, "date")
        wordy = "text" in map(_kind, row) or bool(self.cells(row, "date"))
        return wordy and not valued and not any(map(_FAILED.fullmatch, self.cells(row)))

    def is_named_by(self, row: list[str]) -> bool:
        """Whether ``row`` has a name for each numeric column, bar an index."""
        names = self.cells(row, "number")
        given = sum(_kind(name) != "missing" for name in names)
        return given >= max(1, len(names) - 1) or (not row[0] and self.kinds.get(0) == "number")


def _counts_columns(row: list[str], below: list[list[str]]) -> bool:
    """Whether ``row`` is the 0, 1, 2, ... that pandas writes above unnamed columns."""
    counts = [str(at) for at in range(max(len(row), len(below)))]
    if not row[0]:  # any names will do above an index that counts
        index, counted_too = [other[0] for other in below], row[1:] == counts[: len(row) - 1]
        return index == counts[: max(2, len(index))] or (counted_too and all(index or [""]))
    if not below or row != counts[: len(row)]:
        return False
    cells = {cell for other in below for cell in other}
    decimals = any("." in c for c in cells) and not any(re.fullmatch(r"-?\d+", c) for c in cells)
    if decimals and len(row) == 1:
        fault = "the first line, '0', could be a value or the column name that pandas writes"
        raise InputError(f"{fault}. Say which with --header or --no-header")
    return decimals or cells <= {"True", "False"} or (len(row) > 2 and cells <= {"0", "1"})


def _start(grid: Grid, shape: _Shape, guess: bool) -> int:
    """The first row of data. A damaged row counts as data, so that it is reported."""
    head = range(min(len(grid), _MARGIN))
    sure = next((at for at in head if shape.fits(grid[at])), 0)
    if guess and _counts_columns(grid[sure], [grid[at] for at in head[sure + 1 : sure + 30]]):
        return sure + 1
    words = [at for at in range(sure) if shape.is_words(grid[at])]
    named = [at for at in words if "text" in map(_kind, shape.cells(grid[at], "number"))]
    if sure and not any(shape.is_named_by(grid[at]) for at in named):
        labels = [cell for cell in shape.cells(grid[sure - 1]) if not is_number(cell)]
        if labels and not any(re.search(r"\d[-/.,]\d", cell) for cell in labels):
            return sure  # names that are partly numbers, such as: date, 0.1, 0.01
    if len(named) > 1 and named[-2] + 1 == named[-1]:
        cells = shape.cells(grid[named[-1]])
        if len(cells) == 1 and re.search(r"^\d|\d[.,]\d", cells[0]):
            return named[-1]
    return words[-1] + 1 if words else 0


def _stop(grid: Grid, shape: _Shape, start: int, width: int) -> int:
    """The end of the data: below it are only labelled totals, notes and further tables."""
    stop = len(grid)
    for at in np.flatnonzero(np.diff(grid.lines[start + 9 : -2]) > 1)[:_MARGIN] + start + 10:
        titled = shape.is_words(grid[at + 1]) or (width > 1 and grid[at] != grid[start - 1])
        head = filter(shape.is_words, (grid[row] for row in range(at, min(at + 6, stop))))
        if titled and shape.is_words(grid[at]) and any(map(shape.is_named_by, head)):
            stop = min(stop, int(at))
    for at in range(stop - 1, max(start, stop - _MARGIN), -1):
        if shape.has(row := grid[at], "date"):
            break
        label = next(filter(None, row), "")
        spaced = grid.lines[at] > grid.lines[at - 1] + 1 and not re.match(r"\W?\d", label)
        note = shape.is_words(row) and (spaced or shape.cells(row, "date") or _NOTE.match(label))
        prose = len(row) != width > 1 and 0 in shape.kinds and re.match(r"\W*[^\W\d]{2}", label)
        if note or (prose and _kind(label) == "text") or any(map(_SUMMARY.search, row)):
            stop = at
        elif not shape.is_words(row):
            break
    return stop


def _header(grid: Grid, shape: _Shape, start: int) -> int | None:
    """The row that names the columns, among titles, group names, tickers and units."""

    def merit(at: int) -> tuple[bool, bool, bool, int]:
        names = shape.cells(row := grid[at], "number")
        aside = row[0].lower() in ("ticker", "symbol") or all(map(_UNIT.fullmatch, names))
        return not aside, any(map(names_dates, row)), all(names), at

    return max((at for at in range(start) if shape.is_named_by(grid[at])), key=merit, default=None)


def _names(grid: Grid, header: int, start: int, width: int) -> list[str]:
    """The header's cells. Where they repeat, the row below or above tells them apart."""
    names, label = grid[header], grid[start][0]
    if len(names) == width - 1 and grid.separator != "," and grid[start][-1]:
        return ["", *names] if label == "1" or _kind(label) == "text" else names  # R's row names
    other, times = header + 1 if header + 1 < start else header - 1, Counter(names)
    if other < 0 or len(extras := grid[other]) != len(names):
        return names
    return [f"{n} {e}".strip() if times[n] > 1 else n for n, e in zip(names, extras, strict=True)]


def find_table(grid: Grid, named: bool | None) -> Columns:
    """The named columns of the data in ``grid``, with remarks on every row left out."""
    unit = "line" if grid.separator else "row"
    sample = [grid[at] for at in np.unique(np.linspace(0, len(grid) - 1, 60).astype(int))]
    shape = _Shape(sample)
    header = _header(grid, shape, start := _start(grid, shape, named is None))
    if named and header is None:
        header, start = start, start + 1
    elif named is False and header is not None:
        start, header = header, None
    if start == len(grid):
        raise NoRowsError("it has no rows below its header. Give a column of numbers")
    width = int(np.bincount(grid.widths[start : start + _MARGIN]).argmax())
    rows = slice(start, stop := _stop(grid, shape, start, width))
    names = [""] * width if header is None else _names(grid, header, start, width)

    def place(row: int) -> str:
        return f"{unit} {grid.lines[start + row]}"

    # A row with too few cells or too many would put its values under the wrong names.
    least = len(names) if grid.separator == " " else min(max(shape.kinds) + 1, len(names))
    wrong = grid.widths[rows] < least
    for column in range(len(names), grid.widths[rows].max()):
        wrong |= np.asarray(grid.column(column, rows)) != ""
    if wrong.any():
        cells = grid[start + (at := int(wrong.argmax()))]
        found = f"{place(at)} has {counted(len(cells), 'cell')} ({' | '.join(cells)[:60]!r})"
        mend = "Give each column a name and each row a cell for it, and quote any separator in one"
        raise InputError(f"{found} where the table has {len(names)}. {mend}")
    guessed = header is None and named is None
    remarks = [f"Took {place(0)} as data. If it holds names, add --header."] if guessed else []
    above, below = [at for at in range(start) if at != header], range(stop, len(grid))
    for where, skipped in (("above", above), ("below", below)):
        if skipped:
            first = f"{place(skipped[0] - start)} ({' '.join(grid[skipped[0]]).strip()[:40]!r})"
            remarks.append(f"Skipped {counted(len(skipped), unit)} {where} the data, from {first}.")
    if grid.comments:
        remarks.append(f"Skipped {counted(len(grid.comments), 'line')} of comment.")
    elif empty := int(grid.lines[stop - 1] - grid.lines[start]) - (stop - start - 1):
        remarks.append(f"Skipped {counted(empty, 'empty ' + unit)} within the data.")
    commas = grid.separator == ";" or any(has_decimal_comma(cell) for row in sample for cell in row)
    notes = [*grid.comments, *(" ".join(grid[at]) for at in (*above, *below[:5]))]
    columns = [grid.column(at, rows) for at in range(len(names))]
    return Columns(names, columns, place, (*remarks,), commas and unit == "line", 0, guessed, notes)
