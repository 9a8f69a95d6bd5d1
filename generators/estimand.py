"""What intervals are for."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from .checks import Floats
from .numerics.rows import row_means


@dataclass(frozen=True)
class Estimand:
    """A quantity of a source: the range that it lies in, and how a replicate estimates it."""

    name: str = "mean"
    low: float = -math.inf
    high: float = math.inf
    statistic: Callable[[NDArray[Any]], Floats] | None = None
    """Its estimate on each of a batch of paths, unless it is their mean."""

    @property
    def is_mean(self) -> bool:
        return self.statistic is None

    def estimate(self, values: NDArray[Any], rows: range) -> Floats:
        """The estimate from ``rows`` of each path."""
        if self.statistic is None:
            return row_means(values, rows)
        return self.statistic(values[:, rows.start : rows.stop : rows.step])


RISK = Estimand("risk", 0.0, 1.0)
"""The mean of losses in [0, 1]."""
