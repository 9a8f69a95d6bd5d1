"""How one series is drawn, so that no point claims more than is known of it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.path import Path
from matplotlib.transforms import Affine2D

from ...output.style import INK, REFERENCE, plain

_MOST_MARKERS = 16
_ARROW = Path([(0, 0), (0, -1), (-0.3, -0.6), (0, -1), (0.3, -0.6)], [1, 2, 2, 1, 2])
_CAP: dict[str, Any] = {"linestyle": "", "markersize": 17, "fillstyle": "none", "clip_on": False}


class Marks(NamedTuple):
    """Arrays of one shape. A value that is NaN is not drawn."""

    value: Any
    level: Any
    """What the value is compared with."""
    low: Any = np.nan
    high: Any = np.nan
    vacuous: Any = False
    at_most: Any = False
    """Whether the value is only an upper limit."""

    @classmethod
    def of(cls, value: xr.DataArray, **others: Any) -> "Marks":
        """Marks on the dimensions of ``value``. Infinite values are left out."""
        parts = cls(value.where(np.isfinite(value)), **others)
        return cls._make(xr.DataArray(p).variable.set_dims(value.sizes).values for p in parts)


def draw_series(
    ax: Axes, x: Any, marks: Marks, style: Mapping[str, Any], *, joined: bool, sideways: bool
) -> None:
    """A line with its band; or, where nothing lies between the points, points with their bars."""
    colour, turn = style["color"], -1 if sideways else 1
    known = np.where(marks.at_most, np.nan, marks.value)
    before, after = np.isnan([np.r_[np.nan, known[:-1]], np.r_[known[1:], np.nan]])
    lone = (before & after) | (not joined)
    marked = lone | (np.arange(len(x)) % -(-len(x) // _MOST_MARKERS) == 0)
    line = {**style, "markevery": marked.tolist(), **({} if joined else {"linestyle": ""})}
    ax.plot(*(x, known)[::turn], **line)

    limited = np.isfinite(marks.low + marks.high + known)
    if (limited & ~lone).any():
        ax.fill_between(x, marks.low, marks.high, limited, color=colour, alpha=0.25, linewidth=0)
    if (bars := limited & lone).any():
        (ax.hlines if sideways else ax.vlines)(x[bars], marks.low[bars], marks.high[bars], colour)

    point = {**style, "linestyle": "", "label": "_"}
    if (capped := marks.at_most & np.isfinite(marks.value)).any():
        where = (x[capped], marks.value[capped])[::turn]
        arrow = _ARROW.transformed(Affine2D().rotate_deg(-90 * sideways))
        ax.plot(*where, **{**point, **_CAP, "marker": arrow, "label": "_at most"})
        ax.plot(*where, **point)
    if (hollow := marks.vacuous & (marked | capped)).any():
        where = (x[hollow], marks.value[hollow])[::turn]
        ax.plot(*where, **{**point, "markerfacecolor": "white", "label": "_vacuous"})


def draw_level(ax: Axes, x: Any, level: Any, *, joined: bool, sideways: bool) -> None:
    """The nominal value or the truth: a rule if it is constant, else a line or ticks."""
    style = {**REFERENCE, "label": "_level"}
    if np.isnan(level).all():
        return
    if (level == level[0]).all() and (len(level) > 1 or not joined or sideways):
        (ax.axvline if sideways else ax.axhline)(level[0], **style)
    elif joined and len(level) > 1:
        ax.plot(x, level, **style)
    else:
        style |= {"linestyle": "", "marker": "|" if sideways else "_", "markersize": 18}
        ax.plot(*(x, level)[:: -1 if sideways else 1], **style)


def legend_keys(
    styles: Mapping[str, Mapping[str, Any]], drawn: Sequence[Marks], level_name: str
) -> list[Artist]:
    """A key for each series, and for each other sign that was used."""
    keys = [Line2D([], [], label=plain(name, 30), **style) for name, style in styles.items()]
    if any(np.isfinite(marks.level).any() for marks in drawn):
        keys.append(Line2D([], [], label=level_name, **REFERENCE))
    if any((marks.vacuous & np.isfinite(marks.value)).any() for marks in drawn):
        hollow: dict[str, Any] = {"marker": "o", "markersize": 4.5, "fillstyle": "none"}
        keys.append(Line2D([], [], label="vacuous", color=INK, linestyle="", **hollow))
    if any((marks.at_most & np.isfinite(marks.value)).any() for marks in drawn):
        keys.append(Line2D([], [], label="at most", color=INK, marker=_ARROW, **_CAP))
    return list(keys)
