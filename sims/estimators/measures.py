"""Estimators that a study can measure against the truth."""

import math
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

from . import histogram, memory, spectrum


class Estimator(NamedTuple):
    """A function under the bound mechanism, and the fact that it is an estimate ``of``."""

    function: Callable[..., Any]
    of: Literal["tau", "beta", ""]


ESTIMATORS = {
    "tau-geyer": Estimator(memory.geyer_tau, "tau"),
    "tau-newey-west": Estimator(memory.newey_west_tau, "tau"),
    "tau-cosine": Estimator(memory.cosine_tau, "tau"),
    "tau-batch-means": Estimator(memory.batch_means_tau, "tau"),
    "tau-auto": Estimator(spectrum.auto_tau, "tau"),
    "beta-histogram": Estimator(histogram.histogram_beta, "beta"),
    "beta-noise-floor": Estimator(histogram.beta_noise_floor, ""),
}


def truth_of(
    function: Callable[..., Any], facts: Mapping[str, Any], options: Mapping[str, Any]
) -> float:
    """What a measure estimates on a process with these true facts, or NaN."""
    name = next((each.of for each in ESTIMATORS.values() if each.function is function), "")
    if (fact := facts.get(name)) is None:
        return math.nan
    return float(fact(options.get("lag", 1)) if name == "beta" else fact)
