"""What a study simulates: a source in general, and losses in [0, 1] as one case of it."""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .chains import LossChain, independent_chain
from .checks import Floats, InputError, number
from .estimand import RISK, Estimand
from .loss import Above, Function, Identity, Loss, checked_values
from .numerics.scratch import Scratch
from .processes.base import BaseProcess, Paths, Process, as_process, checked_shape


@dataclass
class Draw:
    """One chunk of replicates: their values, and the truth that intervals are scored against."""

    values: NDArray[Any]
    """Bools or floats, C-contiguous, of shape (reps, n)."""
    truth: Floats | float
    """The estimand: one number, or one for each replicate."""
    conditional: Callable[[int], Floats | None] = lambda horizon: None
    """The mean of E[L_t | all up to t - horizon] on each path, if it is known."""
    measures: Mapping[str, Floats] = field(default_factory=dict)
    """For each name in the source's ``measures``, one number a replicate."""
    running: Callable[[int], Floats | None] = lambda horizon: None
    """``conditional`` after each row, from a source that has prefixes."""

    def score(self, estimand: Estimand, rows: range, horizon: int | None) -> tuple[Floats, Any]:
        """The estimate from ``rows`` of each path, and its target: conditional, by ``horizon``."""
        target = self.truth if horizon is None else self.conditional(horizon)
        return estimand.estimate(self.values, rows), target

    def replicate(self, index: int) -> Any:
        """One replicate, as a bound gets it in ``data``."""
        return self.values[index].astype(float)

    def supremum(self, paths: range, rows: range, signs: NDArray[np.int8]) -> Floats:
        """The fact ``supremum`` on ``paths``, from a source that offers the fact ``event``."""
        raise NotImplementedError


class Source(ABC):
    """Something that a study can simulate: replicates whose estimand is known."""

    estimand = RISK
    declares_truth = False
    """Whether its truth may rest on a user's word, so that the simulation should check it."""
    has_prefixes: ClassVar[bool] = False
    """Whether the first rows of a replicate are a shorter one with the same truth."""
    measures: ClassVar[tuple[str, ...]] = ()
    """Names of quantities, besides coverage, that a study averages over the replicates."""

    @property
    @abstractmethod
    def label(self) -> str: ...

    @abstractmethod
    def draw(self, n: int, reps: int, rng: np.random.Generator, scratch: Scratch) -> Draw:
        """Simulate ``reps`` replicates. The arrays may live in ``scratch``."""

    @abstractmethod
    def facts(self) -> dict[str, Any]:
        """The facts that bounds may know, other than n and delta."""

    def sample(self, n: int, reps: int = 1, rng: np.random.Generator | int | None = None) -> Floats:
        """Draw independent paths of the losses or values. A ``Problem`` has none.

        Parameters
        ----------
        n : int
            The rows in each path.
        reps : int, default 1
            The number of paths. There may be 2^31 values in all.
        rng : numpy.random.Generator or int, optional
            A generator or a seed. By default the paths differ on every call.

        Returns
        -------
        ndarray
            The paths, of shape (reps, n).

        Examples
        --------
        >>> import mixcover as mc
        >>> mc.Losses(mc.AR(0.5), mc.Above(1.0)).sample(100, reps=3, rng=0).shape
        (3, 100)
        """
        if not self.estimand.of_paths:
            raise InputError(f"{self.label} has no paths. Call its own function for a replicate")
        draw = self.draw(*checked_shape(n, reps), np.random.default_rng(rng), Scratch())
        return draw.values.astype(float, copy=False)

    def deferred_fact(self, name: str) -> Any:
        """A fact that is worked out only for a bound that asks for it. None if it is not known."""
        return None

    def coordinates(self) -> dict[str, Any]:
        """What a result records along ``process``, such as ``risk`` and ``loss``."""
        return {}

    @property
    def randomness(self) -> object:
        """Sources that are equal in this share their random streams."""
        return self

    @property
    def draws_in_order(self) -> bool:
        """Whether a path never depends on how many follow it, so a chunk can be cut short."""
        return False

    @property
    def width(self) -> int:
        """How many values ``draw`` holds for each row. Chunks shrink by this factor."""
        return 1

    @property
    def remarks(self) -> tuple[str, ...]:
        """What a reader of results on this source must be told."""
        return ()

    def gaussian_covariances(self, n: int) -> Floats | None:
        """The covariances at lags 0 to n - 1, if it is about the mean of jointly normal rows."""
        return None

    def chains(self, step: int = 1) -> Iterator[LossChain]:
        """Chains that give rows ``step`` apart their law: exactly, ever more finely, or none."""
        return iter(())


