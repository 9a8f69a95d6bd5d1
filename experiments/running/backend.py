"""Where tasks run: Dask's threads, or a ``distributed`` cluster."""

import contextlib
import functools
import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import dask.system
import dask.threaded
import threadpoolctl
from dask.base import compute
from dask.delayed import delayed

from ...generators.checks import InputError, whole
from ...sims.engine.streams import STREAM_VERSION
from .shipping import Shipment

MAX_WORKERS = 1024
CONNECT_SECONDS = 10.0


def version() -> str:
    """That of the mixcover which this interpreter has loaded."""
    return str(sys.modules["mixcover"].__version__)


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


@dataclass(frozen=True)
class Backend:
    """A Dask ``get`` function, how many tasks it runs at once, and how long each should take."""

    get: Callable[..., Any]
    slots: Callable[[], int]
    task_seconds: float
    remote: bool = False

    def map(self, function: Callable[..., Any], shipments: list[Shipment]) -> tuple[Any, ...]:
        """``function(shipment, task_seconds)`` for each shipment, as one Dask graph."""
        sent = [shipment.packed() if self.remote else shipment for shipment in shipments]
        task = delayed(functools.partial(_task, function, (version(), STREAM_VERSION)), pure=False)
        tasks = [task(shipment, self.task_seconds) for shipment in sent]
        results: tuple[Any, ...] = compute(*tasks, scheduler=self.get, optimize_graph=False)
        for result in results:
            if isinstance(result, InputError):
                raise result
        return results


def _task(
    function: Callable[..., Any], sender: tuple[str, int], shipment: Shipment, seconds: float
) -> Any:
    """Bad input is returned, not raised, or a worker would log it with a traceback."""
    if sender != (version(), STREAM_VERSION):
        return _other_version("a worker", version())
    try:
        with one_blas_thread:
            return function(shipment.open(), seconds)
    except InputError as error:
        return error


def _other_version(who: str, found: str | None) -> InputError:
    has = f"mixcover {found}" if found else "no mixcover"
    return InputError(
        f"{who} has {has}, but this is mixcover {version()}. "
        "Install the same version on the scheduler and on every worker"
    )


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
        client = _client(scheduler, stack)
        if client is None:
            pool = ThreadPoolExecutor(threads)
            stack.callback(pool.shutdown, wait=False, cancel_futures=True)  # Ctrl-C must not wait
            yield Backend(functools.partial(dask.threaded.get, pool=pool), lambda: threads, 0.5)
        else:
            cluster = _Cluster(client, wait)
            yield Backend(cluster.get, cluster.slots, 1.0, remote=True)


def _client(scheduler: Any, stack: contextlib.ExitStack) -> Any:
    if scheduler is None and "distributed" not in sys.modules:
        return None
    import distributed

    if scheduler is None:
        with contextlib.suppress(ValueError):
            return distributed.default_client()
        return None
    if isinstance(scheduler, distributed.Client):
        return scheduler
    log = logging.getLogger("distributed")  # it would repeat our messages, with tracebacks
    stack.callback(log.setLevel, log.level)
    log.setLevel(logging.CRITICAL + 1)
    try:
        client = distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"no Dask scheduler answers at {scheduler}: {error}") from error
    stack.callback(_quietly, client.close, timeout=2)
    return client


def _quietly(function: Callable[..., Any], **keywords: Any) -> None:
    with contextlib.suppress(Exception):
        function(**keywords)


class _Cluster:
    """A client that is watched, since a future with no workers would wait for ever."""

    def __init__(self, client: Any, wait: float) -> None:
        self.client, self.wait = client, wait
        self._checked: set[str] = set()

    @contextlib.contextmanager
    def _connected(self) -> Iterator[None]:
        from distributed import KilledWorker

        try:
            if self.client.status != "running":
                raise CancelledError
            yield
        except KilledWorker as error:
            raise InputError(
                "a task killed several workers in turn, perhaps by running out of memory"
            ) from error
        except (CancelledError, OSError, TimeoutError) as error:
            raise InputError("the connection to the Dask scheduler was lost") from error

    def _ask(self, method: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        async def asked() -> Any:
            return await method(*arguments, **keywords)

        return self.client.sync(asked, callback_timeout=3 * CONNECT_SECONDS)

    def slots(self) -> int:
        """The threads of all workers. Waits for a worker, and checks each one's version once."""
        give_up = time.monotonic() + self.wait
        while True:
            with self._connected():
                threads: dict[str, int] = self._ask(self.client.nthreads)
                self._check_versions(sorted(threads.keys() - self._checked))
            if threads:
                return sum(threads.values())
            if time.monotonic() > give_up:
                raise InputError(
                    f"the Dask scheduler has had no workers for {self.wait:g} s. Start some with "
                    "`dask worker ADDRESS`, or allow longer with --wait (wait= in Python)"
                )
            time.sleep(0.2)

    def _check_versions(self, workers: list[str]) -> None:
        def installed() -> str | None:  # sent by value: it must run where mixcover cannot
            try:
                return str(__import__("mixcover").__version__)
            except ImportError:
                return None

        if not workers:
            return
        found = (
            {}
            if self._checked
            else {"scheduler": self._ask(self.client.run_on_scheduler, installed)}
        )
        found |= self._ask(self.client.run, installed, workers=workers, on_error="ignore")
        for address, theirs in found.items():
            if theirs != version():
                raise _other_version(
                    "the scheduler" if address == "scheduler" else f"worker {address}", theirs
                )
        self._checked |= found.keys()

    def get(self, graph: Any, keys: Any, **keywords: Any) -> Any:
        import distributed

        with self._connected():
            futures = self.client.get(graph, keys, sync=False)
        while True:
            with self._connected(), self.client.as_current():
                try:
                    distributed.wait(futures, timeout=2)
                    return self._ask(self.client.gather, futures)
                except TimeoutError:
                    pass
            self.slots()
