"""What one block of rows shows of each candidate. ``losses`` has a row for each."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...generators.checks import Floats
from ...sims import selection
from ...sims.bounds.catalogue import applicable, is_theorem_for_dependent_rows, narrowest
from ...sims.bounds.evaluate import Applied, Interval, Range, facts_about, summarised
from ...sims.bounds.protocol import Bound, Width
from .result import Guarantee


@dataclass(frozen=True)
class Scorer:
    """What is settled before any block is scored."""

    delta: float
    within: Range | None
    asserted: dict[str, Any]
    own: list[Bound]
    memory: float
    seed: int

    def scores(
        self, losses: Floats, baseline: int, count: int
    ) -> tuple[list[Interval], list[Interval]]:
        """Each candidate's loss, and its difference from the baseline, for ``count`` at once."""
        shared, known = self.delta / max(count - 1, 1), (self.within, self.memory)
        paired = selection.paired_intervals(losses, losses[baseline], shared, *known)
        paired[baseline] = replace(paired[baseline], low=0.0, high=0.0, half_width=0.0)
        if baseline in (tied := selection.leaders(losses)):
            paired = [replace(p, mean=0.0) if at in tied else p for at, p in enumerate(paired)]
        risks = selection.risk_intervals(losses, self.delta / count, *known)
        means = losses.mean(axis=1).tolist()
        return [replace(risk, mean=mean) for risk, mean in zip(risks, means, strict=True)], paired

    def guarantees(
        self, losses: Floats, winner: int, baseline: int, count: int, gap: int | None
    ) -> dict[str, Guarantee]:
        """The distribution-free bounds that the facts allow, and the user's ``own``.

        The one to quote is first: the narrowest fixed-width theorem about the risk, else one about
        the conditional risk. The data have no say in that.
        """
        summary, within = summarised(losses, self.within), self.within
        gap = gap if self.asserted.keys() & {"beta", "window"} else None  # nothing else prices it
        asserted = self.asserted | {"candidates": count, "gap": gap}
        applied = applicable(facts_about(summary, self.delta).assuming(asserted), self.own, _wanted)
        best = narrowest(filter(is_theorem_for_dependent_rows, applied.values()), None)
        span = within.span if within else math.inf

        def preference(each: Applied) -> tuple[Any, ...]:
            width = each.rule.half_width if isinstance(each.rule, Width) else math.inf
            trusted = each.standing == "theorem" and each.fixed and not each.bound.independent
            return not trusted, width >= 0.5, each.horizon is not None, each is not best, width

        return {
            each.bound.name: _guarantee(each.on(summary, within, self.seed), winner, baseline, span)
            for each in sorted(applied.values(), key=preference)
        }


def _wanted(each: Applied) -> bool:
    return each.bound.declaration.bounded and bool(each.used) and not each.bound.independent


def _guarantee(found: list[Interval], winner: int, baseline: int, span: float) -> Guarantee:
    """A bound that keeps only some rows is centred on their means, where the winner may trail."""
    own, (low, high) = found[winner], np.array([each.ends for each in found]).T
    if own.fixed:  # not clipped to the range, so that the excess risk is twice the half-width
        means = np.array([each.mean for each in found], float)
        low, high = Width(math.inf if own.half_width is None else own.half_width).limits(means)
    low, high = np.fmax(low, -math.inf), np.fmin(high, math.inf)  # an undefined end is no limit
    ends = np.clip([low[winner] - high[baseline], high[winner] - low[baseline]], -span, span)
    ends = ends if winner != baseline else np.zeros(2)
    excess = float(high[winner] - low.min())
    return Guarantee(
        **vars(own),
        difference={"low": ends[0], "high": ends[1]},
        excess_risk=excess if excess < span else None,
        ruled_out=int((low > high.min()).sum()),
    )
