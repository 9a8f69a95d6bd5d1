"""The rows to select on, and the later rows to test on."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...generators.checks import Floats, InputError, whole
from ...sims.selection.levels import MOST_CANDIDATES
from ...sims.splitters.nested import NestedSplit
from ..output.document import counted
from ..reading import Table
from ..reading.table import Dates, NoRowsError
from ..series.spacing import in_rows
from .losses import Layout, columns_of, has_name
from .rows import Block, time_numbers, usable

_BLOCK_OF = {"selection": "tune", "test": "evaluate"}

_TELLING = 40
"""A run of rows with this many bits of surprise does not recur by chance."""


class HeldOut(NamedTuple):
    """The test rows that are used."""

    block: Block
    gap: int
    """The rows between the blocks, at least."""
    purged: int
    """How many of those were dropped from the test block to make it."""


class Pair(NamedTuple):
    """The baseline, and the best of the others. If that has not ``won``, it may go untested."""

    rival: str
    baseline: str
    won: bool


def selection_rows(source: Any, layout: Layout, split: NestedSplit | None, reach: Any) -> Block:
    """The columns that compete, on the rows that they share."""
    table = _read(source, layout, "selection", split)
    if not 2 <= len(table.columns) <= MOST_CANDIDATES:
        raise InputError(
            f"{table.source} has {counted(len(table.columns), 'column')} of losses. Give one for "
            f"each candidate, the baseline included: from 2 to {MOST_CANDIDATES:,}, "
            "with time down the rows"
        )
    block = usable(table, [table.columns[table.position(layout.baseline)]], least=2)
    return _with_horizon(block, reach)


def _with_horizon(block: Block, reach: Any) -> Block:
    """Labels ``reach`` over some rows, or over a time. A panel counts its dates as rows."""
    if reach is None:
        return block
    times = block.table.take(np.unique(time_numbers(block.table), return_index=True)[1])
    rows, remarks = in_rows("horizon", reach, times)
    table = replace(block.table, remarks=(*block.table.remarks, *remarks))
    horizon = max(whole("horizon", rows, 0, 10**12), block.horizon or 0)
    return block._replace(table=table, horizon=horizon)


def _read(source: Any, layout: Layout, role: str, split: NestedSplit | None) -> Table:
    """The losses of the selection or test block, which must be that block of the split."""
    name = None if isinstance(source, str | os.PathLike | Table) else f"the {role} block"
    try:
        table = layout.losses(source, name, strict=role == "selection")
    except NoRowsError as error:
        raise InputError(f"risk undefined: the {role} block has no rows. {error}") from None
    if split is not None:
        _check_against(table, getattr(source, "index", None), split, _BLOCK_OF[role])
    lone = table.groups is None and table.cutoffs is None
    if lone and 2 * (times := len(pd.unique(table.times))) <= len(table.values):
        raise InputError(
            f"{table.source} has {len(table.values):,} rows for {counted(times, 'time')}, so it "
            "may stack several series, which must not be pooled. Add a column that names them, "
            "and give it as --by (by= in Python). If it is one series in order, drop its times"
        )
    return table


def span_of(table: Table) -> list[str] | None:
    """The first and last date, in ISO 8601."""
    if table.dates is None:
        return None
    return [str(np.datetime_as_string(date, unit="auto")) for date in table.dates[[0, -1]]]


def _check_against(table: Table, index: Any, split: NestedSplit, block: str) -> None:
    """Refuse a table that is not this block of the split, by its size, dates or pandas index."""
    if table.cutoffs is not None:
        raise InputError(
            f"{table.source} is judged cutoff by cutoff, and a split does not count those. Leave "
            "split out, and give the later cutoffs as the test block"
        )
    # In a panel's split the horizon counts dates, so each date must be one time here too.
    by_date = split.date_gap is not None and table.groups is None
    if by_date and (table.dates is None or not np.diff(table.dates).all()):
        raise InputError(
            f"the split is of rows that share dates, which {table.source} would pool. Keep the "
            "column that names their series and give it as by=, or give the mean of each date"
        )
    if not by_date and split.sizes[block] not in (len(table.values), time_numbers(table)[-1] + 1):
        raise InputError(
            f"{table.source} has {counted(len(table.values), 'row')}, but the {block} block of the "
            f"split has {split.sizes[block]:,}. Give the losses of just those rows"
        )
    for other in set(_BLOCK_OF.values()) - {block}:
        if pd.RangeIndex.from_range(split.blocks[other]).equals(index):
            raise InputError(
                f"by its index, {table.source} is the {other} block of the split, not the {block} "
                "block. Select on tune, and test on evaluate"
            )
    found, wanted = span_of(table), split.to_dict()[block]["dates"]
    if found and wanted and found != wanted:
        raise InputError(
            f"{table.source} runs from {' to '.join(found)}, but the {block} block of the split "
            f"from {' to '.join(wanted)}. Give the losses of just those rows"
        )


def later_rows(
    chosen_on: Table,
    source: Any,
    layout: Layout,
    pair: Pair,
    apart: int,
    split: NestedSplit | None,
    reach: Any,
) -> HeldOut:
    """The ``pair``, on the test rows that lie over ``apart`` rows after ``chosen_on``."""
    test = _read(source, layout, "test", split)
    needed = [pair.rival, pair.baseline] if pair.won else [pair.baseline]
    names = [pair.rival, pair.baseline] if has_name(test.columns, pair.rival) else needed
    block = _with_horizon(usable(_matching(chosen_on, test, names), needed, least=1), reach)
    table, apart = block.table, max(apart, block.horizon or 0)
    timed = table if test.cutoffs is not None else test
    _check_later(chosen_on, timed, names)
    if split is not None:
        between = split.gap_before("evaluate")
    elif chosen_on.dates is not None and table.dates is not None:
        between = _rows_between(chosen_on, timed)
    elif _steps_follow(chosen_on, timed):
        between = min(apart, _rows_between(chosen_on, timed))
    else:
        between = apart
        after = f"at least {counted(apart, 'row')} after" if apart else "after"
        remark = (
            f"The test block is taken to start {after} the selection block: without dates on both, "
            "that cannot be checked."
        )
        table = replace(table, remarks=(*table.remarks, remark))
    purged = max(0, apart - between)
    kept = _purged(table, purged, apart) if purged else table
    return HeldOut(block._replace(table=kept), between + purged, purged)


def _matching(chosen_on: Table, test: Table, names: Sequence[str]) -> Table:
    """The test block's columns for these candidates."""
    unnamed = all(name == f"column {at}" for at, name in enumerate(test.columns, 1))
    if unnamed and len(test.columns) < len(chosen_on.columns):
        raise InputError(
            f"{test.source} has fewer columns than {chosen_on.source}, and no names to match them "
            "by. Name the columns of both, or give all of them in the same order"
        )
    try:
        pair = columns_of(test, names)
    except InputError as error:
        raise InputError(f"the test block needs the winner and the baseline, but {error}") from None
    for name in names:  # letter case is forgiven, unless it tells two candidates apart
        if (found := test.columns[test.position(name)]) != name and found in chosen_on.columns:
            raise InputError(f"{test.source} has {found!r}, but not {name!r}. Add that column")
    return replace(pair, columns=tuple(names))


