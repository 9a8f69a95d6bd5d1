"""``mc.select``, its record and its command."""

import datetime
import json
import math

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from commands import mixcover

import mixcover as mc
from mixcover.sims.bounds.auto import auto
from mixcover.sims.summary import Summary

RATES = {"base": 0.5, "good": 0.3, "close": 0.32, "bad": 0.7}


@pytest.fixture
def frame():
    draws = np.random.default_rng(2).random((1000, 4)) < list(RATES.values())
    dates = pd.bdate_range("2020-01-01", periods=1000, name="date")
    return pd.DataFrame(1.0 * draws, dates, list(RATES))


def words(result):
    return " ".join(result.full_text().split())


def undated(frame):
    return frame.reset_index(drop=True)


def test_the_winner_alone_is_scored_on_the_test_block_by_name(frame):
    early, late = frame[:600], frame[600:].copy()
    late["bad"], late.loc[late.index[:50], "close"] = 0.0, np.nan
    result = mc.select(early, "base", test=late[["bad", "close", "good", "base"]])
    paired = (late.good - late.base).to_numpy()
    low, high = auto(Summary(paired[None]), 0.05, bounded=False)
    assert (result.selected, result.confidence_set) == ("good", ["good", "close"])
    assert result.difference == pytest.approx((paired.mean(), low[0], high[0]))
    assert result.loss.mean == pytest.approx(late.good.mean())
    assert result.to_dict()["gain"] == pytest.approx(-paired.mean())
    assert "so it beats the baseline" in words(result)
    assert "optimistic" not in words(result)
    assert mc.select(early, "base", test=late[["good", "base"]]).difference == result.difference
    with pytest.raises(mc.InputError, match=r"needs the winner and the baseline.*'good'"):
        mc.select(early, "base", test=late[["close", "base"]])


def test_letter_case_never_swaps_two_candidates(frame):
    late = frame[600:][["good", "base"]].rename(columns={"good": "GOOD"})
    assert mc.select(frame[:600], "base", test=late).loss.mean == pytest.approx(late.GOOD.mean())
    with pytest.raises(mc.InputError, match="has 'GOOD', but not 'good'"):
        mc.select(frame[:600].rename(columns={"bad": "GOOD"}), "base", test=late)


def test_a_winner_that_fails_later_is_said_to(frame):
    late = frame[600:].rename(columns={"good": "bad", "bad": "good"})
    assert "worse than the baseline" in words(mc.select(frame[:600], "base", test=late))


def test_without_a_test_block_the_intervals_are_simultaneous(frame):
    result = mc.select(frame, "base")
    alone = mc.select(frame[["base", "good"]], "base")
    paired = Summary((frame.good - frame.base).to_numpy()[None])
    assert alone.difference[1:] == pytest.approx(np.ravel(auto(paired, 0.05, bounded=False)))
    assert result.difference.low <= alone.difference.low < alone.difference.high
    assert alone.difference.high <= result.difference.high < 0
    assert 0.04 / 3 <= result.found.confidence_set.level < 0.04
    assert result.p_value == result.found.candidates["base"].p_value >= alone.p_value
    assert result.to_dict()["in_sample"]
    for said in ("in-sample and optimistic", "simultaneous", "lower is better"):
        assert said in words(result)


def test_ties_go_to_the_baseline_then_to_the_left(frame):
    tied = frame.assign(twin=frame.good)[["bad", "twin", "good"]]
    assert mc.select(tied, "bad").selected == "twin"
    result = mc.select(tied, "good")
    assert (result.selected, result.confidence_set) == ("good", ["twin", "good"])
    assert "It ties with 'twin'" in words(result)
    assert "the baseline wins a tie, else the leftmost" in words(result)
    same = mc.select({"a": [0.0] * 250, "b": [0.0] * 250}, "b")
    assert (same.selected, same.confidence_set, same.loss) == ("b", ["a", "b"], (0, 0, 1))


def test_when_the_baseline_wins_the_test_block_needs_only_it(frame):
    result = mc.select(frame[:600], "good", test=frame[600:][["good"]])
    assert (result.selected, result.difference) == ("good", (0, 0, 0))
    assert "No candidate beat the baseline" in words(result)


def test_when_the_baseline_wins_the_best_challenger_is_tested(frame):
    late = frame[600:].assign(close=frame.close * frame.base * frame.bad)
    result = mc.select(frame[:600], "good", test=late)
    best = result.found.challenger
    assert (result.selected, result.difference, best.name) == ("good", (0, 0, 0), "close")
    assert best.difference.mean == pytest.approx((late.close - late.good).mean())
    assert "Challenger minus baseline lies in" in words(result)
    assert best.difference.p_value < 0.05


