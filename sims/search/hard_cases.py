"""Families of processes that are hard on bounds, each a map from a unit cube."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ...generators.loss import Above
from ...generators.processes.overlap import Overlap
from ...generators.processes.regime import Regime
from ...generators.source import Losses, Source

Point = Sequence[float]

RAREST = 1e-6
"""The least share of the rows that a regime or a loss can have."""

LONGEST_STAY = 10
"""A regime lasts at most this many times n rows on average. Longer would look no different."""

LONGEST_WINDOW = 8
LONGEST_CYCLE = 32
SEASONAL_ROWS = 64
SHORT_COIN_ROWS = 50

GRIDS = (2, 4, 5, 10, 20, 50, 100)
MOST_SUMS = 1000
"""A grid is only so fine that the sum of n losses has this many values, if its law is wanted."""


class Family(NamedTuple):
    """``build(point, n)`` takes ``size`` numbers from 0 to 1. Time scales stretch with n."""

    name: str
    size: int
    build: Callable[[Point, int], Source]
    most_rows: float = math.inf
    """Beyond this n, its laws cost more than they tell."""
    minor: bool = False
    """It is searched apart, with a few further trials, so that it takes none from the others."""


def between(low: float, high: float, share: float, digits: int = 6) -> float:
    """The number ``share`` of the way from ``low`` to ``high`` in logarithms, rounded.

    >>> between(1e-4, 1, 0.25)
    0.001
    """
    return min(max(float(f"{low * (high / low) ** share:.{digits}g}"), low), high)


def stretched(share: float, margin: float) -> float:
    """A ``margin`` at each end counts as the end itself, which is where worst cases often lie."""
    return min(max((share - margin) / (1 - 2 * margin), 0.0), 1.0)


def _rates(point: Point) -> list[float]:
    return [round(stretched(share, 0.25), 6) for share in point]


def _probability(share: float) -> float:
    """From ``RAREST`` to its complement, with half of the cube between 0.15 and 0.85."""
    odds: float = RAREST ** ((1 - 2 * share) ** 3)
    return odds / (1 + odds)


def _leaving(share: float, n: int) -> float:
    return between(1 / (LONGEST_STAY * n), 0.999, share)


def _independent(point: Point, n: int) -> Losses:
    return Losses(Regime([[1.0]], [round(_probability(point[0]), 9)]))


def _two_regimes(point: Point, n: int) -> Losses:
    """The chain holds its state, or else redraws it. The second state is the rarer."""
    rare, redraw = _probability(point[0] / 2), _leaving(point[1], n)
    enter, leave = (float(f"{redraw * share:.6g}") for share in (rare, 1 - rare))
    return Losses(Regime([[1 - enter, enter], [leave, 1 - leave]], _rates(point[2:])))


def _whole_between(least: int, most: int, share: float) -> int:
    """Each whole number owns the span that rounds to it, so the ends are not slighted."""
    return min(max(round(between(least - 0.5, most + 0.5, share)), least), most)


def _cycle(stall: float, rates: Sequence[float]) -> Losses:
    stay = np.eye(len(rates))
    transition = stall * stay + (1 - stall) * np.roll(stay, 1, axis=1)
    return Losses(Regime(transition.tolist(), rates))


def _near_periodic(point: Point, n: int) -> Losses:
    """A cycle of two to four states that now and then stalls."""
    states, stall = min(2 + int(3 * point[0]), 4), _leaving(point[1], n) / 2
    return _cycle(stall, _rates(point[2 : 2 + states]))


def _seasons(point: Point, n: int) -> Losses:
    """A long cycle with one season of losses. Whole cycles cancel, so tau does not see it."""
    states = round(5 + (LONGEST_CYCLE - 5) * stretched(point[0], 0.2))
    season = max(1, round(point[1] * states / 2))
    return _cycle(round(0.01 + 0.8 * point[2], 3), [1.0] * season + [0.0] * (states - season))


def _non_reversible(point: Point, n: int) -> Losses:
    """Three states in a ring, each with its own time scale. The third may be seldom reached."""
    first, second, third = (_leaving(share, n) for share in point[:3])
    onward = between(RAREST, 1, stretched(point[3], 0.2))
    transition = [
        [1 - first, first, 0.0],
        [second - onward * second, 1 - second, onward * second],
        [third, 0.0, 1 - third],
    ]
    return Losses(Regime(transition, _rates(point[4:])))


def _windows(point: Point, n: int) -> Losses:
    """A loss whenever the last few tosses of a coin hold more than some number of heads."""
    window = _whole_between(2, LONGEST_WINDOW, point[0])
    heads = min(int(point[1] * window), window - 1) + 0.5
    threshold = round((2 * heads - window) / math.sqrt(window), 3)
    return Losses(Overlap(window, "coin"), Above(threshold))


def _grids(n: int, most_sums: float) -> Sequence[int]:
    return [grid for grid in GRIDS if grid * n <= most_sums] or GRIDS[:1]


def _short_coins(point: Point, n: int, most_sums: float) -> Losses:
    """Coins with one face a step inside the range, so that their sums are seldom whole."""
    grid, share = _grids(n, most_sums)[-1], round(_probability(point[0]), 9)
    losses = [0, (grid - 1) / grid] if point[1] < 0.5 else [1, 1 / grid]
    return Losses(Regime([[1 - share, share]] * 2, losses=losses))


def _three_values(point: Point, n: int, most_sums: float) -> Losses:
    """Two common losses, often close together, and a third that may be rare, or come in spells.

    Without a last number for the length of those spells, the rows are independent.
    """
    grids = _grids(n, most_sums)
    grid = grids[min(int(point[0] * (len(grids) + 1)), len(grids) - 1)]
    first, third = (round(grid * stretched(share, 0.3)) for share in point[1:3])
    apart = _whole_between(1, grid // 2, stretched(point[3], 0.2))
    second = first + apart if 2 * first < grid else first - apart
    rare, split = (float(f"{_probability(share):.4g}") for share in (point[4] / 2, point[5]))
    split = min(max(split, RAREST), 1 - RAREST)
    common = np.array([1 - split, split, 0.0])
    shares = (1 - rare) * common + [0, 0, rare]
    redraw = _leaving(point[6], n) if len(point) > 6 else 1.0
    transition = redraw * shares + (1 - redraw) * np.array([common, common, [0, 0, 1]])
    rows = [[float(f"{chance:.12g}") for chance in row] for row in transition]
    return Losses(Regime(rows, losses=[step / grid for step in (first, second, third)]))


def family_of(name: str, sources: Sequence[Source]) -> Family:
    """These processes as they are, so that only n and delta are left to search."""
    last = len(sources) - 1
    return Family(name, 1, lambda point, n: sources[min(int(point[0] * len(sources)), last)])


def families(
    least_n: int = 1, *, independent: bool = False, simulated: bool = False
) -> list[Family]:
    """The families to search, simplest first. Seasons do harm only to fewer rows than they last."""
    most_sums = math.inf if simulated else MOST_SUMS
    graded = functools.partial(_three_values, most_sums=most_sums)
    short = functools.partial(_short_coins, most_sums=most_sums)
    graded_rows = math.inf if simulated else MOST_SUMS // GRIDS[0]
    alone = [
        Family("independent rows", 1, _independent),
        Family("independent rows of three values", 6, graded, graded_rows),
    ]
    found = [
        *alone,
        Family("rare or sticky regimes", 4, _two_regimes),
        Family("near-periodic chains", 6, _near_periodic),
        Family("non-reversible chains", 7, _non_reversible),
        Family("overlapping windows", 2, _windows, most_rows=700),
        Family("regimes of three values", 7, graded, graded_rows),
    ]
    if least_n <= SEASONAL_ROWS:
        found.append(Family("long seasons", 3, _seasons, most_rows=SEASONAL_ROWS))
    coins = Family("coins short of the range", 2, short, SHORT_COIN_ROWS, minor=True)
    return [*(alone if independent else found), coins]
