"""The name under which a user's function or object is stored: its own code, and what it holds.

This catches edits that touch only rare paths. Helpers, globals, files and libraries are not
followed: ``running/behaviour.py`` judges those by what the object returns.
"""

import ast
import dis
import functools
import hashlib
import inspect
import itertools
import sys
import textwrap
import types
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .user_code import is_users

_PYTHON = "py{}{}".format(*sys.version_info)
_DEEPEST = 6
_WRITES = {"STORE_ATTR", "STORE_DEREF", "STORE_SUBSCR", "STORE_SLICE"}
_MUTATORS = ("append", "extend", "add", "setdefault", "update", "pop", "clear")


class Fingerprint(NamedTuple):
    """Digests of a user's object. ``bytecode`` and ``source`` also cover its fixed settings."""

    python: str
    bytecode: str
    source: str
    """It serves across versions of Python. Empty if the source is not at hand."""
    state: str
    """All that it holds, caches too. This tells objects apart, and is no sign of an edit."""

    @classmethod
    def of(cls, value: Any) -> "Fingerprint":
        parts = list(_parts(value, 0, frozenset(), fixed=True))
        codes = [part for part, fixed in parts if fixed and inspect.iscode(part)]
        settings = [_rounded(part) for part, fixed in parts if fixed and not inspect.iscode(part)]
        sources = list(map(_source, codes))
        return cls(
            _PYTHON,
            _digest([settings, *map(_bytecode, codes)]),
            _digest([settings, *sources]) if all(sources) else "",
            _digest([_exact(part) for part, _ in parts]),
        )


def register(value: Any, known: dict[str, Any]) -> str:
    """Put ``value`` in ``known`` under its fingerprint, numbered if another object has the same."""
    stem = "-".join(Fingerprint.of(value))
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    for name in names:
        held = known.setdefault(name, value)
        if held is value or (inspect.ismethod(value) and held == value):
            break
    return name


def cannot_compare(stored: str) -> str | None:
    """Why nothing can be shown to have the same code as a ``stored`` fingerprint, if so."""
    if "-" not in stored:
        return "mixcover 0.1.0 did not record how it behaved"
    was = Fingerprint(*stored.split("-")[:4])
    if was.python != _PYTHON and not was.source:
        return "it was run by another version of Python, and its source was in no file"
    return None


def same_code(stored: str, present: str) -> bool:
    """Whether two fingerprints have the same code and settings."""
    if cannot_compare(stored):
        return False
    was, now = (Fingerprint(*text.split("-")[:4]) for text in (stored, present))
    return was.bytecode == now.bytecode if was.python == now.python else was.source == now.source


def _parts(
    value: Any, depth: int, written: frozenset[str], *, fixed: bool
) -> Iterator[tuple[Any, bool]]:
    """Code and plain values, each with whether it is ``fixed``: calls do not change it."""
    if isinstance(value, np.ndarray | np.generic) and (not value.ndim or value.dtype == object):
        value = value.tolist()
    if value is None or isinstance(value, str | bytes | int | float | complex | range | np.ndarray):
        yield value, fixed
        return
    if depth > _DEEPEST:
        return
    members: Mapping[Any, Any]
    if isinstance(value, list | tuple):
        members = dict(enumerate(value))
    elif isinstance(value, set | frozenset):
        members = dict(enumerate(sorted(value, key=repr)))
    elif isinstance(value, dict):  # Keys that are not names make it a table of results.
        members = dict(value)
        fixed &= all(isinstance(key, str) for key in value)
    elif isinstance(value, functools.partial):
        members = {"__func__": value.func, "__args__": value.args, **value.keywords}
    elif isinstance(value, types.MethodType):
        members = {"__func__": value.__func__, "__self__": value.__self__}
    else:
        yield str(getattr(value, "__name__", type(value).__name__)), fixed
        members, codes, understood = _inside(value, depth)
        yield from ((code, fixed) for code in codes)
        written, fixed = written.union(*map(_written, codes)), fixed and understood
        if inspect.isfunction(value):
            yield Path(value.__globals__.get("__file__") or "").name, False
    for name, member in members.items():
        stays = fixed and name not in written
        yield name if isinstance(name, str | int) else None, stays
        yield from _parts(member, depth + 1, written, fixed=stays)


