"""Sums of products along each path: directly for near lags, by FFT for far ones."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...generators.checks import Floats, Integers
from ...generators.numerics import lanes
from ...generators.numerics.jit import kernel, summing_kernel
from ...generators.numerics.lanes import WIDTH
from ...generators.numerics.moments import Scaled
from ...generators.numerics.scratch import aligned
from . import fourier

SWEEP = 12
"""Lags found in one sweep along a path: their running sums just fit the SIMD registers."""

DIRECT = 50 * SWEEP
"""Past this many sums an FFT is cheaper."""

SHORT, DIRECT_IF_SHORT = 2**14, 20 * SWEEP
"""Up to so many rows, FFTs run side by side, and are cheaper past fewer sums."""

_NEAR_LAGS = 8 + 2 * DIRECT  # of Geyer's sequence

PAD = 16
"""Zeros on either side of a path, so that a sweep needs no care at the ends."""

FFT_ROWS = 2**19
"""The most rows, and lags, in one FFT. It caps the memory that a long path needs."""


def _padded(paths: Scaled) -> Floats:
    """Room for one path, with zeros on either side."""
    padded = aligned(8 * (paths.values.shape[1] + 2 * PAD)).view(float)
    padded[:PAD] = padded[-PAD:] = 0
    return padded


@kernel
def _scale(paths: Scaled, row: int) -> Any:
    return paths.scales[row, 0], paths.scales[row, 1], paths.scales[row, 2], paths.scales[row, 3]


@kernel
def _standard(value: Any, scale: Any) -> Any:
    """Of one value, or of lanes."""
    centre, shrink, rounding, stretch = scale
    return ((value - centre) * shrink - rounding) * stretch


@kernel
def _fill(paths: Scaled, row: int, padded: Floats) -> None:
    path, scale = paths.values[row], _scale(paths, row)
    for t in range(len(path)):
        padded[PAD + t] = _standard(path[t], scale)


@summing_kernel
def _sweep(left: Floats, right: Floats, first: int, step: int, out: Floats) -> None:
    """``out[j]`` is the sum of left[t] right[t + first + j step], for padded paths.

    Three shifts of ``left`` meet four of ``right``: twelve products for seven loads.
    Unsigned indices spare the test for a negative one, which would stop SIMD.
    """
    at, ahead, gap = np.uint64(PAD), np.uint64(first), np.uint64(step)
    two, three, four = gap + gap, gap + gap + gap, gap + gap + gap + gap
    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = s8 = s9 = s10 = s11 = 0.0
    for count in range(len(left) - 2 * PAD - first):
        t = at + np.uint64(count)
        u = t + ahead
        a, b, c = left[t], left[t - four], left[t - four - four]
        w, x, y, z = right[u], right[u + gap], right[u + two], right[u + three]
        s0, s4, s8 = s0 + a * w, s4 + b * w, s8 + c * w
        s1, s5, s9 = s1 + a * x, s5 + b * x, s9 + c * x
        s2, s6, s10 = s2 + a * y, s6 + b * y, s10 + c * y
        s3, s7, s11 = s3 + a * z, s7 + b * z, s11 + c * z
    out[0], out[1], out[2], out[3], out[4], out[5] = s0, s1, s2, s3, s4, s5
    out[6], out[7], out[8], out[9], out[10], out[11] = s6, s7, s8, s9, s10, s11


@summing_kernel
def _near_autocorrelations(paths: Scaled, counts: Integers, padded: Floats, out: Floats) -> None:
    n, sums = paths.values.shape[1], np.empty(SWEEP)
    for row in range(len(counts)):
        if counts[row]:
            _fill(paths, row, padded)
        for first in range(0, counts[row], SWEEP):
            _sweep(padded, padded, first, 1, sums)
            for j in range(min(SWEEP, counts[row] - first)):
                out[row, first + j] = sums[j] / n


def near_products(paths: Scaled, counts: Integers) -> Floats:
    """Each path's own count of autocorrelations, up to n, and then zeros."""
    out = np.zeros((len(counts), counts.max(initial=0)))
    _near_autocorrelations(paths, counts, _padded(paths), out)
    return out


