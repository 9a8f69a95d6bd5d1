"""Split text into cells, at the separator that explains it best."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from ...generators.checks import InputError
from .dates import is_date
from .grid import Grid
from .numbers import is_number
from .table import check_size

_SEPARATORS = "\t;|, "
_SAMPLE_LINES, _SAMPLE_SIZE = 300, 100_000


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    lines: Iterator[str] = io.StringIO(text, newline=None)
    if separator == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line} cannot be split ({error}). Check its quotes") from None


def _sample(text: str, separator: str) -> list[list[str]]:
    rows = []
    with suppress(InputError):  # a wrong separator, or the cut, may fall foul of the quotes
        for _, row in islice(_rows(text, separator), _SAMPLE_LINES):
            rows.append([cell.strip() for cell in row])
    return [row for row in rows if any(row)]


def _splits_most(rows: list[list[str]]) -> bool:
    split = [len(row) > 1 for row in rows if any(map(is_number, row))]
    return 2 * sum(split) > len(split)


def _explained(rows: list[list[str]]) -> int:
    """How many characters fall in numbers and dates, with one for the separator after each."""
    cells = (cell for row in rows for cell in row)
    return sum(len(cell) + 1 for cell in cells if not cell or is_number(cell) or is_date(cell))


def _one_column(rows: list[list[str]], separator: str) -> bool:
    """Whether lines such as 0,25 are one number each, though they also split into two."""
    data = [row for row in rows if all(map(is_number, row))]
    split = [row for row in data if len(row) > 1]
    if not split or not all(is_number(separator.join(row)) for row in split):
        return False
    if start := rows.index(data[0]):
        return len(rows[start - 1]) == 1
    padded = any(re.match("0[0-9]", row[1]) for row in split)
    fractions = all(row[0] in ("0", "-0") for row in split) and any(row[1][1:] for row in split)
    if padded or fractions or len({len(row) for row in data}) > 1:
        return True
    raise InputError(
        f"{separator.join(split[0])!r} could be one number or {len(split[0])} columns. "
        "Add a first line that names each column"
    )


def read_text(data: bytes) -> tuple[Grid, str]:
    """The cells of delimited text, and its separator."""
    text = data.decode("utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError("it is not UTF-8 text, xlsx, Parquet or npy. Save it as CSV UTF-8")
    # numpy.savetxt writes its header as the last of the opening comments.
    text = re.sub(r"\A((?:#.*\n)*)# +(?=[^\W\d])", r"\1", text)
    samples = {mark: _sample(text[:_SAMPLE_SIZE], mark) for mark in _SEPARATORS}
    splitting = [mark for mark, rows in samples.items() if _splits_most(rows)]
    # Of equals the first wins. A tab that the text lacks leaves it one column.
    separator = max([*splitting, "\t"], key=lambda mark: _explained(samples[mark]))
    if separator in ", " and _one_column(samples[separator], separator):
        separator = "\t"
    lines = max(text.count("\n"), text.count("\r"))
    check_size(lines + (separator != " ") * text.count(separator), 1)  # before the slow work
    return Grid.of(_rows(text, separator), "line"), separator
