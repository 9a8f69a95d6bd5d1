"""P-values: of the recommended interval, and of the exact test for rare events."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ...generators.estimand import quantile_rank
from ...sims.bounds.evaluate import Applied
from ...sims.bounds.facts import Facts, are_binary
from ...sims.bounds.protocol import Bound
from ...sims.bounds.statistics import facts_for_mean, mirrored, strides
from ...sims.summary import Summary
from .question import Question

LEAST_P = 1e-9
FEW_EVENTS = 10
_HALVINGS = 18  # of the range of log(delta), which leaves four digits


@dataclass(frozen=True)
class Recipe:
    """How the recommended interval is made, at any delta."""

    bound: Bound
    facts: Facts
    shrink: float = 1.0
    """Delta is divided by this, to widen the interval."""

    def at(self, delta: float) -> Applied:
        return Applied(self.bound, replace(self.facts, delta=delta / self.shrink))


def p_value(question: Question, recipe: Recipe, value: float, differs: bool) -> float:
    """The least delta at which the interval leaves ``value`` out: from ``LEAST_P`` to 1.

    It is sought on that side of the user's delta where the verdict, ``differs``, puts it.
    """
    delta, level = recipe.facts.delta, question.estimand.level

    def outside(delta: float) -> bool:
        low, high = question.interval(recipe.at(delta)).ends
        return value < low or value > high

    left_out = outside if level is None else _quantile_test(question, recipe, value, level)
    low, high = (LEAST_P, delta) if differs else (delta, 1.0)
    if differs and left_out(low):
        return low
    for _ in range(_HALVINGS):
        middle = math.sqrt(low * high)
        low, high = (low, middle) if left_out(middle) else (middle, high)
    return high


def _quantile_test(
    question: Question, recipe: Recipe, value: float, level: float
) -> Callable[[float], bool]:
    """A quantile's interval stops at the first x whose share of lower values rules out the level.

    That is tried at ``value`` and at each stride on the way, which spares a search for the
    interval's end at each delta.
    """
    values, up = question.summary.losses, value > question.estimate
    n, for_shares = values.size, replace(recipe, facts=mirrored(facts_for_mean(recipe.facts)))
    distances = strides(level, n, up=up)
    ranks = quantile_rank(level, n) - 1 + (distances if up else -distances)
    on_the_way = np.sort(values[0])[ranks[(ranks >= 0) & (ranks < n)]]
    stops = [*on_the_way[on_the_way < value if up else on_the_way > value], value]

    @functools.cache
    def lower_than(x: float) -> Summary:
        return Summary((values < x if up else values <= x).astype(float))

    def left_out(delta: float) -> bool:
        shares = (for_shares.at(delta).on(lower_than(x))[0].ends for x in stops)
        return any(low > level if up else high < level for low, high in shares)

    return left_out


@dataclass(frozen=True)
class ExactTest:
    """The exact binomial test, for 0/1 values with at most 10 of one kind.

    If it rejects, the rate differs or else the rows are dependent.

    Attributes
    ----------
    events : int
        The number of ones.
    expected : float
        Their expected number at the rate that was asked about.
    p_value : float
        The p-value, on the side that was asked for.
    rejects : bool
        Whether the p-value is at most delta.
    null : str
        What the test assumes besides the rate.

    Examples
    --------
    >>> import mixcover as mc
    >>> test = mc.calibrate([0] * 250, against=0.02).against.exact_test
    >>> test.events, test.expected, test.rejects
    (0, 5.0, True)
    """

    events: int
    expected: float
    p_value: float
    rejects: bool
    null: str = "independent rows"


def exact_test(question: Question, facts: Facts, rate: float) -> ExactTest | None:
    """For 0/1 values of which one kind is too rare to show their memory."""
    values = question.series.table.values
    if not (question.plain and question.minus is None and 0 <= rate <= 1 and are_binary(values)):
        return None
    n, events = values.size, int(values.sum())
    if min(events, n - events) > FEW_EVENTS:
        return None
    from scipy.stats import binomtest

    alternative = {"both": "two-sided", "upper": "less", "lower": "greater"}[facts.side]
    chance = float(binomtest(events, n, rate, alternative).pvalue)
    return ExactTest(events, n * rate, chance, chance <= facts.delta)
