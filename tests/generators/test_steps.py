import numpy as np
import pytest

import mixcover as mc


@pytest.mark.parametrize("count", [1, 40, 200])
def test_steps_are_those_of_a_binary_search(count):
    rng = np.random.default_rng(count)
    thresholds, levels = np.sort(rng.normal(size=count).round(1)), rng.random(count + 1)
    values = rng.normal(size=(3, 701)).round(1)  # many fall on a threshold
    values[0, :2] = -np.inf, np.inf
    wanted = levels[thresholds.searchsorted(values)]
    assert np.array_equal(mc.Steps(thresholds, levels)(values), wanted)
