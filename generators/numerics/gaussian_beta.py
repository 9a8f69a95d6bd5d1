"""The total-variation distance between two Gaussian vectors' joint law and their product."""

import functools

import numpy as np
from numpy.polynomial import chebyshev
from scipy.special import expm1, log1p

from ..checks import Floats
from .powers import PowerTable

_STEP = 0.125
_X = np.arange(-88, 89) * _STEP
_RAY = np.exp(4 * np.sinh(_X / 4) + 1j * np.pi / 3)
_WEIGHTS = _STEP * np.cosh(_X / 4) / np.pi
_LOWEST, _HIGHEST = -14, 3  # ln(-ln r) is interpolated between these, in pieces of 1/4


def total_variation(correlations: Floats) -> Floats:
    """The distance for each row of canonical ``correlations``, sorted from the largest down.

    The likelihood ratio has the Mellin transform M(u) = prod (1 - r^2)^(u/2) / sqrt(1 - u^2 r^2),
    and the distance is Im of the integral of (1 - M(u)) / (pi u (1 - u)) along a ray from 0 into
    the first quadrant. Nothing cancels or oscillates there, so tiny distances keep their digits.
    """
    correlations = np.minimum(correlations, 1 - 1e-16)
    distance = np.zeros(len(correlations))
    live = correlations[:, 0] > 1e-300
    r = correlations[live]
    scale = r[:, :1]  # u is _RAY / scale
    log_m = np.log1p(-r * r).sum(axis=1, keepdims=True) / scale * _RAY / 2
    for relative in (r / scale).T:
        felt = relative > 1e-9
        log_m[felt] -= log1p(-((relative[felt, None] * _RAY) ** 2)) / 2
    distance[live] = scale[:, 0] * ((expm1(log_m) / (_RAY - scale)).imag @ _WEIGHTS)
    return distance


def gaussian_beta_table(step: Floats, start: Floats, reach: int) -> PowerTable:
    """beta, where the canonical correlations are the singular values of start @ step ** lag."""
    return PowerTable(
        step,
        start,
        lambda powers: total_variation(np.linalg.svd(powers, compute_uv=False)),
        bits=10 if len(step) <= 16 else 7,
        reach=reach,
    )


def scalar_total_variation(decay: Floats) -> Floats:
    """The distance for one pair of variables with correlation r = exp(-``decay``).

    It is r times a smooth function of ln(decay), which is interpolated to about 1e-11.
    """
    ratio = np.full(decay.shape, 1 / np.pi)  # the limit for small r
    place = 4 * (np.log(decay) - _LOWEST)
    near = place < 4 * (_HIGHEST - _LOWEST)
    within, piece = np.modf(place[near])
    ratio[near] = chebyshev.chebval(2 * within - 1, _pieces()[:, piece.astype(int)], tensor=False)
    distance: Floats = ratio * np.exp(-decay)
    return distance


@functools.cache
def _pieces() -> Floats:
    """Chebyshev coefficients, a column for each piece."""
    nodes = chebyshev.chebpts1(8)
    places = np.arange(4 * (_HIGHEST - _LOWEST)) + (nodes[:, None] + 1) / 2
    r = np.exp(-np.exp(_LOWEST + places / 4))
    ratios = total_variation(r.reshape(-1, 1)).reshape(r.shape) / r
    return np.asarray(chebyshev.chebfit(nodes, ratios, 7), float)