def test_a_test_block_without_disagreement_proves_nothing(frame):
    result = mc.select(frame[:600], "base", test=frame[600:].assign(good=frame.base))
    assert result.difference == (0, -1, 1)
    assert "uncertainty cannot be learned" in words(result)


def test_ten_candidates_on_1000_independent_rows_have_the_worked_bound():
    losses = np.random.default_rng(0).random((1000, 10))
    result = mc.select(losses, "column 1", window=1)
    first, bound = next(iter(found := result.to_dict()["bounds"])), found["window"]
    assert (first, found[first]["standing"], found[first]["target"]) == (
        "betting",
        "theorem",
        "risk",
    )
    assert (bound["half_width"], bound["excess_risk"]) == pytest.approx(
        (0.054733, 0.109467), abs=1e-6
    )
    assert "too wide to rank anything" in words(result)


def test_a_horizon_gives_only_the_martingale_form(frame):
    result = mc.select(frame, "base", horizon=5)
    bounds = result.to_dict()["bounds"]
    assert list(bounds) == ["martingale"]
    assert bounds["martingale"]["excess_risk"] == pytest.approx(
        2 * math.sqrt(5 * math.log(160) / 2000)
    )
    assert "does not make rows independent" in words(result)
    assert "rules out 1 candidate" in words(result)


def test_a_bound_on_some_rows_charges_the_winner_its_lag_there(frame):
    given = {"beta": "exp:2", "tau": 3, "gap": 4}
    wanted = mc.calculate(1000, candidates=4, **given).bounds
    rows = range(0, 1000, wanted["thinned"].block_length)
    frame.iloc[list(rows), 1], frame["close"] = frame.base.iloc[list(rows)], frame.base
    frame.iloc[list(rows), 2] *= np.arange(len(rows)) % 4 > 0
    result = mc.select(frame, "base", **given)
    bounds, means = result.to_dict()["bounds"], frame.iloc[list(rows)].mean()
    assert result.selected == "good" != means.idxmin()
    lag = means["good"] - means.min()
    assert bounds["thinned"]["excess_risk"] == pytest.approx(2 * wanted["thinned"].half_width + lag)
    assert bounds["moment"]["excess_risk"] == pytest.approx(2 * wanted["moment"].half_width)
    assert bounds["ess"]["standing"] == "heuristic"
    assert (
        mc.select(frame, "base", window=9, gap=2).to_dict()["bounds"]["window"]["excess_risk"]
        is None
    )


def test_a_paired_difference_has_twice_the_declared_range(frame):
    scaled = 10 * frame - 3
    result = mc.select(scaled[:600], "base", test=scaled[600:], window=1, range=(-5, 15))
    ends = result.to_dict()["test"]["bounds"]["window"]["difference"]
    reach = 2 * 20 * math.sqrt(math.log(40) / 800)
    mean = result.difference.mean
    assert (ends["low"], ends["high"]) == pytest.approx((mean - reach, mean + reach))


def test_losses_outside_the_unit_range_need_a_declared_one(frame):
    result = mc.select(10 * frame, "base", window=1)
    assert (result.to_dict()["bounds"], result.to_dict()["range"]) == ({}, None)
    assert result.difference.high < 0
    assert "--range" in words(result)
    assert mc.select(frame[:600], "base", test=2 * frame[600:]).to_dict()["bounds"] == {}
    with pytest.raises(mc.InputError, match="outside the declared range 0 to 5"):
        mc.select(10 * frame, "base", range=(0, 5))


def test_incomplete_rows_are_skipped_for_all_candidates(frame):
    frame.iloc[:20, 3] = np.nan
    result = mc.select(frame, "base")
    assert result.loss.mean == pytest.approx(frame.good[20:].mean())
    assert "Skipped 20 of 1,000 rows" in words(result)
    assert mc.select(frame, "base", ignore="bad").to_dict()["selection"]["rows"] == 1000


@pytest.mark.parametrize(
    ("rows", "message"),
    [(0, "risk undefined"), (1, "uncertainty cannot be learned from this fold")],
)
def test_folds_of_no_or_one_row(frame, rows, message, tmp_path):
    frame[:rows].to_csv(tmp_path / "few.csv")
    for few in (frame[:rows], tmp_path / "few.csv"):
        with pytest.raises(mc.InputError, match=message):
            mc.select(few, "base")
    with pytest.raises(mc.InputError, match=message):
        mc.select(frame[:600], "base", test=frame[600 : 600 + rows])


@pytest.mark.parametrize(
    ("rows", "fault"),
    [
        ((300, 600), "overlaps"),
        ((599, 900), "overlaps"),
        ((0, 301), "overlaps"),
        ((0, 300), "precedes"),
    ],
)
def test_a_dated_test_block_must_come_later(frame, rows, fault):
    with pytest.raises(mc.InputError, match=fault):
        mc.select(frame[300:600], "base", test=frame[slice(*rows)])


