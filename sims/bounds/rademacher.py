"""Bounds for a whole class of candidates, from how well it fits random signs."""

from typing import Any

import numpy as np

from ...generators.checks import Floats, whole
from .basic import INDEPENDENT, hoeffding
from .blocking import MIXING, blocked
from .facts import Beta, Supremum
from .protocol import declare

SIGN_VECTORS = 8
MAX_SIGN_VECTORS = 256


def _concentration(count: Any, delta: Any) -> Any:
    """3 sqrt(ln(1 / delta) / (2 count)), which is infinite where no delta is left."""
    return 3 * hoeffding(count, 2 * delta)


def _complexity(supremum: Supremum, rows: range, vectors: int, rng: np.random.Generator) -> Floats:
    """The mean over sign vectors of sup |(2/k) sum sign (loss - 1/2)|, on k rows of each path."""
    shape = len(supremum), whole("sign_vectors", vectors, 1, MAX_SIGN_VECTORS), len(rows)
    signs = 2 * rng.integers(2, size=shape, dtype=bool).view(np.int8) - 1
    largest: Floats = supremum(rows, signs).mean(axis=1)
    return 2 * largest / len(rows)


@declare("theorem", INDEPENDENT)
def rademacher(
    n: int,
    delta: float,
    supremum: Supremum,
    rng: np.random.Generator,
    sign_vectors: int = SIGN_VECTORS,
) -> Floats:
    """Rad + 3 sqrt(ln(1 / delta) / (2n)) on each path: two-sided, for every candidate at once.

    The largest absolute deviation has a mean of at most E Rad (symmetrisation). Changing one row
    together with its signs moves the deviation by at most 1/n, and Rad by at most 2/n since the
    losses are centred. So McDiarmid's inequality covers the sampled signs too, however few.
    """
    width: Floats = _complexity(supremum, range(n), sign_vectors, rng)
    return width + float(_concentration(n, delta))


@declare("theorem", MIXING, name="rademacher-blocked")
def rademacher_blocked(
    n: int,
    delta: float,
    beta: Beta,
    supremum: Supremum,
    rng: np.random.Generator,
    block_length: int | None = None,
    sign_vectors: int = SIGN_VECTORS,
) -> Floats:
    """``rademacher`` on the first rows of the mu odd blocks, at delta - 2 (mu - 1) beta(a).

    That bounds the mean of the first 2 mu a rows (after Mohri and Rostamizadeh). The rows left
    over are allowed any losses, so the half-width is for the mean of all n. The block length is
    chosen before the data, to make the second term smallest.
    """
    fixed = blocked(n, delta, beta, block_length, _concentration)
    if fixed.rows is None or fixed.half_width == np.inf:
        return np.full(len(supremum), np.inf)
    firsts = fixed.rows[:: 2 * fixed.details["block_length"]]
    width = _complexity(supremum, firsts, sign_vectors, rng) + fixed.half_width
    kept = len(fixed.rows) / n
    return kept * width + (1 - kept)
