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
from ..study.changes import same_spec
from ..study.config import read_study
from ..study.fingerprint import cannot_compare
from ..study.specs import Describer, build_source
from ..study.study import stream_name
from ..study.tables import flattened
from .behaviour import alike, what_is_drawn
from .blas import one_blas_thread


def process_label(dataset: xr.Dataset, process: str | int) -> str:
    """A label along ``process``, from itself or from its position."""
    labels = [str(label) for label in np.atleast_1d(dataset["process"].values)]
    if is_number(process):
        return labels[whole("process", process, 0, len(labels) - 1)]
    if process not in labels:
        raise unknown("process", process, labels[:20])
    return str(process)


def _offered(spec: dict[str, Any], code: Any) -> list[Source]:
    """The processes that a saved ``spec`` may stand for, the likeliest first.

    One made of the user's code is taken from ``code``: the process itself, or its study file.
    """
    spec = {key: value for key, value in spec.items() if key != "assume"}
    if code is None:
        return [build_source(spec, None)]
    if isinstance(code, str | os.PathLike):
        offered = [entry.source for entry in read_study(code).entries]
    else:
        offered = [as_source(code)]
    for path, value in flattened(spec).items():
        if why := path[-1] == "fingerprint" and cannot_compare(value):
            raise InputError(f"your code cannot be shown to be the same: {why}")
    offered = [source for source in offered if same_spec(spec, Describer()(source))]
    if not offered:
        raise InputError("the code that was given is not the code that made this result")
    return sorted(offered, key=lambda source: Describer()(source) != spec)


def _same_stream(sources: list[Source], n: int, seed: int, draws: Any) -> Stream | None:
    """The first whose replicates are those that the result saw, if it recorded them."""
    for source in sources:
        stream = Stream(source, stream_name(source), n, seed)
        if not draws or alike(draws[1], what_is_drawn(stream, draws[0])):
            return stream
    return None


def replay(result: Result, process: str | int, n: int, replicate: int, *, code: Any = None) -> Any:
    """Make one replicate of a study again, without running the study.

    Parameters
    ----------
    result : xarray.Dataset, str or path-like
        The result of a study, a selection from one, or its file.
    process : str or int
        A label along the result's ``process``, or its position from 0.
    n : int
        One of the study's numbers of rows.
    replicate : int
        The number of the replicate, from 0. The result's ``first_miss`` names one that missed.
    code : process, str or path-like, optional
        A result holds no code. If the process or the loss is your own, give it here, or give its
        study file. It is refused if it has changed.

    Returns
    -------
    xarray.DataArray or object
        The losses or values along ``row``, with the truth in ``attrs["risk"]``. For a ``Problem``
        it is whatever ``simulate`` made.

    Examples
    --------
    >>> import mixcover as mc
    >>> result = mc.coverage(mc.AR(0.9), "naive", n=200, reps=100, exact=False)
    >>> path = mc.replay(result, 0, 200, result.first_miss.item())
    >>> path.shape, abs(path.mean().item() - path.risk) > result.half_width.item()
    ((200,), True)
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
    place = [entry["label"] for entry in study["process"]].index(label)
    draws = json.loads(dataset.attrs.get("draws", "[]"))
    draws = draws and draws[place * len(study["n"]) + study["n"].index(n)]
    with one_blas_thread:
        try:
            sources = _offered(study["process"][place]["spec"], code)
        except InputError as error:
            hint = "" if code else ". Pass its study file (--study, or code= in Python)"
            raise InputError(f"cannot replay {label}: {error}{hint}") from error
        if (stream := _same_stream(sources, int(n), study["seed"], draws)) is None:
            raise InputError(
                f"cannot replay {label}: it has changed, and no longer gives the values that made "
                "this result. Use the code, files and versions of that run"
            )
        offset = replicate % stream.chunk
        draw = stream.draw(replicate - offset, offset + 1, Scratch())
        if not stream.source.estimand.of_paths:
            return draw.replicate(offset)
    risk = float(np.broadcast_to(draw.truth, len(draw.values))[offset])
    attributes = {"long_name": "loss", "process": label, "replicate": replicate, "risk": risk}
    return xr.DataArray(
        draw.values[offset].astype(float), dims="row", name="loss", attrs=attributes
    )
