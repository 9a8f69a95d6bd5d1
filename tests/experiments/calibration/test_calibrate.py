"""``calibrate`` on good series and on hard ones."""

import json
import math
import pickle
import tomllib

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from commands import mixcover

import mixcover as mc
from mixcover.experiments.calibration import analysis, twin_study
from mixcover.experiments.calibration import twin_study as trial


@pytest.fixture(autouse=True)
def _few_paths(monkeypatch):
    monkeypatch.setattr(trial, "REPS", (100, 100))


def path(process, n, seed=1):
    return process.sample(n, 1, seed)[0]


def coins(n, rate=0.5):
    return (np.random.default_rng(1).random(n) < rate).astype(float)


def text(result):
    return " ".join(result.full_text().split())


def kinds(result):
    return [problem.kind for problem in result.problems]


@pytest.fixture(scope="module")
def momentum():
    from arch.data import sp500

    price = sp500.load()["Adj Close"]
    past, ahead = price.diff(60), price.shift(-5) - price
    hits = ((past > 0) == (ahead > 0)).astype(int).iloc[60:-5].rename("hit")
    return mc.calibrate(hits, horizon=5, against=0.5)


def test_the_momentum_signal_on_the_sp500(momentum):
    assert (momentum.n, round(momentum.n * momentum.mean)) == (4966, 2633)
    least, most = momentum.memory.n_eff_range
    assert least < 1180 < momentum.n_eff <= most < 1730
    assert momentum.recommended.name == "auto"
    assert momentum.recommended.ends == momentum.intervals["auto"].ends
    assert "4,966 rows of column 'hit'" in text(momentum)
    assert "dated 1999-03-31 to 2018-12-21" in text(momentum)
    assert repr(momentum).startswith("The mean of 4,966 rows is 0.5302. Report 0.50")
    assert max(map(len, repr(momentum).splitlines())) <= 100


def test_estimated_beta_stands_beside_its_floor(momentum):
    first, *_, last = momentum.memory.beta
    assert first.noise_floor == pytest.approx(1 / math.sqrt(2 * math.pi * 4966), rel=0.01)
    assert first.beta > 20 * first.noise_floor > 5 * last.beta
    assert "noise floor" in text(momentum)


def test_every_interval_has_a_standing_and_a_coverage_on_the_twins_that_passed(momentum):
    assert [twin.name for twin in momentum.twins] == ["AR", "overlap", "Markov", "regimes"]
    passed = {twin.name for twin in momentum.twins if twin.passed}
    assert "AR" in passed
    assert "regimes" not in passed
    assert {"auto", "normal", "ewc", "bootstrap", "best"} < set(momentum.intervals)
    assert all(set(interval.coverage) == passed for interval in momentum.intervals.values())
    # With tau near 3.4, the normal interval covers 2 Phi(1.96 / sqrt(3.4)) - 1 of the time.
    assert momentum.intervals["normal"].coverage["AR"] == pytest.approx(0.71, abs=0.05)
    assert momentum.intervals["auto"].coverage["AR"] == pytest.approx(0.95, abs=0.025)


def test_a_horizon_is_no_window_and_fitted_memory_makes_no_theorem(momentum):
    found = momentum.to_dict()["intervals"]
    assert {name for name in found if found[name]["standing"] == "theorem"} == {
        "naive", "naive-kl", "martingale", "clopper-pearson",
    }  # fmt: skip
    assert {found[name]["standing"] for name in ("blocking", "moment")} == {"heuristic"}
    assert "If you know that they are, give --window" in text(momentum)
    assert momentum.against.theorem_standing == "heuristic"
    assert "the fitted memory, which makes it a heuristic" in text(momentum)


def test_against_gives_the_slowest_mixing_that_the_calculator_confirms(momentum):
    against = momentum.against
    assert against.differs
    assert against.rows_needed is None

    def shown(**facts):
        bounds = mc.calculate(momentum.n, mean=momentum.mean, **facts).bounds
        names = {"moment", "blocking-kl", "window-kl"} & set(bounds)
        return any(bounds[name].low > 0.5 for name in names)

    assert shown(beta=f"exp:{against.slowest_rate}")
    assert not shown(beta=f"exp:{0.99 * against.slowest_rate}")
    assert against.longest_window == int(2 * 4966 * (2633 / 4966 - 0.5) ** 2 / math.log(40)) == 2


