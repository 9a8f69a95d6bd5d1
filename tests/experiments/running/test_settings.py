"""Sides, looks, kept replicates and stopping at a precision."""

import itertools
import math

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import mixcover as mc

COINS = mc.Regime([[1]], [0.3])
NORMAL = mc.Values(mc.AR(0))


def agrees(count, reps, probability):
    return stats.binomtest(int(count), int(reps), probability).pvalue > 1e-4


@pytest.mark.parametrize(
    ("side", "used", "other"), [("upper", "too_low", "too_high"), ("lower", "too_high", "too_low")]
)
def test_one_side_spends_all_of_delta_only_if_the_bound_knows_of_sides(side, used, other):
    def blind(losses, delta):
        return np.full(len(losses), stats.norm.isf(delta / 2) / 5)

    def aware(losses, delta, side):
        return blind(losses, delta if side == "both" else 2 * delta)

    def optional(losses, delta, side="mine"):
        assert side == "mine"
        return blind(losses, delta)

    bounds = [blind, optional, aware, "normal"]
    result = mc.coverage(NORMAL, bounds, n=25, reps=40_000, side=side, exact=False).squeeze()
    for misses, rate in zip(result.misses, (0.025, 0.025, 0.05, 0.05), strict=True):
        assert agrees(misses, 40_000, rate)
        assert not agrees(misses, 40_000, 0.075 - rate)
    assert (result[used] == result.misses).all()
    assert not result[other].any()
    assert result.half_width[2] == pytest.approx(stats.norm.isf(0.05) / 5)
    assert result.tightest[0] == pytest.approx(stats.norm.isf(0.05) / 5, rel=0.03)


@pytest.mark.parametrize("side", ["upper", "lower"])
def test_one_sided_exact_laws_are_binomial_tails(side):
    result = mc.coverage(COINS, ["naive", "naive-kl"], n=200, side=side, reps=0).squeeze()
    width, law = math.sqrt(math.log(20) / 400), stats.binom(200, 0.3)
    if side == "upper":
        miss, tightest = law.cdf(60 - 200 * width), 0.3 - law.ppf(0.05) / 200
    else:
        miss, tightest = law.sf(60 + 200 * width), law.isf(0.05) / 200 - 0.3
    assert result.half_width[0] == pytest.approx(width)
    assert (result.exact_miss[0].item(), result.tightest[0].item()) == pytest.approx(
        (miss, tightest)
    )
    assert result.coverage[0] == pytest.approx(1 - miss)
    simulated = mc.coverage(COINS, "naive-kl", n=200, side=side, reps=50_000, exact=False)
    assert agrees(simulated.misses.item(), 50_000, result.exact_miss[1].item())
    assert simulated.half_width.item() == pytest.approx(result.half_width[1].item(), rel=1e-3)


def test_misses_are_counted_on_each_side_and_an_empty_interval_is_one():
    def empty(mean):
        return mean + 0.1, mean - 0.1

    result = mc.coverage(COINS, [lambda n: 0.15, empty], n=10, reps=30_000).squeeze()
    assert agrees(result.too_low[0], 30_000, stats.binom.cdf(1, 10, 0.3))
    assert agrees(result.too_high[0], 30_000, stats.binom.sf(4, 10, 0.3))
    assert (result.too_low + result.too_high == result.misses).all()
    assert (result.coverage[1], result.exact_miss[1], result.verdict[1]) == (0, 1, "refuted")


@pytest.mark.parametrize("looks", [[2, 5, 9], "all"])
def test_looks_match_an_enumeration_of_every_path(looks):
    def fixed(n):
        return 0.6 / math.sqrt(n)

    def by_mean(n, mean):
        return mean - fixed(n), mean + fixed(n)

    def by_losses(losses, planned):
        assert planned == 10
        return by_mean(losses.shape[1], losses.mean(axis=1))

    def by_data(data, n):
        return by_mean(n, data.mean())

    paths, sizes = np.array(list(itertools.product((0, 1), repeat=10))), np.arange(1, 11)
    chances = 0.3 ** paths.sum(axis=1) * 0.7 ** (10 - paths.sum(axis=1))
    out = abs(paths.cumsum(axis=1) / sizes - 0.3) > 0.6 / np.sqrt(sizes)
    seen = sizes if looks == "all" else np.array(looks)
    bounds = [fixed, by_mean, by_losses, by_data]
    result = mc.coverage(COINS, bounds, n=10, looks=looks, reps=3000).squeeze()
    assert len(set(result.misses.values)) == 1
    assert agrees(result.misses[0], 3000, chances @ out[:, seen - 1].any(axis=1))
    assert not agrees(result.misses[0], 3000, chances @ out[:, seen[-1] - 1])
    assert result.half_width.values == pytest.approx(fixed(seen[-1]))
    assert result.exact_miss.isnull().values.ravel().tolist() == [False, False, True, True]


