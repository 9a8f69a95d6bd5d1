"""Worker processes change nothing that a user sees, apart from the time."""

import contextlib
import fractions
import importlib
import logging
import os
import random
import signal
import subprocess
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest
import xarray as xr

import mixcover as mc
from mixcover.experiments.running import local, pool
from mixcover.experiments.running.crew import Crew
from mixcover.experiments.running.tasks import WholeCell, settings_of
from mixcover.experiments.running.worker import Refusal
from mixcover.experiments.study.study import Study

SMALL = {"n": [10, 20], "reps": 300, "exact": False}
COINS = mc.Overlap(1, "coin")


@pytest.fixture(scope="module", autouse=True)
def no_worker_is_left():
    yield
    pool.kill_all()


class Pooled:
    """Runs a study whose worker is ready before the first task, and notes what became of it."""

    def __init__(self):
        self.outcomes, self.refusals, self.pids = [], [], []

    def __call__(self, *study, **options):
        self.outcomes.clear()
        self.refusals.clear()
        return mc.coverage(*study, workers=2, **SMALL | options)

    @property
    def used(self):
        return any(not isinstance(outcome, Refusal) for outcome in self.outcomes)


@pytest.fixture
def pooled(monkeypatch):
    run, share, perform, dismiss = Pooled(), local.Local.share, Crew.perform, Crew.dismiss

    def hiring(self, *shared):
        share(self, *shared)
        if crew := self._crew:
            self._hire(crew, 1)
            while not (crew.dismissed or self.remote):
                time.sleep(0.01)
                crew.admit()
            run.pids += [member.process.call(os.getpid) for member in crew.members]

    def performing(*arguments):
        run.outcomes.append(outcome := perform(*arguments))
        return outcome

    def dismissing(self, refusal=None):
        run.refusals += filter(None, [refusal])
        dismiss(self, refusal)

    monkeypatch.setattr(local.Local, "share", hiring)
    monkeypatch.setattr(Crew, "perform", performing)
    monkeypatch.setattr(Crew, "dismiss", dismissing)
    monkeypatch.setattr(pool.Process, "is_fresh", property(fresh_in_any_test))
    return run


def fresh_in_any_test(process, is_fresh=pool.Process.is_fresh.fget):
    process.environment["PYTEST_CURRENT_TEST"] = os.environ["PYTEST_CURRENT_TEST"]
    return is_fresh(process)


def alone(*study, **options):
    return mc.coverage(*study, workers=1, **SMALL | options)


def around(data, width=0.2):
    return np.mean(data) - width, np.mean(data) + width


def on_rare_paths(effect):
    """A bound with an ``effect`` on a few replicates, of which none is in a worker's trial."""

    def bound(data):
        if len(data) == 10 and sum(data) == 9:
            effect()
        return around(data)

    return bound


def count_rare_paths():
    calls = []
    alone(COINS, on_rare_paths(lambda: calls.append(1)))
    assert calls
    return len(calls)


def slow(losses):
    time.sleep(0.0005 * len(losses))
    return losses.mean(axis=1) - losses.std(axis=1) / 2, losses.mean(axis=1) + 0.2


def resampled(data, rng):
    time.sleep(0.0003)
    return around(rng.choice(data, len(data)))


@pytest.mark.parametrize(
    "options", [{"keep": True}, {"precision": 0.05, "reps": 5000}, {"exact": True}], ids=str
)
def test_every_number_is_that_of_one_core(pooled, options):
    problem = mc.Problem(lambda n, rng: rng.random(n).tolist(), 0.5)
    for study in ((problem, resampled), (COINS, [slow, "blocking", lambda n: 1 / n**0.5])):
        found = pooled(*study, **options)
        assert pooled.used
        xr.testing.assert_identical(found, alone(*study, **options))


def test_small_cells_are_saved_as_on_one_core(pooled, tmp_path):
    sweep = [mc.AR(phi) for phi in np.linspace(-0.5, 0.5, 30)]
    found = pooled(sweep, output=tmp_path / "a.nc")
    assert pooled.used
    xr.testing.assert_identical(found, alone(sweep, output=tmp_path / "b.nc"))
    xr.testing.assert_equal(
        alone(sweep, reps=400, output=tmp_path / "a.nc"), alone(sweep, reps=400)
    )


