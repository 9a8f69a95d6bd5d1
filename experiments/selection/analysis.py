"""From a matrix of losses to a winner, and what may be said of it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np

from ...generators.checks import Floats, InputError, Integers, number, suggesting_keywords, whole
from ...sims.bounds.catalogue import built_in, remarks_on_defaults
from ...sims.bounds.facts import Beta, Facts, as_beta
from ...sims.selection.levels import ROTATIONS
from ...sims.selection.means import leaders
from ...sims.selection.verdict import Judge
from ...sims.splitters.nested import NestedSplit
from ..output.printable import plain_data
from ..series.series import checked_range
from ..study.specs import build_bounds
from . import blocks
from .losses import Layout, Loss
from .record import Selection, make_record
from .result import Candidate, Challenger, Closest, HeldOutRows, Rows, SelectionRecord
from .scores import Scorer


@suggesting_keywords
def select(
    losses: Any,
    baseline: str,
    *,
    test: Any = None,
    by: str | Sequence[str] | None = None,
    higher_is_better: bool = False,
    actual: str | None = None,
    loss: str | Loss | None = None,
    header: bool | None = None,
    split: NestedSplit | None = None,
    horizon: int | str | timedelta | None = None,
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
    """Pick the candidate with the lowest mean loss, and compare it with a baseline.

    It also finds the candidates that cannot be told from the best. With ``test`` the comparison is
    made on those rows. Without it the winner's loss is in-sample, so it is optimistic, and the
    intervals hold for all candidates at once. The intervals and p-values are asymptotic.

    Parameters
    ----------
    losses : DataFrame, dict, Table, str or path-like
        The rows to choose on, as anything that ``read_table`` reads. The table has a column for
        each of 2 to 2,000 candidates, or is long, with ``baseline`` among its labels.
    baseline : str
        The candidate to beat. It competes too, and wins a tie.
    test : DataFrame, dict, Table, str or path-like, optional
        Later rows, laid out alike. Only the baseline and the best other candidate are read.
    by : str or sequence of str, optional
        The columns that tell apart the series of a panel.
    higher_is_better : bool, default False
        Whether the values are scores, such as accuracy. They are reported on their own scale.
    actual : str, optional
        The column of outcomes. The other columns are then forecasts of it.
    loss : {"absolute", "squared"}, str or callable, optional
        How to score those forecasts; "absolute" by default. Your own is a function
        ``loss(actual, forecast)`` of two arrays, or "FILE.py:FUNCTION".
    header : bool, optional
        Whether the table in a text file or sheet opens with names. By default this is guessed.
    split : NestedSplit, optional
        The split that made the blocks. It gives the horizon, the gap and the dates.
    horizon : int, str or timedelta, optional
        How far each label reaches, in rows or as a time such as "5D". Test rows that start too soon
        are purged. This does not assert independence.
    gap : int, optional
        The rows dropped after training on this series. It costs theorems beta(gap + 1) of delta.
    delta : float, default 0.05
        The miss probability, from 1e-12 to 0.5.
    window : int, optional
        Your assertion that rows this far apart are independent. For independent rows it is 1.
    beta : str or callable, optional
        Your assertion of an upper bound on the beta-mixing coefficient at lag a. It is a function
        of the lag, or text: "exp:0.35" is exp(-0.35 a), "poly:2" is a^-2, and "exp:0.35,4" is 4
        exp(-0.35 a).
    tau : float, optional
        Your assertion of the integrated autocorrelation time. Like ``window`` and ``beta``, it is
        about the losses of all candidates together.
    range : (float, float), optional
        The least and most that a loss can be. An end may be infinite. By default it is from 0 to
        infinity for an absolute or squared error, else [0, 1] if every loss lies there.
    bounds : str, callable, dict or list of these, default ()
        Further bounds, given as to ``coverage``. Each must hold for all candidates at once.
    units : str, optional
        The units of the loss, for the record.
    ignore : sequence of str, optional
        Numeric columns that are no candidates.
    seed : int, default 0
        The seed of the random rotations that share delta among the comparisons.
    provenance : dict, optional
        Your own notes for the record: JSON values, dates, arrays, Series and DataFrames.

    Returns
    -------
    Selection
        It has ``selected``, ``confidence_set``, ``loss``, ``difference`` and ``p_value``. Print it
        for the answer.

    Examples
    --------
    >>> import mixcover as mc
    >>> from numpy.random import default_rng
    >>> old, new, poor = default_rng(0).normal([[2.0], [1.5], [2.5]], 1, size=(3, 300))
    >>> result = mc.select({"old": old, "new": new, "poor": poor}, baseline="old")
    >>> result.selected, result.confidence_set, result.difference.high < 0
    ('new', ['new'], True)
    """
    if split is not None and not isinstance(split, NestedSplit):
        raise InputError(f"split must come from mc.nested_split, not be a {type(split).__name__}")
    if units is not None and not isinstance(units, str):
        raise InputError(f"units must be text, such as 'squared error', not {units!r}")
    delta, seed = number("delta", delta, 1e-12, 0.5), whole("seed", seed, 0, 2**63)
    layout = Layout.of(baseline, by, header, ignore, actual, loss, higher_is_better)
    block = blocks.selection_rows(losses, layout, split, horizon)
    table, names, sign = block.table, block.table.columns, -1 if higher_is_better else 1
    reach, (horizon, gap) = horizon, _timing(split, block.horizon, gap)
    stated = {"window": window, "beta": beta, "tau": tau}
    asserted: dict[str, Any] = {name: fact for name, fact in stated.items() if fact is not None}

    base = table.position(baseline)
    tied, rival = _leading(sign * table.values.T, base)
    winner = base if base in tied else rival
    tables, later = [table], None
    if test is not None:
        pair = blocks.Pair(names[rival], names[base], won=winner != base)
        apart = max(horizon or 0, (Facts(1, delta).assuming(asserted).window or 1) - 1)
        later = blocks.later_rows(table, test, layout, pair, apart, split, reach)
        tables.append(later.block.table)
        horizon = max(horizon or 0, later.block.horizon or 0) or horizon
    # A label that uses times up to i + h is known when row i + h is predicted, so the bounds'
    # horizon is the label's. It is at least 1, because no row may be given its own loss.
    asserted |= {} if horizon is None and window else {"horizon": horizon or 1}
    given, own = Facts(1, delta).assuming(asserted), build_bounds(bounds)
    within = checked_range(tables, layout.range if range is None else range)
    judge = Judge(delta, within, max(horizon or 0, (tau and given.tau) or 1.0, 1), seed)
    scorer = Scorer(table, judge, asserted, own, sign).on(table)

    risks, behind, p_values, level = scorer.judge.after_search(scorer.values, winner, base)
    if base in tied:
        behind = [replace(d, mean=0.0) if at in tied else d for at, d in enumerate(behind)]
    candidates = dict(zip(names, map(Candidate, risks, behind, p_values.tolist()), strict=True))
    included = [name for name, each in candidates.items() if each.p_value >= delta]
    close = Closest(included, "rotation", ROTATIONS, level)
    close = replace(close, method="bonferroni", resamples=0) if scorer.judge.panel else close
    best: Challenger | None = Challenger(names[rival], risks[rival], behind[rival])
    baseline_loss, held_out = risks[base], None
    if later is not None:
        tester = scorer.on(later.block.table)
        scores, difference = tester.judge.fixed_in_advance(tester.values)
        best = Challenger(names[rival], scores[0], difference) if len(scores) > 1 else None
        baseline_loss, held_out = scores[-1], _tested(later, tester, given, winner == base, split)
    won = None if winner == base else best
    read = _rows(scorer, (winner, rival, base), given, split, "tune")
    spelled = str(as_beta(beta)) if isinstance(beta, str) else beta and "a function"
    result = SelectionRecord(
        selected=names[winner], baseline=names[base], tied=[names[i] for i in tied if i != winner],
        loss=won.loss if won else baseline_loss, baseline_loss=baseline_loss,
        difference=won.difference if won else behind[base], challenger=None if won else best,
        gain=0.0 - sign * (won.difference.mean or 0.0) if won else 0.0, in_sample=later is None,
        set_aside=block.set_aside, higher_is_better=sign < 0, method="joint",
        confidence_set=close,
        bounds=scorer.guarantees(winner, base, len(names), gap), candidates=candidates,
        selection=replace(read, remarks=read.remarks + remarks_on_defaults(own, given)),
        test=held_out, delta=delta, horizon=horizon, gap=gap, units=units, seed=seed,
        asserted={"window": given.window, "beta": spelled, "tau": tau and given.tau},
        range=tuple(plain_data(within[:2])) if within else None,
        range_declared=bool(within and within.declared),
        split=None if split is None else split.to_dict(),
    )  # fmt: skip
    return Selection(make_record(result, tables, {} if provenance is None else provenance), result)


def _leading(losses: Floats, base: int) -> tuple[Integers, int]:
    """The candidates with the lowest mean, and the best of those that are not the baseline."""
    others = np.delete(np.arange(len(losses)), base)
    return leaders(losses), int(others[leaders(losses[others])[0]])


def _tested(
    later: blocks.HeldOut, scorer: Scorer, given: Facts, kept: bool, split: NestedSplit | None
) -> HeldOutRows:
    """The test block has the rival first and the baseline last. The baseline may be ``kept``."""
    base = len(scorer.table.columns) - 1
    winner = base if kept else 0
    # A fixed or paired width serves the difference itself. Others must hold for both at once.
    alone, both = (scorer.guarantees(winner, base, count, later.gap) for count in (1, 2))
    ours = built_in().keys() - {bound.name for bound in scorer.own if not bound.built_in_name}
    both |= {k: each for k, each in alone.items() if (each.fixed or each.paired) and k in ours}
    both = dict(sorted(both.items(), key=lambda item: not item[1].paired))
    found = {k: replace(each, excess_risk=None, ruled_out=None) for k, each in both.items()}
    read = _rows(scorer, (winner, 0, base), given, None if later.purged else split, "evaluate")
    return HeldOutRows(**vars(read), gap=later.gap, purged=later.purged, bounds=found)


def _rows(
    scorer: Scorer, roles: tuple[int, int, int], given: Facts, split: NestedSplit | None, block: str
) -> Rows:
    """``roles`` are the columns of the winner, the rival and the baseline."""
    table, panel = scorer.table, scorer.judge.panel
    dates = blocks.span_of(table) or (split and split.to_dict()[block]["dates"])
    return Rows(
        rows=len(table.values),
        dates=dates or None,
        remarks=[table.describe(), *table.remarks, *scorer.contradictions(given, set(roles))],
        series=panel.count if panel else 1,
        problems=scorer.problems(*roles),
    )


def _timing(
    split: NestedSplit | None, horizon: int | None, gap: Any
) -> tuple[int | None, int | None]:
    """The horizon and the gap after training, which must cover it."""
    gap = None if gap is None else whole("gap", gap)
    if split is None:
        if gap is not None and horizon is not None and gap < horizon:
            raise InputError(
                f"a gap of {gap} does not cover the horizon of {horizon}: training labels reach "
                f"into the selection block. Drop its first {horizon - gap} rows"
            )
        return horizon, gap
    own = split.horizon, split.gap_before("tune")
    for name, value, wanted in zip(("horizon", "gap"), (horizon, gap), own, strict=True):
        if value not in (None, wanted):
            raise InputError(f"{name} is {value}, but the split's is {wanted}. Leave {name} out")
    return own
