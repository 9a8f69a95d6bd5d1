"""One try at a bound: how often it misses on one process, at one n and one delta."""

import math
from dataclasses import dataclass
from typing import Literal

from ...generators.numerics.scratch import Scratch
from ...generators.source import Losses
from ..bounds.evaluate import Applied
from ..bounds.facts import Facts
from ..bounds.failure import Failure, Status
from ..bounds.protocol import Bound, Rule, Width
from ..engine.columns import Claim
from ..engine.scoring import simulate
from ..engine.streams import BATCH, Stream
from ..engine.verdict import clopper_pearson
from ..laws.law import NoLawError, exact_law

LAW_BUDGET = 0.03
"""The estimated seconds that the law of one trial may cost."""

SIMULATED_VALUES = 2**19
"""About how many rows one simulated trial draws in all."""

CAUTION = 0.999
"""A simulated trial is ranked by its lower limit at this level, or the search would chase luck."""

NO_INTERVAL = "it returned NaN. Where it has nothing to say, return math.inf"


@dataclass(frozen=True)
class Case:
    """One cell: a process with its loss, a size and a level."""

    process: Losses
    n: int
    delta: float

    @property
    def facts(self) -> Facts:
        return Facts.of(self.process, self.n, self.delta)

    def __str__(self) -> str:
        return f"{self.process.label} at n = {self.n:,} and delta = {self.delta:g}"


@dataclass(frozen=True)
class Trial:
    """What came of a case."""

    case: Case
    miss: float = math.nan
    """The miss probability: exact, or the share of ``reps`` replicates."""
    reps: int = 0
    outcome: Status | Literal["undecided"] = "done"
    reason: str = ""

    @property
    def ratio(self) -> float:
        return self.miss / self.case.delta

    @property
    def assured(self) -> float:
        """The ratio, less what simulation error could explain. It is 0 if nothing is known."""
        if self.outcome != "done" or not self.reps:
            return self.ratio if self.outcome == "done" else 0.0
        low, _ = clopper_pearson(round(self.miss * self.reps), self.reps, CAUTION)
        return float(low) / self.case.delta


def needs_simulation(bound: Bound) -> bool:
    """Exact laws speak of one mean and of the risk: not of whole paths or of other targets."""
    return bound.data_driven or bound.declaration.target != "risk"


def attempt(bound: Bound, case: Case, seed: int, scratch: Scratch) -> Trial:
    """Give the bound the true facts of a case, and find how often it misses."""
    try:
        applied = Applied(bound, case.facts)
        if isinstance(applied.rule, Width) and math.isnan(applied.rule.half_width):
            return Trial(case, outcome="failed", reason=NO_INTERVAL)
        if applied.rule is None or needs_simulation(bound):
            return _simulated(Claim(applied), case, seed, scratch)
        return _exact(applied.rule, case)
    except NoLawError:
        return Trial(case, outcome="undecided")
    except Exception as error:
        why = Failure.of(error, bound.name)
        return Trial(case, outcome=why.status, reason=why.reason)


def _exact(rule: Rule, case: Case) -> Trial:
    """A probability too small to have six digits is replaced by a bound on it."""
    if isinstance(rule, Width) and rule.half_width >= 1:
        return Trial(case, 0.0)
    law = exact_law(case.process, case.n, rows=rule.rows, budget=LAW_BUDGET)
    if math.isnan(miss := law.miss(rule)) and (miss := law.miss_at_most(rule)) > case.delta:
        return Trial(case, outcome="undecided")
    return Trial(case, miss)


def _simulated(column: Claim, case: Case, seed: int, scratch: Scratch) -> Trial:
    """All trials share their random numbers, so that nearby cases get nearby results."""
    reps = BATCH * min(max(SIMULATED_VALUES // (BATCH * case.n), 1), 16)
    stream = Stream(case.process, "search", case.n, seed)
    _, (tally,) = simulate(stream, [column], range(reps), scratch)
    if isinstance(tally, Failure):
        return Trial(case, outcome=tally.status, reason=tally.reason)
    return Trial(case, (tally.misses + tally.undefined) / reps, reps)
