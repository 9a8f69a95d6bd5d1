"""What ``select`` takes: scores, forecasts, long tables, panels, and tables with gaps."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from commands import mixcover

import mixcover as mc
from mixcover.sims.bounds.panel import panel_interval


@pytest.fixture
def wide():
    draws = np.random.default_rng(2).random((1000, 3)) < [0.5, 0.25, 0.6]
    return pd.DataFrame(1.0 * draws, columns=["old", "new", "poor"])


def words(result):
    return " ".join(result.full_text().split())


def findings(result):
    return result.selected, result.confidence_set, result.loss, result.difference, result.p_value


def forecasts(cutoffs=60, ahead=4, step=4, series=("item",)):
    """A frame as statsforecast's cross_validation writes it."""
    rng, start = np.random.default_rng(0), pd.Timestamp("2022-01-01")
    rows = [
        (name, start + pd.Timedelta(days=at * step + lead), start + pd.Timedelta(days=at * step))
        for name in series
        for at in range(cutoffs)
        for lead in range(1, ahead + 1)
    ]
    frame = pd.DataFrame(rows, columns=["unique_id", "ds", "cutoff"])
    y, noise = rng.normal(10, 1, len(frame)), rng.normal(size=(3, len(frame)))
    good = y + 0.3 * noise[0]
    return frame.assign(
        y=y, good=good, low=y - 2 + noise[1], naive=y + noise[2], **{"good-lo-95": good - 1}
    )


def test_scores_mirror_losses(wide):
    losses = mc.select(wide[:600], "old", test=wide[600:], window=1)
    scores = mc.select(1 - wide[:600], "old", test=1 - wide[600:], window=1, higher_is_better=True)
    mean, low, high = losses.difference
    assert (scores.selected, scores.confidence_set) == ("new", ["new"])
    assert scores.difference == pytest.approx((-mean, -high, -low))
    assert scores.loss.mean == pytest.approx(1 - wide.new[600:].mean())
    assert (scores.p_value, scores.found.gain) == pytest.approx((losses.p_value, losses.found.gain))
    ours, theirs = (each.found.bounds["window"] for each in (scores, losses))
    assert (ours.excess_risk, ours.ruled_out) == pytest.approx((theirs.excess_risk, 2))
    assert ours.difference["low"] == pytest.approx(-theirs.difference["high"])
    for said in ("highest mean score", "so it beats the baseline", "higher is better"):
        assert said in words(scores)


def test_a_long_table_may_be_piped_in(wide, monkeypatch):
    long = wide.rename_axis("step").reset_index().melt("step", var_name="model", value_name="loss")
    monkeypatch.setattr(
        "sys.stdin", io.TextIOWrapper(io.BytesIO(long.to_csv(index=False).encode()))
    )
    assert findings(mc.select("-", "old")) == findings(mc.select(wide, "old"))


def test_a_long_table_is_the_wide_one(wide):
    long = wide.rename_axis("step").reset_index().melt("step", var_name="model", value_name="loss")
    wanted = findings(mc.select(wide, "old"))
    assert findings(mc.select(long, "old")) == wanted
    assert findings(mc.select(long, "old", by="model")) == wanted
    assert mc.select(long.sample(frac=1, random_state=0), "old").loss.mean == wide.new.mean()
    assert mc.select(long, "old", ignore="new").selected == "old"
    with pytest.raises(mc.InputError, match=r"no candidate 'olde'\. Choose from: 'old', 'new'"):
        mc.select(long, "olde")
    with pytest.raises(mc.InputError, match="one column of losses"):
        mc.select(long.assign(seconds=long.loss + 0.5), "old")


def test_a_step_does_not_compete(wide):
    stepped = wide.rename_axis("step").reset_index()
    for ignore in (None, "step"):
        assert findings(mc.select(stepped, "old", ignore=ignore)) == findings(
            mc.select(wide, "old")
        )
    with pytest.raises(mc.InputError, match="named 'por'"):
        mc.select(wide, "old", ignore="por")


