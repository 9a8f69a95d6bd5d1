"""A user's range, and the checks on a series."""

import math

import numpy as np
import pytest

import mixcover as mc


def test_a_half_open_range_clips_intervals_and_allows_no_theorem():
    values = np.random.default_rng(1).exponential(size=40)
    free = mc.calibrate(values, delta=1e-9).intervals
    result = mc.calibrate(values, delta=1e-9, range=(0, math.inf), window=1)
    assert free["normal"].low < 0
    assert result.intervals["normal"].ends == (0, free["normal"].high)
    assert {each.standing for each in result.intervals.values()} == {"asymptotic"}
    with pytest.raises(mc.InputError, match="outside the declared range -inf to 0"):
        mc.calibrate(values, range=(-math.inf, 0))
