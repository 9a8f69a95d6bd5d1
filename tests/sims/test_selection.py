"""The mathematics of selection, against known truths."""

import math

import numpy as np
import pytest
from after_selection import DELTA, blocks, ends, paired_coverage, set_coverage
from scipy import stats

import mixcover as mc
from mixcover.sims import selection
from mixcover.sims.bounds.evaluate import Range


def least(reps):
    """Three standard errors under the nominal coverage."""
    return 1 - DELTA - 3 * math.sqrt(DELTA * (1 - DELTA) / reps)


def p_values(losses, horizon=0, seed=0):
    winner = selection.leaders(losses)[0]
    return selection.confidence_set(losses, winner, DELTA, horizon, 1, seed).p_values


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_the_order_of_a_sum_breaks_no_tie(scale):
    rng = np.random.default_rng(0)
    row = scale * rng.normal(size=5000)
    losses = np.array([row + scale * 1e-9, *(rng.permutation(row) for _ in range(20))])
    assert len(set(losses[1:].mean(axis=1))) > 1
    assert selection.leaders(losses).tolist() == list(range(1, 21))


@pytest.mark.parametrize("setting", ["0/1, windows of 10", "Squared, AR(0.7)"])
def test_paired_intervals_cover_after_selection_and_the_controls_do_not(setting):
    found, floor = paired_coverage(setting, 1000), least(900)
    assert found["test"] >= floor
    assert found["simultaneous"] >= floor
    assert found["plain in-sample"] < floor
    assert found["t on test"] < floor


@pytest.mark.parametrize("n", [100, 500, 2000])
@pytest.mark.parametrize(
    ("worse", "better"), [(0.002, 0.002), (0.01, 0), (0.01, 0.002), (0.03, 0.01)]
)
def test_sparse_differences_are_covered(n, worse, better):
    draws = stats.norm.cdf(mc.Overlap(3).sample(n, 500, np.random.default_rng(n)))
    first, second = 1.0 * (draws < worse), 1.0 * (draws > 1 - better)
    low, high = ends(selection.paired_intervals(first, second, DELTA, Range(0, 1), 3))
    assert np.mean((low <= worse - better) & (worse - better <= high)) >= least(500)


@pytest.mark.parametrize("shift", [0, 0.1, -1 / 3])
def test_a_constant_difference_gets_the_whole_range_despite_rounding(shift):
    base = np.random.default_rng(0).random(500)
    other = (base + 0.7 + shift - 0.7)[None]
    assert np.ptp(other - base) > 0
    assert np.ravel(
        ends(selection.paired_intervals(other, base, DELTA, Range(-1, 2), 1))
    ).tolist() == [
        -3,
        3,
    ]
    assert np.isinf(ends(selection.paired_intervals(other, base, DELTA, None, 1))).all()


def test_rows_too_few_for_the_horizon_get_the_whole_range():
    losses = np.random.default_rng(0).random((1, 100))
    assert np.ptp(ends(selection.risk_intervals(losses, DELTA, Range(0, 1), 1))) < 0.3
    assert np.ravel(ends(selection.risk_intervals(losses, DELTA, Range(0, 1), 20))).tolist() == [
        0,
        1,
    ]


def test_the_set_keeps_equal_candidates_where_ignoring_dependence_does_not(monkeypatch):
    monkeypatch.setattr(selection, "RESAMPLES", 100)
    assert set_coverage("0/1, AR(0.9)", 200, 4) >= least(200)
    rng = np.random.default_rng(0)
    shuffled = (rng.permutation(early, axis=1) for early, _ in blocks("0/1, AR(0.9)", 4, 30, rng))
    assert np.mean([p_values(losses).min() >= DELTA for losses in shuffled]) < least(30)


def test_two_candidates_get_the_p_value_of_a_t_test_on_batch_means():
    rng = np.random.default_rng(3)
    losses = rng.normal(size=(2, 4096))
    losses[1] += losses[0].mean() - losses[1].mean() + 0.04
    wanted = stats.ttest_rel(*losses.reshape(2, 64, 64).mean(axis=2)).pvalue
    error = math.sqrt(wanted * (1 - wanted) / selection.RESAMPLES)
    assert p_values(losses).tolist() == pytest.approx([1, wanted], abs=3 * error)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("others", [3, 60])
def test_copies_shifts_and_averages_upset_neither_statistic(others):
    rng = np.random.default_rng(1)
    best = rng.random(900)
    worse = best + 0.3 + 0.1 * rng.normal(size=(others, 900))
    losses = np.array([best, best, best + 0.1, rng.permutation(best), *worse, worse.mean(axis=0)])
    found = p_values(losses)
    assert found[0] == found[1]
    assert found.min() == 1 / (selection.RESAMPLES + 1)
    assert np.flatnonzero(found >= DELTA).tolist() == [0, 1, 3]
    assert np.array_equal(found, p_values(losses))
    assert np.array_equal(found, p_values(losses * 2.0**-200))


@pytest.mark.parametrize(("n", "horizon"), [(2, 0), (3, 0), (24, 0), (400, 50)])
def test_too_few_rows_exclude_nobody(n, horizon):
    losses = np.random.default_rng(0).random((3, n)) + np.arange(3)[:, None]
    assert p_values(losses, horizon).tolist() == [1, 1, 1]


def test_batches_outlast_the_horizon_and_the_memory():
    def batches(phi, horizon):
        losses = mc.AR(phi).sample(5000, 2, np.random.default_rng(0))
        return selection.confidence_set(losses, 0, DELTA, horizon, 1, 0).batches

    assert batches(0.0, 0) == selection.MOST_BATCHES
    assert batches(0.0, 100) == 25
    assert 5000 / batches(0.95, 0) > 3 * 39  # tau is 39
