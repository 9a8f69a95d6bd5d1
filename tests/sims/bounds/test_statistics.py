"""Intervals for a mean, carried over to other statistics."""

import math

import numpy as np
import pytest
from scipy import stats

import mixcover as mc
from mixcover.generators.estimand import estimand_named
from mixcover.sims.bounds.catalogue import built_in
from mixcover.sims.bounds.evaluate import Applied, facts_about
from mixcover.sims.bounds.protocol import Bound
from mixcover.sims.summary import Summary


def ends(bound, values, statistic):
    summary = Summary(np.atleast_2d(values), estimand_named(statistic))
    function = built_in().get(bound, bound)
    return np.array(Applied(Bound(function), facts_about(summary, 0.05)).ends(summary, None))


@pytest.mark.parametrize("statistic", ["sharpe", "variance"])
def test_influence_values_agree_with_the_jackknife(statistic):
    values, estimand = np.random.default_rng(0).gamma(3, size=(1, 1000)), estimand_named(statistic)
    direct = values.mean() / values.std(ddof=1) if statistic == "sharpe" else values.var(ddof=1)
    left_out = estimand.statistic(np.array([np.delete(values[0], t) for t in range(1000)]))
    influence = estimand.influence(values)[0]
    assert (estimand.statistic(values)[0], influence.mean()) == pytest.approx((direct, direct))
    assert np.std(influence - (1000 * direct - 999 * left_out)) < 0.02 * influence.std()


def test_a_sharpe_ratio_gets_mertens_standard_error():
    x = np.random.default_rng(1).gamma(2, size=5000)
    ratio, skew, kurtosis = x.mean() / x.std(ddof=1), stats.skew(x), stats.kurtosis(x)
    error = math.sqrt((1 - skew * ratio + (kurtosis + 2) / 4 * ratio**2) / 4999)
    assert ends("normal", x, "sharpe").ravel() == pytest.approx(
        stats.t.interval(0.95, 4999, ratio, error)
    )


@pytest.mark.parametrize(("n", "level"), [(200, 0.5), (200, 0.05), (30, 0.05), (75, 0.9)])
@pytest.mark.parametrize("ties", [False, True])
def test_inverting_the_binomial_interval_gives_scipys_interval_for_a_quantile(n, level, ties):
    @mc.declare("theorem", "independent rows")
    def exact(n, delta, mean):
        k = np.rint(n * mean)
        low, high = stats.beta.ppf(delta / 2, k, n - k + 1), stats.beta.isf(delta / 2, k + 1, n - k)
        return np.where(k > 0, low, 0), np.where(k < n, high, 1)

    values = np.random.default_rng(n).normal(size=(4, n))
    values = values.round(1) if ties else values
    wanted = [stats.quantile_test(x, p=level).confidence_interval(0.95) for x in values]
    wanted = np.where(np.isnan(wanted), [-np.inf, np.inf], wanted)
    np.testing.assert_array_equal(ends(exact, values, f"quantile:{level}").T, wanted)


@pytest.mark.parametrize("statistic", ["sharpe", "variance", "quantile:0.25"])
def test_intervals_that_allow_for_memory_cover_and_the_plain_one_does_not(statistic):
    source = mc.Values(mc.AR(0.7), statistic)
    result = mc.coverage(source, ["auto", "ewc", "normal"], n=1000, reps=1000).squeeze()
    assert (abs(result.coverage[:2] - 0.95) < 0.01 + 3.5 * math.sqrt(0.05 * 0.95 / 1000)).all()
    assert result.coverage[2] < 0.8


def test_which_bounds_are_carried_over():
    def own(losses):
        return losses.var(axis=1, ddof=1) - 0.5, losses.var(axis=1, ddof=1) + 0.5

    @mc.declare("heuristic", for_mean=True)
    def for_mean(losses):
        return losses.mean(axis=1) - 0.5, losses.mean(axis=1) + 0.5

    def fixed(n):
        return 0.5

    sources = [mc.Values(mc.AR(0.5), s) for s in ("variance", "quantile:0.5")]
    result = mc.coverage(
        sources, [own, for_mean, fixed, "moment", "ess"], n=400, reps=50, keep=True
    ).squeeze()
    np.testing.assert_allclose(result.low[0, 1:3], [result.low[0, 0]] * 2)
    assert result.status[:, 3:].values.tolist() == [
        ["not applicable"] * 2,
        ["done", "not applicable"],
    ]
    assert result.coverage[1, 3] == 1


def test_a_constant_path_has_no_sharpe_ratio_and_no_normal_quantile():
    for bound, statistic in (("auto", "sharpe"), ("normal", "quantile:0.5")):
        assert np.isnan(ends(bound, np.ones(50), statistic)).all()


@pytest.mark.parametrize("level", [0.05, 0.95])
def test_a_tail_quantile_ends_where_trying_every_value_ends_it(level):
    """``auto`` rules out nothing beyond the extreme values, so a search must not leap there."""
    values = np.random.default_rng(3).normal(size=(8, 500))
    wanted, centre = [], round(500 * level) - 1
    for x in values:
        below, above = np.sort(x)[centre - 1 :: -1][:60], np.sort(x)[centre + 1 :][:60]
        high = built_in()["auto"](Summary(1.0 * (x <= below[:, None])), 0.05, True)[1]
        low = built_in()["auto"](Summary(1.0 * (x < above[:, None])), 0.05, True)[0]
        wanted.append([below[np.argmax(high < level) - 1], above[np.argmax(low > level) - 1]])
    found = ends("auto", values, f"quantile:{level}").T
    assert np.isfinite(found).all()
    assert np.mean(found == wanted) >= 0.75
    assert (np.ptp(found, axis=1) >= np.ptp(wanted, axis=1)).all()


@pytest.mark.parametrize(("ones", "wanted"), [(25, [0, 1]), (36, [0, 1]), (45, [1, 1])])
def test_values_tied_with_a_quantile_do_not_end_its_interval(ones, wanted):
    """The share of zeros is within 1.98 standard errors of 0.7 for 25 or 36 ones, not for 45."""
    values = 1.0 * (np.arange(100) < ones)
    assert ends("normal", values, "quantile:0.7").ravel().tolist() == wanted
