"""Estimators that a study can measure against the truth."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from . import estimators

Truth = Callable[[Mapping[str, Any], Mapping[str, Any]], float | None]


class Estimator(NamedTuple):
    """A function under the bound mechanism, and its truth given the true facts and its options."""

    function: Callable[..., Any]
    truth: Truth


def _tau(facts: Mapping[str, Any], options: Mapping[str, Any]) -> float | None:
    return facts.get("tau")


def _beta(facts: Mapping[str, Any], options: Mapping[str, Any]) -> float | None:
    return float(facts["beta"](options.get("lag", 1))) if facts.get("beta") else None


ESTIMATORS = {
    "tau-geyer": Estimator(estimators.geyer_tau, _tau),
    "tau-newey-west": Estimator(estimators.newey_west_tau, _tau),
    "tau-cosine": Estimator(estimators.cosine_tau, _tau),
    "tau-batch-means": Estimator(estimators.batch_means_tau, _tau),
    "tau-auto": Estimator(estimators.auto_tau, _tau),
    "beta-histogram": Estimator(estimators.histogram_beta, _beta),
    "beta-noise-floor": Estimator(estimators.beta_noise_floor, lambda facts, options: None),
}


def truth_of(
    function: Callable[..., Any], facts: Mapping[str, Any], options: Mapping[str, Any]
) -> float:
    """What a measure estimates on a process with these true facts, or NaN."""
    found = (e.truth(facts, options) for e in ESTIMATORS.values() if e.function is function)
    return next((value for value in found if value is not None), math.nan)
