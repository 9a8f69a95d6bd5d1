"""Splits by date, against the splits of one row for each date."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xarray as xr
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_score
from sklearn.neighbors import KNeighborsRegressor

from mixcover import (
    CombinatorialPurgedKFold,
    InputError,
    NestedSplit,
    PurgedKFold,
    WalkForward,
    nested_split,
    plot_split,
)

RNG = np.random.default_rng(0)
DATES = pd.bdate_range("2021-01-04", periods=60)
DAY = RNG.permutation(np.repeat(np.arange(60), RNG.integers(1, 5, 60)))  # ragged and shuffled
WHEN, X = DATES[DAY], np.zeros((len(DAY), 1))
FRAME = pd.DataFrame({"ticker": "A", "when": WHEN, "x": 0.0})
SPELLINGS = {
    "index": (pd.DataFrame(X, WHEN),),
    "periods": (pd.Series(0, WHEN.to_period("D")),),
    "two levels": (FRAME.set_index(["ticker", "when"]),),
    "column": (FRAME,),
    "text": (FRAME.astype({"when": str}),),
    "categories": (FRAME.astype({"when": "category"}),),
    "yyyymmdd": (pd.DataFrame({"date": WHEN.strftime("%Y%m%d").astype(int)}),),
    "named among several": (FRAME.assign(date=WHEN, when=DATES[0]),),
    "arrow": (pa.Table.from_pandas(FRAME),),
    "xarray": (xr.DataArray(X, {"time": ("row", WHEN)}, ("row", "feature")),),
    "dates alone": (WHEN.to_numpy(),),
    "y": (X, pd.Series(0, WHEN)),
    "groups": (X, None, WHEN),
    "groups in a zone": (X, None, pd.Series(WHEN.tz_localize("Asia/Tokyo"))),
    "groups as a list": (X, None, list(WHEN.date)),
    "groups before the index": (pd.DataFrame(X, WHEN[::-1]), None, pd.Series(WHEN, WHEN[::-1])),
    "tickers as groups": (FRAME, None, FRAME.ticker),
}


def assert_by_day(splits, day, oracle):
    for got, wanted in zip(splits, oracle.split(range(60)), strict=True):
        for rows, days in zip(got, wanted, strict=True):
            np.testing.assert_array_equal(rows, np.flatnonzero(np.isin(day, days)))


@pytest.mark.parametrize("given", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_of_dates_splits_by_date(given):
    ours = WalkForward(3, horizon=4, max_train_size=20)
    assert_by_day(ours.split(*given), DAY, TimeSeriesSplit(3, gap=4, max_train_size=20))
    for purged in (PurgedKFold(horizon=2, embargo=1), CombinatorialPurgedKFold(horizon=2)):
        assert_by_day(purged.split(*given), DAY, purged)


def test_newest_first_and_period_numbers():
    ours, oracle = WalkForward(horizon=2), TimeSeriesSplit(gap=2)
    assert_by_day(ours.split(pd.Series(0, DATES[::-1])), np.arange(60)[::-1], oracle)
    assert_by_day(ours.split(X, groups=np.sort(DAY)), np.sort(DAY), oracle)


def test_a_common_shock_is_not_learned_from_the_same_date():
    day = np.tile(np.arange(60), 3)
    features, shock = day[:, None], RNG.normal(size=60)[day]
    model = KNeighborsRegressor(1)
    assert cross_val_score(model, features, shock, cv=KFold(3)).min() == 1
    for cv in (PurgedKFold(3, horizon=0), WalkForward(3, horizon=0)):
        assert cross_val_score(model, features, shock, cv=cv, groups=DATES[day]).max() <= 0
        assert cross_val_score(model, pd.DataFrame(features, DATES[day]), shock, cv=cv).max() <= 0


def test_a_nested_split_of_a_panel_counts_dates():
    frame, day = FRAME.sort_values("when"), np.sort(DAY)
    plain = nested_split(DATES, horizon=3, tune=10, evaluate="2021-03-15")
    for rows in (frame, frame.when, frame.set_index(["when", "ticker"]).index):
        split = nested_split(rows, horizon=3, tune=10, evaluate="2021-03-15")
        for name, days in plain.blocks.items():
            assert list(split.blocks[name]) == np.flatnonzero(np.isin(day, days)).tolist()
        assert (split.gap, split.dates) == (3, plain.dates)
        assert NestedSplit.from_dict(json.loads(json.dumps(split.to_dict()))) == split


def test_a_panel_is_drawn_as_its_dates():
    drawn = [plot_split(PurgedKFold(horizon=3), rows).collections for rows in (FRAME, DATES)]
    panel, plain = ([p.vertices for bars in each for p in bars.get_paths()] for each in drawn)
    np.testing.assert_array_equal(panel, plain)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ((FRAME.assign(listed=DATES[0]),), "several dates: 'when', 'listed'"),
        ((FRAME.assign(when=FRAME.when.shift()),), "no date at row 0"),
        ((FRAME[["x"]].assign(date="1/2/2021"),), "must be dates like"),
        ((X, None, FRAME.ticker), "neither dates nor period numbers"),
        ((X, None, DAY), "neither dates nor period numbers"),
        ((X, None, DATES), "one date for each"),
    ],
)
def test_unclear_dates_are_refused(given, message):
    with pytest.raises(InputError, match=message):
        next(WalkForward(horizon=0).split(*given))


@pytest.mark.parametrize(
    ("name", "indexed"), [("trade_date", False), ("date_id", False), ("year", True), ("time", True)]
)
def test_numbered_times_keep_a_panel_apart(name, indexed):
    times = np.tile(np.arange(2001, 2011), 3)
    panel = pd.DataFrame({"firm": np.repeat([*"abc"], 10), name: times, "month": range(30)})
    panel = panel.set_index(["firm", name]) if indexed else panel
    train, test = next(WalkForward(1, horizon=2).split(panel))
    assert ({*times[train]}, {*times[test]}) == ({2001, 2002, 2003}, {*range(2006, 2011)})


@pytest.mark.parametrize("day", ["01/02/2024", "1.2.24", "2024/02/30"])
def test_text_that_is_no_iso_date_is_not_passed_over(day):
    with pytest.raises(InputError, match=f"{day}.*to_datetime"):
        next(WalkForward(1, horizon=0).split(pd.DataFrame({"Day": [day] * 6, "x": range(6)})))


def test_numbers_with_the_year_last_are_not_ordered_as_numbers():
    days = pd.date_range("2019-11-01", periods=200)
    frames = [
        pd.DataFrame({"date": days.strftime(form).astype(int)}) for form in ("%Y%m%d", "%m%d%Y")
    ]
    assert len(list(PurgedKFold(2, horizon=1).split(frames[0]))) == 2
    with pytest.raises(InputError, match="year last"):
        list(PurgedKFold(2, horizon=1).split(frames[1]))
