"""``calibrate`` on long memory, volatility and seasons."""

import json

import numpy as np
import pytest

import mixcover as mc
from mixcover.experiments.calibration import twin_study


@pytest.fixture(autouse=True)
def _few_paths(monkeypatch):
    monkeypatch.setattr(twin_study, "REPS", (50, 50))


def text(result):
    return " ".join(result.full_text().split())


def passed(result):
    return [twin.name for twin in result.twins if twin.passed]


def test_long_memory_is_named_and_lends_no_beta():
    values = mc.Losses(mc.Fractional(0.85), mc.NormalCdf()).sample(1500, 1, 2)[0]
    result = mc.calibrate(values, against=0.5)
    assert not result.intervals["ess-normal"].low < 0.5 < result.intervals["ess-normal"].high
    assert result.against.differs is False
    assert "long memory (Hurst exponent about 0.8" in text(result)
    assert json.loads(json.dumps(result.to_dict()))["memory"] == "long"
    assert result.n_eff < result.memory.estimates["geyer"].n_eff / 2
    assert "fractional" in passed(result)
    assert result.fitted_from is None


def test_a_season_is_named():
    result = mc.calibrate(mc.AR([0] * 23 + [0.8]).sample(1500, 1, 1)[0])
    assert (result.memory.kind, result.memory.period) == ("seasonal", 24)
    assert "a cycle of about 24 rows" in text(result)
    assert passed(result) == ["seasonal"]
    assert 1 / 3 < result.n_eff / (1500 / 9) < 3  # tau is 1.8 / 0.2


@pytest.mark.parametrize("shape", [np.positive, np.abs], ids=["returns", "absolute returns"])
def test_daily_returns_get_a_twin_with_volatility_that_can_be_saved(shape, tmp_path):
    from arch.data import sp500

    result = mc.calibrate(shape(sp500.load()["Adj Close"].pct_change().dropna()))
    assert "GARCH" in passed(result)
    assert ("large moves cluster" in text(result)) == (shape is np.positive)
    result.save_twins(tmp_path / "twins.toml")
    again = mc.run(tmp_path / "twins.toml").coverage.sel(bound="auto", process="GARCH")
    assert again.item() == result.intervals["auto"].coverage["GARCH"]


@pytest.mark.filterwarnings("error")
def test_scale_changes_nothing():
    coins = mc.Losses(mc.AR(0.5)).sample(300, 1, 1)[0]
    plain, tiny = mc.calibrate(coins), mc.calibrate(1e-200 * coins)
    assert np.divide(tiny.recommended.ends, 1e-200) == pytest.approx(plain.recommended.ends)
    assert (tiny.problems, tiny.memory.kind) == ([], plain.memory.kind)
