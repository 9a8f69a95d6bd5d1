"""The facts that are worked out only for a bound that asks: variance and those of the chain."""

import math

import numpy as np
import pytest
from scipy.stats import norm

import mixcover as mc
from mixcover.generators.loss import Steps
from mixcover.generators.numerics.markov import Markov
from mixcover.generators.source import as_source
from mixcover.sims.bounds.evaluate import Applied
from mixcover.sims.bounds.facts import DEFERRED, Facts
from mixcover.sims.bounds.failure import NotApplicableError
from mixcover.sims.bounds.protocol import Bound

STICKY = mc.Regime([[0.9, 0.1], [0.3, 0.7]], [0, 1])


def facts_of(process):
    facts = Facts.of(as_source(process), 10, 0.05).including(frozenset(DEFERRED))
    return tuple(getattr(facts, name) for name in DEFERRED)


class Own:
    risk, variance, spectral, reversible = 0.5, 7.0, 0.3, True

    def sample(self, n, reps, rng):
        return rng.random((reps, n))


@pytest.mark.parametrize(
    ("process", "wanted"),
    [
        (STICKY, (3 / 16, True, 0.6, 3)),  # 0.75 * 0.6^t <= 1/4
        (mc.Regime([[0, 1], [1, 0]], [0, 1]), (0.25, True, 1, None)),
        (mc.Bernoulli(0.1), (0.09, True, 0, 1)),
        (mc.Refresh(0.5), (1 / 12, True, 0.5, 2)),
        (mc.Losses(mc.Refresh(0.9), np.square), (4 / 45, True, 0.9, 14)),
        (mc.Losses(mc.AR(-0.7), mc.NormalCdf()), (1 / 12, True, 0.7, None)),
        (mc.Losses(mc.AR(0), Steps([-1, 1], [0, 0.5, 1])), (norm.cdf(-1) / 2, True, 0, 1)),
        (mc.Overlap(3, "coin"), (0.25, False, 0, 3)),
        (mc.AR([0.5, 0.2]), (0.25, None, None, None)),
        (mc.Values(mc.ARMA(ar=[0.5], ma=[0.2], variance=4)), (4, None, None, None)),
        (mc.Values(mc.AR(0.5), "variance"), (None, True, 0.5, None)),
        (Own(), (None, True, 0.3, None)),
    ],
)
def test_the_facts_have_their_closed_forms(process, wanted):
    assert facts_of(process) == pytest.approx(wanted)


@pytest.mark.parametrize("seed", range(5))
def test_a_chain_s_facts_agree_with_its_powers(seed):
    weights = np.random.default_rng(seed).random((4, 4)) ** 6 + 2 * np.eye(4)
    chain = Markov(weights / weights.sum(axis=1, keepdims=True))
    powers = [np.linalg.matrix_power(chain.transition, t) for t in range(1000)]
    distances = np.array([abs(power - powers[-1]).sum(axis=1).max() / 2 for power in powers])
    assert chain.mixing_time == np.argmax(distances <= 0.25)
    assert chain.eigenvalue == pytest.approx(sorted(abs(np.linalg.eigvals(powers[1])))[-2])
    assert not chain.reversible
    assert chain.eigenvalue < chain.spectral
    weights += weights.T
    assert Markov(weights / weights.sum(axis=1, keepdims=True)).reversible


def test_the_facts_of_coin_windows_are_those_of_their_chain():
    shift = np.zeros((8, 8))
    for window in range(8):
        shift[window, [2 * window % 8, 2 * window % 8 + 1]] = 0.5
    majority = mc.Regime(shift, [window.bit_count() > 1 for window in range(8)] * np.ones(8))
    assert facts_of(majority) == pytest.approx(facts_of(mc.Overlap(3, "coin")), abs=1e-4)


def test_they_cost_nothing_unless_asked_for_and_capture_no_option():
    process = mc.Regime([[0.9, 0.1], [0.2, 0.8]], [0, 1])
    result = mc.coverage(process, lambda n, variance=0.3, mixing_time=1: variance, n=5, reps=0)
    assert result.half_width.item() == 0.3
    assert not vars(process.chain).keys() & set(DEFERRED)
    asked = [lambda variance: variance, {"name": lambda variance: variance, "variance": 0.4}]
    result = mc.coverage(STICKY, asked, n=5, reps=0)
    assert result.half_width.values.ravel() == pytest.approx([3 / 16, 0.4])


def test_only_a_rate_of_mixing_makes_a_theorem_one_for_dependent_rows():
    theorem = mc.declare("theorem", "its own")
    bernstein = Bound(theorem(lambda delta, variance: delta))
    paulin = Bound(theorem(lambda delta, mixing_time: delta))
    assert (bernstein.independent, paulin.independent) == (True, False)
    facts = Facts.of(mc.Losses(STICKY), 10, 0.05).assuming({"gap": 9})
    assert bernstein.rule(facts).half_width == 0.05
    assert math.isclose(paulin.rule(facts).half_width, 0.05 - STICKY.beta(10))
    with pytest.raises(NotApplicableError, match="needs mixing_time"):
        Applied(paulin, Facts.of(mc.Losses(mc.AR(0.5)), 10, 0.05))
    with pytest.raises(mc.InputError, match="true or false"):
        facts.assuming({"reversible": "yes"})
