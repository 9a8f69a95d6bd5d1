"""What ``--help`` says, and that its examples run."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer
from commands import mixcover

import mixcover as mc
from mixcover.experiments.cli import app
from mixcover.sims.bounds.catalogue import built_in

COMMANDS = typer.main.get_command(app).commands


@pytest.mark.parametrize("name", COMMANDS)
def test_help_shows_no_python_type_and_says_what_repeats(name):
    text = mixcover(name, "--help").out
    assert not re.search(r"<[\w\[\]]+>|\{\w+\}|\b(INTEGER|FLOAT|PATH)\b", text)
    for each in COMMANDS[name].params:
        if each.param_type_name == "option":
            assert ("Repeat" in each.help) == each.multiple, each.name
        else:
            assert each.metavar in text.splitlines()[0]
            assert each.metavar in COMMANDS[name].help


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("examples"), np.random.default_rng(0)
    for name in ("losses", "later", "forecasts"):
        table = pd.DataFrame(rng.random((80, 3)), columns=["new", "old", "sales"])
        table.to_csv(folder / f"{name}.csv", index=False)
    (folder / "study.toml").write_text(
        'n = 20\nbounds = ["naive"]\n[[process]]\nkind = "ar"\nphi = 0.5'
    )
    (folder / "mine.py").write_text("def my_bound(n, delta):\n    return 1.0\n")
    return folder


@pytest.mark.parametrize("name", COMMANDS)
def test_the_examples_run(name, folder, monkeypatch):
    monkeypatch.chdir(folder)
    if name in ("report", "replay") and not Path("quick.nc").exists():
        mc.coverage(mc.AR(0.5), "naive", n=2000, reps=10, exact=False, output="quick.nc")
    examples = mixcover(name, "--help").out.split("For example:")[1].strip().splitlines()
    sooner = {"run": ["--dry-run"], "verify": ["--effort", "0.1", "--independent"]}.get(name, [])
    for line in examples:
        program, command, *rest = shlex.split(line.split(" > ")[0])
        assert (program, command) == ("mixcover", name)
        assert mixcover(command, *rest, *sooner).code == 0, line


def test_the_list_of_commands_is_whole_on_a_narrow_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    assert "..." not in mixcover("--help").out.split("Commands:")[1]


def test_help_loads_no_numerical_library():
    code = "import sys, mixcover.experiments.cli; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_every_built_in_bound_is_listed():
    assert set(built_in()) <= set(re.findall(r"[\w-]+", mixcover("bound", "--list").out))
    listed = json.loads(mixcover("bound", "--list", "--json").out)
    assert listed.keys() == built_in().keys()
    assert listed["naive"] == {"standing": "theorem", "assumption": "independent rows"}
