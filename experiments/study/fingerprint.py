"""Noticing that a user's code has been edited."""

import contextlib
import dis
import functools
import hashlib
import importlib
import importlib.util
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

from .user_code import is_users, is_users_file


class Fingerprint:
    """A digest of an object's code and of all the user's code and data that it refers to.

    Comments, line numbers and unrelated functions in the same file do not count. Files that the
    code reads, and the code of installed libraries, are not seen.
    """

    def __init__(self, value: Any) -> None:
        self._home = getattr(value, "__module__", None)
        self._open: list[int] = []
        self._known: dict[int, tuple[Any, str]] = {}
        self.digest = self._of(value)[:16]

    def _of(self, value: Any) -> str:
        if value is None or isinstance(value, str | bytes | int | float | complex):
            return _digest(repr(value))
        if id(value) in self._open or len(self._open) > 60:
            return "cycle"
        if id(value) not in self._known:
            self._open.append(id(value))
            parts = [self._of(part) for part in self._parts(value)]
            self._open.pop()
            self._known[id(value)] = value, _digest(" ".join(parts))
        return self._known[id(value)][1]

    def _theirs(self, module_name: str | None) -> bool:
        installed_home = module_name == self._home and not str(module_name).startswith("mixcover.")
        return is_users(module_name) or installed_home

    def _parts(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return value
        if isinstance(value, set | frozenset):
            return sorted(Fingerprint(item).digest for item in value)
        if isinstance(value, dict | types.MappingProxyType):
            return list(value.items())
        if isinstance(value, np.ndarray) and value.dtype != object:
            return str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).digest()
        if isinstance(value, types.ModuleType):
            return (value.__name__,)
        if isinstance(value, types.CodeType):
            return value.co_code, value.co_consts, value.co_names, value.co_varnames
        if isinstance(value, types.FunctionType | type) and not self._theirs(value.__module__):
            inner = (
                getattr(value, "__closure__", None) if "<locals>" in value.__qualname__ else None
            )
            return value.__qualname__, _contents(inner)
        if isinstance(value, types.FunctionType):
            return self._function(value)
        if isinstance(value, type):
            members = {k: v for k, v in vars(value).items() if k not in _BOOKKEEPING}
            return sorted(members.items()), value.__bases__
        if isinstance(value, types.MethodType):
            return value.__func__, value.__self__
        if isinstance(value, property):
            return (value.fget,)
        if isinstance(value, functools.cached_property):
            return (value.func,)
        if isinstance(value, staticmethod | classmethod) or hasattr(value, "py_func"):  # or numba's
            return (value.__wrapped__,)
        return _pickled_parts(value)

    def _function(self, function: types.FunctionType) -> Any:
        names = sorted({name for code in _codes(function.__code__) for name in code.co_names})
        used = [function.__globals__[name] for name in names if name in function.__globals__]
        used += _contents(function.__closure__)
        modules = [v for v in used if isinstance(v, types.ModuleType)]
        modules += _imported(function)
        for module in modules:  # what it reaches as helpers.f, or helpers.inner.f
            if self._theirs(module.__name__):
                reached = [vars(module)[name] for name in names if name in vars(module)]
                modules += [
                    v for v in reached if isinstance(v, types.ModuleType) and v not in modules
                ]
                used += reached
        return (
            function.__code__,
            function.__defaults__,
            function.__kwdefaults__,
            vars(function),
            used,
        )


def register(value: Any, known: dict[str, Any]) -> str:
    """Put ``value`` in ``known`` under its fingerprint, and return that."""
    known[name := Fingerprint(value).digest] = value
    return name


_BOOKKEEPING = {
    "__module__", "__doc__", "__dict__", "__weakref__", "__annotations__", "__firstlineno__",
    "__slotnames__", "__dataclass_fields__", "__dataclass_params__", "__repr__", "_abc_impl",
    "__static_attributes__", "__annotate_func__", "__annotations_cache__",
}  # fmt: skip


def _pickled_parts(value: Any) -> Any:
    """What pickle would save of an object, less its cached properties."""
    try:
        reduced: Any = value.__reduce_ex__(4)
    except Exception:  # a lock or an open file: nothing that a result depends on
        return (type(value),)
    if isinstance(reduced, str):  # saved by name, as under functools.cache
        return reduced, getattr(value, "__wrapped__", None)
    _, arguments, state, *items = [*list(reduced), None]
    if isinstance(state, dict):
        state = {
            name: item
            for name, item in state.items()
            if not isinstance(getattr(type(value), str(name), None), functools.cached_property)
        } or None
    return type(value), arguments, state, [list(each or ()) for each in items[:2]]


def _imported(function: types.FunctionType) -> Iterator[types.ModuleType]:
    """The user's modules that a function imports in its body."""
    steps = (step for code in _codes(function.__code__) for step in dis.get_instructions(code))
    for name in (step.argval for step in steps if step.opname == "IMPORT_NAME"):
        with contextlib.suppress(Exception):  # the function will meet the same error, if it runs
            found = importlib.util.find_spec(
                name.partition(".")[0] or function.__module__.partition(".")[0]
            )
            if found and found.name != "mixcover" and is_users_file(found.origin):
                yield importlib.import_module(name or function.__globals__["__package__"])


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _contents(cells: Any) -> list[Any]:
    return [cell.cell_contents for cell in cells or () if cell != types.CellType()]


def _codes(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            yield from _codes(inner)
