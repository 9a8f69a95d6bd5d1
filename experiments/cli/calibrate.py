"""``mixcover calibrate``."""

import sys
from pathlib import Path

from typer import Argument, Option

from .common import Beta, Bounds, Delta, Json, Overwrite, Window, Within, quiet, show


def calibrate(
    file: str = Argument(..., help="CSV, text, xlsx, Parquet or npy; - is standard input."),
    column: str | None = Option(None, help="Needed if several are numeric."),
    delta: Delta = 0.05,
    horizon: int | None = Option(None, help="The rows that a label spans. Adds an overlap twin."),
    window: Window = None,
    beta: Beta = None,
    limits: Within = None,
    against: float | None = Option(None, metavar="VALUE", help="Does the mean differ from this?"),
    bounds: Bounds = None,
    seed: int = Option(0, help="One seed gives one result."),
    report: Path | None = Option(None, "--report", "-o", metavar="F.html", help="Write a page."),
    save_twins: Path | None = Option(None, metavar="F.toml", help="Write the twins as a study."),
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """How much memory has your series, and which interval can you report?"""
    from ..calibration.analysis import calibrate
    from ..output.atomic import spare

    spare([file], report, save_twins)
    with quiet():
        result = calibrate(
            file, column=column, delta=delta, horizon=horizon, window=window, beta=beta,
            range=limits, against=against, bounds=bounds or (), seed=seed,
        )  # fmt: skip
    show(result, as_json)
    for path, save in ((report, result.save_html), (save_twins, result.save_twins)):
        if path is not None:
            save(path, overwrite=overwrite)
            print(f"Saved {path}", file=sys.stderr)
