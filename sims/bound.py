"""The one mechanism for bounds: a plain function whose parameter names say what it may know."""

import functools
import inspect
import math
import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar, get_args

import numpy as np

from ..generators.checks import Floats, InputError, unknown
from .facts import ASSUMABLE, DATA, DEPENDENCE, KNOWN, Facts

F = TypeVar("F", bound=Callable[..., Any])
Standing = Literal["theorem", "asymptotic", "heuristic"]
Interval = tuple[Floats, Floats]

ROUNDING = 1e-12
"""A risk this near an end of an interval is on it: float rounding must not decide a tie."""


class NotApplicableError(Exception):
    """A bound needs a fact that is not on offer."""


@dataclass(frozen=True)
class Width:
    """An interval of fixed half-width around the mean of ``rows`` (all rows by default).

    An infinite half-width is a vacuous bound. ``details`` are shown beside it.
    """

    half_width: float
    rows: range | None = None
    details: Mapping[str, Any] = field(default_factory=dict)

    def limits(self, mean: Floats) -> Interval:
        return mean - self.half_width, mean + self.half_width

    def __float__(self) -> float:
        return float(self.half_width)


@dataclass(frozen=True)
class Limits:
    """An interval whose ends are ``function(mean)``, for an array of means of ``rows``."""

    function: Callable[[Floats], Any]
    rows: range | None = None
    details: Mapping[str, Any] = field(default_factory=dict)

    def limits(self, mean: Floats) -> Interval:
        return as_interval(self.function(mean), mean)


Rule = Width | Limits
"""What is left of a bound once the facts are in: a map from one mean to an interval."""


def as_interval(returned: Any, mean: Floats) -> Interval:
    """Check what a bound returned: ``(low, high)``, or half-widths around ``mean``.

    One number for a whole batch is refused unless it is no limit at all. It would come from pooling
    the paths, as a forgotten ``axis=1`` does, and would seem to cover.
    """
    if returned is None:
        raise TypeError("it returned None, not (low, high)")
    if isinstance(returned, tuple | list) or np.ndim(returned) == 2:
        if len(returned) != 2:
            raise TypeError(f"it must return (low, high), not {len(returned)} things")
        low, high = _each_path(returned[0], mean, most=0), _each_path(returned[1], mean, least=1)
    else:
        half_widths = _each_path(returned, mean, least=1)
        low, high = mean - half_widths, mean + half_widths
    if (low > high + ROUNDING).any():
        raise ValueError("it returned an interval whose low end is above its high end")
    return low, high


def _each_path(
    returned: Any, mean: Floats, least: float = math.inf, most: float = -math.inf
) -> Floats:
    """One value for each path. A single one serves only from ``least`` up, or ``most`` down."""
    values = np.asarray(returned, dtype=float)
    if values.shape != mean.shape and (values.ndim or most < values < least):
        raise TypeError(
            f"it must give one value for each path, in arrays of shape {mean.shape}, not "
            f"{values.shape}. Reduce losses with axis=1"
        )
    return np.broadcast_to(values, mean.shape)


def missed(low: Floats, high: Floats, target: Floats | float) -> Any:
    """Whether ``target`` lies strictly outside each closed interval."""
    return (target < low - ROUNDING) | (target > high + ROUNDING)


@dataclass(frozen=True)
class Declaration:
    """What a bound says of itself."""

    standing: Standing = "heuristic"
    assumption: str = ""
    name: str | None = None
    target: Literal["risk", "conditional"] = "risk"


def declare(
    standing: Standing,
    assumption: str = "",
    *,
    name: str | None = None,
    target: Literal["risk", "conditional"] = "risk",
) -> Callable[[F], F]:
    """Declare a bound's standing. A bound that declares nothing is a heuristic.

    ``target="conditional"`` scores it against the mean of E[L_t | all up to t - horizon].
    """
    if standing not in get_args(Standing):
        raise unknown("standing", standing, get_args(Standing))
    if target not in ("risk", "conditional"):
        raise unknown("target", target, ("risk", "conditional"))
    if standing == "theorem" and not assumption:
        raise InputError('a theorem names its assumption: declare("theorem", "independent rows")')

    def attach(function: F) -> F:
        vars(function)["declaration"] = Declaration(standing, assumption, name, target)
        return function

    return attach


def name_of(function: Callable[..., Any]) -> str:
    """The name that a bound goes by in studies and results."""
    if isinstance(function, functools.partial):
        return name_of(function.func) + _spelled(function.keywords)
    declared = getattr(function, "declaration", Declaration()).name
    return declared or str(getattr(function, "__name__", type(function).__name__))


def _spelled(options: Mapping[str, Any]) -> str:
    listed = ", ".join(f"{name}={value}" for name, value in sorted(options.items()))
    return f"({listed})" if options else ""


