"""``mixcover select``."""

import json
import sys
from pathlib import Path
from typing import Any

import typer
from typer import Argument, Option

from .common import (
    All,
    Beta,
    Bounds,
    Delta,
    Gap,
    Header,
    Json,
    Overwrite,
    Page,
    Tau,
    Window,
    Within,
    quiet,
    save_page,
    show,
)


def select(
    file: str = Argument(..., help="Losses: time down the rows, a column for each candidate."),
    baseline: str = Option(..., metavar="COLUMN", help="The candidate to beat."),
    test: str | None = Option(None, metavar="FILE", help="Later losses of winner and baseline."),
    by: list[str] | None = Option(None, metavar="COLUMN", help="It names a panel's series."),
    higher_is_better: bool = Option(False, "--higher-is-better", help="The values are scores."),
    actual: str | None = Option(None, metavar="COLUMN", help="Outcomes: the rest are forecasts."),
    loss: str | None = Option(None, help="With --actual: absolute, squared or FILE.py:FUNC."),
    header: Header = None,
    horizon: str | None = Option(None, help="The rows, or the time (5D), that a label spans."),
    gap: Gap = None,
    delta: Delta = 0.05,
    window: Window = None,
    beta: Beta = None,
    tau: Tau = None,
    within: Within = None,
    ignore: list[str] | None = Option(None, metavar="COLUMN", help="This column is no candidate."),
    bounds: Bounds = None,
    seed: int = Option(0, help="For the rotations that share out delta."),
    units: str | None = Option(None, help="The units of the loss."),
    provenance: Path | None = Option(None, metavar="FILE.json", help="Your notes, for the record."),
    output: Path | None = Option(None, "--output", "-o", help="Save the record, as netCDF."),
    report: Page = None,
    overwrite: Overwrite = False,
    full: All = False,
    as_json: Json = False,
) -> None:
    """Which candidate has the lowest loss, and does it really beat the baseline?

    The table has a column for each candidate, or is long: a time, a label and a loss in each row.
    """
    from ..output.atomic import spare
    from ..selection.analysis import select

    spare([file, test, provenance], output, report)
    if file == test == "-":
        raise typer.BadParameter("only one block can come from standard input")
    with quiet():
        result = select(
            file, baseline, test=test, horizon=horizon, gap=gap, delta=delta, window=window,
            beta=beta, tau=tau, range=within, bounds=bounds or (), units=units, ignore=ignore,
            by=by, higher_is_better=higher_is_better, actual=actual, loss=loss, header=header,
            seed=seed, provenance=None if provenance is None else _notes(provenance),
        )  # fmt: skip
    if output is not None:
        result.save(output, overwrite=overwrite)
        print(f"Saved {output}", file=sys.stderr)
    show(result, as_json, full)
    save_page(result, report, overwrite)


def _notes(path: Path) -> Any:
    from ...generators.checks import InputError

    try:
        if path.stat().st_size > 2**27:
            raise ValueError("it is over the limit of 128 MiB")
        return json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"cannot read {path} as JSON: {error}") from None
