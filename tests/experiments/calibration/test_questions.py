"""Other statistics, paired differences, one side and p-values."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from commands import mixcover
from scipy import stats

import mixcover as mc
from mixcover.experiments.calibration import analysis, twin_study

RETURNS = 0.002 + 0.01 * np.random.default_rng(1).standard_t(8, 600)


def text(result):
    return " ".join(result.full_text().split())


def test_a_sharpe_ratio_has_mertens_standard_error_and_is_annualised(no_twins):
    result = mc.calibrate(RETURNS, statistic="sharpe", periods=252)
    ratio = RETURNS.mean() / RETURNS.std(ddof=1)
    variance = 1 - stats.skew(RETURNS) * ratio + (stats.kurtosis(RETURNS) + 2) / 4 * ratio**2
    reach = stats.t.ppf(0.975, 599) * math.sqrt(variance / 599)
    expected = math.sqrt(252) * np.array([ratio - reach, ratio + reach])
    assert result.intervals["normal"].ends == pytest.approx(expected)
    assert result.to_dict()["estimate"] == pytest.approx(math.sqrt(252) * ratio)
    assert result.mean == pytest.approx(RETURNS.mean())
    daily = mc.calibrate(RETURNS, statistic="sharpe")
    assert math.sqrt(252) * daily.recommended.low == pytest.approx(result.recommended.low)
    assert "per row" in text(daily)
    assert "no theorem is given" not in text(daily)


def test_a_statistic_is_of_the_values_and_not_of_their_place_in_the_range(no_twins):
    for statistic, oracle in [
        ("variance", np.var(RETURNS, ddof=1)),
        ("quantile:0.5", np.sort(RETURNS)[299]),
    ]:
        free, ranged = (
            mc.calibrate(RETURNS, statistic=statistic, range=r) for r in (None, (-1, 3))
        )
        assert ranged.estimate == pytest.approx(oracle)
        assert free.recommended.ends == ranged.recommended.ends
        assert free.recommended.low < oracle < free.recommended.high


def test_a_quantile_of_independent_rows_has_the_interval_of_order_statistics(no_twins):
    result = mc.calibrate(RETURNS, statistic="quantile:0.05")
    expected = stats.quantile_test(RETURNS, p=0.05).confidence_interval()
    assert result.intervals["clopper-pearson"].ends == tuple(expected)


def test_twins_say_what_they_are_of(monkeypatch, tmp_path):
    monkeypatch.setattr(twin_study, "REPS", (100, 100))
    result = mc.calibrate(RETURNS[:300], statistic="sharpe", side="lower")
    assert result.intervals["auto"].coverage
    assert result.trial.study.side == "lower"
    assert "the rows' influence on the Sharpe ratio" in text(result)
    result.save_html(tmp_path / "sharpe.html")
    assert (tmp_path / "sharpe.html").read_text().count("<img") == 4


def test_a_long_series_lists_fewer_intervals_for_a_quantile(monkeypatch, no_twins):
    monkeypatch.setattr(analysis, "_MOST_QUANTILE_ROWS", 100)
    result = mc.calibrate(RETURNS, statistic="quantile:0.5")
    assert "bootstrap" not in result.intervals
    assert "To save time" in text(result)


@pytest.mark.parametrize(
    ("values", "statistic", "words"),
    [
        (100 + RETURNS.cumsum(), "sharpe", "use its changes"),
        (RETURNS * np.repeat([1, 4], 300), "variance", "its variance"),
        ([1, -1] * 30, "quantile:0.5", "too often tied"),
        (np.ones(50), "sharpe", "is undefined"),
        (RETURNS[:100], "quantile:0.001", "too short"),
    ],
)
def test_a_statistic_gets_the_checks(values, statistic, words):
    result = mc.calibrate(values, statistic=statistic, against=1)
    assert (result.recommended.low, result.against.p_value) == (None, None)
    assert words in text(result)


def test_minus_pairs_the_rows_and_widens_the_range(no_twins):
    first, second = np.random.default_rng(1).random((2, 200))
    second[7] = np.nan
    table = {"new": first, "old": second}
    result = mc.calibrate(table, minus="old")
    paired = stats.ttest_rel(first, second, nan_policy="omit").confidence_interval()
    assert result.intervals["normal"].ends == pytest.approx(tuple(paired))
    naive = result.intervals["naive"]
    assert naive.half_width == pytest.approx(2 * math.sqrt(math.log(40) / 398))
    assert "[-1, 1], a guess from the sample; being missing says nothing" in naive.assumption
    assert result.against.value == 0
    assert text(result).startswith("The mean of 'new' minus 'old' over 199 rows")
    assert "not a difference between" in text(mc.calibrate(table, minus="old", statistic="sharpe"))


@pytest.mark.parametrize(("side", "alternative"), [("upper", "less"), ("lower", "greater")])
def test_one_side_gets_all_of_delta(side, alternative, no_twins):
    result = mc.calibrate(RETURNS, side=side, against=0)
    expected = stats.ttest_1samp(RETURNS, 0, alternative=alternative).confidence_interval()
    assert result.intervals["normal"].ends == pytest.approx(tuple(expected))
    assert result.against.differs == (side == "lower") == (result.against.p_value < 1)
    assert result.against.rows_needed is None
    assert ("at most" if side == "upper" else "at least") in text(result)


@pytest.mark.parametrize("side", ["both", "lower"])
@pytest.mark.parametrize("statistic", ["mean", "sharpe", "variance", "quantile:0.25"])
def test_the_p_value_is_the_delta_at_which_the_interval_ends_there(statistic, side, no_twins):
    options = {"statistic": statistic, "side": side}
    end = mc.calibrate(RETURNS, delta=0.02, **options).recommended.low
    inside, outside = (
        mc.calibrate(RETURNS, against=value, **options).against for value in (end, end - 1e-12)
    )
    assert (inside.differs, outside.differs) == (True, True)
    assert outside.p_value <= 0.02 * 1.001 <= inside.p_value * 1.002
    if not statistic.startswith("quantile"):
        assert inside.p_value == pytest.approx(0.02, rel=1e-3)
    far = mc.calibrate(RETURNS, against=50, **options).against.p_value
    assert far < 1e-3 if side == "both" else far == 1


def test_a_bound_that_asks_for_the_side_is_given_that_of_a_quantiles_shares(no_twins):
    @mc.declare("theorem", "independent rows")
    def mine(n, delta, mean, side):
        reach = math.sqrt(math.log(1 / delta) / (2 * n))
        return mean - reach * (side == "lower"), mean + reach * (side == "upper")

    found = mc.calibrate(RETURNS, statistic="quantile:0.5", side="upper", bounds=[mine]).intervals
    assert found["mine"].high == found["naive"].high > np.quantile(RETURNS, 0.54)


def test_the_p_value_of_a_theorem_is_its_tail_bound():
    result = mc.calibrate(np.zeros(250), window=5, against=0.1)
    assert result.against.p_value == pytest.approx(2 * 0.9**50, rel=1e-3)
    assert "by a theorem" in text(result)


@pytest.mark.parametrize("events", [0, 1, 2, 3, 7])
def test_rare_exceedances_get_the_exact_test(events, no_twins):
    values = np.isin(np.arange(250), [11, 60, 93, 150, 171, 207, 240][:events])
    result = mc.calibrate(values, against=0.01)
    chances = stats.binom.pmf(np.arange(251), 250, 0.01)
    test = result.against.exact_test
    assert test.p_value == pytest.approx(chances[chances <= chances[events]].sum())
    assert test.rejects == (events == 7)
    assert "the null of independent rows" in text(result)
    assert "not look stationary" not in text(result)
    assert events > 2 or result.recommended.low is None
    above = mc.calibrate(values, against=0.01, side="lower").against.exact_test
    assert above.p_value == pytest.approx(chances[events:].sum())


def test_frequent_events_get_no_test_that_assumes_independence(no_twins):
    assert mc.calibrate(RETURNS > 0, against=0.5).against.exact_test is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"statistic": "median"}, "quantile:LEVEL"),
        ({"periods": 252}, "annualises a Sharpe ratio"),
        ({"statistic": "sharpe", "periods": 0}, "periods must be"),
        ({"side": "left"}, "side"),
        ({"minus": "a"}, "needs another column"),
        ({"minus": "z"}, "named 'z'"),
        ({"minus": "b", "column": None}, "with --column"),
        ({"statistic": "variance", "against": -1}, "against must be"),
        ({"statistic": "variance", "column": "c"}, "too small to be squared"),
        ({"horizon": "5D"}, "has no dates"),
        ({"horizon": "soon"}, "a time such as 5D"),
    ],
)
def test_bad_options_are_named(options, message):
    table = {"a": RETURNS, "b": RETURNS, "c": 1e-200 * RETURNS}
    with pytest.raises(mc.InputError, match=message):
        mc.calibrate(table, **{"column": "a"} | options)


def test_the_command_takes_the_options(tmp_path, no_twins):
    pd.DataFrame({"2020": RETURNS, "2021": 0.001}).to_csv(file := tmp_path / "r.csv", index=False)
    status, output, _ = mixcover(
        "calibrate", file, "--header", "--minus", "2021", "--statistic", "sharpe", "--periods", "4",
        "--side", "lower", "--against", "0", "--horizon", "2", "--range", "-1", "inf", "--json",
    )  # fmt: skip
    found = json.loads(output)
    assert (status, found["side"], found["recommended"]["high"]) == (0, "lower", None)
    assert found["estimate"] == pytest.approx(2 * (RETURNS.mean() - 0.001) / RETURNS.std(ddof=1))
    assert found["against"]["differs"] == (found["against"]["p_value"] <= 0.05)


def test_the_variance_of_two_values_is_left_to_their_mean():
    with pytest.raises(mc.InputError, match="follows from their mean"):
        mc.calibrate(np.random.default_rng(1).integers(0, 2, 300), statistic="variance")


@pytest.mark.parametrize("wins", [3, 4, 9])
def test_a_few_wins_and_no_losses_are_worth_about_what_the_sign_test_says(wins, no_twins):
    new = np.zeros(1000)
    new[np.random.default_rng(1).choice(1000, wins, replace=False)] = 1
    against = mc.calibrate({"new": new, "old": 0 * new}, minus="old").against
    exact = 2 * 0.5**wins
    assert against.differs == (exact < 0.05)
    assert against.p_value > exact / 3
    assert mc.calibrate(new, range=(-1, 1), against=0).against.p_value == against.p_value
