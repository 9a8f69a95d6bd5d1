"""``mixcover verify``."""

import contextlib
import sys
import traceback
from dataclasses import replace
from pathlib import Path
from typing import Any

import typer
from typer import Argument, Option

from .common import All, Json, Overwrite, Page, count, quiet, save_page, show


def verify(
    bound: str = Argument(..., help="FILE.py:FUNC, a built-in name or a table."),
    output: Path | None = Option(
        None, "--output", "-o", help="The study saved if refuted. Default: NAME-counterexample.toml"
    ),
    independent: bool = Option(False, "--independent", help="Try independent rows only."),
    process: list[str] | None = Option(
        None, help='Add a process of your own: FILE.py:NAME, or {kind="ar", phi=0.9}. Repeatable.'
    ),
    only: bool = Option(False, "--only", help="Try only the processes given with --process."),
    side: str = Option("both", help="upper: the truth is at most the high end. Or lower, or both."),
    looks: list[str] | None = Option(
        None, metavar="N", help="Rows at which it must hold at once: N, repeated, or all."
    ),
    n: list[int] | None = Option(
        None, "--n", "-n", parser=count, metavar="N", help="Repeat for a range. Default: 5 to 5000."
    ),
    delta: list[float] | None = Option(None, help="Repeat for a range. Default: 0.05 to 0.0001."),
    effort: float = Option(1.0, help="Multiplies the number of trials."),
    seed: int = Option(0, help="Another seed makes another search."),
    report: Page = None,
    overwrite: Overwrite = False,
    full: All = False,
    as_json: Json = False,
) -> None:
    """Try to refute a bound, by searching for a process on which it misses too often.

    Exits with 1 if the bound is refuted, and with 0 if it is not. Exits with 2 on bad input,
    and if the bound is not refuted but failed in some cases.
    """
    from ...generators.checks import InputError
    from ..output.atomic import spare
    from ..verification.analysis import verify

    spare([], output, report)
    sizes = (
        "all" if looks == ["all"] else [count(k) for text in looks or () for k in text.split(",")]
    )
    given = {"n": n, "delta": delta, "processes": process, "side": side, "looks": sizes}
    options: dict[str, Any] = {name: value for name, value in given.items() if value}
    try:
        with quiet():
            result = verify(
                bound, output, independent=independent, only=only, effort=effort, seed=seed,
                overwrite=overwrite, **options,
            )  # fmt: skip
        if result.refuted and output is None:
            try:
                result = replace(result, saved=result.save())
            except InputError as error:  # The finding stands, in a read-only folder too.
                print(f"Error: {error}. Name another place with -o", file=sys.stderr)
        with contextlib.suppress(BrokenPipeError):  # Piped to head, it keeps its exit code.
            show(result, as_json, full)
        save_page(result, report, overwrite)
    except (InputError, OSError):
        raise
    except KeyboardInterrupt:
        raise typer.Exit(130) from None
    except Exception:  # Python would exit with 1, which here means "refuted".
        traceback.print_exc()
        raise typer.Exit(3) from None
    if result.inconclusive:
        first = result.failures[0]
        raise InputError(f"no verdict: {result.bound.name} failed on {first.case}: {first.reason}")
    raise typer.Exit(int(result.refuted))
