"""The processes of real values against batched NumPy and SciPy, on one core.

Run on an idle machine: python tests/benchmarks/process_speed.py

mixcover runs a whole study of the mean. A peer only simulates, takes means and counts misses, at
the best of three batch sizes. Every figure is the least CPU time of a few runs.
"""

import functools
import math
import time

import numpy as np
import peers
import threadpoolctl
from scipy import fft, signal

import mixcover as mc

N = 2000


def shocks(name, shape, rng):
    """Neither centred nor scaled, which flatters a peer."""
    kind, _, freedom = name.partition(":")
    if kind == "gaussian":
        return rng.standard_normal(shape)
    return (rng.standard_t if kind == "t" else rng.chisquare)(float(freedom), shape)


def arma(process, reps, rng):
    """With no burn-in."""
    noise = shocks(process.innovations, (reps, N), rng)
    return signal.lfilter([1, *process.ma], [1, *-np.array(process.ar)], noise).mean(axis=1)


def garch(process, reps, rng):
    """A step at a time across all paths, after the same burn-in."""
    noise = shocks(process.innovations, (process.burn_in + N, reps), rng)
    if process.innovations != "gaussian":
        noise /= noise[:50].std()
    variances, base = np.empty_like(noise), 1 - process.arch - process.garch
    variances[0] = 1
    growth = process.garch + process.arch * noise * noise
    for before, factor, after in zip(variances, growth, variances[1:], strict=False):
        np.multiply(before, factor, out=after)
        after += base
    return process.mean + (np.sqrt(variances[-N:]) * noise[-N:]).mean(axis=0)


@functools.cache
def amplitudes(process):
    covariances = process.gaussian_covariances(N + 1)
    return np.sqrt(fft.fft(np.append(covariances, covariances[-2:0:-1])).real / (2 * N))


def fractional(process, reps, rng):
    """Circulant embedding, with two paths from each transform."""
    waves = rng.standard_normal((math.ceil(reps / 2), 4 * N)).view(complex)
    waves *= amplitudes(process)
    return fft.fft(waves, overwrite_x=True)[:, :N].mean(axis=1).view(float)


def metropolis(process, reps, rng):
    """A step at a time across all paths."""
    paths, slack = rng.standard_normal((N, reps)), rng.standard_exponential((N, reps))
    paths[1:] *= process.step
    for x, move, allowed in zip(paths, paths[1:], slack, strict=False):
        move *= move * (x + move / 2) < allowed
        move += x
    return paths.mean(axis=0)


def bernoulli(process, reps, rng):
    return np.count_nonzero(rng.random((reps, N)) < process.p, axis=1) / N


CASES = [
    (mc.ARMA([0.5], [0.4]), arma),
    (mc.ARMA([0.5], [0.4], "t:5"), arma),
    (mc.ARMA([0.5], [0.4], "chi2:3"), arma),
    (mc.GARCH(0.08, 0.9), garch),
    (mc.GARCH(0.08, 0.9, "t:6"), garch),
    (mc.Fractional(0.8), fractional),
    (mc.Metropolis(2.4), metropolis),
    (mc.Bernoulli(0.05), bernoulli),
]


def nanoseconds(run, reps, repeats):
    """For each row of ``run(reps)``."""
    found = []
    for _ in range(repeats):
        start = time.process_time()
        run(reps)
        found.append(time.process_time() - start)
    return min(found) / (reps * N) * 1e9


def costs(process, peer, reps=100_000):
    """Nanoseconds a row: mixcover's, and the peer's."""

    def study(reps):
        mc.coverage(mc.Values(process), [fixed_width], n=N, reps=reps, workers=1, exact=False)

    simulate = functools.partial(peer, process)
    runs = [functools.partial(peers.batched, simulate, N, values=2**k) for k in (16, 19, 22)]
    with threadpoolctl.threadpool_limits(1):
        study(10)
        return nanoseconds(study, reps, 3), min(nanoseconds(run, reps // 25, 2) for run in runs)


def fixed_width(n):
    return 2 / math.sqrt(n)


def table(reps=100_000):
    """The lines of a Markdown table."""
    yield f"| Process, at n = {N:,} | mixcover, ns a row | NumPy and SciPy | Ratio |"
    yield "|---|---|---|---|"
    for process, peer in CASES:
        ours, theirs = costs(process, peer, reps)
        yield f"| {process.label} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.1f}x |"


if __name__ == "__main__":
    for line in table():
        print(line, flush=True)
