"""How many rows a half-width takes."""

import bisect
from collections.abc import Callable

import numpy as np

from .facts import MAX_ROWS

_PROBES = 24


def fewest_rows(half_width_at: Callable[[int], float], wanted: float, least: int = 1) -> int | None:
    """An n whose half-width is at most ``wanted`` while that of n - 1 is not, or None.

    A bound that pays a surcharge does not narrow steadily: it widens a little before each change of
    block length. So the fifth below an answer is probed for an earlier one.

    >>> fewest_rows(lambda n: n**-0.5, 0.1)
    100
    """

    def enough(n: int) -> bool:
        return half_width_at(n) <= wanted

    low, high = least - 1, least
    while not enough(high):
        if high == MAX_ROWS:
            return None
        low, high = high, min(high + 1 + high // (4 if least > 1 else 1), MAX_ROWS)
    while True:
        high = low + 1 + bisect.bisect(range(low + 1, high), False, key=enough)
        probes = np.unique(np.linspace(max(least, 0.8 * high), high, _PROBES + 1).astype(int))
        earlier = next((n for n in probes.tolist() if n < high - 1 and enough(n)), None)
        if earlier is None:
            return high
        low, high = max(least - 1, int(0.7 * earlier)), earlier
