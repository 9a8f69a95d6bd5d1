"""Blocking and thinning: couple distant rows to independent copies, and pay for it in delta."""

import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...generators.checks import Floats, InputError, Integers, whole
from .basic import hoeffding
from .declaration import declare
from .ends import Width
from .facts import Beta

Independent = Callable[[Any, Any], Any]
"""A half-width for independent rows, from arrays of their count and of delta."""

MIXING = "stationary, beta-mixing"

_LADDER = np.linspace(0, 1, 256)  # the search starts from these powers of the longest length
_PARTS = 32  # and cuts each span that is still in the running into this many


class Scheme(NamedTuple):
    """A way to cut n rows into ``sequences`` of ``pieces(n, a)`` nearly independent pieces."""

    sequences: int
    pieces: Callable[[int, Integers], Integers]
    rows: Callable[[int, int], range]
    """The rows that are kept, from the count and the length."""
    limit: str


BLOCKS = Scheme(
    2, lambda n, a: n // (2 * a), lambda mu, a: range(2 * mu * a), "n/2: two blocks must fit"
)
THINNING = Scheme(
    1, lambda n, a: -(-n // a), lambda k, a: range(0, (k - 1) * a + 1, a), "n: a block must fit"
)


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
    n: int,
    delta: float,
    beta: Beta,
    lengths: Any,
    independent: Independent = hoeffding,
    scheme: Scheme = BLOCKS,
) -> TradeOff:
    """Each of ``lengths``. Blocking keeps mu = n // (2a) blocks, and pays 2 (mu - 1) beta(a)."""
    lengths = np.atleast_1d(np.asarray(lengths, dtype=np.int64))
    blocks = scheme.pieces(n, lengths)
    surcharge = scheme.sequences * (blocks - 1.0) * beta(lengths)
    budget = delta - surcharge
    return TradeOff(lengths, blocks, surcharge, budget, independent(blocks, budget))


def best_trade(
    n: int, delta: float, beta: Beta, independent: Independent, scheme: Scheme
) -> dict[str, Any]:
    """The trade-off at the shortest length that has the smallest half-width.

    By branch and bound: no length in a span does better than the count at its first length with
    the surcharge at its last, because neither count nor beta ever rises.
    """
    longest = n // scheme.sequences
    edges = np.rint(longest**_LADDER).astype(np.int64)
    if longest <= len(_LADDER):
        edges = np.arange(1, longest + 1)
    firsts, lasts = np.concatenate([[1], edges[:-1] + 1]), edges
    found = []
    while (filled := firsts <= lasts).any():
        firsts, lasts = firsts[filled], lasts[filled]
        tried = trade_off(n, delta, beta, lasts, independent, scheme)
        found.append(tried.row(int(tried.half_width.argmin())))
        best = min(found, key=operator.itemgetter("half_width", "block_length"))
        if (firsts == lasts).all():
            break
        hope = independent(scheme.pieces(n, firsts), tried.budget)
        tied = (hope == best["half_width"]) & (firsts < best["block_length"])
        split = (firsts < lasts) & ((hope < best["half_width"]) | tied)
        sizes = (lasts - firsts + 1)[split, None]
        edges = firsts[split, None] + sizes * np.arange(_PARTS + 1) // _PARTS
        firsts, lasts = edges[:, :-1], edges[:, 1:] - 1
    return best


def blocked(
    n: int,
    delta: float,
    beta: Beta,
    block_length: int | None,
    independent: Independent,
    scheme: Scheme = BLOCKS,
) -> Width:
    """Carry a half-width for independent rows over to the rows that ``scheme`` keeps."""
    longest = n // scheme.sequences
    if block_length is None:
        if not longest:
            return Width(math.inf)
        details = best_trade(n, delta, beta, independent, scheme)
    elif whole("block_length", block_length, 1) > longest:
        raise InputError(
            f"block_length {block_length} is above {scheme.limit} in n = {n} rows, "
            f"so use at most {longest}"
        )
    else:
        details = trade_off(n, delta, beta, block_length, independent, scheme).row(0)
    rows = scheme.rows(details["blocks"], details["block_length"])
    return Width(details.pop("half_width"), rows, details)


def shared_by(candidates: int) -> Independent:
    """Hoeffding's half-width for ``candidates`` means at once."""
    return lambda count, delta: hoeffding(count, delta / float(candidates))


@declare("theorem", MIXING)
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


@declare("theorem", MIXING)
def thinned(
    n: int, delta: float, beta: Beta, block_length: int | None = None, candidates: int = 1
) -> Width:
    """Hoeffding's bound for the k = ceil(n / a) rows 0, a, 2a, ..., at delta - (k - 1) beta(a).

    >>> width = thinned(2000, 0.05, lambda a: np.exp(-0.35 * a))
    >>> round(width.half_width, 6), width.rows
    (0.157286, range(0, 1993, 24))
    """
    return blocked(n, delta, beta, block_length, shared_by(candidates), THINNING)
