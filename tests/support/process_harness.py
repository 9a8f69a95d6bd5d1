"""The checks that every process must pass, against theory that does not come from the product.

Each statistical check is a z-test over independent paths. At ``Z`` standard errors, a right process
fails one of a few thousand checks with probability about 0.001.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytest

import mixcover as mc
from mixcover.generators.estimand import RISK
from mixcover.generators.numerics.scratch import Scratch

Z = 5.0
MEMORY = 60
"""Every case's autocorrelations are negligible past this lag."""


def assert_mean(samples, expected, what):
    """Independent ``samples`` (along the first axis) have the mean ``expected``."""
    error = samples.std(axis=0) / np.sqrt(len(samples))
    off = np.abs(samples.mean(axis=0) - expected)
    assert (off <= Z * error + 1e-12).all(), f"{what}: off by {off}, standard error {error}"


def dented(x):
    """A user's loss, with a curve and a jump."""
    return np.where(x > 0.7, 0.1, 1 / (1 + x * x))


@dataclass(frozen=True)
class Case:
    """A process and its theory."""

    process: Any
    cdf: Callable
    """The law of one value."""
    covariance: Callable
    """The covariance of two values, by lag."""
    beta: Callable | None
    """beta by lag, to a relative ``tolerance``. None if the process must not claim to know it."""
    mean: float = 0.0
    tolerance: float = 1e-9
    forecasts: bool = True
    knows_tau: bool = True
    """Whether it knows the tau of every loss."""
    gaussian: bool = False

    @property
    def losses(self):
        return mc.Above(0.3), mc.NormalCdf(), dented


@functools.lru_cache(maxsize=2)
def short_paths(process):
    return process.sample(12, 40_000, np.random.default_rng(1))


def check_shape(case):
    for n, reps in [(1, 1), (1, 5), (2, 3), (65, 1), (7, 0)]:
        paths = case.process.sample(n, reps, np.random.default_rng(0))
        assert paths.shape == (reps, n)
        assert paths.dtype == float
        assert np.isfinite(paths).all()


def check_order(case):
    """A path depends on the seed and on its place, not on how many paths follow it."""
    for n in (3, 1000):
        many = case.process.sample(n, 41, np.random.default_rng(2))
        for reps in (1, 2, 3, 4, 5, 38):
            few = case.process.sample(n, reps, np.random.default_rng(2))
            assert np.array_equal(few, many[:reps]), "order"
    assert not np.array_equal(many, case.process.sample(n, 41, np.random.default_rng(3)))


def check_marginal(case):
    """Every row has the stationary law, from the first on, and paths are independent."""
    paths = short_paths(case.process)
    for point in (-2.0, -0.9, 0.05, 0.3, 0.55, 0.9, 2.0):
        share = case.cdf(point)
        error = np.sqrt(share * (1 - share) / len(paths))
        off = np.abs((paths <= point).mean(axis=0) - share)
        assert (off <= Z * error + 1e-12).all(), f"marginal at {point}: off by {off}"
    centred = paths - case.mean
    for apart in (1, 4):
        pairs = centred.reshape(-1, 2, apart, centred.shape[1])
        across = pairs[:, 0, 0][:, [0, -1]] * pairs[:, 1, 0, :1]
        assert_mean(across, 0, "neighbouring paths")


def check_covariance(case):
    centred = short_paths(case.process) - case.mean
    for lag in (0, 1, 2, 3, 5, 9):
        products = centred[:, lag:] * centred[:, : centred.shape[1] - lag]
        assert_mean(products, case.covariance(lag), f"covariance at lag {lag}, row by row")
        assert_mean(products.mean(axis=1), case.covariance(lag), f"covariance at lag {lag}")


def check_risk_and_tau(case):
    for loss in case.losses:
        stream = mc.Losses(case.process, loss)
        losses = stream.sample(1000, 600, np.random.default_rng(4))
        assert np.allclose(losses[:2], loss(case.process.sample(1000, 2, np.random.default_rng(4))))
        assert_mean(losses.mean(axis=1), stream.risk, f"risk of {stream.label}")
        if case.knows_tau or stream.tau is not None:
            assert_tau(losses - stream.risk, stream.tau, f"tau of {stream.label}")


def assert_tau(centred, tau, what):
    sums = centred.cumsum(axis=1)
    around = sums[:, 2 * MEMORY + 1 :] - sums[:, : -2 * MEMORY - 1]
    middle = centred[:, MEMORY + 1 : -MEMORY]
    assert_mean((middle * (around - tau * middle)).mean(axis=1), 0, what)


