"""What one block of rows shows of each candidate. ``losses`` has a row for each."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...generators.checks import Floats
from ...sims import selection
from ...sims.bounds.catalogue import applicable, is_theorem_for_dependent_rows, narrowest
from ...sims.bounds.evaluate import Applied, Interval, Range, summarised
from ...sims.bounds.facts import Facts
from ...sims.bounds.protocol import Bound, Width
from .result import Guarantee


def scores(
    losses: Floats, baseline: int, deltas: tuple[float, float], within: Range | None, memory: float
) -> tuple[list[Interval], list[Interval]]:
    """Each candidate's loss, and its difference from the baseline, at these two levels."""
    paired = selection.paired_intervals(losses, losses[baseline], deltas[1], within, memory)
    paired[baseline] = replace(paired[baseline], low=0.0, high=0.0, half_width=0.0)
    if baseline in (tied := selection.leaders(losses)):
        paired = [replace(each, mean=0.0) if at in tied else each for at, each in enumerate(paired)]
    risks = selection.risk_intervals(losses, deltas[0], within, memory)
    return [
        replace(r, mean=m) for r, m in zip(risks, losses.mean(axis=1).tolist(), strict=True)
    ], paired


def guarantees(
    losses: Floats,
    winner: int,
    baseline: int,
    within: Range | None,
    facts: Facts,
    own: Sequence[Bound],
    seed: int,
) -> dict[str, Guarantee]:
    """The distribution-free bounds that the facts allow, and the user's ``own``.

    The one to quote is first: the narrowest fixed-width theorem about the risk, else one about the
    conditional risk. The data have no say in that.
    """

    def wanted(each: Applied) -> bool:
        rests_on_facts = each.bound.declaration.bounded and bool(each.used)
        return rests_on_facts and not each.bound.independent

    applied, summary = applicable(facts, own, wanted), summarised(losses, within)
    best = narrowest(
        (each for each in applied.values() if is_theorem_for_dependent_rows(each)), None
    )

    span = within.span if within else math.inf

    def preference(each: Applied) -> tuple[Any, ...]:
        width = each.rule.half_width if isinstance(each.rule, Width) else math.inf
        trusted = each.standing == "theorem" and each.fixed and not each.bound.independent
        return not trusted, width >= 0.5, each.horizon is not None, each is not best, width

    return {
        each.bound.name: _guarantee(each.on(summary, within, seed), winner, baseline, span)
        for each in sorted(applied.values(), key=preference)
    }


def _guarantee(found: list[Interval], winner: int, baseline: int, span: float) -> Guarantee:
    """A bound that keeps only some rows is centred on their means, where the winner may trail."""
    own, (low, high) = found[winner], np.array([each.ends for each in found]).T
    if own.fixed:  # not clipped to the range, so that the excess risk is twice the half-width
        means = np.array([each.mean for each in found], float)
        low, high = Width(math.inf if own.half_width is None else own.half_width).limits(means)
    low, high = np.fmax(low, -math.inf), np.fmin(high, math.inf)  # an undefined end is no limit
    ends = np.clip([low[winner] - high[baseline], high[winner] - low[baseline]], -span, span)
    excess = float(high[winner] - low.min())
    return Guarantee(
        **vars(own),
        difference={"low": ends[0], "high": ends[1]}
        if winner != baseline
        else {"low": 0, "high": 0},
        excess_risk=excess if excess < span else None,
        ruled_out=int((low > high.min()).sum()),
    )
