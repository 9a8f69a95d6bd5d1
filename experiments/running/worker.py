"""What runs in a worker process. It gives an outcome only if the caller would have got the same."""

import enum
import io
import pickle
import sys
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...sims.bounds.failure import Failure
from ...sims.engine.tally import Tally
from .blas import one_blas_thread
from .echo import Echo
from .shipping import Checksum, unpack, users_modules
from .surroundings import Surroundings
from .trial import Seen, Trial, agree

_TRIAL_SECONDS = 0.05  # after which no further cell is tried


class Refusal(enum.Enum):
    """Why the caller must do a task itself."""

    FAILED = "the code raised an error"
    CHANGED = "the code changes a variable or an object that outlives the call"
    IMPORTED = "the code imports one of your files by a name that is made as it runs"
    PATCHED = "a function of a library has been replaced by one of yours"
    UNSENT = "the code, or something that it uses, cannot be pickled"
    DIFFERS = (
        "the code gives other numbers in another process. It may draw from another generator than "
        "its rng argument, or depend on a library's global setting"
    )
    TOO_LARGE = "there is too little memory for another copy of the code and its data"
    UNPREPARED = "no worker process could be prepared"
    DIED = "a worker process died, perhaps for lack of memory"


@dataclass
class _Loaded:
    """The copy of a study that tasks refer to, by the ``name`` of its packer."""

    name: str
    trial: Trial
    checksum: Checksum
    surroundings: Surroundings


_loaded: _Loaded | None = None
_users_modules_at_start = users_modules()


def load(name: str, common: bytes, trial: bytes, surroundings: Surroundings) -> Refusal | None:
    """Take a new copy of a study, and the caller's surroundings as they now are."""
    global _loaded
    _loaded = None
    Tally.of_values(np.zeros(1))  # loads the kernels that every study needs
    try:
        surroundings.adopt()
        with Echo().listening(surroundings):
            opened = unpack(name, common, trial)
        Checksum.of(opened.own)  # the first pickling of a class leaves a note on it
        _loaded = _Loaded(name, opened, Checksum.of(opened.own), surroundings)
    except Exception:
        return Refusal.UNSENT
    return None


def try_out() -> list[Seen] | Refusal:
    """Try the first few cells. The user's code may fill a cache, but not go on changing."""
    if _loaded is None:
        return Refusal.CHANGED
    trial, seen = _loaded.trial, list[Seen]()
    try:
        with one_blas_thread, Echo().listening(_loaded.surroundings):
            started = time.monotonic()
            for index in range(len(trial.cells)):
                seen.append(trial.run(index))
                if time.monotonic() > started + _TRIAL_SECONDS:
                    break
            filled = Checksum.of(trial.own)
            if filled != _loaded.checksum:
                _loaded.checksum = filled
                trial.run(0, paths=3)  # what is kept of the latest replicate now changes
            elif not agree(seen[0], trial.run(0)):  # so the caller's own generator is left alone
                return Refusal.DIFFERS
    except BaseException:
        return _objection(_loaded) or Refusal.DIFFERS
    return _objection(_loaded) or seen


def perform(name: str, packed: bytes, patched: set[str]) -> bytes | Refusal:
    """A task's outcome, with its ``Echo``. An error is left for the caller to meet for itself."""
    if _loaded is None or _loaded.name != name:
        return Refusal.CHANGED
    loaded, echo, buffer = _loaded, Echo(), io.BytesIO()
    try:
        with echo.listening(loaded.surroundings):
            function, *arguments = unpack(name, b"", packed)
            outcome = function(*arguments)
        _WithoutFailures(buffer).dump((outcome, echo))
    except BaseException:
        return _objection(loaded) or Refusal.FAILED
    if patched & sys.modules.keys():
        return Refusal.PATCHED
    return _objection(loaded) or buffer.getvalue()


class _WithoutFailures(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Failure) and value.status == "failed":
            raise pickle.PicklingError("it may have failed only because it ran in a worker")
        return NotImplemented


def _objection(loaded: _Loaded) -> Refusal | None:
    """If there is one, this copy of the study is not used again."""
    global _loaded
    _loaded = None
    if users_modules() - _users_modules_at_start:  # the caller may hold another version
        return Refusal.IMPORTED
    try:
        if Checksum.of(loaded.trial.own) != loaded.checksum:
            return Refusal.CHANGED
    except Exception:
        return Refusal.CHANGED
    _loaded = loaded
    return None
