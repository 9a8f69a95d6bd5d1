"""A document as plain text."""

import io
import textwrap
from typing import Literal

from .document import Code, Document, Heading, Listing, Picture, Title, Verdict, contents, one_line

WIDTH = 100
_LONGEST_WORD = 40  # that a table never breaks


def _wrapped(text: str, indent: str = "") -> str:
    lines = []
    for line in map(one_line, text.split("\n")):
        hanging = indent or ("  " if line.startswith("- ") else "")
        lines.append(textwrap.fill(line, WIDTH, subsequent_indent=hanging, break_on_hyphens=False))
    return "\n".join(lines)


def printed(document: Document, *, full: bool) -> str:
    shown = contents(document, full=full)
    return "\n\n".join(as_text(each) for each in shown if not isinstance(each, Picture | Title))


def as_text(element: str | Verdict | Heading | Listing | Code) -> str:
    if isinstance(element, Verdict):
        return _wrapped(f"{element.answer}\n{element.grounds}".strip())
    if isinstance(element, str):
        return _wrapped(element)
    if isinstance(element, Heading):
        return _wrapped(element.text) + "\n" + "-" * min(len(element.text), WIDTH)
    if isinstance(element, Code):
        lines = element.text.expandtabs().splitlines()
        return "\n".join(f"    {one_line(line)}".rstrip() for line in lines)
    return _table_as_text(element)


def _table_as_text(listing: Listing) -> str:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    # Rich has no spanning rows, so each heading is left as a marked row and put in afterwards.
    mark, table = "\u2063", Table(box=None, pad_edge=False, header_style="")
    # A table with too many columns runs past the width, since a broken number would be misread.
    full = [row for row in (listing.columns, *listing.rows) if len(row) == len(listing.columns)]
    words = (" ".join(column).split() for column in zip(*full, strict=True))
    least = [min(max(map(len, each), default=0), _LONGEST_WORD) for each in words]
    width = max(WIDTH, sum(least) + 2 * (len(least) - 1))
    for index, name in enumerate(listing.columns):
        side: Literal["left", "right"] = "right" if listing.is_numeric(index) else "left"
        table.add_column(
            Text(one_line(name)), justify=side, overflow="fold", min_width=least[index]
        )
    headings = iter([row[0] for row in listing.rows if len(row) == 1])
    for row in listing.rows:
        cells = [one_line(cell).replace(mark, "") for cell in row]
        table.add_row(*map(Text, cells if len(row) > 1 else [mark]))
    out = io.StringIO()
    Console(file=out, width=width, color_system=None, force_jupyter=False).print(table, crop=False)
    return "\n".join(
        "\n" + _wrapped(next(headings), "  ") if line.strip() == mark else line.rstrip()
        for line in out.getvalue().splitlines()
    )
