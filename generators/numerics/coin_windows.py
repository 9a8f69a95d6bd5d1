"""The heads in each window of a stream of coins, a tile at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .jit import kernel
from .scratch import Scratch

Counts = NDArray[Any]

_TILE = 8192  # windows, whose sums stay in the first-level cache
_SPREAD, _LOW_BITS = 0x8040201008040201, 0x0101010101010101
u64: Any = np.uint64


def count_heads(bits: NDArray[np.uint8], window: int, out: Counts, scratch: Scratch) -> None:
    """Each path takes the next n + window - 1 coins. A byte has eight, from its top bit down."""
    room = (_TILE + window) // 64 * 64 + 64
    sums = scratch.array("sums", (2, room), out.dtype)
    _count(bits, window, scratch.array("coins", (room // 8,), np.uint64), sums, out)


@kernel
def _count(
    bits: NDArray[np.uint8],
    window: int,
    eights: Counts,
    sums: Counts,
    out: Counts,
) -> None:
    """Windows are summed by doubling their length, so each pass adds bytes in SIMD lanes."""
    reps, n = out.shape
    span, coins, digits = n + window - 1, eights.view(np.uint8), int(np.log2(window))
    flat, (shorter, longer) = out.reshape(-1), (sums[0], sums[1])
    for start in range(0, reps * span - window + 1, _TILE):
        size, length = min(_TILE + window - 1, reps * span - start), 1
        for i in range(u64((size + 7) // 8)):
            eights[i] = bits[u64(start // 8) + i] * u64(_SPREAD) >> u64(7) & u64(_LOW_BITS)
        _copy(coins, 0, shorter, 0, size)
        for digit in range(digits - 1, -1, -1):
            extra = window >> digit & 1
            added = longer[: size - 2 * length - extra + 1]
            _add(shorter, shorter[length:], coins[2 * length :], np.uint8(extra), added)
            length = 2 * length + extra
            shorter, longer = longer, shorter
        for path in range(start // span, min((start + _TILE) // span + 1, reps)):
            shift = path * span - start
            first, stop = max(0, -shift), min(n, _TILE - shift)
            if first < stop:
                _copy(shorter, shift + first, flat, path * n + first, stop - first)


@kernel
def _add(early: Counts, late: Counts, coins: Counts, extra: np.uint8, out: Counts) -> None:
    for i in range(out.size):
        out[i] = early[i] + late[i] + (coins[i] & extra)


@kernel
def _copy(source: Counts, start: int, target: Counts, place: int, count: int) -> None:
    """It may write past ``count``, so that a short copy is one SIMD move."""
    for i in range(u64(min(-(-count // 32) * 32, source.size - start, target.size - place))):
        target[u64(place) + i] = source[u64(start) + i]
