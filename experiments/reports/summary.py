"""A study's result in words and tables."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from ..output.document import (
    Brief,
    Detail,
    Document,
    Heading,
    Title,
    Tone,
    Verdict,
    clear_of,
    counted,
    digits,
    more,
)
from ..output.printable import Printable, plain_data
from ..output.terminal import printed
from ..results.access import Result, frame, miss_probability, miss_ratio, saved_study, whole_grid
from ..results.layout import DIMS, TABLES
from .notes import notes
from .tables import (
    brief_tables,
    fits_whole,
    outcomes,
    points_off,
    points_text,
    verdicts_table,
    whole_tables,
)

MOST_ROWS = 10

_NOTABLE_BIAS = 0.15  # standard deviations, which take a quarter of a point from 95%
_MOST_SENTENCES = 8  # with more bounds than this, the short form has a table instead
_FEW = 3  # bounds, each of which has its own sentence even beside the whole table
_USUAL_LINES = 16  # of words. Each line beyond them takes a row from the short form's table.
_MOST_LOOKS = 4  # that are spelled out
_UNDECIDED = ("inconclusive", "vacuous", "not applicable")


@dataclass(frozen=True, repr=False)
class StudySummary(Printable):
    """The findings of a study, as ``summary`` returns them. Print it, or show it in a notebook.

    Attributes
    ----------
    dataset : xarray.Dataset
        The result of the study.

    Examples
    --------
    >>> import mixcover as mc
    >>> result = mc.coverage(mc.Overlap(5), ["naive", "window"], n=[100, 400], reps=1000)
    >>> "refuted" in str(mc.summary(result))
    True
    """

    dataset: xr.Dataset
    most_rows: int | None

    def document(self) -> Document:
        dataset, most_rows = self.dataset, self.most_rows
        asked = [Heading(dataset.attrs["title"])] if dataset.attrs.get("title") else []
        tabled = most_rows is None or fits_whole(dataset, most_rows)
        opening = [
            title(dataset),
            Brief(asked),
            *findings(dataset, tabled=tabled),
            *_reuse(dataset),
        ]
        closing = [*notes(dataset), more("every result and note")]
        if most_rows is None or tabled:
            table: Document = list(whole_tables(dataset))
        else:
            words = len(printed([*opening, *closing], full=False).splitlines())
            table = brief_tables(dataset, most_rows - max(0, words - _USUAL_LINES))
        return [
            *opening,
            Brief(table),
            Detail([Heading("Results")]),
            Detail(whole_tables(dataset)),
            *closing,
        ]

    def to_dict(self) -> dict[str, Any]:
        """Give the findings under the keys of ``mixcover run --json``.

        Returns
        -------
        dict
            The "seed", the share that was "reused" from an earlier run, and a record for each of
            the "results" and of any "measures".

        Examples
        --------
        >>> import mixcover as mc
        >>> result = mc.coverage(mc.Overlap(5), ["naive", "window"], n=[100, 400], reps=1000)
        >>> len(mc.summary(result).to_dict()["results"])
        4
        """
        names = [name for name, dims in TABLES.items() if dims[-1] in self.dataset.dims]
        found = {name: frame(self.dataset, name).to_dict("records") for name in names}
        reused = self.dataset.encoding.get("reused", 0.0)
        return {"seed": saved_study(self.dataset)["seed"], "reused": reused, **plain_data(found)}


def _reuse(dataset: xr.Dataset) -> Document:
    if not (share := dataset.encoding.get("reused")):
        return []
    part = "All" if share == 1 else f"{min(max(share, 0.01), 0.99):.0%}"
    return [
        f"{part} of this study was reused from an earlier run, whose processes and bounds were "
        "checked to behave the same. --overwrite starts afresh."
    ]


def summary(result: Result, *, most_rows: int | None = MOST_ROWS) -> StudySummary:
    """Put the findings of a study in words and a table.

    Parameters
    ----------
    result : xarray.Dataset, str or path-like
        The result of a study, a selection from one, or its file.
    most_rows : int or None, default 10
        The most rows of the table that ``print`` gives. None, like ``full_text``, lists them all.

    Returns
    -------
    StudySummary
        Print it, or show it in a notebook.

    Examples
    --------
    >>> import mixcover as mc
    >>> result = mc.coverage(mc.Overlap(5), ["naive", "window"], n=[100, 400], reps=1000)
    >>> first = mc.summary(result).to_dict()["results"][0]
    >>> first["bound"], first["verdict"]
    ('naive', 'refuted')
    """
    return StudySummary(whole_grid(result), most_rows)


def title(dataset: xr.Dataset, file: str = "") -> Title:
    """The study's own title, or else one that names what it tried."""
    bounds, processes = (_some(dataset[name].values, 2) for name in ("bound", "process"))
    text = dataset.attrs.get("title") or f"The coverage of {bounds} on {processes}"
    return Title(text, f"Coverage study · {file}" if file else "Coverage study")


