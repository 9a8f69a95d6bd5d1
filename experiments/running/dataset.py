"""From the results of a study's cells to its ``xarray.Dataset``."""

import itertools
import json
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from ...generators.checks import Floats, is_number
from ...sims.bounds.protocol import Bound
from ...sims.engine.verdict import clopper_pearson, stops_up_to, verdicts
from ..results.layout import DIMS, KEPT, LONG_NAMES
from ..results.storage import FORMAT_VERSION, STUDY_PACKAGES, to_json, versions
from ..study.study import Study
from ..study.tables import flattened
from .cell import cell_key, column_key
from .cell_result import SIDES, CellResults
from .checkpoint import Checkpoint

_ORDER = (
    "reps", "misses", "undefined", "vacuous", "too_low", "too_high", "coverage", "coverage_low",
    "coverage_high", "half_width", "median_half_width", "tightest", "slack", "exact_miss",
    "verdict", "block_length", "first_miss", "bias", "error_sd", "status", "law", "note",
)  # fmt: skip


def build_dataset(study: Study, results: CellResults, checkpoint: Checkpoint) -> xr.Dataset:
    found, measured = _fields(results.claims), _fields(results.measures)
    _conclude(found, study)
    variables: dict[str, Any] = {name: (DIMS, found[name]) for name in _ORDER}
    coordinates = _coordinates(study) | {"off_target": ("process", results.doubted)}
    if names := [*study.measure_names, *results.own_measures]:
        variables |= {name: (("process", "n", "measure"), each) for name, each in measured.items()}
    if study.keep:
        shape = *results.claims.shape, int(found["reps"].max())
        variables |= _replicates(_kept(study, checkpoint), shape)
        coordinates["replicate"] = np.arange(shape[-1])
    if names:
        coordinates["measure"] = names
    draws = json.dumps(results.drawn.ravel().tolist())
    dataset = xr.Dataset(variables, coordinates, _attributes(study) | {"draws": draws})
    for name, variable in dataset.variables.items():
        parameter = {"long_name": f"parameter {name}", "role": "parameter"}
        variable.attrs = {"long_name": LONG_NAMES[name]} if name in LONG_NAMES else parameter
    return dataset


def _fields(table: Any) -> dict[str, Any]:
    return {name: table[name].copy() for name in table.dtype.names}


def _kept(study: Study, checkpoint: Checkpoint) -> Iterator[tuple[tuple[int, ...], int, Floats]]:
    """Each piece of kept intervals, after its place and the number of its first replicate."""
    for p, (i, n) in itertools.product(range(len(study.entries)), enumerate(study.n)):
        records = checkpoint.read(key := cell_key(study, p, n))
        for (d, delta), (b, bound) in itertools.product(
            enumerate(study.delta), enumerate(study.bound_keys)
        ):
            if not (record := records[column := column_key(bound, delta)]).failure:
                for first, rows in checkpoint.kept(key, column, record):
                    yield (p, i, d, b), first, rows


def _replicates(
    kept: Iterator[tuple[tuple[int, ...], int, Floats]], shape: tuple[int, ...]
) -> dict[str, Any]:
    """Every interval, with NaN past a cell's last replicate."""
    arrays: dict[str, Floats] = defaultdict(lambda: np.full(shape, np.nan))
    for place, first, rows in kept:
        for name, row in zip(KEPT, rows, strict=False):
            arrays[name][place][first : first + len(row)] = row
    return {
        name: ((*DIMS, "replicate"), arrays[name]) for name in dict.fromkeys([*KEPT[:3], *arrays])
    }


