"""A selection's findings, in words and tables."""

from dataclasses import replace
from functools import partial

import xarray as xr

from ...sims.bounds.catalogue import built_in
from ...sims.bounds.facts import are_binary
from ...sims.selection.verdict import Difference
from ..output.document import (
    Brief,
    Detail,
    Document,
    Listing,
    Picture,
    Title,
    Tone,
    Verdict,
    bullets,
    by_standing,
    counted,
    digits,
    more,
    remarks,
)
from ..reading.table import listing
from .bounds_text import bound_remarks, excess_risk, theorem_text, widths_table
from .figure import caption, plot_difference
from .remarks import UNSEEN, data_remarks
from .result import HeldOutRows, SelectionRecord
from .spelling import interval_text, is_unknown, noun, number_text, p_text

_FEW = 3  # candidates that the short form lists, beside the baseline
_MEANINGS: dict[Tone, str] = {
    "settled": "beats the baseline",
    "open": "is not shown to beat the baseline",
    "alarm": "is worse than the baseline",
}


def explain(found: SelectionRecord, record: xr.Dataset) -> Document:
    source = f" from {record.attrs['source']}" if "source" in record.attrs else ""
    about = f"{len(found.candidates):,} candidates{source}, against {found.baseline!r}"
    grounds = [_winner(found), _verdict(found) + theorem_text(found)]
    closest = _confidence_set(found) if found.method == "joint" else _separate_set(found)
    test = [Detail(_test_block(found, found.test), "Test block")] if found.test else []
    on_bounds = bound_remarks(found, are_binary(record.losses.values)) if found.bounded else []
    wins = _tone(found) == "settled"
    return [
        Title(about, "Model selection"),
        Verdict(_answer(found), "\n".join(grounds), _tone(found)),
        Brief([*([] if found.test else [_candidates(found, brief=True)]), *_own_bounds(found)]),
        Picture(partial(plot_difference, found, record), caption(found)),
        *remarks(data_remarks(found) + ([UNSEEN] if wins else [])),
        *test,
        Detail([_candidates(found), *_simultaneous(found), closest], "Selection block"),
        Detail([*excess_risk(found), *bullets(on_bounds)], "Excess risk"),
        Detail(bullets([f"Ties: {found.tie_rule}.", *([] if wins else [UNSEEN])]), "Fine print"),
        more("every candidate, and the distribution-free bounds"),
    ]


def _outcome(difference: Difference, found: SelectionRecord) -> Tone:
    low, high = difference.ends
    if is_unknown(difference, found) or low <= 0 <= high:
        return "open"
    return "settled" if (low > 0) == found.higher_is_better else "alarm"


def _tone(found: SelectionRecord) -> Tone:
    return "open" if found.selected == found.baseline else _outcome(found.difference, found)


def _answer(found: SelectionRecord) -> str:
    if found.selected != found.baseline:
        return f"{found.selected!r} {_MEANINGS[_tone(found)]} {found.baseline!r}."
    best = found.challenger
    if best and _outcome(best.difference, found) == "settled":
        return f"{found.baseline!r} was selected, but {best.name!r} beats it on the test rows."
    return f"No candidate is shown to beat the baseline {found.baseline!r}."


def _own_bounds(found: SelectionRecord) -> Document:
    own = [name for name in found.bounds if name not in built_in()]
    return [widths_table(found, own)] if own else []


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
        return f"{text} {there} cannot be told from {listing(others, _FEW)}."
    return f"{text} {there} alone is in the {found.level} confidence set."


def _verdict(found: SelectionRecord) -> str:
    own = f"{noun(found)} is {number_text(found.loss.mean, found)}"
    if found.test:
        text = f"On {found.test.rows:,} test rows its {own}"
    else:
        text = f"With no test block, its score is in-sample and optimistic. Its {own}"
    if found.selected != found.baseline:
        return (
            f"{text}, against {number_text(found.baseline_loss.mean, found)} for the baseline: "
            f"a gain of {number_text(found.gain, found)}. "
            + _comparison("Selected", found.difference, found)
        )
    text += ". No candidate beat the baseline on the selection rows, so the gain is 0."
    if best := found.challenger:
        text += (
            f" The best challenger is {best.name!r}, with {number_text(best.loss.mean, found)}. "
        )
        return text + _comparison("Challenger", best.difference, found)
    if found.test and found.method == "joint":
        text += " To compare the best challenger too, give its losses on the test rows."
    return text


