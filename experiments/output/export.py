"""Tables for other programs. In each format, a user's text stays text."""

import itertools
import re
import textwrap
from collections.abc import Sequence
from typing import Any

from pylatexenc.latexencode import unicode_to_latex

from .document import Listing, one_line

LONG_TABLE = 45
"""A LaTeX table of more rows than this is a longtable, which breaks across pages."""

_NARROW = 10  # characters on one line of a column's name
_FORMULA = re.compile(r"^(?=\s*[=+\-@]|[\t\r\n])")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$]")
_MATHEMATICAL = re.compile("[\u0370-\u03ff\u2190-\u22ff]")  # Greek, arrows and operators
_LATEX = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "[*"}  # or the \\ before reads them
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"}
    | {small: rf"\textsubscript{{{digit}}}" for digit, small in enumerate("₀₁₂₃₄₅₆₇₈₉")}
)


def as_csv(frame: Any) -> str:
    """A DataFrame at full precision. Text that a spreadsheet would run gets an apostrophe."""

    def inert(cell: Any) -> Any:
        return _FORMULA.sub("'", cell) if isinstance(cell, str) else cell

    texts = {
        name: frame[name].map(inert) for name in frame.select_dtypes(exclude=["number", "datetime"])
    }
    safe = frame.assign(**texts).rename(columns=inert)
    return str(safe.to_csv(index=False, lineterminator="\r\n"))


def as_markdown(listing: Listing) -> str:
    """A pipe table. It has no spanning cells, so a heading fills the first cell of its row."""
    width = len(listing.columns)

    def line(cells: Any) -> str:
        return f"| {' | '.join(cells)} |\n"

    def escaped(cells: Any) -> list[str]:
        return [_MARKDOWN.sub(r"\\\g<0>", one_line(cell).strip()) for cell in cells]

    rule = ["--:" if listing.is_numeric(column) else ":--" for column in range(width)]
    rows = [
        escaped(row) if len(row) == width else [f"**{escaped(row)[0]}**", *[""] * (width - 1)]
        for row in listing.rows
    ]
    return "".join(map(line, [escaped(listing.columns), rule, *rows]))


def _latex(text: str) -> str:
    """Other scripts stay as they are, for XeLaTeX or LuaLaTeX and a font that has them."""
    escaped = re.sub("-(?=-)", "-{}", one_line(text).translate(_LATEX))
    return _MATHEMATICAL.sub(
        lambda found: unicode_to_latex(found[0], unknown_char_warning=False), escaped
    )


def _latex_header(levels: Sequence[Sequence[str]]) -> list[str]:
    """Equal neighbours of an upper level span their columns. Long names go on several lines."""
    lines = []
    for depth, level in enumerate(levels, 1):
        keys = zip(*levels[:depth], strict=True) if depth < len(levels) else enumerate(level)
        cells, rules, at = [], [], 1
        for key, group in itertools.groupby(keys):
            span, name = len(list(group)), key[-1]
            spaced = name.replace("(", " (", 1) if len(name) > _NARROW * span else name
            parts = textwrap.wrap(
                spaced, _NARROW * span, break_long_words=False, break_on_hyphens=False
            )
            text = r"\\".join(map(_latex, parts))
            text = rf"\shortstack{{{text}}}" if len(parts) > 1 else text
            cells.append(rf"\multicolumn{{{span}}}{{c}}{{{text}}}" if span > 1 else text)
            rules += (
                [rf"\cmidrule(lr){{{at}-{at + span - 1}}}"] if name and depth < len(levels) else []
            )
            at += span
        lines.append(" & ".join(cells) + r" \\" + "".join(rules))
    return lines


def as_latex(listing: Listing, levels: Sequence[Sequence[str]] = ()) -> str:
    r"""A booktabs table to ``\input``. ``levels`` are rows of a header that has several."""
    width, long = len(listing.columns), len(listing.rows) > LONG_TABLE

    def line(row: Any) -> str:
        cells = list(map(_latex, row))
        if len(row) < width:
            return rf"\addlinespace\multicolumn{{{width}}}{{l}}{{{cells[0]}}} \\"
        return " & ".join(cells) + r" \\"

    environment = "longtable" if long else "tabular"
    sides = "".join("r" if listing.is_numeric(column) else "l" for column in range(width))
    lines = [
        rf"% Needs \usepackage{{booktabs{',longtable' if long else ''}}}",
        *([r"{\small\setlength{\tabcolsep}{3pt}%"] if levels else []),
        rf"\begin{{{environment}}}{{{sides}}}",
        r"\toprule",
        *(_latex_header(levels) or [line(listing.columns)]),
        r"\midrule" + (r"\endhead" if long else ""),
        *map(line, listing.rows),
        r"\bottomrule",
        rf"\end{{{environment}}}" + ("}" if levels else ""),
    ]
    return "\n".join(lines) + "\n"
