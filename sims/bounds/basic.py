"""Hoeffding's bound: for n rows, or for the smaller number that dependence leaves."""

from typing import Any

import numpy as np

from .declaration import declare

INDEPENDENT = "independent rows"
WINDOWED = "stationary, independent beyond the window"
MARKOV = "output of a stationary Markov chain with this spectral norm"
KNOWN_IN_TIME = "each loss is known within the horizon"


def hoeffding(count: Any, delta: Any) -> Any:
    """The half-width for a mean of ``count`` independent variables in [0, 1].

    It is infinite where no delta, or no count, is left.
    """
    with np.errstate(divide="ignore"):
        return np.sqrt((np.log(2) - np.log(np.maximum(delta, 0))) / (2.0 * count))


@declare("theorem", INDEPENDENT, equal_tails=True)
def naive(n: int, delta: float) -> float:
    """Hoeffding's half-width, sqrt(ln(2/delta) / (2n)).

    >>> round(naive(1250, 0.05), 6)
    0.038413
    """
    return float(hoeffding(n, delta))


@declare("heuristic", "n / tau rows act as independent ones", bounded=True, equal_tails=True)
def ess(n: int, delta: float, tau: float) -> float:
    """Hoeffding's half-width at the effective sample size n / max(1, tau).

    Without the cap, a chain that flips with probability 0.99 covers 0.80 at n = 50.

    >>> round(ess(1250, 0.05, 5), 6)
    0.085894
    """
    return float(hoeffding(n / max(1.0, tau), delta))


@declare("theorem", WINDOWED, name="window", equal_tails=True)
def windowed_hoeffding(n: int, delta: float, window: int) -> float:
    """Hoeffding's half-width when rows ``window`` or more apart are independent (Janson).

    The rows fall into ``window`` classes of independent variables, and Hoelder's inequality joins
    their generating functions, so ``n / window`` stands in for ``n``. There are at most n classes.

    >>> round(windowed_hoeffding(1250, 0.05, 5), 6)
    0.085894
    """
    return float(hoeffding(n / min(window, n), delta))


@declare("theorem", MARKOV, name="spectral", equal_tails=True)
def spectral_hoeffding(n: int, delta: float, spectral: float) -> float:
    """Hoeffding's half-width for n (1 - lambda) / (1 + lambda) rows (Fan, Jiang and Sun).

    lambda is the largest singular value on functions of mean zero, not the second eigenvalue.

    >>> round(spectral_hoeffding(2000, 0.05, 0.9), 6)
    0.132371
    """
    return float(hoeffding(n * (1 - spectral) / (1 + spectral), delta))


@declare("theorem", KNOWN_IN_TIME, target="conditional", equal_tails=True)
def martingale(n: int, delta: float, horizon: int) -> float:
    """Azuma's half-width around the mean of E[L_t | all up to t - horizon], which is not the risk.

    It needs no stationarity and no mixing. The rows fall into ``horizon`` classes of martingale
    differences, which are joined as the classes of a window are.
    """
    return windowed_hoeffding(n, delta, horizon)
