"""Files saved by each released version open whole. Never rewrite those in tests/data."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import mixcover as mc

DATA = Path(__file__).parent.parent / "data"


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
    np.testing.assert_array_equal(
        mc.run(study, path, reps=700).misses, mc.run(study, reps=700).misses
    )


def test_a_format_1_selection_can_be_shown():
    record = mc.Selection(mc.load(DATA / "selection-format-1.nc"))
    assert record.selected == "new"
    assert "Selected 'new'" in str(record)
