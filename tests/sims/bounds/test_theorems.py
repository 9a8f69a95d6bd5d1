"""Each theorem against exact laws, and the false bounds that the same check must catch."""

import numpy as np
import pytest
from chains import chains
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import mixcover as mc
from mixcover.generators.estimand import RISK
from mixcover.generators.numerics.scratch import Scratch
from mixcover.sims.bounds.catalogue import built_in
from mixcover.sims.bounds.ends import missed
from mixcover.sims.bounds.facts import Facts
from mixcover.sims.bounds.protocol import Bound

FROM_BETA = ["blocking", "blocking-kl", "thinned", "thinned-kl", "moment", "best"]
FROM_NORM = ["spectral", "spectral-kl"]
FROM_WINDOW = ["window", "window-kl"]

STICKY = mc.Regime([[0.95, 0.05], [0.05, 0.95]], loss_rates=[0, 1])
RARE_REGIME = mc.Regime([[0.9998, 0.0002], [0.005, 0.995]], loss_rates=[0.5, 1])
FLIPPING = mc.Regime([[0.01, 0.99], [0.99, 0.01]], loss_rates=[0, 1])

sizes = st.integers(1, 60) | st.integers(200, 3000)
deltas = st.sampled_from([0.5, 0.2, 0.05, 0.01, 1e-4, 1e-8])


def rule(name, process, n, delta, **assumed):
    stream = process if isinstance(process, mc.Losses) else mc.Losses(process)
    return Bound(built_in()[name]).rule(Facts(n, delta, **{**stream.facts(), **assumed}))


def miss(name, process, n, delta=0.05, **assumed):
    found = rule(name, process, n, delta, **assumed)
    return mc.exact_law(process, n, rows=found.rows).miss_at_most(found)


def assert_hold(names, process, n, delta):
    for name in names:
        assert miss(name, process, n, delta) <= delta, name


def coin_window_regime(horizon):
    """Coin windows as a chain that is far from reversible."""
    windows = np.arange(2**horizon)
    transition = np.zeros((len(windows), len(windows)))
    for toss in (0, 1):
        transition[windows, (2 * windows + toss) % len(windows)] = 0.5
    return mc.Regime(transition, loss_rates=1.0 * (2 * np.bitwise_count(windows) > horizon))


@given(chains(), sizes, deltas)
def test_theorems_hold_on_random_chains(chain, n, delta):
    assert_hold(FROM_BETA + FROM_NORM, chain, n, delta)


@settings(max_examples=20)
@given(st.integers(1, 6), st.floats(-2, 2), sizes, deltas)
def test_theorems_hold_on_coin_windows(horizon, threshold, n, delta):
    stream = mc.Losses(mc.Overlap(horizon, "coin"), mc.Above(threshold))
    assert_hold(FROM_BETA + FROM_WINDOW, stream, n, delta)


@given(st.floats(0, 0.999), st.floats(0.001, 0.999), sizes, deltas)
def test_theorems_hold_on_refresh_chains(r, threshold, n, delta):
    """These chains attain the spectral bound's exponent."""
    assert_hold(FROM_BETA + FROM_NORM, mc.Losses(mc.Refresh(r), mc.Above(threshold)), n, delta)


@given(st.floats(0.001, 0.999), sizes, deltas)
def test_naive_holds_on_independent_rows_by_the_binomial_law(risk, n, delta):
    for name in ("naive", "naive-kl"):
        low, high = rule(name, mc.Refresh(0), n, delta).limits(np.arange(n + 1) / n)
        assert (
            stats.binom.pmf(np.arange(n + 1), n, risk)
            @ missed(low, high, risk, np.arange(n + 1) / n)
            <= delta
        )


@pytest.mark.parametrize(
    "process",
    [
        STICKY,
        RARE_REGIME,
        FLIPPING,
        coin_window_regime(5),
        mc.Regime([[0, 1], [1, 0]], loss_rates=[0, 1]),
        mc.Losses(mc.AR(0.7), mc.Above(1.5)),
    ],
    ids=lambda process: process.label,
)
@pytest.mark.parametrize("delta", [0.05, 0.001])
def test_theorems_hold_on_the_traps(process, delta):
    assert_hold(FROM_BETA + FROM_NORM, process, 1000, delta)


def test_spectral_kl_is_nearly_attained():
    """With no loss in sight, the limit is where such a run has about the chance delta / 2."""
    _, high = rule("spectral-kl", mc.Refresh(0.9), 500, 0.05).limits(np.zeros(1))
    stream = mc.Losses(mc.Refresh(0.9), mc.Above(1 - 1.0001 * high[0]))
    assert 0.02 < miss("spectral-kl", stream, 500) <= 0.05


