"""Cross-validation without overlapping labels, in scikit-learn's splitter protocol.

``horizon`` has the meaning that ``nested`` gives it. Purging, the embargo and the combinatorial
folds are those of Lopez de Prado, Advances in Financial Machine Learning, counted in rows,
or in distinct dates if the rows have any.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import combinations
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from ...generators.checks import InputError, Integers, whole
from .times import time_ranks

Fold = tuple[Integers, Integers]
_Masks = tuple[NDArray[np.bool_], NDArray[np.bool_]]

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
        """Give the number of splits.

        Parameters
        ----------
        X, y, groups : optional
            These are not used. scikit-learn passes them.

        Returns
        -------
        int
            The number of splits.

        Examples
        --------
        >>> import mixcover as mc
        >>> mc.PurgedKFold(4, horizon=1).get_n_splits()
        4
        """
        return self.n_splits


def _check_whole(splitter: object, **ranges: tuple[int, float]) -> None:
    for name, (low, high) in ranges.items():
        object.__setattr__(splitter, name, whole(name, getattr(splitter, name), low, high))


class _ByTime(ABC):
    """A splitter of consecutive times, which it then hands back as rows."""

    @abstractmethod
    def _split_times(self, n: int) -> Iterator[_Masks]:
        """Which of ``n`` times each split trains on, and which it tests on."""

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Fold]:
        """Give the training and test rows of each split.

        If the rows have dates, they may come in any order. Those that share a date stay together,
        and the splitter's sizes then count dates.

        Parameters
        ----------
        X : array_like or DataFrame
            The rows, with any dates in the index or a column. Undated rows are in time order.
        y : array_like, optional
            The labels. The dates in their index are used if ``X`` has none.
        groups : array_like, optional
            The date of each row, in place of those of ``X`` and ``y``.

        Returns
        -------
        iterator of (ndarray, ndarray)
            The positions of the training rows and of the test rows, for each split.

        Examples
        --------
        >>> import mixcover as mc
        >>> dates = ["2024-01-03", "2024-01-02", "2024-01-01"] * 2
        >>> train, test = next(mc.WalkForward(1, horizon=1).split(range(6), groups=dates))
        >>> train.tolist(), test.tolist()
        ([2, 5], [0, 3])
        """
        ranks = time_ranks(X, y, groups)
        for train, test in self._split_times(int(ranks.max(initial=-1)) + 1):
            yield np.flatnonzero(train[ranks]), np.flatnonzero(test[ranks])


def _purged(n: int, folds: int, tested: Sequence[int], horizon: int, embargo: int) -> _Masks:
    """Test on the folds ``tested``, whose sizes are those of scikit-learn's ``KFold``."""
    if n < folds:
        raise InputError(f"{n} rows or dates cannot fill {folds} folds. Ask for fewer")
    size, longer = divmod(n, folds)
    train, test = np.ones(n, bool), np.zeros(n, bool)
    for fold in tested:
        start, stop = (edge * size + min(edge, longer) for edge in (fold, fold + 1))
        test[start:stop] = True
        train[max(start - horizon, 0) : stop + horizon + embargo] = False
    if not train.any():
        raise InputError(
            f"horizon {horizon} and embargo {embargo} leave none of {n} rows or dates to train "
            "on. Use more rows or smaller test folds"
        )
    return train, test


