"""The one way from a bound and facts to an interval with its standing."""

import contextlib
import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from ...generators.checks import Floats, InputError, Integers
from ...generators.estimand import RISK, Estimand
from ..summary import Summary, read_only
from .declaration import Standing, Target
from .ends import Ends, Rule, Width, half_widths, on_side
from .facts import DEFERRED, DEPENDENCE, Facts, are_binary
from .failure import Failure, NotApplicableError
from .protocol import Bound
from .statistics import carried_over, facts_for_mean, mirrored

if TYPE_CHECKING:
    from ...generators.source import Source


class Range(NamedTuple):
    """Values cannot leave [low, high]. That is ``declared``, or else guessed from the sample.

    A range with an infinite end clips intervals, and allows no theorem.
    """

    low: float
    high: float
    declared: bool = True
    evident: bool = False
    """Whether the sample has both 0 and 1 and nothing else, so that a guess needs no warning."""

    @property
    def span(self) -> float:
        return self.high - self.low

    @property
    def finite(self) -> bool:
        return math.isfinite(self.span)

    def __str__(self) -> str:
        guess = "" if self.declared or self.evident else ", a guess from the sample"
        return f"values stay in [{self.low:g}, {self.high:g}]{guess}"


def summarised(values: Floats, within: Range | None) -> Summary:
    """Paths as bounds are given them: moved to [0, 1] from a finite range, else as they are."""
    if within is None or not within.finite:
        return Summary(read_only(np.ascontiguousarray(values).view()), Estimand())
    return Summary(read_only(np.ascontiguousarray((values - within.low) / within.span).clip(0, 1)))


def facts_about(summary: Summary, delta: float) -> Facts:
    """What is known of such paths before a user asserts anything."""
    estimand, binary = summary.estimand, are_binary(summary.losses)
    return Facts(summary.n, delta, bounded=estimand == RISK, binary=binary, estimand=estimand)


@dataclass(frozen=True, kw_only=True)
class Interval:
    """One interval, on the data's own scale, with what it rests on.

    Attributes
    ----------
    name : str or None
        The bound that gave it.
    low : float or None
        Its low end, or None where there is no interval.
    high : float or None
        Its high end, likewise.
    mean : float or None
        The mean of the rows that it averages.
    half_width : float or None
        Its half-width before the ends are clipped to the range. It is None if the interval is
        vacuous or undefined.
    standing : {"theorem", "asymptotic", "heuristic", "none"}
        Whether it holds at every n under its assumption, holds in the limit, or is a rule of thumb.
        It is "none" where there is no interval.
    assumption : str
        What it assumes.
    target : {"risk", "conditional"}
        Whether it is about the true value, or the mean conditional risk of these rows.
    rows : int
        How many rows it averages.
    fixed : bool
        Whether the width is the same whatever the data.
    block_length : int or None
        The block length, if the bound has one.
    details : dict
        Whatever else the bound reported.

    Examples
    --------
    >>> import mixcover as mc
    >>> interval = mc.calculate(1250, window=5, mean=0.54).bounds["window"]
    >>> round(interval.low, 3), round(interval.high, 3), interval.standing
    (0.454, 0.626, 'theorem')
    """

    name: str | None = None
    mean: float | None = None
    low: float | None = None
    high: float | None = None
    half_width: float | None = None
    standing: Standing | Literal["none"] = "none"
    assumption: str = ""
    target: Target = "risk"
    rows: int = 0
    fixed: bool = False
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def ends(self) -> tuple[float, float]:
        """NaN where it is undefined."""
        return (math.nan,) * 2 if self.low is None or self.high is None else (self.low, self.high)

    @property
    def block_length(self) -> int | None:
        return self.details.get("block_length")