def _conclude(found: dict[str, Any], study: Study) -> None:
    reps, failures = found["reps"], found["misses"] + found["undefined"]
    with np.errstate(divide="ignore", invalid="ignore"):
        found["coverage"] = (reps - failures) / reps if study.reps else 1 - found["exact_miss"]
        found["slack"] = found["half_width"] / found["tightest"]
    found["coverage_low"], found["coverage_high"] = clopper_pearson(reps - failures, reps)
    found |= {k: found[k].astype(int) for k in SIDES if not np.isnan(found[k]).any()}
    exact, at_most, vacuous, applies = map(
        found.get, ("exact_miss", "at_most", "mostly_vacuous", "applies")
    )
    delta, stops = (
        np.array(study.delta)[:, None],
        stops_up_to(study.reps) if study.precision else [0],
    )
    found["verdict"] = verdicts(
        failures, reps, delta, exact, at_most, vacuous, applies, len(stops)
    ).astype(object)


def _column(values: list[Any]) -> Any:
    """Numbers with NaN for those missing, or else text."""
    if all(value is None or is_number(value) for value in values):
        return np.array([math.nan if value is None else value for value in values])
    return np.array(
        ["" if v is None else v if isinstance(v, str) else json.dumps(v) for v in values], object
    )


def _coordinates(study: Study) -> dict[str, Any]:
    given = [entry.source.coordinates() for entry in study.entries]
    along = {
        "kind": [spec.get("kind", spec.get("code")) for spec in study.process_specs],
        **{
            name: [c.get(name) for c in given]
            for name in dict.fromkeys(itertools.chain(["risk", "tau"], *given))
        },
        "remark": ["; ".join(entry.source.remarks) for entry in study.entries],
        "assumed": [", ".join(entry.assume) for entry in study.entries],
    }
    along |= _parameters(study, along["kind"], {*LONG_NAMES, *along})
    declared = [bound.declaration for bound in study.bounds]
    return {
        "process": np.array(study.labels, object),
        "n": list(study.n),
        "delta": list(study.delta),
        "bound": np.array(study.bound_names, object),
        **{name: ("process", _column(values)) for name, values in along.items()},
        **{
            name: ("bound", _column([getattr(declaration, name) for declaration in declared]))
            for name in ("standing", "assumption", "target")
        },
        "by_signs": ("process", [getattr(e.source, "by_signs", False) for e in study.entries]),
        "independent": ("bound", [bound.independent for bound in study.bounds]),
        "overridden": ("bound", _column([_overridden(study, bound) for bound in study.bounds])),
    }


def _overridden(study: Study, bound: Bound) -> str:
    entries = () if bound.built_in_name else study.entries
    return ", ".join(
        sorted({d for entry in entries for d in bound.overridden(entry.facts(1, 0.5))})
    )


def _parameters(study: Study, kinds: list[Any], taken: set[str]) -> dict[str, list[Any]]:
    """The swept parameters, and any other number that differs between processes of one kind."""
    flat = [
        flattened(spec) | dict(entry.swept)
        for spec, entry in zip(study.process_specs, study.entries, strict=True)
    ]
    seen = defaultdict(set)
    for kind, spec in zip(kinds, flat, strict=True):
        for path, value in spec.items():
            if is_number(value) and (
                path[0] == "assume" or path[-1] not in ("risk", "tau", "truth")
            ):
                seen[path, kind].add(value)
    paths = [path for entry in study.entries for path in entry.swept]
    paths += [path for (path, _), values in seen.items() if len(values) > 1]
    columns: dict[str, list[Any]] = {}
    for path in dict.fromkeys(paths):
        name = f"assumed_{path[-1]}" if path[0] == "assume" else path[-1]
        if name in taken or name in columns:
            name = "_".join(("swept", *path))
        columns[name] = [spec.get(path) for spec in flat]
    return columns


def _attributes(study: Study) -> dict[str, Any]:
    return {
        "title": study.title,
        "format_version": FORMAT_VERSION,
        "seed": study.seed if study.seed < 2**63 else str(study.seed),
        "study": to_json(study.spec),
        "study_file": study.text,
        "versions": versions(*STUDY_PACKAGES),
    }
