"""Coverage and width of ``auto`` and its peers: python tests/benchmarks/auto_suite.py [--tuning]

The constants of ``auto`` were chosen on the cells of TUNING.
HELD_OUT shares no process or length with it.
"""

import argparse
import functools
import itertools

import arviz
import numpy as np
import pandas as pd
from scipy.special import ndtri

import mixcover as mc
from mixcover.generators.source import as_source
from mixcover.sims.bounds.catalogue import built_in
from mixcover.sims.bounds.protocol import missed
from mixcover.sims.summary import Summary

DELTAS = (0.05, 0.01, 0.1)
ARVIZ = ("identity", "mean", "bulk")
ARVIZ_PATHS = 500  # it takes one path at a time, so it gets the first few of each cell
OURS = ("auto", "ess-normal", "newey-west", "ewc", "batch-means", "normal")


def above(process, threshold=0.0):
    return mc.Losses(process, mc.Above(threshold))


def smooth(process):
    return mc.Losses(process, mc.NormalCdf())


def regimes(enter, leave, *rates):
    return mc.Regime([[1 - enter, enter], [leave, 1 - leave]], loss_rates=list(rates))


TUNING = (
    (100, 400, 1500, 5000),
    {
        "independent": above(mc.AR(0.0)),
        "independent > 2": above(mc.AR(0.0), 2),
        "AR(0.5) > 0": above(mc.AR(0.5)),
        "AR(0.7) smooth": smooth(mc.AR(0.7)),
        "AR(0.9) > 0": above(mc.AR(0.9)),
        "AR(0.9) > 1.645": above(mc.AR(0.9), 1.645),
        "AR(0.97) smooth": smooth(mc.AR(0.97)),
        "AR(0.99) > 0": above(mc.AR(0.99)),
        "Overlap(5) > 0": above(mc.Overlap(5)),
        "Overlap(20) > 0": above(mc.Overlap(20)),
        "Overlap(60) smooth": smooth(mc.Overlap(60)),
        "Overlap(10) > 2": above(mc.Overlap(10), 2),
        "regimes 50/20, .35/.65": regimes(0.02, 0.05, 0.35, 0.65),
        "regimes 20/20, 0/1": regimes(0.05, 0.05, 0, 1),
        "regimes 200/200, .4/.6": regimes(0.005, 0.005, 0.4, 0.6),
        "regimes 200/20, .01/.3": regimes(0.005, 0.05, 0.01, 0.3),
    },
)

HELD_OUT = (
    (60, 250, 1000, 4000),
    {
        "independent > 0.5": above(mc.AR(0.0), 0.5),
        "AR(-0.5) smooth": smooth(mc.AR(-0.5)),
        "AR(0.3) > 2.326": above(mc.AR(0.3), 2.326),
        "AR(0.6) smooth": smooth(mc.AR(0.6)),
        "AR(0.8) > 1.282": above(mc.AR(0.8), 1.282),
        "AR(0.95) > 0.5": above(mc.AR(0.95), 0.5),
        "AR(0.98) smooth": smooth(mc.AR(0.98)),
        "AR(0.5, 0.3) > 0": above(mc.AR([0.5, 0.3])),
        "AR(1.5, -0.7) > 0": above(mc.AR([1.5, -0.7])),
        "AR(0.2, 0.2, 0.5) > -0.5": above(mc.AR([0.2, 0.2, 0.5]), -0.5),
        "Overlap(3) smooth": smooth(mc.Overlap(3)),
        "Overlap(12) > 0.25": above(mc.Overlap(12), 0.25),
        "Overlap(21) > 1.645": above(mc.Overlap(21), 1.645),
        "Overlap(120) > 0": above(mc.Overlap(120)),
        "regimes 100/100, .3/.7": regimes(0.01, 0.01, 0.3, 0.7),
        "regimes 33/10, .1/.5": regimes(0.03, 0.1, 0.1, 0.5),
        "regimes 100/33, 0/1": regimes(0.01, 0.03, 0, 1),
        "regimes 500/125, .45/.6": regimes(0.002, 0.008, 0.45, 0.6),
        "regimes 250/25, .005/.15": regimes(0.004, 0.04, 0.005, 0.15),
        "three regimes": mc.Regime(
            [[0.9, 0.08, 0.02], [0.1, 0.7, 0.2], [0.3, 0.05, 0.65]], loss_rates=[0.1, 0.5, 0.9]
        ),
    },
)


def arviz_interval(summary, method):
    """ArviZ's ESS in a normal interval. Like ``auto``, it gets [0, 1] on a constant path."""
    summary = Summary(summary.losses[:ARVIZ_PATHS])
    ess = np.array([arviz.ess(path[None], method=method) for path in summary.losses])
    error = summary.losses.std(axis=1, ddof=1) / np.sqrt(ess)

    def interval(_, delta):
        half_width = -ndtri(delta / 2) * error
        varies = summary.sd > 0
        return (
            np.where(varies, summary.mean - half_width, 0),
            np.where(varies, summary.mean + half_width, 1),
        )

    return interval


def measure(lengths, processes, reps):
    rng = np.random.default_rng(1)
    for name, n in itertools.product(processes, lengths):
        process = as_source(processes[name])
        summary = Summary(process.sample(n, reps, rng))
        bounds = {name: built_in()[name] for name in OURS}
        bounds["auto, unbounded"] = functools.partial(bounds["auto"], bounded=False)
        bounds |= {f"ArviZ {method}": arviz_interval(summary, method) for method in ARVIZ}
        for delta, (bound, interval) in itertools.product(DELTAS, bounds.items()):
            low, high = interval(summary, delta)
            coverage = np.mean(~missed(low, high, process.risk) & ~np.isnan(low))
            tightest = np.quantile(abs(summary.mean - process.risk), 1 - delta)
            yield {
                "process": name,
                "n": n,
                "delta": delta,
                "bound": bound,
                "coverage": coverage,
                "shortfall": max(0, 1 - delta - coverage),
                "slack": np.nanmean(high - low) / 2 / tightest,
            }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="run the tuning suite instead")
    parser.add_argument("--reps", type=int, default=4000)
    asked = parser.parse_args()
    cells = pd.DataFrame(measure(*(TUNING if asked.tuning else HELD_OUT), asked.reps))
    overall = cells.groupby(["delta", "bound"], sort=False).agg(
        mean_shortfall=("shortfall", "mean"),
        least_coverage=("coverage", "min"),
        median_slack=("slack", "median"),
    )
    print(overall.round(4).to_string(), end="\n\nauto at delta = 0.05\n")
    ours = cells.query("bound == 'auto' and delta == 0.05")
    table = ours.pivot_table(["coverage", "slack"], "process", "n", sort=False)
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()
