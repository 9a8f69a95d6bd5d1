"""From a study's records to its ``xarray.Dataset``."""

import itertools
import json
import math
from collections import defaultdict
from typing import Any

import numpy as np
import xarray as xr

from ..generators.checks import is_number
from ..generators.losses import Losses
from ..sims.measures import truth_of
from ..sims.verdict import clopper_pearson, off_target, verdicts
from .cell import Record, cell_key, column_key
from .ledger import Ledger
from .specs import flattened
from .storage import FORMAT_VERSION, versions
from .study import Study

DIMS: tuple[str, ...] = ("process", "n", "delta", "bound")
FAILED = "failed: "
WRONG_RISK = "its losses do not average to its declared risk, so its verdicts cannot be trusted"

LONG_NAMES = {
    "process": "process and loss",
    "n": "rows in a path",
    "delta": "nominal miss probability",
    "bound": "bound",
    "measure": "measure",
    "kind": "kind of process",
    "loss": "loss",
    "risk": "true risk",
    "tau": "integrated autocorrelation time of the loss",
    "beta_kind": "whether the process's beta is exact or an upper bound",
    "remark": "remark on the process",
    "standing": "theorem, asymptotic or heuristic",
    "assumption": "what the bound assumes",
    "target": "what the interval is scored against",
    "reps": "replicates",
    "misses": "replicates whose target lies strictly outside the closed interval",
    "undefined": "replicates whose interval has a NaN end",
    "vacuous": "replicates whose interval contains all of [0, 1]",
    "coverage": "share of replicates that cover",
    "coverage_low": "lower 95% Clopper-Pearson limit of coverage",
    "coverage_high": "upper 95% Clopper-Pearson limit of coverage",
    "half_width": "mean half-width, before clipping to [0, 1]",
    "tightest": "smallest fixed half-width that would cover",
    "slack": "half_width / tightest",
    "exact_miss": "miss probability from the exact law",
    "verdict": "verdict",
    "block_length": "block length, or spacing of the rows kept",
    "first_miss": "number of the first replicate that missed, or -1",
    "note": "why the bound is not applicable, failed, or has no exact miss probability",
    "measure_mean": "mean of the measure over the replicates where it is defined",
    "measure_sd": "standard deviation of the measure between replicates",
    "measure_se": "standard error of measure_mean",
    "measure_truth": "the true value that the measure estimates",
    "measure_reps": "replicates where the measure is defined",
    "measure_note": "why the measure is not applicable, or failed",
}

_COUNTS = ("reps", "misses", "undefined", "vacuous", "first_miss")
_ORDER = (
    *_COUNTS[:4], "coverage", "coverage_low", "coverage_high", "half_width", "tightest", "slack",
    "exact_miss", "verdict", "block_length", "first_miss", "note",
)  # fmt: skip


def _entry(record: Record, delta: float, exact: bool) -> dict[str, Any]:
    """One bound at one delta in one cell. Exact figures replace simulated ones."""
    tally, known = record.tally, record.known
    solved = known if exact else {}

    def first(*values: float | None) -> float:
        return next((float(v) for v in values if v is not None and not math.isnan(v)), math.nan)

    note = FAILED + record.failed if record.failed else record.excluded or solved.get("no_law", "")
    return {
        **{name: getattr(tally, name) for name in _COUNTS},
        "half_width": first(
            known.get("half_width"), solved.get("exact_half_width"), tally.values.mean
        ),
        "tightest": first(solved.get("tightest"), tally.tightest(delta)),
        "exact_miss": first(solved.get("exact_miss")),
        "at_most": first(solved.get("miss_at_most")),
        "block_length": first(known.get("block_length")),
        "mostly_vacuous": 2 * tally.vacuous > tally.reps
        if tally.reps
        else known.get("vacuous", False),
        "applies": not record.excluded,
        "note": note,
    }


