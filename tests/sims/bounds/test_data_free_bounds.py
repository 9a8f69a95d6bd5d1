"""The formulas of the bounds that look at no more of the data than one mean."""

import math
import pickle
from decimal import Decimal, localcontext

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

import mixcover as mc
from mixcover.sims.bounds.blocking import trade_off
from mixcover.sims.bounds.catalogue import built_in
from mixcover.sims.bounds.facts import Decay, Facts
from mixcover.sims.bounds.failure import NotApplicableError
from mixcover.sims.bounds.kl import kl_limits
from mixcover.sims.bounds.protocol import Bound

WIDTHS = [
    "naive",
    "ess",
    "blocking",
    "thinned",
    "moment",
    "window",
    "spectral",
    "martingale",
    "best",
]
SHARPENED = ["naive", "blocking", "thinned", "window", "spectral"]
WORKED = "exp:0.35"
ROUNDED_UP = {"moment": 1e-12, "best": 1e-4}

rows = st.integers(1, 5000) | st.integers(1, 10**12)
deltas = st.floats(1e-12, 0.9)
decays = st.builds(Decay, st.sampled_from(["exp", "poly"]), st.floats(0.01, 5), st.floats(0.01, 9))
betas = decays | st.builds(
    lambda lag, floor: lambda a: np.where(a < lag, 1.0, floor),
    st.integers(1, 300),
    st.sampled_from([0, 1e-5, 1e-3]),
)


def rule(name, n, delta=0.05, block_length=None, **facts):
    options = {} if block_length is None else {"block_length": block_length}
    return Bound(built_in()[name], options).rule(Facts(n, delta, **facts))


def width(name, n, delta=0.05, **facts):
    return rule(name, n, delta, **facts).half_width


def everything(beta):
    return {"beta": beta, "tau": 4, "window": 7, "spectral": 0.8, "horizon": 3}


def thresholds(k):
    return k + 1


@pytest.mark.parametrize(
    ("name", "n", "facts", "expected"),
    [
        ("naive", 1250, {}, 0.038413),
        ("ess", 1250, {"tau": 5}, 0.085894),
        ("window", 1250, {"window": 5}, 0.085894),
        ("martingale", 1250, {"horizon": 5}, 0.085894),
        ("spectral", 1250, {"spectral": 2 / 3}, 0.085894),
        ("naive", 2000, {}, 0.030368),
        ("naive", 1000, {"candidates": 10}, 0.054733),
        ("blocking", 2000, {"beta": WORKED}, 0.222846),
        ("blocking", 2000, {"beta": WORKED, "block_length": 10}, math.inf),
        ("blocking", 2000, {"beta": WORKED, "block_length": 25}, 0.222846),
        ("blocking", 2000, {"beta": WORKED, "block_length": 50}, 0.303682),
        ("blocking", 2000, {"beta": lambda a: 0.5 * 0.9**a}, 0.364982),
        ("blocking", 2000, {"beta": lambda a: 0.5 * 0.9**a, "block_length": 100}, 0.429748),
        ("thinned", 2000, {"beta": WORKED}, 0.157286),
        ("moment", 2000, {"beta": WORKED}, 0.087376),
        ("best", 2000, {"beta": WORKED}, 0.087376),
        ("best", 2000, {"beta": mc.Refresh(math.exp(-0.35)).beta}, 0.087376),
    ],
)
def test_half_widths_match_the_reference_values(name, n, facts, expected):
    assert width(name, n, **facts) == pytest.approx(expected, abs=5.1e-7)


def test_worked_example_shows_its_trade_off():
    table = trade_off(2000, 0.05, Decay.parse(WORKED), [10, 25])
    assert table.blocks.tolist() == [100, 40]
    np.testing.assert_allclose(table.surcharge, [5.98, 0.0124], rtol=4e-3)
    blocking, thinned = (rule(name, 2000, beta=WORKED) for name in ("blocking", "thinned"))
    assert (blocking.details["block_length"], blocking.rows) == (25, range(2000))
    assert (thinned.details["block_length"], list(thinned.rows)) == (24, list(range(0, 2000, 24)))
    assert rule("blocking", 2000, beta=lambda a: 0.5 * 0.9**a).details["block_length"] == 62


