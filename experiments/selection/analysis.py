"""From a matrix of losses to a winner, and what may be said of it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...generators.checks import InputError, array, number, whole
from ...sims import selection
from ...sims.bound import ROUNDING
from ...sims.facts import Beta, as_beta
from ...sims.selection import Range
from ...sims.splits import NestedSplit
from ..calculator import Given, facts_from
from ..reading import Table
from . import blocks
from .findings import Terms, by_candidate, on_selection_rows, on_test_rows
from .record import Selection, make_record


def select(
    losses: Any,
    baseline: str,
    *,
    test: Any = None,
    split: NestedSplit | None = None,
    horizon: int | None = None,
    gap: int | None = None,
    delta: float = 0.05,
    window: int | None = None,
    beta: Beta | str | None = None,
    tau: float | None = None,
    range: Sequence[float] | None = None,
    units: str | None = None,
    ignore: Sequence[str] | None = None,
    seed: int = 0,
    provenance: Mapping[str, Any] | None = None,
) -> Selection:
    """Pick the column of ``losses`` with the lowest mean, and compare it with ``baseline``.

    ``losses`` and the later ``test`` block are anything that ``read_table`` reads. ``split`` gives
    the ``horizon`` and the ``gap`` after training. ``window``, ``beta``, ``tau`` and ``range`` are
    your assertions about the rows of all candidates together. ``provenance`` goes in the record.

    >>> select({"old": [1, 1, 0, 1], "new": [0, 1, 0, 1]}, "old").selected
    'new'
    """
    horizon, gap = _timing(split, horizon, gap)
    if units is not None and not isinstance(units, str):
        raise InputError(f"units must be text, such as 'squared error', not {units!r}")
    delta, seed = number("delta", delta, 1e-12, 0.5), whole("seed", seed, 0, 2**63)
    given = _given(delta, horizon, window, beta, tau)

    table = blocks.selection_rows(losses, baseline, ignore, split)
    base, tied = table.position(baseline), selection.leaders(by_candidate(table))
    winner = base if base in tied else int(tied[0])
    tables, later = [table], None
    if test is not None:
        pair = list(dict.fromkeys([table.columns[winner], table.columns[base]]))
        needed = max(horizon or 0, (given["window"] or 1) - 1)
        later = blocks.later_rows(table, test, pair, needed, split)
        tables.append(later.table)

    terms = Terms(given, horizon or 0, _range(range, tables), split)
    found = on_selection_rows(table, winner, base, terms, gap, seed)
    if later is not None:
        found |= on_test_rows(later, terms)
    found |= {
        "gain": 0.0 - found["difference"]["mean"],
        "delta": delta,
        "horizon": horizon,
        "gap": gap,
        "asserted": {"window": given["window"], "beta": _spelled(beta), "tau": given["tau"]},
        "units": units,
        "range": terms.within,
        "range_declared": range is not None,
        "split": None if split is None else split.to_dict(),
        "seed": seed,
    }
    return Selection(make_record(found, tables, {} if provenance is None else provenance))


def _given(delta: float, horizon: int | None, window: Any, beta: Any, tau: Any) -> Given:
    """The user's assertions, checked, as the calculator takes them.

    A label that uses times up to i + h is known when row i + h is predicted, so the martingale's
    horizon is the label's. It is at least 1, because no row may be given its own loss.
    """
    facts = facts_from(1, {"window": window, "beta": beta, "tau": tau})
    return {
        "delta": delta,
        "horizon": (facts.window if horizon is None else horizon) or 1,
        "window": facts.window,
        "beta": beta,
        "tau": None if tau is None else facts.tau,
    }


def _spelled(beta: Beta | str | None) -> str | None:
    if isinstance(beta, str):
        return str(as_beta(beta))
    return None if beta is None else "a function"


def _timing(split: Any, horizon: Any, gap: Any) -> tuple[int | None, int | None]:
    """The horizon and the gap after training, which must cover it."""
    horizon = None if horizon is None else whole("horizon", horizon, 0, 10**12)
    gap = None if gap is None else whole("gap", gap)
    if split is None:
        if gap is not None and horizon is not None and gap < horizon:
            raise InputError(
                f"a gap of {gap} does not cover the horizon of {horizon}: training labels reach "
                f"into the selection block. Drop its first {horizon - gap} rows"
            )
        return horizon, gap
    if not isinstance(split, NestedSplit):
        raise InputError(f"split must come from mc.nested_split, not be a {type(split).__name__}")
    own = split.horizon, split.tune.start - split.train.stop
    for name, value, wanted in zip(("horizon", "gap"), (horizon, gap), own, strict=True):
        if value not in (None, wanted):
            raise InputError(f"{name} is {value}, but the split's is {wanted}. Leave {name} out")
    return own


def _range(declared: Any, tables: Sequence[Table]) -> Range | None:
    """The declared range, else [0, 1] if no loss contradicts it. Never the sample's own."""
    ends = [0.0, 1.0] if declared is None else array("range", declared).tolist()
    if len(ends) != 2 or not -blocks.LARGEST <= ends[0] < ends[1] <= blocks.LARGEST:
        raise InputError(f"range must be the least and the greatest possible loss, not {declared}")
    low, high = ends
    for table in tables:
        outside = (
            np.abs(table.values - np.clip(table.values, low, high)) > ROUNDING * (high - low) / 2
        )
        if outside.any():
            if declared is None:
                return None
            row, column = np.argwhere(outside)[0]
            raise InputError(
                f"{table.source}: {table.columns[column]!r} has the loss "
                f"{table.values[row, column]}, outside the declared range {low:g} to {high:g}. "
                "Declare all that a loss could be"
            )
    return low, high
