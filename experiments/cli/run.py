"""``mixcover run`` and ``mixcover studies``."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from .common import Json, count, quiet, show


def run(
    study: Annotated[
        str | None, typer.Argument(help="A TOML file, or a built-in study. Default: quick.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The result to save. Default: STUDY.nc, here."),
    ] = None,
    workers: Annotated[
        int | None, typer.Option(help="Threads. Default: one for each core.")
    ] = None,
    scheduler: Annotated[str | None, typer.Option(help="The address of a Dask scheduler.")] = None,
    wait: Annotated[float, typer.Option(help="Seconds to wait for a cluster's workers.")] = 20,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace what the output holds.")
    ] = False,
    reps: Annotated[
        int | None, typer.Option(parser=count, metavar="N", help="Replaces the study's.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Replaces the study's.")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the cells and estimate the time.")
    ] = False,
    every_row: Annotated[
        bool, typer.Option("--all", help="Print every result of a large study.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Run a study: which bounds cover, on which processes?

    The same command resumes a run that was stopped, and extends one that has finished. Exits with 1
    if a bound raised an error in some cell.
    """
    from ..backend import local_threads, one_blas_thread
    from ..config import find_study, read_study
    from ..estimate import estimate
    from ..findings import MOST_ROWS, summary
    from ..runner import faults, most_threads, run_study
    from ..saving import resolved

    output = output or Path(f"{find_study(study).stem}.nc")
    if resolved(output) == resolved(find_study(study)):
        raise typer.BadParameter("the output would replace the study file")
    with one_blas_thread, quiet():
        read = read_study(study, reps=reps, seed=seed)
        cost = estimate(read, local_threads(workers, most_threads(read))) if dry_run else None
    if cost is not None:
        return show(cost, as_json)
    try:
        with one_blas_thread, quiet():
            dataset = run_study(
                read, output=output, overwrite=overwrite, workers=workers, scheduler=scheduler,
                wait=wait, progress=True,
            )  # fmt: skip
    except KeyboardInterrupt:
        print("Stopped. The same command resumes the run.", file=sys.stderr, flush=True)
        os._exit(130)  # The checkpoint is closed, and a slow bound could hold a thread for long.
    show(summary(dataset, most_rows=None if every_row else MOST_ROWS), as_json)
    print(f"Saved {output}", file=sys.stderr)
    if problems := faults(dataset):
        print(*(f"Error: {problem}" for problem in problems), sep="\n", file=sys.stderr)
        raise typer.Exit(1)


def studies(name: Annotated[str | None, typer.Argument(help="A built-in study.")] = None) -> None:
    """List the built-in studies, or print one to start your own from."""
    import tomllib

    from ...generators.checks import unknown
    from ..config import built_in_studies
    from ..document import Document, Listing

    if name is not None:
        if name.lower() not in built_in_studies():
            raise unknown("study", name, built_in_studies())
        return print(built_in_studies()[name.lower()].read_text(encoding="utf-8"), end="")
    rows = [
        [stem, tomllib.loads(path.read_text(encoding="utf-8")).get("title", "")]
        for stem, path in built_in_studies().items()
    ]
    print(Document([Listing(["study", "question"], rows)]))
