"""Lag windows: their weights, and the weighted sum of a path's autocorrelations."""

import math

import numpy as np

from ...generators.checks import Floats, Integers
from ...generators.numerics.jit import kernel, summing_kernel
from ...generators.numerics.lanes import WIDTH
from ...generators.numerics.moments import Scaled
from . import lags

BARTLETT, PARZEN, QUADRATIC_SPECTRAL, TRUNCATED = range(4)
"""The shapes of lag window, as compiled code knows them."""


@kernel
def fill_weights(shape: int, bandwidth: float, out: Floats) -> None:
    """``out[j]`` is the weight k(j / bandwidth) of lag j."""
    if shape == QUADRATIC_SPECTRAL:
        _quadratic_spectral(1.2 * math.pi / bandwidth, out)
        return
    for j in range(len(out)):
        x = j / bandwidth
        if shape == PARZEN:
            out[j] = 1 - 6 * x * x * (1 - x) if x < 0.5 else 2 * max(1 - x, 0.0) ** 3
        else:
            out[j] = max(1 - x, 0.0) if shape == BARTLETT else 1.0 * (x <= 1)


@kernel
def _quadratic_spectral(step: float, out: Floats) -> None:
    """3 (sin z / z - cos z) / z^2 at z = j step, with most sines from sums of angles."""
    angles = step * np.arange(64)
    sines, cosines = np.sin(angles), np.cos(angles)
    for first in range(0, len(out), 64):
        sine, cosine, run = math.sin(first * step), math.cos(first * step), out[first : first + 64]
        for j in range(len(run)):
            z = first * step + angles[j]
            difference = sines[j] * (cosine + z * sine) + cosines[j] * (sine - z * cosine)
            run[j] = 3 * difference / (z * z * z)
    for j in range(int(min(0.4 / step + 1, len(out)))):  # there the difference has lost digits
        zz = (j * step) ** 2
        inner = 1 - zz / 54 * (1 - zz / 88 * (1 - zz / 130 * (1 - zz / 180)))
        out[j] = 1 - zz / 10 * (1 - zz / 28 * inner)


@summing_kernel
def _weighted(shape: int, bandwidths: Floats, rho: Floats, counts: Integers) -> Floats:
    """Each path's sum over its own count of lags."""
    out, weights = np.zeros(len(rho)), np.empty(rho.shape[1])
    for row in np.flatnonzero(counts):
        fill_weights(shape, bandwidths[row], weights[: counts[row]])
        total = 0.0
        for j in range(counts[row]):
            total += weights[j] * rho[row, j]
        out[row] = 2 * total - rho[row, 0]
    return out


def windowed(paths: Scaled, shape: int, bandwidths: Floats) -> Floats:
    """The sum of k(j / M) rho(j) over all lags j of either sign, with each path's own M."""
    reps, n = paths.values.shape
    reach = np.full(reps, n) if shape == QUADRATIC_SPECTRAL else np.minimum(bandwidths + 1, n)
    counts = reach.astype(np.int64)
    near = np.where(counts > lags.most_direct(n), 0, counts)
    out = _weighted(shape, bandwidths, lags.near_products(paths, near), near)
    far = np.flatnonzero(near < counts)
    step = WIDTH * (2**14 // n + 1) if n <= lags.SHORT else 1  # so many stay in cache
    for rows in (far[start : start + step] for start in range(0, len(far), step)):
        rho = lags.lagged_products(paths.some(rows), n)
        out[rows] = _weighted(shape, bandwidths[rows], rho, counts[rows])
    return out
