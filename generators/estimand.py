"""What intervals are for."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .checks import Floats, InputError, number, unknown
from .numerics.jit import kernel
from .numerics.moments import Moments, moments
from .numerics.rows import row_means


@dataclass(frozen=True)
class Estimand:
    """A quantity of a source: the range that it lies in, and how a replicate estimates it."""

    name: str = "mean"
    low: float = -math.inf
    high: float = math.inf
    statistic: Callable[[NDArray[Any]], Floats] | None = None
    """Its estimate on each of a batch of paths, unless it is their mean."""
    influence: Callable[[NDArray[Any]], Floats] | None = None
    """For a smooth statistic: values, one for each row, whose mean it is to first order."""
    level: float | None = None
    """For a quantile: the share of the values that lie at or below it."""
    of_paths: bool = True
    """False if a replicate is not a row of numbers, but whatever a user's function makes."""
    estimated: bool = True
    """False if a replicate has no estimate but the middle of each interval."""

    @property
    def is_mean(self) -> bool:
        return self.statistic is None and self.of_paths

    def estimate(self, values: NDArray[Any], rows: range) -> Floats:
        """The estimate from ``rows`` of each path."""
        if self.statistic is None:
            return row_means(values, rows)
        return self.statistic(values[:, rows.start : rows.stop : rows.step])


RISK = Estimand("risk", 0.0, 1.0)
"""The mean of losses in [0, 1]."""


def _variance(values: NDArray[Any]) -> Floats:
    n = values.shape[1]
    return np.asarray(moments(values).sd ** 2 * (n / (n - 1) if n > 1 else math.nan))


def _variance_influence(values: NDArray[Any]) -> Floats:
    n = values.shape[1]
    squares: Floats = np.square(values - values.mean(axis=1, keepdims=True))
    squares *= n / max(n - 1, 1)
    return squares


def _ratio(found: Moments) -> Floats:
    n = found.scaled.values.shape[1]
    ratio: Floats = found.mean / np.where(found.sd > 0, found.sd, np.nan) * math.sqrt(1 - 1 / n)
    return ratio


def _sharpe(values: NDArray[Any]) -> Floats:
    return _ratio(moments(values))


def _sharpe_influence(values: NDArray[Any]) -> Floats:
    """S + z - S (z^2 - 1) / 2, for the standardised values z. A constant path gives zeros."""
    found = moments(values)
    influence = found.scaled.written()
    _bend(influence, np.nan_to_num(_ratio(found)))
    return influence


@kernel
def _bend(paths: Floats, ratios: Floats) -> None:
    for row, ratio in enumerate(ratios):
        for t in range(paths.shape[1]):
            paths[row, t] = paths[row, t] * (1 - ratio / 2 * paths[row, t]) + 1.5 * ratio


def _quantile(level: float, values: NDArray[Any]) -> Floats:
    rank = quantile_rank(level, values.shape[1]) - 1
    found: Floats = np.partition(values, rank, axis=1)[:, rank].astype(float)
    return found


def quantile_rank(level: float, n: int) -> int:
    """The fewest of n values that make up the share ``level``."""
    return max(1, math.ceil(round(level * n, 9)))


def estimand_named(name: str) -> Estimand:
    """From "mean", "sharpe", "variance" or "quantile:0.05". Variances have the divisor n - 1.

    >>> estimand_named("quantile:0.5").estimate(np.array([[3.0, 1.0, 2.0]]), range(3))
    array([2.])
    """
    kind, colon, level = str(name).strip().lower().partition(":")
    known = {
        "mean": Estimand(),
        "sharpe": Estimand("Sharpe ratio", statistic=_sharpe, influence=_sharpe_influence),
        "variance": Estimand("variance", 0.0, statistic=_variance, influence=_variance_influence),
    }
    if kind in known and not colon:
        return known[kind]
    if kind != "quantile":
        raise unknown("statistic", name, [*known, "quantile:LEVEL"])
    try:
        share = number("level", float(level), 0, 1, strict=True)
    except ValueError:
        raise InputError(
            f"cannot read {name!r}. Write quantile:0.05, with a level in (0, 1)"
        ) from None
    return Estimand(
        f"{share:g} quantile", statistic=functools.partial(_quantile, share), level=share
    )
