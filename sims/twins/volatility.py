"""A twin whose volatility clusters: a GARCH process, or its size, with the series' law."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from ...generators.checks import Floats, InputError
from ...generators.loss import Steps
from ...generators.numerics.innovations import Gaussian
from ...generators.numerics.jit import kernel
from ...generators.numerics.volatility import garch_marginal
from ...generators.processes.garch import GARCH
from ...generators.source import Losses
from ..estimators.memory import autocorrelations, skewness
from .fits import Fit, Marginal

_MOST_ROWS = 20_000
_EVIDENCE = 12.0  # twice the log-likelihood ratio against independent rows
_MOST_CORRELATION = 0.2  # of rows that may be returns
_LEAST_SKEWNESS = 0.5  # of rows that may be sizes
_LIMITS = [(0.005, 0.3), (math.log(0.003), math.log(0.6)), (0, 0.6), (-3, 3)]


def garch_volatility(marginal: Marginal, rng: np.random.Generator) -> Iterator[Fit]:
    """The rows rise with a GARCH value, as returns do, or with its size, as squared errors do.

    The likelier is taken, and neither if independent rows are about as likely. Only ranks are used.
    """
    from scipy.optimize import minimize

    ranks = marginal.ranks(rng.random(len(marginal.losses)))[-_MOST_ROWS:]
    squares = {}
    if abs(autocorrelations(marginal.summary, 1)[0, 1]) < _MOST_CORRELATION:
        squares[True] = ndtri(ranks) ** 2
    if skewness(marginal.summary)[0] > _LEAST_SKEWNESS:
        squares[False] = ndtri((1 + ranks) / 2) ** 2
    start, how = [0.08, math.log(0.03), 0.1, 0], {"bounds": _LIMITS, "options": {"maxiter": 60}}
    fits = {signed: minimize(surprise, start, (z,), **how) for signed, z in squares.items()}
    gains = {signed: (squares[signed].mean() - 2 * fits[signed].fun) for signed in fits}
    if max(gains.values(), default=0) * len(ranks) < _EVIDENCE:
        return
    signed = max(gains, key=gains.__getitem__)
    process = GARCH(*np.round(_weights(fits[signed].x), 4).tolist())
    try:
        stream = Losses(process, _steps(marginal, process, signed))
    except InputError:  # its tails are too heavy for its mean to be computed
        return
    name = f"GARCH({process.arch:.3f}, {process.garch:.3f})"
    yield Fit(f"thresholded {name}" if signed else f"thresholded size of {name}", stream)


def _weights(parameters: Floats) -> tuple[float, float]:
    arch = float(parameters[0])
    return arch, 1 - arch - math.exp(parameters[1])


def _steps(marginal: Marginal, process: GARCH, signed: bool) -> Steps:
    grid = np.sinh(np.linspace(-9, 9, 3001)) / 10
    shares = garch_marginal(Gaussian(), process.arch, process.garch).coarse(grid)
    levels = marginal.levels.tolist()
    if signed:
        return Steps(np.interp(marginal.below, shares, grid).tolist(), levels)
    sizes = np.interp((1 + marginal.below) / 2, shares, grid)
    return Steps([*-sizes[::-1], *sizes], levels[:0:-1] + levels)


def surprise(parameters: Floats, squares: Floats) -> float:
    """Minus the log-likelihood for each row, up to a constant, from ``squares`` of normal scores.

    The parameters are arch, the log of 1 - arch - garch, and h and s. A score z stands for the
    GARCH value z exp((h z^2 + s) / 2): Tukey's family, in place of a law that has no closed form.
    """
    tail, scale = parameters[2:]
    stretch = tail * squares + scale
    jacobian = np.mean(np.log1p(tail * squares) + stretch / 2)
    return float(_filtered(*_weights(parameters), squares * np.exp(stretch)) - jacobian)


@kernel
def _filtered(arch: float, garch: float, squares: Floats) -> float:
    """Minus the mean normal log-likelihood of values with these ``squares``, up to a constant."""
    variance, total = squares[:50].mean(), 0.0
    for square in squares:
        total += math.log(variance) + square / variance
        variance = 1 - arch - garch + arch * square + garch * variance
    return total / (2 * len(squares))
