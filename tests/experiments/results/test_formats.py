"""Files saved by each released version open whole. Never rewrite those in tests/data."""

import functools
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import mixcover as mc
from mixcover.experiments.running import reuse
from mixcover.experiments.study import specs

DATA = Path(__file__).parents[2] / "data"


@pytest.mark.parametrize("name", ["study-format-1", "selection-format-1"])
def test_every_value_is_as_it_was_saved(name):
    saved, loaded = json.loads((DATA / f"{name}.json").read_text()), mc.load(DATA / f"{name}.nc")
    for variable, values in saved.items():
        found = loaded[variable].values
        found = found.astype("datetime64[us]") if found.dtype.kind == "M" else found
        np.testing.assert_array_equal(found.astype(str), values)


def test_a_format_1_study_can_be_shown_replayed_and_extended(tmp_path):
    path = shutil.copy(DATA / "study-format-1-ewc.nc", tmp_path)
    result = mc.load(path)
    assert "naive is REFUTED" in str(mc.summary(result))
    cell = result.isel(process=0, n=0, delta=0, bound=0)
    replayed = mc.replay(result, 0, cell.n.item(), cell.first_miss.item())
    assert abs(replayed.mean() - cell.risk) > cell.half_width
    (study := tmp_path / "study.toml").write_text(result.attrs["study_file"])
    extended, fresh = mc.run(study, path, reps=700), mc.run(study, reps=700)
    for name in ("misses", "tightest", "half_width", "exact_miss", "measure_mean"):
        np.testing.assert_allclose(extended[name], fresh[name], rtol=1e-12)


def test_counts_of_an_earlier_auto_are_shown_but_never_extended(tmp_path):
    path = Path(shutil.copy(DATA / "study-format-1.nc", tmp_path))
    result = mc.load(path)
    assert "naive is REFUTED" in str(mc.summary(result))
    (study := tmp_path / "study.toml").write_text(result.attrs["study_file"])
    with pytest.raises(mc.InputError, match=r"cannot go on from: auto at delta.*--overwrite"):
        mc.run(study, path, reps=700)
    assert path.read_bytes() == (DATA / path.name).read_bytes()


def test_a_format_1_selection_can_be_shown():
    record = mc.Selection(mc.load(DATA / "selection-format-1.nc"))
    assert record.selected == "new"
    assert "Selected 'new'" in str(record)
    assert (record.found.method, record.p_value) == ("separate", None)
    said = " ".join(str(record).split())
    assert "of version 0.1.0" in said
    assert "rotations" not in said


def test_format_1_gains_the_fields_that_a_new_run_has(tmp_path):
    old = mc.load(DATA / "study-format-1.nc")
    (study := tmp_path / "study.toml").write_text(old.attrs["study_file"])
    new = mc.run(study)
    assert old.attrs["format_version"] == new.attrs["format_version"] == 2
    assert set(old.variables) == set(new.variables)
    for name in ("status", "law", "measure_status", "assumed", "off_target", "independent"):
        np.testing.assert_array_equal(old[name], new[name])
    for name in ("misses", "vacuous", "first_miss", "tightest", "half_width", "measure_sd"):
        before, now = (each.drop_sel(bound="auto")[name] for each in (old, new))
        np.testing.assert_allclose(before, now, rtol=1e-12)
    assert old.phi.attrs == new.phi.attrs


def test_format_1_is_not_extended_unless_it_is_shown_to_be_the_same(tmp_path, monkeypatch):
    path = shutil.copy(DATA / "study-format-1.nc", tmp_path)
    (study := tmp_path / "study.toml").write_text(mc.load(path).attrs["study_file"])
    known = dict(specs.built_in())
    for name, other in [("naive", "ess"), ("auto", "normal")]:
        monkeypatch.setattr(
            specs, "built_in", (known | {name: functools.partial(known[other])}).copy
        )
        with pytest.raises(mc.InputError, match=f"{name} at delta .* has changed since mixcover"):
            mc.run(study, path)
    monkeypatch.setattr(reuse, "MOST_REDONE", 1000)
    with pytest.raises(mc.InputError, match="too large to check"):
        mc.run(study, path)
    assert Path(path).read_bytes() == (DATA / "study-format-1.nc").read_bytes()
