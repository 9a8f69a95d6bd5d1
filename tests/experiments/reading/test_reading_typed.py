"""Binary files, objects in memory, and the table that comes out."""

import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xarray as xr

from mixcover import InputError, read_table
from mixcover.experiments.reading import table as limits

DATES = pd.date_range("2021-01-04", periods=4, name="date")
FRAME = pd.DataFrame({"Base": [0.1, 1 / 3, np.nan, 1], "hit": [True, False, True, True]}, DATES)
VALUES = FRAME.to_numpy(float)


def save(frame, path):
    {".xlsx": frame.to_excel, ".parquet": frame.to_parquet, ".csv": frame.to_csv}[path.suffix](path)
    return path


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".csv"])
def test_every_format_gives_one_table(tmp_path, suffix):
    table = read_table(save(FRAME[::-1], tmp_path / f"losses{suffix}"))
    assert (table.columns, table.order) == (("Base", "hit"), "reversed")
    np.testing.assert_allclose(table.values, VALUES, rtol=1e-15)
    np.testing.assert_array_equal(table.dates, DATES)


@pytest.mark.parametrize(
    "data",
    [
        FRAME,
        FRAME.reset_index(),
        FRAME.convert_dtypes(),
        FRAME.astype(object),
        FRAME.to_period(),
        FRAME.set_axis(DATES.date),
        FRAME.tz_localize("UTC").tz_convert("Asia/Tokyo"),
        xr.DataArray(VALUES.T, {"model": ["Base", "hit"], "time": DATES.values}),
    ],
)
def test_dated_objects(data):
    table = read_table(data)
    assert table.columns == ("Base", "hit")
    np.testing.assert_array_equal(table.values, VALUES)
    np.testing.assert_array_equal(table.dates, DATES)


@pytest.mark.parametrize(
    "data",
    [
        [3, None, 5],
        np.array([3, np.nan, 5], ">f4"),
        np.ma.array([3, 4, 5], mask=[0, 1, 0]),
        pd.Series([3, None, 5], [7, 8, 9]),
        pd.Series([3, 5], [7, 9]),
        xr.DataArray([3, np.nan, 5]),
    ],
)
def test_undated_series(data):
    table = read_table(data).column()
    assert (table.values.tolist(), table.dates) == ([[3], [5]], None)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "empty"),
        (None, "not a table"),
        ([[1, 2], [3]], "not a table"),
        (np.zeros((2, 2, 2)), r"shape \(2, 2, 2\)"),
        ([1j, 2j], "no column of numbers"),
        ([1, np.inf], "row 1 .* not finite"),
        ([1, "x", 2], "row 1 .*'x' is not a number"),
        (pd.Series([1, 2], [DATES[0], pd.NaT]), "row 1 .* not a date"),
    ],
)
def test_bad_objects(data, message):
    with pytest.raises(InputError, match=message):
        read_table(data)


def test_columns_are_chosen_and_never_guessed():
    table = read_table(FRAME)
    with pytest.raises(InputError, match="2 numeric columns: 'Base', 'hit'"):
        table.column()
    with pytest.raises(InputError, match="Choose from: 'Base', 'hit'"):
        table.column("bass")
    assert len(table.column("HIT").values) == 4
    for part in (table.column("base"), table.complete()):
        assert part.values[:, 0].tolist() == [0.1, 1 / 3, 1]
        np.testing.assert_array_equal(part.dates, DATES[[0, 1, 3]])
        assert part.remarks == ("Skipped 1 of 4 rows for a missing value in 'Base'.",)
    with pytest.raises(InputError, match="no complete row"):
        read_table([[1, np.nan], [np.nan, 1]]).complete()


def test_npy_is_read_but_never_unpickled(tmp_path):
    path = tmp_path / "losses.npy"
    np.save(path, VALUES)
    np.testing.assert_array_equal(read_table(path).values, VALUES)
    np.save(path, VALUES.astype(object))
    with pytest.raises(InputError, match="pickled"):
        read_table(path)


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet"])
def test_a_cut_file_is_refused(tmp_path, suffix):
    path = save(FRAME, tmp_path / f"losses{suffix}")
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match="not a sound"):
        read_table(path)


def test_sheets(tmp_path):
    path, book = tmp_path / "book.xlsx", openpyxl.Workbook()
    book.active["A1"] = "Notes"
    sheet = book.create_sheet("Old")
    sheet["B3"], sheet["B4"], sheet["B5"], sheet["B6"] = "loss", 0.5, "#DIV/0!", 1
    book.save(path)
    table = read_table(path).column()
    assert table.values.tolist() == [[0.5], [1]]
    assert "#DIV/0!" in table.remarks[1]
    book.create_sheet("New")["A1"] = 2
    book.save(path)
    with pytest.raises(InputError, match=r"'Old', 'New'.*'#Old'"):
        read_table(path)
    assert read_table(f"{path}#new").values.tolist() == [[2]]
    with pytest.raises(InputError, match="no sheets named 'x'"):
        read_table(f"{path}#x")


def test_small_files_that_unpack_to_much_are_refused(tmp_path, monkeypatch):
    path, book = tmp_path / "book.xlsx", openpyxl.Workbook()
    book.active["A1"] = book.active["ZZ1000000"] = 1
    book.save(path)
    with pytest.raises(InputError, match="cells"):
        read_table(path)
    monkeypatch.setattr(limits, "MAX_BYTES", 10**6)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", bytes(2 * 10**6))
    with pytest.raises(InputError, match="limit of 1 MB"):
        read_table(path)
