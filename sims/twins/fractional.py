"""Twins with long memory, fitted by Whittle's likelihood."""

from collections.abc import Callable, Iterator

import numpy as np

from ...generators.checks import Floats
from ...generators.processes.fractional import Fractional
from ...generators.processes.fractional_mix import LEAST_SHARE, FractionalMix
from ..summary import Summary
from .fits import Fit, Marginal

_HURSTS = (0.51, 0.9)
_MOST_ROWS = 20_000


def fractional_noises(marginal: Marginal) -> Iterator[Fit]:
    """Thresholded fractional noise: alone, and then beside an AR(1)."""
    from scipy.optimize import minimize

    misfit = _whittle(marginal)

    def alone(x: Floats) -> Fractional:
        return Fractional(float(x[0]))

    def mixed(x: Floats) -> Fractional:
        return FractionalMix(float(x[0]), share=float(x[1]), phi=float(x[2]))

    best = minimize(lambda x: misfit(alone(x)), [0.7], bounds=[_HURSTS]).x
    yield Fit(f"thresholded fractional noise, H = {best[0]:.2f}", marginal.on_gaussian(alone(best)))
    limits = [_HURSTS, (LEAST_SHARE, 1), (0, 0.95)]
    how = {"bounds": limits, "options": {"maxiter": 25}}
    fits = [minimize(lambda x: misfit(mixed(x)), [0.8, 0.5, phi], **how) for phi in (0.05, 0.6)]
    hurst, share, phi = best = min(fits, key=lambda fit: fit.fun).x
    description = f"{share:.0%} H = {hurst:.2f}, the rest AR({phi:.2f})"
    yield Fit(description, marginal.on_gaussian(mixed(best)))


def _whittle(marginal: Marginal) -> Callable[[Fractional], float]:
    """Minus the log-likelihood of the latest rows' periodogram, up to a constant.

    It is compared with its exact mean under a thresholded process, on a scale that is fitted.
    """
    from scipy import fft

    rows = marginal.losses[-_MOST_ROWS:]
    n = len(rows)
    periodogram = np.abs(fft.rfft(Summary(rows[None]).standard[0])[1:]) ** 2 / n + 1e-12
    taper = 1 - np.arange(n) / n

    def misfit(process: Fractional) -> float:
        seen = np.interp(np.asarray(process.gaussian_covariances(n)), *marginal.correlations)
        seen[0] = 1
        expected = np.maximum(2 * fft.rfft(taper * seen).real[1:] - 1, 1e-9)
        return float(np.log(np.mean(periodogram / expected)) + np.log(expected).mean()) * n / 2

    return misfit
