"""The mean, spread and skewness of each path of a batch, at any offset and scale."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..checks import Floats, InputError, Integers
from . import lanes
from .jit import for_reading, kernel
from .lanes import WIDTH


class Scaled(NamedTuple):
    """Paths, and what moves them to mean 0 and variance 1. A constant path becomes zeros.

    A kernel moves each row as it reads it, which is quicker than reading a moved copy.
    """

    values: Floats
    scales: Floats
    """For each path (a, b, c, d): its value x stands for ((x - a) b - c) d."""

    def some(self, rows: Sequence[int] | Integers) -> "Scaled":
        """The paths with these rising numbers. Neighbours are not copied."""
        together = rows[-1] - rows[0] < len(rows)
        chosen: Any = slice(rows[0], rows[-1] + 1) if together else rows
        return Scaled(for_reading(self.values[chosen]), self.scales[chosen])

    def written(self) -> Floats:
        """The moved paths."""
        out = np.empty(self.values.shape)
        _write(self.values, self.scales, out)
        return out


class Moments(NamedTuple):
    """One value for each path. The divisor is n."""

    mean: Floats
    sd: Floats
    """Exactly 0 for a constant path."""
    skewness: Floats
    """NaN for a constant path."""
    least: Floats
    most: Floats
    scaled: Scaled


def moments(paths: NDArray[Any]) -> Moments:
    """From one reading of most paths.

    >>> found = moments(np.array([[1.0, 1.0, 1.0, 5.0]]))
    >>> found.mean, (found.sd**2).round(9), found.most
    (array([2.]), array([3.]), array([5.]))
    """
    values = for_reading(paths)
    if values.ndim != 2 or not values.shape[1]:
        raise InputError(
            f"paths must have the shape (reps, n), with n at least 1, not {values.shape}. "
            "For one series, give values[None]"
        )
    found, scales = np.empty((5, len(values))), np.empty((len(values), 4))
    _measure(values, found, scales)
    mean, sd, skewness, least, most = found
    return Moments(mean, sd, skewness, least, most, Scaled(values, scales))


@kernel
def _sums(path: Floats, centre: float, shrink: float, spare: Floats) -> Any:
    """The sums of (x - centre) shrink, of its square and of its cube; the least x; the greatest."""
    sums = squares = cubes = lanes.full(0.0)
    lows = highs = lanes.full(path[0])
    whole = len(path) - len(path) % (2 * WIDTH)
    for t in range(0, whole, 2 * WIDTH):
        x, y = lanes.load(path, t), lanes.load(path, t + WIDTH)
        low, high = lanes.where(x < y, x, y), lanes.where(y < x, x, y)
        lows, highs = lanes.where(lows < low, lows, low), lanes.where(high < highs, highs, high)
        x, y = (x - centre) * shrink, (y - centre) * shrink
        sums, squares = sums + (x + y), squares + (x * x + y * y)
        cubes = lanes.fused(x * x, x, lanes.fused(y * y, y, cubes))
    for index, each in enumerate((sums, squares, cubes, lows, highs)):
        lanes.store(spare[index], 0, each)
    total, square, cube, least, most = 0.0, 0.0, 0.0, path[0], path[0]
    for lane in range(WIDTH):
        total, square, cube = total + spare[0, lane], square + spare[1, lane], cube + spare[2, lane]
        least, most = min(least, spare[3, lane]), max(most, spare[4, lane])
    for t in range(whole, len(path)):
        x, least, most = (path[t] - centre) * shrink, min(least, path[t]), max(most, path[t])
        total, square, cube = total + x, square + x * x, cube + x * x * x
    return total, square, cube, least, most


@kernel
def _measure(paths: Floats, found: Floats, scales: Floats) -> None:
    """Powers are taken about the first value. If that loses digits, the path is read again."""
    n, spare = paths.shape[1], np.empty((5, WIDTH))
    for row in range(len(paths)):
        path, centre, shrink = paths[row], paths[row, 0], 1.0
        total, square, cube, least, most = _sums(path, centre, shrink, spare)
        mean = (n * centre + total) / n  # for 0/1 losses, exactly their share
        if math.isnan(total):
            least = most = math.nan
        if not (1e-80 < most - least < 1e80 and total**2 < 0.9 * n * square):
            if not abs(mean - centre) < abs(mean):  # 0 is the better centre for the mean
                mean = _sums(path, 0.0, 1.0, spare)[0] / n
            centre, shrink = mean, 1 / max(most - least, 1e-300)
            total, square, cube, _, _ = _sums(path, centre, shrink, spare)
        offset = total / n
        root = math.sqrt(square / n - offset**2)
        skewness = (cube / n - offset * (3 * square / n - 2 * offset**2)) / root**3
        own = mean, root / shrink, skewness, least, most
        scale = mean, shrink, offset - (mean - centre) * shrink, 1 / root
        if least == most:
            own, scale = (least, 0.0, math.nan, least, most), (least, 0.0, 0.0, 0.0)
        found[0, row], found[1, row], found[2, row], found[3, row], found[4, row] = own
        scales[row, 0], scales[row, 1], scales[row, 2], scales[row, 3] = scale


@kernel
def _write(paths: Floats, scales: Floats, out: Floats) -> None:
    for row in range(len(paths)):
        centre, shrink, rounding, stretch = scales[row]
        for t in range(paths.shape[1]):
            out[row, t] = ((paths[row, t] - centre) * shrink - rounding) * stretch