def _far_autocorrelations(path: Floats, first: int, count: int) -> Floats:
    """Autocorrelations at ``count`` lags from ``first``, a stretch of the path at a time."""
    from scipy import fft

    rows = min(len(path) - first, max(count, 2**15))
    size = fft.next_fast_len(rows + count, real=True)
    spectrum = np.zeros(size // 2 + 1, dtype=complex)
    for start in range(0, len(path) - first, rows):
        later = fft.rfft(path[start + first : start + first + rows + count], size)
        whole = not first and rows == len(path)
        spectrum += (later if whole else fft.rfft(path[start : start + rows], size)).conj() * later
    found: Floats = fft.irfft(spectrum, size)[:count] / len(path)
    return found


def most_direct(n: int) -> int:
    """The most lags for which direct sums are cheaper than an FFT."""
    return DIRECT_IF_SHORT if n <= SHORT else DIRECT


def lagged_products(paths: Scaled, count: int) -> Floats:
    """The autocorrelations at lags 0 to ``count - 1``, with divisor n."""
    reps, n = paths.values.shape
    out: Floats = np.empty((reps, min(count, n)))
    if count <= most_direct(n):
        out = near_products(paths, np.full(reps, out.shape[1]))
    elif n <= SHORT:
        fourier.autocorrelate(paths, out)
    else:
        for row in range(reps):
            out[row] = _far_autocorrelations(paths.some([row]).written()[0], 0, out.shape[1])
    missing = count - out.shape[1]
    return np.pad(out, [(0, 0), (0, missing)]) if missing else out


@summing_kernel
def _neighbours(paths: Scaled, out: Floats) -> None:
    for row in range(out.shape[1]):
        path, scale, products = paths.values[row], _scale(paths, row), 0.0
        for t in range(len(path) - 1):
            products += _standard(path[t], scale) * _standard(path[t + 1], scale)
        ends = _standard(path[0], scale), _standard(path[-1], scale)
        out[0, row], (out[1, row], out[2, row]) = products, ends


def neighbours(paths: Scaled) -> Floats:
    """The sum of the products of neighbouring rows, the first row and the last."""
    out = np.empty((3, len(paths.values)))
    _neighbours(paths, out)
    return out


@summing_kernel
def _near_pairs(
    paths: Scaled, single: Floats, double: Floats, totals: Floats, least: Floats
) -> None:
    """Sum Geyer's pairs. ``least`` is their running minimum: positive if there are more to come.

    A pair of autocovariances is one sum, of x[t] (x[t + 2j] + x[t + 2j + 1]).
    """
    (reps, n), sums = paths.values.shape, np.empty(SWEEP)
    for row in range(reps):
        _fill(paths, row, single)
        for t in range(n):
            double[PAD + t] = single[PAD + t] + single[PAD + t + 1]
        a = b = c = d = 0.0  # the first four, which are all that a short memory needs
        for t in range(n):
            x, at = single[PAD + t], PAD + t
            a, b = a + x * double[at], b + x * double[at + 2]
            c, d = c + x * double[at + 4], d + x * double[at + 6]
        sums[0], sums[1], sums[2], sums[3] = a, b, c, d
        total, lowest, first, count = 0.0, math.inf, 0, 4
        while True:
            for j in range(count):
                lowest = max(0.0, min(lowest, sums[j]))
                total += lowest
            first, count = first + 2 * count, SWEEP
            if not lowest > 0 or first == _NEAR_LAGS:
                break
            _sweep(single, double, first, 2, sums)
        totals[row], least[row] = total / n, lowest / n


def _far_pairs(path: Floats) -> Iterator[Floats]:
    """The pairs that ``_near_pairs`` leaves, in ever longer runs."""
    first = _NEAR_LAGS
    while first < len(path):
        count = min(16 * first, FFT_ROWS, 2 * math.ceil((len(path) - first) / 2))
        yield _far_autocorrelations(path, first, count).reshape(-1, 2).sum(axis=1)
        first += count


def monotone_pairs(paths: Scaled) -> Floats:
    """The sum of the running minima of rho(2j) + rho(2j + 1), while they stay positive."""
    totals, least = np.empty((2, len(paths.values)))
    _near_pairs(paths, _padded(paths), _padded(paths), totals, least)
    for row in np.flatnonzero(least > 0).tolist():
        for pairs in _far_pairs(paths.some([row]).written()[0]):
            minima = np.minimum.accumulate(pairs.clip(0, least[row]))
            totals[row] += minima.sum()
            least[row] = minima[-1]
            if not least[row]:
                break
    return totals


@kernel
def _slide(path: Floats, scale: Any, width: int, overhang: bool, spare: Floats) -> Any:
    """The sum of squares of the moving sums of ``width`` rows, up to n."""
    n, (_, shrink, _, stretch) = len(path), scale
    moving = beyond = 0.0
    for t in range(width):
        beyond += moving * moving
        moving += _standard(path[t], scale)
    within, sums, stop = moving * moving, lanes.full(moving), n - (n - width) % WIDTH
    squares = ones = twos = fours = lanes.full(0.0)  # the changes in so many steps
    for t in range(width, stop, WIDTH):
        before, ones = ones, (lanes.load(path, t) - lanes.load(path, t - width)) * shrink
        before, twos = twos, ones + lanes.delayed(before, ones)[1]
        before, fours = fours, twos + lanes.delayed(before, twos)[2]
        sums = lanes.fused(fours + lanes.delayed(before, fours)[4], stretch, sums)
        squares = lanes.fused(sums, sums, squares)
    lanes.store(spare, 0, sums)
    moving = spare[WIDTH - 1]
    for t in range(stop, n):
        moving += (path[t] - path[t - width]) * shrink * stretch
        within += moving * moving
    for t in range(n - width, n):
        moving -= _standard(path[np.uint64(t)], scale)
        beyond += moving * moving
    lanes.store(spare, 0, squares)
    return spare.sum() + within + (beyond if overhang else 0.0)


@kernel
def _moving_squares(paths: Scaled, widths: Floats, overhang: bool, out: Floats) -> None:
    spare = np.empty(WIDTH)
    for row in range(len(out)):
        path, scale = paths.values[row], _scale(paths, row)
        below, part = divmod(min(widths[row], len(path)), 1)
        out[row] = _slide(path, scale, int(below), overhang, spare)
        if part:
            out[row] += part * (_slide(path, scale, int(below) + 1, overhang, spare) - out[row])


def moving_squares(paths: Scaled, widths: Floats, *, overhang: bool) -> Floats:
    """The sum of squares of the sums of so many rows in a row, linear between whole ``widths``.

    With those that ``overhang`` an end, it is n M times Bartlett's weighted sum of autocorrelations
    at the bandwidth M. So the cost does not grow with M, and rounding cannot make it negative.
    """
    out = np.empty(len(widths))
    _moving_squares(paths, widths, overhang, out)
    return out


@kernel
def _whiten(paths: Scaled, slopes: Floats, out: Floats) -> None:
    for row, slope in enumerate(slopes):
        path, scale = paths.values[row], _scale(paths, row)
        for t in range(len(path) - 1):
            out[row, t] = _standard(path[t + 1], scale) - slope * _standard(path[t], scale)


def whitened(paths: Scaled, slopes: Floats) -> Floats:
    """Each row less its path's slope times the row before."""
    out = np.empty((len(slopes), paths.values.shape[1] - 1))
    _whiten(paths, slopes, out)
    return out
