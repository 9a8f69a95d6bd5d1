import functools
import json
import math
import re
import time
import tomllib
from pathlib import Path

import numpy as np
import pytest
from commands import mixcover
from scipy.stats import binom

import mixcover as mc
from mixcover.experiments.running.runner import run_study
from mixcover.experiments.study.config import read_study
from mixcover.experiments.verification import analysis as verifying
from mixcover.experiments.verification.counterexample import confirmed
from mixcover.experiments.verification.time_limit import Metered
from mixcover.sims.bounds.basic import hoeffding
from mixcover.sims.bounds.kl import kl_limits
from mixcover.sims.bounds.protocol import Bound
from mixcover.sims.search.attempt import Case, Trial
from mixcover.sims.search.hard_cases import families

QUICK = ("--effort", 0.1, "--n", 200, "--delta", 0.01)
FAST = {"effort": 0.1, "n": 200, "delta": 0.01}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def miss_by_recursion(found):
    """An oracle that shares no code with the laws: a table over state and count of losses."""
    regime, n = found.case.process.process, found.case.n
    transition, rates = np.array(regime.transition), np.array(regime.loss_rates)[:, None]
    law = np.linalg.matrix_power(transition, 2**26)[0]
    table = np.zeros((len(law), n + 1))
    table[:, 0] = law / law.sum()
    for _ in range(n):
        table = transition.T @ table
        table = table * (1 - rates) + np.roll(table, 1, axis=1) * rates
    errors = abs(np.arange(n + 1) / n - found.case.process.risk)
    return table.sum(axis=0)[errors > found.half_width + 1e-12].sum()


@pytest.mark.parametrize("seed", range(2))
def test_the_search_refutes_ess_where_the_suite_does_not(seed):
    result = mc.verify("ess", n=[50, 1000], effort=0.2, seed=seed)
    found = result.counterexample
    assert max(trial.ratio for trial in result.trials["standard suite"]) < 1
    assert found.miss > 10 * found.case.delta
    assert found.miss == pytest.approx(miss_by_recursion(found), rel=1e-5)


