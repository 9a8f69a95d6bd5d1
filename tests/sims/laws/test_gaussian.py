"""Exact laws on normal rows, against Student's t, dense algebra and the intervals themselves."""

import numpy as np
import pytest
from intervals import interval, sample
from scipy import integrate, linalg, special, stats

import mixcover as mc
from mixcover.generators.numerics.chi_squares import log_positive_moment
from mixcover.sims.bounds.catalogue import built_in
from mixcover.sims.bounds.facts import Facts
from mixcover.sims.bounds.protocol import Bound
from mixcover.sims.bounds.studentised import as_studentised
from mixcover.sims.laws.gaussian import GaussianLaw

FORMS = [
    ("normal", {}),
    ("ewc", {}),
    ("batch-means", {}),
    ("overlapping-batch-means", {}),
    ("newey-west", {"lags": 4}),
    ("hac", {"bandwidth": 6.3, "critical": "fixed-b"}),
    ("hac", {"kernel": "parzen", "bandwidth": 9}),
    ("hac", {"kernel": "qs", "bandwidth": 4.5}),
    ("hac", {"kernel": "truncated", "bandwidth": 7}),
    ("lugsail", {}),
    ("diebold-mariano", {"horizon": 9}),
    ("diebold-mariano", {"horizon": 9, "absolute": True}),
]


def settled(name, n, delta=0.05, **options):
    bound = Bound(built_in()[name], options, built_in_name=name)
    return as_studentised(bound, n, bound.arguments(Facts(n, delta)))


def ar_law(phi, n):
    return GaussianLaw(phi ** np.arange(n, dtype=float))


@pytest.mark.parametrize(("above", "below"), [(1, 1), (1, 2000), (7, 3), (500, 900)])
@pytest.mark.parametrize("tail", [0.999, 0.3, 1e-6, 1e-40])
def test_a_difference_of_chi_squares_follows_fishers_law(above, below, tail):
    share = special.betaincinv(below / 2, above / 2, tail)
    found = log_positive_moment(np.array([share, share - 1]), np.array([above, below]))
    assert np.exp(found) == pytest.approx(tail, rel=1e-8)


@pytest.mark.parametrize("delta", [0.9, 0.05, 1e-12])
@pytest.mark.parametrize(("name", "degrees"), [("normal", 399), ("ewc", 21), ("batch-means", 7)])
def test_t_intervals_are_exact_on_independent_rows(name, degrees, delta):
    law, rule = ar_law(0, 400), settled(name, 400, delta)
    assert law.miss(rule) == pytest.approx(delta, rel=1e-7)
    assert law.miss(rule, "upper") == pytest.approx(delta / 2, rel=1e-7)
    expected = stats.t.isf(delta / 2, degrees) * stats.chi.mean(degrees) / np.sqrt(400 * degrees)
    assert law.mean_half_width(rule) == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize(("name", "options"), FORMS)
@pytest.mark.parametrize("n", [3, 12, 61])
def test_a_form_is_what_its_interval_computes(name, options, n):
    x, rule = sample(mc.AR(0.5), n, 20), settled(name, n, **options)
    y = x - x.mean(axis=1, keepdims=True)
    squares = np.einsum("ri,ij,rj->r", y, rule.form.matrix(n), y) / n**2
    squares = abs(squares) if rule.absolute else squares
    expected = rule.critical * np.sqrt(np.where(squares > 1e-14, squares, np.nan))
    np.testing.assert_allclose(np.ptp(interval(name, x, **options), axis=0) / 2, expected)


@pytest.mark.parametrize(("name", "options"), FORMS[:-1])
@pytest.mark.parametrize("phi", [-0.6, 0.9])
def test_six_digits_agree_with_imhofs_integral(name, options, phi):
    n, rule = 50, settled(name, 50, **options)
    centring, root = np.eye(n) - 1 / n, linalg.sqrtm(linalg.toeplitz(phi ** np.arange(n))).real
    form = 1 - rule.critical**2 * centring @ rule.form.matrix(n) @ centring
    weights = np.linalg.eigvalsh(root @ form @ root)

    def integrand(log_u):
        scaled = np.exp(log_u) * weights / abs(weights).max()
        return np.sin(np.arctan(scaled).sum() / 2) * np.exp(-np.log1p(scaled**2).sum() / 4)

    area = integrate.quad(integrand, -35, 25, epsabs=1e-13, epsrel=1e-12, limit=300)[0]
    assert ar_law(phi, n).miss(rule) == pytest.approx(0.5 + area / np.pi, rel=1e-7)


@pytest.mark.parametrize(("name", "options"), FORMS)
def test_the_law_counts_as_a_simulation_does(name, options):
    n, reps = 30, 40_000
    low, high = interval(name, sample(mc.AR(0.4), n, reps), **options)
    law, rule, widths = ar_law(0.4, n), settled(name, n, **options), (high - low) / 2
    for side, covered in {"both": (low < 0) & (high > 0), "upper": high > 0}.items():
        miss = law.miss(rule, side)
        assert abs(1 - covered.mean() - miss) < 4 * np.sqrt(miss / reps)
    widths = widths[~np.isnan(widths)]
    error = 4 * widths.std() / np.sqrt(len(widths))
    assert abs(widths.mean() - law.mean_half_width(rule)) < error
    assert abs(widths.mean() - ar_law(0.3, n).mean_half_width(rule)) > error


def test_a_fixed_width_follows_the_normal_law():
    law, sd = ar_law(0.7, 40), np.sqrt(linalg.toeplitz(0.7 ** np.arange(40)).mean())
    assert law.tightest(0.05) == pytest.approx(stats.norm.isf(0.025, 0, sd))
    assert law.tightest(0.05, "lower") == pytest.approx(stats.norm.isf(0.05, 0, sd))
    assert law.beyond(law.tightest(1e-30, "upper"), "upper") == pytest.approx(1e-30, rel=1e-9)


def test_an_interval_that_is_never_defined_always_misses():
    for n, rule in [(1, settled("normal", 1)), (6, settled("diebold-mariano", 6, horizon=6))]:
        assert ar_law(0.5, n).miss(rule) == 1
        assert np.isnan(ar_law(0.5, n).mean_half_width(rule))


def test_no_answer_is_given_where_rounding_would_decide_it():
    assert np.isnan(ar_law(0, 100).miss(settled("ewc", 100, 1e-9, cosines=1)))
