"""Batched NumPy, SciPy and QuantEcon, as fast as we know how to write them.

Each takes a process, and returns the mean of its values, or of their signs, on every path.
"""

import functools
import math

import numpy as np
from scipy import fft, signal, special


def batched(simulate, n, reps, step):
    """Run ``simulate(n, paths, rng)`` on ``step`` paths at a time, and count the misses."""
    rng = np.random.Generator(np.random.SFC64(1))  # NumPy's fastest
    means = [simulate(n, min(step, reps - first), rng) for first in range(0, reps, step)]
    return np.count_nonzero(abs(np.concatenate(means) - 0.5) > math.sqrt(math.log(40) / (2 * n)))


def share(ones):
    if (n := ones.shape[1]) < 200:
        return np.einsum("ij->i", ones.view(np.uint8)) / n
    return np.bitwise_count(np.packbits(ones, axis=1)).sum(axis=1, dtype=np.uint32) / n


def mean(paths):
    """Quicker than ``paths.mean(axis=1)``, above all on short paths."""
    return np.einsum("ij->i", paths) / paths.shape[1]


def raw(count, kind, rng):
    """The generator's own bits, as so many whole numbers of a ``kind``."""
    return rng.bit_generator.random_raw(count * np.dtype(kind).itemsize // 8 + 1).view(kind)[:count]


def coins(count, rng):
    return np.unpackbits(raw(count // 8 + 1, np.uint8, rng), count=count)


def shocks(name, shape, rng):
    """Neither centred nor scaled, which flatters a peer."""
    kind, _, freedom = name.partition(":")
    if kind == "gaussian":
        return rng.standard_normal(shape)
    return (rng.standard_t if kind == "t" else rng.chisquare)(float(freedom), shape)


def ar_values(process, n, reps, rng):
    """With no burn-in and no scaling, which flatters it."""
    denominator = np.r_[1, -np.atleast_1d(process.phi)]
    return signal.lfilter([1], denominator, rng.standard_normal((reps, n)))


def ar(process, n, reps, rng):
    return share(ar_values(process, n, reps, rng) > 0)


def ar_continuous(losses, n, reps, rng):
    return mean(special.ndtr(ar_values(losses.process, n, reps, rng)))


def windows(process, n, reps, rng):
    """A short window is a sum of shifts, which beats a running sum."""
    horizon, coin = process.horizon, process.increments == "coin"
    if horizon > 8 and not coin:
        sums = rng.standard_normal((reps, n + horizon)).cumsum(axis=1)
        return share(sums[:, horizon:] > sums[:, :n])
    size = reps * (n + horizon - 1)
    steps = coins(size + horizon, rng) if coin else rng.standard_normal(size + horizon)
    sums = steps[:size].copy()
    for shift in range(1, horizon):
        sums += steps[shift : shift + size]
    return share((sums > (horizon // 2 if coin else 0)).reshape(reps, -1)[:, :n])


@functools.cache
def _chain(process):
    import quantecon

    return quantecon.MarkovChain(process.transition)


def _draws(shape, rng):
    """32 bits each, which is coarser than ours, and flatters it."""
    return raw(math.prod(shape), np.uint32, rng).reshape(shape)


def _cuts(chances):
    return (np.array(chances) * (2**32 - 1)).astype(np.uint32)


def regimes(process, n, reps, rng):
    chain = _chain(process)
    starts = rng.choice(chain.n, reps, p=chain.stationary_distributions[0])
    states = chain.simulate_indices(n, init=starts, random_state=rng)
    if process.loss_rates is None:
        return share(np.take(process.means, states) + rng.standard_normal((reps, n)) > 0)
    return share(_draws((reps, n), rng) < _cuts(process.loss_rates).take(states))


def arma(process, n, reps, rng):
    """With no burn-in."""
    noise = shocks(process.innovations, (reps, n), rng)
    return mean(signal.lfilter([1, *process.ma], [1, *-np.array(process.ar)], noise))


def garch(process, n, reps, rng):
    """A step at a time across all paths, after the same burn-in."""
    noise = shocks(process.innovations, (process.burn_in + n, reps), rng)
    if process.innovations != "gaussian":
        noise /= noise[:50].std()
    variances, base = np.empty_like(noise), 1 - process.arch - process.garch
    variances[0] = 1
    growth = process.garch + process.arch * noise * noise
    for before, factor, after in zip(variances, growth, variances[1:], strict=False):
        np.multiply(before, factor, out=after)
        after += base
    return process.mean + (np.sqrt(variances[-n:]) * noise[-n:]).mean(axis=0)


@functools.lru_cache(1)
def _amplitudes(process, n):
    covariances = process.gaussian_covariances(n + 1)
    return np.sqrt(fft.fft(np.append(covariances, covariances[-2:0:-1])).real / (2 * n))


def fractional(process, n, reps, rng):
    """Circulant embedding, with two paths from each transform."""
    waves = rng.standard_normal((math.ceil(reps / 2), 4 * n)).view(complex)
    waves *= _amplitudes(process, n)
    return fft.fft(waves, overwrite_x=True)[:, :n].mean(axis=1).view(float)


def metropolis(process, n, reps, rng):
    """A step at a time across all paths."""
    paths, slack = rng.standard_normal((n, reps)), rng.standard_exponential((n, reps))
    paths[1:] *= process.step
    for x, move, allowed in zip(paths, paths[1:], slack, strict=False):
        move *= move * (x + move / 2) < allowed
        move += x
    return paths.mean(axis=0)


def bernoulli(process, n, reps, rng):
    return share(_draws((reps, n), rng) < _cuts(process.p))


def refresh(process, n, reps, rng):
    """One draw a row, which is rescaled if it refreshes."""
    draws = rng.random((reps, n))
    draws[:, 0] = process.r + (1 - process.r) * draws[:, 0]
    fresh = np.flatnonzero(draws >= process.r)
    values = (draws.ravel()[fresh] - process.r) / (1 - process.r)
    return mean(np.repeat(values, np.diff(fresh, append=draws.size)).reshape(reps, n))


def renewal(process, n, reps, rng):
    """One long path, cut into replicates. So they are not independent, which flatters it."""
    count = int(reps * n * (1 - 1 / process.shape) + 8 * math.sqrt(reps * n))
    rates = -np.log(1 - rng.random(count) ** (1 / process.shape))
    lengths = 1 + (rng.standard_exponential(count) / rates).astype(np.intp)
    return mean(np.repeat(rng.random(count), lengths)[: reps * n].reshape(reps, n))


def andrews(process, n, reps, rng):
    """From 0, which flatters it."""
    return mean(signal.lfilter([0.5], [1, -0.5], coins(reps * n, rng).reshape(reps, n)))


def equal_forecasts(source, n, reps, rng):
    errors = rng.standard_normal((2, reps, n))
    first, second = np.einsum("kij,kij->ki", errors, errors)
    return (first - second) / n


STEPWISE = garch, metropolis
