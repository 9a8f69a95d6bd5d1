"""The law of one value: its quantiles, and the mean of a loss under it."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, logsumexp, ndtri

from ..checks import Floats
from .quadrature import mesh

Cdf = Callable[[Floats], Floats]

REACH = 2000.0
"""A value with mean 0 and variance 1 lies further out with probability under 1 / REACH^2."""
RAREST = 1e-5
"""A computed law is good to so many decimals, and so says too little of rarer events."""
_AGREEMENT = 2e-6
_CORE = 0.01  # nodes are evenly spaced within this distance of zero, and geometric beyond it


def normal_quantile(level: float) -> float:
    return float(ndtri(level))


def discrete_quantile(values: ArrayLike, chances: ArrayLike, level: float) -> float:
    """The least of the rising ``values`` at which the ``chances`` add up to ``level``."""
    place = np.cumsum(chances)[:-1].searchsorted(level - 1e-12 * min(level, 1 - level) - 2e-16)
    return float(np.asarray(values)[place])


def mixture_quantile(chances: Floats, means: Floats, sds: Floats, level: float) -> float:
    """Of a mixture of normal laws. It lies among the quantiles of the parts."""
    from scipy.optimize import brentq

    def excess(x: float) -> float:
        """Each part enters by its smaller tail, which keeps its digits between distant parts."""
        z = (x - means) / sds
        whole = chances[z > 0].sum() - level
        whole *= abs(whole) > 1e-14 * level
        weights = np.append(np.where(z > 0, -chances, chances), whole)
        logs = np.append(log_ndtr(-np.abs(z)), 0)
        return float(logsumexp(logs, b=weights, return_sign=True)[1])

    parts = means + sds * ndtri(level)
    low, high = (parts - sds).min(), (parts + sds).max()
    return float(brentq(excess, low, high, xtol=1e-15 * sds.min(), maxiter=2000))


@dataclass(frozen=True)
class Marginal:
    """A continuous law with mean 0 and variance 1, computed on a fine grid and on a coarse one.

    An answer is given only where the two agree to about six digits. Otherwise it is None.
    """

    fine: Cdf
    coarse: Cdf

    def _both(self, answer: Callable[[Cdf, int], float]) -> tuple[float, float]:
        return answer(self.fine, 1400), answer(self.coarse, 1000)

    def _risk(self, answer: Callable[[Cdf, int], float]) -> float | None:
        fine, coarse = self._both(answer)
        rarity = min(fine, 1 - fine)
        agreed = abs(fine - coarse) <= min(_AGREEMENT, 1e-3 * rarity)
        return fine if agreed and rarity >= RAREST else None

    def above(self, threshold: float) -> float | None:
        point = np.clip([threshold], -REACH, REACH)
        return self._risk(lambda cdf, _: 1 - cdf(point).item())

    def risk(self, loss: Callable[[Floats], Floats]) -> float | None:
        """The mean of a function into [0, 1]."""
        return self._risk(functools.partial(_integral, loss))

    def quantile(self, level: float) -> float | None:
        from scipy.optimize import brentq

        def root(cdf: Cdf, _: int) -> float:
            return float(brentq(lambda x: cdf(np.array([x])).item() - level, -REACH, REACH))

        if not RAREST <= level <= 1 - RAREST:
            return None
        fine, coarse = self._both(root)
        return fine if abs(fine - coarse) <= _AGREEMENT * max(1, abs(fine)) else None


def _integral(loss: Callable[[Floats], Floats], cdf: Cdf, nodes: int) -> float:
    """The Stieltjes sum on a mesh that corners the loss's jumps, with ``cdf`` from a spline."""
    from scipy.interpolate import make_interp_spline

    grid = np.linspace(-1, 1, nodes) * np.arcsinh(REACH / _CORE)
    shares = cdf(_CORE * np.sinh(grid))
    low, high = grid[(shares > 1e-10) & (shares < 1 - 1e-10)][[0, -1]]
    with np.errstate(over="ignore", under="ignore"):
        places, _, values = mesh(lambda u: loss(_CORE * np.sinh(u)), low - 0.03, high + 0.03)
    places, first = np.unique(places, return_index=True)
    values, below = values[first], make_interp_spline(grid, shares, k=5)(places)
    ends = values[0] * below[0] + values[-1] * (1 - below[-1])
    return float(ends + np.diff(below) @ (values[:-1] + values[1:]) / 2)
