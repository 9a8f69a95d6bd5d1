"""Stored counts are used again if, and only if, everything still behaves the same."""

import json
import os
import types
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from commands import mixcover
from own_study import prepare, run, write

import mixcover as mc
from mixcover.experiments.reports.reproduce import reproduction
from mixcover.experiments.running import resume
from mixcover.experiments.running.behaviour import alike, sketch
from mixcover.experiments.study import specs
from mixcover.experiments.study.config import read_study

pytestmark = pytest.mark.filterwarnings("ignore::mixcover.StudyWarning")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    prepare(tmp_path, monkeypatch)


# The code beside the bound, and its half-width. W is 0.01, and then 0.2. It stands also in the
# environment, in width.txt, in helper.py, and in loose/inner.py, whose folder has no __init__.py.
EDITS = {
    "its own constant": ("", "W"),
    "its own rare path": ("", "W if n > 10**6 else 0.1"),
    "a global": ("X = W", "X"),
    "a global array": ("X = np.array([W])", "X[0]"),
    "a global dict": ("X = {'w': W}", "X['w']"),
    "a helper": ("def f(): return W", "f()"),
    "a helper's helper": ("def g(): return W\ndef f(): return g()", "f()"),
    "a helper's default": ("def f(w=W): return w", "f()"),
    "a cached helper": ("@functools.cache\ndef f(): return W", "f()"),
    "a closure": ("f = (lambda w: lambda: w)(W)", "f()"),
    "a partial": ("f = functools.partial(max, W)", "f(0)"),
    "a function's attribute": ("def f(): pass\nf.w = W", "f.w"),
    "a class attribute": ("class C: w = W", "C.w"),
    "a base class": ("class B: w = W\nclass C(B): pass", "C().w"),
    "a property": ("class C: w = property(lambda self: W)", "C().w"),
    "__getattr__": ("class C:\n def __getattr__(self, name): return W", "C().w"),
    "a generator": ("def f(): yield W", "next(f())"),
    "globals()": ("X = W", "globals()['X']"),
    "eval": ("X = W", "eval('X')"),
    "a file": ("", "float((HERE / 'width.txt').read_text())"),
    "a file read by NumPy": ("", "np.loadtxt(HERE / 'width.txt')"),
    "a file read on import": ("X = json.loads((HERE / 'width.txt').read_text())", "X"),
    "the environment": ("", "float(os.environ['WIDTH'])"),
    "a module": ("import helper", "helper.w"),
    "a module as an argument": ("import helper\ndef f(module): return module.w", "f(helper)"),
    "a module in a list": ("import helper\nX = [helper]", "X[0].w"),
    "getattr": ("import helper", "getattr(helper, 'w')"),
    "an import in a helper": ("def f():\n import helper\n return helper.w", "f()"),
    "import_module": ("", "importlib.import_module('helper').w"),
    "no __init__.py": ("from loose import inner", "inner.w"),
    "another ufunc": ("f = np.minimum if W < 0.1 else np.maximum", "f(0.01, 0.2)"),
    "numpy.vectorize": ("f = np.vectorize(lambda x: W)", "f(mean)"),
    "numba.vectorize": ("import numba\n@numba.vectorize\ndef f(x): return W", "f(mean)"),
    "a frozen distribution": ("from scipy.stats import norm\nX = norm(W)", "X.mean()"),
    "only at one n": ("X = W", "X if n == 40 else 0.1"),
    "only at one delta": ("X = W", "X if delta < 0.05 else 0.1"),
    "only on one process": ("X = W", "X if tau > 10 else 0.1"),
    "only on some paths": ("X = W", "np.where(mean > 0.7, X, 0.1)"),
    "by one part in a million": ("X = 0.1 + W / 1e6", "X"),
    "to no interval": ("X = np.nan if W > 0.1 else np.inf", "X"),
}


