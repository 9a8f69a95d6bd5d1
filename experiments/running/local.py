"""Running tasks on this machine: on threads, and on processes too if threads leave cores idle.

Compiled work releases Python's lock, so threads serve it best. Plain Python does not. The two are
told apart by the CPU time that the run gets.
"""

import math
import multiprocessing
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Any, NamedTuple

from .crew import Crew, Member
from .pool import any_is_resting
from .trial import Trial
from .worker import Refusal

COLD_SECONDS, WARM_SECONDS = 0.5, 0.05
"""What a new worker, or one that is resting, must be expected to save."""

_FULL_USE = 0.85  # of the cores
_WINDOW_SECONDS = 2.0  # the longest time over which their use is averaged


class _Reading(NamedTuple):
    wall: float
    cpu: float
    done: float
    modules: int

    @classmethod
    def now(cls, done: float) -> "_Reading":
        return cls(time.monotonic(), time.process_time(), done, len(sys.modules))


class Local:
    """A ``Backend`` of ``slots`` cores. Each task has a thread, which may hand it to a process."""

    same_machine = True

    def __init__(self, slots: int) -> None:
        self.slots = slots
        self.backlog = 2 * slots if slots > 1 else 1  # so that one worker never overlaps the caller
        self._threads = ThreadPoolExecutor(self.backlog)
        self._changed = threading.Condition()
        self._running_here, self._one_here, self._closed = 0, False, False
        self._crew: Crew | None = None

    @property
    def remote(self) -> bool:
        return bool(self._crew and self._crew.members)

    @property
    def task_seconds(self) -> float:
        return 0.5

    def share(self, value: Any, trial: Trial) -> None:
        # In another program's worker, that program is already filling the cores.
        if self.slots > 1 and multiprocessing.parent_process() is None:
            self._crew, self._has_users_code = Crew(value, trial, self._changed), bool(trial.own)
            self._began = self._window = _Reading.now(0.0)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        return self._threads.submit(self._perform, function, *arguments)

    def watch(self, done: float) -> None:
        """Hire as many workers as the idle cores and the work that is left call for."""
        if (crew := self._crew) is None or crew.dismissed:
            return
        now, window = _Reading.now(done), self._window
        worth = WARM_SECONDS if any_is_resting() else COLD_SECONDS
        if now.modules != window.modules:  # Time spent on imports says nothing of the work.
            self._window = now
            wanted = int(self._has_users_code and _time_left(self._began, now, worth) > 2 * worth)
        elif left := _time_left(window, now, worth / 2):
            busy = (now.cpu - window.cpu) / (now.wall - window.wall)
            idle = 1 - (busy + len(crew.members)) / self.slots
            left = min(left, 20 * (now.wall - self._began.wall))
            wanted = math.ceil(left / (2 * worth)) * (idle > 1 - _FULL_USE and left * idle > worth)
            if wanted > len(crew.members):
                self._one_here = 0.5 < busy < 2  # more would only fight for Python's lock
            if now.wall > window.wall + _WINDOW_SECONDS:
                self._window = now
        else:
            return
        with self._changed:
            while not crew.dismissed and len(crew.members) < min(wanted, self.slots - 1, crew.most):
                crew.hire()

    def _perform(self, *call: Any) -> Any:
        with self._changed:
            self._changed.wait_for(lambda: self._free_member(2) or self._is_free_here())
            member = self._free_member(1 if self._is_free_here() else 2)
            if member is None:
                self._running_here += 1
            else:
                member.tasks, packer = member.tasks + 1, member.packer
        if member is None:
            return self._perform_here(*call)
        assert self._crew is not None
        assert packer is not None
        outcome = self._crew.perform(member, packer, call)
        suspended = outcome is Refusal.CHANGED and self._crew.suspend(member, packer)
        with self._changed:
            member.tasks -= 1
            self._changed.notify_all()
            if not isinstance(outcome, Refusal):
                return outcome
            self._changed.wait_for(self._is_free_here)
            self._running_here += 1
        outcome = self._perform_here(*call)
        if suspended:
            self._crew.renew(member)
        return outcome

    def _perform_here(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            if self._closed:
                raise CancelledError
            return function(*arguments)
        finally:
            with self._changed:
                self._running_here -= 1
                self._changed.notify_all()

    def _is_free_here(self) -> bool:
        hired = len(self._crew.members) if self._crew else 0
        most = 1 if hired and self._one_here else self.slots - hired
        return self._closed or self._running_here < most

    def _free_member(self, tasks: int) -> Member | None:
        """A worker that is ready, and has fewer than this many tasks."""
        members = self._crew.members if self._crew else []
        free = (member for member in members if member.packer and member.tasks < tasks)
        return min(free, key=lambda member: member.tasks, default=None)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._threads.shutdown(wait=False, cancel_futures=True)  # Ctrl-C must not wait
        if self._crew:
            self._crew.dismiss()


def _time_left(then: _Reading, now: _Reading, least: float) -> float:
    """At the pace since ``then``; or 0, until that has been watched for ``least`` / 2 seconds."""
    if (seconds := now.wall - then.wall) < least / 2:
        return 0.0
    return seconds * (1 - now.done) / (now.done - then.done) if now.done > then.done else math.inf
