"""Coverage of ``calibrate --by``. Run: python tests/benchmarks/panel_suite.py [REPS]"""

import math
import sys

import numpy as np

import mixcover as mc
from mixcover.sims.bounds.panel import panel_interval


def panel(count=30, length=250, own=0.5, shocks=0.0, levels=0.0, memory=0.7):
    """Series with the mean 0: AR noise, AR shocks in common, and a normal level for each."""

    def draw(rng):
        noise = mc.AR(own).sample(length, count, rng).T
        common = mc.AR(memory).sample(length, 1, rng).T
        return noise + shocks * common + levels * rng.normal(size=count)

    return draw


def changed(draw, change):
    return lambda rng: change(draw(rng), rng)


def stuck_elsewhere(values, rng):
    values[:, 0] += 3
    return values


def frozen(values, rng):
    values[:, 0] = values[0, 0]
    return values


def staggered(values, rng):
    """Each series lives for a stretch of its own, from a tenth of the times to all of them."""
    length, count = values.shape
    lives = rng.integers(length // 10, length, count)
    ages = np.arange(length)[:, None] - rng.integers(0, length - lives)
    return np.where((ages >= 0) & (ages < lives), values, np.nan)


def skewed_levels(values, rng):
    return values + rng.exponential(size=values.shape[1]) - 1


SUITE = {
    "Common shocks, 30 series": panel(shocks=1),
    "Common shocks, 5 series of 100": panel(5, 100, shocks=1, memory=0.5),
    "Faint, slow common shocks, 30 series": panel(shocks=0.2, memory=0.9),
    "Lasting differences, 30 series": panel(levels=1),
    "Lasting differences, 3 series": panel(3, levels=1),
    "Faint lasting differences, 5 series": panel(5, levels=0.15),
    "Skewed lasting differences, 10 series": changed(panel(10), skewed_levels),
    "Skewed lasting differences, 30 series": changed(panel(), skewed_levels),
    "Shocks and differences, 30 series": panel(shocks=1, levels=0.8),
    "The same, starting and ending at random": changed(panel(shocks=1, levels=0.8), staggered),
    "Lasting differences, 10 such series": changed(panel(10, levels=1), staggered),
    "50 independent series of 60, AR(0.9)": panel(50, 60, own=0.9),
    "The same, with faint common shocks": panel(50, 60, own=0.9, shocks=0.15, memory=0.9),
    "4 chains that agree": panel(4, 1000, own=0.9),
    "4 chains, one stuck 3 sd away": changed(panel(4, 1000, own=0.9), stuck_elsewhere),
    "4 chains, one frozen at its start": changed(panel(4, 1000, own=0.9), frozen),
    "16 chains, one stuck 3 sd away": changed(panel(16, 500, own=0.9), stuck_elsewhere),
}


def main(reps):
    print(f"{reps:,} panels each, so +-{2 * math.sqrt(0.05 * 0.95 / reps):.3f}")
    print(f"{'panel':42} covers  slack")
    for name, draw in SUITE.items():
        rng = np.random.default_rng(7)
        found = [panel_interval(draw(rng), 0.05) for _ in range(reps)]
        low, high, mean = np.transpose([(each.low, each.high, each.mean) for each in found])
        slack = np.median(high - low) / 2 / np.quantile(np.abs(mean), 0.95)
        print(f"{name:42} {np.mean((low <= 0) & (high >= 0)):6.3f} {slack:6.2f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2000)
