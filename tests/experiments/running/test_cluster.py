"""A real scheduler and real workers, on the loopback interface."""

import contextlib
import functools
import os
import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dask_jobqueue
import distributed
import numpy as np
import pytest
import xarray as xr
from clusters import dask_scheduler, dask_worker
from commands import MIXCOVER, checkpointed, mixcover, started, until
from dask_jobqueue.local import LocalCluster

import mixcover as mc
from mixcover.experiments.running import cluster
from mixcover.experiments.running.backend import open_backend

MINE = """
import os, time
from pathlib import Path
import numpy as np
import neighbour

HERE = Path(__file__).parent

class Coins:
    beta_is_exact, risk = True, 0.5
    def sample(self, n, reps, rng):
        return rng.random((reps, n)) < 0.5
    def beta(self, lags):
        return np.zeros(np.shape(lags))

def mine(losses):
    (HERE / f"{os.getpid()}.pid").touch()
    if (HERE / "slow").exists():
        time.sleep(0.05)
    from late import shift
    return neighbour.around(shift(losses.mean(axis=1)))
"""
STUDY = """
n = [50, 100]
bounds = ["naive", "blocking", "mine.py:mine"]
reps = 12_000
[[process]]
kind = "mine.py:Coins"
[[process]]
kind = "overlap"
horizon = 3
increments = "coin"
"""


@pytest.fixture
def study(tmp_path):
    code = tmp_path / "code"
    code.mkdir()
    (code / "mine.py").write_text(MINE)
    (code / "neighbour.py").write_text(
        "import functools\n@functools.cache\ndef width(k): return width(k - 1) if k else 0.1\n"
        "def around(mean): return mean - width(2), mean + width(2)\n"
    )
    (code / "late.py").write_text(
        "import numba\n@numba.vectorize(['f8(f8)'])\ndef shift(x): return x + 0.01"
    )
    (code / "study.toml").write_text(STUDY)
    return code / "study.toml"


def test_a_study_survives_whatever_happens_to_the_cluster(study, tmp_path, monkeypatch):
    """One cluster serves every step, since starting its processes is what takes the time."""
    output, slow = tmp_path / "out.nc", study.with_name("slow")
    expected = mc.run(study)
    with contextlib.ExitStack() as stack:
        scheduler, address = stack.enter_context(dask_scheduler(tmp_path))

        empty = mixcover("run", study, "-o", output, "--scheduler", address, "--wait", 0.2)
        assert (empty.code, "no workers" in empty.err) == (2, True)

        workers = [stack.enter_context(dask_worker(address, tmp_path)) for _ in range(2)]
        with distributed.Client(address) as client:
            client.wait_for_workers(2)
            study.with_name(f"{os.getpid()}.pid").unlink()
            xr.testing.assert_identical(mc.run(study, tmp_path / "active.nc"), expected)
            xr.testing.assert_identical(mc.load(tmp_path / "active.nc"), expected)
            assert not study.with_name(f"{os.getpid()}.pid").exists()
            local = mc.coverage(
                mc.AR(0), lambda losses: (0.0, os.getpid()), n=5, reps=1, exact=False
            )
            assert 2 * local.half_width.item() in {worker.pid for worker in workers}
            with pytest.raises(mc.InputError, match="lags"):
                mc.coverage(mc.AR(0), {"name": "newey-west", "lags": -1}, n=5)
            with monkeypatch.context() as patch:
                patch.setattr(cluster, "version", lambda: "0.0.0")
                with pytest.raises(mc.InputError, match=r"has mixcover .*this is mixcover 0.0.0"):
                    mc.run(study)

        slow.touch()
        pool = stack.enter_context(ThreadPoolExecutor(1))
        running = pool.submit(mc.run, study, output, scheduler=address)
        until(lambda: checkpointed(output) or running.done())
        workers[0].kill()
        slow.unlink()
        xr.testing.assert_identical(running.result(timeout=120), expected)

        slow.touch()
        line = [*MIXCOVER, "run", study, "-o", output, "--overwrite", "--scheduler", address]
        command = stack.enter_context(started(line))
        until(lambda: checkpointed(output) or command.poll() is not None)
        scheduler.kill()
        printed = command.communicate(timeout=120)[1].splitlines()
        assert command.returncode == 2
        assert [line for line in printed if line and "%|" not in line] == [
            "Error: the connection to the Dask scheduler was lost"
        ]
    slow.unlink()
    assert checkpointed(output)
    xr.testing.assert_identical(mc.run(study, output), expected)


