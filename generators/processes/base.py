"""What a process is: one protocol, and a base that fills in all that is optional."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..chains import LossChain
from ..checks import Floats, InputError, Integers, number, whole
from ..loss import Identity, Loss, checked_values
from ..numerics.scratch import Scratch
from ..numerics.seeds import random_state

MAX_VALUES = 2**31
RUN_VALUES = 2**15
_BATCH_VALUES = 2**19


@runtime_checkable
class Process(Protocol):
    """What a process of your own must offer. Any object with ``sample`` is one.

    Its other members are optional. They are taken on trust, and each lets more bounds apply. The
    built-in processes, such as ``AR``, have whichever of them are known.

    Notes
    -----
    These are the optional members.

    ``risk``, ``tau``, ``loss_variance``
        If the values are losses in [0, 1]: their mean, integrated autocorrelation time and
        variance. Without a ``risk``, declare the truth in ``Losses`` or ``Values``.
    ``beta(lags)``, ``beta_is_exact``
        The beta-mixing coefficient or an upper bound that never rises, and which of the two it is.
    ``window``
        Rows this far apart are independent.
    ``spectral``, ``reversible``, ``eigenvalue``, ``mixing_time``
        Facts about a Markov chain whose output the rows are: its norm on functions of mean zero,
        whether it is in detailed balance, its spectral radius there, and the steps that take it
        within 1/4 of its stationary law.
    ``chains()``
        It yields a ``LossChain`` for the losses, which gives them an exact law.
    ``label``, ``remarks``
        Its name in results, and a tuple of notes to show with them.

    Examples
    --------
    >>> import mixcover as mc
    >>> class Uniform:
    ...     risk, window = 0.5, 1
    ...     def sample(self, n, reps, rng):
    ...         return rng.random((reps, n))
    >>> mc.coverage(Uniform(), "window", n=100, reps=1000).verdict.item()
    'covers'
    """

    def sample(self, n: int, reps: int, rng: np.random.Generator) -> Floats:
        """Draw independent paths, each stationary from its first row.

        Parameters
        ----------
        n : int
            The rows in each path.
        reps : int
            The number of paths.
        rng : numpy.random.Generator
            The only source of randomness that it may use.

        Returns
        -------
        ndarray
            The paths, of shape (reps, n).

        Examples
        --------
        >>> import mixcover as mc
        >>> from numpy.random import default_rng
        >>> mc.AR(0.5).sample(100, 3, default_rng(0)).shape
        (3, 100)
        """


class Paths(NamedTuple):
    """Simulated losses, of shape (reps, n), and the states that they came from."""

    losses: NDArray[Any]
    states: Any = None


class Moments(NamedTuple):
    """The mean of a loss, and its integrated autocorrelation time if that can be computed."""

    risk: float
    tau: float | None


class ValueLaw(NamedTuple):
    """What is known of a process's own values. None is not known, and never a guess."""

    mean: float | None = None
    variance: float | None = None
    tau: float | None = None
    quantile: Callable[[float], float | None] = lambda level: None
    """The least value at or below which this share of the values lies."""


class BaseProcess(ABC):
    """A ``Process`` with every optional member, as ``as_process`` makes of any.

    A study names a built-in one by ``kind``, and its fields are the study's keys.
    """

    kind: ClassVar[str]
    is_checked: ClassVar[bool] = True
    """Whether its truth is computed, not declared, and no path depends on how many follow it."""
    width: ClassVar[int] = 1
    """``simulate`` holds at most 32 bytes a row, times this."""

    @property
    @abstractmethod
    def label(self) -> str: ...

    @property
    def beta_is_exact(self) -> bool:
        """False where ``beta`` is an upper bound."""
        return False

    @property
    def knows_beta(self) -> bool:
        return type(self)._beta is not BaseProcess._beta

    @abstractmethod
    def simulate(
        self, n: int, reps: int, rng: np.random.Generator, loss: Loss, scratch: Scratch
    ) -> Paths:
        """``loss`` along ``reps`` paths. A path must not depend on how many follow it."""

    def _beta(self, lags: Integers) -> Floats:
        """beta at a flat, non-empty array of positive lags."""
        raise InputError(f"the beta of {self.label} is not known")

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
    def reversible(self) -> bool | None:
        """Whether that chain is in detailed balance."""
        return True if self.window == 1 else None

    @property
    def eigenvalue(self) -> float | None:
        """The spectral radius of that chain on functions of mean zero."""
        return self.spectral if self.reversible else None

    @property
    def mixing_time(self) -> int | None:
        """The fewest steps, at least 1, that take it within 1/4 of its law from every state."""
        return 1 if self.window == 1 else None

    @property
    def remarks(self) -> tuple[str, ...]:
        """What a reader of results on this process must be told."""
        return ()

    def beta_kind(self, loss: Loss) -> Literal["exact", "upper bound", "not known"]:
        """``beta`` is that of the losses themselves only if they hide nothing."""
        if not self.knows_beta:
            return "not known"
        exact = self.beta_is_exact and (loss.invertible or self.window == 1)
        return "exact" if exact else "upper bound"

    def value_law(self) -> ValueLaw:
        """The truth about the values themselves."""
        return ValueLaw()

    def gaussian_covariances(self, n: int) -> Floats | None:
        """The covariances at lags 0 to n - 1, if the values are jointly normal."""
        return None

    def chains(self, loss: Loss) -> Iterator[LossChain]:
        """The losses as the output of a finite chain: exactly, ever more finely, or not at all."""
        return iter(())

    def forecasts(self, paths: Paths, loss: Loss, horizon: int) -> Floats | None:
        """E[L_{t + horizon} | the states up to t] at every t, or None if it is not known."""
        return None

    def sample(self, n: int, reps: int = 1, rng: np.random.Generator | int | None = None) -> Floats:
        """Draw independent paths of the values, each stationary from its first row.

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
        >>> mc.AR(0.5).sample(100, reps=3, rng=0).shape
        (3, 100)
        """
        paths = self.simulate(
            *checked_shape(n, reps), np.random.default_rng(rng), Identity(), Scratch()
        )
        return paths.losses.astype(float, copy=False)

    def beta(self, lags: ArrayLike) -> Any:
        """Give the beta-mixing coefficient, which says how far rows are from independent.

        beta(a) is the total-variation distance between the joint law of the rows up to 0 and the
        rows from a on, and the product of their laws.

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
        >>> mc.Refresh(0.5).beta([0, 1, 3])
        array([1.   , 0.5  , 0.125])
        """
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


