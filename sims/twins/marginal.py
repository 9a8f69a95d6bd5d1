"""The law of a series' values, and losses that give a process that law."""

import functools
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from ...generators.checks import Floats
from ...generators.loss import Above, Steps
from ...generators.processes.base import BaseProcess
from ...generators.processes.regime import Regime
from ...generators.source import Losses

_SLICES = 40


class Marginal:
    """The sorted ``losses``, cut into slices that are each replaced by their mean.

    That keeps the mean. A series with few distinct values keeps them all; otherwise the cuts are
    evenly spaced in normal scores, so the slices are thinnest in the tails.
    """

    def __init__(self, losses: Floats) -> None:
        self.losses, self.ordered, n = losses, np.sort(losses), len(losses)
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
