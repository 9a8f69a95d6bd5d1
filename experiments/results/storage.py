"""Result files: netCDF, with a checksum of the whole file after its last byte."""

import functools
import hashlib
import importlib.metadata
import io
import json
import math
import os
import platform
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import xarray as xr
from xarray.backends import H5NetCDFStore

from ... import __version__
from ...generators.checks import InputError
from ..output.atomic import resolved, write_atomically
from .migrate import upgraded

FORMAT_VERSION = 2
MAX_BYTES = 2**31
STUDY_PACKAGES = ("numpy", "scipy", "numba", "dask", "xarray")

KIND = "$mixcover"
"""The key that marks what JSON has no type for."""

_HDF5 = b"\x89HDF\r\n\x1a\n"
_SEAL = b"\nmixcover sha256\n"
_RESUME = "resume"


@functools.cache
def versions(*packages: str) -> str:
    """JSON with the versions of Python, mixcover and ``packages``, for a result's attributes."""
    theirs = {name: importlib.metadata.version(name) for name in packages}
    return json.dumps({"python": platform.python_version(), "mixcover": __version__, **theirs})


def to_json(value: Any) -> str:
    """JSON that any parser reads. It has no NaN or infinity, so those are marked."""

    def marked(item: Any) -> Any:
        if isinstance(item, dict):
            return {key: marked(part) for key, part in item.items()}
        if isinstance(item, list | tuple):
            return list(map(marked, item))
        odd = isinstance(item, float) and not math.isfinite(item)
        return {KIND: "float", "text": str(item)} if odd else item

    return json.dumps(marked(value))


def from_json(text: str, restored: Callable[[dict[str, Any]], Any] = lambda table: table) -> Any:
    """What ``to_json`` was given. Every other table goes through ``restored``."""

    def read(table: dict[str, Any]) -> Any:
        return float(table["text"]) if table.get(KIND) == "float" else restored(table)

    return json.loads(text, object_hook=read)


def save(
    dataset: xr.Dataset, path: str | os.PathLike[str], rows: Iterable[tuple[str, bytes]] = ()
) -> None:
    """Write a result. The checkpoint's ``rows`` go in a group of their own, to extend it."""
    buffer = io.BytesIO()
    numeric = [
        name
        for name, v in dataset.data_vars.items()
        if v.dtype.kind in "if" and v.size > 4096 and "replicate" not in v.dims
    ]
    encoding = {name: {"compression": "gzip", "compression_opts": 1} for name in numeric}
    _write(dataset, buffer, "w", encoding=encoding)
    keys, sizes, blobs = [], [], bytearray()
    for key, blob in rows:
        keys.append(key)
        sizes.append(len(blob))
        blobs += blob
    if keys:
        resume = {
            "key": ("row", keys),
            "size": ("row", sizes),
            "blob": ("byte", np.frombuffer(blobs, np.uint8)),
        }
        _write(xr.Dataset(resume), buffer, "a", _RESUME)
    data = buffer.getbuffer()
    write_atomically(path, data, _SEAL, hashlib.sha256(data).digest())


def _write(
    dataset: xr.Dataset, buffer: io.BytesIO, mode: str, group: str | None = None, **options: Any
) -> None:
    """``to_netcdf`` would ask an active Dask cluster for a lock on the buffer, and fail."""
    with H5NetCDFStore.open(buffer, mode=mode, group=group, lock=False) as store:
        dataset.dump_to_store(store, **options)


def _verified(path: str | os.PathLike[str]) -> bytes:
    try:
        with resolved(path).open("rb") as file:
            if file.read(len(_HDF5)) != _HDF5:
                raise InputError(
                    f"{path} is not a mixcover result, or is damaged: it is not netCDF-4"
                )
            if os.fstat(file.fileno()).st_size > MAX_BYTES:
                raise InputError(f"{path} is over the limit of 2 GiB for a result")
            file.seek(0)
            data = file.read()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    body = memoryview(data)[: -len(_SEAL) - 32]
    # A copy that was saved through xarray has no seal.
    if data[len(body) : -32] == _SEAL and hashlib.sha256(body).digest() != data[-32:]:
        raise InputError(
            f"{path} is damaged: its checksum does not match. Restore it, or run it again"
        )
    return data


def _read(path: str | os.PathLike[str], data: bytes, **options: Any) -> xr.Dataset:
    try:
        return xr.load_dataset(io.BytesIO(data), engine="h5netcdf", **options)
    except Exception as error:  # HDF5 has many ways to fail on bad bytes
        raise InputError(f"{path} is damaged ({error}). Restore it, or run it again") from error


def load(path: str | os.PathLike[str]) -> xr.Dataset:
    """Open a saved result, of this version of mixcover or an earlier one.

    The file is read whole and its checksum is checked. It does not stay open, and no code is run.

    Parameters
    ----------
    path : str or path-like
        A file of at most 2 GiB from ``coverage``, ``run`` or ``Selection.save``.

    Returns
    -------
    xarray.Dataset
        The result of the study, or the record of the selection, which ``Selection`` opens.

    Examples
    --------
    >>> import mixcover as mc
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     made = mc.coverage(mc.AR(0.5), n=100, reps=100, output=f"{folder}/ar.nc")
    ...     mc.load(f"{folder}/ar.nc").coverage.equals(made.coverage)
    True
    """
    return _result(path, _verified(path))


def _result(path: str | os.PathLike[str], data: bytes) -> xr.Dataset:
    dataset = _read(path, data)
    found = dataset.attrs.get("format_version")
    if not isinstance(found, int | np.integer) or not {"study", "selection"} & set(dataset.attrs):
        raise InputError(f"{path} is a netCDF file, but not a mixcover result")
    if found > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {found}, from a newer mixcover. Upgrade to open it"
        )
    return upgraded(dataset.drop_encoding())


def load_rows(path: str | os.PathLike[str]) -> Iterator[tuple[str, bytes]]:
    """The checkpoint's rows that ``save`` stored."""
    data = _verified(path)
    if "selection" in _result(path, data).attrs:
        raise InputError(f"{path} is the record of a selection, not the result of a study")
    try:
        resume = _read(path, data, group=_RESUME, decode_cf=False)
    except InputError:
        raise InputError(
            f"{path} is a copy without the tallies that a run needs to go on"
        ) from None
    blobs = np.split(resume["blob"].values, resume["size"].values.cumsum()[:-1])
    return (
        (str(key), blob.tobytes()) for key, blob in zip(resume["key"].values, blobs, strict=True)
    )
