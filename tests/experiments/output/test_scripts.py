"""Labels in any script, in each kind of figure and table."""

import io
import shutil
import subprocess

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import mixcover as mc
from mixcover.experiments.output.document import Listing
from mixcover.experiments.output.export import as_latex
from mixcover.experiments.output.style import rendered

pytestmark = pytest.mark.filterwarnings("error")

LABELS = ["模型", "نموذج", "मॉडल", "🚀 👩‍🔬", "β₁", "$a_ $"]
EVERY = " ".join(LABELS)


@pytest.fixture(scope="module")
def table():
    values = np.random.default_rng(0).random((200, 2)) * [0.5, 1]
    return pd.DataFrame(values, columns=[EVERY, "基线"])


@pytest.mark.parametrize("kind", ["png", "pdf", "svg"])
def test_saved_figures(table, kind):
    for result in (mc.select(table, "基线"), mc.monitor(table[EVERY])):
        content = rendered(result.plot, kind)
        assert kind != "svg" or all(label.encode() in content for label in LABELS)


def test_a_figure_that_the_user_draws_later_spells_out_what_its_font_lacks(table):
    ax = mc.select(table, "基线").plot()
    ax.figure.savefig(io.BytesIO(), format="png")
    plt.close(ax.figure)
    names = [text.get_text() for text in ax.get_legend().get_texts()]
    assert "MoXing" in names[0]
    assert "β₁" in names[0]
    assert names[1] == "JiXian (baseline)"


def test_the_figures_of_a_study_and_a_calibration(table, tmp_path):
    def bound(n, delta):
        return 0.2

    bound.__name__ = EVERY
    result = mc.coverage([mc.AR(0.5), mc.Overlap(2)], [bound, "naive"], n=50, reps=50, exact=False)
    assert mc.report(result).save_figures(tmp_path, "png")
    mc.calibrate(table[EVERY], bounds=[bound]).save_html(tmp_path / "page.html")
    assert EVERY in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_greek_in_latex(tmp_path):
    source = as_latex(Listing(["process", "δ"], [["φ ≥ 0.9, β₁ = Δ/σ² é", "1"]]))
    assert r"\ensuremath{\beta}\textsubscript{1}" in source
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "t.tex").write_text(f"{start}\n{source}\\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "t.tex"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0
