"""Hoeffding's bound, as it is quoted: for n rows, or for an effective number of them."""

from typing import Any

import numpy as np

from ..bound import declare


def hoeffding(count: Any, delta: Any) -> Any:
    """The half-width for a mean of ``count`` independent variables in [0, 1].

    It is infinite where no delta is left.
    """
    with np.errstate(divide="ignore"):
        return np.sqrt((np.log(2) - np.log(np.maximum(delta, 0))) / (2.0 * count))


@declare("theorem", "independent rows")
def naive(n: int, delta: float) -> float:
    """Hoeffding's half-width, sqrt(ln(2/delta) / (2n)).

    >>> round(naive(1250, 0.05), 6)
    0.038413
    """
    return float(hoeffding(n, delta))


@declare("heuristic", "n / tau rows act as independent ones")
def ess(n: int, delta: float, tau: float) -> float:
    """Hoeffding's half-width at the effective sample size n / max(1, tau).

    Without the cap, a chain that flips with probability 0.99 covers 0.80 at n = 50.

    >>> round(ess(1250, 0.05, 5), 6)
    0.085894
    """
    return float(hoeffding(n / max(1.0, tau), delta))
