"""What every command shows a person: words, tables and figures, in one form for every medium."""

import io
import math
import os
import re
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes

WIDTH = 100
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_NUMERIC = re.compile(r"[-+<>~]? ?(\d|inf\b)|-?$")


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Listing:
    """A table of text. A row with one cell is a heading for the rows below it."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]

    def is_numeric(self, column: int) -> bool:
        cells = [row[column] for row in self.rows if len(row) > 1]
        return 2 * sum(bool(_NUMERIC.match(cell)) for cell in cells) > len(cells)


@dataclass(frozen=True)
class Code:
    """Text to copy, such as a command or a file. Its lines are never wrapped."""

    text: str


@dataclass(frozen=True)
class Picture:
    """A figure, drawn only for a page or a notebook. ``draw`` is given a fresh Axes."""

    draw: Callable[["Axes"], object]
    caption: str


Block = str | Heading | Listing | Code | Picture
"""All text is plain: each medium escapes it. In a paragraph, lines that start "- " are a list."""


class Shown(ABC):
    """A result that prints as its document. A derived dataclass sets ``repr=False``."""

    @abstractmethod
    def document(self) -> "Document": ...

    def __repr__(self) -> str:
        blocks = self.document().blocks
        return "\n\n".join(_as_text(block) for block in blocks if not isinstance(block, Picture))

    def _repr_html_(self) -> str:
        from .page import fragment

        return fragment(self.document())

    def save_html(self, path: str | os.PathLike[str]) -> None:
        """Write one page that needs no other file, no script and no network."""
        from ..generators.checks import InputError
        from .page import page
        from .saving import write_atomically

        if not os.fspath(path).lower().endswith((".html", ".htm")):
            raise InputError(f"a page needs a name that ends in .html, not {path}")
        write_atomically(path, page(self.document()).encode(errors="replace"))


@dataclass(frozen=True, repr=False)
class Document(Shown):
    """The answer first, in words; then the tables behind it."""

    blocks: Sequence[Block]

    def document(self) -> "Document":
        return self


def one_line(text: str) -> str:
    """``text`` with a space for each control character."""
    return _CONTROL.sub(" ", text)


def _wrapped(text: str, indent: str = "") -> str:
    lines = (one_line(line) for line in text.split("\n"))
    return "\n".join(
        textwrap.fill(
            line,
            WIDTH,
            subsequent_indent=indent or "  " * line.startswith("- "),
            break_on_hyphens=False,
        )
        for line in lines
    )


def _as_text(block: str | Heading | Listing | Code) -> str:
    if isinstance(block, str):
        return _wrapped(block)
    if isinstance(block, Heading):
        return _wrapped(block.text) + "\n" + "-" * min(len(block.text), WIDTH)
    if isinstance(block, Code):
        lines = block.text.expandtabs().splitlines()
        return "\n".join(f"    {one_line(line)}".rstrip() for line in lines)
    return _table_as_text(block)


def _table_as_text(listing: Listing) -> str:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    # Rich has no spanning rows, so each heading is left as a marked row and put in afterwards.
    mark, table = "\u2063", Table(box=None, pad_edge=False, header_style="")
    for index, name in enumerate(listing.columns):
        side = "right" if listing.is_numeric(index) else "left"
        table.add_column(Text(one_line(name)), justify=side, overflow="fold")  # type: ignore[arg-type]
    headings = iter([row[0] for row in listing.rows if len(row) == 1])
    for row in listing.rows:
        cells = [one_line(cell).replace(mark, "") for cell in row]
        table.add_row(*map(Text, cells if len(row) > 1 else [mark]))
    out = io.StringIO()
    Console(file=out, width=WIDTH, color_system=None, force_jupyter=False).print(table)
    return "\n".join(
        "\n" + _wrapped(next(headings), "  ") if line.strip() == mark else line.rstrip()
        for line in out.getvalue().splitlines()
    )


def digits(value: float | None, count: int = 4) -> str:
    """A number to ``count`` significant digits, or a dash for none.

    >>> digits(0.0795), digits(4.5937e-16, 3), digits(12345.6), digits(float("nan"))
    ('0.07950', '4.59e-16', '12,346', '-')
    """
    if value is None or math.isnan(value):
        return "-"
    if value == 0 or 10 ** (count - 1) <= abs(value) < 1e13:
        return f"{value:,.0f}"
    return f"{value:#.{count}g}".replace(".e", "e").rstrip(".")


def counted(count: int, noun: str, plural: str = "") -> str:
    """Such as "1 cell" or "10,000 cells"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def standing_text(standing: str, assumption: str) -> str:
    """Such as "theorem (independent rows)"."""
    return f"{standing} ({assumption})" if assumption else standing
