"""From format 1 to format 2. Format 1 kept some facts only as words, which are read here, once."""

import json
import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from ...sims.bounds.failure import Failure
from ...sims.engine.histogram import ZERO_KEY, Histogram
from ...sims.engine.sums import Sums
from ...sims.engine.tally import Tally
from .layout import LONG_NAMES
from .record import LawAnswer, Preset, Record

if TYPE_CHECKING:  # a worker reads records, and should start without xarray
    import xarray as xr

_NOT_COUNTED = ("too_low", "too_high", "median_half_width", "bias", "error_sd")
_FAILED = "failed: "
_WRONG_RISK = "its losses do not average to its declared risk"


def _law(note: str) -> Any:
    if note.startswith("the exact law is too costly"):
        return "too costly"
    return "none" if note.startswith(("no exact law", "exact laws stop")) else ""


def _status(note: str) -> str:
    if note.startswith(_FAILED):
        return "failed"
    return "not applicable" if note and not _law(note) else "done"


def upgraded(dataset: "xr.Dataset") -> "xr.Dataset":
    """A result of format 1, or a selection from one, with the fields that format 2 adds."""
    if dataset.attrs.get("format_version") != 1:
        return dataset
    dataset = dataset.assign_attrs(format_version=2)
    if "selection" in dataset.attrs:
        found = json.loads(dataset.attrs["selection"]) | {"method": "separate"}
        for block in filter(None, (found, found["test"])):
            for name, bound in block["bounds"].items():
                bound |= {"name": name, "fixed": True}
        return dataset.assign_attrs(selection=json.dumps(found))
    study = json.loads(dataset.attrs.get("study", "{}"))
    entries = study.get("process", ())
    assumed = {entry["label"]: ", ".join(entry["spec"].get("assume", ())) for entry in entries}
    derived: list[tuple[str, str, Callable[[str], Any], type]] = [
        ("status", "note", _status, object),
        ("law", "note", _law, object),
        ("measure_status", "measure_note", _status, object),
        ("assumed", "process", lambda label: assumed.get(label, ""), object),
        ("off_target", "remark", lambda remark: _WRONG_RISK in remark, bool),
        ("independent", "assumption", lambda text: text.startswith("independent rows"), bool),
        ("by_signs", "process", lambda label: False, bool),
        *((name, "note", lambda note: math.nan, float) for name in _NOT_COUNTED),
        ("overridden", "assumption", lambda text: "", object),
    ]
    dataset = dataset.rename({n: f"swept_{n}" for n, *_ in derived if n in dataset.variables})
    for name, origin, function, kind in (each for each in derived if each[1] in dataset.variables):
        texts = dataset[origin].fillna("")
        values = np.vectorize(function, otypes=[kind])(texts.values)
        variable = texts.dims, values, {"long_name": LONG_NAMES[name]}
        (dataset.coords if origin in dataset.coords else dataset)[name] = variable
    for name in {"note", "measure_note"} & set(dataset.variables):
        reasons = np.vectorize(str.removeprefix, otypes=[object])(dataset[name].fillna(""), _FAILED)
        dataset[name] = dataset[name].copy(data=reasons)
    if study.get("exact") and {"note", "target"} <= set(dataset.variables):
        dataset["law"] = dataset.law.where(
            (dataset.note != "") | (dataset.target != "risk"), "exact"
        )
    for coordinate in dataset.coords.values():
        if coordinate.attrs.get("long_name", "").startswith("parameter"):
            coordinate.attrs["role"] = "parameter"
    return dataset


def upgraded_record(state: dict[str, Any]) -> Record:
    """Its sums were in units of 2^-80. Its tail counted decades from 1e-13, which stood for 0."""
    counts, values, errors, steps, tail_counts, floor = state["tally"]
    unit = Fraction(1, 2**80)
    sums = [Sums(n, a * unit, b * unit, inf) for n, a, b, inf in (values, errors)]
    keys = np.array([floor, *np.cumsum(steps)], np.int64)
    keys += np.where(keys > 15_000, -130_000, ZERO_KEY - 20_000)
    tail = Histogram(keys[1:], np.array(tail_counts, np.int64), int(keys[0]))
    tally = replace(Tally(*counts), values=sums[0], errors=sums[1], tail=tail)
    record, known = Record(tally, state["done"]), state["known"]
    if reason := state["failed"] or state["excluded"]:
        record.failure = Failure("failed" if state["failed"] else "not applicable", reason)
    if "vacuous" in known:
        record.preset = Preset(known["vacuous"], known.get("half_width"), known.get("block_length"))
    if "budget" in known:
        names = "tightest", "exact_miss", "miss_at_most", "exact_half_width"
        figures, reason = (known.get(name, math.nan) for name in names), known.get("no_law", "")
        record.law = LawAnswer(known["budget"], _law(reason) or "exact", reason, *figures)
    return record
