"""The moments of paths, against exact fractions."""

import math
from fractions import Fraction

import numpy as np
import pytest

import mixcover as mc
from mixcover.generators.numerics.moments import moments


def exactly(path):
    """The mean, the standard deviation and the standardised values."""
    values = [Fraction(x) for x in path.tolist()]
    mean, span = sum(values) / len(values), max(values) - min(values)
    moved = np.array([float((x - mean) / span) for x in values])
    root = math.sqrt(math.fsum(moved**2) / len(values))
    return float(mean), root * float(span), moved / root


@pytest.mark.parametrize("n", [2, 15, 16, 17, 1001])
@pytest.mark.parametrize(
    ("offset", "scale"), [(0, 1), (1e12, 1), (0, 1e-305), (0, 1e-120), (-3e200, 1e200)]
)
def test_moments_keep_their_digits_at_any_offset_and_scale(n, offset, scale):
    x = np.random.default_rng(n).exponential(size=(2, n))
    x[1, 0] = 1000  # far from the mean, where sums start
    x = offset + scale * x
    found = moments(x)
    for row, (mean, sd, standard) in enumerate(map(exactly, x)):
        assert found.mean[row] == pytest.approx(mean, rel=1e-13, abs=0)
        assert found.sd[row] == pytest.approx(sd, rel=1e-13, abs=0)
        assert found.skewness[row] == pytest.approx(np.mean(standard**3), abs=1e-12)
        np.testing.assert_allclose(found.scaled.written()[row], standard, rtol=0, atol=1e-12)
    np.testing.assert_array_equal([found.least, found.most], [x.min(axis=1), x.max(axis=1)])


def test_the_mean_of_coins_is_exactly_their_share():
    x = np.random.default_rng(0).random((200, 333)) < np.linspace(0, 1, 200)[:, None]
    np.testing.assert_array_equal(moments(x).mean, x.sum(axis=1) / 333)


@pytest.mark.parametrize("place", [0, 5, 39])
def test_a_constant_path_has_no_spread_unless_it_has_a_gap(place):
    x = np.full((2, 40), 0.1)
    x[1, place] = np.nan
    found = moments(x)
    np.testing.assert_array_equal([found.mean, found.sd], [[0.1, np.nan], [0, np.nan]])
    assert not found.scaled.written()[0].any()
    assert np.isnan(found.skewness).all()


@pytest.mark.parametrize("rows", [[2], [1, 2, 3], [0, 2, 3]])
def test_some_paths_are_those_of_the_whole(rows):
    scaled = moments(np.random.default_rng(0).normal(size=(5, 9))).scaled
    np.testing.assert_array_equal(scaled.some(rows).written(), scaled.written()[rows])


def test_a_lone_first_loss_does_not_take_the_digits_of_the_mean():
    x = 0.3 * np.eye(1, 100_000)
    assert moments(x).mean[0] == 0.3 / 100_000


@pytest.mark.parametrize("place", [0, 5, 39])
def test_an_infinite_value_makes_the_mean_infinite(place):
    x = np.ones((2, 40))
    x[:, place] = np.inf, -np.inf
    assert moments(x).mean.tolist() == [np.inf, -np.inf]


@pytest.mark.parametrize("shape", [(3, 0), (5,), (2, 3, 4)])
def test_what_is_not_paths_is_refused(shape):
    with pytest.raises(mc.InputError, match="reps, n"):
        moments(np.ones(shape))
