"""Every command evaluates a bound in the same way, and decides by fields, never by words."""

import json
import math
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from commands import mixcover
from scipy import stats

import mixcover as mc
from mixcover.experiments.calibration import twin_study
from mixcover.generators.estimand import Estimand
from mixcover.generators.source import Draw, Source
from mixcover.sims.bounds import catalogue

MINE = """
import math
import mixcover as mc

@mc.declare("theorem", "stationary, independent beyond the window")
def mine(n, delta, window, factor=1.0):
    return factor * math.sqrt(window * math.log(2 / delta) / (2 * n))
"""


@pytest.fixture(autouse=True)
def _quick(monkeypatch, tmp_path):
    monkeypatch.setattr(twin_study, "REPS", (100, 100))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(MINE)


@pytest.fixture(scope="module")
def hits():
    return mc.Losses(mc.Overlap(5)).sample(1500, 2, 3)


def text(result):
    return " ".join(result.full_text().split())


def test_one_window_gives_one_answer_in_every_command(hits):
    calculated = mc.calculate(1500, window=5, mean=hits[0].mean()).bounds
    calibrated = mc.calibrate(hits[0], window=5).intervals
    assert calculated["blocking"].half_width == pytest.approx(math.sqrt(math.log(40) / 300))
    assert {"blocking", "martingale", "best", "ess"} <= calculated.keys()
    for name, found in calculated.items():
        same = calibrated[name]
        assert (same.standing, same.half_width) == (found.standing, pytest.approx(found.half_width))
    selected = mc.select(hits.T, "column 1", window=5).to_dict()["bounds"]
    for name, found in mc.calculate(1500, window=5, candidates=2).bounds.items():
        if name != "naive":
            assert selected[name]["standing"] == found.standing
            assert selected[name]["half_width"] == pytest.approx(found.half_width)


@pytest.mark.parametrize(
    "spelling",
    [
        "mine.py:mine",
        {"name": "mine.py:mine", "label": "mine", "factor": 1},
        '{name = "mine.py:mine"}',
        "function",
    ],
    ids=str,
)
def test_every_command_takes_a_users_bound_in_every_spelling(hits, spelling):
    if spelling == "function":
        exec(MINE, scope := {})
        spelling = scope["mine"]
    width = pytest.approx(math.sqrt(5 * math.log(40) / 3000))
    assert mc.calculate(1500, window=5, bounds=[spelling]).bounds["mine"].half_width == width
    assert mc.calibrate(hits[0], window=5, bounds=spelling).intervals["mine"].half_width == width
    assert mc.coverage(mc.Overlap(5), [spelling], n=1500, reps=1).half_width.item() == width
    found = mc.select(hits.T, "column 1", window=5, delta=0.1, bounds=[spelling])
    assert found.to_dict()["bounds"]["mine"]["half_width"] == width
    assert not mc.verify(spelling, n=20, delta=0.05, effort=0.1).refuted


def test_names_tables_and_a_function_for_beta_serve_everywhere(hits):
    assert list(mc.calculate(100, bounds=["naive"]).bounds) == ["naive"]
    table = '{name="blocking", block_length=50, label="long"}'
    out = mixcover("bound", "-n", 2000, "--beta", "exp:0.35", "--bound", table, "--json").out
    assert json.loads(out)["bounds"]["long"]["half_width"] == pytest.approx(0.303682, abs=5e-7)
    written, spelled = (
        mc.calibrate(hits[0], beta=beta).intervals["moment"]
        for beta in (lambda a: np.exp(-0.1 * a), "exp:0.1")
    )
    assert (written.standing, written.ends) == ("theorem", spelled.ends)
    with pytest.raises(mc.InputError, match="auto needs the data"):
        mc.calculate(100, bounds="auto")


