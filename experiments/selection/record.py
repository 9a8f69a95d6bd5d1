"""A selection as users hold it, and as the dataset that is saved."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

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
from .figure import plot_difference
from .provenance import is_storable, pack, unpack
from .result import SelectionRecord
from .text import explain

if TYPE_CHECKING:
    from matplotlib.axes import Axes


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
        source=Path(tables[0].source).name.encode(errors="replace").decode(),
        provenance=notes,
        versions=versions("numpy", "scipy", "xarray"),
    )


def _lasting(dates: Dates) -> Any:
    """The dates, or their ISO text if xarray's nanoseconds could save but not open them."""
    first, last = dates[[0, -1]].astype("datetime64[Y]").astype(int) + 1970
    fits = first >= 1678 and last <= min(2261, first + 290)
    return dates if fits else np.datetime_as_string(dates, unit="auto")


class Score(NamedTuple):
    """A mean with the ends of its interval, as a named tuple.

    Attributes
    ----------
    mean : float or None
        The mean of the rows.
    low : float
        The low end. It is infinite if nothing bounds it.
    high : float
        The high end, likewise.

    Examples
    --------
    Four rows are too few to rule out any loss.

    >>> import mixcover as mc
    >>> result = mc.select({"old": [1, 1, 0, 1], "new": [0, 1, 0, 1]}, "old")
    >>> result.loss
    Score(mean=0.5, low=0.0, high=1.0)
    """

    mean: float | None
    low: float
    high: float

    @classmethod
    def of(cls, found: Interval) -> "Score":
        low = -math.inf if found.low is None else found.low
        return cls(found.mean, low, math.inf if found.high is None else found.high)


class Selection(Printable):
    """What ``select`` found. Print it for the answer in words.

    ``Selection(mc.load(path))`` opens a saved one.

    Parameters
    ----------
    record : xarray.Dataset
        The record of a selection, which stays in the attribute ``record``. It has the ``losses``,
        any ``test_losses``, and each candidate's ``p_value`` in the confidence set.
    found : optional
        The findings, if they need not be read from the record. Leave it out.

    Attributes
    ----------
    selected : str
        The winner.
    confidence_set : list of str
        The candidates that cannot be told from the best, the winner included.
    loss : Score
        The winner's loss: on the test block, or else in sample with a simultaneous interval.
    difference : Score
        The winner's loss minus the baseline's, on the same rows as ``loss``.
    p_value : float or None
        The two-sided p-value for no difference, adjusted for the search if these rows chose the
        winner.
    provenance : dict
        The notes that you gave.

    Examples
    --------
    >>> import mixcover as mc
    >>> result = mc.select({"old": [1, 1, 0, 1], "new": [0, 1, 0, 1]}, "old")
    >>> result.selected, result.difference.mean, result.record.losses.shape
    ('new', -0.25, (4, 2))
    """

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
        """Give every finding and setting, under the keys of ``mixcover select --json``.

        Returns
        -------
        dict
            It has only the types of JSON, so an infinite end is None. Each candidate is under
            "candidates", and the distribution-free guarantees are under "bounds".

        Examples
        --------
        >>> import mixcover as mc
        >>> result = mc.select({"old": [1, 1, 0, 1], "new": [0, 1, 0, 1]}, "old")
        >>> result.to_dict()["candidates"]["old"]["loss"]["mean"]
        0.75
        """
        return dict(plain_data(self.found))

    @property
    def provenance(self) -> dict[str, Any]:
        return unpack(self.record.attrs["provenance"], self.record)

    def document(self) -> Document:
        return explain(self.found, self.record)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the cumulative difference in loss from the baseline.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default a new figure is made.

        Returns
        -------
        matplotlib.axes.Axes
            The Axes that were drawn on.

        Examples
        --------
        >>> from mixcover import select
        >>> ax = select({"old": [1, 1, 0, 1], "new": [0, 1, 0, 0]}, "old").plot()
        >>> ax.lines[0].get_ydata().tolist()
        [-1.0, -1.0, -1.0, -2.0]
        """
        return plot_difference(self.found, self.record, ax)

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the record as netCDF, with the losses and your provenance.

        Parameters
        ----------
        path : str or path-like
            The file to write.
        overwrite : bool, default False
            Whether to replace a file that holds anything but this same record.

        Examples
        --------
        >>> import mixcover as mc
        >>> import tempfile
        >>> result = mc.select({"old": [1, 1, 0, 1], "new": [0, 1, 0, 1]}, "old")
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     result.save(f"{folder}/choice.nc")
        ...     mc.Selection(mc.load(f"{folder}/choice.nc")).selected
        'new'
        """
        claim(path, lambda target: load(target).identical(self.record), overwrite)
        save(self.record, path)


def _read(text: str) -> SelectionRecord:
    import pydantic

    try:
        return pydantic.TypeAdapter(SelectionRecord).validate_json(text)
    except pydantic.ValidationError as error:
        raise InputError(f"the record is damaged: {error}") from None
