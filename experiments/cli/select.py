"""``mixcover select``."""

import json
import sys
from pathlib import Path
from typing import Any

import typer
from typer import Option

from .common import quiet, refuse_page, save_page, show
from .options import (
    All,
    Beta,
    Bounds,
    Delta,
    Gap,
    Header,
    Horizon,
    Json,
    Overwrite,
    Page,
    Seed,
    Tau,
    Window,
    Within,
    argument,
)


def select(
    file: str = argument("FILE"),
    baseline: str = Option(..., metavar="COLUMN", help="The candidate to beat."),
    test: str | None = Option(
        None, metavar="FILE", help="Later rows, on which the winner is compared with the baseline."
    ),
    by: list[str] | None = Option(
        None,
        metavar="COLUMN",
        help="The column whose labels tell apart the series of a panel, such "
        "as stores. Repeatable.",
    ),
    higher_is_better: bool = Option(
        False, "--higher-is-better", help="The values are scores, such as accuracies or returns."
    ),
    actual: str | None = Option(
        None, metavar="COLUMN", help="The column of outcomes. The others are then forecasts of it."
    ),
    loss: str | None = Option(
        None,
        metavar="NAME",
        help="With --actual, how a forecast is scored: absolute (the default), "
        "squared or FILE.py:FUNC.",
    ),
    header: Header = None,
    horizon: Horizon = None,
    gap: Gap = None,
    delta: Delta = 0.05,
    window: Window = None,
    beta: Beta = None,
    tau: Tau = None,
    within: Within = None,
    ignore: list[str] | None = Option(
        None, metavar="COLUMN", help="A numeric column that is not a candidate. Repeatable."
    ),
    bounds: Bounds = None,
    seed: Seed = 0,
    units: str | None = Option(None, metavar="TEXT", help="The units of the loss, for the record."),
    provenance: Path | None = Option(
        None, metavar="FILE.json", help="Your own notes, to keep in the record."
    ),
    output: Path | None = Option(
        None,
        "--output",
        "-o",
        metavar="FILE.nc",
        help="Save the record: the losses and the findings.",
    ),
    report: Page = None,
    overwrite: Overwrite = False,
    full: All = False,
    as_json: Json = False,
) -> None:
    """Which candidate is best, and does it beat the baseline?

    FILE has a row for each time, and a column of losses for each candidate. Or it is a long table,
    with a time, a candidate's label and a loss in each row.
    """
    from ..output.atomic import spare
    from ..selection.analysis import select

    refuse_page(output, "the record", "use --report")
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
    show(result, as_json, full)
    if output is not None:
        print(f"Saved {output}", file=sys.stderr)
    save_page(result, report, overwrite)


def _notes(path: Path) -> Any:
    from ...generators.checks import InputError

    try:
        if path.stat().st_size > 2**27:
            raise ValueError("it is over the limit of 128 MiB")
        return json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"cannot read {path} as JSON: {error}") from None