def test_against_says_how_much_history_is_needed():
    result = mc.calibrate(coins(400), window=5, against=0.55)
    against, gap = result.against, 0.55 - result.mean
    assert against.differs is False
    assert against.rows_needed == pytest.approx(
        400 * ((result.recommended.high - result.mean) / gap) ** 2, rel=0.1
    )
    divergence = sum(p * math.log(p / q) for p, q in [(result.mean, 0.55), (1 - result.mean, 0.45)])
    assert (against.theorem, against.theorem_standing) == ("window-kl", "theorem")
    assert against.theorem_rows_needed == math.ceil(5 * math.log(40) / divergence)
    window = result.intervals["window"]
    assert window.standing == "theorem"
    assert window.high - result.mean == pytest.approx(math.sqrt(5 * math.log(40) / 800))


def test_the_report_has_figures_and_keeps_a_name_as_text(momentum, tmp_path):
    momentum.save_html(tmp_path / "sp.html")
    assert (tmp_path / "sp.html").read_text().count("<img") == 5
    page = mc.calibrate(pd.Series([0.0] * 30, name="<script>$^$"))._repr_html_()
    assert "&lt;script&gt;" in page
    assert "<script" not in page


def test_saved_twins_are_a_study_that_gives_the_same_coverage(tmp_path):
    result = mc.calibrate(path(mc.AR(0.5), 300))
    result.save_twins(tmp_path / "twins.toml")
    study = mc.run(tmp_path / "twins.toml")
    assert study.process.values.tolist() == [twin.name for twin in result.twins if twin.passed]
    for name, interval in result.intervals.items():
        assert study.coverage.sel(bound=name).values.ravel().tolist() == [
            *interval.coverage.values()
        ]


def test_arrays_series_and_files_give_one_result_for_one_seed(tmp_path):
    values = coins(60)
    np.save(tmp_path / "x.npy", values)
    forms = [values, pd.Series(values), xr.DataArray(values), tmp_path / "x.npy"]
    found = [mc.calibrate(form, seed=3).to_dict() | {"read": None} for form in forms]
    assert all(other == found[0] for other in found[1:])
    assert mc.calibrate(values, seed=4).to_dict()["intervals"] != found[0]["intervals"]


def test_auto_is_widened_where_it_fails_on_a_twin_or_else_withheld(monkeypatch):
    monkeypatch.setattr(trial, "REPS", (400, 400))
    values = path(mc.Regime([[0.996, 0.004], [0.004, 0.996]], loss_rates=[0.4, 0.6]), 1000, seed=4)
    result = mc.calibrate(values)
    auto, recommended = result.intervals["auto"], result.recommended
    assert auto.coverage["regimes"] < 0.92
    assert recommended.low < auto.low < auto.high < recommended.high
    assert recommended.standing == "heuristic"
    assert "auto may fail here" in text(result)
    monkeypatch.setattr(trial, "_SHRINKS", (1.01,))
    result = mc.calibrate(values)
    assert (kinds(result), result.recommended.low) == (["auto fails"], None)


def test_a_series_that_no_twin_resembles_is_said_to_be_unchecked(tmp_path):
    result = mc.calibrate(np.sin(np.arange(400)) + np.random.default_rng(1).normal(0, 0.1, 400))
    assert "No fitted process (twin) resembles the series" in text(result)
    assert result.intervals["auto"].coverage == {}
    with pytest.raises(mc.InputError, match="none resembles the series"):
        result.save_twins(tmp_path / "twins.toml")


def test_a_long_series_says_what_was_scaled_down(monkeypatch):
    monkeypatch.setattr(trial, "TWIN_ROWS", (300, 300))
    monkeypatch.setattr(analysis, "_MOST_BLOCKS", 100)
    result = mc.calibrate(coins(3000))
    assert (result.n, result.trial.rows) == (3000, 300)
    assert "fitted to the latest 300 rows" in text(result)
    assert "bootstrap has 99 resamples" in text(result)


def test_alternating_rows_are_worth_at_most_n():
    result = mc.calibrate([0, 1] * 50)
    assert result.memory.n_eff_range == (100, 100)
    assert all(i.low is None or i.low < i.high for i in result.intervals.values())
    assert result.intervals["ess-estimated"].ends == pytest.approx(result.intervals["naive"].ends)
    assert "n_eff is capped at n" in text(result)


