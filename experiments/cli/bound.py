"""``mixcover bound``."""

from typing import Annotated, Any

import typer

from .common import Delta, Json, count, quiet, show


def bound(
    n: Annotated[
        int | None, typer.Option("--n", "-n", parser=count, metavar="N", help="Rows.")
    ] = None,
    half_width: Annotated[
        float | None, typer.Option(help="In place of --n: how many rows does this half-width need?")
    ] = None,
    delta: Delta = 0.05,
    beta: Annotated[
        str | None,
        typer.Option(
            help="exp:0.35 is exp(-0.35 a); poly:2 is a^-2; exp:0.35,4 has a factor of 4."
        ),
    ] = None,
    window: Annotated[int | None, typer.Option(help="Rows this far apart are independent.")] = None,
    tau: Annotated[float | None, typer.Option(help="The integrated autocorrelation time.")] = None,
    spectral: Annotated[float | None, typer.Option(help="The spectral norm of the chain.")] = None,
    horizon: Annotated[
        int | None, typer.Option(help="Rows until a loss is known (martingale).")
    ] = None,
    candidates: Annotated[
        int, typer.Option(parser=count, metavar="M", help="Hold for so many models at once.")
    ] = 1,
    vc_dimension: Annotated[int | None, typer.Option(help="Hold over an infinite class.")] = None,
    gap: Annotated[
        int | None, typer.Option(help="Rows dropped after training on this series.")
    ] = None,
    mean: Annotated[
        float | None, typer.Option(help="The mean loss of all rows: gives intervals.")
    ] = None,
    block_length: Annotated[int | None, typer.Option(help="Default: the best one.")] = None,
    estimated: Annotated[
        list[str] | None, typer.Option(metavar="FACT", help="This fact is an estimate, not known.")
    ] = None,
    own: Annotated[
        list[str] | None,
        typer.Option("--bound", metavar="FILE.py:FUNC", help="Add your own bound."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Every bound that the given facts allow, for losses in [0, 1]."""
    from ..calculator import calculate
    from ..rows_needed import rows_needed

    if (n is None) == (half_width is None):
        raise typer.BadParameter("give either --n, or --half-width to ask for the rows needed")
    given: dict[str, Any] = {
        "delta": delta, "beta": beta, "window": window, "tau": tau, "spectral": spectral,
        "horizon": horizon, "candidates": candidates, "vc_dimension": vc_dimension, "gap": gap,
        "mean": mean, "block_length": block_length, "estimated": estimated or (),
    }  # fmt: skip
    with quiet():
        if own:
            from ..specs import build_bound
            from ..user_code import Files

            given["bounds"] = [build_bound(reference, {}, Files()) for reference in own]
        result = rows_needed(half_width or 0, **given) if n is None else calculate(n, **given)
    show(result, as_json)
