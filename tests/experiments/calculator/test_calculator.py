import json
import math

import numpy as np
import pytest
from commands import mixcover

import mixcover as mc


def bounds(*arguments):
    return json.loads(mixcover("bound", *arguments, "--json").out)["bounds"]


def test_a_hit_rate_on_windows():
    found = bounds("--n", 1250, "--window", 5, "--mean", 0.54)
    assert found["naive"]["half_width"] == pytest.approx(0.038413, abs=5e-7)
    assert found["ess"]["half_width"] == pytest.approx(0.085894, abs=5e-7)
    assert found["window"]["low"] < 0.5 < found["naive"]["low"]


@pytest.mark.parametrize(("length", "width"), [(None, 0.222846), (10, None), (50, 0.303682)])
def test_an_error_rate_under_mixing(length, width):
    found = bounds("--n", "2e3", "--beta", "exp:0.35", *["--block-length", length] * bool(length))
    assert found["blocking"]["half_width"] == pytest.approx(width, abs=5e-7)
    assert found["blocking"]["block_length"] == (length or 25)
    assert found["best"]["half_width"] == pytest.approx(0.087376, abs=5e-7)
    assert not {"ess", "window", "spectral", "martingale"} & found.keys()


def test_the_trade_off_is_shown():
    lines = [
        line.split()
        for line in mixcover("bound", "--n", 2000, "--beta", "exp:0.35", "--all").out.splitlines()
    ]
    assert ["10", "100", "5.98", "none", "vacuous"] in lines
    assert ["25", "40", "0.0124", "0.0376", "0.22285", "<-", "used"] in lines


def test_candidates_and_the_gap():
    naive = bounds("--n", 1000, "--candidates", 10)["naive"]
    assert (naive["half_width"], naive["excess_risk"]) == pytest.approx(
        (0.054733, 0.109467), abs=5e-7
    )
    found = mc.calculate(2000, beta="exp:0.35", candidates=10, gap=19, block_length=25).bounds
    left = 0.05 - math.exp(-0.35 * 20) - 78 * math.exp(-0.35 * 25)
    assert found["blocking"].half_width == pytest.approx(math.sqrt(math.log(20 / left) / 80))
    spent = mc.calculate(2000, beta="exp:0.35", gap=0).bounds
    assert spent["blocking"].half_width is None
    assert spent.keys() == found.keys()


def test_an_interval_allows_for_the_rows_that_a_bound_leaves_out():
    found = mc.calculate(1040, beta="exp:0.35", block_length=25, mean=0.5).bounds
    width = found["blocking"].half_width
    assert (found["blocking"].low, found["blocking"].high) == pytest.approx(
        (0.48 - width, 0.52 + width)
    )
    assert found["thinned"].low is None


@pytest.mark.parametrize("facts", [{"beta": "exp:0.35"}, {"beta": "poly:3,2"}, {"window": 7}])
def test_the_rows_needed_suffice_and_one_fewer_does_not(facts):
    needed = mc.rows_needed(0.1, **facts).rows
    assert needed["naive"] == math.ceil(math.log(40) / 0.02)
    for name, n in needed.items():
        widths = [mc.calculate(size, **facts).bounds[name].half_width for size in (n, n - 1)]
        assert widths[0] <= 0.1 < (widths[1] or 1)


def test_no_number_of_rows_may_be_enough():
    assert bounds("--half-width", 0.1, "--beta", "poly:0.01")["blocking"]["rows_needed"] is None


def test_a_theorem_fed_an_estimate_is_a_heuristic():
    found = bounds("--n", 2000, "--window", 5, "--estimated", "window")
    assert {name for name, bound in found.items() if bound["standing"] == "theorem"} == {"naive"}


@pytest.mark.parametrize(
    "beta",
    [
        lambda a: np.min([0.95**a, a**-1.0]),
        lambda a: min(0.95**a, 1 / a),
        lambda a: np.minimum(0.95**a, a**9 / a**10),
        lambda a: np.minimum(0.95 ** np.arange(1, 2001), 1 / np.arange(1, 2001))[a - 1],
    ],
)
def test_beta_gives_one_answer_however_it_is_written(beta):
    plain = mc.calculate(2000, beta=lambda a: np.minimum(0.95**a, 1 / a)).bounds
    for name, answer in mc.calculate(2000, beta=beta).bounds.items():
        assert answer.half_width == pytest.approx(plain[name].half_width)


def test_a_users_bound(tmp_path):
    (tmp_path / "mine.py").write_text("def mine(n, tau): return tau / n")
    assert (
        bounds("--n", 50, "--tau", 5, "--bound", f"{tmp_path}/mine.py:mine")["mine"]["half_width"]
        == 0.1
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "give either --n"),
        ("--n 0", "n must be between 1"),
        ("--n 1,000", "not a whole number"),
        ("--n 9 --delta 5", "delta must be strictly between 0 and 1"),
        ("--n 9 --delta nan", "finite"),
        ("--n 9 --beta 0.3", "Write exp:0.35"),
        ("--n 9 --beta exp:-1", "rate of beta"),
        ("--n 9 --mean 54", "mean must be between 0 and 1"),
        ("--n 9 --beta exp:1 --block-length 0", "at least 1"),
        ("--n 9 --beta exp:1 --block-length 5", "above n/2"),
        ("--n 9 --block-length 2", "needs beta"),
        ("--n 9 --estimated bta", "Did you mean 'beta'"),
        ("--n 9 --gap 3 --tau 2", "needs beta"),
    ],
)
def test_bad_input(arguments, message):
    finished = mixcover("bound", *arguments.split())
    assert (finished.code, finished.out) == (2, "")
    assert message in finished.err


@pytest.mark.parametrize(("dimension", "n"), [(1, 1000), (30, 10**4), (800, 1000), (3000, 10**9)])
def test_a_vc_dimension_allows_sauers_count_of_patterns(dimension, n):
    term = patterns = 1
    for k in range(dimension):
        patterns += (term := term * (n - k) // (k + 1))
    found = mc.calculate(n, vc_dimension=dimension).facts.growth(n)
    assert math.log(found) == pytest.approx(math.log(patterns), rel=1e-13)