def fixed_blocks(n, delta):
    return math.sqrt(math.log(2 / delta) / (2 * (n // 50)))


def chosen_blocks(n, delta, beta):
    lengths = [a for a in range(1, n // 2 + 1) if beta(a) <= delta]
    return float(hoeffding(n // (2 * lengths[0]), delta)) if lengths else math.inf


def half_spectral(n, delta, spectral):
    return hoeffding(n * (1 - spectral), delta)


def short_window(n, delta, window):
    return hoeffding(n / max(1, window - 1), delta)


def one_sided_kl(n, delta, window, mean):
    return kl_limits(mean, window * math.log(1 / delta) / n)


@pytest.mark.parametrize(
    ("bound", "effort"),
    [
        (fixed_blocks, 0.1),
        (chosen_blocks, 0.5),
        (half_spectral, 0.2),
        (short_window, 0.1),
        (one_sided_kl, 0.2),
    ],
)
def test_false_bounds_are_refuted(bound, effort):
    assert mc.verify(bound, n=[5, 2000], delta=[0.05, 1e-4], effort=effort).refuted


def chebyshev(n, delta, tau):
    return math.sqrt(max(tau, 1) / (4 * n * delta))


def test_a_long_cycle_refutes_chebyshev_with_the_true_tau():
    """n tau is the limit of the sum's variance, and no bound on it."""
    result = mc.verify(chebyshev, n=[5, 60], delta=0.05, effort=0.2)
    found = result.counterexample
    assert found.miss == pytest.approx(miss_by_recursion(found), rel=1e-5)
    assert "from the long seasons" in " ".join(str(result).split())
    for some in result.trials.values():
        assert len({trial.case for trial in some}) == len(some)


@pytest.mark.parametrize(
    "name", ["blocking", "thinned-kl", "moment", "window-kl", "spectral-kl", "best", "martingale"]
)
def test_theorems_are_not_refuted(name):
    result = mc.verify(name, n=[2, 100], delta=[0.05, 1e-4], effort=0.1)
    assert not result.refuted
    assert not any(t.outcome == "failed" for some in result.trials.values() for t in some)
    assert f"{name} is not refuted" in str(result)
    assert "valid" not in str(result)


def test_an_exact_tie_is_no_refutation():
    def tie(n, delta, window):
        return 0.49  # On a fair coin it misses when all tosses agree: with probability 2 / 2^n.

    case = Case(mc.Losses(mc.Regime([[1]], [0.5])), 5, 2 / 32)
    assert confirmed(Bound(tie), [Trial(case, 0.07)], 1, 1) is None
    below = Case(case.process, 5, 0.0624)
    assert confirmed(Bound(tie), [Trial(below, 0.07)], 1, 1).miss == pytest.approx(2 / 32)


def test_naive_is_refuted_only_outside_its_assumption():
    code, out, _ = mixcover("verify", "naive", *QUICK)
    assert code == 1
    assert "outside its declared assumption (independent rows)" in " ".join(out.split())
    code, out, _ = mixcover("verify", "naive", "--independent", "--json", *QUICK)
    found = json.loads(out)
    assert (code, found["refuted"], found["saved"]) == (0, False, None)
    assert list(found["tried"]) == ["standard suite", *(f.name for f in families(independent=True))]
    tightest = (binom.isf(0.005, 200, 0.5) - 100) / 200
    assert found["slack"][0]["slack"] == pytest.approx(hoeffding(200, 0.01) / tightest)


def test_a_counterexample_within_the_assumption_is_preferred():
    @mc.declare("theorem", "independent rows")
    def halved(n, delta):
        return hoeffding(n, delta) / 2

    result = mc.verify(halved, **FAST)
    assert result.refuted
    assert not result.outside_assumption


def test_the_seed_decides_the_search():
    verify = functools.partial(mc.verify, "ess", independent=True, **FAST)
    first, again, other = (verify(seed=seed).to_dict() for seed in (1, 1, 2))
    assert str(first) == str(again)
    assert first["tried"] != other["tried"]


MINE = """
def narrow(n, delta, tau):
    print("thinking")
    return (tau / n) ** 0.5

def wald(losses, delta):
    return 2.58 * losses.std(axis=1) / losses.shape[1] ** 0.5

def raises(n, delta):
    raise KeyError("oops")

def exits(n, delta):
    raise SystemExit(1)

def nan(n, delta):
    return float("nan")

def nan_limits(mean):
    return mean * float("nan")

def nan_paths(losses):
    return losses.mean(axis=1) * float("nan")

def one_mean(mean):
    return 0.1 if mean < 0.1 else 0.5
"""


@pytest.fixture
def mine():
    Path("code").mkdir()
    Path("code/mine.py").write_text(MINE)
    return "code/mine.py"


@pytest.mark.parametrize("name", ["narrow", "wald"])
def test_the_saved_study_reproduces_from_anywhere(name, mine, monkeypatch):
    code, out, _ = mixcover("verify", f"{mine}:{name}", "-o", "out/found.toml", "--json", *QUICK)
    found = json.loads(out)["counterexample"]
    assert code == 1
    monkeypatch.chdir("code")
    cell = mc.run("../out/found.toml").squeeze()
    assert cell.verdict == "refuted"
    assert found["miss"] == pytest.approx(
        cell.exact_miss.item() if found["exact"] else 1 - cell.coverage.item(), rel=1e-12
    )
    assert mc.run("../out/found.toml", exact=False).verdict.item() == "refuted"


def test_no_unrelated_file_is_replaced():
    taken = Path("naive-counterexample.toml")
    taken.write_text("precious")
    code, _, err = mixcover("verify", "naive", "-o", taken, *QUICK)
    assert (code, "--overwrite" in err) == (2, True)
    result = mc.verify("naive", **FAST)
    assert result.save() == result.save() == Path("naive-counterexample-2.toml")
    assert taken.read_text() == "precious"
    result.save(taken, overwrite=True)
    assert result.save(taken) == taken
    with pytest.raises(mc.InputError, match="TOML"):
        result.save("mine.py", overwrite=True)


def scaled(n, delta, factor):
    return factor / n


def test_a_function_is_saved_by_its_file_and_a_lambda_is_refused():
    mc.verify(functools.partial(scaled, factor=2.0), "found.toml", **FAST)
    (entry,) = tomllib.loads(Path("found.toml").read_text())["bounds"]
    assert entry["factor"] == 2
    assert Path(entry["name"].removesuffix(":scaled")).samefile(__file__)
    with pytest.raises(mc.InputError, match="top level"):
        mc.verify(lambda n: 0.0, "other.toml", **FAST)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["code/mine.py:raises"], r"KeyError.*mine.py, line 10"),
        (["code/mine.py:exits"], "exit"),
        (["code/mine.py:nan"], "NaN"),
        (["code/mine.py:nan_limits"], "NaN"),
        (["code/mine.py:nan_paths"], "NaN"),
        (["code/mine.py:one_mean"], "mean is an array"),
        (["code/mine.py:absent"], "unknown name"),
        (["absent.py:f"], "no file"),
        (["blockin"], "Did you mean"),
        (["vc"], "needs growth"),
        (["ess", "--n", "1e9"], "n must be"),
        (["ess", "--delta", 1], "delta must be"),
    ],
)
def test_bad_input_is_no_refutation(arguments, message, mine):
    code, out, err = mixcover("verify", *arguments, *QUICK)
    assert (code, out) == (2, "")
    assert re.search(message, err)


def test_a_refusal_at_small_n_does_not_end_the_search():
    result = mc.verify({"name": "blocking", "block_length": 10}, n=[5, 100], effort=0.1)
    assert "does not apply" in str(result)
    with pytest.raises(mc.InputError, match="true tau"):
        mc.verify({"name": "ess", "tau": 1})


def test_a_nan_that_refutes_is_pointed_out():
    def holed(mean):
        return np.where(mean == 0, np.nan, 1.0)

    result = mc.verify(holed, independent=True, **FAST)
    assert "At a mean of 0 it gives NaN" in " ".join(str(result).split())


def lottery(losses, delta, rng, excess=1.0):
    """It misses with probability ``excess * delta``, whatever the data."""
    wrong = rng.random(len(losses)) < excess * delta
    return 2.0 * wrong, 1 + 2.0 * wrong


def test_luck_in_the_search_is_not_confirmed_and_a_real_excess_is():
    options = {"independent": True, "n": [2, 40], "delta": 0.05, "effort": 0.1}
    lucky = mc.verify(lottery, **options)
    assert max(trial.ratio for trial in lucky.trials["independent rows"]) > 1
    assert not lucky.refuted
    assert mc.verify({"name": lottery, "excess": 1.3}, **options).refuted


def test_finalists_share_the_chance_of_a_false_refutation():
    """This seed is refuted by one test at 1%, which must not be enough among six finalists."""
    case = Case(mc.Losses(mc.Regime([[1]], [0.5])), 2, 0.05)
    finalist, bound = Trial(case, 0.5, 100), Bound(lottery, {"excess": 1.35})
    finds = (confirmed(bound, [finalist], seed, 1) for seed in range(50))
    marginal = next(found for found in finds if found and found.p_value > 0.01 / 6)
    failures = round(marginal.miss * marginal.reps)
    assert marginal.p_value == pytest.approx(binom.sf(failures - 1, marginal.reps, 0.05))
    assert confirmed(bound, [finalist] * 6, marginal.seed, 1) is None


def sleepy(n):
    time.sleep(0.01)
    return 1.0


def endless(beta):
    lag = 1
    while beta(lag) >= 0:
        lag += 1


def test_a_slow_bound_is_cut_short_and_the_output_says_so(monkeypatch):
    monkeypatch.setattr(verifying, "EXACT_SECONDS", 0.2)
    result = mc.verify(sleepy, **FAST)
    assert result.cut_short
    assert "cut short by time" in str(result)
    with pytest.raises(mc.InputError, match="ran out of time"):
        mc.verify(endless, **FAST)


@pytest.mark.parametrize("family", families(), ids=lambda family: family.name)
def test_a_family_builds_at_its_corners_and_its_beta_is_the_true_one(family):
    points = np.random.default_rng(0).choice([0.0, 0.4, 1.0], (6, family.size)).tolist()
    lags = [0, 1, 7, 1023, 1024]
    for point, n in zip(points, [1, 50, 100_000] * 2, strict=True):
        case = Case(family.build(point, n), n, 0.05)
        beta = Metered(chosen_blocks).arguments(case.facts)["beta"]
        assert [beta(lag) for lag in lags] == case.process.beta(lags).tolist()


def test_the_tightness_page_shows_what_the_study_finds():
    result = run_study(read_study("tightness", n=4000)).squeeze("n")
    page = (Path(__file__).parents[3] / "docs/findings/tightness.md").read_text(encoding="utf-8")
    for process in result.process.values:
        for delta in result.delta.values:
            slack = result.slack.sel(process=process, delta=delta).values
            cells = " | ".join("-" if math.isnan(value) else f"{value:.2f}" for value in slack)
            assert f"| {process} | {delta:g} | {cells} |" in page
    assert "refuted" not in result.verdict


FAILING = """
import math

def raises(n, delta):
    return 1 / (n < 30)

def nan(n, delta):
    return 1.0 if n < 30 else math.nan

def silent(n, delta):
    return 1.0 if n < 30 else math.inf

def also_false(n, delta):
    return 0.01 / (n < 30)
"""


@pytest.mark.parametrize(
    ("name", "wanted"), [("raises", 2), ("nan", 2), ("silent", 0), ("also_false", 1)]
)
def test_failed_cases_leave_no_verdict_unless_another_refutes(name, wanted):
    Path("failing.py").write_text(FAILING)
    grid = ["--n", 5, "--n", 60, "--delta", 0.05, "--effort", 0.1, "--independent"]
    code, out, err = mixcover("verify", f"failing.py:{name}", "--json", *grid)
    assert code == wanted
    assert json.loads(out)["inconclusive"] == ("no verdict" in err) == (wanted == 2)


def test_a_failure_during_the_confirmation_leaves_no_verdict(monkeypatch):
    broken = []

    def late(n, delta):
        return 0.01 / (not broken)

    def confirming(*arguments):
        broken.append(True)
        return confirmed(*arguments)

    monkeypatch.setattr("mixcover.experiments.verification.analysis.confirmed", confirming)
    result = mc.verify(late, independent=True, **FAST)
    assert (result.refuted, result.inconclusive) == (False, True)
    assert "ZeroDivisionError" in result.failures[0].reason
    assert str(result).startswith("There is no verdict on late")


@pytest.mark.parametrize(
    "empty",
    [
        lambda mean: (mean + 2, mean - 2),
        lambda mean: (np.where(mean > 0.5, 2.0, 0.0), np.ones_like(mean)),
        lambda losses: (2.0 * losses[:, 0], np.ones(len(losses))),
    ],
)
def test_empty_intervals_are_misses(empty):
    result = mc.verify(empty, independent=True, **FAST)
    assert result.refuted
    assert not result.failures
