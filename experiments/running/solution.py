"""The work of putting a cell's questions to its exact laws."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...generators.numerics.scratch import Scratch
from ...sims.bounds.ends import Rule, Width
from ...sims.bounds.facts import Side
from ...sims.bounds.failure import Failure
from ...sims.bounds.studentised import as_studentised
from ...sims.engine.columns import Claim
from ...sims.engine.streams import Stream
from ...sims.laws.counts import FLOOR
from ...sims.laws.exact import exact_law
from ...sims.laws.gaussian import GaussianLaw, gaussian_law
from ...sims.laws.law import Law, NoLawError, TooCostlyError
from ...sims.laws.looks import NO_CHAIN, SMALLEST, miss_at_looks
from ...sims.laws.sides import one_sided, tightest_on_side
from ..results.record import LawAnswer


@dataclass(frozen=True)
class Solution:
    """Work: put each claim's questions to the exact law of the rows that it averages."""

    stream: Stream
    columns: dict[str, Claim]
    budget: float

    @np.errstate(all="warn", under="ignore")  # NumPy's defaults, whatever the user's code needs
    def perform(self, scratch: Scratch, out_of_time: Callable[[], bool]) -> Any:
        answers: dict[str, LawAnswer | Failure] = {}
        by_rows: dict[range, dict[str, Claim]] = {}
        rules = {key: c.applied.rule_on(self.stream.source) for key, c in self.columns.items()}
        for key, claim in self.columns.items():
            rule = rules[key]
            by_rows.setdefault((rule and rule.rows) or claim.centre[0], {})[key] = claim
        for rows, claims in by_rows.items():
            if normal := gaussian_law(self.stream.source, rows, self.budget):
                answers |= {key: self._on_normal_rows(c, normal) for key, c in claims.items()}
                continue
            try:
                law = exact_law(self.stream.source, self.stream.n, rows=rows, budget=self.budget)
            except NoLawError as error:
                answers |= dict.fromkeys(claims, self._unanswered(error))
                continue
            tightest = functools.cache(functools.partial(tightest_on_side, law))
            for key, claim in claims.items():
                side = claim.applied.facts.side
                try:
                    if claim.looks:
                        answers[key] = self._at_looks(claim, rules[key], law)
                    else:
                        figures = tightest(claim.delta, side), *_about(rules[key], law, side)
                        answers[key] = LawAnswer(self.budget, "exact", "", *figures)
                except NoLawError as error:
                    answers[key] = self._unanswered(error)
                except Exception as error:
                    answers[key] = Failure.of(error, claim.name)
        return [answers[key] for key in self.columns]

    def _at_looks(self, claim: Claim, last: Rule | None, law: Law) -> LawAnswer:
        """The chance of ever missing, and the half-width at the last look."""
        chain, facts = next(self.stream.source.chains(), None), claim.applied.facts
        rules = claim.rules_on_coins()
        miss = miss_at_looks(chain, claim.sizes, rules, last, facts.side, self.budget)
        assert last is not None
        at_most = SMALLEST if math.isnan(miss) else miss
        half_width = _mean_half_width(last, law, facts.side)
        return LawAnswer(self.budget, "exact", "", math.nan, miss, at_most, half_width)

    def _unanswered(self, error: NoLawError, tightest: float = math.nan) -> LawAnswer:
        costly = isinstance(error, TooCostlyError)
        return LawAnswer(self.budget, "too costly" if costly else "none", str(error), tightest)

    def _on_normal_rows(self, claim: Claim, law: GaussianLaw) -> LawAnswer | Failure:
        if claim.looks:
            return self._unanswered(NoLawError(NO_CHAIN))
        side = claim.applied.facts.side
        tightest, miss, half_width = law.tightest(claim.delta, side), math.nan, math.nan
        try:
            if isinstance(claim.rule, Width):
                miss = law.beyond(claim.rule.half_width, side)
                at_most = FLOOR if math.isnan(miss) and law.sd > 0 else miss
                return LawAnswer(self.budget, "exact", "", tightest, miss, at_most)
            if interval := as_studentised(claim.bound, law.n, claim.applied.arguments):
                miss, half_width = law.miss(interval, side), law.mean_half_width(interval)
        except NoLawError as error:
            return self._unanswered(error, tightest)
        except Exception as error:
            return Failure.of(error, claim.name)
        return LawAnswer(self.budget, "exact", "", tightest, miss, miss, half_width)


def _mean_half_width(rule: Rule, law: Law, side: Side) -> float:
    as_it_is = side == "both" or isinstance(rule, Width)
    return law.mean_half_width(rule if as_it_is else one_sided(rule, side)[1])


def _about(rule: Rule | None, law: Law, side: Side) -> tuple[float, ...]:
    if rule is None:
        return ()
    claimed = rule if side == "both" else one_sided(rule, side)[0]
    miss = law.miss(claimed)
    at_most = law.miss_at_most(claimed) if math.isnan(miss) else miss
    return miss, at_most, _mean_half_width(rule, law, side)
