"""What a bound returns, and how its two ends are read and scored."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...generators.checks import Floats
from ...generators.estimand import RISK, Estimand
from .facts import Side

Ends = tuple[Floats, Floats]

ROUNDING = 1e-12
"""The relative difference that float rounding may explain."""


@dataclass(frozen=True)
class Width:
    """An interval of fixed half-width around the mean of some rows, for a bound to return.

    Parameters
    ----------
    half_width : float
        The half-width. An infinite one says nothing.
    rows : range, optional
        The rows that are averaged. By default all are.
    details : dict, optional
        Figures to show beside it, such as ``{"block_length": 25}``.
    assumption : str, default ""
        What it rests on, if that is more exact than what the bound declares.

    Examples
    --------
    >>> import mixcover as mc
    >>> import math
    >>> def every_window(n, delta, window):
    ...     rows = range(0, n, window)
    ...     return mc.Width(math.sqrt(math.log(2 / delta) / (2 * len(rows))), rows)
    >>> mc.calculate(1000, window=5, bounds=every_window).bounds["every_window"].rows
    200
    """

    half_width: float
    rows: range | None = None
    details: Mapping[str, Any] = field(default_factory=dict)
    assumption: str = ""

    def limits(self, mean: Floats) -> Ends:
        return mean - self.half_width, mean + self.half_width

    def __float__(self) -> float:
        return float(self.half_width)


@dataclass(frozen=True)
class Limits:
    """An interval whose ends are a function of the mean of some rows, for a bound to return.

    Parameters
    ----------
    function : callable
        It takes an array of means, and returns ``(low, high)`` as two arrays like it.
    rows : range, optional
        The rows that are averaged. By default all are.
    details : dict, optional
        Figures to show beside it.
    estimand : optional
        What the interval is for. Leave it out for the mean of losses in [0, 1].
    rising : bool, default False
        Whether neither end ever falls as the mean rises.

    Examples
    --------
    >>> import mixcover as mc
    >>> def wald(mean):
    ...     half_width = 1.96 * (mean * (1 - mean) / 100) ** 0.5
    ...     return mean - half_width, mean + half_width
    >>> round(mc.exact_law(mc.Bernoulli(0.05), 100).miss(mc.Limits(wald)), 4)
    0.1225
    """

    function: Callable[[Floats], Any]
    rows: range | None = None
    details: Mapping[str, Any] = field(default_factory=dict)
    estimand: Estimand = RISK
    rising: bool = False

    def limits(self, mean: Floats) -> Ends:
        return as_ends(self.function(mean), mean, self.estimand)


Rule = Width | Limits
"""What is left of a bound once the facts are in: a map from one mean to an interval."""


def as_ends(returned: Any, centre: Floats, estimand: Estimand) -> Ends:
    """Check what a bound returned: ``(low, high)``, or half-widths around ``centre``.

    One number for a whole batch is refused unless it is no limit at all. It would come from pooling
    the paths, as a forgotten ``axis=1`` does, and would seem to cover.
    """
    if returned is None:
        raise TypeError("it returned None, not (low, high)")
    if not isinstance(returned, tuple | list) and np.ndim(returned) != 2:
        half_widths = each_path(returned, centre, least=estimand.high - estimand.low)
        return centre - half_widths, centre + half_widths
    if len(returned) != 2:
        raise TypeError(f"it must return (low, high), not {len(returned)} things")
    low, high = returned
    return each_path(low, centre, most=estimand.low), each_path(high, centre, least=estimand.high)


def each_path(
    returned: Any, mean: Floats, least: float = math.inf, most: float = -math.inf
) -> Floats:
    """One value for each path. A single one serves only from ``least`` up, or ``most`` down."""
    values = np.asarray(returned, dtype=float)
    if values.shape != mean.shape and (values.ndim or most < values < least):
        raise TypeError(
            f"it must give one value for each path, in arrays of shape {mean.shape}, not "
            f"{values.shape}. Reduce losses with axis=1"
        )
    return np.broadcast_to(values, mean.shape)


def tolerance(estimate: Floats | float, target: Floats | float) -> Any:
    """A target this near an end of an interval is on it: rounding must not decide a tie."""
    sizes = np.asarray(ROUNDING * np.abs(estimate - target) + 1e-14 * np.abs(target))
    sizes[~np.isfinite(sizes)] = 0
    return sizes


def missed(low: Floats, high: Floats, target: Floats | float, estimate: Floats | float) -> Any:
    """Whether ``target`` lies outside each closed interval. An empty one misses everything."""
    near = tolerance(estimate, target)
    return (target < low - near) | (target > high + near)


def on_side(ends: Ends, side: Side) -> Ends:
    """The claim that is left of intervals when only one ``side`` of them is used."""
    low, high = ends
    if side == "both":
        return low, high
    return (
        (np.full_like(low, -np.inf), high) if side == "upper" else (low, np.full_like(high, np.inf))
    )


def half_widths(ends: Ends, estimate: Floats, side: Side) -> Floats:
    """On one side, a half-width is the way from the estimate to the end that is used."""
    low, high = ends
    with np.errstate(invalid="ignore"):
        reach = (
            {"upper": high - estimate, "lower": estimate - low}[side]
            if side != "both"
            else (high - low) / 2
        )
    return np.maximum(reach, 0)
