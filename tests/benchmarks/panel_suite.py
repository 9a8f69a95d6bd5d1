"""Coverage of ``calibrate --by``. Run: python tests/benchmarks/panel_suite.py [REPS]

It makes the checks and the interval as ``calibrate`` does, without twins, which can only widen or
withhold an interval. Slack is the median half-width over the 95% quantile of the error.
"""

import math
import sys

import numpy as np

import mixcover as mc
from mixcover.experiments.calibration.question import ask
from mixcover.experiments.reading import Table
from mixcover.sims.bounds.evaluate import Applied, facts_about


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


def lognormal_scales(values, rng):
    """The logarithm of a series' scale has the standard deviation 1.5."""
    scales = rng.lognormal(-(1.5**2) / 2, 1.5, values.shape[1])
    return np.abs(values) * scales - math.sqrt(2 / math.pi)


SUITE = {
    "Common shocks, 30 series": panel(shocks=1),
    "Common shocks, 5 series of 100": panel(5, 100, shocks=1, memory=0.5),
    "Faint, slow common shocks, 30 series": panel(shocks=0.2, memory=0.9),
    "Lasting differences, 30 series": panel(levels=1),
    "Lasting differences, 3 series": panel(3, levels=1),
    "Faint lasting differences, 5 series": panel(5, levels=0.15),
    "Skewed lasting differences, 10 series": changed(panel(10), skewed_levels),
    "Skewed lasting differences, 30 series": changed(panel(), skewed_levels),
    "Absolute errors with lognormal scales, 30 series": changed(panel(), lognormal_scales),
    "Shocks and differences, 30 series": panel(shocks=1, levels=0.8),
    "The same, starting and ending at random": changed(panel(shocks=1, levels=0.8), staggered),
    "Lasting differences, 10 such series": changed(panel(10, levels=1), staggered),
    "50 independent series of 60, AR(0.9)": panel(50, 60, own=0.9),
    "The same, with slow shocks of sd 0.08": panel(50, 60, own=0.9, shocks=0.08, memory=0.9),
    "The same, with slow shocks of sd 0.15": panel(50, 60, own=0.9, shocks=0.15, memory=0.9),
    "30 series of 40, with slow shocks of sd 0.1": panel(30, 40, shocks=0.1, memory=0.9),
    "4 chains that agree": panel(4, 1000, own=0.9),
    "4 chains, one stuck 3 sd away": changed(panel(4, 1000, own=0.9), stuck_elsewhere),
    "4 chains, one frozen at its start": changed(panel(4, 1000, own=0.9), frozen),
    "16 chains, one stuck 3 sd away": changed(panel(16, 500, own=0.9), stuck_elsewhere),
}


STATISTICS = {
    "Sharpe ratio, shocks and differences": ("sharpe", 0.0),
    "Variance, the same": ("variance", 1 + 1 + 0.8**2),
    "0.05 quantile, the same": ("quantile:0.05", -1.6448536 * math.sqrt(1 + 1 + 0.8**2)),
}


def answer(values, statistic):
    """The estimate, and the interval unless the checks withhold it."""
    steps, groups = np.nonzero(~np.isnan(values))
    table = Table("", ("y",), values[steps, groups, None], steps=steps, groups=groups)
    question = ask(table, None, None, None, statistic, None)
    if question.problems():
        return question.estimate, math.nan, math.nan
    bound, _ = question.panel.bounds()
    applied = Applied(bound, facts_about(question.summary, 0.05))
    return question.estimate, *question.interval(applied).ends


def main(reps):
    cells = {name: (draw, "mean", 0.0) for name, draw in SUITE.items()}
    cells |= {name: (panel(shocks=1, levels=0.8), *asked) for name, asked in STATISTICS.items()}
    print(f"{reps:,} panels each, so +-{2 * math.sqrt(0.05 * 0.95 / reps):.3f}")
    print("| Panel | Given | Coverage | Slack |\n|---|---|---|---|")
    for name, (draw, statistic, truth) in cells.items():
        rng = np.random.default_rng(7)
        found = np.array([answer(draw(rng), statistic) for _ in range(reps)]) - truth
        given = ~np.isnan(found[:, 1])
        _, low, high = found[given].T
        slack = np.median(high - low) / 2 / np.quantile(np.abs(found[:, 0]), 0.95)
        covers = np.mean((low <= 0) & (high >= 0))
        print(f"| {name} | {given.mean():.2f} | {covers:.3f} | {slack:.2f} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
