"""What a bound says of itself."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeVar, get_args

from ...generators.checks import InputError, unknown
from .ends import Ends, Rule

F = TypeVar("F", bound=Callable[..., Any])
Standing = Literal["theorem", "asymptotic", "heuristic"]
Target = Literal["risk", "conditional"]


@dataclass(frozen=True)
class Declaration:
    """What a bound says of itself. The fields are the arguments of ``declare``."""

    standing: Standing = "heuristic"
    assumption: str = ""
    name: str | None = None
    target: Target = "risk"
    independent: bool | None = None
    bounded: bool = False
    equal_tails: bool = False
    for_mean: bool = False
    binary: bool = False
    every_look: bool = False
    forms: tuple[Callable[..., Any], ...] = ()
    band: Callable[..., Ends] | None = None
    on_coins: Callable[..., Rule] | None = None


def declare(
    standing: Standing,
    assumption: str = "",
    *,
    name: str | None = None,
    target: Target = "risk",
    independent: bool | None = None,
    bounded: bool | None = None,
    equal_tails: bool = False,
    for_mean: bool = False,
    binary: bool = False,
    every_look: bool = False,
    forms: tuple[Callable[..., Any], ...] = (),
    band: Callable[..., Ends] | None = None,
    on_coins: Callable[..., Rule] | None = None,
) -> Callable[[F], F]:
    """Declare a bound's standing. A bound that declares nothing is a heuristic.

    ``assumption`` is for the reader, and decides nothing. ``target="conditional"`` scores it
    against the mean of E[L_t | all up to t - horizon]. ``independent`` says that it assumes
    independent rows: by default, a theorem about the risk does if it asks for no fact on
    dependence. ``bounded`` says that it needs values in [0, 1]: by default, a theorem does.
    ``equal_tails`` says that each end misses at most delta / 2, so one side alone gets 2 delta.
    ``for_mean`` says that a function of ``losses`` is about their mean, as one of ``summary`` is,
    and so can be carried over to other statistics. ``binary`` says that it needs 0/1 losses.

    ``every_look`` says that it holds at all n at once. A bound with ``forms`` returns the one of
    those declared functions that suits its facts, which then stands in for it. Two companions take
    the bound's own facts and options. ``band`` takes ``losses`` and rising ``looks`` in place of
    ``n``, and gives the ends at every look. ``on_coins`` takes no data, and gives the ``Limits``
    that a data-driven bound equals on 0/1 losses, so that it has exact laws.
    """
    if standing not in get_args(Standing):
        raise unknown("standing", standing, get_args(Standing))
    if target not in get_args(Target):
        raise unknown("target", target, get_args(Target))
    if standing == "theorem" and not assumption:
        raise InputError('a theorem names its assumption: declare("theorem", "independent rows")')

    needs_range = (standing == "theorem" or binary) if bounded is None else bounded
    declaration = Declaration(
        standing, assumption, name, target, independent, needs_range, equal_tails, for_mean, binary,
        every_look, forms, band, on_coins,
    )  # fmt: skip

    def attach(function: F) -> F:
        vars(function)["declaration"] = declaration
        return function

    return attach


def name_of(function: Callable[..., Any]) -> str:
    """The name that a bound goes by in studies and results."""
    if isinstance(function, functools.partial):
        return name_of(function.func) + spelled_options(function.keywords)
    declared = getattr(function, "declaration", Declaration()).name
    return declared or str(getattr(function, "__name__", type(function).__name__))


def spelled_options(options: Mapping[str, Any]) -> str:
    listed = ", ".join(f"{name}={value}" for name, value in sorted(options.items()))
    return f"({listed})" if options else ""