class OfProcess(Source):
    """A source with one row for each row of a process, whose dependence it shares."""

    has_prefixes = True
    process: Process
    base: BaseProcess

    if TYPE_CHECKING:  # a real property would become the default of a field

        @property
        def tau(self) -> float | None: ...

    @property
    def remarks(self) -> tuple[str, ...]:
        return self.base.remarks

    @property
    def randomness(self) -> object:
        return self.process

    @property
    def draws_in_order(self) -> bool:
        return self.base.is_checked

    @property
    def width(self) -> int:
        return self.base.width

    def facts(self) -> dict[str, Any]:
        base = self.base
        known = {"tau": self.tau, "window": base.window, "spectral": base.spectral}
        beta = base.beta if base.knows_beta else None
        return {"beta": beta, "horizon": base.window or 1, **known}


@dataclass(frozen=True, init=False)
class Losses(OfProcess):
    """Losses in [0, 1] that are a function of each row of a process. The target is their mean.

    Parameters
    ----------
    process : Process
        A bare process, such as ``AR(0.5)`` or your own.
    loss : Above, NormalCdf, Steps or callable, optional
        The loss of a value. Your function must work on an array, element by element. By default the
        loss is the value itself if that is a loss, and else ``Above(0.0)``.
    risk : float, optional
        The true mean loss. Declare it where it cannot be computed, as on your own process. One that
        a built-in process contradicts is refused.
    tau : float, optional
        The integrated autocorrelation time of the losses, if you know it.

    Attributes
    ----------
    risk : float
        The true mean loss, computed or declared.
    tau : float or None
        1 plus twice the sum of the autocorrelations of the losses, if that is known and finite.
    variance : float or None
        The variance of one loss, if it is known.
    window : int or None
        Rows this far apart are independent.
    beta_is_exact : bool
        Whether ``beta`` is that of the losses themselves, and not an upper bound.

    Examples
    --------
    >>> import mixcover as mc
    >>> stream = mc.Losses(mc.AR(0.9), mc.Above(0.0))
    >>> stream.risk, round(stream.tau, 6)
    (0.5, 13.278869)
    """

    declares_truth = True
    process: Process
    loss: Loss
    risk: float
    tau: float | None
    declared: dict[str, float] = field(repr=False, compare=False)
    """Whichever of ``risk`` and ``tau`` came from the user."""
    by_signs: bool = field(repr=False, compare=False)
    """Whether no loss was given, so that the signs of the values are studied."""
    base: BaseProcess = field(repr=False, compare=False)
    """``process``, with every optional member."""

    def __init__(
        self,
        process: Process,
        loss: Loss | Callable[[Floats], Any] | None = None,
        *,
        risk: float | None = None,
        tau: float | None = None,
    ) -> None:
        base = as_process(process)
        vars(self)["by_signs"] = loss is None and not base.values_are_losses
        if loss is None:
            loss = Identity() if base.values_are_losses else Above(0.0)
        if not callable(loss) or isinstance(loss, type):
            raise InputError(f"a loss must be a function, or such as Above(0.0), not {loss!r}")
        loss = loss if isinstance(loss, Loss) else Function(loss)
        vars(self).update(process=process, loss=loss, base=base)
        declared = {"risk": risk, "tau": tau}
        risk, tau = self._truth(None if risk is None else number("risk", risk, 0, 1), tau)
        vars(self).update(risk=risk, tau=None if tau is None else number("tau", tau, 0))
        vars(self)["declared"] = {k: float(v) for k, v in declared.items() if v is not None}

    def _truth(self, risk: float | None, tau: float | None) -> tuple[float, float | None]:
        base = self.base
        if base.is_checked and isinstance(self.loss, Identity) and not base.values_are_losses:
            raise InputError(f"the values of {base.label} lie outside [0, 1]: give it a loss")
        if base.is_checked and isinstance(self.loss, Function):
            self.loss.check_elementwise(base.sample(8, 4, 0))
        try:
            true = base.moments(self.loss)
        except InputError:
            if risk is None:
                raise
            return risk, tau
        if not base.is_checked:  # of two declarations, the later stands
            return true.risk if risk is None else risk, true.tau if tau is None else tau
        if risk is not None and abs(risk - true.risk) > 1e-3 * true.risk + 1e-9:
            raise InputError(
                f"the risk of {self.label} is {true.risk:.6g}, not the declared {risk:g}. "
                "Leave risk out"
            )
        true_tau = None if true.tau is None else max(true.tau, 0.0)
        return min(max(true.risk, 0.0), 1.0), true_tau if tau is None else tau

    def refreshed(self) -> "Losses":
        """With its truth worked out again, if it rests on a user's code: that can change."""
        if self.base.is_checked and not isinstance(self.loss, Function):
            return self
        return Losses(self.process, None if self.by_signs else self.loss, **self.declared)

    @property
    def label(self) -> str:
        name = self.base.label
        return name if isinstance(self.loss, Identity) else f"{name}, {self.loss.label}"

    def beta(self, lags: ArrayLike) -> Any:
        """Give the beta-mixing coefficient of the process, which that of its losses cannot exceed.

        Parameters
        ----------
        lags : int or array_like of int
            One lag or many, from 0 up. beta(0) is 1.

        Returns
        -------
        float or ndarray
            The coefficient at each lag. It is an upper bound unless ``beta_is_exact`` is true.

        Raises
        ------
        InputError
            If the beta of this process is not known.

        Examples
        --------
        >>> import mixcover as mc
        >>> mc.Losses(mc.Refresh(0.5), mc.Above(0.9)).beta(2)
        0.25
        """
        return self.base.beta(lags)

    @property
    def beta_is_exact(self) -> bool:
        """Whether ``beta`` is that of the losses themselves, which it is if they hide nothing."""
        return self.base.beta_kind(self.loss) == "exact"

    @property
    def window(self) -> int | None:
        return self.base.window

    @property
    def spectral(self) -> float | None:
        return self.base.spectral

    def deferred_fact(self, name: str) -> Any:
        return self.variance if name == "variance" else getattr(self.base, name)

    @functools.cached_property
    def variance(self) -> float | None:
        """Of the loss of one row, if it is known."""
        if isinstance(self.loss, Above):
            return self.risk * (1 - self.risk)
        if isinstance(self.loss, Identity):
            return self.base.value_law().variance
        try:
            return self.base.moments(Function(lambda x: (self.loss(x) - self.risk) ** 2)).risk
        except InputError:
            return None

    def coordinates(self) -> dict[str, Any]:
        beta_kind = self.base.beta_kind(self.loss)
        return {"loss": self.loss.label, "risk": self.risk, "tau": self.tau, "beta_kind": beta_kind}

    def chains(self, step: int = 1) -> Iterator[LossChain]:
        coins = self.base.is_checked and isinstance(self.loss, Above)
        # Nearer to 1, the complement of the risk has lost digits.
        if coins and step >= (self.window or math.inf) and 0 < self.risk < 1 - 1e-6:
            return iter([independent_chain(self.risk, 1 - self.risk)])
        return self.base.chains(self.loss)

    def draw(self, n: int, reps: int, rng: np.random.Generator, scratch: Scratch) -> Draw:
        paths = self.base.simulate(n, reps, rng, self.loss, scratch)
        if not self.base.is_checked and isinstance(self.loss, Identity):
            checked_values(paths.losses, (reps, n), f"sample() of {self.label}", RISK)
        conditional = functools.partial(self._conditional, paths)
        running = functools.partial(self._running, paths, {})
        return Draw(paths.losses, self.risk, conditional, running=running)

    def _running(self, paths: Paths, known: dict[int, Floats], horizon: int) -> Floats | None:
        if horizon in known:
            return known[horizon]
        n = paths.losses.shape[1]
        expected = np.full(paths.losses.shape, self.risk)
        if horizon < min(self.window or n, n):
            if (forecasts := self.base.forecasts(paths, self.loss, horizon)) is None:
                return None
            expected[:, horizon:] = forecasts[:, : n - horizon]
        known[horizon] = expected.cumsum(axis=1) / np.arange(1, n + 1)
        return known[horizon]

    def _conditional(self, paths: Paths, horizon: int) -> Floats | None:
        """Nothing is known before the first row, so the earliest forecasts are the risk."""
        reps, n = paths.losses.shape
        if horizon >= min(self.window or n, n):
            return np.full(reps, self.risk)
        forecasts = self.base.forecasts(paths, self.loss, horizon)
        if forecasts is None:
            return None
        mean: Floats = (forecasts[:, : n - horizon].sum(axis=1) + horizon * self.risk) / n
        return mean


def as_source(process: Any) -> Any:
    """A source as it is, and a bare process with its default loss."""
    return process if isinstance(process, Source) else Losses(process)
