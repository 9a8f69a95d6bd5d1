"""The one mechanism for bounds: a plain function whose parameter names say what it may know."""

import functools
import inspect
import math
import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...generators.checks import Floats, InputError, is_number, unknown
from ..summary import Summary
from .declaration import Declaration, name_of, spelled_options
from .ends import ROUNDING, Ends, Limits, Rule, Width, as_ends, each_path
from .facts import ASSUMABLE, DATA, DEPENDENCE, KNOWN, ON_REQUEST, Facts
from .failure import NotApplicableError

_OFFERED = (*KNOWN, "mean", *DATA)
_GROUNDS = frozenset({*DEPENDENCE, "horizon"})
_REQUIRED = inspect.Parameter.empty


@dataclass(frozen=True)
class Bound:
    """A bound function with its options. An option named after a fact replaces that fact."""

    function: Callable[..., Any]
    options: Mapping[str, Any] = field(default_factory=dict)
    label: str | None = None
    built_in_name: str | None = None
    """The name of a built-in function."""
    form: Callable[..., Any] | None = field(default=None, kw_only=True)
    """Of the forms that the function declares, the one that was chosen."""

    def __post_init__(self) -> None:
        settable = [name for name in self.parameters if name in ASSUMABLE or name not in self.asks]
        for option in self.options.keys() - set(settable):
            stem = self.built_in_name or name_of(self.function)
            raise unknown(f"option of {stem}", option, settable)
        if "data" in self.asks and (
            batched := self.asks & {"losses", "summary", "mean", "supremum"}
        ):
            raise InputError(
                f"{self.name} asks for one replicate as data, so not for {min(batched)}"
            )
        for name, default in self.parameters.items():
            if default is _REQUIRED and name not in self.asks and name not in self.options:
                why = "The true risk is never on offer. " if name == "risk" else ""
                raise InputError(
                    f"{self.name} asks for {name!r}, which is not a fact. {why}"
                    f"Give it a default, or use: {', '.join(_OFFERED)}"
                )

    @property
    def _in_use(self) -> Callable[..., Any]:
        return self.form or self.function

    @functools.cached_property
    def parameters(self) -> dict[str, Any]:
        """Each parameter that is still open, with its default."""
        fixed = self._in_use.keywords if isinstance(self._in_use, functools.partial) else {}
        return {
            name: parameter.default
            for name, parameter in inspect.signature(self._in_use).parameters.items()
            if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
            and name not in fixed
        }

    @functools.cached_property
    def asks(self) -> frozenset[str]:
        """The parameters that are facts or data. The rest are options."""
        offered = self.parameters.keys() & _OFFERED
        return frozenset(
            name for name in offered if name not in ON_REQUEST or self.parameters[name] is _REQUIRED
        )

    @functools.cached_property
    def name(self) -> str:
        return self.label or (self.built_in_name or name_of(self.function)) + spelled_options(
            self.options
        )

    @functools.cached_property
    def declaration(self) -> Declaration:
        function = getattr(self._in_use, "func", self._in_use)
        said: Declaration = getattr(function, "declaration", Declaration())
        if said.forms and self.options.keys() & _GROUNDS == {"horizon"}:
            return replace(said, target="conditional")
        return said

    def chosen(self, facts: Facts) -> "Bound":
        """The bound in the form that suits ``facts``. A form that has been chosen is kept.

        The facts that its options name go before all others, and known facts before estimates.
        """
        if not self.declaration.forms:
            return self
        offered = self.arguments(replace(facts, gap=None))
        grounds = (self.options.keys() & _GROUNDS) or (offered.keys() & _GROUNDS)
        grounds = (grounds - self.told(facts).estimated) or grounds
        kept = {k: v for k, v in offered.items() if k in grounds or k not in _GROUNDS}
        form = _called(self.function, **kept)
        taken = inspect.signature(form).parameters
        options = {k: v for k, v in self.options.items() if k in taken}
        return replace(self, form=form, options=options, label=self.name)

    @property
    def data_driven(self) -> bool:
        """Whether the bound needs more of the data than one mean."""
        forms = (Bound(form) for form in self.declaration.forms)
        return not self.asks.isdisjoint(DATA) or any(form.data_driven for form in forms)

    @property
    def independent(self) -> bool:
        """Whether it assumes independent rows."""
        said = self.declaration
        blind = said.standing == "theorem" and said.target == "risk" and not self.pays_for_gap
        return blind if said.independent is None else said.independent

    @property
    def pays_for_gap(self) -> bool:
        return self.declaration.target == "risk" and not self.asks.isdisjoint(DEPENDENCE)

    def told(self, facts: Facts) -> Facts:
        """``facts``, with those that its options replace, and the deferred ones that it needs."""
        told = {k: v for k, v in self.options.items() if k in self.asks}
        return (facts.assuming(told) if told else facts).including(self.asks)

    def overridden(self, facts: Facts) -> list[str]:
        """Its defaults, such as "window = 20", that give way to a different fact."""
        names = () if self.built_in_name else sorted(self.asks.intersection(ASSUMABLE))
        return [
            f"{name} = {default:g}"
            for name in names
            if is_number(default := self.parameters[name]) and name not in self.options
            if getattr(facts, name) not in (None, default)
        ]

    def arguments(self, facts: Facts) -> dict[str, Any]:
        """The facts and options to call the function with.

        The gap after training costs beta(gap + 1) of delta, unless the bound assumes independence
        or has a conditional target. A function that does not ask how many candidates there are,
        nor for their ``supremum``, gets its share of delta: the union bound.
        """
        facts, asked = self.told(facts), self.asks
        known = {name: getattr(facts, name) for name in KNOWN}
        known["planned"] = facts.planned or facts.n
        if not facts.estimand.of_paths and "data" not in asked:
            raise NotApplicableError("does not ask for data, which is all that a Problem gives")
        if self.declaration.bounded and not facts.bounded:
            raise NotApplicableError("needs values in a known range")
        if self.declaration.binary and facts.binary is False:
            raise NotApplicableError("needs losses that are 0 or 1")
        if facts.growth is not None and not {"growth", "supremum"} & asked:
            raise NotApplicableError("does not hold over an infinite class")
        if "supremum" in asked and facts.event is None:
            raise NotApplicableError("needs the losses of every candidate")
        if {"mean", "losses", "summary", "data"} & asked:
            _check_own_width(facts)
        if facts.gap is not None and self.pays_for_gap:
            if facts.beta is None:
                raise NotApplicableError("needs beta to price the gap after training")
            known["delta"] -= float(facts.beta(facts.gap + 1))
        if not {"candidates", "supremum"} & asked:
            known["delta"] /= facts.candidates
        if facts.side != "both" and self.declaration.equal_tails and "side" not in asked:
            known["delta"] = min(2 * known["delta"], 1 - ROUNDING)
        arguments = {k: v for k, v in self.options.items() if k not in asked}
        for name in (name for name in KNOWN if name in asked):
            if known[name] is not None:
                arguments[name] = known[name]
            elif self.parameters[name] is _REQUIRED:
                raise NotApplicableError(f"needs {name}")
        return arguments

    def rule(self, facts: Facts) -> Rule:
        """Evaluate a bound that is not data-driven."""
        if self.declaration.forms:
            return self.chosen(facts).rule(facts)
        arguments = self.arguments(facts)
        if arguments.get("delta", 1) <= 0:
            return Width(math.inf)
        if "mean" in self.asks:
            rule: Rule = Limits(functools.partial(_at_mean, self._in_use, arguments))
        else:
            rule = _checked(_called(self._in_use, **arguments), facts.n)
        if isinstance(rule, Width):
            return rule
        _check_own_width(facts)
        return replace(rule, estimand=facts.estimand)

    def interval(
        self, arguments: Mapping[str, Any], summary: Summary, rng: np.random.Generator | None
    ) -> Ends:
        """Evaluate a data-driven bound on some paths, given its ``arguments``."""
        if arguments.get("delta", 1) <= 0:
            return Width(math.inf).limits(summary.estimate)
        if "data" in self.asks:
            low, high = np.transpose(
                [self.interval_of(arguments, x.copy(), rng) for x in summary.losses]
            )
            return low, high
        return as_ends(self._call(arguments, summary, rng), summary.estimate, summary.estimand)

    def interval_of(
        self, arguments: Mapping[str, Any], data: Any, rng: np.random.Generator | None
    ) -> tuple[float, float]:
        """Evaluate a bound that asks for ``data`` on one replicate."""
        if arguments.get("delta", 1) <= 0:
            return -math.inf, math.inf
        returned = self.call_on(arguments, data, rng)
        try:
            low, high = returned if isinstance(returned, tuple) else np.ravel(returned)
            return float(low), float(high)
        except (TypeError, ValueError):
            raise TypeError(
                f"it must return two numbers, low and high, not {returned!r:.60}"
            ) from None

    def call_on(
        self, arguments: Mapping[str, Any], data: Any, rng: np.random.Generator | None
    ) -> Any:
        if "rng" in self.asks:
            return _called(self._in_use, **arguments, data=data, rng=rng)
        return _called(self._in_use, **arguments, data=data)

    def measure(
        self, arguments: Mapping[str, Any], summary: Summary, rng: np.random.Generator | None
    ) -> Floats:
        """Evaluate a function that gives one number for each path, such as an estimator."""
        return each_path(self._call(arguments, summary, rng), summary.mean)

    def _call(
        self, arguments: Mapping[str, Any], summary: Summary, rng: np.random.Generator | None
    ) -> Any:
        """Call the function with ``arguments`` and with the data that it asks for."""
        data = {"summary": summary, "rng": rng, "losses": summary.losses, "mean": summary.mean}
        asked = {name: value for name, value in data.items() if name in self.asks}
        return _called(self._in_use, **arguments, **asked)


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


def overridden_text(name: str, defaults: str) -> str:
    return (
        f"{name} was given the fact in place of its own default {defaults}. To keep that, rename "
        "the parameter, or give it as an option."
    )
