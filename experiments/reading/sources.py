"""Open the input, whose first bytes tell its format."""

import io
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ...generators.checks import InputError, listed
from .columns import Columns, make_table
from .frames import read_frame
from .layout import find_table
from .sheets import read_workbook
from .table import MAX_BYTES, Table, check_bytes, check_size
from .text import read_text


def _bytes(path: str) -> bytes:
    try:
        if path != "-":
            with open(os.path.expanduser(path), "rb") as file:  # noqa: PTH111, PTH123
                check_bytes(os.fstat(file.fileno()).st_size)
                data = file.read(MAX_BYTES + 1)
        elif sys.stdin is None or sys.stdin.isatty():
            raise InputError("nothing is piped in. Pipe the data in, or name a file")
        else:
            data = sys.stdin.buffer.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot be opened ({error.strerror}). Check the path") from None
    check_bytes(len(data))
    return data


@contextmanager
def _opening(form: str) -> Iterator[None]:
    """The libraries that open binary files raise errors of every class on a damaged one."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        if "allow_pickle" in str(error):
            raise InputError(
                "it holds pickled objects, which could run code. Save an array of floats"
            ) from None
        raise InputError(f"it is not a sound {form} file ({error!s:.100}). Save it again") from None


def _parquet(data: bytes) -> Any:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(io.BytesIO(data))
    about = file.metadata
    check_size(about.num_rows, about.num_columns)
    check_bytes(sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups)))
    return file.read(use_threads=False).to_pandas(date_as_object=False)


def _file(path: str, header: bool | None) -> Columns:
    sheet = None
    if named := re.fullmatch(r"(.*\.xls[xm])#([^/]+)", path, re.IGNORECASE):
        path, sheet = named.groups()
    data = _bytes(path)
    if data.startswith(b"PK\x03\x04"):
        with _opening("xlsx"):
            return read_workbook(data, sheet, header)
    if data.startswith(b"PAR1") and b"\0" in data:
        with _opening("Parquet"):
            return read_frame(_parquet(data))
    if data.startswith(b"\x93NUMPY"):
        with _opening("npy"):
            return read_frame(np.load(io.BytesIO(data), allow_pickle=False))
    return find_table(*read_text(data), header)


def read_table(
    source: Any, *, by: str | Sequence[str] | None = None, header: bool | None = None
) -> Table:
    """Read the numeric columns of ``source``, oldest row first.

    ``source`` is a path, "-" for standard input, or an array, list, or pandas or xarray object.
    ``by`` names the column, or columns, that label stacked series; without it they raise
    ``StackedError``. ``header`` says whether the table in a text file or sheet opens with names.

    >>> rows = {"step": [1, 1, 0], "model": ["a", "b", "a"], "loss": ["50%", "25%", "10%"]}
    >>> read_table(rows, by="model").wide("loss").values.tolist()
    [[0.1, nan], [0.5, 0.25]]
    """
    if isinstance(source, Table):
        if by and source.groups is None:
            raise InputError(f"{source.source} was read without groups. Give by= to read_table")
        return source
    path = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    name = "the data" if path is None else "standard input" if path == "-" else path
    try:
        columns = read_frame(source) if path is None else _file(path, header)
        return make_table(name, columns, [] if by is None else listed(by))
    except InputError as error:
        error.args = (f"{name}: {error}",)
        raise
