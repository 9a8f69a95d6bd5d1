"""The rows that the candidates share. One that has gaps does not choose them for the others."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...generators.checks import InputError, Integers
from ..output.document import counted
from ..reading import Table
from ..reading.order import joint
from ..reading.table import listing
from .losses import columns_of


class Block(NamedTuple):
    """Complete rows of losses."""

    table: Table
    set_aside: dict[str, int]
    """The candidates that were left out, and how many rows each lacks."""
    horizon: int | None = None
    """How many rows ahead the forecasts of a cross-validation frame reach."""


def time_numbers(table: Table) -> Integers:
    """Each row's time, counted from 0. Only the rows of a panel share times."""
    return np.arange(len(table.values)) if table.groups is None else joint(table.times)


def usable(table: Table, needed: Sequence[str], least: int) -> Block:
    """At least ``least`` columns, the ``needed`` among them, on two or more complete rows."""
    patchy = _patchy(table, needed)
    kept = [name for name in table.columns if name not in patchy]
    if len(kept) < least or not {*needed} <= {*kept}:
        name = next((name for name in needed if name in patchy), next(iter(patchy)))
        raise InputError(
            f"{table.source}: {name!r} lacks {patchy[name]:,} of {len(table.values):,} rows. If "
            "those are the hard ones, a comparison on the rest would mislead. Fill them with the "
            "loss of what you would do instead, or remove them if they are missing by chance"
        )
    table = columns_of(table, kept).complete()
    if patchy:
        remark = (
            f"Set aside {listing([*patchy], 5)}, for lack of up to {max(patchy.values()):,} rows "
            "that the others have. To compete, a candidate needs a loss on those."
        )
        table = replace(table, remarks=(*table.remarks, remark))
    block = Block(table, patchy) if table.cutoffs is None else _by_cutoff(table, patchy)
    if len(block.table.values) < 2:
        what = "usable row" if table.cutoffs is None else "cutoff"
        raise InputError(
            f"{table.source} has 1 {what}: uncertainty cannot be learned from this fold. "
            "Make it longer"
        )
    groups = block.table.groups
    if groups is not None and (groups == groups[0]).all():
        return block._replace(table=replace(block.table, groups=None))
    return block


def _patchy(table: Table, needed: Sequence[str]) -> dict[str, int]:
    """The candidates whose gaps the others cannot be asked to share.

    A late start, as after a warm-up, is shared if it leaves half the rows. Other gaps are shared
    up to a total of sqrt(rows) / 4, which moves a mean in [0, 1] by half its largest
    standard error at most.
    """
    missing = np.isnan(table.values)
    if not missing.any():
        return {}
    rows = ~missing.all(axis=1)  # a row that all of them lack is no candidate's doing
    missing = missing[rows]
    series = np.zeros(len(missing)) if table.groups is None else table.groups[rows]
    present = pd.DataFrame(~missing).groupby(series)
    waiting = (~present.cummax() & present.transform("any")).to_numpy()
    late = 2 * waiting.sum(axis=0) > len(missing)
    holes = missing & ~waiting[:, ~late].any(axis=1, keepdims=True)
    shared, most = np.zeros(len(missing), bool), max(1, math.sqrt(len(missing)) / 4)
    found = {}
    for at in np.lexsort([holes.sum(axis=0), ~np.isin(table.columns, needed)]):
        if late[at] or (shared | holes[:, at]).sum() > most:
            found[table.columns[at]] = int(missing[:, at].sum())
        else:
            shared |= holes[:, at]
    return found


def _by_cutoff(table: Table, patchy: dict[str, int]) -> Block:
    """One row for each cutoff of each series: the mean over the forecasts made there."""
    assert table.cutoffs is not None
    cell = joint(*(key for key in (table.cutoffs, table.groups) if key is not None))
    first = table.take(np.unique(cell, return_index=True)[1])
    cutoffs, made = np.unique(table.cutoffs, return_inverse=True)
    horizon = max(1, int((cutoffs.searchsorted(table.times) - made).max()))
    remark = (
        f"Averaged {len(cell):,} forecasts within each of {counted(len(cutoffs), 'cutoff')}. They "
        f"reach {counted(horizon, 'cutoff')} ahead, so the horizon is at least that."
    )
    dated = cutoffs.dtype.kind == "M"
    averaged = replace(
        first,
        values=pd.DataFrame(table.values).groupby(cell).mean().to_numpy(),
        dates=first.cutoffs if dated else None,
        steps=None if dated else first.cutoffs,
        cutoffs=None,
        remarks=(*table.remarks, remark),
    )
    return Block(averaged, patchy, horizon)
