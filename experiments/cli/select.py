"""``mixcover select``."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from .common import Delta, Json, show


def select(
    file: Annotated[
        str, typer.Argument(help="Losses: time down the rows, a column for each candidate.")
    ],
    baseline: Annotated[str, typer.Option(metavar="COLUMN", help="The candidate to beat.")],
    test: Annotated[
        str | None, typer.Option(metavar="FILE", help="Later losses of the winner and baseline.")
    ] = None,
    horizon: Annotated[
        int | None, typer.Option(help="The label of row i uses times up to i + this.")
    ] = None,
    gap: Annotated[
        int | None, typer.Option(help="Rows dropped after training on this series.")
    ] = None,
    delta: Delta = 0.05,
    window: Annotated[
        int | None, typer.Option(help="Assert that rows this far apart are independent.")
    ] = None,
    beta: Annotated[
        str | None, typer.Option(help="Assert a mixing rate: exp:0.35 is exp(-0.35 a).")
    ] = None,
    tau: Annotated[float | None, typer.Option(help="Assert an autocorrelation time.")] = None,
    within: Annotated[
        tuple[float, float] | None,
        typer.Option("--range", metavar="LOW HIGH", help="The least and greatest possible loss."),
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="This column is no candidate.")
    ] = None,
    seed: Annotated[int, typer.Option(help="For the model confidence set.")] = 0,
    units: Annotated[str | None, typer.Option(help="The units of the loss.")] = None,
    provenance: Annotated[
        Path | None, typer.Option(metavar="FILE.json", help="Your own notes, for the record.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Save the record, as netCDF.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace what the output holds.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Which candidate has the lowest loss, and does it really beat the baseline?

    Lower is better: turn scores and returns into losses first.
    """
    from ..saving import resolved
    from ..selection.analysis import select

    inputs = [resolved(path) for path in (file, test, provenance) if path is not None]
    if output is not None and resolved(output) in inputs:
        raise typer.BadParameter("the output would replace an input file")
    if file == test == "-":
        raise typer.BadParameter("only one block can come from standard input")
    result = select(
        file, baseline, test=test, horizon=horizon, gap=gap, delta=delta, window=window, beta=beta,
        tau=tau, range=within, units=units, ignore=ignore, seed=seed,
        provenance=None if provenance is None else _notes(provenance),
    )  # fmt: skip
    if output is not None:
        result.save(output, overwrite=overwrite)
        print(f"Saved {output}", file=sys.stderr)
    show(result, as_json)


def _notes(path: Path) -> Any:
    from ...generators.checks import InputError

    try:
        if path.stat().st_size > 2**27:
            raise ValueError("it is over the limit of 128 MiB")
        return json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"cannot read {path} as JSON: {error}") from None
