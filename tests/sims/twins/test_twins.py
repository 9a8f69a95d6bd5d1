"""Twins recover the process behind a series, and the checks on a series fire when they should."""

import numpy as np
import pytest
from scipy import stats
from statsmodels.tsa.regime_switching.markov_regression import MarkovRegression

import mixcover as mc
from mixcover.sims.estimators import diagnostics
from mixcover.sims.summary import Summary
from mixcover.sims.twins import fit_twins, fractional, regimes, volatility
from mixcover.sims.twins import fits as families
from mixcover.sims.twins.fits import Marginal
from mixcover.sims.twins.resemblance import LEVEL, resemblance

SLOW = mc.Regime([[0.99, 0.01], [0.02, 0.98]], loss_rates=[0.3, 0.7])


def rng(seed=1):
    return np.random.default_rng(seed)


def path(process, n, seed=1):
    return process.sample(n, 1, seed)[0]


@pytest.mark.parametrize("threshold", [0.0, 1.3, -3.0])
def test_one_step_has_the_tau_of_owens_formula(threshold):
    for process in (mc.AR(0.99), mc.AR(-0.8), mc.Overlap(5)):
        step = mc.Losses(process, mc.Steps([threshold], [0, 1]))
        above = mc.Losses(process, mc.Above(threshold))
        assert (step.risk, step.tau) == pytest.approx((above.risk, above.tau), rel=1e-7)


def test_steps_agree_with_quadrature_of_the_same_function():
    steps = mc.Steps([-1, -0.9, 0.5, 2], [0.1, 0.4, 0.3, 0.8, 1])
    closed, integrated = mc.Losses(mc.AR(0.7), steps), mc.Losses(mc.AR(0.7), lambda x: steps(x))
    assert (closed.risk, closed.tau) == pytest.approx((integrated.risk, integrated.tau), rel=1e-6)


@pytest.mark.parametrize(
    ("thresholds", "levels"), [([1, 0], [0, 0, 1]), ([0], [0, 2]), ([0], [0, 0.5, 1])]
)
def test_bad_steps_are_refused(thresholds, levels):
    with pytest.raises(mc.InputError, match="must be"):
        mc.Steps(thresholds, levels)


@pytest.mark.parametrize("shape", ["skewed", "three values", "mostly zero"])
def test_every_twin_has_the_law_of_the_series(shape):
    uniform = path(mc.Losses(mc.AR(0.5), mc.NormalCdf()), 600)
    losses = {
        "skewed": uniform**4,
        "three values": np.round(2 * uniform) / 2,
        "mostly zero": np.maximum(uniform - 0.7, 0),
    }[shape]
    twins = fit_twins(losses, 3, rng())
    assert [twin.name for twin in twins[:4]] == ["AR", "overlap", "Markov", "regimes"]
    for twin in twins:
        assert twin.stream.risk == pytest.approx(losses.mean(), abs=1e-5)
        drawn = twin.stream.sample(1, 20_000, 1).ravel()
        # No slice holds over 7% of a continuous law, and sampling adds under 1.5%.
        assert stats.ks_2samp(drawn.round(9), losses.round(9), method="asymp").statistic < 0.06


def test_the_autoregression_is_seen_through_its_threshold():
    losses = path(mc.Losses(mc.AR(0.9), mc.Above(0.5)), 20_000)
    fitted = next(families.autoregressions(Marginal(losses))).stream
    assert fitted.process.phi == pytest.approx(0.9, abs=0.02)  # 4 standard errors
    assert np.corrcoef(losses[1:], losses[:-1])[0, 1] < 0.75


def test_the_markov_chain_counts_transitions():
    fitted = next(families.markov_chains(Marginal(np.array([0.0, 0, 0, 1] * 10)))).stream
    np.testing.assert_allclose(fitted.process.transition, [[2 / 3, 1 / 3], [1, 0]])


@pytest.mark.parametrize("n", [10_000, 50_000])
def test_hidden_regimes_are_recovered_from_all_rows_or_from_spaced_ones(n):
    fitted = next(regimes.hidden_regimes(Marginal(path(SLOW, n)), rng())).stream
    assert fitted.process.loss_rates == pytest.approx((0.3, 0.7), abs=0.04)
    assert fitted.tau == pytest.approx(mc.Losses(SLOW).tau, rel=0.4)  # some 130 switches


def test_one_quick_start_would_miss_faint_regimes(monkeypatch):
    faint = mc.Regime([[0.998, 0.002], [0.002, 0.998]], loss_rates=[0.46, 0.54])
    marginal = Marginal(path(faint, 5000, seed=5))
    assert next(regimes.hidden_regimes(marginal, rng())).stream.tau > 4
    monkeypatch.setattr(regimes, "_STAYS", (3,))
    assert next(regimes.hidden_regimes(marginal, rng())).stream.tau < 2


