"""Finite Markov chains of losses on a grid: the form in which a process offers its exact law."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from .checks import Floats, InputError, Integers, array, number, whole

MAX_HORIZON = 12
"""The longest coin window that is turned into a chain."""

MAX_GRID = 1000
"""Losses with an exact law are multiples of 1 / k, for one k up to this."""

MAX_NODES = 1500
MAX_THRESHOLD = 20.0


@dataclass(frozen=True, eq=False)
class LossChain:
    """A stationary finite Markov chain of losses, for ``exact_law``.

    The losses are independent given the states.

    Parameters
    ----------
    stationary : array_like
        The stationary probability of each state.
    transition : array_like
        A square matrix, whose entry [i][j] is the probability of going from state i to state j.
    loss_rates : array_like
        Each state's probability of a loss of 1. With ``levels``, entry [i][j] is the probability
        that state i gives the loss ``levels[j]``. What is left goes to a loss of 0.
    exact : bool, default True
        It is False for a chain that approximates a process with a continuous state.
    clear_rates : array_like, optional
        Each state's probability of no loss. Give it where a loss rate is so near 1 that rounding
        has taken the digits of its complement.
    levels : array_like, optional
        The positive losses, rising to at most 1. All are multiples of 1 / k, for one k up to 1,000.
        By default there is only the loss 1.

    Attributes
    ----------
    risk : float
        The mean loss.
    grid : int
        The least k for which every loss is a multiple of 1 / k. It is 1 for 0/1 losses.

    Examples
    --------
    >>> from mixcover.generators.chains import LossChain
    >>> chain = LossChain([1], [[1]], [[0.5, 0.25]], levels=[0.2, 0.5])
    >>> chain.grid, chain.risk
    (10, 0.225)
    """

    stationary: Floats
    transition: Floats
    loss_rates: Floats
    exact: bool = True
    clear_rates: Floats = field(default_factory=lambda: np.empty(0))
    levels: Floats = field(default_factory=lambda: np.ones(1))
    grid: int = field(init=False)
    steps: Integers = field(init=False)
    """``levels`` times ``grid``."""

    def __post_init__(self) -> None:
        stationary = array("stationary", self.stationary)
        transition = array("transition", self.transition, 2)
        levels, grid = _checked_levels(self.levels)
        rates = array("loss_rates", self.loss_rates, 1 if grid == 1 else 2)
        shape = stationary.shape if grid == 1 else stationary.shape + levels.shape
        if rates.shape != shape or transition.shape != stationary.shape * 2:
            raise InputError(
                "a chain needs a stationary probability, a loss rate for each level, and a row and "
                "a column of transition for each state"
            )
        rest = 1 - rates if grid == 1 else np.round(1 - rates.sum(axis=1), 15)
        clear = array("clear_rates", self.clear_rates) if len(self.clear_rates) else rest
        if clear.shape != rest.shape or abs(clear - rest).max() > 1e-14:
            raise InputError("clear_rates must be 1 minus loss_rates")
        if min(stationary.min(), transition.min(), rates.min(), clear.min()) < 0:
            raise InputError("the probabilities of a chain must lie in [0, 1]")
        sums = transition.sum(axis=1, keepdims=True)
        if max(abs(sums - 1).max(), abs(stationary.sum() - 1)) > 1e-6:
            raise InputError("stationary, and each row of transition, must sum to 1")
        stationary, transition = stationary / stationary.sum(), transition / sums
        if abs(stationary @ transition - stationary).max() > 1e-9:
            raise InputError("stationary must be the law that transition leaves unchanged")
        vars(self).update(
            stationary=stationary, transition=transition, loss_rates=rates, clear_rates=clear
        )
        vars(self).update(levels=levels, grid=grid, steps=np.rint(levels * grid).astype(np.int64))

    @property
    def states(self) -> int:
        return len(self.stationary)

    @property
    def level_rates(self) -> Floats:
        """``loss_rates``, with a column for each level even if there is only one."""
        return self.loss_rates.reshape(self.states, -1)

    @property
    def risk(self) -> float:
        return min(1.0, float(self.stationary @ self.level_rates @ self.levels))

    def every(self, step: int) -> "LossChain":
        """The chain of every ``step``-th row. If those are independent, one state is enough."""
        power = self.transition
        for bit in f"{whole('step', step, 1):b}"[1:]:
            power = power @ power @ self.transition if bit == "1" else power @ power
            power /= power.sum(axis=1, keepdims=True)
        if self.states > 1 and (power == power[0]).all():
            rates, clear = power[:1] @ self.loss_rates, power[:1] @ self.clear_rates
            return _one_state(rates, clear, self.exact, self.levels)
        return self if step == 1 else replace(self, transition=power)


def _grid_of(losses: Floats) -> int | None:
    """The least k for which ``losses`` are multiples of 1 / k, if it is within the limit."""
    grid = 1
    for loss in set(losses.tolist()) - {0, 1}:
        fraction = Fraction(loss).limit_denominator(MAX_GRID)
        grid = math.lcm(grid, fraction.denominator)
        if grid > MAX_GRID or not math.isclose(fraction, loss, rel_tol=1e-15):
            return None
    return grid


def _checked_levels(given: ArrayLike) -> tuple[Floats, int]:
    levels = array("levels", given)
    if levels.tolist() == [1]:
        return levels, 1
    grid = _grid_of(levels) if levels[0] > 0 and levels[-1] <= 1 else None
    if grid is None or (np.diff(np.rint(levels * grid)) <= 0).any():
        raise InputError(
            "levels must rise from above 0 to at most 1, and be multiples of 1 / k "
            f"for one k up to {MAX_GRID}"
        )
    return levels, grid


def chains_on_grid(
    stationary: Floats, transition: Floats, losses: Floats, chances: Floats
) -> Iterator[LossChain]:
    """The chain whose state i gives ``losses[j]`` with ``chances[i][j]``, if they lie on a grid."""
    if (grid := _grid_of(losses)) is None:
        return
    given = np.rint(losses * grid)
    steps = np.array(sorted(set(given.tolist()) - {0}) or [1])
    rates, clear = chances @ (given[:, None] == steps), chances @ (given == 0)
    yield LossChain(
        stationary, transition, rates[:, 0] if grid == 1 else rates, True, clear, steps / grid
    )


def _one_state(rates: Floats, clear: Floats, exact: bool, levels: Floats) -> LossChain:
    total = rates.sum() + clear.sum()
    return LossChain(np.ones(1), np.ones((1, 1)), rates / total, exact, clear / total, levels)


def independent_chain(loss: float, clear: float, *, exact: bool = True) -> LossChain:
    """Independent 0/1 losses with the odds ``loss`` to ``clear``, as a chain with one state."""
    return _one_state(np.array([loss]), np.array([clear]), exact, np.ones(1))


def coin_window_chain(horizon: int, losses: ArrayLike) -> LossChain:
    """The last ``horizon`` tosses of a fair coin, with the loss ``losses[k]`` for k heads.

    Windows with the same loss and the same future share a state.

    >>> coin_window_chain(2, [0, 0, 1]).risk
    0.25
    """
    horizon = whole("horizon", horizon, 1, MAX_HORIZON)
    by_heads = array("losses", np.asarray(losses, dtype=float))
    if len(by_heads) != horizon + 1:
        raise InputError(f"losses needs {horizon + 1} entries, for 0 to {horizon} heads")
    windows = np.arange(2**horizon)
    following = (2 * windows[:, None] + np.arange(2)) % len(windows)
    loss = by_heads[np.bitwise_count(windows)]
    state = np.zeros_like(windows)
    while True:  # Each pass looks one more toss ahead, until that tells no more windows apart.
        future = np.column_stack([loss, np.sort(state[following], axis=1)])
        _, first, inverse = np.unique(future, axis=0, return_index=True, return_inverse=True)
        known, state = state.max() + 1, inverse.ravel()
        if len(first) == known:
            break
    transition = np.zeros((len(first), len(first)))
    np.add.at(transition, (state[first, None], state[following[first]]), 0.5)
    return LossChain(np.bincount(state) / len(windows), transition, loss[first])


def coin_window_chains(horizon: int, losses: ArrayLike) -> Iterator[LossChain]:
    """The one exact chain of a coin window, or nothing if the window is too long."""
    if horizon <= MAX_HORIZON:
        yield coin_window_chain(horizon, losses)


def _sides(phi: float, threshold: float, level: int) -> list[tuple[float, float, int]]:
    """The ends and the number of nodes of the rule below the threshold, and of the one above."""
    reach = math.hypot(1.6 * threshold, 7.3 + 0.4 * level)
    width = math.sqrt((1 - phi**2) / (1 + phi**2))  # of a value, given both of its neighbours
    return [
        (low, high, math.ceil(1.2**level * (7 + 1.03 * (high - low) / width)))
        for low, high in ((-reach, threshold), (threshold, reach))
    ]


def gaussian_ar1_chain(phi: float, threshold: float, level: int = 0) -> LossChain:
    """Gaussian AR(1) with the loss 1{X > threshold}, on Gauss-Legendre nodes.

    Each side of the threshold has its own rule, so every integrand is smooth. Each ``level``
    adds a fifth more nodes and reaches further out.
    """
    phi = number("phi", phi, -1, 1, strict=True)
    threshold = number("threshold", threshold, -MAX_THRESHOLD, MAX_THRESHOLD)
    sides = _sides(phi, threshold, whole("level", level, 0, 100))
    if sum(count for *_, count in sides) > MAX_NODES:
        raise InputError(f"phi = {phi} needs over {MAX_NODES} nodes at level {level}")
    nodes, weights = [], []
    for low, high, count in sides:
        points, masses = np.polynomial.legendre.leggauss(count)
        nodes.append((high + low) / 2 + (high - low) / 2 * points)
        weights.append((high - low) / 2 * masses)
    x, weight = np.concatenate(nodes), np.concatenate(weights)
    kernel = weight * np.exp(-((x - phi * x[:, None]) ** 2) / (2 * (1 - phi**2)))
    sums = kernel.sum(axis=1)
    stationary = weight * np.exp(-(x**2) / 2) * sums  # The chain is reversible, like the process.
    return LossChain(
        stationary / stationary.sum(), kernel / sums[:, None], 1.0 * (x > threshold), exact=False
    )


def gaussian_ar1_chains(phi: float, threshold: float) -> Iterator[LossChain]:
    """Ever finer chains for Gaussian AR(1) with the loss 1{X > threshold}."""
    if abs(threshold) > MAX_THRESHOLD:
        return
    if phi == 0:
        yield independent_chain(*(math.erfc(side * threshold / math.sqrt(2)) for side in (1, -1)))
        return
    level = 0
    while sum(count for *_, count in _sides(phi, threshold, level)) <= MAX_NODES:
        yield gaussian_ar1_chain(phi, threshold, level)
        level += 1