def _check_later(chosen_on: Table, test: Table, names: Sequence[str]) -> None:
    if chosen_on.dates is not None and test.dates is not None:
        if test.dates[0] <= chosen_on.dates[-1]:
            spans = [" to ".join(span_of(table) or ()) for table in (test, chosen_on)]
            fault = "precedes" if test.dates[-1] < chosen_on.dates[0] else "overlaps"
            raise InputError(
                f"{test.source} ({spans[0]}) {fault} {chosen_on.source} ({spans[1]}). "
                "Test on rows that come after those that chose the winner"
            )
    elif _steps_follow(test, chosen_on) and not chosen_on.dropped:  # a warm-up shifts the start
        raise InputError(
            f"by its steps, {test.source} precedes {chosen_on.source}. Test on rows that come "
            "after those that chose the winner, and number their steps so"
        )
    elif _repeats(chosen_on, test, names):
        raise InputError(
            f"{test.source} repeats rows of {chosen_on.source}, so it overlaps the rows that chose "
            "the winner. Test on later rows, and give both blocks their dates"
        )


def _steps_follow(early: Table, late: Table) -> bool:
    """Whether undated blocks count their steps on. Steps that start again show nothing."""
    counting = all(each.dates is None and each.steps is not None for each in (early, late))
    return counting and bool(early.times[-1] < late.times[0])