def _some(names: Any, most: int) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return "; ".join(names[:most]) + rest


def findings(dataset: xr.Dataset, *, tabled: bool = False) -> Document:
    """Which bounds are refuted, what was tried, and what was found of each.

    If every verdict is ``tabled`` below, the short form does not repeat those of many bounds.
    """
    dataset = dataset.assign(verdict=outcomes(dataset))
    lines = [_finding(dataset.isel(bound=b)) for b in range(dataset.sizes["bound"])]
    study = saved_study(dataset)
    method = f"{counted(study['reps'], 'replicate')} each"
    if precision := study.get("precision"):
        method = f"until coverage is known to within {precision:g}, in at most {method}"
    method = f"{method}, seed {study['seed']}" if study["reps"] else "no simulation"
    method = "; ".join([method, *terms(dataset)])
    scope = (
        f"{counted(dataset.sizes['process'], 'process', 'processes')} at "
        f"{counted(dataset.sizes['n'], 'size')} and {counted(dataset.sizes['delta'], 'delta')}"
    )
    tried, (answer, tone) = f"{scope}; {method}:", _answer(dataset)
    whole = Verdict(answer, "\n".join([tried, *(f"- {line}" for line in lines)]), tone)
    if tabled and len(lines) > _FEW:
        grounds = "\n".join([tried, *(f"- {line}" for line in _condensed(dataset))])
        return [Brief([Verdict(answer, grounds, tone)]), Detail([whole])]
    if len(lines) <= _MOST_SENTENCES:
        return [whole]
    return [Brief([Verdict(answer, tried, tone), verdicts_table(dataset)]), Detail([whole])]


def _condensed(dataset: xr.Dataset) -> list[str]:
    """The bounds that are not refuted share a sentence, if they have the same standing."""
    lines: list[str] = []
    alike: dict[str, list[str]] = {}
    for one in (dataset.isel(bound=b) for b in range(dataset.sizes["bound"])):
        verdicts = set(one.verdict.values.ravel())
        if verdicts & {"refuted", "failed"} or verdicts == {"not applicable"}:
            lines.append(_finding(one))
        else:
            alike.setdefault(_standing(one), []).append(one.bound.item())
    return lines + [f"Not refuted: {'; '.join(names)}. {said}" for said, names in alike.items()]


def _answer(dataset: xr.Dataset) -> tuple[str, Tone]:
    def bounds_with(*verdicts: str) -> Any:
        return dataset.bound.values[dataset.verdict.isin(verdicts).any(DIMS[:3]).values]

    refuted, failed = bounds_with("refuted"), bounds_with("failed")
    answer = f"Refuted: {_some(refuted, 8)}." if len(refuted) else "No bound is refuted."
    answer += f" Failed, with an error: {_some(failed, 8)}." if len(failed) else ""
    if len(refuted) or len(failed):
        return answer, "alarm"
    all_cover = len(bounds_with("covers", "near")) == dataset.sizes["bound"]
    return answer, "settled" if all_cover and not len(bounds_with("inconclusive")) else "open"


