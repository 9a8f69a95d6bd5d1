"""Gaussian autoregressions of any order."""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ..chains import LossChain, gaussian_ar1_chains
from ..checks import Floats, InputError, Integers, array, is_number
from ..loss import Above, Loss
from ..numerics.gaussian_beta import scalar_total_variation, total_variation
from ..numerics.jit import kernel
from ..numerics.noise import Noise
from ..numerics.powers import PowerTable, reach_of
from ..numerics.scratch import Scratch
from .base import BaseProcess, Moments, Paths, ValueLaw, spelled

MAX_ORDER = 200
MAX_ROOT = 0.99999


class Predictors(NamedTuple):
    """Row k predicts a value from the k before it (newest first), with error ``sds[k]``."""

    coefficients: Floats
    sds: Floats


@dataclass(frozen=True)
class AR(BaseProcess):
    """X_t = phi_1 X_{t-1} + ... + phi_p X_{t-p} + Gaussian noise, with mean 0 and variance 1.

    >>> round(AR(0.9).beta(10), 8), round(AR([0.5, 0.3]).beta(5), 6)
    (0.11955564, 0.145595)
    """

    kind = "ar"
    phi: float | Sequence[float]

    def __post_init__(self) -> None:
        phi = array("phi", [self.phi] if is_number(self.phi) else self.phi)
        phi = phi[: max(1, len(np.trim_zeros(phi, "b")))]
        if len(phi) > MAX_ORDER:
            raise InputError(f"phi has {len(phi)} coefficients; the limit is {MAX_ORDER}")
        self._settle(phi=phi.item() if len(phi) == 1 else tuple(phi.tolist()))
        if self._radius >= 1 - 1e-12:
            raise InputError(
                f"{self.label} is not stationary: phi has a unit root or an explosive one "
                f"(modulus {self._radius:.6g}). For AR(1), keep phi strictly between -1 and 1"
            )
        if self._radius > MAX_ROOT or not self._predictors.sds[-1] > 1e-5:
            raise InputError(
                f"phi is too near a unit root (modulus {self._radius:.9g}) to compute its truth "
                f"reliably. The limit is {MAX_ROOT}, and less for repeated roots"
            )

    @property
    def _phi(self) -> Floats:
        return np.atleast_1d(np.asarray(self.phi))

    @property
    def _companion(self) -> Floats:
        return np.vstack([self._phi, np.eye(len(self._phi))[:-1]])

    @functools.cached_property
    def _radius(self) -> float:
        return float(np.abs(np.linalg.eigvals(self._companion)).max())

    @functools.cached_property
    def _predictors(self) -> Predictors:
        """Levinson's recursion, run down from order p."""
        p = len(self._phi)
        table = np.zeros((p + 1, p))
        table[p] = self._phi
        with np.errstate(all="ignore"):  # a unit root shows as NaN
            for k in range(p, 1, -1):
                head, last = table[k, : k - 1], table[k, k - 1]
                table[k - 1, : k - 1] = (head + last * head[::-1]) / (1 - last * last)
            return Predictors(table, np.sqrt(np.cumprod([1, *(1 - np.diag(table, -1) ** 2)])))

    def _filtered(self, noise: Floats) -> Floats:
        _filter(*self._predictors, noise)
        return noise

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
        return self._radius if len(self._phi) == 1 else None

    def simulate(
        self, n: int, reps: int, rng: np.random.Generator, loss: Loss, scratch: Scratch
    ) -> Paths:
        values = self._filtered(Noise(rng).normal(scratch.array("values", (reps, n))))
        return Paths(loss.apply(values, scratch), values)

    def _beta(self, lags: Integers) -> Floats:
        if self.phi == 0:
            return np.zeros(lags.shape)
        if len(self._phi) == 1:
            return scalar_total_variation(-math.log(self._radius) * lags)
        return _beta_table(self, reach_of(lags))(lags)

    def _correlations(self) -> Floats:
        """The correlations at lags 1, 2, ..., until they are lost in rounding.

        They are the path that one unit shock in the first row sets off.
        """
        p = len(self._phi)
        length = 10 * p + int(40 / (1 - self._radius))
        while True:
            path: Floats = self._filtered(np.eye(1, length))[0, 1:]
            if np.abs(path[-p:]).max() < 1e-16:
                return path
            length *= 2

    def moments(self, loss: Loss) -> Moments:
        return Moments(loss.under_normal()[0], loss.gaussian_tau(self._correlations()))

    def value_law(self) -> ValueLaw:
        tau = (self._predictors.sds[-1] / (1 - self._phi.sum())) ** 2
        return ValueLaw(0.0, 1.0, float(tau), lambda level: float(ndtri(level)))

    def gaussian_covariances(self, n: int) -> Floats:
        covariances: Floats = self._filtered(np.eye(1, n))[0]
        return covariances

    def chains(self, loss: Loss) -> Iterator[LossChain]:
        if len(self._phi) == 1 and isinstance(loss, Above):
            yield from gaussian_ar1_chains(float(self._phi[0]), loss.threshold)

    def forecasts(self, paths: Paths, loss: Loss, horizon: int) -> Floats | None:
        values, p = paths.states, len(self._phi)
        reps, n = values.shape
        # Row j of `shocks` is the path that the j-th noise term sets off.
        shocks = self._filtered(np.eye(p, p + horizon))
        weights = np.linalg.solve(shocks[:, :p], shocks[:, -1])  # on the last p values
        forecasts = np.empty((reps, n))
        for seen in range(1, min(p, n) + 1):  # all but the last pass are the short starts
            shown = shocks[:seen, seen - 1 + horizon]
            sd = math.sqrt(1 - shown @ shown)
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
    root = process._filtered(np.eye(p)).T  # of the covariance of p values, in either order
    whitened = np.linalg.solve(root, process._companion @ root)
    return PowerTable(
        whitened,
        np.linalg.matrix_power(whitened, p - 1),
        lambda powers: total_variation(np.linalg.svd(powers, compute_uv=False)),
        bits=10 if p <= 16 else 7,
        reach=reach,
    )


