"""A selection's findings, in words and tables."""

import math
from dataclasses import replace

from ...sims.bounds.evaluate import Interval
from ...sims.selection.ladder import LEAST_P
from ...sims.selection.verdict import Difference
from ..output.document import Document, Heading, Listing, bullets, by_standing, counted, digits
from ..reading.table import listing
from .bounds_text import bound_remarks, excess_risk, paired_theorem
from .result import HeldOutRows, Rows, SelectionRecord

MOST_LISTED = 20


def explain(found: SelectionRecord) -> Document:
    elements: Document = [_winner(found), _verdict(found) + paired_theorem(found)]
    if found.test:
        elements += [Heading("Test block"), *_test_block(found, found.test)]
    closest = _confidence_set(found) if found.method == "joint" else _separate_set(found)
    elements += [Heading("Selection block"), *_candidates(found), closest]
    elements += [Heading("Excess risk"), *excess_risk(found), Heading("Remarks")]
    return [*elements, *bullets(_remarks(found))]


def _noun(found: SelectionRecord) -> str:
    return "score" if found.higher_is_better else "loss"


def _unknown(estimate: Interval, found: SelectionRecord) -> bool:
    """Whether an interval is all that the range allows."""
    if not all(map(math.isfinite, estimate.ends)):
        return True
    low, high = found.range or (None, None)
    if low is None or high is None:
        return False
    return estimate.ends in ((low, high), (low - high, high - low))


def _interval(estimate: Interval, found: SelectionRecord) -> str:
    if _unknown(estimate, found):
        return "cannot be learned"
    return f"{digits(estimate.low)} to {digits(estimate.high)}"


def _p_value(value: float, found: SelectionRecord) -> str:
    """To two digits, and more where those would put it on the wrong side of delta."""
    if value <= LEAST_P:
        return f"< {LEAST_P:g}"
    spellings = (digits(value, count) for count in range(2, 18))
    return next(text for text in spellings if (float(text) < found.delta) == (value < found.delta))


def _winner(found: SelectionRecord) -> str:
    name, rows = found.selected, found.selection
    role = ", the baseline" if name == found.baseline else ""
    best = "highest mean score" if found.higher_is_better else "lowest mean loss"
    panel = f" of {rows.series:,} series" if rows.series > 1 else ""
    among = f"{len(found.candidates):,} candidates on {rows.rows:,} rows{panel}"
    text = f"Selected {name!r}{role}: the {best} of {among}."
    if found.set_aside:
        text += f" Too many rows are missing for {listing([*found.set_aside], 5)} to compete."
    if found.tied:
        text += f" It ties with {listing(found.tied, 5)}."
    there = "On those rows it" if found.test else "It"
    if others := [other for other in found.confidence_set.included if other != name]:
        return f"{text} {there} cannot be told from {listing(others, 5)}."
    return f"{text} {there} alone is in the {found.level} confidence set."


def _verdict(found: SelectionRecord) -> str:
    own = f"{_noun(found)} is {digits(found.loss.mean)}"
    if found.test:
        text = f"On {found.test.rows:,} test rows its {own}"
    else:
        text = (
            "There is no test block, so its score is in-sample and optimistic: the same rows chose "
            f"it. Its {own}"
        )
    if found.selected != found.baseline:
        return (
            f"{text}, against {digits(found.baseline_loss.mean)} for the baseline "
            f"{found.baseline!r}: a gain of {digits(found.gain)}. "
            + _comparison("Selected", found.difference, found)
        )
    text += ". No candidate beat the baseline on the selection rows, so the gain is 0."
    if best := found.challenger:
        text += f" The best challenger is {best.name!r}, with {digits(best.loss.mean)}. "
        return text + _comparison("Challenger", best.difference, found)
    if found.test and found.method == "joint":
        text += " To compare the best challenger too, give its losses on the test rows."
    return text


def _comparison(who: str, difference: Difference, found: SelectionRecord) -> str:
    if _unknown(difference, found):
        rows = found.test or found.selection
        why = " ".join(problem.message for problem in rows.problems.get("difference", []))
        why += " A row is here the panel's mean at one time." if why and rows.series > 1 else ""
        why = why or "They are too few for their memory, or the difference hardly varies."
        return (
            "It is not shown to beat the baseline: the difference's uncertainty cannot be learned "
            f"from these rows. {why}"
        )
    if difference.ends[0] <= 0 <= difference.ends[1]:
        meaning = "it is not shown to beat the baseline"
    elif (difference.ends[0] > 0) == found.higher_is_better:
        meaning = "it beats the baseline"
    else:
        meaning = "it is worse than the baseline"
    kind = "asymptotic" + (", simultaneous over all candidates" if found.in_sample else "")
    interval = f"{_interval(difference, found)} ({found.level}, {kind})"
    text = f"{who} minus baseline lies in {interval}, so {meaning}."
    if difference.p_value is None:
        return text
    adjusted = ", adjusted for the search," if found.in_sample else ""
    return f"{text} The p-value{adjusted} is {_p_value(difference.p_value, found)}."


