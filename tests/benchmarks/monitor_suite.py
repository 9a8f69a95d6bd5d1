"""How often ``anytime-auto`` ever misses in 5,000 rows: python tests/benchmarks/monitor_suite.py

The processes are those on which ``auto`` is measured, and some that have no range.
"""

import argparse

import numpy as np
from auto_suite import SHORT_HELD_OUT, SHORT_TUNING

import mixcover as mc
from mixcover.generators.source import as_source
from mixcover.sims.bounds.anytime import mixture_widths
from mixcover.sims.bounds.anytime_auto import anytime_auto
from mixcover.sims.bounds.evaluate import Applied
from mixcover.sims.bounds.facts import Facts
from mixcover.sims.bounds.protocol import Bound
from mixcover.sims.summary import Summary

ROWS, PLANNED, DELTA = 5000, 1000, 0.05
UNBOUNDED = {
    "normal": mc.AR(0.0),
    "AR(0.7)": mc.AR(0.7),
    "AR(0.95)": mc.AR(0.95),
    "Overlap(20)": mc.Overlap(20),
    "ARMA(1, 1), t(3)": mc.ARMA(ar=[0.5], ma=[0.4], innovations="t:3"),
    "AR(0.5), chi2(2)": mc.ARMA(ar=[0.5], innovations="chi2:2"),
    "GARCH": mc.GARCH(arch=0.08, garch=0.9),
    "Metropolis": mc.Metropolis(step=2.4),
}


def measure(process, reps):
    """The share that ever miss, and the median last width over that with the true variance."""
    source = as_source(process)
    paths, truth = source.sample(ROWS, reps, 11), source.coordinates()["risk"]
    facts = Facts(ROWS, DELTA, planned=PLANNED)
    low, high = Applied(Bound(anytime_auto), facts).band(Summary(paths))
    known = 2 * mixture_widths(ROWS, DELTA, 1, PLANNED) * paths.mean(axis=1).std() * ROWS**0.5
    width = np.median(high[:, -1] - low[:, -1]) / 2
    return ((low > truth) | (high < truth)).any(axis=1).mean(), width / known


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--reps", type=int, default=2000)
    options = parser.parse_args()
    suite = (SHORT_TUNING if options.tuning else SHORT_HELD_OUT)[1]
    if not options.tuning:
        suite = suite | {name: mc.Values(each) for name, each in UNBOUNDED.items()}
    print(f"{'':28}ever misses  width")
    for name, process in suite.items():
        miss, width = measure(process, options.reps)
        print(f"{name:28}{miss:11.3f}{width:6.2f}x", flush=True)
