"""The power of a path's slowest cosines, at a cost that does not depend on the factors of n.

This is a non-uniform FFT, on eight paths side by side. The rows are spread by a smooth bump on to
a grid with a power of two points, at least two to a cosine. The grid is transformed, and the bump's
own transform is divided out. A long path is first condensed: so slow a cosine is a polynomial on
each block of rows, so weights at Chebyshev's nodes can stand for the block. A coefficient is good
to about 1e-12 of the root mean square of all n.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from ...generators.checks import Floats, Integers
from ...generators.numerics.jit import kernel
from ...generators.numerics.lanes import WIDTH
from ...generators.numerics.moments import Scaled
from ..summary import read_only
from . import fourier
from .fourier import GROUP, Band, Transform, buffer

_REACH = 7.0  # of the bump, in steps of the grid
_SHARPNESS = 0.985 * 1.5 * math.pi * _REACH  # its transform falls until the first alias
_NODES = 16
_TURN = 3.5  # the most radians that a cosine turns in a block
_LEAST_BLOCK = 4 * _NODES
_FEW = 1024
_UNMOVED = np.array([[0.0, 1.0, 0.0, 1.0]])


class _Plan(NamedTuple):
    block: int
    """The rows that are condensed at a time, or 0."""
    condensing: Band
    spreading: Band
    transform: Transform
    unfolding: Floats
    """Coefficient k is row k - 1 of this, times the parts of the FFT's terms k and -k."""


def binned_powers(paths: Scaled, edges: Integers) -> Floats:
    """Sums of squares of the orthonormal DCT-II: after each of the rising ``edges``, to the next.

    They start at 0, and end below n. The shape is (bins, paths).
    """
    (reps, n), count = paths.values.shape, int(edges[-1])
    if count == n - 1 or count > max(_FEW, n // 128):  # all, or so many that a plan is too large
        from scipy import fft

        powers = fft.dct(paths.written(), norm="ortho", overwrite_x=True)[:, 1 : count + 1] ** 2
        return np.ascontiguousarray(np.add.reduceat(powers, edges[:-1], axis=1).T)
    plan = (_large_plan if count > _FEW else _small_plan)(n, count)
    block, condensing, spreading, transform, unfolding = plan
    if block:
        points = np.empty((reps, n // block * _NODES + n % block))
        fourier.condense(paths, block, condensing, buffer(block), points)
        paths = Scaled(read_only(points), _UNMOVED)
    sums = np.empty((len(edges) - 1, reps + -reps % WIDTH))
    rows, grid = buffer(paths.values.shape[1]), buffer(len(spreading.places))
    fourier.sum_powers(paths, spreading, transform, unfolding, edges, rows, grid, sums)
    return sums[:, :reps]


def _plan(n: int, count: int) -> _Plan:
    transform = fourier.transform_for(count)
    half = len(transform.places)  # of the grid
    block = int(_TURN * n / (math.pi * max(count, 16)))
    block = block if block >= _LEAST_BLOCK else 0
    times, condensing = _condensed(n, block)
    k = np.arange(1, count + 1)
    bump = np.i0(np.sqrt(_SHARPNESS**2 - (np.pi * k * _REACH / (2 * half)) ** 2)) * np.pi * _REACH
    shift = np.exp(-0.25j * np.pi * k / half) * math.sqrt(0.5 / n) / bump
    odd = 1j * np.exp(-1j * np.pi * k / half)
    ahead, behind = shift * (1 - odd), shift * (1 + odd)
    unfolding = np.column_stack([ahead.real, -ahead.imag, behind.real, behind.imag])
    spreading = _spreading(times * (2 * half / n), transform.places)
    return _Plan(block, condensing, spreading, transform, unfolding)


_small_plan, _large_plan = functools.lru_cache(32)(_plan), functools.lru_cache(2)(_plan)


def _condensed(n: int, block: int) -> tuple[Floats, Band]:
    """The times of the nodes and of the rows after the last block, and the nodes' weights."""
    from numpy.polynomial.chebyshev import chebpts1, chebvander

    nodes, whole = chebpts1(_NODES), n - n % block if block else 0
    times = np.add.outer(np.arange(0, whole, block or 1), (nodes + 1) * block / 2)
    at_rows = chebvander((2 * np.arange(block) + 1) / max(block, 1) - 1, _NODES - 1)
    weights = (2 * np.einsum("tk,jk->tj", at_rows, chebvander(nodes, _NODES - 1)) - 1) / _NODES
    groups = np.arange(_NODES // GROUP + 1)
    band = Band(
        0 * groups[1:], block * groups, np.vstack(np.hsplit(weights, groups[-1])), np.arange(_NODES)
    )
    return np.append(times, np.arange(whole, n) + 0.5), band


def _spreading(times: Floats, places: Integers) -> Band:
    """On to a grid of unit steps, two for each of the FFT's ``places``.

    It is stored in Makhoul's order: the even points, and then the odd ones backwards.
    """
    half = len(places)
    starts = np.arange(0, 2 * half, GROUP) + 0.5
    firsts = times.searchsorted(starts - _REACH)
    edges = np.append(0, (times.searchsorted(starts + GROUP - 1 + _REACH) - firsts).cumsum())
    point = np.arange(2 * half)
    pair, part = np.divmod(np.where(point % 2, 2 * half - 1 - point // 2, point // 2), 2)
    band = Band(firsts, edges, np.zeros((edges[-1], GROUP)), 2 * places[pair] + part)
    _fill_bumps(times, band)
    return band


@kernel
def _fill_bumps(times: Floats, band: Band) -> None:
    """Kaiser's bump sinh(b r) / r, with r^2 = 1 - x^2, about each time and its mirror images."""
    size = len(band.places)
    for point in range(size):
        group = point // GROUP
        for row in range(band.edges[group], band.edges[group + 1]):
            time = times[band.firsts[group] + row - band.edges[group]]
            for image in (time, -time, 2 * size - time):
                square = 1 - ((point + 0.5 - image) / _REACH) ** 2
                if square > 0:
                    root = math.sqrt(square)
                    band.weights[row, point % GROUP] += math.sinh(_SHARPNESS * root) / root
