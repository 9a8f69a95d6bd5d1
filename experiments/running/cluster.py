"""Running tasks as the futures of a Dask ``distributed`` cluster."""

import asyncio
import contextlib
import logging
import math
import pickle
import sys
import time
import weakref
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from typing import Any

import cloudpickle
import dask.config
import dask.utils

from ...generators.checks import InputError
from ...sims.engine.streams import STREAM_VERSION
from .shipping import Packer, unpack

CONNECT_SECONDS = 10.0

_TASKS_A_SECOND = 200  # on a large cluster tasks grow longer, to leave its scheduler time
_LEAST_BACKLOG = 500
_MOST_BACKLOG = 10_000
_INLINE_BYTES = 2**16
_WATCH_SECONDS = 0.5
_LOST = "the connection to the Dask scheduler was lost"


def version() -> str:
    """That of the mixcover which this interpreter has loaded."""
    return str(sys.modules["mixcover"].__version__)


def _other_version(found: str | None) -> InputError:
    has = f"mixcover {found}" if found else "no mixcover"
    return InputError(
        f"a worker has {has}, but this is mixcover {version()}. "
        "Install the same version on every worker"
    )


def run_packed(stream_version: int, *packed: Any) -> bytes | str:
    """A task on a worker. Bad input is returned, not raised, or Dask would log a traceback."""
    if stream_version != STREAM_VERSION:
        return f"{version()} with other random streams"
    try:
        function, *arguments = unpack(*packed)
        return pickle.dumps(function(*arguments))
    except InputError as error:
        return pickle.dumps(error)


def _entry_point() -> Callable[..., bytes | str | None]:
    """What Dask is given to call. It goes by value and takes bytes, so that it loads anywhere: an
    error inside a task reaches the user, but one while a worker reads its messages hangs the run.
    """

    def mixcover(wanted: str, *arguments: Any) -> bytes | str | None:
        """The task's pickled result, or else the version of mixcover that is here."""
        try:
            found = str(__import__("mixcover").__version__)
        except ImportError:
            return None
        if found != wanted:
            return found
        here = __import__("mixcover.experiments.running.cluster", fromlist=["run_packed"])
        result: bytes | str = here.run_packed(*arguments)
        return result

    return mixcover


class _PickledOnce:
    """Stands for a function that goes by value, which Dask would pickle anew for each task."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self.__name__ = function, function.__name__
        self._pickled = cloudpickle.dumps(function)

    def __call__(self, *arguments: Any) -> Any:
        return self._function(*arguments)

    def __reduce__(self) -> Any:
        return pickle.loads, (self._pickled,)


def result_of(returned: bytes | str | None) -> Any:
    """A task's result, from what its worker returned."""
    result = pickle.loads(returned) if isinstance(returned, bytes) else _other_version(returned)
    if isinstance(result, InputError):
        raise result
    return result


class Cluster:
    """A ``Backend`` on a client. It is watched, since a future with no workers waits for ever."""

    remote, same_machine = True, False

    def __init__(self, client: Any, wait: float) -> None:
        self.client, self.wait, self.slots = client, wait, 1
        self._call = _PickledOnce(_entry_point())
        self._submitted = weakref.WeakSet[Future[Any]]()
        self._watched, self._staffed = -math.inf, time.monotonic()
        target = dask.config.get("distributed.adaptive.target-duration")
        self._adaptive_seconds = float(dask.utils.parse_timedelta(target))

    @property
    def task_seconds(self) -> float:
        return max(1.0, self.slots / _TASKS_A_SECOND)

    @property
    def backlog(self) -> int:
        """An adaptive cluster asks for the threads that would finish what is submitted within its
        target duration. This is enough for it to double, and to start with many at once.
        """
        doubling = math.ceil(self.slots * (1 + 2 * self._adaptive_seconds / self.task_seconds))
        return max(2 * self.slots, _LEAST_BACKLOG, min(doubling, _MOST_BACKLOG))

    def share(self, value: Any, trial: object = None, in_python: float = 0.0) -> None:
        """A few bytes go with each task. More become a task's result, which Dask hands around."""
        self._packer = Packer(value)
        common = self._packer.common
        self._common = common if len(common) <= _INLINE_BYTES else self._future(bytes, common)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        packed = self._packer.name, self._common, self._packer.pack((function, *arguments))
        return self._start(version(), STREAM_VERSION, *packed)

    def _start(self, *arguments: Any) -> Future[Any]:
        fetching = self._fetched(self._future(self._call, *arguments))
        task = asyncio.run_coroutine_threadsafe(fetching, self.client.loop.asyncio_loop)
        self._submitted.add(task)
        return task

    def _future(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return self.client.submit(function, *arguments, pure=False)
        except Exception:
            self._check_connected()
            raise

    async def _fetched(self, future: Any) -> Any:
        """Each result is fetched alone, so one that is lost with its worker delays no other."""
        from distributed import KilledWorker

        try:
            return result_of(await future)
        except KilledWorker as error:
            raise InputError(
                "a task killed several workers in turn, perhaps by running out of memory"
            ) from error
        except (CancelledError, OSError) as error:
            if future.status == "error":  # the task's own
                raise
            raise InputError(_LOST) from error

    def watch(self, done: float = 0.0) -> None:
        self._check_connected()
        if time.monotonic() < self._watched + _WATCH_SECONDS:
            return
        threads = self._threads()
        self.slots, self._watched = max(threads, 1), time.monotonic()
        if threads:
            self._staffed = self._watched
        elif self._submitted and self._watched > self._staffed + self.wait:
            raise InputError(
                f"the Dask scheduler has had no workers for {self.wait:g} s. Start some with "
                "`dask worker ADDRESS`, or allow longer with --wait (wait= in Python)"
            )

    def _check_connected(self) -> None:
        if self.client.status != "running":
            raise InputError(_LOST)

    def _threads(self) -> int:
        async def asked() -> int:
            return sum((await self.client.nthreads()).values())

        try:
            return int(self.client.sync(asked, callback_timeout=3 * CONNECT_SECONDS))
        except (CancelledError, OSError) as error:
            raise InputError(_LOST) from error

    def close(self) -> None:
        """Take back the tasks of a run that stops early."""
        for task in list(self._submitted):
            task.cancel()


def open_cluster(scheduler: Any, wait: float, stack: contextlib.ExitStack) -> Cluster | None:
    """The cluster at ``scheduler``, else that of the active ``Client``, until ``stack`` closes."""
    if scheduler is None and "distributed" not in sys.modules:
        return None
    import distributed

    try:
        client = distributed.default_client() if scheduler is None else scheduler
    except ValueError:
        return None
    if not isinstance(client, distributed.Client):
        client = _connect(scheduler, stack)
    with contextlib.suppress(ValueError):  # unless this is itself a task
        stack.enter_context(distributed.worker_client())  # its thread must be free for ours
    return stack.enter_context(contextlib.closing(Cluster(client, wait)))


def _connect(scheduler: Any, stack: contextlib.ExitStack) -> Any:
    import distributed

    for log in map(logging.getLogger, ("distributed", "distributed.client")):
        stack.callback(log.setLevel, log.level)
        log.setLevel(logging.CRITICAL + 1)  # it would repeat our messages, with tracebacks
    try:
        client = distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"no Dask scheduler answers at {scheduler}: {error}") from error
    stack.callback(_quietly, client.close, timeout=2)
    return client


def _quietly(function: Callable[..., Any], **keywords: Any) -> None:
    with contextlib.suppress(Exception):
        function(**keywords)