@dataclass(frozen=True)
class PurgedKFold(_ByTime, CountedSplits):
    """Cross-validation that tests on each consecutive fold, and trains on both sides of it.

    Training leaves out ``horizon`` rows before the fold, and ``horizon + embargo`` after it.
    scikit-learn takes it as ``cv``.

    Parameters
    ----------
    n_splits : int, default 5
        The number of folds, at least 2.
    horizon : int
        How far labels reach: that of row i uses times up to i + horizon. It may be 0.
    embargo : int, default 0
        The further rows to leave out after each test fold.

    Examples
    --------
    >>> import mixcover as mc
    >>> train, test = list(mc.PurgedKFold(2, horizon=2).split(range(10)))[1]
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

    def _split_times(self, n: int) -> Iterator[_Masks]:
        for fold in range(self.n_splits):
            yield _purged(n, self.n_splits, [fold], self.horizon, self.embargo)


@dataclass(frozen=True)
class CombinatorialPurgedKFold(_ByTime):
    """Cross-validation that tests on every choice of several folds, purged as in ``PurgedKFold``.

    Parameters
    ----------
    n_folds : int, default 6
        The number of consecutive folds, at least 2.
    n_test_folds : int, default 2
        How many of them each split tests on, from 1 to ``n_folds - 1``. There may be 100,000
        splits.
    horizon : int
        How far labels reach: that of row i uses times up to i + horizon. It may be 0.
    embargo : int, default 0
        The further rows to leave out after each test fold.

    Examples
    --------
    >>> import mixcover as mc
    >>> train, test = next(mc.CombinatorialPurgedKFold(4, 2, horizon=1).split(range(8)))
    >>> train.tolist(), test.tolist()
    ([5, 6, 7], [0, 1, 2, 3])
    """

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

    def _split_times(self, n: int) -> Iterator[_Masks]:
        for tested in self._choices():
            yield _purged(n, self.n_folds, tested, self.horizon, self.embargo)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Give the number of splits, which is the number of ways to choose the test folds.

        Parameters
        ----------
        X, y, groups : optional
            These are not used. scikit-learn passes them.

        Returns
        -------
        int
            The number of splits.

        Examples
        --------
        >>> import mixcover as mc
        >>> mc.CombinatorialPurgedKFold(6, 2, horizon=1).get_n_splits()
        15
        """
        return math.comb(self.n_folds, self.n_test_folds)

    def paths(self) -> Integers:
        """Give the backtest paths, each of which predicts every row once.

        Returns
        -------
        ndarray
            Entry [p, f] is the number of the split from which path p takes fold f.

        Examples
        --------
        >>> import mixcover as mc
        >>> mc.CombinatorialPurgedKFold(3, 2, horizon=0).paths().tolist()
        [[0, 0, 1], [1, 2, 2]]
        """
        by_fold = np.argsort(list(self._choices()), axis=None, kind="stable")
        return (by_fold // self.n_test_folds).reshape(self.n_folds, -1).T


@dataclass(frozen=True)
class WalkForward(_ByTime, CountedSplits):
    """Cross-validation that tests on each of the last blocks, and trains on the past alone.

    Training stops ``horizon`` rows before the block. scikit-learn takes it as ``cv``.

    Parameters
    ----------
    n_splits : int, default 5
        The number of test blocks, at least 1.
    horizon : int
        How far labels reach: that of row i uses times up to i + horizon. It may be 0.
    test_size : int, optional
        The rows in each test block. By default it is ``n // (n_splits + 1)`` for n rows.
    max_train_size : int, optional
        The most rows to train on, which are the latest. By default all the past is used.

    Examples
    --------
    >>> import mixcover as mc
    >>> for train, test in mc.WalkForward(2, horizon=1).split(range(9)):
    ...     print(train, test)
    [0 1] [3 4 5]
    [0 1 2 3 4] [6 7 8]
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

    def _split_times(self, n: int) -> Iterator[_Masks]:
        size = self.test_size or max(n // (self.n_splits + 1), 1)
        if (first := n - self.n_splits * size) <= self.horizon:
            raise InputError(
                f"{self.n_splits} test blocks of {size} and horizon {self.horizon} leave "
                f"none of {n} rows or dates to train on. Lower n_splits or test_size"
            )
        time = np.arange(n)
        for start in range(first, n, size):
            stop = start - self.horizon
            oldest = max(stop - (self.max_train_size or n), 0)
            yield (oldest <= time) & (time < stop), (start <= time) & (time < start + size)
