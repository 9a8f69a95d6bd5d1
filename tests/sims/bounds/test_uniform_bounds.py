"""Bounds over many candidates: their formulas, and what they may be applied to."""

import itertools
import math

import numpy as np
import pytest
from scipy import stats

import mixcover as mc
from mixcover.experiments.calculator.result import excess_risk
from mixcover.generators.numerics.scratch import Scratch
from mixcover.sims.bounds.catalogue import built_in
from mixcover.sims.bounds.facts import Facts, Supremum
from mixcover.sims.bounds.failure import NotApplicableError
from mixcover.sims.bounds.protocol import Bound


def beta(lags):
    return np.exp(-0.35 * np.asarray(lags, float))


def width(name, options=None, **facts):
    return Bound(built_in()[name], options or {}).rule(Facts(**facts)).half_width


def hoeffding(count, delta):
    return math.sqrt(math.log(2 / delta) / (2 * count))


def test_ten_candidates_match_the_worked_example():
    naive = mc.calculate(1000, candidates=10).bounds["naive"]
    assert (round(naive.half_width, 6), round(excess_risk(naive), 6)) == (0.054733, 0.109467)


def test_each_form_shares_delta_and_blocking_pays_its_surcharge_once():
    facts = {"n": 2000, "delta": 0.05, "candidates": 10, "beta": beta, "tau": 4, "horizon": 5}
    assert width("ess", **facts) == pytest.approx(hoeffding(500, 0.005))
    assert width("martingale", **facts) == pytest.approx(hoeffding(400, 0.005))
    left = 0.05 - 78 * beta(25)
    assert width("blocking", {"block_length": 25}, **facts) == pytest.approx(
        hoeffding(40, left / 10)
    )


def test_a_gap_costs_beta_of_one_more_row_before_delta_is_shared():
    facts = {"n": 2000, "delta": 0.05, "candidates": 10, "beta": beta, "tau": 4, "horizon": 5}
    left = 0.05 - beta(11)
    assert width("ess", gap=10, **facts) == pytest.approx(hoeffding(500, left / 10))
    assert width("blocking", {"block_length": 25}, gap=10, **facts) == pytest.approx(
        hoeffding(40, (left - 78 * beta(25)) / 10)
    )
    assert width("blocking", gap=7, **facts) == math.inf
    assert width("martingale", gap=0, **facts) == width("martingale", **facts)
    with pytest.raises(NotApplicableError, match="price the gap"):
        width("ess", n=100, delta=0.05, tau=2, gap=3)