def test_a_resting_worker_sees_new_code_data_and_folder(pooled, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)

    def bound(data):
        import edited_helper

        return around(data, edited_helper.WIDTH + float(Path("width").read_text()) + extra)

    for extra in (1, 2):
        (tmp_path / "edited_helper.py").write_text(f"WIDTH = {10**extra}")
        sys.modules.pop("edited_helper", None)
        importlib.invalidate_caches()
        (folder := tmp_path / str(extra)).mkdir()
        (folder / "width").write_text(str(extra / 4))
        monkeypatch.chdir(folder)
        assert np.allclose(pooled(COINS, bound).half_width, 10**extra + 1.25 * extra)
        assert pooled.used
    del sys.modules["edited_helper"]
    assert len(set(pooled.pids)) == 1


def test_side_effects_are_all_seen_once(pooled):
    calls = []
    pooled(COINS, lambda data: calls.append(1) or around(data))
    assert (len(calls), pooled.refusals) == (600, [Refusal.CHANGED])

    calls.clear()
    pooled(COINS, on_rare_paths(lambda: calls.append(1)))
    assert Refusal.CHANGED in pooled.outcomes
    assert len(calls) == count_rare_paths()


def test_an_object_that_is_refitted_to_each_replicate_stays_in_the_caller(pooled):
    model = {}
    pooled(COINS, lambda data: model.update(rows=data) or around(data))
    assert (pooled.refusals, pooled.outcomes) == ([Refusal.CHANGED], [])


def test_a_global_generator_is_left_as_one_core_leaves_it(pooled):
    def bound(data):
        return around(data, random.random())

    random.seed(1)
    found = pooled(COINS, bound)
    random.seed(1)
    xr.testing.assert_identical(found, alone(COINS, bound))
    assert pooled.refusals == [Refusal.DIFFERS]


def test_a_cache_is_no_obstacle(pooled):
    cache = {}
    pooled(COINS, lambda data: around(data, cache.setdefault(len(data), 0.2)), n=10)
    assert pooled.used


def test_what_cannot_be_pickled_stays_on_threads(pooled):
    lock = threading.Lock()
    found = pooled(COINS, lambda data: around(data, 0.2 + lock.locked()))
    assert pooled.refusals == [Refusal.UNSENT]
    assert (found.misses == alone(COINS, around).misses.values).all()


def test_prints_logs_and_warnings_reach_the_caller(pooled, capsys, caplog):
    def effect():
        print("said")
        logging.getLogger("mine").info("logged")
        warnings.warn("warned", RuntimeWarning, stacklevel=1)

    with caplog.at_level(logging.INFO, "mine"), pytest.warns(RuntimeWarning) as warned:
        pooled(COINS, on_rare_paths(effect))
    assert pooled.used
    counts = capsys.readouterr().out.count("said\n"), caplog.messages.count("logged"), len(warned)
    assert counts == (count_rare_paths(),) * 3


@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::mixcover.StudyWarning")
@pytest.mark.parametrize("effect", [lambda: 1 / 0, lambda: np.log(0.0)], ids=["error", "warning"])
def test_a_bound_fails_as_on_one_core(pooled, effect):
    found = pooled(COINS, on_rare_paths(effect))
    assert Refusal.FAILED in pooled.outcomes
    assert found.status.values.ravel().tolist() == ["failed", "done"]
    xr.testing.assert_identical(found, alone(COINS, on_rare_paths(effect)))


def test_a_setting_of_a_library_is_not_lost(pooled, monkeypatch):
    monkeypatch.setattr(np, "my_width", 0.3, raising=False)
    found = pooled(COINS, lambda data: around(data, getattr(np, "my_width", 0.1)))
    assert pooled.refusals == [Refusal.DIFFERS]
    assert np.allclose(found.half_width, 0.3)


@pytest.mark.parametrize("owner", [fractions, fractions.Fraction], ids=["module", "class"])
def test_a_patch_that_matters_only_on_rare_paths_is_not_lost(pooled, monkeypatch, owner):
    monkeypatch.setattr(owner, "my_width", lambda: 9.0, raising=False)

    def bound(data):
        return around(data, getattr(owner, "my_width", float)() if sum(data) == 9 else 0.2)

    xr.testing.assert_identical(pooled(COINS, bound, n=10), alone(COINS, bound, n=10))
    assert pooled.refusals == [Refusal.PATCHED]


def wide_after_a_float_error(data):
    try:
        np.log(np.float64(sum(data) != 7))
    except FloatingPointError:
        return around(data, 9)
    return around(data)


def wide_after_a_warning(data):
    with warnings.catch_warnings(record=True) as heard:
        if sum(data) == 7:
            warnings.warn("rare", mc.StudyWarning, stacklevel=1)
    return around(data, 9 if heard else 0.2)


