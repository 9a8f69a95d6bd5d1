"""What ``verify`` sees: losses of several values, more facts, sides, looks and own processes."""

import json
import math
import tomllib
from pathlib import Path

import false_bounds
import numpy as np
import pytest
from commands import mixcover
from scipy import special
from scipy.stats import binom

import mixcover as mc
from mixcover.sims.bounds.basic import hoeffding

QUICK = ("--effort", 0.1, "--n", 50, "--delta", 0.05)
FAST = {"effort": 0.1, "n": 50, "delta": 0.05}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_sample_s_range_is_no_range():
    sound = false_bounds.empirical_bernstein
    found = mc.verify({"name": sound, "own_range": True}, independent=True, **FAST).counterexample
    regime = found.case.process.process
    shares, losses = regime.transition[0], regime.losses
    paths = np.random.default_rng(0).choice(losses, (4000, 50), p=shares)
    misses = abs(paths.mean(axis=1) - np.dot(shares, losses)) > sound(50, 0.05, paths, True)
    assert misses.mean() == pytest.approx(found.miss, abs=4 * math.sqrt(0.25 / 800))
    assert found.miss > 0.2
    assert not mc.verify(sound, independent=True, **FAST).refuted


def test_a_bound_that_is_exact_for_coins_is_refuted_by_a_law_on_a_grid():
    result = mc.verify(false_bounds.as_if_coins, "found.toml", independent=True, **FAST)
    assert max(trial.ratio for trial in result.trials["independent rows"]) <= 1
    assert result.counterexample.exact
    assert mc.run("found.toml", exact=False).verdict.item() == "refuted"


@pytest.mark.parametrize("seed", [0, 5])
def test_clopper_pearson_on_a_sum_that_is_rounded_down_is_refuted(seed):
    def rounded(n, delta, mean):
        count = np.floor(n * mean + 1e-9)
        high = special.betaincinv(count + 1, n - count, 1 - delta / 2)
        return 0 * mean, np.where(count < n, high, 1)

    assert mc.verify(rounded, independent=True, seed=seed, effort=0.3).counterexample.exact


def test_a_bound_for_coins_is_given_only_coins():
    result = mc.verify("clopper-pearson", independent=True, **FAST)
    assert not result.refuted
    assert "needs losses that are 0 or 1" in " ".join(str(result).split())


@pytest.mark.parametrize(
    ("bound", "refuted"),
    [
        (false_bounds.by_eigenvalue, True),
        (false_bounds.by_eigenvalue_if_reversible, False),
        ({"name": false_bounds.by_mixing_time, "factor": 0.5}, True),
        (false_bounds.by_mixing_time, False),
        (false_bounds.moments_at_one_half, True),
        (false_bounds.gaussian_tail, True),
    ],
)
def test_the_search_tells_traps_from_theorems(bound, refuted):
    result = mc.verify(bound, n=200, delta=1e-4, effort=0.2)
    assert (result.refuted, result.failures) == (refuted, [])


@pytest.mark.parametrize("span", [0, 1])
def test_bernstein_needs_its_second_term(span):
    result = mc.verify({"name": false_bounds.bernstein, "span": span}, independent=True, **FAST)
    assert result.refuted == (span == 0)


def no_floor(n, delta, mean):
    """Its low end claims too much, and its high end is sound."""
    return mean, mean + hoeffding(n, delta)


@pytest.mark.parametrize("side", ["upper", "lower"])
def test_only_the_side_in_use_can_miss(side):
    result = mc.verify(no_floor, "found.toml", side=side, independent=True, **FAST)
    assert result.refuted == (side == "lower")
    assert f"as {'an' if side == 'upper' else 'a'} {side} bound" in str(result)
    if result.refuted:
        assert tomllib.loads(Path("found.toml").read_text())["side"] == "lower"
        assert mc.run("found.toml").exact_miss.item() == pytest.approx(result.counterexample.miss)


def test_a_one_sided_miss_is_a_binomial_tail():
    result = mc.verify("naive", side="lower", processes=mc.Bernoulli(0.3), only=True, **FAST)
    ((name, (trial,)),) = result.trials.items()
    wanted = binom.sf(math.floor(50 * (0.3 + hoeffding(50, 0.1))), 50, 0.3)
    assert (name, trial.miss) == ("your processes", pytest.approx(wanted))


