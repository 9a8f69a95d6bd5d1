"""How often the intervals of ``select`` cover after a winner is chosen. Run it for the figures.

Candidates share half of their variance. They are equally good, which is the worst case for
selection, so every true difference is 0. Column 0 is the baseline.
"""

import numpy as np

import mixcover as mc
from mixcover.sims import selection
from mixcover.sims.bounds.asymptotic import normal
from mixcover.sims.bounds.evaluate import Range
from mixcover.sims.summary import Summary

DELTA = 0.05

SETTINGS = {  # process, horizon, loss, range, rows in each block
    "0/1, independent": (mc.AR(0.0), 0, lambda x: x > 0, (0, 1), 250),
    "0/1, windows of 10": (mc.Overlap(10), 10, lambda x: x > 0, (0, 1), 500),
    "0/1, AR(0.9)": (mc.AR(0.9), 0, lambda x: x > 0, (0, 1), 1000),
    "0/1 at a rate of 2%, windows of 5": (mc.Overlap(5), 5, lambda x: x > 2.054, (0, 1), 500),
    "Squared, AR(0.7)": (mc.AR(0.7), 0, np.square, None, 500),
}


def ends(intervals):
    return np.transpose([each.ends for each in intervals])


def blocks(setting, candidates, reps, rng):
    """Selection and test losses from one path, with the horizon between them."""
    process, horizon, loss, _, n = SETTINGS[setting]
    for _ in range(reps):
        paths = process.sample(2 * n + horizon, candidates + 1, rng)
        losses = loss((paths[0] + paths[1:]) / np.sqrt(2)).astype(float)
        yield losses[:, :n], losses[:, -n:]


def paired_coverage(setting, reps, candidates=20, seed=1):
    """The share of intervals that cover, of those runs in which the baseline did not win."""
    _, horizon, _, within, _ = SETTINGS[setting]
    pairs = []
    for early, late in blocks(setting, candidates, reps, np.random.default_rng(seed)):
        if winner := selection.leaders(early)[0]:
            pairs.append([early[winner], early[0], late[winner], late[0]])
    chosen, base, tested, tested_base = np.stack(pairs, axis=1)
    known = within and Range(*within), max(horizon, 1)
    intervals = {
        "test": ends(selection.paired_intervals(tested, tested_base, DELTA, *known)),
        "simultaneous": ends(
            selection.paired_intervals(chosen, base, DELTA / (candidates - 1), *known)
        ),
        "plain in-sample": ends(selection.paired_intervals(chosen, base, DELTA, *known)),
        "t on test": normal(Summary(tested - tested_base), DELTA),
    }
    return {name: np.mean((low <= 0) & (high >= 0)) for name, (low, high) in intervals.items()}


def set_coverage(setting, reps, candidates=20, seed=2):
    """How often the confidence set keeps all the equally good candidates."""
    horizon, kept = SETTINGS[setting][1], []
    for run, (losses, _) in enumerate(
        blocks(setting, candidates, reps, np.random.default_rng(seed))
    ):
        found = selection.confidence_set(
            losses, selection.leaders(losses)[0], DELTA, horizon, 1, run
        )
        kept.append(found.p_values.min() >= DELTA)
    return np.mean(kept)


if __name__ == "__main__":
    for name in SETTINGS:
        shares = paired_coverage(name, 4000) | {"confidence set": set_coverage(name, 400, 10)}
        print(name, *(f"{key} {share:.3f}" for key, share in shares.items()), sep=" | ", flush=True)
