"""The refresh chain, whose beta is exactly geometric."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..chains import LossChain, independent_chain
from ..checks import Floats, Integers, number
from ..loss import Above, Loss
from ..numerics import lanes
from ..numerics.jit import kernel
from ..numerics.lanes import WIDTH
from ..numerics.noise import Noise
from ..numerics.pieces import in_pieces
from ..numerics.scratch import Scratch
from .base import BaseProcess, Moments, Paths, ValueLaw, spelled, uniform_law

MAX_HOLD = 0.999999


@dataclass(frozen=True)
class Refresh(BaseProcess):
    """Losses that keep their value for a random time, and are then drawn anew, uniform on [0, 1].

    beta(a) is exactly ``r ** a``, and so is the autocorrelation of every loss.

    Parameters
    ----------
    r : float
        The probability that a row keeps the last value, from 0 to 0.999999.

    Examples
    --------
    >>> import mixcover as mc
    >>> mc.Refresh(0.5).beta([1, 3])
    array([0.5  , 0.125])
    """

    kind = "refresh"
    values_are_losses = True
    beta_is_exact = reversible = True
    r: float

    def __post_init__(self) -> None:
        self._settle(r=number("r", self.r, 0, MAX_HOLD))

    @property
    def label(self) -> str:
        return f"Refresh({spelled(self.r)})"

    @property
    def window(self) -> int | None:
        return 1 if self.r == 0 else None

    @property
    def spectral(self) -> float:
        return self.r

    @property
    def mixing_time(self) -> int:
        return 1 if self.r <= 0.25 else math.ceil(math.log(0.25) / math.log(self.r))

    def _beta(self, lags: Integers) -> Floats:
        return np.power(self.r, lags, dtype=float)

    def simulate(
        self, n: int, reps: int, rng: np.random.Generator, loss: Loss, scratch: Scratch
    ) -> Paths:
        draws = Noise(rng).uniform(scratch.array("shocks", (reps, n)))
        values = scratch.array("values", (reps, n))
        in_pieces(functools.partial(_hold, self.r), draws, values, lambda: 80 / (1 - self.r))
        return Paths(loss.apply(values, scratch))

    def value_law(self) -> ValueLaw:
        return uniform_law((1 + self.r) / (1 - self.r))

    def moments(self, loss: Loss) -> Moments:
        risk, variance = loss.under_uniform()
        return Moments(risk, self.value_law().tau if variance else 1.0)

    def chains(self, loss: Loss) -> Iterator[LossChain]:
        if isinstance(loss, Above):
            clear = min(max(loss.threshold, 0.0), 1.0)
            law = np.array([clear, 1 - clear])
            if self.r == 0 or not law.all():
                yield independent_chain(1 - clear, clear)
            else:
                yield LossChain(law, self.r * np.eye(2) + (1 - self.r) * law, np.arange(2.0))

    def forecasts(self, paths: Paths, loss: Loss, horizon: int) -> Floats:
        kept = self.r**horizon
        forecasts: Floats = kept * paths.losses + (1 - kept) * loss.under_uniform()[0]
        return forecasts


@kernel
def _hold(r: float, draws: Floats, out: Floats) -> None:
    """A uniform draw above r, rescaled, is the fresh value. Spare draws are a burn-in."""
    reps, n = draws.shape
    lead = n - out.shape[1]
    for first in range(0, reps, WIDTH):
        held = lanes.full(0.0)
        for start in range(0, n, WIDTH):
            block = lanes.read(draws, first, start)
            for t in range(WIDTH):
                later = lanes.where(block[t] >= r, (block[t] - r) / (1 - r), held)
                block[t] = held = later if start + t else block[t]
            if start >= lead:
                lanes.write(block, math.nan, out, first, start - lead)
