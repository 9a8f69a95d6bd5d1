"""Worker processes on this machine. They talk through pipes, and wait a while for the next run."""

import contextlib
import functools
import os
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from typing import Any

import dask.local
import psutil

from .worker import Refusal

IDLE_SECONDS = 120.0

_SETTINGS = {
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")},
    "VECLIB_MAXIMUM_THREADS": "1",
    "PYTHONSAFEPATH": "1",  # or a user's random.py could stand in for Python's
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",  # or a user's large table would pass for a leak
}
_alive: set["Process"] = set()
_resting: list["Process"] = []


class Process:
    """One worker, which runs what it is given in order."""

    def __init__(self) -> None:
        import loky

        from .lifetime import begin

        self.environment, self.rested = dict(os.environ), time.monotonic()
        self._lock = threading.Lock()
        # After a kill, loky's helper tidies up, and would warn the user that it had to.
        sys.warnoptions.append(quiet := "ignore:resource_tracker")
        try:
            self._executor = loky.ProcessPoolExecutor(
                1,
                timeout=IDLE_SECONDS,
                context=loky.backend.get_context("loky"),  # which never runs the user's script
                initializer=begin,
                initargs=(os.getpid(),),
                env=_SETTINGS,
            )
        finally:
            sys.warnoptions.remove(quiet)
        self._pid = self._submit(os.getpid)  # which starts it
        _alive.add(self)
        _kill_at_exit()

    @classmethod
    def hire(cls) -> "Process":
        """One that is resting, or else a new one."""
        with contextlib.suppress(IndexError):
            while not (process := _resting.pop()).is_fresh:
                process.kill()
            return process
        return cls()

    @property
    def is_fresh(self) -> bool:
        """Libraries read the environment once, so a worker serves only that in which it began."""
        awake = time.monotonic() < self.rested + IDLE_SECONDS - 1
        return awake and self._is_alive and self.environment == dict(os.environ)

    @property
    def _is_alive(self) -> bool:
        if self not in _alive:
            return False
        known = self._pid.done() and not self._pid.exception()
        return not known or psutil.pid_exists(self._pid.result())

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """What ``function`` returns there, through Dask's local scheduler."""
        graph = {"task": (functools.partial(function, *arguments),)}
        try:
            return dask.local.get_async(self._submit, 1, graph, "task", callbacks=[])
        except (BrokenExecutor, RuntimeError):  # loky's error for one that was shut down
            self.kill()
            return Refusal.DIED

    def _submit(self, *call: Any) -> Any:
        with self._lock:
            return self._executor.submit(*call)

    def rest(self) -> None:
        self.rested = time.monotonic()
        _resting.append(self)

    def kill(self) -> None:
        with self._lock:
            _alive.discard(self)
            self._executor.shutdown(kill_workers=True)


def resting() -> int:
    """How many workers could start at once."""
    return sum(process.is_fresh for process in _resting)


def room_for(each: int, wanted: int) -> int:
    """How many workers of ``each`` bytes would take at most half of the memory that is free."""
    free = psutil.virtual_memory().available
    if each * wanted > 2**30:  # then it is worth the import, to learn of a container's limit
        from distributed.system import MEMORY_LIMIT

        free = min(free, MEMORY_LIMIT - psutil.Process().memory_info().rss)
    return max(0, int(free) // (2 * each))


def kill_all() -> None:
    for process in list(_alive):
        process.kill()


@functools.cache
def _kill_at_exit() -> None:
    """loky's own hook would wait for a worker that is still starting. A later hook runs first."""
    vars(threading)["_register_atexit"](kill_all)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_alive.clear)
        os.register_at_fork(after_in_child=_resting.clear)
