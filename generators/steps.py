"""A staircase loss, which can give a process any marginal law."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.polynomial import Chebyshev
from numpy.typing import NDArray
from scipy.special import ndtr

from .checks import Floats, InputError, array
from .loss import Loss
from .scratch import Scratch

MAX_STEPS = 200
_DEGREE = 192


@dataclass(frozen=True)
class Steps(Loss):
    """``levels[k]``, where k is the number of ``thresholds`` that the value exceeds.

    >>> Steps([-1, 1], [0, 0.25, 1])([-2, 0, 1, 2]).tolist()
    [0.0, 0.25, 0.25, 1.0]
    """

    kind: ClassVar[str] = "steps"
    thresholds: Sequence[float]
    levels: Sequence[float]

    def __post_init__(self) -> None:
        thresholds, levels = array("thresholds", self.thresholds), array("levels", self.levels)
        if len(thresholds) > MAX_STEPS or (np.diff(thresholds) < 0).any():
            raise InputError(f"thresholds must be at most {MAX_STEPS} numbers, in rising order")
        if len(levels) != len(thresholds) + 1 or levels.min() < 0 or levels.max() > 1:
            raise InputError(
                f"levels must be {len(thresholds) + 1} numbers in [0, 1]: "
                "one more than there are thresholds"
            )
        vars(self).update(thresholds=tuple(thresholds.tolist()), levels=tuple(levels.tolist()))

    @property
    def label(self) -> str:
        return f"{len(self.levels)} steps of X"

    def apply(self, values: NDArray[Any], scratch: Scratch) -> NDArray[Any]:
        steps = np.searchsorted(self.thresholds, values)
        return np.take(self.levels, steps, out=scratch.array("losses", values.shape), mode="clip")

    def under_normal(self, mean: float = 0.0, sd: float = 1.0) -> tuple[float, float]:
        shares = np.diff(ndtr((np.array(self.thresholds) - mean) / sd), prepend=0, append=1)
        rise = np.array(self.levels) - self.levels[0]
        average = float(shares @ rise)
        return self.levels[0] + average, float(shares @ (rise - average) ** 2)

    def gaussian_correlation(self, correlations: Floats) -> Floats:
        """The correlation of the losses of two standard normal values with each correlation."""
        found: Floats = self._covariance(np.arcsin(correlations)) / self.under_normal()[1]
        return found

    def gaussian_tau(self, correlations: Floats) -> float:
        if not self.under_normal()[1]:
            return 1.0
        return float(1 + 2 * self.gaussian_correlation(correlations).sum())

    @functools.cached_property
    def _covariance(self) -> Any:
        """The covariance at correlation sin(angle), by Plackett's identity.

        The chance that two values exceed a and b grows with their correlation at the rate of their
        joint density at (a, b).
        """
        a, jumps = np.array(self.thresholds), np.diff(self.levels)
        squares, products = np.add.outer(a * a, a * a) / 2, np.outer(a, a)

        def slope(angles: Any) -> Any:
            densities = (np.exp((np.sin(t) * products - squares) / np.cos(t) ** 2) for t in angles)
            return np.array([jumps @ density @ jumps for density in densities]) / (2 * np.pi)

        return Chebyshev.interpolate(slope, _DEGREE, (-np.pi / 2, np.pi / 2)).integ(lbnd=0)
