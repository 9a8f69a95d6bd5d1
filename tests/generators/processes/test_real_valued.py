"""The computed truth of ARMA, GARCH, fractional noise and Metropolis, to its stated digits."""

import numpy as np
import process_theory as theory
import pytest
from process_harness import assert_mean, dented
from scipy import linalg, special, stats

import mixcover as mc
from mixcover.generators.numerics.gaussian_beta import total_variation
from mixcover.generators.numerics.innovations import Gaussian
from mixcover.generators.numerics.volatility import _variance_rule


def beta_of_blocks(correlations, rows, lag):
    """Between two runs of ``rows`` rows, from the covariance matrix itself."""
    root = np.linalg.cholesky(linalg.toeplitz(correlations[:rows]))
    across = correlations[lag + np.add.outer(np.arange(rows), np.arange(rows))]
    whitened = np.linalg.solve(root, np.linalg.solve(root, across).T)
    return total_variation(linalg.svdvals(whitened)[None]).item()


@pytest.mark.parametrize(
    ("ar", "ma"),
    [
        ([0.5], [0.4]),
        ([0.9], [-0.6]),
        ([0.5, -0.6, 0.2], [2.0]),
        ([-0.7], [1, 3, -0.5]),
        ([], [0.5]),
    ],
)
def test_arma_beta_is_that_of_long_blocks(ar, ma):
    correlations, lags = theory.arma_correlations(ar, ma), [1, 2, 3, 4, 9]
    expected = [beta_of_blocks(correlations, 120, lag) for lag in lags]
    assert mc.ARMA(ar, ma).beta(lags) == pytest.approx(expected, rel=1e-7, abs=1e-12)
    assert beta_of_blocks(correlations, 1, 1) < 0.95 * expected[0]


@pytest.mark.parametrize("ma", [[1], [-1], [1, 1, 1, 1], [-2, 1], [6, 15, 20, 15, 6, 1]])
def test_unit_roots_of_a_moving_average_give_beta_one_within_the_window(ma):
    process = mc.ARMA(ma=ma)
    assert process.window == len(ma) + 1
    assert process.beta(np.arange(1, len(ma) + 3)).tolist() == [1] * len(ma) + [0, 0]


def test_arma_with_no_moving_average_is_ar():
    ar, arma = mc.AR([0.5, 0.3]), mc.ARMA([0.5, 0.3])
    assert arma.sample(50, 3, 1) == pytest.approx(ar.sample(50, 3, 1))
    assert arma.beta([1, 5, 200]) == pytest.approx(ar.beta([1, 5, 200]), rel=1e-9)
    assert mc.Losses(arma, dented).tau == pytest.approx(mc.Losses(ar, dented).tau)


def test_arma_covariances_are_those_of_statsmodels():
    from statsmodels.tsa.arima_process import arma_acf

    found = mc.ARMA([0.6, -0.3], [0.5, 2, 0.1], variance=3).gaussian_covariances(30)
    assert found == pytest.approx(3 * arma_acf([1, -0.6, 0.3], [1, 0.5, 2, 0.1], 30))


@pytest.mark.parametrize(
    ("name", "law"), [("t:2.5", stats.t(2.5)), ("t:7", stats.t(7)), ("chi2:5", stats.chi2(5))]
)
def test_moving_average_has_the_law_of_the_convolution(name, law):
    def cdf(x):
        total = x * np.hypot(1, 0.6) * law.std() + 0.4 * law.mean()
        z = np.linspace(-8, 8, 4001)
        return np.average(
            law.cdf(total + 0.6 * law.ppf(special.ndtr(z))), weights=np.exp(-z * z / 2)
        )

    process = mc.ARMA(ma=[-0.6], innovations=name)
    for level in (0.001, 0.05, 0.8):
        assert cdf(process.value_law().quantile(level)) == pytest.approx(level, abs=2e-7)
    assert mc.Losses(process, mc.Above(0.3)).risk == pytest.approx(1 - cdf(0.3), abs=2e-7)
    steps = mc.Losses(process, mc.Steps([-1, 0.3], [0, 0.25, 1]))
    assert steps.risk == pytest.approx(1 - 0.25 * cdf(-1) - 0.75 * cdf(0.3), abs=1e-6)


