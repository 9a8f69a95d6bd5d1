"""How many threads can one client keep busy? Run: python tests/benchmarks/simulated_cluster.py

The client is real: it prepares cells, packs tasks, reads results, adds tallies and writes a
checkpoint file. Its clock is its own CPU time, plus the time that it waits, plus what Dask costs it
for each task, which is first measured on a real cluster on loopback. The workers are simulated:
each piece of work takes as long as a real sample of it did here, give or take a fifth, and returns
that sample's tallies. The scheduler and the network cost nothing.
"""

import contextlib
import gc
import heapq
import itertools
import math
import pickle
import queue
import sys
import tempfile
import time
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np

import mixcover as mc
from mixcover.experiments.running import schedule
from mixcover.experiments.running.blas import one_blas_thread
from mixcover.experiments.running.checkpoint import Checkpoint
from mixcover.experiments.running.cluster import Cluster, open_cluster, result_of
from mixcover.experiments.running.simulation import Simulation
from mixcover.experiments.running.tasks import Progress, WholeCell
from mixcover.experiments.study.config import read_study
from mixcover.experiments.study.study import Study
from mixcover.generators.numerics.scratch import Scratch

sys.path.append(str(Path(__file__).parent.parent / "support"))
from clusters import dask_scheduler, dask_worker

SAMPLE_SECONDS = 0.25


def dask_seconds(folder, tasks=2000):
    """The client's CPU time, in all its threads, to submit a task and to fetch 30 kB from it."""
    with contextlib.ExitStack() as stack:
        _, address = stack.enter_context(dask_scheduler(folder))
        stack.enter_context(dask_worker(address, folder))
        cluster = open_cluster(address, 60, stack)
        cluster.share(np.zeros(1000))
        cluster.submit(bytes, 1).result()
        start = time.process_time()
        submitted = [cluster.submit(bytes, 30_000) for _ in range(tasks)]
        middle = time.process_time()
        for task in submitted:
            task.result()
        return (middle - start) / tasks, (time.process_time() - middle) / tasks


class Clock:
    def __init__(self):
        self.offset = -time.process_time()

    def monotonic(self):
        return time.process_time() + self.offset

    @contextlib.contextmanager
    def stopped(self):
        now = self.monotonic()
        yield now
        self.offset = now - time.process_time()


class Samples(dict):
    """Real outcomes and costs: one for all the work that is ``alike``."""

    def __init__(self, alike):
        self.alike, self.rng = alike, np.random.default_rng(0)

    def take(self, work):
        if isinstance(work, Simulation):  # so that compiling is not timed
            replace(work, replicates=range(1)).perform(Scratch(), lambda: False)
            work = replace(work, replicates=range(self.reps))
        start = time.process_time()
        end = start + (math.inf if isinstance(work, WholeCell) else SAMPLE_SECONDS)
        outcome = work.perform(Scratch(), lambda: time.process_time() > end)
        return outcome, time.process_time() - start

    def perform(self, works, seconds):
        """As ``tasks.perform``."""
        outcomes = []
        for work in works:
            if (key := (type(work), self.alike(work.stream))) not in self:
                self[key] = self.take(work)
            outcome, cost = self[key]
            cost *= self.rng.uniform(0.8, 1.2)
            if isinstance(work, Simulation):
                each, chunk = cost / len(outcome.replicates), work.stream.chunk
                scored = work.replicates[: (int(seconds / each / chunk) + 1) * chunk]
                outcome, cost = outcome._replace(replicates=scored), each * len(scored)
            elif isinstance(work, WholeCell):
                [(_, row)], [(values, _)] = outcome.stored, outcome.timings
                outcome = Progress([(work.key, row)], outcome.result, [(values, cost)], 0.0)
            outcomes.append((pickle.loads(pickle.dumps(outcome)), cost))  # so that none is shared
            if (seconds := seconds - cost) < 0:
                break
        return outcomes


class SimulatedCluster(Cluster):
    """It is also the queue of ended tasks, so that waiting for one moves the clock."""

    def __init__(self, threads, samples, per_task):
        super().__init__(None, 0)
        self.slots, self.samples, self.per_task = threads, samples, per_task
        self.free, self.running, self.numbers = [0.0] * threads, [], itertools.count()
        self.busy = self.waited = 0.0
        self.clock = Clock()

    def watch(self, done):
        pass

    def submit(self, function, works, seconds):
        self._packer.pack((function, works, seconds))
        self.clock.offset += self.per_task[0]
        with self.clock.stopped() as now:
            outcomes, task = self.samples.perform(works, seconds), Future()
            cost = sum(cost for _, cost in outcomes)
            end = max(now, heapq.heappop(self.free)) + cost
            heapq.heappush(self.free, end)
            heapq.heappush(self.running, (end, next(self.numbers), task, pickle.dumps(outcomes)))
            self.busy += cost
        return task

    def put(self, task):
        pass

    def empty(self):
        return not self.running or self.running[0][0] > self.clock.monotonic()

    def get(self, timeout):
        wait = max(0, self.running[0][0] - self.clock.monotonic())
        self.clock.offset += min(wait, timeout)
        self.waited += min(wait, timeout)
        if wait > timeout:
            raise queue.Empty
        *_, task, returned = heapq.heappop(self.running)
        self.clock.offset += self.per_task[1]
        task.set_result(result_of(returned))
        return task


def simulate(study, threads, samples, per_task):
    """The share of threads kept busy, the run's seconds, and the client's share of those."""
    samples.reps = study.reps
    gc.collect()  # or the garbage of the set-up may be charged to a run of under a second
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(Checkpoint(Path(folder, "checkpoint"))) as checkpoint,
        one_blas_thread,
    ):
        cluster = SimulatedCluster(threads, samples, per_task)
        with mock.patch.object(schedule, "time", cluster.clock):
            run = schedule.Schedule(study, checkpoint, lambda share: None)
            run.ended = cluster
            run.run(cluster)
        seconds = cluster.clock.monotonic()
    return cluster.busy / threads / seconds, seconds, 1 - cluster.waited / seconds


def table():
    with tempfile.TemporaryDirectory() as folder:
        per_task = dask_seconds(Path(folder))
    sweep = [mc.AR(phi) for phi in np.linspace(-0.9, 0.9, 1000)]
    small = Study(sweep, n=2000, reps=20_000, exact=False), Samples(lambda stream: stream.n)
    grid = read_study("grid", reps=10**8), Samples(lambda stream: (stream.name, stream.n))
    mc.coverage(sweep[0], n=2000, reps=1, exact=False)  # so that imports are not timed
    print("\n| Study | Threads | Kept busy | Seconds | The client's load |\n" + "| --- " * 5 + "|")
    for name, (study, samples), threads, repeats in (
        ("1,000 cells of 20,000 replicates, n = 2,000", small, 80, 5),
        ("1,000 cells of 20,000 replicates, n = 2,000", small, 1000, 5),
        ("`grid` at 10^8 replicates", grid, 1000, 1),
    ):
        runs = [simulate(study, threads, samples, per_task) for _ in range(repeats)]
        busy, seconds, load = sorted(runs)[repeats // 2]
        print(f"| {name} | {threads:,} | {busy:.1%} | {seconds:.3g} | {load:.0%} |", flush=True)
    submitting, fetching = (f"{1000 * seconds:.2f} ms" for seconds in per_task)
    print(f"\nDask costs the client {submitting} to submit a task, and {fetching} to fetch it.")


if __name__ == "__main__":
    table()
