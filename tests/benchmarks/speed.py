"""The tables of the speed page. Run on an idle machine: python tests/benchmarks/speed.py [PART...]

Every figure is the best of a few runs, and a ratio compares runs of this one process.
"""

import contextlib
import functools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import peers
import simulated_cluster
import threadpoolctl

import mixcover as mc
from mixcover.generators.numerics.noise import Noise
from mixcover.generators.numerics.scratch import Scratch
from mixcover.generators.source import Draw
from mixcover.sims.engine.streams import Stream

MIXCOVER = Path(sys.executable).with_name("mixcover")
SIZES = (20, 2000, 100_000, 10**7)
STICKY = [[0.98, 0.02], [0.05, 0.95]]
RESTLESS = [[0.05, 0.95], [0.9, 0.1]]
MANY = np.random.default_rng(0).dirichlet(np.ones(50), 50)
AR10 = [0.3, 0.2, 0.1, 0.05, 0.05, -0.1, 0.1, 0.05, 0.03, 0.02]


def seconds(function, repeats=3):
    found = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        found.append(time.perf_counter() - start)
    return min(found)


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def study(process, n, reps, bounds=("naive", "ess", "blocking"), workers=1, **options):
    return lambda: mc.coverage(
        process, bounds, n=n, reps=reps, workers=workers, exact=False, **options
    )


def regime(transition, **output):
    return mc.Regime(transition, **output), functools.partial(peers.regimes, transition, **output)


def generators():
    cases = {
        "AR(0.9)": (mc.AR(0.9), lambda n: peers.ar(0.9, n)),
        "AR(10)": (mc.AR(AR10), lambda n: peers.ar(AR10, n)),
        "AR(0.9), continuous loss": (
            mc.Losses(mc.AR(0.9), mc.NormalCdf()),
            lambda n: peers.ar(0.9, n, peers.continuous),
        ),
        "Windows of 5": (mc.Overlap(5), lambda n: peers.windows(5, n)),
        "Windows of 250": (mc.Overlap(250), lambda n: peers.windows(250, n)),
        "Coin windows of 5": (mc.Overlap(5, "coin"), lambda n: peers.windows(5, n, coin=True)),
        "2 regimes": regime(STICKY, loss_rates=[0.35, 0.65]),
        "2 regimes, switching at 9 steps in 10": regime(RESTLESS, loss_rates=[0.35, 0.65]),
        "2 regimes, Gaussian": regime(STICKY, means=[-0.3, 0.5]),
        "50 regimes": regime(MANY, loss_rates=np.linspace(0, 1, 50)),
    }
    header("Process", *(f"n = {n:,}" for n in SIZES), "ns a step at 2,000: mixcover, peer")
    for name, (process, peer) in cases.items():
        costs = {}
        for n in SIZES:
            values = n + (getattr(process, "horizon", 1) - 1)
            reps, few = 10**8 // values, max(1, 10**7 // values)
            runs = [functools.partial(peers.batched, peer(n), n, few, 2**k) for k in (14, 17, 20)]
            theirs = min(seconds(run, 2) for run in runs) / few
            costs[n] = np.array([seconds(study(process, n, reps)) / reps, theirs]) / n * 1e9
        ratios = (f"{theirs / ours:.1f}x" for ours, theirs in costs.values())
        row(name, *ratios, "{:.1f}, {:.1f}".format(*costs[2000]))
    noise, scratch, raw = Noise(np.random.default_rng(0)), Scratch(), np.random.SFC64(0).random_raw
    lanes, alone = (
        seconds(draw, 50) / 2**17 * 1e9
        for draw in (lambda: noise.words(2**17, scratch), lambda: raw(2**17))
    )
    print(
        f"\nThe limit: 64 random bits take {lanes:.2f} ns in SIMD lanes, {alone:.2f} ns from NumPy."
    )


def intervals():
    phis = (0, 0.5, 0.9, 0.99)
    header("Study at n = 2,000", *(f"AR({phi})" for phi in phis))
    for bounds, peer, reps, few in (
        (["ess-normal", "newey-west"], peers.intervals, 20_000, 300),
        (["auto"], peers.intervals, 20_000, 300),
        (["bootstrap"], peers.bootstraps, 512, 8),
    ):
        theirs = [seconds(functools.partial(peer, phi, 2000, few)) / few for phi in phis]
        ours = [seconds(study(mc.AR(phi), 2000, reps, bounds)) / reps for phi in phis]
        row(" and ".join(f"`{b}`" for b in bounds), *(f"{r:.0f}x" for r in np.divide(theirs, ours)))


class NumPyProcess:
    beta_is_exact, risk = True, 0.5

    def sample(self, n, reps, rng):
        return rng.random((reps, n))

    def beta(self, lags):
        return np.zeros(np.shape(lags))


def numpy_bound(losses):
    mean, error = losses.mean(axis=1), losses.std(axis=1) / losses.shape[1] ** 0.5
    return mean - 2 * error, mean + 2 * error


@contextlib.contextmanager
def timed(owner, name):
    """The duration of each call of a method."""
    method, spent = getattr(owner, name), []

    def counting(*arguments):
        start = time.perf_counter()
        result = method(*arguments)
        spent.append(time.perf_counter() - start)
        return result

    with mock.patch.object(owner, name, counting):
        yield spent


