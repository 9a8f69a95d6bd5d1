"""Whether several series agree."""

import numpy as np

from ...generators.checks import Floats, Integers


def r_hat(values: Floats, series: Integers) -> float:
    """The rank-normalised split R-hat of Vehtari, Gelman, Simpson, Carpenter and Bürkner.

    ``series`` numbers the series of each value, from 0, and each series is in time order. It is
    near 1 if all halves of all series have one law, and NaN if they are constant or too short.

    >>> draws = np.random.default_rng(1).normal(size=2000)
    >>> round(r_hat(draws, np.arange(2000) % 4), 2), round(r_hat(draws, 1 * (draws > 0)), 1)
    (1.0, 1.8)
    """
    order, sizes = np.argsort(series, kind="stable"), np.bincount(series)
    values, series = values[order], series[order]
    from_middle = np.arange(len(values)) - (sizes.cumsum() - (sizes + 1) / 2)[series]
    kept = (from_middle != 0) & (sizes[series] >= 4)
    if not kept.any():
        return np.nan
    values, halves = values[kept], np.cumsum(np.diff(from_middle[kept] > 0, prepend=False))
    folded = np.abs(values - np.median(values))
    return float(np.fmax(_on_ranks(values, halves), _on_ranks(folded, halves)))


def _on_ranks(values: Floats, halves: Integers) -> float:
    from scipy.special import ndtri

    _, kind, ties = np.unique(values, return_inverse=True, return_counts=True)
    if len(ties) == 1:
        return np.nan
    scores = ndtri((ties.cumsum() - (ties - 1) / 2 - 3 / 8) / (len(values) + 1 / 4))[kind]
    sizes = np.bincount(halves)
    means = np.bincount(halves, scores) / sizes
    within = np.square(scores - means[halves]).sum() / (sizes - 1).sum()
    between = np.average(np.square(means - scores.mean()), weights=sizes) / (1 - 1 / len(sizes))
    with np.errstate(divide="ignore"):
        return float(np.sqrt(1 - 1 / sizes.mean() + between / within))
