"""From a matrix of losses to a winner, and what may be said of it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...generators.checks import InputError, number, whole
from ...sims import selection
from ...sims.bounds.catalogue import built_in, remarks_on_defaults
from ...sims.bounds.evaluate import Interval
from ...sims.bounds.facts import Beta, Facts, as_beta
from ...sims.splitters.nested import NestedSplit
from ..reading import Table
from ..series.series import checked_range
from ..study.specs import build_bounds
from . import blocks
from .record import Selection, make_record
from .result import Candidate, Closest, HeldOutRows, Rows, SelectionRecord
from .scores import Scorer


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
    bounds: Any = (),
    units: str | None = None,
    ignore: Sequence[str] | None = None,
    seed: int = 0,
    provenance: Mapping[str, Any] | None = None,
) -> Selection:
    """Pick the column of ``losses`` with the lowest mean, and compare it with ``baseline``.

    ``losses`` and the later ``test`` block are anything that ``read_table`` reads. ``split`` gives
    the ``horizon`` and the ``gap`` after training. ``window``, ``beta``, ``tau`` and ``range`` are
    your assertions about the rows of all candidates together. ``bounds`` adds your own, each for
    all candidates at once. ``provenance`` goes in the record.

    >>> select({"old": [1, 1, 0, 1], "new": [0, 1, 0, 1]}, "old").selected
    'new'
    """
    horizon, gap = _timing(split, horizon, gap)
    if units is not None and not isinstance(units, str):
        raise InputError(f"units must be text, such as 'squared error', not {units!r}")
    delta, seed = number("delta", delta, 1e-12, 0.5), whole("seed", seed, 0, 2**63)
    stated = {"window": window, "beta": beta, "tau": tau}
    asserted: dict[str, Any] = {name: fact for name, fact in stated.items() if fact is not None}
    # A label that uses times up to i + h is known when row i + h is predicted, so the bounds'
    # horizon is the label's. It is at least 1, because no row may be given its own loss.
    asserted |= {} if horizon is None and window else {"horizon": horizon or 1}
    given, own = Facts(1, delta).assuming(asserted), build_bounds(bounds)
    table = blocks.selection_rows(losses, baseline, ignore, split)
    names, chosen_on = table.columns, np.ascontiguousarray(table.values.T)
    base, tied = table.position(baseline), selection.leaders(chosen_on)
    winner = base if base in tied else int(tied[0])
    tables, later = [table], None
    if test is not None:
        pair = list(dict.fromkeys([names[winner], names[base]]))
        apart = max(horizon or 0, (given.window or 1) - 1)
        later = blocks.later_rows(table, test, pair, apart, split)
        tables.append(later.table)
    within, least_tau = checked_range(tables, range), (tau and given.tau) or 1.0
    scorer = Scorer(delta, within, asserted, own, max(horizon or 0, least_tau, 1), seed)
    risks, behind = scorer.scores(chosen_on, base, len(names))
    close = selection.confidence_set(chosen_on, winner, delta, horizon or 0, least_tau, seed)
    scored = map(Candidate, risks, behind, close.p_values.tolist())
    candidates = dict(zip(names, scored, strict=True))
    loss, difference, baseline_loss, held_out = risks[winner], behind[winner], risks[base], None
    if later is not None:
        loss, difference, baseline_loss, held_out = _tested(later, scorer, split)
    read = _rows(table, split, "tune")
    included = [name for name, each in candidates.items() if each.p_value >= delta]
    how = close.method, close.batches, selection.RESAMPLES, close.tau, names[close.slowest]
    spelled = str(as_beta(beta)) if isinstance(beta, str) else beta and "a function"
    result = SelectionRecord(
        selected=names[winner], baseline=names[base], tied=[names[i] for i in tied if i != winner],
        loss=loss, difference=difference, baseline_loss=baseline_loss, in_sample=later is None,
        gain=0.0 - (difference.mean or 0.0), confidence_set=Closest(included, *how),
        bounds=scorer.guarantees(chosen_on, winner, base, len(names), gap), candidates=candidates,
        selection=replace(read, remarks=read.remarks + remarks_on_defaults(own, given)),
        test=held_out, delta=delta, horizon=horizon, gap=gap, units=units, seed=seed,
        asserted={"window": given.window, "beta": spelled, "tau": tau and given.tau},
        range=within[:2] if within else None, range_declared=range is not None,
        split=None if split is None else split.to_dict(),
    )  # fmt: skip
    return Selection(make_record(result, tables, {} if provenance is None else provenance), result)


def _tested(
    later: blocks.HeldOut, scorer: Scorer, split: NestedSplit | None
) -> tuple[Interval, Interval, Interval, HeldOutRows]:
    losses = np.ascontiguousarray(later.table.values.T)  # the winner first, the baseline last
    risks, behind = scorer.scores(losses, len(losses) - 1, 1)
    # A fixed width serves the difference itself. Other intervals must hold for both at once.
    alone, both = (scorer.guarantees(losses, 0, len(losses) - 1, k, later.gap) for k in (1, 2))
    ours = built_in().keys() - {bound.name for bound in scorer.own if not bound.built_in_name}
    both |= {k: each for k, each in alone.items() if each.fixed and k in ours}
    found = {k: replace(each, excess_risk=None, ruled_out=None) for k, each in both.items()}
    read = _rows(later.table, None if later.purged else split, "evaluate")
    held_out = HeldOutRows(**vars(read), gap=later.gap, purged=later.purged, bounds=found)
    return risks[0], behind[0], risks[-1], held_out


def _rows(table: Table, split: NestedSplit | None, block: str) -> Rows:
    dates = blocks.span_of(table) or (split and split.to_dict()[block]["dates"])
    return Rows(len(table.values), dates or None, [table.describe(), *table.remarks])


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
