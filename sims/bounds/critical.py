"""Two-sided quantiles of the normal law and of Student's t."""

import functools
from typing import Any

import numpy as np

from ...generators.checks import Floats
from ...generators.numerics.jit import kernel

_DEGREE, _SMOOTH = 47, (1e-6, 0.999)
"""For a delta in this range, a Chebyshev series of this degree is good to 1e-12."""


def critical_value(delta: Any, degrees: Any = None) -> Any:
    """The two-sided quantile of Student's t, or of the normal law if ``degrees`` is None."""
    from scipy.special import ndtri, stdtrit

    return abs(ndtri(delta / 2) if degrees is None else stdtrit(degrees, delta / 2))


def critical_values(delta: float, degrees: Floats) -> Floats:
    """The same, quickly, where each path has its own ``degrees``, of 1 or more.

    >>> critical_values(0.05, np.array([1.0, 10.0])).round(4)
    array([12.7062,  2.2281])
    """
    if not _SMOOTH[0] <= delta <= _SMOOTH[1]:
        return np.asarray(critical_value(delta, degrees))
    series, x = _series(delta), 2 / degrees - 1
    near, far = np.zeros((2, len(x)))
    _clenshaw(series, x, near, far)
    return np.asarray(np.exp(series[0] + x * near - far))


@functools.lru_cache(maxsize=256)
def _series(delta: float) -> Floats:
    """Of the quantile's logarithm, in 2 / degrees - 1."""
    from numpy.polynomial.chebyshev import chebinterpolate

    return np.asarray(
        chebinterpolate(lambda x: np.log(critical_value(delta, 2 / (x + 1))), _DEGREE)
    )


@kernel
def _clenshaw(series: Floats, x: Floats, near: Floats, far: Floats) -> None:
    for coefficient in series[:0:-1]:
        for i in range(len(x)):
            near[i], far[i] = coefficient + 2 * x[i] * near[i] - far[i], near[i]
