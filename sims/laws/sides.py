"""What an exact law says of intervals of which only one side is used."""

import bisect
import math

from ...generators.checks import Floats
from ..bounds.ends import Ends, Limits, Rule, half_widths, on_side
from ..bounds.facts import Side
from .law import Law


def one_sided(rule: Rule, side: Side) -> tuple[Limits, Limits]:
    """The claim on that side, and the interval that reaches as far on both."""

    def mirrored(mean: Floats) -> Ends:
        reach = half_widths(rule.limits(mean), mean, side)
        return mean - reach, mean + reach

    return Limits(lambda mean: on_side(rule.limits(mean), side), rule.rows), Limits(
        mirrored, rule.rows
    )


def tightest_on_side(law: Law, delta: float, side: Side) -> float:
    """The least distance from the mean to the end in use that misses at most delta of the time."""
    if side == "both":
        return law.tightest(delta)
    sign, level = 1 if side == "lower" else -1, delta * (1 + 1e-10)  # An exact tie covers.
    counts = range(law.top + 1)[::sign]

    def beyond(count: int) -> float:
        further = (count + sign) / law.top
        return law.at_least(further) if side == "lower" else law.at_most(further)

    place = bisect.bisect(counts, False, key=lambda count: not beyond(count) > level)
    if math.isnan(beyond(counts[place])):
        return math.nan
    return max(0.0, sign * (counts[place] / law.top - law.risk))
