"""Where a cell's replicates are cut, and that no cut wastes a slow draw."""

import math
import time
from dataclasses import replace

import pytest

import mixcover as mc
from mixcover.experiments.running.cell import Cell
from mixcover.experiments.study.study import Study
from mixcover.generators.numerics.scratch import Scratch


def batched(losses):
    return losses.mean(axis=1) - 0.1, losses.mean(axis=1) + 0.1


def random(losses, rng):
    return batched(losses)


def single(data):
    return data.mean() - 0.1, data.mean() + 0.1


def work_of(process, bound, reps=20_000):
    [work] = Cell(Study(process, bound, n=100, reps=reps, exact=False), 0, 100, {}).work()
    assert work.stream.chunk == 5120
    return work


@pytest.mark.parametrize(
    ("bound", "each", "draw_seconds", "cut"),
    [
        (single, 0.003, None, 34),
        (batched, 0.003, None, 40),
        (random, 0.003, None, 256),
        (batched, 0.00015, None, 768),
        (single, 0.003, math.inf, 5120),
        (single, 7e-6, None, 15_360),
    ],
)
def test_a_chunk_is_cut_only_if_it_is_slow_to_score_and_quick_to_draw(
    bound, each, draw_seconds, cut
):
    assert work_of(mc.AR(0.5), bound).cut(0.1, each, draw_seconds) == cut


class Slow:
    risk = 0.5

    def sample(self, n, reps, rng):
        time.sleep(0.25 if reps > 100 else 0)
        return rng.random((reps, n)) < 0.5


def test_a_chunk_that_was_slow_to_draw_is_scored_though_time_is_up():
    work = work_of(Slow(), batched, reps=1000)
    hurried = work.perform(Scratch(), lambda: True)
    patient = replace(work, replicates=hurried.replicates).perform(Scratch(), lambda: False)
    assert len(hurried.replicates) > 256
    [joined], [whole] = hurried.tallies, patient.tallies
    for name in ("reps", "misses", "first_miss", "errors", "values"):
        assert getattr(joined, name) == getattr(whole, name)
