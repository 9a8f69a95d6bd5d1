"""How ``select`` counts the horizon and the gap: in dates, steps, cutoffs or a span of time."""

import json

import numpy as np
import pandas as pd
import pytest
from commands import mixcover

import mixcover as mc

DAYS = pd.date_range("2020-01-01", periods=300, name="date")


def losses(index):
    draws = np.random.default_rng(0).random((len(index), 2)) < [0.5, 0.25]
    return pd.DataFrame(1.0 * draws, index, ["old", "new"])


@pytest.fixture
def panel():
    return losses(pd.MultiIndex.from_product([DAYS, [*"ABCDEF"]], names=["date", "ticker"]))


def test_the_gap_of_a_panel_counts_dates(panel):
    split = mc.nested_split(panel, horizon=3)
    tune, later = panel.iloc[split.tune], panel.iloc[split.evaluate]
    found = mc.select(tune, "old", test=later, split=split, by="ticker", gap=3, window=8).found
    assert (found.gap, found.test.gap, found.test.purged) == (3, 7, 4)
    assert found.test.rows == len(later) - 4 * 6


def test_the_split_of_a_panel_needs_its_series_or_their_means(panel):
    split = mc.nested_split(panel, horizon=3)
    tune = panel.iloc[split.tune]
    for pooled in (tune.droplevel("ticker"), tune.to_numpy()):
        with pytest.raises(mc.InputError, match="rows that share dates"):
            mc.select(pd.DataFrame(pooled, columns=tune.columns), "old", split=split)
    found = mc.select(tune.groupby("date").mean(), "old", split=split).found
    assert (found.selection.rows, found.gap) == (60, 3)


def test_a_panel_that_lost_its_labels_is_not_pooled(panel):
    with pytest.raises(mc.InputError, match="1,800 rows for 300 times"):
        mc.select(panel.droplevel("ticker"), "old")
    assert mc.select(losses(DAYS.insert(0, DAYS[0])), "old").found.selection.rows == 301


def test_a_split_does_not_count_cutoffs():
    frame = losses(DAYS).assign(ds=DAYS, cutoff=DAYS[::5].repeat(5) - pd.Timedelta(days=1))
    split = mc.nested_split(300, horizon=5)
    with pytest.raises(mc.InputError, match="cutoff by cutoff"):
        mc.select(frame.reset_index(drop=True).iloc[split.tune], "old", split=split)


def test_a_horizon_may_be_a_time(panel, tmp_path):
    assert mc.select(panel, "old", by="ticker", horizon="5D").found.horizon == 5
    twice_daily = losses(pd.date_range(DAYS[-1], periods=301, freq="12h")[1:])
    found = mc.select(losses(DAYS), "old", test=twice_daily, horizon=pd.Timedelta(days=5)).found
    assert (found.horizon, found.test.purged) == (10, 10)
    with pytest.raises(mc.InputError, match="has no dates"):
        mc.select(losses(range(300)), "old", horizon="5D")
    twice_daily.to_csv(path := tmp_path / "losses.csv")
    for given, rows in (("5D", 10), ("5", 5), ("0", 0)):
        done = mixcover("select", str(path), "--baseline", "old", "--horizon", given, "--json")
        assert json.loads(done.out)["horizon"] == rows


@pytest.mark.parametrize(("first", "purged"), [(300, 5), (302, 3), (400, 0), (0, 0)])
def test_steps_that_count_on_show_the_gap(first, purged):
    rows = losses(range(600)).assign(step=np.r_[0:300, first : first + 300])
    test = mc.select(rows[:300], "old", test=rows[300:], horizon=5).found.test
    assert (test.gap, test.purged, test.rows) == (5, purged, 300 - purged)


def test_a_test_block_of_earlier_steps_is_refused():
    rows = losses(range(600)).assign(step=range(600))
    with pytest.raises(mc.InputError, match="precedes"):
        mc.select(rows[300:], "old", test=rows[:300])
    rows.loc[:249, "new"] = np.nan
    restarted = losses(range(600, 1400))[600:].assign(step=range(200))
    assert mc.select(rows, "old", test=restarted).found.test.rows == 200
