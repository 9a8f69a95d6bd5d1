"""The bounds that hold at all n at once: reference values, exact laws, and their traps."""

import itertools
import types

import numpy as np
import pytest
from chains import SIX_STATES, chains, shown
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special, stats

import mixcover as mc
from mixcover.sims.bounds.anytime import largest_sum
from mixcover.sims.bounds.anytime_betting import kept_rows, sequence_bets
from mixcover.sims.bounds.blocking import thinned
from mixcover.sims.bounds.catalogue import applicable, built_in
from mixcover.sims.bounds.evaluate import Applied
from mixcover.sims.bounds.facts import Decay, Facts
from mixcover.sims.bounds.failure import NotApplicableError
from mixcover.sims.bounds.protocol import Bound
from mixcover.sims.engine.columns import Claim
from mixcover.sims.laws.looks import ever_missed
from mixcover.sims.summary import Summary

SEQUENCES = ["anytime", "anytime-betting"]
WORKED = Decay.parse("exp:0.35")
FACTS = [{"window": 5}, {"beta": WORKED}, {"horizon": 5}]
SINE = Summary(0.2 + 0.1 * np.sin(np.arange(1, 5001))[None])
STICKY = mc.Regime([[0.95, 0.05], [0.05, 0.95]], loss_rates=[0, 1])
deltas = st.sampled_from([0.5, 0.2, 0.05, 1e-4])


def applied(name, n, planned, delta=0.05, **facts):
    return Applied(Bound(built_in()[name]), Facts(n, delta, planned=planned).assuming(facts))


def chain_of(process):
    return next((process if isinstance(process, mc.Losses) else mc.Losses(process)).chains())


def ever(name, chain, n, planned, delta=0.05, **facts):
    claim = Claim(applied(name, n, planned, delta, **facts), range(1, n))
    return ever_missed(chain, claim.rules_on_coins(), n)


def plausible(result, delta=0.05):
    return stats.binom.sf(result.misses - 1, result.reps, delta) > 1e-5


@pytest.mark.parametrize(
    ("window", "expected"),
    [
        (1, [0.08620, 0.02146, 0.00725, 0.00252]),
        (5, [0.2011, 0.04881, 0.01629, 0.00564]),
        (20, [0.4272, 0.09996, 0.03280, 0.01130]),
    ],
)
@pytest.mark.parametrize("fact", ["window", "horizon"])
def test_mixture_matches_the_reference_values(window, expected, fact):
    found = [applied("anytime", 500 * 10**k, 5000, **{fact: window}).rule for k in range(4)]
    assert list(map(float, found)) == pytest.approx(expected, rel=3e-4, abs=5e-6)


def test_epochs_match_the_reference_values():
    sizes = (500, 1000, 2000, 5000, 20_000)
    found = [float(applied("anytime", n, 2000, beta=WORKED).rule) for n in sizes]
    assert found == pytest.approx([0.2949, 0.2243, 0.1535, 0.09475, 0.04611], rel=3e-4)
    assert float(applied("anytime", 2000, 8000, beta=WORKED).rule) == pytest.approx(0.1241, 5e-4)
    assert largest_sum(2000, 0.05, WORKED) == pytest.approx(194.4, abs=0.05)
    assert float(applied("anytime", 10**5, 2000, beta="poly:1").rule) > 0.5


@pytest.mark.parametrize(
    ("fact", "expected"), [("window", [0.19221, 0.20829]), ("horizon", [0.19057, 0.21162])]
)
def test_bets_match_the_reference_values(fact, expected):
    ends = applied("anytime-betting", 5000, 5000, **{fact: 5}).ends(SINE, None)
    assert np.ravel(ends) == pytest.approx(expected, abs=5e-6)


def from_first_phase(times):
    chain = chain_of(shown(times))
    start = np.append(np.zeros(chain.states - 2), [0.5, 0.5])
    members = {name: getattr(chain, name) for name in dir(chain) if not name.startswith("_")}
    return types.SimpleNamespace(**members | {"stationary": start})


@pytest.mark.parametrize(
    ("chain", "window", "expected"),
    [
        (chain_of(mc.Bernoulli(0.5)), 1, [0.03943, 0.03137]),
        (chain_of(mc.Overlap(5, "coin")), 5, [0.007853, 0.002480]),
        (from_first_phase(5), 5, [0.02750, 0.01310]),
        (from_first_phase(20), 20, [0.01656, 0.007614]),
    ],
)
def test_chance_of_ever_missing_matches_the_reference_values(chain, window, expected):
    sizes = {"anytime": 20_000, "anytime-betting": 5000}
    found = [ever(name, chain, n, 1000, window=window) for name, n in sizes.items()]
    assert found == pytest.approx(expected, rel=4e-4)


