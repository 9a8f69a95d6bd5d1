"""A counterexample: confirming it, and saving it as a study."""

import functools
import inspect
import itertools
import json
import math
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w
from scipy.special import rel_entr

from ..generators.checks import InputError
from ..sims.bound import Bound
from ..sims.trials import Case, Trial
from ..sims.verdict import FALSE_REFUTATION, chance_of
from .runner import run_study
from .saving import writable, write_atomically
from .specs import Describer, flattened
from .study import Study
from .user_code import is_reference

EVIDENCE = 30.0
"""Replicates are sized for a p-value near exp(-EVIDENCE), which leaves room for bad luck."""

LEAST_REPS = 1000
MOST_SHOWN = 10**9
"""The most rows that a saved study simulates, where the exact law has decided already."""

MOST_CONFIRMED = 10**8
"""The most rows that one confirmation simulates, for each unit of effort."""


@dataclass(frozen=True)
class Counterexample:
    """A case on which a bound misses too often, and the study that shows it."""

    case: Case
    miss: float
    exact: bool
    """Whether ``miss`` comes from the exact law, or from the study's fresh replicates."""
    half_width: float
    tightest: float
    reps: int
    seed: int
    undefined: int = 0
    """The fresh replicates that got no interval."""
    p_value: float = 0.0
    undefined_at: float | None = None
    """Of an exact counterexample: the mean nearest the risk that gets no interval, if any does."""

    def study(self, bound: Bound, given: Any, folder: Path) -> str:
        """The text of the study, for a file in ``folder``."""
        process = Describer()(self.case.process)
        if process["loss"] == {"kind": "value"}:
            del process["loss"]
        table = {
            "title": f"A counterexample to {bound.name}",
            "n": self.case.n,
            "delta": self.case.delta,
            "reps": self.reps,
            "seed": self.seed,
            "bounds": [_entry(bound, given, folder)],
        }
        # A matrix reads best on one line, and JSON spells lists of numbers as TOML does.
        keys = [f"{'.'.join(key)} = {json.dumps(v)}" for key, v in flattened(process).items()]
        return "\n".join([_mark(bound), tomli_w.dumps(table), "[[process]]", *keys, ""])


def _reps_to_show(trial: Trial, most_rows: float) -> int:
    """Enough replicates to tell the trial's miss probability from delta, rounded up."""
    miss, delta = trial.miss, trial.case.delta
    divergence = rel_entr(miss, delta) + rel_entr(1 - miss, 1 - delta)
    most = most_rows / max(trial.case.n, 100)
    reps = max(LEAST_REPS, min(EVIDENCE / max(divergence, 1e-300), most))
    unit = 10 ** math.floor(math.log10(reps))
    return int(math.ceil(reps / unit) * unit)


def confirmed(
    bound: Bound, finalists: Sequence[Trial], seed: int, effort: float
) -> Counterexample | None:
    """The first finalist that a study of its own refutes.

    ``seed`` has had no part in choosing the finalists or their replicates. So each simulated one
    is a single test, and together they share ``FALSE_REFUTATION``.
    """
    for trial in finalists:
        case, exact = trial.case, not trial.reps
        reps = _reps_to_show(trial, MOST_SHOWN if exact else MOST_CONFIRMED * effort)
        study = Study(
            case.process, bound, n=case.n, delta=case.delta, reps=0 if exact else reps, seed=seed
        )
        cell = run_study(study, workers=1, progress=False).squeeze()
        if cell.verdict.item() != "refuted":
            continue
        widths = cell.half_width.item(), cell.tightest.item()
        if exact:
            miss, gap = cell.exact_miss.item(), _undefined_at(bound, case)
            return Counterexample(case, miss, True, *widths, reps, seed, undefined_at=gap)
        undefined = cell.undefined.item()
        failures = cell.misses.item() + undefined
        chance = float(chance_of(failures, reps, case.delta))
        if chance <= FALSE_REFUTATION / len(finalists):
            return Counterexample(
                case, failures / reps, False, *widths, reps, seed, undefined, chance
            )
    return None


def _undefined_at(bound: Bound, case: Case) -> float | None:
    rule = bound.rule(case.facts)
    count = len(rule.rows or range(case.n))
    means = np.arange(count + 1) / count
    try:
        gaps = means[np.isnan(rule.limits(means)).any(axis=0)]
    except Exception:  # at a mean so unlikely that the law never asked about it
        return None
    return min(gaps.tolist(), key=lambda mean: abs(mean - case.process.risk), default=None)


def _mark(bound: Bound) -> str:
    """The first line of a saved study, by which a later run knows that it may replace it."""
    return f"# mixcover verify found this counterexample to {bound.name!r}."


def _entry(bound: Bound, given: Any, folder: Path) -> Any:
    """The bound as a study in ``folder`` names it. ``given`` is what the user called it."""
    function, options = bound.function, dict(bound.options)
    if not is_reference(given) and isinstance(function, functools.partial) and not function.args:
        options, function = function.keywords | options, function.func
    if bound.stem:
        name = bound.stem
    else:
        file, _, name = (given if is_reference(given) else _reference(function)).rpartition(":")
        path = Path(file).expanduser().resolve()
        beside = path.anchor == folder.anchor
        name = f"{Path(os.path.relpath(path, folder) if beside else path).as_posix()}:{name}"
    options |= {"label": bound.label} if bound.label else {}
    for option, value in options.items():
        if not isinstance(value, str | int | float):
            raise InputError(f"a saved study holds numbers and text as options, not {option}")
    return {"name": name, **options} if options else name


def _reference(function: Callable[..., Any]) -> str:
    names = getattr(inspect.unwrap(function), "__globals__", {})
    file = str(names.get("__file__"))
    for name, value in names.items():
        if value is function and is_reference(f"{file}:{name}") and Path(file).is_file():
            return f"{file}:{name}"
    raise InputError(
        "a saved study can name only a function at the top level of a .py file. "
        "Move the bound to one, and give it as FILE.py:FUNCTION"
    )


def check_output(bound: Bound, given: Any, path: str | os.PathLike[str], overwrite: bool) -> None:
    """Refuse to replace anything but an earlier counterexample to the same bound."""
    target = Path(path).expanduser()
    _entry(bound, given, target.parent.resolve())
    if target.suffix == ".py":
        raise InputError(f"the counterexample is a TOML study, so {path} cannot hold it")
    if target.exists() and not _begins(writable(path), _mark(bound)) and not overwrite:
        raise InputError(
            f"{path} exists, and is not a counterexample to {bound.name}. "
            "Name another file, or pass --overwrite (overwrite=True)"
        )


def _begins(path: Path, text: str) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(text.encode())) == text.encode()
    except OSError:
        return False


def save(
    found: Counterexample,
    bound: Bound,
    given: Any,
    path: str | os.PathLike[str] | None,
    overwrite: bool,
) -> Path:
    """Write the study to ``path``. The default is NAME-counterexample.toml, numbered if taken."""
    if path is not None:
        check_output(bound, given, path, overwrite)
        text = found.study(bound, given, Path(path).expanduser().parent.resolve())
    else:
        text = found.study(bound, given, Path.cwd())
        stem = re.sub(r"[^\w-]+", "-", bound.name).strip("-")[:80] + "-counterexample"
        names = (Path(f"{stem}{f'-{k}' * (k > 1)}.toml") for k in itertools.count(1))
        path = next(p for p in names if not os.path.lexists(p) or _holds(p, text))
    write_atomically(path, text.encode())
    return Path(path)


def _holds(path: Path, text: str) -> bool:
    return path.is_file() and path.stat().st_size == len(text.encode()) and _begins(path, text)
