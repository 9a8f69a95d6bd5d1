"""The twins that are fitted by counting or by moments. Each family yields ever richer fits."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...generators.checks import InputError
from ...generators.processes.ar import AR
from ...generators.processes.overlap import Overlap
from ...generators.processes.regime import Regime
from ...generators.source import Losses
from ..estimators.memory import autocorrelations
from ..summary import Summary
from .marginal import Marginal

_ORDERS = (1, 2, 6, 12)
_ROWS_A_PARAMETER = 20
_APART = 20.0  # standard deviations between the states of a chain whose state is seen


class Fit(NamedTuple):
    description: str
    stream: Losses


def autoregressions(marginal: Marginal) -> Iterator[Fit]:
    """Thresholded Gaussian autoregressions whose losses have the series' first autocorrelations.

    Each autocorrelation is traced back through the thresholds, and Yule-Walker does the rest.
    """
    seen = autocorrelations(Summary(marginal.losses[None]), max(_ORDERS))[0]
    grid = 0.9999 * np.sin(np.linspace(-np.pi / 2, np.pi / 2, 2001))
    after = np.maximum.accumulate(marginal.of_normal.gaussian_correlation(grid))
    # Rare losses are almost uncorrelated however negative the correlation behind them.
    least = after[0] if after[0] < -0.1 else 0
    hidden = np.interp(np.maximum(seen, least), after, grid)
    hidden[0] = 1
    for order in _ORDERS:
        if order > 1 and order * _ROWS_A_PARAMETER > len(marginal.losses):
            return
        lags = np.arange(order)
        try:
            phi = np.linalg.solve(hidden[abs(lags - lags[:, None])], hidden[1 : order + 1])
            process = AR(phi.tolist())
        except (InputError, np.linalg.LinAlgError):  # no process has these correlations
            return
        which = f"AR(1), phi = {phi[0]:.3f}" if order == 1 else f"AR of order {order}"
        yield Fit(f"thresholded {which}", marginal.on_gaussian(process))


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
