"""Running a study."""

import contextlib
import json
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal

import xarray as xr

from ...generators.checks import InputError, number, suggesting_keywords
from ...sims.bounds.facts import Side
from ..output.document import counted
from ..results.access import faults
from ..results.storage import save
from ..study.config import read_study
from ..study.study import DEFAULT_BOUNDS, DEFAULT_REPS, Study
from .backend import one_blas_thread, open_backend
from .cell import check_options
from .checkpoint import Checkpoint
from .dataset import build_dataset
from .resume import open_checkpoint
from .schedule import Schedule

_PATH_MEMORY = 640 * 2**20  # what the paths of all local threads may take together


class StudyWarning(UserWarning):
    """A study finished, but a bound failed in some cells or a declared risk is wrong."""


@suggesting_keywords
def coverage(
    processes: Any,
    bounds: Any = DEFAULT_BOUNDS,
    *,
    n: int | Sequence[int],
    delta: float | Sequence[float] = 0.05,
    reps: int = DEFAULT_REPS,
    seed: int = 0,
    exact: bool | float = True,
    assume: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
    measures: Any = (),
    side: Side = "both",
    looks: Sequence[int] | Literal["all"] | None = None,
    keep: bool = False,
    precision: float | None = None,
    output: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    scheduler: Any = None,
    wait: float = 20.0,
    progress: bool | None = None,
) -> xr.Dataset:
    """How often each bound covers the true risk, on ``(process, n, delta, bound)``.

    A bound is a built-in name, a function, or ``{"name": ..., option: value}``. ``exact=False``
    skips the exact laws, a number is the seconds that one law may cost, and ``reps=0`` gives the
    laws alone. ``assume`` tells bounds other facts than the true ones; a list of them is a sweep.
    ``measures`` are estimators to average.

    With ``side="upper"`` an interval claims only that the truth is at most its high end, and
    likewise for "lower". With ``looks``, numbers of rows or "all", a replicate misses if the
    interval on any of those prefixes does. ``keep`` stores every interval, as ``power`` and
    ``contrast`` need. With ``precision`` a cell stops once its coverage is known to within that,
    and ``reps`` is the most.

    ``options`` are ``output``, ``overwrite``, ``workers``,
    ``scheduler``, ``wait`` and ``progress``, as in ``run``.

    >>> from mixcover import AR
    >>> result = coverage(AR(0.9), n=2000, reps=1000, exact=False)
    >>> result.verdict.values.ravel().tolist()
    ['refuted', 'covers', 'covers']
    """
    with one_blas_thread:
        study = Study(
            processes, bounds, n=n, delta=delta, reps=reps, seed=seed, exact=exact, assume=assume,
            measures=measures, side=side, looks=looks, keep=keep, precision=precision,
        )  # fmt: skip
        dataset = run_study(
            study, output=output, overwrite=overwrite, workers=workers, scheduler=scheduler,
            wait=wait, progress=progress,
        )  # fmt: skip
        return _warned(dataset)


@suggesting_keywords
def run(
    study: str | os.PathLike[str] | None = None,
    output: str | os.PathLike[str] | None = None,
    *,
    reps: int | None = None,
    seed: int | None = None,
    exact: bool | float | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    scheduler: Any = None,
    wait: float = 20.0,
    progress: bool | None = None,
) -> xr.Dataset:
    """Run a study file or a built-in study (by default the quick one).

    With ``output`` the run is checkpointed and saved, and goes on from what is stored there;
    ``overwrite=True`` starts afresh, and replaces it. It uses the Dask cluster at ``scheduler``
    (waiting up to ``wait`` seconds for workers), else the active ``Client``, else ``workers``
    threads. ``progress`` shows a bar; by default, on a terminal or in a notebook.
    ``reps``, ``seed`` and ``exact`` replace those of the file.
    """
    with one_blas_thread:
        read = read_study(study, reps=reps, seed=seed, exact=exact)
        dataset = run_study(
            read, output=output, overwrite=overwrite, workers=workers, scheduler=scheduler,
            wait=wait, progress=progress,
        )  # fmt: skip
        return _warned(dataset)


def run_study(
    study: Study,
    *,
    output: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    scheduler: Any = None,
    wait: float = 20.0,
    progress: bool | None = None,
) -> xr.Dataset:
    check_options(study)
    with (
        open_checkpoint(study, output, overwrite) as checkpoint,
        open_backend(workers, scheduler, most_threads(study), number("wait", wait, 0)) as backend,
    ):
        with _progress_bar(study, progress) as advance:
            Schedule(study, checkpoint, advance).run(backend)
        dataset = _with_history(build_dataset(study, checkpoint), checkpoint)
        if output is not None:
            save(dataset, output, checkpoint.rows())
    return dataset


def _with_history(dataset: xr.Dataset, checkpoint: Checkpoint) -> xr.Dataset:
    """The share that was reused is a fact of this run and not of the result, so it is in
    ``encoding``: a resumed result stays identical to a fresh one, unless other versions made part.
    """
    if earlier := (checkpoint.study or {}).get("versions", [])[:-1]:
        dataset.attrs["earlier_versions"] = json.dumps(earlier)
    if checkpoint.reused:
        work = dataset.reps.values[dataset.status.values == "done"].clip(1).sum(dtype=float)
        dataset.encoding["reused"] = checkpoint.reused / max(float(work), checkpoint.reused)
    return dataset


def most_threads(study: Study) -> int:
    """How many threads can hold their paths at once: memory must not grow with the cores."""
    copies = study.measures or any(
        bound.data_driven or bound.declaration.target != "risk" for bound in study.bounds
    )
    values = max(study.n) * max(entry.source.width for entry in study.entries)
    if values <= 2**20 or not study.reps:
        return 2**30
    return max(1, _PATH_MEMORY // (values * (64 if copies else 32)))


@contextlib.contextmanager
def _progress_bar(study: Study, shown: bool | None) -> Iterator[Callable[[float], None]]:
    from tqdm import tqdm

    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    with tqdm(
        desc=counted(study.cells, "cell"),
        total=1,
        bar_format="{l_bar}{bar:40}| {elapsed}, {remaining} left",
        disable=not (watched if shown is None else shown),
        leave=bool(shown),
        delay=0 if shown else 1,
        mininterval=0.25 if watched else 30,  # a log file needs few lines
        miniters=0,
    ) as bar:
        yield lambda share: bar.update(min(share, 1 - bar.n))
        bar.update(1 - bar.n)


def _warned(dataset: xr.Dataset) -> xr.Dataset:
    problems = faults(dataset)
    if (dataset.status == "failed").all():
        raise InputError(problems[0])
    for problem in problems:
        warnings.warn(problem, StudyWarning, stacklevel=4)
    return dataset
