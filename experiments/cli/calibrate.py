"""``mixcover calibrate``."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from .common import Delta, Json, show


def calibrate(
    file: Annotated[
        str, typer.Argument(help="CSV, text, xlsx, Parquet or npy; - is standard input.")
    ],
    column: Annotated[str | None, typer.Option(help="Needed if several are numeric.")] = None,
    delta: Delta = 0.05,
    horizon: Annotated[
        int | None, typer.Option(help="The rows that each label spans. Adds an overlap twin.")
    ] = None,
    window: Annotated[
        int | None, typer.Option(help="You assert that rows this far apart are independent.")
    ] = None,
    beta: Annotated[
        str | None, typer.Option(help="You assert this mixing rate: exp:0.35 is exp(-0.35 a).")
    ] = None,
    limits: Annotated[
        tuple[float, float] | None,
        typer.Option("--range", metavar="LOW HIGH", help="You assert that no value can leave it."),
    ] = None,
    against: Annotated[
        float | None, typer.Option(metavar="VALUE", help="Does the mean differ from this?")
    ] = None,
    seed: Annotated[int, typer.Option(help="One seed gives one result.")] = 0,
    report: Annotated[
        Path | None,
        typer.Option("--report", "-o", metavar="F.html", help="Write a page with figures."),
    ] = None,
    save_twins: Annotated[
        Path | None, typer.Option(metavar="F.toml", help="Write the twins as a study.")
    ] = None,
    as_json: Json = False,
) -> None:
    """How much memory has your series, and which interval can you report?"""
    from ..calibration import calibrate
    from ..saving import resolved, writable

    outputs = [writable(path) for path in (report, save_twins) if path is not None]
    if len({resolved(file), *outputs}) <= len(outputs):
        raise typer.BadParameter("the data, the report and the twins each need their own file")
    result = calibrate(
        file, column=column, delta=delta, horizon=horizon, window=window, beta=beta, range=limits,
        against=against, seed=seed,
    )  # fmt: skip
    show(result, as_json)
    for path, save in ((report, result.save_html), (save_twins, result.save_twins)):
        if path is not None:
            save(path)
            print(f"Saved {path}", file=sys.stderr)
