"""The mean of some rows of each path of a batch."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..checks import Floats
from .jit import summing_kernel


def row_means(losses: NDArray[Any], rows: range) -> Floats:
    """The mean of ``rows`` on each path."""
    sums = np.empty(len(losses))
    values = losses.view(np.uint8) if losses.dtype == bool else losses
    zero = np.uint32(0) if losses.dtype == bool else 0.0
    _sum_rows(values, rows.start, rows.stop, rows.step, zero, sums)
    return sums / len(rows)


@summing_kernel
def _sum_rows(
    losses: NDArray[Any], start: int, stop: int, step: int, zero: Any, sums: Floats
) -> None:
    for path in range(len(losses)):
        row, total = losses[path, start:stop], zero
        if step == 1:  # a loop that LLVM can see is contiguous
            for t in range(row.size):
                total = type(zero)(total + row[t])
        else:
            for t in range(0, row.size, step):
                total = type(zero)(total + row[t])
        sums[path] = total
