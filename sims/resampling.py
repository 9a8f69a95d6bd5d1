"""The stationary bootstrap of a mean, at a cost of one step for each block, not each row."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..generators.checks import Floats
from ..generators.jit import kernel

CELL_BITS = 11
CELLS = 2**CELL_BITS

MULTIPLIER = np.uint64(0xF1357AEA2E62A9C5)
"""Steele and Vigna's multiplier for a Lehmer generator modulo 2^64."""


@kernel
def _tabulate(stay: float, lengths: NDArray[np.uint32]) -> None:
    """The geometric length for each cell of a uniform draw, or 0 where a cell holds several."""
    lengths[:] = 0
    top, length = float(CELLS), 1
    while top * (1 - stay) >= 1:
        lengths[math.ceil(top * stay) : int(top)] = length
        top, length = top * stay, length + 1


@kernel
def resampled_means(
    paths: Floats, block_lengths: Floats, seeds: NDArray[np.uint64], out: Floats
) -> None:
    """Fill each row of ``out`` with means of resamples of a path whose own mean is 0.

    A block starts anywhere, wraps around the end, and has a geometric length. Its sum is a
    difference of two prefix sums. Starts and lengths are the top 32 bits of two Lehmer streams,
    which each path seeds for itself: a call to NumPy's generator would cost more than the block.
    """
    u64: Any = np.uint64
    n = paths.shape[1]
    prefix, lengths = np.zeros(2 * n), np.empty(CELLS, np.uint32)
    for row in range(len(paths)):
        for t in range(n - 1):
            prefix[t + 1] = prefix[n + t + 1] = prefix[t] + paths[row, t]
        stay = 1 - 1 / block_lengths[row]
        _tabulate(stay, lengths)
        scale = 1 / math.log(stay) if stay else 0.0
        where, how_long = seeds[row, 0] | u64(1), seeds[row, 1] | u64(1)
        for resample in range(out.shape[1]):
            total, left = 0.0, u64(n)
            while True:
                where, how_long = where * MULTIPLIER, how_long * MULTIPLIER
                start = (where >> u64(32)) * u64(n) >> u64(32)
                length = u64(lengths[how_long >> u64(64 - CELL_BITS)])
                if not length:
                    length = u64(1 + scale * math.log(((how_long >> u64(32)) + 0.5) / 2**32))
                if length >= left:
                    break
                total += prefix[start + length] - prefix[start]
                left -= length
            out[row, resample] = (total + prefix[start + left] - prefix[start]) / n
