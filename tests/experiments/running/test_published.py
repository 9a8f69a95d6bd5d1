"""The shipped studies reproduce the published figures of docs/findings/published.md."""

import numpy as np
from scipy import stats

from mixcover.experiments.running.runner import run_study
from mixcover.experiments.study.config import read_study
from mixcover.sims.bounds.fixed_b import fixed_b_critical

SQUARED_CRITICAL_VALUES = {
    0.05: [3.975, 4.933, 6.395, 12.03, 20.35],
    0.01: [7.051, 9.292, 12.63, 25.76, 43.40],
}


def test_harvey_leybourne_and_newbold():
    """Their own simulation error is allowed for as that of 10,000 replicates."""
    theirs = np.array([[16.7, 36.9, 8.4, 18.1], [10.3, 11.7, 9.9, 10.7]]) / 100
    ours = 1 - run_study(read_study("diebold-mariano", reps=50_000)).coverage.squeeze().values
    error = 3 * np.sqrt(theirs * (1 - theirs) * (1 / 10_000 + 1 / 50_000))
    assert (abs(ours - theirs) < error).all()
    assert (abs(ours[0, 2:] - theirs[0, :2]) > error[0, :2]).all()


def test_kurtz_garcia_and_flegal():
    """A quantile of 50,000 replicates is the true one of a level within binomial error."""
    b = np.array([0.02, 0.1, 0.2, 0.5, 0.9])
    for delta, theirs in SQUARED_CRITICAL_VALUES.items():
        error = 3 * np.sqrt(delta / 50_000)
        assert (fixed_b_critical("bartlett", b, delta + error) ** 2 < theirs).all()
        assert (theirs < fixed_b_critical("bartlett", b, delta - error) ** 2).all()


def test_brown_cai_and_dasgupta():
    result = run_study(read_study("proportion", reps=20_000)).sel(bound="wald", n=10)
    exact = stats.binom.pmf(range(3, 8), 10, 0.5).sum()
    assert round(exact, 3) == 0.891
    assert abs(result.coverage[0].item() - exact) < 4 * np.sqrt(exact * (1 - exact) / 20_000)
