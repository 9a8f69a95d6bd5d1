"""A study's result in words and tables."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from ...sims.bounds.protocol import overridden_text
from ..output.document import Document, Element, Heading, Listing, bullets, counted, digits
from ..output.printable import Printable
from ..results.access import (
    Result,
    faults,
    frame,
    miss_probability,
    miss_ratio,
    saved_study,
    whole_grid,
)
from ..results.layout import DIMS, TABLES

MOST_ROWS = 120

_NO_LAW = {
    "too costly": "The exact law was skipped as too costly (allow more with exact = SECONDS) for",
    "none": "No exact law is available for",
}
_MOST_NOTES = 30
_NOTABLE_BIAS = 0.15  # standard deviations, which take a quarter of a point from 95%
_MOST_LOOKS = 4  # that are spelled out
_UNDECIDED = ("inconclusive", "vacuous", "not applicable")
_SHOWN = (
    "half_width", "coverage", "coverage_low", "coverage_high", "exact_miss", "slack", "verdict",
)  # fmt: skip
_COLUMNS = (
    "n", "delta", "bound", "half-width", "coverage", "95% limits", "exact miss", "slack", "verdict",
)  # fmt: skip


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
        elements: list[Element] = [Heading(title)] if (title := dataset.attrs.get("title")) else []
        elements += [*findings(dataset), *_reuse(dataset)]
        return [*elements, *tables(dataset, most_rows), *notes(dataset)]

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
        return {"seed": saved_study(self.dataset)["seed"], "reused": reused, **found}


def _reuse(dataset: xr.Dataset) -> list[Element]:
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
    most_rows : int or None, default 120
        Past this many results, only each bound's worst cells are listed. None lists them all.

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


def _points_off(dataset: xr.Dataset) -> xr.DataArray:
    """How far from nominal the 95% limits leave room for the coverage to be, in points."""
    nominal = 1 - dataset.delta
    off: xr.DataArray = 100 * np.maximum(
        dataset.coverage_high - nominal, nominal - dataset.coverage_low
    )
    return off


def _points(off: float) -> str:
    """Rounded up to two digits."""
    unit = 10 ** (math.floor(math.log10(off)) - 1)
    return f"{math.ceil(off / unit - 1e-9) * unit:.2g}"


def outcomes(dataset: xr.Dataset) -> xr.DataArray:
    """The verdicts, with "failed" where a bound raised an error.

    An inconclusive one is "near" if it is shown to miss between 0.5 and 1.5 times delta.
    """
    near = (dataset.verdict == "inconclusive") & (_points_off(dataset) <= 50 * dataset.delta)
    verdicts = dataset["verdict"].astype(object).where(~near, "near")
    return verdicts.where(dataset.status != "failed", "failed")


def findings(dataset: xr.Dataset) -> list[Element]:
    """What was tried, and what was found of each bound."""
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
    return ["\n".join([f"{scope}; {method}:", *(f"- {line}" for line in lines)])]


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
        off = _points(_points_off(one).where(one.verdict == "near").max().item())
        said += f" Its coverage is within {off} points of nominal{_share(count['near'], tested)}."
    others = [
        v + (f" in {count[v]:,}" if one.verdict.size > 1 else "") for v in _UNDECIDED if count[v]
    ]
    if others:
        said += f" It is {', '.join(others)}."
    if count["failed"]:
        said += f" It failed in {count['failed']:,}."
    if count["refuted"] and worst.assumed.item():
        said += " There an assumed fact was on offer in place of the true one."
    # Said last, and as an assumption: a refuted theorem is one whose assumption fails here.
    standing, assumption = one.standing.item().capitalize(), one.assumption.item()
    return f"{said} ({standing}{f'; assumes: {assumption}' if assumption else ''}.)"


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
    percent = digits(100 * miss_probability(cell).item(), 2 + exact)
    return f"{percent}%" if exact else f"about {percent}%"


def _decimals(error: float) -> int:
    """The decimals that a number with this standard error supports."""
    return max(0, -math.floor(math.log10(error))) if 0 < error < math.inf else 4


def _coverage(value: float, low: float, high: float) -> tuple[str, str]:
    """Coverage, and its limits rounded outward."""
    if math.isnan(value + low):
        return ("-" if math.isnan(value) else f"{value:.5f}"), "-"
    places = max(2, _decimals((high - low) / (4 if 0 < value < 1 else 1)))
    scale = 10**places
    limits = math.floor(low * scale) / scale, math.ceil(high * scale) / scale
    return f"{value:.{places}f}", f"{limits[0]:.{places}f}-{limits[1]:.{places}f}"


def _arrays(dataset: xr.Dataset) -> dict[Any, Any]:
    return {name: variable.values for name, variable in dataset.variables.items()}


def _process_heading(values: dict[Any, Any], index: int) -> list[str]:
    names = ("process", "risk", "tau", "beta_kind", "loss")
    at = {name: values[name][index] for name in names if name in values}
    truth = "risk" if at.get("loss") else "truth"
    numbers = {truth: at["risk"], "tau": at["tau"]}
    facts = [f"{name} {value:.4g}" for name, value in numbers.items() if not math.isnan(value)]
    facts += [f"beta {at['beta_kind']}"] if at.get("beta_kind") else []
    return [f"{at['process']}{': ' if facts else ''}{', '.join(facts)}"]


def tables(dataset: xr.Dataset, most_rows: int | None) -> list[Element]:
    """The table of results, and that of the measures if there are any."""
    elements: list[Element] = [results_table(dataset, most_rows)]
    if most_rows is not None and dataset.verdict.size > most_rows:
        elements.append(
            f"Of {dataset.verdict.size:,} results, only those where each bound misses most are "
            "listed. For all of them, export the table: mixcover report RESULT -o table.csv"
        )
    if "measure" in dataset.dims and dataset.measure_reps.any():
        elements.append(measures_table(dataset, most_rows))
    return elements


def _listed(dataset: xr.Dataset, most_rows: int | None) -> Any:
    """The places of the results to list: all, or each bound's worst, refuted ones first."""
    shown = np.ones(dataset.verdict.shape, bool)
    if most_rows is not None and shown.size > most_rows:
        bounds = dataset.sizes["bound"]
        keys = miss_ratio(dataset).fillna(-1), dataset.verdict == "refuted"
        order = np.lexsort([-key.values.reshape(-1, bounds).astype(float) for key in keys], axis=0)
        shown[:] = False
        shown.reshape(-1, bounds)[order[: max(3, most_rows // (12 * bounds))], range(bounds)] = True
    return np.argwhere(shown)


def results_table(dataset: xr.Dataset, most_rows: int | None = None) -> Listing:
    """The results, under a heading for each process."""
    values = _arrays(dataset.assign(verdict=outcomes(dataset), off=_points_off(dataset)))
    rows, last = [], None
    for p, i, d, b in _listed(dataset, most_rows):
        at = {name: values[name][p, i, d, b] for name in _SHOWN}
        exact = not math.isnan(at["exact_miss"])
        if at["verdict"] == "near":
            at["verdict"] = f"within {_points(values['off'][p, i, d, b])} points"
        if p != last:
            rows.append(_process_heading(values, last := p))
        rows.append([
            f"{values['n'][i]:,}",
            f"{values['delta'][d]:g}",
            str(values["bound"][b]),
            digits(at["half_width"], 3 + exact),
            *_coverage(at["coverage"], at["coverage_low"], at["coverage_high"]),
            digits(at["exact_miss"], 4),
            digits(at["slack"], 2 + exact),
            at["verdict"],
        ])  # fmt: skip
    return _without_empty(Listing(_COLUMNS, rows))


def _without_empty(listing: Listing) -> Listing:
    full = [row for row in listing.rows if len(row) > 1]
    kept = [i for i in range(len(listing.columns)) if any(row[i] != "-" for row in full)]
    rows = [[row[i] for i in kept] if len(row) > 1 else row for row in listing.rows]
    return Listing([listing.columns[i] for i in kept], rows)


def measures_table(dataset: xr.Dataset, most_rows: int | None = None) -> Listing:
    """The mean of each measure, beside the truth where it estimates one."""
    names = ("measure_mean", "measure_se", "measure_sd", "measure_truth", "measure_reps")
    values = _arrays(dataset)
    arrays = [values[name] for name in names]
    rows, last = [], None
    places = np.argwhere(arrays[-1] > 0)
    for p, i, m in places[:most_rows]:
        mean, error, spread, truth, _ = (array[p, i, m] for array in arrays)
        if p != last:
            rows.append(_process_heading(values, last := p))
        cells = [f"{mean:.{_decimals(error)}f}", digits(error, 1), digits(spread, 2), digits(truth)]
        rows.append([f"{values['n'][i]:,}", str(values["measure"][m]), *cells])
    if most_rows is not None and len(places) > most_rows:
        rows.append([f"and {len(places) - most_rows:,} more rows"])
    return _without_empty(Listing(["n", "measure", "mean", "standard error", "sd", "truth"], rows))


def notes(dataset: xr.Dataset) -> list[Element]:
    """What the tables leave unsaid: failures, remarks, skipped laws, and what the words mean."""
    lines = faults(dataset)
    remarks = zip(dataset.process.values, dataset.remark.values, strict=True)
    lines += [f"{p}: {r}." for p, r in remarks if r]
    defaults = zip(dataset.bound.values, dataset.overridden.values, strict=True)
    lines += [overridden_text(name, found) for name, found in defaults if found]
    lines += _gaps(dataset)
    if len(lines) > _MOST_NOTES:
        lines[_MOST_NOTES:] = [f"The result holds {len(lines) - _MOST_NOTES:,} more such notes."]
    undefined = dataset.undefined.sum(DIMS[:3]).values.astype(int)
    lines += [
        f"{name} gave no interval in {counted(count, 'replicate')}, which count as not covering."
        for name, count in zip(dataset.bound.values, undefined, strict=True)
        if count
    ]
    lines += [
        f"{name} is scored against each path's mean conditional risk, not against the risk."
        for name in dataset.bound.values[dataset.target.values == "conditional"]
    ]
    if any(dataset.assumed.values):
        lines.append(
            "Where a process has assumed facts, bounds were told those instead of the truth, "
            "so a theorem can fail."
        )
    if signs := dataset.process.values[dataset.by_signs.values].tolist():
        lines.append(
            f"With no loss given, the signs of the values were studied: {_first_two(signs)}. "
            'For the values themselves, use mc.Values(process), or statistic = "mean" in a file.'
        )
    if dataset.slack.notnull().any():
        lines.append("Slack is the half-width over the tightest fixed one that would cover.")
    return bullets(lines)


def _gaps(dataset: xr.Dataset) -> list[str]:
    """Each reason for a missing figure, with the processes that it concerns."""
    labels, bounds = dataset.process.values, dataset.bound.values
    reasons: dict[str, dict[str, None]] = {}
    status, law, note = (dataset[name].values for name in ("status", "law", "note"))
    for p, i, d, b in np.argwhere((status == "not applicable") | np.isin(law, list(_NO_LAW))):
        reason = _NO_LAW.get(
            law[p, i, d, b], f"{bounds[b]} is not applicable ({note[p, i, d, b]}) to"
        )
        reasons.setdefault(reason, {})[labels[p]] = None
    return [f"{reason} {_first_two(list(named))}." for reason, named in reasons.items()]


def _first_two(labels: list[str]) -> str:
    return "; ".join(labels[:2]) + (f"; and {len(labels) - 2:,} more" if len(labels) > 2 else "")
