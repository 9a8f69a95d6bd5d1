"""Whether a study extends the one whose results are stored, and if not, what changed."""

import itertools
import json
import math
from collections.abc import Iterator
from typing import Any

from .fingerprint import cannot_compare, same_code
from .study import OPTIONAL
from .tables import flattened, key_of

_NOUNS = {"process": "process", "bounds": "bound", "measures": "measure"}
_DECLARED = ("risk", "tau", "truth")  # if a user computes one, its last bits depend on the machine


def conflict(old: dict[str, Any], new: dict[str, Any], failed: set[str]) -> str | None:
    """The change from ``old`` to ``new`` that would discard or mix results, if there is one.

    Bounds whose keys are in ``failed`` may be mended or dropped.
    """
    if old["stream_version"] != new["stream_version"]:
        return (
            f"it has random-stream version {old['stream_version']}, "
            f"and this mixcover has version {new['stream_version']}"
        )
    if old["seed"] != new["seed"]:
        return f"seed was {old['seed']} and is now {new['seed']}"
    if old["reps"] > new["reps"]:
        return f"reps was {old['reps']:,} and is now only {new['reps']:,}"
    for name, usual in OPTIONAL.items():
        was, now = old.get(name, usual), new.get(name, usual)
        if (now or 0) > (was or 0) if name == "precision" else was != now:
            return f"{name} was {json.dumps(was)} and is now {json.dumps(now)}".replace(
                "null", "not set"
            )
    for name in ("n", "delta"):
        for value in sorted(set(old[name]) - set(new[name])):
            return f"{name} = {value} is no longer in the study"
    for name, noun in _NOUNS.items():
        before = {key_of(entry["spec"]): entry for entry in old[name]}
        for key, present in _matches(old[name], new[name]):
            if present is None and key not in failed:
                added = [entry for entry in new[name] if key_of(entry["spec"]) not in before]
                return _replaced(noun, before[key], added)
    return None


def present_keys(old: dict[str, Any], new: dict[str, Any]) -> dict[str, str]:
    """From the key of each stored process, bound and measure to its key in ``new``."""
    return {key: now for name in _NOUNS for key, now in _matches(old[name], new[name]) if now}


def _matches(old: list[Any], new: list[Any]) -> Iterator[tuple[str, str | None]]:
    """Each old key with its new one. They differ where only a cache, or Python, has changed."""
    before, after = ({key_of(entry["spec"]): entry for entry in each} for each in (old, new))
    free = {entry["label"]: key for key, entry in after.items() if key not in before}
    for key, entry in before.items():
        if key in after:
            yield key, key
            continue
        labels = (label for label in itertools.chain([entry["label"]], free) if label in free)
        found = next((x for x in labels if same_spec(entry["spec"], after[free[x]]["spec"])), None)
        yield key, None if found is None else free.pop(found)


def same_spec(old: Any, new: Any, name: str = "") -> bool:
    """Whether two saved values differ at most in what a user's object has cached."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(same_spec(old[k], new[k], k) for k in old)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(same_spec, old, new))
    if name == "fingerprint" and isinstance(old, str) and isinstance(new, str):
        return old == new or same_code(old, new)
    if name in _DECLARED and isinstance(old, float) and isinstance(new, float):
        return math.isclose(old, new, rel_tol=1e-11)
    return json.dumps(old) == json.dumps(new)


def _replaced(noun: str, gone: dict[str, Any], added: list[dict[str, Any]]) -> str:
    """Name what differs from the most similar new entry."""
    old = flattened(gone["spec"])
    differences = []
    for entry in added:
        new = flattened(entry["spec"])
        if all(
            old.get(key) == new.get(key)
            for key in (("kind",), ("name",), ("code",), ("name", "code"))
        ):
            paths = [
                path for path in old | new if not same_spec(old.get(path), new.get(path), path[-1])
            ]
            differences += [[_difference(path, old, new) for path in paths]] if paths else []
    if not differences:
        return f"the {noun} {gone['label']} is no longer in the study"
    return f"in the {noun} {gone['label']}, {' and '.join(min(differences, key=len)[:3])}"


def _difference(path: tuple[str, ...], old: dict[Any, Any], new: dict[Any, Any]) -> str:
    if path[-1] == "fingerprint":
        code = (*path[:-1], "code")
        name = old.get(code) or new.get(code)
        if why := path in old and cannot_compare(old[path]):
            return f"{name} cannot be shown to be the same: {why}"
        return f"the code or data of {name} has changed"
    was, now = (str(spec.get(path, "not set"))[:80] for spec in (old, new))
    return f"{'.'.join(path)} was {was} and is now {now}"
