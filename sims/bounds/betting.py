"""Intervals at one n that narrow with the variance of the losses."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...generators.checks import Floats
from .basic import MARKOV, WINDOWED, spectral_hoeffding, windowed_hoeffding
from .blocking import MIXING, thinned
from .declaration import declare
from .ends import Ends, Limits
from .evaluate import Applied
from .facts import Beta
from .failure import NotApplicableError
from .wealth import Bets

_CAP = 0.99
_MULTIPLES = np.array([1.25, 3.75, 11.25, math.inf])
_HANDICAP = 1.1  # of thinning, which throws rows away, when forms are compared


def _bets(count: float, delta: float) -> Bets:
    """Stakes from about the best for ``count`` independent rows of the largest variance, upward."""
    goal = math.log(2) - math.log(delta) if delta > 0 else math.inf
    stakes = math.sqrt(8 * goal / count) * _MULTIPLES
    return Bets(stakes, np.full(len(stakes), 1 / len(stakes)), _CAP, goal)


def _window_plan(n: int, delta: float, window: int) -> tuple[Bets, range]:
    classes = min(window, n)
    return _bets(n / classes, delta)._replace(root=float(classes)), range(n)


def _spectral_plan(n: int, delta: float, spectral: float) -> tuple[Bets, range]:
    count = n * (1 - spectral**2)
    bets = _bets(count, delta) if count else _bets(n, 0)
    return bets._replace(spectral=float(spectral)), range(n)


def _beta_plan(n: int, delta: float, beta: Beta, candidates: int = 1) -> tuple[Bets, range]:
    kept = thinned(n, delta, beta, candidates=candidates)
    rows = kept.rows or range(n)
    return _bets(len(rows), kept.details["budget"] / candidates), rows


def _on_losses(losses: Floats, bets: Bets, rows: range) -> Ends:
    low, high = bets.ends(losses[:, rows.start : rows.stop : rows.step], np.array([len(rows)]))
    return low[:, 0], high[:, 0]


def _on_coins(plan: Callable[..., tuple[Bets, range]], /, **facts: Any) -> Limits:
    bets, rows = plan(**facts)
    return Limits(functools.partial(bets.ends_on_coins, len(rows)), rows, rising=True)


@declare("theorem", WINDOWED, equal_tails=True, on_coins=functools.partial(_on_coins, _window_plan))
def _by_window(losses: Floats, n: int, delta: float, window: int) -> Ends:
    return _on_losses(losses, *_window_plan(n, delta, window))


@declare("theorem", MARKOV, equal_tails=True, on_coins=functools.partial(_on_coins, _spectral_plan))
def _by_spectral(losses: Floats, n: int, delta: float, spectral: float) -> Ends:
    return _on_losses(losses, *_spectral_plan(n, delta, spectral))


@declare("theorem", MIXING, on_coins=functools.partial(_on_coins, _beta_plan))
def _by_beta(losses: Floats, n: int, delta: float, beta: Beta, candidates: int = 1) -> Ends:
    return _on_losses(losses, *_beta_plan(n, delta, beta, candidates))


@declare(
    "theorem",
    "stationary, with the known window, spectral norm or beta",
    forms=(_by_window, _by_spectral, _by_beta),
)
def betting(
    n: int,
    delta: float,
    window: int | None = None,
    spectral: float | None = None,
    beta: Beta | None = None,
) -> Callable[..., Any]:
    """The risks against which bets on the losses do not multiply their wealth by 2 / delta.

    It rests on the fact under which Hoeffding's bound is narrowest, so the data have no say.

    >>> import mixcover as mc
    >>> losses = mc.Losses(mc.Overlap(5), lambda x: 0.5 + 0.05 * np.tanh(x))
    >>> widths = mc.coverage(losses, ["window", "betting"], n=5000, reps=20).half_width
    >>> widths.values.ravel().round(3)
    array([0.043, 0.003])
    """
    widths: dict[Callable[..., Any], float] = {}
    if window is not None:
        widths[_by_window] = windowed_hoeffding(n, delta, window)
    if spectral is not None:
        widths[_by_spectral] = spectral_hoeffding(n, delta, spectral)
    if beta is not None:
        widths[_by_beta] = _HANDICAP * thinned(n, delta, beta).half_width
    if not widths:
        raise NotApplicableError("needs beta, window or spectral")
    return min(widths, key=widths.__getitem__)


def foreseen(applied: Applied, losses: Floats) -> Ends:
    """About what an applied ``betting`` would give, if its n rows were spread as ``losses`` are."""
    plans: dict[Any, Callable[..., tuple[Bets, range]]] = {
        _by_window: _window_plan, _by_spectral: _spectral_plan, _by_beta: _beta_plan,
    }  # fmt: skip
    bets, rows = plans[applied.bound.form](**applied.arguments)
    count = losses.shape[1]
    return _on_losses(losses, bets._replace(root=bets.root * count / len(rows)), range(count))
