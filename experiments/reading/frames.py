"""Data that has types already: arrays, lists, and pandas or xarray objects."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...generators.checks import InputError
from .columns import Columns
from .dates import to_dates
from .table import NoRowsError, check_size

_SHAPE = "Give one series, or a matrix with time down the rows and one column for each series"


def _draws(data: Any) -> pd.DataFrame:
    """A sampler's output with a row for each chain and draw, and a column for each quantity."""
    if hasattr(data, "data_vars"):
        return pd.concat([_draws(each) for each in data.data_vars.values()], axis=1)
    check_size(data.size)
    others = [dim for dim in data.dims if dim not in ("chain", "draw")]
    frame = data.to_series().to_frame(data.name or "").unstack(others)
    return frame.set_axis([_name(label) for label in frame.columns], axis=1)


def _frame(data: Any) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame | dict):
        return pd.DataFrame(data)
    if isinstance(data, pd.Series):
        return data.to_frame("" if data.name is None else data.name)
    if hasattr(data, "columns") and hasattr(data, "to_pandas"):  # Polars and Arrow
        return data.to_pandas()
    if {"chain", "draw"} <= set(getattr(data := getattr(data, "posterior", data), "dims", ())):
        return _draws(data)
    array = np.asanyarray(data)
    if array.ndim not in (1, 2):
        found = f"an array of shape {array.shape}" if array.ndim else f"a {type(data).__name__}"
        raise InputError(f"{found} is not a table. {_SHAPE}")
    if hasattr(data, "coords"):  # the time axis goes first, wherever it and its dates are
        if times := [c for c in data.coords.values() if c.ndim == 1 and c.dtype.kind == "M"]:
            data = data.swap_dims({times[0].dims[0]: times[0].name}).transpose(times[0].name, ...)
        return _frame(data.to_pandas())
    check_size(len(array), array.shape[1] if array.ndim == 2 else 1)
    frame = pd.DataFrame(array.astype(array.dtype.newbyteorder("="), copy=False))
    return frame if array.dtype.names else frame.set_axis([""] * frame.shape[1], axis=1)


def _cells(column: pd.Series) -> Any:
    column = column.dt.to_timestamp() if isinstance(column.dtype, pd.PeriodDtype) else column
    if column.dtype.kind == "M":
        return to_dates(column)
    if column.dtype.kind in "biuf":
        return column.to_numpy(dtype=float, na_value=np.nan)
    text = pa.array(column.astype("string").to_numpy(dtype=object, na_value=""), pa.string())
    return pc.utf8_trim_whitespace(text)


def _name(label: object) -> str:
    return " ".join(map(str, label)) if isinstance(label, tuple) else str(label)


def read_frame(data: Any) -> Columns:
    """The columns of ``data``, after those of its index."""
    try:
        frame = _frame(data)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"it is not a table ({error}). {_SHAPE}") from None
    check_size(*frame.shape)
    if frame.empty:
        raise NoRowsError(f"it is empty. {_SHAPE}")
    index = frame.index
    counting = isinstance(index, pd.RangeIndex) and index.step == 1 and index.name is None
    levels = [] if counting else [index.get_level_values(at) for at in range(index.nlevels)]
    names = ["index" if level.name is None else _name(level.name) for level in levels]
    series = [*map(pd.Series, levels), *(column for _, column in frame.items())]
    zoned = any(getattr(column.dtype, "tz", None) for column in series)
    remarks = ("Converted the times to UTC.",) if zoned else ()
    names += map(_name, frame.columns)
    place = "row {} (counting from 0)".format
    return Columns(names, [*map(_cells, series)], place, remarks, labels=len(levels))
