"""How often the parts of ``calibrate`` are right, and its whole answer."""

import argparse
import functools
import itertools
from collections import defaultdict
from typing import get_args

import numpy as np
from auto_suite import HELD_OUT

import mixcover as mc
from mixcover.experiments.calibration import analysis
from mixcover.sims.estimators import diagnostics
from mixcover.sims.estimators.kinds import Kind, kind_of_memory
from mixcover.sims.summary import Summary
from mixcover.sims.twins import fit_twins


def regimes(stay, rates):
    leave = 1 / stay
    return mc.Regime([[1 - leave, leave], [leave, 1 - leave]], loss_rates=rates)


def sampled(process, n):
    return lambda rng: process.sample(n, 1, rng)[0]


def squared(process, n):
    return lambda rng: process.sample(n, 1, rng)[0] ** 2


def coins(rates):
    return lambda rng: (rng.random(len(rates)) < rates).astype(float)


SERIES = {
    "independent 0/1, n = 100": coins(np.full(100, 0.5)),
    "independent 0/1, n = 2000": coins(np.full(2000, 0.5)),
    "1% losses, n = 1000": coins(np.full(1000, 0.01)),
    "lognormal, n = 1000": lambda rng: rng.lognormal(size=1000),
    "AR(0.9), n = 500": sampled(mc.AR(0.9), 500),
    "AR(0.9) > 0, n = 2000": sampled(mc.Losses(mc.AR(0.9)), 2000),
    "AR(0.99), n = 5000": sampled(mc.AR(0.99), 5000),
    "AR(0.99) > 0, n = 5000": sampled(mc.Losses(mc.AR(0.99)), 5000),
    "Overlap(60) > 0, n = 2000": sampled(mc.Losses(mc.Overlap(60)), 2000),
    "regimes, stays 100, n = 4000": sampled(regimes(100, [0.3, 0.7]), 4000),
    "regimes, stays 100, n = 1000": sampled(regimes(100, [0.3, 0.7]), 1000),
    "H = 0.8, n = 2000": sampled(mc.Fractional(0.8), 2000),
    "H = 0.9, n = 2000": sampled(mc.Fractional(0.9), 2000),
    "squared GARCH(0.05, 0.9), n = 2000": squared(mc.GARCH(0.05, 0.9), 2000),
    "squared GARCH(0.09, 0.9), n = 2000": squared(mc.GARCH(0.09, 0.9), 2000),
    "AR(0.99), n = 200": sampled(mc.AR(0.99), 200),
    "AR(0.99) > 0, n = 200": sampled(mc.Losses(mc.AR(0.99)), 200),
    "random walk, n = 250": lambda rng: rng.normal(size=250).cumsum(),
    "price level, n = 5000": lambda rng: np.exp(rng.normal(2e-4, 0.01, 5000).cumsum()),
    "rate 0.3 to 0.5, break, n = 1000": coins(np.repeat([0.3, 0.5], 500)),
    "rate 0.4 to 0.5, break, n = 2000": coins(np.repeat([0.4, 0.5], 1000)),
    "rate 0.3 to 0.6, trend, n = 1000": coins(np.linspace(0.3, 0.6, 1000)),
    "AR(0.5), 1 sd break at 80%, n = 1000": lambda rng: (
        mc.AR(0.5).sample(1000, 1, rng)[0] + (np.arange(1000) >= 800)
    ),
}

SEASON = mc.AR([0] * 23 + [0.8])

KINDS = {
    "independent 0/1": coins(np.full(2000, 0.5)),
    "1% losses": coins(np.full(2000, 0.01)),
    "AR(0.9)": sampled(mc.AR(0.9), 2000),
    "regimes, stays 100": sampled(regimes(100, [0.3, 0.7]), 2000),
    "H = 0.7": sampled(mc.Fractional(0.7), 2000),
    "H = 0.8": sampled(mc.Fractional(0.8), 2000),
    "AR with only lag 24": sampled(SEASON, 2000),
    "GARCH(0.09, 0.9)": sampled(mc.GARCH(0.09, 0.9), 2000),
}