@kernel
def _filter(coefficients: Floats, sds: Floats, paths: Floats) -> None:
    """Turn standard normal noise into stationary paths, in place.

    Each step waits for the one before it, so four paths are run side by side.
    """
    reps, n = paths.shape
    p = coefficients.shape[1]
    for first in range(0, reps, 4):
        path_a, path_b = paths[first], paths[min(first + 1, reps - 1)]
        path_c, path_d = paths[min(first + 2, reps - 1)], paths[min(first + 3, reps - 1)]
        a = b = c = d = 0.0
        for order in range(min(p + 1, n)):  # the first p rows have fewer to look back on
            phi, sd = coefficients[order], sds[order]
            newest = phi[0]
            for t in range(np.uint64(order), np.uint64(n if order == p else order + 1)):
                sum_a = sd * path_a[t]
                if first + 1 == reps:  # a very long path comes alone
                    for k in range(order - 1, 0, -1):
                        sum_a += phi[np.uint64(k)] * path_a[t - np.uint64(k + 1)]
                    path_a[t] = a = sum_a + newest * a
                    continue
                sum_b, sum_c, sum_d = sd * path_b[t], sd * path_c[t], sd * path_d[t]
                for k in range(order - 1, 0, -1):
                    weight, past = phi[np.uint64(k)], t - np.uint64(k + 1)
                    sum_a += weight * path_a[past]
                    sum_b += weight * path_b[past]
                    sum_c += weight * path_c[past]
                    sum_d += weight * path_d[past]
                a, b = sum_a + newest * a, sum_b + newest * b
                c, d = sum_c + newest * c, sum_d + newest * d
                path_a[t], path_b[t], path_c[t], path_d[t] = a, b, c, d
