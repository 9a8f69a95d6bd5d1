"""The theory of a finite Markov chain."""

import functools

import numpy as np

from ..checks import Floats, InputError, Integers, array
from .powers import PowerTable, reach_of

MAX_STATES = 256
BALANCED = 1e-12
"""The ``asymmetry`` that rounding may leave in a reversible chain."""

_LONGEST_MIXING = 39  # as a power of 2


class Markov:
    """An irreducible chain, with ``transition[i][j]`` = P(i -> j)."""

    def __init__(self, transition: object) -> None:
        matrix = array("transition", transition, ndim=2)
        states = len(matrix)
        if matrix.shape != (states, states):
            raise InputError(f"transition must be square, not {states} by {matrix.shape[1]}")
        if states > MAX_STATES:
            raise InputError(f"transition has {states} states; the limit is {MAX_STATES}")
        if (matrix < 0).any():
            raise InputError(f"transition holds the negative probability {matrix.min():g}")
        sums = matrix.sum(axis=1)
        if (wrong := np.flatnonzero(np.abs(sums - 1) > 1e-9)).size:
            raise InputError(
                f"each row of transition must sum to 1, but row {wrong[0]} (counting from 0) sums "
                f"to {sums[wrong[0]]:.10g}. transition[i][j] is P(i -> j)"
            )
        self.given = matrix
        self.transition: Floats = matrix / sums[:, None]
        for edges, how in ((matrix > 0, "be reached from"), (matrix.T > 0, "reach")):
            if not edges.all() and (lost := np.flatnonzero(_steps_from_first(edges) < 0)).size:
                raise InputError(
                    f"the chain is reducible: state {lost[0]} cannot {how} state 0. "
                    "Every state must lead to every other"
                )

    @functools.cached_property
    def stationary(self) -> Floats:
        """By state reduction (Grassmann-Taksar-Heyman), which never subtracts."""
        reduced = self.transition.copy()
        for k in range(len(reduced) - 1, 0, -1):
            reduced[:k, k] /= reduced[k, :k].sum()
            reduced[:k, :k] += np.outer(reduced[:k, k], reduced[k, :k])
        law = np.ones(len(reduced))
        for k in range(1, len(reduced)):
            law[k] = law[:k] @ reduced[:k, k]
        return law / float(law.sum())

    @functools.cached_property
    def period(self) -> int:
        steps = _steps_from_first(self.transition > 0)
        source, target = np.nonzero(self.transition)
        return int(np.gcd.reduce(steps[source] + 1 - steps[target]))

    @functools.cached_property
    def independent(self) -> bool:
        return bool((self.transition == self.transition[0]).all())

    @functools.cached_property
    def spectral(self) -> float:
        """The largest singular value on functions of mean zero. An eigenvalue would be wrong."""
        if self.independent:
            return 0.0
        root = np.sqrt(self.stationary)
        norm = np.linalg.norm(root[:, None] * self.transition / root - np.outer(root, root), 2)
        return 1.0 if norm > 1 - 1e-14 else float(norm)

    @functools.cached_property
    def reversible(self) -> bool:
        return asymmetry(self.stationary, self.transition) < BALANCED

    @functools.cached_property
    def eigenvalue(self) -> float:
        """The second largest modulus of an eigenvalue, counting the eigenvalue 1 once."""
        if self.reversible or self.period > 1:
            return self.spectral
        radius = abs(np.linalg.eigvals(self.transition - self.stationary)).max()
        return min(float(radius), self.spectral)

    @functools.cached_property
    def mixing_time(self) -> int | None:
        """The least t >= 1 with max_i 1/2 sum_j |(P^t)_ij - pi_j| <= 1/4, if there is one.

        That distance never rises, so t is found bit by bit from the squares of P.
        """

        def mixed(power: Floats) -> bool:
            return bool(abs(power - self.stationary).sum(axis=1).max() <= 0.5 + 1e-14)

        squares = [self.transition]
        while not mixed(squares[-1]):
            if self.period > 1 or len(squares) > _LONGEST_MIXING:
                return None
            square = squares[-1] @ squares[-1]
            squares.append(square / square.sum(axis=1, keepdims=True))
        steps, power = 0, np.eye(len(self.transition))
        for bit in reversed(range(len(squares) - 1)):
            if not mixed(further := power @ squares[bit]):
                steps, power = steps + 2**bit, further
        return steps + 1

    def beta(self, lags: Integers) -> Floats:
        """1/2 sum_ij pi_i |(P^a)_ij - pi_j|."""
        if self.independent:
            return np.zeros(lags.shape)
        if len(self.transition) == 2:
            decay: Floats = abs(1 - self.transition[0, 1] - self.transition[1, 0]) ** lags
            return 2 * float(self.stationary.prod()) * decay
        return _beta_table(self, reach_of(lags))(lags)

    def long_run_covariance(self, values: Floats) -> float:
        """The sum over lags 1, 2, ... of Cov(values[state_0], values[state_lag]).

        For a periodic chain it is the Cesaro sum.
        """
        centred = values - self.stationary @ values
        moves = self.transition - np.diag(np.diag(self.transition))
        generator = np.diag(moves.sum(axis=1)) - moves  # I - P, without subtracting from 1
        pinned = generator + generator.max(initial=1e-300) * self.stationary
        return float(self.stationary * centred @ np.linalg.solve(pinned, self.transition @ centred))


def asymmetry(stationary: Floats, transition: Floats) -> float:
    """The largest relative gap between the flow from i to j and the flow back."""
    flow = stationary[:, None] * transition
    return float((abs(flow - flow.T) / (flow + 1e-305)).max())


@functools.lru_cache(maxsize=4)
def _beta_table(chain: Markov, reach: int) -> PowerTable:
    """Powers of P - 1 pi' keep their digits as they shrink."""
    states = len(chain.transition)
    return PowerTable(
        chain.transition - chain.stationary,
        np.diag(chain.stationary),
        lambda powers: np.abs(powers).sum(axis=(1, 2)) / 2,
        bits=max(7, (2**22 // states**2).bit_length() - 1),
        reach=reach,
    )


def _steps_from_first(edges: np.typing.NDArray[np.bool_]) -> Integers:
    """The fewest steps from state 0 to each state, or -1."""
    steps = np.full(len(edges), -1)
    frontier, count = np.arange(len(edges)) == 0, 0
    while frontier.any():
        steps[frontier] = count
        frontier, count = edges[frontier].any(axis=0) & (steps < 0), count + 1
    return steps
