"""The exact chance that an interval misses at any of several looks.

A table holds the chance of each state and sum of losses with no miss so far. Only non-negative
numbers are added, so a small chance keeps its digits.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from ...generators.chains import LossChain
from ...generators.checks import Integers
from ..bounds.ends import Limits, Rule, missed, on_side
from ..bounds.facts import Side
from .law import NoLawError, check_cost

NO_CHAIN = "repeated looks have an exact law only on a finite chain"

SMALLEST = 1e-280
"""A chance of ever missing that is below this is only known to be below it."""

_NEGLIGIBLE = 1e-300
_EDGE = 3  # the counts at each edge of the table at which rising limits are tried first


def miss_at_looks(
    chain: LossChain | None,
    looks: Integers,
    rules: Iterable[tuple[int, Rule | None]],
    last: Rule | None,
    side: Side,
    budget: float,
) -> float:
    """``ever_missed``, if the chain, the rules and the ``budget`` allow it. ``last`` is a rule."""
    if chain is None or not chain.exact or last is None:
        raise NoLawError(NO_CHAIN)
    check_cost(cost_of_looks(chain, looks, last), budget)
    return ever_missed(chain, map(_on_all_rows, rules), int(looks[-1]), side)


def _on_all_rows(look: tuple[int, Rule | None]) -> tuple[int, Rule]:
    n, rule = look
    if rule is None or len(rule.rows or range(n)) != n:
        raise NoLawError("repeated looks have an exact law only for the mean of all rows so far")
    return n, rule


def ever_missed(
    chain: LossChain, rules: Iterable[tuple[int, Rule]], last: int, side: Side = "both"
) -> float:
    """The chance that any rule leaves out the risk, on the mean of its number of rows.

    Those numbers rise. An undefined interval is a miss only at the ``last`` look. The answer is
    NaN if it may be positive but is below ``SMALLEST``.

    >>> from mixcover.generators.chains import independent_chain
    >>> from mixcover.sims.bounds.protocol import Width
    >>> ever_missed(independent_chain(0.5, 0.5), [(2, Width(0.4)), (4, Width(0.2))], 4)
    0.75
    """
    steps, clear = chain.steps.tolist(), chain.clear_rates[:, None]
    losses = list(zip(steps, chain.level_rates.T[..., None], strict=True))
    table, least, seen, total, possible = chain.stationary[:, None], 0, 0, 0.0, False
    for n, rule in rules:
        for _ in range(n - seen):
            moved = chain.transition.T @ table
            width = moved.shape[1]
            table = np.zeros((chain.states, width + steps[-1]))
            table[:, :width] = clear * moved
            for step, rates in losses:
                table[:, step : step + width] += rates * moved
            if table[:, 0].max() < _NEGLIGIBLE or table[:, -1].max() < _NEGLIGIBLE:
                live = table.max(axis=0) >= _NEGLIGIBLE
                possible |= bool(table[:, ~live].any())
                table, least = _trimmed(table, least, live)
        counts, seen = least + np.arange(table.shape[1]), n
        out = _missing(rule, counts, n * chain.grid, chain.risk, side, n == last)
        total += table[:, out].sum()
        table[:, out] = 0
        table, least = _trimmed(table, least, ~out)
    return min(1.0, float(total)) if total >= SMALLEST or not (total or possible) else math.nan


def _trimmed(table: Any, least: int, live: Any) -> tuple[Any, int]:
    first, stop = int(live.argmax()), len(live) - int(live[::-1].argmax())
    return (table[:, first:stop], least + first) if live[first] else (table[:, :1], least)


def _missing(rule: Rule, counts: Integers, n: int, risk: float, side: Side, last: bool) -> Any:
    """Which of the rising ``counts``, out of ``n``, give a miss."""
    if isinstance(rule, Limits) and rule.rising and len(counts) > 2 * _EDGE:
        edges, out = np.r_[:_EDGE, -_EDGE:0], np.zeros(len(counts), bool)
        out[edges] = _missing(rule, counts[edges], n, risk, side, last)
        if not (out[_EDGE - 1] or out[-_EDGE]):
            return out
    low, high = on_side(rule.limits(counts / n), side)
    return missed(low, high, risk, counts / n) | last & (np.isnan(low) | np.isnan(high))


def cost_of_looks(chain: LossChain, looks: Integers, rule: Rule) -> float:
    """Roughly the seconds that ``ever_missed`` takes, from the rule at the last look."""
    n, (low, high) = looks[-1], rule.limits(np.array([chain.risk]))
    unwatched = np.diff(looks, prepend=0).max()
    counts = min(n, np.fmin(abs(high[0] - low[0]), 1) * n + min(unwatched, 80 * unwatched**0.5))
    counts *= chain.grid * len(chain.levels)
    each_look = 1e-3 if isinstance(rule, Limits) and not rule.rising else 1e-4
    each_row = 1e-5 + counts * chain.states * (3e-9 + 4e-11 * chain.states)
    return float(n * each_row + len(looks) * each_look)
