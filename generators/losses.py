"""A process joined to a loss, with the true risk and tau of the pair."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .chains import LossChain
from .checks import Floats, InputError, number
from .draw import Draw, Source
from .loss import Above, Function, Identity, Loss, checked_losses
from .process import BuiltIn, Paths, Process, checked_shape
from .scratch import Scratch


@dataclass(frozen=True, init=False)
class Losses(Source):
    """A process of losses in [0, 1].

    ``loss`` is ``Above(c)``, ``NormalCdf()`` or a function on arrays. By default it is the value
    itself if that is a loss, else ``Above(0.0)``. On a built-in process ``risk`` and ``tau`` are
    computed. On a user's process declare ``risk``, and ``tau`` if it is known.

    >>> from mixcover import AR
    >>> stream = Losses(AR(0.9), Above(0.0))
    >>> stream.risk, round(stream.tau, 6)
    (0.5, 13.278869)
    """

    process: Process
    loss: Loss
    risk: float
    tau: float | None
    declared: dict[str, float] = field(repr=False, compare=False)
    """Whichever of ``risk`` and ``tau`` came from the user."""

    def __init__(
        self,
        process: Process,
        loss: Loss | Callable[[Floats], Any] | None = None,
        *,
        risk: float | None = None,
        tau: float | None = None,
    ) -> None:
        if isinstance(process, type) or not isinstance(process, Process):
            raise InputError(
                f"{process!r} is not a process: it must be an object with sample(n, reps, rng), "
                "beta(lags) and beta_is_exact"
            )
        if loss is None:
            own = (
                process.values_are_losses
                if isinstance(process, BuiltIn)
                else hasattr(process, "risk")
            )
            loss = Identity() if own else Above(0.0)
        if not callable(loss) or isinstance(loss, type):
            raise InputError(f"a loss must be a function, or such as Above(0.0), not {loss!r}")
        loss = loss if isinstance(loss, Loss) else Function(loss)
        vars(self).update(process=process, loss=loss)
        declared = {"risk": risk, "tau": tau}
        risk, tau = self._truth(None if risk is None else number("risk", risk, 0, 1), tau)
        vars(self).update(risk=risk, tau=None if tau is None else number("tau", tau, 0))
        vars(self)["declared"] = {k: float(v) for k, v in declared.items() if v is not None}

    def _truth(self, risk: float | None, tau: float | None) -> tuple[float, float | None]:
        process, own = self.process, isinstance(self.loss, Identity)
        if not isinstance(process, BuiltIn):
            if own:
                risk = getattr(process, "risk", None) if risk is None else risk
                tau = getattr(process, "tau", None) if tau is None else tau
            if risk is None:
                raise InputError(
                    f"the risk of {self.label} is not known. Declare it, as in "
                    "Losses(process, loss, risk=0.5), or give a process of losses a .risk"
                )
            return number("risk", risk, 0, 1), tau
        if own and not process.values_are_losses:
            raise InputError(f"the values of {process.label} lie outside [0, 1]: give it a loss")
        if isinstance(self.loss, Function):
            self.loss.check_elementwise(process.sample(8, 4, 0))
        try:
            true = process.moments(self.loss)
        except InputError:
            if risk is None:
                raise
            return risk, tau
        if risk is not None and abs(risk - true.risk) > 1e-3 * true.risk + 1e-9:
            raise InputError(
                f"the risk of {self.label} is {true.risk:.6g}, not the declared {risk:g}. "
                "Leave risk out"
            )
        true_tau = None if true.tau is None else max(true.tau, 0.0)
        return min(max(true.risk, 0.0), 1.0), true_tau if tau is None else tau

    def refreshed(self) -> "Losses":
        """With its truth worked out again, if it rests on a user's code: that can change."""
        if isinstance(self.process, BuiltIn) and not isinstance(self.loss, Function):
            return self
        return Losses(self.process, self.loss, **self.declared)

    @property
    def label(self) -> str:
        name = str(getattr(self.process, "label", type(self.process).__name__))
        return name if isinstance(self.loss, Identity) else f"{name}, {self.loss.label}"

    def beta(self, lags: ArrayLike) -> Any:
        """The process's beta, which a function of one row cannot exceed."""
        return self.process.beta(lags)

    @property
    def beta_is_exact(self) -> bool:
        """Whether ``beta`` is that of the losses themselves, which it is if they hide nothing."""
        return bool(self.process.beta_is_exact) and (self.loss.invertible or self.window == 1)

    @property
    def window(self) -> int | None:
        return getattr(self.process, "window", None)

    @property
    def spectral(self) -> float | None:
        return getattr(self.process, "spectral", None)

    @property
    def remarks(self) -> tuple[str, ...]:
        return tuple(getattr(self.process, "remarks", ()))

    @property
    def randomness(self) -> object:
        return self.process

    @property
    def draws_in_order(self) -> bool:
        return isinstance(self.process, BuiltIn)

    def facts(self) -> dict[str, Any]:
        known = {"tau": self.tau, "window": self.window, "spectral": self.spectral}
        return {"beta": self.process.beta, "horizon": self.window or 1, **known}

    def coordinates(self) -> dict[str, Any]:
        return {
            "loss": self.loss.label,
            "risk": self.risk,
            "tau": self.tau,
            "beta_kind": "exact" if self.process.beta_is_exact else "upper bound",
        }

    def chains(self) -> Iterator[LossChain]:
        return self.process.chains(self.loss) if isinstance(self.process, BuiltIn) else iter(())

    def sample(self, n: int, reps: int = 1, rng: np.random.Generator | int | None = None) -> Floats:
        """Independent paths of losses, of shape (reps, n)."""
        draw = self.draw(*checked_shape(n, reps), np.random.default_rng(rng), Scratch())
        return draw.losses.astype(float, copy=False)

    def draw(self, n: int, reps: int, rng: np.random.Generator, scratch: Scratch) -> Draw:
        if isinstance(self.process, BuiltIn):
            paths = self.process.simulate(n, reps, rng, self.loss, scratch)
        else:
            paths = Paths(self._sampled(n, reps, rng, scratch))
        return Draw(paths.losses, self.risk, functools.partial(self._conditional, paths))

    def _sampled(self, n: int, reps: int, rng: np.random.Generator, scratch: Scratch) -> Any:
        try:
            values = np.asarray(self.process.sample(n, reps, rng))
        except Exception as error:
            raise InputError(f"sample() of {self.label} raised {error!r}") from error
        if isinstance(self.loss, Identity) or values.shape != (reps, n):
            return checked_losses(values, (reps, n), f"sample() of {self.label}")
        if values.size and np.isnan(values.min()):
            raise InputError(f"sample() of {self.label} gave NaN")
        return self.loss.apply(values, scratch)

    def _conditional(self, paths: Paths, horizon: int) -> Floats | None:
        """Nothing is known before the first row, so the earliest forecasts are the risk."""
        reps, n = paths.losses.shape
        if horizon >= min(self.window or n, n):
            return np.full(reps, self.risk)
        if not isinstance(self.process, BuiltIn):
            return None
        forecasts = self.process.forecasts(paths, self.loss, horizon)
        if forecasts is None:
            return None
        mean: Floats = (forecasts[:, : n - horizon].sum(axis=1) + horizon * self.risk) / n
        return mean


def as_losses(process: Any) -> Any:
    """A source as it is, and a bare process with its default loss."""
    return process if isinstance(process, Source) else Losses(process)
