"""A user's range, and the checks on a series."""

import math

import numpy as np
import pandas as pd
import pytest

import mixcover as mc
from mixcover.experiments.reading import read_table
from mixcover.experiments.series.problems import find_problems
from mixcover.experiments.series.series import Series, checked_range
from mixcover.sims.summary import Summary


def test_a_half_open_range_clips_intervals_and_allows_no_theorem():
    values = np.random.default_rng(1).exponential(size=40)
    free = mc.calibrate(values, delta=1e-9).intervals
    result = mc.calibrate(values, delta=1e-9, range=(0, math.inf), window=1)
    assert free["normal"].low < 0
    assert result.intervals["normal"].ends == (0, free["normal"].high)
    assert {each.standing for each in result.intervals.values()} == {"asymptotic"}
    with pytest.raises(mc.InputError, match="outside the declared range -inf to 0"):
        mc.calibrate(values, range=(-math.inf, 0))


def kinds(result):
    return [problem.kind for problem in result.problems]


def noise(n):
    return np.random.default_rng(1).normal(size=n)


@pytest.mark.parametrize("once", [noise(200), 1.0 * (noise(200) > 1.5)], ids=["normal", "rare"])
def test_a_series_copied_five_times_is_said_to_repeat(once):
    result = mc.calibrate(np.tile(once, 5), window=1)
    assert (kinds(result), result.recommended.low) == (["repeats"], None)
    assert "the 800 rows from row 201 on equal those 200 rows earlier" in result.problems[0].message


def test_chance_is_not_taken_for_a_copy_or_a_stray_row():
    rng = np.random.default_rng(1)
    for n, rate in [(40, 0.5), (250, 0.01), (250, 0.05), (2000, 0.005)] * 100:
        table = read_table(rng.random(n) < rate)
        found = find_problems(Series(table, Summary(table.values.T.copy()), None))
        assert not {"repeats", "outlier"} & {problem.kind for problem in found}


def test_stray_rows_are_named():
    values = noise(500)
    values[0] = 1000
    result = mc.calibrate(values)
    assert (kinds(result), result.recommended.low) == (["outlier"], None)
    assert "row 1 (1000)," in result.problems[0].message
    values[1] = 400
    assert "row 1 (1000)" in mc.calibrate(values).problems[0].message


def test_a_horizon_may_be_a_time_and_uneven_rows_are_remarked():
    even = pd.Series(0.0, pd.bdate_range("2024-01-01", periods=60))
    spans = ["7D", "3D", "1h", pd.Timedelta(days=14), "4"]
    assert [mc.calibrate(even, horizon=span).facts.horizon for span in spans] == [5, 3, 1, 10, 4]
    assert not any("apart. Memory" in remark for remark in mc.calibrate(even).remarks)
    uneven = mc.calibrate(even.drop(even.index[10:30]))
    assert any("from 1 day to 31 days apart" in remark for remark in uneven.remarks)


def test_tiny_negative_values_are_not_taken_for_rounding():
    table = read_table(1e-14 * noise(50))
    assert checked_range([table], None) is None
    assert checked_range([read_table([1, 0.3 - 0.1 - 0.2])], None)[:3] == (0, 1, False)


@pytest.mark.parametrize("command", [mc.calibrate, mc.monitor])
def test_series_without_labels_are_not_pooled_if_they_differ(command):
    rng, dates = np.random.default_rng(3), pd.date_range("2024-01-01", periods=100).repeat(10)
    rows = rng.normal(size=(100, 10))
    assert command(pd.Series(rows.ravel(), dates)).n == 1000
    with pytest.raises(mc.InputError, match="may stack several series"):
        command(pd.Series((rows + 0.3 * rng.normal(size=10)).ravel(), dates))