def test_no_scheduler_is_a_message(study, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:  # bound and not listening, so nobody else can be there
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        finished = mixcover("run", study, "-o", tmp_path / "out.nc", "--scheduler", address)
    assert (finished.code, "no Dask scheduler answers" in finished.err) == (2, True)


LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
IN_PROCESS = {"processes": False, "protocol": "tcp", "threads_per_worker": 1} | LOOPBACK


@pytest.mark.parametrize("minimum", [0, 1])
def test_an_adaptive_cluster_grows_with_the_work(minimum, tmp_path):
    """The study has minutes of work until the cluster has all of its workers."""
    grown = tmp_path / "grown"

    def slow(losses):
        time.sleep(0 if grown.exists() else 0.2)
        return losses.mean(axis=1) - 0.1, losses.mean(axis=1) + 0.1

    study = functools.partial(mc.coverage, mc.AR(0.5), slow, n=[20, 30], reps=200_000, exact=False)
    with distributed.LocalCluster(n_workers=0, **IN_PROCESS) as dask, ThreadPoolExecutor(1) as pool:
        dask.adapt(minimum=minimum, maximum=8, interval="100ms")
        running = pool.submit(study, scheduler=dask)
        try:
            until(lambda: len(dask.scheduler.workers) == 8 or running.done())
            assert len(dask.scheduler.workers) == 8
        finally:
            grown.touch()
        xr.testing.assert_identical(running.result(timeout=120), study())


@contextlib.contextmanager
def one_thread():
    """An active client, whose cluster has one thread in this process."""
    with distributed.LocalCluster(n_workers=1, **IN_PROCESS) as dask, dask.get_client() as client:
        yield client


def test_a_study_runs_inside_a_task_that_has_the_only_thread():
    study = functools.partial(mc.coverage, mc.AR(0.5), n=50, reps=500, exact=False)
    with one_thread() as client:
        inside = client.submit(study).result(timeout=120)
    xr.testing.assert_identical(inside, study())


def test_a_tasks_own_error_is_not_taken_for_a_lost_connection(tmp_path):
    with one_thread(), open_backend(None, None, 1, 20) as backend:
        backend.share(())
        with pytest.raises(FileNotFoundError):
            backend.submit(os.stat, tmp_path / "absent").result(timeout=120)


def test_a_large_table_reaches_the_workers():
    table = np.linspace(0, 0.2, 100_000)

    def wide(losses):
        return losses.mean(axis=1) - table[-1], losses.mean(axis=1) + table[-1]

    study = functools.partial(mc.coverage, mc.AR(0.5), wide, n=[20, 50], reps=500, exact=False)
    with one_thread():
        there = study()
    xr.testing.assert_identical(there, study())


def test_the_manuals_jobqueue_example_runs(study, monkeypatch):
    page = (Path(mc.__file__).parent / "docs/reference/clusters.md").read_text()
    [example] = re.findall(r"```py\n(from dask_jobqueue .*?)```", page, re.DOTALL)

    def local(*, cores, memory, walltime):
        flags = [f"--{key.replace('_', '-')}={value}" for key, value in LOOPBACK.items()]
        options = {"worker_extra_args": [*flags, "--no-dashboard"], "scheduler_options": LOOPBACK}
        queue = LocalCluster(cores=1, memory=memory, walltime=walltime, nanny=False, **options)
        adapt = queue.adapt
        queue.adapt = lambda maximum_jobs: adapt(maximum_jobs=min(maximum_jobs, 1))
        return queue

    monkeypatch.setattr(dask_jobqueue, "SLURMCluster", local)
    monkeypatch.chdir(study.parent)
    exec(example, {})
    assert len(list(study.parent.glob("*.pid"))) > study.with_name(f"{os.getpid()}.pid").exists()
    xr.testing.assert_identical(mc.load("study.nc"), mc.run(study))
