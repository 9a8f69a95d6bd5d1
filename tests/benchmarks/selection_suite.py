"""How often ``select`` errs among equally good candidates, and how often it finds a real edge.

    python tests/benchmarks/selection_suite.py [--runs 500] [--only PATTERN]

Figures are percentages of runs, with their standard errors. Column 0 is the baseline.
"""

import argparse
import functools
import math
import re
from unittest import mock

import numpy as np
from arch.data import sp500
from scipy import stats

import mixcover as mc
from mixcover.sims.selection import ladder
from mixcover.sims.selection.verdict import Judge

DELTA, YEAR = 0.05, 252


def shared(process, loss, n, count, share=0.5):
    """Candidates whose errors follow ``process``, with a ``share`` of their variance in common."""

    def draw(rng):
        paths = process.sample(n, count + 1, rng)
        return loss(math.sqrt(share) * paths[0] + math.sqrt(1 - share) * paths[1:])

    return draw


def lopsided(noise, n, count):
    """The baseline's loss plus skewed noise of mean 0, so that the differences are skewed too."""

    def draw(rng):
        return rng.random(n) + np.vstack([np.zeros(n), noise(rng, (count - 1, n))])

    return draw


def t5_squares(rng, shape):
    return rng.standard_t(5, shape) ** 2 - 5 / 3


def lognormal(rng, shape):
    return rng.lognormal(size=shape) - math.exp(0.5)


def slow_squares(rng, shape):
    return mc.AR(0.8).sample(shape[1], shape[0], rng) ** 2 - 1


def unequal(rng):
    return rng.normal(size=(12, 600)) * np.geomspace(0.1, 10, 12)[rng.permutation(12), None]


def above(share):
    return lambda x: x > stats.norm.isf(share)


EQUAL = {
    "Normal, independent": shared(mc.AR(0.0), np.positive, 1000, 20),
    "Normal, with spreads from 0.1 to 10": unequal,
    "0/1, independent": shared(mc.AR(0.0), above(0.3), 250, 50),
    "Plus squares of t(5), few rows": lopsided(t5_squares, 140, 2),
    "Plus squares of t(5)": lopsided(t5_squares, 250, 5),
    "Plus squares of t(5), many rows": lopsided(t5_squares, 1000, 20),
    "Plus lognormal noise": lopsided(lognormal, 500, 10),
    "Plus squares of AR(0.8)": lopsided(slow_squares, 1000, 10),
    "Absolute, AR(0.3)": shared(mc.AR(0.3), np.abs, 400, 30),
    "Normal, AR(0.15)": shared(mc.AR(0.15), np.positive, 300, 10),
    "Squared, AR(0.7)": shared(mc.AR(0.7), np.square, 500, 10),
    "0/1, AR(0.9)": shared(mc.AR(0.9), above(0.5), 1000, 10),
    "0/1, windows of 10": shared(mc.Overlap(10), above(0.5), 500, 20),
    "0/1 at a rate of 2%, windows of 5": shared(mc.Overlap(5), above(0.02), 500, 10),
    "Squared, GARCH(0.08, 0.9)": shared(mc.GARCH(0.08, 0.9), np.square, 2000, 10),
    "Long memory, H = 0.58": shared(mc.Fractional(0.58), np.positive, 500, 15),
    "0/1, long memory, H = 0.7": shared(mc.Fractional(0.7), above(0.4), 2000, 5),
    "Long memory, H = 0.8": shared(mc.Fractional(0.8), np.positive, 1500, 20),
    "Long memory, H = 0.8, one pair": shared(mc.Fractional(0.8), np.positive, 1500, 2),
}


@functools.cache
def rules():
    """The daily returns of 200 moving-average rules on the S&P 500, less their means."""
    price = sp500.load()["Adj Close"]
    fast, slow = (1, 2, 3, 5, 8, 10, 12, 15, 20, 25), range(30, 230, 10)
    held = [np.sign(price.rolling(f).mean() - price.rolling(s).mean()) for f in fast for s in slow]
    returns = np.array(held)[:, max(slow) - 1 : -1] * price.pct_change().to_numpy()[max(slow) :]
    return returns - returns.mean(axis=1, keepdims=True)


def planted(sharpe, everyone=True):
    """Ten years of resampled days against cash. Every rule, or one, is given this Sharpe ratio."""

    def draw(rng):
        returns = rules()
        given = np.ones(200) if everyone else np.arange(200) == rng.integers(200)
        edge = given * returns.std(axis=1) * sharpe / math.sqrt(YEAR)
        days = returns[:, rng.integers(returns.shape[1], size=10 * YEAR)]
        return -np.vstack([np.zeros(10 * YEAR), days + edge[:, None]])

    return draw


EDGES = {
    "200 rules, none with an edge": planted(0),
    "200 rules, each with a Sharpe ratio of 1": planted(1),
    "200 rules, one with a Sharpe ratio of 1": planted(1, everyone=False),
}


def unchecked(losses, seed):
    """The verdict without two slow parts: the checks, which only withdraw claims, and the rungs at
    other deltas, which only refine p-values.
    """
    winner = int(losses.mean(axis=1).argmin())
    with mock.patch.object(ladder, "_RUNGS", ()):
        return winner, Judge(DELTA, seed=seed).after_search(losses, winner, 0)


def errors(losses, seed):
    """Whether the baseline is beaten, and whether any candidate is dropped."""
    if unchecked(losses, seed)[1].p_values.min() >= DELTA:
        return False, False
    result = mc.select(losses.T, "column 1", seed=seed)
    return result.difference.high < 0, len(result.confidence_set) < len(losses)


def finds(losses, seed):
    """Whether the baseline is beaten. Only the winner's check has a say in that."""
    winner, verdict = unchecked(losses, seed)
    if verdict.differences[winner].high >= 0:
        return (False,)
    pair = mc.select(losses[[0, winner]].T, "column 1")
    return ("difference" not in pair.found.selection.problems,)


def table(settings, outcome, columns, runs, only):
    print("| Losses | Candidates | Rows |", " | ".join(columns), "|")
    for name, draw in settings.items():
        if re.search(only, name):
            rng = np.random.default_rng(list(name.encode()))
            shares = np.mean([outcome(1.0 * draw(rng), run) for run in range(runs)], axis=0)
            cells = [f"{100 * p:.1f} ({100 * math.sqrt(p * (1 - p) / runs):.1f})" for p in shares]
            count, n = draw(rng).shape
            print(f"| {name} | {count} | {n:,} |", " | ".join(cells), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--only", default="")
    given = parser.parse_args()
    table(EQUAL, errors, ["Beats the baseline", "Drops any"], given.runs, given.only)
    table(EDGES, finds, ["Beats the baseline"], given.runs, given.only)


if __name__ == "__main__":
    main()
