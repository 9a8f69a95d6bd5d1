"""beta, risk and tau, against reference values and closed forms."""

from fractions import Fraction

import numpy as np
import process_theory as theory
import pytest
from hypothesis import given
from hypothesis import strategies as st
from process_harness import Z, assert_mean, dented
from scipy import integrate, special

import mixcover as mc

THREE = mc.Regime([[0.9, 0.08, 0.02], [0.1, 0.7, 0.2], [0.3, 0.05, 0.65]], loss_rates=[0, 0.5, 1])


def digits(text):
    """The number, to half a unit in its last printed place."""
    mantissa, _, exponent = text.partition("e")
    places = len(mantissa.partition(".")[2]) - int(exponent or 0)
    return pytest.approx(float(text), rel=0, abs=0.51 * 10.0**-places)


@pytest.mark.parametrize(
    ("process", "lags", "values"),
    [
        (mc.AR(0.9), [1, 10, 50, 200], "0.51488191 0.11955564 1.6405461e-3 2.245701e-10"),
        (mc.AR(0.5), [1], "0.18460846"),
        (mc.AR(-0.7), [3], "0.11734385"),
        (mc.AR(0.99), [1], "0.80151009"),
        (mc.AR([0.5, 0.3]), [1, 2, 5, 20], "0.357191 0.283692 0.145595 0.011932"),
        (THREE, [1, 5, 20, 100], "0.34684744 0.07255696 5.862045e-5 5.07604e-21"),
    ],
)
def test_beta_matches_the_reference_values(process, lags, values):
    assert process.beta(lags).tolist() == [digits(value) for value in values.split()]


@pytest.mark.parametrize(
    ("process", "risk", "tau"),
    [
        (mc.AR(0.9), "0.500000000", "13.278869"),
        (mc.Overlap(5), "0.500000000", "3.780336"),
        (mc.Overlap(5, "coin"), "0.500000000", "3.968750000"),
        (mc.Regime([[0.98, 0.02], [0.05, 0.95]], [0.35, 0.65]), "0.435714", "2.985"),
        (mc.Regime([[0.95, 0.05], [0.05, 0.95]], [0, 1]), "0.500000000", "19.0000000"),
        (mc.Regime([[0.9998, 0.0002], [0.005, 0.995]], [0.5, 1]), "0.519231", "15.170940"),
        (mc.Renewal(3), "0.500000000", "3.000000000"),
        (mc.Andrews(), "0.500000000", "3.000000000"),
    ],
)
def test_risk_and_tau_match_the_reference_values(process, risk, tau):
    stream = mc.Losses(process)
    assert (stream.risk, stream.tau) == (digits(risk), digits(tau))


@pytest.mark.parametrize("phi", [0.01, 0.3, -0.95, 0.999, 0.99999])
def test_ar1_beta_matches_quadrature(phi):
    for lag in (1, 2):
        assert mc.AR(phi).beta(lag) == pytest.approx(theory.ar1_beta(phi, lag), rel=1e-7)
    far = np.ceil(np.log([1e-4, 1e-9, 1e-200]) / np.log(abs(phi)))
    np.testing.assert_allclose(mc.AR(phi).beta(far), abs(phi) ** far / np.pi, rtol=1e-6)


def test_beta_of_a_higher_order_errs_upward_at_far_lags():
    """X_t = phi X_{t-2} + noise is two chains. Their distance tends to r / 2 for small r."""
    lags = np.arange(20_001, 20_400, 2)
    ratio = mc.AR([0, 0.999]).beta(lags) / (0.999 ** ((lags + 1) / 2) / 2)
    assert 1 - 1e-6 < ratio.min() < ratio.max() < 1.02


def test_beta_of_a_slow_chain_errs_upward_at_far_lags():
    slow = 0.999999 * np.eye(3) + 1e-6 * np.array(THREE.transition)
    for lag in (1000, 3_000_001, 30_000_007):
        ratio = mc.Regime(slow, [0, 0.5, 1]).beta(lag) / theory.chain_beta(slow, lag)
        assert 1 - 1e-6 < ratio < 1.001


