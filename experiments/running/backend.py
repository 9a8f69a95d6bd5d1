"""Where tasks run: a pool of threads, or a Dask cluster."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Protocol

import dask.system
import threadpoolctl

from ...generators.checks import whole
from .cluster import open_cluster

MAX_WORKERS = 1024


class _OneBlasThread:
    """Holds BLAS to one thread, whose count changes low bits, while anyone is inside."""

    def __init__(self) -> None:
        self._lock, self._inside = threading.Lock(), 0
        self._limits: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._limits = threadpoolctl.threadpool_limits(1, user_api="blas")
            self._inside += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._limits.restore_original_limits()


one_blas_thread = _OneBlasThread()


class Backend(Protocol):
    """Runs tasks, about in the order that they come."""

    remote: bool
    """Whether tasks run outside this interpreter, on copies of what they are given."""

    @property
    def slots(self) -> int:
        """How many tasks run at once. At least 1."""

    @property
    def task_seconds(self) -> float:
        """How long a task should take."""

    @property
    def backlog(self) -> int:
        """How many tasks to keep submitted, while there is work."""

    def share(self, value: Any) -> None:
        """Say what many tasks will refer to."""

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """Start ``function(*arguments)``."""

    def watch(self) -> None:
        """Notice workers that came or went. Raises an ``InputError`` if no task can finish."""


class _Threads:
    remote, task_seconds = False, 0.5

    def __init__(self, pool: ThreadPoolExecutor, slots: int) -> None:
        self._pool, self.slots = pool, slots
        self.backlog = 2 * slots if slots > 1 else 1  # so that one worker never overlaps the caller

    def share(self, value: Any) -> None:
        """Threads share everything."""

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        return self._pool.submit(function, *arguments)

    def watch(self) -> None:
        """Threads stay."""


def local_threads(workers: int | None, most: int) -> int:
    asked = dask.system.CPU_COUNT if workers is None else whole("workers", workers, 1, MAX_WORKERS)
    return min(asked, most)


@contextlib.contextmanager
def open_backend(
    workers: int | None, scheduler: Any, most_threads: int, wait: float
) -> Iterator[Backend]:
    """The cluster at ``scheduler``, else the active ``Client``, else ``workers`` threads."""
    threads = local_threads(workers, most_threads)
    with contextlib.ExitStack() as stack:
        if cluster := open_cluster(scheduler, wait, stack):
            yield cluster
        else:
            pool = ThreadPoolExecutor(threads)
            stack.callback(pool.shutdown, wait=False, cancel_futures=True)  # Ctrl-C must not wait
            yield _Threads(pool, threads)
