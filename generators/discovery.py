"""Finding the built-in processes and bounds, so that a new one needs no entry in a list."""

import importlib
import pkgutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PACKAGE = __name__.partition(".")[0]
ROOT = Path(importlib.import_module(PACKAGE).__path__[0])


def defined_in(package: str) -> Iterator[Any]:
    """Every function and class defined in ``package`` or its subfolders, in source order."""
    for found in pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}."):
        for value in vars(importlib.import_module(found.name)).values():
            if callable(value) and getattr(value, "__module__", None) == found.name:
                yield value
