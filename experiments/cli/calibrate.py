"""``mixcover calibrate``."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, cast

from typer import Argument, Option

from .common import All, Beta, Bounds, Header, Json, Overwrite, Window, Within, quiet, show

if TYPE_CHECKING:
    from ...sims.bounds.facts import Side


def calibrate(
    file: str = Argument(..., help="CSV, text, xlsx, Parquet or npy; - is standard input."),
    column: str | None = Option(None, help="Needed if several are numeric."),
    minus: str | None = Option(None, metavar="COLUMN", help="Take this from it, row by row."),
    by: list[str] | None = Option(None, metavar="COLUMN", help="Tells apart series, or chains."),
    header: Header = None,
    statistic: str = Option("mean", help="Or sharpe, variance, quantile:0.05."),
    periods: float | None = Option(None, help="The rows in a year, to annualise a Sharpe ratio."),
    delta: float = Option(0.05, help="The miss probability."),
    side: str = Option("both", help="Or upper, or lower: one limit, with all of delta."),
    horizon: str | None = Option(None, help="The rows, or the time (5D), that a label spans."),
    window: Window = None,
    beta: Beta = None,
    limits: Within = None,
    against: float | None = Option(None, metavar="VALUE", help="Test this value, with a p-value."),
    bounds: Bounds = None,
    seed: int = Option(0, help="One seed gives one result."),
    report: Path | None = Option(None, "--report", "-o", metavar="F.html", help="Write a page."),
    save_twins: Path | None = Option(None, metavar="F.toml", help="Write the twins as a study."),
    overwrite: Overwrite = False,
    full: All = False,
    as_json: Json = False,
) -> None:
    """How much memory has your series, and which interval can you report?"""
    from ..calibration.analysis import calibrate
    from ..output.atomic import spare

    spare([file], report, save_twins)
    with quiet():
        result = calibrate(
            file, column=column, minus=minus, by=by, header=header, statistic=statistic,
            periods=periods, delta=delta, side=cast("Side", side), horizon=horizon, window=window,
            beta=beta, range=limits, against=against, bounds=bounds or (), seed=seed,
        )  # fmt: skip
    show(result, as_json, full)
    for path, save in ((report, result.save_html), (save_twins, result.save_twins)):
        if path is not None:
            save(path, overwrite=overwrite)
            print(f"Saved {path}", file=sys.stderr)
