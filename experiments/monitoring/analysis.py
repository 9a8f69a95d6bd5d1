"""From a series to its band."""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from ...generators.checks import Floats, InputError, number, suggesting_keywords, whole
from ...sims.bounds.catalogue import built_in
from ...sims.bounds.evaluate import Applied, Range, explained, facts_about
from ...sims.bounds.facts import MAX_ROWS, Beta, Facts
from ...sims.bounds.protocol import Bound
from ..reading import StackedError, read_table
from ..reading.table import listing
from ..running.blas import one_blas_thread
from ..series.problems import (
    find_contradictions,
    find_problems,
    looks_stationary,
    range_remarks,
)
from ..series.series import DELTAS, Series, series_of
from ..series.spacing import in_rows, spacing_remarks
from ..study.specs import build_bounds
from ..study.user_code import Files
from .text import Monitoring

PLANNED = 1000
"""By default. It is not the length of the series, or each new row would change the band so far."""
_ONE_SERIES = (
    "and monitor watches one. Keep the rows of one or, if the table has one column of values, "
    "give the labels as --by and one series as --column"
)


@suggesting_keywords
def monitor(
    data: Any,
    *,
    column: str | None = None,
    minus: str | None = None,
    by: str | Sequence[str] | None = None,
    header: bool | None = None,
    against: float | None = None,
    planned: int = PLANNED,
    delta: float = 0.05,
    horizon: int | str | timedelta | None = None,
    window: int | None = None,
    beta: Beta | str | None = None,
    range: tuple[float, float] | None = None,
    bound: Any = None,
) -> Monitoring:
    """Give a band for the mean of a series that may be checked after every row.

    Except with probability ``delta``, the band never leaves out the true mean, so you may stop at
    the first crossing. Choose the options before you look, and keep them as the series grows.

    With a range and a ``window``, ``beta`` or ``horizon``, the band is the theorem
    "anytime-betting". With less it is "anytime-auto", which is asymptotic.

    Parameters
    ----------
    data : array_like, Series, DataFrame, DataArray, dict, Table, str or path-like
        The series so far, or anything else that ``read_table`` reads. Missing values are skipped.
    column : str, optional
        The column to watch. It is needed if several are numeric.
    minus : str, optional
        A column to subtract row by row, to compare two models.
    by : str or sequence of str, optional
        The columns that label the series of a long table, so that ``column`` and ``minus`` can name
        them. Only one series, or one difference, is watched.
    header : bool, optional
        Whether the table in a text file or sheet opens with names. By default this is guessed.
    against : float, optional
        A value to watch for the band to leave out. With ``minus`` it is 0 by default.
    planned : int, default 1000
        The row for which the band is tuned. It holds before that row and after it too.
    delta : float, default 0.05
        The chance that the band ever misses, from 1e-9 to 0.5.
    horizon : int, str or timedelta, optional
        How far each label reaches, in rows or as a time such as "5D". By itself it gives a theorem
        about the mean conditional risk of the rows so far.
    window : int, optional
        Your assertion that rows this far apart are independent. For independent rows it is 1.
    beta : str or callable, optional
        Your assertion of an upper bound on the beta-mixing coefficient at lag a. It is a function
        of the lag, or text: "exp:0.35" is exp(-0.35 a), "poly:2" is a^-2, and "exp:0.35,4" is 4
        exp(-0.35 a).
    range : (float, float), optional
        Your assertion of the least and most that a value can be. By default a sample within [0, 1]
        is taken to have that range.
    bound : str, callable or dict, optional
        Another band, which must hold at every look: "anytime", "anytime-betting", "anytime-auto",
        or your own, declared with ``every_look=True`` and a ``band``.

    Returns
    -------
    Monitoring
        It has ``low``, ``high``, ``first_crossing`` and the whole ``band``. Print it for the
        answer.

    Examples
    --------
    >>> import mixcover as mc
    >>> result = mc.monitor([0, 0, 1, 0] * 100, against=0.5, window=1, range=(0, 1))
    >>> result.standing, result.first_crossing, round(result.high, 2)
    ('theorem', 45, 0.33)
    """
    delta, planned = number("delta", delta, *DELTAS), whole("planned", planned, 1, MAX_ROWS)
    try:
        series, _ = series_of(read_table(data, by=by, header=header), column, minus, range)
    except StackedError as error:
        stacked = f"the table stacks the series labelled by {listing(error.columns)}"
        raise InputError(f"{stacked}, {_ONE_SERIES}") from None
    if series.table.groups is not None and len(names := pd.unique(series.table.groups)) > 1:
        raise InputError(f"the table has the series {listing(list(names))}, {_ONE_SERIES}")
    horizon, remarks = in_rows("horizon", horizon, series.table)
    stated = {"horizon": horizon, "window": window, "beta": beta}
    asserted = {name: fact for name, fact in stated.items() if fact is not None}
    with one_blas_thread:
        facts = replace(facts_about(series.summary, delta), planned=planned).assuming(asserted)
        applied = _sequence(bound, facts)
        within = _range_in_use(applied, series)
        if against is not None:
            against = number("against", against, within.low, within.high)
        elif minus is not None:
            against = 0.0
        low, high = _band(applied, series).clip(within.low, within.high)
        target = applied.bound.declaration.target
        found = find_problems(series) if target == "risk" else []
        problems = [each for each in found if not looks_stationary([each])]
        if series.is_vacuous((low[-1], high[-1])):
            remarks += [each.message for each in found if each.kind in ("constant", "outlier")]
        contradictions = find_contradictions(series, facts) if applied.used - {"horizon"} else {}
    remarks += _standing_remarks(applied, series) + spacing_remarks(series.table)
    assumption = applied.assumption(series.within if series.bounded else None)
    return Monitoring(
        series, applied.bound.name, applied.standing, assumption, target, delta, planned, against,
        low, high, problems, contradictions, remarks,
    )  # fmt: skip


def _sequence(spec: Any, facts: Facts) -> Applied:
    if spec is None:
        spec = "anytime-betting" if facts.bounded and facts.asserted else "anytime-auto"
    chosen: list[Bound] = build_bounds(spec, Files())
    if len(chosen) == 1 and chosen[0].declaration.every_look:
        with explained(chosen[0]):
            return Applied(chosen[0], facts)
    names = [name for name, each in built_in().items() if Bound(each).declaration.every_look]
    raise InputError(f"monitor needs one bound that holds at every look: {listing(sorted(names))}")


def _range_in_use(applied: Applied, series: Series) -> Range:
    """A guessed range is used only by a theorem, which lists it among its assumptions."""
    if series.within and (series.within.declared or applied.bound.declaration.bounded):
        return series.within
    return Range(-math.inf, math.inf)


def _band(applied: Applied, series: Series) -> Floats:
    """The low ends and the high ends, on the data's scale."""
    with explained(applied.bound):
        ends = np.vstack(applied.band(series.summary))
    if series.within and series.bounded:
        ends = series.within.low + series.span * ends
    return np.where(np.isnan(ends), [[-math.inf], [math.inf]], ends)


def _standing_remarks(applied: Applied, series: Series) -> list[str]:
    if applied.standing == "theorem":
        missing = ["It assumes that being missing says nothing of a value."]
        return range_remarks(series) + (missing if series.table.dropped else [])
    wanted = [] if series.bounded else ["--range LOW HIGH, all that a value can be"]
    wanted += [] if applied.facts.asserted else ["--window, --beta or --horizon"]
    return [f"For a theorem, assert {', and '.join(wanted)}."] if wanted else []
