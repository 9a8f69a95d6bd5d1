"""The mean and the spread of each path of a batch."""

import math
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


def standardised(values: NDArray[Any], mean: Floats | None = None) -> tuple[Floats, Floats]:
    """Each path's standard deviation, with divisor n, and the paths at mean 0 and variance 1."""
    values = np.ascontiguousarray(values, dtype=float).view()
    values.flags.writeable = False  # one type of array, so one compilation
    sd, standard = np.empty(len(values)), np.empty(values.shape)
    _standardise(
        values, np.array(values.mean(axis=1) if mean is None else mean, float), sd, standard
    )
    return sd, standard


@summing_kernel
def _standardise(losses: Floats, mean: Floats, sd: Floats, out: Floats) -> None:
    """Fill ``sd`` and the standardised paths ``out``, at any offset and scale."""
    reps, n = losses.shape
    for row in range(reps):
        centre, first, spread = mean[row], losses[row, 0], 0.0
        for t in range(n):
            spread += abs(losses[row, t] - first)
        shrink = 1 / max(spread, 1e-300) if spread else 0.0
        total = squares = 0.0
        for t in range(n):
            value = (losses[row, t] - centre) * shrink
            total += value
            squares += value * value
        rounding = total / n
        root = math.sqrt(squares / n - rounding * rounding)
        sd[row] = root / shrink if spread else 0.0
        stretch = 1 / root if spread else 0.0
        for t in range(n):
            out[row, t] = ((losses[row, t] - centre) * shrink - rounding) * stretch
