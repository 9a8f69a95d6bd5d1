"""Random words and normal variates for every built-in process.

The words are those of NumPy's SFC64 bit generator, with ``LANES`` copies stepped side by side so
that they run in SIMD registers. The normals come from Marsaglia and Tsang's ziggurat, which is a
rejection method and so exact in law.
"""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..checks import Floats
from . import lanes
from .jit import kernel
from .scratch import Scratch, aligned

Words = NDArray[np.uint64]

LANES = 120  # not a power of two, or the lanes would fight over cache sets
TILE = 8 * LANES  # words drawn at a time: they stay in the first-level cache
LAYERS = 1024
_UNIT = 2.0**-53
_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))


class Noise:
    """A source of noise for one thread, seeded from ``rng``.

    The first values that one call gives do not depend on how many it is asked for.
    """

    def __init__(self, rng: np.random.Generator) -> None:
        held = aligned(8 * (3 * TILE + 3 * LANES + 1)).view(np.uint64)
        self._work, self.state = held[: 3 * TILE], held[3 * TILE :]
        self.state[:] = rng.integers(2**64, size=3 * LANES + 1, dtype=np.uint64)
        self.state[-1] = 1  # after a, b and c of every lane: their common counter

    def words(self, count: int, scratch: Scratch) -> Words:
        """``count`` words of 64 random bits."""
        out = scratch.array("words", (-(-count // TILE) * TILE,), np.uint64)
        _fill_words(self.state, out)
        return out[:count]

    def normal(self, out: Floats, run: int | None = None) -> Floats:
        """Fill the C-contiguous array ``out`` with standard normal variates.

        With ``run``, they are those that one call for each run of so many values would give.
        """
        _fill_normal(self.state, *_ziggurat(), self._work, out.reshape(-1), run or out.size or 1)
        return out

    def uniform(self, out: Floats) -> Floats:
        """Fill the C-contiguous array ``out`` with uniform variates in [0, 1)."""
        _fill_uniform(self.state, self._work[:TILE], out.reshape(-1))
        return out

    def exponential(self, out: Floats, run: int | None = None) -> Floats:
        """The same as ``normal``, with exponential variates of mean 1."""
        _fill_exponential(self.state, self._work[:TILE], out.reshape(-1), run or out.size or 1)
        return out

    def coins(self, chance: float, out: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Fill the C-contiguous array ``out`` with True at this ``chance``, to within 2^-64."""
        cut = np.uint64(round(chance * 2**63))
        _fill_coins(self.state, cut, self._work, out.reshape(-1))
        return out


@functools.cache
def _ziggurat() -> tuple[Floats, Floats]:
    """The right edges of ``LAYERS`` layers of equal area under exp(-x^2/2), and its height there.

    Layer 0 is the base strip together with the tail, drawn as one rectangle of the same area.
    """

    def stack(tail: float) -> list[float]:
        height = math.exp(-tail * tail / 2)
        area = tail * height + math.sqrt(math.pi / 2) * math.erfc(tail / math.sqrt(2))
        edges = [area / height, tail]
        while len(edges) <= LAYERS and (height := height + area / edges[-1]) < 1:
            edges.append(math.sqrt(-2 * math.log(height)))
        return edges

    low, high = 3.0, 5.0
    while (middle := (low + high) / 2) not in (low, high):
        low, high = (low, middle) if len(stack(middle)) > LAYERS else (middle, high)
    edges = np.array([*stack(low)[:LAYERS], 0.0])
    return edges, np.exp(-edges * edges / 2)


@kernel
def _fill_words(state: Words, out: Words) -> None:
    for start in range(0, out.size, TILE):
        counter = state[3 * LANES]
        for lane in range(LANES):
            a, b, c = state[lane], state[LANES + lane], state[2 * LANES + lane]
            for step in range(TILE // LANES):
                word = a + b + counter + np.uint64(step)
                a, b = b ^ (b >> np.uint64(11)), c + (c << np.uint64(3))
                c = ((c << np.uint64(24)) | (c >> np.uint64(40))) + word
                out[np.uint64(start + step * LANES + lane)] = word
            state[lane], state[LANES + lane], state[2 * LANES + lane] = a, b, c
        state[3 * LANES] = counter + np.uint64(TILE // LANES)


@kernel
def _fill_uniform(state: Words, words: Words, out: Floats) -> None:
    for start in range(0, out.size, TILE):
        _fill_words(state, words)
        tile = out[start : start + TILE]
        for i in range(tile.size):
            tile[i] = (words[i] >> np.uint64(11)) * _UNIT


@kernel
def _fill_coins(state: Words, cut: np.uint64, work: Words, out: NDArray[np.bool_]) -> None:
    """A coin is whether 63 random bits are below ``cut``. The first 16 nearly always settle it."""
    words, spare = work[:TILE], work[TILE : 2 * TILE]
    quarters, left = words.view(np.uint16), 0
    lead = np.uint16(min(cut >> np.uint64(47), np.uint64(2**16 - 1)))
    rest = cut - (np.uint64(lead) << np.uint64(47))
    for start in range(0, out.size, quarters.size):
        _fill_words(state, words)
        tile, tied = out[start : start + quarters.size], False
        for i in range(tile.size):
            tile[i] = quarters[i] < lead
            tied |= quarters[i] == lead
        for i in range(tile.size if tied else 0):
            if quarters[i] == lead:
                if left == 0:
                    _fill_words(state, spare)
                    left = TILE
                left -= 1
                tile[i] = spare[left] >> np.uint64(17) < rest


@kernel
def _fill_exponential(state: Words, words: Words, out: Floats, run: int) -> None:
    for first in range(0, out.size, run):
        for start in range(first, min(first + run, out.size), TILE):
            _fill_words(state, words)
            tile = out[start : min(start + TILE, first + run)]
            for i in range(tile.size):
                tile[i] = _minus_log((words[i] >> np.uint64(11) | np.uint64(1)) * _UNIT)


@kernel
def _minus_log(u: float) -> float:
    """A logarithm that runs in SIMD lanes, as the C library's does not.

    For u = 2^e m, with m within a factor sqrt 2 of 1, ln m is 2 artanh((m - 1) / (m + 1)).
    """
    bits = np.float64(u).view(np.int64)
    exponent = (bits - _ROOT_HALF) >> 52
    m = np.int64(bits - (exponent << 52)).view(np.float64)
    s, series = (m - 1) / (m + 1), 0.0
    for odd in range(17, 0, -2):
        series = series * (s * s) + 2 / odd
    return float(-np.int32(exponent) * math.log(2) - s * series)


@kernel
def _across(word: Any) -> Any:
    """The top 53 bits of a word, with a sign, pick an odd multiple of 2^-53 in (-1, 1)."""
    return (((word ^ np.uint64(2**63)) >> np.uint64(11)) - (2.0**52 - 0.5)) * (2 * _UNIT)


@kernel
def _fill_normal(
    state: Words, edges: Floats, heights: Floats, work: Words, out: Floats, run: int
) -> None:
    """Nearly all points of a tile are surely under the curve. The other 0.4% are then settled."""
    words, spare, short = work[:TILE], work[TILE : 2 * TILE], work[2 * TILE :].view(np.float64)
    flags, doubtful = np.empty(TILE // lanes.WIDTH, np.uint8), np.empty(TILE + 2, np.uint64)
    flag_words = flags.view(np.uint64)
    for first in range(0, out.size, run):
        left, stop = 0, min(first + run, out.size)  # spare words not yet used
        for start in range(first, stop, TILE):
            size = min(TILE, stop - start)
            tile = out[start:] if size == TILE else short
            _fill_words(state, words)
            for group in range(TILE // lanes.WIDTH):
                i = group * lanes.WIDTH
                edge, inner = lanes.pairs(edges, words, i, LAYERS - 1)
                points = _across(lanes.load_words(words, i)) * edge
                lanes.store(tile, i, points)
                flags[group] = lanes.bits(abs(points) >= inner)
            for k in range(_list_bits(flag_words, doubtful)):
                at = doubtful[k]
                if at >= size:
                    break
                x, layer = tile[at], words[at] & np.uint64(LAYERS - 1)
                while abs(x) >= edges[layer + np.uint64(1)]:
                    if left == 0:
                        _fill_words(state, spare)
                        left = TILE
                    left -= 2
                    u = np.int64(spare[left] >> np.uint64(11)) * _UNIT
                    if layer == 0:  # Marsaglia's method for the tail
                        v = np.int64(spare[left + 1] >> np.uint64(11)) * _UNIT
                        beyond = -math.log(1 - u) / edges[1]
                        if -2 * math.log(1 - v) > beyond * beyond:
                            x = math.copysign(edges[1] + beyond, x)
                            break
                    else:
                        low, high = heights[layer], heights[layer + np.uint64(1)]
                        if low + u * (high - low) < math.exp(-x * x / 2):
                            break
                        layer = spare[left + 1] & np.uint64(LAYERS - 1)
                        x = _across(spare[left + 1]) * edges[layer]
                tile[at] = x
            if size < TILE:
                for i in range(size):
                    out[start + i] = short[i]


@kernel
def _list_bits(flags: Words, places: Words) -> np.int64:
    """Write the place of each bit that is set, and count them. Two are taken for each branch."""
    count = np.uint64(0)
    for k in range(flags.size):
        flag = flags[k]
        while True:
            for _ in range(2):
                places[count] = np.uint64(64 * k) + lanes.lowest_bit(flag)
                count += np.uint64(flag != 0)
                flag &= flag - np.uint64(1)
            if not flag:
                break
    return np.int64(count)
