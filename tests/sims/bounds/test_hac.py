"""hac and its kin, against arch, statsmodels and their definitions."""

import itertools

import numpy as np
import pytest
from intervals import interval, sample
from scipy import stats

import mixcover as mc
from mixcover.sims.bounds.fixed_b import fixed_b_critical
from mixcover.sims.estimators import kernels
from mixcover.sims.summary import Summary

Z = stats.norm.ppf(0.975)
ARCH = {"bartlett": "Bartlett", "parzen": "Parzen", "qs": "QuadraticSpectral"}
VARIANTS = [
    *(("hac", {"kernel": k, "bandwidth": m}) for k in kernels.KERNELS for m in (2.5, "andrews")),
    ("hac", {"kernel": "parzen", "bandwidth": "newey-west", "prewhite": True}),
    ("hac", {"critical": "fixed-b", "prewhite": True}),
    ("diebold-mariano", {"horizon": 3}),
    ("diebold-mariano", {"horizon": 3, "absolute": True}),
    ("lugsail", {}),
    ("overlapping-batch-means", {}),
]


def variance(name, x, critical=Z, **options):
    """The long-run variance behind an interval."""
    low, high = interval(name, x, **options)[:, 0]
    return len(x) * ((high - low) / 2 / critical) ** 2


def by_definition(x, window, bandwidth):
    lag, y = np.arange(len(x)), x - x.mean()
    return y @ window(abs(lag - lag[:, None]) / bandwidth) @ y / len(x)


def arch_estimator(kernel, x, bandwidth):
    """arch counts lags, so it weights lag j by k(j / (bandwidth + 1)), except for qs."""
    from arch.covariance import kernel as theirs

    return getattr(theirs, ARCH[kernel])(x, bandwidth=bandwidth - (kernel != "qs"))


@pytest.mark.parametrize("kernel", ARCH)
@pytest.mark.parametrize("bandwidth", [1, 7, 13, 599, 700])
def test_a_fixed_bandwidth_matches_arch(kernel, bandwidth):
    x = sample(mc.AR(0.6), 900)[0]
    expected = arch_estimator(kernel, x, bandwidth).cov.long_run.item()
    assert variance("hac", x, kernel=kernel, bandwidth=bandwidth) == pytest.approx(expected, 1e-9)


@pytest.mark.parametrize("bandwidth", [0.4, 3, 4.7, 50.2, 200])
def test_a_bandwidth_need_not_be_whole_or_below_n(bandwidth):
    x = sample(mc.AR(0.6), 80)[0]
    expected = by_definition(x, lambda u: np.maximum(1 - u, 0), bandwidth)
    assert variance("hac", x, bandwidth=bandwidth) == pytest.approx(expected)
    expected = by_definition(x, lambda u: 1.0 * (u <= 1), bandwidth)
    found = variance("hac", x, kernel="truncated", bandwidth=bandwidth)
    assert found == pytest.approx(expected) if expected > 1e-9 else np.isnan(found)


@pytest.mark.parametrize("kernel", ARCH)
@pytest.mark.parametrize("rule", ["andrews", "newey-west"])
@pytest.mark.parametrize("phi", [-0.4, 0.8])
def test_bandwidth_rules_and_prewhitening_match_arch(kernel, rule, phi):
    pytest.importorskip("arch", minversion="9")
    from arch.covariance import kernel as theirs
    from arch.covariance.var import PreWhitenedRecolored

    def bandwidth_of(x):
        best = getattr(theirs, ARCH[kernel])(x, bandwidth_method=rule).opt_bandwidth
        return best // 1 + 1 if rule == "newey-west" and kernel != "qs" else best

    x = sample(mc.AR([phi, 0.15]), 500)[0]
    expected = arch_estimator(kernel, x, bandwidth_of(x)).cov.long_run.item()
    assert variance("hac", x, kernel=kernel, bandwidth=rule) == pytest.approx(expected)
    width = bandwidth_of(PreWhitenedRecolored(x, lags=1).resid)
    lags = width if kernel == "qs" else max(width - 1, 0)
    white = PreWhitenedRecolored(x, lags=1, kernel=ARCH[kernel], bandwidth=lags)
    found = variance("hac", x, kernel=kernel, bandwidth=rule, prewhite=True)
    assert found == pytest.approx(white.cov.long_run.item())


def test_prewhitening_stops_short_of_a_unit_root():
    x = np.cumsum(1 + sample(mc.AR(0), 300)[0])
    expected = np.var(x[1:] - 0.97 * x[:-1]) * 299 / 300 / 0.03**2
    assert variance("hac", x, bandwidth=1, prewhite=True) == pytest.approx(expected)


def test_newey_west_is_a_case_of_hac():
    x = sample(mc.AR(0.5), 300, 20)
    assert (interval("newey-west", x) == interval("hac", x, bandwidth="newey-west")).all()
    assert (interval("newey-west", x, lags=4) == interval("hac", x, bandwidth=5)).all()


