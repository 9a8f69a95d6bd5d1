"""What scenarios share: the processes that they are built from, and their labels."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from ...generators.checks import InputError
from ...generators.processes.ar import AR
from ...generators.processes.base import BaseProcess
from ...generators.processes.overlap import Overlap
from ..bounds.facts import Beta, as_beta


def is_gaussian(process: object) -> bool:
    """Whether every row is a standard normal variable."""
    overlap = isinstance(process, Overlap) and process.increments == "gaussian"
    return overlap or isinstance(process, AR)


def check_gaussian(name: str, process: BaseProcess) -> None:
    if not is_gaussian(process):
        raise InputError(
            f"{name} must be an AR or a Gaussian Overlap process, for the risk to have a closed "
            f"form, not {getattr(process, 'label', process)!r}"
        )


def departures(scenario: Any, *said: str) -> str:
    """For a label: the fields that are not at their defaults, other than those already ``said``."""
    values = {f: getattr(scenario, f.name) for f in fields(scenario) if f.name not in said}
    changed = {f.name: value for f, value in values.items() if value != f.default}
    return "".join(f", {name} {getattr(value, 'label', value)}" for name, value in changed.items())


def joint_beta(copies: Sequence[tuple[Beta, int]]) -> Beta:
    """beta of so many independent copies of each process, together: at most 1 - prod (1 - beta).

    Couple each copy by itself. The couplings are independent, and all must succeed.
    """

    def beta(lags: Any) -> Any:
        with np.errstate(divide="ignore"):
            return -np.expm1(sum(count * np.log1p(-as_beta(one)(lags)) for one, count in copies))

    return beta
