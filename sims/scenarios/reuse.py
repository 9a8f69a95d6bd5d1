"""Choosing on the rows that are then reported, and the two ways out: nesting and cross-fitting."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...generators.checks import Floats, InputError, listed, number, unknown, whole
from ...generators.numerics.scratch import Scratch
from ...generators.processes.base import BaseProcess
from ...generators.processes.overlap import Overlap
from ...generators.source import Draw, Source
from ..splitters.folds import Splitter
from .folding import Folding, Folds
from .linear import MAX_FEATURES, Classifier, Sample, effects_of
from .parts import check_gaussian, departures, joint_beta
from .validation import REPORTED, in_pieces, reported

STEPS = ("scaling", "coordinates", "tuning")
MAX_TRAIN = 10**6


@dataclass(frozen=True)
class Reuse(Source):
    """A scenario for ``coverage``, in which the reported rows also help to finish the model.

    A linear classifier is fitted, and then finished by three steps on later rows: "scaling"
    standardises the features, "coordinates" ranks them by what they add to the margin, and "tuning"
    picks how many to keep. The truth is its risk on a fresh row. The result has the measures
    "reported loss", "true risk" and "optimism".

    Parameters
    ----------
    reused : sequence of str, default ("coordinates", "tuning")
        The steps that see all the n rows that are reported. It may be empty.
    splitter : splitter, optional
        With one, the other steps see the training rows of each of its splits (cross-fitting). By
        default they see a block of ``train`` rows before the reported ones (a nested split).
    process : AR or Overlap, default Overlap(5)
        The Gaussian process of each feature, and of the noise.
    features : int, default 200
        The number of features, at most 10,000.
    informative : int, default 5
        How many of them bear on the outcome.
    signal : float, default 0.6
        The correlation of their sum with the outcome, whose sign is the label. It is from 0 to 1.
    keep : sequence of int, default (5, 10, 20, 40, 80)
        The numbers of features that tuning tries. None may exceed ``features``.
    train : int, default 200
        The rows to fit the weights on, from 2 to 10^6.
    gap : int, optional
        The rows dropped between blocks. By default these are all that overlap. An ``AR`` with
        memory needs it given.

    Examples
    --------
    >>> import mixcover as mc
    >>> result = mc.coverage(mc.Reuse(), "naive", n=100, reps=30)
    >>> result.measure_mean.sel(measure="optimism").item() > 0.1
    True
    """

    kind = "reuse"
    measures = REPORTED
    reused: Sequence[str] = ("coordinates", "tuning")
    splitter: Splitter | None = None
    process: BaseProcess = Overlap(5)  # noqa: RUF009
    features: int = 200
    informative: int = 5
    signal: float = 0.6
    keep: Sequence[int] = (5, 10, 20, 40, 80)
    train: int = 200
    gap: int | None = None

    def __post_init__(self) -> None:
        check_gaussian("process", self.process)
        features = whole("features", self.features, 1, MAX_FEATURES)
        reused, keep = listed(self.reused), listed(self.keep)
        for step in reused:
            if step not in STEPS:
                raise unknown("reused step", step, STEPS)
        if not keep:
            raise InputError("keep is empty: list the numbers of features to try")
        if self.gap is None and self.process.window is None:
            raise InputError(f"no rows of {self.process.label} are independent, so give a gap")
        vars(self).update(
            reused=tuple(step for step in STEPS if step in reused),
            features=features,
            informative=whole("informative", self.informative, 1, features),
            signal=number("signal", self.signal, 0, 1),
            keep=tuple(sorted({whole("keep, at most features,", k, 1, features) for k in keep})),
            train=whole("train", self.train, 2, MAX_TRAIN),
            gap=None if self.gap is None else whole("gap", self.gap, 0, MAX_TRAIN),
        )
        if (features + 1) * 2 * self._lead > 10**8:
            raise InputError("features times (train + gap) is over the limit of 50 million")
        _ = self._folding  # a bad splitter is refused now

    @functools.cached_property
    def _folding(self) -> Folding | None:
        return None if self.splitter is None else Folding(self.splitter)

    @property
    def _lead(self) -> int:
        """The rows of the training block and its gap."""
        return self.train + ((self.process.window or 1) - 1 if self.gap is None else self.gap)

    @property
    def label(self) -> str:
        design = "nested" if not self.reused else "holdout"
        if self._folding is not None:
            design = f"cross-fitted by {self._folding.label}"
        more = departures(self, "reused", "splitter")
        return f"{design}, reusing {' + '.join(self.reused) or 'nothing'}{more}"

    @property
    def width(self) -> int:
        return 2 * self.features

    def facts(self) -> dict[str, Any]:
        """What the reported rows choose among, if that is a finite set fixed before them."""
        count = len(self.keep) if "tuning" in self.reused else 1
        if "coordinates" in self.reused:
            count = sum(math.comb(self.features, k) for k in self.keep)
        if self.splitter is not None or "scaling" in self.reused or count > 10**100:
            return {}
        beta = joint_beta([(self.process.beta, self.features + 1)])
        known = {"window": self.process.window, "spectral": self.process.spectral}
        return {"beta": beta, "candidates": count, "gap": self._lead - self.train, **known}

    def draw(self, n: int, reps: int, rng: np.random.Generator, scratch: Scratch) -> Draw:
        folds = self._nested(n) if self._folding is None else self._folding(n)
        piece = functools.partial(self._piece, folds, rng, scratch)
        return in_pieces(piece, reps, self.features * (self._lead + sum(folds.training.shape)))

    def _piece(self, folds: Folds, rng: np.random.Generator, scratch: Scratch, reps: int) -> Draw:
        lead, splits = self._lead, len(folds.tests)
        averages = np.zeros((lead + folds.rows, splits + 2))  # each split, all reported, training
        averages[lead:, :splits] = folds.training
        averages[lead + folds.reported, -2] = 1 / len(folds.reported)
        averages[: self.train, -1] = 1 / self.train
        effects = effects_of(self.features, self.informative, self.signal)
        sample = Sample.of(self.process, self.process, effects, (reps, len(averages)), rng, scratch)
        moments = sample.moments(averages)
        losses, risks = [], []
        for split, test in enumerate(folds.tests):
            scaling, coordinates, tuning = (-2 if s in self.reused else split for s in STEPS)
            full = Classifier.fit(moments.at(-1), moments.at(scaling))
            gains = full.weights * moments.at(coordinates).agreement(full.centres)
            final, wrong = self._tuned(full, gains, sample, averages[:, tuning])
            losses.append(wrong[:, lead + test])
            risks.append(final.risk(effects))
        return reported(folds.pooled(losses), folds.shares @ np.array(risks))

    def _nested(self, n: int) -> Folds:
        """One split: tune on ``train`` rows, and after the gap report on n."""
        rows = np.arange(self._lead + n)
        training = (rows[:, None] < self.train) / self.train
        return Folds(training, [rows[-n:]], rows[-n:], np.ones_like(rows))

    def _tuned(
        self, full: Classifier, gains: Floats, sample: Sample, tuning: Floats
    ) -> tuple[Classifier, Floats]:
        """Keep the features of highest gain: as few as err least on the ``tuning`` rows.

        Returns that classifier, and its losses on every row.
        """
        ranks = np.argsort(-gains, axis=1, kind="stable").argsort(axis=1)
        weights = full.weights[:, None] * (ranks[:, None] < np.array(self.keep)[:, None])
        offsets = weights @ full.centres[:, :, None]
        wrong = (weights @ sample.features > offsets) != (sample.outcome[:, None] > 0)
        best = np.arange(len(wrong)), (wrong & (tuning > 0)).sum(axis=2).argmin(axis=1)
        return Classifier(weights[best], full.centres), wrong[best]
