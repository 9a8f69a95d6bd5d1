"""Power, paired differences, and the table of methods by designs."""

import math

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from commands import mixcover
from scipy import stats

import mixcover as mc

N, REPS = 25, 20_000
NORMAL = mc.Values(mc.AR(0))


def narrow(n):
    return 1 / math.sqrt(n)


def z(n, delta):
    return stats.norm.isf(delta / 2) / math.sqrt(n)


@pytest.fixture(scope="module")
def kept():
    return mc.coverage(NORMAL, [z, narrow, "normal"], n=N, reps=REPS, keep=True, exact=False)


def normal_power(critical, shifts):
    moved = np.multiply(shifts, math.sqrt(N))
    return stats.norm.sf(critical - moved) + stats.norm.sf(critical + moved)


def test_power_is_that_of_the_z_and_t_tests_and_adjusting_undoes_a_narrow_width(kept):
    shifts, error = [0, 0.2, -0.5], 4.5 * 0.5 / math.sqrt(REPS)
    found = mc.power(kept, shifts).squeeze()
    critical, moved = stats.t.isf(0.025, N - 1), np.multiply(shifts, math.sqrt(N))
    t_test = stats.nct.sf(critical, N - 1, moved) + stats.nct.cdf(-critical, N - 1, moved)
    wanted = [normal_power(1.959964, shifts), normal_power(1, shifts), t_test]
    np.testing.assert_allclose(found.power, wanted, atol=error)
    assert found.power[:, 0].values == pytest.approx(kept.misses.values.ravel() / REPS)
    assert found.adjusted_power[:, 0].values == pytest.approx(0.05)
    np.testing.assert_allclose(found.adjusted_power, [wanted[0], wanted[0], t_test], atol=2 * error)
    assert abs(found.power[1, 1] - found.adjusted_power[1, 1]) > 10 * error


def test_ties_and_one_side_get_an_exact_size():
    result = mc.coverage(mc.Regime([[1]], [0.5]), "naive", n=10, reps=REPS, keep=True, side="upper")
    found = mc.power(result.squeeze(), [0, 0.2])
    assert found.adjusted_power.dims == ("shift",)
    # The randomised test rejects below 2 heads, and at 2 with the chance that makes up 5%.
    law = stats.binom(10, 0.5)
    wanted = law.cdf(3) + law.pmf(4) * (0.05 - law.cdf(1)) / law.pmf(2)
    assert found.adjusted_power.values == pytest.approx([0.05, wanted], abs=0.035)
    assert found.adjusted_power[0] == pytest.approx(0.05)


def test_a_contrast_has_the_paired_error(kept):
    found = mc.contrast(kept, "z", "narrow").squeeze()
    share = 2 * (stats.norm.sf(1) - 0.025)  # of the paths that only the wider one covers
    assert abs(found.coverage - share) < 4 * found.coverage_se
    assert found.coverage_se == pytest.approx(math.sqrt(share * (1 - share) / REPS), rel=0.03)
    assert (found.half_width, found.reps) == (pytest.approx(0.959964 / 5), REPS)
    assert found.half_width_se < 1e-15
    close = mc.contrast(kept, "normal", "z").squeeze()
    assert abs(close.coverage) < 4 * close.coverage_se < 4 * math.sqrt(2 * 0.05 * 0.95 / REPS)


def test_the_figure_draws_the_power(kept):
    ax = mc.plot_power(kept, [0.3, 0], adjusted=False)
    (line,) = (line for line in ax.lines if line.get_label() == "narrow")
    np.testing.assert_array_equal(line.get_ydata(), mc.power(kept, [0, 0.3]).power[0, 0, 0, 1])
    assert "power" in mc.report(kept).pictures
    plt.close("all")


def test_a_table_holds_the_results_in_every_form(tmp_path):
    def named(n):
        return 0.3

    bounds = [{"name": named, "label": "=a_b & 5%"}, "normal"]
    result = mc.coverage(
        [NORMAL, mc.Values(mc.AR(0.8))],
        bounds,
        n=[20, 40],
        reps=1000,
        keep=True,
        exact=False,
        output=tmp_path / "r.nc",
    )
    table = mc.report(result).table(
        rows="bound", columns=["process", "n"], values=["size", "power"], shifts=0.5
    )
    size = 1 - result.coverage.sel(process="AR(0.8)", n=40, bound="normal").item()
    assert table.frame.loc[("size (miss probability)", "normal"), ("AR(0.8)", 40)] == size
    assert f"*{size:.2f}" in repr(table)
    for name in ("t.csv", "t.md", "t.tex"):
        table.save(tmp_path / name)
    numbers = pd.read_csv(tmp_path / "t.csv")
    assert numbers["AR(0.8), n = 40"][1] == pytest.approx(size, rel=1e-14)
    assert numbers.bound[0] == "'=a_b & 5%"
    assert r"=a\_b \& 5\%" in table.to_latex()
    assert r"\multicolumn{2}{c}{AR(0.8)}" in table.to_latex()
    assert "| **power, shift = 0.5** |" in table.to_markdown()
    options = ["--rows", "bound", "--values", "size", "--values", "power", "--shift", 0.5]
    assert mixcover("report", tmp_path / "r.nc", *options).out.strip() == repr(table)