def _purged(test: Table, rows: int, needed: int) -> Table:
    why = f"{counted(needed, 'row')} must lie between the selection and test blocks"
    kept = test.take(time_numbers(test) >= rows)
    if len(kept.values) < 2:
        raise InputError(f"risk undefined: {why}, which leaves too few of {test.source}. Extend it")
    remark = f"Purged the first {counted(rows, 'test row')}: {why}."
    return replace(kept, remarks=(*test.remarks, remark))


def _rows_between(early: Table, late: Table) -> int:
    """The rows left out between two timed blocks, if both keep to a timetable without a gap.

    Where the blocks have a night, a holiday or any uneven step, the pause may be one too.
    """
    first, second = np.sort(pd.unique(early.times)), np.sort(pd.unique(late.times))
    ticks = np.concatenate([first, second])
    ticks = ticks if early.dates is None else _ticks(ticks)
    steps, cut = np.diff(ticks), len(first) - 1
    pause, step = steps[cut], np.unique(np.delete(steps, cut))
    if len(step) != 1 or not step[0] or pause % step[0]:
        return 0
    if ticks.dtype.kind == "M":  # by the clock: the blocks must have shown such a night or weekend
        day = np.timedelta64(1, "D")
        seen = max(first[-1] - first[0], second[-1] - second[0]) / day
        days = np.arange(first[-1].astype("M8[D]"), second[0].astype("M8[D]") + day)
        if seen < (1 if np.is_busday(days).all() else 7):
            return 0
    return int(pause // step[0]) - 1


def _ticks(times: Dates) -> Any:
    """Times in months if they lie a month apart, in weekdays if they are such, or as they are."""
    days = times.astype("M8[D]")
    if np.diff(times).min() >= np.timedelta64(28, "D"):
        return times.astype("M8[M]").astype(np.int64)
    if (days == times).all() and np.is_busday(days).all():
        return np.busday_count(days[0], days)
    return times


def _repeats(early: Table, late: Table, names: Sequence[str]) -> bool:
    """Whether either table opens with a telling run of the other's rows."""
    shared = [name for name in early.columns if name in late.columns and name not in names]
    blocks = [_row_keys(columns_of(table, [*names, *shared]).values) for table in (early, late)]
    if np.array_equal(*blocks):
        return bool((blocks[0] != blocks[0][0]).any())
    kinds, times = np.unique(np.concatenate(blocks), return_counts=True)
    for one, other in (blocks, blocks[::-1]):
        # A row that equals the one before it is no surprise: losses come in runs.
        changes = np.r_[True, one[1:] != one[:-1]]
        bits = np.cumsum(changes * np.log2(times.sum() / times[kinds.searchsorted(one)]))
        opening = one[: bits.searchsorted(_TELLING) + 1]
        if bits[-1] >= _TELLING and opening.tobytes() in other.tobytes():
            return True
    return False


def _row_keys(values: Floats) -> Any:
    """A hash of each complete row."""
    return pd.util.hash_pandas_object(pd.DataFrame(values + 0.0).dropna(), index=False).to_numpy()
