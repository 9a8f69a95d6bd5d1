"""``mixcover verify``."""

import contextlib
import sys
import traceback
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from .common import Json, count, quiet, show


def verify(
    bound: Annotated[str, typer.Argument(help="FILE.py:FUNC, or a built-in name.")],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="The study to save if refuted. Default: NAME-counterexample.toml.",
        ),
    ] = None,
    independent: Annotated[
        bool, typer.Option("--independent", help="Try independent rows only.")
    ] = False,
    n: Annotated[
        list[int] | None,
        typer.Option(
            "--n", "-n", parser=count, metavar="N", help="Repeat for a range. Default: 5 to 5000."
        ),
    ] = None,
    delta: Annotated[
        list[float] | None, typer.Option(help="Repeat for a range. Default: 0.05 to 0.0001.")
    ] = None,
    effort: Annotated[float, typer.Option(help="Multiplies the number of trials.")] = 1.0,
    seed: Annotated[int, typer.Option(help="Another seed makes another search.")] = 0,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Let the output replace an unrelated file.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Try to refute a bound, by searching for a process on which it misses too often.

    Exits with 1 if the bound is refuted, with 0 if it is not, and with 2 on bad input.
    """
    from ...generators.checks import InputError
    from ..verification import verify

    grid: dict[str, Any] = {name: v for name, v in (("n", n), ("delta", delta)) if v}
    try:
        with quiet():
            result = verify(
                bound, output, independent=independent, effort=effort, seed=seed,
                overwrite=overwrite, **grid,
            )  # fmt: skip
        if result.refuted and output is None:
            try:
                result = replace(result, saved=result.save())
            except InputError as error:  # The finding stands, in a read-only folder too.
                print(f"Error: {error}. Name another place with -o", file=sys.stderr)
        with contextlib.suppress(BrokenPipeError):  # Piped to head, it keeps its exit code.
            show(result, as_json)
    except (InputError, OSError):
        raise
    except KeyboardInterrupt:
        raise typer.Exit(130) from None
    except Exception:  # Python would exit with 1, which here means "refuted".
        traceback.print_exc()
        raise typer.Exit(3) from None
    raise typer.Exit(int(result.refuted))