@pytest.mark.parametrize("rows", [(300, 600), (560, 900), (400, 500), (0, 350), (0, 1000)])
def test_an_undated_test_block_may_not_repeat_the_selection_rows(frame, rows):
    with pytest.raises(mc.InputError, match="repeats rows"):
        mc.select(undated(frame[300:600]), "base", test=undated(frame[slice(*rows)]).iloc[:, ::-1])


def test_the_blocks_of_an_undated_split_cannot_be_swapped(frame):
    split, rows = mc.nested_split(100, horizon=1), undated(frame)
    with pytest.raises(mc.InputError, match="is the evaluate block of the split"):
        mc.select(rows.iloc[split.evaluate], "base", test=rows.iloc[split.tune], split=split)


def test_a_gap_that_spends_delta_adds_no_bound_and_numpy_scalars_are_numbers(frame):
    given = {"beta": "exp:0.35", "tau": np.float32(2), "delta": np.float32(0.25)}
    found = mc.select(frame[:60], "base", test=frame[60:120], **given).to_dict()
    assert found["test"]["bounds"].keys() == found["bounds"].keys()
    assert found["test"]["bounds"]["moment"]["half_width"] is None


def test_rare_losses_are_not_taken_for_repeats():
    for seed in range(10):
        losses = 1.0 * (mc.AR(0.9).sample(600, 2, np.random.default_rng(seed)).T > 2.5)
        assert "cannot be checked" in words(mc.select(losses[:300], "column 1", test=losses[300:]))


@pytest.mark.parametrize("step", ["B", "D", "h", "MS"])
@pytest.mark.parametrize(("horizon", "left"), [(1, 0), (1, 1), (5, 0), (5, 3), (5, 5), (5, 9)])
def test_test_rows_within_the_horizon_are_purged(frame, step, horizon, left):
    frame = frame[:60].set_axis(pd.date_range("2020-01-06", periods=60, freq=step))
    result = mc.select(frame[:20], "bad", test=frame[20 + left :], horizon=horizon)
    assert result.record.test_date[0] == frame.index[20 + max(horizon, left)]
    assert ("Purged the first" in words(result)) == (left < horizon)


@pytest.mark.parametrize(
    ("days", "minutes"),
    [((6, 7, 8), 100), ((9, 10, 13), 100), ((9, 10), 200), ((9, 13), 2880)],
    ids=["a night", "a weekend", "one day each", "a weekend, with no nights"],
)
def test_a_closure_between_blocks_of_minutes_is_no_gap(frame, days, minutes):
    times = [pd.date_range(f"2020-01-{day:02}", periods=minutes, freq="min") for day in days]
    index = times[0].append(times[1:])
    frame = frame.sample(len(index), replace=True, random_state=0).set_axis(index)
    found = mc.select(frame[:-minutes], "base", test=frame[-minutes:], horizon=5).found.test
    assert (found.purged, found.gap) == (5, 5)


def test_days_with_holidays_credit_no_rows(frame):
    frame = frame.drop(frame.index[[50, *range(600, 610)]])
    assert mc.select(frame[:599], "base", test=frame[599:], horizon=5).found.test.purged == 5


def test_a_field_filled_in_after_the_outcome_is_never_cleared(frame):
    leaked = frame.assign(leaky=frame.good * frame.close)
    result = mc.select(leaked[:600], "base", test=leaked[600:])
    assert (result.selected, result.difference.high < 0) == ("leaky", True)
    assert "cannot reveal a field that was filled in after the outcome" in words(result)
    assert "no leakage" not in words(result).lower()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"baseline": "nobody"}, "Choose from: 'base'"),
        ({"ignore": ["good", "close", "bad"]}, "1 column of losses"),
        ({"ignore": "base"}, "cannot be ignored"),
        ({"provenance": {"lag": np.timedelta64(3, "ns")}}, "an array of timedelta"),
        ({"provenance": {"names": np.array(["a\0b"])}}, "text with a NUL"),
        ({"horizon": -1}, "horizon must be"),
        ({"horizon": 5, "gap": 2}, "Drop its first 3 rows"),
        ({"delta": 0.95}, "delta must be"),
        ({"range": (1, 0)}, "range must rise"),
        ({"beta": "fast"}, "cannot read beta"),
        ({"test": np.zeros((50, 2))}, "no names to match"),
        ({"split": mc.nested_split(200, horizon=1)}, "tune block of the split has 40"),
        ({"split": mc.nested_split(100, horizon=1), "horizon": 2}, "the split's is 1"),
        ({"provenance": {"fit": [object()]}}, r"provenance\['fit'\]\[0\] is a object"),
        ({"provenance": {"fit": {1: 2}}}, "the key 1"),
    ],
)
def test_bad_input(frame, options, message):
    with pytest.raises(mc.InputError, match=message):
        mc.select(frame[:20], **{"baseline": "base"} | options)


