import math
import tracemalloc
from dataclasses import dataclass

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import mixcover as mc
from mixcover.sims.engine.streams import chunk_size

STICKY = mc.Regime([[0.95, 0.05], [0.05, 0.95]], loss_rates=[0, 1])
HIDDEN = mc.Regime([[0.98, 0.02], [0.05, 0.95]], loss_rates=[0.35, 0.65])


@dataclass
class Coins:
    """A user's process."""

    chance: float = 0.3
    risk: float = 0.3
    beta_is_exact = True

    def sample(self, n, reps, rng):
        return (rng.random((n, reps)) < self.chance).T

    def beta(self, lags):
        return np.zeros(np.shape(lags))


def one(dataset, **at):
    return {name: value.item() for name, value in dataset.sel(at).squeeze().data_vars.items()}


def agrees(misses, reps, probability):
    return stats.binomtest(int(misses), int(reps), probability).pvalue > 1e-5


@pytest.mark.parametrize(
    ("process", "n", "naive", "ess", "tightest"),
    [
        (mc.AR(0.9), 2000, 0.4578298, 0.0062192, 0.0795),
        (mc.Overlap(5, "coin"), 1250, 0.1683506, 0.0065790, 0.0552),
        (HIDDEN, 2000, 0.1103192, 0.0059572, 0.037286),
        (STICKY, 2000, 0.5350853, 0.0062412, 0.0950),
    ],
)
def test_simulated_misses_match_the_exact_ones(process, n, naive, ess, tightest):
    simulated = mc.coverage(process, n=n, reps=60_000, seed=5, exact=False).squeeze()
    assert agrees(simulated.misses[0], 60_000, naive)
    assert agrees(simulated.misses[1], 60_000, ess)
    assert not agrees(simulated.misses[0], 60_000, naive * 1.12)
    assert simulated.verdict.values.tolist() == ["refuted", "covers", "covers"]
    # The standard error of a 95% quantile of |normal| is 0.95 / sqrt(reps) of it.
    assert simulated.tightest[0] == pytest.approx(tightest, abs=5 * tightest / 60_000**0.5 + 1 / n)
    exact = mc.coverage(process, ["naive", "ess"], n=n, reps=0).squeeze()
    assert exact.exact_miss.values == pytest.approx([naive, ess], abs=1e-7)
    assert exact.tightest.values == pytest.approx(tightest, abs=1e-6)
    assert exact.verdict.values.tolist() == ["refuted", "covers"]


def test_blocking_is_scored_on_the_rows_that_it_averages():
    result = mc.coverage(
        STICKY, ["blocking", {"name": "blocking", "block_length": 100}], n=2000, reps=0
    )
    assert result.exact_miss.values.ravel() == pytest.approx(
        [4.5937e-16, 4.3500e-24], rel=1e-4, abs=0
    )
    assert result.block_length.values.ravel().tolist() == [62, 100]

    def tenth(n):
        return mc.Width(0.2, range(0, n, 10))

    found = one(mc.coverage(STICKY, tenth, n=200, reps=20_000))
    assert agrees(found["misses"], 20_000, found["exact_miss"])
    assert not agrees(found["misses"], 20_000, mc.exact_law(STICKY, 200).miss(0.2))


def test_the_dataset_has_its_layout():
    result = mc.coverage(
        [mc.AR(0.9), mc.AR(0.1)], ["ess", "naive"], n=[90, 30], delta=[0.1, 0.2], reps=200
    )
    assert list(result.dims) == ["process", "n", "delta", "bound"]
    assert result.process.values.tolist() == ["AR(0.9), X > 0", "AR(0.1), X > 0"]
    assert (result.n.values.tolist(), result.phi.values.tolist()) == ([90, 30], [0.9, 0.1])
    assert result.standing.values.tolist() == ["heuristic", "theorem"]
    assert all(variable.attrs["long_name"] for variable in result.variables.values())
    xr.testing.assert_allclose(result.slack, result.half_width / result.tightest)


def test_all_replicates_covering_leaves_doubt():
    found = one(mc.coverage(mc.AR(0), lambda n: 0.4, n=100, reps=200, exact=False))
    assert (found["coverage"], round(found["coverage_low"], 5)) == (1, 0.98172)


def test_undefined_intervals_are_counted_and_not_redrawn():
    def scripted(losses):
        low = np.repeat([0.1, 0.6, np.nan], [85, 5, 10])
        return low, low + 0.4

    found = one(mc.coverage(mc.AR(0), scripted, n=10, reps=100))
    counts = [found[name] for name in ("reps", "misses", "undefined", "coverage", "first_miss")]
    assert counts == [100, 5, 10, 0.85, 85]
    assert found["half_width"] == pytest.approx(0.2)


