"""Running a study."""

import contextlib
import json
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal

import numpy as np
import xarray as xr

from ...generators.checks import InputError, number, suggesting_keywords
from ...sims.bounds.facts import Side
from ..output.document import counted
from ..results.access import faults
from ..results.storage import save
from ..study.config import read_study
from ..study.study import DEFAULT_BOUNDS, DEFAULT_REPS, Study
from .backend import open_backend
from .blas import one_blas_thread
from .cell import check_options
from .checkpoint import Checkpoint
from .dataset import build_dataset
from .resume import open_checkpoint
from .schedule import Schedule

_PATH_MEMORY = 640 * 2**20  # what the paths of all local threads may take together


class StudyWarning(UserWarning):
    """A study finished, but a bound failed in some cells or a declared truth is wrong.

    The result is returned all the same. Its ``status``, ``note`` and ``off_target`` say which cells
    are at fault. To stop instead, turn the warning into an error, as here.

    Examples
    --------
    >>> import mixcover as mc
    >>> import warnings
    >>> def fragile(n):
    ...     return 1 / (n - 10)
    >>> with warnings.catch_warnings(action="error", category=mc.StudyWarning):
    ...     mc.coverage(mc.Bernoulli(0.5), fragile, n=[10, 20], reps=100)
    Traceback (most recent call last):
    mixcover.experiments.running.runner.StudyWarning: ...
    """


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
    """Find how often each bound's interval covers the truth, on processes where that is known.

    A cell is one process at one ``n``. All the bounds in a cell see the same simulated paths. Where
    the exact law of the estimate is known, the miss probability is computed from it too.

    Parameters
    ----------
    processes : process or list of processes
        What to simulate: a process such as ``AR(0.5)``, ``Losses``, ``Values``, a ``Problem`` or a
        scenario such as ``Candidates``. A bare process whose values are not losses is scored by
        whether each is above 0; wrap it in ``Values`` to study the values themselves.
    bounds : str, callable, dict or list of these, default ("naive", "ess", "blocking")
        The intervals to try. Each is a built-in name, your own function (see ``declare``),
        "FILE.py:FUNCTION", or a dict with options, such as
        ``{"name": "blocking", "block_length": 25}``.
    n : int or sequence of int
        The rows in a path: at most 10^8, or 10^12 if ``reps`` is 0.
    delta : float or sequence of float, default 0.05
        The nominal miss probabilities, strictly between 0 and 1. A 95% interval has 0.05.
    reps : int, default 10000
        The replicates in each cell. With 0, only the exact laws are used.
    seed : int, default 0
        A replicate depends only on this seed, its process, ``n`` and its own number.
    exact : bool or float, default True
        Whether to use exact laws. A number is the estimated seconds that one may cost; True is 3.
    assume : dict or list of dict, optional
        Facts that bounds are told in place of the true ones, such as ``{"tau": 2}``. The keys are
        beta, tau, window, spectral, eigenvalue, mixing_time, variance, reversible, horizon,
        candidates, gap and bounded. With a list, each process is run under each entry.
    measures : str, callable or list of these, default ()
        Estimators to average over the replicates: "tau-geyer", "tau-newey-west", "tau-cosine",
        "tau-batch-means", "tau-auto", "beta-histogram", "beta-noise-floor", or your own function
        of ``losses``.
    side : {"both", "upper", "lower"}, default "both"
        With "upper" an interval claims only that the truth is at most its high end, and with
        "lower" that it is at least its low end.
    looks : sequence of int or "all", optional
        Numbers of rows at which to look. A replicate misses if the interval on any of these
        prefixes misses. By default there is one look, at ``n``.
    keep : bool, default False
        Whether to store every replicate's interval, as ``power`` and ``contrast`` need.
    precision : float, optional
        A cell stops once each coverage is known to within this, by its 95% limits. It lies strictly
        between 0 and 0.5, and ``reps`` is then the most that are drawn.
    output : str or path-like, optional
        A netCDF file to save the result in. The run is then checkpointed, and goes on from what is
        already stored there.
    overwrite : bool, default False
        Whether to start afresh and replace ``output``, whatever it holds.
    workers : int, optional
        How many cores of this machine to use. By default all are used. The numbers are the same.
    scheduler : str or distributed.Client, optional
        A Dask cluster to run on. By default the active ``Client`` is used if there is one, and
        otherwise this machine.
    wait : float, default 20.0
        How many seconds to wait for a cluster that has no workers.
    progress : bool, optional
        Whether to show a progress bar. By default it is shown on a terminal and in a notebook.

    Returns
    -------
    xarray.Dataset
        The result, on the dimensions ``(process, n, delta, bound)``. Its main variables are
        ``coverage``, with its 95% limits ``coverage_low`` and ``coverage_high``; ``exact_miss``;
        ``half_width``; ``slack``, the half-width over the tightest fixed one that would cover; and
        ``verdict``, which is "covers", "refuted", "vacuous", "inconclusive" or "not applicable".
        Each variable explains itself in its ``long_name``.

    Warns
    -----
    StudyWarning
        If a bound failed in some cells, or the simulation contradicts a declared truth.

    Examples
    --------
    >>> import mixcover as mc
    >>> result = mc.coverage(mc.AR(0.9), n=2000, reps=1000, exact=False).squeeze()
    >>> result.verdict.to_series().to_dict()
    {'naive': 'refuted', 'ess': 'covers', 'blocking': 'covers'}
    >>> round(result.coverage.sel(bound="naive").item(), 1)
    0.5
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
    """Run a study file, or a built-in study.

    A study file is TOML with the keywords of ``coverage``. If it names a ``.py`` file, that file is
    run, so read such a study first.

    Parameters
    ----------
    study : str or path-like, optional
        The file, or a name that ``mixcover studies`` lists. By default it is "quick".
    output : str or path-like, optional
        A netCDF file to save the result in. The run is then checkpointed, and goes on from what is
        already stored there. By default nothing is saved.
    reps : int, optional
        The replicates in each cell, in place of the file's.
    seed : int, optional
        The seed, in place of the file's.
    exact : bool or float, optional
        Whether to use exact laws, or the seconds that one may cost, in place of the file's.
    overwrite : bool, default False
        Whether to start afresh and replace ``output``, whatever it holds.
    workers : int, optional
        How many cores of this machine to use. By default all are used. The numbers are the same.
    scheduler : str or distributed.Client, optional
        A Dask cluster to run on. By default the active ``Client`` is used if there is one, and
        otherwise this machine.
    wait : float, default 20.0
        How many seconds to wait for a cluster that has no workers.
    progress : bool, optional
        Whether to show a progress bar. By default it is shown on a terminal and in a notebook.

    Returns
    -------
    xarray.Dataset
        The result, as from ``coverage``.

    Warns
    -----
    StudyWarning
        If a bound failed in some cells, or the simulation contradicts a declared truth.

    Examples
    --------
    >>> import mixcover as mc
    >>> result = mc.run("quick", reps=100, exact=False)
    >>> result.coverage.dims
    ('process', 'n', 'delta', 'bound')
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
        # What the user has told ``np.seterr`` is meant for the user's code.
        np.errstate() if study.code else np.errstate(all="warn", under="ignore"),
        open_checkpoint(study, output, overwrite) as checkpoint,
        open_backend(workers, scheduler, most_threads(study), number("wait", wait, 0)) as backend,
    ):
        with _progress_bar(study, progress) as advance:
            results = Schedule(study, checkpoint, advance).run(backend)
        dataset = _with_history(build_dataset(study, results, checkpoint), checkpoint)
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
