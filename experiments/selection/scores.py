"""What one block of rows shows of each candidate."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from ...generators.checks import Floats
from ...sims.bounds.catalogue import (
    applicable,
    is_betting,
    is_theorem_for_dependent_rows,
    narrowest,
)
from ...sims.bounds.ends import Width
from ...sims.bounds.evaluate import Applied, Interval, Range, facts_about, summarised
from ...sims.bounds.facts import Facts
from ...sims.bounds.panel import Panel
from ...sims.bounds.protocol import Bound
from ...sims.selection.means import paired
from ...sims.selection.verdict import Judge
from ..reading import Table
from ..series.problems import (
    MISSING_BY_CHANCE,
    Obstacle,
    find_contradictions,
    find_problems,
    looks_stationary,
)
from ..series.series import Series
from .result import Guarantee
from .rows import time_numbers


@dataclass(frozen=True)
class Scorer:
    """A block, with what was settled before it was seen. ``sign`` times a value is a loss."""

    table: Table
    judge: Judge
    asserted: dict[str, Any]
    own: list[Bound]
    sign: int

    def on(self, table: Table) -> "Scorer":
        """The same for these rows, on each series of which the checks of ``calibrate`` are made."""
        panel = table.groups is not None
        rows = Panel(time_numbers(table), pd.factorize(table.groups)[0]) if panel else None
        judge = replace(self.judge, panel=rows, unfit=_unfit)
        return replace(self, table=table, judge=judge)

    @cached_property
    def values(self) -> Floats:
        """A row for each candidate."""
        return np.ascontiguousarray(self.table.values.T)

    def problems(self, winner: int, rival: int, baseline: int) -> dict[str, list[Obstacle]]:
        """What stands in the way of the intervals that are reported first."""
        values, within = self.values, self.judge.within
        paths = {"loss": (values[winner], within), "baseline_loss": (values[baseline], within)}
        if rival != baseline:
            either_way = within and Range(-within.span, within.span)
            paths["difference"] = paired(values[[rival]], values[baseline])[0], either_way
        series = {name: self._series(*path) for name, path in paths.items()}
        found = {name: find_problems(each) for name, each in series.items() if each}
        return {name: problems for name, problems in found.items() if problems}

    def contradictions(self, facts: Facts, columns: set[int]) -> list[str]:
        """Remarks on the assertions that these candidates plainly break."""
        return [
            f"The data contradict your {fact}: rows of {self.table.columns[at]!r} that lie "
            f"{lag:,} apart are plainly more correlated than it allows. Do not rely on the "
            "theorems that assume it."
            for at in sorted(columns)
            if (series := self._series(self.table.values[:, at], self.judge.within))
            and not series.constant
            for fact, lag in find_contradictions(series, facts).items()
        ]

    def _series(self, path: Floats, within: Range | None) -> Series | None:
        if (over_time := self.judge.over_time(path)) is None:
            return None
        firsts = np.unique(time_numbers(self.table), return_index=True)[1]
        dates = None if self.table.dates is None else self.table.dates[firsts]
        return _as_series(over_time, within, dates)

    def guarantees(
        self, winner: int, baseline: int, count: int, gap: int | None
    ) -> dict[str, Guarantee]:
        """The distribution-free bounds that the facts allow, and the user's ``own``.

        The one to quote is first: ``betting``, or on 0/1 losses the narrowest fixed-width theorem
        about the risk, else one about the conditional risk. A panel gives its mean at each time.
        """
        values, within = self.values, self.judge.within
        if self.judge.panel:
            values = pd.DataFrame(values.T).groupby(time_numbers(self.table)).mean().to_numpy().T
        summary = summarised(values, within)
        gap = gap if self.asserted.keys() & {"beta", "window"} else None  # nothing else prices it
        asserted = self.asserted | {"candidates": count, "gap": gap}
        facts = facts_about(summary, self.judge.delta).assuming(asserted)
        problems = self.problems(winner, winner, baseline).values()
        applied = applicable(
            facts, self.own, partial(_wanted, all(map(looks_stationary, problems)))
        )
        best = narrowest(filter(is_theorem_for_dependent_rows, applied.values()), None)
        span = within.span if within else math.inf

        def preference(each: Applied) -> tuple[Any, ...]:
            width = each.rule.half_width if isinstance(each.rule, Width) else math.inf
            trusted = each.standing == "theorem" and each.fixed and not each.bound.independent
            rank = not trusted, width >= 0.5, each.horizon is not None, each is not best, width
            return facts.binary or not is_betting(each), *rank

        found = {}
        for each in sorted(applied.values(), key=preference):
            intervals = each.on(summary, within, self.judge.seed)
            bound = _guarantee(intervals, winner, baseline, span, self.sign)
            if is_betting(each) and within and winner != baseline:
                bound = replace(
                    bound, difference=_paired(each, values[[winner, baseline]], within), paired=True
                )
            assumed = filter(
                None, [bound.assumption, MISSING_BY_CHANCE if self.table.dropped else ""]
            )
            found[each.bound.name] = replace(bound, assumption="; ".join(assumed))
        return found


def _as_series(path: Floats, within: Range | None = None, dates: Any = None) -> Series:
    table = Table("", ("",), path[:, None], dates)
    return Series(table, summarised(path[None], within), within)


def _unfit(path: Floats) -> bool:
    return bool(find_problems(_as_series(path)))


def _wanted(stationary: bool, each: Applied) -> bool:
    """Rows that are not stationary have no risk, though they have a conditional one."""
    said = each.bound.declaration
    meaningful = stationary or said.target == "conditional"
    return meaningful and said.bounded and bool(each.used) and not each.bound.independent


def _paired(applied: Applied, pair: Floats, within: Range) -> dict[str, float | None]:
    """The interval from the differences themselves, which vary less than either loss."""
    either_way = Range(-within.span, within.span)
    [found] = applied.on(summarised(pair[:1] - pair[1:], either_way), either_way)
    return {"low": found.low, "high": found.high}


def _guarantee(
    found: list[Interval], winner: int, baseline: int, span: float, sign: int
) -> Guarantee:
    """A bound that keeps only some rows is centred on their means, where the winner may trail."""
    own, (low, high) = found[winner], np.array([each.ends for each in found]).T
    if own.fixed:  # not clipped to the range, so that the excess risk is twice the half-width
        means = np.array([each.mean for each in found], float)
        low, high = Width(math.inf if own.half_width is None else own.half_width).limits(means)
    low, high = np.fmax(low, -math.inf), np.fmin(high, math.inf)  # an undefined end is no limit
    ends = np.clip([low[winner] - high[baseline], high[winner] - low[baseline]], -span, span)
    ends = ends if winner != baseline else np.zeros(2)
    low, high = (low, high) if sign > 0 else (-high, -low)
    excess = float(high[winner] - low.min())
    return Guarantee(
        **vars(own),
        difference={"low": ends[0], "high": ends[1]},
        excess_risk=excess if excess < span else None,
        ruled_out=int((low > high.min()).sum()),
    )
