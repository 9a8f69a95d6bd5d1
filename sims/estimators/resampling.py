"""The stationary bootstrap of a mean, at a cost of one step for each block, not each row."""

import math
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from numpy.typing import NDArray

from ...generators.checks import Floats, Integers
from ...generators.numerics.jit import kernel
from ...generators.numerics.noise import Noise, Words
from ...generators.numerics.scratch import Scratch

Counts = NDArray[np.uint32]
f32: Any = np.float32
u32: Any = np.uint32
u64: Any = np.uint64

_WORDS = 2**16  # drawn at a time
_TILE = 1024  # blocks that are worked out at a time

_LOG2 = tuple(
    Chebyshev.interpolate(np.log2, 6, (1, 2)).convert(kind=Polynomial).coef[::-1].astype(f32)
)
_DOUBT = 3e-5
"""More than the error of log2(u) by that polynomial in single precision, for u down to 2^-33."""


def resampled_means(paths: Floats, block_lengths: Floats, seeds: Integers, out: Floats) -> None:
    """Fill each row of ``out`` with means of resamples of a path whose own mean is 0.

    A block starts anywhere, wraps around the end, and has a geometric length. Its sum is a
    difference of two prefix sums.
    """
    n = paths.shape[1]
    prefix, scratch = np.zeros(2 * n), Scratch()
    blocks = scratch.array("blocks", (3, _TILE), np.uint32)
    for path, block_length, seed, means in zip(paths, block_lengths, seeds, out, strict=True):
        noise, stay = Noise(np.random.default_rng(seed)), 1 - 1 / block_length
        _fill_prefix(path, prefix)
        state = 0, n, 0.0
        while (missing := len(means) - state[0]) > 0:
            words = noise.words(min(_WORDS, int(missing * (n / block_length + 2))), scratch)
            state = _resample(words, path, prefix, stay, blocks, state, means)


@kernel
def _fill_prefix(path: Floats, prefix: Floats) -> None:
    """Prefix sums, twice over."""
    total = 0.0
    for t in range(path.size - 1):
        total += path[t]
        prefix[t + 1] = prefix[path.size + t + 1] = total


@kernel
def _fill_blocks(words: Words, n: int, stay: float, blocks: Counts) -> None:
    """Their starts, lengths and ends. A word's high half is the start, and its low half is u.

    The length is 1 + floor(ln u / ln stay), and at most 2^31. A rough logarithm, which runs in SIMD
    lanes, settles all that are not close to a step.
    """
    starts, lengths, ends = blocks[0], blocks[1], blocks[2]
    for i in range(words.size):
        starts[i] = (words[i] >> u64(32)) * u64(u32(n)) >> u64(32)
        if stay:
            lengths[i] = words[i]
    if not stay:
        return
    scale, least = f32(1 / math.log2(stay)), u32(1)
    for i in range(words.size):
        bits = f32(f32(lengths[i]) * f32(2.0**-32) + f32(2.0**-33)).view(np.int32)
        fraction, log = np.int32(bits & 0x7FFFFF | 0x3F800000).view(np.float32), f32(_LOG2[0])
        for coefficient in _LOG2[1:]:
            log = log * fraction + coefficient
        steps = min((log + f32(np.int32((bits >> 23) - 127))) * scale, f32(2.0**30))
        few, many = np.int32(steps + f32(_DOUBT) * scale), np.int32(steps - f32(_DOUBT) * scale)
        lengths[i] = length = u32(few + 1 if few == many else 0)
        ends[i], least = starts[i] + length, min(least, length)
    for i in range(0 if least else words.size):
        if not lengths[i]:
            log = math.log(((words[i] & u64(2**32 - 1)) + 0.5) / 2**32)
            lengths[i] = min(1 + log / math.log(stay), 2.0**31)
            ends[i] += lengths[i]


@kernel
def _whole_blocks(lengths: Counts, first: int, stop: int, left: int) -> tuple[int, int]:
    """The block in which ``left`` rows end, or else ``stop``, and the rows then left."""
    for size in (256, 32, 4, 1):
        while first + size <= stop:
            rows = 0
            for i in range(size):
                rows += lengths[u64(first + i)]
            if rows >= left:
                break
            first, left = first + size, left - rows
    return first, left


@kernel
def _looked_up(table: Floats, places: Counts, first: int, stop: int) -> Any:
    """The sum of the table's entries at these places."""
    a = b = c = d = 0.0
    rest = stop - (stop - first) % 4
    for i in range(first, rest, 4):
        a, b = a + table[places[u64(i)]], b + table[places[u64(i + 1)]]
        c, d = c + table[places[u64(i + 2)]], d + table[places[u64(i + 3)]]
    for i in range(rest, stop):
        a += table[places[i]]
    return a + b + c + d


@kernel
def _resample(
    words: Words, path: Floats, prefix: Floats, stay: float, blocks: Counts,
    state: tuple[int, int, float], means: Floats,
) -> tuple[int, int, float]:  # fmt: skip
    """The ``state`` is the resamples that are done, and the rows left and the sum of the next."""
    (done, left, total), n = state, path.size
    starts, lengths, ends = blocks[0], blocks[1], blocks[2]
    for start in range(0, words.size, _TILE):
        tile, first = words[start : start + _TILE], 0
        _fill_blocks(tile, n, stay, blocks)
        while first < tile.size and done < means.size:
            if stay:
                last, left = _whole_blocks(lengths, first, tile.size, left)
                total += _looked_up(prefix, ends, first, last) - _looked_up(
                    prefix, starts, first, last
                )
            else:  # every block is one row
                last = min(first + left - 1, tile.size)
                total, left = total + _looked_up(path, starts, first, last), left - (last - first)
            if last < tile.size:
                means[done] = (total + (prefix[starts[last] + left] - prefix[starts[last]])) / n
                done, left, total = done + 1, n, 0.0
            first = last + 1
    return done, left, total
