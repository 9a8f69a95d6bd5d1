"""Records that other tools can open."""

import json

import h5py
import numpy as np
import pandas as pd

import mixcover as mc


def strict(text):
    def refuse(word):
        raise ValueError(f"{word} is not JSON")

    return json.loads(text, parse_constant=refuse)


def test_every_variable_has_a_netcdf_type_and_every_attribute_is_json(tmp_path):
    arrays = {
        "half": np.array([0.1, np.nan, 65504], np.float16),
        "long": np.array([1, np.inf], np.longdouble) / 3,
        "one": np.longdouble(1) / 7,
    }
    odd = [np.nan, np.inf, -np.inf, np.float32("nan")]
    losses = pd.DataFrame(np.random.default_rng(0).random((60, 2)), columns=["old", "new"])
    mc.select(losses, "old", provenance={**arrays, "odd": odd}).save(tmp_path / "record.nc")
    with h5py.File(tmp_path / "record.nc") as file:
        assert {v.dtype.itemsize for v in file.values() if v.dtype.kind == "f"} == {4, 8}
    record = mc.load(tmp_path / "record.nc")
    assert all(strict(record.attrs[name]) for name in ("provenance", "selection", "versions"))
    back = mc.Selection(record).provenance
    for name, array in arrays.items():
        np.testing.assert_array_equal(back[name], array, strict=True)
    np.testing.assert_array_equal(back["odd"], odd)