def test_a_year_of_zeros_never_gets_a_point_interval():
    result = mc.calibrate(np.zeros(250))
    assert "Dependence cannot be estimated" in text(result)
    assert (result.n_eff, result.recommended.low, result.recommended.high) == (None, None, None)
    assert all(interval.high != 0 for interval in result.intervals.values())
    asserted = mc.calibrate(np.zeros(250), window=1).recommended
    assert asserted.standing == "theorem"
    assert asserted.ends == pytest.approx((0, 1 - 0.025 ** (1 / 250)))  # Clopper and Pearson's


def test_a_study_goes_on_past_constant_paths():
    result = mc.coverage(mc.Losses(mc.AR(0), mc.Above(2.8)), ["ess-normal"], n=250, reps=100)
    assert 0 < result.undefined.item() < result.reps.item() == 100


@pytest.mark.parametrize(
    ("values", "least"),
    [([0.3], 50), ([0, 1, 1, 0, 1], 50), (path(mc.AR(0.99), 200), 1000), (np.eye(250)[9], 1000)],
    ids=["1 row", "5 rows", "200 rows of AR(0.99)", "one loss"],
)
def test_a_short_series_is_told_how_much_more_it_needs(values, least):
    result = mc.calibrate(values)
    assert kinds(result)[-1] == "too short"
    needed = result.problems[-1].rows_needed
    assert needed >= least
    assert f"at least {needed:,} rows ({needed - len(values):,} more)" in text(result)
    assert result.recommended.low is None


@pytest.mark.parametrize(("fact", "value"), [("window", 2), ("beta", "exp:5")])
def test_a_fact_that_the_data_contradict_is_not_relied_on(fact, value):
    values = np.tile(np.repeat([0, 1, 0, 1], [6, 6, 50, 50]), 3)
    result = mc.calibrate(values, against=0.2, **{fact: value})
    assert kinds(result)[-1] == "too short"
    assert f"The data contradict your {fact}" in text(result)
    assert (result.recommended.low, result.against.theorem) == (None, None)


def test_two_close_losses_do_not_contradict_independence_but_a_run_of_six_does():
    result = mc.calibrate(np.isin(np.arange(250), [100, 104]), window=1)
    assert "contradict" not in text(result)
    assert result.recommended.name == "window-kl"
    assert "contradict" in text(mc.calibrate(np.isin(np.arange(250), range(100, 106)), window=1))


def test_a_break_is_found_on_any_scale():
    assert kinds(mc.calibrate(1e-200 * coins(500, np.repeat([0.2, 0.8], 250)))) == kinds(
        mc.calibrate(coins(500, np.repeat([0.2, 0.8], 250)))
    )


def test_pairs_of_rows_have_no_negative_variance():
    result = mc.calibrate([1, 1, 0, 0] * 5)
    assert all(estimate.tau >= 0 for estimate in result.memory.estimates.values())


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (100 * np.exp(np.random.default_rng(1).normal(0, 0.01, 2000).cumsum()), "use its changes"),
        (coins(2000, np.linspace(0.2, 0.7, 2000)), "its mean trends from 0.2"),
        (coins(2000, np.repeat([0.3, 0.6], 1000)), "near row 1,0"),
    ],
    ids=["price", "trend", "break"],
)
def test_a_series_that_is_not_stationary_gets_no_confident_interval(values, words):
    result = mc.calibrate(values, window=1, against=0.5)
    assert "does not look stationary" in text(result)
    assert words in text(result)
    assert (result.recommended.low, result.recommended.high) == (None, None)
    assert (result.against.differs, result.against.slowest_rate) == (None, None)