def test_bad_requests_are_named(kept):
    plain, report = mc.coverage(NORMAL, "normal", n=9, reps=9), mc.report(kept)
    for call, message in [
        (lambda: mc.power(plain, 0.1), "keep=True"),
        (lambda: mc.power(kept, ["a"]), "shifts must be"),
        (lambda: mc.contrast(kept, "z", "normall"), "Did you mean 'normal'"),
        (lambda: report.table(rows="method"), "unknown dimension"),
        (lambda: report.table(rows="n"), "none twice"),
        (lambda: report.table(values="width"), "unknown value"),
        (lambda: report.table(values="power"), "needs the shifts"),
    ]:
        with pytest.raises(mc.InputError, match=message):
            call()


def test_a_calibrated_interval_is_said_to_be_near_nominal_and_signs_are_named(kept):
    said = " ".join(repr(mc.summary(kept)).split())
    cell = kept.sel(bound="z").squeeze()
    off = 100 * max(cell.coverage_high - 0.95, 0.95 - cell.coverage_low).item()
    assert f"z is not refuted. Its coverage is within {math.ceil(100 * off) / 100:g} points" in said
    assert "inconclusive" in repr(mc.summary(mc.coverage(NORMAL, z, n=9, reps=40, exact=False)))
    assert "mc.Values" in repr(mc.summary(mc.coverage(mc.AR(0.5), n=9, reps=9)))
    chosen = mc.Losses(mc.AR(0.5), mc.Above(0))
    assert "mc.Values" not in said + repr(mc.summary(mc.coverage(chosen, n=9, reps=9)))


def test_a_table_says_how_misses_were_counted(kept):
    result = mc.coverage(NORMAL, z, n=N, reps=50, side="upper", looks=[10, 20])
    said = "upper bounds alone; a miss at any look counts, looking at 10 and 20 rows"
    assert said in mc.report(result).table().to_latex()
    assert "alone" not in mc.report(kept).table().to_latex()


def test_a_table_owns_to_a_truth_that_is_contradicted(kept):
    def simulate(n, rng):
        return rng.normal(size=n)

    def extremes(data):
        return data.min(), data.max()

    with pytest.warns(UserWarning, match="declared"):
        result = mc.coverage(mc.Problem(simulate, 5.0, np.mean), extremes, n=N, reps=50)
    assert "contradicts the declared truth of simulate" in mc.report(result).table().to_latex()
    assert "contradicts" not in mc.report(kept).table().to_latex()


def test_a_table_refuses_a_repeated_label(kept):
    with pytest.raises(mc.InputError, match="same shift twice"):
        mc.report(kept).table(values="power", shifts=[0.1, 0.1])
    with pytest.raises(mc.InputError, match="same bound twice"):
        mc.report(kept.assign_coords(bound=["a", "a", "b"])).table()


def test_a_kept_study_with_no_replicates_still_reports(tmp_path):
    mc.coverage(NORMAL, "normal", n=N, reps=0, keep=True, output=tmp_path / "exact.nc")
    assert "0.95000" in str(mc.summary(tmp_path / "exact.nc"))
    assert "0.9500" in str(mc.report(tmp_path / "exact.nc").table())
    with pytest.raises(mc.InputError, match="no replicates"):
        mc.power(tmp_path / "exact.nc", 0.1)


@pytest.mark.parametrize("truth", [1.0, 1.18])
def test_a_refutation_says_when_the_estimate_is_off_the_declared_truth(truth):
    def too_narrow(data):
        return data.mean() - 0.3, data.mean() + 0.3

    problem = mc.Problem(lambda n, rng: rng.normal(1, 1, n), truth=truth, estimate=np.mean)
    result = mc.coverage(problem, [too_narrow], n=25, reps=2000)
    assert result.bias.item() == pytest.approx(1 - truth, abs=4 * 0.2 / 2000**0.5)
    assert result.error_sd.item() == pytest.approx(0.2, abs=4 * 0.2 / 4000**0.5)
    said = " ".join(str(mc.summary(result)).split())
    assert "REFUTED" in said
    assert ("too low on average" in said) == (truth != 1)
