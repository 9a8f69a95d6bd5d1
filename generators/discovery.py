"""Finding the built-in processes and bounds, so that a new one needs no entry in a list."""

import importlib
import pkgutil
from collections.abc import Iterator
from typing import Any


def defined_in(package: str) -> Iterator[Any]:
    """Every function and class defined in the modules of ``package``, in source order."""
    for found in pkgutil.iter_modules(importlib.import_module(package).__path__):
        module = importlib.import_module(f"{package}.{found.name}")
        for value in vars(module).values():
            if callable(value) and getattr(value, "__module__", None) == module.__name__:
                yield value
