"""Andrews' autoregression, whose correlations decay fast although it does not mix."""

from dataclasses import dataclass

import numpy as np

from ..checks import Floats, Integers
from ..loss import Loss
from ..numerics.jit import kernel
from ..numerics.noise import Noise, Words
from ..numerics.quadrature import mesh
from ..numerics.scratch import Scratch
from .base import BaseProcess, Moments, Paths, ValueLaw, uniform_law

MAX_FORECAST = 8
"""A forecast averages over every run of bits up to the horizon."""


@dataclass(frozen=True)
class Andrews(BaseProcess):
    """Andrews' autoregression, whose correlations fade fast although it does not mix.

    The values follow ``X[t] = (X[t-1] + a fair bit) / 2``, and are losses that are uniform on [0,
    1]. A value's binary digits are the whole past, so beta is 1 at every lag. Yet tau is 3. A
    simulated value holds the latest 53 digits.

    Examples
    --------
    >>> import mixcover as mc
    >>> mc.Andrews().beta(1000), mc.Losses(mc.Andrews()).tau
    (1.0, 3.0)
    """

    kind = "andrews"
    label = "Andrews"
    values_are_losses = True
    beta_is_exact = True
    spectral = 1.0
    remarks = ("it does not mix: beta is 1 at every lag, although its correlations decay fast",)

    def _beta(self, lags: Integers) -> Floats:
        return np.ones(lags.shape)

    def simulate(
        self, n: int, reps: int, rng: np.random.Generator, loss: Loss, scratch: Scratch
    ) -> Paths:
        span = (n + 63) // 64 + 1
        values = scratch.array("values", (reps, n))
        _shift_in(Noise(rng).words(reps * span, scratch).reshape(reps, span), values)
        return Paths(loss.apply(values, scratch), values)

    def value_law(self) -> ValueLaw:
        return uniform_law(3.0)

    def moments(self, loss: Loss) -> Moments:
        """tau to six decimals.

        Given X_0, the chance that X_k > c is a constant plus 2^-k 1{X_0 > frac(2^k c)}. A loss f
        is a mixture df(c) of such steps, so its covariance at lag k is the integral of
        2^-k H(frac(2^k c)) df(c), where H(c) is the covariance of f(X) with 1{X > c}.
        """
        risk, variance = loss.under_uniform()
        if not variance:
            return Moments(risk, 1.0)
        nodes = np.unique(mesh(loss, 0, 1)[0])
        values = loss(nodes) - risk
        with_step = np.append(0, -np.cumsum(np.diff(nodes) * (values[:-1] + values[1:]) / 2))
        steps, jumps, covariance = (nodes[:-1] + nodes[1:]) / 2, np.diff(values), 0.0
        for lag in range(1, 53):
            steps = 2 * steps % 1
            covariance += np.sum(np.interp(steps, nodes, with_step) * jumps) / 2**lag
        return Moments(risk, round(float(1 + 2 * covariance / variance), 6))

    def forecasts(self, paths: Paths, loss: Loss, horizon: int) -> Floats | None:
        if horizon > MAX_FORECAST:
            return None
        runs, total = 2**horizon, np.zeros(paths.states.shape)
        for run in range(runs):
            total += loss((paths.states + run) / runs) / runs
        return total


@kernel
def _shift_in(words: Words, paths: Floats) -> None:
    """Each value is a window on a path's stream of bits, one bit further on than the last."""
    for path in range(len(paths)):
        for word in range(words.shape[1] - 1):
            old, new = words[path, word], words[path, word + 1] << np.uint64(1)
            row = paths[path, 64 * word : 64 * word + 64]
            for t in range(row.size):
                window = (old >> np.uint64(t)) | (new << np.uint64(63 - t))
                row[t] = (window >> np.uint64(11)) * 2.0**-53