def overheads():
    header("Work", "Result")
    one, two = (seconds(study(mc.AR(0.9), 2000, 10**6, workers=w)) for w in (1, 2))
    row("Two cores against one", f"{one / two:.2f}x")
    with (
        tempfile.TemporaryDirectory() as folder,
        timed(Stream, "draw") as drawing,
        timed(Draw, "score") as averaging,
    ):
        whole = seconds(study(mc.AR(0.9), 2000, 4 * 10**6, output=Path(folder, "a.nc")), 1)
    share = 1 - (sum(drawing) + sum(averaging)) / whole
    row("Dask, tallies, checkpoints and saving, as a share of a long run", f"{share:.1%}")
    rng = np.random.default_rng(0)
    np.ones(2**22 - 2**12)  # once this is freed, malloc keeps pages: both sides gain
    loop = seconds(lambda: [numpy_bound(NumPyProcess().sample(2000, 256, rng)) for _ in range(100)])
    ours = seconds(study(NumPyProcess(), 2000, 25_600, [numpy_bound]))
    row(
        "A user's NumPy process and bound, against a bare loop over them",
        f"{ours / loop:.2f} times as long",
    )


def laws():
    header("Exact law, one miss probability and the tightest width", "Seconds")
    for process, n in (
        (mc.Regime(STICKY, [0.35, 0.65]), 2000),
        (mc.Regime(STICKY, [0.35, 0.65]), 10**6),
        (mc.Regime([[1 - 1e-6, 1e-6], [1e-6, 1 - 1e-6]], [0.35, 0.65]), 10**6),
        (mc.AR(0.9), 2000),
        (mc.AR(0.99), 2000),
        (mc.Overlap(5, "coin"), 2000),
        (mc.Overlap(10, "coin"), 2000),
    ):
        solve = functools.partial(mc.coverage, process, "ess", n=n, reps=0, exact=30, workers=1)
        row(f"{process.label}, n = {n:,}", f"{seconds(solve):.2g}")


def clusters():
    simulated_cluster.table()


def script(name):
    """A benchmark that has a file of its own."""
    print(flush=True)
    subprocess.run([sys.executable, Path(__file__).with_name(f"{name}_speed.py")], check=True)


processes, rivals, problems = (
    functools.partial(script, n) for n in ("process", "rival", "cores")
)


def command(*arguments, **environment):
    """Seconds, and peak MiB, of one real process. A small one starts it: the peak is inherited."""
    starter = (
        "import resource, subprocess, sys, time; start = time.perf_counter(); "
        "subprocess.run(sys.argv[1:], check=True, capture_output=True); "
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    line = [sys.executable, "-c", starter, *map(str, arguments)]
    elapsed, peak = map(float, subprocess.check_output(line, env=os.environ | environment).split())
    return elapsed, peak / 1024


def inputs():
    """Write the files that ``commands`` reads."""
    import pandas as pd

    for name, cells in (("1000", 1000), ("10000", 10_000)):
        phis = np.linspace(-0.9, 0.9, cells // 10).round(5).tolist()
        Path(f"cells{name}.toml").write_text(
            f"n = {list(range(20, 220, 20))}\nreps = 200\nexact = false\n"
            f'[[process]]\nkind = "ar"\nsweep.phi = {phis}'
        )
    Path("long.toml").write_text('n = 1e7\nreps = 50\n[[process]]\nkind = "ar"\nphi = 0.9')
    for n in (5000, 10**6):
        hits = mc.Losses(mc.AR(0.7)).sample(n, 1, 1)[0]
        dates = pd.date_range("2020-01-01", periods=n, freq="min")
        pd.DataFrame({"time": dates, "hit": hits}).to_csv(f"series{n}.csv", index=False)
    losses = mc.Losses(mc.AR(0.5), mc.NormalCdf()).sample(5000, 1000, 1).T.round(4)
    pd.DataFrame(losses).add_prefix("m").to_csv("models.csv", index=False)


def commands():
    header("Command", "Seconds", "Peak MiB")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        subprocess.run([sys.executable, __file__, "inputs"], check=True)
        found = min(command(sys.executable, "-c", "import mixcover") for _ in range(3))
        row("`import mixcover`", f"{found[0]:.2f}", f"{found[1]:.0f}")
        found = command(MIXCOVER, "run", NUMBA_CACHE_DIR=f"{folder}/empty")
        row("`run`, with no kernel compiled", f"{found[0]:.1f}", f"{found[1]:.0f}")
        for line, what, repeats in (
            ("--help", "", 3),
            ("bound --n 2000 --beta exp:0.35", "", 3),
            ("run --overwrite", "`run`", 2),
            ("run long.toml --overwrite", "`run`, 50 paths of 10^7 rows", 2),
            ("run cells1000.toml", "`run`, 1,000 small cells", 1),
            ("run cells10000.toml", "`run`, 10,000 small cells", 1),
            ("run grid", "`run grid`: 90 cells, 13 billion steps", 1),
            ("report quick.nc -o quick.html", "`report`", 2),
            ("report cells10000.nc -o cells.html", "`report`, 10,000 cells", 1),
            ("verify blocking", "", 2),
            ("verify blocking-kl", "", 1),
            ("calibrate series5000.csv", "`calibrate`, 5,000 rows", 2),
            ("calibrate series1000000.csv", "`calibrate`, a million rows", 1),
            ("monitor series1000000.csv", "`monitor`, a million rows", 1),
            ("monitor series1000000.csv --window 20", "The same with `--window`", 1),
            ("select models.csv --baseline m0", "`select`, 1,000 candidates by 5,000 rows", 1),
        ):
            found = min(command(MIXCOVER, *line.split()) for _ in range(repeats))
            row(
                what or f"`{line}`",
                f"{found[0]:.2g}" if found[0] < 10 else f"{found[0]:.0f}",
                f"{found[1]:.0f}",
            )


if __name__ == "__main__":
    with threadpoolctl.threadpool_limits(1):
        for part in sys.argv[1:] or (
            "commands",
            "generators",
            "processes",
            "intervals",
            "rivals",
            "problems",
            "overheads",
            "laws",
            "clusters",
        ):
            globals()[part]()
