"""The figure of a monitored series."""

from typing import TYPE_CHECKING

import numpy as np

from .result import MonitoringRecord

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_POINTS = 2000


def plot_band(result: MonitoringRecord, ax: "Axes | None") -> "Axes":
    """The view leaves out the band's wide start, which would flatten the rest."""
    from ..output import style

    ax, table = style.axes(ax), result.series.table
    evenly = np.linspace(0, result.n - 1, _POINTS).astype(int)
    rows = np.union1d(evenly, result.milestones - 1)
    times = rows + 1 if table.dates is None else table.dates[rows]
    lines = np.array([result.lows[rows], result.means[rows], result.highs[rows]])
    shown = rows >= min(result.n // 4, (result.first_crossing or result.n) - 1)
    seen = np.append(lines[:, shown], np.nan if result.against is None else result.against)
    least, most = (pick(seen[np.isfinite(seen)]) for pick in (np.min, np.max))
    margin = (most - least) / 10 or 1
    low, mean, high = lines.clip(least - 2 * margin, most + 2 * margin)
    label = f"{100 * (1 - result.delta):.10g}% band ({result.standing})"
    ax.fill_between(times, low, high, label=label, facecolor="#c6dcec", linewidth=0)
    ax.plot(times, mean, label="mean so far", color=style.series(1)["color"], linewidth=1.4)
    if result.against is not None:
        ax.axhline(result.against, **style.against(result.against))
    events = {"first crossing": result.first_crossing, "change shown": result.first_change}
    for index, (name, row) in enumerate(events.items()):
        if row:
            line = style.series(2 * index)
            del line["marker"]
            ax.axvline(times[rows.searchsorted(row - 1)], label=name, **line)
    ax.set(ylim=(least - margin, most + margin), ylabel=style.plain(table.columns[0], 40))
    ax.margins(x=0)
    style.time_axis(ax, times)
    style.value_axis(ax.yaxis)
    style.legend_above(ax, 3)
    return ax
