"""From a matrix of losses to a winner, and what may be said of it."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...generators.checks import Floats, InputError, array, number, whole
from ...sims import selection
from ...sims.bound import ROUNDING, Interval
from ...sims.bounds.asymptotic import SHORT_MEMORY
from ...sims.facts import Beta, as_beta
from ...sims.selection import Range
from ...sims.splits import NestedSplit
from ..calculator import Given, facts_from
from ..reading import Table
from . import blocks
from .guarantees import guarantees
from .record import Selection, make_record

TIE_RULE = "the baseline wins a tie, else the leftmost column; means equal to 12 digits are tied"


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
    ignore: Sequence[str] = (),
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
    given: Given = {"delta": delta, "window": window, "beta": beta, "tau": tau}
    given["horizon"] = window if horizon is None and window else max(horizon or 0, 1)
    facts, seed = facts_from(1, given), whole("seed", seed, 0, 2**63)
    delta = number("delta", delta, 1e-12, 0.5)
    memory = max(horizon or 1, facts.tau if tau and facts.tau else 1)

    read = blocks.read_block(losses, "selection")
    if split is not None:
        blocks.check_against(read, split, "tune")
    table = blocks.usable(
        blocks.candidates_of(read, [ignore] if isinstance(ignore, str) else ignore)
    )
    names, values, base = table.columns, _by_candidate(table), table.position(baseline)
    tied = selection.leaders(values)
    winner = base if base in tied else int(tied[0])
    tables = [table]
    if test is not None:
        later = blocks.read_block(test, "test")
        if split is not None:
            blocks.check_against(later, split, "evaluate")
        needed = max(horizon or 0, (facts.window or 1) - 1)
        pair = list(dict.fromkeys([names[winner], names[base]]))
        later, between, purged = blocks.later_rows(table, later, pair, needed, split)
        tables.append(later)
    within = _range(range, tables)

    scores = _scores(values, base, (delta / len(names), delta / (len(names) - 1)), within, memory)
    close = selection.confidence_set(values, winner, delta, horizon or 0, tau or 1, seed)
    found: dict[str, Any] = {
        "selected": names[winner],
        "baseline": names[base],
        "in_sample": test is None,
        **scores[winner],
        "baseline_loss": scores[base]["loss"],
        "tied": [names[at] for at in tied if at != winner],
        "tie_rule": TIE_RULE,
        "confidence_set": {
            "included": [names[at] for at in np.flatnonzero(close.p_values >= delta)],
            "standing": "asymptotic",
            "method": close.method,
            "batches": close.batches,
            "resamples": selection.RESAMPLES,
            "tau": close.tau,
            "slowest": names[close.slowest],
        },
        "bounds": guarantees(
            values, winner, base, within, given | {"candidates": len(names), "gap": gap}
        ),
        "selection": _about(table, split, "tune"),
        "test": None,
    }
    if test is not None:
        held = _by_candidate(later)
        last = len(held) - 1
        tested = _scores(held, last, (delta, delta), within, memory)
        found |= {**tested[0], "baseline_loss": tested[last]["loss"]}
        bounds = guarantees(held, 0, last, within, given | {"gap": between})
        for bound in bounds.values():
            del bound["excess_risk"], bound["ruled_out"]
        found["test"] = _about(later, None if purged else split, "evaluate")
        found["test"] |= {"gap": between, "purged": purged, "bounds": bounds}
    found |= {
        "gain": 0.0 - found["difference"]["mean"],
        "delta": delta,
        "horizon": None if horizon is None else int(horizon),
        "gap": gap,
        "asserted": {
            "window": facts.window,
            "beta": None
            if beta is None
            else str(as_beta(beta))
            if isinstance(beta, str)
            else "a function",
            "tau": None if tau is None else facts.tau,
        },
        "units": units,
        "range": within,
        "range_declared": range is not None,
        "split": None if split is None else split.to_dict(),
        "seed": seed,
        "candidates": {
            name: {**score, "p_value": float(p_value)}
            for name, score, p_value in zip(names, scores, close.p_values, strict=True)
        },
    }
    return Selection(make_record(found, tables, {} if provenance is None else provenance))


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


def _by_candidate(table: Table) -> Floats:
    return np.ascontiguousarray(table.values.T)


def _scores(
    losses: Floats, baseline: int, deltas: tuple[float, float], within: Range | None, memory: float
) -> list[dict[str, Any]]:
    """Each candidate's loss, and its difference from the baseline, at these two levels."""
    risks = selection.risk_intervals(losses, deltas[0], within, memory)
    paired = selection.paired_intervals(losses, losses[baseline], deltas[1], within, memory)
    paired[0][baseline] = paired[1][baseline] = 0  # a candidate equals itself on any rows
    behind = selection.differences(losses, losses[baseline]).mean(axis=1)
    if len(tied := selection.leaders(losses)) > 1 and baseline in tied:
        behind[tied] = 0
    return [
        {"loss": loss, "difference": difference}
        for loss, difference in zip(
            _estimates(losses.mean(axis=1), risks), _estimates(behind, paired), strict=True
        )
    ]


def _estimates(means: Floats, ends: Interval) -> list[dict[str, Any]]:
    return [
        {
            "mean": mean,
            "low": low if math.isfinite(low) else None,
            "high": high if math.isfinite(high) else None,
            "standing": "asymptotic",
            "assumption": SHORT_MEMORY,
        }
        for mean, low, high in np.column_stack([means, *ends]).tolist()
    ]


def _about(table: Table, split: NestedSplit | None, block: str) -> dict[str, Any]:
    dates = blocks.span_of(table) or (split and split.to_dict()[block]["dates"])
    return {
        "rows": len(table.values),
        "dates": dates,
        "remarks": [table.describe(), *table.remarks],
    }
