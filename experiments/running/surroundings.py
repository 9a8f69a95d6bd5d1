"""What a user's code depends on in the caller's interpreter, besides the objects that it holds."""

import importlib
import logging
import os
import sys
import types
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from .shipping import users_modules

# These hold hooks, such as ``sys.excepthook``, which are there to be replaced.
_MAY_BE_PATCHED = {"builtins", "mixcover", "sys", "threading", "warnings"}


class _Category(type):
    """It stands for a class of warnings by its name, so that a worker need not import that."""

    def __subclasscheck__(cls, other: type) -> bool:
        return cls.__name__ in map(_full_name, other.__mro__)


def _full_name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__name__}"


@dataclass(frozen=True)
class Surroundings:
    """The settings that a worker takes over from the caller."""

    path: list[str]
    folder: str
    log_levels: dict[str, int]
    float_errors: Any
    filters: list[Any]

    @classmethod
    def here(cls) -> "Surroundings":
        loggers = {"": logging.root, **logging.root.manager.loggerDict}
        levels = {k: each.level for k, each in loggers.items() if isinstance(each, logging.Logger)}
        filters = [
            (action, text, [*map(_full_name, kind if isinstance(kind, tuple) else [kind])], *where)
            for action, text, kind, *where in warnings.filters
        ]
        return cls(list(sys.path), os.path.realpath(os.curdir), levels, np.geterr(), filters)

    def adopt(self) -> None:
        sys.path[:] = self.path
        importlib.invalidate_caches()
        os.chdir(self.folder)
        np.seterr(**self.float_errors)
        for logger, level in self.log_levels.items():
            if level != logging.getLogger(logger).level:
                logging.getLogger(logger).setLevel(level)

    def set_filters(self) -> None:
        """Ignore and raise what the caller would. It is left to say how often the rest is shown."""
        warnings.resetwarnings()
        filters: Any = warnings.filters
        for action, text, names, *where in self.filters:
            kinds = tuple(_Category(name, (), {}) for name in names)
            taken = action if action in ("ignore", "error") else "always"
            filters.append((taken, text, kinds, *where))
        warnings.simplefilter("always", append=True)


def patched_modules() -> set[str]:
    """The installed modules that hold a function that the user wrote, or whose classes do.

    A worker would have the original, and the two may differ only on rare replicates.
    """
    users, patched = users_modules() | {"__main__"}, set()
    for name, module in list(sys.modules.items()):
        if name in users or name.partition(".")[0] in _MAY_BE_PATCHED:
            continue
        held = list(getattr(module, "__dict__", {}).values())
        classes = [vars(each) for each in held if issubclass(type(each), type)]
        held += [x for each in classes if each.get("__module__") == name for x in [*each.values()]]
        functions = (each for each in held if type(each) is types.FunctionType)
        if any(each.__globals__.get("__name__") in users for each in functions):
            patched.add(name)
    return patched
