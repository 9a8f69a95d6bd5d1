"""The bootstrap's resamples, against blocks that are laid out row by row."""

import numpy as np
import pytest

from mixcover.generators.numerics.noise import Noise
from mixcover.generators.numerics.scratch import Scratch
from mixcover.sims.bounds.asymptotic import bootstrap
from mixcover.sims.estimators import resampling
from mixcover.sims.summary import Summary

LENGTHS = [1, 1 + 1e-9, 1.3, 2, 17.5, 3000, 1e9]


def lengths_of(words, stay):
    with np.errstate(divide="ignore"):
        return (1 + np.log((words % 2**32 + 0.5) / 2**32) / np.log(stay)).astype(np.int64)


@pytest.mark.parametrize("length", LENGTHS)
@pytest.mark.parametrize("n", [3, 1500])
def test_each_word_gives_one_block(n, length):
    path, means = Summary(np.random.default_rng(0).normal(size=(1, n))).standard, np.empty((1, 40))
    resampling.resampled_means(path, np.array([1.0 * length]), np.array([7]), means)
    words = Noise(np.random.default_rng(7)).words(2**16, Scratch())
    blocks = zip((words >> 32) * n >> 32, lengths_of(words, 1 - 1 / length), strict=True)
    for mean in means[0]:
        rows = []
        while len(rows) < n:
            start, size = map(int, next(blocks))
            rows += range(start, start + min(size, n - len(rows)))
        assert mean == pytest.approx(path[0].take(rows, mode="wrap").mean(), abs=1e-12)


@pytest.mark.parametrize("length", LENGTHS[1:])
def test_lengths_are_exact_beside_every_step(length):
    stay, rng = 1 - 1 / length, np.random.default_rng(0)
    steps = 2**32 * stay ** lengths_of(rng.geometric(2.0 ** -rng.uniform(1, 31, 3000)), stay)
    near = steps[:, None] * (1 + np.outer([-1, 1], np.geomspace(1e-9, 1e-3, 30)).ravel())
    words = np.append(near.clip(0, 2**32 - 1), [0, 2**32 - 1]).astype(np.uint64)
    blocks = np.empty((3, len(words)), np.uint32)
    resampling._fill_blocks(words, 100, stay, blocks)
    np.testing.assert_array_equal(blocks[1], lengths_of(words, stay).clip(1, 2**31))


@pytest.mark.parametrize(
    ("length", "expected"),
    [
        (None, [-0.03022768623352, 0.03302930495341]),
        (1, [-0.03210985421527, 0.03182884454118]),
        (1.5, [-0.03269141539607, 0.02788127535173]),
        (30, [-0.0239149711523, 0.02725006813587]),
    ],
)
def test_intervals_are_those_of_the_first_release(length, expected):
    path = Summary(np.sin(np.arange(2000.0) ** 2)[None])
    ends = bootstrap(path, 0.05, np.random.default_rng(1), block_length=length)
    np.testing.assert_allclose(np.ravel(ends), expected, rtol=1e-10)
