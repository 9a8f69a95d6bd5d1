"""Delimited text, as people save it."""

import io
import re
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mixcover import InputError, Table, read_table
from mixcover.experiments.reading import table as limits

NAN = np.nan


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path)

    return read


def dated(*dates):
    return "date;loss\n" + "".join(f"{date};{row}\n" for row, date in enumerate(dates, 1))


@pytest.mark.parametrize(
    ("text", "name", "values"),
    [
        ("0.5\n0.25", "value", [0.5, 0.25]),
        ("loss\n0,25\n1\n0,5\n", "loss", [0.25, 1, 0.5]),
        ("0,25\n0,5\n", "value", [0.25, 0.5]),
        ("1,05\n2,5\n", "value", [1.05, 2.5]),
        ("hit\nTrue\nFALSE\ntrue\n", "hit", [1, 0, 1]),
        ("loss\nNA\n.\n0.5\n#N/A\n1\n", "loss", [NAN, NAN, 0.5, NAN, 1]),
        ('pnl\n"1,234.5"\n($20)\n\u22123\n', "pnl", [1234.5, -20, -3]),
        ("pnl\n1.234,5\n1 000,25\n", "pnl", [1234.5, 1000.25]),
        ("loss\n12.3%\n0\n7 %\n", "loss", [0.123, 0, 0.07]),
        ("# seed 1\n# loss\n5.0e-01\n2.5e-01\n", "loss", [0.5, 0.25]),
        ("```csv\nloss\n0.5\n0.25\n```\n", "loss", [0.5, 0.25]),
        ("My losses\nloss\n0.5\n0.25\nSource: me\n", "loss", [0.5, 0.25]),
        (",0\n0,0.5\n1,0.25\n", "0", [0.5, 0.25]),
        ("Unnamed: 0,loss\n3,0.5\n7,0.25\n", "loss", [0.5, 0.25]),
        ("who,loss\na,NA\nb,0.5\nc,1\nTotal,1.5\n", "loss", [0.5, 1]),
        ("Price,loss\nTicker,ABC\nDate,\n2021-01-04,0.5\n2021-01-05,1\n", "loss", [0.5, 1]),
        ("Rows,2\nBy,me\ndate,loss\n,-\n2021-01-04,0.5\n2021-01-05,1\n", "loss", [0.5, 1]),
        ("date,loss\n,(%)\n2021-01-04,5\n,\n2021-01-05,1\nTotal,6\nThe end\n", "loss", [5, 1]),
        ("date,loss,note\n2021-01-04,0.5,a;b\n2021-01-05,1,c;d\n", "loss", [0.5, 1]),
        ("2021-01-04  10:00  0.5\n2021-01-04  09:00  1\n", "column 3", [1, 0.5]),
        ("20210105,0.5\n20210104,1\n", "column 2", [1, 0.5]),
    ],
)
def test_one_column(read, text, name, values):
    table = read(text)
    assert table.columns == (name,)
    np.testing.assert_array_equal(table.values[:, 0], values)


