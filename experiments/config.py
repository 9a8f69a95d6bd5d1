"""Study files: reading TOML, and writing out its sweeps."""

import copy
import itertools
import math
import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pydantic

from ..generators.checks import InputError, unknown
from .specs import build, build_source, flattened
from .study import DEFAULT_BOUNDS, DEFAULT_REPS, Study, Subject, check_size, listed
from .user_code import Files, is_reference

CONFIGS = Path(__file__).parent.parent / "configs"
DEFAULT_STUDY = "quick"
MAX_BYTES = 4 * 2**20


class _Process(pydantic.BaseModel, extra="allow", strict=True):
    """A ``[[process]]`` table. Its other keys belong to its kind."""

    kind: str
    label: str | None = None
    sweep: dict[str, Any] = {}
    assume: dict[str, Any] = {}


class _StudyFile(pydantic.BaseModel, extra="forbid", strict=True):
    """The shape of a study file. ``Study`` checks the numbers, as it does for Python callers."""

    title: str = ""
    n: Any
    delta: Any = 0.05
    bounds: Any = DEFAULT_BOUNDS
    measures: Any = ()
    reps: Any = DEFAULT_REPS
    seed: Any = 0
    exact: Any = True
    assume: dict[str, Any] = {}
    process: list[_Process] = pydantic.Field(min_length=1)


def built_in_studies() -> dict[str, Path]:
    return {path.stem: path for path in sorted(CONFIGS.glob("*.toml"))}


def find_study(study: str | os.PathLike[str] | None) -> Path:
    """The file of a study: a path, or the name of a built-in one."""
    path, known = Path(study or ""), built_in_studies()
    if study is not None and path.is_file():
        return path
    name = DEFAULT_STUDY if study is None else str(study).lower()
    if name not in known:
        raise InputError(f"there is no study file {path}. Built-in studies: {', '.join(known)}")
    return known[name]


def read_study(study: str | os.PathLike[str] | None = None, **overrides: Any) -> Study:
    """Read a study file, or a built-in study. ``overrides`` replace its top-level keys."""
    path = find_study(study)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"a study file may have at most {MAX_BYTES >> 20} MiB")
        return parse_study(path.read_text(encoding="utf-8-sig"), Files(path.parent), **overrides)
    except UnicodeDecodeError:
        raise InputError(f"{path}: it is not UTF-8 text, as a TOML study file must be") from None
    except (InputError, OSError) as error:
        raise InputError(f"{path}: {error}") from error


def parse_study(text: str, files: Files, **overrides: Any) -> Study:
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not valid TOML: {error}") from None
    try:
        file = _StudyFile.model_validate(
            table | {k: v for k, v in overrides.items() if v is not None}
        )
    except pydantic.ValidationError as error:
        raise _explained(error) from None
    sweeps = [_sweep(process, index) for index, process in enumerate(file.process, 1)]
    processes = sum(math.prod(map(len, sweep.values())) for sweep in sweeps)
    check_size(processes, len(listed(file.n)), len(listed(file.delta)) * len(listed(file.bounds)))
    subjects: list[Subject] = []
    for index, (process, sweep) in enumerate(zip(file.process, sweeps, strict=True), 1):
        try:
            subjects += _subjects(process, sweep, file.assume, files)
        except InputError as error:
            raise InputError(f"process {index} ({process.kind}): {error}") from error
    return Study(
        subjects,
        **file.model_dump(exclude={"process", "assume"}),
        files=files,
        text=text,
    )


def _explained(error: pydantic.ValidationError) -> InputError:
    problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    place = problem["loc"]
    if problem["type"] == "extra_forbidden":
        return unknown("key", place[0], _StudyFile.model_fields)
    if place == ("process",) or (place[0] == "process" and len(place) == 2):
        return InputError("it needs at least one table headed [[process]], with two brackets")
    field = " ".join(str(part + 1) if isinstance(part, int) else part for part in place)
    if place == ("n",):
        return InputError("n is missing: write, say, n = [500, 2000] above the first [[process]]")
    return InputError(
        f"{field} is missing" if problem["type"] == "missing" else f"{field}: {problem['msg']}"
    )


def _sweep(process: _Process, index: int) -> dict[tuple[str, ...], list[Any]]:
    for key in (process.model_extra or {}).keys() & _StudyFile.model_fields.keys() - {"process"}:
        if not is_reference(process.kind):
            raise InputError(f"process {index}: {key} belongs above the first [[process]]")
    sweep, fixed = flattened(process.sweep), flattened(process.model_dump())
    for path, values in sweep.items():
        name = f"process {index}: sweep.{'.'.join(path)}"
        if not isinstance(values, list) or not values:
            raise InputError(f"{name} must be a list of the values to try")
        if any(path[:depth] in fixed for depth in range(1, len(path) + 1)):
            raise InputError(f"{name} is also given a fixed value. Keep one of the two")
    return sweep


def _subjects(
    process: _Process, sweep: dict[tuple[str, ...], list[Any]], assume: dict[str, Any], files: Files
) -> Iterator[Subject]:
    base = process.model_dump(exclude={"sweep", "label"})
    for values in itertools.product(*sweep.values()):
        table = copy.deepcopy(base)
        for (*outer, key), value in zip(sweep, values, strict=True):
            inner = table
            for name in outer:
                inner = inner.setdefault(name, {})
            inner[key] = value
        if not isinstance(table["assume"], dict):
            raise InputError("sweep a fact, as in sweep.assume.tau = [1, 5]")
        assumed = {k: build(v, files) for k, v in (assume | table.pop("assume")).items()}
        source, label = build_source(table, files), process.label
        if label is None and sweep and is_reference(process.kind):  # its name may not show them
            label = source.label
        if label is not None:
            label += "".join(f", {path[-1]} = {v}" for path, v in zip(sweep, values, strict=True))
        yield Subject(source, assumed, label, dict(zip(sweep, values, strict=True)))