def _test_block(found: SelectionRecord, test: HeldOutRows) -> Document:
    losses = {found.selected: found.loss, found.baseline: found.baseline_loss}
    rows = [(f"{_noun(found)} of {name}", loss) for name, loss in losses.items()]
    if len(losses) == 2:
        rows.append(("selected minus baseline", found.difference))
    elif best := found.challenger:
        rows.append((f"{_noun(found)} of {best.name}", best.loss))
        rows.append(("challenger minus baseline", best.difference))
    cells = [[what, digits(each.mean), _interval(each, found)] for what, each in rows]
    elements: Document = [Listing(["", "mean", f"{found.level} interval"], cells)]
    if len(losses) == 2 and test.bounds:
        shown = []
        for each in test.bounds.values():
            ends = replace(each, low=each.difference["low"], high=each.difference["high"])
            shown.append((each, ["vacuous" if _unknown(ends, found) else _interval(ends, found)]))
        elements.append(by_standing(["bound", "selected minus baseline"], shown))
    return elements


def _candidates(found: SelectionRecord) -> Document:
    every, named = found.candidates, (found.selected, found.baseline)
    sign = -1 if found.higher_is_better else 1
    ranked = sorted(every, key=lambda name: (name != named[0], sign * (every[name].loss.mean or 0)))
    rows = []
    for name in (name for at, name in enumerate(ranked) if at < MOST_LISTED or name in named):
        entry, cells = every[name], [name]
        for each in (entry.loss, None if name == found.baseline else entry.difference):
            cells.append(digits(each.mean) if each else "-")
            if found.in_sample:
                cells.append(_interval(each, found) if each else "-")
        tested = found.confidence_set.method is not None
        rows.append([*cells, _p_value(entry.p_value, found) if tested else "-"])
    interval = ["interval"] if found.in_sample else []
    columns = ["candidate", _noun(found), *interval, "minus baseline", *interval, "p-value"]
    notes = []
    if len(rows) < len(every):
        notes += [f"{len(rows)} of {len(every):,} are listed. --json and the record have all."]
    if found.in_sample:
        notes += [f"Each column of intervals holds for all candidates at once, at {found.level}."]
    return [Listing(columns, rows), *notes]


def _kept(found: SelectionRecord) -> str:
    return (
        f"The {found.level} confidence set (asymptotic) keeps "
        f"{len(found.confidence_set.included):,} of {len(found.candidates):,} candidates: those "
        f"whose p-value for being the best is at least {found.delta:g}."
    )


def _confidence_set(found: SelectionRecord) -> str:
    close, text = found.confidence_set, _kept(found)
    if len(found.candidates) > 2:
        others = counted(len(found.candidates) - 1, "difference")
        text += f" Each of the {others} from the baseline is taken at {digits(close.level, 2)}"
        if close.method == "rotation":
            text += f", by their correlation ({close.resamples:,} rotations, seed {found.seed})."
        else:
            text += ", by Bonferroni's rule."
    every = found.candidates
    if unjudged := [name for name in close.included if _unknown(every[name].difference, found)]:
        text += (
            f" The difference from the baseline has no interval for {listing(unjudged, 5)}: it is "
            "constant, not stationary, or too short for its memory or its rare values."
        )
    return text


def _separate_set(found: SelectionRecord) -> str:
    close = found.confidence_set
    earlier = (
        "This record is of version 0.1.0, which made the set apart from the intervals, so the two "
        "may disagree. For one verdict, run select again."
    )
    if not close.method:
        return (
            "The confidence set keeps every candidate, untested: their losses are the same, or the "
            f"rows too few for their memory. {earlier}"
        )
    return (
        f"{_kept(found)} It is arch's model confidence set, with the {close.method!r} statistic, "
        f"on {close.resamples:,} resamples of {close.batches} batches (seed {found.seed}). "
        + earlier
    )


def _problems(found: SelectionRecord, rows: Rows, block: str) -> list[str]:
    """The verdict has told those of the difference that it reports."""
    subjects = {"loss": repr(found.selected), "baseline_loss": repr(found.baseline)}
    if found.selected == found.baseline:
        del subjects["baseline_loss"]
    if found.test and rows is found.selection:
        subjects["difference"] = "the difference from the baseline"
    return [
        f"On the {block} rows, {subjects[name]} has no interval. {problem.message}"
        for name, problems in rows.problems.items()
        if name in subjects
        for problem in problems
    ]


def _remarks(found: SelectionRecord) -> list[str]:
    units = f", in {found.units}" if found.units else ""
    better = "higher" if found.higher_is_better else "lower"
    remarks = [*found.selection.remarks, *_problems(found, found.selection, "selection")]
    if found.test:
        remarks += [*found.test.remarks, *_problems(found, found.test, "test")]
    remarks += [
        f"Every column is a {_noun(found)}{units}: {better} is better. Ties: {found.tie_rule}.",
        f"The asymptotic intervals assume {found.loss.assumption}.",
    ]
    if found.horizon is None and found.asserted["window"] is None:
        remarks.append("Labels are taken not to overlap. If they do, give --horizon.")
    if found.bounded:
        remarks += bound_remarks(found)
    return [
        *remarks,
        "Losses cannot reveal a field that was filled in after the outcome, or candidates that "
        "were tuned on these rows: those look good on every split.",
    ]