@pytest.mark.parametrize("process", [mc.AR([0.5, 0.2]), mc.Overlap(3), HIDDEN, Coins()], ids=str)
@pytest.mark.parametrize("n", [40, 5000])
def test_early_replicates_are_the_same_whatever_follows(process, n):
    def paths(reps, workers):
        seen = []

        def spy(losses):
            seen.extend(row.tobytes() for row in losses)
            return 0.0, 1.0

        mc.coverage(process, spy, n=n, reps=reps, workers=workers, exact=False)
        return seen

    few, many = paths(100, 1), paths(300, 1)
    assert (len(few), len(many), few) == (100, 300, many[:100])
    assert sorted(paths(300, 2)) == sorted(many)


def test_workers_and_other_cells_change_nothing():
    def jittered(losses, rng):
        centre = losses.mean(axis=1) + rng.normal(0, 0.01, len(losses))
        return centre - 0.05, centre + 0.05

    options = {"reps": 3001, "seed": 7, "exact": False}
    alone = mc.coverage(mc.AR(0.5), ["naive", jittered], n=500, workers=1, **options)
    crowd = mc.coverage(
        [HIDDEN, mc.AR([0.5])], ["normal", jittered, "naive"], n=[30, 500.0], delta=[0.2, 0.05],
        workers=3, **options,
    )  # fmt: skip
    same = crowd.sel({dim: alone[dim].values for dim in alone.dims})
    for name in ("misses", "half_width", "tightest", "first_miss"):
        np.testing.assert_array_equal(same[name], alone[name])
    other = mc.coverage(mc.AR(0.5), ["naive", jittered], n=500, **options | {"seed": 8})
    assert (other.misses != alone.misses).any()


def test_streams_are_pinned():
    """If this fails, replicates have changed: raise STREAM_VERSION."""
    processes = [mc.AR(0.5), mc.Overlap(4), mc.Overlap(4, "coin"), HIDDEN]
    result = mc.coverage(processes, "naive", n=300, reps=5000, seed=1, exact=False)
    assert result.misses.values.ravel().tolist() == [385, 620, 487, 532]
    assert [chunk_size(n) for n in (20, 2000, 10**5, 10**7)] == [16384, 256, 4, 1]


def test_bounds_share_paths_and_a_data_free_bound_is_called_once():
    calls = []

    def fixed(n, delta):
        calls.append(n)
        return 0.05

    def from_mean(mean):
        return mean - 0.05, mean + 0.05

    def from_losses(losses):
        assert not losses.flags.writeable
        return from_mean(losses.mean(axis=1))

    result = mc.coverage(mc.AR(0.7), [fixed, from_mean, from_losses], n=300, reps=9000).squeeze()
    assert calls == [300]
    assert len(set(result.misses.values)) == 1
    assert result.exact_miss[0] == pytest.approx(result.exact_miss[1].item(), rel=1e-6)
    assert math.isnan(result.exact_miss[2])


def test_vacuous_and_inapplicable_bounds():
    bounds = [{"name": "blocking", "block_length": 2}, "window"]
    for reps in (0, 100):
        result = mc.coverage(mc.AR(0.9), bounds, n=200, reps=reps).squeeze()
        assert result.verdict.values.tolist() == ["vacuous", "not applicable"]
        assert (result.half_width[0], result.vacuous[0]) == (math.inf, reps)
        assert result.note[1] == "needs window"


def test_a_periodic_chain_runs_and_says_so():
    result = mc.coverage(mc.Regime([[0, 1], [1, 0]], loss_rates=[0.2, 0.7]), n=100, reps=100)
    assert result.verdict.sel(bound="blocking") == "vacuous"
    assert "beta does not decay" in mc.summary(result).full_text()


def test_a_users_process_against_the_binomial_law():
    result = mc.coverage(Coins(), n=100, delta=0.5, reps=20_000).squeeze()
    counts = np.arange(101)
    exact = stats.binom.pmf(counts, 100, 0.3) @ (
        abs(counts / 100 - 0.3) > result.half_width[0].item()
    )
    assert agrees(result.misses[0], 20_000, exact)
    assert result.verdict[1] == "not applicable"


