"""Fixed-b critical values, against published ones, a closed form and simulation."""

import numpy as np
import pytest
from intervals import interval, sample
from scipy import integrate, stats

import mixcover as mc
from mixcover.sims.bounds.fixed_b import fixed_b_critical


@pytest.mark.parametrize(
    ("delta", "polynomial"),
    [(0.05, [-0.5324, 0.4160, 2.9694, 1.9600]), (0.1, [-0.3427, 0.3142, 2.1859, 1.6449])],
)
def test_bartlett_follows_kiefer_and_vogelsangs_fits(delta, polynomial):
    """They are fits to simulated quantiles, 1% off the closed form even at b = 1."""
    b = np.linspace(0, 1, 21)
    found = fixed_b_critical("bartlett", b, delta)
    np.testing.assert_allclose(found, np.polyval(polynomial, b), rtol=0.02)


@pytest.mark.parametrize("delta", [0.9, 0.05, 1e-4, 1e-12])
@pytest.mark.parametrize("b", [1, 2.5])
def test_a_full_bartlett_window_has_a_closed_form(b, delta):
    """b Q / 2 is the integral of a squared Brownian bridge. Craig's formula gives Z's tail."""
    c = fixed_b_critical("bartlett", b, delta) * np.sqrt(2 / b)

    def transform(angle):
        x = c / np.sin(angle)
        return np.sqrt(2 * x * np.exp(-x) / -np.expm1(-2 * x))

    miss = 2 / np.pi * integrate.quad(transform, 0, np.pi / 2, epsabs=0)[0]
    assert miss == pytest.approx(delta, rel=1e-3)


@pytest.mark.parametrize(
    ("kernel", "area", "energy"),
    [("bartlett", 1, 2 / 3), ("parzen", 3 / 4, 151 / 280), ("qs", 5 / 4, 1), ("truncated", 2, 2)],
)
def test_a_narrow_window_follows_the_first_order_expansion(kernel, area, energy):
    """Q has the mean 1 - b (integral of k), and the variance 2 b (integral of k^2)."""
    z, b = stats.norm.ppf(0.995), 1e-4
    slope = z * (area / 2 + energy * (z**2 + 1) / 4)
    assert (fixed_b_critical(kernel, b, 0.01) - z) / b == pytest.approx(slope, rel=0.01)


@pytest.mark.parametrize(("kernel", "bandwidth"), [("parzen", 30), ("qs", 60), ("truncated", 6.5)])
def test_independent_normal_rows_are_missed_at_the_nominal_rate(kernel, bandwidth):
    x, error = sample(mc.AR(0), 100, 20_000), np.sqrt(0.09 / 20_000)

    def excess(critical):
        low, high = interval("hac", x, 0.1, kernel=kernel, bandwidth=bandwidth, critical=critical)
        return 0.9 - np.mean((low <= 0) & (high >= 0))

    assert abs(excess("fixed-b")) < 4 * error < excess("normal")


def test_no_value_will_do_where_negative_variances_use_up_delta():
    x = sample(mc.AR(0), 202, 5000)
    undefined = np.isnan(interval("hac", x, kernel="truncated", bandwidth=50.5)[0]).mean()
    error = 4 * np.sqrt(undefined / 5000)
    assert fixed_b_critical("truncated", 0.25, undefined - error) == np.inf
    assert fixed_b_critical("truncated", 0.25, undefined + error) < np.inf


@pytest.mark.parametrize("kernel", ["bartlett", "parzen", "qs", "truncated"])
def test_the_exact_level_on_a_finer_grid_is_the_nominal_one(kernel):
    widths = [9.5, 20.5, 50.5] if kernel == "truncated" else [7, 20, 333, 900]
    bounds = [
        {"name": "hac", "kernel": kernel, "bandwidth": m, "critical": "fixed-b"} for m in widths
    ]
    result = mc.coverage(mc.Values(mc.AR(0)), bounds, n=1000, delta=[0.1, 0.05, 0.01], reps=0)
    np.testing.assert_allclose(result.exact_miss / result.delta, 1, rtol=1e-3)
