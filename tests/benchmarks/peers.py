"""Today's tools, batched as well as we know how. Each returns the mean loss of every path."""

import math
import warnings

import numpy as np
from scipy import signal, special


def batched(simulate, n, reps, values):
    """Run ``simulate(paths, rng)`` on batches of about so many ``values``, and count the misses."""
    rng = np.random.Generator(np.random.SFC64(1))  # NumPy's fastest
    step = max(1, values // n)
    means = [simulate(min(step, reps - first), rng) for first in range(0, reps, step)]
    return np.count_nonzero(abs(np.concatenate(means) - 0.5) > math.sqrt(math.log(40) / (2 * n)))


def positive(values):
    return np.count_nonzero(values > 0, axis=1) / values.shape[1]


def continuous(values):
    return special.ndtr(values).mean(axis=1)


def ar(phi, n, loss=positive):
    """With no burn-in and no scaling, which flatters it."""
    denominator = np.r_[1, -np.atleast_1d(phi)]
    return lambda reps, rng: loss(signal.lfilter([1], denominator, rng.standard_normal((reps, n))))


def windows(horizon, n, coin=False):
    def simulate(reps, rng):
        shape = reps, n + horizon
        if coin:  # sums wrap around in one byte, and their differences are still right
            sums = rng.integers(2, size=shape, dtype=bool).cumsum(axis=1, dtype=np.uint8)
            return np.count_nonzero(sums[:, horizon:] - sums[:, :n] > horizon // 2, axis=1) / n
        sums = rng.standard_normal(shape).cumsum(axis=1)
        return np.count_nonzero(sums[:, horizon:] > sums[:, :n], axis=1) / n

    return simulate


def regimes(transition, n, loss_rates=None, means=None):
    import quantecon

    chain = quantecon.MarkovChain(transition)
    law, table = (
        chain.stationary_distributions[0],
        np.array(means if loss_rates is None else loss_rates),
    )

    def simulate(reps, rng):
        states = chain.simulate_indices(n, init=rng.choice(len(law), reps, p=law), random_state=rng)
        if loss_rates is None:
            return positive(table[states] + rng.standard_normal((reps, n)))
        return np.count_nonzero(rng.random((reps, n)) < table[states], axis=1) / n

    return simulate


def signs(phi, n, reps):
    return 1.0 * ar(phi, n, lambda values: values > 0)(reps, np.random.default_rng(1))


def intervals(phi, n, reps):
    """ArviZ's effective sample size and arch's Newey-West variance, a path at a time."""
    with warnings.catch_warnings(action="ignore"):
        import arviz
    from arch.covariance.kernel import Bartlett

    return [
        (path.std() / arviz.ess(path[None], method="identity") ** 0.5, Bartlett(path).cov.long_run)
        for path in signs(phi, n, reps)
    ]


def bootstraps(phi, n, reps):
    from arch.bootstrap import StationaryBootstrap, optimal_block_length

    found = []
    for path in signs(phi, n, reps):
        length = max(1, optimal_block_length(path)["stationary"].item())
        resampler = StationaryBootstrap(length, path, seed=1)
        found.append(resampler.conf_int(np.mean, reps=499, method="percentile"))
    return found
