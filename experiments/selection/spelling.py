"""How the numbers of a selection are written."""

import math

from ...sims.bounds.evaluate import Interval
from ...sims.selection.ladder import LEAST_P
from ..output.document import clear_of, digits, resolved_to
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


def number_text(value: float | None, found: SelectionRecord) -> str:
    """With the digits that tell the candidates apart, however large their common level.

    Significant digits never round a number to 0, the value that is tested.
    """
    widths = [each.ends[1] - each.ends[0] for each in (found.loss, found.difference)]
    if is_unknown(found.difference, found):
        widths.append(abs(found.gain))
    return resolved_to(min((width for width in widths if width > 0), default=0), value)


def interval_text(estimate: Interval, found: SelectionRecord) -> str:
    if is_unknown(estimate, found):
        return "cannot be learned"
    return " to ".join(number_text(end, found) for end in estimate.ends)


def p_text(value: float, found: SelectionRecord) -> str:
    if value <= LEAST_P:
        return f"< {LEAST_P:g}"
    return clear_of([found.delta], value, digits(value, 2))
