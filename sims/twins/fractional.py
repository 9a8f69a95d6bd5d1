"""Twins with long memory, fitted by Whittle's likelihood."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...generators.checks import Floats
from ...generators.processes.fractional import Fractional
from ...generators.processes.fractional_mix import LEAST_HURST, LEAST_SHARE, FractionalMix
from ..summary import Summary
from .fits import Fit, Marginal

_LIMITS = [(LEAST_HURST, 0.9), (LEAST_SHARE, 1), (0, 0.95)]
_CAUTION = 10.0  # the slope of the log prior of the exponent
_MUCH_WORSE = 3.0  # in log-likelihood
_MOST_ROWS = 20_000


def fractional_noises(marginal: Marginal) -> Iterator[Fit]:
    """Thresholded fractional noise: alone, unless that fits much worse, and beside an AR(1).

    The exponent errs on the high side, since too low a one would endorse too narrow an interval.
    """
    from scipy.optimize import minimize

    whittle = _whittle(marginal)

    def process(x: Floats) -> Fractional:
        hurst, *rest = x.tolist()
        return FractionalMix(hurst, share=rest[0], phi=rest[1]) if rest else Fractional(hurst)

    def fitted(*start: float) -> Any:
        how = {"bounds": _LIMITS[: len(start)], "options": {"maxiter": 25, "ftol": 1e-5}}
        return minimize(lambda x: whittle(process(x)) - _CAUTION * x[0], start, **how)

    alone = fitted(0.7)
    mixed = min(fitted(0.8, 0.5, 0.05), fitted(0.8, 0.5, 0.6), key=lambda fit: fit.fun)
    if alone.fun < mixed.fun + _MUCH_WORSE:
        description = f"thresholded fractional noise, H = {alone.x[0]:.2f}"
        yield Fit(description, marginal.on_gaussian(process(alone.x.round(3))))
    hurst, share, phi = mixed.x
    description = f"{share:.0%} H = {hurst:.2f}, the rest AR({phi:.2f})"
    yield Fit(description, marginal.on_gaussian(process(mixed.x.round(3))))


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
