"""The built-in bounds: every function in this folder that is marked with ``declare``."""

import functools
from collections.abc import Callable
from typing import Any

from ...generators.discovery import defined_in
from ..bound import name_of


@functools.cache
def built_in() -> dict[str, Callable[..., Any]]:
    """The built-in bounds by name."""
    return {name_of(f): f for f in defined_in(__name__) if hasattr(f, "declaration")}
