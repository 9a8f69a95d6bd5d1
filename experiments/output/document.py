"""What every command shows a person: words, tables and figures, in one form for every medium."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_NUMERIC = re.compile(r"[-+<>~*]? ?(\d|inf\b)|-?$")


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


Element = str | Heading | Listing | Code | Picture
"""All text is plain: each medium escapes it. In a paragraph, lines that start "- " are a list."""
Document = list[Element]
"""The answer first, in words; then the tables behind it."""


def one_line(text: str) -> str:
    """``text`` with a space for each control character."""
    return _CONTROL.sub(" ", text)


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


def bullets(sentences: Iterable[str]) -> Document:
    """A list, or nothing if there is nothing to say."""
    text = "\n".join(f"- {sentence}" for sentence in sentences)
    return [text] if text else []


def by_standing(columns: Sequence[str], rows: Iterable[tuple[Any, Sequence[str]]]) -> Listing:
    """Each interval's name and cells, under a heading with its standing and assumption."""
    groups: dict[str, list[list[str]]] = {}
    for interval, cells in rows:
        heading = standing_text(interval.standing, interval.assumption)
        groups.setdefault(heading, []).append([f"  {interval.name}", *cells])
    return Listing(columns, [row for text, group in groups.items() for row in ([text], *group)])