def test_a_wrong_declared_risk_is_noticed():
    with pytest.warns(mc.StudyWarning, match="declared risk"):
        mc.coverage(Coins(risk=0.33), n=100)


def test_a_bound_that_raises_costs_only_its_own_cells():
    def fragile(losses):
        if losses.shape[1] == 20:
            raise ZeroDivisionError("too short")
        return 0.0, np.full(len(losses), 0.9)

    with pytest.warns(
        mc.StudyWarning, match=r"fragile failed on AR\(0\), X > 0 at n = 20.*too short"
    ):
        result = mc.coverage(mc.AR(0), ["naive", fragile], n=[20, 30], reps=500)
    assert result.reps.values.ravel().tolist() == [500, 0, 500, 500]
    assert result.verdict.values.ravel().tolist() == ["covers", "inconclusive", "covers", "covers"]


def test_a_users_bad_call_costs_only_their_bound():
    with pytest.warns(mc.StudyWarning, match="whole number"):
        result = mc.coverage(mc.AR(0.5), ["naive", lambda n, beta: beta(n / 7)], n=20, reps=50)
    assert result.reps.values.ravel().tolist() == [50, 0]


def test_the_truth_follows_a_loss_that_has_changed():
    level = [0.0]
    stream = mc.Losses(mc.AR(0.5), lambda x: x > level[0])
    level[0] = 1.0
    assert mc.coverage(stream, n=9, reps=1).risk.item() == pytest.approx(stats.norm.sf(1))


def test_a_loss_that_looks_at_other_rows_is_refused():
    with pytest.raises(mc.InputError, match="each value alone"):
        mc.Losses(mc.AR(0.5), lambda x: abs(x) / abs(x).max())


def test_assumptions_reach_the_bounds_and_not_the_paths():
    result = mc.coverage(
        STICKY, ["ess", "naive"], n=500, assume=[{"tau": 1}, {"tau": 19}]
    ).squeeze()
    assert result.assumed_tau.values.tolist() == [1, 19]
    assert result.misses[0, 0] == result.misses[0, 1] == result.misses[1, 1] > result.misses[1, 0]


def test_measures_average_against_the_truth():
    def first_row(losses):
        return losses[:, 0]

    result = mc.coverage(HIDDEN, "naive", n=50, measures=[first_row, "tau-geyer"]).squeeze()
    assert abs(result.measure_mean[0] - result.risk) < 4 * result.measure_se[0]
    assert result.measure_truth[1] == result.tau


def test_a_costly_law_is_skipped_and_the_output_says_so():
    result = mc.coverage(mc.AR(0.9), "naive", n=100_000, reps=4)
    assert math.isnan(result.exact_miss.item())
    assert "too costly" in mc.summary(result).full_text()


def test_memory_does_not_grow_with_replicates():
    def peak(reps):
        tracemalloc.start()
        mc.coverage(mc.Losses(mc.AR(0.5), mc.NormalCdf()), n=10, reps=reps, workers=1)
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    assert peak(300_000) * 1.5 > peak(3_000_000)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"bounds": {"name": "blocking", "block_length": 0}}, "block_length must be at least 1"),
        ({"bounds": {"name": "blocking", "block_length": 51}}, "above n/2"),
        ({"bounds": {"name": "blocking", "length": 5}}, "unknown option"),
        ({"bounds": "bloking"}, "Did you mean 'blocking'"),
        ({"bounds": lambda n, risk: risk}, "never on offer"),
        ({"bounds": lambda n: -1}, "negative half-width"),
        ({"bounds": lambda losses: (losses, losses)}, "one value for each path"),
        ({"bounds": lambda losses: (losses.mean() - 0.1, losses.mean() + 0.1)}, "axis=1"),
        ({"bounds": lambda losses: losses.std()}, "axis=1"),
        ({"bounds": []}, "bounds is empty"),
        ({"n": [50, 50]}, "twice"),
        ({"n": 10**9}, "n must be between"),
        ({"n": range(1, 200_000)}, "limit is 100,000"),
        ({"delta": 5}, "delta must be strictly between 0 and 1"),
        ({"reps": 1.5}, "whole number"),
        ({"workers": 0}, "workers"),
        ({"assume": {"risk": 0.5}}, "unknown fact"),
        ({"processes": mc.AR}, "not a process"),
        ({"processes": mc.Losses(Coins(), lambda x: 2 * x, risk=0.6)}, r"outside \[0, 1\]"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(mc.InputError, match=message):
        mc.coverage(**{"processes": mc.AR(0.5), "n": 100, "reps": 10} | arguments)
