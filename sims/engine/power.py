"""How often kept intervals leave out a false value: as they are, and at an exact size."""

import math
from typing import Any

import numpy as np

from ...generators.checks import Floats
from ..bounds.ends import missed
from .tally import LEAST_EXPECTED_MISSES

_TIED = 1e-9  # scales that differ by less are one scale


def rejections(low: Floats, high: Floats, estimate: Floats, value: Floats) -> Any:
    """Whether each interval leaves out its ``value``. An undefined one leaves out nothing."""
    return missed(low, high, value, estimate) & ~(np.isnan(low) | np.isnan(high))


def _scales(low: Floats, high: Floats, estimate: Floats, value: Floats) -> Floats:
    """By how much each interval must be scaled about its estimate to reach its ``value``."""
    reach = np.maximum(np.where(value < estimate, estimate - low, high - estimate), 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.nan_to_num(np.abs(value - estimate) / reach, posinf=np.inf)


def adjusted_power(
    low: Floats, high: Floats, estimate: Floats, truth: Floats, shifts: Floats, delta: float
) -> Floats:
    """The power at each shift, once one scale has made the size exactly delta.

    Where many replicates tie at that scale, as with 0/1 losses, a tie rejects with the chance that
    makes the size exact. It is NaN if no scale will do, or too few misses are expected to find one.
    """
    needed, allowed = np.sort(_scales(low, high, estimate, truth)), delta * len(low) * (1 + 1e-12)
    if allowed < LEAST_EXPECTED_MISSES or not 0 < (scale := needed[-1 - int(allowed)]) < math.inf:
        return np.full(len(shifts), np.nan)

    def shares(scales: Floats) -> tuple[float, float]:
        beyond = float(np.mean(scales > scale * (1 + _TIED)))
        return beyond, float(np.mean(scales >= scale * (1 - _TIED))) - beyond

    beyond, tied = shares(needed)
    found = np.array([shares(_scales(low, high, estimate, truth + shift)) for shift in shifts])
    return np.asarray(found @ [1, max(delta - beyond, 0) / tied])
