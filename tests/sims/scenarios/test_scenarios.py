"""Each scenario's truth, against brute force, exact laws and fresh rows."""

import math

import numpy as np
import pytest
from scipy import stats

import mixcover as mc
from mixcover.generators.numerics.scratch import Scratch
from mixcover.sims.scenarios import linear
from mixcover.sims.scenarios.contest import Outcome

Z = 4


def draw(source, n, reps, seed=0):
    return source.draw(n, reps, np.random.default_rng(seed), Scratch())


def score(values, truth=0.0):
    """The standard errors by which the mean of ``values`` exceeds ``truth``."""
    return (np.mean(values) - truth) / stats.sem(values)


def test_uniform_coverage_is_the_exact_law_to_the_power_of_the_count():
    process, n, reps = mc.Overlap(5, "coin"), 200, 4000
    found = mc.coverage(mc.Candidates(process, 6, spread=0.1), "naive", n=n, reps=reps)
    one = 1 - mc.exact_law(process, n).miss(found.half_width.item() / 0.9)
    error = Z * math.sqrt(one**6 * (1 - one**6) / reps)
    assert found.coverage.item() == pytest.approx(one**6, abs=error)
    assert found.coverage.item() != pytest.approx(one, abs=error)


def test_the_oracle_inequality_fails_as_often_as_two_binomials_say():
    n, reps = 20, 4000
    source = mc.Candidates(mc.AR(0), 2, spread=0.125, event="oracle")
    found = mc.coverage(source, [lambda n: 0.0624, lambda n: 0.0625], n=n, reps=reps)
    wrong = stats.binom.sf(n + 2, 2 * n, 0.5)  # 0.875 (S_0 - S_1) / 20 >= 0.125
    error = Z * math.sqrt(wrong * (1 - wrong) / reps)
    assert found.coverage.values.ravel() == pytest.approx([1 - wrong, 1], abs=error)
    excess = found.measure_mean.sel(measure="excess risk").item()
    assert excess == pytest.approx(0.125 * found.misses.values.ravel()[0] / reps)


def test_of_tied_candidates_the_riskiest_is_selected():
    won = Outcome.of(np.array([[0.3, 0.1 + 0.2, 0.3, 0.4]]), np.array([[0.2, 0.6, 0.5, 0.9]]))
    assert (won.chosen.item(), won.excess.item()) == (1, pytest.approx(0.4))


def test_candidates_have_their_risks_on_any_rows_and_conditionally():
    source = mc.Candidates(mc.Losses(mc.AR(0.8), mc.Above(0.5)), 3, spread=0.4)
    candidates = draw(source, 60, 3000).candidates
    for rows, horizon in [(range(60), None), (range(0, 50, 7), None), (range(60), 1)]:
        means, targets = candidates.table(rows, horizon)
        for j in range(3):
            assert abs(score(means[:, j], source.risks[j])) < Z
            assert abs(score(means[:, j] - targets[:, j])) < Z
        assert abs(score(means[:, 0], source.process.risk)) > Z


def test_the_beta_on_offer_bounds_that_of_the_product_chain():
    chain = np.array([[0.9, 0.1], [0.3, 0.7]])
    offered = mc.Candidates(mc.Regime(chain, loss_rates=[0, 1]), 3).facts()["beta"]
    joint = mc.Regime(np.kron(np.kron(chain, chain), chain), loss_rates=np.linspace(0, 1, 8))
    lags = np.arange(1, 40)
    assert (offered(lags) >= joint.beta(lags)).all()
    assert (mc.Regime(chain, loss_rates=[0, 1]).beta(lags) < joint.beta(lags)).all()


def test_the_supremum_of_candidates_matches_brute_force():
    found = draw(mc.Candidates(mc.AR(0.5), 4, spread=0.3), 30, 5)
    every = np.stack([found.candidates.losses(np.full(5, j)) for j in range(4)], axis=1)
    signs = np.random.default_rng(1).choice([-1, 1], (3, 7, 10)).astype(np.int8)
    sums = np.einsum("pvt,pjt->pvj", signs, every[1:4, :, ::3] - 0.5)
    assert found.supremum(range(1, 4), range(0, 30, 3), signs) == pytest.approx(
        np.abs(sums).max(axis=2)
    )


