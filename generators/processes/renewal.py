"""A renewal process with heavy-tailed durations, which mixes at a polynomial rate."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import gamma, poch

from ..checks import Floats, Integers, number
from ..loss import Loss
from ..numerics import lanes
from ..numerics.jit import kernel
from ..numerics.lanes import WIDTH
from ..numerics.noise import Noise
from ..numerics.scratch import Scratch
from .base import BaseProcess, Moments, Paths, ValueLaw, spelled, uniform_law

MIN_SHAPE, MAX_SHAPE = 1.1, 15.0
_NEAR = 1024  # lags that are computed one by one
_PER_OCTAVE = 256  # lags that are computed beyond those


@dataclass(frozen=True)
class Renewal(BaseProcess):
    """Uniform losses on [0, 1] that are each held for a heavy-tailed time, and so mix slowly.

    A value is held for a duration T with ``P(T > k) = 1 / C(k + shape, k)``, where C is the
    binomial coefficient. Every loss has the autocorrelation ``1 / C(k + shape - 1, k)``, and
    beta(a) falls as ``a ** (1 - shape)``. That beta is of the value together with the time left to
    hold it, so it is an upper bound.

    Parameters
    ----------
    shape : float, default 3.0
        The tail index of the durations, from 1.1 to 15. At 2 or less, tau is infinite.

    Examples
    --------
    >>> import mixcover as mc
    >>> round(mc.Renewal(3).beta(10), 5)
    0.02369
    """

    kind = "renewal"
    values_are_losses = True
    shape: float = 3.0

    def __post_init__(self) -> None:
        self._settle(shape=number("shape", self.shape, MIN_SHAPE, MAX_SHAPE))

    @property
    def label(self) -> str:
        return f"Renewal({spelled(self.shape)})"

    @property
    def remarks(self) -> tuple[str, ...]:
        return (
            () if self.shape > 2 else ("the memory is long: at shape 2 or less, tau is infinite",)
        )

    def _beta(self, lags: Integers) -> Floats:
        known, values = _beta_table(self.shape)
        return values[known.searchsorted(lags, side="right") - 1]

    def simulate(
        self, n: int, reps: int, rng: np.random.Generator, loss: Loss, scratch: Scratch
    ) -> Paths:
        draws = Noise(rng).uniform(scratch.array("shocks", (reps, 2 * (n + 1))))
        # The first mark's age is geometric, with a ratio of law Beta(1, shape - 1): stationary.
        ending = (1 - draws[:, 0]) ** (1 / (self.shape - 1))
        with np.errstate(all="ignore"):
            ages = np.log1p(-draws[:, n]) / np.log1p(-ending)
        draws[:, 0] = np.floor(np.fmin(ages, 2.0**62))
        _renew(self.shape, draws, values := scratch.array("values", (reps, n)))
        return Paths(loss.apply(values, scratch), values)

    def value_law(self) -> ValueLaw:
        return uniform_law(self.shape / (self.shape - 2) if self.shape > 2 else None)

    def moments(self, loss: Loss) -> Moments:
        risk, variance = loss.under_uniform()
        if not variance:
            return Moments(risk, 1.0)
        return Moments(risk, self.value_law().tau)

    def forecasts(self, paths: Paths, loss: Loss, horizon: int) -> Floats:
        """A mark's chance to last depends on its age. Of the first, only a least age is seen."""
        marks, risk = paths.states, loss.under_uniform()[0]
        rows = np.arange(marks.shape[1])
        first, later = (
            _tail(shape, rows + horizon) / _tail(shape, rows)
            for shape in (self.shape - 1, self.shape)
        )
        born = np.maximum.accumulate(rows * (marks != np.roll(marks, 1, axis=1)), axis=1)
        kept = np.where(born == 0, first, later[rows - born])
        forecasts: Floats = risk + kept * (paths.losses - risk)
        return forecasts


def _tail(shape: float, k: Any) -> Any:
    """1 / C(k + shape, k), which is E p^k for p of law Beta(1, shape)."""
    return gamma(shape + 1) / poch(k + 1.0, shape)


