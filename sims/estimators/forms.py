"""Estimates of the long-run variance that are fixed quadratic forms in the centred path."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from ...generators.checks import Floats
from ..summary import Summary
from . import memory
from .kernels import KERNELS, kernel_tau, without_rounding


class Form(ABC):
    """An estimate y' A y / n of the long-run variance, where y is the path less its mean."""

    @abstractmethod
    def tau(self, summary: Summary) -> Floats | float:
        """The estimate on each path, over the path's variance."""

    @abstractmethod
    def matrix(self, n: int) -> Floats:
        """A, for paths of n rows."""


def centred(matrix: Floats) -> Floats:
    """Change a form's matrix, in place, to give the same estimate from a path with any mean."""
    means = matrix.mean(axis=0)
    matrix -= means
    matrix -= (means - means.mean())[:, None]
    return matrix


@dataclass(frozen=True)
class Rows(Form):
    """The variance with divisor n - 1."""

    def tau(self, summary: Summary) -> float:
        return summary.n / max(summary.n - 1, 1)

    def matrix(self, n: int) -> Floats:
        return np.eye(n) * n / max(n - 1, 1)


@dataclass(frozen=True)
class Cosines(Form):
    count: int

    def tau(self, summary: Summary) -> Floats:
        return memory.cosine_tau(summary, self.count)

    def matrix(self, n: int) -> Floats:
        waves = np.cos(np.pi / n * np.outer(np.arange(n) + 0.5, np.arange(1, self.count + 1)))
        return np.asarray(waves @ waves.T * (2 / self.count))


@dataclass(frozen=True)
class Batches(Form):
    batches: int

    def tau(self, summary: Summary) -> Floats:
        return memory.batch_means_tau(summary, self.batches)

    def matrix(self, n: int) -> Floats:
        count = memory.batch_count(n, self.batches)
        length = n // count
        batch = np.arange(n) // length
        contrasts = ((batch == batch[:, None]) - 1 / count) * np.outer(batch < count, batch < count)
        return np.asarray(contrasts * n / (length * max(count - 1, 1)))


@dataclass(frozen=True)
class OverlappingBatches(Form):
    length: int

    def tau(self, summary: Summary) -> Floats:
        return memory.overlapping_tau(summary, self.length)

    def matrix(self, n: int) -> Floats:
        row, spare = np.arange(n), n - self.length
        first, last = np.maximum(row - self.length + 1, 0), np.minimum(row, spare)
        in_common = (np.minimum.outer(last, last) - np.maximum.outer(first, first) + 1).clip(0)
        return np.asarray(in_common * (n**2 / (self.length * max(spare, 1) * (spare + 1))))


@dataclass(frozen=True)
class LagWindow(Form):
    kernel: str
    bandwidth: float

    def tau(self, summary: Summary) -> Floats:
        return kernel_tau(summary, self.kernel, self.bandwidth)

    def matrix(self, n: int) -> Floats:
        from scipy.linalg import toeplitz

        return np.asarray(toeplitz(KERNELS[self.kernel].weights(self.bandwidth, n)))


@dataclass(frozen=True)
class Lugsail(Form):
    """The ``wide`` window, less ``share`` of the ``narrow`` one, over 1 - ``share``."""

    wide: LagWindow
    narrow: LagWindow
    share: float

    def tau(self, summary: Summary) -> Floats:
        return without_rounding(self._joined(self.wide.tau(summary), self.narrow.tau(summary)))

    def matrix(self, n: int) -> Floats:
        return self._joined(self.wide.matrix(n), self.narrow.matrix(n))

    def _joined(self, wide: Floats, narrow: Floats) -> Floats:
        return (wide - self.share * narrow) / (1 - self.share)
