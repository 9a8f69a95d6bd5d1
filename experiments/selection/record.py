"""A selection as users hold it, and as the dataset that is saved."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from ...generators.checks import InputError
from ...sims.bounds.evaluate import Interval
from ..output.atomic import claim
from ..output.document import Document
from ..output.printable import Printable, plain_data
from ..reading import Table
from ..reading.table import Dates
from ..results.migrate import upgraded
from ..results.storage import FORMAT_VERSION, load, save, versions
from .provenance import is_storable, pack, unpack
from .result import SelectionRecord
from .text import explain


def make_record(
    found: SelectionRecord, tables: Sequence[Table], provenance: Mapping[str, Any]
) -> xr.Dataset:
    """The findings, the losses of the selection and test blocks, and the user's provenance."""
    notes, arrays = pack(provenance)
    record = xr.Dataset(arrays)
    for table, prefix, block in zip(tables, ("", "test_"), ("selection", "test"), strict=False):
        if not is_storable([*table.columns, *(() if table.groups is None else table.groups)]):
            raise InputError(f"{table.source}: a name has a NUL or a surrogate. Rename it")
        row, candidate = f"{prefix}row", f"{prefix}candidate"
        record.coords[candidate] = candidate, np.array(table.columns, dtype=object)
        about = {"long_name": f"loss on each row of the {block} block"}
        record[f"{prefix}losses"] = (row, candidate), table.values, about
        if table.dates is not None:
            record.coords[f"{prefix}date"] = row, _lasting(table.dates)
        if table.groups is not None:
            record.coords[f"{prefix}series"] = row, table.groups.astype(object)
    p_values = [each.p_value for each in found.candidates.values()]
    record["p_value"] = "candidate", p_values, {"long_name": "p-value in the confidence set"}
    return record.assign_attrs(
        format_version=FORMAT_VERSION,
        selected=found.selected,
        baseline=found.baseline,
        selection=json.dumps(plain_data(found)),
        provenance=notes,
        versions=versions("numpy", "scipy", "xarray"),
    )


def _lasting(dates: Dates) -> Any:
    """The dates, or their ISO text if xarray's nanoseconds could save but not open them."""
    first, last = dates[[0, -1]].astype("datetime64[Y]").astype(int) + 1970
    fits = first >= 1678 and last <= min(2261, first + 290)
    return dates if fits else np.datetime_as_string(dates, unit="auto")


class Score(NamedTuple):
    """The three numbers of an ``Interval``. An end that nothing bounds is infinite."""

    mean: float | None
    low: float
    high: float

    @classmethod
    def of(cls, found: Interval) -> "Score":
        low = -math.inf if found.low is None else found.low
        return cls(found.mean, low, math.inf if found.high is None else found.high)


class Selection(Printable):
    """What ``select`` found. ``Selection(mc.load(path))`` opens a saved one."""

    def __init__(self, record: xr.Dataset, found: SelectionRecord | None = None) -> None:
        if "selection" not in getattr(record, "attrs", {}):
            raise InputError("this is not the record of a selection. Give mc.load(path) of one")
        self.record = upgraded(record)
        self.found = found or _read(self.record.attrs["selection"])
        self.selected = self.found.selected
        self.confidence_set = list(self.found.confidence_set.included)
        """The candidates that cannot be told from the best, the winner included."""
        self.loss = Score.of(self.found.loss)
        """The winner's loss: on the test block, or else in sample with a simultaneous interval."""
        self.difference = Score.of(self.found.difference)
        """The winner's loss minus the baseline's, on the same rows as ``loss``."""
        self.p_value = self.found.difference.p_value
        """Two-sided, for no difference, and adjusted for the search where the rows chose it."""

    def to_dict(self) -> dict[str, Any]:
        """Every finding and setting, in types that JSON holds."""
        return dict(plain_data(self.found))

    @property
    def provenance(self) -> dict[str, Any]:
        return unpack(self.record.attrs["provenance"], self.record)

    def document(self) -> Document:
        return explain(self.found)

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the record as netCDF. A file that holds anything else needs ``overwrite``."""
        claim(path, lambda target: load(target).identical(self.record), overwrite)
        save(self.record, path)


def _read(text: str) -> SelectionRecord:
    import pydantic

    try:
        return pydantic.TypeAdapter(SelectionRecord).validate_json(text)
    except pydantic.ValidationError as error:
        raise InputError(f"the record is damaged: {error}") from None
