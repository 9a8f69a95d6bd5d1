"""Helpers for the plain tables in which a result holds its study."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any


def flattened(table: Mapping[str, Any]) -> dict[tuple[str, ...], Any]:
    """Nested tables as one, keyed by paths."""
    flat: dict[tuple[str, ...], Any] = {}
    for key, value in table.items():
        if isinstance(value, Mapping):
            flat |= {(key, *path): item for path, item in flattened(value).items()}
        else:
            flat[key,] = value
    return flat


def key_of(spec: Any) -> str:
    return hashlib.sha256(json.dumps(spec, sort_keys=True).encode()).hexdigest()[:20]


def is_code(value: Any) -> bool:
    """Whether a saved value stands for an object of the user's."""
    return isinstance(value, Mapping) and "code" in value and "fingerprint" in value


def holds_code(value: Any) -> bool:
    """Whether an object of the user's is anywhere in a saved value."""
    inner = (
        value.values() if isinstance(value, Mapping) else value if isinstance(value, list) else ()
    )
    return is_code(value) or any(map(holds_code, inner))
