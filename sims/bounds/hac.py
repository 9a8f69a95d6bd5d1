"""Intervals from weighted autocorrelations: HAC, and its cases and kin."""

import math
from typing import Any

import numpy as np

from ...generators.checks import Floats, InputError, number, unknown
from ..estimators import kernels, newey_west_bandwidth
from ..estimators.forms import LagWindow, Lugsail
from ..estimators.kernels import KERNELS, Bandwidth, checked_window
from ..summary import Summary
from .asymptotic import SHORT_MEMORY
from .critical import critical_value
from .declaration import declare
from .ends import Ends
from .fixed_b import fixed_b_critical
from .studentised import Studentised, around_mean, studentised

CRITICAL = ("normal", "fixed-b")


def _switch(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be true or false, not {value!r}")
    return bool(value)


def _critical(critical: str, kernel: str, b: Floats | float, delta: float) -> Any:
    if critical not in CRITICAL:
        raise unknown("critical value", critical, CRITICAL)
    return critical_value(delta) if critical == "normal" else fixed_b_critical(kernel, b, delta)


def _hac(
    n: int, delta: float, kernel: str, bandwidth: Bandwidth, prewhite: bool, critical: str
) -> Studentised | None:
    kernel, bandwidth = checked_window(kernel, bandwidth)
    if _switch("prewhite", prewhite) or isinstance(bandwidth, str):
        return None
    return Studentised(
        _critical(critical, kernel, bandwidth / n, delta), LagWindow(kernel, bandwidth)
    )


@studentised(_hac)
@declare("asymptotic", SHORT_MEMORY, equal_tails=True)
def hac(
    summary: Summary,
    delta: float,
    kernel: str = "bartlett",
    bandwidth: Bandwidth = "andrews",
    prewhite: bool = False,
    critical: str = "normal",
) -> Ends:
    """The interval whose variance gives the autocovariance at lag j the weight k(j / M).

    ``kernel`` is "bartlett", "parzen", "qs" or "truncated". ``bandwidth`` is M, or the rule
    "andrews" or "newey-west". ``prewhite`` first removes an AR(1), as Andrews and Monahan do.
    ``critical`` is "normal", or "fixed-b" for Kiefer and Vogelsang's limit at b = M / n.

    >>> np.round(hac(Summary(np.array([[1.0, 1.0, 0.0, 0.0] * 5])), 0.05, bandwidth=3), 4).ravel()
    array([0.3503, 0.6497])
    """
    if settled := _hac(summary.n, delta, kernel, bandwidth, prewhite, critical):
        return settled.ends(summary)
    residuals = kernels.Residuals(summary) if prewhite and summary.n > 1 else None
    paths, factor = (residuals, residuals.factor) if residuals else (summary, 1.0)
    b = kernels.bandwidths(paths, kernel, bandwidth) / paths.n
    tau = factor * kernels.kernel_tau(paths, kernel, bandwidth)
    return around_mean(summary, _critical(critical, kernel, b, delta), tau)


def _newey_west(n: int, delta: float, lags: int | None) -> Studentised | None:
    return _hac(n, delta, "bartlett", newey_west_bandwidth(lags), False, "normal")


@studentised(_newey_west)
@declare("asymptotic", SHORT_MEMORY, name="newey-west", equal_tails=True)
def newey_west(summary: Summary, delta: float, lags: int | None = None) -> Ends:
    """``hac`` with Bartlett's weights on ``lags`` lags (default: the 1994 rule)."""
    return hac(summary, delta, "bartlett", newey_west_bandwidth(lags))


def _diebold_mariano(
    n: int, delta: float, horizon: int, corrected: bool, absolute: bool
) -> Studentised:
    critical, left = critical_value(delta), max(n - horizon, 1)
    if _switch("corrected", corrected):
        critical = critical_value(delta, max(n - 1, 1)) * n / math.sqrt(left * (left + 1))
    return Studentised(critical, LagWindow("truncated", horizon - 1), _switch("absolute", absolute))


@studentised(_diebold_mariano)
@declare(
    "asymptotic",
    "stationary, uncorrelated from the horizon on",
    name="diebold-mariano",
    equal_tails=True,
)
def diebold_mariano(
    summary: Summary, delta: float, horizon: int, corrected: bool = True, absolute: bool = False
) -> Ends:
    """The means that the Diebold-Mariano test accepts: lags below the ``horizon`` h count in full.

    If ``corrected``, as by Harvey, Leybourne and Newbold, the variance is multiplied by
    n^2 / ((n - h) (n - h + 1)), and the critical value is Student's, with n - 1 degrees of freedom.
    A negative variance gives no interval, unless its ``absolute`` value is asked for.
    """
    return _diebold_mariano(summary.n, delta, horizon, corrected, absolute).ends(summary)


def _lugsail(
    n: int, delta: float, kernel: str, bandwidth: float | None, r: float, c: float | None
) -> Studentised:
    width = math.isqrt(n) if bandwidth is None else number("bandwidth", bandwidth)
    checked_window(kernel, width)
    if kernel == "truncated":
        raise InputError("the truncated kernel has no slope to lift. Use bartlett, parzen or qs")
    r = number("r", r, 1, 1e6, strict=True)
    share = 2 / (1 + r ** KERNELS[kernel].order) if c is None else number("c", c, 0, 0.999)
    form = Lugsail(LagWindow(kernel, width), LagWindow(kernel, width / r), share)
    return Studentised(critical_value(delta), form)


@studentised(_lugsail)
@declare("asymptotic", SHORT_MEMORY, equal_tails=True)
def lugsail(
    summary: Summary,
    delta: float,
    kernel: str = "bartlett",
    bandwidth: float | None = None,
    r: float = 3,
    c: float | None = None,
) -> Ends:
    """The normal interval with Vats and Flegal's window (k(x) - c k(r x)) / (1 - c).

    The bandwidth is by default floor(sqrt(n)). ``c`` is by default 2 / (1 + r^q) for a kernel of
    order q, which turns the leading bias from too short to as much too long.
    """
    return _lugsail(summary.n, delta, kernel, bandwidth, r, c).ends(summary)
