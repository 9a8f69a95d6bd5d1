"""Kiefer and Vogelsang's critical values, for a bandwidth that is the share b of the rows.

In the limit the t statistic is Z / sqrt(Q). Q is independent of Z, and sums chi-squares whose
weights are the eigenvalues of the centred kernel k((r - s) / b) on the unit square.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from ...generators.checks import Floats
from ...generators.numerics.chi_squares import log_positive_moment
from ..estimators.forms import LagWindow, centred
from .critical import critical_value

GRID = 512
"""About how many points stand for the unit interval."""

LEAST_WIDTH = 8.5
"""The fewest of them in a bandwidth. Widths end in a half, so no point is on a kernel's edge."""

_KNEE = 2.0**-9  # below this b the nodes are evenly spaced, and above it in proportion
_COARSEST, _FINEST = 8, 128  # nodes for each doubling of b
_ROUGH = 2e-3  # a third difference of ln(critical value) above this calls for finer nodes


class _Limit(NamedTuple):
    """The law of Q at one b."""

    b: float
    weights: Floats
    degrees: Floats


def fixed_b_critical(kernel: str, b: Floats | float, delta: float) -> Any:
    """Give Kiefer and Vogelsang's critical value for a t statistic with a kernel variance.

    It is the c with ``P(Z^2 > c^2 Q) = delta``, where the statistic tends to ``Z / sqrt(Q)``. A
    negative Q counts as a miss.

    Parameters
    ----------
    kernel : {"bartlett", "parzen", "qs", "truncated"}
        The kernel.
    b : float or ndarray
        The bandwidth, as a share of the rows.
    delta : float
        The two-sided miss probability.

    Returns
    -------
    float or ndarray
        The critical value at each b. It is infinite where a negative Q is as likely as delta, which
        takes the truncated kernel.

    Examples
    --------
    >>> from mixcover.sims.bounds.fixed_b import fixed_b_critical
    >>> round(float(fixed_b_critical("bartlett", 1.0, 0.05)), 3)
    4.771
    """
    shares = np.atleast_1d(np.asarray(b, float))
    level = min(delta, 0.999)  # beyond that, c is so small that it shrinks as the normal one does
    found = np.exp(_interpolated(kernel, shares, level, _COARSEST)).reshape(np.shape(b))[()]
    return found * (critical_value(delta) / critical_value(level))


def _interpolated(kernel: str, b: Floats, delta: float, density: int) -> Floats:
    """ln c, by a cubic through the four nearest nodes: finer ones where c turns sharply."""
    cells, found = (_place(b) * density).astype(int), np.empty(len(b))
    for cell in np.unique(cells).tolist():
        first, inside = max(cell - 1, 0), cells == cell
        places, logs = zip(
            *(_node(kernel, (first + i) / density, delta) for i in range(4)), strict=True
        )
        if logs[0] == math.inf:
            found[inside] = math.inf
        elif (cubic := _cubic(places, logs)) is not None:
            found[inside] = cubic(_place(b[inside]))
        elif density < _FINEST:
            found[inside] = _interpolated(kernel, b[inside], delta, 2 * density)
        else:  # next to where c becomes infinite, 1 / c^2 is nearly straight
            with np.errstate(divide="ignore"):
                inverse = np.interp(_place(b[inside]), places, np.exp(-2 * np.array(logs)))
                found[inside] = -np.log(inverse) / 2
    return found


def _place(b: Any) -> Any:
    return np.log2(1 + b / _KNEE)


@functools.lru_cache(maxsize=4096)
def _cubic(places: tuple[float, ...], logs: tuple[float, ...]) -> Any:
    """None if the nodes are too rough for one."""
    if math.inf in logs or len(set(places)) < 4:
        return None
    cubic = np.polynomial.Polynomial.fit(places, logs, 3)
    return cubic if abs(cubic.coef[3]) * 6 * (2 / 3) ** 3 < _ROUGH else None


@functools.lru_cache(maxsize=4096)
def _node(kernel: str, near: float, delta: float) -> tuple[float, float]:
    """A place close to ``near``, and ln c there."""
    from scipy.optimize import brentq

    normal = math.log(critical_value(delta))
    if near == 0:
        return 0.0, normal
    b, weights, degrees = _limit(kernel, _KNEE * (2**near - 1))

    @functools.cache
    def excess(log_c: float) -> float:
        joined = np.append(-weights, math.exp(-2 * log_c)), np.append(degrees, 1)
        return log_positive_moment(*joined) - math.log(delta)

    if not weights.any() or excess(math.inf) >= 0:
        return _place(b), math.inf
    low, high = normal - 0.01, normal + 0.01 + min(4 * b, 1)
    while excess(high) > 0:
        low, high = high, high + 2 * (high - low)
        if high > 100:
            return _place(b), math.inf
    return _place(b), brentq(excess, low, high, xtol=1e-7)


def _limit(kernel: str, b: float) -> _Limit:
    """The law of Q at a share close to ``b``.

    A narrow kernel would need a vast grid. There the cumulants of Q / b are a / b + a' + a'' b
    (Szego), so the law is a blend of three on shorter grids, with some negative degrees of freedom.
    """
    if b * GRID >= LEAST_WIDTH:
        width = b * GRID // 1 + 0.5
        points = round(width / b)
        weights = _eigenvalues(kernel, width, points) / points
        return _Limit(width / points, weights, np.ones(len(weights)))
    grids = [GRID // 4, GRID // 2, GRID]
    powers = np.array([[1.0], [0.0], [-1.0]])
    blend = np.linalg.solve(np.array(grids) ** powers, (LEAST_WIDTH / b) ** powers[:, 0])
    parts = [_eigenvalues(kernel, LEAST_WIDTH, points) for points in grids]
    degrees = np.repeat(blend, [len(part) for part in parts])
    return _Limit(b, np.concatenate(parts) * b / LEAST_WIDTH, degrees)


@functools.lru_cache(maxsize=512)
def _eigenvalues(kernel: str, width: float, points: int) -> Floats:
    """Those of the centred window that are more than rounding."""
    values: Floats = np.linalg.eigvalsh(centred(LagWindow(kernel, width).matrix(points)))
    return values[abs(values) > 1e-14 * min(width, points)]
