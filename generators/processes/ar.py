"""Gaussian autoregressions of any order."""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..chains import LossChain, gaussian_ar1_chains
from ..checks import Floats, Integers
from ..loss import Above, Loss
from ..numerics.autoregression import Autoregression, coefficients
from ..numerics.gaussian_beta import gaussian_beta_table, scalar_total_variation
from ..numerics.marginal import normal_quantile
from ..numerics.noise import Noise
from ..numerics.powers import PowerTable, reach_of
from ..numerics.scratch import Scratch
from .base import BaseProcess, Moments, Paths, ValueLaw, spelled


@dataclass(frozen=True)
class AR(BaseProcess):
    """A Gaussian autoregression, with mean 0 and variance 1.

    The values follow ``X[t] = phi[1] X[t-1] + ... + phi[p] X[t-p] + noise``. Their beta is exact at
    order 1. At higher orders it errs upward at far lags.

    Parameters
    ----------
    phi : float or sequence of float
        The coefficient, or up to 200 of them from lag 1 on. They must give a stationary process,
        with no root of modulus above 0.99999.

    Examples
    --------
    >>> import mixcover as mc
    >>> round(mc.AR(0.9).beta(10), 6), round(mc.AR([0.5, 0.3]).beta(5), 6)
    (0.119556, 0.145595)
    """

    kind = "ar"
    phi: float | Sequence[float]

    def __post_init__(self) -> None:
        phi = coefficients("phi", self.phi, least=1)
        self._settle(phi=phi[0] if len(phi) == 1 else phi)
        self._recursion.check(self.label, "phi")

    @property
    def _phi(self) -> Floats:
        return np.atleast_1d(np.asarray(self.phi))

    @functools.cached_property
    def _recursion(self) -> Autoregression:
        return Autoregression(self._phi)

    @property
    def label(self) -> str:
        phi = self._phi
        if len(phi) > 4:
            return f"AR([{spelled(*phi[:2])}, ...], order {len(phi)})"
        return f"AR({spelled(*phi)})" if len(phi) == 1 else f"AR([{spelled(*phi)}])"

    @property
    def beta_is_exact(self) -> bool:
        """Above order 1, beta is exact to lag 1024 (128 past order 16), and then errs upward."""
        return len(self._phi) == 1

    @property
    def window(self) -> int | None:
        return 1 if self.phi == 0 else None

    @property
    def spectral(self) -> float | None:
        return self._recursion.radius if len(self._phi) == 1 else None

    @property
    def reversible(self) -> bool | None:
        return True if len(self._phi) == 1 else None

    def simulate(
        self, n: int, reps: int, rng: np.random.Generator, loss: Loss, scratch: Scratch
    ) -> Paths:
        noise = Noise(rng).normal(scratch.array("shocks", (reps, n)))
        fill = functools.partial(self._recursion.fill, noise)
        return Paths(loss.filled(fill, (reps, n), scratch), noise)

    def _beta(self, lags: Integers) -> Floats:
        if self.phi == 0:
            return np.zeros(lags.shape)
        if len(self._phi) == 1:
            return scalar_total_variation(-math.log(self._recursion.radius) * lags)
        return _beta_table(self, reach_of(lags))(lags)

    def moments(self, loss: Loss) -> Moments:
        correlations = self._recursion.response(0)[1:]
        return Moments(loss.under_normal()[0], loss.gaussian_tau(correlations))

    def value_law(self) -> ValueLaw:
        return ValueLaw(0.0, 1.0, self._recursion.tau, normal_quantile)

    def gaussian_covariances(self, n: int) -> Floats:
        covariances: Floats = self._recursion.filtered(np.eye(1, n))[0]
        return covariances

    def chains(self, loss: Loss) -> Iterator[LossChain]:
        if len(self._phi) == 1 and isinstance(loss, Above):
            yield from gaussian_ar1_chains(float(self._phi[0]), loss.threshold)

    def forecasts(self, paths: Paths, loss: Loss, horizon: int) -> Floats | None:
        values, p = self._recursion.filtered(paths.states.copy()), len(self._phi)
        reps, n = values.shape
        # Row j of `shocks` is the path that the j-th noise term sets off.
        shocks = self._recursion.filtered(np.eye(p, p + horizon))
        weights = np.linalg.solve(shocks[:, :p], shocks[:, -1])  # on the last p values
        forecasts = np.empty((reps, n))
        for seen in range(1, min(p, n) + 1):  # all but the last pass are the short starts
            shown = shocks[:seen, seen - 1 + horizon]
            sd = math.sqrt(1 - shown @ shown)
            means: Any
            if seen < p:
                means = values[:, :seen] @ np.linalg.solve(shocks[:seen, :seen], shown)[:, None]
            else:
                means = sum(w * values[:, k : n - p + 1 + k] for k, w in enumerate(weights))
            if (smoothed := loss.smoothed(means, sd)) is None:
                return None
            forecasts[:, seen - 1 : seen - 1 + smoothed.shape[1]] = smoothed
        return forecasts


@functools.lru_cache(maxsize=32)
def _beta_table(process: AR, reach: int) -> PowerTable:
    """beta from the canonical correlations between the last p values and p values a lag later."""
    p = len(process._phi)
    _, step = process._recursion.whitened(p)
    return gaussian_beta_table(step, np.linalg.matrix_power(step, p - 1), reach)