def test_renewal_beta_gives_the_reference_values_of_the_countdown_chain():
    """Without marks, a time left of k >= a is told from a fresh draw with chance 1 - pi(k - a)."""
    pi, *_ = theory.countdown(3, 1)
    found = [mc.Renewal(3).beta(a) - pi[a:] @ pi[:-a] for a in (1, 2, 5, 10)]
    assert found == [digits(value) for value in ("0.26339", "0.15915", "0.05809", "0.02165")]


@pytest.mark.parametrize("shape", [1.1, 1.5, 3])
def test_renewal_beta_is_close_above_the_chains_at_far_lags(shape):
    _, q, renewed = theory.countdown(shape, 2500)
    ratio = mc.Renewal(shape).beta(np.arange(1, 2501)) / (q + renewed)
    assert 1 - 1e-6 < ratio.min() < ratio.max() < 1.08
    assert ratio[:500].max() < 1 + 1e-6


@pytest.mark.parametrize("shape", [2, 3, 15])
def test_renewal_beta_tends_to_twice_the_chance_of_one_mark(shape):
    for lag in (10**6, 10**12):
        q = np.prod([k / (lag + k) for k in range(1, shape)])
        assert 2 * 0.999 < mc.Renewal(shape).beta(lag) / q < 2.1


def test_chance_of_one_mark_is_no_bound_on_beta():
    """Under independence, the event has the chance (2/3)^2 of two renewals."""
    x = mc.Renewal(3).sample(8, 400_000, np.random.default_rng(0))
    event = (x[:, 1] == x[:, 6]) | ((x[:, 0] != x[:, 1]) & (x[:, 6] != x[:, 7]))
    least = event.mean() - 4 / 9 - Z * 0.5 / np.sqrt(len(x))
    assert 1 / special.binom(7, 5) < least < mc.Renewal(3).beta(5)


def test_renewal_tau_is_the_sum_of_its_correlations_or_is_withheld():
    held = 1 / special.binom(np.arange(1, 100_000) + 3, 3)
    assert mc.Losses(mc.Renewal(4), dented).tau == pytest.approx(1 + 2 * held.sum())
    assert mc.Losses(mc.Renewal(2)).tau is None
    assert "tau is infinite" in mc.Losses(mc.Renewal(2)).remarks[0]


def test_andrews_follows_its_recursion_and_says_that_it_does_not_mix():
    x = mc.Andrews().sample(300, 200, np.random.default_rng(0))
    bits = 2 * x[:, 1:] - x[:, :-1]
    np.testing.assert_allclose(bits, bits.round(), atol=2**-52, rtol=0)
    assert_mean(bits.round().ravel(), 0.5, "bits")
    assert "does not mix" in mc.Losses(mc.Andrews()).remarks[0]


@pytest.mark.parametrize("threshold", [0.5, 0.25, 1 / 3, 0.56, 0.999, 1e-5])
def test_andrews_tau_of_a_threshold_matches_exact_fractions(threshold):
    c = Fraction(threshold)
    covariance = sum((min(c, c * 2**k % 1) - c * (c * 2**k % 1)) / 2**k for k in range(1, 80))
    tau = float(1 + 2 * covariance / (c * (1 - c)))
    assert mc.Losses(mc.Andrews(), mc.Above(threshold)).tau == pytest.approx(tau, abs=1e-6)


def test_andrews_tau_of_a_square_matches_bernoulli_polynomials():
    assert mc.Losses(mc.Andrews(), np.square).tau == pytest.approx(35 / 12, abs=1e-6)


