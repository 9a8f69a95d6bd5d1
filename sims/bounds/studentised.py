"""Intervals of the shape mean +- critical value * sd * sqrt(tau / n)."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..estimators.forms import Form
from ..summary import Summary
from .declaration import F
from .ends import Ends
from .protocol import Bound

NO_VARIATION = 1e-20
"""A tau this small is the rounding error of an estimate of 0."""


def around_mean(summary: Summary, critical: Any, tau: Any) -> Ends:
    """NaN where the path is constant, or the estimate of tau is not positive."""
    defined = (summary.sd > 0) & (tau > NO_VARIATION)
    with np.errstate(invalid="ignore"):
        half_width = np.where(defined, critical * summary.sd * np.sqrt(tau / summary.n), np.nan)
    return summary.mean - half_width, summary.mean + half_width


class Studentised(NamedTuple):
    """Such an interval, with all settled before the data. On normal rows it has an exact law."""

    critical: float
    form: Form
    absolute: bool = False
    """Whether a negative estimate is replaced by its absolute value."""

    def ends(self, summary: Summary) -> Ends:
        tau = self.form.tau(summary)
        return around_mean(summary, self.critical, abs(tau) if self.absolute else tau)


def studentised(settle: Callable[..., Studentised | None]) -> Callable[[F], F]:
    """State that a bound is ``settle(n, ...)``, given its other arguments, unless that is None."""

    def attach(function: F) -> F:
        vars(function)["studentised"] = settle
        return function

    return attach


def as_studentised(bound: Bound, n: int, arguments: Mapping[str, Any]) -> Studentised | None:
    """What a built-in bound is on n rows. A user's wrapper copies its attributes, not its law."""
    settle = getattr(bound.function, "studentised", None) if bound.built_in_name else None
    defaults = {name: value for name, value in bound.parameters.items() if name != "summary"}
    return settle and settle(n, **defaults | dict(arguments))
