"""The figure of a selection: when the gain on the baseline was made."""

from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from ...generators.checks import Floats
from .result import SelectionRecord
from .spelling import noun

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_POINTS = 1000
_MOST_OTHERS = 12


def caption(found: SelectionRecord) -> str:
    way = "rises" if found.higher_is_better else "falls"
    return (
        f"The cumulative difference in {noun(found)} from the baseline. A line {way} while its "
        "candidate does better. A lasting advantage shows as a steady slope, and one episode as a "
        "step."
    )


def plot_difference(found: SelectionRecord, record: xr.Dataset, ax: "Axes | None") -> "Axes":
    """The winner, or the best challenger, among its nearest rivals, and on into the test block."""
    from ..output import style

    ax, sign = style.axes(ax), -1 if found.higher_is_better else 1
    rivals = [name for name in found.candidates if name != found.baseline]
    rivals.sort(key=lambda name: sign * (found.candidates[name].loss.mean or 0))
    lead = found.challenger.name if found.challenger else found.selected
    lead = rivals[0] if lead == found.baseline else lead
    others = [name for name in rivals if name != lead][:_MOST_OTHERS]

    def behind(block: str, name: str) -> Floats:
        losses = record[f"{block}losses"]
        own, base = (losses.sel({f"{block}candidate": each}) for each in (name, found.baseline))
        return np.asarray(own.values - base.values)

    def draw(sums: Floats, **look: Any) -> None:
        rows = np.unique(np.linspace(0, len(sums) - 1, _POINTS).astype(int))
        ax.plot(times[rows], sums[rows], **look)

    tested = found.test is not None and lead in record.test_candidate.values
    blocks, chosen_on = ["", "test_"] if tested else [""], record.sizes["row"]
    times = _times(record, blocks)
    label = (
        "other candidates"
        if len(others) == len(rivals) - 1
        else f"the next {len(others)} candidates"
    )
    for at, name in enumerate(others):
        draw(behind("", name).cumsum(), color="#c4c4c4", linewidth=0.8, label="" if at else label)
    sums = np.concatenate([behind(block, lead) for block in blocks]).cumsum()
    draw(sums, color=style.series(1)["color"], linewidth=1.6, label=style.plain(lead, 28, 2))
    ax.axhline(0, label=style.plain(f"{found.baseline} (baseline)", 28, 2), **style.REFERENCE)
    if tested:
        ax.axvspan(times[chosen_on], times[-1], label="test block", **style.SHADE)
    better = "higher" if found.higher_is_better else "lower"
    ax.set_ylabel(f"cumulative {noun(found)} minus baseline's\n({better} is better)")
    ax.margins(x=0)
    style.time_axis(ax, times)
    style.value_axis(ax.yaxis)
    style.legend_above(ax, 2 if tested else 3)
    return ax


def _times(record: xr.Dataset, blocks: list[str]) -> Any:
    """The dates of these blocks' rows if all have them, and in order. Else the rows' numbers."""
    if all(f"{block}date" in record.coords for block in blocks):
        dates = np.concatenate([record[f"{block}date"].values.astype("M8[us]") for block in blocks])
        if (dates[1:] >= dates[:-1]).all():
            return dates
    return np.arange(sum(record.sizes[f"{block}row"] for block in blocks)) + 1
