"""The classical intervals for a proportion."""

from statistics import NormalDist
from typing import Any

import numpy as np

from ...generators.checks import Floats
from .declaration import declare
from .ends import Ends

COINS = "independent 0/1 losses"


@declare("asymptotic", COINS, independent=True, binary=True, equal_tails=True)
def wilson(n: int, delta: float, mean: Floats) -> Ends:
    """The risks r within z sqrt(r (1 - r) / n) of the mean, for the normal quantile z.

    >>> np.round(wilson(10, 0.05, np.array([0.5])), 4).ravel()
    array([0.2366, 0.7634])
    """
    pull = NormalDist().inv_cdf(delta / 2) ** 2 / n

    def lowest(x: Floats) -> Floats:  # by the product of the roots, which is 0 at a mean of 0
        return np.asarray(x**2 / (x + pull / 2 + np.sqrt(pull * (x * (1 - x) + pull / 4))))

    return lowest(mean.clip(0, 1)), 1 - lowest(1 - mean.clip(0, 1))


@declare("theorem", COINS, name="clopper-pearson", binary=True, equal_tails=True)
def clopper_pearson(n: int, delta: float, mean: Floats) -> Ends:
    """The risks under which neither binomial tail from the count is below delta / 2.

    >>> np.round(clopper_pearson(10, 0.05, np.array([0.5])), 4).ravel()
    array([0.1871, 0.8129])
    """
    return binomial_limits(n * mean, n * (1 - mean), delta / 2)


def binomial_limits(ones: Any, zeros: Any, tail: float) -> Ends:
    """The proportions at which each binomial tail from these counts has the chance ``tail``."""
    from scipy.special import betainccinv, betaincinv

    low = np.where(ones > 0, betaincinv(ones, zeros + 1, tail), 0.0)
    return low, np.where(zeros > 0, betainccinv(ones + 1, zeros, tail), 1.0)
