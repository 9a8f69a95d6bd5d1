"""What a study's tables leave unsaid."""

import numpy as np
import xarray as xr

from ...sims.bounds.protocol import overridden_text
from ..output.document import Brief, Detail, Document, bullets, counted
from ..results.access import faults
from ..results.layout import DIMS

_NO_LAW = {
    "too costly": "The exact law was skipped as too costly (allow more with exact = SECONDS) for",
    "none": "No exact law is available for",
}
_FEW = 4  # notes on single processes or bounds that the short form has


def notes(dataset: xr.Dataset) -> Document:
    """The short form keeps those that change what a verdict means."""
    single, general = _on_single_ones(dataset, 2), _on_scoring(dataset)
    left = [f"There are {len(single) - _FEW:,} more such notes."] if len(single) > _FEW else []
    return [
        Brief(bullets([*single[:_FEW], *left, *general])),
        Detail(bullets([*_on_single_ones(dataset, None), *general, *_gaps(dataset)])),
    ]


def _on_single_ones(dataset: xr.Dataset, most: int | None) -> list[str]:
    lines = faults(dataset)
    for remark in dict.fromkeys(filter(None, dataset.remark.values)):
        labels = dataset.process.values[dataset.remark.values == remark].tolist()
        lines.append(f"{_named(labels, most)}: {remark}.")
    defaults = zip(dataset.bound.values, dataset.overridden.values, strict=True)
    return lines + [overridden_text(name, found) for name, found in defaults if found]


def _on_scoring(dataset: xr.Dataset) -> list[str]:
    undefined = dataset.undefined.sum(DIMS[:3]).values.astype(int)
    lines = [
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
            f"With no loss given, the signs of the values were studied: {_named(signs, 2)}. "
            'For the values themselves, use mc.Values(process), or statistic = "mean" in a file.'
        )
    return lines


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
    return [f"{reason} {_named(list(named), None)}." for reason, named in reasons.items()]


def _named(labels: list[str], most: int | None) -> str:
    rest = len(labels) - len(shown := labels[:most])
    return "; ".join(shown) + (f"; and {rest:,} more" if rest else "")
