"""Returns whose volatility clusters."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..checks import InputError, number
from ..loss import Above, Loss
from ..numerics.marginal import Marginal
from ..numerics.pieces import in_pieces
from ..numerics.scratch import Scratch
from ..numerics.volatility import garch_marginal, garch_paths
from .base import Paths, spelled
from .scaled import START_ERROR, ScaledProcess


@dataclass(frozen=True)
class GARCH(ScaledProcess):
    """A GARCH(1, 1) process, whose rows are uncorrelated but whose volatility clusters.

    The values follow::

        X[t] = mean + s[t] e[t]
        s[t]^2 = omega + arch (X[t-1] - mean)^2 + garch s[t-1]^2

    where omega is ``variance * (1 - arch - garch)``. Their beta is not known. Each path follows
    ``burn_in`` rows that are dropped.

    Parameters
    ----------
    arch : float
        The weight of the last squared deviation, which is at least 0.
    garch : float
        The weight of the last conditional variance, which is at least 0. The two weights must sum
        to less than 1; up to 0.9999 is allowed.
    innovations : str, default "gaussian"
        The law of e, at mean 0 and variance 1: "gaussian"; Student's t, such as "t:5"; Hansen's
        skewed t, such as "skew-t:5,-0.3"; or a centred chi-squared, such as "chi2:3". A t law has
        2.1 to 1,000 degrees of freedom and a skew from -0.95 to 0.95.
    mean : float, default 0.0
        The mean of the values.
    variance : float, default 1.0
        The variance of the values, which is positive.

    Examples
    --------
    >>> import mixcover as mc
    >>> returns = mc.GARCH(arch=0.08, garch=0.9, mean=0.06)
    >>> returns.burn_in, round(mc.Values(returns, "quantile:0.05").truth, 3)
    (719, -1.549)
    """

    kind = "garch"
    _tau = 1.0
    arch: float
    garch: float
    innovations: str = "gaussian"
    mean: float = 0.0
    variance: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle(arch=number("arch", self.arch, 0), garch=number("garch", self.garch, 0))
        if self.arch + self.garch >= 1 - 1e-12:
            raise InputError(f"{self.label} has no finite variance: keep arch + garch below 1")
        self._check_burn_in("Keep arch + garch at 0.9999 or less")

    @property
    def label(self) -> str:
        return self._labelled(spelled(self.arch, self.garch))

    @property
    def window(self) -> int | None:
        return None if self.arch else 1

    @property
    def burn_in(self) -> int:
        """s^2 starts at its mean. Its mean error, at most 2, shrinks by arch + garch a row."""
        if not self.arch:
            return 0
        return math.ceil(math.log(START_ERROR / 2) / math.log(self.arch + self.garch))

    @property
    def _is_gaussian(self) -> bool:
        return not self.arch and super()._is_gaussian

    @property
    def _has_fourth_moment(self) -> bool:
        growth = (self.arch + self.garch) ** 2 + self.arch**2 * (self._shocks.kurtosis - 1)
        return super()._has_fourth_moment and growth < 1

    def simulate(
        self, n: int, reps: int, rng: np.random.Generator, loss: Loss, scratch: Scratch
    ) -> Paths:
        def fill(out: NDArray[Any], threshold: float) -> None:
            shape = self.arch, self.garch, self.mean, self._sd
            recursion = functools.partial(garch_paths, *shape, threshold)
            for shocks, batch in self._shocked(out, n + self.burn_in, rng, scratch):
                in_pieces(recursion, shocks, batch, lambda: 4 * self.burn_in)

        return Paths(loss.filled(fill, (reps, n), scratch))

    def _marginal(self) -> Marginal:
        return garch_marginal(self._shocks, self.arch, self.garch)

    def _gives_independent(self, loss: Loss) -> bool:
        """A row is above the mean exactly when its innovation is positive."""
        return not self.arch or loss == Above(self.mean)
