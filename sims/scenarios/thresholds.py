"""An infinite class of candidates: every threshold on one feature."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...generators.checks import Floats, InputError, Integers, number
from ...generators.loss import Identity, NormalCdf
from ...generators.numerics.jit import kernel
from ...generators.numerics.scratch import Scratch
from ...generators.processes.andrews import Andrews
from ...generators.processes.base import BaseProcess
from ...generators.processes.refresh import Refresh
from ...generators.processes.renewal import Renewal
from ...generators.source import Draw, Source
from .contest import EVENTS, MEASURES, CandidateClass, Contest, checked_event, sliced
from .parts import departures, is_gaussian

Bools = NDArray[np.bool_]


@dataclass(frozen=True)
class Thresholds(Source):
    """A scenario for ``coverage``, in which a classifier is selected from an infinite class.

    The classifiers are "U > t" for every t in [0, 1], where U is the process made uniform. The
    label is "U > boundary", flipped at random in each row. So the risk of t is
    ``noise + (1 - 2 * noise) * abs(t - boundary)``. Only bounds for an infinite class apply, such
    as "vc" and "rademacher".

    Parameters
    ----------
    process : AR, Overlap, Refresh, Renewal or Andrews
        A bare process with normal or uniform rows, so an ``Overlap`` must be Gaussian.
    noise : float, default 0.2
        The probability that a label is flipped, from 0 to 0.5.
    boundary : float, default 0.5
        The best threshold, from 0 to 1.
    event : {"uniform", "oracle", "selected"}, default "uniform"
        What counts as covering: every candidate's mean is within the half-width of its risk; the
        winner's excess risk is at most twice the half-width; or the winner's interval holds its own
        risk.

    Examples
    --------
    >>> import mixcover as mc
    >>> mc.coverage(mc.Thresholds(mc.Refresh(0.99)), "vc", n=1000, reps=100).verdict.item()
    'refuted'
    """

    kind = "thresholds"
    measures = MEASURES
    width = 8
    process: BaseProcess
    noise: float = 0.2
    boundary: float = 0.5
    event: str = "uniform"

    def __post_init__(self) -> None:
        if not (is_gaussian(self.process) or isinstance(self.process, Refresh | Renewal | Andrews)):
            raise InputError(
                "process must have normal or uniform rows, for the risk to have a closed form: "
                "use AR, a Gaussian Overlap, Refresh, Renewal or Andrews, with no loss"
            )
        vars(self).update(
            noise=number("noise", self.noise, 0, 0.5),
            boundary=number("boundary", self.boundary, 0, 1),
            event=checked_event(self.event),
        )

    @property
    def label(self) -> str:
        more = departures(self, "process", "event")
        return f"Thresholds on {self.process.label}{more}, {EVENTS[self.event]}"

    @property
    def randomness(self) -> object:
        return self.process

    @property
    def remarks(self) -> tuple[str, ...]:
        return self.process.remarks

    def facts(self) -> dict[str, Any]:
        """Independent flips add nothing to the process's beta."""
        known = {"window": self.process.window, "spectral": self.process.spectral}
        return {"beta": self.process.beta, "growth": _patterns, "event": self.event, **known}

    def draw(self, n: int, reps: int, rng: np.random.Generator, scratch: Scratch) -> Draw:
        uniform = NormalCdf() if is_gaussian(self.process) else Identity()
        feature = self.process.simulate(n, reps, rng, uniform, scratch).losses
        labels = (feature > self.boundary) ^ (rng.random((reps, n)) < self.noise)
        return Contest.held(_Cuts(feature, labels, self.noise, self.boundary), n, self.event)


def _patterns(rows: int) -> int:
    return rows + 1


class _Cuts(CandidateClass):
    """Cut k of some rows calls the k lowest 0, and the rest 1. Equal rows cannot be parted."""

    def __init__(self, feature: Floats, labels: Bools, noise: float, boundary: float) -> None:
        self.feature, self.labels, self.noise, self.boundary = feature, labels, noise, boundary
        self.order = feature.argsort(axis=1)

    def _rising(self, paths: range, rows: range) -> tuple[Floats, Bools, Integers]:
        """The feature and labels of ``rows``, and the order that sorts them."""
        part = sliced(paths), sliced(rows)
        feature, labels = self.feature[part].copy(), self.labels[part].copy()
        everything = rows == range(self.feature.shape[1])
        return feature, labels, self.order[part[0]] if everything else feature.argsort(axis=1)

    def table(self, rows: range, horizon: int | None) -> tuple[Floats, Floats]:
        """Each cut twice: at its thresholds nearest to the boundary and furthest from it."""
        reps = len(self.feature)
        means, distances = np.empty((2, reps, 2 * len(rows) + 2))
        _tabulate(*self._rising(range(reps), rows), self.boundary, means, distances)
        return means, self.noise + (1 - 2 * self.noise) * distances

    def losses(self, chosen: Integers) -> Bools:
        paths, cuts = np.arange(len(chosen)), chosen // 2
        thresholds = np.where(cuts, self.feature[paths, self.order[paths, cuts - 1]], -1)
        wrong: Bools = (self.feature > thresholds[:, None]) != self.labels
        return wrong

    def supremum(self, paths: range, rows: range, signs: NDArray[np.int8]) -> Floats:
        largest = np.empty(signs.shape[:2])
        _fit_signs(*self._rising(paths, rows), np.ascontiguousarray(signs), largest)
        return largest


@kernel
def _tabulate(
    feature: Floats,
    labels: Bools,
    order: Integers,
    boundary: float,
    means: Floats,
    distances: Floats,
) -> None:
    """A cut between equal rows does not exist: it repeats the one that follows them."""
    reps, n = feature.shape
    for path in range(reps):
        errors, high = labels[path].sum(), 1.0
        mean = nearest = furthest = 0.0
        for cut in range(n, -1, -1):
            row = order[path, max(cut - 1, 0)]
            low = feature[path, row] if cut else 0.0
            if low < high or cut == n:
                mean = errors / n
                nearest = max(low - boundary, boundary - high, 0.0)
                furthest = max(high - boundary, boundary - low)
            means[path, 2 * cut] = means[path, 2 * cut + 1] = mean
            distances[path, 2 * cut], distances[path, 2 * cut + 1] = nearest, furthest
            errors, high = errors + 1 - 2 * labels[path, row], low


@kernel
def _fit_signs(
    feature: Floats, labels: Bools, order: Integers, signs: NDArray[np.int8], largest: Floats
) -> None:
    """Cut k gives S_k - S_n / 2, where S_k sums sign * (2 label - 1) over the k lowest rows."""
    reps, vectors, n = signs.shape
    for path in range(reps):
        rising = feature[path][order[path]]
        for vector in range(vectors):
            total = least = most = 0
            for k in range(n):
                row = order[path, k]
                total += signs[path, vector, row] * (2 * labels[path, row] - 1)
                if k == n - 1 or rising[k] < rising[k + 1]:
                    least, most = min(least, total), max(most, total)
            largest[path, vector] = max(most - total / 2, total / 2 - least)
