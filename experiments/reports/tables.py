"""A study's tables: whole, and in brief."""

import decimal
import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from ...sims.bounds.evaluate import Interval
from ..output.document import Alarm, Document, Element, Listing, by_standing, clear_of, digits
from ..results.access import miss_probability, miss_ratio
from ..results.layout import DIMS

_SHOWN = (
    "half_width", "coverage", "coverage_low", "coverage_high", "exact_miss", "slack", "verdict",
)  # fmt: skip
_COLUMNS = (
    "n", "delta", "bound", "half-width", "coverage", "95% limits", "exact miss", "slack", "verdict",
)  # fmt: skip
_WORDS = {"near": "near nominal"}
_ALARMS = ("refuted", "failed")
_MOST_ACROSS = 5  # bounds, in the table of coverage
_LEAST_CUT = 7  # rows, without which the start of a longer table says too little
_FEW = 3  # bounds, whose findings leave room for their worst cells


def points_off(dataset: xr.Dataset) -> xr.DataArray:
    """How far from nominal the 95% limits leave room for the coverage to be, in points."""
    nominal = 1 - dataset.delta
    off: xr.DataArray = 100 * np.maximum(
        dataset.coverage_high - nominal, nominal - dataset.coverage_low
    )
    return off


def points_text(off: float) -> str:
    """Rounded up to two digits."""
    unit = 10 ** (math.floor(math.log10(off)) - 1)
    return f"{math.ceil(off / unit - 1e-9) * unit:.2g}"


def outcomes(dataset: xr.Dataset) -> xr.DataArray:
    """The verdicts, with "failed" where a bound raised an error.

    An inconclusive one is "near" if it is shown to miss between 0.5 and 1.5 times delta.
    """
    near = (dataset.verdict == "inconclusive") & (points_off(dataset) <= 50 * dataset.delta)
    verdicts = dataset["verdict"].astype(object).where(~near, "near")
    return verdicts.where(dataset.status != "failed", "failed")


def _decimals(error: float) -> int:
    """The decimals that a number with this standard error supports."""
    return max(0, -math.floor(math.log10(error))) if 0 < error < math.inf else 4


def _coverage(value: float, low: float, high: float, delta: float) -> tuple[str, str]:
    """Coverage, and its limits rounded outward."""
    nominal = [nominal_coverage(delta)]
    if math.isnan(value + low):
        return ("-" if math.isnan(value) else clear_of(nominal, value, f"{value:.5f}")), "-"
    places = max(2, _decimals((high - low) / (4 if 0 < value < 1 else 1)))
    scale = 10**places
    lowest, highest = math.floor(low * scale) / scale, math.ceil(high * scale) / scale
    limits = (
        clear_of(nominal, low, f"{lowest:.{places}f}", decimal.ROUND_FLOOR),
        clear_of(nominal, high, f"{highest:.{places}f}", decimal.ROUND_CEILING),
    )
    return f"{value:.{places}f}", "-".join(limits)


def nominal_coverage(delta: float) -> float:
    """As a reader works it out: 0.93, where floats give 0.9299999999999999."""
    return float(1 - decimal.Decimal(str(delta)))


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


def whole_tables(dataset: xr.Dataset) -> Iterator[Element]:
    """The table of results, and that of the measures if there are any."""
    yield results_table(dataset)
    if dataset.slack.notnull().any():
        yield "Slack is the half-width over the tightest fixed one that would cover."
    if _has_measures(dataset):
        yield measures_table(dataset)


def fits_whole(dataset: xr.Dataset, most_rows: int) -> bool:
    """Whether the short form has room for every result. A heading takes two lines."""
    lines = dataset.verdict.size + 2 * dataset.sizes["process"]
    return not _has_measures(dataset) and lines <= most_rows + 2


def brief_tables(dataset: xr.Dataset, most_rows: int) -> Document:
    """The most telling table that has no more rows than this, where the whole one does not fit."""
    if _has_measures(dataset):
        fits = int((dataset.measure_reps > 0).sum()) <= most_rows
        return [measures_table(dataset, most_rows)] if fits or most_rows >= _LEAST_CUT else []
    bounds = dataset.sizes["bound"]
    if bounds <= _MOST_ACROSS and dataset.verdict.size <= most_rows * bounds:
        return [_coverage_table(dataset)]
    scored = miss_probability(dataset).notnull().any()
    return [_worst_table(dataset)] if scored and bounds <= _FEW else []


def _has_measures(dataset: xr.Dataset) -> bool:
    return "measure" in dataset.dims and bool(dataset.measure_reps.any())


def _brief_cells(dataset: xr.Dataset) -> Any:
    """Each coverage, which is exact where it can be, or else the reason that there is none."""
    cells, coverage = np.empty(dataset.verdict.shape, object), 1 - miss_probability(dataset).values
    values = _arrays(dataset.assign(verdict=outcomes(dataset)))
    for at, verdict in np.ndenumerate(values["verdict"]):
        if verdict in ("failed", "not applicable", "vacuous") or math.isnan(coverage[at]):
            cells[at] = "-" if verdict == "not applicable" else verdict
            continue
        exact = not math.isnan(values["exact_miss"][at])
        delta = values["delta"][at[2]]
        width = values["coverage_high"][at] - values["coverage_low"][at]
        places = max(3, _decimals(delta) + 1) if exact else max(2, _decimals(width / 4))
        text = f"{coverage[at]:.{places}f}"
        if verdict == "refuted":
            text = Alarm("*" + clear_of([nominal_coverage(delta)], coverage[at], text))
        cells[at] = text
    return cells


