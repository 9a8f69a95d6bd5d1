import json

import pytest
import tomli_w
from commands import mixcover
from hypothesis import given, settings
from hypothesis import strategies as st

import mixcover as mc
from mixcover.experiments.running.runner import run_study
from mixcover.experiments.study.config import built_in_studies, parse_study, read_study
from mixcover.experiments.study.user_code import Files

AR = '[[process]]\nkind = "ar"\nphi = 0.5\n'


def parse(text):
    return parse_study(text, Files())


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_only_sweep_makes_a_grid():
    study = parse("""
        n = 1e3
        [[process]]
        kind = "AR"
        phi = [0.5, 0.3]
        [[process]]
        kind = "ar"
        sweep.phi = [0, 0.9]
        loss.kind = "above"
        sweep.loss.threshold = [0, 1]
    """)
    assert study.n == (1000,)
    assert study.labels == (
        "AR([0.5, 0.3]), X > 0", "AR(0), X > 0", "AR(0), X > 1", "AR(0.9), X > 0", "AR(0.9), X > 1",
    )  # fmt: skip


def test_a_file_and_python_give_one_result(folder):
    text = (
        'n = [60]\nreps = 500\nseed = 3\n[[process]]\nkind = "overlap"\nsweep.horizon = [2, 3.0]\n'
    )
    (folder / "study.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    read = mc.run("study.toml")
    assert read.equals(mc.coverage([mc.Overlap(2), mc.Overlap(3)], n=60, reps=500, seed=3))
    assert read.horizon.values.tolist() == [2, 3]


def test_users_code_is_found_beside_the_study(folder):
    (folder / "sub").mkdir()
    (folder / "sub/mine.py").write_text(
        "import mixcover as mc\n"
        "def wide(n, factor=1): return factor / n**0.5\n"
        "def tails(x): return abs(x) > 1\n"
        "def windows(h): return mc.Overlap(h)\n"
    )
    (folder / "sub/study.toml").write_text(
        'n = 100\nreps = 10\nbounds = [{ name = "mine.py:wide", factor = 2, label = "twice" }]\n'
        '[[process]]\nkind = "mine.py:windows"\nsweep.h = [2]\nloss = "mine.py:tails"\n'
    )
    result = mc.run("sub/study.toml").squeeze()
    assert (result.bound, result.half_width, result.h) == ("twice", 0.2, 2)
    assert result.risk == pytest.approx(0.3173105079)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n = [", "not valid TOML"),
        (AR, "n is missing"),
        ("n = 5", "[[process]]"),
        ('n = 5\n[process]\nkind = "ar"', "two brackets"),
        ("n = 5\nRepz = 3\n" + AR, "Did you mean 'reps'"),
        ("n = 5\n" + AR + "reps = 3", "reps belongs above"),
        ("n = 5\n" + AR + "phy = 3", "process 1 (ar): unknown key of ar 'phy'"),
        ("n = 5\n" + AR + "sweep.phi = [0.1]", "also given a fixed value"),
        ("n = 5\n" + AR + "sweep.x = 0.1", "must be a list"),
        ("n = 5\n" + AR + AR, "twice"),
        ("n = 5\n" + AR + 'loss = "below"', "unknown kind of loss"),
        ("n = 5\n" + AR + 'assume.beta = "fast"', "cannot read beta"),
        ("n = 5\n" + AR.replace("0.5", "1"), "unit root"),
        ("n = 5\n" + AR.replace("0.5", '"0,5"'), "phi must be"),
        ('n = 5\n[[process]]\nkind = "overlap"', "missing a required argument: 'horizon'"),
        ("n = 5\n[[process]]\nphi = 1", "process 1 kind is missing"),
        ('n = 5\nbounds = ["none.py:f"]\n' + AR, "there is no file"),
        ("n = true\n" + AR, "n must be a whole number"),
        ("n = 5\n" + AR + "".join(f"sweep.{k} = {list(range(999))}\n" for k in "abc"), "limit"),
        ("#" * 2**23, "at most 4 MiB"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_bad_study_gets_one_message(folder, text, message):
    (folder / "bad.toml").write_text(text)
    finished = mixcover("run", "bad.toml")
    assert (finished.code, finished.out) == (2, "")
    assert finished.err.startswith("Error: bad.toml: ")
    assert message in finished.err
    assert [path.name for path in folder.iterdir()] == ["bad.toml"]


WORDS = ["kind", "name", "phi", "tau", "beta", "window", "lag", "threshold", "block_length", "code"]
NAMES = [
    "ar",
    "above",
    "regime",
    "naive",
    "blocking",
    "martingale",
    "tau-geyer",
    "exp:1",
    "coin",
    "",
]
VALUES = st.recursive(
    st.integers(-2, 40)
    | st.floats()
    | st.floats(0, 1)
    | st.booleans()
    | st.sampled_from(NAMES)
    | st.dates(),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=2)
    ),
    max_leaves=5,
)
GOOD = [
    {"kind": "ar", "phi": 0.5},
    {"kind": "overlap", "horizon": 3, "increments": "coin"},
    {"kind": "regime", "transition": [[0.5, 0.5], [0.1, 0.9]], "loss_rates": [0.1, 0.9]},
    {"kind": "regime", "transition": [[0.5, 0.5], [0.1, 0.9]], "means": [0, 1], "sds": [1, 2]},
]


@settings(max_examples=400)
@given(st.sampled_from(GOOD), st.data(), VALUES)
def test_any_value_anywhere_runs_or_is_explained(process, data, value):
    table = {"n": 12, "reps": 3, "exact": False, "process": [process := dict(process)]}
    top = ["n", "delta", "bounds", "measures", "seed", "exact", "assume", "title", "process"]
    key = data.draw(st.sampled_from([*top, *process, "loss", "sweep", "risk", "tau", "label"]))
    (table if key in top else process)[key] = value
    try:
        study = parse(tomli_w.dumps(table))
        result = run_study(study, workers=1) if max(study.n) < 100 else None
    except mc.InputError:
        return
    assert result is None or (result.reps <= 3).all()


@pytest.mark.parametrize("name", built_in_studies())
def test_every_shipped_study_runs(name):
    study = read_study(name, reps=8, exact=False)
    result = run_study(study)
    assert study.title
    assert ((result.reps == 8) | (result.verdict == "not applicable")).all()


def test_the_default_run_prints_verdicts_and_saves(folder):
    finished = mixcover("run")
    assert finished.code == 0
    assert max(map(len, finished.out.splitlines())) <= 100
    assert "*0.542" in finished.out
    verdicts = mc.load("quick.nc").verdict.squeeze()
    assert verdicts.sel(bound="naive").values.tolist() == ["covers", *["refuted"] * 4]
    assert (verdicts.sel(bound=["ess", "blocking"]) == "covers").all()
    assert len(json.loads(mixcover("run", "--json").out)["results"]) == verdicts.size


def test_a_dry_run_saves_nothing(folder):
    found = json.loads(mixcover("run", "hit-rate", "--dry-run", "--json").out)
    assert (found["cells"], found["seconds"] > 0) == (2, True)
    assert not list(folder.iterdir())


def test_a_built_in_study_can_be_printed_and_run():
    assert "grid" in mixcover("studies").out
    assert parse(mixcover("studies", "quick").out).spec == read_study().spec
    assert "Built-in studies" in mixcover("run", "missing.toml").err
