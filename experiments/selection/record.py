"""The result of a selection: one dataset, which is all that is shown and all that is saved."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from ...generators.checks import InputError
from ..document import Document, Shown
from ..reading import Table
from ..reading.table import Dates
from ..saving import writable
from ..storage import FORMAT_VERSION, load, save, versions
from .provenance import is_storable, pack, unpack
from .wording import explain


def make_record(
    found: dict[str, Any], tables: Sequence[Table], provenance: Mapping[str, Any]
) -> xr.Dataset:
    """The findings, the losses of the selection and test blocks, and the user's provenance."""
    notes, arrays = pack(provenance)
    record = xr.Dataset(arrays)
    for table, prefix, block in zip(tables, ("", "test_"), ("selection", "test"), strict=False):
        if not is_storable(table.columns):
            raise InputError(f"{table.source}: a column's name has a NUL or a surrogate. Rename it")
        row, candidate = f"{prefix}row", f"{prefix}candidate"
        record.coords[candidate] = candidate, np.array(table.columns, dtype=object)
        about = {"long_name": f"loss on each row of the {block} block"}
        record[f"{prefix}losses"] = (row, candidate), table.values, about
        if table.dates is not None:
            record.coords[f"{prefix}date"] = row, _lasting(table.dates)
    p_values = [entry["p_value"] for entry in found["candidates"].values()]
    record["p_value"] = "candidate", p_values, {"long_name": "p-value in the model confidence set"}
    return record.assign_attrs(
        format_version=FORMAT_VERSION,
        selected=found["selected"],
        baseline=found["baseline"],
        selection=json.dumps(found, allow_nan=False),
        provenance=notes,
        versions=versions("numpy", "scipy", "arch", "xarray"),
    )


def _lasting(dates: Dates) -> Any:
    """The dates, or their ISO text if xarray's nanoseconds could save but not open them."""
    first, last = dates[[0, -1]].astype("datetime64[Y]").astype(int) + 1970
    fits = first >= 1678 and last <= min(2261, first + 290)
    return dates if fits else np.datetime_as_string(dates, unit="auto")


class Estimate(NamedTuple):
    """A mean and its interval, which is infinite where nothing bounds it."""

    mean: float
    low: float
    high: float


@dataclass(frozen=True, repr=False, eq=False)
class Selection(Shown):
    """What ``select`` found. ``Selection(mc.load(path))`` opens a saved one."""

    record: xr.Dataset

    def __post_init__(self) -> None:
        if "selection" not in getattr(self.record, "attrs", {}):
            raise InputError("this is not the record of a selection. Give mc.load(path) of one")

    def to_dict(self) -> dict[str, Any]:
        """Every finding and setting, in types that JSON holds."""
        found: dict[str, Any] = json.loads(self.record.attrs["selection"])
        return found

    @property
    def selected(self) -> str:
        return str(self.record.attrs["selected"])

    @property
    def confidence_set(self) -> list[str]:
        """The candidates that cannot be told from the best, the winner included."""
        return list(self.to_dict()["confidence_set"]["included"])

    @property
    def loss(self) -> Estimate:
        """The winner's loss: on the test block, or else in sample with a simultaneous interval."""
        return self._estimate("loss")

    @property
    def difference(self) -> Estimate:
        """The winner's loss minus the baseline's, on the same rows as ``loss``."""
        return self._estimate("difference")

    @property
    def provenance(self) -> dict[str, Any]:
        return unpack(self.record.attrs["provenance"], self.record)

    def _estimate(self, name: str) -> Estimate:
        mean, low, high = map(self.to_dict()[name].get, Estimate._fields)
        return Estimate(mean, -math.inf if low is None else low, math.inf if high is None else high)

    def document(self) -> Document:
        return explain(self.to_dict())

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the record as netCDF. A file that holds anything else needs ``overwrite``."""
        if overwrite or not writable(path).exists():
            return save(self.record, path)
        try:
            same = load(path).identical(self.record)
        except InputError:
            same = False
        if not same:
            raise InputError(
                f"{path} holds something other than this record. Choose another output, or "
                "replace it with --overwrite (overwrite=True in Python)"
            )
