"""Comparing bounds on their kept intervals: power, and paired differences."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from ...generators.checks import Floats, InputError, array, listed, unknown
from ...sims.bounds.ends import half_widths
from ...sims.bounds.facts import Side
from ...sims.engine.power import adjusted_power, rejections
from ..results.access import Result, saved_study, whole_grid
from ..results.layout import DIMS

MAX_SHIFTS = 1000

_LONG_NAMES = {
    "shift": "distance of the false value from the truth",
    "power": "share of intervals that leave out the truth plus the shift",
    "power_se": "standard error of power",
    "adjusted_power": "power once the intervals are scaled to miss exactly delta of the time",
    "coverage": "coverage of the first bound minus that of the second",
    "coverage_se": "standard error of that difference",
    "half_width": "the same for the mean half-width, where both intervals are finite",
    "half_width_se": "standard error of that difference",
    "reps": "replicates that both bounds were scored on",
}


class Intervals(NamedTuple):
    """The replicates of one bound in one cell."""

    low: Floats
    high: Floats
    estimate: Floats
    truth: Floats


def with_intervals(result: Result) -> xr.Dataset:
    """A whole grid that has its replicates."""
    dataset = whole_grid(result)
    if not {"low", "high", "estimate"} <= set(dataset.variables) or "replicate" not in dataset.dims:
        raise InputError("this needs every replicate's interval. Run the study with keep=True")
    if not dataset.sizes["replicate"]:
        raise InputError("this result has no replicates. It needs reps, and a bound that applies")
    return dataset


def intervals_of(dataset: xr.Dataset) -> Iterator[tuple[tuple[int, ...], Intervals]]:
    """Each place in the grid that has replicates, and their intervals."""
    truth = dataset.risk.variable.set_dims(dataset.low.sizes).values
    if "replicate_truth" in dataset:
        truth = np.where(dataset.replicate_truth.isnull(), truth, dataset.replicate_truth)
    arrays = [*(dataset[name].values for name in ("low", "high", "estimate")), truth]
    for place, reps in np.ndenumerate(dataset.reps.values):
        if (scored := dataset.replicate.values < reps).any():
            yield place, Intervals(*(array[place][scored] for array in arrays))


def _like(
    result: Result, dataset: xr.Dataset, variables: dict[str, Any], **more: Any
) -> xr.Dataset:
    """``variables`` with the coordinates of ``dataset``, less the dimensions that ``sel`` took."""
    found = xr.Dataset(variables, more, dataset.attrs)
    for name, variable in found.variables.items():
        variable.attrs["long_name"] = _LONG_NAMES[str(name)]
    kept = {k: c.variable for k, c in dataset.coords.items() if set(c.dims) <= set(found.dims)}
    given = result.dims if isinstance(result, xr.Dataset) else DIMS
    return found.assign_coords(kept).squeeze(
        [d for d in DIMS if d in found.dims and d not in given]
    )


def power(result: Result, shifts: float | Sequence[float]) -> xr.Dataset:
    """Find how often each bound's interval leaves out a false value.

    A bound that is too narrow gains power unfairly. So the adjusted power first scales a bound's
    intervals about their estimates, until they miss the truth exactly delta of the time.

    Parameters
    ----------
    result : xarray.Dataset, str or path-like
        The result of a study that was run with ``keep=True``, a selection from one, or its file.
    shifts : float or sequence of float
        The false values are the truth plus each of these. There may be 1,000.

    Returns
    -------
    xarray.Dataset
        It has ``power``, its standard error ``power_se``, and ``adjusted_power``, on the result's
        dimensions and ``shift``. The last is NaN under repeated looks, or if too few misses are
        expected to find the scale.

    Examples
    --------
    >>> import mixcover as mc
    >>> result = mc.coverage(mc.Values(mc.AR(0.5)), "normal", n=300, keep=True, exact=False)
    >>> found = mc.power(result, [0, 0.3]).squeeze()
    >>> found.power.values.round(1), found.adjusted_power.values.round(2)[0].item()
    (array([0.3, 1. ]), 0.05)
    """
    dataset, shifts = with_intervals(result), listed(shifts)
    if len(shifts) > MAX_SHIFTS:
        raise InputError(f"{len(shifts):,} shifts are over the limit of {MAX_SHIFTS:,}")
    steps, one_look = array("shifts", shifts), "looks" not in saved_study(dataset)
    plain, error, adjusted = np.full((3, *dataset.reps.shape, len(steps)), np.nan)
    for place, (low, high, estimate, truth) in intervals_of(dataset):
        plain[place] = [rejections(low, high, estimate, truth + step).mean() for step in steps]
        error[place] = np.sqrt(plain[place] * (1 - plain[place]) / len(low))
        if one_look:
            delta = dataset.delta.values[place[2]]
            adjusted[place] = adjusted_power(low, high, estimate, truth, steps, delta)
    named = {"power": plain, "power_se": error, "adjusted_power": adjusted}
    return _like(result, dataset, {k: ((*DIMS, "shift"), v) for k, v in named.items()}, shift=steps)


def contrast(result: Result, first: str, second: str) -> xr.Dataset:
    """Compare two bounds replicate by replicate, in coverage and in width.

    Both bounds saw the same paths, so a difference is usually known better than their own
    simulation errors suggest.

    Parameters
    ----------
    result : xarray.Dataset, str or path-like
        The result of a study that was run with ``keep=True``, a selection from one, or its file.
    first, second : str
        Two names along the result's ``bound``. The differences are first minus second.

    Returns
    -------
    xarray.Dataset
        It has the differences ``coverage`` and ``half_width``, their standard errors
        ``coverage_se`` and ``half_width_se``, and ``reps``, on the result's other dimensions.

    Examples
    --------
    >>> import mixcover as mc
    >>> values = mc.Values(mc.AR(0.5))
    >>> result = mc.coverage(values, ["ewc", "normal"], n=300, keep=True, exact=False)
    >>> mc.contrast(result, "ewc", "normal").coverage.round(1).item()
    0.2
    """
    dataset = with_intervals(result)
    known, side = dataset.bound.values.tolist(), saved_study(dataset).get("side", "both")
    for name in (name for name in (first, second) if name not in known):
        raise unknown("bound", name, known)
    pair = dict(intervals_of(dataset.sel(bound=[first, second])))
    found = np.full((5, *dataset.reps.shape[:3]), np.nan)
    for place in np.ndindex(found.shape[1:]):
        if (*place, 0) in pair and (*place, 1) in pair:
            mine, theirs = (_covered_and_widths(pair[*place, which], side) for which in (0, 1))
            count = min(mine.shape[1], theirs.shape[1])
            with np.errstate(invalid="ignore"):
                covered, widths = mine[:, :count] - theirs[:, :count]
            figures = *_mean_and_error(covered), *_mean_and_error(widths), count
            np.moveaxis(found, 0, -1)[place] = figures
    names = "coverage", "coverage_se", "half_width", "half_width_se", "reps"
    variables = {name: (DIMS[:3], values) for name, values in zip(names, found, strict=True)}
    return _like(result, dataset, variables).assign_attrs(first=first, second=second)


def _covered_and_widths(intervals: Intervals, side: Side) -> Floats:
    low, high, estimate, _ = intervals
    covered = ~(rejections(*intervals) | np.isnan(low) | np.isnan(high))
    return np.array([covered, half_widths((low, high), estimate, side)])


def _mean_and_error(values: Floats) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    if len(finite) < 2:
        return math.nan, math.nan
    return float(finite.mean()), float(finite.std(ddof=1) / math.sqrt(len(finite)))
