"""What a bound may know."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np

from ...generators.checks import InputError, number, unknown, whole
from ...generators.estimand import RISK, Estimand

if TYPE_CHECKING:
    from ...generators.source import Source

Beta = Callable[[Any], Any]
"""beta(a) at one lag, or at an array of lags."""

Side = Literal["both", "upper", "lower"]

DEPENDENCE = ("beta", "tau", "window", "spectral", "eigenvalue", "mixing_time")
"""The facts that describe dependence. A process may lack any of them."""

DEFERRED = ("variance", "reversible", "eigenvalue", "mixing_time")
"""The facts that a source works out only when a bound asks for them."""

DATA = ("data", "losses", "summary", "rng", "supremum")
"""The facts that make a bound data-driven."""

MAX_ROWS = 10**12


@dataclass(frozen=True)
class Facts:
    """The facts on offer before any data is seen. ``None`` is a fact that is not known."""

    n: int
    delta: float
    beta: Beta | None = None
    tau: float | None = None
    window: int | None = None
    """Rows this far apart are independent."""
    spectral: float | None = None
    """The norm of the Markov operator on functions of mean zero."""
    horizon: int | None = None
    """A row's loss is known this many rows after its prediction is made."""
    candidates: int = 1
    """The bound must hold for this many candidates at once."""
    gap: int | None = None
    """Rows dropped after training, if the candidates were trained on the same series."""
    growth: Callable[[int], float] | None = None
    """For an infinite class of candidates: the most loss patterns it can give to k rows."""
    event: str | None = None
    """Where a study draws every candidate: what is scored (selected, uniform or oracle)."""
    bounded: bool = True
    """Whether the estimand is a mean of values that cannot leave [0, 1]."""
    binary: bool | None = None
    """Whether every value that has been seen is 0 or 1. None if none has been."""
    side: Side = "both"
    """For "upper", the claim is only that the truth is at most the high end."""
    planned: int | None = None
    """The rows that there will be in the end, if n is an earlier look at them."""
    estimand: Estimand = RISK
    asserted: frozenset[str] = frozenset()
    """The facts that a user gave, as opposed to true or implied ones."""
    estimated: frozenset[str] = frozenset()
    """The facts that are estimates. A theorem that reads one is a heuristic."""
    variance: float | None = None
    """Of one row, where the estimand is a mean."""
    reversible: bool | None = None
    """Whether the Markov chain behind the rows is in detailed balance."""
    eigenvalue: float | None = None
    """The spectral radius of its operator on functions of mean zero."""
    mixing_time: int | None = None
    """The fewest steps that take it within 1/4 of its stationary law, from every state."""
    deferred: Callable[[str], Any] | None = field(default=None, repr=False, compare=False)
    """Gives the true value of each of ``DEFERRED``."""

    def __post_init__(self) -> None:
        checked = {
            "n": whole("n", self.n, 1, MAX_ROWS),
            "delta": number("delta", self.delta, 0, 1, strict=True),
            "candidates": whole("candidates", self.candidates, 1, 10**100),
            "beta": None if self.beta is None else as_beta(self.beta),
            "tau": None if self.tau is None else number("tau", self.tau, 0),
            "variance": None if self.variance is None else number("variance", self.variance, 0),
        }
        for name in ("spectral", "eigenvalue"):
            if getattr(self, name) is not None:
                checked[name] = number(name, getattr(self, name), 0, 1)
        if self.reversible is not None and not isinstance(self.reversible, bool | np.bool_):
            raise InputError(f"reversible must be true or false, not {self.reversible!r}")
        for name, least in (("window", 1), ("horizon", 1), ("gap", 0), ("mixing_time", 1)):
            if getattr(self, name) is not None:
                checked[name] = whole(name, getattr(self, name), least, MAX_ROWS)
        if not isinstance(self.bounded, bool | np.bool_):
            raise InputError(f"bounded must be true or false, not {self.bounded!r}")
        if self.side not in get_args(Side):
            raise unknown("side", self.side, get_args(Side))
        vars(self).update(checked)

    @classmethod
    def of(cls, source: "Source", n: int, delta: float, side: Side = "both") -> "Facts":
        """The true facts of a source."""
        estimand = source.estimand
        bounded = estimand.is_mean and (estimand.low, estimand.high) == (0, 1)
        known: dict[str, Any] = source.facts() | {"deferred": source.deferred_fact}
        return cls(n, delta, bounded=bounded, side=side, estimand=estimand, **known)

    def including(self, names: frozenset[str]) -> "Facts":
        """These facts, with any of ``names`` that were deferred worked out."""
        if self.deferred is None or names.isdisjoint(DEFERRED):
            return self
        lacking = [name for name in names.intersection(DEFERRED) if getattr(self, name) is None]
        return replace(self, **{name: self.deferred(name) for name in lacking}) if lacking else self

    def assuming(self, asserted: Mapping[str, Any], estimated: Iterable[str] = ()) -> "Facts":
        """These facts with a user's assertions in their place, of which some are ``estimated``.

        A window implies what is not otherwise known: a horizon, that tau is at most the window,
        and that beta is 0 from there on. It cuts off a beta that is asserted with it.
        """
        for name in asserted.keys() - set(ASSUMABLE):
            raise unknown("fact", name, ASSUMABLE)
        if not (asserted or (estimated := set(estimated))):
            return self
        for name in set(estimated) - set(DEPENDENCE):
            raise unknown("estimated fact", name, DEPENDENCE)
        guesses = self.estimated.difference(asserted).union(estimated)
        facts = replace(self, **asserted, asserted=self.asserted.union(asserted), estimated=guesses)
        if "window" not in asserted or not (window := facts.window):
            return facts
        implied: dict[str, Any] = {
            k: window for k in ("tau", "horizon") if getattr(facts, k) is None
        }
        if facts.beta is None or "beta" in asserted:
            implied["beta"] = Windowed(window, facts.beta or Decay("poly", 0))
        return replace(
            facts, **implied, estimated=guesses.union(implied if "window" in guesses else ())
        )

    def spelled(self, name: str) -> str:
        """One fact for a reader, such as "window = 5"."""
        value = getattr(self, name)
        if name in self.estimated:
            return f"an estimated {name}"
        if name == "reversible":
            return "a reversible chain" if value else "a chain that is not reversible"
        if name != "beta":
            return f"{name} = {value:,.12g}"
        beta = value.beta if isinstance(value, Windowed) else value
        return f"beta(a) = {beta}" if isinstance(beta, Decay) else "the given beta"


