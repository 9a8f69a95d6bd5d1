import math

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy.stats import binom

import mixcover as mc
from mixcover.experiments.output import style
from mixcover.experiments.reports.figures.panels import MOST_PANELS

PHIS = [0.9, 0.0, 0.5]


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def result():
    processes = [mc.AR(phi) for phi in PHIS]
    return mc.coverage(
        processes, n=[400, 100], delta=[0.05, 0.01], reps=200, exact=False, workers=1,
        measures=["tau-geyer", "tau-cosine", "beta-histogram"],
    )  # fmt: skip


def line(ax, label):
    (found,) = (each for each in ax.lines if each.get_label() == label)
    return found.get_xydata()


def texts(ax):
    return " ".join(text.get_text() for text in ax.figure.findobj(plt.Text))


def test_coverage_is_drawn_in_order_with_its_band_and_the_nominal_line(result):
    one = result.sel(n=400, delta=0.01)
    ax = plt.subplots(1, 2)[1][1]
    assert mc.plot_coverage(one, ax=ax) is ax
    naive = one.sel(bound="naive").sortby("phi")
    assert line(ax, "naive") == pytest.approx(np.c_[[0, 0.5, 0.9], naive.coverage])
    assert line(ax, "_level")[:, 1] == pytest.approx(0.99)
    band = set(ax.collections[0].get_paths()[0].vertices[:, 1])
    assert band == {*naive.coverage_low.values, *naive.coverage_high.values}
    assert line(ax, "_vacuous")[:, 0].tolist() == [0.9]


@pytest.mark.parametrize("against", ["n", "tau", "process", "bound"])
def test_each_panel_holds_the_cell_that_its_title_names(result, against):
    chosen = result.sel(delta=0.05).assign(coverage=result.half_width.sel(delta=0.05))
    chosen = chosen.sel(bound=["ess"])
    seen = []
    for ax in mc.plot_coverage(chosen, against).figure.axes:
        title, part = ax.get_title("left"), chosen
        part = part.sel(n=[n for n in (100, 400) if against == "n" or f"n = {n}" in title])
        if against in ("n", "bound"):
            part = part.sel(process=[p for p in part.process.values if p in title])
        drawn = line(ax, "coverage" if against == "bound" else "ess")
        values = drawn[:, 0 if against in ("process", "bound") else 1]
        assert sorted(values) == sorted(part.half_width.values.ravel())
        seen += list(values)
    assert len(seen) == 6


def test_lines_join_only_processes_that_differ_in_one_parameter():
    processes = [mc.Losses(mc.AR(p), mc.Above(c)) for p in (0.2, 0.5, 0.8) for c in (0, 1)]
    found = mc.coverage([*processes, mc.Overlap(3)], "naive", n=20, reps=10, exact=False)
    panels = mc.plot_coverage(found, "tau").figure.axes
    assert [(ax.get_title("left"), len(line(ax, "naive"))) for ax in panels] == [
        ("AR(phi), X > 0", 3),
        ("AR(phi), X > 1", 3),
        ("Overlap(3), X > 0", 1),
    ]


def test_no_miss_seen_is_an_upper_limit_and_not_a_point_on_the_line(result):
    one = result.isel(process=2).sel(n=400, bound=["blocking"])
    assert not one.misses.any()
    ax = mc.plot_miss(one)
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")
    assert np.isnan(line(ax, "blocking")[:, 1]).all()
    assert line(ax, "_at most")[:, 1] == pytest.approx(1 - 0.025 ** (1 / 200))


def test_without_replicates_the_exact_law_is_drawn():
    found = mc.coverage(mc.AR(0.0), "naive", n=100, delta=[0.01, 0.1], reps=0)
    widths = np.sqrt(np.log(2 / found.delta.values) / 200)
    miss = 2 * binom.sf(np.floor(50 + 100 * widths), 100, 0.5)
    assert line(mc.plot_miss(found), "naive")[:, 1] == pytest.approx(miss)
    assert line(mc.plot_coverage(found, "delta"), "naive")[:, 1] == pytest.approx(1 - miss)