def test_forecasts_are_never_taken_for_losses():
    frame = forecasts()
    with pytest.raises(mc.InputError, match="Add --actual y"):
        mc.select(frame, "naive")
    result = mc.select(frame, "naive", actual="y")
    assert (result.selected, [*result.found.candidates]) == ("good", ["good", "low", "naive"])
    assert result.loss.mean == pytest.approx((frame.good - frame.y).abs().mean())
    assert (result.found.selection.rows, result.to_dict()["range"]) == (60, [0, None])
    assert result.difference.high < 0
    squared = mc.select(frame, "naive", actual="y", loss="squared")
    assert squared.loss.mean == pytest.approx(((frame.good - frame.y) ** 2).mean())
    long = frame.melt(["ds", "cutoff", "y"], ["good", "low", "naive"], "model", "forecast")
    assert findings(mc.select(long, "naive", actual="y")) == findings(result)


def test_the_command_takes_a_users_loss(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = forecasts()
    frame.to_csv("cv.csv", index=False)
    (tmp_path / "mine.py").write_text("def over(y, f):\n    return (f - y).clip(0)\n")
    command = ["select", "cv.csv", "--baseline", "naive", "--actual", "y", "--header", "--json"]
    found = json.loads(mixcover(*command, "--loss", "mine.py:over").out)
    assert found["selected"] == "low"
    assert found["loss"]["mean"] == pytest.approx((frame.low - frame.y).clip(0).mean())
    assert found["difference"]["p_value"] == found["candidates"]["naive"]["p_value"] < 0.05
    assert mixcover(*command, "-o", "record.nc").code == 0
    assert "the range has no end" in words(mc.Selection(mc.load("record.nc")))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"actual": None, "loss": "squared"}, "needs the outcomes"),
        ({"loss": "cubed"}, "absolute, squared or"),
        ({"loss": lambda y, f: np.mean(y - f)}, "Do not average"),
        ({"loss": lambda y, f: np.log(y - f)}, "finite on every row"),
        ({"loss": lambda y: y}, r"called as loss\(actual, forecast\)"),
        ({"higher_is_better": True}, "Leave out --higher-is-better"),
        ({"actual": "naive"}, "baseline must be another"),
    ],
)
def test_bad_forecast_options(options, message):
    with pytest.raises(mc.InputError, match=message):
        mc.select(forecasts(), "naive", **{"actual": "y"} | options)


def test_overlapping_cutoffs_are_a_row_each_and_set_the_horizon():
    frame = forecasts(100, step=1)
    late = frame.cutoff >= frame.cutoff.unique()[60]
    found = mc.select(frame[~late], "naive", test=frame[late], actual="y").found
    assert (found.selection.rows, found.horizon, found.test.purged, found.test.rows) == (
        60,
        4,
        4,
        36,
    )


def test_a_panel_needs_by_and_allows_for_lasting_differences():
    rng = np.random.default_rng(0)
    gains = rng.normal(size=(200, 8)) + np.linspace(-1.2, 1, 8)
    time, store = np.indices(gains.shape).reshape(2, -1)
    panel = pd.DataFrame({"step": time, "store": store, "old": rng.normal(size=1600)})
    panel["new"] = panel.old + gains.ravel()
    long = panel.melt(["step", "store"], var_name="model", value_name="loss")
    for table in (panel, long):
        with pytest.raises(mc.InputError, match="Add --by store "):
            mc.select(table, "old")
        result = mc.select(table, "old", by="store")
        assert result.difference[1:] == pytest.approx(panel_interval(gains, 0.05).ends)
        assert result.confidence_set == ["old", "new"]
        assert len(set(result.record.series.values)) == result.found.selection.series == 8
    assert mc.select(panel[["old", "new"]], "old").difference.high < 0  # pooled, it is wrong


def test_a_panel_of_forecasts_is_purged_by_cutoff(tmp_path):
    frame = forecasts(80, step=2, series=list("abcdef"))
    late = frame.cutoff >= frame.cutoff.unique()[40]
    result = mc.select(frame[~late], "naive", test=frame[late], actual="y", by="unique_id")
    assert (result.selected, result.found.test.purged, result.found.test.rows) == ("good", 2, 228)
    assert result.difference.high < 0
    result.save(tmp_path / "record.nc")
    assert str(mc.Selection(mc.load(tmp_path / "record.nc"))) == str(result)