def terms(dataset: xr.Dataset) -> list[str]:
    """How a miss was counted, unless that was on both sides and at one look."""
    study = saved_study(dataset)
    said = [f"{side} bounds alone"] if (side := study.get("side")) else []
    if looks := study.get("looks"):
        when = "every row" if looks == "all" else counted(len(looks), "size")
        if looks != "all" and len(looks) <= _MOST_LOOKS:
            when = f"{' and '.join(f'{look:,}' for look in looks)} rows"
        said.append(f"a miss at any look counts, looking at {when}")
    return said


def _finding(one: xr.Dataset) -> str:
    name, count = one.bound.item(), Counter(one.verdict.values.ravel().tolist())
    tested = one.verdict.size - count["not applicable"]
    if not tested:
        return f"{name} is not applicable to any of these processes."
    if count["failed"] == tested:
        return f"{name} failed in every cell, so nothing is known of it."
    if count["refuted"]:
        worst = one.isel(miss_ratio(one).where(one.verdict == "refuted").argmax(...))
        said = (
            f"{name} is REFUTED{_share(count['refuted'], tested)}. "
            f"{'At worst it' if count['refuted'] > 1 else 'It'} misses {_percent(worst)} of the "
            f"time, not {100 * worst.delta.item():g}%: {worst.process.item()} at "
            f"n = {worst.n.item():,}.{_off_centre(worst)}"
        )
    else:
        said = f"{name} is not refuted."
        if count["covers"]:
            said += f" It covers{_share(count['covers'], tested)}{_looseness(one)}."
    if count["near"]:
        off = points_text(points_off(one).where(one.verdict == "near").max().item())
        said += f" Its coverage is within {off} points of nominal{_share(count['near'], tested)}."
    others = [
        v + (f" in {count[v]:,}" if one.verdict.size > 1 else "") for v in _UNDECIDED if count[v]
    ]
    if others:
        said += f" It is {', '.join(others)}."
    if count["failed"]:
        said += f" It failed in {count['failed']:,}."
    if count["refuted"] and worst.assumed.item():
        said += " Facts were assumed there."
    # Said last, and as an assumption: a refuted theorem is one whose assumption fails here.
    return f"{said} {_standing(one)}"


def _standing(one: xr.Dataset) -> str:
    standing, assumption = one.standing.item().capitalize(), one.assumption.item()
    return f"({standing}{f'; assumes: {assumption}' if assumption else ''}.)"


def _off_centre(cell: xr.Dataset) -> str:
    """A bound may miss through no fault of its width."""
    bias, sd, reps = cell.bias.item(), cell.error_sd.item(), cell.reps.item()
    if not (reps and abs(bias) > sd * (_NOTABLE_BIAS + 7 / math.sqrt(reps)) > 0):
        return ""
    return (
        f" There the estimate is {digits(abs(bias), 2)} too {'high' if bias > 0 else 'low'} on "
        f"average, {digits(abs(bias) / sd, 2)} of its standard deviation: it is biased, or a "
        "declared truth is wrong."
    )


def _share(count: int, cells: int) -> str:
    return f" in {count:,} of {cells:,} cells" if cells > 1 else ""


def _looseness(one: xr.Dataset) -> str:
    slack = one.slack.values[(one.verdict == "covers").values & np.isfinite(one.slack.values)]
    if not slack.size:
        return ""
    span = " to ".join(dict.fromkeys(digits(end, 2) for end in (slack.min(), slack.max())))
    return f", at {span} times the tightest width"


def _percent(cell: xr.Dataset) -> str:
    exact = not math.isnan(cell.exact_miss.item())
    miss, allowed = 100 * miss_probability(cell).item(), round(100 * cell.delta.item(), 14)
    percent = clear_of([allowed], miss, digits(miss, 2 + exact))
    return f"{percent}%" if exact else f"about {percent}%"