def test_a_new_built_in_bound_reaches_every_command(hits, monkeypatch):
    exec(MINE, scope := {})
    monkeypatch.setitem(catalogue.built_in(), "mine", scope["mine"])
    assert "mine" in mc.calculate(100, window=2).bounds
    assert "mine" in mc.calibrate(hits[0], window=5).intervals
    assert "mine" in mc.select(hits.T, "column 1", window=5).to_dict()["bounds"]
    assert "mine" in mc.verify("moment", n=20, delta=0.05, effort=0.1).slack.bound
    assert mc.coverage(mc.Overlap(2), "mine", n=20, reps=0).standing.item() == "theorem"


def test_only_a_field_says_what_a_bound_assumes():
    def hoeffding(**declared):
        return mc.declare("theorem", "i.i.d. rows", name="mine", **declared)(
            lambda n, delta: math.sqrt(math.log(2 / delta) / (2 * n))
        )

    assert "dependent rows is best" in text(mc.calculate(1500, window=5, bounds=[hoeffding()]))
    claimed = mc.calculate(1500, window=5, bounds=[hoeffding(independent=False)])
    assert "dependent rows is mine" in text(claimed)
    assert mc.verify(hoeffding(), n=200, delta=0.05, effort=0.1).outside_assumption


@dataclass
class Sticky:
    """A user's process with nothing but ``sample``, and a label that could mislead."""

    label = "assuming nothing"

    def sample(self, n, reps, rng):
        return np.repeat(rng.random((reps, 1)), n, axis=1)


def test_labels_decide_nothing_and_a_process_needs_only_sample():
    stream = mc.Losses(Sticky(), mc.Above(0.5), risk=0.5)
    result = mc.coverage(stream, ["naive", "blocking"], n=50, reps=200)
    assert result.verdict.values.ravel().tolist() == ["refuted", "not applicable"]
    assert (result.beta_kind.item(), result.note.values.flat[1]) == ("not known", "needs beta")
    assert "assumed fact" not in text(mc.summary(result))
    told = mc.coverage(stream, "window", n=50, reps=200, assume={"window": 1})
    assert "has assumed facts" in text(mc.summary(told))


@pytest.mark.parametrize(("gap", "standing"), [(10, "heuristic"), (49, "theorem")])
def test_a_gap_that_is_priced_with_an_estimate_makes_a_heuristic(gap, standing):
    found = mc.calculate(2000, window=50, beta="exp:0.35", gap=gap, estimated=["beta"])
    assert found.bounds["window"].standing == standing


def test_a_guessed_range_is_among_a_theorems_assumptions():
    result = mc.calibrate([0.0] * 250, window=1)
    guess = "values stay in [0, 1], a guess from the sample"
    assert guess in result.to_dict()["recommended"]["assumption"]
    assert guess in " ".join(repr(result).split("\n\n")[0].split())
    assert "guess" not in mc.calibrate([0.0] * 250, window=1, range=(0, 1)).recommended.assumption


def test_a_default_that_gives_way_to_a_fact_is_reported(hits):
    def mine(n, window=20):
        return window / 100

    for result in (
        mc.summary(mc.coverage(mc.Overlap(5), mine, n=50, reps=1)),
        mc.calculate(50, window=5, bounds=[mine]),
        mc.calibrate(hits[0], window=5, bounds=[mine]),
        mc.select(hits.T, "column 1", window=5, bounds=[mine]),
        mc.verify(mine, n=20, delta=0.05, effort=0.1),
    ):
        assert "in place of its own default window = 20" in text(result)
    assert "its own default" not in text(mc.summary(mc.coverage(mc.AR(0.5), mine, n=50, reps=1)))


def test_a_new_fact_does_not_capture_a_users_option():
    def mine(n, bounded=0.25):
        return bounded

    assert mc.coverage(mc.AR(0), mine, n=9, reps=1).half_width.item() == 0.25
    assert (
        mc.calculate(9, bounds={"name": mine, "bounded": 0.5, "label": "m"}).bounds["m"].half_width
        == 0.5
    )


def test_against_asks_one_theorem_which_the_data_do_not_choose():
    rng = np.random.default_rng(0)
    chosen = {
        mc.calibrate(rng.random(30) < rate, beta="exp:3", against=0.3).against.theorem
        for rate in (0.02, 0.2, 0.5, 0.9)
    }
    assert len(chosen) == 1


