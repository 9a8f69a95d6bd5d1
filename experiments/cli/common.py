"""Options and output that commands share."""

import contextlib
import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of words and tables.")]
All = Annotated[bool, typer.Option("--all", help="Print every table and note, not the short form.")]
Page = Annotated[Path | None, typer.Option("--report", metavar="F.html", help="Write a page.")]
Delta = Annotated[float, typer.Option(help="The two-sided miss probability.")]
Beta = Annotated[
    str | None,
    typer.Option(
        help="You assert this mixing rate. exp:0.35 is exp(-0.35 a); "
        "poly:2 is a^-2; exp:0.35,4 has a factor of 4."
    ),
]
Window = Annotated[
    int | None, typer.Option(help="You assert that rows this far apart are independent.")
]
Tau = Annotated[float | None, typer.Option(help="You assert this autocorrelation time.")]
Gap = Annotated[int | None, typer.Option(help="Rows dropped after training on this series.")]
Within = Annotated[
    tuple[float, float] | None,
    typer.Option("--range", metavar="LOW HIGH", help="You assert that no value can leave it."),
]
Bounds = Annotated[
    list[str] | None,
    typer.Option(
        "--bound", help='Add a bound: a name, FILE.py:FUNC, or {name="blocking", block_length=25}.'
    ),
]
Header = Annotated[
    bool | None,
    typer.Option("--header/--no-header", help="Whether the table opens with its columns' names."),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace what the output holds.")]


def show(result: Any, as_json: bool, full: bool) -> None:
    """Print a ``Printable`` that has ``to_dict``."""
    from ..output.printable import plain_data

    if as_json:
        print(json.dumps(plain_data(result.to_dict()), indent=2))
    else:
        print(result.full_text() if full else result)


def save_page(result: Any, path: Path | None, overwrite: bool) -> None:
    if path is not None:
        result.save_html(path, overwrite=overwrite)
        print(f"Saved {path}", file=sys.stderr)


def quiet() -> contextlib.AbstractContextManager[Any]:
    """While a user's code runs, what it prints goes to stderr: it is not the result."""
    return contextlib.redirect_stdout(sys.stderr)


def count(text: str) -> int:
    """A whole number as people type it: 1000000, 1_000_000 or 1e6."""
    with contextlib.suppress(ValueError):
        return int(text)
    with contextlib.suppress(ValueError):
        if "e" in text.lower() and float(text).is_integer():
            return int(float(text))
    raise typer.BadParameter(f"{text!r} is not a whole number such as 2000 or 1e6")
