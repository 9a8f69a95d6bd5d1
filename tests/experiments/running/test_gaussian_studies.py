"""Studies of a normal mean get exact figures."""

import functools

import numpy as np
import pytest
from scipy import stats

import mixcover as mc
from mixcover.sims.bounds.asymptotic import ewc

AR = mc.Values(mc.AR(0.7))
BOUNDS = ["ewc", "lugsail", {"name": "diebold-mariano", "horizon": 12}, lambda n: 0.5]


def test_no_replicates_are_needed():
    """The figures are those that Imhof's integral gives in test_data_intervals.py."""
    bounds = ["normal", {"name": "newey-west", "lags": 4}, "ewc", "batch-means"]
    result = mc.coverage(AR, bounds, n=200, reps=0).squeeze()
    np.testing.assert_allclose(result.coverage, [0.5875, 0.8343, 0.9374, 0.9388], atol=6e-5)
    assert (result.verdict == "refuted").all()


@pytest.mark.parametrize("side", ["both", "upper", "lower"])
@pytest.mark.parametrize(
    "process", [mc.AR(0.7), mc.ARMA(ar=[0.5], ma=[-0.8]), mc.Fractional(hurst=0.8), mc.Overlap(4)]
)
def test_exact_and_simulated_figures_agree(process, side):
    study = functools.partial(mc.coverage, mc.Values(process), BOUNDS, n=40, delta=0.1, side=side)
    exact, simulated = study(reps=0), study(reps=20_000, exact=False, seed=3)
    error = np.sqrt(exact.exact_miss / 20_000)
    assert (abs(exact.coverage - simulated.coverage) <= 4 * error + 1e-9).all()
    np.testing.assert_allclose(exact.half_width, simulated.half_width, rtol=4 * 0.6 / 20_000**0.5)
    np.testing.assert_allclose(exact.tightest, simulated.tightest, rtol=0.04)


def test_a_fixed_width_on_some_rows_follows_the_normal_law():
    result = mc.coverage(AR, lambda n: mc.Width(1.0, range(3, 8, 4)), n=9, reps=0)
    assert result.exact_miss.item() == pytest.approx(2 * stats.norm.sf((2 / (1 + 0.7**4)) ** 0.5))


def test_only_a_fixed_form_on_a_normal_mean_has_a_law():
    @functools.wraps(ewc)
    def halved(summary, delta, cosines=None):
        return ewc(summary, delta / 2, cosines)

    chosen = ["newey-west", "hac", {"name": "hac", "bandwidth": 5, "prewhite": True}, halved]
    assert mc.coverage(AR, chosen, n=50, reps=0).exact_miss.isnull().all()
    others = [mc.Values(mc.AR(0.7), "variance"), mc.Values(mc.ARMA(ar=[0.5], innovations="t:5"))]
    assert mc.coverage(others, "ewc", n=50, reps=0).exact_miss.isnull().all()
    assert mc.coverage(AR, "ewc", n=50, reps=8, looks=[25, 50]).exact_miss.isnull().all()


def test_the_default_budget_reaches_2000_rows():
    result = mc.coverage(mc.Values(mc.AR(0)), "ewc", n=[2000, 5000], reps=0).squeeze()
    assert result.exact_miss[0] == pytest.approx(0.05, rel=1e-7)
    assert result.law.values.tolist() == ["exact", "too costly"]
    np.testing.assert_allclose(result.tightest, stats.norm.isf(0.025) / np.sqrt(result.n))
    assert mc.coverage(AR, "ewc", n=2000, reps=0, exact=0.1).law.item() == "too costly"
