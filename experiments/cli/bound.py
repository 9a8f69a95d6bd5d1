"""``mixcover bound``."""

from typing import Any

import typer
from typer import Option

from .common import All, Beta, Bounds, Delta, Gap, Json, Tau, Window, count, quiet, show


def bound(
    n: int | None = Option(None, "--n", "-n", parser=count, metavar="N", help="Rows."),
    half_width: float | None = Option(None, help="In place of --n: the rows that this needs."),
    delta: Delta = 0.05,
    beta: Beta = None,
    window: Window = None,
    tau: Tau = None,
    spectral: float | None = Option(None, help="The spectral norm of the chain."),
    horizon: int | None = Option(None, help="Rows until a loss is known (martingale)."),
    candidates: int = Option(1, parser=count, metavar="M", help="Hold for so many models at once."),
    vc_dimension: int | None = Option(None, help="Hold over an infinite class."),
    gap: Gap = None,
    mean: float | None = Option(None, help="The mean loss of all rows: gives intervals."),
    block_length: int | None = Option(None, help="Default: the best one."),
    estimated: list[str] | None = Option(None, metavar="FACT", help="This fact is an estimate."),
    own: Bounds = None,
    full: All = False,
    as_json: Json = False,
) -> None:
    """Every bound that the given facts allow, for losses in [0, 1]."""
    from ..calculator.analysis import calculate, rows_needed

    if (n is None) == (half_width is None):
        raise typer.BadParameter("give either --n, or --half-width to ask for the rows needed")
    given: dict[str, Any] = {
        "delta": delta, "beta": beta, "window": window, "tau": tau, "spectral": spectral,
        "horizon": horizon, "candidates": candidates, "vc_dimension": vc_dimension, "gap": gap,
        "mean": mean, "block_length": block_length, "estimated": estimated, "bounds": own or (),
    }  # fmt: skip
    with quiet():
        result = rows_needed(half_width or 0, **given) if n is None else calculate(n, **given)
    show(result, as_json, full)
