"""Simulating a finite chain and its 0/1 output, at one random word a step."""

import numpy as np
from numpy.typing import NDArray

from .checks import Floats, Integers
from .jit import kernel
from .noise import Noise, Words
from .scratch import Scratch

_BITS = 11  # the leading bits of a word that pick its bucket
_SPLIT = 1 << 15  # marks a bucket that more than one outcome shares


class Walk:
    """Inversion with a guide table. An outcome is 2 * (next state) + (its output).

    Nearly every bucket of words lies within one outcome, so a step is one look-up, however often
    the chain switches.
    """

    def __init__(self, stationary: Floats, transition: Floats, rates: Floats) -> None:
        rows = np.vstack([transition, stationary])  # the extra state starts each path
        chances = (rows[:, :, None] * np.column_stack([1 - rates, rates])).reshape(len(rows), -1)
        sums = chances.cumsum(axis=1)
        self._cuts = np.rint(sums / sums[:, -1:] * 2.0**53).astype(np.int64)
        edges = np.arange(2**_BITS + 1) << 53 - _BITS
        first = np.array([cuts.searchsorted(edges[:-1], side="right") for cuts in self._cuts])
        split = np.take_along_axis(self._cuts, first, axis=1) < edges[1:]
        self._guide = (first + _SPLIT * split).astype(np.uint16).reshape(-1)

    def run(
        self, n: int, reps: int, noise: Noise, scratch: Scratch
    ) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
        """The states and the outputs of ``reps`` stationary paths."""
        states = scratch.array("states", (reps, n), np.uint8)
        outputs = scratch.array("outputs", (reps, n), np.uint8)
        outcomes = scratch.array("outcomes", (reps * n,), np.uint16)
        _walk(self._guide, self._cuts, noise.words(reps * n, scratch), np.uint64(n), outcomes)
        _unpack(outcomes, states.reshape(-1), outputs.reshape(-1))
        return states, outputs.view(bool)


@kernel
def _step(guide: NDArray[np.uint16], cuts: Integers, last: np.uint64, word: np.uint64) -> np.uint64:
    state = last >> np.uint64(1)
    outcome = np.uint64(guide[(state << np.uint64(_BITS)) + (word >> np.uint64(64 - _BITS))])
    if outcome >= np.uint64(_SPLIT):
        outcome -= np.uint64(_SPLIT)
        while np.int64(word >> np.uint64(11)) >= cuts[state, outcome]:
            outcome += np.uint64(1)
    return outcome


@kernel
def _walk(
    guide: NDArray[np.uint16], cuts: Integers, words: Words, n: np.uint64, out: NDArray[np.uint16]
) -> None:
    """Each step waits for the one before it, so paths are run four abreast while there are four."""
    start, end, fresh = np.uint64(0), np.uint64(words.size), np.uint64(cuts.shape[1])
    while start < end:
        a = b = c = d = fresh
        abreast = start + n + n + n < end
        for t in range(start, start + n):
            out[t] = a = _step(guide, cuts, a, words[t])
            if abreast:
                out[t + n] = b = _step(guide, cuts, b, words[t + n])
                out[t + n + n] = c = _step(guide, cuts, c, words[t + n + n])
                out[t + n + n + n] = d = _step(guide, cuts, d, words[t + n + n + n])
        start += n + n + n + n if abreast else n


@kernel
def _unpack(
    outcomes: NDArray[np.uint16], states: NDArray[np.uint8], outputs: NDArray[np.uint8]
) -> None:
    for i in range(outcomes.size):
        states[i], outputs[i] = outcomes[i] >> 1, outcomes[i] & 1
