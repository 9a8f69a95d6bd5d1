"""Put rows in time order, and notice a table that stacks several series."""

import re
from itertools import chain, combinations
from typing import Any

import numpy as np
import pandas as pd

from ...generators.checks import Integers
from ..output.document import counted
from .numbers import Blame
from .table import Order

ID = re.compile(r"(.*[ _.])?(id|chain|walker|seed|store|sku|ticker|symbol|permno)", re.I)
_SERIES = re.compile(rf"{ID.pattern}|model|method|series|key|tag|metric|variable|run", re.I)
_PERIOD = re.compile(r"fold|regime|year|quarter|month|week|day|dow$", re.I)


def joint(*keys: Any) -> Integers:
    """Each row's rank by the first key, then by the next. Equal rows share a rank."""
    return np.asarray(pd.Series(keys[0]).groupby([*keys], dropna=False).ngroup())


def _over_times(labels: dict[str, Any], times: Integers) -> tuple[str, ...]:
    """The fewest labels that tell apart the rows of each time, if many times repeat.

    Any whole numbers might do so by chance, so these must also last from one time to the next.
    """
    shared = np.flatnonzero(np.bincount(times)[times] > 1)
    if 10 * len(shared) < len(times):
        return ()
    rows = shared[np.argsort(times[shared], kind="stable")[:50_000]]
    time = joint(times[rows])
    codes = {name: joint(np.asarray(cells.take(rows))) for name, cells in labels.items()}
    varied = [name for name in codes if 0 < codes[name].max() < len(rows) // 2]
    for size in (1, 2, 3):
        for names in combinations(varied if size == 1 else varied[:6], size):
            cells = np.unique(joint(*map(codes.get, names)) * (time.max() + 2) + time)
            named = all(ID.fullmatch(n) or not isinstance(labels[n], np.ndarray) for n in names)
            apart = len(rows) - len(cells) <= 0.1 * (len(rows) - time.max() - 1)
            if apart and (named or np.isin(cells + 1, cells).mean() >= 0.5):
                return names
    return ()


def _by_pattern(name: str, cells: Any, groups: Integers, timed: bool, ordered: bool) -> bool:
    """Whether a label marks series by its name, by taking turns, or by coming in blocks.

    If the rows are ``timed``, turns also need the name, and blocks need times that go back.
    """
    named = (_SERIES if (text := not isinstance(cells, np.ndarray)) else ID).fullmatch(name)
    if (ordered and not named) or _PERIOD.match(name):
        return False
    rows = np.argsort(groups, kind="stable")
    label = np.asarray(cells.dictionary_encode().indices) if text else pd.factorize(cells)[0]
    label, kinds = label[rows], int(label.max()) + 1
    sizes = np.bincount(series := pd.factorize(groups[rows] * kinds + label)[0])
    if not groups.max() + 1 < len(sizes) <= len(rows) / 3:
        return False
    runs = 1 + np.count_nonzero(np.diff(series))
    turns = min(runs / len(rows), np.mean(label[kinds:] == label[:-kinds])) > 0.9
    flag = kinds == 2 and sizes.max() > 2 * sizes.min()
    blocks = runs == len(sizes) and (text or (np.median(sizes) >= 10 and not flag))
    return bool((blocks and not ordered) or ((turns and named) if timed else (turns or named)))


def _moves(times: Any, groups: Integers) -> tuple[Integers, tuple[int, int]]:
    """The rows group by group, and how often time rises and how often it falls within one."""
    rows = np.argsort(groups, kind="stable")
    moves = np.diff(times[rows]).astype(float)[np.diff(groups[rows]) == 0]
    return rows, (int((moves > 0).sum()), int((moves < 0).sum()))


def stacking_labels(labels: dict[str, Any], groups: Integers, clocks: list[Any]) -> tuple[str, ...]:
    """Which ``labels`` (text, or whole numbers) split the groups into further series, if any."""
    labels = {n: v for n, v in labels.items() if n.lower() not in ("hour", "minute", "second")}
    found = (_over_times(labels, joint(groups, *keys)) for keys in clocks if labels)
    ordered = bool(clocks and labels) and not all(_moves(clocks[0][0], groups)[1])
    guessed = ((n,) for n, v in labels.items() if _by_pattern(n, v, groups, bool(clocks), ordered))
    return next(filter(None, chain(found, guessed)), ())


def _clocks_went_back(times: Any) -> bool:
    """Whether time falls only as summer time ends: within an hour, once in a Sunday's night."""
    if times.dtype.kind != "M" or not (falls := np.flatnonzero(times[1:] < times[:-1])).size:
        return False
    night = pd.DatetimeIndex(times[falls + 1]) + pd.Timedelta(hours=1)
    usual = (night > times[falls]) & (night.day_of_week == 6) & (night.hour < 5)
    return bool(usual.all() and night.normalize().is_unique)


def time_order(times: Any, groups: Integers, blame: Blame) -> tuple[Integers, Order, list[str]]:
    """The rows oldest first, what that took within the groups, and remarks."""
    rows, (rises, falls) = _moves(times, groups)
    order: Order = "reversed" if falls > rises else "as given"
    remarks = ["Reversed the rows: the newest came first."] if order == "reversed" else []
    rows = rows[::-1] if order == "reversed" else rows
    if rises and falls:
        if not groups.any() and _clocks_went_back(times[rows]):
            return rows, order, [*remarks, "Kept the rows' order where the clocks went back."]
        order, remarks = "sorted", ["Sorted the rows by time: they were out of order."]
    if order == "sorted" or groups.any():
        rows = rows[np.argsort(times[rows], kind="stable")]
    same = (times[rows[1:]] == times[rows[:-1]]) & (np.diff(groups[rows]) == 0)
    if (repeats := rows[1:][same]).size:
        if order == "sorted":
            fault = "comes twice among rows that are out of order, so their order is unknown"
            mend = "Sort the rows, name the series' labels with --by, or rename a column of values"
            raise blame(int(repeats.max()), f"{fault}. {mend}")
        what = "date" if times.dtype.kind == "M" else "step"
        remarks.append(f"Kept {counted(repeats.size, 'row')} with the same {what} as another.")
    return rows, order, remarks