class Variances(Source):
    """The variance of independent normal rows, which is neither a mean nor in [0, 1]."""

    label = "variances"
    estimand = Estimand("variance", 0, math.inf, lambda values: values.var(axis=1, ddof=1))

    def draw(self, n, reps, rng, scratch):
        return Draw(rng.normal(7, 3, (reps, n)), 9.0)

    def facts(self):
        return {}


def test_the_core_takes_any_estimand_and_range():
    def chi_squared(losses, n, delta):
        squares = n * losses.var(axis=1)
        return tuple(squares / stats.chi2.ppf(q, n - 1) for q in (1 - delta / 2, delta / 2))

    result = mc.coverage(Variances(), [chi_squared, "naive"], n=10, reps=20_000).squeeze()
    assert stats.binomtest(result.misses[0].item(), 20_000, 0.05).pvalue > 1e-4
    assert (result.vacuous[0], result.status[1]) == (0, "not applicable")


def test_reading_and_summarising_a_result_needs_neither_numba_nor_dask():
    """They are hidden, because xarray imports Dask for any Dataset wherever it can find it."""
    mc.coverage(mc.AR(0.5), n=50, reps=10, output="study.nc")
    mc.select({"a": [1, 0, 1], "b": [0, 0, 1]}, "a").save("record.nc")
    code = (
        "from importlib.machinery import PathFinder; find = PathFinder.find_spec; "
        "hidden = 'numba', 'dask', 'distributed'; "
        "PathFinder.find_spec = lambda name, *a: None if name in hidden else find(name, *a); "
        "import importlib.util; assert not any(map(importlib.util.find_spec, hidden)); "
        "import mixcover as mc; print(mc.summary('study.nc'), mc.Selection(mc.load('record.nc')))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "10 replicates" in printed
    assert "Selected 'b'" in printed


def test_rows_needed_says_that_a_default_gave_way():
    def own(n, delta, window=20):
        return math.sqrt(window * math.log(2 / delta) / (2 * n))

    found = mc.rows_needed(0.1, window=5, bounds=own)
    assert found.rows["own"] == found.rows["window"]
    assert "window = 20" in str(found)
    assert "window = 20" in found.to_dict()["remarks"][0]


def test_a_gap_that_is_priced_with_an_estimate_is_named_as_the_cause():
    found = mc.calculate(2000, window=50, beta="exp:0.35", gap=10, estimated=["beta"])
    assert "to price the gap" in " ".join(str(found).split())


def test_a_theorem_has_enough_rows_only_if_it_shows_the_difference_on_those_in_hand():
    """Blocking shows this one on 2,006 rows, but not on 2,049, of which it leaves 49 out."""
    from mixcover.experiments.calibration import against
    from mixcover.sims.bounds.facts import Facts
    from mixcover.sims.summary import Summary

    facts = Facts(2049, 0.05, beta="exp:0.35")
    question = against._Claim(Summary(np.full((1, 2049), 0.112)), 0.02)
    found = against._with_rows_for_a_theorem(against.Comparison(0.02, None), question, facts)
    assert found.theorem_rows_needed > 2049
    lows = [
        mc.calculate(n, beta="exp:0.35", mean=0.112).bounds[found.theorem].low
        for n in (2006, 2049, found.theorem_rows_needed)
    ]
    assert [low > 0.02 for low in lows] == [True, False, True]


def test_a_built_in_name_does_not_narrow_a_users_bound_on_the_test_block():
    def spectral(n, delta):
        return math.sqrt(math.log(2 / delta) / (2 * n))

    chosen_on, later = np.random.default_rng(0).random((2, 200, 2)) * [1, 0.5]
    found = mc.select(chosen_on, "column 1", test=later, bounds=spectral).found.test.bounds
    assert found["spectral"].half_width == pytest.approx(spectral(200, 0.05 / 2))
