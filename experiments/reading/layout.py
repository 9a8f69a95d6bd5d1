"""Find the table in a grid: titles and a header above it, totals and notes below."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from ...generators.checks import InputError
from ..output.document import counted
from .columns import TOTAL, Columns
from .dates import is_date, names_dates
from .grid import Grid
from .numbers import MISSING, has_decimal_comma, is_number
from .table import NoRowsError

_MARGIN = 200
"""The most rows of titles, or of notes, around a table."""
_UNIT = re.compile(r"[\[(].*[\])]|[-%$\u20ac]*|units?|pct|percent|fraction|usd|eur|bps?", re.I)
_NOTE = re.compile(r"# |```|\*|\(|\u00a9|(source|notes?|generated|exported)\b|[^\W\d]+: ", re.I)
_FAILED = re.compile(r"#[A-Z/0]+[!?]|#{3,}")  # a spreadsheet's errors
_SUMMARY = re.compile(rf"{TOTAL}|^(mean|average|avg|median|count|std|min|max):?$", re.I)


def _kind(cell: str) -> str:
    if cell.lower() in MISSING:
        return "missing"
    return "number" if is_number(cell) else "date" if is_date(cell) else "text"


@dataclass(frozen=True)
class _Shape:
    """Which columns of a typical row hold a number or a date."""

    kinds: dict[int, str]

    @classmethod
    def of(cls, sample: list[list[str]]) -> "_Shape":
        seen = Counter((at, _kind(cell)) for row in sample for at, cell in enumerate(row))
        valued = {key: times for key, times in seen.items() if key[1] in ("number", "date")}
        if not any(kind == "number" for _, kind in valued):
            raise NoRowsError("it holds no numbers. Give a column of numbers, one to a line")
        most = max(valued.values())
        common = sorted((times, key) for key, times in valued.items() if 3 * times > most)
        return cls(dict(key for _, key in common))

    def cells(self, row: list[str], kind: str | None = None) -> list[str]:
        """The cells of ``row`` under the columns of one kind, or of both."""
        wanted = sorted(at for at, expected in self.kinds.items() if kind in (None, expected))
        return [row[at] if at < len(row) else "" for at in wanted]

    def has(self, row: list[str], kind: str) -> bool:
        """Whether ``row`` has a number, or a date, where one is expected."""
        return kind in map(_kind, self.cells(row, kind))

    def has_values(self, row: list[str]) -> bool:
        return self.has(row, "number") or self.has(row, "date")

    def fits(self, row: list[str]) -> bool:
        """Whether ``row`` is data beyond doubt."""
        if self.cells(row, "date"):
            return self.has(row, "date") and len(row) > min(max(self.kinds), 1)
        return self.has(row, "number") and "text" not in map(_kind, self.cells(row))

    def is_words(self, row: list[str]) -> bool:
        """Whether ``row`` is a title, a header or a note."""
        if self.has_values(row) or any(map(_FAILED.fullmatch, self.cells(row))):
            return False
        return "text" in map(_kind, row) or bool(self.cells(row, "date"))

    def is_named_by(self, row: list[str]) -> bool:
        """Whether ``row`` has a name for each numeric column, bar an index."""
        names = self.cells(row, "number")
        given = sum(_kind(name) != "missing" for name in names)
        return given >= max(1, len(names) - 1) or (not row[0] and self.kinds.get(0) == "number")


def _counts_columns(row: list[str], below: list[list[str]]) -> bool:
    """Whether ``row`` is the 0, 1, 2, ... that pandas writes above unnamed columns."""
    if not row[0] and len(below) > 1:  # any names will do above an index
        labels = [other[0] for other in below]
        if labels == [str(at) for at in range(len(below))]:
            return True
    names = row if row[0] else row[1:]
    if names != [str(at) for at in range(len(names))] or not below:
        return False
    if not row[0]:
        return all(other[0] for other in below)
    cells = {cell for other in below for cell in other}
    if cells <= {"True", "False"} or (len(names) > 2 and cells <= {"0", "1"}):
        return True
    if any(re.fullmatch("-?[0-9]+", cell) for cell in cells) or not any("." in c for c in cells):
        return False
    if len(names) == 1:
        raise InputError(
            "the first line, '0', could be a value or the column name that pandas writes. "
            "Say which with --header or --no-header"
        )
    return True


def _start(grid: Grid, shape: _Shape, named: bool | None) -> int:
    """The first row of data. A damaged row counts as data, so that it is reported."""
    head = range(min(len(grid), _MARGIN))
    sure = next((at for at in head if shape.fits(grid.row(at))), 0)
    below = [grid.row(at) for at in head[sure + 1 : sure + 30]]
    if named is None and _counts_columns(grid.row(sure), below):
        return sure + 1
    words = [at for at in range(sure) if shape.is_words(grid.row(at))]
    texts = [at for at in words if "text" in map(_kind, shape.cells(grid.row(at), "number"))]
    if sure and not any(shape.is_named_by(grid.row(at)) for at in texts):
        labels = [cell for cell in shape.cells(grid.row(sure - 1)) if not is_number(cell)]
        if labels and not any(re.search(r"\d[-/.,]\d", cell) for cell in labels):
            return sure  # names that are partly numbers, such as: date, 0.1, 0.01
    if len(texts) > 1 and texts[-2] + 1 == texts[-1]:
        cells = shape.cells(grid.row(texts[-1]))
        if len(cells) == 1 and re.search(r"^\d|\d[.,]\d", cells[0]):
            return texts[-1]
    return words[-1] + 1 if words else 0


def _stop(grid: Grid, shape: _Shape, start: int) -> int:
    """The end of the data: below it are only labelled totals and notes."""
    stop = len(grid)
    for at in range(len(grid) - 1, max(start, len(grid) - _MARGIN), -1):
        row = grid.row(at)
        if shape.has(row, "date"):
            break
        label = next(cell for cell in row if cell) if any(row) else ""
        spaced = grid.lines[at] > grid.lines[at - 1] + 1 and not re.match(r"\W?\d", label)
        apart = spaced or shape.cells(row, "date")
        note = shape.is_words(row) and (apart or _NOTE.match(label))
        if note or any(map(_SUMMARY.search, row)):
            stop = at
        elif not shape.is_words(row):
            break
    return stop


def _header(grid: Grid, shape: _Shape, start: int) -> int | None:
    """The row that names the columns, among titles, group names, tickers and units."""

    def merit(at: int) -> tuple[bool, bool, bool, bool, int]:
        row = grid.row(at)
        names = shape.cells(row, "number")
        aside = row[0].lower() in ("ticker", "symbol") or all(map(_UNIT.fullmatch, names))
        dated = any(map(names_dates, row))
        return shape.is_named_by(row), not aside, dated, all(names), at

    best = max(range(start), key=merit, default=None)
    return best if best is not None and merit(best)[0] else None


def _names(grid: Grid, header: int, start: int) -> list[str]:
    """The header's cells. Where they repeat, the row below or above tells them apart."""
    names = grid.row(header)
    times = Counter(names)
    other = header + 1 if header + 1 < start else header - 1
    if other < 0 or len(extras := grid.row(other)) != len(names):
        return names
    return [
        f"{name} {extra}".strip() if times[name] > 1 else name
        for name, extra in zip(names, extras, strict=True)
    ]


