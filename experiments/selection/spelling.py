"""How the numbers of a selection are written."""

import math

from ...sims.bounds.evaluate import Interval
from ...sims.selection.ladder import LEAST_P
from ..output.document import clear_of, digits
from .result import SelectionRecord


def noun(found: SelectionRecord) -> str:
    return "score" if found.higher_is_better else "loss"


def is_unknown(estimate: Interval, found: SelectionRecord) -> bool:
    """Whether an interval is all that the range allows."""
    if not all(map(math.isfinite, estimate.ends)):
        return True
    low, high = found.range or (None, None)
    if low is None or high is None:
        return False
    return estimate.ends in ((low, high), (low - high, high - low))


def interval_text(estimate: Interval, found: SelectionRecord) -> str:
    """Significant digits never round an end to 0, the value that is tested."""
    if is_unknown(estimate, found):
        return "cannot be learned"
    return f"{digits(estimate.low)} to {digits(estimate.high)}"


def p_text(value: float, found: SelectionRecord) -> str:
    if value <= LEAST_P:
        return f"< {LEAST_P:g}"
    return clear_of([found.delta], value, digits(value, 2))
