"""Innovations against SciPy and arch."""

import numpy as np
import pytest
from arch.univariate import SkewStudent
from scipy import special, stats

from mixcover.generators.numerics.innovations import innovations_named
from mixcover.generators.numerics.noise import Noise
from mixcover.generators.numerics.scratch import Scratch


def standardised(law):
    return lambda x: law.cdf(law.mean() + law.std() * x)


CDFS = {
    "gaussian": special.ndtr,
    "t:2.1": standardised(stats.t(2.1)),
    "t:1000": standardised(stats.t(1000)),
    "chi2:1.5": standardised(stats.chi2(1.5)),
    "chi2:30": standardised(stats.chi2(30)),
    "skew-t:5,-0.3": lambda x: SkewStudent().cdf(x, [5, -0.3]),
    "skew-t:12,0.95": lambda x: SkewStudent().cdf(x, [12, 0.95]),
}


def noise():
    return Noise(np.random.default_rng(0))


@pytest.mark.parametrize("name", CDFS)
def test_each_draw_is_the_quantile_of_its_normal_variate(name):
    law, levels = innovations_named(name), special.ndtr(noise().normal(np.empty(20_000)))
    drawn = law.draw(noise(), np.empty(20_000))
    assert law.name == name
    assert np.abs(CDFS[name](drawn) - levels).max() < 1e-7
    assert np.abs(law.cdf(drawn) - levels).max() < 1e-7


@pytest.mark.parametrize("name", ["gaussian", "t:9", "chi2:3", "skew-t:10,-0.5"])
def test_moments_and_characteristic_function_match_quadrature(name):
    law, z = innovations_named(name), np.linspace(-12, 12, 48_001)
    x, weights = law.from_normal(z), stats.norm.pdf(z) * (z[1] - z[0])
    assert [weights @ x**k for k in (1, 2, 4)] == pytest.approx([0, 1, law.kurtosis], abs=1e-7)
    u = np.linspace(0.05, 4, 80)
    expected = np.exp(1j * np.outer(u, x)) @ weights
    assert np.exp(law.log_characteristic(u)) == pytest.approx(expected, abs=1e-8)


def test_exponential_variates_invert_the_words():
    words = noise().words(50_000, Scratch())
    uniform = ((words >> np.uint64(11)) | np.uint64(1)) / 2**53
    assert np.allclose(noise().exponential(np.empty(50_000)), -np.log(uniform), rtol=1e-14, atol=0)


@pytest.mark.parametrize("chance", [0, 0.25 * 2**-16, 1.75 * 2**-16, 0.05, 1 - 0.5 * 2**-16, 1])
def test_coins_have_their_chance_even_where_16_bits_tie(chance):
    """Were ties all won or all lost, the three rare counts would be off by 8 standard errors."""
    count = 2**27
    coins = noise().coins(chance, np.empty(count, bool))
    error = np.sqrt(count * chance * (1 - chance))
    assert abs(np.count_nonzero(coins) - count * chance) <= 4 * error
    assert np.array_equal(noise().coins(chance, np.empty(10**6 + 1, bool)), coins[: 10**6 + 1])
