"""The calculator in reverse: how many rows each bound needs for a half-width."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

from ..generators.checks import number, whole
from ..sims.bound import Bound
from ..sims.facts import Facts
from ..sims.sample_size import fewest_rows
from .calculator import Given, answer_of, facts_from, offered_bounds
from .document import Document, Listing, Shown, standing_text


@dataclass(frozen=True, repr=False)
class RowsNeeded(Shown):
    """``rows`` maps each bound to an n that reaches the half-width, or None if none up to 10^12."""

    half_width: float
    delta: float
    rows: dict[str, int | None]
    standings: dict[str, tuple[str, str]]

    def to_dict(self) -> dict[str, Any]:
        bounds = {
            name: {
                "rows_needed": rows,
                **dict(zip(("standing", "assumption"), self.standings[name], strict=True)),
            }
            for name, rows in self.rows.items()
        }
        return {"half_width": self.half_width, "delta": self.delta, "bounds": bounds}

    def document(self) -> Document:
        rows = [
            [
                name,
                "over 10^12" if count is None else f"{count:,}",
                standing_text(*self.standings[name]),
            ]
            for name, count in self.rows.items()
        ]
        question = f"Rows needed for a half-width of {self.half_width:g} at delta = {self.delta:g}:"
        return Document([question, Listing(["bound", "rows", "standing"], rows)])


def rows_needed(
    half_width: float,
    *,
    mean: float | None = None,
    block_length: int | None = None,
    bounds: Sequence[Any] = (),
    **given: Unpack[Given],
) -> RowsNeeded:
    """How many rows each bound needs for this half-width. The arguments are ``calculate``'s.

    >>> rows_needed(0.05).rows["naive"]
    738
    """
    half_width = number("half_width", half_width, 0, 1, strict=True)
    mean = None if mean is None else number("mean", mean, 0, 1)
    least = 1 if block_length is None else 2 * whole("block_length", block_length, 1)
    facts = facts_from(max(least, 1000), given)
    rows, standings = {}, {}
    for bound in offered_bounds(bounds, block_length):
        if (answer := answer_of(bound, facts, mean)) is not None:
            standings[bound.name] = answer.standing, answer.assumption
            width_at = functools.partial(_width_at, bound, facts, mean)
            rows[bound.name] = fewest_rows(width_at, half_width, least if bound.options else 1)
    return RowsNeeded(half_width, facts.delta, rows, standings)


def _width_at(bound: Bound, facts: Facts, mean: float | None, n: int) -> float:
    answer = answer_of(bound, replace(facts, n=n), mean)
    return math.inf if answer is None or answer.half_width is None else answer.half_width
