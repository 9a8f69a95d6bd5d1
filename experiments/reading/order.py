"""Put rows in time order, and notice a table that stacks several series."""

import re
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from ...generators.checks import Integers
from ..output.document import counted
from .numbers import Blame
from .table import Order

ID = re.compile(r"(.*[ _.])?(id|chain|walker|seed|store|sku|ticker|symbol|permno)", re.I)
_SERIES = re.compile(rf"{ID.pattern}|model|method|series|key|tag|metric|variable|run", re.I)
_PERIOD = re.compile(r"fold|regime|year|quarter|month|week|(week)?day|day.?of.?week|dow", re.I)
_SAMPLE = 50_000


def joint(*keys: Any) -> Integers:
    """Each row's rank by the first key, then by the next. Equal rows share a rank."""
    ranks = np.zeros(len(keys[0]), np.int64)
    for key in keys:
        codes, kinds = pd.factorize(key, sort=True, use_na_sentinel=False)
        ranks = pd.factorize(ranks * len(kinds) + codes, sort=True)[0] if ranks.any() else codes
    return ranks


def _over_times(labels: dict[str, Any], times: Integers) -> tuple[str, ...]:
    """The fewest labels that tell apart the rows of each time, if many times repeat.

    Any whole numbers might do so by chance, so these must also last from one time to the next.
    """
    shared = np.flatnonzero(np.bincount(times)[times] > 1)
    if 10 * len(shared) < len(times):
        return ()
    rows = shared[np.argsort(times[shared], kind="stable")[:_SAMPLE]]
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


def _by_pattern(labels: dict[str, Any], groups: Integers) -> tuple[str, ...]:
    """Without times: the first label that is named as one, takes turns, or comes in blocks."""
    rows = np.argsort(groups, kind="stable")
    for name, cells in labels.items():
        text = not isinstance(cells, np.ndarray)
        label = joint(np.asarray(cells.dictionary_encode().indices) if text else cells)[rows]
        kinds, sizes = label.max() + 1, np.bincount(series := joint(groups[rows], label))
        if _PERIOD.fullmatch(name) or not groups.max() + 1 < len(sizes) <= len(rows) / 3:
            continue
        runs = 1 + np.count_nonzero(np.diff(series))
        turns = min(runs / len(rows), np.mean(label[kinds:] == label[:-kinds])) > 0.9
        flag = kinds == 2 and sizes.max() > 2 * sizes.min()
        blocks = runs == len(sizes) and (text or (np.median(sizes) >= 10 and not flag))
        if turns or blocks or (_SERIES if text else ID).fullmatch(name):
            return (name,)
    return ()


def stacking_labels(labels: dict[str, Any], groups: Integers, clocks: list[Any]) -> tuple[str, ...]:
    """Which ``labels`` (text, or whole numbers) split the groups into further series, if any."""
    labels = {n: v for n, v in labels.items() if n.lower() not in ("hour", "minute", "second")}
    if not labels or not clocks:
        return _by_pattern(labels, groups)
    return max((_over_times(labels, joint(groups, *keys)) for keys in clocks), key=bool)


def _clocks_went_back(times: Any) -> bool:
    """Whether time falls only as summer time ends: within an hour, once in a Sunday's night."""
    if times.dtype.kind != "M" or not (falls := np.flatnonzero(times[1:] < times[:-1])).size:
        return False
    after = pd.DatetimeIndex(times[falls + 1])
    short = times[falls] - times[falls + 1] < np.timedelta64(1, "h")
    night = after + pd.Timedelta(hours=1)
    once = night.normalize().is_unique
    return bool(once and (short & (night.dayofweek == 6) & (night.hour < 5)).all())


def time_order(times: Any, groups: Integers, blame: Blame) -> tuple[Integers, Order, list[str]]:
    """The rows oldest first, what that took within the groups, and remarks."""
    rows = np.argsort(groups, kind="stable")
    within = np.diff(groups[rows]) == 0
    moves = np.sign(np.diff(times[rows]).astype(float))[within]
    order: Order = "reversed" if moves.sum() < 0 else "as given"
    remarks = ["Reversed the rows: the newest came first."] if order == "reversed" else []
    rows = rows[::-1] if order == "reversed" else rows
    if (moves < 0).any() and (moves > 0).any():
        if within.all() and _clocks_went_back(times[rows]):
            return rows, order, [*remarks, "Kept the rows' order where the clocks went back."]
        order, remarks = "sorted", ["Sorted the rows by time: they were out of order."]
    if order == "sorted" or not within.all():
        rows = rows[np.argsort(times[rows], kind="stable")]
    same = (times[rows[1:]] == times[rows[:-1]]) & (np.diff(groups[rows]) == 0)
    if (repeats := rows[1:][same]).size:
        if order == "sorted":
            raise blame(
                int(repeats.max()),
                "comes twice among rows that are out of order, so their order is unknown. "
                "Sort the rows, or label each series in a column and name it with --by",
            )
        what = "date" if times.dtype.kind == "M" else "step"
        remarks.append(
            f"Kept {counted(repeats.size, 'row')} with the same {what} as the row before, "
            "as separate steps in time."
        )
    return rows, order, remarks
