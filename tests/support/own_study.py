"""A study file whose bound is in a module beside it, which tests edit."""

import re
import sys
from pathlib import Path

import mixcover as mc

STUDY = """
n = [20, 40]
delta = [0.1, 0.01]
reps = 400
exact = false
bounds = ["naive", "mine.py:mine"]
[[process]]
kind = "ar"
sweep.phi = [0.5, 0.9]
"""
HEAD = """
import functools, importlib, json, os, sys, types
from pathlib import Path
import numpy as np
HERE = Path(__file__).parent
"""
MINE = """
def mine(losses, n, delta, tau):
    mean = losses.mean(axis=1)
    return mean - ({0}), mean + ({0})
"""


def prepare(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("study.toml").write_text(STUDY)
    Path("loose").mkdir()


def run(**options):
    return mc.run("study.toml", "out.nc", workers=1, **options)


def write(width, beside, expression, monkeypatch, bound=MINE):
    monkeypatch.setenv("WIDTH", width)
    Path("width.txt").write_text(width)
    for file in ("helper.py", "loose/inner.py"):
        Path(file).write_text(f"w = {width}")
    code = re.sub(r"\bW\b", width, f"{beside}\n{bound.format(expression)}")
    Path("mine.py").write_text(HEAD + code)