def _check_widths(grid: Grid, rows: slice, least: int, most: int) -> None:
    """A row with too few cells or too many would put its values under the wrong names."""
    widths = grid.widths[rows]
    wrong = widths < least
    for column in range(most, widths.max()):
        wrong |= np.asarray(grid.column(column, rows)) != ""
    if wrong.any():
        at = rows.start + int(wrong.argmax())
        raise InputError(
            f"{grid.place(at)} has {counted(int(grid.widths[at]), 'cell')} "
            f"({' | '.join(grid.row(at))[:60]!r}) where the table has {most}. Give each column "
            "a name and each row a cell for it, and quote any cell that holds the separator"
        )


def find_table(grid: Grid, separator: str, named: bool | None) -> Columns:
    """The named columns of the data in ``grid``, with remarks on every row left out."""
    spread = np.unique(np.linspace(0, len(grid) - 1, 60).astype(int))
    sample = [grid.row(at) for at in spread]
    shape = _Shape.of(sample)
    start = _start(grid, shape, named)
    header = _header(grid, shape, start)
    if named and header is None:
        header, start = start, start + 1
    elif named is False and header is not None:
        start, header = header, None
    if start == len(grid):
        raise NoRowsError("it has no rows below its header. Give a column of numbers")
    stop = _stop(grid, shape, start)
    rows = slice(start, stop)
    usual = int(np.bincount(grid.widths[rows]).argmax())
    names = [""] * usual if header is None else _names(grid, header, start)
    least = len(names) if separator == " " else min(max(shape.kinds) + 1, len(names))
    _check_widths(grid, rows, least, len(names))

    remarks = []
    if guessed := header is None and named is None:
        remarks.append(f"Took {grid.place(start)} as data. If it names the columns, add --header.")
    above = [at for at in range(start) if at != header]
    for where, skipped in (("above", above), ("below", range(stop, len(grid)))):
        if skipped:
            first = " ".join(grid.row(skipped[0])).strip()[:40]
            count, place = counted(len(skipped), grid.unit), grid.place(skipped[0])
            remarks.append(f"Skipped {count} {where} the data, from {place} ({first!r}).")
    if empty := int(grid.lines[stop - 1] - grid.lines[start]) - (stop - start - 1):
        remarks.append(f"Skipped {counted(empty, 'empty ' + grid.unit)} within the data.")
    commas = separator == ";" or any(has_decimal_comma(cell) for row in sample for cell in row)
    return Columns(
        names,
        [grid.column(at, rows) for at in range(len(names))],
        place=lambda row: grid.place(start + row),
        remarks=tuple(remarks),
        commas_likely=commas and bool(separator),
        nameless=guessed,
    )