def _comparison(who: str, difference: Difference, found: SelectionRecord) -> str:
    if is_unknown(difference, found):
        rows = found.test or found.selection
        why = " ".join(problem.message for problem in rows.problems.get("difference", []))
        why += " A row is here the panel's mean at one time." if why and rows.series > 1 else ""
        why = why or "They are too few for their memory, or the difference hardly varies."
        return (
            "It is not shown to beat the baseline: the difference's uncertainty cannot be learned "
            f"from these rows. {why}"
        )
    meaning = f"it {_MEANINGS[_outcome(difference, found)]}"
    kind = "asymptotic" + (", simultaneous over all candidates" if found.in_sample else "")
    interval = f"{interval_text(difference, found)} ({found.level}, {kind})"
    text = f"{who} minus baseline lies in {interval}, so {meaning}."
    if difference.p_value is None:
        return text
    adjusted = ", adjusted for the search," if found.in_sample else ""
    return f"{text} The p-value{adjusted} is {p_text(difference.p_value, found)}."


def _test_block(found: SelectionRecord, test: HeldOutRows) -> Document:
    losses = {found.selected: found.loss, found.baseline: found.baseline_loss}
    rows = [(f"{noun(found)} of {name}", loss) for name, loss in losses.items()]
    if len(losses) == 2:
        rows.append(("selected minus baseline", found.difference))
    elif best := found.challenger:
        rows.append((f"{noun(found)} of {best.name}", best.loss))
        rows.append(("challenger minus baseline", best.difference))
    cells = [
        [what, number_text(each.mean, found), interval_text(each, found)] for what, each in rows
    ]
    elements: Document = [Listing(["", "mean", f"{found.level} interval"], cells)]
    if len(losses) == 2 and test.bounds:
        shown = []
        for each in test.bounds.values():
            ends = replace(each, low=each.difference["low"], high=each.difference["high"])
            shown.append(
                (each, ["vacuous" if is_unknown(ends, found) else interval_text(ends, found)])
            )
        elements.append(by_standing(["bound", "selected minus baseline"], shown))
    return elements


def _candidates(found: SelectionRecord, *, brief: bool = False) -> Listing:
    """In brief, it has only the best few and the baseline, and no interval for a loss."""
    every, named = found.candidates, (found.selected, found.baseline)
    sign = -1 if found.higher_is_better else 1
    ranked = sorted(every, key=lambda name: (name != named[0], sign * (every[name].loss.mean or 0)))
    rows, tested = [], found.confidence_set.method is not None
    for name in (name for at, name in enumerate(ranked) if at < _FEW or name in named or not brief):
        entry, cells = every[name], [name]
        for each in (entry.loss, None if name == found.baseline else entry.difference):
            cells += (
                [number_text(each.mean, found), interval_text(each, found)] if each else ["-"] * 2
            )
        rows.append([*cells, p_text(entry.p_value, found) if tested else "-"])
    columns = [
        "candidate",
        noun(found),
        "interval",
        "minus baseline",
        "interval",
        "p-value for best",
    ]
    shown = [True, True, found.in_sample and not brief, True, found.in_sample, True]
    return Listing(columns, rows).keeping(shown)


def _simultaneous(found: SelectionRecord) -> Document:
    said = f"Each column of intervals holds for all candidates at once, at {found.level}."
    return [said] if found.in_sample else []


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
    if unjudged := [name for name in close.included if is_unknown(every[name].difference, found)]:
        text += (
            f" The difference from the baseline has no interval for {listing(unjudged, 5)}: it is "
            "constant, not stationary, or too short for its memory or its rare values."
        )
    return text


def _separate_set(found: SelectionRecord) -> str:
    close = found.confidence_set
    if not close.method:
        return (
            "The confidence set keeps every candidate, untested: their losses are the same, or the "
            "rows too few for their memory."
        )
    return (
        f"{_kept(found)} It is arch's model confidence set, with the {close.method!r} statistic, "
        f"on {close.resamples:,} resamples of {close.batches} batches (seed {found.seed})."
    )