@pytest.mark.parametrize("process", [mc.AR(0.7), mc.Refresh(0.7)], ids=["distinct", "tied"])
@pytest.mark.parametrize("rows", [range(25), range(0, 22, 3)])
def test_thresholds_match_a_search_over_thresholds(process, rows):
    found = draw(mc.Thresholds(process, noise=0.3, boundary=0.4), 25, 30)
    cuts, signs = found.candidates, np.random.default_rng(1).choice([-1, 1], (30, 4, len(rows)))
    won = Outcome.of(*cuts.table(rows, None))
    largest = found.supremum(range(30), rows, signs.astype(np.int8))
    for path, (feature, labels) in enumerate(zip(cuts.feature, cuts.labels, strict=True)):
        tried = np.r_[0, 0.4, 1, feature, feature - 1e-10]
        losses = (feature[rows] > tried[:, None]) != labels[rows]
        means, risks = losses.mean(axis=1), 0.3 + 0.4 * np.abs(tried - 0.4)
        assert won.deviation[path] == pytest.approx(np.abs(means - risks).max())
        assert won.excess[path] == pytest.approx(risks[means == means.min()].max() - 0.3)
        assert largest[path] == pytest.approx(np.abs(signs[path] @ (losses - 0.5).T).max(axis=1))
        if len(rows) == 25:
            assert found.values[path].mean() == pytest.approx(means.min())


@pytest.mark.parametrize(
    "process", [mc.AR(0.7), mc.Overlap(4), mc.Refresh(0.5), mc.Renewal(), mc.Andrews()], ids=str
)
def test_a_threshold_has_its_stated_risk(process):
    cuts = draw(mc.Thresholds(process, noise=0.1, boundary=0.3), 40, 2000).candidates
    for threshold in (0.1, 0.3, 0.9):
        means = ((cuts.feature > threshold) != cuts.labels).mean(axis=1)
        assert abs(score(means, 0.1 + 0.8 * abs(threshold - 0.3))) < Z
    assert abs(score(means, 0.1 + 0.6)) > Z


def test_the_linear_risk_is_the_error_rate_on_fresh_rows():
    rng, rows = np.random.default_rng(0), 400_000
    effects, weights, centres = np.array([[0.6, 0.3, 0], [1, -0.2, 0.5], [0.9, 0, 0.2]])
    x = rng.standard_normal((rows, 3))
    y = x @ effects + math.sqrt(0.55) * rng.standard_normal(rows)
    wrong = ((x - centres) @ weights > 0) != (y > 0)
    assert abs(score(wrong, linear.Classifier(weights, centres).risk(effects))) < Z
    assert abs(score(wrong, linear.Classifier(weights, 0 * centres).risk(effects))) > Z
    assert linear.Classifier(0 * weights, centres).risk(effects) == 0.5


SMALL = {"features": 12, "informative": 2, "keep": (1, 3, 6), "train": 30, "signal": 0.8}
PURGED = mc.PurgedKFold(3, horizon=4)


@pytest.mark.parametrize(
    "source",
    [
        mc.Reuse((), **SMALL),
        mc.Reuse((), PURGED, **SMALL),
        mc.Splits(PURGED, mc.Overlap(5), mc.Overlap(5), 4, 0.8),
        mc.Splits(mc.CombinatorialPurgedKFold(4, 2, horizon=4), mc.Overlap(5), mc.AR(0), 4, 0.8),
        mc.Splits(mc.WalkForward(3, horizon=4), mc.Overlap(5), mc.Overlap(5), 4, 0.8),
        mc.Leakage(process=mc.AR(0), leak=0),
    ],
    ids=lambda source: source.label,
)
def test_rows_independent_of_the_fit_show_no_optimism(source):
    found = draw(source, 61, 4000)
    errors = found.truth - found.values.mean(axis=1)
    assert abs(score(errors)) < Z
    assert abs(score(0.5 - found.values.mean(axis=1))) > Z


@pytest.mark.parametrize(
    "source",
    [
        mc.Reuse(["coordinates"], **SMALL),
        mc.Reuse(["tuning"], **SMALL),
        mc.Reuse(["coordinates"], PURGED, **SMALL),
        mc.Splits(mc.ShuffledKFold(), features=4),
        mc.Splits(mc.PurgedKFold(6, horizon=0), features=4),
        mc.Leakage(),
    ],
    ids=lambda source: source.label,
)
def test_rows_that_the_fit_has_seen_are_optimistic(source):
    assert score(draw(source, 120, 1000).measures["optimism"]) > Z


@pytest.fixture
def samples(monkeypatch):
    """The features and outcomes that a scenario draws."""
    drawn, sample = [], linear.Sample.of
    monkeypatch.setattr(linear.Sample, "of", lambda *a: drawn.append(sample(*a)) or drawn[0])
    return drawn


def fresh_rows(effects, rows=100_000):
    rng = np.random.default_rng(5)
    x = rng.standard_normal((rows, len(effects)))
    return x, np.sign(x @ effects + math.sqrt(1 - effects @ effects) * rng.standard_normal(rows))


