"""How far apart in time the rows are."""

import datetime
from typing import Any

import numpy as np
import pandas as pd

from ...generators.checks import InputError
from ..output.document import counted
from ..reading import Table

_UNEVEN = 10  # times the shortest gap: more than weekends and holidays explain


def in_rows(name: str, span: Any, table: Table) -> tuple[Any, list[str]]:
    """A count of rows as it is, or else the most rows in a time such as "5D", with a remark."""
    if isinstance(span, str) and span.strip().removeprefix("-").isdecimal():
        return int(span), []
    if not isinstance(span, str | datetime.timedelta | np.timedelta64):
        return span, []
    try:
        time = pd.Timedelta(span)
    except ValueError:
        time = pd.Timedelta(0)
    if not time > pd.Timedelta(1, "ns"):
        raise InputError(f"{name} must be a count of rows, or a time such as 5D or 2h: {span!r}")
    if table.dates is None:
        raise InputError(f"{table.source} has no dates, so give {name} in rows, not as {span!r}")
    seconds = np.sort(table.dates - table.dates.min()) / np.timedelta64(1, "s")
    ends = seconds.searchsorted(seconds + time.total_seconds() * (1 - 1e-9))
    rows = max(int((ends - np.arange(len(ends))).max()), 1)
    return rows, [f"A {name} of {span} is taken as {counted(rows, 'row')}, the most that it spans."]


def spacing_remarks(table: Table) -> list[str]:
    gaps = np.diff(np.sort(table.dates, stable=True)) if table.dates is not None else np.empty(0)
    gaps = gaps[gaps.nonzero()]
    if not gaps.size or gaps.max() <= _UNEVEN * gaps.min():
        return []
    return [
        f"The rows are from {_spelled(gaps.min())} to {_spelled(gaps.max())} apart. Memory is "
        "counted in rows, and each row has the same weight, so this is no average over time."
    ]


def _spelled(gap: np.timedelta64) -> str:
    for unit, name in (("D", "day"), ("h", "hour"), ("m", "minute"), ("s", "second")):
        if (count := gap / np.timedelta64(1, unit)) >= 1:  # type: ignore[call-overload]
            return counted(round(count), name)
    return "under a second"
