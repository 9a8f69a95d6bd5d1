"""Study files: reading TOML, and writing out its sweeps."""

import copy
import itertools
import math
import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...generators.checks import InputError, listed, unknown
from ...generators.discovery import ROOT
from .specs import build, build_source
from .study import DEFAULT_BOUNDS, SETTINGS, ProcessEntry, Study, check_size
from .tables import flattened
from .user_code import Files, is_reference

CONFIGS = ROOT / "configs"
DEFAULT_STUDY = "quick"
MAX_BYTES = 4 * 2**20
KEYS = (*SETTINGS, "bounds", "measures", "assume", "process")
_TYPES = {"title": str, "kind": str, "label": str, "sweep": dict, "assume": dict}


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
    table |= {key: value for key, value in overrides.items() if value is not None}
    for key in table.keys() - set(KEYS):
        raise unknown("key", key, KEYS)
    _check_types(table, "")
    processes, assume = table.pop("process", None), table.pop("assume", {})
    if "n" not in table:
        raise InputError("n is missing: write, say, n = [500, 2000] above the first [[process]]")
    if not (
        processes and isinstance(processes, list) and all(isinstance(p, dict) for p in processes)
    ):
        raise InputError("it needs at least one table headed [[process]], with two brackets")
    sweeps = [_sweep(process, index) for index, process in enumerate(processes, 1)]
    count = sum(math.prod(map(len, sweep.values())) for sweep in sweeps)
    columns = len(listed(table.get("delta"))) * len(listed(table.get("bounds", DEFAULT_BOUNDS)))
    check_size(count, len(listed(table["n"])), columns)
    entries: list[ProcessEntry] = []
    for index, (process, sweep) in enumerate(zip(processes, sweeps, strict=True), 1):
        try:
            entries += _entries(process, sweep, assume, files)
        except InputError as error:
            raise InputError(f"process {index} ({process['kind']}): {error}") from error
    return Study(entries, **table, files=files, text=text)


def process_entries(process: dict[str, Any], files: Files) -> list[ProcessEntry]:
    """What one table headed [[process]] stands for, outside a study file."""
    sweep = _sweep(process, 1)
    check_size(math.prod(map(len, sweep.values())), 1, 1)
    return list(_entries(process, sweep, {}, files))


def _check_types(table: dict[str, Any], place: str) -> None:
    """The shape of a study file. ``Study`` checks the numbers, as it does for Python callers."""
    for key, kind in _TYPES.items():
        if not isinstance(table.get(key, kind()), kind):
            raise InputError(f"{place}{key} must be {'text' if kind is str else 'a table'}")


def _sweep(process: dict[str, Any], index: int) -> dict[tuple[str, ...], list[Any]]:
    if "kind" not in process:
        raise InputError(f"process {index} kind is missing")
    _check_types(process, f"process {index} ")
    for key in process.keys() & set(KEYS) - {"process", "assume"}:
        if not is_reference(process["kind"]):
            raise InputError(f"process {index}: {key} belongs above the first [[process]]")
    sweep, fixed = flattened(process.get("sweep", {})), flattened({"label": None} | process)
    for path, values in sweep.items():
        name = f"process {index}: sweep.{'.'.join(path)}"
        if not isinstance(values, list) or not values:
            raise InputError(f"{name} must be a list of the values to try")
        if any(path[:depth] in fixed for depth in range(1, len(path) + 1)):
            raise InputError(f"{name} is also given a fixed value. Keep one of the two")
    return sweep


def _entries(
    process: dict[str, Any],
    sweep: dict[tuple[str, ...], list[Any]],
    assume: dict[str, Any],
    files: Files,
) -> Iterator[ProcessEntry]:
    base: dict[str, Any] = {"assume": {}} | {
        k: v for k, v in process.items() if k not in ("sweep", "label")
    }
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
        source, label = build_source(table, files), process.get("label")
        if label is None and sweep and is_reference(process["kind"]):  # its name may not show them
            label = source.label
        if label is not None:
            label += "".join(f", {path[-1]} = {v}" for path, v in zip(sweep, values, strict=True))
        yield ProcessEntry(source, assumed, label, dict(zip(sweep, values, strict=True)))