@functools.lru_cache(maxsize=64)
def _beta_table(shape: float) -> tuple[Integers, Floats]:
    """Lags and their beta. It never rises, so each value also bounds the lags after it."""
    octaves = np.arange(1, (62 - np.log2(_NEAR)) * _PER_OCTAVE) / _PER_OCTAVE
    far = (_NEAR * 2**octaves).astype(np.int64)
    values = np.concatenate([_near_beta(shape), _far_beta(shape, far)])
    return np.concatenate([np.arange(1, _NEAR + 1), far]), np.minimum.accumulate(values)


def _near_beta(shape: float) -> Floats:
    """q(a) + sum_{k<a} pi(k) TV(nu_{a-k-1}, pi), at a = 1, 2, ...

    pi is the law of the time left, and nu_j is its law j rows after a renewal. Their difference is
    built from the excess of each row's chance of a renewal over its limit, so tiny values keep
    their digits. The durations are a mixture of geometric ones, so the excess is never negative,
    TV(nu_j, pi) <= q(j + 1), and nu_j - pi changes sign once.
    """
    k = np.arange(5 * _NEAR)
    survival, q = _tail(shape, k), _tail(shape - 1, k[1 : _NEAR + 1])
    pi, ending = survival * (1 - 1 / shape), survival * shape / (k + 1 + shape)
    excess, distance, surplus = np.zeros(_NEAR), q.copy(), np.zeros(len(k))
    for j in range(_NEAR):
        excess[j] = q[j] - np.sum(excess[:j] * survival[j:0:-1])
        surplus = surplus[1:] + excess[j] * ending[: len(surplus) - 1]
        difference = surplus - pi[j + 1 :]
        if difference[-1] < 0:
            distance[j] = np.maximum(difference, 0).sum()
    beta: Floats = q + np.convolve(pi[:_NEAR], distance)[:_NEAR]
    return beta


def _far_beta(shape: float, lags: Integers) -> Floats:
    """With q(j + 1) for each distance, beta is P(K + K' >= a) for two independent times left.

    Either both reach a / 2, or the smaller does not. It is summed in spans, rounded up in each.
    """
    half = (lags + 1) // 2
    both = _tail(shape - 1, half) ** 2
    start = 0
    while (open_ := half > start).any():
        stop = np.minimum(half[open_], 2 * start + 1)
        chance = _tail(shape - 1, start) - _tail(shape - 1, stop)
        both[open_] += 2 * chance * _tail(shape - 1, lags[open_] - stop + 1)
        start = 2 * start + 1
    return np.asarray(both)


@kernel
def _renew(shape: float, draws: Floats, out: Floats) -> None:
    """A mark that has filled k rows fills another with probability k / (k + shape).

    Each row has two uniform draws, n + 1 apart: one decides, and the other is the fresh mark.
    The first row has its mark's age in place of the former.
    """
    reps, n = out.shape
    for first in range(0, reps, WIDTH):
        born, mark = 0 - lanes.read(draws, first, 0)[0], lanes.read(draws, first, n + 1)[0]
        for path in range(first, min(first + WIDTH, reps)):
            row = draws[path, :n]
            for t in range(n):  # a mark is kept if it was born before this row
                row[t] = t - np.floor(shape * row[t] / (1 - row[t]))
            row[0] = math.inf
        for start in range(0, n, WIDTH):
            before, block = lanes.read(draws, first, start), lanes.read(draws, first, n + 1 + start)
            for k in range(0, WIDTH, 2):  # two steps for each comparison that the next waits for
                now, keep = start + k, born < before[k]
                if_kept = lanes.where(born < before[k + 1], born, now + 1)
                born = lanes.where(keep, if_kept, lanes.where(now < before[k + 1], now, now + 1))
                block[k] = mark = lanes.where(keep, mark, block[k])
                block[k + 1] = mark = lanes.where(born < now + 1, mark, block[k + 1])
            lanes.write(block, math.nan, out, first, start)
