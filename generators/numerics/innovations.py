"""The laws of independent shocks, each with mean 0 and variance 1."""

import functools
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ..checks import Floats, InputError, number
from .noise import Noise
from .tabulated import evaluate, tabulate

Complexes = NDArray[np.complex128]

MIN_TAIL, MAX_FREEDOM, MAX_SKEW = 2.1, 1000, 0.95


class Innovations(ABC):
    """A law that is drawn as a rising function of a standard normal variate."""

    symmetric = False

    @property
    @abstractmethod
    def name(self) -> str:
        """Its canonical spelling."""

    @property
    @abstractmethod
    def kurtosis(self) -> float:
        """E e^4, which may be infinite."""

    @abstractmethod
    def cdf(self, x: Floats) -> Floats: ...

    @abstractmethod
    def from_normal(self, z: Floats) -> Floats:
        """The quantile at the level Phi(z)."""

    @abstractmethod
    def log_characteristic(self, u: Floats) -> Complexes:
        """ln E exp(i u e), on its continuous branch, at finely rising u > 0."""

    def draw(self, noise: Noise, out: Floats, run: int | None = None) -> Floats:
        """Fill the C-contiguous array ``out``, as ``Noise.normal`` does."""
        return evaluate(_table(self), noise.normal(out, run), out)


@functools.lru_cache(maxsize=32)
def _table(law: Innovations) -> Floats:
    return tabulate(law.from_normal)


@dataclass(frozen=True)
class Gaussian(Innovations):
    name = "gaussian"
    kurtosis = 3.0
    symmetric = True

    def cdf(self, x: Floats) -> Floats:
        return np.asarray(special.ndtr(x))

    def from_normal(self, z: Floats) -> Floats:
        return z

    def log_characteristic(self, u: Floats) -> Complexes:
        return np.asarray(-u * u / 2, complex)

    def draw(self, noise: Noise, out: Floats, run: int | None = None) -> Floats:
        return noise.normal(out, run)


@dataclass(frozen=True)
class Student(Innovations):
    """Hansen's skewed t: the halves of a t law, stretched by 1 - skew and 1 + skew."""

    freedom: float
    skew: float = 0.0

    def __post_init__(self) -> None:
        number("the degrees of freedom of t innovations", self.freedom, MIN_TAIL, MAX_FREEDOM)
        number("the skew of innovations", self.skew, -MAX_SKEW, MAX_SKEW)
        vars(self)["symmetric"] = not self.skew

    @property
    def name(self) -> str:
        freedom = f"{self.freedom:.15g}"
        return f"skew-t:{freedom},{self.skew:.15g}" if self.skew else f"t:{freedom}"

    def _moment(self, k: int) -> float:
        """Of the stretched halves, about the point where they meet."""
        nu, skew = self.freedom, self.skew
        absolute = nu ** (k / 2) * math.gamma((k + 1) / 2) / special.poch((nu - k) / 2, k / 2)
        halves = (1 + skew) ** (k + 1) + (-1) ** k * (1 - skew) ** (k + 1)
        return float(absolute / math.sqrt(math.pi) * halves / 2)

    @property
    def _mean_and_sd(self) -> tuple[float, float]:
        mean = self._moment(1)
        return mean, math.sqrt(self._moment(2) - mean * mean)

    @property
    def kurtosis(self) -> float:
        if self.freedom <= 4:
            return math.inf
        mean, sd = self._mean_and_sd
        terms = (math.comb(4, k) * self._moment(k) * (-mean) ** (4 - k) for k in range(5))
        return sum(terms) / sd**4

    def cdf(self, x: Floats) -> Floats:
        mean, sd = self._mean_and_sd
        y = mean + sd * x
        stretch = 1 + self.skew * np.where(y < 0, -1, 1)
        tail = stretch * special.stdtr(self.freedom, -np.abs(y) / stretch)
        return np.asarray(np.where(y < 0, tail, 1 - tail))

    def from_normal(self, z: Floats) -> Floats:
        mean, sd = self._mean_and_sd
        side = np.where(z < special.ndtri((1 - self.skew) / 2), -1, 1)
        stretch = 1 + self.skew * side
        beyond = -special.stdtrit(self.freedom, special.ndtr(-side * z) / stretch)
        return np.asarray((side * stretch * beyond - mean) / sd)

    def log_characteristic(self, u: Floats) -> Complexes:
        """Each half is integrated along a ray into the upper half plane, where nothing cancels."""
        (mean, sd), nu = self._mean_and_sd, self.freedom
        ray = np.exp(np.arange(-36, 16, 0.075) + 1j * np.pi / 8)
        masses = ray * np.exp(-(nu + 1) / 2 * special.log1p(ray * ray / nu))
        masses /= 2 * masses.sum()
        left, right = (
            stretch * np.exp(1j * np.outer(u * stretch / sd, ray)) @ masses
            for stretch in (1 - self.skew, 1 + self.skew)
        )
        value = left.conj() + right
        phase = np.unwrap(np.angle(value)) - u * mean / sd if self.skew else 0
        return np.asarray(np.log(np.maximum(np.abs(value), 1e-14)) + 1j * phase)


@dataclass(frozen=True)
class ChiSquared(Innovations):
    """Centred and scaled. With 2 degrees of freedom it is exponential."""

    freedom: float

    def __post_init__(self) -> None:
        number("the degrees of freedom of chi2 innovations", self.freedom, 1, MAX_FREEDOM)

    @property
    def name(self) -> str:
        return f"chi2:{self.freedom:.15g}"

    @property
    def kurtosis(self) -> float:
        return 3 + 12 / self.freedom

    def cdf(self, x: Floats) -> Floats:
        shape = self.freedom / 2
        return np.asarray(special.gammainc(shape, np.maximum(shape + math.sqrt(shape) * x, 0)))

    def from_normal(self, z: Floats) -> Floats:
        shape, tail = self.freedom / 2, special.ndtr(-np.abs(z))
        gamma = np.where(z < 0, special.gammaincinv(shape, tail), special.gammainccinv(shape, tail))
        return np.asarray((gamma - shape) / math.sqrt(shape))

    def log_characteristic(self, u: Floats) -> Complexes:
        shape = self.freedom / 2
        turn = 1j * u / math.sqrt(shape)
        return np.asarray(-shape * (special.log1p(-turn) + turn))


def innovations_named(name: Any) -> Innovations:
    """From "gaussian", "t:5", "skew-t:5,-0.3" or "chi2:3".

    >>> round(innovations_named("t:5").kurtosis, 9), innovations_named("skew-t:5.0,0").name
    (9.0, 't:5')
    """
    kind, _, listed = str(name).strip().lower().partition(":")
    laws: dict[tuple[str, int], Any] = {
        ("gaussian", 0): Gaussian,
        ("normal", 0): Gaussian,
        ("t", 1): Student,
        ("skew-t", 2): Student,
        ("chi2", 1): ChiSquared,
    }
    try:
        numbers = [float(part) for part in listed.split(",")] if listed else []
        law = laws[kind, len(numbers)]
    except (KeyError, ValueError):
        raise InputError(
            f'cannot read the innovations {name!r}. Write "gaussian", "t:5" or "chi2:3", with the '
            'degrees of freedom, or "skew-t:5,-0.3", with those and the skew'
        ) from None
    found: Innovations = law(*numbers)
    return found
