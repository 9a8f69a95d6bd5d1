"""The stationary bootstrap of a mean, at a cost of one step for each block, not each row."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...generators.checks import Floats, Integers
from ...generators.numerics.jit import kernel
from ...generators.numerics.noise import Noise, Words
from ...generators.numerics.scratch import Scratch

CELL_BITS = 11
CELLS = 2**CELL_BITS

_WORDS = 2**16  # drawn at a time


def resampled_means(paths: Floats, block_lengths: Floats, seeds: Integers, out: Floats) -> None:
    """Fill each row of ``out`` with means of resamples of a path whose own mean is 0.

    A block starts anywhere, wraps around the end, and has a geometric length. Its sum is a
    difference of two prefix sums.
    """
    n = paths.shape[1]
    prefix, lengths, scratch = np.zeros(2 * n), np.empty(CELLS, np.uint32), Scratch()
    for path, block_length, seed, means in zip(paths, block_lengths, seeds, out, strict=True):
        noise, stay = Noise(np.random.default_rng(seed)), 1 - 1 / block_length
        _prepare(path, stay, prefix, lengths)
        done, left, total = 0, n, 0.0
        while done < len(means):
            words = noise.words(
                min(_WORDS, int((len(means) - done) * (n / block_length + 2))), scratch
            )
            done, left, total = _resample(words, prefix, lengths, stay, done, left, total, means)


@kernel
def _prepare(path: Floats, stay: float, prefix: Floats, lengths: NDArray[np.uint32]) -> None:
    """Prefix sums, twice over; and the length for each cell of a uniform draw, if it has one."""
    for t in range(path.size - 1):
        prefix[t + 1] = prefix[path.size + t + 1] = prefix[t] + path[t]
    lengths[:] = 0
    top, length = float(CELLS), 1
    while top * (1 - stay) >= 1:
        lengths[math.ceil(top * stay) : int(top)] = length
        top, length = top * stay, length + 1


@kernel
def _resample(
    words: Words,
    prefix: Floats,
    lengths: NDArray[np.uint32],
    stay: float,
    done: int,
    rows_left: int,
    total: float,
    means: Floats,
) -> tuple[int, int, float]:
    """Spend a word on each block: its high half is the start, and its low half the length."""
    u64: Any = np.uint64
    n, left = u64(prefix.size // 2), u64(rows_left)
    scale = 1 / math.log(stay) if stay else 0.0
    for i in range(words.size):
        start, low = (words[i] >> u64(32)) * n >> u64(32), words[i] & u64(2**32 - 1)
        length = u64(lengths[low >> u64(32 - CELL_BITS)])
        if length - u64(1) >= left - u64(1):  # rare: the table has 0, or the resample ends here
            if not length:
                length = u64(1 + scale * math.log((low + 0.5) / 2**32))
            if length >= left:
                means[done] = (total + prefix[start + left] - prefix[start]) / n
                done, left, total = done + 1, n, 0.0
                if done == means.size:
                    break
                continue
        total += prefix[start + length] - prefix[start]
        left -= length
    return done, int(np.int64(left)), total
