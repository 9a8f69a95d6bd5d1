"""The random words are NumPy's, and the normal variates are right into the tails."""

import numpy as np
import pytest
from scipy import special, stats

from mixcover.generators.loss import normal_cdf
from mixcover.generators.numerics import noise
from mixcover.generators.numerics.noise import LANES, TILE, Noise
from mixcover.generators.numerics.scratch import Scratch

LEVEL = 1e-5


def seeded(seed=0):
    return Noise(np.random.default_rng(seed))


def test_each_lane_is_numpys_sfc64():
    source = seeded()
    start = source.state.copy()
    words = np.concatenate([source.words(count, Scratch()) for count in (TILE, 3 * TILE)])
    for lane in range(LANES):
        oracle = np.random.SFC64()
        state = np.append(start[lane:-1:LANES], start[-1])
        oracle.state = {**oracle.state, "state": {"state": state}}
        assert np.array_equal(words[lane::LANES], oracle.random_raw(len(words) // LANES))


def test_uniforms_are_the_top_53_bits_of_the_words():
    words = seeded().words(2500, Scratch())
    assert np.array_equal(seeded().uniform(np.empty(2500)), (words >> np.uint64(11)) / 2**53)


@pytest.mark.parametrize("count", [1, TILE - 1, TILE, TILE + 1, 50_000])
def test_normals_do_not_depend_on_how_many_follow(count):
    many = seeded().normal(np.empty(300_000))
    assert np.array_equal(seeded().normal(np.empty(count)), many[:count])


def test_layers_have_equal_areas():
    edges, heights = noise._ziggurat()
    base = edges[1] * heights[1] + np.sqrt(2 * np.pi) * special.ndtr(-edges[1])
    np.testing.assert_allclose(edges[1:-1] * np.diff(heights[1:]), base, rtol=1e-9)
    assert edges[0] * heights[1] == pytest.approx(base, rel=1e-12)


def beyond(least, millions):
    """The normal variates, of about this many millions, whose size is above ``least``."""
    source, buffer, kept = seeded(1), np.empty(2**16), []
    for _ in range(16 * millions):
        kept.append(buffer[np.abs(source.normal(buffer)) > least])
    return np.concatenate(kept), 2**20 * millions


def fit(values, drawn, cuts):
    """The chi-square p-value of the counts between ``cuts``, on each side, and of all the rest."""
    seen = np.concatenate([np.histogram(side * values, cuts)[0] for side in (1, -1)])
    expected = drawn * np.tile(-np.diff(special.ndtr(-np.asarray(cuts))), 2)
    if cuts[0] > 0:
        seen, expected = (np.append(counts, drawn - counts.sum()) for counts in (seen, expected))
    return stats.chisquare(seen, expected).pvalue


def wedge_cuts():
    """Thirds of the outer layers' wedges, where a wrong acceptance rule shows most."""
    edges = noise._ziggurat()[0][12:0:-1]
    return np.interp(np.arange(34) / 3, np.arange(12), edges)


def test_body_is_normal_and_uncorrelated():
    values = seeded().normal(np.empty(2**22))
    assert fit(values, len(values), -special.ndtri(np.linspace(0.5, 0, 1001))) > LEVEL
    for lag in (1, 2, LANES, TILE):
        for series in (values, (values**2 - 1) / np.sqrt(2)):
            assert abs(np.mean(series[lag:] * series[:-lag])) < 5 / np.sqrt(len(values))


def test_wedges_and_tails_are_normal():
    values, drawn = beyond(2.9, 400)
    assert wedge_cuts()[0] > 2.9
    assert fit(values, drawn, wedge_cuts()) > LEVEL
    assert fit(values, drawn, [*np.arange(3.9, 5.25, 0.1), np.inf]) > LEVEL
    for sigmas in (4, 5):
        count = int((np.abs(values) > sigmas).sum())
        assert stats.binomtest(count, drawn, 2 * special.ndtr(-sigmas)).pvalue > LEVEL
    start = noise._ziggurat()[0][1]
    tail = np.abs(values[np.abs(values) > start])
    assert stats.kstest(special.ndtr(-tail) / special.ndtr(-start), "uniform").pvalue > LEVEL
    # The control: an exponential tail, which is what is left if its rejection step is lost.
    tail = start + np.random.default_rng(0).exponential(1 / start, len(tail))
    assert stats.kstest(special.ndtr(-tail) / special.ndtr(-start), "uniform").pvalue < LEVEL


@pytest.mark.parametrize("height", [0.0, 2.0], ids=["always accepted", "never accepted"])
def test_wrong_wedges_are_noticed(monkeypatch, height):
    edges, heights = noise._ziggurat()
    monkeypatch.setattr(noise, "_ziggurat", lambda: (edges, np.full_like(heights, height)))
    assert fit(*beyond(2.9, 20), wedge_cuts()) < LEVEL


def test_normal_cdf_matches_scipy():
    x = np.concatenate([np.linspace(-12, 12, 400_001), [-np.inf, -1e300, 1e300, np.inf]])
    found = normal_cdf(x)
    np.testing.assert_allclose(found, special.ndtr(x), rtol=0, atol=1e-15)
    assert 0 <= found.min() <= found.max() <= 1
    grid = x[:600].reshape(20, 30).T
    np.testing.assert_allclose(normal_cdf(grid), special.ndtr(grid), rtol=0, atol=1e-15)


def test_normal_cdf_of_values_that_are_not_finite():
    x = np.tile([np.nan, -np.inf, 0.0, np.inf, 0.0], 7)
    np.testing.assert_allclose(normal_cdf(x), special.ndtr(x), rtol=0, atol=1e-15)
