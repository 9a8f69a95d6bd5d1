"""Power curves."""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from ....generators.checks import InputError
from ...output.style import MOST_SERIES, plain, series
from ...results.access import Result, saved_study
from ...results.layout import DIMS
from ..comparison import intervals_of, power, with_intervals
from .marks import Marks, draw_level, draw_series, legend_keys
from .panels import MOST_PANELS, Panels, left_out, spread

_POINTS, _REACH = 41, 5  # by default, shifts go so many standard deviations of the estimate


def plot_power(
    result: Result,
    shifts: Sequence[float] | None = None,
    *,
    adjusted: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw each bound's power against the shift, with a panel for each process, n and delta.

    Parameters
    ----------
    result : xarray.Dataset, str or path-like
        The result of a study that was run with ``keep=True``, a selection from one, or its file.
    shifts : sequence of float, optional
        The distances of the false values from the truth. By default they suit the spread of each
        panel's estimates.
    adjusted : bool, default True
        Whether to draw the size-adjusted power, as ``power`` defines it.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made. Several panels need a figure to themselves.

    Returns
    -------
    matplotlib.axes.Axes
        The first panel. ``ax.figure.axes`` has them all.

    Examples
    --------
    >>> import mixcover as mc
    >>> result = mc.coverage(mc.Values(mc.AR(0.5)), "ewc", n=100, reps=500, keep=True)
    >>> mc.plot_power(result).get_ylabel()
    'size-adjusted power'
    """
    dataset = with_intervals(result)
    cells = np.argwhere(dataset.reps.any("bound").values)
    if not len(cells):
        raise InputError("this result has no intervals to draw")
    shown = [
        dataset.isel(dict(zip(DIMS, cells[at][:, None], strict=False)))
        for at in spread(len(cells), MOST_PANELS)
    ]
    bounds = np.flatnonzero(dataset.reps.any(DIMS[:3]))
    styles = {dataset.bound.values[b]: series(at) for at, b in enumerate(bounds[:MOST_SERIES])}
    varying = [dim for dim in DIMS[:3] if dataset.sizes[dim] > 1]
    panels = Panels(
        ax,
        [_said(cell, varying) for cell in shown],
        share="y" if shifts is None else "xy",
        height=1.9,
    )
    name, drawn = "adjusted_power" if adjusted else "power", []
    for panel, cell in zip(panels.axes, shown, strict=True):
        found = power(cell, _usual_shifts(cell) if shifts is None else shifts).sortby("shift")
        x, curves = found["shift"].values, found[name][0, 0, 0]
        for bound, style in styles.items():
            drawn.append(marks := Marks.of(curves.sel(bound=bound), level=cell.delta.item()))
            style = {**style, "label": plain(bound, 30), "markersize": 3}
            draw_series(panel, x, marks, style, joined=True, sideways=False)
        draw_level(panel, x, marks.level, joined=True, sideways=False)
        panel.set_ylim(0, 1.03)
    omitted = [(len(shown), len(cells), "cells"), (len(styles), len(bounds), "bounds")]
    remarks = [_said(shown[0], [dim for dim in DIMS[:3] if dim not in varying]), left_out(omitted)]
    quantity = "size-adjusted power" if adjusted else "power"
    return panels.label(
        "shift from the truth", quantity, remarks, legend_keys(styles, drawn, "delta")
    )


def _said(cell: xr.Dataset, dimensions: list[str]) -> str:
    forms = {"process": "{}", "n": "n = {:,}", "delta": "delta = {:g}"}
    return ", ".join(forms[dim].format(cell[dim].item()) for dim in dimensions)


def _usual_shifts(cell: xr.Dataset) -> list[float]:
    """On the sides where the claim can be false."""
    errors = np.concatenate([each.estimate - each.truth for _, each in intervals_of(cell)])
    errors = np.abs(errors[np.isfinite(errors)])
    reach = _REACH * (float(np.quantile(errors, 0.683)) if len(errors) else 0) or 1.0
    side = saved_study(cell).get("side", "both")
    ends = 0 if side == "upper" else -reach, 0 if side == "lower" else reach
    return list(np.linspace(*ends, _POINTS))
