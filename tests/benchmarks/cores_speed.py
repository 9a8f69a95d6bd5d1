"""What a second core gains, and what running a study costs. Run on an idle machine:

python tests/benchmarks/cores_speed.py [scripts] [notebook] [command] [cells] [overheads]
"""

import contextlib
import functools
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import threadpoolctl
from speed import header, row

import mixcover as mc
from mixcover.sims.engine import scoring
from mixcover.sims.engine.streams import Stream

PLAIN = '''
import math

def simulate(n, rng):
    x, rows = 0.0, []
    for shock in rng.normal(size=n).tolist():
        rows.append(x := 0.5 * x + shock)
    return rows

def interval(data):
    """Newey and West's, in plain Python."""
    mean = sum(data) / len(data)
    rows = [x - mean for x in data]
    sums = [sum(a * b for a, b in zip(rows, rows[lag:])) for lag in range(40)]
    variance = 2 * sum((1 - lag / 40) * each for lag, each in enumerate(sums)) - sums[0]
    half_width = 1.96 * math.sqrt(variance) / len(data)
    return mean - half_width, mean + half_width

def bound(losses):
    return tuple(zip(*map(interval, losses.tolist())))
'''
TIMER = """
import time
import mixcover as mc
from mixcover import coverage

def seconds(*study, **options):
    started = time.perf_counter()
    result = coverage(*study, **{"n": 500, "exact": False, "progress": False} | options)
    print(time.perf_counter() - started, result.misses.sum().item())
"""
PROBLEM, BOUND = "mc.Problem(simulate, 0.0), interval", "mc.AR(0.5), bound"
SWEEP = "[mc.AR(k / 1200) for k in range({})], n=range(20, 220, 20), reps=200, output='a.nc'"
COMMAND = [sys.executable, "-c", "from mixcover.experiments.cli import main; main()"]


gains_header = functools.cache(lambda: header("Work", "Seconds on one core", "On two", "Gain"))


def compare(name, printed_with, repeats=2):
    """``printed_with(workers)`` is the text of a run's seconds, and of its count of misses."""
    gains_header()
    runs = [[tuple(map(float, printed_with(w).split())) for w in (1, 2)] for _ in range(repeats)]
    (one, misses), (two, same) = map(min, zip(*runs, strict=True))
    assert misses == same
    row(name, f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}x")


