"""Verdicts that allow for simulation error."""

import math
from typing import Any

import numpy as np
from scipy.special import betainc

from ...generators.checks import Floats
from ..bounds.proportion import binomial_limits
from .streams import BATCH
from .sums import Sums

FALSE_REFUTATION = 0.01
"""The most that the chance of any false "refuted" can be, in a whole study."""

CONFIDENCE = 0.95
EXACT_DIGITS = 1e-6


def clopper_pearson(
    successes: Any, trials: Any, level: float = CONFIDENCE
) -> tuple[Floats, Floats]:
    """Exact two-sided limits for a binomial proportion; NaN with no trials.

    >>> round(float(clopper_pearson(200, 200)[0]), 5)
    0.98172
    """
    low, high = binomial_limits(successes, np.subtract(trials, successes), (1 - level) / 2)
    return np.where(trials, low, np.nan), np.where(trials, high, np.nan)


def chance_of(failures: Any, trials: Any, delta: Any) -> Floats:
    """P(at least this many failures), if each trial fails with probability delta."""
    return np.where(failures > 0, betainc(failures, trials - failures + 1, delta), 1.0)


def verdicts(
    failures: Any,
    reps: Any,
    delta: Any,
    exact: Any,
    at_most: Any,
    vacuous: Any,
    applies: Any,
    stops: int = 1,
) -> Any:
    """One verdict for each cell of a study.

    An exact miss probability, or a bound ``at_most`` on it, decides by itself. Otherwise "refuted"
    needs a binomial test to reject at a share of ``FALSE_REFUTATION`` (Bonferroni), and "covers"
    needs the lower Clopper-Pearson limit to reach 1 - delta. If a cell could have ended at any of
    several ``stops``, each test shares its error among them.
    """
    allowed = delta * (1 + EXACT_DIGITS)
    known = ~np.isnan(exact) | (at_most <= allowed)
    tested = ~known & (reps > 0)
    rejected = chance_of(failures, reps, delta) <= FALSE_REFUTATION / max(1, tested.sum()) / stops
    shown = clopper_pearson(reps - failures, reps, 1 - (1 - CONFIDENCE) / stops)[0] >= 1 - delta
    return np.select(
        [~applies, np.where(known, exact > allowed, tested & rejected), vacuous, known | shown],
        ["not applicable", "refuted", "vacuous", "covers"],
        "inconclusive",
    )


def off_target(errors: Sums, span: float = 1.0) -> bool:
    """Whether errors of at most ``span`` cannot have mean zero: empirical Bernstein at 1e-9."""
    if errors.count < 2:
        return False
    log, count = math.log(4 / 1e-9), errors.count
    excess = abs(errors.mean) - 7 * span * log / (3 * (count - 1))
    return excess > 0 and excess > errors.sd * math.sqrt(2 * log / count)


def far_off(errors: Sums, bias: float) -> bool:
    """Whether errors of any size have a mean beyond ``bias`` times their standard deviation.

    Seven standard errors are allowed on top of that.
    """
    return (
        errors.count >= 30
        and abs(errors.mean) > errors.sd * (bias + 7 / math.sqrt(errors.count)) > 0
    )


def stops_up_to(most: int) -> list[int]:
    """The numbers of replicates at which a cell may stop: each half as many again as the last."""
    found = [BATCH]
    while found[-1] < most:
        found.append(found[-1] + BATCH * max(1, found[-1] // (2 * BATCH)))
    return [*found[:-1], most]


def is_precise(failures: int, reps: int, precision: float) -> bool:
    """Whether both Clopper-Pearson limits lie within ``precision`` of the share of failures."""
    return bool(
        np.abs(np.subtract(clopper_pearson(failures, reps), failures / reps)).max() <= precision
    )