def test_garch_law_has_the_closed_fourth_moment_and_the_conditional_shares():
    for arch, garch in [(0.1, 0.7), (0.001, 0.99), (0.2, 0.0)]:
        variances, weights = _variance_rule(Gaussian(), arch, garch, 0.03)
        left = 1 - (arch + garch) ** 2
        assert weights @ variances**2 == pytest.approx(left / (left - 2 * arch**2), rel=2e-5)
    # Given its variance, a row's chance is known, which leaves a small simulation error.
    rng, variances, shares = np.random.default_rng(0), np.ones(4000), np.zeros(4000)
    quantile = mc.Values(mc.GARCH(0.08, 0.9), "quantile:0.05").truth
    for row in range(2000):
        variances = 0.02 + variances * (0.9 + 0.08 * rng.standard_normal(4000) ** 2)
        shares += (row >= 500) * special.ndtr(quantile / np.sqrt(variances)) / 1500
    assert_mean(shares, 0.05, "share below the quantile")
    with pytest.raises(AssertionError):
        assert_mean(shares, special.ndtr(quantile), "were the rows normal")


def test_first_row_needs_the_burn_in():
    class Cold(mc.GARCH):
        burn_in = 0

    stream = mc.Losses(mc.GARCH(0.15, 0.8), mc.Above(0.5))
    assert_mean(stream.sample(1, 40_000, 0), stream.risk, "first row")
    with pytest.raises(AssertionError):
        assert_mean(Cold(0.15, 0.8).sample(1, 40_000, 0) > 0.5, stream.risk, "first row")


def test_burn_in_is_computed_and_stated():
    assert 2 * 0.98**719 < 1e-6 < 2 * 0.98**718
    assert "burn-in of 719 rows" in mc.Values(mc.GARCH(0.08, 0.9)).remarks[0]
    rows = mc.ARMA(0.9, innovations="t:5").burn_in - 1
    assert np.sqrt(2) * 0.9**rows < 1e-6 < np.sqrt(2) * 0.9 ** (rows - 1)
    assert mc.ARMA(0.9).remarks == mc.ARMA(ma=0.9, innovations="t:5").remarks == ()


@pytest.mark.parametrize(
    ("process", "infinite"),
    [
        (mc.ARMA(0.5, innovations="t:4"), True),
        (mc.ARMA(0.5, innovations="t:4.1"), False),
        (mc.GARCH(0.57, 0), False),  # the limit is 1 / sqrt(3)
        (mc.GARCH(0.58, 0), True),
        (mc.GARCH(0.08, 0.9), False),
        (mc.GARCH(0.08, 0.9, "t:5"), True),
        (mc.GARCH(0, 0.9, "t:3"), True),
    ],
)
def test_an_infinite_fourth_moment_is_remarked_on(process, infinite):
    assert ("fourth moment" in str(mc.Values(process, "variance").remarks)) == infinite


def test_signs_of_garch_about_its_mean_are_independent_coins():
    stream = mc.Losses(mc.GARCH(0.2, 0.7, "chi2:2", mean=1), mc.Above(1))
    assert (stream.risk, stream.tau) == pytest.approx((np.exp(-1), 1), rel=1e-6)
    assert mc.exact_law(stream, 9).pmf == pytest.approx(stats.binom(9, np.exp(-1)).pmf(range(10)))
    assert mc.Losses(mc.GARCH(0.2, 0.7, mean=1)).tau is None


@pytest.mark.parametrize("hurst", [0.01, 0.3, 0.8, 0.99])
def test_sums_of_fractional_noise_have_variance_n_to_the_2h(hurst):
    process, n = mc.Fractional(hurst), 100_000
    covariances = process.gaussian_covariances(n)
    assert 2 * covariances @ np.arange(n, 0, -1) - n == pytest.approx(n ** (2 * hurst), rel=1e-7)
    assert_mean(process.sample(701, 3000, 0).sum(axis=1) ** 2, 701 ** (2 * hurst), "sums")


@pytest.mark.parametrize("hurst", [0.2, 0.8])
def test_beta_of_fractional_noise_grows_with_the_rows_that_are_seen(hurst):
    correlations = mc.Fractional(hurst).gaussian_covariances(1000)
    betas = [beta_of_blocks(correlations, rows, 5) for rows in (4, 16, 64, 256)]
    assert np.diff(betas).min() > 0.01


