"""Independent 0/1 losses."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..chains import LossChain, independent_chain
from ..checks import Floats, Integers, number
from ..loss import Identity, Loss
from ..numerics.marginal import discrete_quantile
from ..numerics.noise import Noise
from ..numerics.scratch import Scratch
from .base import BaseProcess, Moments, Paths, ValueLaw, spelled


@dataclass(frozen=True)
class Bernoulli(BaseProcess):
    """Independent losses that are 0 or 1.

    Parameters
    ----------
    p : float
        The probability of a 1, from 0 to 1.

    Examples
    --------
    >>> import mixcover as mc
    >>> mc.Losses(mc.Bernoulli(0.05)).risk, mc.Bernoulli(0.05).window
    (0.05, 1)
    """

    kind = "bernoulli"
    values_are_losses = beta_is_exact = True
    window = 1
    spectral = 0.0
    p: float

    def __post_init__(self) -> None:
        self._settle(p=number("p", self.p, 0, 1))

    @property
    def label(self) -> str:
        return f"Bernoulli({spelled(self.p)})"

    def _beta(self, lags: Integers) -> Floats:
        return np.zeros(lags.shape)

    def simulate(
        self, n: int, reps: int, rng: np.random.Generator, loss: Loss, scratch: Scratch
    ) -> Paths:
        ones = Noise(rng).coins(self.p, scratch.array("outputs", (reps, n), bool))
        if isinstance(loss, Identity):
            return Paths(ones)
        return Paths(loss.look_up(np.arange(2.0), ones.view(np.uint8), scratch))

    def moments(self, loss: Loss) -> Moments:
        return Moments(float(loss.under_coin(self.p)[0]), 1.0)

    def value_law(self) -> ValueLaw:
        quantile = functools.partial(discrete_quantile, [0, 1], [1 - self.p, self.p])
        return ValueLaw(self.p, self.p * (1 - self.p), 1.0, quantile)

    def chains(self, loss: Loss) -> Iterator[LossChain]:
        if np.isin(ends := loss([0, 1]), (0, 1)).all():
            shares = np.array([1 - self.p, self.p])
            yield independent_chain(ends @ shares, (1 - ends) @ shares)
