"""A theorem tells two good models apart, in ``select`` and in ``calibrate``."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mixcover as mc

FACTS = {"window": 5, "range": (0, 1)}


def models(n, gain, seed=1):
    shared, old, new = np.tanh(mc.Overlap(5).sample(n, 3, seed))
    level = 0.4 + 0.3 * shared
    return pd.DataFrame({"old": level + 0.02 * old, "new": level + 0.02 * new - gain})


def test_select_bets_on_the_differences_as_calibrate_does():
    losses = models(10_000, 0.01)
    found = mc.select(losses[:5000], "old", test=losses[5000:], **FACTS)
    tested = found.to_dict()["test"]["bounds"]
    name, bound = next(iter(tested.items()))
    own = mc.calibrate(losses[5000:], minus="old", **FACTS).intervals["betting"]
    assert (name, bound["paired"], bound["standing"]) == ("betting", True, "theorem")
    assert tuple(bound["difference"].values()) == pytest.approx(own.ends)
    assert own.low < -0.01 < own.high < 0 < tested["best"]["difference"]["high"]
    assert "tells them apart" in " ".join(str(found).split())
    searched = found.to_dict()["bounds"]["betting"]["difference"]
    assert searched["high"] - searched["low"] > own.high - own.low


def test_it_seldom_tells_equal_models_apart():
    runs = [mc.select(models(600, 0, seed), "old", delta=0.4, **FACTS) for seed in range(25)]
    wrong = sum(run.to_dict()["bounds"]["betting"]["difference"]["high"] < 0 for run in runs)
    assert wrong <= stats.binom.isf(1e-3, 25, 0.4 / 4)


def test_the_kind_of_loss_chooses_the_theorem():
    losses = models(400, 0.01)
    assert next(iter(mc.select(losses, "old", **FACTS).to_dict()["bounds"])) == "betting"
    assert (
        next(iter(mc.select(1 * (losses > 0.4), "old", **FACTS).to_dict()["bounds"])) != "betting"
    )
    assert mc.calibrate([0.3] * 250, **FACTS).recommended.name == "betting"
    assert mc.calibrate([0.0] * 250, **FACTS).recommended.name == "window-kl"


def test_what_against_says_of_theorems_comes_true():
    rows = (models(1000, 0.01)["new"] - models(1000, 0.01)["old"]).to_numpy()
    said = mc.calibrate(rows, against=0, window=5, range=(-1, 1)).against

    def high(rows, window):
        return mc.calibrate(rows, window=window, range=(-1, 1)).intervals["betting"].high

    assert said.theorem == "betting"
    assert high(rows, said.longest_window) < 0 < high(rows, said.longest_window + 1)
    needed = said.theorem_rows_needed
    assert (
        high(np.resize(rows, int(1.1 * needed)), 5)
        < 0
        < high(np.resize(rows, int(0.9 * needed)), 5)
    )
