"""Exact laws of losses with several values."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import mixcover as mc
from mixcover.generators.chains import LossChain
from mixcover.generators.loss import Steps
from mixcover.sims.laws.sides import tightest_on_side

THREE = [[0.9, 0.08, 0.02], [0.1, 0.7, 0.2], [0.3, 0.05, 0.65]]


def by_rows(transition, stationary, steps, grid, n):
    """The oracle: a table over state and sum, in extended precision, a row at a time."""
    table = np.zeros((len(steps), n * grid + 1), np.longdouble)
    table[:, 0] = stationary
    for _ in range(n):
        table = np.array(list(map(np.roll, transition.T @ table, steps)))
    return table.sum(axis=0).astype(float)


@st.composite
def graded(draw):
    k, grid = draw(st.integers(1, 4)), draw(st.sampled_from([2, 3, 10]))
    weight = st.floats(-8, 0).map(lambda exponent: 10**exponent)
    entries = draw(st.lists(st.just(0.0) | weight, min_size=k * k, max_size=k * k))
    weights = np.reshape(entries, (k, k)) + draw(weight) * np.roll(np.eye(k), 1, axis=1)
    steps = draw(st.lists(st.integers(0, grid), min_size=k, max_size=k))
    return weights / weights.sum(axis=1, keepdims=True), steps, grid


@given(graded(), st.sampled_from([1, 2, 9, 150]), st.sampled_from([1, 3]))
def test_laws_match_a_table_of_sums(case, n, every):
    transition, steps, grid = case
    process = mc.Regime(transition, losses=np.divide(steps, grid))
    power = np.linalg.matrix_power(transition, every)
    truth = by_rows(power, process.chain.stationary, steps, grid, n)
    law = mc.exact_law(process, n * every, rows=range(0, n * every, every))
    np.testing.assert_allclose(law.pmf, truth[:: n * grid // law.top], rtol=5e-7, atol=1e-300)
    errors = abs(np.linspace(0, 1, len(truth)) - law.risk)
    for width in (0.0123, 0.1234, 0.4321):
        if (miss := truth[errors > width].sum()) > 1e-290:
            assert law.miss(width) == pytest.approx(miss, rel=5e-7, abs=0)
    tightest = law.tightest(0.0123)
    assert truth[errors > tightest + 1e-11].sum() <= 0.0123 < truth[errors > tightest - 1e-11].sum()


@pytest.mark.parametrize("n", [40, 100_000])
def test_a_binomial_loss_has_a_binomial_sum_far_into_its_tails(n):
    shares = stats.binom.pmf(range(5), 4, 0.3)
    law = mc.exact_law(mc.Regime([shares] * 5, losses=np.arange(5) / 4), n)
    total = stats.binom(4 * n, 0.3)
    for sds in (1, 5, 15):
        count = round(total.mean() + sds * total.std())
        assert law.at_least(count / (4 * n)) == pytest.approx(total.sf(count - 1), rel=1e-6, abs=0)
    assert tightest_on_side(law, 0.01, "lower") == pytest.approx(total.isf(0.01) / (4 * n) - 0.3)
    coins = mc.exact_law(mc.Bernoulli(0.3), n)
    assert coins.tightest(0.01) > 1.5 * law.tightest(0.01)


@pytest.mark.parametrize(
    "process",
    [
        mc.Regime(THREE, losses=[0.4, 0, 0.95]),
        mc.Losses(mc.Regime(THREE, losses=[0.5, 0, 1]), np.square),
        mc.Losses(mc.Regime(THREE, losses=[0.5, 0, 1]), mc.Above(0.2)),
        mc.Losses(mc.Regime(THREE, [0.1, 0.5, 1]), Steps([0.5], [0.7, 0.2])),
        mc.Losses(mc.Regime(THREE, means=[-1, 0, 2]), Steps([-1, 0, 1], [1 / 3, 0, 1, 1 / 3])),
    ],
)
@pytest.mark.parametrize("side", ["both", "upper"])
def test_a_study_simulates_what_the_law_says(process, side):
    bounds = [lambda: 0.05, lambda mean: 0.1 * np.sqrt(mean)]
    result = mc.coverage(process, bounds, n=30, reps=20_000, side=side).squeeze()
    exact = result.exact_miss.values
    assert (abs(1 - result.coverage.values - exact) < 4 * np.sqrt(exact * (1 - exact) / 2e4)).all()


def test_the_truth_about_a_regime_of_losses():
    process = mc.Regime([[0.9, 0.1], [0.3, 0.7]], losses=[0.6, 0.2])
    stream = mc.Losses(process)
    assert (stream.risk, stream.variance, stream.tau) == pytest.approx((0.5, 0.03, 4))
    assert [mc.Values(process, f"quantile:{q}").truth for q in (0.2, 0.3)] == [0.2, 0.6]
    assert stream.beta_is_exact
    assert mc.coverage(process, "martingale", n=50, reps=300).status.item() == "done"
    with pytest.raises(mc.InputError, match="either"):
        mc.Regime([[1]], [0.5], losses=[0.5])
    with pytest.raises(mc.InputError, match="losses must lie"):
        mc.Regime([[1]], losses=[2])


def test_losses_off_every_grid_have_no_law():
    for losses in ([0, 2**-0.5], [1 / 999, 1 / 998]):
        with pytest.raises(mc.NoLawError):
            mc.exact_law(mc.Regime([[0.5, 0.5]] * 2, losses=losses), 10)
    with pytest.raises(mc.NoLawError, match="10,000 rows"):
        mc.exact_law(mc.Regime([[0.5, 0.5]] * 2, losses=[0.001, 1]), 10_001)
    for levels in ([0.5, 0.2], [0, 1], [0.5, 2**-0.5]):
        with pytest.raises(mc.InputError, match="levels must"):
            LossChain([1], [[1]], [[0.1, 0.1]], levels=levels)


@pytest.mark.parametrize("looks", [None, [5, 12, 30], "all"])
def test_a_rule_for_coins_is_never_put_to_a_law_on_a_grid(looks):
    process = mc.Regime([[0.3, 0.7]] * 2, losses=[0.4, 0.5])
    cell = mc.coverage(process, "anytime-betting", n=30, reps=10, looks=looks, delta=0.5)
    assert np.isnan(cell.exact_miss.item())


def test_the_chance_of_ever_missing_is_a_sum_over_all_paths():
    process, n = mc.Regime(THREE, losses=[0.4, 0, 0.9]), 7
    paths = np.array(list(np.ndindex((3,) * n)))
    chances = np.array(THREE)[paths[:, :-1], paths[:, 1:]].prod(axis=1)
    chances *= process.chain.stationary[paths[:, 0]]
    sizes = np.arange(1, n + 1)
    errors = abs(np.take(process.losses, paths).cumsum(axis=1) / sizes - mc.Losses(process).risk)
    truth = chances[(errors > 0.7 / sizes**0.5).any(axis=1)].sum()
    cell = mc.coverage(process, lambda n: 0.7 / n**0.5, n=n, reps=0, looks="all")
    assert cell.exact_miss.item() == pytest.approx(truth, rel=1e-12)
    assert truth > 0.1
