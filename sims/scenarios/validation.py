"""Cross-validation of a fitted classifier: how optimistic a split is, and what no split shows."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...generators.checks import Floats, InputError, number, whole
from ...generators.numerics.scratch import Scratch
from ...generators.processes.ar import AR
from ...generators.processes.base import BaseProcess
from ...generators.processes.overlap import Overlap
from ...generators.source import Draw, Source
from ..splitters.folds import Splitter
from .folding import Folding, Folds, ShuffledKFold
from .linear import MAX_FEATURES, Classifier, Sample, effects_of
from .parts import check_gaussian, departures

REPORTED: tuple[str, ...] = ("reported loss", "true risk", "optimism")
_PIECE = 2**20


def reported(losses: Floats, risk: Floats, **more: Floats) -> Draw:
    """A draw with the measures ``REPORTED``."""
    mean = losses.mean(axis=1)
    measures = dict(zip(REPORTED, (mean, risk, risk - mean), strict=True))
    return Draw(losses, risk, measures=measures | more)


def in_pieces(draw: Callable[[int], Draw], reps: int, values: int) -> Draw:
    """A chunk from a few replicates at a time: each holds ``values``, which n does not limit."""
    step = max(1, _PIECE // values)
    pieces = [draw(min(step, reps - first)) for first in range(0, reps, step)]
    measures = {k: np.concatenate([p.measures[k] for p in pieces]) for k in pieces[0].measures}
    losses = np.concatenate([p.values for p in pieces])
    return Draw(losses, measures["true risk"], measures=measures)


@dataclass(frozen=True)
class Splits(Source):
    """A scenario for ``coverage``: the out-of-fold losses of a linear classifier.

    The label is the sign of an outcome, which mixes the first feature with noise. The truth is the
    risk of the folds' classifiers on a fresh row, weighted as their losses are. The result has the
    measures "reported loss", "true risk" and "optimism".

    Parameters
    ----------
    splitter : splitter
        Any object with scikit-learn's ``split`` method that needs no labels or groups.
    process : AR or Overlap, default AR(0.95)
        The Gaussian process of which each feature is an independent copy.
    noise : AR or Overlap, default Overlap(20)
        The Gaussian process of the noise. With ``Overlap(h)``, labels under h rows apart overlap.
    features : int, default 20
        The number of features, at most 10,000.
    signal : float, default 0.3
        The correlation of the first feature with the outcome, from 0 to 1.

    Examples
    --------
    Shuffled folds report too low a loss when the labels overlap.

    >>> import mixcover as mc
    >>> result = mc.coverage(mc.Splits(mc.ShuffledKFold()), "naive", n=200, reps=50)
    >>> result.measure_mean.sel(measure="optimism").item() > 0.1
    True
    """

    kind = "splits"
    measures = REPORTED
    splitter: Splitter
    process: BaseProcess = AR(0.95)  # noqa: RUF009
    noise: BaseProcess = Overlap(20)  # noqa: RUF009
    features: int = 20
    signal: float = 0.3

    def __post_init__(self) -> None:
        check_gaussian("process", self.process)
        check_gaussian("noise", self.noise)
        vars(self).update(
            features=whole("features", self.features, 1, MAX_FEATURES),
            signal=number("signal", self.signal, 0, 1),
        )
        _ = self._folding  # a bad splitter is refused now

    @functools.cached_property
    def _folding(self) -> Folding:
        return Folding(self.splitter)

    @property
    def label(self) -> str:
        return self._folding.label + departures(self, "splitter")

    @property
    def randomness(self) -> object:
        return {"process": self.process, "noise": self.noise}

    @property
    def width(self) -> int:
        return 2 * self.features

    def facts(self) -> dict[str, Any]:
        """None: each fold's classifier is fitted on rows that other folds are tested on."""
        return {}

    def draw(self, n: int, reps: int, rng: np.random.Generator, scratch: Scratch) -> Draw:
        folds = self._folding(n)
        piece = functools.partial(self._piece, folds, rng, scratch)
        return in_pieces(piece, reps, self.features * sum(folds.training.shape))

    def _piece(self, folds: Folds, rng: np.random.Generator, scratch: Scratch, reps: int) -> Draw:
        effects = effects_of(self.features, 1, self.signal)
        sample = Sample.of(self.process, self.noise, effects, (reps, folds.rows), rng, scratch)
        return reported(*_cross_validate(sample, folds))


