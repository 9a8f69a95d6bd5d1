"""``calibrate`` on panels and chains."""

import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from commands import mixcover

import mixcover as mc
from mixcover.experiments.calibration import twin_study
from mixcover.sims.bounds.panel import panel_interval


def chains(count=4, draws=200, memory=0.3):
    return mc.AR(memory).sample(draws, count, 1)


def stacked(values):
    """A long table of the rows of ``values``, one after another."""
    series, step = np.indices(values.shape).reshape(2, -1)
    return pd.DataFrame({"step": step, "model": [f"m{i}" for i in series], "loss": values.ravel()})


def text(result):
    return " ".join(result.full_text().split())


def test_a_stuck_chain_is_not_pooled(tmp_path, monkeypatch):
    monkeypatch.setattr(twin_study, "REPS", (100, 100))
    values = chains() + np.array([[0], [0], [0], [3]])
    stacked(values).to_csv(file := tmp_path / "chains.csv", index=False)
    status, _, errors = mixcover("calibrate", file)
    assert status == 2
    assert "--by model" in errors
    page = tmp_path / "chains.html"
    status, output, _ = mixcover("calibrate", file, "--by", "model", "--json", "-o", page)
    found = json.loads(output)
    assert (status, found["n"], found["by"]["disagree"]) == (0, 800, True)
    assert found["recommended"]["low"] < 0 < found["intervals"]["auto"]["low"]
    assert found["n_eff"] == pytest.approx(4 * values.var() / values.mean(1).var(ddof=1), rel=0.01)
    assert [each["estimate"] for each in found["by"]["series"]] == pytest.approx(values.mean(1))
    assert "The series disagree (R-hat 1." in page.read_text()


def test_arviz_arrays_and_shuffled_tables_with_gaps_are_aligned(no_twins):
    values = chains()
    result = mc.calibrate(xr.DataArray(values, dims=("chain", "draw")), by="chain")
    assert result.recommended.ends == pytest.approx(panel_interval(values.T, 0.05).ends)
    assert "The series agree" in text(result)
    values[0, :50] = values[2, 120:130] = np.nan
    result = mc.calibrate(stacked(values).sample(frac=1, random_state=1), by="model")
    assert result.recommended.ends == pytest.approx(panel_interval(values.T, 0.05).ends)


def test_short_series_that_move_apart_rest_on_their_spread(no_twins):
    values = chains(40, 40, 0.95)
    result = mc.calibrate(stacked(values), by="model")
    assert (result.by.apart, list(result.intervals), result.by.series) == (True, ["panel"], [])
    assert "it assumes none" in text(result)
    brief = mc.calibrate(stacked(values[:, :12]), by="model")
    assert (brief.recommended.low, brief.problems[0].kind) == (None, "too short")
    assert "calibrate the means of the series" in text(brief)
    trending = mc.calibrate(stacked(values + np.linspace(0, 3, 40)), by="model")
    assert (trending.problems[0].kind, trending.recommended.low) == ("not stationary", None)


@pytest.mark.parametrize("statistic", ["sharpe", "variance", "quantile:0.75"])
def test_a_statistic_allows_for_lasting_differences(statistic, no_twins):
    values = chains(10) * np.linspace(1, 3, 10)[:, None] + np.linspace(-3, 3, 10)[:, None]
    result = mc.calibrate(stacked(values), by="model", statistic=statistic, against=1)
    (low, high), alone = result.recommended.ends, result.intervals["auto"].ends
    assert low < result.estimate < high
    assert high - low > 2 * (alone[1] - alone[0])
    assert result.against.differs == (result.against.p_value <= 0.05)


def test_a_series_of_a_long_table_can_be_named_as_a_column(no_twins):
    values = chains()
    table = stacked(values)
    assert mc.calibrate(table, by="model", column="m1").mean == pytest.approx(values[1].mean())
    paired = mc.calibrate(table, by="model", column="m1", minus="m0")
    assert (paired.n, paired.by) == (200, None)
    assert paired.mean == pytest.approx(np.mean(values[1] - values[0]))
    assert mc.calibrate(stacked(values[:1]), by="model").by is None


def test_a_copied_chain_is_named():
    result = mc.calibrate(stacked(chains()[[0, 1, 2, 1]]), by="model")
    assert result.recommended.low is None
    assert "'m3' repeats 'm1'" in text(result)


def test_theorems_are_for_one_series():
    with pytest.raises(mc.InputError, match="for one series"):
        mc.calibrate(stacked(chains()), by="model", window=1)