@dataclass(frozen=True)
class Bound:
    """A bound function with its options. An option named after a fact replaces that fact."""

    function: Callable[..., Any]
    options: Mapping[str, Any] = field(default_factory=dict)
    label: str | None = None
    stem: str | None = None
    """The name of a built-in function."""

    def __post_init__(self) -> None:
        offered = (*KNOWN, "mean", *DATA)
        settable = [name for name in self.parameters if name in ASSUMABLE or name not in offered]
        for option in self.options:
            if option not in settable:
                raise unknown(f"option of {self.stem or name_of(self.function)}", option, settable)
        for name, required in self.parameters.items():
            if required and name not in offered and name not in self.options:
                why = "The true risk is never on offer. " if name == "risk" else ""
                raise InputError(
                    f"{self.name} asks for {name!r}, which is not a fact. {why}"
                    f"Give it a default, or use: {', '.join(offered)}"
                )

    @functools.cached_property
    def parameters(self) -> dict[str, bool]:
        """Each parameter that is still open, and whether it is required."""
        fixed = self.function.keywords if isinstance(self.function, functools.partial) else {}
        return {
            name: parameter.default is parameter.empty
            for name, parameter in inspect.signature(self.function).parameters.items()
            if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
            and name not in fixed
        }

    @functools.cached_property
    def name(self) -> str:
        return self.label or (self.stem or name_of(self.function)) + _spelled(self.options)

    @property
    def declaration(self) -> Declaration:
        function = getattr(self.function, "func", self.function)
        return getattr(function, "declaration", Declaration())

    @property
    def data_driven(self) -> bool:
        """Whether the bound needs more of the data than one mean."""
        return any(name in self.parameters for name in DATA)

    def standing(self, facts: Facts) -> Standing:
        """The declared standing, except that a bound fed an estimate is a heuristic."""
        return "heuristic" if facts.estimated & set(self.parameters) else self.declaration.standing

    def arguments(self, facts: Facts) -> dict[str, Any]:
        """The facts and options to call the function with.

        The gap after training costs beta(gap + 1) of delta, unless the bound assumes independence
        or has a conditional target. A function that does not ask how many candidates there are,
        nor for their ``supremum``, gets its share of delta: the union bound.
        """
        facts = facts.assuming(**{k: v for k, v in self.options.items() if k in ASSUMABLE})
        known = {name: getattr(facts, name) for name in KNOWN}
        asked = set(self.parameters)
        if facts.growth is not None and not {"growth", "supremum"} & asked:
            raise NotApplicableError("does not hold over an infinite class")
        if "supremum" in asked and facts.event is None:
            raise NotApplicableError("needs the losses of every candidate")
        if {"mean", "losses", "summary"} & asked:
            _check_own_width(facts)
        if facts.gap is not None and self._pays_for_gap:
            if facts.beta is None:
                raise NotApplicableError("needs beta to price the gap after training")
            known["delta"] -= float(facts.beta(facts.gap + 1))
        if not {"candidates", "supremum"} & asked:
            known["delta"] /= facts.candidates
        arguments = {k: v for k, v in self.options.items() if k not in ASSUMABLE}
        for name, required in self.parameters.items():
            if known.get(name) is not None:
                arguments[name] = known[name]
            elif required and name in known:
                raise NotApplicableError(f"needs {name}")
        return arguments

    @property
    def _pays_for_gap(self) -> bool:
        return self.declaration.target == "risk" and any(n in self.parameters for n in DEPENDENCE)

    def rule(self, facts: Facts) -> Rule:
        """Evaluate a bound that is not data-driven."""
        arguments = self.arguments(facts)
        if arguments.get("delta", 1) <= 0:
            return Width(math.inf)
        if "mean" in self.parameters:
            return Limits(functools.partial(_at_mean, self.function, arguments))
        rule = _checked(_called(self.function, **arguments), facts.n)
        if isinstance(rule, Limits):
            _check_own_width(facts)
        return rule

    def interval(
        self, arguments: Mapping[str, Any], summary: Any, rng: np.random.Generator | None
    ) -> Interval:
        """Evaluate a data-driven bound on the paths of a ``Summary``, given its ``arguments``."""
        if arguments.get("delta", 1) <= 0:
            return Width(math.inf).limits(summary.mean)
        return as_interval(self._call(arguments, summary, rng), summary.mean)

    def measure(
        self, arguments: Mapping[str, Any], summary: Any, rng: np.random.Generator | None
    ) -> Floats:
        """Evaluate a function that gives one number for each path, such as an estimator."""
        return _each_path(self._call(arguments, summary, rng), summary.mean)

    def _call(
        self, arguments: Mapping[str, Any], summary: Any, rng: np.random.Generator | None
    ) -> Any:
        """Call the function with ``arguments`` and with the data that it asks for."""
        data = {"summary": summary, "rng": rng, "losses": summary.losses, "mean": summary.mean}
        asked = {name: value for name, value in data.items() if name in self.parameters}
        return _called(self.function, **arguments, **asked)


def _check_own_width(facts: Facts) -> None:
    """An interval that is shaped by one candidate's losses says nothing of the others."""
    if facts.event not in (None, "selected"):
        raise NotApplicableError(f"the {facts.event} event needs one half-width for all candidates")


def _called(function: Callable[..., Any], /, **arguments: Any) -> Any:
    try:
        return function(**arguments)
    except SystemExit as stop:  # it would end the command as a success
        raise RuntimeError("it called exit()").with_traceback(stop.__traceback__) from None


def _at_mean(function: Callable[..., Any], arguments: Mapping[str, Any], mean: Floats) -> Any:
    return _called(function, **arguments, mean=mean)


def _checked(returned: Any, n: int) -> Rule:
    if isinstance(returned, np.ndarray) and returned.size == 1:
        returned = returned.item()
    if isinstance(returned, numbers.Real):
        returned = Width(float(returned))
    if not isinstance(returned, Width | Limits):
        raise TypeError(f"it must return a half-width, not {type(returned).__name__}")
    if isinstance(returned, Width) and returned.half_width < 0:
        raise ValueError(f"it returned the negative half-width {returned.half_width}")
    rows = returned.rows
    if rows is not None and not (isinstance(rows, range) and rows and 0 <= rows[0] <= rows[-1] < n):
        raise ValueError(f"its rows must be a rising, non-empty range within range({n})")
    return returned
