"""Coverage and width of ``auto`` and its peers: python tests/benchmarks/auto_suite.py [--tuning]

The constants of ``auto`` were chosen on the suites of TUNING. Each suite of HELD_OUT shares no
process or length with its namesake there.
"""

import argparse
import functools
import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import ndtri

import mixcover as mc
from mixcover.generators.source import as_source
from mixcover.sims.bounds.catalogue import built_in
from mixcover.sims.bounds.ends import missed
from mixcover.sims.summary import Summary

DELTAS = (0.05, 0.01, 0.1)
ARVIZ = ("identity", "mean", "bulk")
ARVIZ_PATHS = 250  # it takes one path at a time, so it gets the first few of each cell
OURS = ("ess-normal", "newey-west", "ewc", "batch-means", "normal")


def above(process, threshold=0.0):
    return mc.Losses(process, mc.Above(threshold))


def smooth(process):
    return mc.Losses(process, mc.NormalCdf())


def regimes(enter, leave, *rates):
    return mc.Regime([[1 - enter, enter], [leave, 1 - leave]], loss_rates=list(rates))


SHORT_TUNING = (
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

SHORT_HELD_OUT = (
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


class Case(NamedTuple):
    sample: Callable  # of n, reps and rng
    truth: float
    bounded: bool = False


def short_memory(lengths, processes):
    sources = {name: as_source(process) for name, process in processes.items()}
    return lengths, {name: Case(each.sample, each.risk, True) for name, each in sources.items()}


def long_memory(hursts, phi, noise):
    def forms(hurst):
        plain = mc.Fractional(hurst).sample

        def filtered(n, reps, rng):
            return lfilter([1], [1, -phi], plain(n + 50, reps, rng))[:, 50:].copy()

        def buried(n, reps, rng):
            return plain(n, reps, rng) + rng.normal(0, noise, (reps, n))

        return {
            f"H = {hurst}": Case(plain, 0),
            f"H = {hurst}, signs": Case(above(mc.Fractional(hurst)).sample, 0.5, True),
            f"H = {hurst} through AR({phi})": Case(filtered, 0),
            f"H = {hurst} under noise of {noise}": Case(buried, 0),
        }

    return {name: case for hurst in hursts for name, case in forms(hurst).items()}


def squared_garch(*pairs):
    def squares(process):
        return Case(lambda n, reps, rng: process.sample(n, reps, rng) ** 2, 1)

    return {f"GARCH{pair} squared": squares(mc.GARCH(*pair)) for pair in pairs}


def seasonal(lags, weights):
    return {
        f"AR with only lag {lag}, {weight}": Case(mc.AR([0] * (lag - 1) + [weight]).sample, 0)
        for lag, weight in itertools.product(lags, weights)
    }


TUNING = {
    "short": short_memory(*SHORT_TUNING),
    "long": (
        (300, 700, 1500, 5000),
        long_memory((0.62, 0.75, 0.88), phi=0.35, noise=1.3)
        | long_memory((0.68, 0.85), phi=0.65, noise=0.8),
    ),
    "volatility": ((300, 1500, 5000), squared_garch((0.07, 0.92), (0.1, 0.85), (0.12, 0.865))),
    "seasonal": ((1200, 3000), seasonal((5, 12, 30, 52), (0.7, 0.85, 0.92))),
}

HELD_OUT = {
    "short": short_memory(*SHORT_HELD_OUT),
    "long": ((250, 1000, 4000), long_memory((0.6, 0.7, 0.8, 0.9), phi=0.5, noise=1)),
    "volatility": ((250, 1000, 4000), squared_garch((0.09, 0.9), (0.05, 0.9))),
    "seasonal": ((1000, 2000, 5000), seasonal((7, 24, 48), (0.8, 0.9))),
}


def arviz_interval(summary, method):
    """ArviZ's ESS in a normal interval. Like ``auto``, it gets [0, 1] on a constant path."""
    import arviz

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


def measure(suite, lengths, cases, reps, peers):
    rng = np.random.default_rng(1)
    for (name, case), n in itertools.product(cases.items(), lengths):
        summary = Summary(case.sample(n, reps, rng))
        auto = built_in()["auto"]
        bounds = {"auto": functools.partial(auto, bounded=case.bounded)}
        if suite == "short":
            bounds["auto, unbounded"] = functools.partial(auto, bounded=False)
        if peers:
            bounds |= {name: built_in()[name] for name in OURS}
            bounds |= {f"ArviZ {method}": arviz_interval(summary, method) for method in ARVIZ}
        for delta, (bound, interval) in itertools.product(DELTAS, bounds.items()):
            low, high = interval(summary, delta)
            coverage = np.mean(
                ~missed(low, high, case.truth, summary.mean[: len(low)]) & ~np.isnan(low)
            )
            tightest = np.quantile(abs(summary.mean - case.truth), 1 - delta)
            yield {
                "suite": suite,
                "process": name,
                "n": n,
                "delta": delta,
                "bound": bound,
                "coverage": coverage,
                "shortfall": max(0, 1 - delta - coverage),
                "slack": np.nanmedian(high - low) / 2 / tightest,
                "slack_of_mean": np.nanmean(high - low) / 2 / tightest,
            }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="run the tuning suites instead")
    parser.add_argument("--no-peers", action="store_true", help="measure auto alone")
    parser.add_argument("--reps", type=int, default=4000)
    asked = parser.parse_args()
    cells = pd.concat(
        pd.DataFrame(measure(suite, lengths, cases, asked.reps, not asked.no_peers))
        for suite, (lengths, cases) in (TUNING if asked.tuning else HELD_OUT).items()
    )
    overall = cells.groupby(["delta", "suite", "bound"], sort=False).agg(
        mean_shortfall=("shortfall", "mean"),
        least_coverage=("coverage", "min"),
        median_slack=("slack", "median"),
        by_mean_width=("slack_of_mean", "median"),
        widest=("slack", "max"),
    )
    print(overall.sort_index(level="delta", sort_remaining=False).round(4).to_string())
    for suite, ours in cells.query("bound == 'auto' and delta == 0.05").groupby("suite"):
        table = ours.pivot_table(["coverage", "slack"], "process", "n", sort=False)
        print(f"\nauto at delta = 0.05: {suite}", table.round(3).to_string(), sep="\n")


if __name__ == "__main__":
    main()