ASSUMABLE = (*DEPENDENCE, "variance", "reversible", "horizon", "candidates", "gap", "bounded")
KNOWN = ("n", "delta", *ASSUMABLE, "growth", "side", "planned")
"""The facts that a bound may ask for."""
ON_REQUEST = ("bounded", "side", "planned", "data", *DEFERRED)
"""Names that a user's bound may have for options: only a parameter with no default gets these."""


def are_binary(values: Any) -> bool:
    return bool(((values == 0) | (values == 1)).all())


@dataclass(frozen=True)
class Supremum:
    """The fact ``supremum``: how well the candidates fit given signs, on ``len(self)`` paths."""

    function: Callable[[range, range, Any], Any]
    paths: range

    def __len__(self) -> int:
        return len(self.paths)

    def __call__(self, rows: range, signs: Any) -> Any:
        """The largest |sum over ``rows`` of sign * (loss - 1/2)| that any candidate gives.

        ``signs`` has the shape (paths, vectors, rows), and the result (paths, vectors).
        """
        signs = np.asarray(signs)
        if signs.ndim != 3 or signs.shape[::2] != (len(self), len(rows)) or (abs(signs) != 1).any():
            raise ValueError(f"signs must be 1 or -1, of shape ({len(self)}, any, {len(rows)})")
        return self.function(self.paths, rows, signs.astype(np.int8, copy=False))


