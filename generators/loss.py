"""Losses: functions of one row's value, into [0, 1], and their expectations."""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.polynomial import Chebyshev
from numpy.typing import NDArray
from scipy.special import ndtr, owens_t

from .checks import Floats, InputError, array, number
from .estimand import RISK, Estimand
from .numerics.jit import kernel
from .numerics.quadrature import mesh, normal_mesh
from .numerics.scratch import Scratch
from .numerics.tabulated import NODES, evaluate, packed

_MAX_HERMITE_TERMS = 20_000

Fill = Callable[[NDArray[Any], float], None]
"""Writes a process's values to floats, or whether they are above a threshold to bools."""


class Loss(ABC):
    """A loss. Its expectations come from quadrature unless it knows a closed form."""

    invertible: ClassVar[bool] = False

    @property
    @abstractmethod
    def label(self) -> str: ...

    @abstractmethod
    def apply(self, values: NDArray[Any], scratch: Scratch) -> NDArray[Any]:
        """The losses of ``values``, as bools or floats."""

    def __call__(self, values: Any) -> Floats:
        return self.apply(np.array(values, dtype=float), Scratch()).astype(float)

    def filled(self, fill: Fill, shape: tuple[int, int], scratch: Scratch) -> NDArray[Any]:
        """The losses of the values that ``fill`` writes."""
        fill(values := scratch.array("values", shape), math.nan)
        return self.apply(values, scratch)

    def look_up(self, levels: Floats, indices: NDArray[Any], scratch: Scratch) -> NDArray[Any]:
        """The losses of ``levels[indices]``, for a process with a few rising ``levels``."""
        table = self.apply(levels, Scratch())
        out = scratch.array("losses", indices.shape, table.dtype)
        if table.dtype == bool and (table[:-1] <= table[1:]).all():
            np.greater_equal(indices, len(table) - int(table.sum()), out=out)
        else:
            table.take(indices, out=out, mode="clip")
        return out

    def rescaled(self, mean: float, sd: float) -> "Loss":
        """The loss of mean + sd z, as a function of z."""
        return self if (mean, sd) == (0, 1) else Function(lambda z: self(mean + sd * z))

    def under_coin(self, rates: Any) -> tuple[Any, Any]:
        """The mean and variance of the loss of a value that is 1 at each of ``rates``, else 0."""
        at_zero, at_one = self([0, 1])
        jump = at_one - at_zero
        return at_zero + jump * rates, jump**2 * rates * (1 - rates)

    def under_uniform(self) -> tuple[float, float]:
        """The mean and variance of the loss of a uniform variable on [0, 1]."""
        return _mean_and_variance(*mesh(self, 0, 1)[1:])

    def under_normal(self, mean: float = 0.0, sd: float = 1.0) -> tuple[float, float]:
        """The mean and variance of the loss of a normal variable."""
        return _mean_and_variance(*normal_mesh(lambda z: self(mean + sd * z))[1:])

    def smoothed(self, means: Floats, sd: float) -> Floats | None:
        """The mean loss of a normal variable at each of ``means``, if it has a closed form."""
        return None

    def gaussian_tau(self, correlations: Floats) -> float | None:
        """tau on a standard Gaussian process with ``correlations`` at lags 1, 2, ...

        By Mehler's formula the covariance at correlation r is the sum of c_j^2 r^j, with c_j the
        loss's Hermite coefficients. The variance not yet accounted for bounds the remainder.
        """
        nodes, weights, values = normal_mesh(self)
        risk, variance = _mean_and_variance(weights, values)
        if variance == 0:
            return 1.0
        before, hermite = np.zeros_like(nodes), weights * (values - risk)
        tau, unexplained, powers = 1.0, 1.0, correlations
        for j in range(1, _MAX_HERMITE_TERMS):
            before, hermite = hermite, (nodes * hermite - math.sqrt(j - 1) * before) / math.sqrt(j)
            share = hermite.sum() ** 2 / variance
            tau += 2 * share * powers.sum()
            unexplained -= share
            felt = np.abs(powers) > 1e-17
            powers, correlations = powers[felt] * correlations[felt], correlations[felt]
            if 2 * unexplained * np.abs(powers).sum() < 1e-8 * max(tau, 1):
                return float(tau)
        return None