def test_vc_bounds_match_their_formula_at_the_best_block_length():
    def formula(k, delta):
        if delta <= 0:
            return math.inf
        return math.sqrt(2 * math.log(2 * (k + 1)) / k) + math.sqrt(math.log(1 / delta) / (2 * k))

    facts = {"n": 20_000, "delta": 0.05, "beta": beta, "growth": lambda k: k + 1}
    assert width("vc", **facts) == pytest.approx(formula(20_000, 0.05))
    lengths = [(10_000 // a, a) for a in range(1, 500)]
    best = min(formula(mu, 0.05 - 2 * (mu - 1) * beta(a)) for mu, a in lengths)
    assert width("vc-blocked", **facts) == pytest.approx(best)


@pytest.mark.parametrize("name", ["naive", "blocking", "best", "normal", "auto", "bootstrap"])
def test_an_ordinary_interval_does_not_pass_for_a_uniform_one(name):
    facts = Facts(100, 0.05, beta=beta, growth=lambda k: k + 1)
    with pytest.raises(NotApplicableError, match="infinite class"):
        Bound(built_in()[name]).arguments(facts)


def test_a_width_from_one_candidate_is_scored_for_the_selected_one_alone():
    def own(n, delta):
        return mc.Limits(lambda mean: (mean / 2, 2 * mean))

    sources = [mc.Candidates(mc.AR(0), event=e) for e in ("uniform", "oracle", "selected")]
    found = mc.coverage(
        [*sources, mc.AR(0)], ["auto", "window-kl", own, "rademacher"], n=50, reps=8, exact=False
    )
    applies = (found.verdict != "not applicable").values.reshape(4, 4).tolist()
    assert applies == [[False] * 3 + [True]] * 2 + [[True] * 4, [True] * 3 + [False]]


def constant_class(seen):
    """The supremum of the one candidate that always loses."""

    def function(paths, rows, signs):
        seen.append(rows)
        return np.abs(signs.sum(axis=2)) / 2

    return Supremum(function, range(4000))


def test_rademacher_is_the_mean_absolute_binomial_plus_mcdiarmid():
    found = built_in()["rademacher"](40, 0.05, constant_class([]), np.random.default_rng(0))
    mean = stats.binom(40, 0.5).expect(lambda k: abs(2 * k - 40)) / 40
    exact = mean + 3 * math.sqrt(math.log(20) / 80)
    assert found.mean() == pytest.approx(exact, abs=4 * stats.sem(found))


def test_blocked_rademacher_reads_the_odd_blocks_and_pays_for_rows_left_over():
    seen, rng, bound = [], np.random.default_rng(0), built_in()["rademacher-blocked"]
    found = bound(2030, 0.05, beta, constant_class(seen), rng, block_length=25)
    assert seen == [range(0, 2000, 50)]
    mean = stats.binom(40, 0.5).expect(lambda k: abs(2 * k - 40)) / 40
    blocked = mean + 3 * math.sqrt(-math.log(0.05 - 78 * beta(25)) / 80)
    assert found.mean() == pytest.approx((2000 * blocked + 30) / 2030, abs=4 * stats.sem(found))
    assert np.isinf(bound(2000, 0.05, beta, constant_class([]), rng, block_length=10)).all()
    assert np.isinf(bound(1, 0.05, beta, constant_class([]), rng)).all()


def test_a_row_and_its_signs_move_the_complexity_by_at_most_two_over_n():
    """The step of the proof that makes a term for the sampled signs needless."""
    draw = mc.Thresholds(mc.Refresh(0.3), noise=0.5).draw(
        6, 50, np.random.default_rng(0), Scratch()
    )
    signs = np.array(list(itertools.product([-1, 1], repeat=6)), np.int8)
    signs = np.broadcast_to(signs, (50, 64, 6))
    with_row = draw.supremum(range(50), range(6), signs)
    without = draw.supremum(range(50), range(5), signs[:, :, :5])
    assert np.abs(with_row - without).max() == 0.5


def test_blocked_bounds_cover_where_the_independent_ones_are_refuted():
    names = ["vc", "rademacher", "vc-blocked", "rademacher-blocked"]
    sources = [mc.Thresholds(mc.Refresh(r)) for r in (0, 0.5, 0.99)]
    found = mc.coverage(sources, names, n=6000, reps=100, exact=False).squeeze()
    assert found.verdict[0].values.tolist() == ["covers"] * 4
    assert found.verdict[1, 2:].values.tolist() == ["covers"] * 2
    assert found.verdict[2].values.tolist() == ["refuted"] * 2 + ["vacuous"] * 2


def test_a_users_bound_can_ask_for_the_supremum():
    def mine(n, supremum):
        return supremum(range(n), np.ones((len(supremum), 1, n)))[:, 0] / n

    def wrong(n, supremum):
        return supremum(range(n), np.ones(n))

    with pytest.warns(mc.StudyWarning, match="signs must be 1 or -1"):
        found = mc.coverage(mc.Candidates(mc.AR(0.5), spread=0), [mine, wrong], n=64, reps=40)
    deviation = found.measure_mean.sel(measure="largest deviation").item()
    assert found.half_width.values.ravel()[0] == pytest.approx(deviation)  # every risk is 1/2