@pytest.mark.parametrize("looks", [["all"], ["4,8,12,16,24,32", "--looks", 48, "--looks", 64]])
def test_a_bound_for_one_look_is_refuted_by_many_and_the_study_has_them(looks):
    code, out, _ = mixcover(
        "verify", "wilson", "--independent", "--json", "--looks", *looks,
        "--n", 64, "--delta", 0.05, "--effort", 0.1,
    )  # fmt: skip
    said = json.loads(out)
    assert code == 1
    assert tomllib.loads(Path(said["saved"]).read_text())["looks"] == said["looks"]
    cell = mc.run(said["saved"]).squeeze()
    found = said["counterexample"]
    assert cell.verdict == "refuted"
    assert found["miss"] == pytest.approx(cell.exact_miss if found["exact"] else 1 - cell.coverage)


def test_a_union_bound_over_the_looks_survives_them():
    def union(n, delta, planned):
        assert planned == 40
        return hoeffding(n, delta / 2)

    result = mc.verify(union, looks=[10, 40], independent=True, delta=0.05, effort=0.1)
    assert (result.refuted, result.failures, result.n) == (False, [], [40])


MINE = """
from dataclasses import dataclass

import numpy as np

@dataclass
class Repeats:
    times: int
    risk: float = 0.5

    def sample(self, n, reps, rng):
        return rng.random((reps, n))[:, np.arange(n) // self.times]

twenty = Repeats(20)

def square(x):
    return x**2
"""


@pytest.mark.parametrize(
    "process",
    [
        "code/mine.py:twenty",
        '{kind="code/mine.py:Repeats", times=20}',
        '{kind="code/mine.py:Repeats", sweep.times=[1, 20]}',
        '{kind="refresh", r=0.95, loss="code/mine.py:square"}',
        '{kind="ar", phi=0.9, loss={kind="above", threshold=0.5}}',
        '{kind="regime", transition=[[0.99, 0.01], [0.01, 0.99]], losses=[0, 0.9]}',
    ],
)
def test_a_process_of_one_s_own_refutes_and_is_saved(process, monkeypatch):
    Path("code").mkdir()
    Path("code/mine.py").write_text(MINE)
    given = "--process", process, "--only", "-o", "out/found.toml", "--json"
    code, out, _ = mixcover("verify", "naive", *given, *QUICK)
    found = json.loads(out)["counterexample"]
    assert code == 1
    monkeypatch.chdir("code")
    cell = mc.run("../out/found.toml").squeeze()
    assert cell.verdict == "refuted"
    assert found["miss"] == pytest.approx(cell.exact_miss if found["exact"] else 1 - cell.coverage)


def test_own_processes_join_the_search_and_lead_its_finds():
    mild = mc.Regime([[0.8, 0.2], [0.2, 0.8]], [0, 1])
    result = mc.verify("naive", processes=[mild], n=[5, 60], delta=0.05, effort=0.1)
    assert result.counterexample.case.process.process == mild
    assert len(result.trials["your processes"]) > 5
    assert "from your processes" in " ".join(str(result).split())
    assert result.trials["rare or sticky regimes"]


def test_values_of_any_range_can_refute():
    result = mc.verify("normal", processes=mc.Values(mc.AR(0.7)), only=True, **FAST)
    exact = mc.coverage(mc.Values(mc.AR(0.7)), "normal", n=50, reps=0).exact_miss.item()
    assert (result.counterexample.miss, result.counterexample.exact) == (exact, True)


class Uniform:
    risk = 0.3

    def sample(self, n, reps, rng):
        return rng.random((reps, n))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"processes": Uniform()}, "declared risk"),
        ({"processes": Uniform(), "output": "found.toml"}, "FILE.py:NAME"),
        ({"processes": "{kind="}, "cannot read the process"),
        ({"processes": 3}, "not a process"),
        ({"processes": {"phi": 0.5}}, "kind is missing"),
        ({"processes": {"kind": "ar", "phi": 0.5, "assume": {"tau": 1}}}, "leave assume out"),
        ({"processes": {"kind": "ar", "sweep": {"phi": [0.1] * 101}}}, "at most 100"),
        ({"only": True}, "at least one"),
        ({"side": "left"}, "side"),
        ({"looks": "some"}, "looks must"),
        ({"looks": [10, 60]}, "at most n"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(mc.InputError, match=message):
        mc.verify("naive", **options, **FAST)


@pytest.mark.parametrize(
    ("bound", "options"),
    [
        ("betting", {"side": "upper"}),
        ("anytime", {"looks": "all"}),
        ("anytime-betting", {"looks": [3, 10, 30]}),
    ],
)
def test_the_newer_theorems_are_not_refuted(bound, options):
    result = mc.verify(bound, n=30, delta=0.2, effort=0.1, **options)
    assert (result.refuted, result.failures) == (False, [])
    assert not any(trial.reps for trial in result.trials["independent rows"])
    assert max(trial.miss for trial in result.trials["independent rows of three values"]) > 0
