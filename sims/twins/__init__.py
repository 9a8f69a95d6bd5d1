"""Twins: built-in processes fitted to one series, on which its intervals can be tried.

``fits`` gives a process the law of the series' values and fits its memory, as ``regimes``,
``fractional`` and ``volatility`` do. ``resemblance`` tests each fit against the series.
"""

from dataclasses import dataclass

import numpy as np

from ...generators.checks import Floats
from ...generators.source import Losses
from ..estimators.kinds import long_memory, season
from .fits import (
    Marginal,
    autoregressions,
    markov_chains,
    overlapping_windows,
    seasonal_autoregressions,
)
from .fractional import fractional_noises
from .regimes import hidden_regimes
from .resemblance import Resemblance, resemblance
from .volatility import garch_volatility

_MAYBE_LONG = 0.3


@dataclass(frozen=True)
class Twin:
    """A built-in process that ``calibrate`` fitted to a series, to try intervals on.

    Attributes
    ----------
    name : str
        Its family: "AR", "overlap", "Markov", "regimes", "seasonal", "fractional" or "GARCH".
    description : str
        The fit in words.
    stream : Losses
        The fitted process, which ``coverage`` takes.
    passed : bool
        Whether it resembles the series, by a test at 1%.
    resemblance : tuple
        That test's ``p_value``, the ``feature`` in which the series stands furthest from the twin,
        and by how many standard deviations it has more of it (``deviation``).

    Examples
    --------
    >>> import mixcover as mc
    >>> from numpy.random import default_rng
    >>> result = mc.calibrate(default_rng(0).random(100) < 0.6)
    >>> result.twins[0].name, result.twins[0].passed
    ('AR', True)
    """

    name: str
    description: str
    stream: Losses
    resemblance: Resemblance

    @property
    def passed(self) -> bool:
        return self.resemblance.passed

    @property
    def mixes(self) -> bool:
        """Whether it has a beta that is known, and falls."""
        return self.stream.base.knows_beta and self.stream.tau is not None


def fit_twins(losses: Floats, horizon: int | None, rng: np.random.Generator) -> list[Twin]:
    """One twin of each family, for a series in [0, 1] that is not constant.

    Those with a season, long memory or volatility are fitted only if the series shows a sign of it.
    """
    marginal = Marginal(losses)
    fitting, checking = rng.spawn(2)
    period, (chance_of_long, _) = season(marginal.summary), long_memory(marginal.summary)
    families = {
        "AR": autoregressions(marginal),
        "overlap": overlapping_windows(marginal, horizon) if horizon else [],
        "Markov": markov_chains(marginal),
        "regimes": hidden_regimes(marginal, fitting),
        "seasonal": seasonal_autoregressions(marginal, period) if period else [],
        "fractional": fractional_noises(marginal) if chance_of_long > _MAYBE_LONG else [],
        "GARCH": garch_volatility(marginal, fitting),
    }
    twins = {}
    for (name, fits), own in zip(families.items(), checking.spawn(len(families)), strict=True):
        # The first of ever richer fits that resembles the series, or else the last.
        for description, stream in fits:
            twins[name] = Twin(name, description, stream, resemblance(stream, losses, own, period))
            if twins[name].passed:
                break
    return list(twins.values())
