"""Sums of products along each path: directly for near lags, by FFT for far ones."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ...generators.checks import Floats, Integers
from ...generators.numerics.jit import kernel, summing_kernel

SWEEP = 12
"""Lags found in one sweep along a path: their running sums just fit the SIMD registers."""

DIRECT = 50 * SWEEP
"""Past this many sums an FFT is cheaper."""

PAD = 16
"""Zeros on either side of a path, so that a sweep needs no care at the ends."""

FFT_ROWS = 2**19
"""The most rows, and lags, in one FFT. It caps the memory that a long path needs."""

BARTLETT, PARZEN, QUADRATIC_SPECTRAL, TRUNCATED = range(4)
"""The shapes of lag window, as compiled code knows them."""


@summing_kernel
def mean_cubes(paths: Floats) -> Floats:
    reps, n = paths.shape
    out = np.empty(reps)
    for row in range(reps):
        total = 0.0
        for t in range(n):
            total += paths[row, t] ** 3
        out[row] = total / n
    return out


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
def _near_autocorrelations(paths: Floats, out: Floats) -> None:
    reps, n = paths.shape
    padded, sums = np.zeros(n + 2 * PAD), np.empty(SWEEP)
    for row in range(reps):
        for t in range(n):
            padded[PAD + t] = paths[row, t]
        for first in range(0, out.shape[1], SWEEP):
            _sweep(padded, padded, first, 1, sums)
            for j in range(min(SWEEP, out.shape[1] - first)):
                out[row, first + j] = sums[j] / n


def _far_autocorrelations(path: Floats, first: int, count: int) -> Floats:
    """Autocorrelations at ``count`` lags from ``first``, a stretch of the path at a time."""
    from scipy import fft

    rows = min(len(path) - first, max(count, 2**15))
    size = fft.next_fast_len(rows + count, real=True)
    spectrum = np.zeros(size // 2 + 1, dtype=complex)
    for start in range(0, len(path) - first, rows):
        later = fft.rfft(path[start + first : start + first + rows + count], size)
        spectrum += fft.rfft(path[start : start + rows], size).conj() * later
    found: Floats = fft.irfft(spectrum, size)[:count] / len(path)
    return found


def lagged_products(paths: Floats, count: int) -> Floats:
    """The autocorrelations of standardised paths at lags 0 to ``count - 1``, with divisor n."""
    if count > DIRECT:
        return np.array([_far_autocorrelations(path, 0, count) for path in paths])
    out = np.empty((len(paths), count))
    _near_autocorrelations(paths, out)
    return out


@summing_kernel
def _near_pairs(paths: Floats, totals: Floats, least: Floats) -> None:
    """Sum Geyer's pairs. ``least`` is their running minimum: positive if there are more to come.

    A pair of autocovariances is one sum, of x[t] (x[t + 2j] + x[t + 2j + 1]).
    """
    reps, n = paths.shape
    single, double, sums = np.zeros(n + 2 * PAD), np.zeros(n + 2 * PAD), np.empty(SWEEP)
    for row in range(reps):
        for t in range(n):
            single[PAD + t] = paths[row, t]
        for t in range(n):
            double[PAD + t] = single[PAD + t] + single[PAD + t + 1]
        total, lowest, first = 0.0, math.inf, 0
        while lowest > 0 and first < 2 * DIRECT:
            _sweep(single, double, first, 2, sums)
            for j in range(SWEEP):
                lowest = max(0.0, min(lowest, sums[j]))
                total += lowest
            first += 2 * SWEEP
        totals[row], least[row] = total / n, lowest / n


def _far_pairs(path: Floats) -> Iterator[Floats]:
    """The pairs that ``_near_pairs`` leaves, in ever longer runs."""
    first = 2 * DIRECT
    while first < len(path):
        count = min(16 * first, FFT_ROWS, 2 * math.ceil((len(path) - first) / 2))
        yield _far_autocorrelations(path, first, count).reshape(-1, 2).sum(axis=1)
        first += count


def monotone_pairs(paths: Floats) -> Floats:
    """The sum of the running minima of rho(2j) + rho(2j + 1), while they stay positive."""
    totals, least = np.empty(len(paths)), np.empty(len(paths))
    _near_pairs(paths, totals, least)
    for row in np.flatnonzero(least > 0):
        for pairs in _far_pairs(paths[row]):
            minima = np.minimum.accumulate(pairs.clip(0, least[row]))
            totals[row] += minima.sum()
            least[row] = minima[-1]
            if not least[row]:
                break
    return totals


@kernel
def bartlett(paths: Floats, lags: Integers) -> Floats:
    """Bartlett's weighted sum of autocorrelations, at a cost that does not grow with ``lags``.

    It is the sum of squares of all moving sums of lags + 1 rows, with zeros beyond the ends,
    over n (lags + 1). So rounding cannot make it negative.
    """
    reps, n = paths.shape
    out, one = np.empty(reps), np.uint64(1)
    for row in range(reps):
        width = min(lags[row] + 1, n)
        moving = squares = 0.0
        for t in range(width):
            moving += paths[row, t]
            squares += moving * moving
        middle = (n - width) // 2 * 2
        for half in range(middle // 2):  # two steps at once halve the wait for each sum
            old, new = np.uint64(2 * half), np.uint64(2 * half + width)
            step = paths[row, new] - paths[row, old]
            between = moving + step
            moving += step + (paths[row, new + one] - paths[row, old + one])
            squares += between * between + moving * moving
        for t in range(middle, n):
            moving += (paths[row, t + width] if t + width < n else 0.0) - paths[row, t]
            squares += moving * moving
        out[row] = squares / n / (lags[row] + 1)
    return out


@kernel
def fill_weights(shape: int, bandwidth: float, out: Floats) -> None:
    """``out[j]`` is the weight k(j / bandwidth) of lag j."""
    if shape == QUADRATIC_SPECTRAL:
        _quadratic_spectral(1.2 * math.pi / bandwidth, out)
        return
    for j in range(len(out)):
        x = j / bandwidth
        if shape == PARZEN:
            out[j] = 1 - 6 * x * x * (1 - x) if x < 0.5 else 2 * max(1 - x, 0.0) ** 3
        else:
            out[j] = max(1 - x, 0.0) if shape == BARTLETT else 1.0 * (x <= 1)


@kernel
def _quadratic_spectral(step: float, out: Floats) -> None:
    """3 (sin z / z - cos z) / z^2 at z = j step, with most sines from sums of angles."""
    angles = step * np.arange(64)
    sines, cosines = np.sin(angles), np.cos(angles)
    for first in range(0, len(out), 64):
        sine, cosine, run = math.sin(first * step), math.cos(first * step), out[first : first + 64]
        for j in range(len(run)):
            z = first * step + angles[j]
            difference = sines[j] * (cosine + z * sine) + cosines[j] * (sine - z * cosine)
            run[j] = 3 * difference / (z * z * z)
    for j in range(int(min(0.4 / step + 1, len(out)))):  # there the difference has lost digits
        zz = (j * step) ** 2
        inner = 1 - zz / 54 * (1 - zz / 88 * (1 - zz / 130 * (1 - zz / 180)))
        out[j] = 1 - zz / 10 * (1 - zz / 28 * inner)


@summing_kernel
def _weighted(shape: int, bandwidth: float, rho: Floats, spare: Floats) -> float:
    fill_weights(shape, bandwidth, spare[: len(rho)])
    total = 0.0
    for j in range(len(rho)):
        total += spare[j] * rho[j]
    return float(2 * total - rho[0])


@summing_kernel
def _near_windows(
    paths: Floats, shape: int, bandwidths: Floats, counts: Integers, out: Floats
) -> None:
    reps, n = paths.shape
    padded, sums, spare = np.zeros(n + 2 * PAD), np.empty(DIRECT), np.empty(DIRECT)
    for row in range(reps):
        if counts[row] <= DIRECT:
            for t in range(n):
                padded[PAD + t] = paths[row, t]
            for first in range(0, counts[row], SWEEP):
                _sweep(padded, padded, first, 1, sums[first : first + SWEEP])
            out[row] = _weighted(shape, bandwidths[row], sums[: counts[row]], spare) / n


def windowed(paths: Floats, shape: int, bandwidths: Floats) -> Floats:
    """The sum of k(j / M) rho(j) over all lags j of either sign, with each path's own M."""
    from scipy import fft

    reps, n = paths.shape
    reach = np.full(reps, n) if shape == QUADRATIC_SPECTRAL else np.minimum(bandwidths + 1, n)
    out, counts = np.empty(reps), reach.astype(np.int64)
    _near_windows(paths, shape, bandwidths, counts, out)
    far, size = np.flatnonzero(counts > DIRECT), fft.next_fast_len(2 * n, real=True)
    step = max(1, 2**14 // n)  # a few paths at a time stay in cache
    padded, spare = np.zeros((min(step, len(far)), size)), np.empty(n)
    for rows in (far[start : start + step] for start in range(0, len(far), step)):
        padded[: len(rows), :n] = paths[rows]
        spectra = fft.rfft(padded[: len(rows)])
        _square(spectra.reshape(-1))
        for row, sums in zip(rows, fft.irfft(spectra, size), strict=True):
            out[row] = _weighted(shape, bandwidths[row], sums[:n], spare) / n
    return out


@kernel
def _square(spectrum: NDArray[np.complex128]) -> None:
    for k in range(len(spectrum)):
        spectrum[k] = spectrum[k].real ** 2 + spectrum[k].imag ** 2


@summing_kernel
def whitened(paths: Floats, slopes: Floats, variances: Floats) -> Floats:
    """Each row less its path's slope times the row before, standardised. It fills ``variances``.

    A variance of rounding's size is 0, and leaves zeros.
    """
    reps, n = paths.shape
    out = np.empty((reps, n - 1))
    for row in range(reps):
        slope, path, residuals = slopes[row], paths[row], out[row]
        mean, squares = (slope * path[-1] - path[0]) / (n - 1), 0.0  # the path sums to 0
        for t in range(n - 1):
            residuals[t] = path[t + 1] - slope * path[t] - mean
            squares += residuals[t] ** 2
        variances[row] = squares / (n - 1) if squares > 1e-20 * n else 0.0
        stretch = variances[row] ** -0.5 if variances[row] else 0.0
        for t in range(n - 1):
            residuals[t] *= stretch
    return out