@pytest.mark.parametrize("name", WIDTHS)
@given(rows, deltas, st.floats(0.01, 1), betas)
def test_half_width_grows_as_delta_falls(name, n, delta, factor, beta):
    facts = everything(beta)
    wider = width(name, n, factor * delta, **facts) * (1 + ROUNDED_UP.get(name, 0))
    assert 0 < width(name, n, delta, **facts) <= wider


@pytest.mark.parametrize("name", ["naive", "ess", "window", "spectral", "martingale"])
@given(rows, rows, deltas)
def test_half_width_falls_as_rows_are_added(name, n, other, delta):
    few, many = (width(name, n, delta, **everything(None)) for n in sorted([n, other]))
    assert many <= few


@pytest.mark.parametrize("name", ["blocking", "thinned"])
@given(st.integers(2, 10**9), st.integers(1, 1000), deltas, betas)
def test_best_length_is_no_worse_on_a_multiple_of_the_rows(name, n, factor, delta, beta):
    assert width(name, factor * n, delta, beta=beta) <= width(name, n, delta, beta=beta)


@pytest.mark.parametrize("name", ["blocking", "thinned", "moment", "best"])
@given(rows, deltas, betas, st.floats(0, 1))
def test_half_width_falls_with_beta(name, n, delta, beta, factor):
    smaller = width(name, n, delta, beta=lambda a: factor * np.minimum(1, beta(a)))
    assert smaller <= width(name, n, delta, beta=beta) * (1 + ROUNDED_UP.get(name, 0))


@given(rows, deltas, st.floats(0, 1))
def test_independent_rows_give_the_naive_width(n, delta, tau):
    facts = {"window": 1, "spectral": 0, "horizon": 1, "tau": tau, "beta": lambda a: 0}
    for name in ("ess", "window", "spectral", "martingale", "thinned"):
        assert width(name, n, delta, **facts) == width("naive", n, delta)
    assert width("ess", n, delta, tau=1) == width("naive", n, delta)


@given(st.integers(2, 10**12), deltas, betas, st.integers(1, 1000))
def test_half_width_put_back_into_its_tail_bound_gives_delta(n, delta, beta, candidates):
    facts = {**everything(beta), "candidates": candidates}
    counts = {"naive": n, "ess": n / 4, "window": n / min(7, n), "spectral": n / 9}
    for name, count in counts.items():
        tail = 2 * candidates * math.exp(-2 * count * width(name, n, delta, **facts) ** 2)
        assert tail == pytest.approx(delta, rel=1e-9, abs=0)
    for name, sequences in (("blocking", 2), ("thinned", 1)):
        found = rule(name, n, delta, **facts)
        a = found.details["block_length"]
        count = n // (2 * a) if name == "blocking" else len(range(0, n, a))
        tail = 2 * candidates * math.exp(-2 * count * found.half_width**2)
        tail += sequences * (count - 1) * beta(a)
        assert tail == pytest.approx(delta, rel=1e-9, abs=0)
        assert len(found.rows) == (2 * count * a if name == "blocking" else count)


