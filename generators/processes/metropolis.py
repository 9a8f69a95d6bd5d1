"""The random-walk Metropolis sampler of a standard normal law."""

import functools
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..checks import Floats, number
from ..loss import Loss
from ..numerics import lanes
from ..numerics.jit import kernel
from ..numerics.lanes import WIDTH
from ..numerics.marginal import normal_quantile
from ..numerics.noise import Noise
from ..numerics.quadrature import jumps
from ..numerics.scratch import Scratch
from .base import BaseProcess, Moments, Paths, ValueLaw, batches, drawn_together, spelled

MIN_STEP, MAX_STEP = 0.01, 100.0
_REACH, _CELL = 7.0, 0.05  # the coarsest of the grids on which tau is computed
_MAX_JUMPS = 50


@dataclass(frozen=True)
class Metropolis(BaseProcess):
    """The random-walk Metropolis sampler of the standard normal law, started from that law.

    It proposes ``X + step * Z`` for a standard normal Z, and accepts by the ratio of the normal
    densities. Its beta is not known.

    Parameters
    ----------
    step : float, default 2.4
        The standard deviation of a proposal, from 0.01 to 100.

    Examples
    --------
    >>> import mixcover as mc
    >>> round(mc.Values(mc.Metropolis(step=2.4)).tau, 3)
    4.397
    """

    kind = "metropolis"
    step: float = 2.4

    def __post_init__(self) -> None:
        self._settle(step=number("step", self.step, MIN_STEP, MAX_STEP))

    @property
    def label(self) -> str:
        return f"Metropolis({spelled(self.step)})"

    def simulate(
        self, n: int, reps: int, rng: np.random.Generator, loss: Loss, scratch: Scratch
    ) -> Paths:
        proposing, judging, values = Noise(rng), Noise(rng), scratch.array("values", (reps, n))
        together = drawn_together(2 * n)
        for batch in batches(values, 2 * n, together):
            moves = proposing.normal(scratch.array("shocks", batch.shape), together * n)
            slack = judging.exponential(scratch.array("slack", batch.shape), together * n)
            _walk(self.step, moves, slack, batch)
        return Paths(loss.apply(values, scratch))

    def moments(self, loss: Loss) -> Moments:
        risk, variance = loss.under_normal()
        if variance < 1e-6:  # the grid does not reach far enough for rarer events
            return Moments(risk, None if variance else 1.0)
        return Moments(risk, _tau(self.step, loss, jumps(loss, -_REACH, _REACH)))

    @functools.cached_property
    def _value_tau(self) -> float | None:
        return _tau(self.step, np.positive, np.empty(0))

    def value_law(self) -> ValueLaw:
        return ValueLaw(0.0, 1.0, self._value_tau, normal_quantile)


def _tau(step: float, function: Callable[[Floats], Floats], breaks: Floats) -> float | None:
    """Richardson's extrapolation from three grids, if it settles.

    Cells end at the function's ``breaks`` and their mirror images, where the acceptance has a kink.
    """
    if len(breaks) > _MAX_JUMPS:
        return None
    ends = np.unique(np.append(np.abs(breaks), [0, _REACH]).round(9))
    taus = []
    for split in (1, 2, 4):
        spans = [
            np.linspace(low, high, split * math.ceil((high - low) / _CELL) + 1)[1:]
            for low, high in itertools.pairwise(ends)
        ]
        edges = np.concatenate(spans)
        taus.append(_grid_tau(step, function, np.concatenate([-edges[::-1], [0], edges])))
    coarse, fine = (4 * np.array(taus[1:]) - taus[:-1]) / 3
    return float(fine + (fine - coarse) / 15) if abs(fine - coarse) < 2e-5 * fine else None


def _grid_tau(step: float, function: Callable[[Floats], Floats], edges: Floats) -> float:
    """Of the sampler that moves between the midpoints of cells, by its Poisson equation."""
    x, widths = (edges[:-1] + edges[1:]) / 2, np.diff(edges)
    law = widths * np.exp(-x * x / 2)
    law /= law.sum()
    exponents = (np.subtract.outer(x, x) / step) ** 2 + np.maximum(x * x - x[:, None] ** 2, 0)
    moves = widths * np.exp(-np.minimum(exponents, 200) / 2) / (step * math.sqrt(2 * math.pi))
    centred = function(x) - law @ function(x)
    summed = np.linalg.solve(np.diag(moves.sum(axis=1)) - moves + law, centred)
    return float(2 * (law * centred) @ summed / (law @ centred**2) - 1)


@kernel
def _walk(step: float, moves: Floats, slack: Floats, out: Floats) -> None:
    """A proposal is accepted if the log density falls by less than its exponential ``slack``."""
    reps, n = out.shape
    for first in range(0, reps, WIDTH):
        x = lanes.full(0.0)
        for start in range(0, n, WIDTH):
            block, allowed = lanes.read(moves, first, start), lanes.read(slack, first, start)
            for t in range(WIDTH):
                move = step * block[t]
                moved = lanes.where(move * x < allowed[t] - 0.5 * move * move, x + move, x)
                block[t] = x = moved if start + t else block[t]
            lanes.write(block, math.nan, out, first, start)
