"""The truth behind ``Values``, and studies of it."""

import numpy as np
import pytest
from scipy import stats

import mixcover as mc

SWITCH = [[0.9, 0.1], [0.3, 0.7]]


@pytest.mark.parametrize(
    ("process", "statistic", "truth"),
    [
        (mc.GARCH(0.08, 0.9, mean=0.06, variance=4), "sharpe", 0.03),
        (mc.Fractional(0.8, mean=1, variance=4), "quantile:0.975", stats.norm(1, 2).ppf(0.975)),
        (mc.ARMA(innovations="t:5"), "quantile:1e-8", stats.t(5).ppf(1e-8) * 0.6**0.5),
        (mc.Refresh(0.5), "sharpe", 3**0.5),
        (mc.Bernoulli(0.05), "quantile:0.95", 0),
        (mc.Bernoulli(0.05), "quantile:0.9501", 1),
        (mc.Bernoulli(0.9), "quantile:0.1", 0),
        (mc.Overlap(4, "coin"), "quantile:0.3125", -1),
        (mc.Overlap(4, "coin"), "quantile:0.3126", 0),
        (mc.Overlap(9999, "coin"), "quantile:0.5", -(9999**-0.5)),
        (mc.Regime(SWITCH, means=[0, 4]), "variance", 4),
        (mc.Regime([[0.9, 0.1], [0.1, 0.9]], means=[0, 100]), "quantile:0.5", 50),
        (mc.Regime([[1]], means=[2], sds=[3]), "quantile:1e-20", stats.norm(2, 3).ppf(1e-20)),
    ],
)
def test_truth_has_its_closed_form(process, statistic, truth):
    assert mc.Values(process, statistic).truth == pytest.approx(truth, rel=1e-7)


def test_a_constant_has_no_sharpe_ratio():
    with pytest.raises(mc.InputError, match="Sharpe ratio"):
        mc.Values(mc.Bernoulli(1), "sharpe")


def test_a_regime_is_gaussian_only_if_its_states_are_alike():
    assert mc.Regime(SWITCH, sds=[2, 2]).gaussian_covariances(3).tolist() == [4, 0, 0]
    assert mc.Regime(SWITCH, sds=[2, 1]).gaussian_covariances(3) is None


def test_bernoulli_has_the_binomial_law():
    for source in (mc.Bernoulli(0.05), mc.Values(mc.Bernoulli(0.05))):
        assert mc.exact_law(source, 30).pmf == pytest.approx(stats.binom(30, 0.05).pmf(range(31)))


def test_a_study_of_fractional_noise_has_the_exact_coverage():
    def textbook(n):
        return 1.96 / np.sqrt(n)

    result = mc.coverage(mc.Values(mc.Fractional(0.7, mean=3)), [textbook], n=200, reps=20_000)
    expected = 2 * stats.norm.cdf(1.96 * 200**-0.2) - 1
    assert abs(result.coverage.item() - expected) < 4 * 0.5 / np.sqrt(20_000)


def test_the_transform_of_fractional_noise_counts_against_the_limit_on_rows():
    with pytest.raises(mc.InputError, match="over the limit"):
        mc.coverage(mc.Fractional(0.7), ["naive"], n=20_000_001, reps=1)