@pytest.mark.parametrize("kind", EDITS)
def test_an_edit_is_never_mixed_or_shown_stale(kind, monkeypatch):
    write("0.01", *EDITS[kind], monkeypatch)
    run()
    write("0.2", *EDITS[kind], monkeypatch)
    with pytest.raises(mc.InputError, match=r"mine.* has changed.*--overwrite"):
        run(reps=400 if len(kind) % 2 else 500)
    write("0.01", *EDITS[kind], monkeypatch)
    with resume.open_checkpoint(read_study("study.toml"), "out.nc", overwrite=False) as stored:
        assert stored.reused == 16 * 400


@pytest.mark.parametrize("reps", [0, 400])
@pytest.mark.parametrize(
    "bound",
    [
        "def mine(n): return X",
        "def mine(n): return mc.Width(0.1, range(int(100 * X)))",
        "def mine(mean): return np.where(mean > 0.97, X, 0.3)",
        "def mine(mean): return np.where(mean == 0, 3 * X, 0.3)",
    ],
)
def test_an_edited_rule_is_seen_with_or_without_replicates(bound, reps, monkeypatch):
    write("0.01", "import mixcover as mc\nX = W", "", monkeypatch, bound)
    first = run(reps=reps, exact=True)
    assert first.exact_miss.notnull().all()
    assert run(reps=reps, exact=True).encoding["reused"] == 1
    write("0.2", "import mixcover as mc\nX = W", "", monkeypatch, bound)
    with pytest.raises(mc.InputError, match=r"mine.* has changed"):
        run(reps=reps, exact=True)


def test_an_unchanged_bound_resumes_after_it_has_filled_its_caches():
    from scipy.stats import norm

    def make(scale):
        cache = {}

        def mine(losses, delta):
            if delta not in cache:
                cache[delta] = norm.isf(delta / 2)
            return scale[0] * cache[delta] * losses.std(axis=1) / 7

        return mine

    bounds = [make([1.0]), make([2.0])]
    study = {"processes": mc.AR(0.5), "n": 50, "exact": False}
    mc.coverage(bounds=bounds, reps=300, output="out.nc", **study)
    resumed = mc.coverage(bounds=bounds[::-1], reps=600, output="out.nc", **study)
    assert resumed.encoding["reused"] == 0.5
    xr.testing.assert_identical(resumed, mc.coverage(bounds=bounds[::-1], reps=600, **study))
    assert resumed.half_width[..., 0] == pytest.approx(2 * resumed.half_width[..., 1])


@pytest.mark.parametrize("settings", [{}, {"looks": [20, 60], "side": "upper"}, {"keep": True}])
def test_every_built_in_bound_is_found_to_be_unchanged(settings):
    processes = [mc.Overlap(3), mc.Values(mc.AR(0.5))]
    study = {"n": 60, "exact": False, "measures": "tau-geyer", "output": "out.nc", **settings}
    first = mc.coverage(processes, list(specs.built_in()), reps=250, **study)
    again = mc.coverage(processes, list(specs.built_in()), reps=250, **study)
    xr.testing.assert_identical(again, first)
    assert again.encoding["reused"] == 1


def test_last_bits_are_no_change_on_any_scale():
    values = np.random.default_rng(0).normal(size=(4, 2000))
    for scale, offset in [(1, 0), (1e-200, 0), (1e300, 0), (1e-3, 1e6)]:
        x = offset + scale * values
        assert alike(sketch(x), sketch(x * (1 + 1e-14)))
        for other in (
            offset + 1.1 * scale * values,
            x[::-1] + scale / 10,
            np.where(x == x[0, 5], np.nan, x),
        ):
            assert not alike(sketch(x), sketch(other))
    assert not alike(sketch(values), sketch(values[:, ::-1]))


@pytest.mark.parametrize("name", ["naive", "normal"])
def test_a_newer_built_in_bound_that_differs_is_refused(name, monkeypatch):
    study = {"processes": mc.AR(0.5), "bounds": name, "n": 50, "reps": 300, "output": "out.nc"}
    mc.coverage(**study)
    known = specs.built_in()
    other = known["ess" if name == "naive" else "ewc"]
    monkeypatch.setattr(specs, "built_in", lambda: {name: other})
    with pytest.raises(mc.InputError, match=f"{name} has changed: on AR"):
        mc.coverage(**study)


