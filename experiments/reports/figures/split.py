"""Draw a nested split, or the folds of any splitter, on a time axis."""

from itertools import islice, pairwise
from typing import Any

import numpy as np
from matplotlib import dates as calendar
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from ....generators.checks import InputError, is_number, whole
from ....sims.splitters.folds import Splitter
from ....sims.splitters.nested import NestedSplit
from ....sims.splitters.times import dates_of
from ...output.style import INK, SIZE, TITLE, axes, legend

MAX_LANES = 60
# Lightness and hatching tell the parts apart, so that hue is never needed.
_STYLES: dict[str, dict[str, Any]] = {
    "train": {"facecolor": "#c6dbef"},
    "tune": {"facecolor": "#e69f00", "hatch": ".."},
    "evaluate": {"facecolor": "#08306b"},
    "test": {"facecolor": "#08306b"},
    "left out": {"facecolor": "white", "hatch": "/////"},
}

Spans = list[tuple[Any, Any]]
Lane = dict[str, Spans]


def _runs(rows: Any, n: int) -> Spans:
    """The stretches of consecutive rows, each as its start and stop."""
    inside = np.zeros(n, bool)
    inside[rows] = True
    edges = np.flatnonzero(np.diff(inside, prepend=False, append=False))
    return list(zip(edges[::2], edges[1::2], strict=True))


def _fold_lanes(splitter: Splitter, n: int) -> dict[str, Lane]:
    """A lane for each split. Rows before or after all that a split uses stay blank."""
    lanes = {}
    for number, (train, test) in enumerate(islice(splitter.split(np.zeros((n, 1))), MAX_LANES + 1)):
        test = np.hstack(test) if isinstance(test, list) else test  # skfolio's are in pieces
        used = np.concatenate([train, test])
        dropped = np.setdiff1d(np.arange(used.min(), used.max()), used)
        parts = {"train": train, "test": test, "left out": dropped}
        lanes[str(number)] = {part: _runs(rows, n) for part, rows in parts.items()}
    if len(lanes) > MAX_LANES:
        raise InputError(f"at most {MAX_LANES} splits can be drawn. Use fewer folds")
    return lanes


def _nested_lanes(split: NestedSplit, spans: Spans) -> dict[str, Lane]:
    """A lane for each block, with the gap that follows it."""
    gaps = [[(before[1], after[0])] for before, after in pairwise(spans)]
    return {
        f"{name}\n{size:,} rows": {name: [span], "left out": gap if split.gap else []}
        for (name, size), span, gap in zip(split.sizes.items(), spans, [*gaps, []], strict=True)
    }


def plot_split(split: NestedSplit | Splitter, rows: Any = None, *, ax: Axes | None = None) -> Axes:
    """Draw which rows a split trains on, holds out and leaves out.

    Parameters
    ----------
    split : NestedSplit or splitter
        A nested split, or any object with scikit-learn's ``split`` and ``get_n_splits``.
    rows : int or array_like of dates, optional
        The number of rows, or their dates, which may repeat. A splitter needs this, and a nested
        split has its own.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import mixcover as mc
    >>> mc.plot_split(mc.PurgedKFold(4, horizon=5), rows=200).get_xlabel()
    'row'
    """
    axis = None  # the time at which each row starts, and the last one ends
    if isinstance(split, NestedSplit):
        if rows is not None:
            raise InputError("a nested split knows its rows and dates. Leave out rows")
        spans: Spans = [(block.start, block.stop) for block in split.blocks.values()]
        if dated := bool(split.dates):
            axis = calendar.date2num(np.array(split.dates, "M8[us]").ravel())
            step = (axis[-1] - axis[0]) / (split.evaluate.stop - split.train.start)
            axis[1::2] = np.minimum(axis[1::2] + step, [*axis[2::2], np.inf])
            spans = [(0, 1), (2, 3), (4, 5)]
        lanes = _nested_lanes(split, spans)
        title = f"Nested split: horizon {split.horizon}, gap {split.gap}"
    elif isinstance(split, Splitter) and rows is not None:
        if dated := not is_number(rows):
            starts = calendar.date2num(np.unique(dates_of(rows)[0]))
            rows = whole("rows", len(starts), 2)
            axis = np.append(starts, starts[-1] + np.median(np.diff(starts)))
        lanes = _fold_lanes(split, whole("rows", rows, 2, 10**7))
        title = type(split).__name__
    else:
        raise InputError("give a nested split, or a splitter and its rows (a number, or dates)")

    ax = axes(ax, (SIZE[0], max(2.8, 1.4 + 0.25 * len(lanes))))
    for height, lane in enumerate(lanes.values()):
        for part, runs in lane.items():
            ends = np.array(runs, int).reshape(-1, 2)
            bars = [(start, stop - start) for start, stop in (ends if axis is None else axis[ends])]
            style = {"edgecolor": INK, "linewidth": 0.5 * (len(bars) < 50), **_STYLES[part]}
            ax.broken_barh(bars, (height - 0.36, 0.72), label=f"_{part}", **style)
    if dated:
        ticks = calendar.AutoDateLocator()
        ax.xaxis.set(major_locator=ticks, major_formatter=calendar.ConciseDateFormatter(ticks))
    ax.set_yticks(range(len(lanes)), list(lanes))
    ax.set(xlabel="date" if dated else "row", ylim=(len(lanes) - 0.5, -0.5), xmargin=0.005)
    ax.set_ylabel("" if isinstance(split, NestedSplit) else "split")
    ax.set_title(title, **TITLE)
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)
    shown = [part for part in _STYLES if any(lane.get(part) for lane in lanes.values())]
    keys = [Patch(label=part, edgecolor=INK, **_STYLES[part]) for part in shown]
    legend(ax, handles=keys)
    return ax
