"""Easy slips at the command line lose nothing, and get a message."""

import json

import pytest
from commands import mixcover

import mixcover as mc

MINE = """
import sys
def chatty(n):
    print("hello")
    return 0.3
def quits(n): sys.exit()
def windowed(n, window): return window / n
"""
STUDY = 'n = 20\nreps = 9\nbounds = "mine.py:{}"\n[[process]]\nkind = "overlap"\nhorizon = 1\n'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(MINE)
    for name in ("chatty", "quits"):
        (tmp_path / f"{name}.toml").write_text(STUDY.format(name))
    values = mc.Losses(mc.AR(0.2)).sample(200, 1, 1)[0]
    (tmp_path / "data.csv").write_text("\n".join(["loss", *map(str, values)]))
    (tmp_path / "notes.md").write_text("# My notes")
    mc.coverage(mc.AR(0), n=20, reps=9, output="result.nc")
    return tmp_path


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("calibrate data.csv -o result.nc", "ends in .html"),
        ("calibrate data.csv --save-twins chatty.toml", "holds something else"),
        ("report result.nc -o chatty.toml", "holds something else"),
        ("report result.nc -o data.csv", "holds something else"),
        ("report result.nc -o notes.md", "holds something else"),
        ("run chatty.toml -o mine.py --overwrite", "netCDF"),
        ("studies result.nc", "unknown study"),
        ("report ~nobody-of-this-name/result.nc", "cannot read"),
        ("run " + "x" * 300, "x" * 300),
        ("bound --n 9 --bound mine.py:quits", "called exit"),
        ("bound --n 9 --bound mine.py:windowed", "windowed needs window"),
    ],
    ids=lambda text: text[:40],
)
def test_a_slip_is_explained_and_changes_nothing(folder, line, message):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    finished = mixcover(*line.split())
    assert (finished.code, message in finished.err) == (2, True)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize("extension", ["csv", "md", "tex", "toml"])
def test_an_export_replaces_an_earlier_one(extension):
    assert [mixcover("report", "result.nc", "-o", f"a.{extension}").code for _ in "12"] == [0, 0]


def test_a_bound_cannot_end_the_run_or_spoil_its_json():
    assert mixcover("run", "quits.toml").code == 1
    assert (
        json.loads(mixcover("run", "chatty.toml", "--json").out)["results"][0]["half_width"] == 0.3
    )
    assert json.loads(mixcover("bound", "--n", 9, "--bound", "mine.py:chatty", "--json").out)
