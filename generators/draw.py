"""What a study simulates, and one block of its replicates."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .chains import LossChain
from .checks import Floats
from .jit import summing_kernel
from .scratch import Scratch


@dataclass
class Draw:
    """One block of replicates: their losses, and the truth that intervals are scored against."""

    losses: NDArray[Any]
    """Bools or floats in [0, 1], C-contiguous, of shape (reps, n)."""
    risk: Floats | float
    """The true risk: one number, or one for each replicate."""
    conditional: Callable[[int], Floats | None] = lambda horizon: None
    """The mean of E[L_t | all up to t - horizon] on each path, if it is known."""
    measures: Mapping[str, Floats] = field(default_factory=dict)
    """For each name in the source's ``measures``, one number a replicate."""

    def score(self, rows: range, horizon: int | None = None) -> tuple[Floats, Any]:
        """The mean of ``rows`` on each path, and its target: conditional, given a ``horizon``."""
        target = self.risk if horizon is None else self.conditional(horizon)
        return row_means(self.losses, rows), target

    def supremum(self, paths: range, rows: range, signs: NDArray[np.int8]) -> Floats:
        """The fact ``supremum`` on ``paths``, from a source that offers the fact ``event``."""
        raise NotImplementedError


class Source(ABC):
    """Something that a study can simulate: a stream of losses whose truth is known."""

    @property
    @abstractmethod
    def label(self) -> str: ...

    @abstractmethod
    def draw(self, n: int, reps: int, rng: np.random.Generator, scratch: Scratch) -> Draw:
        """Simulate ``reps`` replicates. The arrays may live in ``scratch``."""

    @abstractmethod
    def facts(self) -> dict[str, Any]:
        """The facts that bounds may know, other than n and delta."""

    def coordinates(self) -> dict[str, Any]:
        """What a result records along ``process``, such as ``risk`` and ``loss``."""
        return {}

    @property
    def randomness(self) -> object:
        """Sources that are equal in this share their random streams."""
        return self

    @property
    def draws_in_order(self) -> bool:
        """Whether a path never depends on how many follow it, so a block can be cut short."""
        return False

    @property
    def width(self) -> int:
        """How many values ``draw`` holds for each row. Blocks shrink by this factor."""
        return 1

    @property
    def measures(self) -> tuple[str, ...]:
        """Names of quantities, besides coverage, that a study averages over the replicates."""
        return ()

    @property
    def remarks(self) -> tuple[str, ...]:
        """What a reader of results on this source must be told."""
        return ()

    def chains(self) -> Iterator[LossChain]:
        """The losses as the output of a finite chain: exactly, ever more finely, or not at all."""
        return iter(())


def row_means(losses: NDArray[Any], rows: range) -> Floats:
    """The mean of ``rows`` on each path."""
    sums = np.empty(len(losses))
    values = losses.view(np.uint8) if losses.dtype == bool else losses
    zero = np.uint32(0) if losses.dtype == bool else 0.0
    _sum_rows(values, rows.start, rows.stop, rows.step, zero, sums)
    return sums / len(rows)


@summing_kernel
def _sum_rows(
    losses: NDArray[Any], start: int, stop: int, step: int, zero: Any, sums: Floats
) -> None:
    for path in range(len(losses)):
        row, total = losses[path, start:stop], zero
        if step == 1:  # a loop that LLVM can see is contiguous
            for t in range(row.size):
                total = type(zero)(total + row[t])
        else:
            for t in range(0, row.size, step):
                total = type(zero)(total + row[t])
        sums[path] = total
