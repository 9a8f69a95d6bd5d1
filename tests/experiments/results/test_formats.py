"""Files saved by each released version open whole. Never rewrite those in tests/data."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import mixcover as mc

DATA = Path(__file__).parents[2] / "data"


@pytest.mark.parametrize("name", ["study-format-1", "selection-format-1"])
def test_every_value_is_as_it_was_saved(name):
    saved, loaded = json.loads((DATA / f"{name}.json").read_text()), mc.load(DATA / f"{name}.nc")
    for variable, values in saved.items():
        found = loaded[variable].values
        found = found.astype("datetime64[us]") if found.dtype.kind == "M" else found
        np.testing.assert_array_equal(found.astype(str), values)


def test_a_format_1_study_can_be_shown_replayed_and_extended(tmp_path):
    path = shutil.copy(DATA / "study-format-1.nc", tmp_path)
    result = mc.load(path)
    assert "naive is REFUTED" in str(mc.summary(result))
    cell = result.isel(process=0, n=0, delta=0, bound=0)
    replayed = mc.replay(result, 0, cell.n.item(), cell.first_miss.item())
    assert abs(replayed.mean() - cell.risk) > cell.half_width
    (study := tmp_path / "study.toml").write_text(result.attrs["study_file"])
    extended, fresh = mc.run(study, path, reps=700), mc.run(study, reps=700)
    for name in ("misses", "tightest", "half_width", "exact_miss", "measure_mean"):
        np.testing.assert_allclose(extended[name], fresh[name], rtol=1e-12)


def test_a_format_1_selection_can_be_shown():
    record = mc.Selection(mc.load(DATA / "selection-format-1.nc"))
    assert record.selected == "new"
    assert "Selected 'new'" in str(record)


def test_format_1_gains_the_fields_that_a_new_run_has(tmp_path):
    old = mc.load(DATA / "study-format-1.nc")
    (study := tmp_path / "study.toml").write_text(old.attrs["study_file"])
    new = mc.run(study)
    assert old.attrs["format_version"] == new.attrs["format_version"] == 2
    assert set(old.variables) == set(new.variables)
    for name in ("status", "law", "measure_status", "assumed", "off_target", "independent"):
        np.testing.assert_array_equal(old[name], new[name])
    for name in ("misses", "vacuous", "first_miss", "tightest", "half_width", "measure_sd"):
        np.testing.assert_allclose(old[name], new[name], rtol=1e-12)
    assert old.phi.attrs == new.phi.attrs
