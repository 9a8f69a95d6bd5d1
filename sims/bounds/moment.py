"""Markov's inequality on the even moments of the sum, from beta alone."""

import math

from .blocking import MIXING
from .declaration import declare
from .even_moments import cell_widths, group_weights
from .facts import Beta


@declare("theorem", MIXING)
def moment(n: int, delta: float, beta: Beta) -> float:
    """The least (M_p / delta)^(1/p) / n over even p up to 32, at the worst risk.

    M_p bounds the p-th moment of the centred sum.

    >>> import numpy as np
    >>> round(moment(2000, 0.05, lambda a: np.exp(-0.35 * a)), 6)
    0.087376
    """
    if delta <= 0:
        return math.inf
    return float(cell_widths(n, delta, group_weights(n, beta)).max())