@pytest.mark.parametrize(
    ("process", "n", "naive", "ess"),
    [
        (mc.AR(0.9), 2000, 0.4578298, 0.0062192),
        (mc.Overlap(5, "coin"), 1250, 0.1683507, 0.0065790),
        (mc.Regime([[0.98, 0.02], [0.05, 0.95]], [0.35, 0.65]), 2000, 0.1103192, 0.0059572),
        (STICKY, 2000, 0.5350853, 0.0062412),
    ],
)
def test_naive_and_ess_miss_at_the_reference_rates(process, n, naive, ess):
    found = [miss(name, process, n) for name in ("naive", "ess")]
    assert found == pytest.approx([naive, ess], abs=2e-7)


def test_blocking_misses_at_the_reference_rate():
    assert miss("blocking", STICKY, 2000) == pytest.approx(4.5937e-16, rel=2e-5, abs=0)


def test_second_eigenvalue_is_no_spectral_norm():
    chain = coin_window_regime(5)
    second = np.sort(np.abs(np.linalg.eigvals(chain.transition)))[-2]
    assert second < 1e-3
    assert chain.spectral == 1
    for name in FROM_NORM:
        assert miss(name, chain, 1250, spectral=second) > 0.16


def test_ess_is_no_theorem_even_with_the_true_tau():
    found = [miss("ess", RARE_REGIME, 1000, delta) for delta in (0.05, 0.01, 0.001)]
    assert found == pytest.approx([0.027283, 0.018312, 0.011110], abs=6e-7)


def test_ess_fails_without_its_cap():
    uncapped = built_in()["naive"](50 / mc.Losses(FLIPPING).tau, 0.05)
    assert 1 - mc.exact_law(FLIPPING, 50).miss(uncapped) == pytest.approx(0.799877, abs=6e-7)
    assert miss("ess", FLIPPING, 50) <= 0.05


@pytest.mark.parametrize("name", FROM_BETA)
def test_bounds_fail_without_the_surcharge(name):
    assert miss(name, STICKY, 2000, beta=lambda a: 0, spectral=None) > 0.3


@pytest.mark.parametrize("name", FROM_WINDOW)
def test_window_fails_if_it_is_too_short(name):
    assert miss(name, mc.Overlap(5, "coin"), 1250, window=1) > 0.16


def test_martingale_fails_against_the_risk():
    assert built_in()["martingale"].declaration.target == "conditional"
    assert miss("martingale", STICKY, 2000) > 0.5


def plausible(misses, delta):
    return stats.binomtest(int(misses.sum()), len(misses), delta, "greater").pvalue > 1e-5


@pytest.mark.parametrize(
    "process",
    [STICKY, RARE_REGIME, mc.AR([0.5, 0.45]), mc.Refresh(0.9), mc.Renewal(1.5), mc.Andrews()],
    ids=lambda process: process.label,
)
@pytest.mark.parametrize("horizon", [1, 4])
def test_martingale_holds_against_its_own_target(process, horizon):
    draw = mc.Losses(process).draw(200, 2000, np.random.default_rng(0), Scratch())
    mean, target = draw.score(RISK, range(200), horizon)
    found = rule("martingale", process, 200, 0.05, horizon=horizon)
    assert plausible(missed(*found.limits(mean), target, mean), 0.05)


@pytest.mark.parametrize("shape", [1.5, 3])
def test_theorems_hold_under_polynomial_mixing(shape):
    stream = mc.Losses(mc.Renewal(shape), mc.Above(0.5))
    draw = stream.draw(2000, 2000, np.random.default_rng(0), Scratch())
    for name in [*FROM_BETA, "naive"]:
        found = rule(name, stream, 2000, 0.05)
        mean, risk = draw.score(RISK, found.rows or range(2000), None)
        assert plausible(missed(*found.limits(mean), risk, mean), 0.05) == (name != "naive")


@given(sizes, deltas)
def test_vc_holds_for_thresholds_by_kolmogorovs_law(n, delta):
    found = rule("vc", mc.Refresh(0), n, delta, growth=lambda k: k + 1)
    assert stats.kstwo.sf(found.half_width, n) <= delta


def test_vc_fails_on_dependent_rows_where_its_blocked_form_holds():
    process = mc.Refresh(0.99)
    paths = process.sample(30_000, 100, np.random.default_rng(0))
    for name in ("vc", "vc-blocked"):
        found = rule(name, process, 30_000, 0.05, growth=lambda k: k + 1)
        kept = np.sort(paths[:, : len(found.rows or paths[0])], axis=1)
        steps = np.linspace(0, 1, kept.shape[1] + 1)
        largest = np.maximum(kept - steps[:-1], steps[1:] - kept).max(axis=1)
        assert found.half_width < 1
        assert plausible(largest > found.half_width, 0.05) == (name == "vc-blocked")