def test_fixed_b_uses_the_bandwidth_of_each_path():
    summary = Summary(sample(mc.AR(0.8), 100, 5))
    b = kernels.bandwidths(summary, "qs", "andrews") / 100
    plain, fixed = (
        interval("hac", summary, kernel="qs", critical=c) for c in ("normal", "fixed-b")
    )
    expected = [fixed_b_critical("qs", each, 0.05) / Z for each in b]
    np.testing.assert_allclose(np.ptp(fixed, axis=0) / np.ptp(plain, axis=0), expected)


@pytest.mark.parametrize("horizon", [1, 4])
def test_diebold_mariano_matches_statsmodels(horizon):
    from statsmodels.regression.linear_model import OLS

    n, x = 60, sample(mc.Overlap(4), 60)[0]
    fit = OLS(x, np.ones(n)).fit(
        cov_type="HAC", cov_kwds={"maxlags": horizon - 1, "kernel": "uniform"}
    )
    plain = interval("diebold-mariano", x, horizon=horizon, corrected=False)
    np.testing.assert_allclose(plain.T, fit.conf_int())
    shrink = np.sqrt((n + 1 - 2 * horizon + horizon * (horizon - 1) / n) / n)
    expected = stats.t.interval(0.95, n - 1, x.mean(), fit.bse.item() / shrink)
    np.testing.assert_allclose(interval("diebold-mariano", x, horizon=horizon)[:, 0], expected)


def test_a_negative_variance_gives_no_interval_unless_its_size_is_asked_for():
    x = np.array([1.0, 1.0, 0.0, 0.0] * 5)
    assert np.isnan(interval("diebold-mariano", x, horizon=3)).all()
    found = variance("diebold-mariano", x, horizon=3, corrected=False, absolute=True)
    assert found == pytest.approx(-by_definition(x, lambda u: 1.0 * (u <= 1), 2))


@pytest.mark.parametrize(
    ("kernel", "options", "c"),
    [("bartlett", {}, 0.5), ("qs", {}, 0.2), ("parzen", {"c": 0.3}, 0.3)],
)
def test_lugsail_joins_two_of_archs_estimates(kernel, options, c):
    x = sample(mc.AR(0.7), 330)[0]
    wide, narrow = (arch_estimator(kernel, x, m).cov.long_run.item() for m in (18, 6))
    found = variance("lugsail", x, kernel=kernel, **options)
    assert found == pytest.approx((wide - c * narrow) / (1 - c))


@pytest.mark.parametrize(("asked", "b"), [(None, 10), (1, 1), (37, 37), (70, 70), (500, 109)])
def test_overlapping_batch_means_match_their_definition(asked, b):
    n, x = 110, sample(mc.AR(0.7), 110)[0]
    means = np.lib.stride_tricks.sliding_window_view(x, b).mean(axis=1)
    expected = n * b / ((n - b) * (n - b + 1)) * np.sum((means - x.mean()) ** 2)
    critical = stats.t.ppf(0.975, max(1.5 * (n / b - 1), 1))
    found = variance("overlapping-batch-means", x, critical, batch_length=asked)
    assert found == pytest.approx(expected)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("name", "options"), VARIANTS)
def test_a_path_gets_the_same_bits_in_any_batch_and_moves_with_its_scale(name, options):
    x = np.vstack([sample(mc.AR(phi), 1501, 5) for phi in (0.5, 0.9999)] + [np.ones(1501)])
    together = interval(name, x, **options)
    for row, path in enumerate(x):
        np.testing.assert_array_equal(interval(name, path, **options)[:, 0], together[:, row])
    assert np.isnan(together[:, -1]).all()
    moved = interval(name, 1e200 * (x - 3), **options)
    np.testing.assert_allclose(moved / 1e200 + 3, together, atol=1e-7)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("name", "options"), VARIANTS)
def test_no_short_or_alternating_path_gets_a_point(name, options):
    batches = [np.array(list(itertools.product([0.0, 1.0], repeat=n))) for n in range(1, 8)]
    for x in [*batches, np.array([[0.0, 1.0] * 50])]:
        low, high = interval(name, x, **options)
        assert (np.isnan(low) | (high - low > 1e-5)).all()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("hac", {"kernel": "tukey"}),
        ("hac", {"kernel": ["qs"]}),
        ("hac", {"bandwidth": "auto"}),
        ("hac", {"bandwidth": -1}),
        ("hac", {"bandwidth": "newey-west", "kernel": "truncated"}),
        ("hac", {"prewhite": "no"}),
        ("hac", {"critical": "t"}),
        ("diebold-mariano", {"horizon": 0}),
        ("diebold-mariano", {"corrected": 1, "horizon": 1}),
        ("lugsail", {"r": 1}),
        ("lugsail", {"c": 1}),
        ("lugsail", {"kernel": "truncated"}),
        ("lugsail", {"bandwidth": "andrews"}),
        ("overlapping-batch-means", {"batch_length": 0}),
    ],
)
def test_a_bad_option_is_named(name, options):
    with pytest.raises(mc.InputError, match=rf"\b{next(iter(options))}\b"):
        interval(name, sample(mc.AR(0), 30), **options)
