"""The size limits that the manual states are those in the code."""

import math
import pkgutil
import re

import pytest
from manual import ROOT

STATED = {
    "`n`": "experiments.study.study:MAX_SIMULATED_ROWS",
    "`reps`": "experiments.study.study:MAX_REPS",
    "Cells, which are processes times sample sizes": "experiments.study.study:MAX_CELLS",
    r"Cells times levels $\delta$ times bounds": "experiments.study.study:MAX_ENTRIES",
    "Intervals that `keep` stores": "experiments.study.study:MAX_KEPT",
    "Looks in a cell": "experiments.study.study:MAX_LOOKS",
    "`--workers`": "experiments.running.backend:MAX_WORKERS",
    "The study file": "experiments.study.config:MAX_BYTES",
    "A result that `mc.load` opens": "experiments.results.storage:MAX_BYTES",
    "A data file, packed or unpacked": "experiments.reading.table:MAX_BYTES",
    "Cells of a table": "experiments.reading.table:MAX_CELLS",
    "Columns of a table": "experiments.reading.table:MAX_COLUMNS",
    "The absolute size of a value": "experiments.series.series:MAX_MAGNITUDE",
    "`--planned`": "sims.bounds.facts:MAX_ROWS",
    "`--n`": "experiments.verification.analysis:MAX_SIZE",
    "Pairs of `--n` and `--delta`": "experiments.verification.analysis:MAX_GRID",
    "Processes of your own": "experiments.verification.own:MAX_PROCESSES",
    "Shifts at which power is computed": "experiments.reports.comparison:MAX_SHIFTS",
    "The modulus of an autoregressive root": "generators.numerics.autoregression:MAX_ROOT",
    "The burn-in of `ARMA` or `GARCH`": "generators.processes.scaled:MAX_BURN_IN",
    "The horizon of `Overlap`": "generators.processes.overlap:MAX_HORIZON",
    "States of `Regime`": "generators.numerics.markov:MAX_STATES",
    "Thresholds of `Steps`": "generators.loss:MAX_STEPS",
    "Values from one call of `sample`": "generators.processes.base:MAX_VALUES",
    "Candidates in a scenario": "sims.scenarios.candidates:MAX_CANDIDATES",
    "Features in a scenario": "sims.scenarios.linear:MAX_FEATURES",
    "Training rows in a scenario": "sims.scenarios.reuse:MAX_TRAIN",
    "Splits times rows in a scenario": "sims.scenarios.folding:MAX_CELLS",
    "`resamples` of `bootstrap`": "sims.bounds.asymptotic:MAX_RESAMPLES",
    "Splits of a splitter": "sims.splitters.folds:MAX_SPLITS",
    "Rows that are averaged": "sims.laws.law:MAX_AVERAGED",
    "Rows, for a studentised interval on a Gaussian process": "sims.laws.gaussian:MAX_ROWS",
    "The horizon of `Overlap` with coin increments": "generators.chains:MAX_HORIZON",
}
UNITS = {None: 1, "MB": 10**6, "MiB": 2**20, "GiB": 2**30}


def first_number(text):
    found = re.search(r"(\d[\d,.]*)(?:\^\{?(\d+))?(?: (MB|MiB|GiB))?", text)
    return float(found[1].replace(",", "")) ** int(found[2] or 1) * UNITS[found[3]]


@pytest.mark.parametrize("quantity", STATED)
def test_a_stated_limit_is_the_one_in_force(quantity):
    page = (ROOT / "docs/reference/limits.md").read_text(encoding="utf-8")
    (stated,) = re.findall(rf"\| {re.escape(quantity)} \| ([^|]+) \|$", page, re.MULTILINE)
    assert math.isclose(first_number(stated), pkgutil.resolve_name(f"mixcover.{STATED[quantity]}"))
