"""The flow of tasks, on a backend whose workers misbehave on cue."""

import contextlib
import pickle
import random
from concurrent.futures import Future

import pytest
import xarray as xr

import mixcover as mc
from mixcover.experiments.running import runner, schedule
from mixcover.experiments.running.checkpoint import Checkpoint
from mixcover.experiments.running.shipping import Packer, unpack
from mixcover.experiments.running.tasks import WholeCell
from mixcover.experiments.study.study import Study


class Scripted:
    """Packs tasks as a cluster does, and ends them in a random order. A share of them is given no
    time, and the first may be ``held`` until nothing else is left.
    """

    remote, same_machine, slots, task_seconds, backlog = True, False, 50, 1.0, 100

    def __init__(self, hurried=0.0, held=False, stop_after=None):
        self.hurried, self.held, self.stop_after = hurried, held, stop_after
        self.rng, self.tasks, self.kinds, self.ended = random.Random(0), [], set(), 0

    def share(self, value, *_):
        self.packer = Packer(value)

    def submit(self, function, works, seconds):
        self.kinds |= set(map(type, works))
        seconds = 0 if self.rng.random() < self.hurried else 1000
        self.tasks.append((task := Future(), self.packer.pack((function, works, seconds))))
        return task

    def watch(self, done):
        if self.ended == self.stop_after:
            raise KeyboardInterrupt
        if self.tasks:
            first = self.held and len(self.tasks) > 1
            task, packed = self.tasks.pop(self.rng.randrange(first, len(self.tasks)))
            function, *arguments = unpack(self.packer.name, self.packer.common, packed)
            task.set_result(pickle.loads(pickle.dumps(function(*arguments))))
            self.ended += 1


@pytest.fixture
def on(monkeypatch):
    def run(backend, *arguments, **options):
        with monkeypatch.context() as patch:
            patch.setattr(runner, "open_backend", lambda *_: contextlib.nullcontext(backend))
            patch.setattr(schedule, "_WAIT_SECONDS", 0)
            patch.setattr(schedule, "_SAVE_SECONDS", 0)
            return mc.coverage(*arguments, **options)

    return run


def fails_late(losses):
    mean = losses.mean(axis=1)
    if losses.shape[1] == 300 and mean.max() > 0.66:
        raise ValueError("too far out")
    return mean - 0.1, mean + 0.1


class Coins:
    risk = 0.5

    def sample(self, n, reps, rng):
        return rng.random((reps, n)) < 0.5


PROCESSES = [mc.AR(0.6), mc.Overlap(3, "coin"), Coins()]


@pytest.mark.filterwarnings("ignore::mixcover.StudyWarning")
@pytest.mark.parametrize("hurried", [0, 0.7])
@pytest.mark.parametrize(
    "options",
    [
        {"exact": 0.05},
        {"exact": False, "precision": 0.008},
        {"exact": False, "keep": True, "looks": [20, 40], "side": "upper"},
    ],
    ids=["laws", "precision", "looks"],
)
def test_no_order_or_cut_of_tasks_changes_a_number(on, hurried, options):
    study = PROCESSES, ["naive", "blocking", fails_late]
    options = options | {"n": [40, 300], "reps": 6000}
    backend = Scripted(hurried)
    xr.testing.assert_identical(on(backend, *study, **options), mc.coverage(*study, **options))
    assert WholeCell in backend.kinds or options["exact"]


@pytest.mark.filterwarnings("ignore::mixcover.StudyWarning")
@pytest.mark.parametrize("stop_after", [1, 3])
def test_a_run_that_is_stopped_with_tasks_out_resumes_on_threads(on, stop_after, tmp_path):
    study = PROCESSES, ["naive", fails_late]
    options = {"n": [40, 300], "reps": 20_000, "exact": False}
    with pytest.raises(KeyboardInterrupt):
        on(Scripted(0.7, stop_after=stop_after), *study, output=tmp_path / "a.nc", **options)
    resumed = mc.coverage(*study, output=tmp_path / "a.nc", **options)
    xr.testing.assert_equal(resumed, mc.coverage(*study, **options))


def test_a_rule_of_the_users_is_evaluated_where_its_files_are(on):
    backend = Scripted()
    on(backend, mc.AR(0.5), lambda n: 1 / n, n=20, reps=10, exact=False)
    assert backend.kinds
    assert WholeCell not in backend.kinds


def test_a_task_that_hangs_holds_up_no_other_and_few_cells_are_in_hand(monkeypatch):
    monkeypatch.setattr(schedule, "_WAIT_SECONDS", 0)
    study = Study(mc.AR(0), "naive", n=list(range(2, 1502)), reps=1, exact=False)
    backend, shares, in_hand, at_the_end = Scripted(held=True), [], [], []
    backend.slots = 5

    def advance(share):
        shares.append(share)
        in_hand.append(len(run.in_hand))
        if not backend.tasks and not run.submitted and not at_the_end:
            at_the_end.append(sum(shares))

    with contextlib.closing(Checkpoint()) as checkpoint:
        run = schedule.Schedule(study, checkpoint, advance)
        run.run(backend)
    assert at_the_end[0] > 0.9  # all but the first task's load was done before it
    assert max(in_hand) == 1000
    assert sum(shares) == pytest.approx(1)
