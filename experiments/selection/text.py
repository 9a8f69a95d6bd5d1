"""A selection's findings, in words and tables."""

import math
from dataclasses import replace

from ...sims.bounds.evaluate import Interval
from ...sims.selection import LEAST_BATCHES
from ..output.document import Document, Heading, Listing, bullets, by_standing, counted, digits
from ..reading.table import listing
from .result import HeldOutRows, SelectionRecord

MOST_LISTED = 20


def explain(found: SelectionRecord) -> Document:
    elements: Document = [_winner(found), _verdict(found)]
    if found.test:
        elements += [Heading("Test block"), *_test_block(found, found.test)]
    elements += [Heading("Selection block"), *_candidates(found), _confidence_set(found)]
    elements += [Heading("Excess risk"), *_excess_risk(found), Heading("Remarks")]
    return [*elements, *bullets(_remarks(found))]


def _level(found: SelectionRecord) -> str:
    return f"{100 * (1 - found.delta):.12g}%"


def _unknown(estimate: Interval, found: SelectionRecord) -> bool:
    """Whether an interval is all that the range allows."""
    if not all(map(math.isfinite, estimate.ends)):
        return True
    low, high = found.range or (0, 0)
    return low < high and estimate.ends in ((low, high), (low - high, high - low))


def _interval(estimate: Interval, found: SelectionRecord) -> str:
    if _unknown(estimate, found):
        return "cannot be learned"
    return f"{digits(estimate.low)} to {digits(estimate.high)}"


def _winner(found: SelectionRecord) -> str:
    name = found.selected
    role = ", the baseline" if name == found.baseline else ""
    among = f"{len(found.candidates):,} candidates on {found.selection.rows:,} rows"
    text = f"Selected {name!r}{role}: the lowest mean loss of {among}."
    if found.tied:
        text += f" It ties with {listing(found.tied, 5)}."
    if others := [other for other in found.confidence_set.included if other != name]:
        return f"{text} It cannot be told from {listing(others, 5)}."
    return f"{text} It alone is in the {_level(found)} model confidence set."


def _verdict(found: SelectionRecord) -> str:
    difference, loss = found.difference, digits(found.loss.mean)
    if found.test:
        text = f"On {found.test.rows:,} test rows its loss is {loss}"
    else:
        text = (
            "There is no test block, so its score is in-sample and optimistic: the same rows chose "
            f"it. Its loss is {loss}"
        )
    if found.selected == found.baseline:
        return f"{text}. No candidate beat the baseline, so the gain is 0."
    text += (
        f", against {digits(found.baseline_loss.mean)} for the baseline "
        f"{found.baseline!r}: a gain of {digits(found.gain)}. "
    )
    if _unknown(difference, found):
        return text + (
            "Its uncertainty cannot be learned from these rows: they are too few for their memory, "
            "or the difference hardly varies. That does not show that it beats the baseline."
        )
    if difference.ends[1] < 0:
        meaning = "it beats the baseline"
    elif difference.ends[0] > 0:
        meaning = "it is worse than the baseline"
    else:
        meaning = "it is not shown to beat the baseline"
    kind = "asymptotic" + (", simultaneous over all candidates" if found.in_sample else "")
    interval = f"{_interval(difference, found)} ({_level(found)}, {kind})"
    return f"{text}Selected minus baseline lies in {interval}, so {meaning}."


def _test_block(found: SelectionRecord, test: HeldOutRows) -> Document:
    losses = {found.selected: found.loss, found.baseline: found.baseline_loss}
    rows = [(f"loss of {name}", loss) for name, loss in losses.items()]
    if len(rows) == 2:
        rows.append(("selected minus baseline", found.difference))
    cells = [[what, digits(each.mean), _interval(each, found)] for what, each in rows]
    elements: Document = [Listing(["", "mean", f"{_level(found)} interval"], cells)]
    if len(rows) > 1 and test.bounds:
        shown = []
        for each in test.bounds.values():
            ends = replace(each, low=each.difference["low"], high=each.difference["high"])
            shown.append((each, ["vacuous" if _unknown(ends, found) else _interval(ends, found)]))
        elements.append(by_standing(["bound", "selected minus baseline"], shown))
    return elements


def _candidates(found: SelectionRecord) -> Document:
    every, named = found.candidates, (found.selected, found.baseline)
    ranked = sorted(every, key=lambda name: (name != named[0], every[name].loss.mean or 0))
    rows = []
    for name in (name for at, name in enumerate(ranked) if at < MOST_LISTED or name in named):
        entry, cells = every[name], [name]
        for each in (entry.loss, None if name == found.baseline else entry.difference):
            cells.append(digits(each.mean) if each else "-")
            if found.in_sample:
                cells.append(_interval(each, found) if each else "-")
        rows.append([*cells, f"{entry.p_value:.3f}" if found.confidence_set.method else "-"])
    interval = ["interval"] if found.in_sample else []
    columns = ["candidate", "loss", *interval, "minus baseline", *interval, "p-value"]
    notes = []
    if len(rows) < len(every):
        notes += [f"{len(rows)} of {len(every):,} are listed. --json and the record have all."]
    if found.in_sample:
        notes += [f"Each column of intervals holds for all candidates at once, at {_level(found)}."]
    return [Listing(columns, rows), *notes]


