"""The sheet of an xlsx workbook that holds the data."""

import io
import re
import warnings
from dataclasses import replace
from zipfile import ZipFile

from python_calamine import CalamineWorkbook, SheetTypeEnum

from ...generators.checks import InputError
from .columns import Columns
from .layout import Grid, find_table
from .table import check_size, listing, position

_FILLED = rb"""[<:]c\s[^<>]*?\br=["']%b["'][^<>]*(?<!/)>"""


def read_workbook(data: bytes, archive: ZipFile, sheet: str | None, header: bool | None) -> Columns:
    """The table on ``sheet``, or on the only sheet that holds numbers."""
    remarks = []
    for member in archive.infolist():  # one cell in a far corner can span gigabytes
        xml = archive.open(member).read(member.file_size + 1)
        if letters := set(re.findall(_FILLED % rb"([A-Z]+)\d+", xml)):
            last = max(letters, key=lambda column: (len(column), column))
            columns = sum(26**at * (letter - 64) for at, letter in enumerate(last[::-1]))
            check_size(max(map(int, re.findall(_FILLED % rb"[A-Z]+(\d+)", xml))), columns)
            if b' t="e"' in xml:
                remarks = ["The workbook has errors such as #DIV/0!, which count as missing."]
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    names = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    filled, numeric = {}, []
    for name in names if sheet is None else [names[position(names, sheet, "sheets")]]:
        # calamine warns that it will stop listing merged cells, which are not used here.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            rows = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
        if any(isinstance(cell, int | float) for row in rows for cell in row):
            numeric.append(name)
        if rows and len(numeric) < 2:
            filled[name] = rows
    if len(found := numeric or list(filled)) > 1:
        mend = f"Choose one by adding {'#' + found[0]!r} to the file's name"
        raise InputError(f"several sheets hold data: {listing(found)}. {mend}")
    rows = filled[found[0]] if found else []
    texts = ([c if isinstance(c, str) else str(c).removesuffix(".0") for c in row] for row in rows)
    table = find_table(Grid.of(texts), header)
    chosen = [f"Read the sheet {found[0]!r}."] if len(names) > 1 else []
    return replace(table, remarks=(*chosen, *remarks, *table.remarks))
