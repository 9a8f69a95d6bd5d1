"""``mixcover calibrate``."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, cast

from typer import Option

from .common import quiet, show
from .options import (
    All,
    Beta,
    Bounds,
    Column,
    Delta,
    Header,
    Horizon,
    Json,
    Minus,
    Overwrite,
    Seed,
    Side,
    Window,
    Within,
    argument,
)

if TYPE_CHECKING:
    from ...sims.bounds import facts


def calibrate(
    file: str = argument("FILE"),
    column: Column = None,
    minus: Minus = None,
    by: list[str] | None = Option(
        None,
        metavar="COLUMN",
        help="The column whose labels tell apart the series of a panel, or "
        "the chains of a sampler. Repeatable.",
    ),
    header: Header = None,
    statistic: str = Option(
        "mean",
        metavar="NAME",
        help="What the interval is for: mean, sharpe, variance, or a "
        "quantile such as quantile:0.05.",
    ),
    periods: float | None = Option(
        None, metavar="P", help="The rows in a year, to annualise a Sharpe ratio."
    ),
    delta: Delta = 0.05,
    side: Side = "both",
    horizon: Horizon = None,
    window: Window = None,
    beta: Beta = None,
    limits: Within = None,
    against: float | None = Option(
        None,
        metavar="VALUE",
        help="Test this value, with a p-value. With --minus it is 0 by default.",
    ),
    bounds: Bounds = None,
    seed: Seed = 0,
    report: Path | None = Option(
        None, "--report", "-o", metavar="FILE.html", help="Save the full answer as a page to send."
    ),
    save_twins: Path | None = Option(
        None, metavar="FILE.toml", help="Save the twins as a study, which mixcover run repeats."
    ),
    overwrite: Overwrite = False,
    full: All = False,
    as_json: Json = False,
) -> None:
    """Which interval can you report from your series?

    FILE has a row for each time. It is CSV, text, xlsx, Parquet or npy, or - for standard input.
    The interval is checked on twins: processes that are fitted to the series, and resemble it.
    """
    from ..calibration.analysis import calibrate
    from ..output.atomic import spare

    spare([file], report, save_twins)
    with quiet():
        result = calibrate(
            file, column=column, minus=minus, by=by, header=header, statistic=statistic,
            periods=periods, delta=delta, side=cast("facts.Side", side), horizon=horizon,
            window=window, beta=beta, range=limits, against=against, bounds=bounds or (), seed=seed,
        )  # fmt: skip
    show(result, as_json, full)
    for path, save in ((report, result.save_html), (save_twins, result.save_twins)):
        if path is not None:
            save(path, overwrite=overwrite)
            print(f"Saved {path}", file=sys.stderr)
