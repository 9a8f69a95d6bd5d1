"""The sheet of an xlsx workbook that holds the data."""

import io
import re
import zipfile
from dataclasses import replace

from python_calamine import CalamineWorkbook, SheetTypeEnum

from ...generators.checks import InputError
from .columns import Columns
from .grid import Grid
from .layout import find_table
from .table import check_bytes, check_size, listing


def _inspect(data: bytes) -> tuple[str, ...]:
    """Check the workbook's true size, and remark on failed formulas, which read as empty cells.

    A small file can unpack to gigabytes, or span them with one cell in a far corner.
    """
    remarks: tuple[str, ...] = ()
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_bytes(sum(member.file_size for member in archive.infolist()))
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError("it is an archive, not an xlsx workbook. Give the table itself")
        for member in archive.infolist():
            with archive.open(member) as stream:
                xml = stream.read(member.file_size + 1)
            filled = rb"""[<:]c\s[^<>]*?\br=["']%b["'][^<>]*(?<!/)>"""
            if letters := set(re.findall(filled % rb"([A-Z]+)\d+", xml)):
                last = max(letters, key=lambda column: (len(column), column))
                columns = sum(26**at * (letter - 64) for at, letter in enumerate(last[::-1]))
                check_size(max(map(int, re.findall(filled % rb"[A-Z]+(\d+)", xml))), columns)
                if b' t="e"' in xml:
                    remarks = ("The workbook has errors such as #DIV/0!, which count as missing.",)
    return remarks


def read_workbook(data: bytes, sheet: str | None, header: bool | None) -> Columns:
    """The table on ``sheet``, or on the only sheet that holds numbers."""
    remarks = _inspect(data)
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    names = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    wanted = [name for name in names if sheet is None or name.casefold() == sheet.casefold()]
    if not wanted:
        raise InputError(f"it has no sheet {sheet!r}. Choose from: {listing(names)}")
    filled, numeric = {}, []
    for name in wanted:
        cells = book.get_sheet_by_name(name)
        rows = cells.to_python(skip_empty_area=False)
        if any(isinstance(cell, int | float) for row in rows for cell in row):
            numeric.append(name)
        if rows and len(numeric) < 2:
            filled[name] = rows
    if len(found := numeric or list(filled)) > 1:
        raise InputError(
            f"several sheets hold data: {listing(found)}. "
            f"Choose one by adding {'#' + found[0]!r} to the file's name"
        )
    rows = filled[found[0]] if found else []
    texts = ([c if isinstance(c, str) else str(c).removesuffix(".0") for c in row] for row in rows)
    columns = find_table(Grid.of(enumerate(texts, 1), "row"), "", header)
    chosen = (f"Read the sheet {found[0]!r}.",) if len(names) > 1 else ()
    return replace(columns, remarks=(*chosen, *remarks, *columns.remarks))
