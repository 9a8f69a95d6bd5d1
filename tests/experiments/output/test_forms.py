"""The short form, the full form and the page of each command."""

import base64
import json
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from commands import mixcover
from matplotlib.figure import Figure

import mixcover as mc
from mixcover.experiments.calibration.figures import plot_rejections, plot_series
from mixcover.experiments.output.document import Listing
from mixcover.experiments.output.terminal import as_text

DATA = Path(__file__).parents[2] / "data"
COINS = np.random.default_rng(1).binomial(1, 0.4, 600)


def words(text):
    return " ".join(str(text).split())


def drawn(plot, *arguments):
    plot(*arguments, ax := Figure().subplots())
    return {line.get_label(): line for line in ax.lines}


@pytest.fixture
def losses(tmp_path, monkeypatch):
    """Forty candidates of which the first is best, and a row that must be dropped."""
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(np.random.default_rng(0).random((300, 40))).add_prefix("m")
    table["m0"] *= 0.5
    table.iloc[7, :2] = np.nan
    table.to_csv("losses.csv", index=False)
    return table.dropna()


@pytest.mark.parametrize(
    ("command", "kept", "detail"),
    [
        ("calibrate losses.csv --column m0 --window 2 --bound ewc", "Skipped 1 of 300", "hac"),
        ("monitor losses.csv --column m0 --against 0.5", "Skipped 1 of 300", "low high"),
        ("select losses.csv --baseline m1", "Skipped 1 of 300", "Excess risk"),
        ("bound --n 2000 --beta exp:0.35", "theorem (stationary", "surcharge"),
        ("run quick --reps 50", "assumes: independent rows", "exact miss"),
    ],
)
def test_the_short_form_keeps_the_caveats_and_all_has_the_rest(losses, command, kept, detail):
    short, full = (mixcover(*command.split(), *more).out for more in ([], ["--all"]))
    assert len(short.splitlines()) <= 28
    assert kept in words(short)
    assert kept in words(full)
    assert (detail in words(short), detail in words(full)) == (False, True)
    assert ("--all" in short, "--all" in full) == (True, False)


def test_a_table_of_many_columns_breaks_no_number():
    numbers = [f"{value:.4f}" for value in np.linspace(0, 1, 30)]
    text = as_text(
        Listing(["bound", *(f"AR(0.5), n = {n}" for n in range(30))], [["naive", *numbers]])
    )
    assert text.splitlines()[-1].split() == ["naive", *numbers]


def test_many_bounds_get_a_row_each():
    bounds = [{"name": "hac", "bandwidth": width} for width in range(1, 13)]
    result = mc.coverage(mc.Values(mc.AR(0.8)), bounds, n=[50, 60], reps=200, exact=False)
    short = str(mc.summary(result))
    assert len(short.splitlines()) <= 28
    assert all(name in short for name in result.bound.values)
    assert result.assumption.values[0] in words(short)


@pytest.mark.parametrize(
    ("command", "title", "verdict", "tone"),
    [
        ("select losses.csv --baseline m1 --report p.html", "losses.csv", "'m0' beats", "settled"),
        ("select losses.csv --baseline m0 --report p.html", "losses.csv", "No candidate", "open"),
        ("monitor losses.csv --column m1 --against 0.5 -o p.html", "'m1'", "never left", "open"),
        ("calibrate losses.csv --column m2 -o p.html", "losses.csv", "Report 0.4", "settled"),
        ("report study.nc -o p.html", "naive on AR(0.9)", "Refuted: naive", "alarm"),
        ("report old.nc -o p.html", "against 'old'", "'new'", "verdict"),
    ],
)
def test_a_page_opens_with_its_title_and_verdict(losses, command, title, verdict, tone):
    Path("old.nc").write_bytes((DATA / "selection-format-1.nc").read_bytes())
    mc.coverage(mc.AR(0.9), "naive", n=200, reps=200, exact=False, output="study.nc")
    printed = mixcover(*command.split())
    page = BeautifulSoup(Path("p.html").read_text(encoding="utf-8"), "html.parser")
    assert title in page.h1.text
    assert page.title.text.startswith(page.h1.text)
    assert verdict in page.select_one(".verdict .answer").text
    assert verdict in words(printed.out)
    assert tone in page.select_one(".verdict")["class"]
    assert b"<svg" in base64.b64decode(page.img["src"].split(",")[1])
    assert "--all" not in page.text


@pytest.mark.parametrize("sign", [1, -1])
def test_select_draws_the_cumulative_difference_through_the_test_block(losses, sign):
    scores = sign * losses[["m0", "m1", "m2"]]
    found = mc.select(scores[:200], "m1", test=scores[200:], higher_is_better=sign < 0)
    assert np.allclose(drawn(found.plot)["m0"].get_ydata(), (scores.m0 - scores.m1).cumsum())


def test_calibrate_draws_the_value_and_why_a_twin_was_rejected():
    values = mc.Values(mc.GARCH(arch=0.1, garch=0.88)).sample(2000, 1, 0)[0]
    result = mc.calibrate(values, against=0.25)
    assert drawn(plot_series, result)["against 0.25"].get_ydata()[0] == 0.25
    lines = drawn(plot_rejections, result)
    series, paths = lines["the series"].get_xdata(), lines["the twin's paths"].get_xdata()
    assert abs(series[0]) > np.abs(paths).max()
    first = next(twin for twin in result.twins if not twin.passed)
    assert first.resemblance.feature in lines["the series"].axes.get_yticklabels()[0].get_text()


