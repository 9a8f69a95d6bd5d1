import itertools
import json
import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from mixcover.sims.bounds.sample_size import fewest_rows
from mixcover.sims.engine.sums import Sums
from mixcover.sims.engine.tally import Scores, Tally
from mixcover.sims.engine.verdict import clopper_pearson, verdicts


def tally(means, first=0, half_width=0.1, delta=0.05, pool=False):
    scores = Scores.of(means, 0.5, first, delta, pool=pool)
    low, high = scores.estimates - half_width, scores.estimates + half_width
    return Tally.of_intervals(low, high, scores, delta, widths=(high - low) / 2)


@given(st.integers(0, 99), st.lists(st.integers(1, 2999), max_size=6, unique=True), st.booleans())
def test_any_split_in_any_order_gives_the_same_tally(seed, cuts, pool):
    rng = np.random.default_rng(seed)
    means = rng.binomial(80, 0.5, 3000) / 80 if pool else rng.normal(0.5, 0.06, 3000)
    edges = [0, *sorted(cuts), 3000]
    parts = [tally(means[a:b], a, pool=pool) for a, b in itertools.pairwise(edges)]
    stored = [Tally.from_state(json.loads(json.dumps(part.state()))) for part in parts]
    merged, whole = sum(rng.permutation(stored), Tally()), tally(means)
    assert replace(merged, tail=whole.tail).state() == whole.state()
    assert merged.tightest(0.05) == whole.tightest(0.05)
    assert merged.first_miss == np.flatnonzero(abs(means - 0.5) > 0.1 + 1e-12)[0]


@pytest.mark.parametrize("scale", [0.1, 1e-3, 1e-6])
@pytest.mark.parametrize("delta", [0.5, 0.05, 0.001])
def test_tightest_is_the_order_statistic_rounded_up(scale, delta):
    means = np.random.default_rng(1).normal(0.5, scale, 20_000)
    wanted = np.sort(abs(means - 0.5))[-1 - round(delta * 20_000)]
    assert wanted - 1e-12 <= tally(means, delta=delta).tightest(delta) <= wanted * 1.001


def test_tightest_is_unknown_when_too_few_misses_are_expected():
    assert math.isnan(tally(np.linspace(0, 1, 50)).tightest(0.05))


def test_the_tail_stays_small():
    means = np.random.default_rng(1).normal(0.5, 0.05, 2**17)
    assert len(sum((tally(means) for _ in range(5)), Tally()).tail.keys) < 3000


def test_a_risk_on_the_end_of_the_interval_is_covered():
    assert tally(np.array([1159, 841, 1160]) / 2000, half_width=0.0795).misses == 1


@pytest.mark.parametrize("scale", [1, 1e-7])
def test_sums_agree_with_numpy(scale):
    values = scale * np.random.default_rng(2).normal(-3, 40, 1000)
    sums = Sums.of(np.append(values, np.nan), np.ones(1001, int))
    assert (sums.mean, sums.sd) == pytest.approx(
        (values.mean(), values.std(ddof=1)), rel=1e-11, abs=0
    )


@given(st.lists(st.tuples(st.floats(), st.integers(1, 2**18)), max_size=40))
def test_sums_are_those_of_fractions(pairs):
    sums = Sums.of(np.array([x for x, _ in pairs]), np.array([w for _, w in pairs], np.int64))
    finite = [(Fraction(x), w) for x, w in pairs if math.isfinite(x)]
    moments = (sum(w * x**power for x, w in finite) for power in range(3))
    assert sums == Sums(*moments, sum(w for x, w in pairs if math.isinf(x)))


def test_sums_hold_the_greatest_weight_of_the_fullest_significands():
    value, weight = np.nextafter(2, 0), 2**24 - 1
    sums = Sums.of(np.array([value]), np.array([weight]))
    assert sums.squares == weight * Fraction(value) ** 2


@given(st.integers(1, 5000).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n))))
def test_clopper_pearson_agrees_with_scipy(counts):
    assert clopper_pearson(*counts) == pytest.approx(
        tuple(stats.binomtest(*counts).proportion_ci(0.95)), abs=1e-9
    )


def simulated(failures, reps, delta=0.05):
    unknown, failures = np.full(np.shape(failures), np.nan), np.asarray(failures)
    return verdicts(
        failures, reps + 0 * failures, delta, unknown, unknown, failures < 0, failures >= 0
    )


def test_verdicts_allow_for_simulation_error():
    assert simulated([56, 20, 120], 1000).tolist() == ["inconclusive", "covers", "refuted"]


def test_a_calibrated_study_is_refuted_at_most_once_in_a_hundred():
    studies = np.random.default_rng(3).binomial(1000, 0.05, (2000, 50))
    limit = stats.binom.isf(1e-6, 2000, 0.01)
    assert sum("refuted" in simulated(study, 1000) for study in studies) <= limit
    # Control: without the correction for 50 cells, far more studies have a false refutation.
    assert (studies > stats.binom.isf(0.01, 1000, 0.05)).any(axis=1).sum() > limit


def test_fewest_rows_finds_an_earlier_dip():
    assert fewest_rows(lambda n: 0.0 if 900 <= n < 950 or n >= 1000 else 1.0, 0.5) == 900
    assert fewest_rows(lambda n: 1.0, 0.5) is None
