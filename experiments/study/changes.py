"""Whether a study extends the one whose results are stored, and if not, what changed."""

import json
from typing import Any

from .study import OPTIONAL
from .tables import flattened, key_of

_NOUNS = {"process": "process", "bounds": "bound", "measures": "measure"}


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
        before, after = ({key_of(e["spec"]): e for e in study[name]} for study in (old, new))
        added = [entry for key, entry in after.items() if key not in before]
        for key, entry in before.items():
            if key not in after and key not in failed:
                return _replaced(noun, entry, added)
    return None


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
            paths = [path for path in old | new if old.get(path) != new.get(path)]
            differences.append([_difference(path, old, new) for path in paths])
    if not differences:
        return f"the {noun} {gone['label']} is no longer in the study"
    return f"in the {noun} {gone['label']}, {' and '.join(min(differences, key=len)[:3])}"


def _difference(path: tuple[str, ...], old: dict[Any, Any], new: dict[Any, Any]) -> str:
    if path[-1] == "fingerprint":
        code = (*path[:-1], "code")
        return f"the code or data of {old.get(code) or new.get(code)} has changed"
    was, now = (str(spec.get(path, "not set"))[:80] for spec in (old, new))
    return f"{'.'.join(path)} was {was} and is now {now}"
