"""One quantity of a result against one coordinate, in as many panels as the rest need."""

import functools
import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import ticker
from matplotlib.axes import Axes

from ....generators.checks import InputError, unknown
from ...output.style import MOST_SERIES, logarithmic, plain, series, short
from ...results.access import miss_ratio
from .lines import Slice, joined_processes
from .marks import Marks, draw_level, draw_series, legend_keys
from .panels import MOST_PANELS, Panels, left_out, spread

MOST_POINTS = 120
MOST_NAMES = 20
_FEW = 8  # so many processes are best listed by name
_AXIS_LABELS = {"tau": "tau (autocorrelation time of the loss)", "process": "", "bound": ""}
_NOUNS = ("processes", "sizes", "deltas")


def along_process(dataset: xr.Dataset) -> list[str]:
    """The numbers that describe each process: swept parameters, assumed facts, tau and risk."""
    coordinates = dataset.coords.items()
    return [str(k) for k, c in coordinates if c.dims == ("process",) and c.dtype.kind in "iuf"]


def dependence(dataset: xr.Dataset) -> str:
    """What best orders the processes: a parameter that all have, else tau, else their names."""
    finite = [name for name in along_process(dataset) if np.isfinite(dataset[name]).all()]
    steps = {name: len(np.unique(dataset[name])) for name in finite}
    parameters = [name for name in finite if dataset[name].attrs.get("role") == "parameter"]
    if swept := [name for name in parameters if steps[name] > 1]:
        return max(swept, key=steps.__getitem__)
    return "tau" if dataset.sizes["process"] > _FEW and steps.get("tau", 0) > 1 else "process"


