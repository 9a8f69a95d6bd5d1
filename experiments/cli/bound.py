"""``mixcover bound``."""

from typing import Any

from typer import Option

from .common import quiet, show
from .options import All, Beta, Bounds, Delta, Gap, Json, Tau, Window, count


def bound(
    n: int | None = Option(
        None, "--n", "-n", parser=count, metavar="N", help="The number of rows."
    ),
    half_width: float | None = Option(
        None, metavar="E", help="In place of --n: find the rows that this half-width needs."
    ),
    delta: Delta = 0.05,
    beta: Beta = None,
    window: Window = None,
    tau: Tau = None,
    spectral: float | None = Option(
        None,
        metavar="L",
        help="You assert that the rows come from a stationary Markov chain, whose "
        "operator has norm L on centred functions.",
    ),
    horizon: int | None = Option(
        None, metavar="H", help="You assert that each loss is known H rows after its prediction."
    ),
    candidates: int = Option(
        1, parser=count, metavar="M", help="Make the bounds hold for M models at once."
    ),
    vc_dimension: int | None = Option(
        None, metavar="D", help="Make them hold over a class of models with this VC dimension."
    ),
    gap: Gap = None,
    mean: float | None = Option(
        None, metavar="M", help="The mean loss of all rows. It turns half-widths into intervals."
    ),
    block_length: int | None = Option(
        None,
        metavar="A",
        help="The rows in a block, for the bounds that cut the series into "
        "blocks. By default each takes the length that makes it narrowest.",
    ),
    estimated: list[str] | None = Option(
        None,
        metavar="FACT",
        help="This fact, such as beta, is an estimate, so the theorems that "
        "use it become heuristics. Repeatable.",
    ),
    own: Bounds = None,
    names: bool = Option(False, "--list", help="List the built-in bounds, and what each assumes."),
    full: All = False,
    as_json: Json = False,
) -> None:
    """Every bound that the given facts allow, for losses in [0, 1].

    It needs no data: give --n or --half-width, and what you know of the dependence.
    """
    from ...generators.checks import InputError
    from ..calculator.analysis import calculate, rows_needed
    from ..calculator.catalogue import Catalogue

    if names:
        return show(Catalogue(), as_json, full)
    if (n is None) == (half_width is None):
        raise InputError("give either --n, or --half-width to ask for the rows needed")
    given: dict[str, Any] = {
        "delta": delta, "beta": beta, "window": window, "tau": tau, "spectral": spectral,
        "horizon": horizon, "candidates": candidates, "vc_dimension": vc_dimension, "gap": gap,
        "mean": mean, "block_length": block_length, "estimated": estimated, "bounds": own or (),
    }  # fmt: skip
    with quiet():
        result = rows_needed(half_width or 0, **given) if n is None else calculate(n, **given)
    show(result, as_json, full)
