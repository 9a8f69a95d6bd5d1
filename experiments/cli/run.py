"""``mixcover run`` and ``mixcover studies``."""

import os
import shlex
import sys
from pathlib import Path

import typer
from typer import Option

from .common import quiet, refuse_page, show
from .options import All, Json, argument, count


def run(
    study: str | None = argument("STUDY", None),
    output: Path | None = Option(
        None,
        "--output",
        "-o",
        metavar="FILE.nc",
        help="Where to save the result. Default: STUDY.nc, here.",
    ),
    workers: int | None = Option(None, metavar="N", help="The most cores to use. Default: all."),
    scheduler: str | None = Option(
        None, metavar="ADDRESS", help="Run on the cluster of this Dask scheduler."
    ),
    wait: float = Option(20, metavar="SECONDS", help="How long to wait for a cluster's workers."),
    overwrite: bool = Option(
        False,
        "--overwrite",
        help="Start afresh. This discards the saved result, and the checkpoint "
        "of a run that was stopped.",
    ),
    reps: int | None = Option(
        None,
        parser=count,
        metavar="N",
        help="The number of series to simulate for each process and "
        "size, in place of the study's own.",
    ),
    seed: int | None = Option(
        None, metavar="S", help="The seed of the simulations, in place of the study's own."
    ),
    dry_run: bool = Option(False, "--dry-run", help="Only list the cells and estimate the time."),
    full: All = False,
    as_json: Json = False,
) -> None:
    """Run a study: which bounds cover, on which processes?

    STUDY is a TOML file, or a name that mixcover studies lists. By default it is quick.

    The same command resumes a run that was stopped, and extends one that has finished. It exits
    with 1 if a bound raised an error in some cell.
    """
    from ..output.atomic import spare
    from ..reports.summary import summary
    from ..results.access import faults
    from ..running.backend import local_threads
    from ..running.blas import one_blas_thread
    from ..running.dry_run import dry_run as estimate
    from ..running.runner import most_threads, run_study
    from ..study.config import find_study, read_study

    refuse_page(output, "the result", "give the saved result to mixcover report")
    output = output or Path(f"{find_study(study).stem}.nc")
    spare([find_study(study)], output)
    with one_blas_thread, quiet():
        read = read_study(study, reps=reps, seed=seed)
        cost = estimate(read, local_threads(workers, most_threads(read))) if dry_run else None
    if cost is not None:
        return show(cost, as_json, full)
    try:
        with one_blas_thread, quiet():
            dataset = run_study(
                read, output=output, overwrite=overwrite, workers=workers, scheduler=scheduler,
                wait=wait, progress=True,
            )  # fmt: skip
    except KeyboardInterrupt:
        command = "The same command" + (" without --overwrite" if overwrite else "")
        print(f"Stopped. {command} resumes the run.", file=sys.stderr, flush=True)
        os._exit(130)  # The checkpoint is closed, and a slow bound could hold a thread for long.
    show(summary(dataset), as_json, full)
    print(f"Saved {output}", file=sys.stderr)
    if not as_json:
        command = shlex.join(["mixcover", "report", str(output)])
        print(f"For a page with figures: {command}", file=sys.stderr)
    if problems := faults(dataset):
        print(*(f"Error: {problem}" for problem in problems), sep="\n", file=sys.stderr)
        raise typer.Exit(1)


def studies(name: str | None = argument("NAME", None)) -> None:
    """List the built-in studies, or print one.

    Give its NAME, and save what is printed, to start a study of your own.
    """
    import tomllib

    from ...generators.checks import unknown
    from ..output.document import Listing
    from ..output.terminal import as_text
    from ..study.config import built_in_studies

    if name is not None:
        if name.lower() not in built_in_studies():
            raise unknown("study", name, built_in_studies())
        return print(built_in_studies()[name.lower()].read_text(encoding="utf-8"), end="")
    rows = [
        [stem, tomllib.loads(path.read_text(encoding="utf-8")).get("title", "")]
        for stem, path in built_in_studies().items()
    ]
    print(as_text(Listing(["study", "question"], rows)))
