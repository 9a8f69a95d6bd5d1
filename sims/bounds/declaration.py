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
    """Say what your own bound claims, as a decorator. One that declares nothing is a heuristic.

    A bound is a plain function, and the names of its parameters say what it is given. It may ask
    for ``n`` and ``delta``; for facts on dependence, such as ``beta``, ``tau``, ``window`` and
    ``spectral``; and for data, as ``mean`` (an array of means), ``losses`` (paths of shape (reps,
    n)) or ``data`` (one replicate). It returns a half-width, a ``Width``, a ``Limits`` or
    ``(low, high)``, with one value for each path if it asks for ``mean`` or ``losses``.

    Parameters
    ----------
    standing : {"theorem", "asymptotic", "heuristic"}
        Whether it holds at every n under its assumption, holds in the limit, or is a rule of thumb.
    assumption : str, default ""
        What it assumes, which a theorem must state. This is for the reader, and decides nothing.
    name : str, optional
        Its name in results. By default that is the name of the function.
    target : {"risk", "conditional"}, default "risk"
        With "conditional" it is scored against each path's mean of E[L_t | all up to t - horizon].
    independent : bool, optional
        Whether it assumes independent rows. By default a theorem about the risk does, if it asks
        for no fact on dependence.
    bounded : bool, optional
        Whether it needs values in [0, 1]. By default a theorem does, and so does a ``binary``
        bound.
    equal_tails : bool, default False
        Whether each end misses at most delta / 2. On one side alone it is then given 2 delta.
    for_mean : bool, default False
        Whether a function of ``losses`` is about their mean, and so can be carried over to other
        statistics.
    binary : bool, default False
        Whether it needs losses that are 0 or 1.
    every_look : bool, default False
        Whether it holds at all n at once, as ``monitor`` needs.
    forms : tuple of callable, default ()
        Declared functions, of which the bound returns the one that suits its facts. That one then
        stands in for it.
    band : callable, optional
        A companion with the bound's facts and options, which takes ``losses`` and rising ``looks``
        in place of ``n``, and gives the ends at every look.
    on_coins : callable, optional
        A companion with the bound's facts and options, which takes no data. It gives the ``Limits``
        that a data-driven bound equals on 0/1 losses, so that the bound has exact laws.

    Returns
    -------
    callable
        A decorator, which marks the function and returns it.

    Examples
    --------
    >>> import mixcover as mc
    >>> @mc.declare("theorem", "stationary, independent beyond the window")
    ... def chebyshev(n, delta, window):
    ...     return (window / (4 * n * delta)) ** 0.5
    >>> result = mc.coverage(mc.Overlap(5, "coin"), chebyshev, n=500, reps=0)
    >>> result.standing.item(), result.verdict.item()
    ('theorem', 'covers')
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
