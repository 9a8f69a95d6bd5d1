"""Kernel (HAC) estimates of tau: the sum of k(j / M) rho(j) over all lags j, for a bandwidth M."""

import itertools
from fractions import Fraction
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from ...generators.checks import Floats, InputError, number, unknown
from ..summary import Summary, read_only, shared
from . import lags, windows

BandwidthRule = Literal["andrews", "newey-west"]
Bandwidth = float | BandwidthRule

STEEPEST = 0.97
"""Andrews and Monahan's cap on the slope that prewhitening removes."""

NARROWEST = 1e-9
"""At this bandwidth no lag has any weight left."""


class Kernel(NamedTuple):
    """A lag window. Its best bandwidth is constant * (alpha(order) n)^(1 / (2 order + 1))."""

    shape: int
    order: int
    constant: float
    pilot: Fraction | None
    """Newey and West's rule looks at 4 (n / 100)^pilot lags."""

    def weights(self, bandwidth: float, count: int) -> Floats:
        """The weights of lags 0 to ``count - 1``."""
        out = np.empty(count)
        windows.fill_weights(self.shape, max(float(bandwidth), NARROWEST), out)
        return out


KERNELS = {
    "bartlett": Kernel(windows.BARTLETT, 1, 1.1447, Fraction(2, 9)),
    "parzen": Kernel(windows.PARZEN, 2, 2.6614, Fraction(4, 25)),
    "qs": Kernel(windows.QUADRATIC_SPECTRAL, 2, 1.3221, Fraction(2, 25)),
    "truncated": Kernel(windows.TRUNCATED, 2, 0.6611, None),
}


def checked_window(kernel: Any, bandwidth: Any) -> tuple[str, Bandwidth]:
    """The name of a kernel, and a bandwidth or the name of a rule for it."""
    if not isinstance(kernel, str) or kernel not in KERNELS:
        raise unknown("kernel", kernel, KERNELS)
    if not isinstance(bandwidth, str):
        return kernel, number("bandwidth", bandwidth, 0, 1e13)
    if bandwidth == "newey-west" and KERNELS[kernel].pilot is None:
        raise InputError(f'the {kernel} kernel needs a number or "andrews" as its bandwidth')
    for rule in get_args(BandwidthRule):
        if bandwidth == rule:
            return kernel, rule
    raise unknown("bandwidth", bandwidth, [*get_args(BandwidthRule), "a number"])


def without_rounding(tau: Floats) -> Floats:
    """Sums of either sign leave a little where the answer is 0."""
    return np.where(abs(tau) < 1e-13, 0.0, tau)


@shared
def slopes(summary: Summary) -> Floats:
    """The least-squares slope of each row on the one before, with an intercept, or else 0."""
    n, pairs = summary.n, max(summary.n - 1, 1)
    products, first, last = lags.neighbours(summary.scaled)
    products -= first * last / pairs
    squares = n * (1 - last**2 / pairs)
    varies = (squares > 1e-12 * n) & (n > 1)
    return np.asarray(np.divide(products, squares, out=np.zeros(len(first)), where=varies))


def _andrews_ratio(summary: Summary, window: Kernel) -> Floats:
    """The root of alpha(order), if the path were an AR(1)."""
    slope = slopes(summary)
    return 2 * slope / (1 - slope) / (1 + slope if window.order == 1 else 1 - slope)


def _newey_west_ratio(summary: Summary, window: Kernel) -> Floats:
    """The sum of |j|^order rho(j) over that of rho(j), on the pilot lags."""
    assert window.pilot is not None
    n, (power, root) = summary.n, window.pilot.as_integer_ratio()
    pilot = next(p for p in itertools.count() if (p + 1) ** root * 100**power > 4**root * n**power)
    rho = lags.lagged_products(summary.scaled, pilot + 1)[:, 1:]
    moment = 2 * (rho * np.arange(1, pilot + 1) ** window.order).sum(axis=1)
    return np.asarray(moment / (1 + 2 * rho.sum(axis=1)))


@shared
def bandwidths(summary: Summary, kernel: str, bandwidth: Bandwidth) -> Floats:
    """M on each path. A rule gives at most n - 1.

    Newey and West's rule counts the lags of a kernel that ends, so M is its whole part plus 1.
    """
    if not isinstance(bandwidth, str):
        return np.full(len(summary.losses), float(bandwidth))
    window, n = KERNELS[kernel], summary.n
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = (_andrews_ratio if bandwidth == "andrews" else _newey_west_ratio)(summary, window)
    size = n * ratio**2
    best = np.fmin(window.constant * (np.cbrt(size) if window.order == 1 else size**0.2), n - 1)
    return best // 1 + 1 if bandwidth == "newey-west" and kernel != "qs" else best


def weighted_sum(summary: Summary, kernel: str, widths: Floats) -> Floats:
    """tau at each path's own bandwidth. NaN for a constant path."""
    paths, widths = summary.scaled, np.maximum(widths, 1 if kernel == "bartlett" else NARROWEST)
    if kernel == "bartlett":
        tau: Floats = lags.moving_squares(paths, widths, overhang=True) / (summary.n * widths)
    else:
        tau = without_rounding(windows.windowed(paths, KERNELS[kernel].shape, widths))
    return np.where(summary.sd > 0, tau, np.nan)


@shared
def kernel_tau(
    summary: Summary, kernel: str = "bartlett", bandwidth: Bandwidth = "andrews"
) -> Floats:
    """Estimate tau as ``1 + 2 sum k(j / M) rho(j)``, for a kernel k and a bandwidth M.

    Parameters
    ----------
    summary : Summary
        The paths.
    kernel : {"bartlett", "parzen", "qs", "truncated"}, default "bartlett"
        The kernel. "qs" is the quadratic spectral one. The truncated one can give a negative tau.
    bandwidth : float, "andrews" or "newey-west", default "andrews"
        M, or the rule that picks it for each path. The truncated kernel has no "newey-west" rule.

    Returns
    -------
    ndarray
        The estimate for each path, or NaN for a constant one.

    Examples
    --------
    >>> import numpy as np
    >>> from mixcover.sims import estimators
    >>> from mixcover.sims.summary import Summary
    >>> pairs = Summary(np.array([[1.0, 1.0, 0.0, 0.0] * 5]))
    >>> estimators.kernel_tau(pairs, "truncated", 2).round(6)
    array([-0.7])
    """
    kernel, bandwidth = checked_window(kernel, bandwidth)
    return weighted_sum(summary, kernel, bandwidths(summary, kernel, bandwidth))


class Residuals(Summary):
    """What an AR(1) leaves of each path of a ``summary`` of two rows or more."""

    def __init__(self, summary: Summary) -> None:
        slope = slopes(summary).clip(-STEEPEST, STEEPEST)
        super().__init__(read_only(lags.whitened(summary.scaled, slope)))
        variances = np.where(self.sd > 1e-10, self.sd**2, 0.0)  # any less is rounding
        self.factor = variances * self.n / summary.n / (1 - slope) ** 2
        """It turns their tau into that of the paths."""
