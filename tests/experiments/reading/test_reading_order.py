"""Time order, and tables that stack several series."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from mixcover import InputError, StackedError, read_table

RNG = np.random.default_rng(0)
WIDE = RNG.normal(size=(40, 3))
DAYS = pd.bdate_range("2021-01-04", periods=120)
LABELS = {"text": ["a", "b", "c"], "integer": [101, 102, 103]}
CLOCKS = {"date": DAYS[:40], "step": 10 * np.arange(40), "none": None}


def stacked(labels, clock, layout="interleaved"):
    frame = pd.DataFrame({"unit": np.tile(labels, 40), "loss": WIDE[:, : len(labels)].ravel()})
    if CLOCKS[clock] is not None:
        frame[clock] = np.repeat(CLOCKS[clock], len(labels))
    if layout == "blocks":
        frame = frame.sort_values("unit", kind="stable")
    elif layout == "shuffled":
        frame = frame.sample(frac=1, random_state=0)
    return frame.reset_index(drop=True)


@pytest.mark.parametrize("labels", [*LABELS.values(), [0, 1]], ids=str)
@pytest.mark.parametrize(
    ("clock", "layout"),
    [(clock, layout) for clock in CLOCKS for layout in ("interleaved", "blocks")]
    + [("date", "shuffled"), ("step", "shuffled")],
)
def test_stacked_series_are_refused_and_then_told_apart(tmp_path, labels, clock, layout):
    frame = stacked(labels, clock, layout)
    frame.to_csv(tmp_path / "long.csv", index=False)
    for source in (frame, tmp_path / "long.csv"):
        with pytest.raises(StackedError, match="Add --by unit") as caught:
            read_table(source)
        assert caught.value.columns == ("unit",)
        wide = read_table(source, by="unit").wide("loss")
        order = [wide.position(str(label)) for label in labels]
        np.testing.assert_array_equal(wide.values[:, order], WIDE[:, : len(labels)])
        np.testing.assert_array_equal(wide.times, range(40) if clock == "none" else CLOCKS[clock])


@pytest.mark.parametrize("clock", [{"date": DAYS}, {"step": range(120)}, {}], ids=list)
@pytest.mark.parametrize(
    "extra",
    [
        {"weekday": DAYS.day_name()},
        {"weekday": DAYS.day_of_week},
        {"fold": np.repeat(range(4), 30)},
        {"state": np.repeat(["calm", "wild", "calm"], 40)},
        {"flag": RNG.integers(2, size=120)},
        {"after": np.arange(120) > 100},
        {"trades": RNG.poisson(3, 120)},
    ],
    ids=lambda extra: next(iter(extra)),
)
def test_an_incidental_label_leaves_one_series(clock, extra):
    table = read_table({**clock, **extra, "loss": WIDE.ravel()})
    np.testing.assert_array_equal(table.column("loss").values[:, 0], WIDE.ravel())


@pytest.mark.parametrize(
    "extra", [{"hour": [9, 10, 11] * 40}, {"size": RNG.integers(50, size=120)}]
)
def test_several_rows_a_day_can_be_one_series(extra):
    assert len(read_table({"date": DAYS[:40].repeat(3), **extra, "x": WIDE.ravel()}).values) == 120


def test_two_labels_and_ragged_series():
    shops = [stacked(LABELS["integer"], "date")[6 * k :].assign(shop=s) for k, s in enumerate("xy")]
    frame = pd.concat(shops, ignore_index=True)
    frame.loc[3, "loss"] = np.nan
    for by in (None, "shop"):
        with pytest.raises(StackedError) as caught:
            read_table(frame, by=by)
        assert caught.value.columns == ("shop", "unit")
    table = read_table(frame, by=["shop", "UNIT"]).column()
    assert (table.dropped, len(table.groups), len(table.times)) == (1, 233, 233)
    np.testing.assert_array_equal(table.times[table.groups == "x / 101"], DAYS[:40].delete(1))
    wide = table.wide()
    assert np.argwhere(np.isnan(wide.values[:, :4])).tolist() == [[0, 3], [1, 0], [1, 3]]
    assert wide.complete().dropped == 3


def test_logged_metrics_are_aligned_on_their_steps():
    frame = stacked(LABELS["text"], "step").assign(timestamp=1704067200000 + 7 * np.arange(120))
    with pytest.raises(StackedError):
        read_table(frame)
    np.testing.assert_array_equal(read_table(frame, by="unit").wide().values, WIDE)


@pytest.mark.parametrize("labels", LABELS.values(), ids=LABELS)
def test_series_whose_times_interlock_without_repeating(labels):
    frame = stacked(labels, "none").assign(date=DAYS)
    with pytest.raises(StackedError):
        read_table(frame.sort_values(["unit", "date"], ignore_index=True))
    with pytest.raises(StackedError):
        read_table(frame.rename(columns={"unit": "sensor_id"}))


def test_a_row_number_does_not_hide_a_stack(tmp_path):
    stacked(LABELS["text"], "step").rename_axis("row").to_csv(path := tmp_path / "long.csv")
    with pytest.raises(StackedError):
        read_table(path)
    np.testing.assert_array_equal(read_table(path, by="unit").wide().values, WIDE)


def test_time_is_a_value_unless_it_rises():
    assert read_table({"time": RNG.integers(99, size=40), "x": WIDE[:, 0]}).columns == ("time", "x")
    assert read_table({"time": np.arange(40) / 4, "x": WIDE[:, 0]}).columns == ("x",)


def test_chains_and_draws():
    mu = xr.DataArray(WIDE.T, dims=("chain", "draw"), name="mu")
    both = xr.Dataset({"mu": mu, "theta": xr.concat([mu, 2 * mu], "school")})
    for data, column, factor in ((mu, None, 1), (mu.T, "mu", 1), (both, "theta 1", 2)):
        with pytest.raises(StackedError, match="--by chain"):
            read_table(data)
        np.testing.assert_array_equal(
            read_table(data, by="chain").wide(column).values, factor * WIDE
        )
    np.testing.assert_array_equal(read_table(mu[:1]).values, WIDE[:, :1])


@pytest.mark.parametrize(
    "clock",
    [
        {"step": np.arange(120)},
        {"Epoch": np.arange(120)},
        {"epoch": np.arange(120) // 10, "step": np.arange(120) % 10},
        {"": pd.period_range("1990-01", periods=120, freq="M").strftime("%Y%m").astype(int)},
    ],
)
def test_a_counter_orders_the_rows_and_is_no_value(clock):
    frame = pd.DataFrame({**clock, "loss": WIDE.ravel()}).sample(frac=1, random_state=0)
    table = read_table(frame.reset_index(drop=True))
    assert (table.columns, table.order) == (("loss",), "sorted")
    np.testing.assert_array_equal(table.values[:, 0], WIDE.ravel())


@pytest.mark.parametrize("times", [DAYS.to_numpy(), np.arange(120)], ids=["dates", "integers"])
def test_cross_validation_frames_are_ordered_by_cutoff(times):
    cutoff = np.repeat(np.arange(40), 3)
    ahead = cutoff + np.tile([1, 2, 3], 40)
    frame = pd.DataFrame({"unique_id": 1, "ds": times[ahead], "cutoff": times[cutoff]})
    frame["y"] = WIDE.ravel()
    table = read_table(frame.sample(frac=1, random_state=0).reset_index(drop=True))
    assert table.columns == ("y",)
    np.testing.assert_array_equal(table.values[:, 0], WIDE.ravel())
    np.testing.assert_array_equal(table.cutoffs, times[cutoff])
    np.testing.assert_array_equal(table.times, times[ahead])
    panel = pd.concat([frame, frame.assign(unique_id=2)], ignore_index=True)
    with pytest.raises(StackedError, match="--by unique_id"):
        read_table(panel)
    assert read_table(panel, by="unique_id").wide().values.shape == (120, 2)


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/New_York"])
@pytest.mark.parametrize("step", [1, -1])
def test_rows_keep_their_order_when_the_clocks_go_back(zone, step):
    times = pd.date_range("2023-10-20", "2023-11-10", freq="15min", tz=zone).tz_localize(None)
    values = RNG.normal(size=len(times))
    np.testing.assert_array_equal(read_table(pd.Series(values, times)[::step]).values[:, 0], values)
    with pytest.raises(InputError, match="comes twice"):
        read_table(pd.Series(values, times + pd.Timedelta(days=2)))


def test_bad_groups():
    frame = stacked(LABELS["text"], "date")
    with pytest.raises(InputError, match=r"no columns named 'shop'. Choose from: 'unit'"):
        read_table(frame, by="shop")
    with pytest.raises(InputError, match="several rows for one series at one time"):
        read_table(frame.iloc[np.repeat(range(120), 2)], by="unit").wide()
    frame.loc[5, "unit"] = None
    with pytest.raises(InputError, match=r"row 5 .* names no series"):
        read_table(frame, by="unit")
