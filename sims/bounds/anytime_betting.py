"""Intervals that hold at all n at once, and narrow with the variance of the losses."""

import functools
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...generators.checks import Floats, Integers
from ...generators.numerics.jit import kernel, summing_kernel
from .anytime import FIRST_KNOWN, first_known, tuning
from .basic import KNOWN_IN_TIME, WINDOWED
from .blocking import MIXING, thinned
from .declaration import declare
from .ends import Ends, Limits
from .even_moments import spans
from .facts import Beta
from .wealth import Bets

_CAP = 0.9
_MULTIPLES = np.append(2.0 ** np.arange(-6, 6), math.inf)
_WEIGHTS = np.array([1.0] * 5 + [3.0] * 7 + [4.0])
_COUPLING = 0.25  # the share of delta that pays for the dependence between kept rows


def sequence_bets(delta: float, lag: int, tuned: int) -> Bets:
    """Stakes around the best for ``tuned`` rows of the largest variance."""
    goal = math.log(2) - math.log(delta)
    stakes = math.sqrt(8 * goal * lag / tuned) * _MULTIPLES
    return Bets(stakes, _WEIGHTS / _WEIGHTS.sum(), _CAP, goal, float(lag), padding=lag - 1.0)


def kept_rows(n: int, surcharge: float, beta: Beta, first: int) -> Integers:
    """Rows below n, so far apart that beta sums to at most ``surcharge`` over all their gaps.

    The gaps come in runs of ``first``, twice as many, and so on, each with a share of the
    surcharge. More rows never change the earlier ones.

    >>> kept_rows(40, 0.01, lambda a: 0.5**a, 2)
    array([ 0,  9, 18, 30])
    """
    edges, values = spans(n, beta)
    kept = [np.zeros(1, np.int64)]
    for run in itertools.count():
        count, last = first * 2**run, int(kept[-1][-1])
        gap = int(edges[np.count_nonzero(count * values > surcharge / ((run + 1) * (run + 2)))])
        kept.append(np.arange(last + gap, min(n, last + gap * count + 1), gap))
        if len(kept[-1]) < count:
            break
    return np.concatenate(kept)


def _window_band(
    losses: Floats, looks: Integers, delta: float, planned: int, window: int,
    tuned_for: int | None = None,
) -> Ends:  # fmt: skip
    return sequence_bets(delta, window, tuning(planned, tuned_for)).ends(losses, looks)


def _window_on_coins(
    n: int, delta: float, planned: int, window: int, tuned_for: int | None = None
) -> Limits:
    bets = sequence_bets(delta, window, tuning(planned, tuned_for))
    return Limits(functools.partial(bets.ends_on_coins, n), rising=True)


def _beta_band(
    losses: Floats, looks: Integers, delta: float, planned: int, beta: Beta,
    tuned_for: int | None = None,
) -> Ends:  # fmt: skip
    tuned = thinned(tuning(planned, tuned_for), delta, beta).details["blocks"]
    rows = kept_rows(int(looks[-1]), _COUPLING * delta, beta, tuned)
    counts, each = np.unique(np.searchsorted(rows, looks), return_inverse=True)
    low, high = sequence_bets((1 - _COUPLING) * delta, 1, tuned).ends(losses[:, rows], counts)
    return low[:, each], high[:, each]


def _lowest_conditional(losses: Floats, looks: Integers, bets: Bets, horizon: int) -> Floats:
    """Each stake bets on the losses' excess over a guess: the mean of the rows that are known."""
    stakes, weights = bets.stakes[:-1], bets.weights[:-1] / bets.weights[:-1].sum()
    most = np.minimum(stakes, bets.cap)
    prices = horizon * (bets.goal - np.log(weights))
    prices += (horizon - 1) * (stakes - most - np.log1p(-most))
    best, losses = np.zeros((len(losses), len(looks))), np.ascontiguousarray(losses, float)
    _best_gains(losses, np.asarray(looks, np.int64), horizon, stakes, prices, bets.cap, best)
    best /= looks
    return best


