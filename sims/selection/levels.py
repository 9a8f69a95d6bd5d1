"""The level at which each of many correlated intervals is taken, so that all hold at once.

The slowest cosine coefficients of a stationary series are nearly independent and normal, and are
correlated between series as their means are. So the t statistic of a series is, in law, the angle
between its coefficients and a random direction. Turning that direction gives the joint law of all
the t statistics, and so of the largest, at a cost that does not grow with the rows.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...generators.checks import Floats
from ...generators.numerics.jit import kernel
from .. import estimators
from ..summary import Summary

MOST_CANDIDATES = 2000
ROTATIONS = 4096
_TILE = 128  # rotations at a time, so that the work stays in cache

LEAST_COSINES, MOST_COSINES = 4, 64
_TAUS = 4  # the times tau that there are rows for each cosine

_LEAST_HITS = 8
"""A level that fewer rotations than this would reach is left to Bonferroni's rule."""


class Family(NamedTuple):
    """``size`` comparisons, and the least of their p-values in each rotation."""

    size: int
    least: Floats | None = None

    def levels(self, deltas: Floats) -> Floats:
        """For each delta, the level at which any of the intervals misses with that probability.

        >>> Family(10).levels(np.array([0.05]))
        array([0.005])
        """
        shared = deltas / max(self.size, 1)
        if self.least is None:
            return shared
        resolved = deltas * len(self.least) >= _LEAST_HITS
        return np.where(resolved, np.quantile(self.least, deltas).clip(shared, deltas), shared)


class Rotations:
    """Random turns of the slow cosines of ``paths``, whose memory is at least ``memory`` rows."""

    def __init__(self, paths: Floats, memory: float, seed: int) -> None:
        from scipy import fft

        summary, n = Summary(paths), paths.shape[1]
        taus = estimators.geyer_tau(summary)[summary.sd > 0]
        tau = max(memory, float(np.median(taus))) if len(taus) else memory
        cosines = min(int(n / (_TAUS * tau)), estimators.cosine_count(n), MOST_COSINES)
        self.degrees = max(cosines, LEAST_COSINES)
        # One cosine more stands in for the error of the mean, which is not seen.
        kept = slice(1, self.degrees + 2)
        slow = np.array([fft.dct(path, norm="ortho")[kept].copy() for path in summary.standard])
        self.points = slow * (summary.sd / (summary.sd.max() or 1))[:, None]
        directions = np.random.default_rng(seed).standard_normal((slow.shape[1], ROTATIONS))
        self.directions = directions / np.linalg.norm(directions, axis=0)

    def _shadows(self) -> Iterator[Floats]:
        """How far each path's point lies along each direction, for a tile of those at a time."""
        return (self.points @ tile for tile in np.hsplit(self.directions, ROTATIONS // _TILE))

    def singly(self) -> Family:
        """The means of the paths."""
        weights = _inverse(np.linalg.norm(self.points, axis=1))
        longest = [np.abs(tile * weights[:, None]).max(axis=0) for tile in self._shadows()]
        return self._family(len(weights), np.concatenate(longest))

    def in_pairs(self) -> Family:
        """The differences between the means of any two paths."""
        from scipy.spatial.distance import pdist

        weights = _inverse(pdist(self.points))
        widest = [_widest_pair(tile, weights) for tile in self._shadows()]
        return self._family(math.comb(len(self.points), 2), np.concatenate(widest))

    def _family(self, count: int, cosine: Floats) -> Family:
        """The two-sided p-value of Student's t, from the cosine of its angle."""
        from scipy.special import betainc

        if self.points.shape[1] <= self.degrees:  # too few rows to have so many cosines
            return Family(count)
        return Family(count, betainc(self.degrees / 2, 0.5, (1 - cosine**2).clip(0)))


def _inverse(lengths: Floats) -> Floats:
    """A path that never varies, such as the difference between two copies, has no weight."""
    weights: Floats = np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)
    return weights


@kernel
def _widest_pair(shadows: Floats, weights: Floats) -> Floats:
    """For each column, the largest weighted distance of two rows. Pairs are in pdist's order."""
    count, turns = shadows.shape
    widest, pair = np.zeros(turns), 0
    for first in range(count):
        for second in range(first + 1, count):
            one, other, weight = shadows[first], shadows[second], weights[pair]
            for turn in range(turns):
                widest[turn] = max(widest[turn], abs(one[turn] - other[turn]) * weight)
            pair += 1
    return widest
