import base64
import csv
import re
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import pytest
from markdown_it import MarkdownIt
from typer.testing import CliRunner

import mixcover as mc
from mixcover.experiments.cli import app
from mixcover.experiments.output import html
from mixcover.experiments.output.document import Code, Heading, Listing, Picture
from mixcover.experiments.output.export import LONG_TABLE, as_latex
from mixcover.experiments.output.printable import Printable
from mixcover.experiments.reports.reproduce import study_file

AWKWARD = r"=1+1 <script>x</script> a|b *c* $d_e$ 5% \f{ & [g](h)"
STUDY = f"""# a comment
title = '{AWKWARD}'
n = [200]
bounds = ["naive", {{ name = "blocking", label = '{AWKWARD}' }}]
reps = 300
exact = false

[[process]]
kind = "ar"
label = '{AWKWARD}'
phi = 0.9
"""


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


class Coin:
    risk, beta_is_exact = 0.5, True

    def sample(self, n, reps, rng):
        return rng.integers(0, 2, (reps, n))

    def beta(self, lags):
        return np.zeros(np.shape(lags))


def broken(n, delta):
    raise ZeroDivisionError("no luck")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    (folder / "study.toml").write_text(STUDY)
    mc.run(folder / "study.toml", folder / "result.nc", workers=1)
    return folder / "result.nc"


def command(*arguments):
    return CliRunner().invoke(app, ["report", *map(str, arguments)], catch_exceptions=False)


def test_a_document_in_the_terminal_and_in_a_notebook():
    drawn = []
    elements = [
        Heading("<b>"), "one\n- two\n- three", Code("x  = 1"), Picture(drawn.append, "seen"),
        Listing(["a", "b"], [["group"], ["1", "<i>"]]),
    ]  # fmt: skip
    document = type("Result", (Printable,), {"document": lambda self: elements})()
    assert "    x  = 1" in repr(document)
    assert "seen" not in repr(document)
    assert not drawn
    page = Page(document._repr_html_())
    assert {"<b>", "two", "x  = 1", "seen", "group", "<i>"} <= set(page.texts)
    assert page.tags.count("li") == 2
    assert not {"html", "b", "i"} & set(page.tags)
    assert len(drawn) == 1


def test_documents_import_nothing_heavy():
    code = "import sys, mixcover.experiments.output.document; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "mixcover.experiments.output.document" in loaded
    assert not {"matplotlib", "jinja2", "numpy"} & set(loaded.split())


def test_the_page_is_self_contained_and_keeps_text_as_text(saved, tmp_path):
    assert command(saved, "-o", tmp_path / "page.html").exit_code == 0
    page = Page((tmp_path / "page.html").read_text(encoding="utf-8"))
    assert not {"script", "link", "iframe"} & set(page.tags)
    assert len(page.links) == page.tags.count("figure") >= 3
    for link in page.links:
        svg = base64.b64decode(link.removeprefix("data:image/svg+xml;base64,"), validate=True)
        assert b"<script" not in svg
    assert AWKWARD in page.texts
    assert STUDY.strip() in page.texts
    assert any(text.startswith("naive is REFUTED") for text in page.texts)
    assert any(f"numpy {np.__version__}" in text for text in page.texts)


@pytest.mark.parametrize(("kind", "start"), [("pdf", b"%PDF"), ("svg", b"<?xml"), ("png", b"\x89")])
def test_figure_files(saved, tmp_path, kind, start):
    assert command(saved, "--figures", tmp_path, "--format", kind).exit_code == 0
    assert {path.stem for path in tmp_path.iterdir()} == {"coverage", "slack", "beta", "blocking"}
    assert all(path.read_bytes().startswith(start) for path in tmp_path.iterdir())


