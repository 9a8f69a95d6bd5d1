"""Recursions in SIMD lanes give what a plain loop gives, at ragged sizes and in pieces."""

import math

import numpy as np
import pytest
from scipy import signal

import mixcover as mc
from mixcover.generators.numerics import pieces
from mixcover.generators.numerics.noise import TILE, Noise
from mixcover.generators.numerics.scratch import Scratch
from mixcover.generators.numerics.volatility import garch_paths

SHAPES = [(1, 1), (1, 8), (1, 29), (3, 7), (8, 16), (9, 17), (21, 601)]
GUARD = 7


def noise(seed=0):
    return Noise(np.random.default_rng(seed))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("phi", [[0.9], [0.5, -0.3, 0.2], [0.004] * 200], ids=len)
def test_an_autoregression_is_the_cholesky_factor_of_its_covariances(phi, shape):
    weights = signal.lfilter([1], [1, *-np.array(phi)], np.eye(1, 40_000)[0])
    lags = np.array([weights[k:] @ weights[: len(weights) - k] for k in range(shape[1])])
    rows = np.arange(shape[1])
    root = np.linalg.cholesky(lags[abs(rows[:, None] - rows)] / lags[0])
    expected = noise().normal(np.empty(shape)) @ root.T
    np.testing.assert_allclose(mc.AR(phi).sample(*shape[::-1], 0), expected, atol=1e-10)
    signs = mc.Losses(mc.AR(phi), mc.Above(0.3)).sample(*shape[::-1], 0)
    assert np.array_equal(signs, expected > 0.3)


@pytest.mark.parametrize("kind", [float, bool])
@pytest.mark.parametrize(("reps", "n"), SHAPES)
def test_garch_is_a_plain_loop_and_writes_nothing_else(reps, n, kind):
    shocks = np.random.default_rng(0).standard_normal((reps, 5 + n))
    variance, expected = np.ones(reps), []
    for shock in shocks.T:
        expected.append(0.1 + 2 * np.sqrt(variance) * shock)
        variance = 0.05 + (0.8 + 0.15 * shock**2) * variance
    expected = np.transpose(expected[5:])
    room = np.full(64 + reps * n * np.dtype(kind).itemsize + 1024, GUARD, np.uint8)
    out = room[64:-1024].view(kind).reshape(reps, n)
    garch_paths(0.15, 0.8, 0.1, 2.0, 0.5, shocks, out)
    np.testing.assert_allclose(out, expected > 0.5 if kind is bool else expected, atol=1e-12)
    assert (np.append(room[:64], room[-1024:]) == GUARD).all()


@pytest.mark.parametrize(("reps", "n"), SHAPES)
@pytest.mark.parametrize("horizon", [1, 5, 12])
def test_windows_are_sums(horizon, reps, n):
    increments = noise().normal(np.empty((reps, n + horizon - 1)))
    sums = np.lib.stride_tricks.sliding_window_view(increments, horizon, axis=1).sum(axis=2)
    found = mc.Overlap(horizon).sample(n, reps, 0)
    np.testing.assert_allclose(found, sums / math.sqrt(horizon), atol=1e-12)


@pytest.mark.parametrize(("reps", "n"), [*SHAPES, (700, 20), (2, 20_000)])
@pytest.mark.parametrize("horizon", [1, 2, 7, 255, 256, 10_000])
def test_coin_windows_are_sums(horizon, reps, n):
    span = n + horizon - 1
    coins = np.unpackbits(noise().words(reps * span // 64 + 1, Scratch()).view(np.uint8))
    sums = np.pad(coins[: reps * span].reshape(reps, span), ((0, 0), (1, 0))).cumsum(1, dtype=int)
    expected = (2 * (sums[:, horizon:] - sums[:, :n]) - horizon) / math.sqrt(horizon)
    assert np.array_equal(mc.Overlap(horizon, "coin").sample(n, reps, 0), expected)


@pytest.mark.parametrize(("reps", "n"), SHAPES)
def test_renewals_are_a_plain_loop(reps, n):
    expected = np.empty((reps, n))
    for path, (deciding, fresh) in zip(
        expected, noise().uniform(np.empty((reps, 2, n + 1))), strict=True
    ):
        ratio = 1 - (1 - deciding[0]) ** (1 / 0.5)
        filled, path[0] = 1 + math.log1p(-deciding[n]) // math.log(ratio), fresh[0]
        for t in range(1, n):
            kept = deciding[t] < filled / (filled + 1.5)
            filled, path[t] = (filled + 1, path[t - 1]) if kept else (1, fresh[t])
    assert np.array_equal(mc.Renewal(1.5).sample(n, reps, 0), expected)


@pytest.mark.parametrize("method", ["normal", "exponential"])
@pytest.mark.parametrize("run", [5, TILE, 2500])
def test_runs_are_calls_of_their_own(method, run):
    draw = getattr(noise(), method)
    apart = np.concatenate([draw(np.empty(size)) for size in (run, run, run, 3)])
    assert np.array_equal(getattr(noise(), method)(np.empty(3 * run + 3), run), apart)


LONG_PATHS = [
    mc.AR(0.9),
    mc.AR([1.8, -0.81]),
    mc.ARMA(0.5, 0.4, "t:5"),
    mc.GARCH(0.1, 0.8),
    mc.Refresh(0.95),
]


@pytest.mark.parametrize("process", LONG_PATHS, ids=lambda process: process.label)
def test_a_path_in_pieces_is_the_whole_path(process, monkeypatch):
    whole = process.sample(30_011, 2, 0)
    monkeypatch.setattr(pieces, "LONG", 1000)
    np.testing.assert_allclose(process.sample(30_011, 2, 0), whole, rtol=0, atol=1e-12)


def test_pieces_with_too_short_a_burn_in_are_noticed(monkeypatch):
    process = mc.AR(0.9)
    whole = process.sample(30_011, 1, 0)
    monkeypatch.setattr(pieces, "LONG", 1000)
    vars(process._recursion)["_memory"] = 100
    assert np.abs(process.sample(30_011, 1, 0) - whole).max() > 1e-7


@pytest.mark.parametrize("n", [1, 3, 4, 7, 1001])
@pytest.mark.parametrize(
    "transition",
    [[[0.5, 0.5], [0.4, 0.6]], [[0.999, 0.001], [0.001, 0.999]], [[0, 1], [1, 0]]],
    ids=["quick", "sticky", "periodic"],
)
def test_a_chain_walked_in_quarters_is_the_chain_walked_whole(transition, n):
    process = mc.Regime(transition, [0.1, 0.8])
    for seed in range(8):
        assert np.array_equal(process.sample(n, 3, seed), process.sample(n, 4, seed)[:3])
