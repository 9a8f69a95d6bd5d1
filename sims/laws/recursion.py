"""The whole law by a recursion over state and partial sum.

Only non-negative numbers are added, so every mass keeps its digits, however deep its valley.
The price is work of order n squared.
"""

from typing import Any

import numpy as np

from ...generators.chains import LossChain
from ...generators.checks import Floats
from ...generators.numerics.markov import BALANCED, asymmetry

LIFT = 2.0**400
"""Masses are carried times this, so that those worth keeping are never subnormal."""

NEGLIGIBLE = 1e-200
"""A lifted mass below this, 4e-321 in truth, is dropped."""


def _is_reversible(chain: LossChain) -> bool:
    return asymmetry(chain.stationary, chain.transition) < BALANCED


def recursion_error(chain: LossChain, n: int) -> float:
    """A bound on the relative error of each of ``masses``."""
    uneven = asymmetry(chain.stationary, chain.transition) if _is_reversible(chain) else 0.0
    return (n + 16) * ((chain.states + 9 + 3 * chain.grid) * 2.0**-53 + uneven)


def _is_sparse(chain: LossChain) -> bool:
    return bool(np.count_nonzero(chain.transition) < chain.states**2 / 30)


def recursion_cost(chain: LossChain, n: int) -> float:
    """Roughly the seconds that ``masses`` takes."""
    k, levels, top = chain.states, len(chain.levels), n * chain.grid
    product = 0.6e-9 * np.count_nonzero(chain.transition) if _is_sparse(chain) else 4e-11 * k**2
    steps = n / 2 if _is_reversible(chain) else n
    step = 3e-6 * (1 + levels) + top / 4 * (product + 1e-9 * k * levels)
    return float(1e-4 + steps * step + 3e-11 * k * top**2)


class _Walk:
    """A table by state and sum of the losses, which takes one row of the chain at a time.

    ``rates`` has a column for no loss, and one for each of ``steps``. The states that never lose
    come first, and those that always lose the most come last.
    """

    def __init__(
        self, operator: Any, rates: Floats, steps: list[int], start: Floats, most: int
    ) -> None:
        self.operator, self.steps = operator, steps
        self.table = start[:, None] * LIFT
        self.least = 0
        self.risky = int((~rates[:, 1:].any(axis=1)).sum())
        self.sure = int(rates[:, :-1].any(axis=1).sum())
        self.clear_rates, *self.loss_rates = rates[self.risky : self.sure].T[..., None]
        self.buffer = np.empty(len(rates) * (most * steps[-1] + 1))

    def advance(self, rows: int, signs_only: bool) -> None:
        risky, sure, top = self.risky, self.sure, self.steps[-1]
        for row in range(rows):
            moved = self.operator @ self.table
            states, width = moved.shape
            table = self.buffer[: states * (width + top)].reshape(states, width + top)
            table[:sure, :width], table[:sure, width:] = moved[:sure], 0
            table[sure:, top:], table[sure:, :top] = moved[sure:], 0
            if risky < sure:
                table[risky:sure, :width] *= self.clear_rates
                for step, rates in zip(self.steps, self.loss_rates, strict=True):
                    table[risky:sure, step : step + width] += rates * moved[risky:sure]
            self.table = np.sign(table) * LIFT if signs_only else table
            if row % 32 == 31:
                self._trim()

    def _trim(self) -> None:
        self.table[self.table < NEGLIGIBLE] = 0
        kept = np.flatnonzero(self.table.any(axis=0))
        self.table = self.table[:, kept[0] : kept[-1] + 1]
        self.least += int(kept[0])


def masses(chain: LossChain, n: int, *, signs_only: bool = False) -> Floats:
    """P(S = s) for s = 0..n grid. With ``signs_only``, numbers that are 0 only where it is.

    One walk goes forward from the first row and one backward from the last, to meet in the
    middle. In a reversible chain they are the same walk.
    """
    rates, steps = np.column_stack([chain.clear_rates, chain.loss_rates]), chain.steps.tolist()
    order = np.lexsort((rates[:, 1:].any(axis=1), ~rates[:, :-1].any(axis=1)))
    rates, start = rates[order], chain.stationary[order]
    operator: Any = chain.transition[np.ix_(order, order)]
    if _is_sparse(chain):
        from scipy.sparse import csr_array

        operator = csr_array(operator)
    half = n // 2
    backward = _Walk(operator, rates, steps, np.ones(chain.states), n - half)
    backward.advance(half, signs_only)
    after, least = operator @ backward.table, backward.least
    if _is_reversible(chain):
        backward.advance(n - 2 * half, signs_only)
        before, least = start[:, None] * backward.table, least + backward.least
    else:
        forward = _Walk(operator.T, rates, steps, start, n - half)
        forward.advance(n - half, signs_only)
        before, least = forward.table, least + forward.least
    joined = np.zeros(n * chain.grid + 1)
    for first, second in zip(before, after, strict=True):
        joined[least : least + len(first) + len(second) - 1] += np.convolve(first, second)
    return joined if signs_only else joined / LIFT**2


def support(chain: LossChain, n: int) -> range:
    """From the least to the greatest sum that n rows can have, by powers in min-plus algebra."""
    possible = np.column_stack([chain.clear_rates, chain.loss_rates]) > 0
    ends = []
    for sign in (1, -1):
        gain = np.where(possible, sign * np.append(0, chain.steps), np.inf).min(axis=1)
        power = np.where(chain.transition > 0, gain, np.inf)
        best, steps = np.where(chain.stationary > 0, 0, np.inf), n
        while steps:
            if steps % 2 or steps <= 2 * chain.states:
                best, steps = (best[:, None] + power).min(axis=0), steps - 1
            else:
                power = np.array([(row[:, None] + power).min(axis=0) for row in power])
                steps //= 2
        ends.append(abs(int(best.min())))
    return range(ends[0], ends[1] + 1)
