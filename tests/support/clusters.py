"""A real Dask scheduler and real workers, each in its own process, on the loopback interface."""

import contextlib
import json
import subprocess
import sys

from commands import started, until

SCHEDULER = """
import asyncio, sys, distributed
async def serve():
    async with distributed.Scheduler(
        host="127.0.0.1", port=0, dashboard=False, dashboard_address="127.0.0.1:0",
        scheduler_file=sys.argv[1],
    ) as scheduler:
        await scheduler.finished()
asyncio.run(serve())
"""
WORKER = """
import asyncio, sys, distributed
async def serve():
    async with distributed.Worker(
        sys.argv[1], host="127.0.0.1", nthreads=1, dashboard=False, dashboard_address="127.0.0.1:0"
    ) as worker:
        await worker.finished()
asyncio.run(serve())
"""


def _python(code, argument, folder, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return started([sys.executable, "-c", code, argument], cwd=folder, **quiet, **options)


@contextlib.contextmanager
def dask_scheduler(folder):
    """Its process and its address."""
    file = folder / "scheduler.json"
    with _python(SCHEDULER, file, folder) as process:
        until(lambda: file.exists() and file.read_text().endswith("}"))
        yield process, json.loads(file.read_text())["address"]


def dask_worker(address, folder, **options):
    return _python(WORKER, address, folder, **options)