def check_value_law(case):
    law = case.process.value_law()
    assert np.isclose(law.mean, case.mean), "mean of the values"
    assert np.isclose(law.variance, case.covariance(0)), "variance of the values"
    paths = short_paths(case.process)
    for level in (0.01, 0.2, 0.5, 0.93):
        quantile, slack = law.quantile(level), Z * np.sqrt(level * (1 - level) / len(paths))
        below, up_to = (paths < quantile).mean(), (paths <= quantile).mean()
        assert below - slack <= level <= up_to + slack, "quantile"
    covariances = case.process.gaussian_covariances(10)
    assert (covariances is not None) == case.gaussian
    if case.gaussian:
        assert np.allclose(covariances, [case.covariance(lag) for lag in range(10)])
        assert np.allclose(case.process.gaussian_covariances(1), covariances[:1])


def check_tau_of_values(case):
    values = case.process.sample(1000, 600, np.random.default_rng(4))
    assert_tau(values - case.mean, case.process.value_law().tau, "tau of the values")


def check_beta(case):
    process, lags = case.process, [1, 2, 3, 6]
    assert process.knows_beta == (case.beta is not None)
    if case.beta is None:
        with pytest.raises(mc.InputError, match="not known"):
            process.beta(1)
        return
    expected = [case.beta(lag) for lag in lags]
    assert np.allclose(process.beta(lags), expected, rtol=case.tolerance, atol=1e-14), "beta"
    every = process.beta(np.concatenate([np.arange(3000), 2 ** np.arange(12, 63)]))
    assert every[0] == 1
    assert every[-1] >= 0
    assert (np.diff(every) <= 0).all(), "beta rises"
    assert isinstance(process.beta(2), float)
    assert process.beta([[1, 2], [3, 6]]).shape == (2, 2)
    if process.window:
        assert process.beta(process.window) == 0
    # The paths cannot show more dependence than beta allows.
    paths, share = short_paths(process), case.cdf(0.3)
    for lag in lags:
        same = (paths[:, 0] <= 0.3) == (paths[:, lag] <= 0.3)
        seen = abs(same.mean() - share**2 - (1 - share) ** 2)
        assert seen <= process.beta(lag) + Z * 0.5 / np.sqrt(len(same)), "beta is too small"


def check_forecasts(case):
    """A conditional expectation leaves an error that nothing in the past can predict."""
    for loss in case.losses[:2]:
        stream = mc.Losses(case.process, loss)
        paths = case.process.simulate(9, 20_000, np.random.default_rng(5), loss, Scratch())
        draw = stream.draw(9, 20_000, np.random.default_rng(5), Scratch())
        values = case.process.sample(9, 20_000, np.random.default_rng(5))
        for horizon in (1, 3):
            forecasts = case.process.forecasts(paths, loss, horizon)
            if not case.forecasts:
                assert forecasts is None
                continue
            forecasts = forecasts[:, :-horizon]
            error = paths.losses[:, horizon:] - forecasts
            now, before = values[:, :-horizon], values[:, : -horizon - 1]
            for known in (1, forecasts - stream.risk, now - case.mean):
                assert_mean(error * known, 0, f"forecast of {stream.label}")
            for known in (before, before == now[:, 1:]):
                assert_mean(error[:, 1:] * (known - known.mean()), 0, f"forecast of {stream.label}")
            mean, target = draw.score(RISK, range(9), horizon)
            unforeseen = error.sum(axis=1) + (paths.losses[:, :horizon] - stream.risk).sum(axis=1)
            assert np.allclose(9 * (mean - target), unforeseen)
        for horizon in (9, case.process.window or 100):
            assert (draw.conditional(horizon) == stream.risk).all()


def check_chain(case):
    """Where a process offers a chain for its losses, the simulated mean follows its law."""
    stream = mc.Losses(case.process, mc.Above(0.3))
    if next(stream.chains(), None) is None:
        return
    law = mc.exact_law(stream, 12)
    below = np.minimum(np.cumsum(law.pmf), 1)
    counts = (short_paths(case.process) > 0.3).sum(axis=1)
    seen = np.bincount(counts, minlength=13).cumsum() / len(counts)
    error = np.sqrt(below * (1 - below) / len(counts))
    assert (np.abs(seen - below) <= Z * error + 2 / len(counts)).all(), "law of the chain"
    assert np.isclose(law.pmf @ law.means, stream.risk, rtol=1e-6)


CHECKS = [
    check_shape,
    check_order,
    check_marginal,
    check_covariance,
    check_risk_and_tau,
    check_value_law,
    check_tau_of_values,
    check_beta,
    check_forecasts,
    check_chain,
]
