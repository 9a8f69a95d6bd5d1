"""Statistics of a batch of paths, computed once and shared by every interval."""

import functools

from ..generators.checks import Floats


class Summary:
    """The paths ``losses``, of shape (reps, n), and what has been asked about them so far."""

    def __init__(self, losses: Floats) -> None:
        self.losses = losses

    @functools.cached_property
    def mean(self) -> Floats:
        mean: Floats = self.losses.mean(axis=1)
        return mean