def test_the_true_process_is_rarely_rejected_and_a_wrong_one_is():
    true, wrong, generator = mc.Losses(mc.AR(0.8)), mc.Losses(mc.AR(0.2)), rng()
    paths = true.sample(400, 150, 2)
    p_values = np.array([resemblance(true, losses, generator).p_value for losses in paths])
    assert (p_values <= LEVEL).sum() <= stats.binom.ppf(0.999, 150, LEVEL)
    assert p_values.mean() == pytest.approx(0.5, abs=4 * (12 * 150) ** -0.5)
    assert not any(resemblance(wrong, losses, generator).passed for losses in paths[:10])


def test_the_right_family_passes_and_wrong_ones_are_rejected():
    def passed(process, horizon):
        twins = fit_twins(path(process, 4000), horizon, rng())
        return {twin.name for twin in twins if twin.passed}

    assert {"regimes"} <= passed(SLOW, 5) <= {"regimes", "AR"}
    assert {"overlap"} <= passed(mc.Losses(mc.Overlap(5), mc.NormalCdf()), 5) <= {"overlap", "AR"}


def test_long_memory_is_seen_through_its_threshold_and_under_noise():
    signs = path(mc.Losses(mc.Fractional(0.75)), 10_000)
    fitted = next(fractional.fractional_noises(Marginal(signs))).stream
    assert fitted.process.hurst == pytest.approx(0.75, abs=0.04)  # 4 standard errors
    buried = path(mc.Losses(mc.FractionalMix(0.8, share=0.4), mc.NormalCdf()), 10_000)
    (mixed,) = (fit.stream.process for fit in fractional.fractional_noises(Marginal(buried)))
    assert mixed.hurst == pytest.approx(0.8, abs=0.08)


@pytest.mark.parametrize("shape", [np.tanh, np.square], ids=["returns", "squares"])
def test_garch_is_recovered_from_any_rising_function_of_its_value_or_size(shape):
    values = shape(path(mc.GARCH(0.1, 0.85), 10_000))
    losses = (values - values.min()) / np.ptp(values)
    (fit,) = volatility.garch_volatility(Marginal(losses), rng())
    process = fit.stream.process
    assert (process.arch, process.garch) == pytest.approx((0.1, 0.85), abs=0.035)  # 4 of them
    assert fit.stream.risk == pytest.approx(losses.mean(), rel=1e-3)
    assert resemblance(fit.stream, losses, rng()).passed
    assert not list(volatility.garch_volatility(Marginal(rng().permutation(losses)), rng()))


def test_a_season_gets_its_own_twin_and_rejects_the_others():
    season = mc.AR([0.4, *[0] * 22, 0.7, -0.28])
    twins = fit_twins(path(mc.Losses(season, mc.NormalCdf()), 3000), None, rng())
    (passed,) = (twin for twin in twins if twin.passed)
    assert passed.name == "seasonal"
    assert passed.stream.process.phi == pytest.approx(season.phi, abs=4 * 3000**-0.5)


def test_long_memory_is_seldom_taken_for_a_shift(monkeypatch):
    def shifts():
        found = [diagnostics.likeliest_shift(x) for x in mc.Fractional(0.9).sample(1500, 300, 1)]
        return np.mean([shift.evidence > diagnostics.SHIFT_EVIDENCE for shift in found])

    assert (ours := shifts()) <= 0.05
    monkeypatch.setattr(diagnostics, "_HURSTS", ())
    assert shifts() > 2 * ours


def refused(values):
    short = diagnostics.judge_length(Summary(values[None])).too_short
    return short or diagnostics.likeliest_shift(values).evidence > diagnostics.SHIFT_EVIDENCE


@pytest.mark.parametrize(
    "process", [mc.AR(0.0), mc.AR(0.95), mc.Losses(mc.Overlap(40)), SLOW], ids=str
)
def test_stationary_memory_is_seldom_refused(process):
    assert np.mean([refused(values) for values in process.sample(2000, 200, 1)]) <= 0.05


def test_levels_trends_breaks_and_short_series_are_nearly_always_refused():
    noise = rng().normal(size=(200, 1000))
    for paths in (
        noise.cumsum(axis=1),
        noise + np.linspace(0, 1.2, 1000),
        noise + 0.7 * (np.arange(1000) >= 300),
        mc.AR(0.99).sample(200, 200, 1),
    ):
        assert np.mean([refused(values) for values in paths]) >= 0.95


def test_the_regime_likelihood_agrees_with_statsmodels():
    rows = mc.Regime([[0.9, 0.1], [0.3, 0.7]], means=[0, 2], sds=[1, 0.5]).sample(500, 1, 4)[0]
    theirs = MarkovRegression(rows, 2, switching_variance=True).loglike([0.8, 0.4, 0.1, 1.5, 1, 4])
    ours = regimes.surprise(np.array([np.log(2 / 8), np.log(4 / 6), 0.1, 1.5, 0, np.log(2)]), rows)
    assert -500 * ours == pytest.approx(theirs, rel=1e-10)
