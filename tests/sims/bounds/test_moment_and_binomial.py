"""All even moments and the binomial form: reference values, exact laws, and their traps."""

import math

import numpy as np
import pytest
from chains import SIX_STATES, chains
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import mixcover as mc
from mixcover.sims.bounds.best import best
from mixcover.sims.bounds.binomial import binomial_width, windowed_binomial
from mixcover.sims.bounds.blocking import thinned
from mixcover.sims.bounds.even_moments import (
    CELLS,
    Cells,
    cell_widths,
    covariances,
    group_weights,
    moments,
)
from mixcover.sims.bounds.facts import Decay
from mixcover.sims.bounds.moment import moment

WORKED = Decay.parse("exp:0.35")


def at(risk):
    return Cells(*np.full((2, 1), min(risk, 1 - risk)))


def unscaled(values, n):
    return values[:, 0] * math.sqrt(n) ** np.arange(len(values))


@pytest.mark.parametrize(
    ("risk", "expected"),
    [
        (0.5, [4855.2, 47394, 8.3462e5, 1.0267e9, 7.1555e7, 1.8011e12, 1.4662e36, 4405, 1.3607e12]),
        (
            0.3,
            [4462.3, 64339, 1.622e6, 3.9429e9, 6.1359e7, 1.4867e12, 1.6917e36, 4023.6, 1.1203e12],
        ),
    ],
)
def test_weights_and_moments_match_the_reference_values(risk, expected):
    plain, sharp = (group_weights(2000, WORKED, at(risk), doublings) for doublings in (0, 6))
    found = [*unscaled(plain, 2000)[[2, 3, 4, 6]], *unscaled(moments(plain), 2000)[[4, 6, 16]]]
    found += [unscaled(sharp, 2000)[2], unscaled(moments(sharp), 2000)[6]]
    assert found == pytest.approx(expected, rel=5e-5)


@pytest.mark.parametrize(
    ("beta", "n", "expected"),
    [
        ("exp:0.35", 2000, [0.08738, 0.1591, 0.09093, 0.1641]),
        ("exp:0.05", 5000, [0.1490, 0.3014, 0.1541, 0.3083]),
        ("poly:2", 2000, [0.08652, 0.4127, 0.08749, 0.4140]),
        ("poly:3", 2000, [0.05537, 0.1939, 0.06046, 0.1970]),
    ],
)
def test_half_widths_match_the_reference_values(beta, n, expected):
    beta = Decay.parse(beta)
    found = [moment(n, delta, beta) for delta in (0.05, 1e-4)]
    found += [cell_widths(n, d, group_weights(n, beta, doublings=0)).max() for d in (0.05, 1e-4)]
    assert found == pytest.approx(expected, rel=4e-4)


def test_best_is_near_what_the_six_state_chain_needs():
    lags = np.arange(1, 74)
    assert (SIX_STATES.beta(lags) / WORKED(lags)).max() == pytest.approx(0.9979, abs=1e-4)
    power = np.linalg.matrix_power(
        math.exp(0.35) * (np.array(SIX_STATES.transition) - stationary(SIX_STATES)), 73
    )
    assert abs(power).sum(axis=1).max() <= 1  # so no later lag is worse
    law = mc.exact_law(SIX_STATES, 2000)
    assert [law.tightest(0.05), law.tightest(1e-4)] == pytest.approx([0.0635, 0.1255])
    assert best(2000, 0.05, WORKED).half_width <= 0.088
    assert best(2000, 1e-4, WORKED).half_width <= 0.160
    assert moment(2000, 1e-8, WORKED) == pytest.approx(0.2642, abs=5e-5)


def stationary(process):
    return next(mc.Losses(process).chains()).stationary


@settings(max_examples=40)
@given(chains(), st.integers(1, 120))
def test_exact_moments_lie_below_their_bounds(process, n):
    law = mc.exact_law(process, n)
    centred = (law.means - law.risk) * math.sqrt(n)
    exact = centred ** np.arange(2, 33, 2)[:, None] @ law.pmf
    bounds = moments(group_weights(n, process.beta, at(law.risk)))[2::2, 0]
    assert (exact <= bounds * (1 + 1e-6) + 1e-15).all()
    cell = min(np.searchsorted(CELLS.high, min(law.risk, 1 - law.risk)), 99)
    assert (bounds <= moments(group_weights(n, process.beta))[2::2, cell] * (1 + 1e-9)).all()


@given(chains(), st.integers(1, 30))
def test_exact_covariances_obey_the_lemma(process, lag):
    chain = next(mc.Losses(process).chains())
    centred = chain.loss_rates - chain.risk
    exact = chain.stationary * centred @ np.linalg.matrix_power(chain.transition, lag) @ centred
    doubled = process.beta(lag << np.arange(7))[:, None]
    assert abs(exact) <= covariances(doubled, at(chain.risk)).item() + 1e-12


