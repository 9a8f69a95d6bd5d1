"""The recommended interval from the data alone."""

import numpy as np

from ...generators.checks import InputError
from .. import estimators
from ..bound import ROUNDING, Interval, declare
from ..summary import Summary
from .asymptotic import SHORT_MEMORY, critical_value


@declare("asymptotic", SHORT_MEMORY)
def auto(summary: Summary, delta: float, bounded: bool = True) -> Interval:
    """A t interval from a few cosines, in Wilson's score form if the data is ``bounded`` to [0, 1].

    A constant path says nothing of its memory, and gets the whole range.
    """
    if not isinstance(bounded, bool | np.bool_):
        raise InputError(f"bounded must be true or false, not {bounded!r}")
    if bounded and (summary.losses.min() < -ROUNDING or summary.losses.max() > 1 + ROUNDING):
        raise InputError("auto met values outside [0, 1]. Rescale them, or set bounded to false")
    degrees, each = np.unique(estimators.auto_cosines(summary), return_inverse=True)
    count = estimators.n_eff(summary, estimators.auto_tau(summary))
    mean, varies = summary.mean, summary.sd > 0
    reach = critical_value(delta, degrees)[each] * summary.sd / np.sqrt(count)
    if not bounded:
        reach = np.where(varies, reach, np.inf)
        return mean - reach, mean + reach
    with np.errstate(divide="ignore", invalid="ignore"):
        pull = reach**2 / (mean * (1 - mean))
    centre, half = (mean + pull / 2) / (1 + pull), np.hypot(reach, pull / 2) / (1 + pull)
    return np.where(varies, centre - half, 0.0), np.where(varies, centre + half, 1.0)
