import matplotlib.pyplot as plt
import pandas as pd
import pytest
from matplotlib.dates import date2num
from sklearn.model_selection import KFold

from mixcover import InputError, PurgedKFold, nested_split, plot_split

DATES = pd.date_range("2021-01-01", periods=100)


def bars(ax, part):
    plt.close(ax.figure)
    drawn = [each for each in ax.collections if each.get_label() == f"_{part}"]
    return [tuple(path.get_extents().intervalx) for each in drawn for path in each.get_paths()]


def test_bars_cover_the_rows_of_each_fold():
    ax = plot_split(PurgedKFold(2, horizon=2, embargo=1), 10)
    assert bars(ax, "train") == [(8, 10), (0, 3)]
    assert bars(ax, "test") == [(0, 5), (5, 10)]
    assert bars(ax, "left out") == [(5, 8), (3, 5)]


def test_a_dated_split_is_drawn_on_its_dates():
    ax = plot_split(nested_split(DATES, horizon=5))
    assert bars(ax, "tune") == [pytest.approx(date2num(DATES[[55, 75]]), abs=0.02)]


def test_any_splitter_is_drawn_on_the_given_axes():
    ax = plt.subplots()[1]
    assert plot_split(KFold(2), DATES, ax=ax) is ax
    assert bars(ax, "test")[0] == tuple(date2num(DATES[[0, 50]]))


def test_refusals():
    with pytest.raises(InputError, match="a splitter and its rows"):
        plot_split(KFold(2))
    with pytest.raises(InputError, match="at most 60"):
        plot_split(KFold(61), 100)
