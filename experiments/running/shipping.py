"""Sending users' functions and processes to workers that cannot import them.

Whatever the pickler meets of the user's own modules goes by value, as it now is in memory. So does
a module that a function imports in its body. That one is never put in a worker's ``sys.modules``,
where another study with a helper of the same name would find it.
"""

import builtins
import contextlib
import dis
import functools
import importlib.machinery
import importlib.util
import io
import marshal
import pickle
import sys
import threading
import types
import uuid
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import cloudpickle

from ...generators.checks import InputError
from ..study.user_code import is_users, is_users_file

_PICKLING = threading.Lock()  # cloudpickle's list of modules to send by value is global
_CACHED = type(functools.cache(id))
_MACHINERY = {"__builtins__", "__loader__", "__spec__", "__warningregistry__"}
_opened = threading.local()

Import = tuple[str, tuple[str, ...]]
"""An import statement: the module's full name, and the names that are taken from it."""


def _in_users_folder(spec: importlib.machinery.ModuleSpec | None) -> bool:
    """Whether a module is Python source of the user's, or a folder of it with no ``__init__``."""
    if spec is None or spec.name.partition(".")[0] == "mixcover":
        return False
    if spec.origin is None:
        return any(map(is_users_file, spec.submodule_search_locations or ()))
    return spec.origin.endswith(".py") and is_users_file(spec.origin)


def _by_value(module: types.ModuleType) -> bool:
    spec = vars(module).get("__spec__")
    return _in_users_folder(spec) if spec else is_users(module.__name__)


def _statement(name: str, scope: dict[str, Any] | None, names: Any, level: int) -> Import:
    package = (scope or {}).get("__package__")
    return importlib.util.resolve_name("." * level + name, package), tuple(names or ())


@functools.lru_cache(1024)
def _imports(code: types.CodeType) -> list[tuple[str, Any, int]]:
    """The name, from-list and level of each import in some code, or in the code within it."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    found = [
        (step.argval, steps[index - 1].argval, steps[index - 2].argval)
        for index, step in enumerate(steps)
        if step.opname == "IMPORT_NAME"
    ]
    inner = (constant for constant in code.co_consts if isinstance(constant, types.CodeType))
    return found + [statement for each in inner for statement in _imports(each)]


def _imported(function: types.FunctionType) -> Iterator[tuple[Import, types.ModuleType]]:
    """What each import of the user's modules in a function's body gives here."""
    given = function.__globals__.get("__builtins__")
    if isinstance(given, dict) and isinstance(importer := given.get("__import__"), _Importer):
        yield from importer.sent.items()
        return
    for name, names, level in _imports(function.__code__):
        with contextlib.suppress(Exception):  # the function will meet the same error, if it runs
            full, names = _statement(name, function.__globals__, names, level)
            top = full.partition(".")[0]
            loaded = sys.modules.get(top)
            if _by_value(loaded) if loaded else _in_users_folder(importlib.util.find_spec(top)):
                yield (full, names), __import__(full, fromlist=names)


class _Importer:
    """The ``__import__`` of the functions in one shipment."""

    def __init__(self) -> None:
        self.sent: dict[Import, types.ModuleType] = {}
        self.builtins = vars(builtins) | {"__import__": self}

    def __reduce__(self) -> Any:
        return _Importer, ()

    def __call__(
        self, name: str, scope: Any = None, local: Any = None, fromlist: Any = (), level: int = 0
    ) -> types.ModuleType:
        sent = self.sent.get(_statement(name, scope, fromlist, level))
        return sent or __import__(name, scope, local, fromlist, level)


def _function(importer: _Importer, make: Any, arguments: Any) -> types.FunctionType:
    """A function takes its builtins from its globals, once, when it is made."""
    made = make(*arguments)
    made.__globals__["__builtins__"] = importer.builtins
    return types.FunctionType(made.__code__, made.__globals__, closure=made.__closure__)


def _fill_function(function: types.FunctionType, parts: Any) -> None:
    importer, imported, fill, state = parts
    fill(function, state)
    function.__globals__["__builtins__"] = importer.builtins
    importer.sent |= imported


def _module(name: str) -> types.ModuleType:
    return types.ModuleType(name)


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: Any, undo: contextlib.ExitStack) -> None:
        self._undo, self._importer = undo, _Importer()
        self.met: list[Any] = []
        self.imported_more = False
        super().__init__(file)

    def reducer_override(self, value: Any) -> Any:
        self.met.append(value)
        if isinstance(value, types.ModuleType) and _by_value(value):
            state = {k: v for k, v in vars(value).items() if k not in _MACHINERY}
            return _module, (value.__name__,), state
        if isinstance(value, types.CodeType):  # with its file's name, which a failure's note gives
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, _CACHED) and is_users(value.__module__):  # else only its name is sent
            return _cached, (value.__wrapped__, value.cache_parameters())
        if isinstance(value, functools.cached_property):  # in Python 3.11 it holds a lock
            return functools.cached_property, (value.func,), {"attrname": value.attrname}
        if isinstance(value, types.FunctionType | type):
            self._register(value.__module__)
        reduced = super().reducer_override(value)
        if reduced is NotImplemented or len(reduced) == 2:  # it goes by name
            return reduced
        make, arguments, state, _, _, fill = reduced
        if isinstance(value, type):
            # With its tracking id, a worker in this process would overwrite the user's own class.
            return make, (*arguments[:-2], None, arguments[-1]), state, None, None, fill
        loaded = len(sys.modules)
        parts = self._importer, dict(_imported(value)), fill, state
        self.imported_more |= len(sys.modules) > loaded
        return _function, (self._importer, make, arguments), parts, None, None, _fill_function

    def _register(self, name: str) -> None:
        module = sys.modules.get(name)
        if module and _by_value(module) and name not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(module)
            self._undo.callback(cloudpickle.unregister_pickle_by_value, module)


class _Referring(_Pickler):
    """It refers to the objects that are ``known`` by their places."""

    def __init__(self, file: Any, undo: contextlib.ExitStack, known: dict[int, int]) -> None:
        self._known = known
        super().__init__(file, undo)

    def persistent_id(self, value: Any) -> int | None:
        return self._known.get(id(value))


class _Summing(_Pickler):
    """It leaves out what changes with use but is no sign of a side effect."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, types.CodeType):
            return int, (id(value),)
        kind: type = type(value)
        if (cached := _cached_properties(kind)) and hasattr(value, "__dict__"):
            held = {name: item for name, item in vars(value).items() if name not in cached}
            return tuple, ((),), (kind, held)
        return super().reducer_override(value)


