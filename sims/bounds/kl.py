"""Chernoff bounds with the exact exponent: inside Hoeffding's, and far inside for rare losses."""

import functools
import math

import numpy as np

from ...generators.checks import Floats
from .basic import INDEPENDENT, MARKOV, WINDOWED, naive, windowed_hoeffding
from .blocking import MIXING, blocking, thinned
from .declaration import declare
from .ends import Ends, Limits, Rule, Width
from .facts import Beta

_TILTS = (1e-24, 50.0)  # the range that is searched
_HALVINGS = 26  # of its logarithm. The error in a limit is of the order of the last step squared
_OUTWARD = 1 - 1e-14


def kl_limits(mean: Floats, level: float, spectral: float = 0.0) -> Ends:
    """The ends of {r : I(mean, r) <= level}, rounded outward.

    I is the rate function of a two-state chain that holds its state with probability ``spectral``
    and else redraws it. At 0 that is the Kullback-Leibler divergence of two coins.

    >>> np.round(kl_limits(np.array([0.0, 0.5]), 0.01), 6).tolist()
    [[0.0, 0.429641], [0.00995, 0.570359]]
    """
    distinct, each = np.unique(np.clip(np.ravel(mean), 0, 1), return_inverse=True)
    sides = np.stack([distinct, 1 - distinct])
    low, mirrored = _lowest(sides, sides[::-1], level, spectral)
    high = np.nextafter(1 - mirrored, 1)
    return low[each].reshape(np.shape(mean)), high[each].reshape(np.shape(mean))


def _lowest(x: Floats, y: Floats, level: float, spectral: float) -> Floats:
    """The lower limit at each mean ``x``, whose complement ``y`` is given to keep its digits.

    Chernoff's bound at one tilt t rules out the risks below
    (g - 1) (g - lambda e^t) / ((1 - lambda) g (e^t - 1)), where g = exp(t x - level).
    Every tilt gives a valid limit, so an inexact search for the best one errs outward.
    The tilt is t = u + level / x.
    """
    with np.errstate(all="ignore"):  # Where no tilt rules anything out, the limit is set to 0.
        least = level / x
        room = -np.log(spectral) - least
        top = np.minimum(_TILTS[1], room / y)
        u, step = np.sqrt(_TILTS[0] * top), np.sqrt(top / _TILTS[0])
        for _ in range(_HALVINGS):
            slope = x / np.expm1(u * x) - 1 / np.expm1(u + least) + y / np.expm1(u * y - room)
            step = np.sqrt(step)
            u = np.where(slope > 0, u * step, u / step)
        limit = np.exp(-u * y - least) * np.expm1(-u * x) / np.expm1(-u - least)
        limit *= -np.expm1(u * y - room) / (1 - spectral) * _OUTWARD
    return np.where(np.isnan(x) | (limit > 0) & (top > _TILTS[0]), limit, 0.0)


def _sharpened(width: Width, spectral: float = 0.0) -> Rule:
    """Hoeffding's exponent 2 eps^2 is a lower bound on the divergence: put the divergence back."""
    if math.isinf(width.half_width) or spectral == 1:
        return Width(math.inf, width.rows, width.details)
    limits = functools.partial(kl_limits, level=2 * width.half_width**2, spectral=spectral)
    return Limits(limits, width.rows, width.details)


@declare("theorem", INDEPENDENT, name="naive-kl", equal_tails=True)
def naive_kl(n: int, delta: float) -> Rule:
    """The risks r with n kl(mean, r) <= ln(2 / delta)."""
    return _sharpened(Width(naive(n, delta)))


@declare("theorem", MIXING, name="blocking-kl")
def blocking_kl(
    n: int, delta: float, beta: Beta, block_length: int | None = None, candidates: int = 1
) -> Rule:
    """The risks r with mu kl(mean, r) <= ln(2 / budget).

    The block length that is best for ``blocking`` is best here too, at every mean.
    """
    return _sharpened(blocking(n, delta, beta, block_length, candidates))


@declare("theorem", MIXING, name="thinned-kl")
def thinned_kl(
    n: int, delta: float, beta: Beta, block_length: int | None = None, candidates: int = 1
) -> Rule:
    """The risks r with k kl(mean, r) <= ln(2 / budget), on the k rows that ``thinned`` keeps."""
    return _sharpened(thinned(n, delta, beta, block_length, candidates))


@declare("theorem", WINDOWED, name="window-kl", equal_tails=True)
def window_kl(n: int, delta: float, window: int) -> Rule:
    """The risks r with (n / window) kl(mean, r) <= ln(2 / delta)."""
    return _sharpened(Width(windowed_hoeffding(n, delta, window)))


@declare("theorem", MARKOV, name="spectral-kl", equal_tails=True)
def spectral_kl(n: int, delta: float, spectral: float) -> Rule:
    """The risks r with n I(mean, r) <= ln(2 / delta), for the worst chain (Leon and Perron)."""
    return _sharpened(Width(naive(n, delta)), spectral)
