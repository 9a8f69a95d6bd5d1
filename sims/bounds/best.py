"""The narrowest theorem that the facts allow."""

from dataclasses import replace

from .basic import spectral_hoeffding, windowed_hoeffding
from .blocking import thinned
from .facts import Beta
from .failure import NotApplicableError
from .moment import moment
from .protocol import Width, declare


@declare("theorem", "that of the chosen bound")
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
    (0.0973, 'moment')
    """
    share = delta / candidates
    widths = {}
    if window is not None:
        widths["naive" if window == 1 else "window"] = Width(windowed_hoeffding(n, share, window))
    if spectral is not None:
        widths["spectral"] = Width(spectral_hoeffding(n, share, spectral))
    if beta is not None:
        widths["moment"] = Width(moment(n, share, beta))
        widths["thinned"] = thinned(n, delta, beta, candidates=candidates)
    if not widths:
        raise NotApplicableError("needs beta, window or spectral")
    chosen = min(widths, key=lambda name: widths[name].half_width)
    return replace(widths[chosen], details={"chosen": chosen, **widths[chosen].details})
