"""A process's own values, on their own scale, and a statistic of them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .chains import LossChain
from .checks import Floats, InputError, number
from .estimand import RISK, estimand_named
from .loss import Identity, checked_values
from .numerics.scratch import Scratch
from .processes.base import BaseProcess, Process, as_process
from .source import Draw, OfProcess, Source


@dataclass(frozen=True, init=False)
class Values(OfProcess):
    """The values of a process on their own scale, with a statistic of them as the target.

    Parameters
    ----------
    process : Process
        A bare process, such as ``AR(0.5)`` or your own.
    statistic : str, default "mean"
        The target: "mean", "variance", "sharpe" (the mean over the standard deviation, not
        annualised), or a quantile such as "quantile:0.05".
    truth : float, optional
        The true value of the statistic. Declare it where it cannot be computed, as on your own
        process. One that a built-in process contradicts is refused.

    Attributes
    ----------
    truth : float
        The true value, computed or declared.
    tau : float or None
        The integrated autocorrelation time of the values, if the target is their mean and it is
        known and finite.

    Examples
    --------
    >>> import mixcover as mc
    >>> round(mc.Values(mc.AR(0.7), "quantile:0.05").truth, 4)
    -1.6449
    >>> round(mc.Values(mc.AR(0.7)).tau, 4)
    5.6667
    """

    process: Process
    statistic: str
    truth: float
    declared: dict[str, float] = field(repr=False, compare=False)
    """``truth``, if it came from the user."""
    base: BaseProcess = field(repr=False, compare=False)

    def __init__(
        self, process: Process, statistic: str = "mean", *, truth: float | None = None
    ) -> None:
        if isinstance(process, Source):
            raise InputError(f"Values takes a bare process, such as AR(0.5), not {process.label}")
        base, estimand = as_process(process), estimand_named(statistic)
        if estimand.is_mean and base.values_are_losses:
            estimand = replace(RISK, name="mean")
        statistic = str(statistic).strip().lower()
        vars(self).update(process=process, statistic=statistic, base=base, estimand=estimand)
        computed, declared = self._computed(), {}
        if truth is not None:
            declared["truth"] = truth = number("truth", truth, estimand.low, estimand.high)
        elif computed is None:
            raise InputError(
                f"the {estimand.name} of {base.label} is not known. Declare it, as in "
                f'Values(process, "{statistic}", truth=...)'
            )
        if computed is not None and truth is not None and base.is_checked:
            if not math.isclose(truth, computed, rel_tol=1e-3, abs_tol=1e-12):
                raise InputError(
                    f"the {estimand.name} of {base.label} is {computed:.6g}, not the declared "
                    f"{truth:g}. Leave truth out"
                )
            truth = None
        vars(self)["declares_truth"] = truth is not None or not base.is_checked
        vars(self).update(truth=computed if truth is None else truth, declared=declared)

    def _computed(self) -> float | None:
        mean, variance, _, quantile = self.base.value_law()
        if self.estimand.level is not None:
            return quantile(self.estimand.level)
        if self.statistic == "sharpe":
            return None if mean is None or not variance else mean / math.sqrt(variance)
        return mean if self.estimand.is_mean else variance

    @property
    def tau(self) -> float | None:
        """Of the values. It says nothing of another statistic than their mean."""
        return self.base.value_law().tau if self.estimand.is_mean else None

    @property
    def label(self) -> str:
        return self.base.label + ("" if self.estimand.is_mean else f", {self.estimand.name}")

    def deferred_fact(self, name: str) -> Any:
        """Like tau, the variance of the values is offered only where their mean is the target."""
        if name != "variance":
            return getattr(self.base, name)
        return self.base.value_law().variance if self.estimand.is_mean else None

    def coordinates(self) -> dict[str, Any]:
        return {"risk": self.truth, "tau": self.tau, "beta_kind": self.base.beta_kind(Identity())}

    def gaussian_covariances(self, n: int) -> Floats | None:
        return self.base.gaussian_covariances(n) if self.estimand.is_mean else None

    def chains(self, step: int = 1) -> Iterator[LossChain]:
        of_losses = self.estimand.is_mean and self.base.values_are_losses
        return self.base.chains(Identity()) if of_losses else iter(())

    def draw(self, n: int, reps: int, rng: np.random.Generator, scratch: Scratch) -> Draw:
        values = self.base.simulate(n, reps, rng, Identity(), scratch).losses
        if self.base.values_are_losses and not self.base.is_checked:
            checked_values(values, (reps, n), f"sample() of {self.base.label}", RISK)
        return Draw(
            values if self.estimand.is_mean else values.astype(float, copy=False), self.truth
        )
