"""Random streams, keyed so that workers, order and other cells change nothing.

Any change here, in a generator or in a built-in bound that alters a replicate's outcome must raise
``STREAM_VERSION``: results of two versions are never mixed.
"""

import functools
import hashlib
import struct
from dataclasses import dataclass

import numpy as np

from ...generators.numerics.scratch import Scratch
from ...generators.source import Draw, Source

STREAM_VERSION = 1

BATCH = 256
"""The replicates that a data-driven bound is given at once."""

_CHUNK_VALUES = 2**19
_MOST_PATHS = 2**14


def chunk_size(values: int) -> int:
    """The replicates that share one generator, when each has this many ``values``."""
    paths = min(_CHUNK_VALUES // values, _MOST_PATHS)
    if paths >= BATCH:
        return paths - paths % BATCH
    return max(4, paths - paths % 4) if values <= 2**20 else 1  # kernels run four paths abreast


@dataclass(frozen=True)
class Stream:
    """The replicates of one source at one n. ``name`` is the canonical text of its randomness."""

    source: Source
    name: str
    n: int
    seed: int

    @property
    def chunk(self) -> int:
        return chunk_size(self.n * self.source.width)

    @functools.cached_property
    def _key(self) -> tuple[int, ...]:
        """Four words of the seed, and four of the name and n."""
        digest = hashlib.sha256(f"{self.name}|{self.n}".encode()).digest()
        return struct.unpack("<8I", int(self.seed).to_bytes(16, "little") + digest[:16])

    def rng(self, first: int, *, for_bounds: bool = False) -> np.random.Generator:
        """The generator of the chunk, or of the batch, that starts at replicate ``first``."""
        words = np.array([*self._key, *divmod(first, 2**32), for_bounds], np.uint32)
        return np.random.Generator(np.random.SFC64(np.random.SeedSequence(words)))

    def draw(self, first: int, needed: int, scratch: Scratch) -> Draw:
        """The chunk that starts at replicate ``first``: at least its first ``needed`` paths."""
        reps = min(needed, self.chunk) if self.source.draws_in_order else self.chunk
        return self.source.draw(self.n, reps, self.rng(first), scratch)
