"""Kernels as an expert would write them by hand, for the share of positive values on each path.

Each starts from the stationary law, or has mixcover's burn-in, and keeps no path.
On an AMD CPU, MKL runs its generic code and not its AVX code, so it may do better on Intel's.
``mkl_random`` and JAX are optional: pip install ".[peers]"
"""

import functools
import math

import numba
import numpy as np

import mixcover as mc

compiled = numba.njit(fastmath=True, error_model="numpy")


@compiled
def _ar_across(noise, t, state, counts, phi):
    x, sd = state[0], math.sqrt(1 - phi * phi)
    for step in range(len(noise)):
        shocks, scale = noise[step], sd if t + step else 1.0
        for path in range(x.size):
            x[path] = phi * x[path] + scale * shocks[path]
            counts[path] += x[path] > 0


@compiled
def _windows_across(noise, t, state, counts, horizon):
    total = state[horizon]
    for step in range(len(noise)):
        shocks, oldest = noise[step], state[(t + step) % horizon]
        counted = np.int64(t + step >= horizon - 1)
        for path in range(total.size):
            total[path] += shocks[path] - oldest[path]
            oldest[path] = shocks[path]
            counts[path] += counted if total[path] > 0 else 0


@compiled
def _garch_across(noise, t, state, counts, arch, garch, mean, lead):
    excess = state[0]  # the variance less 1
    for step in range(len(noise)):
        shocks = noise[step]
        if t + step >= lead:
            for path in range(excess.size):
                counts[path] += mean + math.sqrt(1 + excess[path]) * shocks[path] > 0
        for path in range(excess.size):
            excess[path] = (garch + arch * shocks[path] ** 2) * (1 + excess[path]) - arch - garch


@compiled
def _ar_along(rng, n, phi):
    x, sd = rng.standard_normal(), math.sqrt(1 - phi * phi)
    count = int(x > 0)
    for _ in range(n - 1):
        x = phi * x + sd * rng.standard_normal()
        count += x > 0
    return count


@compiled
def _windows_along(rng, n, horizon):
    ring, total, count, at = np.zeros(horizon), 0.0, 0, 0
    for t in range(n + horizon - 1):
        shock = rng.standard_normal()
        total += shock - ring[at]
        ring[at], at = shock, at + 1 if at + 1 < horizon else 0
        count += (t >= horizon - 1) & (total > 0)
    return count


@compiled
def _garch_along(rng, n, arch, garch, mean, lead):
    variance, count = 1.0, 0
    for t in range(lead + n):
        shock = rng.standard_normal()
        if t >= lead:
            count += mean + math.sqrt(variance) * shock > 0
        variance = 1 - arch - garch + (garch + arch * shock * shock) * variance
    return count


@compiled
def _each(along, rng, n, reps, parameters):
    return np.array([along(rng, n, *parameters) for _ in range(reps)])


def _parts(process):
    """Its two kernels, their parameters, the rows of burn-in, and the numbers in its state."""
    if isinstance(process, mc.AR):
        return _ar_across, _ar_along, (process.phi,), 0, 1
    if isinstance(process, mc.Overlap):
        horizon = process.horizon
        return _windows_across, _windows_along, (horizon,), horizon - 1, horizon + 1
    parameters = process.arch, process.garch, process.mean, process.burn_in
    return _garch_across, _garch_along, parameters, process.burn_in, 1


def plain_numba(process, n, reps):
    """One path after another, from NumPy's fastest generator."""
    _, along, parameters, *_ = _parts(process)
    return _each(along, np.random.Generator(np.random.SFC64(1)), n, reps, parameters) / n


def mkl(process, n, reps, generator="SFMT19937", steps=64, width=256):
    """MKL's normals, a tile that stays in the cache at a time, and a loop across replicates."""
    import mkl_random

    rng = mkl_random.MKLRandomState(1, brng=generator)
    across, _, parameters, lead, size = _parts(process)
    counts = np.zeros((reps // width, width), np.int64)
    for counted in counts:
        state = np.zeros((size, width))
        for t in range(0, lead + n, steps):
            noise = rng.standard_normal((min(steps, lead + n - t), width), method="ICDF")
            across(noise, t, state, counted, *parameters)
    return counts.ravel() / n


@functools.cache
def _scan(process, n, width):
    import jax
    import jax.numpy as jnp

    lead = _parts(process)[3]

    def ar(x, shock):
        x = process.phi * x + math.sqrt(1 - process.phi**2) * shock
        return x, x > 0

    def garch(variance, shock):
        base, growth = 1 - process.arch - process.garch, process.garch + process.arch * shock**2
        return base + growth * variance, process.mean + jnp.sqrt(variance) * shock > 0

    def shares(key):
        noise = jax.random.normal(key, (lead + n + 1, width))
        if isinstance(process, mc.Overlap):
            sums = jax.lax.scan(lambda total, shock: (total + shock,) * 2, noise[0], noise)[1]
            above = sums[lead + 1 :] > sums[:n]
        elif isinstance(process, mc.AR):
            above = jax.lax.scan(ar, noise[0], noise[1:])[1]
        else:
            above = jax.lax.scan(garch, jnp.ones(width), noise[1:])[1][lead:]
        return above.mean(axis=0)

    return jax.jit(shares)


def jax(process, n, reps, generator="threefry2x32", width=256):
    """A compiled scan across replicates, in single precision."""
    from jax import random

    keys = random.split(random.key(1, impl=generator), reps // width)
    return np.concatenate([_scan(process, n, width)(key) for key in keys])