def _mean_and_variance(weights: Floats, values: Floats) -> tuple[float, float]:
    if values.min() == values.max():
        return float(values[0]), 0.0
    mean = np.average(values, weights=weights)
    return float(mean), float(np.average((values - mean) ** 2, weights=weights))


@dataclass(frozen=True)
class Identity(Loss):
    """The value itself, for a process whose values are losses."""

    kind: ClassVar[str] = "value"
    invertible = True
    label = "X"

    def apply(self, values: NDArray[Any], scratch: Scratch) -> NDArray[Any]:
        return values


@dataclass(frozen=True)
class Above(Loss):
    """The loss that is 1 if the value exceeds a threshold, and else 0. Give it to ``Losses``.

    Parameters
    ----------
    threshold : float, default 0.0
        The threshold, on the scale of the values.

    Examples
    --------
    >>> import mixcover as mc
    >>> mc.Above(1.0)([0.5, 1.0, 1.5]).tolist()
    [0.0, 0.0, 1.0]
    >>> round(mc.Losses(mc.AR(0.5), mc.Above(1.0)).risk, 4)
    0.1587
    """

    kind: ClassVar[str] = "above"
    threshold: float = 0.0

    def __post_init__(self) -> None:
        vars(self)["threshold"] = number("threshold", self.threshold)

    @property
    def label(self) -> str:
        return f"X > {self.threshold:.6g}"

    def apply(self, values: NDArray[Any], scratch: Scratch) -> NDArray[Any]:
        out = scratch.array("losses", values.shape, bool)
        np.greater(values, self.threshold, out=out)
        return out

    def filled(self, fill: Fill, shape: tuple[int, int], scratch: Scratch) -> NDArray[Any]:
        fill(out := scratch.array("losses", shape, bool), self.threshold)
        return out

    def rescaled(self, mean: float, sd: float) -> "Above":
        return Above((self.threshold - mean) / sd)

    def under_uniform(self) -> tuple[float, float]:
        risk = min(max(1 - self.threshold, 0.0), 1.0)
        return risk, risk * (1 - risk)

    def under_normal(self, mean: float = 0.0, sd: float = 1.0) -> tuple[float, float]:
        z = (mean - self.threshold) / sd
        return float(ndtr(z)), float(ndtr(z) * ndtr(-z))

    def smoothed(self, means: Floats, sd: float) -> Floats:
        return normal_cdf((means - self.threshold) / sd)

    def gaussian_tau(self, correlations: Floats) -> float:
        """Two rows both exceed c with probability Phi(-c) - 2 T(c, sqrt((1 - r) / (1 + r)))."""
        _, variance = self.under_normal()
        slopes = np.sqrt((1 - correlations) / (1 + correlations))
        covariances = 2 * (owens_t(self.threshold, 1.0) - owens_t(self.threshold, slopes))
        return float(1 + 2 * covariances.sum() / variance) if variance else 1.0


@dataclass(frozen=True)
class NormalCdf(Loss):
    """The loss that is the standard normal distribution function of the value.

    It is continuous, and is uniform on [0, 1] when the value is standard normal. Give it to
    ``Losses``.

    Examples
    --------
    >>> import mixcover as mc
    >>> mc.NormalCdf()([0.0, 1.96]).round(3).tolist()
    [0.5, 0.975]
    """

    kind: ClassVar[str] = "normal-cdf"
    invertible = True
    label = "Phi(X)"

    def apply(self, values: NDArray[Any], scratch: Scratch) -> NDArray[Any]:
        return normal_cdf(values, scratch.array("losses", values.shape))

    def filled(self, fill: Fill, shape: tuple[int, int], scratch: Scratch) -> NDArray[Any]:
        fill(values := scratch.array("losses", shape), math.nan)
        return normal_cdf(values, values)

    def under_normal(self, mean: float = 0.0, sd: float = 1.0) -> tuple[float, float]:
        z = mean / math.hypot(1, sd)
        both = 2 * (owens_t(z, 1.0) - owens_t(z, 1 / math.sqrt(1 + 2 * sd * sd)))
        return float(ndtr(z)), float(both)

    def smoothed(self, means: Floats, sd: float) -> Floats:
        return normal_cdf(means / math.hypot(1, sd))

    def gaussian_tau(self, correlations: Floats) -> float:
        return float(1 + 12 / np.pi * np.arcsin(correlations / 2).sum())


