"""What the processes with a ``mean``, a ``variance`` and ``innovations`` share."""

import functools
import math
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from ..chains import LossChain, independent_chain
from ..checks import Floats, InputError, Integers, number
from ..loss import Above, Function, Loss
from ..numerics.innovations import Gaussian, Innovations, innovations_named
from ..numerics.marginal import RAREST, Marginal
from ..numerics.noise import Noise
from ..numerics.scratch import Scratch
from .base import BaseProcess, Moments, ValueLaw, batches, drawn_together, spelled

START_ERROR = 1e-6
"""A burn-in lasts until a path is this near to a stationary one, on the scale of variance 1."""
MAX_BURN_IN = 200_000


class ScaledProcess(BaseProcess):
    """mean + sqrt(variance) Z_t, for a process Z with mean 0 and variance 1.

    A subclass gives the theory of Z.
    """

    mean: float
    variance: float
    innovations: str = "gaussian"

    def __post_init__(self) -> None:
        variance = number("variance", self.variance, 1e-100, 1e100)
        mean = number("mean", self.mean)
        if abs(mean) > 1e6 * math.sqrt(variance):
            raise InputError(
                "mean must be within a million standard deviations of 0, "
                "or rounding takes the digits of the values"
            )
        self._settle(mean=mean, variance=variance, innovations=self._shocks.name)

    @functools.cached_property
    def _shocks(self) -> Innovations:
        return innovations_named(self.innovations)

    @property
    def _sd(self) -> float:
        return math.sqrt(self.variance)

    @property
    def _is_gaussian(self) -> bool:
        """Whether the values are jointly normal."""
        return self._shocks == Gaussian()

    @property
    @abstractmethod
    def _tau(self) -> float | None:
        """Of the values."""

    def _marginal(self) -> Marginal | None:
        """The law of Z_t, where the rows are neither jointly normal nor independent."""
        return None

    def _gaussian_tau(self, loss: Loss) -> float | None:
        """Of a loss of Z, where the rows are jointly normal and not independent."""
        return None

    def _correlations(self, n: int) -> Floats:
        """At lags 0 to n - 1."""
        return np.eye(1, n).ravel()

    @property
    def burn_in(self) -> int:
        """The rows that are simulated and dropped before the first."""
        return 0

    def _shocked(
        self, paths: NDArray[Any], span: int, rng: np.random.Generator, scratch: Scratch
    ) -> Iterator[tuple[Floats, NDArray[Any]]]:
        """Batches of ``paths``, each after ``span`` innovations for every path in it."""
        noise, together = Noise(rng), drawn_together(span)
        for batch in batches(paths, span, together):
            shocks = scratch.array("shocks", (len(batch), span))
            yield self._shocks.draw(noise, shocks, together * span), batch

    def _check_burn_in(self, mend: str) -> None:
        if self.burn_in > MAX_BURN_IN:
            raise InputError(
                f"{self.label} needs a burn-in of {self.burn_in:,} rows; the limit is "
                f"{MAX_BURN_IN:,}. {mend}"
            )

    def _labelled(self, *parts: str) -> str:
        """The label, with whatever departs from the defaults."""
        shocks = "" if self._shocks == Gaussian() else self.innovations
        mean = f"mean {spelled(self.mean)}" if self.mean else ""
        variance = f"variance {spelled(self.variance)}" if self.variance != 1 else ""
        return f"{type(self).__name__}({', '.join(filter(None, (*parts, shocks, mean, variance)))})"

    @property
    def _has_fourth_moment(self) -> bool:
        return self._shocks.kurtosis < math.inf

    @property
    def remarks(self) -> tuple[str, ...]:
        burn_in = f"each path follows a burn-in of {self.burn_in:,} rows"
        tails = (
            "the fourth moment of its values is infinite, and the usual intervals for their "
            "variance or Sharpe ratio rely on it"
        )
        said = {burn_in: self.burn_in > 0, tails: not self._has_fourth_moment}
        return tuple(remark for remark, applies in said.items() if applies)

    @property
    def knows_beta(self) -> bool:
        return self.window is not None

    @property
    def beta_is_exact(self) -> bool:
        return self.window == 1

    @property
    def spectral(self) -> float | None:
        return 0.0 if self.window == 1 else None

    def _beta(self, lags: Integers) -> Floats:
        """All that a window implies."""
        return super()._beta(lags) if self.window is None else (lags < self.window).astype(float)

    def _share_above(self, threshold: float) -> float | None:
        if threshold == 0 and self._shocks.symmetric:
            return 0.5
        law = _law_of(self)
        return law.above(threshold) if law else None

    def moments(self, loss: Loss) -> Moments:
        standard, independent = loss.rescaled(self.mean, self._sd), self.window == 1
        if self._is_gaussian:
            tau = 1.0 if independent else self._gaussian_tau(standard)
            return Moments(loss.under_normal(self.mean, self._sd)[0], tau)
        if independent:
            of_normal = Function(lambda z: standard(self._shocks.from_normal(z)))
            return Moments(of_normal.under_normal()[0], 1.0)
        if isinstance(standard, Above):
            risk = self._share_above(standard.threshold)
        else:
            risk = law.risk(standard) if (law := _law_of(self)) else None
        if risk is None:
            raise InputError(
                f"the risk of {self.label}, {loss.label} cannot be computed to six digits. "
                "Declare it, as in Losses(process, loss, risk=...)"
            )
        return Moments(risk, 1.0 if self._gives_independent(loss) else None)

    def _gives_independent(self, loss: Loss) -> bool:
        return self.window == 1

    def chains(self, loss: Loss) -> Iterator[LossChain]:
        if isinstance(loss, Above) and self._gives_independent(loss):
            risk = 1 - self._shocks.cdf(np.array((loss.threshold - self.mean) / self._sd)).item()
            if RAREST <= risk <= 1 - RAREST:
                yield independent_chain(risk, 1 - risk)

    def _quantile(self, level: float) -> float | None:
        if level == 0.5 and self._shocks.symmetric:
            return self.mean
        if self._is_gaussian or self.window == 1:
            standard: float | None = self._shocks.from_normal(np.array(ndtri(level))).item()
        else:
            standard = law.quantile(level) if (law := _law_of(self)) else None
        return None if standard is None else self.mean + self._sd * standard

    def value_law(self) -> ValueLaw:
        return ValueLaw(self.mean, self.variance, self._tau, self._quantile)

    def gaussian_covariances(self, n: int) -> Floats | None:
        return self.variance * self._correlations(n) if self._is_gaussian else None


@functools.lru_cache(maxsize=8)  # not kept on the process: a study may hold thousands
def _law_of(process: ScaledProcess) -> Marginal | None:
    return process._marginal()
