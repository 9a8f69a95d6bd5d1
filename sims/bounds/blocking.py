"""The blocking bound: couple alternate blocks to independent copies, and pay for it in delta."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...generators.checks import Floats, InputError, Integers, whole
from ..bound import Width, declare
from ..facts import Beta
from .basic import hoeffding

Independent = Callable[[Any, Any], Any]
"""A half-width for independent rows, from arrays of their count and of delta."""


class TradeOff(NamedTuple):
    """What each block length costs and buys. Every field is an array over the lengths."""

    block_length: Integers
    blocks: Integers
    surcharge: Floats
    budget: Floats
    half_width: Floats

    def row(self, index: int) -> dict[str, Any]:
        return {name: column[index].item() for name, column in self._asdict().items()}


def trade_off(
    n: int, delta: float, beta: Beta, lengths: Any, independent: Independent = hoeffding
) -> TradeOff:
    """Blocking at each of ``lengths``: mu = n // (2a) blocks, at a cost of 2 (mu - 1) beta(a)."""
    lengths = np.atleast_1d(np.asarray(lengths, dtype=np.int64))
    blocks = n // (2 * lengths)
    surcharge = 2.0 * (blocks - 1) * beta(lengths)
    budget = delta - surcharge
    return TradeOff(lengths, blocks, surcharge, budget, independent(blocks, budget))


def best_length(total: int, half_widths: Callable[[Integers], Floats]) -> int:
    """The shortest length from 1 to ``total`` with the smallest half-width.

    The half-width must depend on a length ``a`` through ``total // a`` and a beta that never
    rises. Then the longest length for each quotient is as good as any other, and only about
    2 sqrt(total) lengths need a look.
    """
    short = np.arange(1, math.isqrt(total) + 1)
    lengths = np.concatenate([short, total // short[::-1]])
    widths = half_widths(lengths)
    best = int(np.argmin(widths))
    low, high = int(lengths[best - 1]) if best else 0, int(lengths[best])
    while high - low > 1:  # ties, where beta is flat
        middle = (low + high) // 2
        tied = half_widths(np.array([middle]))[0] <= widths[best]
        low, high = (low, middle) if tied else (middle, high)
    return high


def blocked(
    n: int, delta: float, beta: Beta, block_length: int | None, independent: Independent
) -> Width:
    """Carry a half-width for independent rows over to the first 2 mu a rows of a mixing process."""
    if block_length is None:
        if n < 2:
            return Width(math.inf)
        block_length = best_length(
            n // 2, lambda lengths: trade_off(n, delta, beta, lengths, independent).half_width
        )
    elif 2 * whole("block_length", block_length, 1) > n:
        raise InputError(
            f"block_length {block_length} is above n/2: two blocks must fit in n = {n} rows, "
            f"so use at most {n // 2}"
        )
    details = trade_off(n, delta, beta, block_length, independent).row(0)
    rows = range(2 * details["blocks"] * details["block_length"])
    return Width(details.pop("half_width"), rows, details)


def shared_by(candidates: int) -> Independent:
    """Hoeffding's half-width for ``candidates`` means at once."""
    return lambda count, delta: hoeffding(count, delta / float(candidates))


@declare("theorem", "stationary, beta-mixing")
def blocking(
    n: int, delta: float, beta: Beta, block_length: int | None = None, candidates: int = 1
) -> Width:
    """P(|mean - R| >= eps) <= 2 exp(-2 mu eps^2) + 2 (mu - 1) beta(a), solved for eps.

    The block length a is the best one unless it is given. One coupling serves all candidates,
    so the surcharge is paid once.

    >>> width = blocking(2000, 0.05, lambda a: np.exp(-0.35 * a))
    >>> round(width.half_width, 6), width.details["block_length"]
    (0.222846, 25)
    """
    return blocked(n, delta, beta, block_length, shared_by(candidates))
