"""One replicate of a saved result, again."""

import json
import os
from typing import Any

import numpy as np
import xarray as xr

from ...generators.checks import InputError, is_number, unknown, whole
from ...generators.numerics.scratch import Scratch
from ...generators.source import Source, as_source
from ...sims.engine.streams import STREAM_VERSION, Stream
from ..results.access import Result, as_dataset, saved_study
from ..study.config import read_study
from ..study.specs import Describer, build_source
from ..study.study import stream_name
from .backend import one_blas_thread


def process_label(dataset: xr.Dataset, process: str | int) -> str:
    """A label along ``process``, from itself or from its position."""
    labels = [str(label) for label in np.atleast_1d(dataset["process"].values)]
    if is_number(process):
        return labels[whole("process", process, 0, len(labels) - 1)]
    if process not in labels:
        raise unknown("process", process, labels[:20])
    return str(process)


def saved_source(spec: dict[str, Any], code: Any = None) -> Source:
    """A process from its saved ``spec``. One made of the user's code is taken from ``code``.

    That is the process itself, or the study file that built it.
    """
    spec = {key: value for key, value in spec.items() if key != "assume"}
    if code is None:
        return build_source(spec, None)
    if isinstance(code, str | os.PathLike):
        offered = [entry.source for entry in read_study(code).entries]
    else:
        offered = [as_source(code)]
    for source in offered:
        if Describer()(source) == spec:
            return source
    raise InputError("the code that was given is not the code that made this result")


def replay(result: Result, process: str | int, n: int, replicate: int, *, code: Any = None) -> Any:
    """One replicate (counting from 0), without running the study again.

    It is a DataArray of losses or values, or for a ``Problem`` whatever its function made.
    ``process`` is a label or a position, and the result's ``first_miss`` names a replicate that
    missed. A result holds no code, so for your own process or loss pass it, or its study file, as
    ``code``.
    """
    dataset = as_dataset(result)
    study, label = saved_study(dataset), process_label(dataset, process)
    if study["stream_version"] != STREAM_VERSION:
        raise InputError(
            f"the result has random-stream version {study['stream_version']}; replay it with "
            f"mixcover {json.loads(dataset.attrs['versions'])['mixcover']}"
        )
    if whole("n", n) not in study["n"]:
        raise unknown("n", n, map(str, study["n"]))
    if not study["reps"]:
        raise InputError("the result has no replicates")
    replicate = whole("replicate", replicate, 0, study["reps"] - 1)
    spec = next(entry["spec"] for entry in study["process"] if entry["label"] == label)
    with one_blas_thread:
        try:
            source = saved_source(spec, code)
        except InputError as error:
            hint = "" if code else ". Pass its study file (--study, or code= in Python)"
            raise InputError(f"cannot replay {label}: {error}{hint}") from error
        stream = Stream(source, stream_name(source), int(n), study["seed"])
        offset = replicate % stream.chunk
        draw = stream.draw(replicate - offset, offset + 1, Scratch())
        if not source.estimand.of_paths:
            return draw.replicate(offset)
    risk = float(np.broadcast_to(draw.truth, len(draw.values))[offset])
    attributes = {"long_name": "loss", "process": label, "replicate": replicate, "risk": risk}
    return xr.DataArray(
        draw.values[offset].astype(float), dims="row", name="loss", attrs=attributes
    )
