"""Twins: built-in processes fitted to one series, on which its intervals can be tried.

``fits`` gives a process the law of the series' values and, with ``regimes``, fits its memory.
``resemblance`` tests each fit against the series.
"""

from dataclasses import dataclass

import numpy as np

from ...generators.checks import Floats
from ...generators.source import Losses
from .fits import Marginal, autoregressions, markov_chains, overlapping_windows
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
    twins = {}
    for (name, fits), own in zip(families.items(), checking.spawn(len(families)), strict=True):
        # The first of ever richer fits that resembles the series, or else the last.
        for description, stream in fits:
            twins[name] = Twin(name, description, stream, resemblance(stream, losses, own))
            if twins[name].passed:
                break
    return list(twins.values())
