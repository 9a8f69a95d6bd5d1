"""A real scheduler and real workers, on the loopback interface."""

import contextlib
import os
import socket
from concurrent.futures import ThreadPoolExecutor

import distributed
import pytest
import xarray as xr
from clusters import dask_scheduler, dask_worker
from commands import checkpointed, mixcover, until

import mixcover as mc
from mixcover.experiments.running import cluster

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
    return neighbour.around(losses.mean(axis=1))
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
        running = pool.submit(mc.run, study, output, scheduler=address, overwrite=True)
        until(lambda: checkpointed(output) or running.done())
        scheduler.kill()
        with pytest.raises(mc.InputError, match="connection to the Dask scheduler was lost"):
            running.result(timeout=120)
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