def test_epochs_hold_on_the_six_state_chain():
    found = ever("anytime", chain_of(SIX_STATES), 20_000, 2000, beta=WORKED)
    assert found == pytest.approx(0.0002569, rel=3e-4)


@settings(max_examples=15)
@given(st.integers(1, 5), st.floats(-2, 2), st.integers(1, 2000), deltas)
def test_sequences_hold_on_coin_windows(window, threshold, planned, delta):
    chain = chain_of(mc.Losses(mc.Overlap(window, "coin"), mc.Above(threshold)))
    for name in SEQUENCES:
        assert not ever(name, chain, 200, planned, delta, window=window) > delta


@settings(max_examples=15)
@given(chains(), st.integers(1, 2000), deltas)
def test_epochs_hold_on_random_chains(process, planned, delta):
    assert not ever("anytime", chain_of(process), 500, planned, delta, beta=process.beta) > delta


def test_controls_fail():
    """A fixed-n bound at every look, too short a window, and too small a beta."""
    coins, held = chain_of(mc.Bernoulli(0.5)), chain_of(shown(20))
    assert ever("window", coins, 1000, 1000, window=1) > 0.08
    for name in SEQUENCES:
        assert ever(name, held, 300, 300, window=5) > 0.1
    assert ever("anytime", chain_of(STICKY), 300, 300, beta="exp:3") > 0.1


def test_without_padding_wealth_breaks_villes_inequality():
    """Each fair coin is followed by its opposite, so the wealth peaks in the middle of a pair.

    That refutes the proof, for one stake. No process is known to refute the shipped mix of stakes.
    """
    coins = np.array(list(itertools.product([0, 1], repeat=9)))
    paths, looks = np.stack([coins, 1 - coins], axis=2).reshape(-1, 18), np.arange(1, 19)
    padded = sequence_bets(0.05, 2, 100)._replace(
        stakes=np.array([0.1]), weights=np.ones(1), goal=-np.log(0.99)
    )
    with_padding, without = (
        (bets.ends(paths, looks)[0] > 0.5).any(axis=1).mean()
        for bets in (padded, padded._replace(padding=0.0))
    )
    assert with_padding == 0
    assert without == 1 - 2**-9 > 0.99


def test_the_best_stake_for_each_look_is_no_sequence():
    """On coins its wealth is exp(n kl), so its interval is that of ``naive-kl``."""
    assert ever("naive-kl", chain_of(mc.Bernoulli(0.5)), 300, 300) > 0.07


@pytest.mark.parametrize("n", [1, 30, 900])
def test_bets_under_beta_match_their_definition(n):
    losses, delta, lags = np.random.default_rng(n).beta(2, 5, n), 0.2, np.arange(1, 500)
    first, gaps = thinned(100, delta, WORKED).details["blocks"], [0]
    for run in range(5):
        count = first * 2**run
        gaps += [lags[count * WORKED(lags) <= delta / (4 * (run + 1) * (run + 2))][0]] * count
    rows, goal = np.cumsum(gaps), np.log(2 / (0.75 * delta))
    kept = losses[rows[rows < n]]
    stakes = np.sqrt(8 * goal / first) * np.append(2.0 ** np.arange(-6, 6), np.inf)

    def excess(r):
        gains = np.log1p(np.minimum(stakes, 0.9 / r)[:, None] * (kept - r)).sum(axis=1)
        return special.logsumexp(gains, b=np.repeat([1, 3, 4], [5, 7, 1]) / 30) - goal

    low, _ = applied("anytime-betting", n, 100, delta, beta=WORKED).ends(
        Summary(losses[None]), None
    )
    assert low.item() == pytest.approx(optimize.brentq(excess, 1e-9, 1), abs=1e-6)


@pytest.mark.parametrize("name", SEQUENCES)
@pytest.mark.parametrize("facts", FACTS)
def test_band_is_the_bound_at_each_n_and_later_rows_never_change_it(name, facts):
    losses = np.random.default_rng(0).beta(0.5, 2, (3, 3000))
    losses[0, :1500] = losses[0, :1500].round()
    low, high = applied(name, 3000, 700, **facts).band(Summary(losses))
    for n in (1, 2, 17, 175, 176, 1500, 1501, 3000):
        ends = applied(name, n, 700, **facts).ends(Summary(losses[:, :n]), None)
        np.testing.assert_allclose([low[:, n - 1], high[:, n - 1]], ends, atol=1e-6)


