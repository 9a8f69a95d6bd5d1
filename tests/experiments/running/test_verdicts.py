"""Verdicts depend on neither the scale of the data nor an interruption."""

import math
import time
from dataclasses import dataclass

import numpy as np
import pytest

import mixcover as mc
from mixcover.experiments.results.record import Record
from mixcover.experiments.running.cell import Cell
from mixcover.experiments.study.study import Study
from mixcover.generators.numerics.scratch import Scratch


@dataclass
class Scaled:
    scale: float
    offset: float = 0.0

    def sample(self, n, reps, rng):
        return self.offset + self.scale * rng.normal(size=(reps, n))


@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e-13, 0), (1e-3, 1e6), (1e120, 0)])
def test_scale_and_offset_change_nothing(scale, offset):
    def first(losses):
        return losses[:, 0]

    plain, moved = (
        mc.coverage(mc.Values(Scaled(*at), truth=at[1]), "normal", n=20, reps=3000, measures=first)
        for at in ((1, 0), (scale, offset))
    )
    assert plain.misses.item() == moved.misses.item() > 100
    for name in ("half_width", "median_half_width", "tightest", "measure_sd"):
        assert moved[name].item() / scale == pytest.approx(plain[name].item(), rel=1e-3)


def test_a_risk_far_below_any_tolerance_is_still_missed():
    def wald(n, mean):
        return 1.96 * np.sqrt(mean * (1 - mean) / n)

    for exact in (True, False):
        rare = mc.Losses(mc.AR(0.5), mc.Above(7.1))
        result = mc.coverage(rare, wald, n=1000, reps=200, exact=exact).squeeze()
        assert (result.coverage, result.verdict) == (0, "refuted")


@pytest.mark.parametrize("far", [1e15, 1e99, 1.7e308])
def test_a_far_end_does_not_hide_a_miss_at_the_near_one(far):
    problem = mc.Problem(lambda n, rng: rng.normal(size=n), truth=0)
    bounds = [lambda data: (data[0], far), lambda data: (data[0], math.inf)]
    result = mc.coverage(problem, bounds, n=1, reps=200, keep=True)
    misses = (result.low > 0).sum("replicate")
    assert (misses > 70).all()
    np.testing.assert_array_equal(result.misses, misses)


def test_a_pair_for_each_path_is_never_taken_for_low_and_high(tmp_path):
    def slow(losses):  # slow enough to be given two paths at a time
        time.sleep(0.085 * len(losses))
        return [(path.mean() - 1, path.mean() + 1) for path in losses]

    with pytest.raises(mc.InputError, match=r"must return \(low, high\)"):
        mc.coverage(mc.AR(0), slow, n=20, reps=4, output=tmp_path / "out.nc")


def test_a_few_infinite_intervals_leave_a_width_to_compare():
    def mostly(losses):
        return np.where(losses[:, :6].all(axis=1), np.inf, 0.25)

    result = mc.coverage(mc.AR(0), mostly, n=30, reps=2000).squeeze()
    assert 0 < result.vacuous < 100
    assert (result.half_width, result.median_half_width) == pytest.approx((0.25, 0.25), rel=1e-3)
    assert math.isfinite(result.slack)


def test_a_loss_that_hides_something_has_only_a_bound_on_beta():
    sources = [mc.Losses(mc.Refresh(0.5), mc.Above(0.56)), mc.Refresh(0.5)]
    assert mc.coverage(sources, n=9, reps=1).beta_kind.values.tolist() == ["upper bound", "exact"]


@pytest.mark.parametrize(
    "sample",
    [
        lambda n, reps, rng: np.random.default_rng(0).random((reps, n)),
        lambda n, reps, rng: np.tile(rng.random(n) < 0.5, (reps, 1)),
    ],
    ids=["its own generator", "one path"],
)
def test_a_process_that_ignores_its_rng_is_refused(sample):
    process = type("Mine", (), {"sample": staticmethod(sample), "risk": 0.5})()
    with pytest.raises(mc.InputError, match="must draw every path from the rng"):
        mc.coverage(process, "naive", n=100, reps=500)


def test_a_wrong_declared_mean_on_any_scale_is_noticed():
    with pytest.warns(mc.StudyWarning, match="declared risk or truth"):
        mc.coverage(mc.Values(Scaled(1e-9), truth=5e-11), "normal", n=100, reps=3000)


def step(cell):
    """Do the least of a cell's work, and give what a checkpoint would then hold."""
    work = next(cell.work())
    cell.absorb(work, work.perform(Scratch(), lambda: True))
    return {key: Record.from_state(record.state()) for key, record in cell.records.items()}


def test_a_bound_that_fails_late_keeps_no_counts_however_often_the_run_is_killed():
    def fragile(losses):
        assert not losses[:, :11].all(axis=1).any()
        return np.full(len(losses), 0.1)

    study, records, most = Study(mc.AR(0), fragile, n=2000, reps=50_000, exact=False), {}, 0
    while not any(record.failure for record in records.values()):
        records = step(Cell(study, 0, 2000, records))
        (record,) = records.values()
        most = max(most, record.tally.reps)
    assert most > record.tally.reps == 0


@pytest.mark.parametrize("asks", ["losses", "data"])
def test_a_slow_bound_can_be_saved_after_a_few_paths(asks):
    def batched(losses):
        time.sleep(0.01 * len(losses))
        return losses.std(axis=1)

    def single(data, rng):
        time.sleep(0.01)
        return rng.random() - 0.5, 1.0

    study = Study(
        mc.AR(0), [batched if asks == "losses" else single, "bootstrap"], n=50, exact=False
    )
    records = step(Cell(study, 0, 50, {}, saved=True))
    assert {record.tally.reps for record in records.values()} == {3}
