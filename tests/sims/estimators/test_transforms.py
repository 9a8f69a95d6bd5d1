"""Cosines, autocorrelations and moving sums in SIMD lanes, against SciPy and NumPy."""

import numpy as np
import pytest
from scipy import fft, signal, stats

from mixcover.generators.numerics.moments import moments
from mixcover.sims.estimators import lags
from mixcover.sims.estimators.cosines import binned_powers
from mixcover.sims.estimators.running import running_moments

COSINES = [(2, 1), (7, 6), (100, 45), (513, 512), (2003, 63), (2000, 512), (2500, 1250)]
CONDENSED = [(1000, 3), (1152, 16), (40_001, 512), (150_001, 1129)]


def paths(n, reps=11):
    return np.random.default_rng(n).exponential(size=(reps, n)) + np.linspace(5, 6, n)


@pytest.mark.parametrize(("n", "count"), COSINES + CONDENSED)
def test_cosines_match_scipy(n, count):
    x = paths(n)
    expected = abs(fft.dct(stats.zscore(x, axis=1), norm="ortho")[:, 1 : count + 1]).T
    found = binned_powers(moments(x).scaled, np.arange(count + 1))
    np.testing.assert_allclose(np.sqrt(found), expected, rtol=1e-12, atol=5e-12)
    edges = np.unique([0, count // 3, count])
    pooled = binned_powers(moments(x).scaled, edges)
    np.testing.assert_allclose(pooled, np.add.reduceat(found, edges[:-1]), rtol=1e-12)


@pytest.mark.parametrize(("n", "count"), [(2000, 64), (20_000, 64)])
def test_no_faster_cosine_leaks_into_the_slow_ones(n, count):
    faster = np.append(np.arange(count + 1, 6 * count), np.arange(6 * count, n, n // 50))
    waves = np.cos(np.pi / n * np.outer(faster[:: n // 2000], np.arange(n) + 0.5))
    assert binned_powers(moments(waves).scaled, np.array([0, count])).max() < 1e-22 * n


@pytest.mark.parametrize(
    ("n", "count"), [(5, 9), (256, 256), (257, 300), (2001, 1000), (17_001, 17_001)]
)
def test_autocorrelations_match_scipy(n, count):
    x = paths(n)
    expected = [
        np.pad(signal.correlate(z, z)[n - 1 :], (0, count)) for z in stats.zscore(x, axis=1)
    ]
    found = lags.lagged_products(moments(x).scaled, count)
    np.testing.assert_allclose(found, np.array(expected)[:, :count] / n, rtol=0, atol=1e-13)


@pytest.mark.parametrize("width", [1, 2, 7, 8, 9, 42, 49, 50, 77])
def test_moving_sums_match_numpy(width):
    x = paths(50, 1)
    for mode in ("full", "valid")[: 1 + (width <= 50)]:
        expected = np.sum(np.convolve(stats.zscore(x[0]), np.ones(width), mode) ** 2)
        found = lags.moving_squares(
            moments(x).scaled, np.array([1.0 * width]), overhang=mode == "full"
        )
        assert found[0] == pytest.approx(expected, rel=1e-12, abs=1e-20)


@pytest.mark.parametrize("n", [301, 40_001])
def test_a_path_gets_the_same_bits_in_any_lane(n):
    x = paths(n, 19)
    x[3], x[4] = np.nan, 1e300

    def found(rows):
        scaled = moments(x[rows]).scaled
        return np.hstack(
            [binned_powers(scaled, np.array([0, 9, 99])).T, lags.lagged_products(scaled, 300)]
        )

    together = found(slice(None))
    for rows in (slice(5, 6), slice(5, 19), slice(18, 19)):
        np.testing.assert_array_equal(found(rows), together[rows])


def test_running_moments_match_numpy():
    x, looks = 1e6 + paths(60, 3), np.array([1, 2, 3, 17, 59])
    expected = [[f(x[:, :look], axis=1) for look in looks] for f in (np.mean, np.std)]
    np.testing.assert_allclose(running_moments(x, looks), np.swapaxes(expected, 1, 2), rtol=1e-9)
