"""Getting at a result: from its file or a selection, its study, and what went wrong in it."""

import os
from typing import Any

import numpy as np
import xarray as xr

from ...generators.checks import InputError
from ..output.document import counted
from .layout import DIMS, KEPT, PER_BOUND, TABLES
from .migrate import upgraded
from .storage import from_json, load

Result = xr.Dataset | str | os.PathLike[str]

WRONG_RISK = (
    "its estimates do not average to its declared risk or truth. Unless they are biased, "
    "its verdicts cannot be trusted"
)

_NEEDED = (
    "half_width", "coverage", "coverage_low", "coverage_high", "exact_miss", "slack", "verdict",
    "note", "status", "law", "undefined", "kind", "risk", "remark", "assumed", "off_target",
    "by_signs",
)  # fmt: skip
_SELECT = "Select with sel or isel, and keep every variable and coordinate"


def as_dataset(result: Result) -> xr.Dataset:
    """A result as it is, or loaded from its file."""
    if not isinstance(result, xr.Dataset | str | os.PathLike):
        raise InputError(f"a result is a whole Dataset or its file, not a {type(result).__name__}")
    return upgraded(result) if isinstance(result, xr.Dataset) else load(result)


def saved_study(dataset: xr.Dataset) -> dict[str, Any]:
    """The ``Study.spec`` that a result holds."""
    if "selection" in dataset.attrs:
        raise InputError(
            "this is the record of a selection, not the result of a study. To show it, use "
            "mixcover report, or mc.Selection(mc.load(path)) in Python"
        )
    try:
        spec: dict[str, Any] = from_json(dataset.attrs["study"])
    except (KeyError, TypeError, ValueError):
        raise InputError(
            "the dataset is not a mixcover result: it does not hold its study"
        ) from None
    return spec


def whole_grid(result: Result) -> xr.Dataset:
    """A result with any dimension that ``sel`` took away put back, and its coordinates along it."""
    saved_study(dataset := as_dataset(result))
    for name in (*DIMS, *PER_BOUND, *_NEEDED):
        if name not in dataset.variables:
            raise InputError(f"this selection has lost {name!r}. {_SELECT}")
    if not all(size for dim, size in dataset.sizes.items() if dim != "replicate"):
        raise InputError("this selection is empty")
    if dataset.verdict.isnull().any() or not set(dataset.dims) <= {*DIMS, "measure", "replicate"}:
        raise InputError(f"this selection is no longer a full grid. {_SELECT}")
    lost = {dim for dim in (*DIMS, "measure") if dim in dataset.coords and dim not in dataset.dims}

    def home(name: Any) -> tuple[str, ...]:
        if name in KEPT and name in dataset.data_vars:
            return *DIMS, "replicate"
        if name in dataset.data_vars:
            return TABLES["measures" if name.startswith("measure_") else "results"]
        if name in (*DIMS, "measure", "replicate"):
            return (name,)
        return ("bound",) if name in PER_BOUND else ("process",)

    variables = {
        name: variable.set_dims([d for d in home(name) if d in lost or d in variable.dims])
        for name, variable in dataset.variables.items()
    }
    grid = xr.Dataset(variables, attrs=dataset.attrs).set_coords(list(dataset.coords))
    grid.encoding = dataset.encoding
    return grid


def frame(dataset: xr.Dataset, table: str) -> Any:
    """One of ``TABLES`` as a pandas DataFrame, with every variable and coordinate."""
    dims = TABLES[table]
    names = [name for name, variable in dataset.data_vars.items() if variable.dims == dims]
    return dataset[names].to_dataframe(dims).reset_index()


def miss_probability(dataset: xr.Dataset) -> xr.DataArray:
    """The exact miss probability where it is known, else the simulated one."""
    return dataset["exact_miss"].fillna(1 - dataset["coverage"])


def miss_ratio(dataset: xr.Dataset) -> xr.DataArray:
    """How many times more often than delta each cell misses."""
    return miss_probability(dataset) / dataset["delta"]


def faults(dataset: xr.Dataset) -> list[str]:
    """What went wrong in a finished study: each failure with its first cell, and wrong truths."""
    found = []
    for prefix in (prefix for prefix in ("", "measure_") if f"{prefix}status" in dataset):
        status, notes = dataset[f"{prefix}status"], dataset[f"{prefix}note"].values
        for index, name in enumerate(dataset[status.dims[-1]].values):
            if len(places := np.argwhere(status.values[..., index] == "failed")):
                (p, i, *_), more = places[0], len(np.unique(places[:, :2], axis=0)) - 1
                place = f"{dataset.process.values[p]} at n = {dataset.n.values[i]}"
                place += f" and in {counted(more, 'more cell')}" if more else ""
                found.append(f"{name} failed on {place}: {notes[*places[0], index]}")
    return found + [f"{p}: {WRONG_RISK}" for p in dataset.process.values[dataset.off_target.values]]
