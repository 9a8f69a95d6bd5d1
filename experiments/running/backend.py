"""Where tasks run: this machine's threads and processes, or a Dask cluster."""

import contextlib
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any, Protocol

import dask.system

from ...generators.checks import whole
from .cluster import open_cluster
from .local import Local
from .trial import Trial

MAX_WORKERS = 1024


class Backend(Protocol):
    """Runs tasks, about in the order that they come."""

    same_machine: bool
    """Whether tasks see the caller's files and environment, and cost little to start."""

    @property
    def remote(self) -> bool:
        """Whether tasks may now run outside this interpreter, on copies of what they are given."""

    @property
    def slots(self) -> int:
        """How many tasks run at once. At least 1."""

    @property
    def task_seconds(self) -> float:
        """How long a task should take."""

    @property
    def backlog(self) -> int:
        """How many tasks to keep submitted, while there is work."""

    def share(self, value: Any, trial: Trial, in_python: float) -> None:
        """Say what many tasks will refer to, and how to tell that a copy of it works alike.

        The run is sure to spend ``in_python`` seconds, at least, on work that threads cannot share.
        """

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """Start ``function(*arguments)``."""

    def watch(self, done: float) -> None:
        """See to the workers, now that this share of the run is ``done``.

        Raises an ``InputError`` if no task can finish.
        """


def local_threads(workers: int | None, most: int) -> int:
    asked = dask.system.CPU_COUNT if workers is None else whole("workers", workers, 1, MAX_WORKERS)
    return min(asked, most)


@contextlib.contextmanager
def open_backend(
    workers: int | None, scheduler: Any, most_threads: int, wait: float
) -> Iterator[Backend]:
    """The cluster at ``scheduler``, else the active ``Client``, else ``workers`` cores."""
    threads = local_threads(workers, most_threads)
    with contextlib.ExitStack() as stack:
        cluster = open_cluster(scheduler, wait, stack)
        yield cluster or stack.enter_context(contextlib.closing(Local(threads)))
