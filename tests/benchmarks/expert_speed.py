"""A whole study against an expert's own kernel, on one core.

Run on an idle machine: python tests/benchmarks/expert_speed.py

Each peer is timed at the best of its settings, and must give the process's mean and spread.
"""

import functools
import importlib.util
import os

import experts
import numpy as np
import threadpoolctl
from process_speed import study
from speed import header, row, seconds

import mixcover as mc

N, REPS = 2000, 8192
PROCESSES = mc.AR(0.9), mc.Overlap(5), mc.Overlap(250), mc.GARCH(0.08, 0.9, mean=0.06)
PEERS = {
    "`mkl_random` and numba": (
        "mkl_random",
        [
            functools.partial(experts.mkl, generator=generator, steps=steps)
            for generator in ("SFMT19937", "MCG59")
            for steps in (16, 64, 256)
        ],
    ),
    "JAX": (
        "jax",
        [
            functools.partial(experts.jax, generator=generator, width=width)
            for generator in ("threefry2x32", "rbg")
            for width in (64, 1024)
        ],
    ),
    "A plain numba loop": ("numba", [experts.plain_numba]),
}


def checked_seconds(peer, process):
    """Seconds a replicate, of a peer whose shares agree with ours to five standard errors."""
    theirs, ours = peer(process, N, REPS), (process.sample(N, REPS, 1) > 0).mean(axis=1)
    assert abs(theirs.mean() - ours.mean()) < 5 * ours.std() * (2 / REPS) ** 0.5
    assert abs(np.log(theirs.std() / ours.std())) < 5 / REPS**0.5
    return seconds(functools.partial(peer, process, N, REPS)) / REPS


def main():
    header(f"Process, at n = {N:,}", "mixcover, ns a row", *PEERS)
    for process in PROCESSES:
        ours = study(process, N, 250_000)
        ratios = [
            f"{min(checked_seconds(peer, process) for peer in settings) / ours:.1f}x"
            if importlib.util.find_spec(package)
            else "not installed"
            for package, settings in PEERS.values()
        ]
        row(process.label, f"{ours / N * 1e9:.2f}", *ratios)


if __name__ == "__main__":
    if hasattr(os, "sched_setaffinity"):  # JAX has no other way to keep to one core
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    with threadpoolctl.threadpool_limits(1):
        main()
