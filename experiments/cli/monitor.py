"""``mixcover monitor``."""

import sys
from pathlib import Path

from typer import Option

from .common import quiet, show
from .options import (
    All,
    Beta,
    Column,
    Delta,
    Header,
    Horizon,
    Json,
    Minus,
    Overwrite,
    Window,
    Within,
    argument,
    count,
)


def monitor(
    file: str = argument("FILE"),
    column: Column = None,
    minus: Minus = None,
    by: list[str] | None = Option(
        None,
        metavar="COLUMN",
        help="In a table of stacked series, the column of their labels. "
        "--column and --minus then each name one series. Repeatable.",
    ),
    header: Header = None,
    against: float | None = Option(
        None,
        metavar="VALUE",
        help="Find the first row after which the band leaves out this value. "
        "With --minus it is 0 by default.",
    ),
    planned: int = Option(
        "1000",
        parser=count,
        metavar="N",
        help="Tune the band for N rows. It holds before and after "
        "that too. Choose N before you look.",
    ),
    delta: Delta = 0.05,
    horizon: Horizon = None,
    window: Window = None,
    beta: Beta = None,
    limits: Within = None,
    bound: str | None = Option(
        None,
        metavar="NAME",
        help="The band: anytime, anytime-betting, anytime-auto or "
        "FILE.py:FUNC. By default it is a theorem, if what you assert allows one.",
    ),
    outputs: list[Path] | None = Option(
        None,
        "--output",
        "-o",
        "--report",
        metavar="FILE",
        help="Save the page (.html), the figure "
        "(.pdf, .png, .svg) or the band at every row (.csv). Repeatable.",
    ),
    overwrite: Overwrite = False,
    full: All = False,
    as_json: Json = False,
) -> None:
    """Watch a series with a band that holds after every row.

    FILE has a row for each time. It is CSV, text, xlsx, Parquet or npy, or - for standard input.
    Append new rows to it, and run the same command again, as often as you like.
    """
    from ..monitoring.analysis import monitor
    from ..output.atomic import spare

    spare([file], *outputs or ())
    with quiet():
        result = monitor(
            file, column=column, minus=minus, by=by, header=header, against=against,
            planned=planned, delta=delta, horizon=horizon, window=window, beta=beta, range=limits,
            bound=bound,
        )  # fmt: skip
    show(result, as_json, full)
    for path in outputs or ():
        result.save(path, overwrite=overwrite)
        print(f"Saved {path}", file=sys.stderr)
