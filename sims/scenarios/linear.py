"""A linear classifier on Gaussian features, whose true risk has a closed form.

The features are independent standard normal processes, and the label is the sign of an outcome
with variance 1. Arrays of features are (reps, features, rows).
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import owens_t

from ...generators.checks import Floats
from ...generators.loss import Identity
from ...generators.numerics.scratch import Scratch
from ...generators.processes.base import BaseProcess
from ..bounds.ends import ROUNDING

MAX_FEATURES = 10_000


class Sample(NamedTuple):
    features: Floats
    outcome: Floats
    """(reps, rows)."""
    effects: Floats
    """The correlation of the outcome with each feature."""

    @classmethod
    def of(
        cls,
        process: BaseProcess,
        noise: BaseProcess,
        effects: Floats,
        shape: tuple[int, int],
        rng: np.random.Generator,
        scratch: Scratch,
    ) -> "Sample":
        """``shape`` is (reps, rows)."""
        reps, rows = shape
        outcome = math.sqrt(max(1 - float(effects @ effects), 0)) * noise.sample(rows, reps, rng)
        paths = process.simulate(rows, reps * len(effects), rng, Identity(), scratch)
        features = paths.losses.reshape(reps, len(effects), rows)
        return cls(features, outcome + effects @ features, effects)

    @property
    def labels(self) -> Floats:
        """1 or -1."""
        return np.where(self.outcome > 0, 1.0, -1.0)

    def moments(self, averages: Floats) -> "Averages":
        """Over each set of rows that a column of ``averages`` (rows, sets) averages."""
        labels = self.labels[:, None]
        mean = self.features @ averages
        variance = np.square(self.features) @ averages - mean * mean
        found = mean, variance, (self.features * labels) @ averages, labels @ averages
        return Averages(*(np.moveaxis(values, 2, 0) for values in found))


class Averages(NamedTuple):
    """Means over sets of rows. Each is (sets, reps, features), or one set's (reps, features)."""

    mean: Floats
    variance: Floats
    product: Floats
    """Of feature times label."""
    label: Floats

    def at(self, index: int) -> "Averages":
        return Averages(*(values[index] for values in self))

    def agreement(self, centres: Floats) -> Floats:
        """The mean of label times (feature - centre). Labels that never change give exactly 0."""
        found = self.product - self.label * centres
        return np.where(np.abs(found) > ROUNDING, found, 0.0)


class Classifier(NamedTuple):
    """The sign of the sum of weight * (feature - centre). Both are (..., reps, features)."""

    weights: Floats
    centres: Floats

    @classmethod
    def fit(cls, training: Averages, scaling: Averages) -> "Classifier":
        """Standardise each feature by ``scaling``; its weight is its mean product with labels."""
        return cls(training.agreement(scaling.mean) / scaling.variance, scaling.mean)

    @property
    def offset(self) -> Floats:
        offset: Floats = (self.weights * self.centres).sum(axis=-1)
        return offset

    def errors(self, sample: Sample, rows: np.ndarray | slice) -> Floats:
        """The 0/1 losses on ``rows``."""
        scores = (self.weights[:, None] @ sample.features[:, :, rows])[:, 0]
        wrong: Floats = (scores > self.offset[:, None]) != (sample.outcome[:, rows] > 0)
        return wrong

    def risk(self, effects: Floats) -> Floats:
        """The error rate on a fresh row: 1/2 - 2 T(h, rho / sqrt(1 - rho^2)), with Owen's T.

        The score and the outcome are jointly normal with correlation rho, and h is the offset
        over the score's standard deviation.
        """
        norm = np.maximum(np.linalg.norm(self.weights, axis=-1), 1e-300)
        rho = np.clip(self.weights @ effects / norm, -1, 1)
        risk: Floats = 0.5 - 2 * owens_t(self.offset / norm, np.tan(np.arcsin(rho)))
        return risk


def effects_of(features: int, informative: int, signal: float) -> Floats:
    """Equal effects of the first ``informative`` features, whose sum has correlation ``signal``."""
    return np.where(np.arange(features) < informative, signal / math.sqrt(informative), 0.0)