@dataclass(frozen=True)
class _Completed(BaseProcess):
    """A user's process, with a default for each member that it lacks."""

    own: Any
    is_checked = False

    def __post_init__(self) -> None:
        if self.knows_beta:
            self._settle(beta=self.own.beta)

    @property
    def label(self) -> str:
        return str(getattr(self.own, "label", type(self.own).__name__))

    beta_is_exact = property(lambda self: bool(getattr(self.own, "beta_is_exact", False)))
    knows_beta = property(lambda self: getattr(self.own, "beta", None) is not None)
    values_are_losses = property(lambda self: hasattr(self.own, "risk"))
    window = property(lambda self: getattr(self.own, "window", None))
    spectral = property(lambda self: getattr(self.own, "spectral", None))
    remarks = property(lambda self: tuple(getattr(self.own, "remarks", ())))
    reversible = property(lambda self: self._declared("reversible"))
    eigenvalue = property(lambda self: self._declared("eigenvalue"))
    mixing_time = property(lambda self: self._declared("mixing_time"))

    def _declared(self, name: str) -> Any:
        """Its own word, or else what its other facts imply."""
        said = getattr(self.own, name, None)
        return getattr(super(), name) if said is None else said

    def simulate(
        self, n: int, reps: int, rng: np.random.Generator, loss: Loss, scratch: Scratch
    ) -> Paths:
        before = random_state(rng)
        try:
            values = np.asarray(self.own.sample(n, reps, rng))
        except Exception as error:
            raise InputError(f"sample() of {self.label} raised {error!r}") from error
        values = checked_values(values, (reps, n), f"sample() of {self.label}")
        unused = random_state(rng) == before and reps and (values != values.flat[0]).any()
        if unused or _one_path(values):
            raise InputError(
                f"sample() of {self.label} must draw every path from the rng that it is given. "
                "Otherwise its replicates are not independent, or cannot be made again"
            )
        return Paths(loss.apply(values, scratch))

    def moments(self, loss: Loss) -> Moments:
        if not (self.values_are_losses and isinstance(loss, Identity)):
            raise InputError(
                f"the risk of {self.label} is not known. Declare it, as in "
                "Losses(process, loss, risk=0.5), or give a process of losses a .risk"
            )
        return Moments(number("risk", self.own.risk, 0, 1), getattr(self.own, "tau", None))

    def value_law(self) -> ValueLaw:
        risk, variance, tau = (getattr(self.own, k, None) for k in ("risk", "loss_variance", "tau"))
        return ValueLaw(risk, variance, tau)

    def chains(self, loss: Loss) -> Iterator[LossChain]:
        if isinstance(loss, Identity) and hasattr(self.own, "chains"):
            yield from self.own.chains()


def _one_path(values: NDArray[Any]) -> bool:
    """Whether all paths are one that varies, more often than chance would make them."""
    if len(values) < 2 or (values[0] != values[-1]).any() or (values != values[0]).any():
        return False
    return len(np.unique(values[0])) > (1 if len(values) >= 64 else 64)


def as_process(process: Any) -> BaseProcess:
    """Any ``Process``, ours or a user's, with every optional member."""
    if isinstance(process, type) or not isinstance(process, Process):
        raise InputError(
            f"{process!r} is not a process: it must be an object with sample(n, reps, rng)"
        )
    return process if isinstance(process, BaseProcess) else _Completed(process)


def checked_shape(n: int, reps: int) -> tuple[int, int]:
    n, reps = whole("n", n, 1), whole("reps", reps, 0)
    if n * reps > MAX_VALUES:
        raise InputError(f"{reps:,} paths of {n:,} rows are over the limit of 2^31 values at once")
    return n, reps


def drawn_together(span: int) -> int:
    """How many paths of ``span`` shocks are one run of ``Noise``. The random streams rest on it."""
    return 4 * max(1, RUN_VALUES // (4 * span))


def batches(paths: NDArray[Any], span: int, together: int) -> Iterator[NDArray[Any]]:
    """``paths``, in whole runs: so few that ``span`` shocks for each stay in the cache."""
    step = together * max(1, _BATCH_VALUES // (together * span))
    return (paths[first : first + step] for first in range(0, len(paths), step))


def uniform_law(tau: float | None) -> ValueLaw:
    """Of values that are uniform on [0, 1]."""
    return ValueLaw(0.5, 1 / 12, tau, lambda level: level)


def spelled(*values: float, between: str = ", ") -> str:
    """Numbers for a label."""
    return between.join(f"{value:.6g}" for value in values)
