"""The law of a weighted sum of independent shocks, from its characteristic function."""

import numpy as np

from ..checks import Floats
from .innovations import Innovations
from .marginal import REACH, Cdf, Marginal

MAX_TERMS = 30_000
_LEAST, _MOST = 1e-7, 2000.0  # the frequencies at which the shocks' function is tabulated


def linear_marginal(law: Innovations, weights: Floats) -> Marginal | None:
    """Of the sum of ``weights`` times shocks. Their squares add up to 1."""
    from scipy.interpolate import make_interp_spline

    weights = weights[np.abs(weights) > _LEAST]
    if len(weights) > MAX_TERMS:
        return None
    known = np.arange(np.log(_LEAST), np.log(_MOST) + 0.02, 0.02)
    of_one = make_interp_spline(known, law.log_characteristic(np.exp(known)), k=5)
    places, logs = known[known > np.log(1e-4)], []
    for place in places:  # until the product is lost in rounding
        terms = of_one(np.maximum(place + np.log(np.abs(weights)), known[0]))
        logs.append(terms.real.sum() + 1j * terms.imag @ np.sign(weights))
        if logs[-1].real < -23:
            break
    of_sum = make_interp_spline(places[: len(logs)], logs, k=5)
    highest = np.exp(places[len(logs) - 1])

    def inverted(period: float, points: int) -> Cdf:
        """Gil-Pelaez's integral by the midpoint rule. It errs by the mass a ``period`` away."""
        k = np.arange(points) + 0.5
        u = 2 * np.pi / period * k
        felt = u < highest
        terms = np.exp(of_sum(np.log(u[felt]))) / (np.pi * k[felt])
        steps = np.arange(-int(REACH * points / period) - 1, int(REACH * points / period) + 2)
        sums = np.fft.fft(terms, points)[steps] * np.exp(-1j * np.pi * steps / points)
        x, shares = steps * period / points, 0.5 - sums.imag
        kept = (np.abs(x) < 20) | (steps % 32 == 0)  # the far tails are smooth
        spline: Cdf = make_interp_spline(x[kept], shares[kept], k=5)
        return spline

    return Marginal(inverted(4800, 2**20), inverted(4100, 2**19))
