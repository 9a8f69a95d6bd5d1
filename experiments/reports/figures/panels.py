"""Small multiples: choosing which panels fit, and laying them out."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ....generators.checks import InputError
from ...output.style import SIZE, TITLE, axes, legend, plain

MOST_PANELS = 20


def spread(count: int, room: int, keep: int | None = None) -> list[int]:
    """At most ``room`` evenly spaced positions out of ``count``, with ``keep`` among them.

    >>> spread(100, 5), spread(100, 5, keep=30), spread(3, 5)
    ([0, 25, 50, 74, 99], [0, 30, 50, 74, 99], [0, 1, 2])
    """
    chosen = np.linspace(0, count - 1, min(count, room)).round().astype(int)
    if keep is not None:
        chosen[np.abs(chosen - keep).argmin()] = keep
    return [int(position) for position in chosen]


def left_out(shown: Sequence[tuple[int, int, str]]) -> str:
    """What a figure had no room for, from triples such as ``(20, 100, "processes")``."""
    parts = [f"{kept:,} of {count:,} {nouns}" for kept, count, nouns in shown if kept < count]
    return f"Shown: {', '.join(parts)}" if parts else ""


class Panels:
    """One panel for each title. Several panels need a whole figure, and share their labels."""

    def __init__(
        self, ax: Axes | None, titles: list[str], height: float, columns: int = 0, share: str = "xy"
    ) -> None:
        count = len(titles)
        self.columns = min(count, columns or (2 if count == 4 else 3 if count <= 12 else 4))
        self.titles, self.share = titles, share
        rows = math.ceil(count / self.columns)
        first = axes(ax, (SIZE[0], max(SIZE[1] if count == 1 else 3, 1.1 + rows * height)))
        self.axes = [first]
        self.figure: Any = first.figure
        if count == 1:
            return
        if not isinstance(self.figure, Figure) or self.figure.axes != [first]:
            raise InputError(
                f"this figure has {count} panels, so it cannot share a figure with other axes. "
                "Leave out ax, or select one panel, as in result.sel(n=1000, delta=0.05)"
            )
        self.figure.set_layout_engine("constrained")
        grid = self.figure.add_gridspec(rows, self.columns)
        first.set_subplotspec(grid[0])
        size = tuple(self.figure.get_size_inches())
        shared = {f"share{side}": first for side in share}
        for place in range(1, count):
            self.axes.append(axes(self.figure.add_subplot(grid[place], **shared), size))

    def label(self, x: str, y: str, remarks: Sequence[str], keys: Sequence[Artist] = ()) -> Axes:
        """Add the titles, labels and legend. ``remarks`` are true of every panel."""
        first, count = self.axes[0], len(self.axes)
        if count == 1:
            lines = [plain(text, 75, 2) for text in (*self.titles, *remarks) if text]
            first.set_title("\n".join(lines), **TITLE)
            first.set(xlabel=plain(x), ylabel=plain(y))
            if keys:
                legend(first, handles=keys)
            return first
        side = "\n".join(label.get_text() for label in first.get_yticklabels())
        room = 108 - max(4, *map(len, side.split("\n")))  # characters, beside the y axis's labels
        for index, (ax, title) in enumerate(zip(self.axes, self.titles, strict=True)):
            lines = [plain(line, room // self.columns - 2, 3) for line in title.split("\n")]
            ax.set_title("\n".join(lines), **{**TITLE, "fontsize": 9 - self.columns // 2})
            ax.tick_params(
                labelsize=8,
                labelleft="y" not in self.share or index % self.columns == 0,
                labelbottom="x" not in self.share or index + self.columns >= count,
            )
        # The remarks go under the x label: the legend has the top of the figure.
        below = [plain(x), plain(". ".join(filter(None, remarks)), 100)]
        self.figure.supxlabel("\n".join(filter(None, below)), fontsize=9)
        self.figure.supylabel(plain(y), fontsize=9)
        if keys:
            widest = max(len(line) for key in keys for line in str(key.get_label()).split("\n"))
            columns = max(1, 105 // (widest + 9))
            self.figure.legend(
                handles=keys, loc="outside upper center", ncols=columns, frameon=False,
                fontsize=9, handlelength=3,
            )  # fmt: skip
        return first