def test_pococks_repeated_tests():
    """Two and five equally spaced 5% tests of a normal mean reject 8.3% and 14.2% of the time."""
    known = lambda n: 1.959964 / math.sqrt(n)  # noqa: E731
    for looks, rate in (([50, 100], 0.0831), (range(20, 101, 20), 0.1417)):
        result = mc.coverage(NORMAL, known, n=100, looks=looks, reps=50_000)
        assert agrees(result.misses.item(), 50_000, rate)


def test_an_early_look_with_no_interval_is_no_miss():
    result = mc.coverage(NORMAL, "normal", n=2, looks="all", reps=10_000)
    assert result.undefined.item() == 0
    assert agrees(result.misses.item(), 10_000, 0.05)


def test_kept_intervals_are_those_that_were_counted(tmp_path):
    options = {"n": [30, 60], "keep": True, "exact": False, "output": tmp_path / "kept.nc"}
    sources = [mc.Values(mc.AR(0.5)), COINS]
    mc.coverage(sources, ["normal", "naive"], reps=300, **options)
    result = mc.coverage(sources, ["normal", "naive"], reps=700, **options)
    fresh = mc.coverage(sources, ["normal", "naive"], reps=700, **options | {"output": None})
    xr.testing.assert_equal(mc.load(tmp_path / "kept.nc"), fresh)
    out = (result.low > result.risk) | (result.high < result.risk)
    assert (out.sum("replicate") == result.misses).all()
    cell, path = result.isel(process=0, n=1, delta=0, bound=0), mc.replay(result, 0, 60, 650)
    ends = stats.t.interval(0.95, 59, path.values.mean(), stats.sem(path.values))
    at = cell.isel(replicate=650)
    assert (at.low, at.high, at.estimate) == pytest.approx((*ends, path.values.mean()))
    median = np.median((cell.high - cell.low) / 2)
    assert cell.median_half_width == pytest.approx(median, rel=2e-3)
    assert "normal is" in str(mc.summary(result.sel(n=30)))


def test_a_cell_stops_once_it_is_precise_however_it_was_run(tmp_path):
    options = {"n": 20, "reps": 10**7, "exact": False}
    processes = [NORMAL, mc.Values(mc.AR(0.9))]
    result = mc.coverage(processes, ["normal", "ewc"], precision=0.004, **options)
    reach = np.maximum(
        result.coverage_high - result.coverage, result.coverage - result.coverage_low
    )
    assert (reach <= 0.004).all()
    needed = (result.coverage * (1 - result.coverage) * (1.96 / 0.004) ** 2).max("bound")
    assert (result.reps < 1.6 * needed).all()
    assert result.reps[0].max() < result.reps[1].min()
    output = tmp_path / "staged.nc"
    mc.coverage(processes, "ewc", precision=0.02, output=output, workers=1, **options)
    extended = mc.coverage(processes, ["normal", "ewc"], precision=0.004, output=output, **options)
    xr.testing.assert_equal(extended, result)
    with pytest.raises(mc.InputError, match=r"precision was 0.004 and is now 0.01"):
        mc.coverage(processes, ["normal", "ewc"], precision=0.01, output=output, **options)
    assert (mc.coverage(NORMAL, "normal", n=9, reps=500, precision=1e-4).reps == 500).all()


def test_verdicts_allow_for_the_stopping():
    """An exact interval is called "covers" in at most one cell in 40, wherever it stops."""
    cells = {"n": range(2, 202), "exact": False, "reps": 10**6, "precision": 0.02}
    result = mc.coverage(NORMAL, "normal", **cells)
    assert set(result.verdict.values.ravel()) <= {"inconclusive", "covers"}
    assert (result.verdict == "covers").sum() < (result.coverage_low >= 0.95).sum()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"side": "uper"}, "Did you mean 'upper'"),
        ({"looks": "every"}, 'or "all"'),
        ({"looks": [10, 200]}, "at most n"),
        ({"looks": [50], "n": [20, 100]}, "no look comes within n = 20"),
        ({"looks": "all", "n": 10**6}, "at most 100,000 looks"),
        ({"looks": [50], "processes": mc.Candidates(COINS)}, "cannot be cut short"),
        ({"keep": True, "reps": 10**7}, "the limit is 10,000,000"),
        ({"keep": "yes"}, "true or false"),
        ({"precision": 0}, "precision must be"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(mc.InputError, match=message):
        mc.coverage(**{"processes": COINS, "n": 100} | options)


def test_settings_have_their_spelling_in_a_file_and_are_never_mixed(tmp_path):
    options = {
        "n": 40,
        "reps": 600,
        "side": "upper",
        "looks": [20, 40],
        "keep": True,
        "precision": 0.03,
    }
    result = mc.coverage(
        mc.Values(mc.AR(0.3), "sharpe"), "ewc", output=tmp_path / "a.nc", **options
    )
    mc.report(result).save(tmp_path / "study.toml")
    xr.testing.assert_equal(mc.run(tmp_path / "study.toml"), result)
    for name, value in (("side", "both"), ("looks", [40]), ("keep", False)):
        with pytest.raises(mc.InputError, match=f"{name} was"):
            mc.coverage(
                mc.Values(mc.AR(0.3), "sharpe"),
                "ewc",
                output=tmp_path / "a.nc",
                **options | {name: value},
            )
