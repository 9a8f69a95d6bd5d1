"""``mixcover report``."""

import sys
from pathlib import Path

import typer
from typer import Option

from .common import save_page, show
from .options import All, Overwrite, argument


def report(
    result: Path = argument("RESULT"),
    output: Path | None = Option(
        None,
        "--output",
        "-o",
        metavar="FILE",
        help="Save the page (.html), a table (.csv, .md, .tex) or the study file (.toml). "
        "Default: RESULT.html, here, unless --figures is given.",
    ),
    table: str = Option(
        "results", metavar="NAME", help="The table that -o saves: results or measures."
    ),
    rows: list[str] | None = Option(
        None,
        metavar="DIM",
        help="Make a table of methods by designs, with this dimension down its "
        "rows: bound (the default), process, n, delta or shift. Repeatable.",
    ),
    columns: list[str] | None = Option(
        None,
        metavar="DIM",
        help="The dimension across that table's columns. Default: process and n. Repeatable.",
    ),
    values: list[str] | None = Option(
        None,
        metavar="NAME",
        help="What that table shows: coverage (the default), size, power, "
        "adjusted_power, or a variable such as half_width. Repeatable.",
    ),
    shift: list[float] | None = Option(
        None,
        metavar="X",
        help="The distance from the truth at which that table gives power. The "
        "study needs keep = true. Repeatable.",
    ),
    figures: Path | None = Option(None, metavar="DIR", help="Save each figure in this folder."),
    figure_format: str | None = Option(
        None,
        "--format",
        metavar="F",
        help="The format of those figures: pdf (the default), svg or png.",
    ),
    overwrite: Overwrite = False,
    full: All = False,
) -> None:
    """Turn a saved result into a page, figures or a table.

    RESULT is the file that mixcover run saved, or the record that mixcover select -o saved.
    """
    from ..output.atomic import resolved, spare
    from ..reports.report import Report
    from ..reports.summary import summary
    from ..results.access import whole_grid
    from ..results.storage import load
    from ..selection.record import Selection

    if figure_format and figures is None:
        raise typer.BadParameter("--format goes with --figures DIR. For -o, the extension decides")
    if "selection" in (dataset := load(result)).attrs:
        if figures or rows or columns or values:
            raise typer.BadParameter("the record of a selection makes a page, and nothing else")
        spare([result], page := output or Path(f"{result.stem}.html"))
        show(selection := Selection(dataset), False, full)
        return save_page(selection, page, overwrite)
    found = Report(whole_grid(dataset), resolved(result))
    if layout := {
        k: v for k, v in {"rows": rows, "columns": columns, "values": values}.items() if v
    }:
        if figures or table != "results":
            raise typer.BadParameter("--rows, --columns and --values make one table, and no more")
        spare([result], output)
        crossed = found.table(**layout, shifts=shift)
        if output is None:
            return print(crossed)
        crossed.save(output, overwrite=overwrite)
        return print(f"Saved {output}", file=sys.stderr)
    form = figure_format or "pdf"
    saved = found.save_figures(figures, form, overwrite=overwrite) if figures else []
    if output or figures is None:
        saved.append(output or Path(f"{result.stem}.html"))
        found.save(saved[-1], table=table, overwrite=overwrite)
    if full or any(path.suffix.lower() == ".html" for path in saved):
        show(summary(found.dataset), False, full)
    print(*(f"Saved {path}" for path in saved), sep="\n", file=sys.stderr)
