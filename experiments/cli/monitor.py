"""``mixcover monitor``."""

import sys
from pathlib import Path

from typer import Argument, Option

from .common import All, Beta, Delta, Header, Json, Overwrite, Window, Within, count, quiet, show


def monitor(
    file: str = Argument(..., help="CSV, text, xlsx, Parquet or npy; - is standard input."),
    column: str | None = Option(None, help="Needed if several are numeric."),
    minus: str | None = Option(None, metavar="COLUMN", help="Take this from it, row by row."),
    by: list[str] | None = Option(None, metavar="COLUMN", help="Lets those two name its labels."),
    header: Header = None,
    against: float | None = Option(None, metavar="VALUE", help="When does the band leave it out?"),
    planned: int = Option(
        "1000", parser=count, metavar="N", help="Tune the band for this row. Fix it in advance."
    ),
    delta: Delta = 0.05,
    horizon: str | None = Option(None, help="You assert that a label is known this many rows on."),
    window: Window = None,
    beta: Beta = None,
    limits: Within = None,
    bound: str | None = Option(None, help="anytime, anytime-betting or anytime-auto."),
    outputs: list[Path] | None = Option(
        None, "--output", "-o", help="The page (.html), figure (.pdf, .png, .svg) or band (.csv)."
    ),
    overwrite: Overwrite = False,
    full: All = False,
    as_json: Json = False,
) -> None:
    """Watch a series with a band that holds after every row."""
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
