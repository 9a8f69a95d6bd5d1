"""What every command shows a person: words, tables and figures, in one form for every medium."""

import decimal
import itertools
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_NUMERIC = re.compile(r"[-+<>~*]? ?(\d|inf\b)|-?$")


Tone = Literal["settled", "open", "alarm"]
"""Whether the question has its answer, stays open, or met something that is wrong."""


@dataclass(frozen=True)
class Title:
    """What a page is about, and what ``kind`` of page it is. A terminal has the command instead."""

    text: str
    kind: str


@dataclass(frozen=True)
class Verdict:
    """The answer in a sentence or two, and a paragraph of the ``grounds`` for it."""

    answer: str
    grounds: str
    tone: Tone


@dataclass(frozen=True)
class Heading:
    text: str


class Alarm(str):
    """A cell of a table that a page makes stand out."""


@dataclass(frozen=True)
class Listing:
    """A table of text. A row with one cell is a heading for the rows below it."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]

    def is_numeric(self, column: int) -> bool:
        cells = [row[column] for row in self.rows if len(row) > 1]
        return 2 * sum(bool(_NUMERIC.match(cell)) for cell in cells) > len(cells)

    def keeping(self, shown: Sequence[bool]) -> "Listing":
        """Only the columns that are ``shown``."""
        columns, *rows = (
            list(itertools.compress(row, shown)) if len(row) > 1 else row
            for row in (self.columns, *self.rows)
        )
        return Listing(columns, rows)


@dataclass(frozen=True)
class Code:
    """Text to copy, such as a command or a file. Its lines are never wrapped."""

    text: str


@dataclass(frozen=True)
class Picture:
    """A figure, drawn only for a page or a notebook. ``draw`` is given a fresh Axes."""

    draw: Callable[["Axes"], object]
    caption: str


@dataclass(frozen=True)
class Detail:
    """What the short form leaves out. It must not change the meaning of the answer.

    With a ``heading`` it is a section, which a notebook folds. If ``elements`` is a generator, the
    short form does not pay for making them.
    """

    elements: Iterable["Element"]
    heading: str = ""


@dataclass(frozen=True)
class Brief:
    """What the short form alone has, in place of some ``Detail``."""

    elements: Iterable["Element"]


Content = str | Title | Verdict | Heading | Listing | Code | Picture
"""All text is plain: each medium escapes it. In a paragraph, lines that start "- " are a list."""
Element = Content | Detail | Brief
Document = list[Element]
"""A title, then the answer in words, then the tables behind it."""


def contents(elements: Iterable[Element], *, full: bool) -> Iterator[Content]:
    """The full form or the short one, in order."""
    for element in elements:
        if not isinstance(element, Detail | Brief):
            yield element
        elif isinstance(element, Detail) == full:
            if isinstance(element, Detail) and element.heading:
                yield Heading(element.heading)
            yield from contents(element.elements, full=full)


def more(what: str) -> Brief:
    """The last line of a short form."""
    return Brief([f"For {what}, add --all (.full_text() in Python)."])


def remarks(sentences: Iterable[str], heading: str = "Data and remarks") -> Document:
    """A list that every form has, though the short one spares its heading."""
    listed = bullets(sentences)
    return [Detail([Heading(heading)]), *listed] if listed else []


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


def resolved_to(step: float, value: float | None) -> str:
    """Four significant digits, or as many more as it takes to show two of ``step``.

    >>> resolved_to(0.03, 0.39812), resolved_to(0.2, 100_005.0904)
    ('0.3981', '100,005.09')
    """
    if not (value and math.isfinite(value) and 0 < step < math.inf):
        return digits(value)
    power = math.floor(math.log10(abs(value)))
    count = min(max(4, power - math.floor(math.log10(step)) + 2), 15)
    return f"{value:,.{max(count - 1 - power, 0)}f}" if 3 <= power < 13 else digits(value, count)


def as_given(value: float) -> str:
    """A number of the user's, with no digit lost.

    >>> as_given(0.5), as_given(1e6), as_given(0.1 + 0.2)
    ('0.5', '1,000,000', '0.30000000000000004')
    """
    return f"{float(value):z,}".removesuffix(".0")


def clear_of(
    marks: Iterable[float], value: float, usual: str, rounding: str = decimal.ROUND_HALF_EVEN
) -> str:
    """The ``usual`` spelling of ``value``, with more digits if it would reach or cross a mark.

    >>> clear_of([0.5], 0.500031, "0.5000"), clear_of([0.5], 0.5312, "0.53")
    ('0.50003', '0.53')
    """
    if not math.isfinite(value):
        return usual
    marks = [float(mark) for mark in marks]

    def sides(number: float) -> list[tuple[bool, bool]]:
        return [(number < mark, number > mark) for mark in marks]

    text, shown = usual, decimal.Decimal(usual.replace(",", ""))
    while sides(float(shown)) != sides(value):
        unit = decimal.Decimal(1).scaleb(int(shown.as_tuple().exponent) - 1)
        shown = decimal.Decimal(repr(float(value))).quantize(unit, rounding)
        text = f"{shown:,g}"
    return text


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