def test_the_callers_float_errors_and_filters_hold_on_threads_and_workers(pooled):
    def widest(bound):
        found = pooled(COINS, bound, keep=True)
        assert pooled.used
        xr.testing.assert_identical(found, alone(COINS, bound, keep=True))
        return (found.high - found.low).max()

    with np.errstate(divide="raise"):
        assert widest(wide_after_a_float_error) >= 1
    with np.errstate(divide="ignore"):
        assert widest(wide_after_a_float_error) < 1
    with warnings.catch_warnings(action="ignore"):
        assert widest(wide_after_a_warning) < 1
        warnings.simplefilter("default", mc.StudyWarning)
        assert widest(wide_after_a_warning) >= 1


@pytest.mark.parametrize("bound", ["naive", lambda n: n**-0.5], ids=["ours", "the user's"])
def test_the_callers_float_errors_do_not_stop_an_exact_law(bound):
    study = {"processes": mc.Bernoulli(0.01), "bounds": bound, "n": 3000, "reps": 10}
    with np.errstate(all="raise"):
        found = mc.coverage(**study)
    xr.testing.assert_identical(found, mc.coverage(**study))


def test_a_model_that_is_shared_is_never_fitted_on_two_threads():
    model = {}

    def bound(data):
        model["fit"] = around(data)
        time.sleep(1e-4)
        return model["fit"]

    found = mc.coverage(COINS, bound, workers=4, keep=True, **SMALL)
    xr.testing.assert_identical(found.low, alone(COINS, bound, keep=True).low)


def test_a_width_is_never_worked_out_on_two_threads():
    inside, overlaps = [], []

    def width(n):
        inside.append(n)
        time.sleep(0.02)
        overlaps.append(len(inside) > 1)
        return 1 / inside.pop()

    study = Study(COINS, width, **SMALL)
    wholes = [WholeCell.of(study, settings_of(study), 0, n) for n in study.n]
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(WholeCell.opened, wholes))
    assert overlaps == [False, False]


def test_a_file_that_is_imported_by_a_made_name_is_not_read_again(pooled, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "made_name.py").write_text("")
    pooled(COINS, on_rare_paths(lambda: importlib.import_module("made_name")))
    del sys.modules["made_name"]
    assert pooled.refusals == [Refusal.IMPORTED]


def test_a_worker_that_dies_costs_one_message(pooled, caplog):
    caller = os.getpid()
    bound = on_rare_paths(lambda: os.getpid() == caller or os._exit(1))
    xr.testing.assert_identical(pooled(COINS, bound), alone(COINS, bound))
    [message] = caplog.messages
    assert "died" in message


def test_a_worker_serves_only_the_environment_that_it_began_in(monkeypatch):
    process = pool.Process()
    assert process.is_fresh
    monkeypatch.setenv("MY_WIDTH", "0.3")
    assert not process.is_fresh


def test_a_worker_that_died_at_rest_is_replaced_in_silence(pooled):
    pooled(COINS, around)
    (worker := psutil.Process(pooled.pids[0])).kill()
    while worker.is_running():
        time.sleep(0.01)
    pooled(COINS, around)
    assert (pooled.used, pooled.refusals) == (True, [])


ENDLESS = """
import os
import mixcover as mc

caller = os.getpid()
def bound(data):
    if os.getpid() != caller:
        print("from a worker", flush=True)
    return 0, sum(data) / len(data)

try:
    mc.coverage(mc.Problem(lambda n, rng: rng.random(n), 0.5), bound, n=999, reps=10**9, workers=2)
except KeyboardInterrupt:
    print("stopped")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it sends POSIX signals")
@pytest.mark.parametrize("interrupted", [True, False], ids=["Ctrl-C", "kill"])
def test_a_script_with_no_guard_gets_workers_that_end_with_it(tmp_path, interrupted):
    (tmp_path / "endless.py").write_text(ENDLESS)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    line = [sys.executable, "-u", tmp_path / "endless.py"]
    with subprocess.Popen(line, process_group=0, **pipes) as script:
        try:
            assert script.stdout.readline() == "from a worker\n"
            family = [psutil.Process(script.pid), *psutil.Process(script.pid).children()]
            assert not any(each.net_connections() for each in family)
            os.killpg(script.pid, signal.SIGINT) if interrupted else script.kill()
            out, err = script.communicate(timeout=100)  # every child holds these pipes
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(script.pid, signal.SIGKILL)
    assert len(family) > 1
    assert ("stopped" in out) == interrupted
    assert not err
