"""Which processes may be joined by a line: those that differ in one parameter alone."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from ...results.access import saved_study
from ...study.tables import flattened

_MOST_ALONE = 3
_NUMBER = re.compile(r"(-?\d+\.?\d*(?:e[-+]?\d+)?)")


class Slice(NamedTuple):
    """The positions along one dimension that a panel shows."""

    places: list[int]
    title: str
    joined: bool = True


def process_specs(dataset: xr.Dataset) -> list[dict[str, Any]]:
    """The saved spec of each process that is left in a selection."""
    specs = {entry["label"]: entry["spec"] for entry in saved_study(dataset)["process"]}
    return [specs.get(label, {"code": label}) for label in dataset.process.values]


def joined_processes(dataset: xr.Dataset, x: Any) -> list[Slice]:
    """The processes where ``x`` is finite, in order of ``x``. Those with no family come last."""
    labels = dataset.process.values
    kinds: dict[str, dict[int, dict[Any, str]]] = defaultdict(dict)
    for place, spec in enumerate(process_specs(dataset)):
        if np.isfinite(x[place]):
            flat = {path: json.dumps(value) for path, value in flattened(spec).items()}
            kinds[str(dataset.kind.values[place])][place] = flat
    found, alone = [], []
    for specs in kinds.values():
        parameter, groups = _best_grouping(specs, x)
        for group in groups:
            places = sorted(group, key=x.__getitem__)
            if len(set(x[places])) > 1:
                found.append(Slice(places, _pattern(labels[places].tolist(), parameter)))
            else:
                alone += places
    if len(alone) <= _MOST_ALONE:
        return found + [Slice([place], labels[place], joined=False) for place in alone]
    alone.sort(key=x.__getitem__)
    return [*found, Slice(alone, f"{len(alone):,} unrelated processes", joined=False)]


def _best_grouping(specs: dict[int, dict[Any, str]], x: Any) -> tuple[str, list[list[int]]]:
    """The parameter along which ``x`` takes most steps, and the groups that agree on all else."""
    best: tuple[int, str, list[list[int]]] = 0, "", [[place] for place in specs]
    for path in dict.fromkeys(path for spec in specs.values() for path in spec):
        if len({spec.get(path) for spec in specs.values()}) == 1:
            continue
        groups = defaultdict(list)
        for place, spec in specs.items():
            rest = (item for item in spec.items() if item[0] != path and item[0] not in _DECLARED)
            groups[frozenset(rest)].append(place)
        steps = sum(len(set(x[group])) - 1 for group in groups.values())
        if steps > best[0]:
            best = steps, "·" if path in _DECLARED else path[-1], list(groups.values())
    return best[1:]


_DECLARED = (("risk",), ("tau",), ("fingerprint",))  # of a user's process: they change together


def _pattern(labels: Sequence[str], parameter: str) -> str:
    """What labels have in common.

    >>> _pattern(["AR(0.5), X > 0", "AR(0.9), X > 0"], "phi")
    'AR(phi), X > 0'
    """
    pieces = [_NUMBER.split(label) for label in labels]
    if len({tuple(piece[::2]) for piece in pieces}) > 1:
        return f"{labels[0]} to {labels[-1]}"
    differs = [len(set(column)) > 1 for column in zip(*pieces, strict=True)]
    blank = parameter if sum(differs) == 1 and f"{parameter} " not in labels[0] else "·"
    return "".join(blank if d else text for text, d in zip(pieces[0], differs, strict=True))