def test_lemma_needs_its_negative_branch():
    """Losses that come 2 or 3 rows apart attain it, and pass the positive branch.

    This refutes the lemma without that branch. No chain is known to refute the half-width so.
    """
    process = mc.Regime([[0, 1, 0], [0.5, 0, 0.5], [1, 0, 0]], [1, 0, 0])
    chain = next(mc.Losses(process).chains())
    centred = chain.loss_rates - chain.risk
    variance, near, far = (
        chain.stationary * centred @ np.linalg.matrix_power(chain.transition, lag) @ centred
        for lag in range(3)
    )
    assert -near > 1.1 * (variance + abs(far)) / 2
    bound = covariances(np.array([[1], [2 * abs(far)]]), at(chain.risk))
    assert bound.item() == pytest.approx(-near)


def test_a_risk_of_one_half_and_a_gaussian_tail_are_both_refuted():
    rare = mc.Losses(mc.Refresh(math.exp(-1 / 110)), mc.Above(1 - 7.6e-5))
    beta, lags = Decay.parse("poly:2"), np.arange(1, 10**5)
    assert (rare.beta(lags) * 2 * 7.6e-5 <= beta(lags) * 1.01).all()
    law, weights = mc.exact_law(rare, 2000), group_weights(2000, beta, at(0.5))
    assert law.tightest(1e-4) == pytest.approx(0.1394, abs=2e-3)
    assert law.miss(math.sqrt(2 * weights[2, 0] * math.log(2e6) / 2000)) > 10 * 1e-6
    assert law.miss_at_most(moment(2000, 1e-6, beta)) <= 1e-6

    def slow(lags):
        return np.full(np.shape(lags), 2e-4)

    stuck = mc.Regime([[1 - 1e-13, 1e-13], [1e-9, 1 - 1e-9]], [0, 1])
    assert stuck.beta(1) <= 2e-4
    law = mc.exact_law(stuck, 2000)
    halfway = cell_widths(2000, 1e-5, group_weights(2000, slow, at(0.5))).item()
    assert law.miss(halfway) > 5 * 1e-5
    assert law.miss_at_most(moment(2000, 1e-5, slow)) <= 1e-5


def test_binomial_form_matches_the_reference_values():
    found = [binomial_width(k, 0.05) for k in (10, 250, 1000)] + [binomial_width(1000, 1e-4)]
    assert found == pytest.approx([0.3734, 0.07397, 0.03697, 0.06515], rel=2e-4)
    assert best(2000, 0.05, window=7).half_width == pytest.approx(0.06919, abs=5e-6)
    kept = [thinned(2000, delta, WORKED).details for delta in (0.05, 1e-4)]
    found = [binomial_width(each["blocks"], each["budget"]) for each in kept]
    assert found == pytest.approx([0.1371, 0.2989], abs=5e-5)
    floors = [binomial_width(10**6, d) * 2000 / stats.norm.isf(d / 2) for d in (0.05, 1e-4)]
    assert floors == pytest.approx([1.19, 1.06], abs=5e-3)


@settings(max_examples=30)
@given(st.integers(1, 3000), st.sampled_from([0.9, 0.05, 1e-4, 1e-30]), st.floats(0.001, 0.999))
def test_binomial_width_is_the_largest_shortfall(k, delta, risk):
    counts, tail = np.arange(k + 1), delta / 2

    def shortfall(r):
        above = stats.binom.sf(counts, k, r)[::-1].cumsum()[::-1]
        return (counts + above / tail).min() / k - r

    corners = special.betaincinv(counts[1:], k - counts[1:] + 1, tail)
    largest = (counts[1:] * (1 - corners) * stats.binom.pmf(counts[1:], k, corners)).max()
    assert -1e-9 < binomial_width(k, delta) / (largest / (k * tail)) - 1 < 1.1e-4
    assert shortfall(risk) <= binomial_width(k, delta) + 1e-12


def test_the_binomial_quantile_is_no_substitute():
    """A loss of 0 or 1/2 passes the quantile of the coin with the same mean too often."""
    risk, tail = 0.02, 0.025
    quantile = stats.binom.isf(tail, 1, risk)
    assert stats.bernoulli(2 * risk).sf(2 * quantile) > tail  # a loss of 1/2, twice as often
    assert risk + windowed_binomial(1, 2 * tail, 1) >= 0.5


def test_best_keeps_all_rows_where_thinning_gains_only_by_rounding():
    found = mc.calculate(4966, window=5, mean=0.53)
    assert found.bounds["best"].low == pytest.approx(0.53 - 0.0371, abs=1e-4)
    assert mc.calculate(2001, window=250, mean=0.53).bounds["best"].low is None
