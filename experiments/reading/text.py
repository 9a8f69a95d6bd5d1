"""Split text into cells, at the separator that explains it best."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from ...generators.checks import InputError
from .dates import is_date
from .layout import Grid
from .numbers import is_number
from .table import check_size

_SEPARATORS = "\t;|, "
_COMMENT = re.compile(r"\n *(#(?![\d|]|#*[,;\t]|(?i:n/a)|[A-Z/0]+[!?]).*|@(?: |TYPE|target).*)")


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    lines: Iterator[str] = io.TextIOWrapper(io.BytesIO(text.encode(errors="replace")), "utf-8")
    if separator == " ":
        lines = (line.strip().replace("\t", " ") + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            yield row
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line} cannot be split ({error}). Check its quotes") from None


def _sample(text: str, separator: str) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(InputError):  # a wrong separator, or the cut, may fall foul of the quotes
        rows += ([*map(str.strip, row)] for row in islice(_rows(text[:100_000], separator), 300))
    return [row for row in rows if any(row)]


def _splits_most(rows: list[list[str]]) -> bool:
    split = [len(row) > 1 for row in rows if any(map(is_number, row))]
    return 2 * sum(split) > len(split)


def _explained(rows: list[list[str]]) -> int:
    """How many characters fall in numbers and dates, with one for the separator after each."""
    cells = (cell for row in rows for cell in row if not cell.endswith(","))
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
    fault = f"{separator.join(split[0])!r} could be one number or {len(split[0])} columns"
    raise InputError(f"{fault}. Add a first line that names each column")


def read_text(text: str) -> Grid:
    """The cells of delimited text, without its comments."""
    if "\0" in text:
        raise InputError("it is not text, xlsx, Parquet or npy. Save it as CSV UTF-8")
    text = "\n" + text
    opening = re.match(r"(?:\n#.*)*\n# ?([^\W\d].*)(?=\n[^#@])", text)
    comments = _COMMENT.findall(text) if "#" in text or "@" in text else []
    text = (_COMMENT.sub("\n", text) if comments else text)[1:]
    samples = {mark: _sample(text, mark) for mark in _SEPARATORS}
    splitting = [mark for mark, rows in samples.items() if _splits_most(rows)]
    # Of equals the first wins. A tab that the text lacks leaves it one column.
    separator = max([*splitting, "\t"], key=lambda mark: _explained(samples[mark]))
    rows = samples[separator]
    if opening and rows and text.startswith("\n" * (at := opening[0].count("\n"))):
        names = _sample(opening[1], separator)  # numpy.savetxt's header is the last such comment
        if [*map(len, names)] == [len(rows[0])] and any(map(is_number, rows[0])):
            text, rows = text[: at - 1] + opening[1] + text[at - 1 :], names + rows
            del comments[at - 1]
    if separator in ", " and _one_column(rows, separator):
        separator = "\t"
    check_size(text.count("\n") + (separator != " ") * text.count(separator))  # before slow work
    return replace(Grid.of(_rows(text, separator), separator), comments=comments)
