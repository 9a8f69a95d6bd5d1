"""Autoregressive moving averages, with Gaussian, heavy-tailed or skewed innovations."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..checks import Floats, InputError, Integers
from ..loss import Loss
from ..numerics.autoregression import Autoregression, coefficients
from ..numerics.gaussian_beta import gaussian_beta_table
from ..numerics.jit import kernel
from ..numerics.linear_law import linear_marginal
from ..numerics.marginal import Marginal
from ..numerics.powers import PowerTable, reach_of
from ..numerics.scratch import Scratch
from .base import Paths, spelled
from .scaled import START_ERROR, ScaledProcess

MAX_WEIGHT = 1e6
_ALMOST_ONE = 0.99  # above this, rounding in the roots of ``ma`` could leave beta too low


@dataclass(frozen=True)
class ARMA(ScaledProcess):
    """An autoregression with a moving average, shifted and scaled to a mean and a variance.

    The values follow ``X[t] = ar[1] X[t-1] + ... + e[t] + ma[1] e[t-1] + ...``. Their beta is
    computed for Gaussian innovations. With others it is not known, beyond the window of a pure
    moving average.

    Parameters
    ----------
    ar : float or sequence of float, default ()
        Up to 200 autoregressive coefficients, from lag 1 on. They must give a stationary process.
    ma : float or sequence of float, default ()
        Up to 200 moving-average coefficients, from lag 1 on. They need not be invertible.
    innovations : str, default "gaussian"
        The law of e, at mean 0 and variance 1: "gaussian"; Student's t, such as "t:5"; Hansen's
        skewed t, such as "skew-t:5,-0.3"; or a centred chi-squared, such as "chi2:3". A t law has
        2.1 to 1,000 degrees of freedom and a skew from -0.95 to 0.95.
    mean : float, default 0.0
        The mean of the values.
    variance : float, default 1.0
        The variance of the values, which is positive.

    Examples
    --------
    >>> import mixcover as mc
    >>> round(mc.Values(mc.ARMA(ar=[0.5], ma=[0.4], innovations="t:5")).tau, 6)
    3.769231
    >>> mc.ARMA(ma=[0.4, 0.2]).window
    3
    """

    kind = "arma"
    ar: float | Sequence[float] = ()
    ma: float | Sequence[float] = ()
    innovations: str = "gaussian"
    mean: float = 0.0
    variance: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle(ar=coefficients("ar", self.ar), ma=coefficients("ma", self.ma))
        self._recursion.check(self.label, "ar")
        if np.abs(self._theta).max() > MAX_WEIGHT:
            raise InputError(f"the coefficients of ma must be at most {MAX_WEIGHT:g} in size")
        if not self._sum_variance > 1e-8 * self._theta @ self._theta:
            raise InputError(
                f"ma all but cancels ar in {self.label}, so its truth cannot be computed reliably. "
                "Remove their common roots"
            )
        self._check_burn_in("Move ar further from a unit root, or use Gaussian innovations")

    @functools.cached_property
    def _recursion(self) -> Autoregression:
        """X is a moving sum of this autoregression."""
        return Autoregression(np.array(self.ar or [0.0]))

    @property
    def _theta(self) -> Floats:
        return np.append(1.0, self.ma)

    def _sum_covariances(self, n: int) -> Floats:
        """Of the moving sum with the weights theta, at lags 0 to n - 1."""
        theta = self._theta
        inner = self._recursion.filtered(np.eye(1, n + len(theta) - 1))[0]
        both_ways = np.append(inner[len(theta) - 1 : 0 : -1], inner)
        return np.convolve(both_ways, np.convolve(theta, theta[::-1]), "valid")

    @functools.cached_property
    def _sum_variance(self) -> float:
        return float(self._sum_covariances(1)[0])

    @property
    def _weights(self) -> Floats:
        return self._theta / math.sqrt(self._sum_variance)

    def _shock_weights(self) -> Floats:
        """The weight of each past innovation in a value."""
        return np.convolve(self._recursion.response(len(self._recursion.phi)), self._weights)

    @property
    def label(self) -> str:
        parts = []
        for name, values in (("ar", np.array(self.ar)), ("ma", np.array(self.ma))):
            if len(values) > 4:
                parts.append(f"{name} {spelled(*values[:2], between='/')}/... of {len(values)}")
            elif len(values):
                parts.append(f"{name} {spelled(*values, between='/')}")
        return self._labelled(*parts)

    @property
    def window(self) -> int | None:
        return None if self.ar else len(self._theta)

    @functools.cached_property
    def burn_in(self) -> int:
        """The first p rows have the right covariances but the wrong law, and must fade."""
        if self._is_gaussian or not self.ar:
            return 0
        left = np.cumsum(self._shock_weights()[::-1] ** 2)
        return len(self._recursion.phi) + int(np.count_nonzero(2 * left > START_ERROR**2))

    def simulate(
        self, n: int, reps: int, rng: np.random.Generator, loss: Loss, scratch: Scratch
    ) -> Paths:
        weights, values = self._sd * self._weights, scratch.array("values", (reps, n))
        span = n + max(self.burn_in, len(weights) - 1)
        for shocks, batch in self._shocked(values, span, rng, scratch):
            inner = scratch.array("inner", shocks.shape) if self.ar else shocks
            if self.ar:
                self._recursion.fill(shocks, inner, math.nan)
            _moving_sum(weights, self.mean, inner, batch)
        return Paths(loss.apply(values, scratch))

    @property
    def knows_beta(self) -> bool:
        return self._is_gaussian or self.window is not None

    def _beta(self, lags: Integers) -> Floats:
        if not self._is_gaussian:
            return super()._beta(lags)
        beta = _beta_table(self, reach_of(lags))(lags)
        return np.where(beta > _ALMOST_ONE, 1.0, beta) * (lags < (self.window or math.inf))

    @property
    def _tau(self) -> float:
        return self._recursion.tau * float(self._weights.sum()) ** 2

    def _correlations(self, n: int) -> Floats:
        return self._sum_covariances(n) / self._sum_variance

    def _gaussian_tau(self, loss: Loss) -> float | None:
        return loss.gaussian_tau(self._correlations(len(self._shock_weights()))[1:])

    def _marginal(self) -> Marginal | None:
        return linear_marginal(self._shocks, self._shock_weights())


def _invertible(weights: Floats) -> Floats:
    """The moving sum with the same covariances whose past reveals its input."""
    z = np.exp(-2j * np.pi * np.arange(len(weights)) / len(weights))
    transfer = np.fft.fft(weights)
    roots = np.roots(weights)
    for root in roots[np.abs(roots) > 1]:
        # Rounding scatters a repeated unit root. The polynomial is then zero all the way to it.
        between = np.linspace(abs(root) / root, 1 / root, 8)
        if np.abs(np.polyval(weights[::-1], between)).max() > 1e-12 * np.abs(weights).sum():
            transfer *= (z - root.conjugate()) / (1 - root * z)
    return np.fft.ifft(transfer).real


@functools.lru_cache(maxsize=32)
def _beta_table(process: ARMA, reach: int) -> PowerTable:
    """beta from the canonical correlations between the whole past and the whole future.

    The past acts through the state of the autoregression. The future is spanned by the backward
    innovations ar(F) / ma(F) X_t, where F shifts forward: on forecasts, F is the matrix ``step``.
    """
    recursion, weights = process._recursion, _invertible(process._weights)
    size = max(len(recursion.phi), len(weights))
    root, step = recursion.whitened(size)

    def at_step(polynomial: Floats) -> Floats:
        total = np.zeros((size, size))
        for coefficient in polynomial[::-1]:
            total = total @ step + coefficient * np.eye(size)
        return total

    value = weights @ root[: len(weights)] @ at_step(np.append(1, -recursion.phi))
    future = np.linalg.solve(at_step(weights).T, value)[None] / recursion.noise_sd
    power = step
    while np.abs(power).max() > 1e-20:  # each pass doubles the innovations that are stacked
        future = np.asarray(np.linalg.qr(np.vstack([future, future @ power]), "r"))
        power = power @ power
    return gaussian_beta_table(step, future, reach)


@kernel
def _moving_sum(weights: Floats, mean: float, inner: Floats, out: Floats) -> None:
    reps, n = out.shape
    lead = inner.shape[1] - n
    for path in range(reps):
        row, newest = out[path], inner[path, lead:]
        for t in range(n):
            row[t] = mean + weights[0] * newest[t]
        for lag in range(1, len(weights)):
            weight, past = weights[lag], inner[path, lead - lag :]
            for t in range(n):
                row[t] += weight * past[t]
