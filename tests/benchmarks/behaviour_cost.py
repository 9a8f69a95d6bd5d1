"""What recording and checking behaviour costs, as a share of the CPU time of a fresh run."""

import tempfile
import time
from pathlib import Path

import numpy as np

import mixcover as mc
from mixcover.experiments.running import resume
from mixcover.experiments.running.behaviour import Observer

SPENT = []


def timed(function):
    def wrapper(*arguments):
        started = time.thread_time()
        found = function(*arguments)
        SPENT.append(time.thread_time() - started)
        return found

    return wrapper


def fast(losses):
    return losses.std(axis=1) / 7


def slow(losses):
    until = time.thread_time() + 0.001 * len(losses)
    while time.thread_time() < until:
        pass
    return fast(losses)


def small(count, bounds, reps=1000):
    processes = [mc.AR(phi) for phi in np.linspace(0, 0.9, count)]
    return lambda **options: mc.coverage(
        processes, bounds, n=200, reps=reps, exact=False, **options
    )


STUDIES = {
    "The default study": mc.run,
    "One cell, with a bound of yours that takes 1 ms a path": small(1, slow, 2000),
    "1,000 small cells, with the default bounds": small(1000, ["naive", "ess", "blocking"]),
    "1,000 small cells, with a fast bound of yours": small(1000, ["naive", fast]),
}

if __name__ == "__main__":
    Observer.watch, Observer.behaviours = timed(Observer.watch), timed(Observer.behaviours)
    resume.carry_over = timed(resume.carry_over)
    for name, run in STUDIES.items():
        with tempfile.TemporaryDirectory() as folder:
            run(workers=1)
            SPENT.clear()
            started = time.process_time()
            run(output=Path(folder, "out.nc"), workers=1)
            recording = sum(SPENT)
            rest = time.process_time() - started - recording
            SPENT.clear()
            run(output=Path(folder, "out.nc"), workers=1)
        print(f"| {name} | {recording / rest:.1%} | {sum(SPENT) / rest:.1%} |")
