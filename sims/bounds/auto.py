"""The recommended interval from the data alone."""

import numpy as np

from ...generators.checks import Floats, InputError
from .. import estimators
from ..summary import Summary
from .asymptotic import SHORT_MEMORY
from .critical import critical_values
from .declaration import declare
from .ends import ROUNDING, Ends


@declare("asymptotic", SHORT_MEMORY, equal_tails=True)
def auto(summary: Summary, delta: float, bounded: bool) -> Ends:
    """A t interval that allows for every shape of memory, short or long, that fits the path.

    It takes Wilson's score form if the data is ``bounded``, which declares the range [0, 1].
    A path that is constant, or worth under six independent rows by Geyer's count, cannot be told
    from one with endless memory, and gets the whole range.

    >>> auto(Summary(np.zeros((1, 250))), 0.05, bounded=True)
    (array([0.]), array([1.]))
    """
    count = estimators.n_eff(summary, estimators.auto_tau(summary))
    reach = critical_values(delta, estimators.auto_cosines(summary)) / np.sqrt(count)
    low, high = _score(summary, reach) if bounded else _skewed(summary, reach)
    least, most = (0.0, 1.0) if bounded else (-np.inf, np.inf)
    enough = estimators.n_eff(summary, estimators.geyer_tau(summary)) >= estimators.LEAST_N_EFF
    return np.where(enough, low, least), np.where(enough, high, most)


def _score(summary: Summary, reach: Floats) -> Ends:
    """The risks r within ``reach`` standard deviations, if the variance scales as r (1 - r).

    A path with two values is a coin whatever they are, so there they take the place of 0 and 1.
    """
    least, most = summary.moments.least, summary.moments.most
    if least.min() < -ROUNDING or most.max() > 1 + ROUNDING:
        raise InputError("auto met values outside [0, 1]. Rescale them, or set bounded to false")
    own = np.where(most > least, most - least, 1.0)
    share = (summary.mean - least) / own
    is_coin = (summary.sd / own) ** 2 > share * (1 - share) * (1 - 1e-9)
    start, span = np.where(is_coin, least, 0.0), np.where(is_coin, own, 1.0)
    mean, half_width = (summary.mean - start) / span, reach * summary.sd / span
    pull = half_width * (half_width / np.maximum(mean * (1 - mean), np.finfo(float).tiny))
    centre, half = (mean + pull / 2) / (1 + pull), np.hypot(half_width, pull / 2) / (1 + pull)
    return start + span * (centre - half), start + span * (centre + half)


def _skewed(summary: Summary, reach: Floats) -> Ends:
    """``reach`` standard deviations each way, and up to twice that on the side of the long tail.

    That end is the score form's to first order, with the variance's slope read from the skewness.
    The other end is not drawn in, because one outlier can fake a skewness.
    """
    lean = reach * estimators.skewness(summary) / 2
    far = np.minimum(np.sqrt(1 + lean**2) + abs(lean), 2)
    below, above = np.where(lean < 0, far, 1), np.where(lean > 0, far, 1)
    return summary.mean - below * reach * summary.sd, summary.mean + above * reach * summary.sd