RIGHT_TWINS = {
    "AR(0.9) > 0": (mc.Losses(mc.AR(0.9)), None),
    "Phi(AR(0.7))": (mc.Losses(mc.AR(0.7), mc.NormalCdf()), None),
    "AR(0.8) > 2": (mc.Losses(mc.AR(0.8), mc.Above(2.0)), None),
    "Overlap(5) > 0": (mc.Losses(mc.Overlap(5)), 5),
    "chain, stays 10": (regimes(10, [0, 1]), None),
    "regimes, stays 50": (regimes(50, [0.3, 0.7]), None),
    "Phi(season)": (mc.Losses(SEASON, mc.NormalCdf()), None),
    "Phi(H = 0.8)": (mc.Losses(mc.Fractional(0.8), mc.NormalCdf()), None),
    "Phi(GARCH)": (mc.Losses(mc.GARCH(0.09, 0.9), mc.NormalCdf()), None),
}


def checks(reps):
    print(f"{'series':40} not stationary  too short  refused")
    for name, draw in SERIES.items():
        rng, flags = np.random.default_rng(2), []
        while len(flags) < reps:
            if np.ptp(values := draw(rng)):
                length = diagnostics.judge_length(Summary(values[None]))
                shifts = diagnostics.likeliest_shift(values).evidence > diagnostics.SHIFT_EVIDENCE
                flags.append((shifts or length.wanders, length.too_short))
        moving, short = np.mean(flags, axis=0)
        print(f"{name:40} {moving:14.3f} {short:10.3f} {np.any(flags, axis=1).mean():8.3f}")


def kinds(reps):
    print(f"{'series':40}", *(f"{kind:>10}" for kind in get_args(Kind)))
    for name, draw in KINDS.items():
        rng = np.random.default_rng(2)
        found = [kind_of_memory(Summary(draw(rng)[None])).kind for _ in range(reps)]
        print(f"{name:40}", *(f"{found.count(kind) / reps:10.2f}" for kind in get_args(Kind)))


def twins(reps):
    print("of each family, how many fits were rejected, n = 2000")
    for name, (process, horizon) in RIGHT_TWINS.items():
        rng, verdicts = np.random.default_rng(2), defaultdict(list)
        for path in process.sample(2000, reps, rng):
            for twin in fit_twins(path, horizon, rng):
                verdicts[twin.name].append(twin.passed)
        print(f"{name:20}", *(f"{k} {v.count(False)}/{len(v)}" for k, v in verdicts.items()))


def whole(reps, suites):
    """The recommendation on about ``reps`` series of each suite, as many from each of its cells."""
    listed = analysis.applicable
    # The other intervals have no say in it, and take most of the time.
    analysis.applicable = lambda *given, **named: {"auto": listed(*given, **named)["auto"]}
    for suite in suites:
        lengths, cases = HELD_OUT[suite]
        cells = list(itertools.product(cases.values(), lengths))
        cells *= max(1, round(reps / len(cells)))
        rng, found = np.random.default_rng(3), []
        for case, n in cells:
            result = mc.calibrate(case.sample(n, 1, rng)[0])
            (low, high), (near, far) = result.recommended.ends, result.intervals["auto"].ends
            if result.recommended.low is not None:
                covers = low <= case.truth <= high, near <= case.truth <= far
                found.append((*covers, (high - low) / (far - near)))
        covered, by_auto, ratios = np.array(found).T
        print(
            f"{suite}: {len(cells)} series, {len(found)} intervals, {covered.sum():.0f} cover "
            f"({covered.mean():.3f}; auto alone {by_auto.mean():.3f}), {sum(ratios > 1)} widened, "
            f"by {ratios.mean():.2f} on average over all and {ratios.max():.1f} at most",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["checks", "kinds", "twins", "whole"])
    parser.add_argument("--reps", type=int)
    parser.add_argument("--suites", nargs="+", default=list(HELD_OUT), help="for whole")
    asked = parser.parse_args()
    parts = {
        "checks": (checks, 1000),
        "kinds": (kinds, 200),
        "twins": (twins, 20),
        "whole": (functools.partial(whole, suites=asked.suites), 240),
    }
    run, reps = parts[asked.part]
    run(asked.reps or reps)