@pytest.mark.parametrize(
    ("header", "lead", "names"),
    [
        ("a,b", "", ("a", "b")),
        ("0,1", "", ("0", "1")),
        ("base,0.1", "", ("base", "0.1")),
        ("date,0.1,0.01", "2021-01-0{1},", ("0.1", "0.01")),
        (",0.1,0.01", "{0},", ("0.1", "0.01")),
        ("a,a", "", ("a (column 1)", "a (column 2)")),
        ("Price,Close,Close\nTicker,A,B\nDate,,", "2021-01-0{1},", ("Close A", "Close B")),
    ],
)
def test_names_of_a_matrix(read, header, lead, names):
    rows = [lead.format(row, row + 1) + f"0.{row},1.5" for row in range(3)]
    table = read("\n".join([header, *rows]))
    assert table.columns == names
    assert table.values.tolist() == [[0, 1.5], [0.1, 1.5], [0.2, 1.5]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("date,loss\n", "no numbers"),
        ("loss\n0.5\n\noops\n1\n", "line 4, column 'loss': 'oops' is not a number"),
        ("loss\n0.5\n1\noops\n", "line 4, column 'loss': 'oops'"),
        ("loss\n0.5\n1\n\n0.3x\n", "line 5, column 'loss': '0.3x'"),
        ("loss\n#DIV/0!\n0.5\n1\n", "line 2, column 'loss': '#DIV/0!'"),
        ("loss\nabout 0.5\n0.5\n1\n", "line 2, column 'loss': 'about 0.5'"),
        (",a,b\n0,oops,1\n1,2,3\n2,4,5\n", "line 2, column 'a': 'oops'"),
        ("loss\n1\n-inf\n", "line 3, column 'loss': '-inf' is not finite"),
        ("loss\n1\n1e999\n", "not finite"),
        ("loss\n0.5\n0,5\n0.25\n", "line 3, column 'loss': '0,5' has another decimal mark"),
        ("loss\n1,234\n12\n", "decimals or thousands"),
        ("a;b\n1.234;1\n12;1\n", "decimals or thousands"),
        ("loss\n5%\n7\n", "lacks the %"),
        ("1,5\n2,5\n", "one number or 2 columns"),
        ("0\n0.5\n0.25\n", "a value or the column name"),
        ("date,loss\n2021-01-04,0,5\n2021-01-05,0,25\n", "line 2 has 3 cells"),
        ("a,b\n1,2\n3\n4,5\n6,7\n", "line 3 has 1 cell"),
        ('a,b\n1,x\n2,y\n3,"z\n4,w\n', "line 4 cannot be split"),
        ("loss\n" + "0.5\n" * 12 + "6\n", "line 14, column 'loss': '6' is the sum"),
        ("a,b\nx,1\nSubtotal,1\ny,2\n", "row of totals"),
        (",date,loss\n0,2021-01-04,\n1,2021-01-05,\n", "no column of numbers"),
        (b"\x89HDF\0\0", "Save it as CSV UTF-8"),
        (dated("2021-01-04", "2021-02-30", "2021-03-01"), "line 3, column 'date': '2021-02-30'"),
        (dated("2021-01-04", "", "2021-03-01"), "line 3, column 'date': '' is not a date"),
        (dated("2021-01-04", "2021-01-05", "soon"), "line 4, column 'date': 'soon'"),
        (dated("Montag", "Dienstag"), "'Montag' is not a date"),
        (dated("20210104", "20211301"), "'20211301' is not a date as yyyymmdd"),
        (dated("01/02/2021", "02/01/2021"), "day first or month first"),
        (dated("13/01/2021", "01/14/2021"), "not a date like the others"),
        (dated("31/12/67", "31/12/68", "31/12/69"), "century"),
        (dated("2021-01-04", "2021-01-05", "2021-01-04"), "line 4, column 'date'"),
        (dated("2021-01-04 10:00Z", "2021-01-04 11:00"), "lacks the time zone"),
    ],
)
def test_refusal_names_the_cause(read, text, message):
    with pytest.raises(InputError, match=r"data\.csv: .*" + re.escape(message)):
        read(text)


@pytest.mark.parametrize(
    ("cells", "dates"),
    [
        (["1/1/2021", "2/1/2021", "12/1/2021", "1/1/2022"], "2021-01 2021-02 2021-12 2022-01"),
        (["Sun, 03 Jan 2021", "Mon, 04 Jan 2021"], "2021-01-03 2021-01-04"),
        (["2021Q1", "2021Q4"], "2021-01 2021-10"),
        (["202101", "202102"], "2021-01 2021-02"),
        (["2021", "2022"], "2021 2022"),
        (["44200", "44200.5"], "2021-01-04 2021-01-04T12"),
        (["1609718400000", "1609718460000"], "2021-01-04 2021-01-04T00:01"),
        (["1/13/2021", "1/13/2021 1:05 PM"], "2021-01-13 2021-01-13T13:05"),
        (["May 3, 2021", "June 4, 2021"], "2021-05-03 2021-06-04"),
        (["2021-11-07 01:30-04:00", "2021-11-07 01:15-05:00"], "2021-11-07T05:30 2021-11-07T06:15"),
        (["2021-01-04 10:00:00 UTC", "2021-01-04 11:00:00 UTC"], "2021-01-04T10 2021-01-04T11"),
    ],
)
def test_dates(read, cells, dates):
    table = read(dated(*cells))
    np.testing.assert_array_equal(table.dates, np.array(dates.split(), "M8[us]"))
    assert table.order == "as given"


def test_empty_cells_do_not_turn_separators_into_decimal_commas(read):
    np.testing.assert_array_equal(read("a,b\n1,\n2,\n3,4\n").values, [[1, NAN], [2, NAN], [3, 4]])


def test_order_is_mended_and_reported(read):
    table = read(dated("2021-01-05", "2021-01-04", "2021-01-06"))
    assert (table.values[:, 0].tolist(), table.order) == ([2, 1, 3], "sorted")
    table = read(dated("2021-01-05", "2021-01-05", "2021-01-04"))
    assert table.values[:, 0].tolist() == [3, 2, 1]
    assert "Kept 1 row with the same date" in table.remarks[-1]
    assert table.describe().endswith("dated 2021-01-04 to 2021-01-05, reversed into time order.")


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"loss\r\n0.5\r\n1\r\n")))
    table = read_table("-")
    assert (table.source, table.values.tolist()) == ("standard input", [[0.5], [1]])


