"""Cross-validation without overlapping labels, in scikit-learn's splitter protocol.

``horizon`` has the meaning that ``nested`` gives it. Purging, the embargo and the combinatorial
folds are those of Lopez de Prado, Advances in Financial Machine Learning, counted in rows.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import combinations
from typing import Any, Protocol, runtime_checkable

import numpy as np

from ...generators.checks import InputError, Integers, whole

Fold = tuple[Integers, Integers]

MAX_SPLITS = 100_000


@runtime_checkable
class Splitter(Protocol):
    """What scikit-learn takes as ``cv``."""

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Fold]:
        """The training and test rows of each split."""

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of splits."""


class CountedSplits:
    """A splitter whose field ``n_splits`` is its number of splits."""

    n_splits: int

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of splits."""
        return self.n_splits


def _check_whole(splitter: object, **ranges: tuple[int, float]) -> None:
    for name, (low, high) in ranges.items():
        object.__setattr__(splitter, name, whole(name, getattr(splitter, name), low, high))


def _count_rows(X: Any) -> int:
    index: Any = getattr(X, "index", None)
    dated = getattr(index, "inferred_type", "") in ("datetime64", "datetime", "date", "period")
    if dated and not (index.is_monotonic_increasing and index.is_unique):
        raise InputError("the dates of X must rise. Sort the rows, and keep one for each time")
    try:
        return int(X.shape[0]) if getattr(X, "shape", ()) else len(X)
    except TypeError:
        raise InputError(f"X must be the rows to split, such as range(100), not {X!r}") from None


def _purged(n: int, folds: int, tested: Sequence[int], horizon: int, embargo: int) -> Fold:
    """Test on the folds ``tested``, whose sizes are those of scikit-learn's ``KFold``."""
    if n < folds:
        raise InputError(f"{n} rows cannot fill {folds} folds. Ask for fewer")
    size, longer = divmod(n, folds)
    train, test = np.ones(n, bool), np.zeros(n, bool)
    for fold in tested:
        start, stop = (edge * size + min(edge, longer) for edge in (fold, fold + 1))
        test[start:stop] = True
        train[max(start - horizon, 0) : stop + horizon + embargo] = False
    if not train.any():
        raise InputError(
            f"horizon {horizon} and embargo {embargo} leave none of {n} rows to train on. "
            "Use more rows or smaller test folds"
        )
    return np.flatnonzero(train), np.flatnonzero(test)


@dataclass(frozen=True)
class PurgedKFold(CountedSplits):
    """Test on each of ``n_splits`` consecutive folds, and train on both sides of it.

    Training leaves out ``horizon`` rows before the fold, and ``horizon + embargo`` after it.

    >>> train, test = list(PurgedKFold(2, horizon=2).split(range(10)))[1]
    >>> train.tolist(), test.tolist()
    ([0, 1, 2], [5, 6, 7, 8, 9])
    """

    kind = "purged"
    n_splits: int = 5
    _: KW_ONLY
    horizon: int
    embargo: int = 0

    def __post_init__(self) -> None:
        _check_whole(self, n_splits=(2, MAX_SPLITS), horizon=(0, math.inf), embargo=(0, math.inf))

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Fold]:
        """The training and test rows of each split. ``y`` and ``groups`` are not used."""
        n = _count_rows(X)
        for fold in range(self.n_splits):
            yield _purged(n, self.n_splits, [fold], self.horizon, self.embargo)


@dataclass(frozen=True)
class CombinatorialPurgedKFold:
    """Test on every choice of ``n_test_folds`` among ``n_folds``, purged as in ``PurgedKFold``."""

    kind = "combinatorial"
    n_folds: int = 6
    n_test_folds: int = 2
    _: KW_ONLY
    horizon: int
    embargo: int = 0

    def __post_init__(self) -> None:
        _check_whole(self, n_folds=(2, MAX_SPLITS), horizon=(0, math.inf), embargo=(0, math.inf))
        _check_whole(self, n_test_folds=(1, self.n_folds - 1))
        if self.get_n_splits() > MAX_SPLITS:
            raise InputError(
                f"{self.n_test_folds} test folds of {self.n_folds} make more than "
                f"{MAX_SPLITS:,} splits. Use fewer folds"
            )

    def _choices(self) -> Iterator[tuple[int, ...]]:
        return combinations(range(self.n_folds), self.n_test_folds)

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Fold]:
        """The training and test rows of each split. ``y`` and ``groups`` are not used."""
        n = _count_rows(X)
        for tested in self._choices():
            yield _purged(n, self.n_folds, tested, self.horizon, self.embargo)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of splits."""
        return math.comb(self.n_folds, self.n_test_folds)

    def paths(self) -> Integers:
        """Ways to predict each row once: path p takes fold f from split ``paths()[p, f]``.

        >>> CombinatorialPurgedKFold(3, 2, horizon=0).paths().tolist()
        [[0, 0, 1], [1, 2, 2]]
        """
        by_fold = np.argsort(list(self._choices()), axis=None, kind="stable")
        return (by_fold // self.n_test_folds).reshape(self.n_folds, -1).T


@dataclass(frozen=True)
class WalkForward(CountedSplits):
    """Test on each of the last ``n_splits`` blocks, and train on the past alone.

    Training stops ``horizon`` rows before the block, and keeps the last ``max_train_size`` rows
    if that is given. ``test_size`` defaults to ``n // (n_splits + 1)``.
    """

    kind = "walk-forward"
    n_splits: int = 5
    _: KW_ONLY
    horizon: int
    test_size: int | None = None
    max_train_size: int | None = None

    def __post_init__(self) -> None:
        _check_whole(self, n_splits=(1, MAX_SPLITS), horizon=(0, math.inf))
        for name in ("test_size", "max_train_size"):
            if getattr(self, name) is not None:
                _check_whole(self, **{name: (1, math.inf)})

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Fold]:
        """The training and test rows of each split. ``y`` and ``groups`` are not used."""
        n = _count_rows(X)
        size = self.test_size or max(n // (self.n_splits + 1), 1)
        if (first := n - self.n_splits * size) <= self.horizon:
            raise InputError(
                f"{self.n_splits} test blocks of {size} rows and horizon {self.horizon} leave "
                f"none of {n} rows to train on. Lower n_splits or test_size"
            )
        for start in range(first, n, size):
            stop = start - self.horizon
            oldest = max(stop - (self.max_train_size or n), 0)
            yield np.arange(oldest, stop), np.arange(start, start + size)
