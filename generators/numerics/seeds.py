"""A generator for each replicate, for plain Python that works on one at a time."""

from typing import Any

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence

from .noise import Words


class _Words(ISpawnableSeedSequence):
    """Words that are random already. A ``SeedSequence`` would hash them, at five times the cost."""

    def __init__(self, words: Words) -> None:
        self.words, self.n_children_spawned = words, 0

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        if n_words == len(self.words) and dtype is np.uint64:
            return self.words
        return np.random.SeedSequence(self.words).generate_state(n_words, dtype)

    def spawn(self, n_children: int) -> Any:
        parent = np.random.SeedSequence(self.words, n_children_spawned=self.n_children_spawned)
        self.n_children_spawned += n_children
        return parent.spawn(n_children)


class Generators:
    """``count`` independent generators. None depends on the count, nor on the use of another."""

    def __init__(self, rng: np.random.Generator, count: int) -> None:
        self._words = rng.integers(2**64, size=(count, 3), dtype=np.uint64)

    def __getitem__(self, index: int) -> np.random.Generator:
        seed: Any = _Words(self._words[index])
        return np.random.Generator(np.random.SFC64(seed))


def random_state(rng: np.random.Generator) -> str:
    """It changes whenever numbers are drawn, or generators are spawned."""
    bits = rng.bit_generator
    return repr((bits.state, getattr(bits.seed_seq, "n_children_spawned", 0)))