@functools.lru_cache(1024)
def _cached_properties(kind: type) -> set[str]:
    members = (item for base in kind.__mro__ for item in vars(base).items())
    return {name for name, member in members if isinstance(member, functools.cached_property)}


@dataclass
class Checksum:
    """Of all that a value holds, in this interpreter. It is the file that a pickler writes to."""

    crc: int = 0
    size: int = 0

    @classmethod
    def of(cls, value: Any) -> "Checksum":
        with _PICKLING, contextlib.ExitStack() as undo:
            _Summing(checksum := cls(), undo).dump(value)
        return checksum

    def write(self, data: Any) -> None:
        raw = pickle.PickleBuffer(data).raw()
        self.crc, self.size = zlib.crc32(raw, self.crc), self.size + len(raw)


def users_modules() -> set[str]:
    """The names of the user's own modules that this interpreter has imported."""
    loaded = list(sys.modules.items())
    return {name for name, each in loaded if isinstance(each, types.ModuleType) and _by_value(each)}


def _packed(value: Any, known: dict[int, int], also: Sequence[Any] = ()) -> tuple[bytes, list[Any]]:
    """Two pickles in a row, of ``value`` and of the objects in it and in ``also``; and those."""
    with _PICKLING, contextlib.ExitStack() as undo:
        while True:
            buffer = io.BytesIO()
            pickler = _Referring(buffer, undo, known) if known else _Pickler(buffer, undo)
            try:
                pickler.dump(value)
                pickler.dump(met := [] if known else [*pickler.met, *also])
            except Exception as error:
                raise InputError(
                    f"a bound or process cannot be sent to workers: {error}"
                ) from error
            if not pickler.imported_more:  # else a package that was packed may have gained a module
                return buffer.getvalue(), met


class Packer:
    """Packs values for workers. The objects in ``common`` are packed once, and referred to after.

    So a large table is not copied for each task, and a worker compiles a numba helper only once.
    Plain lists and dicts are copied, unless they are among the ``containers``.
    """

    def __init__(self, common: Any = (), containers: Sequence[Any] = ()) -> None:
        self.name = uuid.uuid4().hex
        self.common, self._objects = _packed(common, {}, containers)
        self._places = {id(value): place for place, value in enumerate(self._objects)}

    def pack(self, value: Any) -> bytes:
        return _packed(value, self._places)[0]


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, place: int) -> Any:
        return _opened.objects[place]


def unpack(name: str, common: bytes, packed: bytes) -> Any:
    """What the ``Packer`` of this ``name`` packed. Each thread has its own copy of ``common``."""
    try:
        if getattr(_opened, "name", None) != name:
            reader = pickle.Unpickler(io.BytesIO(common))
            reader.load()
            _opened.objects, _opened.name = reader.load(), name
        return _Unpickler(io.BytesIO(packed)).load()
    except Exception as error:
        raise InputError(
            f"a worker cannot load a bound or process: {error!r}. Install what it imports there"
        ) from error
