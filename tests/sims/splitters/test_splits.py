"""The nested split and the folds, against label overlap by brute force and against peers."""

import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GridSearchCV, KFold, TimeSeriesSplit, cross_val_score
from sklearn.neighbors import KNeighborsRegressor

from mixcover import (
    CombinatorialPurgedKFold,
    InputError,
    NestedSplit,
    PurgedKFold,
    WalkForward,
    nested_split,
)

DATES = pd.bdate_range("2021-01-04", periods=100)


def times(rows, reach):
    return {row + step for row in rows for step in range(reach + 1)}


def listed(splits):
    return [(list(train), list(np.hstack(test))) for train, test in splits]


def test_labels_that_reach_the_test_rows_are_purged():
    for splitter in (PurgedKFold(2, horizon=2), WalkForward(1, horizon=2)):
        assert listed(splitter.split(range(10)))[-1] == ([0, 1, 2], [5, 6, 7, 8, 9])


@given(
    st.integers(6, 60), st.integers(3, 6), st.integers(1, 2), st.integers(0, 4), st.integers(0, 3)
)
def test_purging_keeps_exactly_the_rows_that_share_no_time(n, folds, tested, horizon, embargo):
    pieces = [list(test) for _, test in KFold(folds).split(range(n))]
    expected = []
    for chosen in combinations(pieces, tested):
        test = [row for piece in chosen for row in piece]
        barred = times(test, horizon + embargo)
        expected.append(([row for row in range(n) if not times([row], horizon) & barred], test))
    splitters = [CombinatorialPurgedKFold(folds, tested, horizon=horizon, embargo=embargo)]
    if tested == 1:
        splitters.append(PurgedKFold(folds, horizon=horizon, embargo=embargo))
    for splitter in splitters:
        assert splitter.get_n_splits() == len(expected)
        if all(train for train, _ in expected):
            assert listed(splitter.split(range(n))) == expected
        else:
            with pytest.raises(InputError, match="to train on"):
                list(splitter.split(range(n)))


def test_combinatorial_folds_and_paths_match_skfolio():
    from skfolio.model_selection import CombinatorialPurgedCV

    ours = CombinatorialPurgedKFold(6, 2, horizon=3, embargo=2)
    theirs = CombinatorialPurgedCV(6, 2, purged_size=3, embargo_size=2)
    X = np.zeros((120, 1))
    assert listed(ours.split(X)) == listed(theirs.split(X))
    np.testing.assert_array_equal(ours.paths(), theirs.recombined_paths.T)


@given(st.integers(60, 99), st.integers(2, 5), st.integers(0, 5), st.none() | st.integers(1, 9))
def test_walk_forward_matches_scikit_learn(n, splits, horizon, size):
    ours = WalkForward(splits, horizon=horizon, test_size=size, max_train_size=size)
    theirs = TimeSeriesSplit(splits, gap=horizon, test_size=size, max_train_size=size)
    assert listed(ours.split(range(n))) == listed(theirs.split(range(n)))


def test_purging_removes_the_skill_that_shuffling_invents():
    """Labels are sums of future noise, so no true R^2 is positive."""
    y = np.convolve(np.random.default_rng(1).normal(size=620), np.ones(21), "valid")
    X, model = np.arange(600.0)[:, None], KNeighborsRegressor(1)
    assert cross_val_score(model, X, y, cv=KFold(5, shuffle=True, random_state=0)).mean() > 0.5
    for kind in (PurgedKFold, CombinatorialPurgedKFold, WalkForward):
        cv = kind(horizon=20)
        scores = cross_val_score(model, X, y, cv=cv)
        assert len(scores) == cv.get_n_splits()
        assert scores.mean() < 0
        search = GridSearchCV(model, {"n_neighbors": [1]}, cv=cv).fit(X, y)
        assert search.best_score_ == pytest.approx(scores.mean())


@given(st.integers(60, 200), st.integers(0, 9), st.integers(2, 20), st.integers(2, 20))
def test_nested_blocks_share_no_time_and_waste_no_row(n, horizon, tune, evaluate):
    split = nested_split(n, horizon=horizon, tune=tune, evaluate=evaluate)
    assert (len(split.tune), len(split.evaluate), split.gap) == (tune, evaluate, horizon)
    used = [time for rows in split.blocks.values() for time in sorted(times(rows, horizon))]
    assert used == list(range(n + horizon))


@pytest.mark.parametrize("dates", [DATES, DATES.values, DATES.tz_localize("UTC"), DATES.date])
def test_split_by_dates_and_its_record(dates):
    split = nested_split(dates, horizon=2, tune="2021-02-27", evaluate=0.1, gap=5)
    assert split.sizes == {"train": 35, "tune": 45, "evaluate": 10}
    record = json.loads(json.dumps(split.to_dict()))
    assert record["tune"] == {
        "start": 40,
        "stop": 85,
        "size": 45,
        "dates": ["2021-03-01", "2021-04-30"],
    }
    assert NestedSplit.from_dict(record) == split


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: nested_split(100, horizon=2, tune=0), "risk is undefined"),
        (lambda: nested_split(100, horizon=2, tune=1), "uncertainty cannot be learned"),
        (lambda: nested_split(100, horizon=40), "left to train on"),
        (lambda: nested_split(100, horizon=2, gap=1), "at least 2"),
        (lambda: nested_split(100, horizon=2, tune="2021-01-01"), "give the rows' dates"),
        (lambda: nested_split([1, 2, 3], horizon=0), "must be dates"),
        (lambda: nested_split(DATES[::-1], horizon=2), "must rise"),
        (lambda: nested_split(DATES, horizon=2, tune="1/2/2021"), "tune must be dates"),
        (lambda: nested_split(DATES, horizon=2, tune="2021-04", evaluate="2021-03"), "before tune"),
        (lambda: NestedSplit(range(4), range(5, 9), range(11, 15), 2), "reach row 5"),
        (lambda: NestedSplit(range(4), range(11, 15), range(5, 9), 0), "evaluate block starts"),
        (lambda: NestedSplit.from_dict({}), "not a split"),
        (lambda: PurgedKFold(1, horizon=0), "n_splits"),
        (lambda: CombinatorialPurgedKFold(4, 4, horizon=0), "n_test_folds"),
        (lambda: CombinatorialPurgedKFold(40, 20, horizon=0), "fewer folds"),
        (lambda: list(PurgedKFold(horizon=0).split(range(3))), "cannot fill"),
        (lambda: list(PurgedKFold(horizon=0).split(100)), "rows to split"),
        (lambda: list(WalkForward(horizon=5).split(range(12))), "to train on"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(InputError, match=message):
        make()


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/New_York"])
def test_a_first_date_is_read_in_the_zone_of_the_rows(zone):
    hours = pd.date_range("2021-01-04", periods=200, freq="h", tz=zone)
    for rows in (hours, pd.Series(hours)):
        split = nested_split(
            rows, horizon=2, tune="2021-01-08", evaluate=hours[150].tz_convert("UTC")
        )
        assert (split.tune.start, split.evaluate.start) == (96, 150)
