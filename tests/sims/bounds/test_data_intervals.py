"""The intervals from the data alone: oracles, exact coverage, and awkward series."""

import itertools

import numpy as np
import pytest
from intervals import interval, sample
from scipy import fft, stats

import mixcover as mc
from mixcover.generators.source import as_source
from mixcover.sims import estimators
from mixcover.sims.bounds import asymptotic
from mixcover.sims.estimators import resampling
from mixcover.sims.summary import Summary

CLASSICAL = [
    "normal",
    "ess-estimated",
    "ess-normal",
    "newey-west",
    "ewc",
    "batch-means",
    "bootstrap",
]
ALL = [*CLASSICAL, "auto"]


def covered(ends, truth):
    return np.mean((ends[0] <= truth) & (truth <= ends[1]))


def smooth(phi):
    return mc.Losses(mc.AR(phi), mc.NormalCdf())


def test_normal_and_batch_means_match_scipy():
    x = sample(mc.AR(0.5), 120, 3)
    expected = stats.ttest_1samp(x, 0, axis=1).confidence_interval(0.9)
    np.testing.assert_allclose(interval("normal", x, 0.1), expected)
    expected = stats.ttest_1samp(x.reshape(3, 6, 20).mean(axis=2), 0, axis=1).confidence_interval()
    np.testing.assert_allclose(interval("batch-means", x, batches=6), expected)


def test_newey_west_matches_statsmodels():
    from statsmodels.regression.linear_model import OLS

    x = sample(mc.AR(0.5), 300)[0]
    fit = OLS(x, np.ones(300)).fit(cov_type="HAC", cov_kwds={"maxlags": 7})
    np.testing.assert_allclose(interval("newey-west", x, lags=7).T, fit.conf_int())


def test_ewc_matches_scipy():
    x = sample(mc.AR(0.5), 200)[0]
    error = np.sqrt(np.mean(fft.dct(x, norm="ortho")[1:14] ** 2) / 200)
    np.testing.assert_allclose(
        interval("ewc", x)[:, 0], stats.t.interval(0.95, 13, x.mean(), error)
    )


def test_ess_intervals_use_geyers_count():
    summary = Summary(sample(smooth(0.8), 500, 3))
    count = 500 / estimators.geyer_tau(summary)
    expected = stats.norm.interval(0.95, summary.mean, summary.losses.std(axis=1) / np.sqrt(count))
    np.testing.assert_allclose(interval("ess-normal", summary), expected)
    for span in (1, 2):
        half_width = interval("ess-estimated", summary, span=span)[1] - summary.mean
        np.testing.assert_allclose(half_width, span * np.sqrt(np.log(40) / 2 / count))


EXACT_COVERAGE = [
    ("normal", {}, [0.9500, 0.7421, 0.5875, 0.3380, 0.2322]),
    ("newey-west", {"lags": 4}, [0.9423, 0.8961, 0.8343, 0.6163, 0.4602]),
    ("ewc", {}, [0.9500, 0.9463, 0.9374, 0.8548, 0.7261]),
    ("batch-means", {}, [0.9500, 0.9450, 0.9388, 0.8958, 0.8159]),
]


@pytest.mark.parametrize(("name", "options", "expected"), EXACT_COVERAGE)
def test_exact_coverage_of_a_gaussian_mean(name, options, expected):
    """Squared half-width less squared mean is a quadratic form, read off the interval itself.

    Imhof's integral then gives the chance that it is positive, with no simulation error.
    """
    n, unit = 200, np.eye(200)
    first, second = np.triu_indices(n)
    low, high = interval(name, unit[first] + unit[second], **options)
    margin = np.zeros((n, n))
    margin[first, second] = margin[second, first] = np.nan_to_num(-low * high)
    own = margin.diagonal() / 4
    form = (margin - own - own[:, None]) / 2
    step = 0.05
    u = np.exp(np.arange(-20, 25, step))[:, None]
    for phi, coverage in zip([0, 0.5, 0.7, 0.9, 0.95], expected, strict=True):
        root = np.linalg.cholesky(phi ** abs(np.arange(n) - np.arange(n)[:, None]))
        scaled = u * np.linalg.eigvalsh(root.T @ form @ root)
        integrand = np.sin(np.arctan(scaled).sum(1) / 2) * np.exp(-np.log1p(scaled**2).sum(1) / 4)
        assert 0.5 + step * integrand.sum() / np.pi == pytest.approx(coverage, abs=6e-5)


@pytest.mark.parametrize("length", [1, 1.3, 8, 90, 3000])
def test_resampled_means_have_the_exact_variance(length):
    """Politis and Romano: rows j apart are in one block with chance (1 - 1 / length)^j."""
    n, count = 100, 100_000
    path = Summary(sample(mc.AR(0.7), n)).standard
    means = np.empty((1, count))
    resampling.resampled_means(path, np.array([float(length)]), np.array([5]), means)
    lag = np.arange(1, n)
    circular = np.array([path[0] @ np.roll(path[0], j) for j in lag]) / n

    def error_in_standard_errors(length):
        exact = (1 + 2 * np.sum((1 - lag / n) * (1 - 1 / length) ** lag * circular)) / n
        return abs(np.mean(means**2) - exact) / np.std(means**2) * np.sqrt(count)

    assert abs(means.mean()) < 4 * means.std() / np.sqrt(count)
    assert error_in_standard_errors(length) < 4 < error_in_standard_errors(2 * length)


def test_bootstrap_matches_arch():
    from arch.bootstrap import StationaryBootstrap

    x = np.exp(sample(mc.AR(0.7), 150)[0])
    theirs = StationaryBootstrap(6, x, seed=1).apply(np.mean, 4000)
    ours = interval("bootstrap", x, 0.2, resamples=99_999, block_length=6)
    for end, share in zip(ours, (0.1, 0.9), strict=True):
        assert abs(np.mean(theirs < end) - share) < 4 * np.sqrt(0.09 / 4000)


