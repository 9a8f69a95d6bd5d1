"""A non-increasing function of the powers of a matrix, at every lag, in bounded time."""

from collections.abc import Callable

import numpy as np

from ..checks import Floats, Integers

_NEGLIGIBLE = 1e-300


class PowerTable:
    """``measure(start @ matrix ** lag)`` at the lags that have at most ``bits`` significant bits.

    Any other lag gets the value at the nearest such lag below it: an upper bound, since the measure
    never rises. ``measure`` maps a stack of matrices to an array.
    """

    def __init__(
        self,
        matrix: Floats,
        start: Floats,
        measure: Callable[[Floats], Floats],
        bits: int,
        reach: int,
    ) -> None:
        powers, lags = matrix[None], np.array([1])
        all_lags, values = [lags], [measure(start @ powers)]
        while lags[-1] < reach and values[-1][-1] > 0:
            if lags[-1] < 2**bits:  # fill in the next octave, which ends at twice the last lag
                powers = np.concatenate([powers, powers @ powers[-1]])
                lags = np.arange(1, len(powers) + 1)
                fresh = slice(len(powers) // 2, None)
            else:  # keep the last octave, and square it
                powers, lags = powers[fresh] @ powers[fresh], 2 * lags[fresh]
                fresh = slice(None)
            powers[np.abs(powers) < _NEGLIGIBLE] = 0  # subnormal numbers are slow
            all_lags.append(lags[fresh])
            values.append(measure(start @ powers[fresh]))
        self._lags = np.concatenate(all_lags)
        self._values = np.minimum.accumulate(np.concatenate(values))

    def __call__(self, lags: Integers) -> Floats:
        return self._values[np.searchsorted(self._lags, lags, side="right") - 1]


def reach_of(lags: Integers) -> int:
    """A power of four that is at least every lag, so that one table serves many calls."""
    return 1 << 2 * (((int(lags.max()) - 1).bit_length() + 1) // 2)
