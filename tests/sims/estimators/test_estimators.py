"""The estimators of memory against arch, statsmodels, ArviZ, SciPy and known truth."""

import numpy as np
import pytest
from scipy import signal

import mixcover as mc
from mixcover.sims import estimators
from mixcover.sims.summary import Summary

TAUS = [
    estimators.geyer_tau,
    estimators.newey_west_tau,
    estimators.cosine_tau,
    estimators.batch_means_tau,
    estimators.auto_tau,
]


def paths(phi, n, reps=4):
    return mc.AR(phi).sample(n, reps, np.random.default_rng(n))


def correlations(path):
    centred = path - path.mean()
    return signal.correlate(centred, centred)[len(path) - 1 :] / (centred @ centred)


@pytest.mark.parametrize(("n", "lags"), [(7, 6), (300, 40), (2001, 599), (70_000, 700)])
def test_autocorrelations_match_statsmodels(n, lags):
    from statsmodels.tsa.stattools import acf

    x = paths(0.8, n, 2)
    expected = [acf(path, nlags=lags) for path in x]
    np.testing.assert_allclose(estimators.autocorrelations(Summary(x), lags), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("phi", "n"), [(0, 2), (0.5, 9), (-0.6, 301), (0.99, 2000), (-0.9999, 1203), (0.99999, 150_001)]
)
def test_geyer_matches_its_definition(phi, n):
    x = paths(phi, n)
    for path, found in zip(x, estimators.geyer_tau(Summary(x)), strict=True):
        pairs = np.pad(correlations(path), (0, n % 2)).reshape(-1, 2).sum(axis=1)
        expected = 2 * np.minimum.accumulate(pairs).clip(0).sum() - 1
        assert found == pytest.approx(max(expected, 0), rel=1e-9, abs=1e-9)


def test_geyer_is_near_arviz():
    """ArviZ takes 1 / (n - 1) from each autocorrelation, and adds a last even lag."""
    import arviz

    x = paths(0.8, 20_000, 8)
    summary = Summary(x)
    expected = [arviz.ess(path[None], method="identity") for path in x]
    found = estimators.n_eff(summary, estimators.geyer_tau(summary))
    np.testing.assert_allclose(found, expected, rtol=0.005)


@pytest.mark.parametrize(("phi", "n"), [(0, 100), (-0.5, 50), (0.5, 500), (0.95, 2000)])
def test_newey_west_matches_arch(phi, n):
    from arch.covariance.kernel import Bartlett

    x = paths(phi, n)
    summary = Summary(x)
    lags = estimators.newey_west_lags(summary)
    np.testing.assert_array_equal(lags, [int(Bartlett(path).opt_bandwidth) for path in x])
    expected = [Bartlett(path, p).cov.long_run.item() for path, p in zip(x, lags, strict=True)]
    np.testing.assert_allclose(estimators.newey_west_tau(summary) * summary.sd**2, expected)


@pytest.mark.parametrize("lags", [0, 2, 18, 19, 20, 500])
def test_newey_west_matches_its_definition_up_to_and_past_the_length(lags):
    x = paths(0.5, 20, 1)
    weights = (1 - np.arange(20) / (lags + 1)).clip(0)
    expected = 2 * weights @ correlations(x[0]) - 1
    assert estimators.newey_west_tau(Summary(x), lags)[0] == pytest.approx(expected)


@pytest.mark.parametrize(("phi", "n"), [(0, 500), (0.5, 400), (0.9, 2000), (0.99, 2000)])
def test_block_length_matches_arch(phi, n):
    """arch scales an autocorrelation a little differently, which now and then moves the window."""
    from arch.bootstrap import optimal_block_length

    x = paths(phi, n, 20)
    expected = np.maximum(optimal_block_length(x.T)["stationary"], 1)
    found = estimators.politis_white_length(Summary(x))
    assert np.isclose(found, expected, rtol=1e-9).mean() >= 0.75


def test_cosine_count_takes_its_root_in_integers():
    counts = [estimators.cosine_count(n) for n in (2, 124, 125, 999, 1000, 10**6)]
    assert counts == [1, 9, 10, 39, 40, 4000]


@pytest.mark.parametrize("estimator", TAUS[:4])
def test_estimates_find_a_known_tau(estimator):
    found = estimator(Summary(paths(0.3, 20_000, 40)))
    error = found.std() / np.sqrt(len(found))
    bias = 0.05  # Bartlett's weights lose 2 sum j rho(j) / lags, with over 25 lags
    assert abs(found.mean() - 1.3 / 0.7) < 4 * error + bias
    assert abs(found.mean() - 1) > 4 * error + bias


@pytest.mark.parametrize("estimator", TAUS)
def test_n_eff_of_alternating_and_constant_paths(estimator):
    summary = Summary(np.array([[0.0, 1.0] * 48, [0.1] * 96]))
    alternating, constant = estimators.n_eff(summary, estimator(summary))
    assert 0 < alternating <= 96
    assert np.isnan(constant)


def test_histogram_beta_finds_the_beta_of_a_chain():
    chain = mc.Regime([[0.9, 0.1], [0.3, 0.7]], loss_rates=[0, 1])
    summary = Summary(chain.sample(20_000, 20, np.random.default_rng(0)))
    for lag in (1, 3):
        found = estimators.histogram_beta(summary, lag)
        assert abs(found.mean() - chain.beta(lag)) < 4 * found.std() / np.sqrt(20)


@pytest.mark.parametrize(("threshold", "bins"), [(None, 2), (None, 6), (1.5, 4), (-1.5, 2)])
def test_noise_floor_is_the_mean_estimate_on_independent_rows(threshold, bins):
    x = paths(0, 4000, 200)
    summary = Summary(x if threshold is None else 1.0 * (x > threshold))
    found = estimators.histogram_beta(summary, 2, bins)
    floor = estimators.beta_noise_floor(summary, 2, bins)
    assert abs(found.mean() - floor.mean()) < 4 * found.std() / np.sqrt(200) < floor.mean() / 2
    if threshold is None:
        np.testing.assert_allclose(floor, (bins - 1) / np.sqrt(2 * np.pi * 3998), rtol=1e-3)


def test_beta_is_undefined_without_pairs():
    summary = Summary(paths(0, 5))
    assert np.isnan(estimators.histogram_beta(summary, 5)).all()
    assert np.isnan(estimators.beta_noise_floor(summary, 9)).all()


@pytest.mark.parametrize("estimator", [*TAUS, estimators.politis_white_length])
def test_no_paths_give_no_estimates(estimator):
    assert estimator(Summary(np.empty((0, 50)))).shape == (0,)


def test_a_path_with_a_gap_has_no_autocorrelations():
    assert np.isnan(estimators.autocorrelations(Summary(np.array([[0, np.nan, 1]])), 5)).all()


def test_the_one_cosine_of_two_coins_gives_all_of_the_range():
    source = mc.Bernoulli(0.5)
    result = mc.coverage(source, "ewc", n=2, delta=0.5, reps=200, exact=False)
    assert result.vacuous.item() == 200 - result.undefined.item() > 0
