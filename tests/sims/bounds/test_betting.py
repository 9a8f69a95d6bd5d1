"""Betting at one n: reference values, its definition, exact laws, and its traps."""

import numpy as np
import pytest
from chains import chains, shown
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import mixcover as mc
from mixcover.sims.bounds.betting import betting
from mixcover.sims.bounds.evaluate import Applied, Range, summarised
from mixcover.sims.bounds.facts import Facts
from mixcover.sims.bounds.protocol import Bound
from mixcover.sims.summary import Summary

SINE = 0.2 + 0.1 * np.sin(np.arange(1, 5001))
sizes = st.integers(1, 60) | st.integers(200, 1500)
deltas = st.sampled_from([0.5, 0.2, 0.05, 1e-4, 1e-8])


def applied(n, delta=0.05, **facts):
    return Applied(Bound(betting), Facts(n, delta, **facts))


def ends(losses, delta=0.05, **facts):
    paths = Summary(np.atleast_2d(losses))
    return np.squeeze(applied(paths.n, delta, **facts).ends(paths, None))


def miss(process, n, delta=0.05, **facts):
    rule = applied(n, delta, **facts).rule_on_coins()
    return mc.exact_law(process, n, rows=rule.rows).miss_at_most(rule)


@pytest.mark.parametrize(
    ("losses", "facts", "expected"),
    [
        (SINE, {"window": 5}, [0.19272, 0.20649]),
        (SINE, {"window": 20}, [0.18557, 0.21572]),
        (SINE, {"spectral": 0.9}, [0.18589, 0.21265]),
        (SINE, {"beta": "exp:0.35"}, [0.18329, 0.22186]),
        (0 * SINE, {"window": 5}, [0, 0.00429]),
        (SINE, {"spectral": 1}, [0, 1]),
    ],
)
def test_it_matches_the_reference_values(losses, facts, expected):
    assert ends(losses, **facts) == pytest.approx(expected, abs=5e-6)


@given(sizes, deltas, st.floats(-2, 2), st.floats(-9, 0), st.sampled_from([0, 1e-20, 0.5, 0.99]))
def test_low_end_is_where_the_wealth_reaches_its_goal(n, delta, shape, scale, hold):
    losses = np.random.default_rng(n).beta(10**shape, 1, n) * 10**scale
    stakes = np.sqrt(8 * np.log(2 / delta) / (n * (1 - hold**2))) * np.r_[1.25, 3.75, 11.25, np.inf]

    def excess(r):
        factors = 1 + np.minimum(stakes, 0.99 / r)[:, None] * (losses - r)
        logs = np.log(factors / (1 - hold + hold * factors)).sum(axis=1)
        return special.logsumexp(logs) - np.log(8 / delta)

    low, _ = ends(losses, delta, spectral=hold)
    assert low == 0 or excess(low) > -1e-8
    assert excess(low + 3e-15) < 2e-6


@settings(max_examples=40)
@given(chains(), sizes, deltas)
def test_it_holds_on_random_chains(chain, n, delta):
    assert miss(chain, n, delta, spectral=chain.spectral) <= delta
    assert miss(chain, n, delta, beta=chain.beta) <= delta


@settings(max_examples=20)
@given(st.integers(1, 6), st.floats(-2, 2), sizes, deltas)
def test_it_holds_on_coin_windows(window, threshold, n, delta):
    stream = mc.Losses(mc.Overlap(window, "coin"), mc.Above(threshold))
    assert miss(stream, n, delta, window=window) <= delta


@pytest.mark.parametrize("facts", [{"window": 3}, {"spectral": 0.6}, {"beta": "exp:1"}])
def test_rule_for_coins_is_the_bound_itself(facts):
    coins = 1.0 * (np.random.default_rng(0).random((20, 500)) < 0.3)
    rule = applied(500, **facts).rule_on_coins()
    nearly = np.abs(coins - 1e-13)  # no longer 0 or 1, so it takes the general way
    found = rule.limits(coins[:, rule.rows].mean(axis=1))
    np.testing.assert_allclose(ends(nearly, **facts), found, atol=1e-7)


def test_wrong_facts_fail():
    """Too short a window, too fast a beta, and the second eigenvalue in place of the norm."""
    for facts in ({"window": 2}, {"beta": "exp:9"}, {"spectral": 0}):
        assert miss(shown(20), 1000, **facts) > 0.2
    assert miss(mc.Overlap(8, "coin"), 1000, spectral=0) > 0.1


def test_a_range_from_the_sample_fails():
    noise, rare = np.random.default_rng(0).random((2, 400, 50))
    losses, risk = np.where(rare < 0.02, 1, 0.01 * noise), 0.02 + 0.98 * 0.005
    largest = losses.max(axis=1)
    for scale, holds in ((np.ones(400), True), (largest, False)):
        misses = (ends(losses / scale[:, None], window=1)[1] * scale < risk).sum()
        assert (stats.binom.sf(misses - 1, 400, 0.05) > 1e-5) == holds


@pytest.mark.parametrize(("lag", "holds"), [(0, False), (4, False), (5, True)])
def test_stakes_that_see_rows_within_the_window_fail(lag, holds):
    """It bets only ``lag`` rows after a loss. A loss that equals the risk stands for no bet.

    One stake for all rows cannot be refuted on coins: the best for the sample gives ``naive-kl``.
    """
    coins = np.random.default_rng(0).integers(0, 2, (200, 401)).repeat(5, axis=1)
    losses = np.where(np.roll(coins, lag, axis=1), coins, 0.5)[:, 5:]
    misses = (ends(losses, window=5)[0] > 0.5).sum()
    assert (stats.binom.sf(misses - 1, 200, 0.025) > 1e-5) == holds


@pytest.mark.parametrize(("window", "expected"), [(5, 0.0049), (20, 0.0175)])
def test_paired_differences_are_nine_times_narrower_than_the_window_bound(window, expected):
    within, values = Range(-1, 1), 0.03 * mc.Overlap(window).sample(5000, 24, 0)
    values *= 0.03 / values.std()
    found = applied(5000, window=window).on(summarised(values, within), within)
    width = np.mean([each.half_width for each in found])
    assert width == pytest.approx(expected, rel=0.03)
    assert 2 * mc.calculate(5000, window=window).bounds["window"].half_width > 9 * width


def test_it_covers_smooth_losses_and_has_an_exact_law_on_coins():
    processes = [mc.Losses(p, mc.NormalCdf()) for p in (mc.Overlap(5), mc.AR(0.9))]
    result = mc.coverage([*processes, mc.Overlap(3, "coin")], "betting", n=1000, reps=1000)
    assert (stats.binom.sf(result.misses - 1, 1000, 0.05) > 1e-5).all()
    assert result.exact_miss.notnull().values.ravel().tolist() == [False, False, True]


def test_form_is_chosen_from_the_facts():
    assert applied(5000, window=5, beta="exp:0.35", spectral=1).used == {"window"}
    assert applied(5000, window=500, beta="exp:0.35").used == {"beta"}
    assert applied(5000, beta="exp:0.35", spectral=0.7).used == {"spectral"}
    guessed = Facts(5000, 0.05).assuming({"window": 50, "spectral": 0.1}, estimated=["spectral"])
    assert Applied(Bound(betting), guessed).standing == "theorem"
