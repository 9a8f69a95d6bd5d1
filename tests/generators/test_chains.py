import itertools

import numpy as np
import pytest
from scipy.special import ndtr, owens_t

from mixcover import InputError
from mixcover.generators.chains import (
    LossChain,
    coin_window_chain,
    coin_window_chains,
    gaussian_ar1_chain,
    gaussian_ar1_chains,
)


def pattern_probability(chain, pattern):
    mass = chain.stationary
    for loss in pattern:
        mass = mass @ chain.transition * (chain.loss_rates if loss else chain.clear_rates)
    return mass.sum()


@pytest.mark.parametrize("losses", list(itertools.product((0, 1), repeat=5)))
def test_merged_coin_windows_match_enumeration(losses):
    tosses = np.array(list(itertools.product((0, 1), repeat=9)))
    paths = np.array(losses)[np.lib.stride_tricks.sliding_window_view(tosses, 4, 1).sum(axis=2)]
    chain = coin_window_chain(4, losses)
    for pattern, count in zip(*np.unique(paths, axis=0, return_counts=True), strict=True):
        assert pattern_probability(chain, pattern) == count / len(tosses)


def test_coin_windows_a_horizon_apart_are_independent():
    chain = coin_window_chain(5, [0, 0, 0, 0, 1, 1])
    assert chain.every(4).states > 1
    assert chain.every(5).loss_rates.tolist() == [6 / 32]


def test_long_coin_windows_offer_no_chain():
    assert [chain.exact for chain in coin_window_chains(3, [0, 0, 1, 1])] == [True]
    assert not list(coin_window_chains(40, np.arange(41) > 20))


@pytest.mark.parametrize(("phi", "c"), [(0.9, 0), (-0.7, 1), (0.5, -2), (0.99, 2.5), (0, 1)])
@pytest.mark.parametrize("step", [1, 6])
def test_gaussian_chains_match_owens_t(phi, c, step):
    r = phi**step
    both = ndtr(-c) - 2 * owens_t(c, np.sqrt((1 - r) / (1 + r)))
    for chain in itertools.islice(gaussian_ar1_chains(phi, c), 2):
        assert chain.exact == (phi == 0)
        assert chain.risk == pytest.approx(ndtr(-c), rel=1e-8)
        assert pattern_probability(chain.every(step), (1, 1)) == pytest.approx(both, rel=1e-7)


def test_gaussian_chains_stop_before_they_grow_too_large():
    assert not list(gaussian_ar1_chains(1 - 1e-9, 0))
    with pytest.raises(InputError, match="nodes"):
        gaussian_ar1_chain(1 - 1e-9, 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0.5, 0.5], np.eye(2), [0.5]), "for each state"),
        (([0.5, 0.5], np.eye(2), [0.5, 2]), r"\[0, 1\]"),
        (([0.5, 0.5], np.ones((2, 2)), [0, 1]), "sum to 1"),
        (([0.9, 0.1], np.full((2, 2), 0.5), [0, 1]), "leaves unchanged"),
        (([1], [[1]], [0.3], True, [0.3]), "clear_rates"),
    ],
)
def test_a_malformed_chain_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        LossChain(*arguments)
