"""Does a process resemble a series? A Monte Carlo test on features of their memory."""

from typing import NamedTuple

import numpy as np

from ...generators.checks import Floats
from ...generators.source import Losses
from ..summary import Summary

PATHS = 199
LEVEL = 0.01
"""The most that the chance of rejecting the process which made the series can be."""

_LAGS = (1, 2, 3, 5, 8, 13, 21, 34, 55)
_TILE = 2**17


class Resemblance(NamedTuple):
    """The p-value, and the feature in which the series stands furthest from the process."""

    p_value: float
    feature: str
    deviation: float
    """By how many standard deviations the series has more of the feature."""
    paths: tuple[float, ...]
    """The same for each path of the process."""

    @property
    def passed(self) -> bool:
        return self.p_value > LEVEL


def _features(paths: Floats, spread: bool, period: int | None) -> dict[str, Floats]:
    summary = Summary(paths)
    n, standard = summary.n, summary.standard
    found = {"mean": summary.mean}
    for lag in [lag for lag in _LAGS if 5 * lag <= n] + ([period] if period else []):
        products = np.einsum("ij,ij->i", standard[:, lag:], standard[:, :-lag])
        found[f"correlation at lag {lag}"] = products / n
    found |= _variances(standard, "variance of {:,}-row means")
    if spread:
        found |= _variances(Summary(np.abs(standard)).standard, "variance of {:,}-row volatility")
    return found


def _variances(standard: Floats, name: str) -> dict[str, Floats]:
    """The variance of means of 4, 16, 64... rows. Its cube root is nearly normal."""
    found, means, length = {}, standard, 1
    while (count := means.shape[1] // 4) >= 4:
        a, b, c, d = (means[:, k : 4 * count : 4] for k in range(4))
        means = (a + b + c + d) / 4
        length *= 4
        found[name.format(length)] = np.cbrt(means.var(axis=1))
    return found


def resemblance(
    stream: Losses, losses: Floats, rng: np.random.Generator, period: int | None = None
) -> Resemblance:
    """Rank the series among paths of ``stream``, by how far its most unusual feature stands out.

    The series and the paths are treated alike, so the test is exact for a process that was not
    fitted to the series, and conservative for one that was. The correlation at a ``period`` is a
    feature too.
    """
    n, step = len(losses), max(1, _TILE // len(losses))
    spread = len(np.unique(losses)) > 2
    own = _features(losses[None], spread, period)
    tables = [np.column_stack(list(own.values()))]
    for done in range(0, PATHS, step):
        paths = stream.sample(n, min(step, PATHS - done), rng)
        tables.append(np.column_stack(list(_features(paths, spread, period).values())))
    table = np.vstack(tables)
    deviations = (table - table.mean(axis=0)) / (table.std(axis=0) + 1e-9)
    furthest = np.abs(deviations).max(axis=1)
    worst = int(np.abs(deviations[0]).argmax())
    p_value = float(np.mean(furthest >= furthest[0] - 1e-3))
    of_series, *of_paths = deviations[:, worst].tolist()
    return Resemblance(p_value, list(own)[worst], of_series, tuple(of_paths))
