"""What ``verify`` found, and saving its counterexample as a study."""

import contextlib
import itertools
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import tomli_w
import xarray as xr

from ...generators.checks import InputError
from ...sims.bounds.facts import Side
from ...sims.bounds.protocol import Bound
from ...sims.search.attempt import Looks, Trial
from ..output.atomic import claim, claim_output, resolved, write_output
from ..study.user_code import Files
from .counterexample import Counterexample, study_of
from .own import OwnProcesses

SUITE, OWN = "standard suite", "your processes"


@dataclass(frozen=True, repr=False)
class VerificationRecord:
    """The outcome of ``verify``."""

    bound: Bound
    files: Files
    """Where the user's code came from."""
    counterexample: Counterexample | None
    trials: Mapping[str, Sequence[Trial]]
    """Every case, under the user's processes, the standard suite or the name of its family."""
    slack: xr.DataArray | None
    """Of a bound that is not refuted and of the built-in ones, on (process, delta, bound)."""
    n: Sequence[int]
    delta: Sequence[float]
    seed: int
    cut_short: bool
    """Whether the bound was too slow for all the trials."""
    side: Side
    looks: Looks
    own: OwnProcesses
    saved: Path | None = None

    @property
    def refuted(self) -> bool:
        return self.counterexample is not None

    @property
    def failures(self) -> list[Trial]:
        """The cases in which the bound raised an error, or gave a half-width of NaN."""
        return self._with("failed")

    @property
    def inconclusive(self) -> bool:
        """Whether it is not refuted, but has ``failures``, any of which could hide a fault."""
        return not self.refuted and bool(self.failures)

    @property
    def outside_assumption(self) -> bool:
        """Whether it declares independent rows, and the counterexample has dependent ones."""
        found = self.counterexample
        return bool(found and self.bound.independent and found.case.facts.window != 1)

    def save(self, path: str | os.PathLike[str] | None = None, *, overwrite: bool = False) -> Path:
        """Save the counterexample as a study file, which ``run`` runs.

        Parameters
        ----------
        path : str or path-like, optional
            The TOML file to write. By default it is NAME-counterexample.toml in the current folder,
            with a number added if that name is taken.
        overwrite : bool, default False
            Whether to replace a file that is not an earlier counterexample to this bound.

        Returns
        -------
        pathlib.Path
            The file that was written.

        Examples
        --------
        >>> import mixcover as mc
        >>> import tempfile
        >>> result = mc.verify("naive", processes=mc.Overlap(5), only=True, n=50, effort=0.1)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     result.save(f"{folder}/naive.toml").name
        'naive.toml'
        """
        if self.counterexample is None:
            raise InputError(f"{self.bound.name} is not refuted, so there is nothing to save")
        name, text = self.bound.name, self._study_text(self.counterexample, path)
        if path is None:
            stem = re.sub(r"[^\w-]+", "-", name).strip("-")[:80] + "-counterexample"
            suffixes = (f"-{k}" if k > 1 else "" for k in itertools.count(1))
            names = (Path(f"{stem}{suffix}.toml") for suffix in suffixes)
            path = next(p for p in names if not os.path.lexists(p) or _opens_with(p, text))
        claim_counterexample(self.bound, path, overwrite)
        write_output(path, text, ".toml", overwrite=overwrite)
        return Path(path)

    def _study_text(self, found: Counterexample, path: str | os.PathLike[str] | None) -> str:
        study = study_of(
            self.bound, found.case, reps=found.reps, seed=found.seed,
            title=f"A counterexample to {self.bound.name}", files=self.files,
        )  # fmt: skip
        return self.own.to_toml(study, Path.cwd() if path is None else resolved(path).parent)

    def _with(self, outcome: str, where: str | None = None) -> list[Trial]:
        groups = self.trials.values() if where is None else [self.trials[where]]
        return [trial for group in groups for trial in group if trial.outcome == outcome]

    def _worst(self, where: str) -> Trial | None:
        return max(self._with("done", where), key=lambda trial: trial.assured, default=None)


def _opens_with(path: Path, text: str) -> bool:
    with contextlib.suppress(OSError), path.open("rb") as file:
        return file.read(len(text.encode())) == text.encode()
    return False


def claim_counterexample(bound: Bound, path: str | os.PathLike[str], overwrite: bool) -> None:
    """Refuse to replace anything but an earlier counterexample to the same bound."""
    if resolved(path).suffix == ".py":
        raise InputError(f"the counterexample is a TOML study, so {path} cannot hold it")
    title = tomli_w.dumps({"title": f"A counterexample to {bound.name}"})
    claim(path, lambda target: _opens_with(target, title), overwrite)
    claim_output(path, ".toml", overwrite)