def in_a_script(study, workers, calls=1):
    """The last call of a script with no guard. At the first, no process or kernel is loaded."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "mine.py").write_text(
            PLAIN + TIMER + calls * f"seconds({study}, workers={workers})\n"
        )
        printed = subprocess.check_output([sys.executable, "mine.py"], cwd=folder, text=True)
    return printed.splitlines()[-1]


def scripts():
    for name, study in (
        ("Compiled work", "mc.AR(0.9), n=2000, reps=2 * 10**6"),
        ("A plain Python bound", f"{BOUND}, reps=8000"),
        ("A plain Python `Problem`", f"{PROBLEM}, reps=8000"),
        ("A long `Problem`", f"{PROBLEM}, reps=30_000"),
        ("A short `Problem`", f"{PROBLEM}, reps=500"),
    ):
        compare(name, functools.partial(in_a_script, study))


def notebook():
    from jupyter_client.manager import run_kernel

    def cell(code):
        messages = []
        kernel.execute_interactive(code, output_hook=messages.append)
        return "".join(message["content"].get("text", "") for message in messages)

    with run_kernel(stderr=subprocess.DEVNULL) as kernel:
        cell(f"{PLAIN}{TIMER}seconds({PROBLEM}, reps=2, workers=1)")
        for name, reps in (("A `Problem` in a notebook", 8000), ("A later, shorter one", 3000)):
            compare(
                name, lambda w, reps=reps: cell(f"seconds({PROBLEM}, reps={reps}, workers={w})"), 1
            )


def command():
    def run(workers):
        line = [*COMMAND, "run", "mine.toml", "--overwrite", f"--workers={workers}"]
        started = time.perf_counter()
        subprocess.run(line, check=True, capture_output=True)
        return f"{time.perf_counter() - started} {mc.load('mine.nc').misses.item()}"

    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("mine.py").write_text(PLAIN)
        Path("mine.toml").write_text(
            'n = 500\nreps = 20000\nexact = false\nbounds = ["mine.py:bound"]\n'
            '[[process]]\nkind = "ar"\nphi = 0.5'
        )
        compare("A plain Python bound in `mixcover run`, from start to exit", run)


def cells():
    study = SWEEP.format(1000) + ", overwrite=True"
    compare("10,000 small cells, saved", functools.partial(in_a_script, study))
    compare("The same, as a script's second study", functools.partial(in_a_script, study, calls=2))


class NumPyProcess:
    risk = 0.5

    def sample(self, n, reps, rng):
        return rng.random((reps, n))


def numpy_bound(losses):
    mean, error = losses.mean(axis=1), losses.std(axis=1) / losses.shape[1] ** 0.5
    return mean - 2 * error, mean + 2 * error


def regression(n, rng):
    x = rng.normal(size=(n, 3))
    return x, x.sum(axis=1) + rng.normal(size=n)


def least_squares(data):
    slopes, squares, *_ = np.linalg.lstsq(*data)
    error = np.sqrt(squares[0]) / len(data[1])
    return slopes[0] - 1.96 * error, slopes[0] + 1.96 * error


def cpu_seconds(function):
    started = time.process_time()
    function()
    return time.process_time() - started


def times_as_long(bare, *study, **options):
    ours = functools.partial(mc.coverage, *study, exact=False, workers=1, **options)
    loop, whole = np.min([(cpu_seconds(bare), cpu_seconds(ours)) for _ in range(3)], axis=0)
    return f"{whole / loop:.2f} times as long"


@contextlib.contextmanager
def timed(owner, name):
    """The duration of each call of a method."""
    method, spent = getattr(owner, name), []

    def counting(*arguments, **keywords):
        started = time.perf_counter()
        result = method(*arguments, **keywords)
        spent.append(time.perf_counter() - started)
        return result

    with mock.patch.object(owner, name, counting):
        yield spent


def overheads():
    header("Work on one core", "Result")
    with tempfile.TemporaryDirectory() as folder:
        options = {
            "n": 2000,
            "exact": False,
            "progress": False,
            "workers": 1,
            "output": Path(folder, "a.nc"),
        }
        mc.coverage(mc.AR(0.9), reps=100, **options)  # so that imports are not timed
        with timed(Stream, "draw") as drawing, timed(scoring._Held, "add") as averaging:
            started = time.perf_counter()
            mc.coverage(mc.AR(0.9), reps=3 * 10**6, overwrite=True, **options)
            share = 1 - sum(drawing + averaging) / (time.perf_counter() - started)
    row("Scheduling, tallies, checkpoints and saving, as a share of a long run", f"{share:.1%}")
    rng, process = np.random.Generator(np.random.SFC64(0)), NumPyProcess()
    np.ones(2**22 - 2**12)  # once this is freed, malloc keeps pages: both sides gain
    row(
        "A user's NumPy process and bound, against a bare loop over them",
        times_as_long(
            lambda: [numpy_bound(process.sample(2000, 256, rng)) for _ in range(100)],
            process, numpy_bound, n=2000, reps=25_600,
        ),
    )  # fmt: skip
    row(
        "A `Problem` that is a regression on 2,000 rows, against a bare loop",
        times_as_long(
            lambda: [least_squares(regression(2000, rng)) for _ in range(2500)],
            mc.Problem(regression, 1.0), least_squares, n=2000, reps=2500,
        ),
    )  # fmt: skip


if __name__ == "__main__":
    with threadpoolctl.threadpool_limits(1):
        for part in sys.argv[1:] or ("scripts", "notebook", "command", "cells", "overheads"):
            globals()[part]()