def test_zeros_and_ones_get_no_warning_of_their_range_but_other_values_do():
    for values, warned in ((COINS, False), (0.9 * COINS, True)):
        results = [
            mc.calibrate(values, window=2),
            mc.monitor(values, window=2),
            mc.select({"a": values, "b": values[::-1]}, "a", window=2),
        ]
        for said in (words(result.full_text()) for result in results):
            assert ("--range" in said, "a guess" in said) == (warned, warned)


def test_a_mixing_rate_that_means_independence_is_left_out():
    edge = mc.calculate(len(COINS), mean=COINS.mean()).bounds["naive-kl"].high
    near, far = (mc.calibrate(COINS, against=value) for value in (edge + 1e-3, 0.7))
    assert near.against.slowest_rate > 3
    assert ["beta(a) is at most" in words(each.full_text()) for each in (near, far)] == [0, 1]


def test_the_rows_needed_succeed_about_half_the_time():
    rows = mc.rows_needed(0.05, mean=0.3, window=1)
    assert "about half the time" in words(rows)
    means = np.random.default_rng(0).binomial(rows.rows["naive"], 0.35, 10_000) / rows.rows["naive"]
    assert np.mean(means - 0.05 > 0.3) == pytest.approx(0.5, abs=0.035)  # one count is 0.03
    assert "about half the time" in words(mc.calibrate(COINS, against=COINS.mean() + 0.02))


def test_many_facts_leave_the_narrowest_bounds_and_those_asked_for():
    facts = {"beta": "exp:0.35", "window": 5, "spectral": 0.5, "mean": 0.55, "candidates": 3}
    result = mc.calculate(2000, **facts, bounds=["wilson"])
    short, full = (
        {line.split(" ")[0] for line in text.splitlines()}
        for text in (str(result), result.full_text())
    )
    assert len(str(result).splitlines()) <= 25
    assert {"naive", "wilson", result.narrowest} <= short
    assert set(result.bounds) <= full
    assert f"For {len(result.bounds.keys() - short)} more bounds" in str(result)


def test_long_names_stay_whole_in_the_short_form_of_select(losses):
    table = losses.add_prefix("gradient_boosting_depth_").reset_index(drop=True)
    result = mc.select(table, table.columns[9], window=3)
    lines = str(result).splitlines()
    assert len(lines) <= 28
    assert any(line.startswith(f"{table.columns[9]} ") for line in lines)


def test_an_asserted_window_gives_its_theorem_in_a_sentence():
    result = mc.calibrate(COINS, window=20, against=COINS.mean() + 0.03)
    low, high = result.intervals["window-kl"].ends
    assert f"window-kl gives {low:.4f} to {high:.4f}: theorem (stationary" in words(result)
    assert len(str(result).splitlines()) <= 25


def test_bounds_of_one_standing_share_a_sentence_above_the_whole_table():
    bounds = ["naive", "ess", "blocking", "thinned", "moment"]
    found = mc.summary(mc.coverage(mc.AR(0.8), bounds, n=1000, reps=200))
    assert "Not refuted: blocking; thinned; moment. (Theorem; assumes: stationary" in words(found)
    assert "naive is REFUTED" in words(found)
    assert "moment is not refuted" in words(found.full_text())


@pytest.mark.parametrize(
    ("command", "ask"),
    [
        ("calibrate x.csv --side upper", lambda: mc.calibrate("x.csv", side="upper")),
        ("monitor x.csv", lambda: mc.monitor("x.csv")),
    ],
)
def test_to_dict_is_the_json_even_where_an_end_is_infinite(losses, command, ask):
    (9 * losses.m1[:40]).to_csv("x.csv", index=False)
    result = ask()
    assert result.to_dict() == json.loads(mixcover(*command.split(), "--json").out)
    assert "Infinity" not in json.dumps(result.to_dict())


def test_the_page_of_a_refutation_holds_the_study(losses):
    mixcover("verify", "naive", "-n", 50, "--effort", 0.1, "-o", "c.toml", "--report", "p.html")
    page = BeautifulSoup(Path("p.html").read_text(encoding="utf-8"), "html.parser")
    assert tomllib.loads(page.select("pre")[-1].text) == tomllib.loads(Path("c.toml").read_text())


def test_a_remark_on_both_blocks_is_made_once(losses):
    table = losses[["m0", "m1", "m2"]]
    assert (
        str(mc.select(table[:200], "m1", test=table[200:], actual="m2")).count("Scored each") == 1
    )


def test_the_rows_needed_open_with_those_of_a_theorem_for_dependent_rows():
    known, guessed = (mc.rows_needed(0.02, window=5, estimated=each) for each in ([], ["window"]))
    assert f": {known.rows['best']:,} if they are dependent, by best." in words(known)
    assert "if they are dependent" not in words(guessed)


@pytest.mark.parametrize(
    "command", ["select losses.csv --baseline m1", "verify naive", "run quick"]
)
def test_what_is_no_page_is_not_saved_under_the_name_of_one(losses, command):
    finished = mixcover(*command.split(), "-o", "answer.html")
    assert (finished.code, "report" in finished.err) == (2, True)
    assert not Path("answer.html").exists()


@pytest.mark.parametrize(("side", "open_end"), [("lower", 1), ("upper", 0)])
def test_a_one_sided_interval_is_shaded_to_the_edge_of_the_figure(side, open_end):
    result = mc.calibrate(np.random.default_rng(0).normal(size=200), side=side)
    plot_series(result, ax := Figure().subplots())
    shaded = ax.patches[0].get_bbox().intervaly
    assert shaded[open_end] == pytest.approx(ax.get_ylim()[open_end])
    assert shaded[1 - open_end] == pytest.approx(result.recommended.ends[1 - open_end])
