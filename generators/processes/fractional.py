"""Fractional Gaussian noise, the standard model of long memory."""

import functools
from dataclasses import dataclass

import numpy as np
from scipy.special import binom

from ..checks import Floats, Integers, number
from ..loss import Loss
from ..numerics.jit import kernel
from ..numerics.noise import Noise
from ..numerics.scratch import Scratch
from .base import Paths, spelled
from .scaled import ScaledProcess

MIN_HURST, MAX_HURST = 0.01, 0.99
_NEAR = 16  # from this lag on, the three powers cancel, and a series takes their place
_SUMMED = 2**16  # lags that enter tau one by one
_BATCH_VALUES = 2**15


@dataclass(frozen=True)
class Fractional(ScaledProcess):
    """Fractional Gaussian noise: the increments of fractional Brownian motion.

    The mean of n rows has the variance ``variance * n ** (2 * hurst - 2)``. Above a Hurst exponent
    of 1/2 the memory is long, and at 1/2 the rows are independent. At any other value the process
    does not mix: beta is 1 at every lag.

    Parameters
    ----------
    hurst : float
        The Hurst exponent, from 0.01 to 0.99.
    mean : float, default 0.0
        The mean of the values.
    variance : float, default 1.0
        The variance of the values, which is positive.

    Examples
    --------
    >>> import mixcover as mc
    >>> mc.Fractional(hurst=0.8).gaussian_covariances(3).round(4)
    array([1.    , 0.5157, 0.3683])
    """

    kind = "fractional"
    width = 5
    knows_beta = beta_is_exact = True
    hurst: float
    mean: float = 0.0
    variance: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle(hurst=number("hurst", self.hurst, MIN_HURST, MAX_HURST))

    @property
    def label(self) -> str:
        return self._labelled(spelled(self.hurst))

    @property
    def window(self) -> int | None:
        return 1 if self.hurst == 0.5 else None

    @property
    def remarks(self) -> tuple[str, ...]:
        if self.window:
            return ()
        memory = "the memory is long: tau of the values is infinite"
        cancels = "the correlations cancel: tau of the values is 0"
        return (memory if self.hurst > 0.5 else cancels, "it does not mix: beta is 1 at every lag")

    def _beta(self, lags: Integers) -> Floats:
        """Sums over m rows before and after any gap stay correlated as m grows.

        Far-apart scales m give ever more such pairs, nearly independent of each other, and these
        tell the joint law from the product with certainty.
        """
        return np.full(lags.shape, 0.0 if self.window else 1.0)

    def simulate(
        self, n: int, reps: int, rng: np.random.Generator, loss: Loss, scratch: Scratch
    ) -> Paths:
        """By circulant embedding, which is exact. One complex transform gives two paths."""
        from scipy import fft

        noise, values = Noise(rng), scratch.array("values", (reps, n))
        amplitudes = _amplitudes(self, fft.next_fast_len(n, real=True))
        pairs = max(1, _BATCH_VALUES // len(amplitudes))
        for first in range(0, reps, 2 * pairs):  # whole batches, so that rounding never varies
            waves = noise.normal(scratch.array("shocks", (pairs, len(amplitudes))))
            waves *= amplitudes
            mixed = fft.fft(waves.view(complex), overwrite_x=True).view(float)
            _part(mixed, self.mean, values[first : first + 2 * pairs])
        return Paths(loss.apply(values, scratch))

    @property
    def _tau(self) -> float | None:
        return None if self.hurst > 0.5 else float(self.hurst == 0.5)

    def _correlations(self, n: int) -> Floats:
        power, near = 2 * self.hurst, np.arange(min(n, _NEAR))
        first = (np.abs(near - 1) ** power + (near + 1) ** power) / 2 - near**power
        far = np.arange(_NEAR, n, dtype=float)
        series = np.polyval(binom(power, np.arange(14, 0, -2)), far**-2)
        return np.append(first, series * far ** (power - 2))

    def _gaussian_tau(self, loss: Loss) -> float | None:
        """The far correlations are tiny, so they act through their sum: all add up to -1/2."""
        if self.hurst > 0.5:
            return None
        correlations, tiny = self._correlations(_SUMMED)[1:], np.array([1e-4])
        near, up, down = map(loss.gaussian_tau, (correlations, tiny, -tiny))
        if near is None or up is None or down is None:
            return None
        return float(near + (up - down) / (2 * tiny[0]) * (-0.5 - correlations.sum()))


@functools.lru_cache(maxsize=2)
def _amplitudes(process: Fractional, half: int) -> Floats:
    """The standard deviation of the real and of the imaginary part of each of 2 ``half`` waves."""
    from scipy import fft

    spectrum = fft.dct(process.variance * process._correlations(half + 1), 1)
    roots = np.sqrt(np.maximum(spectrum, 0) / (2 * half))  # negative only by rounding
    return np.append(roots, roots[-2:0:-1]).repeat(2)


@kernel
def _part(mixed: Floats, mean: float, out: Floats) -> None:
    """The real parts make one path, and the imaginary parts the next."""
    for path in range(len(out)):
        row, parts = out[path], mixed[path // 2, path % 2 :]
        for t in range(row.size):
            row[t] = mean + parts[2 * t]