@pytest.mark.parametrize(
    "process",
    [
        mc.AR(0.95),
        mc.AR(-0.9),
        mc.AR([1.2, -0.5]),
        mc.Overlap(20),
        mc.Regime(THREE.transition, means=[-1, 0, 3], sds=[1, 0.01, 5]),
        mc.Refresh(0.5),
    ],
    ids=lambda process: process.label,
)
@pytest.mark.parametrize(
    ("loss", "function"),
    [(mc.Above(0.4), lambda x: x > 0.4), (mc.NormalCdf(), special.ndtr)],
    ids=["threshold", "continuous"],
)
def test_quadrature_matches_the_closed_forms(process, loss, function):
    closed, found = mc.Losses(process, loss), mc.Losses(process, function)
    assert found.risk == pytest.approx(closed.risk, rel=1e-9)
    assert found.tau == pytest.approx(closed.tau, rel=1e-6)


def test_tau_of_a_rare_threshold_matches_placketts_integral():
    def covariance(r):
        density = lambda s: np.exp(-9 / (1 + s)) / np.sqrt(1 - s * s)  # noqa: E731
        return integrate.quad(density, 0, r, epsabs=0)[0] / (2 * np.pi)

    stream = mc.Losses(mc.AR([0.9, -0.4]), mc.Above(3))
    total = sum(map(covariance, theory.ar_correlations([0.9, -0.4], 100)[1:]))
    assert stream.risk == pytest.approx(special.ndtr(-3))
    assert stream.tau == pytest.approx(1 + 2 * total / (stream.risk * (1 - stream.risk)))


@pytest.mark.parametrize(
    "process",
    [mc.AR(0.5), mc.Overlap(3, "coin"), THREE, mc.Refresh(0.5), mc.Renewal(), mc.Andrews()],
)
def test_a_constant_loss_has_tau_one(process):
    for threshold, risk in ((-50, 1), (50, 0)):
        stream = mc.Losses(process, mc.Above(threshold))
        assert (stream.risk, stream.tau) == (risk, 1)


def test_first_row_of_a_slow_process_is_stationary():
    for process in (mc.AR(0.99), mc.AR([1.8, -0.81]), mc.Overlap(500)):
        assert_mean(process.sample(3, 10_000, np.random.default_rng(0)) ** 2, 1, process.label)


def test_rare_transitions_are_simulated_at_their_rate():
    """1e-4 is finer than the buckets of the guide table."""
    chain = mc.Regime([[0.9999, 0.0001], [0.9, 0.1]], loss_rates=[0, 1])
    losses = chain.sample(5000, 1000, np.random.default_rng(0))
    assert_mean(losses.mean(axis=1), 0.0001 / 0.9001, "risk")


def test_forbidden_transitions_never_happen():
    cycle = 0.5 * np.eye(256) + 0.5 * np.roll(np.eye(256), 1, axis=1)
    chain = mc.Regime(cycle, means=np.arange(256), sds=np.full(256, 1e-3))
    states = chain.sample(2000, 50, np.random.default_rng(0)).round()
    assert set(np.unique(np.diff(states) % 256)) == {0, 1}
    assert len(np.unique(states)) == 256


@st.composite
def processes(draw):
    weights = st.lists(st.floats(0.001, 1), min_size=9, max_size=9).map(np.array)
    rows = draw(weights).reshape(3, 3) ** 2
    roots = draw(st.lists(st.floats(-0.95, 0.95), min_size=1, max_size=3))
    return draw(
        st.sampled_from(
            [
                mc.Regime(rows / rows.sum(axis=1, keepdims=True), loss_rates=[0, 0.3, 1]),
                mc.AR(-np.poly(roots)[1:]),
                mc.Refresh(abs(roots[0])),
            ]
        )
    )


@given(processes())
def test_beta_lies_in_the_unit_interval_and_never_rises(process):
    beta = process.beta(np.arange(60))
    assert 0 <= beta[-1] <= beta[0] == 1
    assert (np.diff(beta) <= 0).all()
    assert process.beta(7) == pytest.approx(beta[7], rel=1e-12, abs=0)