def test_reuse_is_said_and_every_version_is_recorded(monkeypatch):
    write("0.1", "", "W", monkeypatch)
    today = resume.versions(*resume.STUDY_PACKAGES)
    older = [json.loads(today) | {"numpy": version} for version in ("1.0", "1.1")]
    with monkeypatch.context() as patch:
        for reps, versions in zip((100, 200), older, strict=True):
            patch.setattr(resume, "versions", lambda *_, v=versions: json.dumps(v))
            printed = mixcover("run", "study.toml", "-o", "out.nc", "--reps", reps).out
            assert ("50% of this study was reused" in printed) == (reps == 200)
    result = run(reps=200)
    assert "All of this study was reused" in str(mc.summary(result))
    assert mc.summary(result).to_dict()["reused"] == 1
    saved = mc.load("out.nc")
    assert (saved.attrs["versions"], json.loads(saved.attrs["earlier_versions"])) == (today, older)
    assert "numpy 1.1" in str(reproduction(saved))
    fresh = run(reps=200, overwrite=True)
    assert "earlier_versions" not in fresh.attrs
    assert "reused" not in str(mc.summary(fresh))
    xr.testing.assert_equal(fresh, result)


def test_a_bound_that_uses_the_global_random_state_is_told_so(monkeypatch):
    write("0.1", "", "np.random.random(len(mean))", monkeypatch)
    run()
    with pytest.raises(mc.InputError, match=r"mine .* other numbers each time.* rng"):
        run()


def test_a_bound_that_failed_can_be_mended_in_a_helper(monkeypatch):
    write("0.01", "def f(n):\n assert n < 40\n return W", "f(n)", monkeypatch)
    assert (run().status == "failed").any()
    write("0.2", "def f(n): return W", "f(n)", monkeypatch)
    xr.testing.assert_identical(run(), mc.run("study.toml"))


def test_a_bound_that_now_raises_is_not_shown_as_done(monkeypatch):
    write("0.1", *EDITS["a file"], monkeypatch)
    first = run()
    Path("width.txt").unlink()
    assert (run().status.sel(bound="mine") == "failed").all()
    Path("width.txt").write_text("0.1")
    xr.testing.assert_identical(again := run(), first)
    assert again.encoding["reused"] == 1


def test_a_bound_that_has_come_to_apply_is_run(monkeypatch):
    beside = f"from {specs.Bound.__module__} import NotApplicableError\ndef f():\n "
    write("0.1", beside + "raise NotApplicableError('not yet')", "f()", monkeypatch)
    assert (run().status.sel(bound="mine") == "not applicable").all()
    write("0.1", beside + "return W", "f()", monkeypatch)
    assert (run().status == "done").all()


class Coins:
    """Its rate and its declared risk come from the environment."""

    risk = property(lambda self: float(os.environ["RISK"]))

    def sample(self, n, reps, rng):
        return rng.random((reps, n)) < (float(os.environ["RATE"]) if n > 30 else 0.5)


def pairs(n, rng):
    return {"x": rng.normal(float(os.environ["RATE"]), size=n), "name": "text"}


def problem():
    return mc.Problem(pairs, truth=lambda data: float(os.environ["RISK"]))


@pytest.mark.parametrize("setting", ["RATE", "RISK"])
@pytest.mark.parametrize(("make", "bound"), [(Coins, "naive"), (problem, lambda data: (0, 1))])
def test_a_process_that_has_changed_is_not_extended_or_replayed(make, bound, setting, monkeypatch):
    monkeypatch.setenv("RATE", "0.5")
    monkeypatch.setenv("RISK", "0.5")
    study = {"bounds": bound, "n": [20, 40], "reps": 50}
    unsaved = mc.coverage(make(), **study)
    xr.testing.assert_identical(mc.coverage(make(), **study, output="out.nc"), unsaved)
    assert mc.coverage(make(), **study, output="out.nc").encoding["reused"] == 1
    assert len(mc.replay(unsaved, 0, 40, 7, code=make()))
    monkeypatch.setenv(setting, "0.4")
    with pytest.raises(mc.InputError, match="has changed: it gives other values or another truth"):
        mc.coverage(make(), **study, output="out.nc")
    with pytest.raises(mc.InputError, match="no longer gives the values"):
        mc.replay(unsaved, 0, 40, 7, code=make())


