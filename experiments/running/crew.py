"""The worker processes of one run. Each takes tasks only once it has been shown to work alike."""

import logging
import pickle
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from . import worker
from .echo import Echo
from .pool import Process, room_for
from .shipping import Checksum, Packer
from .surroundings import Surroundings, patched_modules
from .trial import Seen, Trial, agree
from .worker import Refusal

_WORKER_BYTES = 250 * 2**20  # Python and the libraries
_MOST_WORKERS = 64  # each holds several of the caller's file descriptors
_MOST_CHANGES = 3  # in a row. A cache changes now and then, but a counter always
_log = logging.getLogger("mixcover")


@dataclass(eq=False)
class Member:
    """A worker in a run, with the count of its ``tasks``. It is ready if it has a ``packer``."""

    process: Process | None = None
    packer: Packer | None = None
    tasks: int = 0
    changes: int = 0
    on_trial: bool = False
    report: tuple[Packer, list[Seen]] | None = None
    """The copy that it has tried, and what it saw, until the caller has compared that."""


class Crew:
    """``changed`` guards the members, and is notified when one is ready or all are dismissed."""

    def __init__(self, shared: Any, trial: Trial, changed: threading.Condition) -> None:
        self._shared, self._trial, self._changed = shared, trial, changed
        self.members: list[Member] = []
        self.dismissed = False
        self.most = _MOST_WORKERS
        """How many it may have."""
        self._needed, self._counted = _WORKER_BYTES, 0
        self._packing = threading.Lock()
        self._packer: Packer | None = None
        self._seen_here: list[Seen] = []
        self._patched: set[str] = set()
        self._surroundings = Surroundings.here()  # now: the user's code may change them as it runs

    def hire(self) -> None:
        self.members.append(member := Member())
        self.prepare(member)

    def prepare(self, member: Member) -> None:
        """Give ``member`` a new copy of the study, in the background."""
        threading.Thread(target=self._prepare, args=(member,), daemon=True).start()

    def _prepare(self, member: Member) -> None:
        try:
            refusal = self._made_ready(member)
        except Exception:  # such as a system with no room for another process
            _log.debug("No worker could be prepared", exc_info=True)
            refusal = Refusal.UNPREPARED
        if refusal:
            self.dismiss(refusal)

    def _made_ready(self, member: Member) -> Refusal | None:
        if (packer := self._packed()) is None:
            return Refusal.UNSENT if self.most else Refusal.TOO_LARGE
        with self._changed:
            if member not in self.members[: self.most]:
                self.members = [each for each in self.members if each is not member]
                return None
            process = member.process = member.process or Process.hire()
        copy = packer.name, packer.common, packer.pack(self._trial)
        if refusal := process.call(worker.load, *copy, self._surroundings):
            return Refusal(refusal)
        with self._changed:
            if self.dismissed:
                return None
            member.on_trial = True
        seen = process.call(worker.try_out)
        member.on_trial = False
        if isinstance(seen, Refusal):
            return seen
        member.report = packer, seen
        return None

    def admit(self) -> None:
        """Put to work each member whose trial gave what it gives here, or else dismiss them all."""
        for member in self.members:
            if member.report is None:
                continue
            (packer, seen), member.report = member.report, None
            if not all(map(agree, self._look_here(len(seen)), seen)):
                return self.dismiss(Refusal.DIFFERS)
            with self._changed:
                member.packer = packer
                self._changed.notify_all()

    def _look_here(self, cells: int) -> list[Seen]:
        """What the first ``cells`` of the trial give here. The caller's tasks wait meanwhile."""
        if len(self._seen_here) < cells:
            with self._trial.alone():
                if self._trial.own and not self._seen_here:
                    self._patched = patched_modules()
                self._seen_here += map(self._trial.run, range(len(self._seen_here), cells))
        return self._seen_here

    def _packed(self) -> Packer | None:
        """The study as it now is. Its size sets how many workers there is room for."""
        with self._packing:
            for _ in range(_MOST_CHANGES):  # a thread may change a cache while it is pickled
                try:
                    if self._packer is None:
                        self._needed = _WORKER_BYTES + 3 * Checksum.of(self._trial.own).size
                    if len(self.members) > self._counted:
                        self._count_room()
                    if self._packer is None and self.most:
                        self._packer = Packer((self._shared, self._trial), self._trial.own)
                    return self._packer
                except Exception:
                    _log.debug("The study could not be pickled", exc_info=True)
        return None

    def _count_room(self) -> None:
        started = sum(member.process is not None for member in self.members)
        self._counted = len(self.members)
        self.most = min(self.most, started + room_for(self._needed, self._counted))

    def perform(self, member: Member, packer: Packer, call: tuple[Callable[..., Any], ...]) -> Any:
        """The outcome of a task, or the ``Refusal`` that leaves it to the caller."""
        assert member.process is not None
        try:
            task = packer.name, packer.pack(call), self._patched
            returned = member.process.call(worker.perform, *task)
            if not isinstance(returned, Refusal):
                echo: Echo
                outcome, echo = pickle.loads(returned)
                echo.repeat()
                member.changes = 0
                return outcome
        except Exception:
            return Refusal.FAILED
        if returned not in (Refusal.FAILED, Refusal.CHANGED):
            self.dismiss(returned)
        return returned

    def suspend(self, member: Member, packer: Packer) -> bool:
        """Take a member whose copy has changed off work. Says whether to prepare it again."""
        with self._changed:
            if member.packer is not packer:
                return False
            member.packer = None
            member.changes += 1
        if member.changes >= _MOST_CHANGES:
            self.dismiss(Refusal.CHANGED)
        return not self.dismissed

    def renew(self, member: Member) -> None:
        """Prepare a suspended member again, now that the caller's own objects have changed too."""
        with self._packing:
            self._packer = None
        self.prepare(member)

    def dismiss(self, refusal: Refusal | None = None) -> None:
        """Leave the rest of the run to threads. Idle, sound workers wait for the next run."""
        with self._changed:
            if self.dismissed:
                return
            members, self.members, self.dismissed = self.members, [], True
            spoilt = refusal not in (None, Refusal.CHANGED, Refusal.UNSENT, Refusal.PATCHED)
            self._changed.notify_all()
        if refusal:
            level = logging.WARNING if refusal is Refusal.DIED else logging.INFO
            _log.log(
                level, "The study goes on in one process, with nothing lost: %s", refusal.value
            )
        for member in members:
            if member.process and (spoilt or member.tasks or member.on_trial):
                member.process.kill()
            elif member.process:
                member.process.rest()
