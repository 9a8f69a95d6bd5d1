"""``mixcover report``."""

import sys
from pathlib import Path

import typer
from typer import Argument, Option

from .common import Overwrite


def report(
    result: Path = Argument(..., help="A saved result."),
    output: Path | None = Option(
        None,
        "--output",
        "-o",
        help="The page (.html), a table (.csv, .md, .tex) or the study file (.toml). "
        "Default: RESULT.html, here, unless --figures is given.",
    ),
    table: str = Option("results", help="The table: results or measures."),
    figures: Path | None = Option(None, metavar="DIR", help="Save each figure in this folder."),
    figure_format: str | None = Option(
        None, "--format", help="Of the figures: pdf (default), svg or png."
    ),
    overwrite: Overwrite = False,
) -> None:
    """Turn a saved result into a self-contained page, figures or a table."""
    from ..reports.report import report

    if figure_format and figures is None:
        raise typer.BadParameter("--format goes with --figures DIR. For -o, the extension decides")
    found = report(result)
    form = figure_format or "pdf"
    saved = found.save_figures(figures, form, overwrite=overwrite) if figures else []
    if output or figures is None:
        saved.append(output or Path(f"{result.stem}.html"))
        found.save(saved[-1], table=table, overwrite=overwrite)
    print(*(f"Saved {path}" for path in saved), sep="\n", file=sys.stderr)
