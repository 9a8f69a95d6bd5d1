"""Statistics of a batch of paths, computed once and shared by every interval."""

import functools
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

from ..generators.checks import Floats
from ..generators.estimand import RISK, Estimand
from ..generators.numerics.moments import Moments, Scaled, moments

F = TypeVar("F", bound=Callable[..., Any])


class Summary:
    """Paths, with what has been worked out about them so far.

    The estimators take one, and so does a bound that asks for ``summary``. They share their work
    through it. What it says of a path never depends on the other paths, nor on what was asked
    before.

    Parameters
    ----------
    losses : ndarray
        The paths, as floats of shape (reps, n). They must not change afterwards.
    estimand : optional
        What is estimated from them. Leave it out for their mean.

    Attributes
    ----------
    n : int
        The rows in each path.
    mean : ndarray
        The mean of each path.
    sd : ndarray
        The standard deviation of each path, with the divisor n. It is exactly 0 for a constant one.
    standard : ndarray
        The paths moved to mean 0 and variance 1. A constant path becomes zeros.

    Examples
    --------
    >>> import numpy as np
    >>> from mixcover.sims.summary import Summary
    >>> paths = Summary(np.array([[0.0, 1.0, 0.0, 1.0], [1.0, 1.0, 1.0, 1.0]]))
    >>> paths.n, paths.mean.tolist(), paths.sd.tolist()
    (4, [0.5, 1.0], [0.5, 0.0])
    """

    def __init__(self, losses: Floats, estimand: Estimand = RISK) -> None:
        self.losses, self.estimand = losses, estimand
        self.answers: dict[Hashable, Any] = {}

    @property
    def n(self) -> int:
        return int(self.losses.shape[1])

    @functools.cached_property
    def moments(self) -> Moments:
        return moments(self.losses)

    @property
    def mean(self) -> Floats:
        return self.moments.mean

    @functools.cached_property
    def estimate(self) -> Floats:
        """The estimate of the ``estimand`` on each path."""
        statistic = self.estimand.statistic
        return self.mean if statistic is None else statistic(self.losses)

    @property
    def sd(self) -> Floats:
        """The standard deviation of each path, with divisor n: exactly 0 for a constant one."""
        return read_only(self.moments.sd)

    @property
    def scaled(self) -> Scaled:
        """The paths as kernels take them."""
        return self.moments.scaled

    @functools.cached_property
    def standard(self) -> Floats:
        """The paths moved to mean 0 and variance 1. A constant path becomes zeros."""
        return read_only(self.scaled.written())


def read_only(values: Floats) -> Floats:
    values.flags.writeable = False
    return values


def shared(function: F) -> F:
    """Compute ``function(summary, ...)``, an array, once for each summary and set of options."""

    @functools.wraps(function)
    def remembered(summary: Summary, *options: Hashable, **named: Hashable) -> Any:
        key = (function, repr(options), repr(named))
        if key not in summary.answers:
            summary.answers[key] = read_only(function(summary, *options, **named))
        return summary.answers[key]

    return cast(F, remembered)
