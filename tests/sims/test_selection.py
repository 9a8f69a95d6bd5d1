"""The mathematics of selection, against known truths."""

import math

import numpy as np
import pytest
from scipy import stats

import mixcover as mc
from mixcover.sims.bounds.critical import critical_value
from mixcover.sims.bounds.evaluate import Range
from mixcover.sims.selection import ladder, levels
from mixcover.sims.selection.means import leaders
from mixcover.sims.selection.verdict import Judge

DELTA = 0.05


def most(reps, rate=DELTA):
    """Three standard errors over a rate."""
    return rate + 3 * math.sqrt(rate * (1 - rate) / reps)


def verdict(losses, baseline=0, **settled):
    return Judge(DELTA, **settled).after_search(losses, leaders(losses)[0], baseline)


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_the_order_of_a_sum_breaks_no_tie(scale):
    rng = np.random.default_rng(0)
    row = scale * rng.normal(size=5000)
    losses = np.array([row + scale * 1e-9, *(rng.permutation(row) for _ in range(20))])
    assert len(set(losses[1:].mean(axis=1))) > 1
    assert leaders(losses).tolist() == list(range(1, 21))


@pytest.mark.parametrize("kind", ["singly", "in_pairs"])
def test_levels_hold_the_exact_law_of_correlated_t_statistics(kind):
    """The oracle draws a mean and 64 cosines afresh for each replicate."""
    rng, count, reps = np.random.default_rng(0), 30, 4000

    def walks(*shape):  # neighbours are nearly alike, as on a grid of parameters
        return rng.normal(size=(count, *shape)).cumsum(axis=0)

    turned = [levels.Rotations(walks(2500), 1, seed) for seed in range(4)]
    assert {each.degrees for each in turned} == {64}
    level = np.mean([getattr(each, kind)().levels(np.array([DELTA])) for each in turned])
    draws = walks(reps, 65)
    paths = (
        [draws] if kind == "singly" else (draws[at + 1 :] - draws[at] for at in range(count - 1))
    )
    largest = np.max(
        [(np.abs(p[..., 0]) / np.sqrt((p[..., 1:] ** 2).mean(axis=2))).max(axis=0) for p in paths],
        axis=0,
    )
    error = 3 * math.sqrt(DELTA * (1 - DELTA) * (1 / reps + 1 / (4 * levels.ROTATIONS)))
    assert np.mean(largest > critical_value(level, 64)) == pytest.approx(DELTA, abs=error)
    bonferroni = DELTA / getattr(turned[0], kind)().size
    assert np.mean(largest > critical_value(bonferroni, 64)) < DELTA - error


def test_a_delta_too_small_for_the_rotations_is_shared_equally():
    family = levels.Rotations(np.tile(np.random.default_rng(0).random(900), (5, 1)), 1, 0).singly()
    assert family.levels(np.array([1e-9, 0.05])) == pytest.approx([2e-10, 0.05], rel=0.2)


def test_p_values_match_the_t_test_between_the_rungs():
    deltas, means = ladder.rungs(0.03), np.linspace(-5, 5, 200)
    reach = critical_value(deltas, 30)[:, None]
    found = ladder.Ladder(deltas, means, means - reach, means + reach).p_values()
    assert found == pytest.approx(2 * stats.t.sf(np.abs(means), 30), rel=0.04)


def test_only_paths_without_memory_or_skew_look_plain():
    rng = np.random.default_rng(0)
    white, faint = rng.normal(size=(200, 1000)), mc.AR(0.1).sample(1000, 200, rng)
    assert ladder.look_plain(white).mean() > 0.9
    assert not ladder.look_plain(faint).any()
    assert not ladder.look_plain(white**2).any()
    assert not ladder.look_plain(np.r_[white[:9], white[9:10].cumsum(axis=1)])[-1]


def test_a_path_that_hides_its_long_memory_is_held_to_the_others():
    reps, deltas, levels = 300, np.array([DELTA]), np.array([DELTA / 10])
    paths = mc.Fractional(0.8).sample(500, 10 * reps, np.random.default_rng(0))
    plain = np.zeros(10, bool)
    ends = [
        ladder.simultaneous(ten, deltas, levels, plain).ends(DELTA) for ten in np.split(paths, reps)
    ]
    assert np.mean([((low > 0) | (high < 0)).any() for low, high in ends]) <= most(reps)