def test_the_record_round_trips(frame, tmp_path):
    split = mc.nested_split(frame.index, horizon=3, gap=4)
    early, late = frame.iloc[split.tune], frame.iloc[split.evaluate]
    plain = {"alpha": 0.1, "big": 2**80, "none": None, "é/<b>": [True, {"k": "v"}]}
    plain |= {"fitted": datetime.date(2020, 1, 2), "at": pd.Timestamp("2020-01-02 03:04Z")}
    arrays = {
        "predictions": np.linspace(0, 1, 6, dtype="f4").reshape(2, 3),
        "kept": np.array([True, False]),
        "names": np.array(["x1", "größe"]),
        "days": np.array(["2020-01-01", "NaT"], "M8[D]"),
        "ages": np.array(["1500-01-01", "9999-12-31"], "M8[D]"),
        "none": np.zeros(0, int),
    }
    notes = {**plain, "arrays": arrays, "series": late.good.rename(("good", 1)), "frame": late}
    result = mc.select(
        undated(early), "base", test=late, split=split, units="errors", provenance=notes
    )
    result.save(tmp_path / "record.nc")
    record = mc.load(tmp_path / "record.nc")
    xr.testing.assert_identical(record, result.record)
    assert record.candidate.values.tolist() == list(RATES)
    assert np.array_equal(record.losses, early)
    assert np.array_equal(record.test_losses, late[[result.selected, "base"]])

    opened = mc.Selection(record)
    found, back = opened.to_dict(), opened.provenance
    assert str(opened) == str(result)
    assert (found["units"], found["range"], found["horizon"], found["gap"]) == (
        "errors",
        [0, 1],
        3,
        4,
    )
    assert (found["selection"]["rows"], found["test"]["rows"], found["test"]["gap"]) == (
        200,
        200,
        4,
    )
    assert (found["selection"]["dates"], found["test"]["dates"]) == tuple(
        map(list, split.dates[1:])
    )
    assert mc.NestedSplit.from_dict(found["split"]) == split
    assert {key: back[key] for key in plain} == plain
    for name, values in arrays.items():
        np.testing.assert_array_equal(back["arrays"][name], values, strict=True)
    late = late.rename_axis(None)
    pd.testing.assert_series_equal(back["series"], late.good.rename(("good", 1)), check_freq=False)
    pd.testing.assert_frame_equal(back["frame"], late, check_freq=False)


@pytest.mark.parametrize("years", [(1659, 1700), (1700, 2020), (2250, 2300)])
def test_a_record_of_distant_dates_opens(frame, years, tmp_path):
    dates = np.array(list(map(str, years)), "M8[s]")
    mc.select(frame[:2].set_axis(dates), "base").save(tmp_path / "record.nc")
    assert (mc.load(tmp_path / "record.nc").date.values.astype("M8[s]") == dates).all()


def test_the_command(frame, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame[:600].to_csv("early.csv")
    frame[605:].to_csv("late.csv")
    (tmp_path / "notes.json").write_text('{"depth": 3}')
    command = ["select", "early.csv", "--baseline", "base", "--test", "late.csv", "--horizon", 5]
    saving = [*command, "--range", -1, 1, "--provenance", "notes.json", "-o", "record.nc"]
    done = mixcover(*saving, "--json")
    found = json.loads(done.out)
    assert (done.code, found["selected"], found["range"]) == (0, "good", [-1, 1])
    assert found["difference"]["mean"] == pytest.approx((frame.good - frame.base)[605:].mean())
    assert found["difference"]["low"] < found["difference"]["mean"] < found["difference"]["high"]
    assert mc.Selection(mc.load("record.nc")).provenance == {"depth": 3}

    again = mixcover(*saving)
    assert again.code == 0
    assert "Read 600 rows" in again.out
    assert max(map(len, again.out.splitlines())) <= 100
    before = (tmp_path / "record.nc").read_bytes()
    refusals = {
        "holds something else": [*saving, "--delta", 0.1],
        "--overwrite": [*command, "-o", "notes.json"],
        "is an input": [*command, "-o", "late.csv", "--overwrite"],
        "as JSON": [*command, "--provenance", "late.csv"],
        "is the record of a selection": ["run", "-o", "record.nc"],
        "makes a page, and nothing else": ["report", "record.nc", "--figures", "figures"],
        "mc.Selection": ["replay", "record.nc", "--process", 0, "-n", 5, "--replicate", 0],
    }
    for message, arguments in refusals.items():
        refused = mixcover(*arguments)
        assert refused.code == 2
        assert message in refused.err
    assert (tmp_path / "record.nc").read_bytes() == before
    assert mixcover(*saving, "--delta", 0.1, "--overwrite").code == 0
    assert mc.Selection(mc.load("record.nc")).to_dict()["delta"] == 0.1
