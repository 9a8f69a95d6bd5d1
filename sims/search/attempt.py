"""One try at a bound: how often it misses on one process, at one n and one delta."""

import contextlib
import functools
import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ...generators.loss import Function
from ...generators.numerics.scratch import Scratch
from ...generators.source import Losses, Source
from ..bounds.ends import Rule, Width
from ..bounds.evaluate import Applied
from ..bounds.facts import Facts, Side
from ..bounds.failure import Failure, NotApplicableError, Status
from ..bounds.protocol import Bound
from ..engine.columns import Claim
from ..engine.scoring import simulate
from ..engine.streams import BATCH, Stream
from ..engine.verdict import clopper_pearson
from ..laws.exact import exact_law
from ..laws.law import NoLawError
from ..laws.looks import SMALLEST, miss_at_looks
from ..laws.sides import one_sided

Looks = Sequence[int] | Literal["all"] | None

LAW_BUDGET = 0.03
"""The estimated seconds that the law of one trial may cost."""

LOOKS_BUDGET, EACH_LOOK, MOST_FOR_LOOKS = 0.012, 1e-3, 1.0
"""Likewise at several looks: in all, more for each look, and at most. Past that it is simulated."""

SIMULATED_VALUES = 2**19
"""About how many rows one simulated trial draws in all."""

LOOK_ROWS = 32
"""One more look at a path is taken to cost as much as this many rows."""

CAUTION = 0.999
"""A simulated trial is ranked by its lower limit at this level, or the search would chase luck."""

NO_INTERVAL = "it returned NaN. Where it has nothing to say, return math.inf"


@dataclass(frozen=True, eq=False)
class Case:
    """One setting in which ``verify`` tries a bound.

    Attributes
    ----------
    process : Losses or Values
        What is simulated. ``coverage`` takes it.
    n : int
        The number of rows.
    delta : float
        The nominal miss probability.
    side : {"both", "upper", "lower"}
        The ends of the interval that count.
    looks : sequence of int, "all" or None
        The numbers of rows at which it is looked at. Those beyond n are not used.

    Examples
    --------
    >>> import mixcover as mc
    >>> result = mc.verify("naive", processes=mc.Overlap(5), only=True, n=50, effort=0.1)
    >>> result.counterexample.case.n
    50
    """

    process: Source
    n: int
    delta: float
    side: Side = "both"
    looks: Looks = None

    @property
    def sizes(self) -> Sequence[int]:
        """The numbers of rows at which it is looked at."""
        if self.looks == "all":
            return range(1, self.n + 1)
        return [size for size in self.looks or [self.n] if size <= self.n]

    @property
    def facts(self) -> Facts:
        """At the last look."""
        facts = Facts.of(self.process, self.n, self.delta, self.side)
        return replace(facts, n=self.sizes[-1], planned=self.n) if self.looks else facts

    @functools.cached_property
    def _key(self) -> Hashable:
        """A user's object may have no hash, so it is equal only to itself."""
        source = self.process
        ours = isinstance(source, Losses) and source.base.is_checked
        plain = ours and not isinstance(getattr(source, "loss", None), Function)
        return source if plain else id(source), self.n, self.delta, self.side, repr(self.looks)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Case) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __str__(self) -> str:
        return f"{self.process.label} at n = {self.n:,} and delta = {self.delta:g}"


@dataclass(frozen=True)
class Trial:
    """What came of one case that ``verify`` tried.

    Attributes
    ----------
    case : Case
        The process, the size and the delta.
    miss : float
        The miss probability: exact, or the share of ``reps`` replicates. It is NaN if unknown.
    ratio : float
        That probability over delta.
    reps : int
        The number of replicates, which is 0 for an exact law.
    outcome : {"done", "not applicable", "failed", "undecided"}
        Whether a miss probability was found.
    reason : str
        Why none was.

    Examples
    --------
    >>> import mixcover as mc
    >>> result = mc.verify("naive", processes=mc.Overlap(5), only=True, n=50, effort=0.1)
    >>> max(trial.ratio for trials in result.trials.values() for trial in trials) > 1
    True
    """

    case: Case
    miss: float = math.nan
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
        applied = _applied(bound, case)
        if isinstance(applied.rule, Width) and math.isnan(applied.rule.half_width):
            return Trial(case, outcome="failed", reason=NO_INTERVAL)
        claim = Claim(applied, case.sizes[:-1])
        rule = applied.rule_on(case.process) if applied.horizon is None else None
        if rule is not None and not claim.looks and applied.rule is not None:
            return _exact(rule, case)
        if rule is not None:
            with contextlib.suppress(NoLawError):
                return _at_looks(claim, rule, case) if claim.looks else _exact(rule, case)
        return _simulated(claim, case, seed, scratch)
    except NoLawError:
        return Trial(case, outcome="undecided")
    except Exception as error:
        why = Failure.of(error, bound.name)
        return Trial(case, outcome=why.status, reason=why.reason)


def _applied(bound: Bound, case: Case) -> Applied:
    facts = case.facts
    if case.looks and bound.declaration.target == "conditional" and "data" in bound.asks:
        raise NotApplicableError("must ask for losses, not data, as its target moves")
    if bound.declaration.binary:
        chain = next(case.process.chains(), None)
        facts = replace(facts, binary=chain is not None and chain.grid == 1)
    return Applied(bound, facts)


def _exact(rule: Rule, case: Case) -> Trial:
    """A probability too small to have six digits is replaced by a bound on it."""
    if isinstance(rule, Width) and rule.half_width >= 1:
        return Trial(case, 0.0)
    law = exact_law(case.process, case.sizes[-1], rows=rule.rows, budget=LAW_BUDGET)
    rule = rule if case.side == "both" else one_sided(rule, case.side)[0]
    if math.isnan(miss := law.miss(rule)) and (miss := law.miss_at_most(rule)) > case.delta:
        return Trial(case, outcome="undecided")
    return Trial(case, miss)


def _at_looks(claim: Claim, last: Rule, case: Case) -> Trial:
    chain, rules = next(case.process.chains(), None), claim.rules_on_coins()
    budget = min(LOOKS_BUDGET + EACH_LOOK * len(claim.sizes), MOST_FOR_LOOKS)
    miss = miss_at_looks(chain, claim.sizes, rules, last, case.side, budget)
    return Trial(case, SMALLEST if math.isnan(miss) else miss)


def _simulated(column: Claim, case: Case, seed: int, scratch: Scratch) -> Trial:
    """All trials share their random numbers, so that nearby cases get nearby results."""
    rows = case.n + LOOK_ROWS * len(column.looks)
    reps = BATCH * min(max(SIMULATED_VALUES // (BATCH * rows), 1), 16)
    stream = Stream(case.process, "search", case.n, seed)
    _, (tally,) = simulate(stream, [column], range(reps), scratch)
    if isinstance(tally, Failure):
        return Trial(case, outcome=tally.status, reason=tally.reason)
    return Trial(case, (tally.misses + tally.undefined) / reps, reps)
