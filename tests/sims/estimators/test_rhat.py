"""R-hat against its definition, written out for chains of one length."""

import numpy as np
import pytest
from scipy import stats

from mixcover.sims.estimators.rhat import r_hat


def by_definition(chains):
    half = chains.shape[1] // 2
    halves = np.vstack([chains[:, :half], chains[:, -half:]])
    found = []
    for values in (halves, np.abs(halves - np.median(halves))):
        ranks = stats.rankdata(values).reshape(values.shape)
        z = stats.norm.ppf((ranks - 3 / 8) / (values.size + 1 / 4))
        found.append((half - 1) / half + z.mean(1).var(ddof=1) / z.var(1, ddof=1).mean())
    return np.sqrt(max(found))


@pytest.mark.parametrize("draws", [100, 101])
@pytest.mark.parametrize(("shift", "scale"), [(0, 1), (2, 1), (0, 5)])
def test_it_sees_a_chain_with_another_level_or_spread(draws, shift, scale):
    chains = np.random.default_rng(1).normal(size=(4, draws)).round(1)
    chains[0] = shift + scale * chains[0]
    found = r_hat(chains.T.ravel(), np.tile(np.arange(4), draws))
    assert found == pytest.approx(by_definition(chains))
    assert (found > 1.05) == ((shift, scale) != (0, 1))
