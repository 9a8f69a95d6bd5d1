"""The asymptotic sequence, against the known means of simulated processes."""

import numpy as np
import pytest
from scipy import stats

import mixcover as mc
from mixcover.sims.bounds.anytime_auto import anytime_auto
from mixcover.sims.bounds.evaluate import Applied
from mixcover.sims.bounds.facts import Facts
from mixcover.sims.bounds.protocol import Bound
from mixcover.sims.summary import Summary

REPS = 400
MOST_MISSES = stats.binom.isf(1e-3, REPS, 0.05)


@pytest.mark.parametrize(
    "process",
    [
        mc.Regime([[0.98, 0.02], [0.02, 0.98]], loss_rates=[0.25, 0.75]),
        mc.Values(mc.AR(0.9)),
        mc.Losses(mc.Overlap(10), mc.Above(2)),
        mc.Values(mc.GARCH(0.08, 0.9)),
    ],
    ids=str,
)
def test_it_seldom_ever_misses(process):
    result = mc.coverage(process, "anytime-auto", n=2000, looks="all", reps=REPS, seed=1)
    assert result.misses.item() <= MOST_MISSES
    assert result.vacuous.item() < REPS / 2


def test_squared_errors_that_start_in_a_calm_spell_seldom_mislead_it():
    rng, reps, n = np.random.default_rng(1), 1000, 400
    squares = np.exp(mc.AR(0.98).sample(n, reps, rng)) * rng.chisquare(1, (reps, n))
    _, high = Applied(Bound(anytime_auto), Facts(n, 0.05, planned=1000)).band(Summary(squares))
    assert (high < np.exp(0.5)).any(axis=1).sum() <= stats.binom.isf(1e-3, reps, 0.05)


def test_auto_itself_fails_when_watched():
    looks = np.geomspace(50, 2000, 25).astype(int).tolist()
    result = mc.coverage(mc.Values(mc.AR(0.0)), "auto", n=2000, looks=looks, reps=REPS, seed=1)
    assert result.misses.item() > MOST_MISSES


def test_it_is_near_the_normal_mixture_with_the_true_variance():
    n, level = 5000, 2 * np.log(20)
    rho = n / (level + np.log(1 + level))
    known = np.sqrt(3 * (n + rho) * (np.log(1 + n / rho) + level)) / n  # tau is 3
    low, high = anytime_auto(Summary(mc.AR(0.5).sample(n, 100, 1)), n, 0.05, planned=n)
    assert 1 < np.median(high - low) / 2 / known < 1.3