@pytest.mark.parametrize(("horizon", "planned"), [(1, 1), (5, 700), (40, 10**7)])
def test_bets_under_a_horizon_match_their_definition(horizon, planned):
    n, bets = 3000, sequence_bets(0.05, horizon, planned)
    losses, rows = np.random.default_rng(0).beta(3, 1, n), np.arange(1, n + 1)
    known = (rows - horizon).clip(0)
    stakes, weights = bets.stakes[:-1, None], bets.weights[:-1, None] / bets.weights[:-1].sum()
    guesses = np.minimum((0.5 + np.append(0, losses.cumsum())[known]) / (1 + known), 0.9 / stakes)
    gains = (guesses + np.log1p(stakes * (losses - guesses)) / stakes).cumsum(axis=1)
    most = stakes.clip(0, 0.9)
    prices = horizon * np.log(40 / weights) + (horizon - 1) * (stakes - most - np.log1p(-most))
    expected = (gains - prices / stakes).max(axis=0).clip(0) / rows
    bound = applied("anytime-betting", n, planned, horizon=horizon)
    for looks in (rows, rows[999::1000]):
        low, _ = bound.band(Summary(losses[None]), looks)
        np.testing.assert_allclose(low[0], expected[looks - 1], atol=1e-12)
    assert expected[-1] > 0


def test_long_band_does_not_drift_from_the_definition():
    n, bets = 200_000, sequence_bets(0.05, 5, 5000)
    losses = np.linspace(0, 1, n) * np.random.default_rng(0).random(n)
    low, _ = applied("anytime-betting", n, 5000, window=5).band(Summary(losses[None]))

    def excess(r):
        padded = np.append(losses, np.zeros(4)) - r
        gains = [np.log1p(min(s, 0.9 / r) * padded).sum() / 5 for s in bets.stakes]
        return special.logsumexp(gains, b=bets.weights) - np.log(40)

    assert low[0, -1] == pytest.approx(optimize.brentq(excess, 0.24, losses.mean()), abs=1e-9)
    assert excess(low[0, -1]) > -1e-7


@given(st.integers(1, 30_000), st.floats(1e-6, 0.2), st.integers(1, 50), st.floats(0.01, 4))
def test_kept_rows_stay_within_their_surcharge(n, surcharge, first, rate):
    for beta in (Decay("exp", rate), Decay("poly", rate)):
        rows, more = (kept_rows(size, surcharge, beta, first) for size in (n, 2 * n))
        assert beta(np.diff(more)).sum() <= surcharge
        assert rows.tolist() == more[more < n].tolist()


def test_simulated_sequences_hold_under_beta_and_under_a_horizon():
    bounds = [*SEQUENCES, *({"name": name, "horizon": 1} for name in SEQUENCES)]
    processes = [STICKY, mc.Losses(mc.AR(0.7), mc.NormalCdf())]
    result = mc.coverage(processes, bounds, n=300, looks="all", reps=400)
    assert result.target.values.tolist() == ["risk", "risk", "conditional", "conditional"]
    assert (result.reps == 400).all()
    assert plausible(result).all()


def test_intersecting_over_n_fails_under_a_horizon():
    losses = mc.Losses(mc.Regime([[0.998, 0.002], [0.002, 0.998]], [0, 1])).sample(1000, 50, 0)
    low, high = applied("anytime", 1000, 1000, horizon=1).band(Summary(losses))
    assert np.mean(low.max(axis=1) > high.min(axis=1)) > 0.3


def test_tuning_for_every_look_anew_is_no_sequence():
    rules = ((n, applied("anytime", n, n, window=1).rule) for n in range(1, 10_001))
    assert ever_missed(chain_of(mc.Bernoulli(0.5)), rules, 10_000) > 0.05


@pytest.mark.parametrize("name", SEQUENCES)
def test_form_decides_the_target_and_the_facts_that_it_rests_on(name):
    for facts in FACTS:
        each = applied(name, 5000, 5000, **facts)
        (found,) = each.on(SINE)
        assert each.used == facts.keys()
        assert found.target == ("conditional" if "horizon" in facts else "risk")
        assert (found.name, found.standing) == (name, "theorem")
    guessed = Facts(100, 0.05).assuming({"beta": WORKED, "horizon": 2}, estimated=["beta"])
    assert Applied(Bound(built_in()[name]), guessed).used == {"horizon"}
    assert name not in applicable(guessed)
    with pytest.raises(NotApplicableError, match="needs window, beta or horizon"):
        applied(name, 100, 100, spectral=0.5)
    with pytest.raises(mc.InputError, match="tuned_for must be between 1"):
        Applied(Bound(built_in()[name], {"tuned_for": 0}), guessed)


def test_a_study_never_scores_the_conditional_form_as_the_risk():
    class Coins:
        def sample(self, n, reps, rng):
            return 1.0 * (rng.random((reps, n)) < 0.5)

    result = mc.coverage(mc.Losses(Coins(), lambda x: x, risk=0.5), ["anytime", "naive"], n=50)
    assert result.status.values.ravel().tolist() == ["not applicable", "done"]
