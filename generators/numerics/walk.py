"""Simulating a finite chain and its 0/1 output, at one random word a step."""

import numpy as np
from numpy.typing import NDArray

from ..checks import Floats, Integers
from .jit import kernel
from .noise import Noise, Words
from .scratch import Scratch

Outcomes = NDArray[np.uint16]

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
        by_state = (first + _SPLIT * split).astype(np.uint16)
        self._guide = by_state.repeat(2, axis=0).T.copy()  # by bucket, then by the last outcome

    def run(self, n: int, reps: int, noise: Noise, scratch: Scratch) -> Outcomes:
        """The outcomes along ``reps`` stationary paths."""
        outcomes = scratch.array("outcomes", (reps, n), np.uint16)
        words = noise.words(reps * n, scratch)
        _walk(self._guide, self._cuts, words, np.uint64(n), outcomes.reshape(-1))
        return outcomes


def outputs(outcomes: Outcomes, scratch: Scratch) -> NDArray[np.uint8]:
    out = scratch.array("outputs", outcomes.shape, np.uint8)
    _last_bits(outcomes.reshape(-1), out.reshape(-1))
    return out


@kernel
def _step(guide: Outcomes, cuts: Integers, last: np.uint64, word: np.uint64) -> np.uint64:
    outcome = np.uint64(guide[word >> np.uint64(64 - _BITS), last])
    if outcome >= np.uint64(_SPLIT):
        outcome -= np.uint64(_SPLIT)
        while np.int64(word >> np.uint64(11)) >= cuts[last >> np.uint64(1), outcome]:
            outcome += np.uint64(1)
    return outcome


@kernel
def _walk(guide: Outcomes, cuts: Integers, words: Words, n: np.uint64, out: Outcomes) -> None:
    """Each step waits for the one before it, so paths are run four abreast.

    A path that is left over is cut in four, and each quarter is run as if it were a path. Then
    each is run on from the one before it, until it meets its first version.
    """
    one, four, fresh = np.uint64(1), np.uint64(4), np.uint64(cuts.shape[1])
    start, end = np.uint64(0), np.uint64(words.size)
    while start < end:
        whole = start + four * n <= end
        size = n if whole else n // four
        a = b = c = d = fresh
        for t in range(start, start + size):
            out[t] = a = _step(guide, cuts, a, words[t])
            out[t + size] = b = _step(guide, cuts, b, words[t + size])
            out[t + size + size] = c = _step(guide, cuts, c, words[t + size + size])
            out[t + size + size + size] = d = _step(guide, cuts, d, words[t + size + size + size])
        if whole:
            start += four * n
            continue
        row = size
        while row < n:
            last = np.uint64(out[start + row - one]) if row else fresh
            outcome = _step(guide, cuts, last, words[start + row])
            met = row < four * size and outcome == out[start + row]
            out[start + row] = outcome
            row += size - row % size if met else one
        start += n


@kernel
def _last_bits(outcomes: Outcomes, out: NDArray[np.uint8]) -> None:
    for i in range(outcomes.size):
        out[i] = outcomes[i] & 1
