"""The recursion of a GARCH(1, 1) variance, and the stationary law that it leads to."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..checks import Floats
from . import lanes
from .innovations import Innovations
from .jit import kernel
from .lanes import WIDTH, Lanes
from .marginal import Cdf, Marginal

_STENCIL = np.arange(-2, 4)
_HIGHEST = 21.0  # an excess of mean 1 passes exp(21) with probability under 1e-9


def garch_marginal(law: Innovations, arch: float, garch: float) -> Marginal:
    """A value is a shock times the root of its variance, so its law is a mixture of scales."""

    def mixture(spacing: float) -> Cdf:
        variances, weights = _variance_rule(law, arch, garch, spacing)
        return lambda x: law.cdf(x[:, None] / np.sqrt(variances)) @ weights

    return Marginal(mixture(0.03), mixture(0.045))


def _variance_rule(
    law: Innovations, arch: float, garch: float, spacing: float
) -> tuple[Floats, Floats]:
    """Nodes and weights for the stationary mean of any smooth function of the variance.

    The variance is a floor, plus ``spread`` times an excess of mean 1. The function is interpolated
    by quintics in the logarithm of that. One step of the recursion is then a matrix, and the
    weights are the vector that it leaves unchanged.
    """
    spread = arch / (1 - garch)
    shift = min(0.5, 1 - spread)  # keeps the logarithm finite at the floor
    logs = np.arange(math.log(shift) - 8 * spacing, _HIGHEST, spacing)
    size, excess = len(logs), np.exp(logs)[:, None] - shift
    variances = 1 + spread * (excess[:, 0] - 1)
    z = np.arange(-8, 8, spacing)
    chances = np.exp(-z * z / 2) / np.exp(-z * z / 2).sum()
    squares = np.outer(variances, law.from_normal(z) ** 2)
    following = np.log(shift + garch * excess + (1 - garch) * squares)
    within, node = np.modf(np.clip((following - logs[0]) / spacing, 2, size - 4))
    cells = node.astype(int) + size * np.arange(size)[:, None]
    step = np.zeros(size * size)
    for offset in _STENCIL:
        basis = math.prod((within - k) / (offset - k) for k in _STENCIL if k != offset)
        step += np.bincount((cells + offset).ravel(), (basis * chances).ravel(), size * size)
    weights = np.linalg.solve(np.eye(size) - step.reshape(size, size).T + 1, np.ones(size))
    felt = np.abs(weights) > 1e-12
    return variances[felt], weights[felt]


@kernel
def garch_paths(
    arch: float,
    garch: float,
    mean: float,
    sd: float,
    threshold: float,
    shocks: Floats,
    out: NDArray[Any],
) -> None:
    """Write ``out`` from the last of the ``shocks``. Those before them are the burn-in."""
    reps, n = out.shape
    lead, base = shocks.shape[1] - n, 1 - arch - garch
    for first in range(0, reps, WIDTH):
        variance = lanes.full(1.0)
        for start in range(0, lead, WIDTH):
            block = lanes.read(shocks, first, start)
            for t in range(min(WIDTH, lead - start)):
                variance = _following(base, arch, garch, variance, block[t])
        for start in range(0, n, WIDTH):
            block = lanes.read(shocks, first, lead + start)
            for t in range(WIDTH):
                shock = block[t]
                block[t] = lanes.fused(sd * lanes.sqrt(variance), shock, mean)
                variance = _following(base, arch, garch, variance, shock)
            lanes.write(block, threshold, out, first, start)


@kernel
def _following(base: float, arch: float, garch: float, variance: Lanes, shock: Lanes) -> Lanes:
    return lanes.fused(lanes.fused(arch, shock * shock, garch), variance, base)
