"""Users' functions and processes: loading them, noticing edits, and sending them to workers."""

import dataclasses
import functools
import hashlib
import re
import sys
import sysconfig
import threading
import traceback
import types
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from ..generators.checks import InputError, unknown

_REFERENCE = re.compile(r"(.+\.py):([\w.]+)")
_INSTALLED = {Path(sysconfig.get_path(key)) for key in ("stdlib", "purelib", "platlib")}
_PICKLING = threading.Lock()


def is_reference(value: object) -> bool:
    """Whether ``value`` names an object in a file, as ``mine.py:my_bound`` does."""
    return isinstance(value, str) and _REFERENCE.fullmatch(value) is not None


class Files:
    """Users' Python files, relative to ``folder``. Each is run once."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or Path()
        self._modules: dict[Path, types.ModuleType] = {}

    def load(self, reference: str) -> Any:
        """The object that ``FILE.py:NAME`` names."""
        file, _, name = reference.rpartition(":")
        path = (self.folder / Path(file).expanduser()).resolve()
        if path not in self._modules:
            self._modules[path] = _run(path)
        module = self._modules[path]
        try:
            return functools.reduce(getattr, name.split("."), module)
        except AttributeError:
            names = (k for k, v in vars(module).items() if callable(v) and k[0] != "_")
            raise unknown(f"name in {file}", name, names) from None


def _run(path: Path) -> types.ModuleType:
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    module = types.ModuleType(f"_mixcover_{hashlib.sha256(bytes(path)).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    sys.path.append(str(path.parent))  # so that it can import its neighbours
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)
        ]
        where = f", line {lines[-1]}" if lines else ""
        raise InputError(f"{path.name}{where}: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(str(path.parent))
    return module


@functools.cache
def _is_users(module_name: str | None) -> bool:
    """Whether a module is the user's own, as opposed to installed."""
    if module_name is None or module_name == "__main__" or module_name not in sys.modules:
        return True
    file = getattr(sys.modules[module_name], "__file__", None)
    if file is None or module_name.partition(".")[0] == "mixcover":
        return False
    path = Path(file)
    return "site-packages" not in path.parts and not any(map(path.is_relative_to, _INSTALLED))


class Fingerprint:
    """A digest of an object's code and of all the user's code and data that it refers to.

    Comments, line numbers and unrelated functions in the same file do not count. Files that the
    code reads, and the code of installed libraries, are not seen.
    """

    def __init__(self, value: Any) -> None:
        self.modules: set[str] = set()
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
        if _is_users(module_name) and module_name is not None:
            self.modules.add(module_name)
        installed_home = module_name == self._home and not str(module_name).startswith("mixcover.")
        return _is_users(module_name) or installed_home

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
        for wrapped in ("py_func", "__wrapped__", "fget"):  # numba, lru_cache, property...
            if isinstance(getattr(value, wrapped, None), types.FunctionType):
                return (getattr(value, wrapped),)
        if isinstance(value, functools.cached_property):
            return (value.func,)
        if dataclasses.is_dataclass(value):
            return type(value), [getattr(value, f.name, None) for f in dataclasses.fields(value)]
        try:
            reduced = value.__reduce_ex__(4)
        except Exception:  # a lock or an open file: nothing that a result depends on
            return (type(value),)
        if isinstance(reduced, str):
            return (reduced,)
        return type(value), reduced[1:3], [list(items or ()) for items in reduced[3:5]]

    def _function(self, function: types.FunctionType) -> Any:
        names = sorted(_names(function.__code__))
        used = [function.__globals__[name] for name in names if name in function.__globals__]
        used += _contents(function.__closure__)
        modules = [v for v in used if isinstance(v, types.ModuleType)]
        modules += [sys.modules[name] for name in names if name in sys.modules and _is_users(name)]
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


_BOOKKEEPING = frozenset(
    [
        "__module__",
        "__doc__",
        "__dict__",
        "__weakref__",
        "__annotations__",
        "__firstlineno__",
        "__slotnames__",
        "__dataclass_fields__",
        "__dataclass_params__",
        "__repr__",
        "__static_attributes__",
        "_abc_impl",
        "__annotate_func__",
        "__annotations_cache__",
    ]
)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _contents(cells: Any) -> list[Any]:
    return [cell.cell_contents for cell in cells or () if cell != types.CellType()]


def _names(code: types.CodeType) -> set[str]:
    inner = (_names(c) for c in code.co_consts if isinstance(c, types.CodeType))
    return set(code.co_names).union(*inner)


class Parcel:
    """A value for a task. Threads use it as it is. A cluster gets bytes, with the user's
    ``modules`` pickled by value, that are opened inside the task: a failure there is an error that
    reaches the user, where a failure while a worker reads its messages would hang the run.
    """

    def __init__(self, value: Any, modules: frozenset[str] = frozenset(), packed: bool = False):
        self._value, self._modules, self._packed = value, modules, packed

    def packed(self) -> "Parcel":
        with _PICKLING:
            registered = cloudpickle.list_registry_pickle_by_value()
            ours = [sys.modules[m] for m in self._modules - registered if m in sys.modules]
            for module in ours:
                cloudpickle.register_pickle_by_value(module)
            try:
                return Parcel(cloudpickle.dumps(self._value), packed=True)
            except Exception as error:
                raise InputError(
                    f"a bound or process cannot be sent to workers: {error}"
                ) from error
            finally:
                for module in ours:
                    cloudpickle.unregister_pickle_by_value(module)

    def open(self) -> Any:
        try:
            return cloudpickle.loads(self._value) if self._packed else self._value
        except Exception as error:
            raise InputError(
                f"a worker cannot load a bound or process: {error!r}. Install what it imports there"
            ) from error
