"""How often the checks of ``calibrate`` fire. Run: python tests/benchmarks/calibrate_suite.py"""

import sys

import numpy as np

import mixcover as mc
from mixcover.sims.estimators import diagnostics
from mixcover.sims.summary import Summary
from mixcover.sims.twins import fit_twins


def regimes(stay, rates):
    leave = 1 / stay
    return mc.Regime([[1 - leave, leave], [leave, 1 - leave]], loss_rates=rates)


def sampled(process, n):
    return lambda rng: process.sample(n, 1, rng)[0]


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

RIGHT_TWINS = {
    "AR(0.9) > 0": (mc.Losses(mc.AR(0.9)), None),
    "Phi(AR(0.7))": (mc.Losses(mc.AR(0.7), mc.NormalCdf()), None),
    "AR(0.8) > 2": (mc.Losses(mc.AR(0.8), mc.Above(2.0)), None),
    "Overlap(5) > 0": (mc.Losses(mc.Overlap(5)), 5),
    "chain, stays 10": (regimes(10, [0, 1]), None),
    "regimes, stays 50": (regimes(50, [0.3, 0.7]), None),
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


def twins(reps):
    print("share of fits rejected, n = 2000")
    for name, (process, horizon) in RIGHT_TWINS.items():
        rng = np.random.default_rng(2)
        fits = [fit_twins(path, horizon, rng) for path in process.sample(2000, reps, rng)]
        shares = np.mean([[not twin.passed for twin in fit] for fit in fits], axis=0)
        print(f"{name:20}", *(f"{t.name} {s:.2f}" for t, s in zip(fits[0], shares, strict=True)))


if __name__ == "__main__":
    checks(1000)
    twins(int(sys.argv[1]) if len(sys.argv) > 1 else 50)
