"""A printed number lies on the same side of a threshold as the number itself."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure

import mixcover as mc
from mixcover.experiments.output.document import Picture, clear_of, digits
from mixcover.experiments.reports.tables import results_table

NUMBERS = st.floats(-1e100, 1e100)
SPELLINGS = st.sampled_from([digits, "{:z,.2f}".format, "{:.1e}".format, "{:.3g}".format])


def side(number, mark):
    return np.sign(float(str(number).replace(",", "")) - mark)


@settings(max_examples=400)
@given(NUMBERS, st.floats(-1, 1), st.integers(0, 17), st.lists(NUMBERS, max_size=2), SPELLINGS)
def test_a_number_never_seems_to_reach_or_cross_a_mark(mark, offset, closeness, others, spell):
    value, marks = mark + offset * 10.0**-closeness * (abs(mark) or 1), [mark, *others]
    text = clear_of(marks, value, spell(value))
    assert [side(text, each) for each in marks] == [side(value, each) for each in marks]
    if all(side(spell(value), each) == side(value, each) for each in marks):
        assert text == spell(value)
    else:
        shown = Decimal(text.replace(",", ""))
        assert 2 * abs(shown - Decimal(repr(value))) <= Decimal(10) ** shown.as_tuple().exponent


@pytest.mark.parametrize(
    ("mark", "value", "usual", "text"),
    [
        (0.5, 0.500031, "0.5000", "0.50003"),
        (0, -0.00004, "0.000", "-0.00004"),
        (0.05, 0.04996, "0.050", "0.04996"),
        (0.05, 0.05, "0.050", "0.050"),
        (1000, 1000.04, "1,000", "1,000.04"),
        (0, math.inf, "inf", "inf"),
    ],
)
def test_it_adds_the_fewest_digits(mark, value, usual, text):
    assert clear_of([mark], value, usual) == text


def test_limits_stay_rounded_outward():
    assert clear_of([0.95], 0.95018, "0.950", ROUND_FLOOR) == "0.9501"
    assert clear_of([0.95], 0.94982, "0.950", ROUND_CEILING) == "0.9499"


@pytest.mark.parametrize("command", [mc.calibrate, mc.monitor])
def test_an_interval_that_just_leaves_out_the_value_shows_it(command):
    values = np.random.default_rng(0).normal(5, 1, 400)
    first = command(values)
    low = first.recommended.low if command is mc.calibrate else first.low
    for against in (low - 1e-7, low + 1e-7):
        words = str(command(values, against=against)).split()
        assert side(words[words.index("to") - 1], against) == side(low, against)
        if command is mc.calibrate:
            p_value = words[words.index("(p") + 2].rstrip(",")
            assert (float(p_value) <= 0.05) == (against < low)


def test_a_coverage_limit_just_under_nominal_shows_it():
    result = mc.coverage(mc.AR(0.5), "naive", n=50, delta=0.07, reps=100, exact=False)
    result["coverage_high"][:] = 0.92996
    assert any(cell.endswith("-0.92996") for cell in results_table(result).rows[-1])


def number(text):
    return float(text.rstrip(".,:").replace(",", ""))


@pytest.mark.parametrize(("level", "scale"), [(1e5, 1), (5, 1e-4), (-3e9, 20), (0, 1)])
def test_select_tells_losses_apart_however_large_their_common_level(level, scale):
    table = level + scale * (np.random.default_rng(0).normal(size=(400, 2)) + np.array([0, 0.3]))
    found = mc.select({"new": table[:, 0], "old": table[:, 1]}, "old")
    words = str(found).split()
    at = words.index("against")
    new, old = number(words[at - 1]), number(words[at + 1])
    assert old - new == pytest.approx(np.diff(table).mean(), rel=0.05)
    row = next(line for line in found.full_text().splitlines() if line.startswith("new ")).split()
    assert number(row[2]) < new < number(row[4])


@pytest.mark.parametrize("command", [mc.calibrate, mc.monitor])
def test_the_value_asked_about_keeps_its_digits_in_words_and_figures(command):
    values, against = np.random.default_rng(0).normal(1e6, 1e-3, 400), 1_000_000.00000123
    result = command(values, against=against)
    assert "1,000,000.00000123" in str(result)
    picture = next(each for each in result.document() if isinstance(each, Picture))
    picture.draw(ax := Figure().subplots())
    ax.figure.draw_without_rendering()
    assert "against 1,000,000.00000123" in [line.get_label() for line in ax.lines]
    assert [float(each.get_text()) for each in ax.get_yticklabels()] == pytest.approx(
        ax.get_yticks(), abs=1e-7
    )


def test_a_limit_on_the_other_side_of_the_estimate_gets_no_p_value_in_words():
    values = np.random.default_rng(0).normal(5, 1, 400)
    wrong, right = (
        mc.calibrate(values, side="upper", against=values.mean() + d) for d in (-0.01, 0.01)
    )
    assert ("one-sided" in str(wrong), "one-sided" in str(right)) == (False, True)
    assert "the estimate is not below it" in str(wrong)