def _coverage_table(dataset: xr.Dataset) -> Listing:
    """A row for each cell, and a column for each bound."""
    cells = _brief_cells(dataset)
    rows = [[*_place(dataset, *at), *cells[at]] for at in np.ndindex(cells.shape[:3])]
    kind = "coverage, exact if known" if dataset.exact_miss.notnull().any() else "coverage"
    return Listing([f"{kind} (* is refuted)", "n", "nominal", *dataset.bound.values], rows)


def _worst(dataset: xr.Dataset, b: int) -> tuple[list[str], str]:
    """Where a bound misses most, of any cells in which it is refuted, and its coverage there."""
    one = dataset.isel(bound=[b])
    keys = miss_ratio(one).fillna(-1), one.verdict == "refuted"
    worst = np.lexsort([key.values.ravel() for key in keys])[-1]
    p, i, d, _ = map(int, np.unravel_index(worst, one.verdict.shape))
    return _place(one, p, i, d), _brief_cells(one.isel(process=[p], n=[i], delta=[d])).item()


def _worst_table(dataset: xr.Dataset) -> Listing:
    scored = np.flatnonzero(miss_probability(dataset).notnull().any(DIMS[:3]))
    worst = {dataset.bound.values[b]: _worst(dataset, int(b)) for b in scored}
    rows = [[name, *place, coverage] for name, (place, coverage) in worst.items()]
    return Listing(["bound", "at its worst (* is refuted)", "n", "nominal", "coverage"], rows)


def verdicts_table(dataset: xr.Dataset) -> Listing:
    """One row for each bound. ``dataset`` has its ``outcomes`` for verdicts."""
    rows = []
    for b, name in enumerate(dataset.bound.values):
        one, (place, coverage) = dataset.isel(bound=b), _worst(dataset, b)
        counts = Counter(one.verdict.values.ravel()).most_common()
        cells = ", ".join(f"{_WORDS.get(each, each)} {count:,}" for each, count in counts)
        bound = Interval(name=name, standing=one.standing.item(), assumption=one.assumption.item())
        rows.append((bound, [place[-1], coverage, cells]))
    return by_standing(["bound", "nominal", "worst coverage", "cells (* is refuted)"], rows)


def _place(dataset: xr.Dataset, p: int, i: int, d: int) -> list[str]:
    nominal = nominal_coverage(dataset.delta.values[d])
    return [dataset.process.values[p], f"{dataset.n.values[i]:,}", f"{nominal:.15g}"]


def results_table(dataset: xr.Dataset) -> Listing:
    """The results, under a heading for each process."""
    values = _arrays(dataset.assign(verdict=outcomes(dataset), off=points_off(dataset)))
    rows, last = [], None
    for p, i, d, b in np.ndindex(dataset.verdict.shape):
        at = {name: values[name][p, i, d, b] for name in _SHOWN}
        exact, delta = not math.isnan(at["exact_miss"]), values["delta"][d]
        if at["verdict"] == "near":
            at["verdict"] = f"within {points_text(values['off'][p, i, d, b])} points"
        if p != last:
            rows.append(_process_heading(values, last := p))
        rows.append([
            f"{values['n'][i]:,}",
            f"{delta:g}",
            str(values["bound"][b]),
            digits(at["half_width"], 3 + exact),
            *_coverage(at["coverage"], at["coverage_low"], at["coverage_high"], delta),
            clear_of([delta], at["exact_miss"], digits(at["exact_miss"], 4)),
            digits(at["slack"], 2 + exact),
            Alarm(at["verdict"]) if at["verdict"] in _ALARMS else at["verdict"],
        ])  # fmt: skip
    return _without_empty(Listing(_COLUMNS, rows))


def _without_empty(listing: Listing) -> Listing:
    full = [row for row in listing.rows if len(row) > 1]
    shown = [any(row[i] != "-" for row in full) for i in range(len(listing.columns))]
    return listing.keeping(shown)


def measures_table(dataset: xr.Dataset, most_rows: int | None = None) -> Listing:
    """The mean of each measure, beside the truth where it estimates one."""
    names = ("measure_mean", "measure_se", "measure_sd", "measure_truth", "measure_reps")
    values = _arrays(dataset)
    arrays = [values[name] for name in names]
    rows, last = [], None
    places = np.argwhere(arrays[-1] > 0)
    shown = places
    if most_rows is not None and len(places) + 2 * dataset.sizes["process"] > most_rows + 4:
        headings = np.unique(places[:, 0], return_inverse=True)[1] + 1
        lines = np.arange(1, len(places) + 1) + 2 * headings
        shown = places[lines <= max(most_rows, 3)]  # a heading takes two lines
    for p, i, m in shown:
        mean, error, spread, truth, _ = (array[p, i, m] for array in arrays)
        if p != last:
            rows.append(_process_heading(values, last := p))
        cells = [
            f"{mean:z.{_decimals(error)}f}",
            digits(error, 1),
            digits(spread, 2),
            digits(truth),
        ]
        rows.append([f"{values['n'][i]:,}", str(values["measure"][m]), *cells])
    if len(shown) < len(places):
        rows.append([f"and {len(places) - len(shown):,} more rows"])
    return _without_empty(Listing(["n", "measure", "mean", "standard error", "sd", "truth"], rows))
