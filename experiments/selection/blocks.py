"""The rows to select on, and the later rows to test on."""

import bisect
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...generators.checks import Floats, InputError
from ...sims.selection import MOST_CANDIDATES
from ...sims.splitters.nested import NestedSplit
from ..output.document import counted
from ..reading import Table, read_table
from ..reading.table import Dates, NoRowsError

_BLOCK_OF = {"selection": "tune", "test": "evaluate"}

_TELLING = 40
"""A run of rows with this many bits of surprise does not recur by chance."""


class HeldOut(NamedTuple):
    """The test rows that are used."""

    table: Table
    gap: int
    """The rows between the blocks, at least."""
    purged: int
    """How many of those were dropped from the test block to make it."""


def selection_rows(
    source: Any, baseline: str, ignore: Sequence[str] | None, split: NestedSplit | None
) -> Table:
    """The complete rows of the columns that compete."""
    table = _read(source, "selection", split)
    named = () if ignore is None else [ignore] if np.ndim(ignore) == 0 else ignore
    ignored = {table.position(name) for name in named}  # type: ignore[arg-type]
    kept = [name for at, name in enumerate(table.columns) if at not in ignored]
    if not 2 <= len(kept) <= MOST_CANDIDATES:
        raise InputError(
            f"{table.source} has {counted(len(kept), 'column')} of losses. Give one for each "
            f"candidate, the baseline included: from 2 to {MOST_CANDIDATES:,}, "
            "with time down the rows"
        )
    if table.position(baseline) in ignored:
        raise InputError(f"the baseline {baseline!r} competes too, so it cannot be ignored")
    return _usable(_columns(table, kept))


def _read(source: Any, role: str, split: NestedSplit | None) -> Table:
    """The table of the selection or test block, which must be that block of the split."""
    try:
        table = read_table(source)
    except NoRowsError as error:
        raise InputError(f"risk undefined: the {role} block has no rows. {error}") from None
    if not isinstance(source, str | os.PathLike | Table):
        table = replace(table, source=f"the {role} block")
    if split is not None:
        _check_against(table, getattr(source, "index", None), split, _BLOCK_OF[role])
    return table


def _columns(table: Table, names: Sequence[str]) -> Table:
    """These columns of a table, in this order."""
    positions = [table.position(name) for name in names]
    return replace(table, columns=tuple(names), values=table.values[:, positions])


def _usable(table: Table) -> Table:
    """The complete rows, if there are at least two."""
    table = table.complete()
    if len(table.values) < 2:
        raise InputError(
            f"{table.source} has 1 usable row: uncertainty cannot be learned from this fold. "
            "Make it longer"
        )
    return table


def span_of(table: Table) -> list[str] | None:
    """The first and last date, in ISO 8601."""
    if table.dates is None:
        return None
    return [str(np.datetime_as_string(date, unit="auto")) for date in table.dates[[0, -1]]]


def _check_against(table: Table, index: Any, split: NestedSplit, block: str) -> None:
    """Refuse a table that is not this block of the split, by its size, dates or pandas index."""
    if len(table.values) != split.sizes[block]:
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
    chosen_on: Table, source: Any, names: Sequence[str], needed: int, split: NestedSplit | None
) -> HeldOut:
    """The columns ``names`` of the test rows that lie over ``needed`` rows after ``chosen_on``."""
    test = _read(source, "test", split)
    pair = _matching(chosen_on, test, names)
    _check_later(chosen_on, test, names)
    if split is not None:
        between = split.evaluate.start - split.tune.stop
    elif chosen_on.dates is not None and test.dates is not None:
        between = _rows_between(chosen_on.dates, test.dates)
    else:
        between = needed
        after = f"at least {counted(needed, 'row')} after" if needed else "after"
        remark = (
            f"The test block is taken to start {after} the selection block: without dates on both, "
            "that cannot be checked."
        )
        pair = replace(pair, remarks=(*pair.remarks, remark))
    purged = max(0, needed - between)
    kept = _purged(pair, purged, needed) if purged else pair
    return HeldOut(_usable(kept), between + purged, purged)


def _matching(chosen_on: Table, test: Table, names: Sequence[str]) -> Table:
    """The test block's columns for these candidates."""
    unnamed = all(name == f"column {at}" for at, name in enumerate(test.columns, 1))
    if unnamed and len(test.columns) < len(chosen_on.columns):
        raise InputError(
            f"{test.source} has fewer columns than {chosen_on.source}, and no names to match them "
            "by. Name the columns of both, or give all of them in the same order"
        )
    try:
        pair = _columns(test, names)
    except InputError as error:
        raise InputError(f"the test block needs the winner and the baseline, but {error}") from None
    for name in names:  # letter case is forgiven, unless it tells two candidates apart
        if (found := test.columns[test.position(name)]) != name and found in chosen_on.columns:
            raise InputError(f"{test.source} has {found!r}, but not {name!r}. Add that column")
    return pair


def _check_later(chosen_on: Table, test: Table, names: Sequence[str]) -> None:
    if chosen_on.dates is not None and test.dates is not None:
        if test.dates[0] <= chosen_on.dates[-1]:
            spans = [" to ".join(span_of(table) or ()) for table in (test, chosen_on)]
            fault = "precedes" if test.dates[-1] < chosen_on.dates[0] else "overlaps"
            raise InputError(
                f"{test.source} ({spans[0]}) {fault} {chosen_on.source} ({spans[1]}). "
                "Test on rows that come after those that chose the winner"
            )
    elif _repeats(chosen_on, test, names):
        raise InputError(
            f"{test.source} repeats rows of {chosen_on.source}, so it overlaps the rows that chose "
            "the winner. Test on later rows, and give both blocks their dates"
        )


def _purged(test: Table, rows: int, needed: int) -> Table:
    why = f"{counted(needed, 'row')} must lie between the selection and test blocks"
    if rows >= len(test.values):
        raise InputError(f"risk undefined: {why}, which leaves none of {test.source}. Extend it")
    return replace(
        test,
        values=test.values[rows:],
        dates=None if test.dates is None else test.dates[rows:],
        remarks=(*test.remarks, f"Purged the first {counted(rows, 'test row')}: {why}."),
    )


def _rows_between(early: Dates, late: Dates) -> int:
    """The most steps that never took as long as the pause between two blocks.

    So many rows, at least, would fit in it. Dates that are all weekdays count weekdays alone.
    """
    times: Any = np.concatenate([early, late])
    days = times.astype("datetime64[D]")
    if (days == times).all() and np.is_busday(days).all():
        times = np.busday_count(days[0], days)
    blocks = np.split(times, [len(early)])
    pause = blocks[1][0] - blocks[0][-1]

    def takes_as_long(steps: int) -> bool:
        return any((block[steps:] - block[:-steps] >= pause).any() for block in blocks)

    return bisect.bisect(range(1, max(map(len, blocks))), False, key=takes_as_long)


def _repeats(early: Table, late: Table, names: Sequence[str]) -> bool:
    """Whether either table opens with a telling run of the other's rows."""
    shared = [name for name in early.columns if name in late.columns and name not in names]
    blocks = [_row_keys(_columns(table, [*names, *shared]).values) for table in (early, late)]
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
