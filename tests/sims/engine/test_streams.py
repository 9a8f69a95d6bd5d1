"""A chunk's generator is the one that NumPy spawns from the seed, under the chunk's key."""

import hashlib

import numpy as np
import pytest

import mixcover as mc
from mixcover.sims.engine.streams import Stream


@pytest.mark.parametrize("seed", [0, 7, 2**32, 2**128 - 1])
@pytest.mark.parametrize(("first", "for_bounds"), [(0, False), (2**32 + 256, True)])
def test_generators_and_their_children_are_numpys(seed, first, for_bounds):
    name = np.frombuffer(hashlib.sha256(b"a|50").digest()[:16], "<u4").tolist()
    key = (*name, *divmod(first, 2**32), int(for_bounds))
    oracle = np.random.Generator(np.random.SFC64(np.random.SeedSequence(seed, spawn_key=key)))
    ours = Stream(mc.Losses(mc.AR(0.5)), "a", 50, seed).rng(first, for_bounds=for_bounds)
    assert ours.random() == oracle.random()
    assert ours.spawn(2)[1].random() == oracle.spawn(2)[1].random()
