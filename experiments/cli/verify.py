"""``mixcover verify``."""

import contextlib
import sys
import traceback
from dataclasses import replace
from pathlib import Path
from typing import Any

import typer
from typer import Option

from .common import quiet, refuse_page, save_page, show
from .options import All, Json, Overwrite, Page, Seed, Side, argument, count


def verify(
    bound: str = argument("BOUND"),
    output: Path | None = Option(
        None,
        "--output",
        "-o",
        metavar="FILE.toml",
        help="Where to save a counterexample, as a study. Default: NAME-counterexample.toml.",
    ),
    independent: bool = Option(False, "--independent", help="Try independent rows only."),
    process: list[str] | None = Option(
        None,
        metavar="PROCESS",
        help="Also try a process of your own: FILE.py:NAME, or a table such "
        """as '{kind="ar", phi=0.9}'. Repeatable.""",
    ),
    only: bool = Option(False, "--only", help="Try only the processes given with --process."),
    side: Side = "both",
    looks: list[str] | None = Option(
        None,
        metavar="N",
        help="The bound must hold after each of these numbers of rows at once, or "
        "after every row if N is all. Repeatable.",
    ),
    n: list[int] | None = Option(
        None,
        "--n",
        "-n",
        parser=count,
        metavar="N",
        help="The number of rows. Repeat it to search a range. Default: 5 to 5000.",
    ),
    delta: list[float] | None = Option(
        None,
        metavar="D",
        help="The probability of a miss that the bound promises. Repeat it to "
        "search a range. Default: 0.05 to 0.0001.",
    ),
    effort: float = Option(1.0, metavar="X", help="Multiply the number of trials by X."),
    seed: Seed = 0,
    report: Page = None,
    overwrite: Overwrite = False,
    full: All = False,
    as_json: Json = False,
) -> None:
    """Search for a process on which a bound misses too often.

    BOUND is FILE.py:FUNC, a name from mixcover bound --list, or a table such as
    '{name="blocking", block_length=25}'.

    It exits with 1 if the bound is refuted, and with 0 if it is not. It exits with 2 on bad input,
    and if the bound is not refuted but failed in some cases.
    """
    from ...generators.checks import InputError
    from ..output.atomic import spare
    from ..verification.analysis import verify

    refuse_page(output, "the counterexample", "use --report")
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
