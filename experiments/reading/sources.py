"""Open the input, whose first bytes tell its format."""

import bz2
import contextlib
import functools
import gzip
import io
import json
import lzma
import os
import re
import sys
import zipfile
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ...generators.checks import InputError, listed
from .columns import Columns, make_table
from .frames import read_frame
from .layout import find_table
from .sheets import read_workbook
from .table import MAX_BYTES, Table, check_size
from .text import read_text

_PACKED: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}


def _limited(stream: Any) -> bytes:
    data: bytes = stream.read(MAX_BYTES + 1)
    check_size(size=len(data))
    return data


def _bytes(path: str) -> bytes:
    if path == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("nothing is piped in. Pipe the data in, or name a file")
        return _limited(sys.stdin.buffer)
    try:
        with open(os.path.expanduser(path), "rb") as file:  # noqa: PTH111, PTH123
            check_size(size=os.fstat(file.fileno()).st_size)
            return _limited(file)
    except OSError as error:
        raise InputError(f"cannot be opened ({error.strerror}). Check the path") from None


def _decoded(data: bytes, sheet: str | None, header: bool | None) -> Columns | str:
    """The columns of a format with types, or else the text. One layer of packing is taken off."""
    if unpack := next((_PACKED[magic] for magic in _PACKED if data.startswith(magic)), None):
        data = _limited(unpack(io.BytesIO(data)))
    elif data.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        check_size(size=sum(member.file_size for member in archive.infolist()))
        if "xl/workbook.xml" in archive.namelist():
            return read_workbook(data, archive, sheet, header)
        if len(files := [n for n in archive.namelist() if not re.search(r"/$|(^|/)\.", n)]) != 1:
            raise InputError(f"it is an archive of {len(files)} files. Give the table alone")
        data = _limited(archive.open(files[0]))
    if data.startswith(b"PAR1") and b"\0" in data:
        from pyarrow.parquet import ParquetFile

        about = (file := ParquetFile(io.BytesIO(data))).metadata
        size = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
        check_size(about.num_rows, about.num_columns, size=size)
        return read_frame(file.read(use_threads=False).to_pandas(date_as_object=False))
    if data.startswith(b"\x93NUMPY"):
        if b"'|O'" in data.partition(b"\n")[0]:
            raise InputError("it holds pickled objects, which could run code. Save plain floats")
        return read_frame(np.load(io.BytesIO(data), allow_pickle=False))
    from bs4.dammit import UnicodeDammit

    text = UnicodeDammit(data or b" ", user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup
    text = (text or "").replace("\r\n", "\n").replace("\r", "\n")
    if not (opening := re.match(r'(?:\s*(?:#|//).*\n)*\s*(\[?)\s*\{\s*"', text)):
        return text
    text = re.sub(r"(?m)^[ \t]*(#|//).*", "", text)  # no string of JSON spans lines
    check_size(text.count("{"), len(set(re.findall(r'"([^"]*)"\s*:', text))))
    if not opening[1]:  # a record on each line
        text = "[" + ",".join(filter(str.strip, text.split("\n"))) + "]"
    return read_frame(pd.DataFrame(json.loads(text)))


def _file(path: str, header: bool | None) -> Columns:
    named = re.fullmatch(r"(.*\.xls[xm])#([^/]+)", path, re.IGNORECASE)
    path, sheet = named.groups() if named else (path, None)
    try:
        found = _decoded(_bytes(path), sheet, header)
    except InputError:
        raise
    except Exception as error:  # the libraries raise errors of every class on a damaged file
        raise InputError(f"it is not a sound file ({error!s:.100}). Save it again") from None
    return find_table(read_text(found), header) if isinstance(found, str) else found


@contextlib.contextmanager
def opened(source: Any, header: bool | None) -> Iterator[Callable[[Any], Table]]:
    """Gives the table for any ``by``. The input is read only once, as a pipe must be."""
    if isinstance(source, Table):
        yield functools.partial(_as_it_was_read, source)
        return
    path = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    name = "the data" if path is None else "standard input" if path == "-" else path
    try:
        found = [read_frame(source) if path is None else _file(path, header)]
        pa.default_memory_pool().release_unused()
        yield lambda by: make_table(name, found[0], [] if by is None else listed(by))
    except InputError as error:
        error.args = (f"{name}: {error}",)
        raise
    found.clear()
    pa.default_memory_pool().release_unused()  # or Arrow keeps the text's room from NumPy


def _as_it_was_read(table: Table, by: Any) -> Table:
    if by and table.groups is None:
        raise InputError(f"{table.source} was read without groups. Give by= to read_table")
    return table


def read_table(
    source: Any, *, by: str | Sequence[str] | None = None, header: bool | None = None
) -> Table:
    """Read the numeric columns of your data, oldest row first.

    This is the reader of ``calibrate``, ``select`` and ``monitor``, so it shows what they will see.
    Dates or steps put the rows in order, and the table's ``remarks`` say what was skipped or
    converted.

    Parameters
    ----------
    source : str, path-like, array_like, dict, Series, DataFrame or DataArray
        The data, a path, or "-" for standard input. A file may be delimited text, JSON, Parquet,
        .npy or an Excel workbook, and may be compressed. "book.xlsx#Sheet" names a sheet.
    by : str or sequence of str, optional
        The columns that label stacked series.
    header : bool, optional
        Whether the table in a text file or sheet opens with names. By default this is guessed.

    Returns
    -------
    Table
        The values, with their names, dates and groups.

    Raises
    ------
    StackedError
        If the table stacks several series, and ``by`` is not given.

    Examples
    --------
    >>> import mixcover as mc
    >>> rows = {"date": ["2024-01-03", "2024-01-02"], "loss": ["50%", "25%"]}
    >>> table = mc.read_table(rows)
    >>> table.columns, table.values.tolist(), table.order
    (('loss',), [[0.25], [0.5]], 'reversed')
    """
    with opened(source, header) as table_by:
        return table_by(by)
