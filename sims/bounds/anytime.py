"""Half-widths that hold at all n at once, and are the same whatever the data."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...generators.checks import Floats, Integers, whole
from ..estimators.running import running_moments
from .basic import KNOWN_IN_TIME, WINDOWED
from .blocking import MIXING
from .declaration import declare
from .ends import Ends
from .even_moments import CELLS, cell_widths, group_weights, spans
from .facts import MAX_ROWS, Beta
from .failure import NotApplicableError

FIRST_KNOWN = "stationary, with the known window or else beta; or else a horizon"


def tuning(planned: int, tuned_for: int | None) -> int:
    """The number of rows near which a sequence is to be narrowest."""
    return planned if tuned_for is None else int(tuned_for)


def first_known(
    tuned_for: int | None, *forms: tuple[object, Callable[..., Any]]
) -> Callable[..., Any]:
    """Of the forms for a window, beta and a horizon, the first whose fact is known."""
    if tuned_for is not None:
        whole("tuned_for", tuned_for, 1, MAX_ROWS)
    for fact, form in forms:
        if fact is not None:
            return form
    raise NotApplicableError("needs window, beta or horizon")


def mixture_widths(looks: Any, delta: float, lag: int, tuned: int) -> Any:
    """The normal mixture's half-widths, allowing for ``lag`` - 1 further rows at their worst.

    >>> mixture_widths(np.array([500, 5000]), 0.05, 5, 5000).round(4)
    array([0.2011, 0.0488])
    """
    level = -2 * math.log(delta)
    rho = tuned / (level + math.log1p(level))
    z = looks + lag - 1 + rho
    return (np.sqrt(lag * z / 4 * (np.log(z / rho) + level)) + lag - 1) / looks


def largest_sum(n: int, delta: float, beta: Beta) -> float:
    """No centred sum of the first n rows, or fewer, exceeds this, except with probability delta.

    >>> round(largest_sum(2000, 0.05, lambda a: np.exp(-0.35 * a)), 1)
    194.4
    """
    if delta <= 0:
        return math.inf
    edges, values = spans(n, beta)
    with np.errstate(over="ignore"):
        overshoot = np.minimum(CELLS.reach[:, None], n * values / delta) @ np.diff(edges)
    return float(np.max(n * cell_widths(n, delta, group_weights(n, beta)) + overshoot))


def epoch_widths(looks: Integers, delta: float, beta: Beta, tuned: int) -> Floats:
    """Half-widths by ``largest_sum``, in epochs that each have a share of delta.

    The first ends at a quarter of ``tuned``, and each later one a quarter further on.
    """
    ends = [-(-tuned // 4)]
    while ends[-1] < looks[-1]:
        ends.append(-(-5 * ends[-1] // 4))
    epochs, sums = np.searchsorted(ends, looks), np.empty(len(ends))
    for i in np.flatnonzero(np.bincount(epochs)).tolist():
        sums[i] = largest_sum(ends[i], delta * 6 / ((i + 6) * (i + 7)), beta)
    widths: Floats = sums[epochs] / looks
    return widths


def _around(losses: Floats, looks: Integers, widths: Floats) -> Ends:
    means, spare = running_moments(losses, looks)
    high = np.add(means, widths, out=spare)
    return np.subtract(means, widths, out=means), high


def _window_band(
    losses: Floats, looks: Integers, delta: float, planned: int, window: int,
    tuned_for: int | None = None,
) -> Ends:  # fmt: skip
    return _around(losses, looks, mixture_widths(looks, delta, window, tuning(planned, tuned_for)))


def _horizon_band(losses: Floats, looks: Integers, horizon: int, **rest: Any) -> Ends:
    return _window_band(losses, looks, window=horizon, **rest)


def _beta_band(
    losses: Floats, looks: Integers, delta: float, planned: int, beta: Beta,
    tuned_for: int | None = None,
) -> Ends:  # fmt: skip
    return _around(losses, looks, epoch_widths(looks, delta, beta, tuning(planned, tuned_for)))


@declare("theorem", WINDOWED, every_look=True, band=_window_band)
def _by_window(
    n: int, delta: float, planned: int, window: int, tuned_for: int | None = None
) -> float:
    return float(mixture_widths(n, delta, window, tuning(planned, tuned_for)))


@declare("theorem", KNOWN_IN_TIME, target="conditional", every_look=True, band=_horizon_band)
def _by_horizon(
    n: int, delta: float, planned: int, horizon: int, tuned_for: int | None = None
) -> float:
    return _by_window(n, delta, planned, horizon, tuned_for)


@declare("theorem", MIXING, every_look=True, band=_beta_band)
def _by_beta(n: int, delta: float, planned: int, beta: Beta, tuned_for: int | None = None) -> float:
    return float(epoch_widths(np.array([n]), delta, beta, tuning(planned, tuned_for))[0])


@declare("theorem", FIRST_KNOWN, every_look=True, forms=(_by_window, _by_beta, _by_horizon))
def anytime(
    window: int | None = None,
    beta: Beta | None = None,
    horizon: int | None = None,
    tuned_for: int | None = None,
) -> Callable[..., Any]:
    """A half-width that holds at all n at once: under a window, else beta, else a horizon.

    Under a horizon it is about the mean conditional risk of the rows so far, not the risk. It is
    narrowest near the planned number of rows, or near ``tuned_for``.

    >>> from mixcover import calculate
    >>> round(calculate(5000, window=5, bounds="anytime").bounds["anytime"].half_width, 5)
    0.04881
    """
    return first_known(tuned_for, (window, _by_window), (beta, _by_beta), (horizon, _by_horizon))