class Applied:
    """A bound that has been given its facts: all that is settled before any data is seen.

    It raises what the bound does, and ``NotApplicableError`` if the facts do not allow it.
    """

    def __init__(self, bound: Bound, facts: Facts) -> None:
        estimand = facts.estimand
        if bound.declaration.forms:
            is_quantile = estimand.level is not None
            bound = bound.chosen(facts_for_mean(facts) if is_quantile else facts)
        said = bound.declaration
        for_mean = "summary" in bound.asks or said.for_mean or said.bounded
        self.carried = for_mean and estimand.of_paths and not estimand.is_mean
        """Whether it is an interval for a mean that serves another statistic."""
        if self.carried and estimand.level is None and (said.bounded or said.standing == "theorem"):
            raise NotApplicableError(f"holds for a mean, not for a {estimand.name}")
        if said.target == "conditional" and not estimand.is_mean:
            raise NotApplicableError("is about a conditional mean")
        self._given = facts
        facts = facts_for_mean(facts) if self.carried else facts
        self.bound, self.facts = bound, bound.told(facts)
        self._asked = mirrored(facts) if self.carried and estimand.level else facts
        self._rule = None if bound.data_driven else bound.rule(self._asked)
        self.rule = None if self.carried else self._rule
        """The interval as a function of the estimate from ``rows``, if it is one."""
        self.rows = (self.rule and self.rule.rows) or range(facts.n)
        self.horizon = self.facts.horizon if said.target == "conditional" else None
        if self._rule is None:
            _ = self.arguments

    def resized(self, n: int) -> "Applied":
        """The same bound on another number of rows."""
        return Applied(self.bound, replace(self._given, n=n))

    @functools.cached_property
    def arguments(self) -> dict[str, Any]:
        return self.bound.arguments(self._asked)

    @property
    def fixed(self) -> bool:
        return isinstance(self.rule, Width)

    @property
    def used(self) -> set[str]:
        """The facts about the process that it rests on, the one that prices a gap included."""
        given = self.arguments.keys() & self.bound.asks
        facts, used = self.facts, given & {*DEPENDENCE, *DEFERRED, "horizon"}
        if facts.gap is not None and self.bound.pays_for_gap:
            free = facts.gap + 1 >= (facts.window or math.inf) and "window" not in facts.estimated
            used.add("window" if free else "beta")
        return used

    @property
    def standing(self) -> Standing:
        """The declared standing, except that a bound fed an estimate is a heuristic."""
        return "heuristic" if self.used & self.facts.estimated else self.bound.declaration.standing

    @property
    def _rests_on(self) -> str:
        own = self._rule.assumption if isinstance(self._rule, Width) else ""
        return own or self.bound.declaration.assumption

    def assumption(self, within: Range | None) -> str:
        """What it declares, the facts that it rests on, and the range if it needs one."""
        facts, said = self.facts, self.bound.declaration
        given = self.used & (facts.asserted | facts.estimated)
        implied = self.used - given and "window" in facts.asserted
        parts = [
            self._rests_on,
            *map(facts.spelled, sorted(given | {"window"} if implied else given)),
        ]
        return "; ".join(filter(None, [*parts, str(within) if within and said.bounded else ""]))

    def ends(self, summary: Summary, rng: np.random.Generator | None, **more: Any) -> Ends:
        """Both ends on each path. ``more`` are facts that belong to these paths."""

        def direct(paths: Summary) -> Ends:
            if self._rule is None:
                return self.bound.interval(self.arguments | more, paths, rng)
            rows = self._rule.rows or range(paths.n)
            return self._rule.limits(paths.estimand.estimate(paths.losses, rows))

        return carried_over(direct, summary) if self.carried else direct(summary)

    @property
    def has_band(self) -> bool:
        return self.bound.declaration.band is not None and not self.carried

    def band(self, summary: Summary, looks: Integers | None = None) -> Ends:
        """Both ends on each path after each of the rising ``looks``: by default, after every row.

        They have the shape (paths, looks), on the scale of ``summary``, and are neither clipped nor
        intersected. The band is tuned by the fact ``planned``, so that later rows cannot change it.
        """
        band = self.bound.declaration.band
        if band is None or not self.has_band or self.facts.planned is None:
            raise NotApplicableError("gives no band for these facts: see `band` in mc.declare")
        looks = np.arange(1, summary.n + 1) if looks is None else looks
        arguments = {name: value for name, value in self.arguments.items() if name != "n"}
        if arguments["delta"] <= 0:
            return Width(math.inf).limits(np.zeros((len(summary.losses), len(looks))))
        return band(summary.losses, looks, **arguments)

    @property
    def is_function_of_count(self) -> bool:
        """Whether ``rule_on_coins`` gives a rule."""
        stands_in = self.bound.declaration.on_coins is not None and not self.carried
        return stands_in or self.rule is not None

    def rule_on(self, source: "Source") -> Rule | None:
        """The rule to put to an exact law of ``source``. That for coins serves no other losses."""
        if self.rule is None and self.is_function_of_count:
            chain = next(source.chains(), None)
            return self.rule_on_coins() if chain is None or chain.grid == 1 else None
        return self.rule

    def rule_on_coins(self) -> Rule | None:
        """The interval as a function of one mean, where the losses are all 0 or 1, if it is one."""
        on_coins = self.bound.declaration.on_coins
        if on_coins is None or self.carried:
            return self.rule
        return on_coins(**self.arguments) if self.arguments["delta"] > 0 else Width(math.inf)

    def on(self, summary: Summary, within: Range | None = None, seed: int = 0) -> list[Interval]:
        """Its interval on each path, cut to the side of its facts, and clipped to ``within``.

        For a mean, ``summary`` is ``summarised(values, within)``. For another statistic it has the
        values as they are, and ``within`` is the range of the statistic.
        """
        with explained(self.bound):
            means = summary.estimand.estimate(summary.losses, self.rows)
            ends = self.ends(summary, np.random.default_rng(seed))
        assumption = self.assumption(within if self._rescaled(within) else None)
        return self._intervals(means, ends, within, assumption)

    def _rescaled(self, within: Range | None) -> bool:
        """Whether it is given values that were moved from ``within`` to [0, 1]."""
        return within is not None and within.finite and self._given.estimand.is_mean

    def at(self, mean: float | None) -> Interval:
        """Its interval for losses in [0, 1] of which only the ``mean`` is known, or not even that.

        The rows that it leaves out may hold anything, so the interval allows for that.
        """
        ends, share = np.full(2, math.nan), len(self.rows) / self.facts.n
        with explained(self.bound):
            if self.rule is None:
                raise NotApplicableError("needs the data, so the calculator cannot evaluate it")
            if mean is not None and self.rows.step == 1:
                low, high = self.rule.limits(np.clip([mean - (1 - share), mean], 0, share) / share)
                ends = np.array([low[0], high[1]])
            elif not self.fixed:
                raise NotApplicableError("needs the mean of the rows that it averages")
        centre = np.array([mean if share == 1 else None], float)
        said = self._rests_on
        return self._intervals(centre, (ends[:1], ends[1:]), Range(0, 1), said)[0]

    def _intervals(
        self, means: Floats, ends: Ends, within: Range | None, assumption: str
    ) -> list[Interval]:
        low, high = on_side(ends, self.facts.side)
        half = half_widths(ends, means, self.facts.side)
        if isinstance(self.rule, Width):
            half = np.full_like(half, self.rule.half_width)
        vacuous = half == math.inf
        if within and self._rescaled(within):
            vacuous = (half >= 1) | (low <= 0) & (high >= 1) & (not self.fixed)
            low, high, means = within.low + within.span * np.clip([low, high, means], 0, 1)
            half = within.span * half
        elif within:
            low, high = np.clip([low, high], within.low, within.high)
        table = np.column_stack([means, low, high, np.where(vacuous, np.nan, half.clip(0))])
        table[np.isnan(low) | np.isnan(high), 1:3] = np.nan
        cells = table.astype(object)
        cells[np.isnan(table)] = None
        details = dict(self.rule.details) if self.rule else {}
        common: dict[str, Any] = {
            "name": self.bound.name, "standing": self.standing, "assumption": assumption,
            "target": self.bound.declaration.target, "rows": len(self.rows), "fixed": self.fixed,
            "details": details | ({"step": self.rows.step} if self.rows.step > 1 else {}),
        }  # fmt: skip
        return [
            Interval(mean=mean, low=low, high=high, half_width=half_width, **common)
            for mean, low, high, half_width in cells.tolist()
        ]


@contextlib.contextmanager
def explained(bound: Bound) -> Iterator[None]:
    """Outside a study there is no other cell to go on to: what a bound raises is bad input."""
    try:
        yield
    except Exception as error:
        why = Failure.of(error, bound.name)
        failed = "failed: " if why.status == "failed" else ""
        raise InputError(f"{bound.name} {failed}{why.reason}") from error
