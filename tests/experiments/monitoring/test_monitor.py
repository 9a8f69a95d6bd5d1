"""``monitor`` on a user's series, through Python and the command."""

import json

import numpy as np
import pandas as pd
import pytest
from commands import mixcover

import mixcover as mc

SINE = 0.2 + 0.1 * np.sin(np.arange(1, 5001))
FACTS = [{}, {"window": 3}, {"beta": "exp:0.5"}, {"horizon": 3}, {"window": 3, "bound": "anytime"}]


@pytest.fixture
def hits():
    return mc.Losses(mc.Overlap(3), mc.Above(0.3)).sample(2000, 1, 4)[0]


def test_a_closed_form_on_the_datas_own_scale():
    result = mc.monitor(10 * SINE - 3, range=(-3, 7), window=5, planned=5000, bound="anytime")
    n, level = np.arange(1, 5001), 2 * np.log(20)
    rho = 5000 / (level + np.log(1 + level))
    half = (np.sqrt(5 * (n + 4 + rho) / 4 * (np.log((n + 4 + rho) / rho) + level)) + 4) / n
    high = 10 * np.minimum(SINE.cumsum() / n + half, 1) - 3
    np.testing.assert_allclose(result.band["high"], high, atol=1e-10)
    assert (result.standing, result.high) == ("theorem", pytest.approx(high[-1]))
    assert "[-3, 7]" in result.assumption


@pytest.mark.parametrize("facts", FACTS)
def test_new_rows_never_change_the_band_so_far(hits, facts):
    whole = mc.monitor(hits, against=0.7, **facts)
    assert whole.first_crossing is not None
    for n in (1, 77, whole.first_crossing - 1, whole.first_crossing, 1500):
        part = mc.monitor(hits[:n], against=0.7, **facts)
        pd.testing.assert_frame_equal(part.band, whole.band[:n], atol=1e-9)
        assert part.first_crossing == (whole.first_crossing if n >= whole.first_crossing else None)


def test_the_standing_follows_what_is_asserted(hits):
    found = [mc.monitor(hits, **facts) for facts in FACTS]
    assert [each.standing for each in found] == ["asymptotic"] + ["theorem"] * 4
    assert [each.target == "conditional" for each in found] == [False, False, False, True, False]
    unbounded = mc.monitor(hits - 0.5, window=3)
    assert unbounded.standing == "asymptotic"
    assert "--range" in str(unbounded)


def test_the_asymptotic_band_moves_with_the_scale():
    values = mc.Values(mc.AR(0.5)).sample(800, 1, 2)[0]
    plain, moved = mc.monitor(values), mc.monitor(1e-9 * values + 1e-3)
    np.testing.assert_allclose((moved.lows - 1e-3) * 1e9, plain.lows, atol=1e-6)
    assert np.isinf(plain.lows[:49]).all()
    assert plain.low < 0 < plain.high


def test_a_change_is_shown_and_a_steady_series_shows_none(hits):
    changed = mc.monitor(np.append(hits[:1000] * hits[1000:], 1 - hits), window=3)
    assert changed.first_change > 1000
    assert "Do not report" in str(changed)
    steady = mc.monitor(hits, window=3)
    assert (steady.first_change, steady.problems, steady.contradictions) == (None, [], {})


@pytest.mark.parametrize("values", [np.zeros(300), np.full(300, 7.0), np.arange(300.0), [2.0]])
def test_rows_that_cannot_show_their_memory_rule_out_nothing(values):
    result = mc.monitor(values, against=-5)
    assert (result.first_crossing, result.low, result.high) == (None, -np.inf, np.inf)
    assert "rules out nothing" in str(result)
    assert "<svg" in result._repr_html_() or "<img" in result._repr_html_()


def test_the_command_gives_rows_and_dates_in_time_order_and_saves(hits, tmp_path):
    dates = pd.date_range("2021-01-01", periods=len(hits))
    frame = pd.DataFrame({"Date": dates, "new": hits, "old": 0.6})
    frame[::-1].to_csv(file := tmp_path / "losses.csv", sep=";", index=False)
    saved = [tmp_path / f"out.{form}" for form in ("csv", "png", "html")]
    outputs = [word for path in saved for word in ("-o", path)]
    done = mixcover("monitor", file, "--minus", "old", "--window", 3, "--json", *outputs)
    found, own = json.loads(done.out), mc.monitor(hits - 0.6, range=(-1, 1), window=3, against=0)
    assert (found["low"], found["high"]) == pytest.approx((own.low, own.high))
    assert (row := found["first_crossing"]) == own.first_crossing
    assert found["first_crossing_date"] == f"{dates[row - 1]:%Y-%m-%d}"
    band = pd.read_csv(saved[0])
    assert band["high"][row - 1] < 0 <= band["high"][: row - 1].min()
    assert all(path.stat().st_size > 1000 for path in saved)
    assert mixcover("monitor", file, "--minus", "old", "-o", file, "--overwrite").code == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"bound": "auto"}, "holds at every look: 'anytime', "),
        ({"bound": "anytime"}, "needs window, beta or horizon"),
        ({"planned": 0}, "planned"),
        ({"against": 3, "window": 2}, "against"),
        ({"range": (0, 0.5)}, "outside the declared range"),
    ],
)
def test_bad_input_names_its_cause(hits, options, cause):
    with pytest.raises(mc.InputError, match=cause):
        mc.monitor(hits, **options)


def test_stacked_series_are_not_pooled(hits):
    dates = np.repeat(pd.date_range("2021-01-01", periods=1000), 2)
    with pytest.raises(mc.InputError, match=r"'ticker'.*watches one"):
        mc.monitor(pd.DataFrame({"date": dates, "ticker": ["A", "B"] * 1000, "loss": hits}))


def test_series_of_a_long_table_are_named_as_columns(hits, tmp_path):
    steps, models = np.arange(1000).repeat(2), ["new", "old"] * 1000
    frame = pd.DataFrame({"step": steps, "model": models, "loss": hits})
    frame.to_csv(file := tmp_path / "long.csv", index=False)
    done = mixcover("monitor", file, "--by", "model", "--column", "new", "--minus", "old", "--json")
    assert json.loads(done.out)["high"] == pytest.approx(mc.monitor(hits[::2] - hits[1::2]).high)
    with pytest.raises(mc.InputError, match=r"'new', 'old'.*watches one"):
        mc.monitor(frame, by="model")


def test_a_crossing_under_a_contradicted_window_is_not_said_to_show_anything():
    result = mc.monitor(1.0 * (mc.AR(0.95).sample(1500, 1, 2)[0] > 0), window=1, against=0.5)
    assert result.first_crossing
    assert "shows nothing" in " ".join(str(result).split())
    assert "was shown" not in " ".join(str(result).split())


def test_a_stray_row_that_keeps_the_band_open_is_named():
    result = mc.monitor(np.append(100, np.random.default_rng(1).normal(size=500)))
    assert result.high == np.inf
    assert "hangs on row 1 " in " ".join(str(result).split())


def test_calibrate_points_here_when_rows_are_lacking(hits):
    assert "mixcover monitor" in " ".join(str(mc.calibrate(hits[:12])).split())
    near = mc.calibrate(hits[:300], against=hits[:300].mean() + 0.01)
    assert "mixcover monitor" in " ".join(str(near).split())


def test_a_bound_with_no_band_is_told_to_declare_one():
    @mc.declare(every_look=True, standing="heuristic")
    def mine(n, delta):
        return 1 / n

    with pytest.raises(mc.InputError, match=r"^mine gives no band.*mc\.declare"):
        mc.monitor(np.random.default_rng(0).random(200), bound=mine)