@dataclass(frozen=True)
class Decay:
    """beta(a) = min(1, factor * exp(-rate * a)), or min(1, factor * a ** -rate).

    >>> round(float(Decay.parse("exp:0.35")(10)), 6), float(Decay.parse("poly:2,5")(10))
    (0.030197, 0.05)
    """

    shape: str
    rate: float
    factor: float = 1.0

    @classmethod
    def parse(cls, text: str) -> "Decay":
        """Read ``exp:RATE``, ``poly:POWER``, or either followed by ``,FACTOR``."""
        shape, _, rest = text.strip().lower().partition(":")
        try:
            values = [float(part) for part in rest.split(",")]
        except ValueError:
            values = []
        if shape not in ("exp", "poly") or len(values) not in (1, 2):
            raise InputError(
                f"cannot read beta {text!r}. Write exp:0.35 for exp(-0.35 a), poly:2 for a^-2, "
                "or exp:0.35,4 for 4 exp(-0.35 a)"
            )
        names = (f"the rate of beta {text!r}", f"the factor of beta {text!r}")
        number(names[1], values[-1] if values[1:] else 1, 0, strict=True)
        return cls(shape, *(number(*p, 0) for p in zip(names, values, strict=False)))

    def __call__(self, lags: Any) -> Any:
        lags = np.asarray(lags, dtype=float)
        with np.errstate(divide="ignore", over="ignore"):
            decayed = np.exp(-self.rate * lags) if self.shape == "exp" else lags**-self.rate
            return np.where(lags == 0, 1.0, np.minimum(1.0, self.factor * decayed))[()]

    def __str__(self) -> str:
        decay = f"exp(-{self.rate:g} a)" if self.shape == "exp" else f"a^-{self.rate:g}"
        return decay if self.factor == 1 else f"{self.factor:g} {decay}"


@dataclass(frozen=True)
class Windowed:
    """``beta`` below the ``window``, and 0 from there on."""

    window: int
    beta: Beta

    def __call__(self, lags: Any) -> Any:
        return np.where(np.asarray(lags) < self.window, self.beta(lags), 0.0)[()]


@dataclass(frozen=True)
class CheckedBeta:
    """A beta function that takes arrays, and cannot hand a theorem a negative value or NaN."""

    function: Beta

    def __call__(self, lags: Any) -> Any:
        with np.errstate(all="ignore"):
            values = self._values(np.asarray(lags))
        if not (values >= 0).all():
            raise InputError("beta(a) must lie in [0, 1], but it gave a negative value or NaN")
        return np.minimum(values, 1.0)[()]

    def _values(self, lags: Any) -> Any:
        """Floats go first, because powers of NumPy's integers overflow silently.

        One number for many lags is never spread over them: it may be their minimum.
        """
        functions: list[Beta] = [self.function, np.vectorize(self.function, otypes=[float])]
        for function, kind in itertools.product(functions, ("float64", "int64")):
            try:
                values = np.asarray(function(lags.astype(kind)[()]), dtype=float)
            except InputError:
                raise
            except Exception as error:
                failure = error
            else:
                if values.shape == lags.shape:
                    return values
                failure = TypeError("it must give one number for each lag")
        raise InputError(f"beta(a) failed: {failure!r}") from failure


def as_beta(beta: Beta | str) -> Beta:
    """A checked beta function, from a function of the lag or from text such as ``exp:0.35``."""
    if isinstance(beta, str):
        return Decay.parse(beta)
    if not callable(beta):
        raise InputError(f"beta must be a function of the lag or text such as exp:0.35, not {beta}")
    return beta if isinstance(beta, Decay | Windowed | CheckedBeta) else CheckedBeta(beta)
