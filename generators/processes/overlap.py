"""Overlapping windows: the returns over a horizon, taken at every step."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from ..chains import LossChain, coin_window_chains, gaussian_ar1_chains
from ..checks import Floats, Integers, unknown, whole
from ..loss import Above, Loss
from ..numerics import lanes
from ..numerics.coin_windows import count_heads
from ..numerics.jit import kernel
from ..numerics.lanes import WIDTH
from ..numerics.marginal import discrete_quantile, normal_quantile
from ..numerics.noise import Noise
from ..numerics.scratch import Scratch
from .base import RUN_VALUES, BaseProcess, Moments, Paths, ValueLaw, batches

MAX_HORIZON = 10_000


@dataclass(frozen=True)
class Overlap(BaseProcess):
    """Overlapping sums of independent increments, such as a 5-day return taken every day.

    The values have mean 0 and variance 1. Rows k apart have the correlation ``1 - k / horizon``,
    and from the horizon on they are independent.

    Parameters
    ----------
    horizon : int
        How many consecutive increments each row sums, from 1 to 10,000.
    increments : {"gaussian", "coin"}, default "gaussian"
        Whether the increments are normal, or are fair signs.

    Examples
    --------
    >>> import mixcover as mc
    >>> mc.Overlap(5).beta([4, 5])
    array([1., 0.])
    """

    kind = "overlap"
    horizon: int
    increments: str = "gaussian"

    def __post_init__(self) -> None:
        increments = str(self.increments).lower()
        if increments not in ("gaussian", "coin"):
            raise unknown("increments", self.increments, ("gaussian", "coin"))
        self._settle(horizon=whole("horizon", self.horizon, 1, MAX_HORIZON), increments=increments)

    @property
    def _coin(self) -> bool:
        return self.increments == "coin"

    @functools.cached_property
    def _levels(self) -> Floats:
        """The value of a window of coins with 0, 1, ... heads."""
        return (2 * np.arange(self.horizon + 1) - self.horizon) / math.sqrt(self.horizon)

    @property
    def label(self) -> str:
        return f"Overlap({self.horizon}{', coin' if self._coin else ''})"

    @property
    def beta_is_exact(self) -> bool:
        return not self._coin or self.horizon == 1

    @property
    def window(self) -> int:
        return self.horizon

    @property
    def spectral(self) -> float | None:
        return 0.0 if self.horizon == 1 else None

    # The chain is that of the last ``horizon`` increments. It forgets its start all at once.
    reversible = property(lambda self: self.horizon == 1)
    eigenvalue = 0.0
    mixing_time = property(lambda self: self.horizon)

    def _beta(self, lags: Integers) -> Floats:
        return (lags < self.horizon).astype(float)

    def simulate(
        self, n: int, reps: int, rng: np.random.Generator, loss: Loss, scratch: Scratch
    ) -> Paths:
        noise, span = Noise(rng), n + self.horizon - 1
        if self._coin:
            bits = noise.words((reps + 1) * span // 64 + 1, scratch).view(np.uint8)
            heads = scratch.array("heads", (reps, n), np.min_scalar_type(self.horizon))
            count_heads(bits, self.horizon, heads, scratch)
            return Paths(loss.look_up(self._levels, heads, scratch))
        together = max(1, RUN_VALUES // span)

        def fill(out: NDArray[Any], threshold: float) -> None:
            for batch in batches(out, span, together):
                increments = noise.normal(
                    scratch.array("shocks", (len(batch), span)), together * span
                )
                _slide(increments, 1 / math.sqrt(self.horizon), batch, threshold)

        return Paths(loss.filled(fill, (reps, n), scratch))

    def moments(self, loss: Loss) -> Moments:
        h = self.horizon
        if not self._coin:
            return Moments(loss.under_normal()[0], loss.gaussian_tau(1 - np.arange(1, h) / h))
        # Two windows that share j coins have covariance Var E[loss | those j coins].
        given, laws = loss(self._levels), _coin_laws(h)
        if given.min() == given.max():
            return Moments(float(given[0]), 1.0)
        risk = float(given @ (law := next(laws)))
        given -= risk
        variance, covariance = float(given**2 @ law), 0.0
        for law in laws:
            given = (given[:-1] + given[1:]) / 2
            covariance += float(given**2 @ law)
        return Moments(risk, 1 + 2 * covariance / variance if variance else 1.0)

    def value_law(self) -> ValueLaw:
        heads = next(_coin_laws(self.horizon))
        of_coins = functools.partial(discrete_quantile, self._levels, heads)
        return ValueLaw(0.0, 1.0, float(self.horizon), of_coins if self._coin else normal_quantile)

    def gaussian_covariances(self, n: int) -> Floats | None:
        return None if self._coin else np.maximum(1 - np.arange(n) / self.horizon, 0)

    def chains(self, loss: Loss) -> Iterator[LossChain]:
        if self._coin and np.isin(losses := loss(self._levels), (0, 1)).all():
            yield from coin_window_chains(self.horizon, losses)
        elif self.horizon == 1 and isinstance(loss, Above):
            yield from gaussian_ar1_chains(0.0, loss.threshold)


def _coin_laws(coins: int) -> Iterator[Floats]:
    """The laws of the number of heads among ``coins``, ``coins - 1``, ..., 1 fair coins."""
    log_factorials = gammaln(np.arange(1, coins + 2))
    for count in range(coins, 0, -1):
        logs = -log_factorials[: count + 1] - log_factorials[count::-1]
        law = np.exp(logs - logs.max())
        yield law / law.sum()


@kernel
def _slide(increments: Floats, scale: float, out: NDArray[Any], threshold: float) -> None:
    reps, n = out.shape
    lead = increments.shape[1] - n
    for first in range(0, reps, WIDTH):
        total = lanes.full(0.0)
        for start in range(0, lead, WIDTH):
            block = lanes.read(increments, first, start)
            for t in range(min(WIDTH, lead - start)):
                total = total + block[t]
        for start in range(0, n, WIDTH):
            leaving = lanes.read(increments, first, start)
            block = lanes.read(increments, first, start + lead)
            for t in range(0, WIDTH, 2):  # two steps for each addition that the next must wait for
                change = block[t] - leaving[t] + block[t + 1]
                block[t], block[t + 1] = scale * (total + block[t]), scale * (total + change)
                total = total + (change - leaving[t + 1])
            lanes.write(block, threshold, out, first, start)
