"""How long the commands and the exact laws take, and how that grows with the input.

Run on an idle machine: python tests/benchmarks/command_speed.py [PART...]
"""

import contextlib
import functools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from speed import header, row, seconds

import mixcover as mc

MIXCOVER = Path(sys.executable).with_name("mixcover")
STICKY = [[0.98, 0.02], [0.05, 0.95]]

# What each command cannot do without. xarray loads dask.array when it makes its first dataset.
BASIC = "typer, numpy"
SERIES = f"{BASIC}, pandas, pyarrow.compute, bs4, scipy.special, scipy.fft, numba"
RECORD = f"{SERIES}, xarray, dask.array"
STUDY = "pydantic.main, filelock, tqdm"
TWINS = f"{RECORD}, {STUDY}, scipy.optimize"
RESULT = f"{BASIC}, scipy.special, numba, xarray, dask.array, h5netcdf, h5py"
PAGE = "matplotlib.figure, jinja2"


def process(*arguments, **environment):
    """Seconds, and peak MiB, of one real process. A small one starts it: the peak is inherited."""
    starter = (
        "import resource, subprocess, sys, time; start = time.perf_counter(); "
        "subprocess.run(sys.argv[1:], check=True, capture_output=True); "
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    line = [sys.executable, "-c", starter, *map(str, arguments)]
    elapsed, peak = map(float, subprocess.check_output(line, env=os.environ | environment).split())
    return elapsed, peak / 1024


def command(line, repeats=1):
    return min(process(MIXCOVER, *line.split()) for _ in range(repeats))


@functools.cache
def importing(libraries):
    """Seconds for a process that only imports them, and pays for no garbage collection."""
    code = f"import gc, os; gc.disable(); import {libraries}; os._exit(0)"
    return min(process(sys.executable, "-c", code)[0] for _ in range(3))


def minutes(n):
    return pd.date_range("2020-01-01", periods=n, freq="min", name="time")


def hits(n):
    return pd.DataFrame({"hit": mc.Losses(mc.AR(0.7)).sample(n, 1, 1)[0].astype(int)}, minutes(n))


def returns(n):
    values = mc.Values(mc.AR(0.3)).sample(n, 2, 2).T + np.array([0.05, 0])
    return pd.DataFrame(values.round(5), minutes(n), ["new", "old"])


def models(n, count):
    losses = mc.Losses(mc.AR(0.5), mc.NormalCdf()).sample(n, count, 3).T
    return pd.DataFrame(losses.round(4), minutes(n)).add_prefix("m")


def stacked(n, count):
    return models(n, count).melt(var_name="model", value_name="loss", ignore_index=False)


@functools.cache
def file(table, *size):
    """The name of a CSV file that holds ``table(*size)``."""
    table(*size).to_csv(name := "-".join(map(str, (table.__name__, *size))) + ".csv")
    return name


def small():
    """A second run, against the time to import the libraries."""
    header("Command", "Seconds", "Over importing its libraries", "Peak MiB")
    sharpe, against = "--column new --statistic sharpe", "--against 0.5"
    for what, line, libraries in (
        ("`--help`", "--help", "typer"),
        ("`bound --n 2000 --beta exp:0.35`", "bound --n 2000 --beta exp:0.35", BASIC),
        ("`run`", "run --overwrite", f"{RESULT}, {STUDY}"),
        (
            "`run hit-rate --reps 1000`",
            "run hit-rate --reps 1000 --overwrite",
            f"{RESULT}, {STUDY}",
        ),
        ("`report`", "report quick.nc -o quick.html --overwrite", f"{RESULT}, {PAGE}"),
        ("`calibrate --against`, 300 hits", f"calibrate {file(hits, 300)} {against}", TWINS),
        ("`calibrate`, 5,000 hits", f"calibrate {file(hits, 5000)}", TWINS),
        (
            "`calibrate --minus`, 5,000 returns",
            f"calibrate {file(returns, 5000)} --minus old",
            TWINS,
        ),
        (
            "`calibrate --statistic sharpe`, 1,000 returns",
            f"calibrate {file(returns, 1000)} {sharpe}",
            TWINS,
        ),
        (
            "`calibrate --by`, 8 series of 500 rows",
            f"calibrate {file(stacked, 500, 8)} --by model",
            TWINS,
        ),
        (
            "`calibrate -o`, 1,000 hits",
            f"calibrate {file(hits, 1000)} -o a.html --overwrite",
            f"{TWINS}, {PAGE}",
        ),
        (
            "`select --window`, 30 candidates by 2,000 rows",
            f"select {file(models, 2000, 30)} --baseline m0 --window 10",
            RECORD,
        ),
        ("`monitor`, 5,000 hits", f"monitor {file(hits, 5000)}", SERIES),
    ):
        elapsed, peak = command(line, 3)
        row(what, f"{elapsed:.2f}", f"{elapsed - importing(libraries):.2f}", f"{peak:.0f}")


def growth():
    """Whole commands on a large file, and on one with ten times its rows or columns."""
    header("Command", "Size", "Seconds", "At ten times", "Peak MiB", "At ten times")
    for line, size, files in (
        ("calibrate", "100,000 rows", [(hits, 10**5), (hits, 10**6)]),
        (
            "calibrate --by model",
            "100 series of 1,000 rows",
            [(stacked, 1000, 100), (stacked, 1000, 1000)],
        ),
        ("monitor", "100,000 rows", [(hits, 10**5), (hits, 10**6)]),
        ("monitor --window 20", "100,000 rows", [(hits, 10**5), (hits, 10**6)]),
        (
            "select --baseline m0",
            "100 candidates by 5,000 rows",
            [(models, 5000, 100), (models, 5000, 1000)],
        ),
        (
            "select --baseline m0",
            "100 candidates by 1,000 rows, long",
            [(stacked, 1000, 100), (stacked, 1000, 1000)],
        ),
    ):
        times, peaks = zip(*(command(f"{line} {file(*each)}") for each in files), strict=True)
        row(f"`{line}`", size, *(f"{t:.1f}" for t in times), *(f"{p:.0f}" for p in peaks))


def studies():
    """The other commands, once each."""
    for cells in (1000, 10_000):
        phis = np.linspace(-0.9, 0.9, cells // 10).round(5).tolist()
        Path(f"cells{cells}.toml").write_text(
            f"n = {list(range(20, 220, 20))}\nreps = 200\nexact = false\n"
            f'[[process]]\nkind = "ar"\nsweep.phi = {phis}'
        )
    Path("long.toml").write_text('n = 1e7\nreps = 50\n[[process]]\nkind = "ar"\nphi = 0.9')
    header("Command", "Seconds", "Peak MiB")
    elapsed, peak = process(sys.executable, "-c", "import mixcover")
    row("`import mixcover`", f"{elapsed:.2f}", f"{peak:.0f}")
    elapsed, peak = process(MIXCOVER, "run", "--overwrite", NUMBA_CACHE_DIR="empty")
    row("`run`, with no kernel compiled", f"{elapsed:.1f}", f"{peak:.0f}")
    for what, line in (
        ("`run`, 50 paths of 10^7 rows", "run long.toml"),
        ("`run`, 1,000 small cells", "run cells1000.toml"),
        ("`run`, 10,000 small cells", "run cells10000.toml"),
        ("`run grid`: 90 cells, 13 billion steps", "run grid"),
        ("`report`, 10,000 cells", "report cells10000.nc -o cells.html"),
        ("`verify blocking`", "verify blocking"),
        ("`verify blocking-kl`", "verify blocking-kl"),
    ):
        elapsed, peak = command(line)
        row(what, f"{elapsed:.1f}", f"{peak:.0f}")


def functions():
    """Each makes its input, and returns the call to time."""

    def reading(suffix, save):
        def call(n):
            save(returns(n).reset_index(), f"table.{suffix}")
            return lambda: mc.read_table(f"table.{suffix}")

        return call

    def splitting(n):
        rows = stacked(n // 10, 10)
        return lambda: list(mc.CombinatorialPurgedKFold(horizon=5).split(rows))

    def scenario(source):
        return lambda n: lambda: mc.coverage(source, "naive", n=n, reps=64, exact=False, workers=1)

    def powers(reps):
        result = mc.coverage(mc.Values(mc.AR(0.5)), ["hac", "ewc"], n=50, reps=reps, keep=True)
        return lambda: (mc.power(result, np.linspace(0, 1, 21)), mc.contrast(result, "hac", "ewc"))

    def planning(dimension):
        return lambda: mc.rows_needed(0.05, beta="exp:0.1", vc_dimension=dimension)

    header("In Python", "Size", "Seconds", "At ten times")
    for what, size, unit, call in (
        ("`read_table`, CSV", 30_000, "rows", reading("csv", pd.DataFrame.to_csv)),
        ("`read_table`, Parquet", 100_000, "rows", reading("parquet", pd.DataFrame.to_parquet)),
        ("`read_table`, xlsx", 3000, "rows", reading("xlsx", pd.DataFrame.to_excel)),
        ("`CombinatorialPurgedKFold`, on a panel", 100_000, "rows", splitting),
        ("`Splits`, 64 replicates", 1000, "rows", scenario(mc.Splits(mc.PurgedKFold(horizon=20)))),
        ("`Reuse`, 64 replicates", 500, "rows", scenario(mc.Reuse())),
        ("`power` and `contrast`", 30_000, "replicates", powers),
        ("`rows_needed`", 100, "VC dimensions", planning),
    ):
        row(what, f"{size:,} {unit}", *(f"{seconds(call(n)):.2g}" for n in (size, 10 * size)))


def laws():
    header("Exact law, one miss probability and the tightest width", "Seconds")
    for source, n in (
        (mc.Regime(STICKY, [0.35, 0.65]), 2000),
        (mc.Regime(STICKY, [0.35, 0.65]), 10**6),
        (mc.Regime([[1 - 1e-6, 1e-6], [1e-6, 1 - 1e-6]], [0.35, 0.65]), 10**6),
        (mc.AR(0.9), 2000),
        (mc.AR(0.99), 2000),
        (mc.Overlap(5, "coin"), 2000),
        (mc.Overlap(10, "coin"), 2000),
    ):
        solve = functools.partial(mc.coverage, source, "ess", n=n, reps=0, exact=30, workers=1)
        row(f"{source.label}, n = {n:,}", f"{seconds(solve):.2g}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for part in sys.argv[1:] or ("small", "growth", "studies", "functions", "laws"):
            globals()[part]()