def test_an_edited_estimate_is_not_mixed(monkeypatch):
    def estimate(data):
        return data.mean() * float(os.environ["RATE"])

    normal = mc.Problem(lambda n, rng: rng.normal(size=n), truth=0, estimate=estimate)
    study = {"bounds": lambda data: (-1, 1), "n": 20, "reps": 50, "output": "out.nc"}
    monkeypatch.setenv("RATE", "1")
    mc.coverage(normal, **study)
    assert mc.coverage(normal, **study).encoding["reused"] == 1
    monkeypatch.setenv("RATE", "5")
    with pytest.raises(mc.InputError, match="has changed"):
        mc.coverage(normal, **study)


@pytest.mark.parametrize(
    "hold",
    [types.SimpleNamespace, lambda x, name: pd.DataFrame({"x": x, "day": np.datetime64("2020")})],
)
def test_an_object_or_a_table_with_dates_is_checked_before_a_replay(hold, monkeypatch):
    held = mc.Problem(lambda n, rng: hold(**pairs(n, rng)), truth=0)
    monkeypatch.setenv("RATE", "1")
    result = mc.coverage(held, lambda data: (-1, 1), n=20, reps=10)
    assert len(mc.replay(result, 0, 20, 7, code=held).x) == 20
    monkeypatch.setenv("RATE", "1.1")
    with pytest.raises(mc.InputError, match="no longer gives the values"):
        mc.replay(result, 0, 20, 7, code=held)


@pytest.mark.parametrize("look", [20, 50])
def test_an_exact_law_of_looks_is_not_shown_stale(look, monkeypatch):
    def mine(n):
        return float(os.environ["WIDTH"]) if n == look else 1.0

    regime = mc.Regime([[0.9, 0.1], [0.1, 0.9]], [0.3, 0.7])
    study = {"n": 50, "looks": [20, 50], "reps": 0, "output": "out.nc"}
    monkeypatch.setenv("WIDTH", "0.3")
    assert mc.coverage(regime, mine, **study).exact_miss.item() > 0
    assert mc.coverage(regime, mine, **study).encoding["reused"] == 1
    monkeypatch.setenv("WIDTH", "0.1")
    with pytest.raises(mc.InputError, match="mine has changed"):
        mc.coverage(regime, mine, **study)


@pytest.mark.parametrize("keep", [False, True])
def test_a_bound_that_fails_in_an_extension_shows_what_a_fresh_run_would(keep):
    def fragile(losses):
        if losses[:, :11].all(axis=1).any():
            raise ValueError("a rare path")
        return np.full(len(losses), 0.5)

    study = {"processes": mc.AR(0), "bounds": ["naive", fragile], "n": 20, "keep": keep}
    assert (mc.coverage(**study, reps=100, output="out.nc").verdict == "covers").all()
    extended = mc.coverage(**study, reps=20_000, output="out.nc")
    assert extended.verdict.values.ravel().tolist() == ["covers", "inconclusive"]
    xr.testing.assert_identical(extended, mc.coverage(**study, reps=20_000))


def test_a_bound_sees_few_more_paths_and_none_without_an_output():
    seen = []

    def spy(losses):
        seen.append(len(losses))
        return 0.0, 1.0

    counts = []
    for output in (None, "out.nc", "out.nc"):
        seen.clear()
        mc.coverage(mc.AR(0.5), spy, n=20, reps=2000, exact=False, output=output)
        counts.append(sum(seen))
    assert counts[0] == 2000 < counts[1] <= 2040
    assert 0 < counts[2] <= 40


def test_an_infinite_option_leaves_valid_json():
    result = mc.coverage(mc.AR(0.5), {"name": lambda n, w=1: w, "w": np.inf}, n=20, reps=10)
    for name in ("study", "draws"):
        json.loads(result.attrs[name], parse_constant=pytest.fail)
    assert "w = inf" in str(reproduction(result))