@pytest.mark.parametrize("hurst", [0.1, 0.45])
def test_tau_of_antipersistent_signs_follows_the_arcsine_law(hurst):
    r = mc.Fractional(hurst).gaussian_covariances(10**5)[1:]
    expected = 1 + 4 / np.pi * ((np.arcsin(r) - r).sum() - 0.5)
    assert mc.Losses(mc.Fractional(hurst)).tau == pytest.approx(expected, rel=1e-6)
    assert mc.Losses(mc.Fractional(hurst), lambda x: x > 0).tau == pytest.approx(expected, rel=1e-5)
    assert mc.Values(mc.Fractional(hurst)).tau == 0
    assert mc.Values(mc.Fractional(1 - hurst)).tau is None


@pytest.mark.parametrize("step", [0.5, 2.4, 10])
def test_metropolis_has_its_acceptance_rate_and_the_tau_of_a_fine_chain(step):
    process = mc.Metropolis(step)
    moved = (np.diff(process.sample(500, 400, 0)) != 0).mean(axis=1)
    assert_mean(moved, 2 / np.pi * np.arctan(2 / step), "acceptance")
    x, target, transition = theory.metropolis_chain(step, 1400)
    for values, source in [(x, mc.Values(process)), (x > 0.7, mc.Losses(process, mc.Above(0.7)))]:
        centred = values - target @ values
        summed = np.linalg.solve(np.eye(len(x)) - transition + target, centred)
        expected = 2 * (target * centred) @ summed / (target @ centred**2) - 1
        assert source.tau == pytest.approx(expected, rel=1e-4)


def test_a_shift_and_scale_move_the_loss_with_them():
    plain, moved = mc.ARMA(0.6, 0.3), mc.ARMA(0.6, 0.3, mean=2, variance=9)
    pairs = [
        (mc.Above(1), mc.Above(5)),
        (mc.Steps([0, 1], [0, 0.3, 1]), mc.Steps([2, 5], [0, 0.3, 1])),
        (mc.NormalCdf(), lambda x: special.ndtr((x - 2) / 3)),
    ]
    for before, after in pairs:
        one, other = mc.Losses(plain, before), mc.Losses(moved, after)
        assert (other.risk, other.tau) == pytest.approx((one.risk, one.tau), rel=1e-6)


def test_a_truth_that_cannot_be_computed_is_asked_for():
    process = mc.GARCH(0.05, 0.9)
    with pytest.raises(mc.InputError, match="Declare it"):
        mc.Losses(process, mc.Above(30))
    with pytest.raises(mc.InputError, match="Declare it"):
        mc.Values(process, "quantile:1e-7")
    assert mc.Losses(process, mc.Above(30), risk=1e-12).risk == 1e-12


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: mc.ARMA([0.5, 0.5]), "ar has a unit root"),
        (lambda: mc.ARMA(ma="x"), "ma must be a list"),
        (lambda: mc.ARMA(ma=[[1], [1, 2]]), "ma must be a list"),
        (lambda: mc.ARMA(ma=[1e200]), "at most"),
        (lambda: mc.ARMA(ma=np.ones(201)), "limit is 200"),
        (lambda: mc.ARMA(0.99999, innovations="t:5"), "burn-in"),
        (lambda: mc.ARMA(innovations="cauchy"), "cannot read"),
        (lambda: mc.ARMA(innovations="t"), "cannot read"),
        (lambda: mc.ARMA(innovations="t:2"), "degrees of freedom"),
        (lambda: mc.ARMA(innovations="t:nan"), "finite"),
        (lambda: mc.ARMA(innovations="skew-t:5,1"), "skew"),
        (lambda: mc.ARMA(variance=0), "variance"),
        (lambda: mc.ARMA(mean=1e9), "million"),
        (lambda: mc.GARCH(0.1, 0.9), "below 1"),
        (lambda: mc.GARCH(-0.1, 0.9), "arch"),
        (lambda: mc.GARCH(0.1, 0.89999), "burn-in"),
        (lambda: mc.Fractional(1), "hurst"),
        (lambda: mc.Metropolis(0), "step"),
        (lambda: mc.Bernoulli(1.5), "p must"),
    ],
)
def test_bad_input_is_refused(build, message):
    with pytest.raises(mc.InputError, match=message):
        build()
