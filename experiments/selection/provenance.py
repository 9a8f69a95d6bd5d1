"""A user's own notes in a record: JSON text, with each array as a variable beside it."""

import datetime
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ...generators.checks import InputError
from ..results.storage import KIND, from_json, to_json

_DEEPEST = 50


def pack(provenance: Any) -> tuple[str, dict[str, xr.Variable]]:
    """The text and the variables that ``unpack`` reads."""
    if not isinstance(provenance, Mapping):
        kind = type(provenance).__name__
        raise InputError(f"provenance must map names to values, not be a {kind}")
    arrays: dict[str, xr.Variable] = {}

    def stored(values: Any, path: tuple[Any, ...]) -> dict[str, Any]:
        values = np.array(values)
        if values.dtype.kind == "O" and all(isinstance(item, str) for item in values.flat):
            values = values.astype(str)
        if values.dtype.kind not in "biufMU":
            raise _refusal(path, f"an array of {values.dtype}")
        if values.dtype.kind == "U" and not is_storable(values.ravel().tolist()):
            raise _refusal(path, "text with a NUL or a lone surrogate")
        name = f"provenance_{len(arrays)}"
        dims = [f"{name}_axis_{axis}" for axis in range(values.ndim)]
        # Dates go as text: xarray cannot open those that overflow its nanoseconds.
        # netCDF has neither half nor long floats.
        wider = {"M": str, "g": str, "e": np.float32}.get(values.dtype.char, values.dtype)
        arrays[name] = xr.Variable(dims, values.astype(wider), {"long_name": _place(path)})
        dtype = "longdouble" if values.dtype.char == "g" else values.dtype.str
        return {KIND: "array", "variable": name, "dtype": dtype}

    def plain(value: Any, *path: Any) -> Any:
        if len(path) > _DEEPEST:
            raise _refusal(path[:3], f"nested over {_DEEPEST} deep")
        if isinstance(value, np.datetime64):
            value = pd.Timestamp(value)
        if isinstance(value, np.generic) and not isinstance(value, np.timedelta64):
            value = value.item()
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, datetime.date):
            return {KIND: "time" if hasattr(value, "hour") else "date", "iso": value.isoformat()}
        if isinstance(value, Mapping):
            if odd := [key for key in value if not isinstance(key, str) or key == KIND]:
                raise _refusal(path, f"a dict with the key {odd[0]!r}")
            return {key: plain(item, *path, key) for key, item in value.items()}
        if isinstance(value, list | tuple | range):
            return [plain(item, *path, at) for at, item in enumerate(value)]
        if isinstance(value, pd.Series):
            parts = {"data": value.to_numpy(), "index": value.index, "name": value.name}
            return {KIND: "series", **plain(parts, *path)}
        if isinstance(value, pd.DataFrame):
            columns = [plain(column.to_numpy(), *path, name) for name, column in value.items()]
            labels = plain({"index": value.index, "columns": value.columns}, *path)
            return {KIND: "frame", "data": columns, **labels}
        if isinstance(value, pd.DatetimeIndex) and value.tz is not None:
            value = value.tz_convert(None)
        if hasattr(value, "__array__") and not np.ma.is_masked(value):
            return stored(value, path)
        raise _refusal(path, f"a {type(value).__name__}")

    return to_json(plain(provenance)), arrays


def is_storable(texts: Iterable[str]) -> bool:
    """Whether netCDF can hold these strings."""
    return not re.search("[\0\ud800-\udfff]", "".join(texts))


def _place(path: tuple[Any, ...]) -> str:
    return "provenance" + "".join(f"[{key!r}]" for key in path)


def _refusal(path: tuple[Any, ...], what: str) -> InputError:
    return InputError(
        f"{_place(path)} is {what}, which a record cannot hold. Give text, numbers, dates, arrays, "
        "and lists or dicts of them with text for keys"
    )


def unpack(text: str, record: xr.Dataset) -> dict[str, Any]:
    """The provenance that ``pack`` was given, with lists for tuples."""

    def restored(entry: dict[str, Any]) -> Any:
        match entry.pop(KIND, None):
            case "array":
                return record[entry["variable"]].values.astype(entry["dtype"])
            case "date":
                return datetime.date.fromisoformat(entry["iso"])
            case "time":
                return pd.Timestamp(entry["iso"])
            case "series":
                name = entry.pop("name")
                return pd.Series(**entry, name=tuple(name) if isinstance(name, list) else name)
            case "frame":
                frame = pd.DataFrame(dict(enumerate(entry["data"])), index=entry["index"])
                return frame.set_axis(entry["columns"], axis=1)
        return entry

    found: dict[str, Any] = from_json(text, restored)
    return found