def test_bootstrap_follows_its_generator_and_not_its_memory_limit(monkeypatch):
    summary = Summary(sample(smooth(0.5), 50, 7))
    first = interval("bootstrap", summary)
    assert (interval("bootstrap", summary, seed=1) != first).all()
    np.testing.assert_array_equal(interval("bootstrap", summary.losses[:3]), first[:, :3])
    monkeypatch.setattr(asymptotic, "KEPT_MEANS", 1000)
    np.testing.assert_array_equal(interval("bootstrap", summary), first)


def test_bootstrap_is_vacuous_where_its_resamples_cannot_resolve_delta():
    x = sample(smooth(0.5), 50)
    assert np.isinf(interval("bootstrap", x, 0.001)).all()
    assert np.isfinite(interval("bootstrap", x, 0.001, resamples=1999)).all()


@pytest.mark.parametrize("name", ALL)
def test_a_path_gets_the_same_bits_in_any_batch_and_order(name):
    x = np.vstack([sample(smooth(phi), 3001, 3) for phi in (0.5, 0.9999)] + [np.ones(3001)])
    used = Summary(x)
    for other in reversed(ALL):
        interval(other, used, 0.1)
    together = interval(name, used)
    np.testing.assert_array_equal(together, interval(name, x))
    for row in range(1 if name == "bootstrap" else len(x)):
        np.testing.assert_array_equal(interval(name, x[row])[:, 0], together[:, row])


@pytest.mark.parametrize("name", [name for name in ALL if name != "ess-estimated"])
@pytest.mark.parametrize(("offset", "scale"), [(1e9, 1), (0, 1e-200), (-3e200, 1e200)])
def test_intervals_move_with_offset_and_scale(name, offset, scale):
    x = np.exp(sample(mc.AR(0.6), 400, 3))
    options = {"bounded": False} if name == "auto" else {}
    moved = interval(name, offset + scale * x, **options)
    np.testing.assert_allclose((moved - offset) / scale, interval(name, x, **options), atol=1e-5)


@pytest.mark.parametrize("value", [0, 0.1, 1])
def test_a_constant_path_gets_no_confident_interval(value):
    x = np.full(250, float(value))
    assert all(np.isnan(interval(name, x)).all() for name in CLASSICAL)
    assert interval("auto", x).ravel().tolist() == [0, 1]
    assert interval("auto", x, bounded=False).ravel().tolist() == [-np.inf, np.inf]


def test_auto_gives_the_whole_range_to_a_path_that_is_too_short_for_its_memory():
    for x in ([0.50, 0.52, 0.49, 0.51, 0.50], np.linspace(0.5, 0.51, 1000)):
        assert interval("auto", x).ravel().tolist() == [0, 1]
        assert np.isinf(interval("auto", x, bounded=False)).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ALL)
def test_no_short_or_alternating_path_gets_a_point(name):
    batches = [np.array(list(itertools.product([0.0, 1.0], repeat=n))) for n in range(1, 9)]
    for x in [*batches, np.array([[0.0, 1.0] * 48])]:
        low, high = interval(name, x)
        assert (np.isnan(low) | (high - low > 1e-3)).all()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("newey-west", {"lags": -1}),
        ("newey-west", {"lags": [1]}),
        ("ewc", {"cosines": 0}),
        ("batch-means", {"batches": 1}),
        ("bootstrap", {"resamples": 10**9}),
        ("bootstrap", {"block_length": 0.5}),
        ("ess-estimated", {"span": 0}),
        ("auto", {"bounded": "no"}),
    ],
)
def test_a_bad_option_is_named(name, options):
    with pytest.raises(mc.InputError, match=next(iter(options))):
        interval(name, sample(smooth(0), 30), **options)


def test_auto_refuses_values_outside_the_declared_range():
    with pytest.raises(mc.InputError, match="outside"):
        interval("auto", sample(mc.AR(0), 30))


def test_auto_is_wilsons_interval_at_its_own_count_and_quantile():
    summary = Summary(sample(mc.Losses(mc.AR(0.8), mc.Above(1.0)), 1000, 5))
    count = estimators.n_eff(summary, estimators.auto_tau(summary))
    ends = interval("auto", summary)
    score = abs(summary.mean - ends) / np.sqrt(ends * (1 - ends) / count)
    np.testing.assert_allclose(score, [stats.t.ppf(0.975, estimators.auto_cosines(summary))] * 2)


@pytest.mark.parametrize("bounded", [True, False])
@pytest.mark.parametrize(
    ("process", "n"),
    [
        (smooth(0.95), 300),
        (mc.Losses(mc.Overlap(40), mc.Above(0.0)), 300),
        (mc.Losses(mc.AR(0.8), mc.Above(1.8)), 600),
        (as_source(mc.Regime([[0.98, 0.02], [0.02, 0.98]], loss_rates=[0.3, 0.7])), 500),
    ],
)
def test_auto_falls_short_by_under_a_third_as_much_as_geyer(process, n, bounded):
    summary = Summary(sample(process, n, 3000))
    ours = 0.95 - covered(interval("auto", summary, bounded=bounded), process.risk)
    theirs = 0.95 - covered(interval("ess-normal", summary), process.risk)
    assert theirs > 4 * np.sqrt(0.05 * 0.95 / 3000)
    assert ours < theirs / 3


def test_auto_is_not_much_wider_than_it_must_be():
    summary = Summary(sample(smooth(0.8), 2000, 2000))
    low, high = interval("auto", summary)
    assert np.mean(high - low) / 2 < 1.25 * np.quantile(abs(summary.mean - 0.5), 0.95)
