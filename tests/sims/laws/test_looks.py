"""The exact chance of ever missing, against every path and against simulation."""

import itertools
import math

import numpy as np
import pytest
from chains import chains
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import mixcover as mc
from mixcover.generators.chains import independent_chain
from mixcover.sims.bounds.declaration import declare
from mixcover.sims.bounds.ends import Limits, Width, missed, on_side
from mixcover.sims.laws.looks import ever_missed

HIDDEN = mc.Regime([[0.9, 0.1], [0.2, 0.8]], [0.2, 0.7])
RULES = [
    Width(0.27),
    Limits(lambda mean: (mean**2 - 0.1, mean + 0.2), rising=True),
    Limits(lambda mean: (np.sin(9 * mean) - 0.3, np.sin(9 * mean) + 1.1)),
]


@settings(max_examples=30)
@given(
    chains(),
    st.sets(st.integers(1, 9), min_size=1).map(sorted),
    st.sampled_from(RULES),
    st.sampled_from(["both", "upper", "lower"]),
)
def test_it_equals_the_sum_over_all_paths(process, looks, rule, side):
    chain = next(mc.Losses(process).chains())
    paths = np.array(list(itertools.product([0, 1], repeat=looks[-1])))
    chances = chain.stationary
    for losses in paths.T:
        chances = chances @ chain.transition
        chances = chances * np.where(losses[:, None], chain.loss_rates, chain.clear_rates)
    means = paths.cumsum(axis=1)[:, np.subtract(looks, 1)] / looks
    out = missed(*on_side(rule.limits(means), side), chain.risk, means).any(axis=1)
    found = ever_missed(chain, [(n, rule) for n in looks], looks[-1], side)
    assert found == pytest.approx(chances[out].sum(), rel=1e-9, abs=0)


def test_small_chances_keep_their_digits_or_are_unknown():
    coins = independent_chain(0.5, 0.5)
    found = ever_missed(coins, [(1000, Width(0.3))], 1000)
    assert found == pytest.approx(2 * stats.binom.cdf(199, 1000, 0.5), rel=1e-10, abs=0)
    assert math.isnan(ever_missed(coins, [(3000, Width(0.49))], 3000))
    assert ever_missed(coins, [(100, Width(0.5))], 100) == 0


@pytest.mark.parametrize("side", ["both", "upper"])
@pytest.mark.parametrize("looks", ["all", [10, 50, 150]])
def test_studies_agree_with_their_simulation(looks, side):
    bounds = ["naive", "wilson", {"name": "anytime-betting", "window": 1}]
    result = mc.coverage(HIDDEN, bounds, n=200, looks=looks, side=side, reps=4000).squeeze()
    errors = np.sqrt(result.exact_miss * (1 - result.exact_miss) / 4000)
    assert (abs(1 - result.coverage - result.exact_miss) < 4 * errors).all()
    once = mc.coverage(HIDDEN, bounds, n=200, side=side, reps=0).squeeze()
    assert (abs(1 - result.coverage - once.exact_miss) > 4 * errors).all()


def test_bounds_on_other_rows_and_chains_with_no_end_of_states_are_simulated():
    result = mc.coverage([HIDDEN, mc.AR(0.5)], "thinned", n=200, looks=[100, 200], reps=10)
    assert result.exact_miss.isnull().all()
    assert (result.law == "none").all()


@pytest.mark.parametrize("looks", [[40], [40, 80], [40, 80, 200]])
def test_a_moving_target_is_scored_at_each_look(looks):
    """Losses that never change are foreseen from row 2 on: the error at n rows is 1 / (2n)."""
    frozen = mc.Regime([[1 - 1e-12, 1e-12], [1e-12, 1 - 1e-12]], [0, 1])

    def within(factor):
        return declare("heuristic", name=f"{factor}", target="conditional")(
            lambda n, horizon: factor / (2 * n)
        )

    result = mc.coverage(frozen, [within(1.01), within(0.99)], n=200, looks=looks, reps=50)
    assert result.coverage.values.ravel().tolist() == [1, 0]