def test_theorems_need_a_declared_range():
    values = 3 + 4 * path(mc.Losses(mc.AR(0.5), mc.NormalCdf()), 300)
    free = mc.calibrate(values, window=20)
    assert {interval.standing for interval in free.intervals.values()} == {"asymptotic"}
    assert free.recommended.low < 5 < free.recommended.high
    assert 50 < free.n_eff < 200
    error = values.std(ddof=1) / math.sqrt(300)
    assert free.intervals["normal"].high == pytest.approx(values.mean() + 1.96793 * error)
    declared = mc.calibrate(values, range=(-10, 10))
    reach = declared.intervals["naive"].high - values.mean()
    assert reach == pytest.approx(20 * math.sqrt(math.log(40) / 600))
    assert "assumed to be losses" not in text(declared)
    assert "assumed to be losses that can never leave [0, 1]" in text(mc.calibrate([0.4, 0.5]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"range": (0, 0.5)}, "the value 1.0, outside the declared range"),
        ({"range": (1, 0)}, "range must rise"),
        ({"range": (-1e20, 1e20)}, "lost in rounding"),
        ({"range": 3}, "range must be two numbers"),
        ({"against": 50}, "against must be between 0 and 1"),
        ({"horizon": 0}, "horizon must be"),
        ({"window": 0}, "window must be"),
        ({"beta": "fast"}, "cannot read beta"),
        ({"delta": 0.95}, "delta must be"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(mc.InputError, match=message):
        mc.calibrate([0, 1], **options)


def test_the_command_skips_missing_rows_and_writes_its_files(tmp_path):
    losses = coins(100)
    losses[::5] = np.nan
    file, twins = tmp_path / "losses.csv", tmp_path / "twins.toml"
    days = pd.date_range("2024-01-01", periods=100, name="date")
    pd.DataFrame({"a": losses, "b": 1.5}, index=days)[::-1].to_csv(file)
    status, _, errors = mixcover("calibrate", file)
    assert status == 2
    assert "'a', 'b'. Choose one with --column" in errors
    assert mixcover("calibrate", file, "--column", "a", "-o", file)[0] == 2
    status, output, _ = mixcover(
        "calibrate", file, "--column", "a", "--json", "--save-twins", twins
    )
    found = json.loads(output)
    assert (status, found["n"], found["read"]["order"]) == (0, 80, "reversed")
    assert found["recommended"]["low"] < found["mean"] == np.nanmean(losses)
    assert any("Skipped 20 of 100 rows" in remark for remark in found["read"]["remarks"])
    assert tomllib.loads(twins.read_text())["n"] == [80]
    constant = json.loads(mixcover("calibrate", file, "--column", "b", "--json")[1])
    assert [constant["n_eff"], constant["recommended"]["low"]] == [None, None]
    assert "Skipped 1 of 3 rows" in text(mc.calibrate([0, math.nan, 1]))


def test_the_study_of_wrong_assumptions_brackets_each_failure():
    study = mc.run("wrong-assumptions", reps=0).squeeze()

    def refuted(bound, label):
        cells = study.verdict.sel(bound=bound).to_series()
        return cells[cells.index.str.contains(label)].eq("refuted").tolist()

    assert refuted("ess", "tau =") == [False] * 3 + [True] * 4
    assert refuted("moment", "beta =") == [False] * 2 + [True] * 6
    assert refuted("blocking", "beta =") == [False] * 6 + [True] * 2


def test_the_study_of_estimators_knows_their_truth():
    study = mc.run("estimators", reps=50).sel(n=5000).isel(process=2)
    geyer, beta = (study.sel(measure=name) for name in ("tau-geyer", "beta-histogram(lag=10)"))
    assert (geyer.measure_truth, beta.measure_truth) == pytest.approx((49, 0.96**10 / 2))
    assert abs(geyer.measure_mean - 49) < 4 * geyer.measure_se
    assert study.measure_mean.sel(measure="tau-newey-west") < 35


def test_the_bootstrap_is_tried_on_the_twins_only_when_that_is_read(monkeypatch):
    ran, run = [], twin_study.run_study

    def noting(study, **options):
        ran.extend(bound.name for bound in study.bounds)
        return run(study, **options)

    monkeypatch.setattr(twin_study, "run_study", noting)
    result = mc.calibrate(np.random.default_rng(0).random(100) < 0.6)
    assert "Report" in str(result)
    assert "bootstrap" not in ran
    copy = pickle.loads(pickle.dumps(result.intervals["bootstrap"]))
    found = result.to_dict()["intervals"]["bootstrap"]["coverage"]
    assert "bootstrap" in result.full_text()
    assert ran.count("bootstrap") == 1
    assert found == copy.coverage
    whole = run(result.trial.study, progress=False)
    assert found["AR"] == whole.coverage.sel(bound="bootstrap", process="AR").item()
