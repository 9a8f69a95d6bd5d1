import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import mixcover as mc
from mixcover.generators.chains import LossChain, gaussian_ar1_chain
from mixcover.sims.bounds.basic import ess, hoeffding, naive
from mixcover.sims.bounds.ends import missed
from mixcover.sims.laws.recursion import support
from mixcover.sims.laws.tilting import Tilts

TWO = mc.Regime([[0.95, 0.05], [0.05, 0.95]], loss_rates=[0, 1])


def digits(value):
    return pytest.approx(value, rel=5e-7, abs=0)


def chain_of(process):
    return next(mc.Losses(process).chains())


def log_masses(chain, n, dtype=float):
    """The oracle: a row-by-row programme in logarithms, which neither cancels nor underflows."""
    with np.errstate(divide="ignore"):
        parts = chain.transition, chain.loss_rates, 1 - chain.loss_rates
        move, lose, clear = (np.log(part.astype(dtype)) for part in parts)
        table = np.log(chain.stationary.astype(dtype))[None]
    never = np.full_like(table, -np.inf)
    for _ in range(n):
        emitted = np.logaddexp(np.vstack([table + clear, never]), np.vstack([never, table + lose]))
        table = np.logaddexp.reduce(emitted[:, :, None] + move, axis=1)
    return np.logaddexp.reduce(table, axis=1)


@st.composite
def regimes(draw, rarest=12):
    """Irreducible chains, among them periodic, sticky and non-reversible ones."""
    k = draw(st.integers(1, 4))
    weight = st.floats(-rarest, 0).map(lambda exponent: 10**exponent)
    entries = draw(st.lists(st.just(0.0) | weight, min_size=k * k, max_size=k * k))
    weights = np.reshape(entries, (k, k)) + draw(weight) * np.roll(np.eye(k), 1, axis=1)
    rate = st.sampled_from([0.0, 1.0, 1e-6]) | st.floats(0.01, 0.99)
    rates = draw(st.lists(rate, min_size=k, max_size=k))
    return mc.Regime(weights / weights.sum(axis=1, keepdims=True), loss_rates=rates)


@pytest.mark.parametrize(
    ("process", "n", "tau", "misses", "tightest"),
    [
        (mc.AR(0.9), 2000, 13.278869, (0.4578298, 0.0062192), 0.0795),
        (mc.Overlap(5, "coin"), 1250, 3.96875, (0.1683506, 0.0065790), 0.0552),
        (
            mc.Regime([[0.98, 0.02], [0.05, 0.95]], loss_rates=[0.35, 0.65]),
            *(2000, 2.985, (0.1103192, 0.0059572), 0.037286),
        ),
        (TWO, 2000, 19, (0.5350853, 0.0062412), 0.0950),
    ],
)
def test_reference_misses(process, n, tau, misses, tightest):
    law = mc.exact_law(process, n)
    found = law.miss(naive(n, 0.05)), law.miss(mc.Width(ess(n, 0.05, tau)))
    assert found == pytest.approx(misses, abs=5e-8)
    assert law.tightest(0.05) == pytest.approx(tightest, abs=5e-7)


@pytest.mark.parametrize(
    ("rows", "width", "miss"), [(1984, 0.364982, "4.5937e-16"), (2000, 0.429748, "4.3500e-24")]
)
def test_reference_misses_of_blocking(rows, width, miss):
    assert f"{mc.exact_law(TWO, 2000, rows=range(rows)).miss(width):.4e}" == miss


