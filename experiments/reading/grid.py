"""Rows of text cells, as a delimited file or a sheet holds them."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...generators.checks import Integers
from .table import NoRowsError, check_size

_BATCH = 200_000


@dataclass(frozen=True)
class Grid:
    """The rows that hold anything. Row i is ``cells[starts[i] : starts[i] + widths[i]]``."""

    cells: pa.Array
    starts: Integers
    widths: Integers
    lines: Integers
    """Each row's number in the file, from 1."""
    unit: str
    """What the user calls a row: a line of text, or a row of a sheet."""

    @classmethod
    def of(cls, numbered_rows: Iterable[tuple[int, Sequence[str]]], unit: str) -> "Grid":
        """Pack the rows in batches, so that their Python strings never pile up."""
        lines, counts, widest = array("q"), array("q"), 1
        batches: list[pa.Array] = []
        batch: list[str] = []
        for line, row in numbered_rows:
            if not "".join(row).strip():
                continue
            lines.append(line)
            counts.append(len(row))
            batch.extend(row)
            if len(batch) > _BATCH:
                widest = max(widest, len(row))
                check_size(len(lines), widest)
                batches.append(pa.array(batch, pa.string()))
                batch.clear()
        if not lines:
            raise NoRowsError("it is empty. Give a column of numbers, one to a line")
        widths = np.array(counts)
        check_size(len(widths), int(widths.max()))
        cells = pc.utf8_trim_whitespace(pa.concat_arrays([*batches, pa.array(batch, pa.string())]))
        return cls(cells, widths.cumsum() - widths, widths, np.array(lines), unit)

    def __len__(self) -> int:
        return len(self.lines)

    def place(self, row: int) -> str:
        """Where the user finds ``row``."""
        return f"{self.unit} {self.lines[row]}"

    def row(self, row: int) -> list[str]:
        """The cells of one row."""
        cells: list[str] = self.cells.slice(self.starts[row], self.widths[row]).to_pylist()
        return cells

    def column(self, column: int, rows: slice) -> pa.Array:
        """One column of ``rows``, with an empty cell where a row is too short."""
        at = pa.array(self.starts[rows] + column, mask=self.widths[rows] <= column)
        return self.cells.take(at).fill_null("")
