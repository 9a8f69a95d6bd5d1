"""Any scikit-learn-style splitter, as fixed folds that test n rows."""

import copy
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...generators.checks import Floats, InputError, Integers, whole
from ..splitters.folds import MAX_SPLITS, CountedSplits, Fold, Splitter

MAX_CELLS = 2 * 10**7
"""Splits times rows."""
_LONGEST = 20  # times the rows to test


@dataclass(frozen=True)
class ShuffledKFold(CountedSplits):
    """Cross-validation that ignores time, to show in a scenario what that costs.

    The rows are dealt out at random, the same way on every call.

    Parameters
    ----------
    n_splits : int, default 5
        The number of folds, at least 2.

    Examples
    --------
    >>> import mixcover as mc
    >>> [len(test) for _, test in mc.ShuffledKFold(3).split(range(10))]
    [4, 3, 3]
    """

    kind = "shuffled"
    n_splits: int = 5

    def __post_init__(self) -> None:
        vars(self)["n_splits"] = whole("n_splits", self.n_splits, 2, MAX_SPLITS)

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Fold]:
        """Give the training and test rows of each split.

        Parameters
        ----------
        X : array_like
            The rows. Only their number is used.
        y, groups : optional
            These are not used. scikit-learn passes them.

        Returns
        -------
        iterator of (ndarray, ndarray)
            The positions of the training rows and of the test rows, for each split.

        Examples
        --------
        >>> import mixcover as mc
        >>> train, test = next(mc.ShuffledKFold(5).split(range(10)))
        >>> len(train), len(test)
        (8, 2)
        """
        dealt = np.random.default_rng(0).permutation(len(X)) % self.n_splits
        for fold in range(self.n_splits):
            yield np.flatnonzero(dealt != fold), np.flatnonzero(dealt == fold)


class Folds(NamedTuple):
    """Splits of a series, of which the last n rows that are ever tested are reported."""

    training: Floats
    """(rows, splits): each column averages the training rows of a split."""
    tests: list[Integers]
    """The reported rows that each split tests."""
    reported: Integers
    times: Integers
    """How many splits test each row."""

    @property
    def rows(self) -> int:
        return len(self.training)

    @property
    def shares(self) -> Floats:
        """The weight of each split in the mean of the reported rows."""
        return np.array([(1 / self.times[test]).sum() / len(self.reported) for test in self.tests])

    def pooled(self, losses: list[Any]) -> Floats:
        """Each reported row's mean loss, from each split's losses on its test rows."""
        totals = np.zeros((len(losses[0]), self.rows))
        for test, found in zip(self.tests, losses, strict=True):
            totals[:, test] += found
        return np.ascontiguousarray(totals[:, self.reported] / self.times[self.reported])


class Folding:
    """The folds of one splitter at each n. Every replicate has the same folds."""

    def __init__(self, splitter: Splitter) -> None:
        if isinstance(splitter, type | str) or not callable(getattr(splitter, "split", None)):
            raise InputError(
                f"splitter must be an object with a split method, or a table such as "
                f'{{ kind = "purged", horizon = 5 }}, not {splitter!r}'
            )
        self.splitter = copy.deepcopy(splitter)
        if not isinstance(getattr(splitter, "random_state", 0), int | np.integer):
            vars(self.splitter)["random_state"] = 0
        self.label = _named(splitter)
        self._latest: Folds | None = None

    def __call__(self, n: int) -> Folds:
        folds = self._latest
        if folds is None or len(folds.reported) != n:
            folds = self._latest = self._fold(n)
        return folds

    def _fold(self, n: int) -> Folds:
        """Lengthen the series until the splitter tests n rows of it."""
        rows, why = n, ""
        while rows <= max(_LONGEST * n, 10_000):
            try:
                splits = self._splits(rows)
            except _TooManyError:
                raise
            except Exception as error:  # as on a series too short for it
                splits, why = [], why or f" ({type(error).__name__}: {error})"
            tests = np.concatenate([np.arange(0), *(test for _, test in splits)])
            times = np.bincount(tests, minlength=rows)
            if (tested := int(np.count_nonzero(times))) >= n:
                return self._settled(splits, times, np.flatnonzero(times)[-n:])
            rows = min(2 * rows, math.ceil(rows * n / max(tested, 0.5)))
        raise InputError(
            f"{self.label} does not test n = {n:,} rows of any series up to {rows // 2:,} rows "
            f"long{why}. Lower n, or use a splitter that needs only the number of rows"
        )

    def _splits(self, rows: int) -> list[Fold]:
        """Some splitters give the test rows as a list of arrays."""
        everything, most = np.arange(rows), MAX_CELLS // rows
        given = copy.deepcopy(self.splitter).split(everything[:, None])
        splits = [
            (np.unique(everything[train]), np.unique(everything[_joined(test)]))
            for train, test in itertools.islice(given, most + 1)
        ]
        if len(splits) > most:
            raise _TooManyError(
                f"{self.label} makes over {most:,} splits of {rows:,} rows; the limit is "
                f"{MAX_CELLS:,} splits times rows. Use fewer splits"
            )
        if not all(len(train) > 1 for train, _ in splits):
            raise ValueError("a split has under 2 rows to train on")
        return splits

    def _settled(self, splits: list[Fold], times: Integers, reported: Integers) -> Folds:
        rows = len(times)
        flat = itertools.chain.from_iterable
        pairs = itertools.zip_longest(flat(splits), flat(self._splits(rows)))
        if not all(itertools.starmap(np.array_equal, pairs)):
            raise InputError(
                f"{self.label} gives other folds each time, so one seed would not give one result. "
                "Fix its seed, or give it a random_state"
            )
        kept = [(train, test[test >= reported[0]]) for train, test in splits]
        kept = [(train, test) for train, test in kept if len(test)]
        training = np.zeros((rows, len(kept)))
        for column, (train, _) in zip(training.T, kept, strict=True):
            column[train] = 1 / len(train)
        return Folds(training, [test for _, test in kept], reported, times)


class _TooManyError(InputError):
    pass


def _joined(rows: Any) -> Any:
    return np.concatenate(rows) if len(rows) and np.ndim(rows[0]) else rows


def _named(splitter: Any) -> str:
    """A label that holds no memory address."""
    name = getattr(splitter, "kind", type(splitter).__name__)
    options = [(k, v) for k, v in getattr(splitter, "__dict__", {}).items() if k[0] != "_"]
    shown = [f"{k}={v}" for k, v in options if isinstance(v, int | float) and (v or k == "horizon")]
    return f"{name}({', '.join(shown)})"
