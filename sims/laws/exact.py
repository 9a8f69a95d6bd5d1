"""From a process to its exact law, within a budget."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

from ...generators.chains import LossChain
from ...generators.checks import InputError, number, whole
from ...generators.processes.base import BaseProcess
from ...generators.source import Source, as_source
from ..bounds.facts import MAX_ROWS
from .counts import Counts
from .law import MAX_AVERAGED, Law, NoLawError, check_cost


def exact_law(process: Any, n: int, *, rows: range | None = None, budget: float = 30.0) -> Law:
    """Compute the distribution of the mean loss of a process, with no simulation.

    It is known where the losses come from a finite Markov chain and lie on a grid: for
    ``Bernoulli``, ``Regime``, an ``Overlap`` of up to 12 coins, and ``Above`` on ``Refresh`` or on
    an ``AR`` of order 1.

    Parameters
    ----------
    process : Process, Losses or LossChain
        The losses. A process of your own needs a method ``chains()`` that yields a ``LossChain``.
    n : int
        The number of rows.
    rows : range, optional
        The rows that are averaged, with any step. By default all are. There may be 10^7 of them, or
        10^7 / k if the losses are multiples of 1 / k.
    budget : float, default 30.0
        The most seconds that it may cost, by an estimate that is made before the work is done.

    Returns
    -------
    Law
        It gives tail probabilities, an interval's chance to miss, and the tightest half-width.

    Raises
    ------
    NoLawError
        If no law is known, or it would cost too much.

    Examples
    --------
    >>> import mixcover as mc
    >>> law = mc.exact_law(mc.Overlap(5, "coin"), 1250)
    >>> round(law.miss(0.038413), 7), round(law.tightest(0.05), 4)
    (0.1683506, 0.0552)
    """
    n = whole("n", n, 1, MAX_ROWS)
    budget = budget if budget == math.inf else number("budget", budget, 0)
    rows = range(n) if rows is None else rows
    if not (isinstance(rows, range) and rows and 0 <= rows[0] <= rows[-1] < n):
        raise InputError(f"rows must be a rising, non-empty range within range({n}), not {rows!r}")
    if len(rows) > MAX_AVERAGED:
        raise NoLawError(f"exact laws stop at {MAX_AVERAGED:,} rows; simulate instead")
    step = rows.step if len(rows) > 1 else 1
    if isinstance(process, LossChain):
        chains: Iterable[LossChain] = [process]
    elif hasattr(process, "chains") and not isinstance(process, Source | BaseProcess):
        chains = process.chains()
    else:
        chains = (process := as_source(process)).chains(step)
    return Law(_affordable(chains, len(rows), step, budget), step, getattr(process, "risk", None))


def _affordable(chains: Iterable[LossChain], n: int, step: int, budget: float) -> Iterator[Counts]:
    """The laws of ever finer chains, until the budget is spent."""
    spent = 0.0
    for chain in chains:
        if n * chain.grid > MAX_AVERAGED:
            most = MAX_AVERAGED // chain.grid
            raise NoLawError(f"on these losses, exact laws stop at {most:,} rows; simulate instead")
        spent += 8e-11 * chain.states**3 * math.log2(step)
        if spent <= budget:
            counts = Counts(chain.every(step), n, budget)
            spent += counts.cost
        check_cost(spent, budget)
        yield counts
    raise NoLawError("no exact law is known for this process and loss")
