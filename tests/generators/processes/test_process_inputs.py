"""Bad parameters are refused with their cause, and a user's process plugs in."""

import pickle

import numpy as np
import pytest
from process_harness import assert_mean

import mixcover as mc
from mixcover.generators.estimand import RISK
from mixcover.generators.numerics.scratch import Scratch

FAIR = [[0.5, 0.5], [0.5, 0.5]]


class Repeated:
    """A user's process: each uniform value fills two rows, from a random phase."""

    beta_is_exact = False
    risk = 0.5
    tau = 2.0

    def sample(self, n, reps, rng):
        rows = (np.arange(n) + rng.integers(2, size=(reps, 1))) // 2
        return np.take_along_axis(rng.random((reps, n)), rows, axis=1)

    def beta(self, lags):
        return np.where(np.asarray(lags) < 2, 1.0, 0.5)


def users(**changes):
    return type("Mine", (Repeated,), changes)()


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: mc.AR(1), "unit root"),
        (lambda: mc.AR(-1.2), "not stationary"),
        (lambda: mc.AR([0.5, 0.5]), "unit root"),
        (lambda: mc.AR([2, -1]), "unit root"),
        (lambda: mc.AR(0.9999999), "too near a unit root"),
        (lambda: mc.AR([]), "phi must be a list"),
        (lambda: mc.AR("0.5"), "phi must be"),
        (lambda: mc.AR(True), "phi must be"),
        (lambda: mc.AR(np.nan), "finite"),
        (lambda: mc.AR([0.001] * 201), "limit is 200"),
        (lambda: mc.Overlap(0), "horizon must be"),
        (lambda: mc.Overlap(2.5), "whole number"),
        (lambda: mc.Overlap(5, "coins"), "Did you mean 'coin'"),
        (lambda: mc.Regime([[0.5, 0.4], [0.5, 0.6]], [0, 1]), "row 0 .* sums to 0.9"),
        (lambda: mc.Regime([[1, 0], [0.5, 0.5]], [0, 1]), "reducible"),
        (lambda: mc.Regime([[0.5, 0.5], [0, 1]], [0, 1]), "reducible"),
        (lambda: mc.Regime([[1.1, -0.1], [0.5, 0.5]], [0, 1]), "negative"),
        (lambda: mc.Regime([[0.5, 0.5]], [0, 1]), "square"),
        (lambda: mc.Regime([[0.5, 0.5], [1]], [0, 1]), "equally long"),
        (lambda: mc.Regime(FAIR), "either loss_rates"),
        (lambda: mc.Regime(FAIR, [0, 1], means=[0, 1]), "either loss_rates"),
        (lambda: mc.Regime(FAIR, [0, 1, 1]), "each of the 2 states"),
        (lambda: mc.Regime(FAIR, [0, 1.5]), r"loss_rates must lie in \[0, 1\]"),
        (lambda: mc.Regime(FAIR, means=[0, 1], sds=[1, 0]), "sds must be above 0"),
        (lambda: mc.Refresh(1), "r must be between"),
        (lambda: mc.Refresh(-0.1), "r must be between"),
        (lambda: mc.Renewal(1), "shape must be between"),
        (lambda: mc.Above(np.inf), "threshold must be a finite"),
        (lambda: mc.AR(0.5).beta(-1), "lag must be"),
        (lambda: mc.AR(0.5).beta(1.5), "lag must be"),
        (lambda: mc.AR(0.5).beta(np.nan), "lag must be"),
        (lambda: mc.AR(0.5).sample(0), "n must be"),
        (lambda: mc.AR(0.5).sample(10**6, 10**6), "over the limit"),
        (lambda: mc.Losses(mc.AR), "not a process"),
        (lambda: mc.Losses(mc.AR(0.5), mc.Above), "a loss must be"),
        (lambda: mc.Losses(mc.AR(0.5), np.square), r"outside \[0, 1\]"),
        (lambda: mc.Losses(mc.AR(0.5), np.square, risk=0.5).sample(99), r"outside \[0, 1\]"),
        (lambda: mc.Losses(mc.AR(0.5), lambda x: 1 if x > 0 else 0), "element by element"),
        (lambda: mc.Losses(mc.AR(0.5), np.mean), "shape"),
        (lambda: mc.Losses(mc.AR(0.5), risk=0.4), "not the declared 0.4"),
        (lambda: mc.Losses(Repeated(), mc.Above(0.5)), "Declare it"),
        (lambda: mc.Losses(users(risk=2)), "risk must be"),
        (lambda: mc.Losses(users(sample=lambda *_: np.zeros(5))).sample(5), "shape"),
        (lambda: mc.Losses(users(sample=lambda *_: np.full((1, 5), 2))).sample(5), "outside"),
        (lambda: mc.Losses(users(sample=lambda *_: 1 / 0)).sample(5), "ZeroDivisionError"),
    ],
)
def test_bad_input_names_its_cause(build, message):
    with pytest.raises(mc.InputError, match=message):
        build()


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (mc.AR(0), mc.AR([-0.0, 0])),
        (mc.AR(0.5), mc.AR(np.array([0.5, 0]))),
        (mc.Overlap(5), mc.Overlap(5.0, "Gaussian")),
        (mc.Regime(FAIR, means=[0, 1]), mc.Regime(np.array(FAIR), means=(0.0, 1.0), sds=[1, 1])),
        (mc.Refresh(0), mc.Refresh(0.0)),
        (mc.Renewal(), mc.Renewal(3)),
        (mc.Andrews(), mc.Andrews()),
    ],
)
def test_one_process_spelled_two_ways_is_the_same(one, other):
    other = pickle.loads(pickle.dumps(other))
    assert (one, hash(one), repr(one)) == (other, hash(other), repr(other))
    assert np.array_equal(one.sample(50, 2, 1), other.sample(50, 2, 1))


def test_default_loss_is_the_value_if_that_is_a_loss():
    assert mc.Losses(mc.AR(0.5)).label == "AR(0.5), X > 0"
    assert mc.Losses(mc.Refresh(0.5)).label == "Refresh(0.5)"


def test_beta_of_a_loss_is_exact_only_if_the_loss_hides_nothing():
    assert mc.Losses(mc.AR(0.5), mc.NormalCdf()).beta_is_exact
    assert not mc.Losses(mc.AR(0.5), mc.Above(0)).beta_is_exact
    assert not mc.Losses(mc.Regime([[0.9, 0.1], [0.1, 0.9]], [0.2, 0.8])).beta_is_exact


def test_a_users_process_of_losses_plugs_in():
    stream = mc.Losses(users())
    assert (stream.label, stream.risk, stream.tau, stream.window) == ("Mine", 0.5, 2.0, None)
    assert stream.facts()["beta"](3) == 0.5
    draw = stream.draw(20, 4000, np.random.default_rng(0), Scratch())
    mean, target = draw.score(RISK, range(1, 20, 3), None)
    np.testing.assert_allclose(mean, draw.values[:, 1::3].mean(axis=1))
    assert_mean(mean, target, "risk")
    assert draw.conditional(1) is None


def test_a_users_process_takes_a_loss_with_a_declared_risk():
    stream = mc.Losses(users(), mc.Above(0.8), risk=0.2)
    assert stream.tau is None
    assert np.array_equal(
        stream.sample(9, 4, 0), users().sample(9, 4, np.random.default_rng(0)) > 0.8
    )