def test_a_patchy_candidate_does_not_choose_the_others_rows():
    rng = np.random.default_rng(0)
    hard = rng.random(4000) < 0.4
    rates = np.where(hard[:, None], [0.8, 0.25, 0.5], [0.1, 0.3, 0.5])
    frame = pd.DataFrame(1.0 * (rng.random((4000, 3)) < rates), columns=["a", "b", "c"])
    frame.loc[hard, "c"] = np.nan
    assert frame.dropna().mean().idxmin() == "a"
    result = mc.select(frame, "a", window=1)
    assert (result.selected, result.loss.mean) == ("b", frame.b.mean())
    assert result.found.set_aside == {"c": hard.sum()}
    assert "missing for 'c' to compete" in words(result)
    for table, baseline in ((frame, "c"), (frame[["a", "c"]], "a")):
        with pytest.raises(mc.InputError, match=f"'c' lacks {hard.sum():,} of 4,000 rows"):
            mc.select(table, baseline)
    with pytest.raises(mc.InputError, match="'b' lacks"):
        mc.select(frame[:2000], "a", test=frame[2000:].assign(b=frame.c))


def test_a_few_gaps_are_shared_and_theorems_say_so(wide):
    wide.loc[[100, 500], "new"], wide.loc[700:799] = np.nan, np.nan
    found = mc.select(wide, "old", window=1).found
    assert (found.selected, found.selection.rows, found.set_aside) == ("new", 898, {})
    assert "missing" in found.bounds["window"].assumption


def test_a_break_in_the_difference_is_found_as_calibrate_finds_it():
    rng = np.random.default_rng(0)
    old = rng.normal(3, 1, 1000)
    new = old + rng.normal(np.where(np.arange(1000) < 850, -0.5, 0.2), 0.3)
    result = mc.select({"old": old, "new": new}, "old")
    assert (result.confidence_set, result.p_value) == (["old", "new"], 1)
    assert "not shown to beat" in words(result)
    for said in (result, mc.calibrate(new - old)):
        assert "near row 851" in words(said)
    bounded = mc.select({"old": old, "new": new}, "old", window=1, range=(-3, 9))
    assert [*bounded.found.bounds] == ["martingale"]
    assert mc.select({"old": old[:850], "new": new[:850]}, "old").confidence_set == ["new"]


def test_a_window_that_the_data_contradict_is_named():
    losses = 1.0 * (mc.AR(0.9).sample(3000, 2, np.random.default_rng(0)).T > 0)
    assert "contradict your window" in words(mc.select(losses, "column 1", window=1))


def test_a_range_with_no_end_clips_the_intervals():
    losses = np.random.default_rng(4).pareto(2.5, (40, 300)).T
    lows = [
        min(
            each.loss.low
            for each in mc.select(losses, "column 1", range=within).found.candidates.values()
        )
        for within in (None, (0, np.inf))
    ]
    assert lows[0] < 0 == lows[1]


@pytest.mark.parametrize("outcome", ["y", "true", "label", "ground_truth"])
def test_forecasts_beside_a_feature_do_not_pass_for_losses(wide, outcome):
    with pytest.raises(mc.InputError, match=f"--actual {outcome}"):
        mc.select(wide.assign(x=0.1, **{outcome: 0.5}), "old")


def test_forecasts_named_by_letters_do_not_pass_for_losses():
    table = pd.DataFrame(np.random.default_rng(0).random((200, 4)), columns=list("abcy"))
    with pytest.raises(mc.InputError, match="--actual y"):
        mc.select(table, "a")
    assert mc.select(table.set_axis(list("wxyz"), axis=1), "x").selected in list("wxyz")


def test_the_number_of_a_fold_does_not_compete(wide):
    folded = (100 * wide).assign(fold=np.arange(1000) // 200)
    with pytest.raises(mc.InputError, match="--ignore fold"):
        mc.select(folded, "old")
    assert mc.select(folded, "old", ignore=["fold"]).selected == "new"
    assert mc.select(wide.rename(columns={"new": "week"}), "old").selected == "week"


def test_a_long_table_of_accuracy_is_not_read_as_losses(wide):
    long = (1 - wide).rename_axis("step").reset_index().melt("step", None, "model", "val_accuracy")
    with pytest.raises(mc.InputError, match="--higher-is-better"):
        mc.select(long, "old")
    assert mc.select(long, "old", higher_is_better=True).selected == "new"
