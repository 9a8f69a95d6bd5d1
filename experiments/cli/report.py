"""``mixcover report``."""

import sys
from pathlib import Path
from typing import Annotated

import typer


def report(
    result: Annotated[Path, typer.Argument(help="A saved result.")],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="The page (.html), a table (.csv, .md, .tex) or the study file (.toml). "
            "Default: RESULT.html, here, unless --figures is given.",
        ),
    ] = None,
    table: Annotated[str, typer.Option(help="The table: results or measures.")] = "results",
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save each figure in this folder.")
    ] = None,
    figure_format: Annotated[
        str | None, typer.Option("--format", help="Of the figures: pdf (default), svg or png.")
    ] = None,
) -> None:
    """Turn a saved result into a self-contained page, figures or a table."""
    from ..report import report

    if figure_format and figures is None:
        raise typer.BadParameter("--format goes with --figures DIR. For -o, the extension decides")
    found = report(result)
    saved = [] if figures is None else found.save_figures(figures, figure_format or "pdf")
    if output or figures is None:
        saved.append(output or Path(f"{result.stem}.html"))
        found.save(saved[-1], table=table)
    print(*(f"Saved {path}" for path in saved), sep="\n", file=sys.stderr)