def test_reuse_matches_a_plain_pipeline_and_its_errors_on_fresh_rows(samples):
    found = draw(mc.Reuse(["scaling"], PURGED, **SMALL), 45, 3)
    fresh, truth = fresh_rows(np.r_[[0.8 / math.sqrt(2)] * 2, [0] * 10])
    for path in range(3):
        x, y = samples[0].features[path].T, np.sign(samples[0].outcome[path])
        z, new = ((rows - x[34:].mean(axis=0)) / x[34:].std(axis=0) for rows in (x, fresh))
        weights, z, y, errors = y[:30] @ z[:30], z[34:], y[34:], 0
        for train, test in PURGED.split(z):
            ranks = np.argsort(np.argsort(-weights * (y[train] @ z[train])))
            tried = np.array([weights * (ranks < k) for k in (1, 3, 6)])
            best = tried[(np.sign(tried @ z[train].T) != y[train]).sum(axis=1).argmin()]
            assert (found.values[path, test] == (np.sign(z[test] @ best) != y[test])).all()
            errors += (np.sign(new @ best) != truth) / 3
        assert abs(score(errors, found.truth[path])) < Z
        assert abs(score(errors, math.acos(0.8) / math.pi)) > Z  # the least risk


@pytest.mark.parametrize("scenario", [mc.Splits, mc.Leakage])
def test_folds_match_a_plain_pipeline_and_its_errors_on_fresh_rows(scenario, samples):
    splitter = mc.CombinatorialPurgedKFold(4, 2, horizon=1)
    found = draw(scenario(splitter, mc.AR(0.5), mc.Overlap(2), features=3, signal=0.8), 43, 2)
    fresh, truth = fresh_rows(0.8 * np.eye(samples[0].features.shape[1])[0])
    for path in range(2):
        x, y = samples[0].features[path].T[:43], np.sign(samples[0].outcome[path])
        losses, errors = np.zeros(43), 0
        for train, test in splitter.split(x):
            z, new = ((rows - x[train].mean(axis=0)) / x[train].std(axis=0) for rows in (x, fresh))
            weights = y[train] @ z[train]
            losses[test] += (np.sign(z[test] @ weights) != y[test]) / 3
            errors += (np.sign(new @ weights) != truth) * len(test) / (3 * 43)
        assert found.values[path] == pytest.approx(losses)
        assert abs(score(errors, found.truth[path])) < Z
        assert abs(score(errors, math.acos(0.8) / math.pi)) > Z  # the least risk


def test_labels_that_never_change_teach_nothing():
    found = draw(mc.Splits(PURGED, noise=mc.AR(0.99999), signal=0), 30, 9)
    assert np.median(found.truth) == pytest.approx(0.5)
    assert np.median(found.values.std(axis=1)) == 0


def test_reuse_offers_only_facts_that_are_true():
    assert mc.Reuse((), **SMALL).facts()["candidates"] == 1
    assert mc.Reuse("tuning", **SMALL).facts()["candidates"] == 3
    facts = mc.Reuse(**SMALL).facts()
    assert (facts["candidates"], facts["gap"]) == (12 + 220 + 924, 4)
    assert mc.Reuse("scaling").facts() == mc.Reuse((), PURGED).facts() == {}


def test_counting_only_the_tuning_grid_breaks_the_guarantee():
    source = mc.Reuse(process=mc.AR(0), features=300, keep=(100, 150), train=20)
    found = mc.coverage(source, "window", n=100, reps=100, assume=[{}, {"candidates": 2}])
    assert found.misses[0].item() == 0
    assert found.verdict[1].item() == "refuted"


def test_a_late_field_fails_out_of_time_and_a_backfilled_one_only_live():
    clean, late, filled = (
        draw(mc.Leakage(**keys), 200, 1000).measures
        for keys in ({"leak": 0}, {}, {"backfilled": True})
    )
    assert score(clean["reported loss"] - late["reported loss"]) > Z
    assert score(late["out-of-time loss"] - clean["out-of-time loss"]) > Z
    assert abs(score(late["out-of-time loss"] - late["live risk"])) < Z
    assert score(clean["out-of-time loss"] - filled["out-of-time loss"]) > Z
    assert filled["live risk"] == pytest.approx(late["live risk"])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: mc.Candidates(mc.AR(0), 0), "count must be between"),
        (lambda: mc.Candidates(mc.AR(0), event="all"), "unknown event"),
        (lambda: mc.Candidates(mc.Leakage()), "not the scenario"),
        (lambda: mc.Candidates("ar"), "not a process"),
        (lambda: mc.Thresholds(mc.Overlap(3, "coin")), "normal or uniform"),
        (lambda: mc.Splits(5), "split method"),
        (lambda: mc.Splits(PURGED, noise=mc.Refresh(0.5)), "noise must be an AR"),
        (lambda: mc.Reuse(["weights"]), "unknown reused step"),
        (lambda: mc.Reuse(features=10), "at most features"),
        (lambda: mc.Reuse(process=mc.AR(0.5)), "give a gap"),
        (lambda: mc.Leakage(backfilled="no"), "true or false"),
    ],
)
def test_bad_keys_are_named(make, message):
    with pytest.raises(mc.InputError, match=message):
        make()
