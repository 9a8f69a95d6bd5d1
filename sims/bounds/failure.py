"""Why a bound gave no interval."""

import contextlib
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ...generators.checks import InputError
from ...generators.discovery import ROOT

Status = Literal["done", "not applicable", "failed", "out of time"]

_OURS = [ROOT / layer for layer in ("generators", "sims", "experiments")]
_OURS.append(Path(contextlib.__file__))  # our own context managers leave frames there


class NotApplicableError(Exception):
    """A bound needs a fact that is not on offer."""

    status: Status = "not applicable"


@dataclass(frozen=True)
class Failure:
    """Code reads the ``status``. The ``reason`` is for people."""

    status: Status
    reason: str

    @classmethod
    def of(cls, error: Exception, name: str) -> "Failure":
        """What a bound raised, and where.

        Bad input to a built-in bound, such as an option, is raised again: it ends the run.
        """
        if isinstance(error, NotApplicableError):
            return cls(error.status, str(error))
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [f for f in frames if not any(map(Path(f.filename).is_relative_to, _OURS))]
        if isinstance(error, InputError) and not theirs:
            raise InputError(f"{name}: {error}") from error
        where = f" ({Path(theirs[0].filename).name}, line {theirs[0].lineno})" if theirs else ""
        return cls("failed", f"{type(error).__name__}: {error}{where}")
