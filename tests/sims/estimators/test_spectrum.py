"""The shapes and the estimate behind ``auto``."""

import itertools

import numpy as np
import pytest
from scipy import fft, linalg, special

import mixcover as mc
from mixcover.sims import estimators
from mixcover.sims.bounds.auto import auto
from mixcover.sims.bounds.catalogue import built_in
from mixcover.sims.estimators import shapes, spectrum
from mixcover.sims.summary import Summary

REPS = 1000
ERROR = np.sqrt(0.1 * 0.9 / REPS)


def exact_variances(covariances, count):
    basis = fft.dct(np.eye(len(covariances)), norm="ortho", axis=0)[: count + 1]
    variances = np.einsum("jt,jt->j", basis @ linalg.toeplitz(covariances), basis)
    return variances / variances[0]


@pytest.mark.parametrize("rate", [0.5, 3, 40])
def test_a_peak_has_the_variances_of_an_autoregression(rate):
    found = shapes.peak(rate, 20)
    exact = exact_variances(np.exp(-rate * np.arange(1000) / 1000), 20)
    np.testing.assert_allclose(found / found[0], exact, rtol=2e-3)


@pytest.mark.parametrize("hurst", [0.65, 0.8])
def test_a_power_law_has_the_variances_of_fractional_noise(hurst):
    found = shapes.power_law(hurst, 20)
    exact = exact_variances(mc.Fractional(hurst).gaussian_covariances(1000), 20)
    np.testing.assert_allclose(found / found[0], exact, rtol=0.02)


@pytest.mark.parametrize(("n", "bins"), [(40, 8), (100, 11), (1001, 18)])
def test_the_mixture_over_shapes_matches_its_definition(n, bins):
    path, table, edges = mc.AR(0.6).sample(n, 1, 1), shapes.shapes(), shapes.EDGES[: bins + 1]
    squares = fft.dct(path[0] / path.std(), norm="ortho")[1 : edges[-1] + 1] ** 2
    powers, halves = np.add.reduceat(squares, edges[:-1]) / 2 + 1e-9, np.diff(edges) / 2
    free, models = special.gammaln(halves) - halves * np.log(powers) - 2.6, []
    for reach, shape in itertools.product((23, 90, 512), range(len(table.prior))):
        held, variances = edges[1:] <= reach, table.variances[shape, :bins]
        half, scale = halves[held].sum(), np.log((powers / variances)[held].sum())
        log = special.gammaln(half) - half * scale - (halves * np.log(variances))[held].sum()
        log += np.log(table.prior[shape]) + free[~held].sum()
        models.append((log, scale - special.digamma(half), special.polygamma(1, half)))
    logs, means, variances = np.transpose(models)
    chances = special.softmax(logs)
    mean = chances @ means
    expected = [mean, chances @ (variances + 0.3 * (means - mean) ** 2)]
    np.testing.assert_allclose(spectrum._log_tau(Summary(path))[:, 0], expected, rtol=1e-10)
    by_shape = chances.reshape(3, -1).sum(axis=0)
    np.testing.assert_allclose(spectrum.shape_chances(Summary(path))[:, 0], by_shape, atol=1e-10)


def test_with_the_flat_shape_alone_it_is_the_cosine_estimate(monkeypatch):
    assert shapes.shapes().prior.sum() == pytest.approx(1)
    flat = shapes.Shapes(*(column[:1] for column in shapes.shapes()))
    monkeypatch.setattr(spectrum, "shapes", lambda: flat)
    monkeypatch.setattr(spectrum, "_models", spectrum._models.__wrapped__)
    half = mc.AR(0.2).sample(21, 5, 1)
    summary = Summary(np.hstack([half, -half]))  # no skewness, and 23 cosines
    degrees = estimators.auto_cosines(summary)
    np.testing.assert_allclose(degrees, 1 + 2 / special.polygamma(1, 23 / 2))
    np.testing.assert_allclose(degrees, 23, atol=0.05)
    tau = estimators.cosine_tau(summary, 23)
    np.testing.assert_allclose(estimators.auto_tau(summary), tau, rtol=1e-3)


@pytest.mark.parametrize(
    ("draw", "truth"),
    [
        (lambda: mc.Fractional(0.75).sample(1200, REPS, 1), 0),
        (lambda: mc.GARCH(0.08, 0.91).sample(1200, REPS, 1) ** 2, 1),
        (lambda: mc.AR([0] * 23 + [0.85]).sample(2400, REPS, 1), 0),
    ],
    ids=["long memory", "volatility", "a season"],
)
def test_auto_covers_where_the_cosine_interval_does_not(draw, truth):
    summary = Summary(draw())
    ours, theirs = (
        np.mean((low <= truth) & (truth <= high))
        for low, high in (auto(summary, 0.05, False), built_in()["ewc"](summary, 0.05))
    )
    assert ours > 0.92 - 3 * ERROR
    assert theirs < 0.85 - 3 * ERROR


@pytest.mark.parametrize("bounded", [True, False])
def test_auto_is_nested_in_delta(bounded):
    summary = Summary(mc.Losses(mc.AR(0.8), mc.Above(1.5)).sample(300, 200, 1))
    ends = [auto(summary, delta, bounded) for delta in np.geomspace(0.99, 1e-6, 40)]
    for (low, high), (lower, higher) in itertools.pairwise(ends):
        assert (lower <= low + 1e-9).all()
        assert (higher >= high - 1e-9).all()
