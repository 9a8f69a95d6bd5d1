"""Wilson's and Clopper and Pearson's intervals, and where they may be used."""

import numpy as np
import pytest
from scipy import stats

import mixcover as mc
from mixcover.sims.bounds.proportion import clopper_pearson, wilson

BOTH = ["wilson", "clopper-pearson"]


@pytest.mark.parametrize(("bound", "method"), [(wilson, "wilson"), (clopper_pearson, "exact")])
@pytest.mark.parametrize(("n", "delta"), [(1, 0.05), (23, 0.5), (40, 1e-6)])
def test_limits_match_scipy(bound, method, n, delta):
    expected = [stats.binomtest(k, n).proportion_ci(1 - delta, method) for k in range(n + 1)]
    found = np.transpose(bound(n, delta, np.arange(n + 1) / n))
    np.testing.assert_allclose(found, expected, rtol=1e-7, atol=1e-11)
    assert (found[0, 0], found[-1, 1]) == (0, 1)


@pytest.mark.parametrize("side", ["both", "upper", "lower"])
def test_only_clopper_pearson_covers_at_every_risk(side):
    coins = [mc.Bernoulli(p) for p in (0.004, 0.05, 0.3, 0.5, 0.996)]
    least = mc.coverage(coins, BOTH, n=[10, 37], reps=0, side=side).coverage.min(["process", "n"])
    assert least.sel(bound="wilson") < 0.9 < 0.95 <= least.sel(bound="clopper-pearson")


def test_a_study_of_other_losses_does_not_use_them():
    smooth = mc.Losses(mc.AR(0), mc.NormalCdf())
    result = mc.coverage([smooth, mc.Values(mc.AR(0)), mc.AR(0)], BOTH, n=20, reps=8).squeeze()
    assert (result.status[:2] == "not applicable").all()
    assert (result.status[2] == "done").all()


def test_data_or_a_mean_that_is_not_of_0_and_1_does_not_get_them():
    assert set(BOTH) <= mc.calibrate([0.0, 1.0, 1.0]).intervals.keys()
    assert set(BOTH).isdisjoint(mc.calibrate([0.0, 1.0, 0.5]).intervals)
    assert set(BOTH) <= mc.calculate(10, mean=0.3).bounds.keys()
    assert set(BOTH).isdisjoint(mc.calculate(10, mean=0.35).bounds)
    with pytest.raises(mc.InputError, match="0 or 1"):
        mc.calibrate([0.0, 1.0, 0.5], bounds="clopper-pearson")


def test_for_a_median_clopper_pearson_is_the_sign_tests_interval():
    n, reps = 25, 20_000
    result = mc.coverage(mc.Values(mc.AR(0), "quantile:0.5"), "clopper-pearson", n=n, reps=reps)
    miss = 2 * stats.binom.cdf(7, n, 0.5)
    assert abs(1 - result.coverage.item() - miss) < 4 * np.sqrt(miss / reps)