def test_slack_is_drawn_against_n(result):
    one = result.isel(process=0, delta=0)
    expected = np.c_[[100, 400], one.slack.sel(bound="ess", n=[100, 400])]
    assert line(mc.plot_slack(one), "ess") == pytest.approx(expected)


def test_measures_of_one_truth_share_a_panel_with_it(result):
    one = result.sel(n=400).sortby("phi")
    tau, beta = mc.plot_measures(one).figure.axes
    assert line(tau, "_level")[:, 1] == pytest.approx(one.tau.values)
    assert line(tau, "tau-cosine")[:, 1] == pytest.approx(one.measure_mean.values[:, 1])
    assert line(beta, "_level")[:, 1] == pytest.approx([mc.AR(p).beta(1) for p in sorted(PHIS)])


def test_beta_of_a_result_is_that_of_its_process():
    found = mc.coverage(mc.Refresh(0.9), "naive", n=20, reps=1, exact=False)
    lags, beta = mc.plot_beta(found, longest=100).lines[0].get_xydata().T
    assert (lags[0], lags[-1]) == (1, 100)
    assert beta == pytest.approx(0.9**lags)


def test_blocking_shades_exactly_the_vacuous_lengths():
    ax = mc.plot_blocking("exp:0.35", n=2000)

    def width(a):
        mu = 2000 // (2 * a)
        budget = 0.05 - 2 * (mu - 1) * math.exp(-0.35 * a)
        return math.sqrt(math.log(2 / budget) / (2 * mu)) if budget > 0 else math.inf

    assert line(ax, "best length")[0] == pytest.approx([25, min(map(width, range(1, 1001)))])
    zones = [(zone.get_x(), zone.get_x() + zone.get_width()) for zone in ax.patches]
    for length, drawn in line(ax, "blocking"):
        vacuous = width(length) >= 1
        assert any(start < length < stop for start, stop in zones) == vacuous
        assert vacuous or drawn == pytest.approx(width(length))


def test_a_large_grid_keeps_its_worst_process_and_says_what_it_left_out():
    processes = [mc.Refresh(r) for r in [0.0, 0.999, *np.linspace(0.01, 0.3, 98)]]
    found = mc.coverage(processes, "naive", n=[30, 60], reps=20, exact=False, workers=1)
    ax = mc.plot_coverage(found, "n")
    assert len(ax.figure.axes) == MOST_PANELS
    assert "Refresh(0.999)" in texts(ax)
    assert f"Shown: {MOST_PANELS} of 100 processes" in texts(ax)


def test_series_differ_in_grey():
    styles = [style.series(index) for index in range(style.MOST_SERIES)]
    assert len({each["marker"] for each in styles}) == style.MOST_SERIES


def test_labels_are_never_mathematics():
    bounds = [{"name": "naive", "label": r"_$\nonsense{$"}, "ess"]
    found = mc.coverage(mc.AR(0.5), bounds, n=[20, 40], reps=5, exact=False)
    svg = style.rendered(lambda ax: mc.plot_coverage(found, ax=ax), "svg")
    assert r"_$\nonsense{$" in svg.decode()
    assert not plt.get_fignums()


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda r: mc.plot_coverage(r, "ph"), "Did you mean 'phi'"),
        (lambda r: mc.plot_coverage(r, ax=plt.subplots(2)[1][0]), "has 4 panels"),
        (lambda r: mc.plot_coverage(r[["coverage"]]), "has lost"),
        (lambda r: mc.plot_coverage(r.isel(n=[])), "empty"),
        (lambda r: mc.plot_coverage(r.where(r.phi > 0)), "no longer a full grid"),
        (lambda r: mc.plot_slack(r.assign(slack=r.slack * np.nan)), "no slack"),
        (lambda r: mc.plot_measures(r, measures="tau"), "unknown measure"),
        (lambda r: mc.plot_measures(r.drop_dims("measure")), "no measures"),
        (lambda r: mc.plot_blocking(mc.AR(0.5)), "give n"),
        (lambda r: mc.plot_beta([]), "no built-in process"),
    ],
)
def test_refusals(result, draw, message):
    with pytest.raises(mc.InputError, match=message):
        draw(result)
