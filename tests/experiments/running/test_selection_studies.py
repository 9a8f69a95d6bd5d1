"""Scenarios through the runner: study files, other libraries' splitters, resuming and replay."""

import numpy as np
import pytest
import xarray as xr
from sklearn import model_selection

import mixcover as mc

STUDIES = ["candidates", "thresholds", "reuse", "splits", "leakage"]


def measured(splitter, n=120, **options):
    source = mc.Splits(splitter, features=3)
    return mc.coverage(source, "naive", n=n, reps=30, **options).measure_mean.values.tolist()


@pytest.mark.parametrize("study", STUDIES)
def test_a_shipped_study_runs_and_replays(study):
    found = mc.run(study, reps=4)
    assert found.title
    assert (found.measure_reps == 4).all()
    assert "no leakage" not in str(mc.summary(found)).lower()
    paths = [mc.replay(found, found.process[-1].item(), found.n[0].item(), r) for r in range(4)]
    optimism = np.mean([path.risk - path.mean() for path in paths])
    assert optimism == pytest.approx(found.measure_mean.sel(measure="optimism")[-1, 0].item())


def test_scikit_learns_splitters_give_the_results_of_ours():
    assert measured(model_selection.KFold(4)) == measured(mc.PurgedKFold(4, horizon=0))
    theirs = measured(model_selection.TimeSeriesSplit(4, gap=3))
    assert theirs == measured(mc.WalkForward(4, horizon=3))
    assert theirs != measured(mc.WalkForward(4, horizon=0))


def test_skfolios_splitters_give_the_results_of_ours():
    from skfolio.model_selection import CombinatorialPurgedCV, WalkForward

    theirs = CombinatorialPurgedCV(4, 2, purged_size=3, embargo_size=2)
    assert measured(theirs) == measured(mc.CombinatorialPurgedKFold(4, 2, horizon=3, embargo=2))
    ours = mc.WalkForward(8, horizon=0, test_size=20, max_train_size=80)
    assert measured(WalkForward(test_size=20, train_size=80), n=160) == measured(ours, n=160)


@pytest.mark.parametrize("state", [None, np.random.RandomState(1)])
def test_a_shuffle_with_no_fixed_seed_gives_one_result(state):
    splitter = model_selection.KFold(4, shuffle=True, random_state=state)
    assert measured(splitter, workers=1) == measured(splitter, workers=2)
    assert splitter.random_state is state


class Restless:
    def split(self, X):
        rows = np.random.default_rng().permutation(len(X))
        yield from ((rows[::2], rows[1::2]), (rows[1::2], rows[::2]))


@pytest.mark.parametrize(
    ("splitter", "message"),
    [
        (Restless(), "other folds each time"),
        (model_selection.GroupKFold(2), "groups"),
        (model_selection.StratifiedKFold(2), "only the number of rows"),
        (model_selection.TimeSeriesSplit(2, test_size=10), "does not test n = 120 rows"),
    ],
)
def test_a_splitter_that_cannot_serve_is_refused(splitter, message):
    with pytest.raises(mc.InputError, match=message):
        measured(splitter)


STUDY = """
n = 80
bounds = ["naive", "rademacher", "martingale"]

[[process]]
kind = "splits"
features = 3
splitter = { kind = "mine.py:KFold", shuffle = true }
sweep.splitter.n_splits = [2, 4]

[[process]]
kind = "reuse"
features = 80
train = 20
splitter = "mine.py:rolling"

[[process]]
kind = "candidates"
process = { kind = "ar", phi = 0.5, loss = { kind = "above", threshold = 1.0 } }

[[process]]
kind = "thresholds"
process = { kind = "refresh", r = 0.5 }
"""


def test_a_resumed_study_file_equals_an_unbroken_one(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from sklearn.model_selection import KFold, TimeSeriesSplit\nrolling = TimeSeriesSplit(3)"
    )
    (study := tmp_path / "study.toml").write_text(STUDY)
    mc.run(study, tmp_path / "out.nc", reps=30)
    resumed = mc.run(study, tmp_path / "out.nc", reps=300, workers=2)
    xr.testing.assert_equal(resumed, mc.run(study, reps=300, workers=1))
    assert resumed.n_splits.values[:2].tolist() == [2, 4]
    assert mc.replay(resumed, 3, 80, 299).mean() < 0.3
