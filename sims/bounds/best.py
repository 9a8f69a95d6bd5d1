"""The narrowest theorem that the facts allow."""

from dataclasses import replace

from .basic import MARKOV, WINDOWED, spectral_hoeffding, windowed_hoeffding
from .binomial import LEAST_GAIN, binomial_width, windowed_binomial
from .blocking import MIXING, thinned
from .declaration import declare
from .ends import Width
from .facts import Beta
from .failure import NotApplicableError
from .moment import moment

_LEAST_FOR_THINNING = 1.01
"""Under a window, thinning gains only by rounding n / window up. That is seldom worth the rows."""


@declare("theorem", "stationary, with the given beta, window or spectral")
def best(
    n: int,
    delta: float,
    beta: Beta | None = None,
    window: int | None = None,
    spectral: float | None = None,
    candidates: int = 1,
) -> Width:
    """The narrowest theorem about the risk whose width does not depend on the data.

    The choice is made before any data is seen, so it costs nothing. ``blocking`` never wins:
    thinning at twice its block length keeps as many pieces, for no larger a surcharge.

    >>> width = best(2000, 0.05, beta=lambda a: 0.7**a)
    >>> round(width.half_width, 4), width.details["chosen"]
    (0.0866, 'moment')
    """
    share = delta / candidates
    widths, by_window = {}, "naive" if window == 1 else "window"
    if window is not None:
        widths[by_window] = Width(windowed_hoeffding(n, share, window), assumption=WINDOWED)
    if spectral is not None:
        widths["spectral"] = Width(spectral_hoeffding(n, share, spectral), assumption=MARKOV)
    if beta is not None:
        widths["moment"] = Width(moment(n, share, beta), assumption=MIXING)
        kept = thinned(n, delta, beta, candidates=candidates)
        widths["thinned"] = replace(kept, assumption=MIXING)
    if not widths:
        raise NotApplicableError("needs beta, window or spectral")

    def may_win(plain: Width) -> bool:
        """The binomial form loads SciPy, so it is worked out only where it has a chance."""
        least = min(1, *(width.half_width for width in widths.values()))
        return LEAST_GAIN * plain.half_width < least

    if window is not None and may_win(widths[by_window]):
        sharper = windowed_binomial(n, share, window)
        widths[f"{by_window}, binomial"] = Width(sharper, assumption=WINDOWED)
    if beta is not None and may_win(kept := widths["thinned"]):
        sharper = binomial_width(kept.details["blocks"], kept.details["budget"] / candidates)
        widths["thinned, binomial"] = replace(kept, half_width=sharper)

    def cost(name: str) -> float:
        drops_rows = window is not None and widths[name].rows is not None
        return widths[name].half_width * (_LEAST_FOR_THINNING if drops_rows else 1)

    chosen = min(widths, key=cost)
    return replace(widths[chosen], details={"chosen": chosen, **widths[chosen].details})
