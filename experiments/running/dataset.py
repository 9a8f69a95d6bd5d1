"""From a study's records to its ``xarray.Dataset``."""

import itertools
import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import xarray as xr

from ...generators.checks import Floats, is_number
from ...generators.source import Source
from ...sims.bounds.failure import Failure
from ...sims.bounds.protocol import Bound
from ...sims.engine.tally import Tally
from ...sims.engine.verdict import clopper_pearson, far_off, off_target, stops_up_to, verdicts
from ...sims.estimators.measures import truth_of
from ..results.layout import DIMS, KEPT, LONG_NAMES
from ..results.record import LawAnswer, Preset, Record
from ..results.storage import FORMAT_VERSION, STUDY_PACKAGES, to_json, versions
from ..study.study import Study
from ..study.tables import flattened
from .cell import cell_key, column_key
from .checkpoint import Checkpoint

_COUNTS = ("reps", "misses", "undefined", "vacuous", "first_miss")
_SIDES = ("too_low", "too_high")
_ORDER = (
    *_COUNTS[:4], "too_low", "too_high", "coverage", "coverage_low", "coverage_high", "half_width",
    "median_half_width", "tightest", "slack", "exact_miss", "verdict", "block_length", "first_miss",
    "bias", "error_sd",
    "status", "law", "note",
)  # fmt: skip


def _entry(record: Record, delta: float, exact: bool) -> dict[str, Any]:
    """One bound at one delta in one cell. Exact figures replace simulated ones."""
    tally, preset, law = (
        record.tally,
        record.preset or Preset(),
        record.law if exact else LawAnswer(),
    )

    def first(*values: float | None) -> float:
        return next((float(v) for v in values if v is not None and not math.isnan(v)), math.nan)

    sided = tally.too_low + tally.too_high == tally.misses
    return {
        **{name: getattr(tally, name) for name in _COUNTS},
        "half_width": first(preset.half_width, law.half_width, tally.values.mean),
        **{name: first(getattr(tally, name) if sided else None) for name in _SIDES},
        "median_half_width": first(preset.half_width, tally.median_half_width),
        "bias": tally.errors.mean,
        "error_sd": tally.errors.sd,
        "tightest": first(law.tightest, tally.tightest(delta)),
        "exact_miss": float(law.miss),
        "at_most": float(law.miss_at_most),
        "block_length": first(preset.block_length),
        "mostly_vacuous": 2 * tally.vacuous > tally.reps if tally.reps else preset.vacuous,
        "applies": record.status in ("done", "failed"),
        "status": record.status,
        "law": law.status,
        "note": record.failure.reason if record.failure else law.reason,
    }


def _measured(record: Record, truth: float) -> dict[str, Any]:
    sums = record.tally.values
    return {
        "measure_mean": sums.mean,
        "measure_sd": sums.sd,
        "measure_se": sums.sd / math.sqrt(sums.count or 1),
        "measure_truth": truth,
        "measure_reps": sums.count,
        "measure_status": record.status,
        "measure_note": record.failure.reason if record.failure else "",
    }


