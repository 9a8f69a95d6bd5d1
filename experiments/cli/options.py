"""How a command's help is laid out, and the options that commands share."""

import contextlib
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option
from typer.core import TyperCommand


class Command(TyperCommand):
    """Its usage line has ``FILE`` where Typer would write ``{FILE}``."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [piece.strip("{}") for piece in super().collect_usage_pieces(ctx)]


def argument(name: str, default: Any = ...) -> Any:
    """An argument that the command's docstring explains, as Typer would show its Python type."""
    return typer.Argument(default, metavar=name, hidden=True)


def count(text: str) -> int:
    """A whole number as people type it: 1000000, 1_000_000 or 1e6."""
    with contextlib.suppress(ValueError):
        return int(text)
    with contextlib.suppress(ValueError):
        if "e" in text.lower() and float(text).is_integer():
            return int(float(text))
    raise typer.BadParameter(f"{text!r} is not a whole number such as 2000 or 1e6")


Column = Annotated[
    str | None, Option(metavar="COLUMN", help="The column to analyse, if several are numeric.")
]
Minus = Annotated[
    str | None,
    Option(metavar="COLUMN", help="Subtract this column, row by row, to compare two models."),
]
Header = Annotated[
    bool | None,
    Option(
        "--header/--no-header",
        help="Whether the first line names the columns. By default this is inferred.",
    ),
]
Delta = Annotated[
    float, Option(metavar="D", help="The probability of a miss. 0.05 gives 95% confidence.")
]
Side = Annotated[
    str,
    Option(
        "--side",
        metavar="SIDE",
        help="both, for an interval; upper, to claim only that the truth is at most the high end; "
        "or lower, to claim only that it is at least the low end.",
    ),
]
Horizon = Annotated[
    str | None,
    Option(
        metavar="H",
        help="You assert that each loss is known H rows after its prediction, as for overlapping "
        "labels. With dates, H may be a time, such as 5D or 2h.",
    ),
]
Window = Annotated[
    int | None,
    Option(metavar="W", help="You assert that rows W or more apart are independent."),
]
Beta = Annotated[
    str | None,
    Option(
        metavar="RATE",
        help="You assert a bound on the mixing coefficient beta(a) at lag a. exp:0.35 is "
        "exp(-0.35 a), exp:0.35,4 is 4 times that, and poly:2 is a^-2.",
    ),
]
Tau = Annotated[
    float | None, Option(metavar="T", help="You assert this integrated autocorrelation time.")
]
Gap = Annotated[
    int | None,
    Option(metavar="G", help="The models were trained on this series, and G rows then dropped."),
]
Within = Annotated[
    tuple[float, float] | None,
    Option(
        "--range",
        metavar="LOW HIGH",
        help="You assert that no value can ever leave this range. Theorems need one.",
    ),
]
Bounds = Annotated[
    list[str] | None,
    Option(
        "--bound",
        metavar="BOUND",
        help="Add a bound: a name from mixcover bound --list, FILE.py:FUNC, or a table such as "
        """'{name="blocking", block_length=25}'. Repeatable.""",
    ),
]
Seed = Annotated[
    int, Option(metavar="S", help="The seed of the simulations. The same seed repeats a result.")
]
Page = Annotated[
    Path | None,
    Option("--report", metavar="FILE.html", help="Save the full answer as a page to send."),
]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace an output file, even one that you wrote or edited.")
]
All = Annotated[bool, Option("--all", help="Print every table and note, not the short form.")]
Json = Annotated[bool, Option("--json", help="Print JSON instead of words and tables.")]