@dataclass(frozen=True)
class Chart:
    """``marks`` lie on ``(process, n, delta, across)``, with a series for each of ``across``."""

    dataset: xr.Dataset
    marks: Marks
    quantity: str
    level_name: str
    against: str | None = None
    across: str = "bound"
    groups: list[list[int]] | None = None
    """The series that share a scale. By default all do."""
    floor: float | None = None
    """Where a logarithmic scale of values starts. 0 fits it to the data; None is linear."""

    @functools.cached_property
    def _present(self) -> list[list[int]]:
        """The positions along each dimension that have something to draw."""
        finite = np.isfinite(self.marks.value)
        return [np.unique(places).tolist() for places in finite.nonzero()]

    @property
    def is_empty(self) -> bool:
        return not self._present[0]

    @functools.cached_property
    def x_name(self) -> str:
        choices = ["n", "process", *along_process(self.dataset)]
        choices += ["delta", "bound"] if self.across == "bound" else []
        if self.against is not None:
            if self.against not in choices:
                raise unknown("coordinate to draw against", self.against, choices)
            return self.against
        if len(self._present[0]) > 1:
            return dependence(self.dataset.isel(process=self._present[0]))
        if len(self._present[1]) > 1:
            return "n"
        return "bound" if self.across == "bound" else "process"

    @functools.cached_property
    def _x_axis(self) -> int:
        return {"n": 1, "delta": 2, "bound": 3}.get(self.x_name, 0)

    @property
    def _named(self) -> bool:
        """Whether x is a list of names. They run down the side, and the values across."""
        return self.x_name in ("process", "bound")

    def _slices(self, axis: int) -> list[Slice]:
        """The ways in which panels differ along one dimension."""
        places, x = self._present[axis], self.dataset[self.x_name].values
        name = ("process", "n", "delta", self.across)[axis]
        values = self.dataset[name].values
        if axis == self._x_axis:
            if self._named:
                return [Slice(places, "", joined=False)]
            if axis:
                return [Slice(sorted(places, key=x.__getitem__), "")]
            present = np.isin(np.arange(len(x)), places)
            return joined_processes(self.dataset, np.where(present, x, np.nan))
        if axis == 3:
            groups = [[p for p in group if p in places] for group in self.groups or [places]]
            if sum(len(group) for group in groups if len(group) > 1) > MOST_SERIES:
                groups = [[place] for place in places]
            return [Slice(g, str(values[g[0]]) if len(g) == 1 else "") for g in groups if g]
        text = ("{}", "n = {:,}", "delta = {:g}" if self.across == "bound" else "")[axis]
        return [Slice([place], text.format(values[place])) for place in places]

    def _chosen(self) -> tuple[list[list[Slice]], str]:
        """The slices that fit. They keep the worst process, the largest n and the usual delta."""
        ratio = miss_ratio(self.dataset).fillna(-1).max(["n", "delta", "bound"]).values
        merits = (ratio, self.dataset.n.values, -abs(np.log(self.dataset.delta.values / 0.05)))
        chosen, counts, room = {}, [], MOST_PANELS
        for axis in (3, 0, 1, 2):
            slices = self._slices(axis)
            merit = merits[axis] if axis < 3 else np.zeros(self.marks.value.shape[3])
            keep = int(np.argmax([merit[each.places].max() for each in slices] or [0]))
            # Deltas repeat one picture, so they get only the room that a small figure has left.
            fit = max(1, room // 2) if axis == 2 else room
            most = MOST_NAMES if self._named else MOST_POINTS
            chosen[axis] = [
                each._replace(places=[each.places[i] for i in kept])
                for each in map(slices.__getitem__, spread(len(slices), fit, keep))
                for kept in [spread(len(each.places), most, int(merit[each.places].argmax()))]
            ]
            if not chosen[axis]:
                raise InputError(f"no process with a result to draw has a value of {self.x_name}")
            room //= len(chosen[axis])
            shown = sum(len(each.places) for each in chosen[axis])
            counts.append((shown, len(self._present[axis]), (*_NOUNS, f"{self.across}s")[axis]))
        return [chosen[axis] for axis in range(4)], left_out(counts)

    def draw(self, ax: Axes | None = None) -> Axes:
        if self.is_empty:
            raise InputError(f"this result has no {self.quantity} to draw")
        chosen, omitted = self._chosen()
        varying = [axis for axis in (2, 1, 0, 3) if len(chosen[axis]) > 1]
        common = "; ".join(each[0].title for each in chosen if len(each) == 1 and each[0].title)
        order = [axis for axis in range(4) if axis not in varying] + varying
        cells = [
            [parts[order.index(axis)] for axis in range(4)]
            for parts in itertools.product(*(chosen[axis] for axis in order))
        ]
        titles = [_title(cell, varying) for cell in cells]
        lines = [] if self._x_axis == 3 else [s.places for s in chosen[3] if len(s.places) > 1]
        styles = {place: series(i) for i, place in enumerate(itertools.chain(*lines))}

        columns = len(chosen[varying[-1]]) if len(varying) > 1 else 0
        columns, height = (columns if 1 < columns < 5 else 0), 1.25 + 0.15 * len(varying)
        if self._named:
            names = len(chosen[self._x_axis][0].places)
            wordy = max(len(line) for title in titles for line in title.split("\n")) > 20
            columns = 2 if wordy or columns in (2, 4) or len(cells) in (2, 4) else 3
            height = 0.4 + names * max(0.3, 0.09 * max(map(len, lines), default=0))
        share = "yx" if self._named else "xy"
        share = share[0] if self.groups and len(chosen[3]) > 1 else share
        panels = Panels(ax, titles, columns=columns, height=height, share=share)
        drawn = [self._draw_panel(*pair, styles) for pair in zip(panels.axes, cells, strict=True)]
        self._scale(panels.axes, chosen[self._x_axis])
        names_of = self.dataset[self.across].values
        dashes = {} if any(each.joined for each in chosen[self._x_axis]) else {"linestyle": ""}
        named = {names_of[place]: style | dashes for place, style in styles.items()}
        keys = legend_keys(named, drawn, self.level_name)
        labels = _AXIS_LABELS.get(self.x_name, self.x_name.replace("_", " ")), self.quantity
        x, y = labels[::-1] if self._named else labels
        return panels.label(x, y, [common, omitted], keys)

    def _draw_panel(self, ax: Axes, cell: list[Slice], styles: dict[int, Any]) -> Marks:
        places, _, joined = cell[self._x_axis]
        grid = np.ix_(*(each.places for each in cell))
        marks = Marks._make(array[grid].reshape(len(places), -1) for array in self.marks)
        x = np.arange(len(places)) if self._named else self.dataset[self.x_name].values[places]
        count = marks.value.shape[1]
        draw_level(ax, x, marks.level[:, 0], joined=joined, sideways=self._named)
        for column, place in enumerate(cell[3].places[:count]):
            apart = 0.7 * ((column + 0.5) / count - 0.5) if self._named else 0
            name = self.quantity if self._x_axis == 3 else self.dataset[self.across].values[place]
            own = Marks._make(array[:, column] for array in marks)
            style = {**styles.get(place, series(len(styles) or 1)), "label": plain(name, 30)}
            draw_series(ax, x + apart, own, style, joined=joined, sideways=self._named)
        return marks

    def _scale(self, panels: list[Axes], slices: list[Slice]) -> None:
        places = [place for each in slices for place in each.places]
        first, x = panels[0], self.dataset[self.x_name].values[places]
        crowded = not self._named and 4 * np.median(x) < x.max()  # at the low end
        if self._named:
            first.set_yticks(range(len(x)), [plain(name, 36, 2) for name in x])
            first.set_ylim(len(x) - 0.5, -0.5)
            for ax, edge in itertools.product(panels, np.arange(0.5, len(x) - 1)):
                ax.axhline(edge, color="#dddddd", linewidth=0.5, zorder=0)
        elif self._x_axis or (crowded and x.min() > 0):
            logarithmic(first.xaxis)
            if self._x_axis and len(x) < 4 and (np.diff(np.log(x)) > np.ptp(np.log(x)) / 4).all():
                first.set_xticks(x)
        elif crowded and x.min() == 0 and x.max() >= 50:
            first.set_xscale("symlog", linthresh=1, linscale=0.5)
            first.xaxis.set_major_formatter(lambda value, _: short(value))
        elif (x % 1 == 0).all():
            first.xaxis.set_major_locator(ticker.MaxNLocator("auto", steps=[1, 2, 5], integer=True))
        for ax in panels:
            values = ax.xaxis if self._named else ax.yaxis
            if self.floor is None:
                values.set_major_formatter(ticker.ScalarFormatter(useOffset=False))
            elif ax is first:
                if self.floor:
                    ax.set(**{"xlim" if self._named else "ylim": (self.floor, 1.5)})
                logarithmic(values, 4 if self._named else 7)


def _title(cell: list[Slice], varying: list[int]) -> str:
    """What sets a panel apart: its process, its series and the rest, each on a line."""
    process, size, delta, name = (cell[axis].title if axis in varying else "" for axis in range(4))
    return "\n".join(filter(None, [process, name, ", ".join(filter(None, [size, delta]))]))
