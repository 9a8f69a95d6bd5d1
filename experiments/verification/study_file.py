"""Saving a counterexample as a study that ``mixcover run`` reproduces."""

import functools
import inspect
import itertools
import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tomli_w

from ...generators.checks import InputError
from ...sims.bound import Bound
from ..saving import resolved, writable, write_atomically
from ..specs import Describer, flattened
from ..user_code import is_reference
from .counterexample import Counterexample


def _text(found: Counterexample, bound: Bound, given: Any, folder: Path) -> str:
    """The text of the study, for a file in ``folder``."""
    process = Describer()(found.case.process)
    if process["loss"] == {"kind": "value"}:
        del process["loss"]
    table = {
        "title": f"A counterexample to {bound.name}",
        "n": found.case.n,
        "delta": found.case.delta,
        "reps": found.reps,
        "seed": found.seed,
        "bounds": [_entry(bound, given, folder)],
    }
    # A matrix reads best on one line, and JSON spells lists of numbers as TOML does.
    keys = [f"{'.'.join(key)} = {json.dumps(v)}" for key, v in flattened(process).items()]
    return "\n".join([_mark(bound), tomli_w.dumps(table), "[[process]]", *keys, ""])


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
        path = resolved(file)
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
    target = resolved(path)
    _entry(bound, given, target.parent)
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
        text = _text(found, bound, given, resolved(path).parent)
    else:
        text = _text(found, bound, given, Path.cwd())
        stem = re.sub(r"[^\w-]+", "-", bound.name).strip("-")[:80] + "-counterexample"
        names = (Path(f"{stem}{f'-{k}' * (k > 1)}.toml") for k in itertools.count(1))
        path = next(p for p in names if not os.path.lexists(p) or _holds(p, text))
    write_atomically(path, text.encode())
    return Path(path)


def _holds(path: Path, text: str) -> bool:
    return path.is_file() and path.stat().st_size == len(text.encode()) and _begins(path, text)