def _confidence_set(found: SelectionRecord) -> str:
    close, rows = found.confidence_set, found.selection.rows
    if close.method:
        return (
            f"The {_level(found)} model confidence set (asymptotic) keeps "
            f"{len(close.included):,} of {len(found.candidates):,} candidates: those with a "
            f"p-value of at least {found.delta:g}. It is arch's, with the {close.method!r} "
            f"statistic, on {close.resamples:,} resamples of {close.batches} batches of "
            f"about {rows // close.batches:,} rows (seed {found.seed})."
        )
    if close.batches >= LEAST_BATCHES:
        return "The model confidence set keeps every candidate: their losses are the same."
    memory = f" The longest is tau = {digits(close.tau, 3)}, for {close.slowest!r}."
    return (
        f"The model confidence set keeps every candidate: {rows:,} rows are too few to make "
        f"{LEAST_BATCHES} batches that outlast the horizon and the memory of the differences."
    ) + (memory if close.tau > 2 and not found.asserted["tau"] else "")


def _excess_risk(found: SelectionRecord) -> Document:
    rows = []
    for each in found.bounds.values():
        widths = each.half_width, each.excess_risk
        rows.append((each, ["vacuous" if width is None else digits(width) for width in widths]))
    table = [by_standing(["bound", "half-width", "excess risk"], rows)] if rows else []
    if not found.range:
        return [
            "No distribution-free bound applies: some losses lie outside [0, 1]. Declare the least "
            "and greatest possible loss with --range (range= in Python), not those of the sample.",
            *table,
        ]
    name, first = next(iter(found.bounds.items()))
    risk = "risk" if first.target == "risk" else "mean conditional risk on these rows"
    if first.excess_risk is None:
        text = "The bound on the excess risk is vacuous: no narrower than the range of the loss."
    else:
        text = (
            f"With probability {_level(found)}, the winner's {risk} is within "
            f"{digits(first.excess_risk)} of the best candidate's ({name})."
        )
    if first.ruled_out:
        text += f" That rules out {counted(first.ruled_out, 'candidate')} as the best."
    else:
        means = [entry.loss.mean or 0 for entry in found.candidates.values()]
        spread = digits(max(means) - min(means))
        text += f" It is too wide to rank anything: the mean losses span {spread}."
    return [text, *table]


def _bound_remarks(found: SelectionRecord) -> list[str]:
    asserted, remarks = found.asserted, []
    if not found.range_declared:
        remarks.append("Losses are taken to lie in [0, 1]. If they need not, declare --range.")
    if said := [f"{name} = {value}" for name, value in asserted.items() if value is not None]:
        remarks.append(f"You assert {', '.join(said)}, of all candidates' losses together.")
    remarks.append(
        "martingale is about the mean of each row's expected loss, given what was known a horizon "
        "before it: not about the risk on future rows."
    )
    if asserted["window"] is None and asserted["beta"] is None:
        remarks[-1] += (
            " For that, assert --window or --beta: a horizon does not make rows independent."
        )
    rows = found.selection.rows
    remarks += [
        f"{name} uses {bound.rows:,} of the {rows:,} selection rows. Its excess risk adds how "
        "far the winner trails on those."
        for name, bound in found.bounds.items()
        if bound.fixed and bound.rows < rows and bound.excess_risk is not None
    ]
    if not all(each.fixed for each in found.bounds.values()):
        remarks.append(
            "A width that depends on the losses is valid if it is chosen before they are seen."
        )
    if found.test and asserted["beta"]:
        remarks.append(
            f"On the test block, the bounds that read beta pay beta({found.test.gap + 1:,}) "
            "of delta for the gap after selection. A longer gap costs less."
        )
    if found.gap is None and (asserted["window"] or asserted["beta"]):
        remarks.append(
            "The candidates are taken to be fitted on unrelated data. If they were trained on this "
            "series, give the rows dropped since as --gap."
        )
    return remarks


def _remarks(found: SelectionRecord) -> list[str]:
    units = f", in {found.units}" if found.units else ""
    remarks = [
        *found.selection.remarks,
        *(found.test.remarks if found.test else ()),
        f"Every column is a loss{units}: lower is better. Ties: {found.tie_rule}.",
        f"The asymptotic intervals are auto's. They assume {found.loss.assumption}.",
    ]
    if found.horizon is None and found.asserted["window"] is None:
        remarks.append("Labels are taken not to overlap. If they do, give --horizon.")
    if found.range:
        remarks += _bound_remarks(found)
    return [
        *remarks,
        "Losses cannot reveal a field that was filled in after the outcome, or candidates that "
        "were tuned on these rows: those look good on every split.",
    ]
