"""Loading users' Python files."""

import atexit
import functools
import gc
import hashlib
import importlib
import inspect
import os
import pkgutil
import re
import sys
import sysconfig
import threading
import traceback
import types
from pathlib import Path
from typing import Any

from ...generators.checks import InputError, unknown
from ..output.atomic import resolved

_REFERENCE = re.compile(r"(.+\.py):([\w.]+)")
_INSTALLED = {Path(sysconfig.get_path(key)) for key in ("stdlib", "purelib", "platlib")}

# What was made importable for the latest study: folders on sys.path, and the modules in them.
_folders: set[str] = set()
_neighbours: set[str] = set()


def is_reference(value: object) -> bool:
    """Whether ``value`` names an object in a file, as ``mine.py:my_bound`` does."""
    return isinstance(value, str) and _REFERENCE.fullmatch(value) is not None


class Turn:
    """Its ``lock`` is held while a study runs the user's code, which may not be safe on threads.

    A copy of the study, in another process, has a lock of its own.
    """

    def __init__(self) -> None:
        self.lock = threading.RLock()

    def __reduce__(self) -> Any:
        return Turn, ()


class Files:
    """Users' Python files, relative to ``folder``. Each is run once."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or Path()
        self._modules: dict[Path, types.ModuleType] = {}
        self._loaded: list[tuple[Any, Path, str]] = []

    def load(self, reference: str) -> Any:
        """The object that ``FILE.py:NAME`` names."""
        file, _, name = reference.rpartition(":")
        path = resolved(file if file.startswith("~") else self.folder / file)
        if path not in self._modules:
            if path.parent not in {known.parent for known in self._modules}:
                _forget_neighbours(path.parent)
            self._modules[path] = _run(path)
        module = self._modules[path]
        try:
            found = functools.reduce(getattr, name.split("."), module)
        except AttributeError:
            names = (k for k, v in vars(module).items() if callable(v) and k[0] != "_")
            raise unknown(f"name in {file}", name, names) from None
        self._loaded.append((found, path, name))
        return found

    def reference(self, value: Any, folder: Path) -> str | None:
        """``FILE.py:NAME`` for ``value``, as seen from ``folder``, if a file has it by a name."""
        names = getattr(inspect.unwrap(value), "__globals__", {})
        beside = [(item, resolved(names.get("__file__", "")), name) for name, item in names.items()]
        for item, path, name in self._loaded + beside:
            if item is value and path.suffix == ".py" and path.is_file():
                near = os.path.relpath(path, folder) if path.anchor == folder.anchor else path
                return f"{Path(near).as_posix()}:{name}"
        return None


def _forget_neighbours(folder: Path) -> None:
    """Make a file in ``folder`` import its own neighbours afresh, not those of an earlier study."""
    names = {found.name for found in pkgutil.iter_modules([str(folder)])} - {"__main__"}
    stale = []
    for name, module in list(sys.modules.items()):
        top, file = name.partition(".")[0], getattr(module, "__file__", None)
        shadows = top in names and file and not Path(file).resolve().is_relative_to(folder)
        if (top in _neighbours or shadows) and is_users(name):
            stale.append(name)
    for name in stale:
        del sys.modules[name]
    names |= {path.name for path in folder.glob("*/")}  # a package needs no __init__.py
    sys.path[:] = [entry for entry in sys.path if entry not in _folders]
    _folders.clear()
    _neighbours.clear()
    _neighbours.update(names - sys.modules.keys())
    importlib.invalidate_caches()


def _run(path: Path) -> types.ModuleType:
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    module = types.ModuleType(f"_mixcover_{hashlib.sha256(bytes(path)).hexdigest()[:12]}")
    module.__file__ = str(path)
    atexit.unregister(gc.freeze)  # the command's quick exit would not flush files that it left open
    sys.modules[module.__name__] = module
    folder, caching = str(path.parent), sys.dont_write_bytecode
    sys.path.insert(0, folder)
    sys.dont_write_bytecode = True  # a .pyc hides an edit made within the second
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)
        ]
        where = f", line {lines[-1]}" if lines else ""
        raise InputError(f"{path.name}{where}: {type(error).__name__}: {error}") from error
    finally:
        sys.dont_write_bytecode = caching
        sys.path.remove(folder)
        if folder not in sys.path:  # for imports inside its functions
            sys.path.append(folder)
            _folders.add(folder)
    return module


def is_users(module_name: str | None) -> bool:
    """Whether a module is the user's own, as opposed to installed."""
    if module_name is None or module_name == "__main__" or module_name not in sys.modules:
        return True
    ours = module_name.partition(".")[0] == "mixcover"
    spec = getattr(module := sys.modules[module_name], "__spec__", None)
    file = getattr(module, "__file__", None)
    places = [file] if file else getattr(spec, "submodule_search_locations", None) or ()
    return not ours and any(map(is_users_file, places))


@functools.cache
def is_users_file(file: str | None) -> bool:
    if file is None or not (path := Path(file)).is_absolute():
        return False
    packaged = {"site-packages", "dist-packages"}.intersection(path.parts)
    return not packaged and not any(map(path.is_relative_to, _INSTALLED))
