"""A user's whole pipeline, as plain functions that make and analyse one replicate of any type."""

import contextlib
import copy
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

import numpy as np

from .checks import Floats, InputError, is_number, number
from .estimand import Estimand
from .numerics.scratch import Scratch
from .numerics.seeds import Generators, random_state
from .source import Draw, Source

_MOST_NUMBERS = 10_000  # of one replicate, that stand for it in a digest


@dataclass(frozen=True)
class Problem(Source):
    """Your own simulation, with the truth that its intervals should hold.

    Give it to ``coverage`` in place of a process. A bound is then a function that takes one
    replicate as ``data``, and ``delta`` if it needs it, and returns ``(low, high)``.

    Parameters
    ----------
    simulate : callable
        ``simulate(n, rng)`` returns one replicate of n rows, of any type. It must draw from
        ``rng``, a ``numpy.random.Generator``.
    truth : float or callable
        The value to cover, or a function of a replicate if it varies between them.
    estimate : callable, optional
        The point estimate, as a function of a replicate. By default it is each interval's middle.
    name : str, optional
        Its label in results. By default that is the name of ``simulate``.

    Examples
    --------
    The least and greatest of three values hold their median with probability 3/4.

    >>> import mixcover as mc
    >>> def simulate(n, rng):
    ...     return rng.random(n)
    >>> def extremes(data):
    ...     return data.min(), data.max()
    >>> result = mc.coverage(mc.Problem(simulate, truth=0.5), extremes, n=3, reps=1000)
    >>> abs(result.coverage.item() - 0.75) < 0.05
    True
    """

    kind = "problem"
    has_prefixes = declares_truth = draws_in_order = True
    simulate: Callable[[int, np.random.Generator], Any]
    truth: float | Callable[[Any], float]
    estimate: Callable[[Any], float] | None = None
    name: str | None = None

    def __post_init__(self) -> None:
        if not callable(self.simulate):
            raise InputError(f"simulate must be a function of n and rng, not {self.simulate!r}")
        if not (self.estimate is None or callable(self.estimate)):
            raise InputError(f"estimate must be a function of a replicate, not {self.estimate!r}")
        vars(self)["estimand"] = Estimand("truth", of_paths=False, estimated=bool(self.estimate))
        if not callable(self.truth):
            vars(self)["truth"] = number("truth", self.truth)

    @property
    def label(self) -> str:
        function = getattr(self.simulate, "func", self.simulate)
        name = getattr(function, "__name__", type(function).__name__).strip("<>")
        bound = ", ".join(f"{k}={v}" for k, v in getattr(self.simulate, "keywords", {}).items())
        return str(self.name or (f"{name}({bound})" if bound else name))

    @property
    def randomness(self) -> object:
        return self.simulate

    def facts(self) -> dict[str, Any]:
        return {}

    def coordinates(self) -> dict[str, Any]:
        return {"risk": None if callable(self.truth) else self.truth}

    def draw(self, n: int, reps: int, rng: np.random.Generator, scratch: Scratch) -> Draw:
        return _Pending(self, n, reps, rng)


class _Pending(Draw):
    """Replicates that are made one at a time, when they are asked for."""

    def __init__(self, problem: Problem, n: int, reps: int, rng: np.random.Generator) -> None:
        truth = np.full(reps, np.nan) if callable(problem.truth) else problem.truth
        super().__init__(np.empty((reps, 0)), truth)
        self._problem, self._n, self._rngs = problem, n, Generators(rng, reps)
        self._estimates, self._checked = np.full(reps, np.nan), False

    def replicate(self, index: int) -> Any:
        problem, rng = self._problem, self._rngs[index]
        before = None if self._checked else random_state(rng)
        data = self._called("simulate", problem.simulate, self._n, rng)
        if before and before == random_state(rng):
            raise InputError(
                f"{problem.label} must draw from the rng that it is given. Otherwise its "
                "replicates are not independent, or cannot be made again"
            )
        self._checked = True
        if problem.estimate is not None:
            self._estimates[index] = self._called("estimate", _as_float, problem.estimate, data)
        if callable(problem.truth) and isinstance(self.truth, np.ndarray):
            truth = self._called("truth", _as_float, problem.truth, data)
            self.truth[index] = number(f"the truth of {problem.label}", truth)
        return data

    def _called(self, role: str, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except (Exception, SystemExit) as error:
            place = f"{self._problem.label} at n = {self._n}"
            raise InputError(f"{role} of {place} raised {error!r}") from error

    def score(self, estimand: Estimand, rows: range, horizon: int | None) -> tuple[Floats, Any]:
        return self._estimates, self.truth


def _as_float(function: Callable[[Any], Any], data: Any) -> float:
    return float(np.asarray(function(copy.deepcopy(data))).item())


def first_rows(data: Any, count: int, n: int) -> Any:
    """A replicate of n rows, cut to ``count``: an array or a table, or a tuple or dict of them."""
    if isinstance(data, dict):
        return {key: first_rows(part, count, n) for key, part in data.items()}
    if isinstance(data, tuple):
        parts = [first_rows(part, count, n) for part in data]
        return data._make(parts) if hasattr(data, "_make") else tuple(parts)
    if is_number(data):
        return data
    if not hasattr(data, "__len__") or len(data) != n:
        raise TypeError(f"looks need each part of a replicate to have n = {n} rows")
    return getattr(data, "iloc", data)[:count]


def numbers_in(data: Any) -> Floats:
    """The first numbers of a replicate, wherever it keeps them."""
    with contextlib.suppress(TypeError, ValueError):
        return np.array(data, float).ravel()[:_MOST_NUMBERS]
    if hasattr(data, "items"):
        parts = [part for _, part in data.items()]
    else:
        parts = list(data) if isinstance(data, tuple | list) else []
    if is_dataclass(data):
        parts = [getattr(data, each.name) for each in fields(data)]
    parts = parts or [x for x in getattr(data, "__dict__", {}).values() if hasattr(x, "__array__")]
    return np.concatenate([[], *map(numbers_in, parts[:_MOST_NUMBERS])])[:_MOST_NUMBERS]
