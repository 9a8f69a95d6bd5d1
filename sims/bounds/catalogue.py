"""The built-in bounds, and which of them apply. A bound is chosen by what it declares."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from ...generators.discovery import defined_in
from .best import best
from .betting import betting
from .declaration import name_of
from .evaluate import Applied, explained
from .facts import Facts
from .failure import NotApplicableError
from .moment import moment
from .protocol import Bound, overridden_text


@functools.cache
def built_in() -> dict[str, Callable[..., Any]]:
    """The built-in bounds by name."""
    functions = filter(inspect.isfunction, defined_in(__package__))
    declared = {f: f.declaration for f in functions if hasattr(f, "declaration")}
    forms = {form for said in declared.values() for form in said.forms}
    return {name_of(f): f for f in declared if f not in forms}


@functools.cache
def _plain(name: str, function: Callable[..., Any]) -> Bound:
    return Bound(function, {}, name, name)


def applicable(
    facts: Facts,
    own: Sequence[Bound] = (),
    wanted: Callable[[Applied], bool] = lambda applied: True,
    **options: Any,
) -> dict[str, Applied]:
    """The ``wanted`` built-in bounds that the facts allow, and then the user's ``own``, by name.

    Each built-in one gets those ``options`` that it takes. A user's own must apply. A built-in
    bound for repeated looks is needlessly wide at one, so it is there only if it is in ``own``.
    """
    found = {}
    given = {key: value for key, value in options.items() if value is not None}
    # A gap that uses up delta would hide what else a bound needs.
    gapless = facts if facts.gap is None else replace(facts, gap=None)
    for name, function in built_in().items():
        bound = _plain(name, function)
        if bound.declaration.every_look:
            continue
        if taken := {key: value for key, value in given.items() if key in bound.parameters}:
            bound = replace(bound, options=taken)
        with contextlib.suppress(NotApplicableError):
            if wanted(applied := Applied(bound, gapless)):
                found[name] = applied if facts is gapless else Applied(bound, facts)
    for bound in own:
        while bound.name in found and bound.built_in_name != bound.name:
            bound = replace(bound, label=f"your {bound.name}")
        with explained(bound):
            found[bound.name] = found.get(bound.name) or Applied(bound, facts)
    return found


def is_theorem_for_dependent_rows(applied: Applied) -> bool:
    """Whether it is declared as one, about the risk. Fed an estimate, it is still a heuristic."""
    said = applied.bound.declaration
    return said.standing == "theorem" and said.target == "risk" and not applied.bound.independent


def is_betting(applied: Applied) -> bool:
    """Whether it is the theorem that narrows with the variance, and so suits all but 0/1 losses."""
    return applied.bound.function is betting


def narrowest(theorems: Iterable[Applied], mean: float | None) -> Applied | None:
    """The one that would be narrowest at ``mean``, of those that are not vacuous there.

    Of equal ones, it is the one that is most directly about what the user asserts.
    """
    ranked = []
    for place, each in enumerate(theorems):
        usable = each.rule is not None and (each.fixed if mean is None else each.rows.step == 1)
        if usable and (found := each.at(mean)).half_width is not None:
            indirect = "chosen" in found.details, len(each.used - each.facts.asserted)
            ranked.append((round(found.half_width, 12), indirect, place, each))
    return min(ranked)[-1] if ranked else None


def remarks_on_defaults(bounds: Iterable[Bound], facts: Facts) -> list[str]:
    """A sentence for each of a user's bounds whose own default gives way to a fact."""
    found = {bound.name: ", ".join(bound.overridden(facts)) for bound in bounds}
    return [overridden_text(name, defaults) for name, defaults in found.items() if defaults]


def theorem_for(facts: Facts, mean: float) -> Applied | None:
    """The built-in theorem to use on a mean near ``mean``. Known facts go before estimates.

    It is ``betting`` for losses that are known not to be 0/1. Else it is not ``best``, nor
    ``moment`` on the beta that a window implies: their small lead near 1/2 would cost the KL forms'
    large one near 0 and 1.
    """
    if facts.binary is False:
        with contextlib.suppress(NotApplicableError):
            return Applied(_plain("betting", betting), facts)
    found = applicable(facts, wanted=is_theorem_for_dependent_rows).values()
    implied = "window" in facts.asserted and "beta" not in facts.asserted
    passed_over = (best, moment) if implied else (best,)
    theorems = [each for each in found if each.bound.function not in passed_over]
    known = [each for each in theorems if each.standing == "theorem"]
    return narrowest(known or theorems, mean)
