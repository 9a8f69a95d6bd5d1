"""Twins: built-in processes fitted to one series, on which its intervals can be tried.

``marginal`` gives a process the law of the series' values. ``fits`` and ``regimes`` fit the
memory. ``resemblance`` tests each fit against the series.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ...generators.checks import Floats
from ...generators.source import Losses
from .fits import Fit, autoregressions, markov_chains, overlapping_windows
from .marginal import Marginal
from .regimes import hidden_regimes
from .resemblance import Resemblance, resemblance


@dataclass(frozen=True)
class Twin:
    """The fit of one family to a series."""

    name: str
    description: str
    stream: Losses
    resemblance: Resemblance

    @property
    def passed(self) -> bool:
        return self.resemblance.passed


def fit_twins(losses: Floats, horizon: int | None, rng: np.random.Generator) -> list[Twin]:
    """One twin of each family, for a series in [0, 1] that is not constant."""
    marginal = Marginal(losses)
    fitting, checking = rng.spawn(2)
    families = {
        "AR": autoregressions(marginal),
        "overlap": overlapping_windows(marginal, horizon) if horizon else [],
        "Markov": markov_chains(marginal),
        "regimes": hidden_regimes(marginal, fitting),
    }
    seeded = zip(families.items(), checking.spawn(len(families)), strict=True)
    twins = (_simplest(name, fits, losses, own) for (name, fits), own in seeded)
    return [twin for twin in twins if twin is not None]


def _simplest(
    name: str, fits: Iterable[Fit], losses: Floats, rng: np.random.Generator
) -> Twin | None:
    """The first of ever richer fits that resembles the series, or else the last."""
    twin = None
    for description, stream in fits:
        twin = Twin(name, description, stream, resemblance(stream, losses, rng))
        if twin.passed:
            break
    return twin