@summing_kernel
def _winnings(losses: Floats, guesses: Floats, rows: Any, stake: float, highest: float) -> Any:
    """The sum of the guesses for some rows, and the product of their factors."""
    total, product = 0.0, 1.0
    for t in range(np.uint64(rows[0]), np.uint64(rows[1])):
        guess = min(guesses[t], highest)
        total, product = total + guess, product * (1 + stake * (losses[t] - guess))
    return total, product


@kernel
def _best_gains(
    paths: Floats, looks: Integers, horizon: int, stakes: Floats, prices: Floats, cap: float,
    best: Floats,
) -> None:  # fmt: skip
    """Raise ``best`` to each stake's sum of guess + ln(factor) / stake, less its price."""
    guesses = np.full(paths.shape[1], 0.5)
    for path in range(len(paths)):
        losses, known = paths[path], 0.5
        for t in range(len(losses) - horizon):
            known += losses[t]
            guesses[t + horizon] = known / (t + 2)
        for stake, price in zip(stakes, prices):  # noqa: B905
            run = max(1, int(600 / math.log(max(1 + stake, 1 / (1 - cap)))))  # it cannot overflow
            seen, guessed, log = 0, 0.0, 0.0
            for place, look in enumerate(looks):
                while seen < look:
                    rows = seen, min(seen + run, look)
                    total, product = _winnings(losses, guesses, rows, stake, cap / stake)
                    seen, guessed, log = rows[1], guessed + total, log + math.log(product)
                best[path, place] = max(best[path, place], guessed + (log - price) / stake)


def _horizon_band(
    losses: Floats, looks: Integers, delta: float, planned: int, horizon: int,
    tuned_for: int | None = None,
) -> Ends:  # fmt: skip
    bets = sequence_bets(delta, horizon, tuning(planned, tuned_for))
    low, mirrored = (_lowest_conditional(x, looks, bets, horizon) for x in (losses, 1 - losses))
    return low, 1 - mirrored


def _at(n: int, band: Callable[..., Ends], losses: Floats, *facts: Any) -> Ends:
    low, high = band(losses, np.array([n]), *facts)
    return low[:, 0], high[:, 0]


@declare(
    "theorem", WINDOWED, equal_tails=True, every_look=True, band=_window_band,
    on_coins=_window_on_coins,
)  # fmt: skip
def _bets_by_window(
    losses: Floats, n: int, delta: float, planned: int, window: int, tuned_for: int | None = None
) -> Ends:
    return _at(n, _window_band, losses, delta, planned, window, tuned_for)


@declare("theorem", MIXING, every_look=True, band=_beta_band)
def _bets_by_beta(
    losses: Floats, n: int, delta: float, planned: int, beta: Beta, tuned_for: int | None = None
) -> Ends:
    return _at(n, _beta_band, losses, delta, planned, beta, tuned_for)


@declare(
    "theorem", KNOWN_IN_TIME, target="conditional", equal_tails=True, every_look=True,
    band=_horizon_band,
)  # fmt: skip
def _bets_by_horizon(
    losses: Floats, n: int, delta: float, planned: int, horizon: int, tuned_for: int | None = None
) -> Ends:
    return _at(n, _horizon_band, losses, delta, planned, horizon, tuned_for)


@declare(
    "theorem", FIRST_KNOWN, name="anytime-betting", every_look=True,
    forms=(_bets_by_window, _bets_by_beta, _bets_by_horizon),
)  # fmt: skip
def anytime_betting(
    window: int | None = None,
    beta: Beta | None = None,
    horizon: int | None = None,
    tuned_for: int | None = None,
) -> Callable[..., Any]:
    """Betting at all n at once: under a window, else beta, else a horizon.

    Under a horizon it is about the mean conditional risk of the rows so far, not the risk. It is
    narrowest near the planned number of rows, or near ``tuned_for``.

    >>> import mixcover as mc
    >>> result = mc.coverage(mc.Overlap(5, "coin"), "anytime-betting", n=200, looks="all", reps=99)
    >>> result.misses.item() < 5
    True
    """
    forms = (window, _bets_by_window), (beta, _bets_by_beta), (horizon, _bets_by_horizon)
    return first_known(tuned_for, *forms)
