"""Student's quantiles for many degrees of freedom at once, against SciPy."""

import numpy as np
import pytest
from scipy import stats

from mixcover.sims.bounds.critical import critical_value, critical_values


@pytest.mark.parametrize("delta", [1e-40, 1e-6, 1e-3, 0.05, 0.5, 0.999, 0.9999])
def test_they_match_scipy(delta):
    degrees = np.geomspace(1, 1e6, 999)
    expected = stats.t.isf(delta / 2, degrees)
    np.testing.assert_allclose(critical_values(delta, degrees), expected, rtol=3e-12)


def test_a_delta_that_underflows_gives_no_negative_value():
    assert critical_value(0.0, 3) == np.inf
