"""What a process is: the protocol for a user's own, and the base of the built-in ones."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .chains import LossChain
from .checks import Floats, InputError, Integers, whole
from .loss import Identity, Loss
from .scratch import Scratch

MAX_VALUES = 2**31


@runtime_checkable
class Process(Protocol):
    """A stationary process that knows how fast it mixes.

    It may also have a ``label``, a ``window`` and a ``spectral`` norm. If its values are losses in
    [0, 1], it has their ``risk``, and perhaps their ``tau``.
    """

    @property
    def beta_is_exact(self) -> bool:
        """False where ``beta`` is an upper bound."""

    def sample(self, n: int, reps: int, rng: np.random.Generator) -> Floats:
        """Independent paths, of shape (reps, n), each stationary from its first row."""

    def beta(self, lags: ArrayLike) -> Any:
        """The beta-mixing coefficient at one lag, or at an array of lags."""


class Paths(NamedTuple):
    """Simulated losses, of shape (reps, n), and the states that they came from."""

    losses: NDArray[Any]
    states: Any = None


class Moments(NamedTuple):
    """The mean of a loss, and its integrated autocorrelation time if that can be computed."""

    risk: float
    tau: float | None


class BuiltIn(ABC):
    """A built-in process. A study names it by ``kind``, and its fields are the study's keys."""

    kind: ClassVar[str]

    @property
    @abstractmethod
    def label(self) -> str: ...

    @property
    @abstractmethod
    def beta_is_exact(self) -> bool: ...

    @abstractmethod
    def simulate(
        self, n: int, reps: int, rng: np.random.Generator, loss: Loss, scratch: Scratch
    ) -> Paths:
        """``loss`` along ``reps`` paths. A path must not depend on how many follow it."""

    @abstractmethod
    def _beta(self, lags: Integers) -> Floats:
        """beta at a flat, non-empty array of positive lags."""

    @abstractmethod
    def moments(self, loss: Loss) -> Moments:
        """The risk and tau of ``loss`` on this process."""

    @property
    def values_are_losses(self) -> bool:
        return False

    @property
    def window(self) -> int | None:
        """Rows this far apart are independent."""
        return None

    @property
    def spectral(self) -> float | None:
        """The norm, on functions of mean zero, of a Markov chain whose output this is."""
        return None

    @property
    def remarks(self) -> tuple[str, ...]:
        """What a reader of results on this process must be told."""
        return ()

    def chains(self, loss: Loss) -> Iterator[LossChain]:
        """The losses as the output of a finite chain: exactly, ever more finely, or not at all."""
        return iter(())

    def forecasts(self, paths: Paths, loss: Loss, horizon: int) -> Floats | None:
        """E[L_{t + horizon} | the states up to t] at every t, or None if it is not known."""
        return None

    def sample(self, n: int, reps: int = 1, rng: np.random.Generator | int | None = None) -> Floats:
        """Independent paths, of shape (reps, n), each stationary from its first row."""
        paths = self.simulate(
            *checked_shape(n, reps), np.random.default_rng(rng), Identity(), Scratch()
        )
        return paths.losses.astype(float, copy=False)

    def beta(self, lags: ArrayLike) -> Any:
        """The beta-mixing coefficient at one lag, or at an array of lags. beta(0) is 1."""
        given = np.asarray(lags)
        integral = given.dtype.kind in "iu" or (given.dtype.kind == "f" and not (given % 1).any())
        if not integral or (given < 0).any() or (given > 2**62).any():
            raise InputError("a lag must be a whole number from 0 to 2^62")
        values = np.ones(given.shape)
        if (positive := given > 0).any():
            values[positive] = np.clip(self._beta(given[positive].astype(np.int64)), 0, 1)
        return values if values.ndim else float(values)

    def _settle(self, **fields: Any) -> None:
        """Replace fields of a frozen dataclass by their checked, canonical values."""
        vars(self).update(fields)


def checked_shape(n: int, reps: int) -> tuple[int, int]:
    n, reps = whole("n", n, 1), whole("reps", reps, 0)
    if n * reps > MAX_VALUES:
        raise InputError(f"{reps:,} paths of {n:,} rows are over the limit of 2^31 values at once")
    return n, reps


def spelled(*values: float, between: str = ", ") -> str:
    """Numbers for a label."""
    return between.join(f"{value:.6g}" for value in values)
