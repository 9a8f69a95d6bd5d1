"""Running tasks on this machine: on threads, and on processes too if threads leave cores idle.

Compiled work releases Python's lock, so threads serve it best. Plain Python does not. The two are
told apart by the CPU time that the run gets. A user's code may share a model or a generator between
its calls, so it runs on one thread at a time, and only processes speed it up.
"""

import contextvars
import math
import multiprocessing
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import psutil

from .crew import Crew, Member
from .pool import resting
from .trial import Trial
from .worker import Refusal

_NEW_SECONDS, _RESTING_SECONDS = 0.5, 0.05  # what such a worker must be expected to save
_SWITCH_SECONDS = 1e-4
_FULL_USE = 0.85  # of the cores
_WINDOW_SECONDS = 2.0  # the longest time over which their use is averaged


class _Reading(NamedTuple):
    wall: float
    cpu: float
    done: float
    modules: int
    spare: float
    """The seconds for which the machine's cores have had nothing to do."""

    @classmethod
    def now(cls, done: float) -> "_Reading":
        spare = psutil.cpu_times().idle
        return cls(time.monotonic(), time.process_time(), done, len(sys.modules), spare)


class Local:
    """A ``Backend`` of ``slots`` cores. Each task has a thread, which may hand it to a process."""

    same_machine = True

    def __init__(self, slots: int) -> None:
        self.slots = slots
        self._threads = ThreadPoolExecutor(2 * slots)
        self._trial = Trial([], [])
        self._changed = threading.Condition()
        self._running_here = 0
        self._one_here = self._closed = False
        self._crew: Crew | None = None
        self._usual_switch: float | None = None

    @property
    def remote(self) -> bool:
        return any(member.packer for member in self._members)

    @property
    def backlog(self) -> int:
        """One task at a time never overlaps the caller, and keeps the order of a single core."""
        in_order = self.slots == 1 or (self._trial.turn and not self.remote)
        return 1 if in_order else 2 * self.slots

    @property
    def task_seconds(self) -> float:
        """Short until the first worker is ready, which then need not wait long for work."""
        return 0.05 if self._members and not self.remote else 0.5

    @property
    def _members(self) -> list[Member]:
        return self._crew.members if self._crew else []

    def share(self, value: Any, trial: Trial, in_python: float) -> None:
        self._trial = trial
        # In another program's worker, that program is already filling the cores.
        if self.slots > 1 and multiprocessing.parent_process() is None:
            self._crew = Crew(value, trial, self._changed)
            self._began = self._window = _Reading.now(0.0)
            self._hire(self._crew, _worth_hiring(in_python, 0.5))

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        context = contextvars.copy_context()  # which holds the settings of NumPy and of decimal
        return self._threads.submit(context.run, self._perform, function, *arguments)

    def watch(self, done: float) -> None:
        """Hire as many workers as the idle cores and the work that is left call for."""
        if (crew := self._crew) is None or crew.dismissed:
            self._switch_often(False)
            return
        crew.admit()
        now, window = _Reading.now(done), self._window
        worth = _RESTING_SECONDS if resting() else _NEW_SECONDS
        elapsed, watched = now.wall - self._began.wall, now.wall - window.wall
        if now.modules != window.modules:
            # Imports hide how the work uses the cores. A user's code gets one worker meanwhile.
            self._window = now
            known = done > 0 or elapsed > worth / 2
            if self._trial.own and known and _time_left(self._began, now) > 3 * worth:
                self._hire(crew, 1)
        elif watched > worth / 4:
            busy = (now.cpu - window.cpu) / watched
            idle = 1 - (busy + len(crew.members)) / self.slots
            if not self._trial.own:  # then the likelier cause is that other programs run
                idle = min(idle, (now.spare - window.spare) / watched / self.slots)
            left = min(_time_left(window, now), 20 * elapsed)
            if idle > 1 - _FULL_USE and (wanted := _worth_hiring(left, idle)):
                self._one_here = 0.5 < busy < 2  # more would only fight for Python's lock
                self._hire(crew, wanted)
            if watched > _WINDOW_SECONDS:
                self._window = now

    def _hire(self, crew: Crew, wanted: int) -> None:
        with self._changed:
            while not crew.dismissed and len(crew.members) < min(wanted, self.slots - 1, crew.most):
                crew.hire()
        self._switch_often(bool(crew.members) and self._most_here == 1)

    def _switch_often(self, often: bool) -> None:
        """Let the threads that feed the workers have Python's lock soon after they ask for it.

        They wait 5 ms before they insist, and begin again whenever the lock is briefly let go. So a
        task that calls NumPy every millisecond would keep them waiting until it ends.
        """
        if often and (usual := sys.getswitchinterval()) > 2 * _SWITCH_SECONDS:
            self._usual_switch = usual
            sys.setswitchinterval(_SWITCH_SECONDS)
        elif not often and self._usual_switch:
            sys.setswitchinterval(self._usual_switch)
            self._usual_switch = None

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
            with self._trial.alone():
                return function(*arguments)
        finally:
            with self._changed:
                self._running_here -= 1
                self._changed.notify_all()

    @property
    def _most_here(self) -> int:
        hired = len(self._members)
        may_grow = self._crew and 0 < hired < self._crew.most
        return 1 if self._trial.turn or (may_grow and self._one_here) else self.slots - hired

    def _is_free_here(self) -> bool:
        return self._closed or self._running_here < self._most_here

    def _free_member(self, tasks: int) -> Member | None:
        """A worker that is ready, and has fewer than this many tasks."""
        free = (member for member in self._members if member.packer and member.tasks < tasks)
        return min(free, key=lambda member: member.tasks, default=None)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._switch_often(False)
        self._threads.shutdown(wait=False, cancel_futures=True)  # Ctrl-C must not wait
        if self._crew:
            self._crew.dismiss()


def _worth_hiring(seconds: float, idle: float) -> int:
    """The workers for ``seconds`` of work, during which a share of the cores is ``idle``."""
    new = math.ceil(seconds / (2 * _NEW_SECONDS)) if seconds * idle > _NEW_SECONDS else 0
    return max(new, resting() if seconds * idle > _RESTING_SECONDS else 0)


def _time_left(then: _Reading, now: _Reading) -> float:
    """At the pace since ``then``."""
    if now.done == then.done:
        return math.inf
    return (now.wall - then.wall) * (1 - now.done) / (now.done - then.done)