@pytest.mark.parametrize("name", ["blocking", "thinned"])
@given(st.integers(2, 3000) | st.integers(10**4, 3 * 10**5), deltas, betas)
def test_chosen_length_equals_brute_force(name, n, delta, beta):
    sequences = 2 if name == "blocking" else 1
    a = np.arange(1, n // sequences + 1)
    count = n // (2 * a) if name == "blocking" else np.ceil(n / a)
    left = delta - sequences * (count - 1) * beta(a)
    squares = np.log(2 / left[left > 0]) / (2 * count[left > 0])
    found = rule(name, n, delta, beta=beta)
    assert found.half_width == pytest.approx(np.sqrt(squares.min()), rel=1e-12)
    chosen, shortest = found.details["block_length"], a[left > 0][squares.argmin()]
    assert chosen == shortest or 0 < abs(beta(chosen) - beta(shortest)) * n < 1e-10 * delta


@given(st.integers(1, 4097) | st.integers(10**4, 10**5), deltas, betas)
def test_moment_is_no_wider_than_the_fourth_moment_bound(n, delta, beta):
    k = np.arange(n, dtype=float)
    c = np.append(0.25, np.minimum(0.25, beta(k[1:]) / 2))
    v = n / 4 + 2 * ((n - k) * c)[1:].sum()
    m = 3 * v**2 + 24 * ((n - k) * (3 * k**2 + 3 * k + 1) * c).sum()
    fourth = min((v / delta) ** 0.5, (m / delta) ** 0.25) / n
    assert width("moment", n, delta, beta=beta) / fourth - 1 < (2e-3 if n > 4097 else 1e-12)


@given(rows, deltas, betas, st.integers(1, 50), st.floats(0, 1), st.integers(1, 100))
def test_best_is_the_narrowest_theorem(n, delta, beta, window, spectral, candidates):
    facts = {"beta": beta, "window": window, "spectral": spectral, "candidates": candidates}
    rivals = ["blocking", "thinned", "moment", "window", "spectral"]
    best = rule("best", n, delta, **facts)
    assert best.half_width <= min(width(name, n, delta, **facts) for name in rivals)
    name, _, binomial = best.details["chosen"].partition(", ")
    winner = rule(name, n, delta, **facts)
    assert best.rows == winner.rows
    assert best.half_width < winner.half_width if binomial else best.half_width == winner.half_width


def test_best_uses_only_what_is_proved():
    with pytest.raises(NotApplicableError):
        rule("best", 100, tau=1, horizon=1)
    assert rule("best", 100, window=1).details == {"chosen": "naive, binomial"}
    assert rule("best", 100, window=2, tau=1, horizon=1).details == {"chosen": "window, binomial"}
    assert rule("best", 2000, 1e-30, beta=WORKED).rows.step > 1


@pytest.mark.parametrize("name", [*WIDTHS, *(f"{name}-kl" for name in SHARPENED)])
def test_extreme_facts_never_give_nan(name):
    means = np.array([0, 1e-300, 0.3, 1 - 1e-16, 1])
    for n in (1, 2, 3, 10**12):
        for delta, candidates in ((5e-324, 1), (1e-300, 10**100), (1 - 1e-16, 1)):
            for beta, spectral in ((WORKED, 0), (lambda a: 1, 1), (lambda a: 0, 1 - 1e-16)):
                facts = {**everything(beta), "spectral": spectral, "candidates": candidates}
                low, high = rule(name, n, delta, **facts).limits(means)
                assert ((low <= means) & (means <= high)).all()


@pytest.mark.parametrize("name", ["blocking", "thinned", "blocking-kl", "thinned-kl"])
def test_block_length_is_checked_and_a_large_surcharge_is_vacuous(name):
    with pytest.raises(mc.InputError, match="block_length must be at least 1"):
        rule(name, 100, beta=WORKED, block_length=0)
    longest = 50 if "blocking" in name else 100
    with pytest.raises(mc.InputError, match=f"use at most {longest}"):
        rule(name, 100, beta=WORKED, block_length=longest + 1)
    assert rule(name, 100, beta=WORKED, block_length=longest).details["blocks"] == 1
    assert width(name, 100, beta=WORKED, block_length=2) == math.inf


def rate(x, r, hold):
    """Leon and Perron's rate function, in 80 digits."""
    with localcontext(prec=80):
        x, r, hold = Decimal(float(x)), Decimal(float(r)), Decimal(hold)
        d = (1 + 4 * hold * x * (1 - x) / (r * (1 - r) * (1 - hold) ** 2)).sqrt()
        sides = [(x, r), (1 - x, 1 - r)]
        return float(
            sum(
                -x * ((r + (1 - r) * hold) / (1 - 2 * (1 - x) / (1 + d))).ln()
                for x, r in sides
                if x
            )
        )


def test_rate_matches_the_reference_values():
    assert rate(0.6, 0.5, 0.9) == pytest.approx(0.00106336, abs=5e-9)
    assert rate(0.2, 0.1, 0.5) == pytest.approx(0.01346696, abs=5e-9)
    assert rate(0.2, 0.1, 0) == pytest.approx(special.rel_entr([0.2, 0.8], [0.1, 0.9]).sum())


@pytest.mark.parametrize("hold", [0, 1e-9, 0.5, 0.99, 1 - 1e-7])
@pytest.mark.parametrize("level", [1e-12, 1e-6, 0.003, 0.4, 30, 700])
def test_kl_limits_solve_their_equation_and_err_outward(hold, level):
    means = np.array([0, 1e-12, 1e-5, 0.02, 0.5, 0.77, 1 - 1e-9, 1])
    for ends in kl_limits(means, level, hold):
        for mean, end in zip(means, ends, strict=True):
            if 1e-290 < end < 1:
                assert rate(mean, end, hold) >= level * (1 - 1e-13)
            inward = end + np.sign(mean - end) * (1e-9 * abs(mean - end) + 3e-14)
            if abs(mean - end) > 1e-13:
                assert rate(mean, inward, hold) < level


@pytest.mark.parametrize("name", SHARPENED)
def test_kl_form_lies_inside_hoeffdings_and_far_inside_for_rare_losses(name):
    plain = rule(name, 20_000, **everything(WORKED))
    sharp = pickle.loads(pickle.dumps(rule(f"{name}-kl", 20_000, **everything(WORKED))))
    assert (sharp.rows, sharp.details) == (plain.rows, plain.details)
    means = np.linspace(0, 1, 1001)
    low, high = sharp.limits(means)
    assert max((means - low).max(), (high - means).max()) <= plain.half_width
    assert min(np.diff(low).min(), np.diff(high).min()) >= 0
    assert (low[0], high[-1]) == (0, 1)
    assert high[500] - low[500] > 0.98 * 2 * plain.half_width
    assert high[10] - low[10] < 0.3 * 2 * plain.half_width


def test_kl_limit_with_no_losses_is_clopper_and_pearsons():
    _, high = rule("naive-kl", 250).limits(np.zeros(1))
    assert high[0] == pytest.approx(1 - 0.025 ** (1 / 250), rel=1e-10)


def test_vc_matches_its_formula_and_blocked_chooses_the_best_length():
    def formula(k, delta):
        return math.sqrt(2 * math.log(2 * (k + 1)) / k) + math.sqrt(math.log(1 / delta) / (2 * k))

    assert width("vc", 1000, growth=thresholds) == pytest.approx(formula(1000, 0.05))
    left = {a: 0.05 - 2 * (10_000 // a - 1) * math.exp(-0.35 * a) for a in range(1, 10_001)}
    expected = min(formula(10_000 // a, delta) for a, delta in left.items() if delta > 0)
    assert width("vc-blocked", 20_000, growth=thresholds, beta=WORKED) == pytest.approx(expected)
    assert width("vc-blocked", 200, growth=thresholds, beta=WORKED, block_length=2) == math.inf
    assert width("vc", 5000, growth=lambda k: 2**k) > 1
    with pytest.raises(mc.InputError, match="at least 1"):
        rule("vc", 10, growth=lambda k: 0)
    with pytest.raises(NotApplicableError, match="infinite class"):
        rule("best", 10, growth=thresholds, window=1)
