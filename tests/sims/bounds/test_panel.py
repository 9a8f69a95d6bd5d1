"""The interval for several series, against Student's t and in simulation."""

import math

import numpy as np
import pytest
from scipy import stats

import mixcover as mc
from mixcover.sims.bounds.evaluate import Range, summarised
from mixcover.sims.bounds.panel import Panel, panel_interval

REPS = 300
LEAST = 0.95 - 3 * math.sqrt(0.05 * 0.95 / REPS)


def drawn(rng, count=12, length=200, own=0.5, shocks=0.0, levels=0.0):
    noise = mc.AR(own).sample(length, count, rng).T
    return noise + shocks * mc.AR(0.5).sample(length, 1, rng).T + levels * rng.normal(size=count)


def parts_of(values):
    present = ~np.isnan(values)
    return Panel(*np.nonzero(present)).parts(summarised(values[present][None], None))


@pytest.mark.parametrize(
    ("design", "stuck", "control"),
    [({"shocks": 1}, 0, 0), ({"levels": 1}, 0, 1), ({"count": 4, "own": 0.8}, 3, 1)],
    ids=["common shocks", "lasting differences", "a stuck chain"],
)
def test_it_covers_where_one_way_clustering_does_not(design, stuck, control):
    rng, covered = np.random.default_rng(1), []
    for _ in range(REPS):
        values = drawn(rng, **design)
        values[:, 0] += stuck
        low, high = panel_interval(values, 0.05).ends
        one_way = stats.ttest_1samp(values.mean(axis=control), 0).pvalue
        covered.append((low <= 0 <= high, one_way > 0.05))
    ours, theirs = np.mean(covered, axis=0)
    assert ours > LEAST > 0.6 > theirs


def test_large_lasting_differences_give_students_interval_on_the_means_of_the_series():
    values = drawn(np.random.default_rng(1), count=5) + 1000 * np.arange(5)
    expected = stats.ttest_1samp(values.mean(axis=0), 0).confidence_interval(0.9)
    assert panel_interval(values, 0.1).ends == pytest.approx(tuple(expected), rel=1e-3)


def test_copies_of_one_series_are_worth_that_series():
    one = mc.AR(0.5).sample(300, 1, 1)[0]
    alone = mc.calibrate(one).intervals["auto"].ends
    assert panel_interval(np.tile(one, (5, 1)).T, 0.05).ends == pytest.approx(alone)


def test_a_series_that_starts_late_is_no_break_in_time():
    values = drawn(np.random.default_rng(1), count=4, own=0.0) + np.array([0, 0, 0, 50])
    values[:100, 3] = np.nan
    over_time = parts_of(values).over_time
    assert over_time.mean == pytest.approx(np.nanmean(values))
    assert over_time.sd < 1 < np.nanmean(values, axis=1).std()


def test_short_series_are_enough_only_if_they_are_many_and_move_apart():
    rng = np.random.default_rng(1)
    values = drawn(rng, count=40, length=40, own=0.95)
    assert parts_of(values).apart
    assert not parts_of(values[:, :4]).apart
    assert not parts_of(values + mc.AR(0.95).sample(40, 1, rng).T).apart


@pytest.mark.parametrize("length", [10, 20])
def test_a_slow_shock_that_hides_in_few_times_is_not_assumed_away(length):
    rng = np.random.default_rng(1)
    panels = [
        drawn(rng, 30, length, own=0.3) + 0.3 * mc.AR(0.9).sample(length, 1, rng).T
        for _ in range(60)
    ]
    hidden = [each for each in panels if not parts_of(each).shocks.found]
    by_spread = [stats.ttest_1samp(each.mean(axis=0), 0).pvalue < 0.05 for each in hidden]
    assert np.mean(by_spread) > 0.3
    assert not any(parts_of(each).apart for each in hidden)


def test_scale_and_range_change_nothing_else():
    values = np.abs(drawn(np.random.default_rng(1), count=2) * [1, 3])
    low, high = panel_interval(values, 0.05).ends
    assert panel_interval(1e-200 * values, 0.05).high / 1e-200 == pytest.approx(high)
    assert low < 0
    assert panel_interval(values, 0.05, Range(0, math.inf)).ends == (0, high)
    assert panel_interval(0 * values, 0.05, Range(0, 1)).ends == (0, 1)
