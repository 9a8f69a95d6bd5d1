"""Every built-in process goes through the one harness, and wrong ones must not get through."""

from dataclasses import replace

import numpy as np
import process_harness as harness
import process_theory as theory
import pytest

import mixcover as mc
from mixcover.generators.discovery import defined_in
from mixcover.generators.processes.base import BaseProcess, Paths

THREE = [[0.9, 0.08, 0.02], [0.1, 0.7, 0.2], [0.3, 0.05, 0.65]]
SPARSE = [[0, 1, 0, 0], [0, 0.5, 0.5, 0], [0.3, 0, 0, 0.7], [1, 0, 0, 0]]
FIFTY = 0.6 * np.eye(50) + 0.4 * np.random.default_rng(0).dirichlet(np.full(50, 0.2), 50)
SHORT_MEMORY = harness.check_risk_and_tau, harness.check_tau_of_values
ANY_MEMORY = [check for check in harness.CHECKS if check not in SHORT_MEMORY]

CASES = [
    theory.ar_case(0.0),
    theory.ar_case(0.8),
    theory.ar_case(-0.7),
    theory.ar_case(0.5, 0.3),
    theory.ar_case(0.9, -0.6, 0.3),
    theory.overlap_case(1, "gaussian"),
    theory.overlap_case(5, "gaussian"),
    theory.overlap_case(5, "coin"),
    theory.overlap_case(4, "coin"),
    theory.regime_case([[0.9, 0.1], [0.2, 0.8]], loss_rates=[0.15, 0.75]),
    theory.regime_case(THREE, means=[-0.5, 0.2, 2.0], sds=[1.0, 0.3, 2.0]),
    theory.regime_case(SPARSE, loss_rates=[0, 1, 0.5, 0]),
    theory.regime_case(FIFTY, loss_rates=np.linspace(0, 1, 50)),
    theory.refresh_case(0.0),
    theory.refresh_case(0.7),
    theory.renewal_case(4.5),
    theory.andrews_case(),
    theory.arma_case([0.5], [0.4]),
    theory.arma_case([], [2.5, 1.0], mean=0.4, variance=2.0),
    theory.arma_case([0.5], [0.4], "t:5"),
    theory.arma_case([0.6, -0.3], [-0.8], "skew-t:6,-0.4", mean=0.2),
    theory.arma_case([], [0.7], "chi2:4"),
    theory.garch_case(0.15, 0.7, mean=0.06, variance=1.5),
    theory.garch_case(0.1, 0.6, "skew-t:8,0.3", mean=0.3),
    theory.fractional_case(0.5),
    theory.metropolis_case(2.4),
    theory.bernoulli_case(0.05),
]


@pytest.mark.parametrize("check", harness.CHECKS)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.process.label)
def test_process_matches_its_theory(case, check):
    check(case)


@pytest.mark.parametrize("shape", [1.1, 2, 3])
def test_renewal_with_long_memory_matches_its_theory(shape):
    for check in ANY_MEMORY:
        check(theory.renewal_case(shape))


@pytest.mark.parametrize("arguments", [(0.2, 0.5, 2.0), (0.8,), (0.99,)])
def test_fractional_noise_matches_its_theory(arguments):
    for check in ANY_MEMORY:
        check(theory.fractional_case(*arguments))


def test_a_fractional_mix_matches_its_theory():
    for check in ANY_MEMORY:
        check(theory.fractional_mix_case(0.85, 0.4, 0.6))


@pytest.mark.parametrize("transition", [[[0, 1], [1, 0]], [[0, 0.4, 0.6], [1, 0, 0], [1, 0, 0]]])
def test_periodic_chain_matches_its_theory(transition):
    case = theory.regime_case(transition, loss_rates=[0.1, 0.9, 0.6][: len(transition)])
    for check in ANY_MEMORY:
        check(case)
    assert case.process.beta(10**9) == pytest.approx(0.5)
    assert "periodic (period 2)" in mc.Losses(case.process).remarks[0]
    assert mc.Losses(mc.Regime([[0, 1], [1, 0]], loss_rates=[0, 1])).tau == pytest.approx(0)


def test_every_built_in_process_has_a_case():
    kinds = {
        found
        for found in defined_in("mixcover.generators")
        if isinstance(found, type) and issubclass(found, BaseProcess) and hasattr(found, "kind")
    }
    assert kinds == {type(case.process) for case in CASES} | {mc.FractionalMix}


class StartsNearZero(mc.AR):
    def simulate(self, n, reps, rng, loss, scratch):
        values = mc.AR(self.phi).sample(n, reps, rng)
        values -= 0.1 * values[:, :1] * self.phi ** np.arange(n)
        return Paths(loss.apply(values, scratch), values)


class ForgetsTooSoon(mc.AR):
    def simulate(self, *arguments):
        return mc.AR(self.phi - 0.03).simulate(*arguments)


class DrawsRowByRow(mc.AR):
    def simulate(self, n, reps, rng, loss, scratch):
        return Paths(rng.standard_normal((n, reps)).T)


class QuotesTheTauOfItsValues(mc.AR):
    def moments(self, loss):
        return super().moments(loss)._replace(tau=(1 + self.phi) / (1 - self.phi))


class MisstatesItsValues(mc.AR):
    def value_law(self):
        law = super().value_law()
        return law._replace(tau=1.2 * law.tau, quantile=lambda level: 1.1 * law.quantile(level))


class BetaOffByOne(mc.AR):
    def _beta(self, lags):
        return super()._beta(lags + 1)


class ForecastsTheRisk(mc.AR):
    def forecasts(self, paths, loss, horizon):
        return np.full(paths.losses.shape, self.moments(loss).risk)


@pytest.mark.parametrize(
    ("wrong", "check", "message"),
    [
        (StartsNearZero, harness.check_marginal, "marginal"),
        (ForgetsTooSoon, harness.check_covariance, "covariance"),
        (ForgetsTooSoon, harness.check_chain, "law of the chain"),
        (ForgetsTooSoon, harness.check_forecasts, "forecast"),
        (DrawsRowByRow, harness.check_order, "order"),
        (QuotesTheTauOfItsValues, harness.check_risk_and_tau, "tau"),
        (MisstatesItsValues, harness.check_value_law, "quantile"),
        (MisstatesItsValues, harness.check_tau_of_values, "tau"),
        (BetaOffByOne, harness.check_beta, "beta"),
        (ForecastsTheRisk, harness.check_forecasts, "forecast"),
    ],
)
def test_harness_rejects_a_wrong_process(wrong, check, message):
    with pytest.raises(AssertionError, match=message):
        check(replace(theory.ar_case(0.8), process=wrong(0.8)))