@pytest.mark.parametrize("kind", ["dependent", "skewed"])
def test_equal_candidates_are_kept_where_t_tests_drop_them(kind, monkeypatch):
    monkeypatch.setattr(levels, "ROTATIONS", 1024)
    rng, reps, ours, theirs = np.random.default_rng(1), 200, [], []
    for _ in range(reps):
        if kind == "dependent":
            losses = 1.0 * (mc.AR(0.8).sample(400, 4, rng) > 0)
        else:
            losses = np.r_[np.zeros((1, 140)), rng.standard_t(5, (3, 140)) ** 2 - 5 / 3]
        ours.append(verdict(losses).p_values.min() < DELTA)
        theirs.append(stats.ttest_1samp(losses[1:] - losses[0], 0, axis=1).pvalue.min() < DELTA / 3)
    assert np.mean(ours) <= most(reps) < np.mean(theirs)


def test_the_set_the_intervals_and_the_p_values_never_disagree(monkeypatch):
    monkeypatch.setattr(levels, "ROTATIONS", 1024)
    rng, seen = np.random.default_rng(2), set()
    for _ in range(120):
        count, baseline = rng.integers(2, 7), rng.integers(2)
        spreads = rng.lognormal(0, 1.5, (count, 1))
        losses = spreads * (rng.normal(size=(count, 300)) + rng.normal(0, 0.15, (count, 1)))
        found, winner = verdict(losses, baseline), leaders(losses)[0]
        kept = found.p_values >= DELTA
        for at, each in enumerate(found.differences):
            assert (each.p_value < DELTA) == (each.high < 0 or each.low > 0)
            assert not (each.low > 0 and kept[at])
            assert not (each.high < 0 and kept[baseline])
            assert not (kept[at] and found.risks[at].low > found.risks[winner].high)
        assert kept[winner]
        assert found.p_values[baseline] == found.differences[winner].p_value
        seen.add((kept[baseline], kept.all()))
    assert len(seen) == 3


def test_a_sure_small_gain_is_not_claimed_while_the_winners_is_in_doubt():
    noise = np.random.default_rng(0).normal(size=(2, 1000))
    noise -= noise.mean(axis=1, keepdims=True)
    losses = np.array([np.zeros(1000), 0.01 * noise[0] - 0.01, noise[1] - 0.02])
    found = verdict(losses)
    assert (found.differences[1].high, found.p_values.min() >= DELTA) == (0, True)
    assert verdict(losses[:2]).differences[1].high < 0


def test_near_copies_cost_next_to_nothing():
    rng = np.random.default_rng(3)
    own = rng.normal(size=(100, 2000))
    alike, apart = (verdict(np.r_[np.zeros((1, 2000)), x]) for x in (own[0] + 0.01 * own, own))
    assert alike.level > 0.03
    assert apart.level == pytest.approx(0.8 * DELTA / 100, rel=0.25)


@pytest.mark.parametrize("n", [100, 2000])
@pytest.mark.parametrize(("worse", "better"), [(0.002, 0.002), (0.01, 0), (0.03, 0.01)])
def test_sparse_differences_are_covered(n, worse, better):
    draws = stats.norm.cdf(mc.Overlap(3).sample(n, 500, np.random.default_rng(n)))
    paths, deltas = 1.0 * (draws < worse) - (draws > 1 - better), np.array([DELTA])
    low, high = ladder.simultaneous(paths, deltas, deltas, ladder.look_plain(paths)).ends(DELTA)
    assert np.mean((low > worse - better) | (worse - better > high)) <= most(500)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("others", [3, 60])
def test_copies_shifts_and_averages_upset_nothing(others):
    rng = np.random.default_rng(1)
    best = rng.random(900)
    worse = best + 0.3 + 0.1 * rng.normal(size=(others, 900))
    same = [best, best + 0.7 - 0.7, rng.permutation(best), best + 1e-3]
    losses = np.array([*same, best + 0.5, *worse, worse.mean(axis=0)])
    found = verdict(losses, within=Range(-1, 2))
    assert np.flatnonzero(found.p_values >= DELTA).tolist() == [0, 1, 2, 3]
    assert found.differences[1].ends == (-3, 3)
    assert found.p_values == pytest.approx(verdict(losses * 2.0**-200).p_values)


@pytest.mark.parametrize(("n", "memory"), [(2, 1), (3, 1), (5, 1), (400, 70)])
def test_too_few_rows_exclude_nobody(n, memory):
    losses = np.random.default_rng(0).random((3, n)) + np.arange(3)[:, None]
    found = verdict(losses, memory=memory, within=Range(0, 3))
    assert found.p_values.tolist() == [1, 1, 1]
    assert {each.ends for each in found.risks} == {(0, 3)}
