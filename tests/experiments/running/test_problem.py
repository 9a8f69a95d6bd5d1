"""A user's whole pipeline as a study."""

import math

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from commands import mixcover
from scipy import stats

import mixcover as mc

CODE = """
import numpy as np
from scipy import stats

def simulate(n, rng):
    x = rng.normal(size=n)
    return x, 1.0 * x + rng.normal(size=n)

def slope(data):
    x, y = data
    return x @ y / (x @ x)

def textbook(data, delta):
    x, y = data
    error = np.sqrt(np.sum((y - slope(data) * x) ** 2) / (len(x) - 1) / (x @ x))
    reach = -special.stdtrit(len(x) - 1, delta / 2) * error
    return slope(data) - reach, slope(data) + reach
""".replace("import stats", "import special")
exec(CODE, SCOPE := {"__name__": "__main__"})
simulate, slope, textbook = (SCOPE[name] for name in ("simulate", "slope", "textbook"))


def test_an_exact_interval_covers_and_one_that_is_too_narrow_does_not():
    def known(data):
        return slope(data) - 1.96 / math.sqrt(data[0] @ data[0]) / 2, math.inf

    problem = mc.Problem(simulate, truth=1.0)
    result = mc.coverage(problem, [textbook, known, "auto"], n=8, reps=6000).squeeze()
    assert stats.binomtest(result.misses[0].item(), 6000, 0.05).pvalue > 1e-4
    assert stats.binomtest(result.too_high[1].item(), 6000, stats.norm.sf(0.98)).pvalue > 1e-4
    assert result.verdict.values[1:].tolist() == ["refuted", "not applicable"]
    assert (result.process.item(), result.risk.item()) == ("simulate", 1)


def test_a_replicate_depends_on_nothing_but_its_number(tmp_path):
    def vandal(data, rng):
        data[1][:] = rng.spawn(1)[0].normal()
        return -rng.random(), 2.0 + data[1][0] ** 2

    problem, options = mc.Problem(simulate, 1.0, slope), {"n": 12, "keep": True}
    alone = mc.coverage(problem, textbook, reps=100, workers=1, **options)
    mc.coverage(problem, [vandal, textbook], reps=37, output=tmp_path / "p.nc", **options)
    crowd = mc.coverage(problem, [vandal, textbook], reps=300, output=tmp_path / "p.nc", **options)
    xr.testing.assert_equal(crowd, mc.coverage(problem, [vandal, textbook], reps=300, **options))
    np.testing.assert_array_equal(crowd.low[..., 1:, :100], alone.low)
    assert len(np.unique(crowd.low[..., 0, :])) == 300
    data = mc.replay(tmp_path / "p.nc", 0, 12, 250, code=problem)
    at = crowd.squeeze().isel(bound=1, replicate=250)
    assert (at.low, at.high, at.estimate) == (*textbook(data, 0.05), slope(data))


def test_a_problem_has_its_spelling_in_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(CODE)
    (tmp_path / "p.toml").write_text(
        'n = 10\nreps = 200\nbounds = "mine.py:textbook"\nmeasures = "mine.py:slope"\n'
        '[[process]]\nkind = "problem"\nsimulate = "mine.py:simulate"\ntruth = 1.0\n'
    )
    assert mixcover("run", "p.toml").code == mixcover("report", "p.nc").code == 0
    result = mc.load("p.nc")
    assert result.misses == mc.coverage(mc.Problem(simulate, 1.0), textbook, n=10, reps=200).misses
    assert abs(result.measure_mean - 1) < 4 * result.measure_se
    replayed = mixcover(
        "replay", "p.nc", "--process", 0, "-n", 10, "--replicate", 3, "--study", "p.toml"
    )
    assert repr(float(mc.replay(result, 0, 10, 3, code="p.toml")[0][0])) in replayed.out


def test_a_truth_may_vary_and_looks_cut_tables():
    def draw(n, rng):
        centre = rng.normal(0, 5)
        return {"centre": centre, "table": pd.DataFrame({"x": rng.normal(centre, 1, n)})}

    def known(data, n):
        assert len(data["table"]) == n
        return data["table"].x.mean() + np.array([-1.96, 1.96]) / math.sqrt(n)

    problem = mc.Problem(draw, lambda data: data["centre"])
    result = mc.coverage(problem, known, n=10, looks=[5, 10], reps=1200, keep=True).squeeze()
    assert stats.binomtest(result.misses.item(), 1200, 0.0831).pvalue > 1e-3
    out = (result.low > result.replicate_truth) | (result.high < result.replicate_truth)
    assert out.sum() == result.misses


@pytest.mark.parametrize("estimate", [None, slope])
def test_a_declared_truth_is_checked(estimate):
    with pytest.warns(mc.StudyWarning, match="declared risk or truth"):
        result = mc.coverage(mc.Problem(simulate, 1.3, estimate), textbook, n=[5, 100], reps=400)
    assert result.off_target.all()
    right = mc.coverage(mc.Problem(simulate, 1.0, estimate), textbook, n=[5, 100], reps=400)
    assert not right.off_target.any()


@pytest.mark.parametrize(
    ("make", "bound", "message"),
    [
        (
            lambda n, rng: np.random.default_rng(0).normal(size=(2, n)),
            textbook,
            "draw from the rng",
        ),
        (lambda n, rng: 1 / 0, textbook, "simulate of lambda at n = 9 raised ZeroDivisionError"),
        (simulate, slope, "must return two numbers"),
        (simulate, lambda data, losses: 0, "so not for losses"),
    ],
)
def test_bad_pipelines_are_named(make, bound, message):
    with pytest.raises(mc.InputError, match=message):
        mc.coverage(mc.Problem(make, 1.0), bound, n=9, reps=5)
