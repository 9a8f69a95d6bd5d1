"""The positive side of a weighted sum of chi-squares, with digits that last far into the tail."""

import math
from typing import Any

import numpy as np

from ..checks import Floats

TOLERANCE = 1e-8
"""Two steps of the trapezoid rule must agree to this. The finer is then far nearer."""

_BENDS = (0.5, 0.0, -0.5)
_FIRST_STEP, _LEAST_STEP = 0.25, 2.0**-10
_FARTHEST = 120.0


def log_positive_moment(weights: Floats, degrees: Floats | float = 1.0, power: float = 0) -> float:
    """ln E[X^power; X > 0], where X sums ``weights`` times independent chi-squares.

    At power 0 that is ln P(X > 0). It is NaN if it does not converge.

    It inverts the moment generating function M: the answer is the integral of
    Gamma(power + 1) M(s) / s^(power + 1) over 2 pi i, up a line through the saddle point. The line
    is bent into a hyperbola, on the side where M falls faster, so that little cancels.

    >>> round(math.exp(log_positive_moment(np.array([1.0, -3.0]))), 9)
    0.333333333
    """
    from scipy.optimize import brentq

    if not (weights > 0).any():
        return -math.inf
    largest, kept = weights.max(), weights != 0
    scaled, halves = weights[kept] / largest, np.broadcast_to(degrees, weights.shape)[kept] / 2

    def log_integrand(s: Any) -> Any:
        real, imaginary = 1 - np.outer(s.real, scaled), -np.outer(s.imag, scaled)
        moduli, angles = np.log(real**2 + imaginary**2) / 2, np.arctan2(imaginary, real)
        return -(moduli @ halves) - 1j * (angles @ halves) - (power + 1) * np.log(s)

    def slope(s: float) -> float:
        return float(halves @ (scaled / (1 - s * scaled)) - (power + 1) / s)

    saddle = brentq(slope, 1e-12, 1 - 1e-12, rtol=1e-6, xtol=1e-14)
    curvature = halves @ (scaled / (1 - saddle * scaled)) ** 2 + (power + 1) / saddle**2
    width, peak = curvature**-0.5, log_integrand(np.array([saddle + 0j]))[0].real

    def terms(u: Floats, bend: float) -> Any:
        s = saddle + width * (bend * (np.cosh(u) - 1) + 1j * np.sinh(u))
        with np.errstate(over="ignore", invalid="ignore"):
            return np.exp(log_integrand(s) - peak) * (np.cosh(u) - 1j * bend * np.sinh(u))

    marks = np.concatenate([np.arange(1.0, 12), np.arange(12, _FARTHEST + 1, 4)])
    sizes = {bend: np.nan_to_num(abs(terms(marks, bend)), nan=math.inf) for bend in _BENDS}
    bend = min(_BENDS, key=lambda bend: sizes[bend].sum())
    reach = marks[min(np.flatnonzero(sizes[bend] > 1e-13).max(initial=0) + 1, len(marks) - 1)]
    step = _FIRST_STEP
    total = step * (0.5 + terms(np.arange(step, reach, step), bend).real.sum())
    while step > _LEAST_STEP and sizes[bend][-1] < 1e-13:
        between = step * terms(np.arange(step / 2, reach, step), bend).real.sum()
        total, change, step = (total + between) / 2, abs(total - between) / 2, step / 2
        if change < TOLERANCE * total:
            scale = math.lgamma(power + 1) + power * math.log(2 * largest)
            return float(peak + math.log(total * width / math.pi) + scale)
    return math.nan
