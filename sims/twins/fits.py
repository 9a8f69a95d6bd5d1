"""The law of a series' values, and ever richer twins that are fitted by counting or by moments."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from ...generators.checks import Floats, InputError, Integers
from ...generators.loss import Above, Steps
from ...generators.numerics.autoregression import MAX_ORDER
from ...generators.processes.ar import AR
from ...generators.processes.base import BaseProcess
from ...generators.processes.overlap import Overlap
from ...generators.processes.regime import Regime
from ...generators.source import Losses
from ..estimators.memory import autocorrelations
from ..summary import Summary

_SLICES = 40
_ORDERS = (1, 2, 6, 12)
_ROWS_A_PARAMETER = 20
_APART = 20.0  # standard deviations between the states of a chain whose state is seen


class Fit(NamedTuple):
    description: str
    stream: Losses


def rounded(values: Any, digits: int) -> Floats:
    """Fitted parameters, to so many significant digits.

    A twin's random stream is keyed by its parameters, whose last digits depend on the CPU.
    """
    return np.array([float(f"{value:.{digits}g}") for value in values])


class Marginal:
    """The sorted ``losses``, cut into slices that are each replaced by their mean.

    That keeps the mean. A series with few distinct values keeps them all; otherwise the cuts are
    evenly spaced in normal scores, so the slices are thinnest in the tails.
    """

    def __init__(self, losses: Floats) -> None:
        self.losses, self.ordered, n = losses, np.sort(losses), len(losses)
        self.summary = Summary(losses[None])
        cuts = 1 + np.flatnonzero(np.diff(self.ordered))
        if len(cuts) > _SLICES:
            ranks = np.rint(n * ndtr(np.linspace(1, -1, _SLICES) * ndtri(1 / n))).astype(int)
            first, after = self._ties(self.ordered[ranks])
            cuts = np.setdiff1d([*first, *after[after - first > n / _SLICES]], [0, n])
        sizes = np.diff(cuts, prepend=0, append=n)
        self.levels = (np.add.reduceat(self.ordered, [0, *cuts]) / sizes).clip(0, 1)
        self.below = cuts / n
        self.binary = self.levels.tolist() == [0, 1]

    def _ties(self, values: Floats) -> tuple[Any, Any]:
        return self.ordered.searchsorted(values), self.ordered.searchsorted(values, "right")

    def ranks(self, among_ties: Floats | float = 0.5) -> Floats:
        """Each row's share of smaller rows, counting this share of those equal to it."""
        first, after = self._ties(self.losses)
        ranks: Floats = (first + 0.5 + among_ties * (after - first - 1)) / len(self.losses)
        return ranks

    @functools.cached_property
    def of_normal(self) -> Steps:
        """The loss that gives a standard normal value this law."""
        return Steps(ndtri(self.below).tolist(), self.levels.tolist())

    @functools.cached_property
    def correlations(self) -> tuple[Floats, Floats]:
        """A table of the correlations of two normal values, and those of their losses."""
        grid = 0.9999 * np.sin(np.linspace(-np.pi / 2, np.pi / 2, 2001))
        return grid, np.maximum.accumulate(self.of_normal.gaussian_correlation(grid))

    def on_gaussian(self, process: BaseProcess) -> Losses:
        steps = self.of_normal
        return Losses(process, Above(steps.thresholds[0]) if self.binary else steps)

    def on_regimes(self, transition: Floats, means: Floats, sds: Floats) -> Losses:
        """Gaussian regimes, cut at the quantiles of their mixture."""
        process = Regime(transition.tolist(), means=means.tolist(), sds=sds.tolist())
        grid = np.sort((means + sds * np.linspace(-7, 7, 4001)[:, None]).ravel())
        shares = ndtr((grid[:, None] - means) / sds) @ process.chain.stationary
        thresholds = np.interp(self.below, shares, grid)
        return Losses(process, Steps(thresholds.tolist(), self.levels.tolist()))


def autoregressions(marginal: Marginal) -> Iterator[Fit]:
    """Thresholded Gaussian autoregressions whose losses have the series' first autocorrelations."""
    for order in _ORDERS:
        if order > 1 and order * _ROWS_A_PARAMETER > len(marginal.losses):
            return
        if not (process := _yule_walker(marginal, np.arange(1, order + 1))):
            return
        which = f"AR(1), phi = {process.phi:.3f}" if order == 1 else f"AR of order {order}"
        yield Fit(f"thresholded {which}", marginal.on_gaussian(process))


def seasonal_autoregressions(marginal: Marginal, period: int) -> Iterator[Fit]:
    """The same on the lag ``period``: alone, and then times an autoregression of order 1 or 2."""
    for order in range(min(3, MAX_ORDER + 1 - period)):
        near = np.arange(order + 1)
        lags = np.union1d(near[1:], period + near)
        if process := _yule_walker(marginal, lags):
            which = f"lags {', '.join(map(str, lags))}" if order else f"lag {period}"
            yield Fit(f"thresholded AR on {which}", marginal.on_gaussian(process))


def _yule_walker(marginal: Marginal, lags: Integers) -> AR | None:
    """From the series' autocorrelations, each traced back through the thresholds."""
    seen = autocorrelations(marginal.summary, int(lags[-1]))[0]
    before, after = marginal.correlations
    # Rare losses are almost uncorrelated however negative the correlation behind them.
    least = after[0] if after[0] < -0.1 else 0
    hidden, phi = np.interp(np.maximum(seen, least), after, before), np.zeros(lags[-1])
    hidden[0] = 1
    try:
        phi[lags - 1] = np.linalg.solve(hidden[abs(lags - lags[:, None])], hidden[lags])
        return AR(phi.round(7).tolist())
    except (InputError, np.linalg.LinAlgError):  # no process has these correlations
        return None


def overlapping_windows(marginal: Marginal, horizon: int) -> Iterator[Fit]:
    """Thresholded sums of ``horizon`` independent increments: no memory but the overlap."""
    yield Fit(f"overlapping windows of {horizon:,}", marginal.on_gaussian(Overlap(horizon)))


def markov_chains(marginal: Marginal) -> Iterator[Fit]:
    """Chains on the last few 0/1 losses, or on the bin of the last loss.

    The series is read as a circle, so the chain is irreducible and has the series' frequencies.
    """
    for bins, order in ((2, 1), (2, 3)) if marginal.binary else ((4, 1), (12, 1)):
        binned = (marginal.losses if marginal.binary else marginal.ranks() * bins).astype(int)
        history = sum(np.roll(binned, lag) * bins**lag for lag in range(order))
        codes, states = np.unique(history, return_inverse=True)
        count = len(codes)
        if count > 4 and count * _ROWS_A_PARAMETER > len(states):
            return
        moves = np.bincount(states * count + np.roll(states, -1), minlength=count**2)
        transition = moves.reshape(count, count) / np.bincount(states)[:, None]
        if marginal.binary:
            chain = Regime(transition.tolist(), loss_rates=(codes % 2).tolist())
            yield Fit(f"Markov chain of order {order}", Losses(chain))
        else:
            stream = marginal.on_regimes(transition, _APART * np.arange(count), np.ones(count))
            yield Fit(f"Markov chain on {count} bins", stream)
