"""A very long path comes alone, and would leave all SIMD lanes but one idle. So it is cut up."""

import math
from collections.abc import Callable
from typing import Any

from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..checks import Floats
from .lanes import WIDTH

LONG = 2**20
"""Longer paths are simulated one at a time."""


def in_pieces(
    recursion: Callable[[Floats, NDArray[Any]], None],
    noise: Floats,
    out: NDArray[Any],
    memory: Callable[[], float],
) -> None:
    """Run a ``recursion`` that takes the noise before the rows of ``out`` as a burn-in.

    After ``memory()`` rows its start must be lost in rounding. Each piece of a long path then
    has that much of the noise before it, in whole blocks, as its own burn-in.
    """
    n = out.shape[1]
    if n <= LONG or n < 4 * (lead := WIDTH * math.ceil(memory() / WIDTH)):
        recursion(noise, out)
        return
    length = (n - lead) // WIDTH
    rest = WIDTH * length
    for shocks, path in zip(noise, out, strict=True):
        recursion(shocks[None, :-rest], path[None, :-rest])
        pieces = sliding_window_view(shocks[-rest - lead :], lead + length)[::length]
        recursion(pieces, path[-rest:].reshape(WIDTH, length))