def test_paths_and_limits(read, tmp_path, monkeypatch):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(InputError, match="cannot be opened"):
            read_table(path)
    with pytest.raises(InputError, match="down the rows"):
        read("0.5," * 10_001)
    monkeypatch.setattr(limits, "MAX_CELLS", 10)
    with pytest.raises(InputError, match="limit of 10 cells"):
        read("1\n" * 11)
    monkeypatch.setattr(limits, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="MB"):
        read("1\n" * 6)


DAYS = ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%y", "%b %d, %Y", "%d-%b-%y", "%Y%m%d"]


@settings(max_examples=100)
@given(
    cents=st.lists(st.integers(-(10**8), 10**8), min_size=3, max_size=20),
    spelling=st.sampled_from(["{:.2f}", "{:,.2f}", "{:.10e}", "{:+.2f}", "${:,.2f}"]),
    comma=st.booleans(),
    separator=st.sampled_from(",;\t|"),
    day=st.sampled_from(DAYS),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from(["", "\ufeff", "Losses, by day\n\n"]),
    step=st.sampled_from([1, -1]),
    index=st.booleans(),
)
def test_spellings_round_trip(
    read, cents, spelling, comma, separator, day, ending, title, step, index
):
    values = [cent / 100 for cent in cents]
    dates = pd.date_range("2021-01-30", periods=len(values))
    marks = str.maketrans(".,", ",.") if comma else {}
    cells = [spelling.format(value).translate(marks) for value in values]
    frame = pd.DataFrame({"date": dates.strftime(day), "loss": cells})[::step]
    table = read(title + frame.to_csv(sep=separator, lineterminator=ending, index=index))
    assert table.column().values[:, 0].tolist() == values
    np.testing.assert_array_equal(table.dates, dates)


PIECES = [
    *[
        ",",
        ",",
        ";",
        "\t",
        " ",
        "\n",
        "\n",
        "\n",
        "\r",
        '"',
        "%",
        "-",
        ".",
        "#",
        "(",
        ")",
        "$",
        "e",
    ],
    *["0", "1", "0.5", "1,234", "1e308", "date", "loss", "Total", "NA", "true", "inf", "\u0663"],
    *["2021-01-04", "1/2/21", "0000-00", "20210104", "May 2021", " 10:00", "Z", "+99:99", "2021Q1"],
]
MAGIC = st.sampled_from([b"", b"PK\x03\x04", b"PAR1\0", b"\x93NUMPY\x01\0"])


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from(PIECES), max_size=30).map("".join)
    | st.tuples(MAGIC, st.binary()).map(b"".join)
)
def test_any_bytes_give_a_table_or_an_input_error(read, content):
    try:
        table = read(content)
    except InputError:
        return
    assert isinstance(table, Table)
    assert table.values.shape[1] == len(set(table.columns))
    assert table.values.size
    assert not np.isinf(table.values).any()
    assert table.dates is None or (table.dates[1:] >= table.dates[:-1]).all()


HITS = "0\n1\n1\n" * 10
TICKERS = [f"2024-01-0{day},{ticker},0.{day}\n" for ticker in "AB" for day in (1, 2, 3)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("date,ticker,loss\n" + "".join(TICKERS), "labelled by 'ticker'"),
        ("date,ticker,loss\n" + "".join(sorted(TICKERS)), "Add --by ticker"),
        ("2024\n" + HITS, "line 1, column 'value': '2024' is unlike the rows below"),
        ("0.1\t0.5\n" + HITS.replace("\n", "\t1\n"), "'0.1' is unlike the rows below"),
        ("7203\n" + "0.01\n-0.02\n" * 10, "could be a name"),
        ("0.5\t0.25\t1\n", "put each value on its own line"),
    ],
    ids=["stacked", "interleaved", "year", "rates", "code", "one row"],
)
def test_what_would_pass_for_another_series_is_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content).column()


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        (pd.Series([True, False, True]).to_csv(index=False), 3),
        ("1\n" + "0\n" * 30, 31),
        ("7\n" + "2\n3\n" * 15, 31),
        ("date,side,loss\n" + "".join(sorted(TICKERS * 2)), 12),
        ("date,id,loss\n" + "".join(f"2024-01-0{1 + k // 3},t{k},1\n" for k in range(6)), 6),
        ("Größe\n1\n2\n".encode("cp1252"), 2),
    ],
    ids=["pandas' 0", "one loss", "counts", "trades", "ids", "accents"],
)
def test_their_honest_lookalikes_are_read(read, content, rows):
    assert len(read(content).column().values) == rows
