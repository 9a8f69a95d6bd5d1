"""Finite Markov chains of 0/1 losses: the form in which a process offers its exact law."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from .checks import Floats, InputError, array, number, whole

MAX_HORIZON = 12
"""The longest coin window that is turned into a chain."""

MAX_NODES = 1500
MAX_THRESHOLD = 20.0


@dataclass(frozen=True, eq=False)
class LossChain:
    """A stationary chain whose state i gives a loss of 1 with probability ``loss_rates[i]``.

    Losses are independent given the states. ``exact`` is False for a chain that approximates
    a process with a continuous state. ``clear_rates`` are the probabilities of no loss: give them
    where a loss rate is so near 1 that rounding has taken the digits of its complement.
    """

    stationary: Floats
    transition: Floats
    loss_rates: Floats
    exact: bool = True
    clear_rates: Floats = field(default_factory=lambda: np.empty(0))

    def __post_init__(self) -> None:
        stationary = array("stationary", self.stationary)
        transition = array("transition", self.transition, 2)
        rates = array("loss_rates", self.loss_rates)
        if rates.shape != stationary.shape or transition.shape != stationary.shape * 2:
            raise InputError(
                "a chain needs a stationary probability, a loss rate, and a row and a column "
                "of transition for each state"
            )
        clear = array("clear_rates", self.clear_rates) if len(self.clear_rates) else 1 - rates
        if clear.shape != rates.shape or abs(clear + rates - 1).max() > 1e-14:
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

    @property
    def states(self) -> int:
        return len(self.stationary)

    @property
    def risk(self) -> float:
        return min(1.0, float(self.stationary @ self.loss_rates))

    def every(self, step: int) -> "LossChain":
        """The chain of every ``step``-th row. If those are independent, one state is enough."""
        power = self.transition
        for bit in f"{whole('step', step, 1):b}"[1:]:
            power = power @ power @ self.transition if bit == "1" else power @ power
            power /= power.sum(axis=1, keepdims=True)
        if self.states > 1 and (power == power[0]).all():
            return independent_chain(
                power[0] @ self.loss_rates, power[0] @ self.clear_rates, exact=self.exact
            )
        return self if step == 1 else replace(self, transition=power)


def independent_chain(loss: float, clear: float, *, exact: bool = True) -> LossChain:
    """Independent 0/1 losses with the odds ``loss`` to ``clear``, as a chain with one state."""
    loss_rates, clear_rates = np.array([[loss], [clear]]) / (loss + clear)
    return LossChain(np.ones(1), np.ones((1, 1)), loss_rates, exact, clear_rates)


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
