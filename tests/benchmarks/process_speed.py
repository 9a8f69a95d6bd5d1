"""Every process against a batched pipeline, on one core.

Run on an idle machine: python tests/benchmarks/process_speed.py [WORD IN A NAME...]

mixcover runs a whole study. A pipeline only simulates, takes means and counts misses, at the best
of three batch sizes.
"""

import functools
import sys

import numpy as np
import pipelines
import threadpoolctl
from speed import header, row, seconds

import mixcover as mc

SIZES = (20, 2000, 100_000, 10**7)
STICKY = [[0.98, 0.02], [0.05, 0.95]]
RESTLESS = [[0.05, 0.95], [0.9, 0.1]]
MANY = np.random.default_rng(0).dirichlet(np.ones(50), 50)
AR10 = [0.3, 0.2, 0.1, 0.05, 0.05, -0.1, 0.1, 0.05, 0.03, 0.02]

LOSSES = {
    "AR(0.9)": (mc.AR(0.9), pipelines.ar),
    "AR(10)": (mc.AR(AR10), pipelines.ar),
    "AR(0.9), continuous loss": (mc.Losses(mc.AR(0.9), mc.NormalCdf()), pipelines.ar_continuous),
    "Windows of 5": (mc.Overlap(5), pipelines.windows),
    "Windows of 250": (mc.Overlap(250), pipelines.windows),
    "Coin windows of 5": (mc.Overlap(5, "coin"), pipelines.windows),
    "2 regimes": (mc.Regime(STICKY, [0.35, 0.65]), pipelines.regimes),
    "2 regimes, mostly switching": (mc.Regime(RESTLESS, [0.35, 0.65]), pipelines.regimes),
    "2 regimes, Gaussian": (mc.Regime(STICKY, means=[-0.3, 0.5]), pipelines.regimes),
    "50 regimes": (mc.Regime(MANY, np.linspace(0, 1, 50)), pipelines.regimes),
    "Refresh(0.8)": (mc.Refresh(0.8), pipelines.refresh),
    "Renewal(3)": (mc.Renewal(3), pipelines.renewal),
    "Andrews": (mc.Andrews(), pipelines.andrews),
    "Bernoulli(0.05)": (mc.Bernoulli(0.05), pipelines.bernoulli),
}
VALUES = {
    "ARMA(1, 1)": (mc.ARMA([0.5], [0.4]), pipelines.arma),
    "ARMA(1, 1), t:5": (mc.ARMA([0.5], [0.4], "t:5"), pipelines.arma),
    "ARMA(1, 1), chi2:3": (mc.ARMA([0.5], [0.4], "chi2:3"), pipelines.arma),
    "GARCH(0.08, 0.9)": (mc.GARCH(0.08, 0.9), pipelines.garch),
    "GARCH(0.08, 0.9), t:6": (mc.GARCH(0.08, 0.9, "t:6"), pipelines.garch),
    "Metropolis(2.4)": (mc.Metropolis(2.4), pipelines.metropolis),
    "Equal forecasts": (mc.EqualForecasts(), pipelines.equal_forecasts),
    "Fractional(0.8)": (mc.Fractional(0.8), pipelines.fractional),
}


def fixed_width(n):
    return 2 / n**0.5


def study(source, n, reps):
    """Seconds a replicate, of three theorems on losses, or of one fixed width on values."""
    on_values = isinstance(source, mc.Values | mc.EqualForecasts)
    bounds = [fixed_width] if on_values else ["naive", "ess", "blocking"]
    run = functools.partial(mc.coverage, source, bounds, n=n, workers=1, exact=False)
    return seconds(functools.partial(run, reps=reps), 2) / reps


def pipeline(peer, process, n, reps, span):
    """Seconds a replicate. A peer that steps through long paths has all ``reps`` side by side."""
    simulate = functools.partial(peer, process)
    if peer in pipelines.STEPWISE and n > 2000:
        rows = 2**22 // max(reps, 400)
        whole = seconds(functools.partial(pipelines.batched, simulate, rows, reps, reps), 2)
        return whole / reps * span / (rows + span - n)
    few = max(2, 2**22 // span)
    steps = {max(1, 2**k // span) for k in (14, 17, 22)}
    runs = (functools.partial(pipelines.batched, simulate, n, few, step) for step in steps)
    return min(seconds(run, 2) for run in runs) / few


def nanoseconds(source, process, peer, n):
    """For each row: mixcover's, and the pipeline's."""
    span = n + getattr(process, "horizon", 1) - 1 + getattr(process, "burn_in", 0)
    reps = 10**7 // n + 1 if peer is pipelines.fractional else max(3 * 10**8 // span, 30)
    costs = study(source, n, reps), pipeline(peer, process, n, reps, span)
    return np.array(costs) / n * 1e9


def main(words):
    header("Process", *(f"n = {n:,}" for n in SIZES), "ns a row at 2,000: mixcover, pipeline")
    for name, (process, peer) in (LOSSES | VALUES).items():
        if words and not any(word in name for word in words):
            continue
        bare = name in LOSSES or isinstance(process, mc.EqualForecasts)
        source = process if bare else mc.Values(process)
        costs = {n: nanoseconds(source, process, peer, n) for n in SIZES}
        ratios = (f"{theirs / ours:.1f}x" for ours, theirs in costs.values())
        row(name, *ratios, "{:.2f}, {:.1f}".format(*costs[2000]))


if __name__ == "__main__":
    with threadpoolctl.threadpool_limits(1):
        main(sys.argv[1:])
