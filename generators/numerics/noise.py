"""Random words and normal variates for every built-in process.

The words are those of NumPy's SFC64 bit generator, with ``LANES`` copies stepped side by side so
that they run in SIMD registers. The normals come from Marsaglia and Tsang's ziggurat, which is a
rejection method and so exact in law.
"""

import functools
import math

import numpy as np
from numpy.typing import NDArray

from ..checks import Floats
from .jit import kernel
from .scratch import Scratch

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
        self.state = rng.integers(2**64, size=3 * LANES + 1, dtype=np.uint64)
        self.state[-1] = 1  # after a, b and c of every lane: their common counter

    def words(self, count: int, scratch: Scratch) -> Words:
        """``count`` words of 64 random bits."""
        out = scratch.array("words", (-(-count // TILE) * TILE,), np.uint64)
        _fill_words(self.state, out)
        return out[:count]

    def normal(self, out: Floats) -> Floats:
        """Fill the C-contiguous array ``out`` with standard normal variates."""
        words, spare = np.empty((2, TILE), np.uint64)
        _fill_normal(self.state, *_ziggurat(), words, spare, out.reshape(-1))
        return out

    def uniform(self, out: Floats) -> Floats:
        """Fill the C-contiguous array ``out`` with uniform variates in [0, 1)."""
        _fill_uniform(self.state, np.empty(TILE, np.uint64), out.reshape(-1))
        return out

    def exponential(self, out: Floats) -> Floats:
        """Fill the C-contiguous array ``out`` with exponential variates of mean 1."""
        _fill_exponential(self.state, np.empty(TILE, np.uint64), out.reshape(-1))
        return out

    def coins(self, chance: float, out: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Fill the C-contiguous array ``out`` with True at this ``chance``, to within 2^-64."""
        cut = np.uint64(round(chance * 2**63))
        _fill_coins(self.state, cut, np.empty(TILE, np.uint64), out.reshape(-1))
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
        tile, counter = out[start : start + TILE], state[3 * LANES]
        for lane in range(LANES):
            a, b, c = state[lane], state[LANES + lane], state[2 * LANES + lane]
            for step in range(TILE // LANES):
                word = a + b + counter + np.uint64(step)
                a, b = b ^ (b >> np.uint64(11)), c + (c << np.uint64(3))
                c = ((c << np.uint64(24)) | (c >> np.uint64(40))) + word
                tile[step * LANES + lane] = word
            state[lane], state[LANES + lane], state[2 * LANES + lane] = a, b, c
        state[3 * LANES] = counter + np.uint64(TILE // LANES)


@kernel
def _fill_uniform(state: Words, words: Words, out: Floats) -> None:
    for start in range(0, out.size, TILE):
        _fill_words(state, words)
        tile = out[start : start + TILE]
        for i in range(tile.size):
            tile[i] = np.int64(words[i] >> np.uint64(11)) * _UNIT


@kernel
def _fill_coins(state: Words, cut: np.uint64, words: Words, out: NDArray[np.bool_]) -> None:
    for start in range(0, out.size, TILE):
        _fill_words(state, words)
        tile = out[start : start + TILE]
        for i in range(tile.size):
            tile[i] = (words[i] >> np.uint64(1)) < cut


@kernel
def _fill_exponential(state: Words, words: Words, out: Floats) -> None:
    """-ln u, with a logarithm that runs in SIMD lanes, as the C library's does not.

    For u = 2^e m, with m within a factor sqrt 2 of 1, ln m is 2 artanh((m - 1) / (m + 1)).
    """
    for start in range(0, out.size, TILE):
        _fill_words(state, words)
        tile = out[start : start + TILE]
        for i in range(tile.size):
            bits = np.float64((np.int64(words[i] >> np.uint64(11)) | 1) * _UNIT).view(np.int64)
            exponent = (bits - _ROOT_HALF) >> 52
            m = np.int64(bits - (exponent << 52)).view(np.float64)
            s, series = (m - 1) / (m + 1), 0.0
            for odd in range(17, 0, -2):
                series = series * (s * s) + 2 / odd
            tile[i] = -exponent * math.log(2) - s * series


@kernel
def _point(word: np.uint64, edges: Floats) -> tuple[np.uint64, float]:
    """The low bits pick a layer, and the high bits a point across it, symmetric about zero."""
    layer = word & np.uint64(LAYERS - 1)
    return layer, ((np.int64(word) >> 10) | 1) * _UNIT * edges[layer]


@kernel
def _fill_normal(
    state: Words, edges: Floats, heights: Floats, words: Words, spare: Words, out: Floats
) -> None:
    left = 0  # spare words not yet used
    for start in range(0, out.size, TILE):
        _fill_words(state, words)
        tile = out[start : start + TILE]
        count = np.uint64(0)
        for i in range(tile.size):
            layer, x = _point(words[i], edges)
            tile[i] = x
            if abs(x) >= edges[layer + np.uint64(1)]:  # 0.4% are not surely under the curve
                words[count] = np.uint64(i * LAYERS) + layer
                count += np.uint64(1)
        for doubtful in words[:count]:
            at, layer = doubtful // np.uint64(LAYERS), doubtful % np.uint64(LAYERS)
            x = tile[at]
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
                    layer, x = _point(spare[left + 1], edges)
            tile[at] = x
