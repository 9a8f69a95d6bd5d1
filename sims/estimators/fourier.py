"""Fourier transforms of eight paths side by side, which SciPy would take two at a time.

A buffer has a row of lanes for each value. As complex terms, its rows are real and imaginary parts
in turn.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from ...generators.checks import Floats, Integers
from ...generators.numerics import lanes
from ...generators.numerics.jit import kernel
from ...generators.numerics.lanes import WIDTH
from ...generators.numerics.moments import Scaled
from ...generators.numerics.scratch import aligned

GROUP = 4
"""Weighted sums that share one reading of their terms."""


class Band(NamedTuple):
    """Weighted sums. Group g has the terms from ``firsts[g]`` on, and their weights are the rows
    of ``weights`` from ``edges[g]`` to ``edges[g + 1]``. Sum i is put at ``places[i]``.
    """

    firsts: Integers
    edges: Integers
    weights: Floats
    places: Integers


class Transform(NamedTuple):
    """The FFT of twice as many real values as it has complex terms."""

    places: Integers
    """Where each term must be put: its index with the bits reversed."""
    turns: Floats
    """For each k, the parts of exp(-i pi k / terms)."""


@functools.cache
def transform_for(terms: int) -> Transform:
    """The shortest that has this many terms."""
    bits = max((terms - 1).bit_length(), 3)
    index = np.arange(2**bits)
    turns = np.exp(-1j * np.pi * index / 2**bits).view(float).reshape(-1, 2)
    return Transform(index.reshape((2,) * bits).T.ravel(), turns)


def buffer(rows: int) -> Floats:
    return aligned(8 * WIDTH * (rows + WIDTH)).view(float)


@kernel
def _abreast(values: Floats, scales: Floats, first: int, rows: Floats) -> None:
    """Lay the paths from ``first`` on side by side. One row of ``scales`` may serve them all."""
    scale = lanes.read(scales, first, 0)
    centre, shrink, rounding, stretch = scale[0], scale[1], scale[2], scale[3]
    for start in range(0, values.shape[1], WIDTH):
        block = lanes.read(values, first, start)
        for t in range(WIDTH):
            moved = lanes.fused(block[t] - centre, shrink, 0.0 - rounding) * stretch
            lanes.store(rows, (start + t) * WIDTH, moved)


@kernel
def _with_row(sums: Any, x: lanes.Lanes, weights: Floats, row: int) -> Any:
    (a, b, c, d), at = sums, np.uint64(row)
    a, b = lanes.fused(x, weights[at, 0], a), lanes.fused(x, weights[at, 1], b)
    return a, b, lanes.fused(x, weights[at, 2], c), lanes.fused(x, weights[at, 3], d)


@kernel
def _weigh(rows: Floats, band: Band, out: Floats) -> None:
    """Odd and even rows have their own sums, so that no step waits for the one before."""
    (firsts, edges, weights, places), zero = band, lanes.full(0.0)
    for group in range(len(firsts)):
        odd = even = zero, zero, zero, zero
        offset, stop = firsts[group] - edges[group], edges[group + 1]
        for row in range(edges[group], stop - 1, 2):
            even = _with_row(even, lanes.load(rows, (row + offset) * WIDTH), weights, row)
            odd = _with_row(odd, lanes.load(rows, (row + offset + 1) * WIDTH), weights, row + 1)
        if (stop - edges[group]) % 2:
            even = _with_row(even, lanes.load(rows, (stop - 1 + offset) * WIDTH), weights, stop - 1)
        for index in range(GROUP):
            lanes.store(out, places[GROUP * group + index] * WIDTH, even[index] + odd[index])


@kernel
def condense(paths: Scaled, block: int, band: Band, rows: Floats, out: Floats) -> None:
    """The weighted sums of each whole block of each path, and then the rows that are left.

    Here it is eight blocks of one path that lie side by side.
    """
    (count, left), size = divmod(paths.values.shape[1], block), len(band.places)
    sums = np.empty(size * WIDTH)
    for path in range(len(out)):
        values, scale = paths.values[path], paths.scales[path : path + 1]
        for first in range(0, count, WIDTH):
            _abreast(values[: count * block].reshape(count, block), scale, first, rows)
            _weigh(rows, band, sums)
            for lane in range(min(WIDTH, count - first)):
                for index in range(size):
                    out[path, (first + lane) * size + index] = sums[index * WIDTH + lane]
        _abreast(values[count * block :].reshape(1, left), scale, 0, rows)
        for t in range(left):
            out[path, count * size + t] = rows[t * WIDTH]


@kernel
def _term(grid: Floats, place: int) -> tuple[lanes.Lanes, lanes.Lanes]:
    return lanes.load(grid, 2 * WIDTH * place), lanes.load(grid, 2 * WIDTH * place + WIDTH)


@kernel
def _put(grid: Floats, place: int, term: Any) -> None:
    lanes.store(grid, 2 * WIDTH * place, term[0])
    lanes.store(grid, 2 * WIDTH * place + WIDTH, term[1])


@kernel
def _butterfly(near: Any, far: Any, cosine: float, sine: float) -> Any:
    """near + far e^(i angle), and near - far e^(i angle)."""
    real, imaginary = far[0] * cosine - far[1] * sine, far[0] * sine + far[1] * cosine
    return (near[0] + real, near[1] + imaginary), (near[0] - real, near[1] - imaginary)


@kernel
def _fft(grid: Floats, turns: Floats) -> None:
    """In place, from terms in bit-reversed order, two doublings at a time."""
    size, gap = len(turns), 1
    if round(math.log2(size)) % 2:
        for at in range(0, size, 2):
            a, b = _butterfly(_term(grid, at), _term(grid, at + 1), 1.0, 0.0)
            _put(grid, at, a)
            _put(grid, at + 1, b)
        gap = 2
    while gap < size:
        stride = size // (2 * gap)
        for start in range(0, size, 4 * gap):
            for j in range(gap):
                at, first, second = start + j, np.uint64(2 * j * stride), np.uint64(j * stride)
                cosine, sine = turns[first, 0], turns[first, 1]
                a, b = _butterfly(_term(grid, at), _term(grid, at + gap), cosine, sine)
                c, d = _butterfly(
                    _term(grid, at + 2 * gap), _term(grid, at + 3 * gap), cosine, sine
                )
                cosine, sine = turns[second, 0], turns[second, 1]
                (a, c), (b, d) = _butterfly(a, c, cosine, sine), _butterfly(b, d, sine, -cosine)
                for index, term in enumerate((a, b, c, d)):
                    _put(grid, at + index * gap, term)
        gap *= 4


@kernel
def sum_powers(
    paths: Scaled, band: Band, transform: Transform, mix: Floats, edges: Integers,
    rows: Floats, grid: Floats, sums: Floats,
) -> None:  # fmt: skip
    """Weigh the rows on to a grid and transform it. Coefficient k is ``mix[k - 1]`` times the parts
    of terms k and -k. Sum their squares after each of the ``edges``, up to the next.
    """
    size = len(transform.places)
    for first in range(0, len(paths.values), WIDTH):
        _abreast(paths.values, paths.scales, first, rows)
        _weigh(rows, band, grid)
        _fft(grid, transform.turns)
        for index in range(len(edges) - 1):
            total = lanes.full(0.0)
            for k in range(edges[index], edges[index + 1]):
                (a, b), (c, d) = _term(grid, (k + 1) & (size - 1)), _term(grid, size - k - 1)
                coefficient = a * mix[k, 0] + b * mix[k, 1] + c * mix[k, 2] + d * mix[k, 3]
                total = total + coefficient * coefficient
            lanes.store(sums[index], first, total)


@kernel
def _autocorrelate(
    paths: Scaled, transform: Transform, rows: Floats, grid: Floats, out: Floats
) -> None:
    (reps, n), (places, turns) = paths.values.shape, transform
    size, zero = len(places), lanes.full(0.0)
    share = 1 / (8 * size * n)
    for first in range(0, reps, WIDTH):
        _abreast(paths.values, paths.scales, first, rows)
        lanes.store(rows, n * WIDTH, zero)
        for k in range(size):
            _put(grid, places[k], _term(rows, k) if 2 * k < n else (zero, zero))
        _fft(grid, turns)
        for k in range(size):  # the powers at k and size + k give the term of the way back
            mirror, cosine, sine = -k & (size - 1), turns[k, 0], turns[k, 1]
            (a, b), (c, d) = _term(grid, k), _term(grid, mirror)
            (a, b), (c, d) = _butterfly((a + c, b - d), (b + d, c - a), cosine, sine)
            slow, fast = (a * a + b * b) * share, (c * c + d * d) * share
            _put(rows, places[mirror], (slow + fast + (slow - fast) * sine, (slow - fast) * cosine))
        _fft(rows, turns)
        for start in range(0, out.shape[1], 64):
            for lane in range(min(WIDTH, reps - first)):
                for lag in range(start, min(start + 64, out.shape[1])):
                    out[first + lane, np.uint64(lag)] = rows[np.uint64(lag * WIDTH + lane)]


def autocorrelate(paths: Scaled, out: Floats) -> None:
    """Fill ``out`` with the first n autocorrelations of each path, or fewer."""
    transform = transform_for(paths.values.shape[1])
    size = 2 * len(transform.places)
    _autocorrelate(paths, transform, buffer(size), buffer(size), out)