def _cross_validate(sample: Sample, folds: Folds) -> tuple[Floats, Floats]:
    """The reported losses, and their true risk."""
    moments = sample.moments(folds.training)
    fitted = Classifier.fit(moments, moments)
    losses = [
        Classifier(weights, centres).errors(sample, test)
        for weights, centres, test in zip(*fitted, folds.tests, strict=True)
    ]
    return folds.pooled(losses), folds.shares @ fitted.risk(sample.effects)


@dataclass(frozen=True)
class Leakage(Splits):
    """The scenario ``Splits`` with one more feature, which is recorded after the outcome is known.

    Until it is recorded the feature is noise, as it is whenever a prediction is really made. A
    classifier is also fitted on the whole series. The further measure "out-of-time loss" is its
    loss on n later rows, and "live risk" is its true risk.

    Parameters
    ----------
    splitter : splitter, default ShuffledKFold()
        Any object with scikit-learn's ``split`` method that needs no labels or groups.
    process : AR or Overlap, default AR(0.5)
        The Gaussian process of which each feature is an independent copy.
    noise : AR or Overlap, default AR(0.0)
        The Gaussian process of the noise in the outcome.
    features : int, default 5
        The number of features besides that one, at most 10,000.
    signal : float, default 0.6
        The correlation of the first feature with the outcome, from 0 to 1.
    leak : float, default 0.8
        The correlation of the recorded feature with the outcome, from 0 to 1.
    backfilled : bool, default False
        Whether it has been recorded for the later rows too.

    Examples
    --------
    >>> import mixcover as mc
    >>> found = mc.coverage(mc.Leakage(), "naive", n=500, reps=50).measure_mean
    >>> found.sel(measure=["reported loss", "live risk"]).round(1).values.ravel().tolist()
    [0.2, 0.4]
    """

    kind = "leakage"
    measures = (*REPORTED, "out-of-time loss", "live risk")
    splitter: Splitter = ShuffledKFold()  # noqa: RUF009
    process: BaseProcess = AR(0.5)  # noqa: RUF009
    noise: BaseProcess = AR(0.0)  # noqa: RUF009
    features: int = 5
    signal: float = 0.6
    leak: float = 0.8
    backfilled: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self)["leak"] = number("leak", self.leak, 0, 1)
        if not isinstance(self.backfilled, bool):
            raise InputError(f"backfilled must be true or false, not {self.backfilled!r}")

    @property
    def label(self) -> str:
        coded = "back-filled" if self.backfilled else "late"
        more = departures(self, "splitter", "leak", "backfilled")
        return f"{self._folding.label}, {coded} field ({self.leak:g}){more}"

    @property
    def width(self) -> int:
        return 3 * (self.features + 1)

    @property
    def remarks(self) -> tuple[str, ...]:
        return ("a back-filled field looks good on every split",) if self.backfilled else ()

    def _piece(self, folds: Folds, rng: np.random.Generator, scratch: Scratch, reps: int) -> Draw:
        n, start = len(folds.reported), folds.rows + (self.noise.window or 1) - 1
        effects = effects_of(self.features + 1, 1, self.signal)
        sample = Sample.of(self.process, self.noise, effects, (reps, start + n), rng, scratch)
        coded = slice(None if self.backfilled else folds.rows)
        sample.features[:, -1, coded] *= math.sqrt(1 - self.leak**2)
        sample.features[:, -1, coded] += self.leak * sample.outcome[:, coded]
        past = Sample(sample.features[..., : folds.rows], sample.outcome[:, : folds.rows], effects)
        moments = past.moments(np.full((folds.rows, 1), 1 / folds.rows)).at(0)
        final = Classifier.fit(moments, moments)
        later = {
            "out-of-time loss": final.errors(sample, slice(start, None)).mean(axis=1),
            "live risk": final.risk(effects),
        }
        return reported(*_cross_validate(past, folds), **later)
