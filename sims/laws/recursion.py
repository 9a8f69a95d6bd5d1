"""The whole law by a recursion over state and partial sum.

Only non-negative numbers are added, so every mass keeps its digits, however deep its valley.
The price is work of order n squared.
"""

from typing import Any

import numpy as np

from ...generators.chains import LossChain
from ...generators.checks import Floats

LIFT = 2.0**400
"""Masses are carried times this, so that those worth keeping are never subnormal."""

NEGLIGIBLE = 1e-200
"""A lifted mass below this, 4e-321 in truth, is dropped."""


def _asymmetry(chain: LossChain) -> float:
    """The largest relative gap between the flow from i to j and the flow back."""
    flow = chain.stationary[:, None] * chain.transition
    return float((abs(flow - flow.T) / (flow + 1e-305)).max())


def _is_reversible(chain: LossChain) -> bool:
    return _asymmetry(chain) < 1e-12


def recursion_error(chain: LossChain, n: int) -> float:
    """A bound on the relative error of each of ``masses``."""
    return (n + 16) * ((chain.states + 12) * 2.0**-53 + _is_reversible(chain) * _asymmetry(chain))


def _is_sparse(chain: LossChain) -> bool:
    return bool(np.count_nonzero(chain.transition) < chain.states**2 / 30)


def recursion_cost(chain: LossChain, n: int) -> float:
    """Roughly the seconds that ``masses`` takes."""
    k = chain.states
    product = 0.6e-9 * np.count_nonzero(chain.transition) if _is_sparse(chain) else 4e-11 * k**2
    steps = n / 2 if _is_reversible(chain) else n
    return float(1e-4 + steps * (6e-6 + n / 4 * (product + 1e-9 * k)) + 3e-11 * k * n**2)


class _Walk:
    """A table by state and number of losses, which takes one row of the chain at a time.

    ``rates`` has a column for no loss and one for a loss. The states that never lose come first,
    and those that always do come last.
    """

    def __init__(self, operator: Any, rates: Floats, start: Floats, most: int) -> None:
        self.operator = operator
        self.table = start[:, None] * LIFT
        self.least = 0
        self.risky = int((rates[:, 1] == 0).sum())
        self.sure = int((rates[:, 0] > 0).sum())
        self.clear_rates, self.loss_rates = np.hsplit(rates[self.risky : self.sure], 2)
        self.buffer = np.empty(len(rates) * (most + 1))

    def advance(self, steps: int, signs_only: bool) -> None:
        risky, sure = self.risky, self.sure
        for step in range(steps):
            moved = self.operator @ self.table
            states, width = moved.shape
            table = self.buffer[: states * (width + 1)].reshape(states, width + 1)
            table[:sure, :-1], table[:sure, -1] = moved[:sure], 0
            table[sure:, 1:], table[sure:, 0] = moved[sure:], 0
            if risky < sure:
                table[risky:sure, :-1] *= self.clear_rates
                table[risky:sure, 1:] += self.loss_rates * moved[risky:sure]
            self.table = np.sign(table) * LIFT if signs_only else table
            if step % 32 == 31:
                self._trim()

    def _trim(self) -> None:
        self.table[self.table < NEGLIGIBLE] = 0
        kept = np.flatnonzero(self.table.any(axis=0))
        self.table = self.table[:, kept[0] : kept[-1] + 1]
        self.least += int(kept[0])


def masses(chain: LossChain, n: int, *, signs_only: bool = False) -> Floats:
    """P(S = s) for s = 0..n. With ``signs_only``, numbers that are 0 only where it truly is.

    One walk goes forward from the first row and one backward from the last, to meet in the
    middle. In a reversible chain they are the same walk.
    """
    order = np.lexsort((chain.loss_rates > 0, chain.clear_rates == 0))
    rates = np.column_stack([chain.clear_rates, chain.loss_rates])[order]
    start = chain.stationary[order]
    operator: Any = chain.transition[np.ix_(order, order)]
    if _is_sparse(chain):
        from scipy.sparse import csr_array

        operator = csr_array(operator)
    half = n // 2
    backward = _Walk(operator, rates, np.ones(chain.states), n - half)
    backward.advance(half, signs_only)
    after, least = operator @ backward.table, backward.least
    if _is_reversible(chain):
        backward.advance(n - 2 * half, signs_only)
        before, least = start[:, None] * backward.table, least + backward.least
    else:
        forward = _Walk(operator.T, rates, start, n - half)
        forward.advance(n - half, signs_only)
        before, least = forward.table, least + forward.least
    joined = np.zeros(n + 1)
    for first, second in zip(before, after, strict=True):
        joined[least : least + len(first) + len(second) - 1] += np.convolve(first, second)
    return joined if signs_only else joined / LIFT**2


def support(chain: LossChain, n: int) -> range:
    """From the fewest to the most losses that n rows can have, by powers in min-plus algebra."""
    ends = []
    for gain in (1.0 * (chain.clear_rates == 0), -1.0 * (chain.loss_rates > 0)):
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