def _measured(record: Record, truth: float) -> dict[str, Any]:
    sums = record.tally.values
    return {
        "measure_mean": sums.mean,
        "measure_sd": sums.sd,
        "measure_se": sums.sd / math.sqrt(sums.count or 1),
        "measure_truth": truth,
        "measure_reps": sums.count,
        "measure_note": FAILED + record.failed if record.failed else record.excluded,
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


def build_dataset(study: Study, ledger: Ledger) -> xr.Dataset:
    own = list(dict.fromkeys(name for s in study.subjects for name in s.source.measures))
    found = _Arrays((len(study.subjects), len(study.n), len(study.delta), len(study.bounds)))
    measured = _Arrays((*found.shape[:2], len(study.measures) + len(own)))
    remarks = [list(subject.source.remarks) for subject in study.subjects]
    for (p, subject), (i, n) in itertools.product(enumerate(study.subjects), enumerate(study.n)):
        records = ledger.read(cell_key(study, p, n))
        for (d, delta), (b, key) in itertools.product(
            enumerate(study.delta), enumerate(study.bound_keys)
        ):
            record = records[column_key(key, delta)]
            found.fill((p, i, d, b), _entry(record, delta, bool(study.law_budget)))
        truths = [truth_of(m.function, subject.source.facts(), m.options) for m in study.measures]
        for m, (key, truth) in enumerate(
            itertools.zip_longest([*study.measure_keys, *own], truths, fillvalue=math.nan)
        ):
            record = records.get(
                column_key(str(key)), Record(excluded="not a measure of this process")
            )
            measured.fill((p, i, m), _measured(record, float(truth)))
        if (
            isinstance(subject.source, Losses)
            and WRONG_RISK not in remarks[p]
            and any(off_target(record.tally.errors) for record in records.values())
        ):
            remarks[p].append(WRONG_RISK)

    _conclude(found, np.array(study.delta)[:, None])
    variables: dict[str, Any] = {name: (DIMS, found[name]) for name in _ORDER}
    variables |= {name: (("process", "n", "measure"), array) for name, array in measured.items()}
    coordinates = _coordinates(study, remarks)
    if measured:
        coordinates["measure"] = [*study.measure_names, *own]
    dataset = xr.Dataset(variables, coordinates, _attributes(study))
    for name, variable in dataset.variables.items():
        variable.attrs["long_name"] = LONG_NAMES.get(str(name), f"parameter {name}")
    return dataset


def _conclude(found: _Arrays, delta: Any) -> None:
    reps, failures = found["reps"], found["misses"] + found["undefined"]
    with np.errstate(divide="ignore", invalid="ignore"):
        found["coverage"] = (reps - failures) / reps
        found["slack"] = found["half_width"] / found["tightest"]
    found["coverage_low"], found["coverage_high"] = clopper_pearson(reps - failures, reps)
    evidence = (found[name] for name in ("exact_miss", "at_most", "mostly_vacuous", "applies"))
    found["verdict"] = verdicts(failures, reps, delta, *evidence).astype(object)


def _column(values: list[Any]) -> Any:
    """Numbers with NaN for those missing, or else text."""
    if all(value is None or is_number(value) for value in values):
        return np.array([math.nan if value is None else value for value in values])
    return np.array(
        ["" if v is None else v if isinstance(v, str) else json.dumps(v) for v in values], object
    )


def _coordinates(study: Study, remarks: list[list[str]]) -> dict[str, Any]:
    given = [subject.source.coordinates() for subject in study.subjects]
    along = {
        "kind": [spec.get("kind", spec.get("code")) for spec in study.process_specs],
        **{
            name: [c.get(name) for c in given]
            for name in dict.fromkeys(itertools.chain(["risk", "tau"], *given))
        },
        "remark": ["; ".join(texts) for texts in remarks],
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
    }


def _parameters(study: Study, kinds: list[Any], taken: set[str]) -> dict[str, list[Any]]:
    """The swept parameters, and any other number that differs between processes of one kind."""
    flat = [
        flattened(spec) | dict(subject.swept)
        for spec, subject in zip(study.process_specs, study.subjects, strict=True)
    ]
    seen = defaultdict(set)
    for kind, spec in zip(kinds, flat, strict=True):
        for path, value in spec.items():
            if is_number(value) and (path[0] == "assume" or path[-1] not in ("risk", "tau")):
                seen[path, kind].add(value)
    paths = [path for subject in study.subjects for path in subject.swept]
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
        "study": json.dumps(study.spec),
        "study_file": study.text,
        "versions": versions("numpy", "scipy", "numba", "dask", "xarray"),
    }
