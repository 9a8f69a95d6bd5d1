"""The stationary bootstrap of a mean, at a cost of one step for each block, not each row."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..generators.checks import Floats
from ..generators.jit import kernel

CELL_BITS = 11
CELLS = 2**CELL_BITS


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
    difference of two prefix sums. Each path has its own xoroshiro128+ stream, from two ``seeds``:
    the high half of a draw places a block, and the low half gives its length.
    """
    u64: Any = np.uint64
    n = u64(paths.shape[1])
    prefix, lengths = np.zeros(paths.shape[1]), np.empty(CELLS, np.uint32)
    for row in range(len(paths)):
        for t in range(paths.shape[1] - 1):
            prefix[t + 1] = prefix[t] + paths[row, t]
        stay = 1 - 1 / block_lengths[row]
        _tabulate(stay, lengths)
        scale = 1 / math.log(stay) if stay else 0.0
        a, b = seeds[row, 0], seeds[row, 1] | u64(1)
        for resample in range(out.shape[1]):
            total, left = 0.0, n
            while left:
                bits, b = a + b, a ^ b
                a = (a << u64(24) | a >> u64(40)) ^ b ^ (b << u64(16))
                b = b << u64(37) | b >> u64(27)
                start, low = (bits >> u64(32)) * n >> u64(32), bits & u64(2**32 - 1)
                length = u64(lengths[low >> u64(32 - CELL_BITS)])
                if not length:
                    length = u64(1 + scale * math.log((low + 0.5) / 2**32))
                length = min(length, left)
                end = start + length
                total += prefix[min(end, end - n)] - prefix[start]  # unsigned: end modulo n
                left -= length
            out[row, resample] = total / n
