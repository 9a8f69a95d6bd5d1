"""A study's result in words and tables."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from .dataset import DIMS
from .document import Block, Document, Heading, Listing, Shown, counted, digits, standing_text
from .replay import Result, as_dataset, saved_study
from .runner import faults

MOST_ROWS = 120
VERDICTS = ("covers", "refuted", "inconclusive", "vacuous", "not applicable")


@dataclass(frozen=True, repr=False)
class Findings(Shown):
    dataset: xr.Dataset
    most_rows: int | None

    def document(self) -> Document:
        dataset, most_rows = self.dataset, self.most_rows
        blocks: list[Block] = [Heading(title)] if (title := dataset.attrs.get("title")) else []
        blocks += [*findings(dataset), results_table(dataset, most_rows)]
        if most_rows is not None and dataset.verdict.size > most_rows:
            blocks.append(
                f"Only the cells where each bound misses most are listed, of "
                f"{dataset.verdict.size:,} results. For all of them, use --all or a report."
            )
        if "measure" in dataset.dims:
            blocks.append(measures_table(dataset, most_rows))
        return Document([*blocks, *notes(dataset)])

    def to_dict(self) -> dict[str, Any]:
        tables = {"results": DIMS, "measures": ("process", "n", "measure")}
        found = {}
        for table, dims in tables.items():
            if names := [name for name, v in self.dataset.data_vars.items() if v.dims == dims]:
                found[table] = (
                    self.dataset[names].to_dataframe(dims).reset_index().to_dict("records")
                )
        return {"seed": saved_study(self.dataset)["seed"], **found}


def summary(result: Result, *, most_rows: int | None = MOST_ROWS) -> Findings:
    """The findings of a study, or of a selection from it, to print or show in a notebook.

    Past ``most_rows`` results, only each bound's worst cells are listed.
    """
    return Findings(whole_grid(as_dataset(result)), most_rows)


def whole_grid(dataset: xr.Dataset) -> xr.Dataset:
    """A result with any dimension that ``sel`` took away put back, and its coordinates along it."""
    saved_study(dataset)
    lost = {dim for dim in (*DIMS, "measure") if dim in dataset.coords and dim not in dataset.dims}
    if not lost:
        return dataset.transpose(*DIMS, ...)

    def home(name: Any) -> tuple[str, ...]:
        if name in dataset.data_vars:
            return ("process", "n", "measure") if name.startswith("measure_") else DIMS
        if name in (*DIMS, "measure"):
            return (name,)
        return ("bound",) if name in ("standing", "assumption", "target") else ("process",)

    variables = {
        name: variable.set_dims([d for d in home(name) if d in lost or d in variable.dims])
        for name, variable in dataset.variables.items()
    }
    return xr.Dataset(variables, attrs=dataset.attrs).set_coords(list(dataset.coords))


def miss_probability(dataset: xr.Dataset) -> xr.DataArray:
    """The exact miss probability where it is known, else the simulated one."""
    return dataset.exact_miss.fillna(1 - dataset.coverage)


def findings(dataset: xr.Dataset) -> list[Block]:
    """One sentence for each bound, and one on the simulation."""
    lines = [_finding(dataset.isel(bound=b)) for b in range(dataset.sizes["bound"])]
    study = saved_study(dataset)
    method = (
        f"{study['reps']:,} replicates each, seed {study['seed']}"
        if study["reps"]
        else "no simulation"
    )
    scope = (
        f"{counted(dataset.sizes['process'], 'process', 'processes')} at "
        f"{counted(dataset.sizes['n'], 'size')} and {counted(dataset.sizes['delta'], 'delta')}; {method}:"
    )
    return ["\n".join([scope, *(f"- {line}" for line in lines)])]


def _finding(one: xr.Dataset) -> str:
    name = f"{one.bound.item()}, {standing_text(one.standing.item(), one.assumption.item())},"
    count = {verdict: int((one.verdict == verdict).sum()) for verdict in VERDICTS}
    tested = one.verdict.size - count["not applicable"]
    if not tested:
        return f"{name} is not applicable to any of these processes."
    others = [f"{verdict} in {count[verdict]:,}" for verdict in VERDICTS[2:] if count[verdict]]
    rest = f" It is {', '.join(others)}." if others else ""
    if count["refuted"]:
        ratio = (miss_probability(one) / one.delta).where(one.verdict == "refuted")
        worst = one.isel(ratio.argmax(...))
        return (
            f"{name} is REFUTED in {count['refuted']:,} of {counted(tested, 'cell')}. At worst it "
            f"misses {_percent(worst)} of the time, not {100 * worst.delta.item():g}%: "
            f"{worst.process.item()} at n = {worst.n.item():,}.{rest}"
        )
    slack = one.slack.values[(one.verdict == "covers").values & np.isfinite(one.slack.values)]
    span = (
        " to ".join(dict.fromkeys(digits(s, 2) for s in (slack.min(), slack.max())))
        if slack.size
        else ""
    )
    loose = f", at {span} times the tightest width" if span else ""
    return f"{name} is not refuted. It covers in {count['covers']:,} of {counted(tested, 'cell')}{loose}.{rest}"


def _percent(cell: xr.Dataset) -> str:
    exact = not math.isnan(cell.exact_miss.item())
    return f"{'' if exact else 'about '}{digits(100 * miss_probability(cell).item(), 3 if exact else 2)}%"


def _decimals(error: float) -> int:
    """The decimals that a number with this standard error supports."""
    return max(0, -math.floor(math.log10(error))) if 0 < error < math.inf else 4


def _coverage(value: float, low: float, high: float) -> tuple[str, str]:
    """Coverage, and its limits rounded outward."""
    if math.isnan(value):
        return "-", "-"
    places = max(2, _decimals((high - low) / 4))
    scale = 10**places
    limits = math.floor(low * scale) / scale, math.ceil(high * scale) / scale
    return f"{value:.{places}f}", f"{limits[0]:.{places}f}-{limits[1]:.{places}f}"


def _process_heading(dataset: xr.Dataset, index: int) -> list[str]:
    at = {
        name: dataset[name].values[index]
        for name in ("process", "risk", "tau", "beta_kind")
        if name in dataset.coords
    }
    facts = [f"{name} {at[name]:.4g}" for name in ("risk", "tau") if not math.isnan(at[name])]
    facts += [f"beta {at['beta_kind']}"] if at.get("beta_kind") else []
    return [f"{at['process']}{': ' * bool(facts)}{', '.join(facts)}"]


def _listed(dataset: xr.Dataset, most_rows: int | None) -> Any:
    """The places of the results to list."""
    shown = np.ones(dataset.verdict.shape, bool)
    if most_rows is not None and shown.size > most_rows:
        ratio = (miss_probability(dataset) / dataset.delta).fillna(-1).values
        flat, shown = ratio.reshape(-1, ratio.shape[-1]), ~shown
        for bound, worst in enumerate(np.argsort(-flat, axis=0, kind="stable")[:3].T):
            shown[(*np.unravel_index(worst, ratio.shape[:3]), bound)] = True
    return np.argwhere(shown)


def results_table(dataset: xr.Dataset, most_rows: int | None = None) -> Listing:
    """The results, under a heading for each process."""
    values = {str(name): variable.values for name, variable in dataset.variables.items()}
    rows, last = [], None
    for p, i, d, b in _listed(dataset, most_rows):
        at = {name: values[name][p, i, d, b] for name in _SHOWN}
        if p != last:
            rows.append(_process_heading(dataset, last := p))
        rows.append([
            f"{values['n'][i]:,}",
            f"{values['delta'][d]:g}",
            str(values["bound"][b]),
            digits(at["half_width"], 4 if not math.isnan(at["exact_miss"]) else 3),
            *_coverage(at["coverage"], at["coverage_low"], at["coverage_high"]),
            digits(at["exact_miss"], 4),
            digits(at["slack"], 3 if not math.isnan(at["exact_miss"]) else 2),
            "failed" if at["note"].startswith("failed") else at["verdict"],
        ])  # fmt: skip
    columns = [
        "n",
        "delta",
        "bound",
        "half-width",
        "coverage",
        "95% limits",
        "exact miss",
        "slack",
        "verdict",
    ]
    return _without_empty(Listing(columns, rows))


_SHOWN = (
    "half_width",
    "coverage",
    "coverage_low",
    "coverage_high",
    "exact_miss",
    "slack",
    "note",
    "verdict",
)


def _without_empty(listing: Listing) -> Listing:
    full = [row for row in listing.rows if len(row) > 1]
    kept = [i for i in range(len(listing.columns)) if any(row[i] != "-" for row in full)]
    rows = [[row[i] for i in kept] if len(row) > 1 else row for row in listing.rows]
    return Listing([listing.columns[i] for i in kept], rows)


def measures_table(dataset: xr.Dataset, most_rows: int | None = None) -> Listing:
    """The mean of each measure, beside the truth where it estimates one."""
    names = ("measure_mean", "measure_se", "measure_sd", "measure_truth", "measure_reps")
    arrays = [dataset[name].values for name in names]
    rows, last = [], None
    places = np.argwhere(arrays[-1] > 0)
    for p, i, m in places[:most_rows]:
        mean, error, spread, truth, _ = (array[p, i, m] for array in arrays)
        if p != last:
            rows.append(_process_heading(dataset, last := p))
        cells = [f"{mean:.{_decimals(error)}f}", digits(error, 1), digits(spread, 2), digits(truth)]
        rows.append([f"{dataset.n.values[i]:,}", str(dataset.measure.values[m]), *cells])
    if most_rows is not None and len(places) > most_rows:
        rows.append([f"and {len(places) - most_rows:,} more rows"])
    return _without_empty(Listing(["n", "measure", "mean", "standard error", "sd", "truth"], rows))


def notes(dataset: xr.Dataset) -> list[Block]:
    """What the tables leave unsaid: failures, remarks, skipped laws, and what the words mean."""
    lines = faults(dataset)
    remarks = [
        f"{p}: {r}."
        for p, r in zip(dataset.process.values, dataset.remark.values, strict=True)
        if r
    ]
    lines += [remark for remark in remarks if remark[:-1] not in lines][:10]
    reasons: dict[str, dict[str, None]] = {}
    for (p, *_, b), note in np.ndenumerate(dataset.note.values):
        if note.startswith("the exact law is too costly"):
            reasons.setdefault(
                "The exact law was skipped as too costly (allow more with exact = SECONDS) for", {}
            )[dataset.process.values[p]] = None
        elif note.startswith(("no exact law", "exact laws stop")):
            reasons.setdefault("No exact law is available for", {})[dataset.process.values[p]] = (
                None
            )
        elif note and not note.startswith("failed"):
            reasons.setdefault(f"{dataset.bound.values[b]} is not applicable ({note}) to", {})[
                dataset.process.values[p]
            ] = None
    for reason, labels in reasons.items():
        more = f"; and {len(labels) - 2:,} more" if len(labels) > 2 else ""
        lines.append(f"{reason} {'; '.join(list(labels)[:2])}{more}.")
    for name, count in zip(
        dataset.bound.values, dataset.undefined.sum(DIMS[:3]).values, strict=True
    ):
        if count:
            lines.append(
                f"{name} gave no interval in {counted(count, 'replicate')}, which count as not covering."
            )
    for name in dataset.bound.values[dataset.target.values == "conditional"]:
        lines.append(
            f"{name} is scored against each path's mean conditional risk, not against the risk."
        )
    if any("assume" in entry["spec"] for entry in saved_study(dataset)["process"]):
        lines.append(
            'Where a label says "assuming", bounds were told that instead of the truth, so a theorem can fail.'
        )
    lines.append("Slack is the half-width over the tightest fixed one that would cover.")
    return ["\n".join(f"- {line}" for line in lines)]