def test_coin_windows_match_a_count_of_all_tosses():
    """In whole numbers: bits 300 s and up of paths[w] count the tosses with s losses."""
    n, bits, paths = 250, 300, [1] * 32
    for _ in range(n):
        paths = [
            (paths[w // 2] + paths[w // 2 + 16]) << bits * (w.bit_count() > 2) for w in range(32)
        ]
    total = sum(paths)
    truth = [(total >> bits * s) % 2**bits / 2 ** (n + 5) for s in range(n + 1)]
    np.testing.assert_allclose(mc.exact_law(mc.Overlap(5, "coin"), n).pmf, truth, rtol=1e-12)


def test_reference_failures_of_ess():
    sticky = mc.Regime([[0.9998, 0.0002], [0.005, 0.995]], loss_rates=[0.5, 1])
    law = mc.exact_law(sticky, 1000)
    found = [law.miss(ess(1000, delta, 15.170940)) for delta in (0.05, 0.01, 0.001)]
    assert found == pytest.approx([0.027283, 0.018312, 0.011110], abs=5e-7)
    flipping = mc.exact_law(mc.Regime([[0.01, 0.99], [0.99, 0.01]], loss_rates=[0, 1]), 50)
    assert 1 - flipping.miss(hoeffding(50 * 99, 0.05)) == pytest.approx(0.799877, abs=5e-7)


@given(regimes(), st.sampled_from([1, 2, 9, 120, 301]), st.sampled_from([1, 1, 2, 3]))
def test_laws_match_a_positive_programme(process, n, step):
    chain = chain_of(process)
    power = np.linalg.matrix_power(chain.transition, step)
    logs = log_masses(LossChain(chain.stationary, power, chain.loss_rates), n)
    law = mc.exact_law(process, n * step, rows=range(step - 1, n * step, step))
    np.testing.assert_allclose(law.pmf, np.exp(logs), rtol=5e-7, atol=1e-300)
    for width in (0, 0.02, 0.1, 0.3, 0.5, 0.8):
        log = np.logaddexp.reduce(
            logs[missed(law.means - width, law.means + width, law.risk, law.means)]
        )
        for rule in (width, mc.Limits(lambda mean, w=width: (mean - w, mean + w))):
            if -np.inf < log < math.log(1e-300):
                assert math.isnan(law.miss(rule))
                assert law.miss_at_most(rule) == 1e-300
            else:
                assert law.miss(rule) == digits(math.exp(log))
                assert 1 - 1e-11 <= (law.miss_at_most(rule) or 1) / (math.exp(log) or 1) < 1 + 1e-6
    distances = abs(law.means - law.risk)
    for delta in (0.3, 0.05, 1e-40):
        width = law.tightest(delta)
        assert np.exp(logs[distances > width + 1e-12]).sum() <= delta * (1 + 1e-9)
        assert np.exp(logs[distances > width - 1e-11]).sum() > delta


@given(regimes(rarest=30), st.integers(0, 300))
def test_fourier_errors_stay_within_their_bounds(process, count):
    chain = chain_of(process)
    logs, tilts = log_masses(chain, 300, np.longdouble), Tilts(chain, 300)
    possible = np.flatnonzero(logs > -np.inf)
    assert support(chain, 300) == range(possible[0], possible[-1] + 1)
    run = range(count, 301) if count > 300 * chain.risk else range(count + 1)
    truth = np.exp(logs[run]).sum()
    theta, ceiling = tilts.toward(count)
    assert truth <= ceiling + 1e-308
    for view in filter(None, (tilts.view(0.0), tilts.view(theta))):
        value, error = view.mass(run)
        rounding = 300 * 700 * np.finfo(np.longdouble).eps * truth  # of the oracle's logarithms
        assert abs(value - truth) <= error + rounding + 1e-308


@pytest.mark.parametrize(("n", "rate"), [(2000, 0.3), (10**6, 0.5), (10**6, 1e-4), (10**7, 0.9)])
def test_independent_rows_have_binomial_tails(n, rate):
    law = mc.exact_law(mc.Regime([[0.4, 0.6], [0.4, 0.6]], loss_rates=[rate, rate]), n)
    for sds in (0, 1, 4, 9, 15, 22):
        spread = sds * math.sqrt(n * rate * (1 - rate))
        low, high = max(0, int(n * rate - spread)), int(n * rate + spread)
        assert law.at_most(low / n) == digits(stats.binom.cdf(low, n, rate))
        assert law.at_least(high / n) == digits(stats.binom.sf(high - 1, n, rate))


def test_a_million_dependent_rows_match_a_sum_over_runs():
    """With s losses in j runs, the other rows lie in j - 1, j or j + 1 runs."""
    n, switch = 10**6, 0.05
    law = mc.exact_law(TWO, n)
    j = np.arange(20_000, 30_000)
    for s in (500_000, 507_001, 545_000):
        gaps = stats.binom.pmf(j + np.array([[-2], [-1], [0]]), n - s - 1, switch)
        truth = stats.binom.pmf(j - 1, s - 1, switch) @ ([1, 2, 1] @ gaps) * switch / 2
        only = mc.Limits(lambda mean, s=s: (1.0 * (np.rint(mean * n) == s), 1.0))
        assert law.miss(only) == digits(truth)
    assert truth < 1e-95


def test_the_pmf_of_a_long_series_is_swept_by_tilts():
    n = 300_000
    pmf = mc.exact_law(mc.Regime([[1]], loss_rates=[0.2]), n).pmf
    truth = stats.binom.pmf(np.arange(n + 1), n, 0.2)
    np.testing.assert_allclose(pmf, truth, rtol=5e-7, atol=1e-300)


def test_a_valley_is_resolved_or_else_nan():
    """A regime that is almost never entered leaves a shelf far below every Chernoff bound."""
    process = mc.Regime([[1 - 1e-30, 1e-30], [1e-6, 1 - 1e-6]], loss_rates=[0.2, 0.8])
    truth = np.exp(log_masses(chain_of(process), 1500)[751:]).sum()
    assert mc.exact_law(process, 1500).miss(0.3) == digits(truth)
    hurried = mc.exact_law(process, 1500, budget=0.003)
    assert math.isnan(hurried.miss(0.3))
    assert truth <= hurried.miss_at_most(0.3) < 1e-12


def test_zero_means_impossible():
    cycle = mc.exact_law(mc.Regime([[0, 1], [1, 0]], loss_rates=[0, 1]), 100_001)
    assert (cycle.miss(1e-5), cycle.miss_at_most(1e-5), cycle.miss(0)) == (0, 0, digits(1))
    triple = mc.Regime(np.roll(np.eye(3), 1, axis=1), loss_rates=[1, 1, 0.5])
    assert mc.exact_law(triple, 3000).at_most(0.666) == 0
    assert math.isnan(mc.exact_law(triple, 3000).at_most(2 / 3))  # 2^-1000
    locked = LossChain([0.5, 0.5], np.eye(2), [0, 1])
    middle = mc.Limits(lambda mean: (1.0 * (abs(mean - 0.5) < 0.4), 1.0))
    assert mc.exact_law(locked, 900).miss(middle) == 0


def test_a_rate_that_rounds_to_one_keeps_its_complement():
    law = mc.exact_law(mc.Losses(mc.AR(0.0), mc.Above(-9)), 100)
    assert law.at_most(0.99) == digits(100 * stats.norm.cdf(-9))


def test_ties_cover():
    law = mc.exact_law(mc.Overlap(1, "coin"), 10)
    assert law.miss(0.2) == digits(2 * 56 / 1024)
    assert law.tightest(2 * 56 / 1024) == pytest.approx(0.2)
    assert (law.miss(math.inf), law.miss(math.nan)) == (0, 1)


def test_gaussian_orthants_match_closed_forms():
    law = mc.exact_law(mc.AR(0.9), 3)
    assert law.at_least(1) == digits(1 / 8 + (2 * math.asin(0.9) + math.asin(0.81)) / (4 * math.pi))
    thinned = mc.exact_law(mc.AR(-0.8), 9, rows=range(1, 5, 3))
    assert thinned.at_most(0) == digits(1 / 4 + math.asin(-0.512) / (2 * math.pi))


@pytest.mark.parametrize(("phi", "threshold", "mean"), [(0.5, 0, 1), (0.9, 3, 1), (-0.9, 1, 0.51)])
def test_far_gaussian_tails_match_a_much_finer_chain(phi, threshold, mean):
    fine = gaussian_ar1_chain(phi, threshold, level=5)
    truth = mc.exact_law(LossChain(fine.stationary, fine.transition, fine.loss_rates), 300)
    law = mc.exact_law(mc.Losses(mc.AR(phi), mc.Above(threshold)), 300)
    assert law.at_least(mean) == digits(truth.at_least(mean))
    assert 0 < law.at_least(mean) < 1e-40


def test_approximations_that_never_settle_give_nan():
    class Unsettled:
        def chains(self):
            return (LossChain([1], [[1]], [rate], exact=False) for rate in (0.5, 0.501, 0.5011))

    assert math.isnan(mc.exact_law(Unsettled(), 100).at_least(0.6))


@pytest.mark.parametrize("step", [1, 2])
def test_wide_coin_windows_match_enumeration(step):
    tosses = np.array(list(itertools.product((0, 1), repeat=16)))
    heads = np.lib.stride_tricks.sliding_window_view(tosses, 10, 1)[:, ::step].sum(axis=2)
    law = mc.exact_law(mc.Overlap(10, "coin"), 7, rows=range(0, 7, step))
    np.testing.assert_allclose(law.pmf, np.bincount((heads > 5).sum(axis=1)) / 2**16, rtol=1e-12)


@pytest.mark.parametrize("process", [mc.Overlap(7), mc.Overlap(21, "coin")])
def test_rows_a_window_apart_are_binomial(process):
    law = mc.exact_law(process, 2100, rows=range(0, 2100, 21))
    assert law.at_least(0.9) == digits(stats.binom.sf(89, 100, 0.5))
    with pytest.raises(mc.NoLawError, match="no exact law"):
        mc.exact_law(process, 2100, rows=range(0, 2100, 6))


@pytest.mark.parametrize("n", [20, 3000])
def test_limits_may_be_undefined_or_infinite(n):
    law, pmf = (
        mc.exact_law(mc.Regime([[1]], loss_rates=[2 / n]), n),
        stats.binom.pmf(np.arange(n + 1), n, 2 / n),
    )
    wald = mc.Limits(lambda m: np.where(m > 0, 2 * np.sqrt(m * (1 - m) / n), np.nan))
    low, high = wald.limits(law.means)
    assert law.miss(wald) == digits(pmf[0] + pmf[missed(low, high, 2 / n, law.means)].sum())
    assert law.mean_half_width(wald) == digits(pmf[1:] @ (high - low)[1:] / 2 / pmf[1:].sum())
    assert law.mean_half_width(mc.Limits(lambda m: np.where(m > 0, 0.1, np.inf))) == digits(0.1)
    assert law.mean_half_width(mc.Limits(lambda m: np.where(m > 0, np.inf, 0.1))) == math.inf
    assert math.isnan(law.mean_half_width(mc.Limits(lambda m: m * np.nan)))
    assert law.mean_half_width(mc.Width(0.25)) == 0.25


def test_limits_are_evaluated_only_where_they_matter():
    seen = []
    rule = mc.Limits(lambda mean: seen.append(len(mean)) or 0.005 + 0 * mean)
    law = mc.exact_law(TWO, 10**6)
    assert law.miss(rule) == digits(law.miss(0.005))
    assert law.mean_half_width(rule) == digits(0.005)
    assert sum(seen) < 50_000


def test_answers_do_not_depend_on_their_order():
    widths = [0.01, 0.1, 0.11, 0.12, 0.2]
    first, second = mc.exact_law(TWO, 20_000), mc.exact_law(TWO, 20_000)
    assert [first.miss(w) for w in widths] == [second.miss(w) for w in widths[::-1]][::-1]


def agrees(law, losses):
    """The Dvoretzky-Kiefer-Wolfowitz test, at the level 1e-6."""
    seen = np.bincount(losses.sum(axis=1).astype(int), minlength=law.n + 1) / len(losses)
    return abs(np.cumsum(seen - law.pmf)).max() < math.sqrt(math.log(2e6) / (2 * len(losses)))


@given(regimes(rarest=3), st.integers(1, 150), st.integers(1, 3))
def test_simulation_matches_the_law(process, n, step):
    law = mc.exact_law(process, n, rows=range(0, n, step))
    assert agrees(law, process.sample(n, 20_000, np.random.default_rng(1))[:, ::step])


@pytest.mark.parametrize(
    ("process", "wrong"),
    [
        (TWO, mc.Regime([[0.93, 0.07], [0.07, 0.93]], loss_rates=[0, 1])),
        (mc.AR(0.9), mc.AR(0.85)),
        (mc.Overlap(5, "coin"), mc.Overlap(7, "coin")),
        (mc.Regime(TWO.transition, means=[-1, 1]), mc.Regime(TWO.transition, means=[-0.7, 0.7])),
    ],
)
def test_simulation_rejects_the_law_of_another_process(process, wrong):
    losses = mc.Losses(process).sample(100, 50_000, np.random.default_rng(2))
    assert agrees(mc.exact_law(process, 100), losses)
    assert not agrees(mc.exact_law(wrong, 100), losses)


@pytest.mark.parametrize(
    ("process", "n", "message"),
    [
        (mc.AR([0.5, 0.3]), 100, "no exact law"),
        (mc.Losses(mc.AR(0.9), mc.NormalCdf()), 100, "no exact law"),
        (mc.AR(0.999), 10**5, "too costly"),
        (mc.Overlap(10, "coin"), 10**5, "too costly"),
        (TWO, 10**9, "stop at"),
    ],
)
def test_unknown_and_costly_laws_are_refused(process, n, message):
    with pytest.raises(mc.NoLawError, match=message):
        mc.exact_law(process, n, budget=2)


@pytest.mark.parametrize(
    "call",
    [
        lambda: mc.exact_law(TWO, 0),
        lambda: mc.exact_law("ar", 10),
        lambda: mc.exact_law(TWO, 10, rows=range(11)),
        lambda: mc.exact_law(TWO, 10, rows=[0, 1]),
        lambda: mc.exact_law(TWO, 10, budget=math.nan),
        lambda: mc.exact_law(TWO, 10).miss(-0.1),
        lambda: mc.exact_law(TWO, 10).miss("naive"),
        lambda: mc.exact_law(TWO, 10).miss(mc.Width(0.1, rows=range(5))),
        lambda: mc.exact_law(TWO, 10).tightest(1),
    ],
)
def test_bad_input_is_refused(call):
    with pytest.raises(mc.InputError):
        call()