def _inside(value: Any, depth: int) -> tuple[dict[str, Any], list[types.CodeType], bool]:
    """What a function or object holds, its code, and whether that code shows what calls change."""
    if isinstance(value, type | types.ModuleType):
        return {}, [], False
    home = value.__module__ if inspect.isfunction(value) else type(value).__module__
    if not is_users(home) and (wrapped := inspect.getattr_static(value, "__wrapped__", None)):
        return {"__wrapped__": wrapped}, [], True  # under a library's decorator
    ours = str(home).startswith("mixcover.")
    own = is_users(home) or (depth == 0 and not ours)
    if inspect.isfunction(value):
        code, defaults = value.__code__, value.__defaults__ or ()
        cells = zip(code.co_freevars, value.__closure__ or (), strict=True)
        held = {name: cell.cell_contents for name, cell in cells if cell != types.CellType()}
        held |= zip(code.co_varnames[: code.co_argcount][::-1], defaults[::-1], strict=False)
        return held | (value.__kwdefaults__ or {}), [code] if own else [], own
    held, codes = dict(getattr(value, "__dict__", {})), []
    for kind in type(value).__mro__[:-1]:
        theirs = is_users(kind.__module__) or (own and kind.__module__ == home)
        for name, item in sorted(vars(kind).items()):
            if isinstance(item, functools.cached_property):
                held.pop(name, None)
            if not theirs or (name.startswith(("__", "_abc_")) and name != "__call__"):
                continue
            function = inspect.unwrap(getattr(item, "fget", None) or getattr(item, "func", item))
            if inspect.isfunction(function):
                codes.append(function.__code__)
            else:
                held[name] = getattr(value, name, None)
    return dict(sorted(held.items())), codes, own or ours


def _steps(code: types.CodeType) -> Iterator[dis.Instruction]:
    """Its instructions, with those of the functions inside it."""
    for step in dis.get_instructions(code):
        yield from _steps(step.argval) if inspect.iscode(step.argval) else [step]


@functools.lru_cache(1024)
def _written(code: types.CodeType) -> frozenset[str]:
    """The names that ``code`` changes, as in ``cache[n] = x`` or ``self.seen.append(x)``."""
    steps = [(step.positions[::2], step) for step in _steps(code) if step.positions]
    starts = {at for at, step in steps if step.opname in _WRITES or step.argval in _MUTATORS}
    named = (step.argval for at, step in steps if at in starts)
    names = (name for each in named for name in (each if isinstance(each, tuple) else [each]))
    return frozenset(name for name in names if isinstance(name, str))


@functools.lru_cache(1024)
def _bytecode(code: types.CodeType) -> str:
    """This is the code that really runs, even if its file has since been edited."""
    steps = ((step.opname, step.argval) for step in _steps(code))
    return _digest([(op, sorted(map(repr, x)) if type(x) is frozenset else x) for op, x in steps])


@functools.lru_cache(1024)
def _source(code: types.CodeType) -> str:
    """Its syntax, with no comment, docstring or layout."""
    try:
        text = textwrap.dedent(inspect.getsource(code)).strip()
    except Exception:  # no file, or one that has since been edited
        return ""
    try:
        tree = ast.parse(text)
    except SyntaxError:  # a lambda, on a line of a longer statement
        return text
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    return ast.unparse(tree)


def _rounded(value: Any) -> Any:
    """Without the last bits, in which a computed setting may differ between machines."""
    if isinstance(value, np.ndarray) and value.dtype == float:
        return _exact((value.view(np.uint64) + 2**23) >> 24)
    return f"{value:.10g}" if isinstance(value, float) else _exact(value)


def _exact(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.shape, hashlib.sha256(value.tobytes()).hexdigest()
    return _bytecode(value) if inspect.iscode(value) else value


def _digest(parts: list[Any]) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]
