"""The kind of memory that a series is said to have."""

import numpy as np
import pytest

import mixcover as mc
from mixcover.sims.estimators.kinds import kind_of_memory
from mixcover.sims.summary import Summary


def found(paths):
    return [kind_of_memory(Summary(path[None])) for path in paths]


@pytest.mark.parametrize(
    ("process", "kind"),
    [
        (mc.AR(0.0), "none"),
        (mc.Bernoulli(0.01), "none"),
        (mc.AR(0.9), "short"),
        (mc.AR(-0.8), "short"),
        (mc.Losses(mc.Overlap(20)), "short"),
        (mc.Fractional(0.88), "long"),
        (mc.GARCH(0.09, 0.9), "volatility"),
        (mc.Losses(mc.AR([0] * 11 + [0.7])), "seasonal"),
    ],
    ids=lambda each: getattr(each, "label", each),
)
def test_each_process_is_mostly_given_its_own_kind(process, kind):
    kinds = [each.kind for each in found(process.sample(2000, 30, 1))]
    assert kinds.count(kind) >= 22  # a rate of 0.9, less 3 standard errors


def test_a_fixed_season_has_its_period_and_long_memory_its_exponent():
    waves = np.sin(2 * np.pi * np.arange(2000) / 24) + mc.AR(0.3).sample(2000, 20, 1)
    assert {each.period for each in found(waves)} == {24}
    hursts = [each.hurst for each in found(mc.Fractional(0.8).sample(4000, 20, 1)) if each.hurst]
    assert np.median(hursts) == pytest.approx(0.8, abs=0.05)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n", [2, 3, 7, 16, 17, 40])
def test_a_very_short_series_shows_no_season(n):
    assert found(mc.AR(0.0).sample(n, 1, 1))[0].period is None
