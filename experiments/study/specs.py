"""Processes and bounds as plain tables: the form they have in a study file and in a result."""

import dataclasses
import functools
import inspect
import tomllib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ...generators.checks import InputError, listed, unknown
from ...generators.discovery import PACKAGE, defined_in
from ...generators.loss import Function, Loss
from ...generators.source import Losses, Source
from ...generators.values import Values
from ...sims.bounds.catalogue import built_in
from ...sims.bounds.protocol import Bound
from .fingerprint import register
from .tables import is_code
from .user_code import Files, is_reference

_HOMES = ("generators", "sims.splitters", "sims.scenarios")


@functools.cache
def _kinds_in(home: str) -> dict[str, type]:
    classes: list[Any] = list(filter(inspect.isclass, defined_in(f"{PACKAGE}.{home}")))
    return {c.kind: c for c in classes if isinstance(vars(c).get("kind"), str)}


def _role(kind: type) -> str:
    return "loss" if issubclass(kind, Loss) else "splitter" if hasattr(kind, "split") else "process"


def _kind(name: Any, what: str) -> type:
    """The built-in class of this ``kind``: a loss or splitter if that is ``what`` is wanted."""
    wanted = what if what in ("loss", "splitter") else "process"
    known: dict[str, type] = {}
    for home in _HOMES:
        known |= {k: c for k, c in _kinds_in(home).items() if _role(c) == wanted}
        if str(name).lower() in known:
            return known[str(name).lower()]
    raise unknown(f"kind of {what}", name, known)


def build(value: Any, files: Files | None, what: str = "process") -> Any:
    """Turn tables with a ``kind`` into objects, and ``FILE.py:NAME`` into what it names.

    Without ``files`` no code is run, and a value that needs the user's code is refused.
    """
    if is_code(value):
        raise InputError(f"it needs your own code ({value['code']}), which a result does not hold")
    if is_reference(value):
        if files is None:
            raise InputError(f"it needs your own code ({value}), which a result never runs")
        return files.load(value)
    if not isinstance(value, Mapping) or "kind" not in value:
        return value
    if what == "process" and "loss" in value:  # a scenario's own process
        return build_source(value, files)
    keys = {key: build(item, files, key) for key, item in value.items()}
    maker = keys.pop("kind")
    if not is_reference(value["kind"]):
        maker = _kind(maker, what)
    elif not keys and not inspect.isroutine(maker) and not inspect.isclass(maker):
        return maker
    return _make(maker, keys, str(value["kind"]))


def _make(maker: Callable[..., Any], keys: dict[str, Any], kind: str) -> Any:
    if not callable(maker):
        raise InputError(f"{kind} is an object, so it takes no keys such as {next(iter(keys))!r}")
    parameters = inspect.signature(maker).parameters
    if not any(p.kind == p.VAR_KEYWORD for p in parameters.values()):
        for key in keys.keys() - parameters.keys():
            raise unknown(f"key of {kind}", key, parameters)
    try:
        inspect.signature(maker).bind(**keys)
    except TypeError as error:
        raise InputError(f"{kind} is {error}") from None
    try:
        return maker(**keys)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{kind} cannot be built from these keys: {error!r}") from error


def build_source(table: Mapping[str, Any], files: Files | None) -> Source:
    """A process from its table, joined to its ``loss`` or its ``statistic``, and their truth."""
    if "kind" not in table and "code" not in table:
        raise InputError('it needs a kind, such as kind = "ar"')
    own = ("statistic", "truth") if "statistic" in table else ("loss", "risk", "tau")
    joined = {key: table[key] for key in own if key in table}
    process = build({key: item for key, item in table.items() if key not in joined}, files)
    if isinstance(process, Source):
        if joined:
            raise InputError(f"{table['kind']} sets its own {next(iter(joined))}")
        return process
    if "statistic" in joined:
        return Values(process, **joined)
    loss = joined.pop("loss", None)
    if isinstance(loss, str) and not is_reference(loss):
        loss = {"kind": loss}
    return Losses(process, build(loss, files, "loss"), **joined)


def build_bound(
    value: Any, known: Mapping[str, Callable[..., Any]], files: Files, what: str = "bound"
) -> Bound:
    """A bound from a name, ``FILE.py:NAME``, a function, or a table with a ``name`` and options."""
    if isinstance(value, Bound):
        return value
    if isinstance(value, str) and value.lstrip().startswith("{"):  # as typed on a command line
        try:
            value = tomllib.loads(f"table = {value}")["table"]
        except ValueError as error:
            raise InputError(f"cannot read the {what} {value} as a TOML table: {error}") from None
    options = dict(value) if isinstance(value, Mapping) else {"name": value}
    if "name" not in options:
        raise InputError(f'a {what} with options needs a name, as in {{ name = "blocking", ... }}')
    name, label = options.pop("name"), options.pop("label", None)
    options = {key: build(item, files) for key, item in options.items()}
    if is_reference(name):
        function = files.load(name)
    elif isinstance(name, str):
        spelling = name.strip().lower().replace("_", "-")
        if spelling not in known:
            raise unknown(what, name, [*known, "FILE.py:FUNCTION"])
        function = known[spelling]
    else:
        function = name
    if not callable(function) or inspect.isclass(function):
        raise InputError(f"a {what} must be a built-in name or a function, not {function!r}")
    own_name = next((key for key, built_in in known.items() if built_in is function), None)
    return Bound(function, options, None if label is None else str(label), own_name)


def build_bounds(values: Any, files: Files | None = None) -> list[Bound]:
    """One bound or many, in any spelling. Every command takes its bounds through this."""
    files = files or Files()
    return [build_bound(value, built_in(), files) for value in listed(values)]


class Describer:
    """Writes objects as plain tables."""

    def __init__(self) -> None:
        self.code: dict[str, Any] = {}
        """The user's objects, by their fingerprints."""

    def __call__(self, value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            value = value.tolist()
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, list | tuple):
            return [self(item) for item in value]
        if isinstance(value, Mapping):
            return {str(key): self(item) for key, item in value.items()}
        if isinstance(value, Losses):
            return {**self(value.process), "loss": self(value.loss), **value.declared}
        if isinstance(value, Values):
            return {**self(value.process), "statistic": value.statistic, **value.declared}
        if isinstance(value, Function):
            return self(value.function)
        if isinstance(value, Bound):
            return {"name": value.built_in_name or self(value.function), **self(value.options)}
        if _is_built_in(value):
            fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
            return {"kind": value.kind, **self({k: v for k, v in fields.items() if v is not None})}
        named = getattr(value, "func", value)
        return {
            "code": getattr(named, "__name__", type(named).__name__),
            "fingerprint": register(value, self.code),
        }


def _is_built_in(value: Any) -> bool:
    return type(value).__module__.startswith(f"{PACKAGE}.") and hasattr(value, "kind")