def test_csv_has_full_precision_and_no_formula(saved, tmp_path):
    result = mc.load(saved)
    mc.report(result.assign(slack=-result.slack)).save(tmp_path / "table.csv")
    with (tmp_path / "table.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [row["bound"] for row in rows] == ["naive", f"'{AWKWARD}"]
    assert float(rows[0]["half_width"]) == result.half_width.values.flat[0]
    assert float(rows[0]["slack"]) == -result.slack.values.flat[0]


def test_markdown_renders_to_the_same_text(saved, tmp_path):
    mc.report(saved).save(tmp_path / "table.md")
    page = Page(MarkdownIt().enable("table").render((tmp_path / "table.md").read_text()))
    assert set(page.tags) == {"table", "thead", "tbody", "tr", "th", "td", "strong"}
    assert {AWKWARD, "refuted"} <= set(page.texts)


def test_latex_is_escaped_and_long_tables_break():
    row = [r"[a] 5% $x_1$ & \b{ > --", "1"]
    assert (
        r"{[}a] 5\% \$x\_1\$ \& \textbackslash{}b\{ \textgreater{} -{}- & 1 \\"
        in as_latex(Listing(["a", "b"], [row])).splitlines()
    )
    assert r"\begin{longtable}{lr}" in as_latex(Listing(["a", "b"], [row] * (LONG_TABLE + 1)))


def test_the_result_is_never_written_over(saved, tmp_path):
    before = saved.read_bytes()
    (tmp_path / "link.html").symlink_to(saved)
    for output in (saved, tmp_path / "link.html"):
        with pytest.raises(mc.InputError, match="is an input"):
            command(saved, "-o", output)
    assert saved.read_bytes() == before


def test_refusals(saved, tmp_path):
    report = mc.report(saved)
    with pytest.raises(mc.InputError, match=r"end it in \.html"):
        report.save(tmp_path / "table.xlsx")
    with pytest.raises(mc.InputError, match="no measures"):
        report.save(tmp_path / "table.csv", table="measures")
    with pytest.raises(mc.InputError, match="unknown figure format"):
        report.save_figures(tmp_path, "gif")
    assert not list(tmp_path.iterdir())


def test_a_study_from_python_is_rebuilt_into_a_file_that_gives_the_same_result(tmp_path):
    regime = mc.Regime([[0.9, 0.1], [0.2, 0.8]], loss_rates=[0.3, 0.6])
    first = mc.coverage(
        [mc.Losses(mc.AR([0.5, 0.2]), mc.Above(0.3)), regime],
        ["naive", "ess", {"name": "blocking", "block_length": 5}],
        n=50, reps=100, seed=7, exact=False, measures="tau-geyer",
        assume=[{}, {"tau": 2, "beta": "exp:1"}],
    )  # fmt: skip
    mc.report(first).save(tmp_path / "study.toml")
    assert mc.run(tmp_path / "study.toml").equals(first)


def test_the_study_file_carries_what_the_run_replaced(saved, tmp_path):
    first = mc.run(saved.with_name("study.toml"), reps=40, seed=3)
    (tmp_path / "again.toml").write_text(study_file(first))
    assert mc.run(tmp_path / "again.toml").equals(first)


def test_own_code_and_failed_cells():
    with pytest.warns(mc.StudyWarning):
        result = mc.coverage(Coin(), ["naive", "ess", broken], n=[20, 40], reps=50)
    report = mc.report(result)
    assert set(report.pictures) <= {"coverage", "slack"}
    text = " ".join(Page(report._repr_html_()).texts)
    for said in ("broken failed in every cell", "no luck", "ess is not applicable to any"):
        assert said in text
    assert 'kind = "your_code.py:Coin"' in text


def test_a_result_with_nothing_to_draw_still_has_a_page():
    report = mc.report(mc.coverage(Coin(), "naive", n=20, reps=0))
    assert not report.pictures
    assert "inconclusive" in report._repr_html_()


def test_only_the_short_form_and_a_notebook_cut_a_long_table(tmp_path, monkeypatch):
    processes = [mc.Refresh(r) for r in [*np.linspace(0, 0.1, 20), 0.99]]
    result = mc.coverage(processes, "naive", n=50, reps=100, exact=False)
    summary, labels = mc.summary(result), result.process.values
    *_, worst = (line for line in str(summary).splitlines() if line.startswith("naive  "))
    assert labels[-1] in worst
    assert sum(label in str(summary) for label in labels) < 5
    summary.save_html(tmp_path / "page.html")
    mc.report(result).save(tmp_path / "table.md")
    for whole in summary.full_text(), *(path.read_text() for path in tmp_path.iterdir()):
        assert len(re.findall("naive", whole)) >= 21
    monkeypatch.setattr(html, "NOTEBOOK_ROWS", 10)
    assert Page(summary._repr_html_()).tags.count("tr") == 1 + 10


def test_a_selection_is_said_to_be_one(saved):
    assert "shows a selection" in mc.report(mc.load(saved).sel(bound="naive", n=200)).full_text()
    assert "shows a selection" not in mc.report(saved).full_text()