class _Arrays(dict[str, Any]):
    """Arrays of one shape, filled an entry at a time."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape = shape

    def fill(self, index: tuple[int, ...], entry: dict[str, Any]) -> None:
        for name, value in entry.items():
            if name not in self:
                self[name] = np.empty(self.shape, object if isinstance(value, str) else type(value))
            self[name][index] = value


def build_dataset(study: Study, checkpoint: Checkpoint) -> xr.Dataset:
    own = list(dict.fromkeys(name for s in study.entries for name in s.source.measures))
    found = _Arrays((len(study.entries), len(study.n), len(study.delta), len(study.bounds)))
    measured = _Arrays((*found.shape[:2], len(study.measures) + len(own)))
    kept: dict[tuple[int, ...], Iterator[tuple[int, Floats]]] = {}
    draws = []
    doubted = np.zeros(len(study.entries), bool)
    absent = Record(failure=Failure("not applicable", "not a measure of this process"))
    for (p, entry), (i, n) in itertools.product(enumerate(study.entries), enumerate(study.n)):
        records = checkpoint.read(cell_key(study, p, n))
        seen = (record.behaviour for record in records.values())
        draws.append(max(((b.count, b.drawn) for b in seen if b and b.count), default=None))
        # What a failed bound has from earlier runs is kept for later ones, but says nothing now.
        records |= {key: Record(failure=r.failure) for key, r in records.items() if r.failure}
        for (d, delta), (b, key) in itertools.product(
            enumerate(study.delta), enumerate(study.bound_keys)
        ):
            record = records[column_key(key, delta)]
            found.fill((p, i, d, b), _entry(record, delta, bool(study.law_budget)))
            if study.keep:
                kept[p, i, d, b] = checkpoint.kept(
                    cell_key(study, p, n), column_key(key, delta), record
                )
        truths = [truth_of(m.function, entry.source.facts(), m.options) for m in study.measures]
        for m, (key, truth) in enumerate(
            itertools.zip_longest([*study.measure_keys, *own], truths, fillvalue=math.nan)
        ):
            record = records.get(column_key(str(key)), absent)
            measured.fill((p, i, m), _measured(record, float(truth)))
        claims = [records[column_key(k, d)].tally for k in study.bound_keys for d in study.delta]
        doubted[p] |= _doubted(entry.source, claims, max(study.delta), n == max(study.n))
    _conclude(found, study)
    variables: dict[str, Any] = {name: (DIMS, found[name]) for name in _ORDER}
    variables |= {name: (("process", "n", "measure"), array) for name, array in measured.items()}
    coordinates = _coordinates(study) | {"off_target": ("process", doubted)}
    if study.keep:
        shape = *found.shape, int(found["reps"].max())
        variables |= _replicates(kept, shape)
        coordinates["replicate"] = np.arange(shape[-1])
    if measured:
        coordinates["measure"] = [*study.measure_names, *own]
    dataset = xr.Dataset(variables, coordinates, _attributes(study) | {"draws": json.dumps(draws)})
    for name, variable in dataset.variables.items():
        parameter = {"long_name": f"parameter {name}", "role": "parameter"}
        variable.attrs = {"long_name": LONG_NAMES[name]} if name in LONG_NAMES else parameter
    return dataset


def _doubted(source: Source, tallies: list[Tally], delta: float, largest_n: bool) -> bool:
    """Whether the estimates contradict the source's truth. Only a mean is sure to have no bias."""
    estimand, tallies = source.estimand, [tally for tally in tallies if tally.reps]
    if not source.declares_truth:
        return False
    if estimand.is_mean:
        span = estimand.high - estimand.low
        return any(
            off_target(t.errors, span) if span < math.inf else far_off(t.errors, 0.1)
            for t in tallies
        )
    # The middle of a lopsided interval is no estimate, so there the intervals must miss as well.
    off = [
        far_off(t.errors, 1) and (estimand.estimated or t.misses > delta * t.reps) for t in tallies
    ]
    return largest_n and bool(off) and all(off)


def _replicates(
    kept: Mapping[tuple[int, ...], Iterator[tuple[int, Floats]]], shape: tuple[int, ...]
) -> dict[str, Any]:
    """Every interval, with NaN past a cell's last replicate."""
    arrays: dict[str, Floats] = defaultdict(lambda: np.full(shape, np.nan))
    for place, pieces in kept.items():
        for first, rows in pieces:
            for name, row in zip(KEPT, rows, strict=False):
                arrays[name][place][first : first + len(row)] = row
    return {
        name: ((*DIMS, "replicate"), arrays[name]) for name in dict.fromkeys([*KEPT[:3], *arrays])
    }


def _conclude(found: _Arrays, study: Study) -> None:
    reps, failures = found["reps"], found["misses"] + found["undefined"]
    with np.errstate(divide="ignore", invalid="ignore"):
        found["coverage"] = (reps - failures) / reps if study.reps else 1 - found["exact_miss"]
        found["slack"] = found["half_width"] / found["tightest"]
    found["coverage_low"], found["coverage_high"] = clopper_pearson(reps - failures, reps)
    found |= {k: found[k].astype(int) for k in _SIDES if not np.isnan(found[k]).any()}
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
