"""Files as other programs write them: encoded, packed, commented, or with more than the table."""

import bz2
import gzip
import io
import json
import lzma
import zipfile

import numpy as np
import pytest

from mixcover import InputError, read_table
from mixcover.experiments.reading import table as limits

VALUES = np.random.default_rng(0).normal(size=60).round(4)
LINES = [f"{value}\n" for value in VALUES]
COLUMN = "".join(LINES)


def rows(pattern):
    return "".join(pattern.format(v=value, at=at) + "\n" for at, value in enumerate(VALUES, 1))


def zipped(data, names=("data/loss.csv",)):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in ("data/", "__MACOSX/data/._loss.csv", *names):
            archive.writestr(name, data if name in names else b"")
    return packed.getvalue()


PACKERS = [gzip.compress, bz2.compress, lzma.compress, zipped]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "data").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / "data", **options)

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(read, encoding):
    table = read("Modèle é;Modèle è\r\n£1,50;2,25 €\r\n".encode(encoding))
    assert (table.columns, table.values.tolist()) == (("Modèle é", "Modèle è"), [[1.5, 2.25]])


@pytest.mark.parametrize("pack", PACKERS)
def test_packed_files_are_read_within_the_limit(read, pack, monkeypatch):
    np.testing.assert_array_equal(read(packed := pack(COLUMN.encode())).values[:, 0], VALUES)
    with pytest.raises(InputError, match="not a sound"):
        read(packed[:-30])
    monkeypatch.setattr(limits, "MAX_BYTES", 10**6)
    with pytest.raises(InputError, match="limit of 1 MB"):
        read(pack(b"1\n" * 10**6))


def test_an_archive_of_several_files_is_refused(read):
    with pytest.raises(InputError, match="archive of 2 files"):
        read(zipped(COLUMN, ("a.csv", "b.csv")))


EXPORTS = {
    "comments": '# a 5" model\n# n = 60\nx,y\n# 0.5, 0.7\n' + rows("{v},1\n#") + "# Took 2 s\n",
    "savetxt": "# seed 1\n# x y\n" + rows("{v} 1"),
    "comment above a header": "# made, here\nx,y\n" + rows("{v},1"),
    "footer": "x,y\n" + rows("{v},1") + "Finished in 12.5 s\n",
    "footer with spaces": "step x\n" + rows("{at} {v}") + "Elapsed 12.5 seconds\n",
    "second table": "x,y\n" + rows("{v},1") + "\nYearly\nx,y\n9,9\n8,8\n",
    "second header": "x,y\n" + rows("{v},1") + "\nu,v\n9,9\n8,8\n",
    "R": '"x" "y"\n' + rows('"{at}" {v} 1'),
    "R with names": '"x"\t"y"\n' + rows('"r{at}"\t{v}\t1'),
    "row numbers": "#,x\n" + rows("{at},{v}"),
    "JSON lines": rows('{{"x": {v}, "step": {at}, "lr": NaN}}'),
    "commented JSON lines": "# run 3\n\n// seed 1\n" + rows('{{"x": {v}}}\n# saved'),
    "JSON": json.dumps([{"x": value} for value in VALUES], indent=2),
}


@pytest.mark.parametrize("content", EXPORTS.values(), ids=EXPORTS)
def test_exports(read, content):
    np.testing.assert_array_equal(read(content).column("x").values[:, 0], VALUES)


def test_xvg(read):
    table = read('# made by gmx\n@ title "E"\n@TYPE xy\n' + rows("  {at}.000  {v}")).column()
    np.testing.assert_array_equal(table.values[:, 0], VALUES)
    assert "Skipped 3 lines of comment." in table.remarks


def test_a_comma_and_a_space_separate_columns(read):
    assert read("old, new\n0, 1\n1, 1\n0, 0\n").columns == ("old", "new")


def test_a_declared_code_is_missing_and_another_is_named(read):
    table = read(f"Gaps are -99.99 or -999.\nx\n-99.99\n{COLUMN}-999\n").column()
    np.testing.assert_array_equal(table.values[:, 0], VALUES)
    assert table.dropped == 2
    for code in ("-99.99", "-999", "9999"):
        with pytest.raises(InputError, match=f"line 3, column 'x': '{code}' seems to stand for no"):
            read(f"Years 1990-99.99\nx\n{code}\n{COLUMN}")
    assert read("x\n-99\n" + rows("{at}e0") + "-80\n").values[0] == -99


def test_a_first_line_taken_as_data_is_said_and_can_be_overridden(read):
    content = "0.01,0.1\n" + rows("{v},0.5")
    assert "Took line 1 as data" in read(content).remarks[0]
    assert read(content, header=False).remarks == ()
    table = read(content, header=True)
    assert (table.columns, len(table.values)) == (("0.01", "0.1"), 60)
    for first in ("0\n", "2024\n"):
        with pytest.raises(InputError, match="--header or --no-header"):
            read(first + COLUMN)
        assert [len(read(first + COLUMN, header=h).values) for h in (True, False)] == [60, 61]
    with pytest.raises(InputError, match="'x' is not a number"):
        read("x\n" + COLUMN, header=False)
    with pytest.raises(InputError, match="no rows below its header"):
        read("1\n", header=True)


def test_a_total_of_signed_values_is_named(read):
    with pytest.raises(InputError, match=r"line 62, .* is the sum of the rows above"):
        read(f"x\n{COLUMN}{VALUES.sum():.4f}\n")
    assert len(read("x\n" + "1\n-1\n" * 20 + "1\n1\n").values) == 42