@dataclass(frozen=True)
class Function(Loss):
    """A user's function, applied to an array of values, element by element."""

    function: Callable[[Floats], Any]

    @property
    def label(self) -> str:
        name = getattr(self.function, "__name__", type(self.function).__name__)
        return f"{name.strip('<>')}(X)"

    def apply(self, values: NDArray[Any], scratch: Scratch) -> NDArray[Any]:
        try:
            losses = np.asarray(self.function(values))
        except Exception as error:
            raise InputError(
                f"the loss {self.label} failed on an array of values: {error!r}. "
                "It must work element by element, as np.where does"
            ) from error
        return checked_values(losses, values.shape, f"the loss {self.label}", RISK)

    def check_elementwise(self, values: Floats) -> None:
        """Refuse a loss that looks at other rows, or draws at random: its truth would be wrong."""
        together = self(values).ravel()
        alone = [self([[value]]).item() for value in values.ravel()]
        if not np.allclose(together, alone, rtol=0, atol=1e-6):
            raise InputError(
                f"the loss {self.label} must depend on each value alone, but it changes with the "
                "other values, or from call to call. Write such a loss as a process of your own"
            )


def checked_values(
    values: NDArray[Any], shape: tuple[int, ...], source: str, within: Estimand | None = None
) -> NDArray[Any]:
    """``values`` as contiguous bools or floats, if they have this shape, no NaN, and a range."""
    if values.shape != shape or values.dtype.kind not in "biuf":
        raise InputError(
            f"{source} must give numbers of shape {shape}, not {values.dtype} of {values.shape}"
        )
    if values.dtype != bool and values.size:
        if np.isnan(least := values.min()):
            raise InputError(f"{source} gave NaN")
        if within and (least < within.low or values.max() > within.high):
            raise InputError(
                f"{source} gave {least if least < within.low else values.max():g}, outside "
                f"[{within.low:g}, {within.high:g}]. Rescale or clip it"
            )
    return np.asarray(values, dtype=bool if values.dtype == bool else float, order="C")


def normal_cdf(values: Floats, out: Floats | None = None) -> Floats:
    """Phi to an absolute 1e-15, several times faster than SciPy's."""
    return evaluate(_cdf_table(), values, np.empty(values.shape) if out is None else out)


@functools.cache
def _cdf_table() -> Floats:
    x = NODES
    density = np.exp(-x * x / 2) / math.sqrt(2 * math.pi)
    terms = [x**0, -x / 2, (x * x - 1) / 6, (3 - x * x) * x / 24]
    return packed([ndtr(x), *(density * term for term in terms)])


MAX_STEPS = 200
_DEGREE = 192
_TILE = 512


@dataclass(frozen=True)
class Steps(Loss):
    """The loss that is a staircase in the value. Give it to ``Losses``.

    The loss is ``levels[k]``, where k is the number of thresholds that the value exceeds.

    Parameters
    ----------
    thresholds : sequence of float
        Up to 200 values, in rising order.
    levels : sequence of float
        The losses, in [0, 1]. There is one more than there are thresholds.

    Examples
    --------
    >>> import mixcover as mc
    >>> mc.Steps([-1, 1], [0, 0.25, 1])([-2, 0, 1, 2]).tolist()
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
        out, flat = scratch.array("losses", values.shape), np.asarray(values, float).ravel()
        _step(np.array(self.thresholds, float), np.array(self.levels), flat, out.ravel())
        return out

    def rescaled(self, mean: float, sd: float) -> "Steps":
        return Steps([(threshold - mean) / sd for threshold in self.thresholds], self.levels)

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


@kernel
def _step(thresholds: Floats, levels: Floats, values: Floats, out: Floats) -> None:
    """Comparing with every threshold, in SIMD lanes, beats a search whose branches are random."""
    for start in range(0, len(values), _TILE):
        tile, passed = values[start : start + _TILE], np.zeros(_TILE, np.int64)
        for threshold in thresholds:
            for t in range(len(tile)):
                passed[t] += not tile[t] <= threshold
        found = out[start : start + _TILE]
        for t in range(len(tile)):
            found[t] = levels[passed[t]]
