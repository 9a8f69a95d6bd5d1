"""What each block of rows shows, in types that JSON holds."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...generators.checks import Floats
from ...sims import selection
from ...sims.bound import Interval
from ...sims.bounds.asymptotic import SHORT_MEMORY
from ...sims.selection import Range
from ...sims.splits import NestedSplit
from ..calculator import Given
from ..reading import Table
from .blocks import Later, span_of
from .guarantees import guarantees

TIE_RULE = "the baseline wins a tie, else the leftmost column; means equal to 12 digits are tied"


class Terms(NamedTuple):
    """What holds for both blocks."""

    given: Given
    horizon: int
    within: Range | None
    split: NestedSplit | None

    @property
    def tau(self) -> float:
        """A floor under the estimated tau."""
        return self.given["tau"] or 1.0


def on_selection_rows(
    table: Table, winner: int, baseline: int, terms: Terms, gap: int | None, seed: int
) -> dict[str, Any]:
    """Every candidate's scores, with delta shared among them, and how sure the choice is."""
    names, losses, delta = table.columns, by_candidate(table), terms.given["delta"]
    scores = _scores(losses, baseline, (delta / len(names), delta / (len(names) - 1)), terms)
    close = selection.confidence_set(losses, winner, delta, terms.horizon, terms.tau, seed)
    given = terms.given | {"candidates": len(names), "gap": gap}
    return {
        "selected": names[winner],
        "baseline": names[baseline],
        "in_sample": True,
        **scores[winner],
        "baseline_loss": scores[baseline]["loss"],
        "tied": [names[at] for at in selection.leaders(losses) if at != winner],
        "tie_rule": TIE_RULE,
        "confidence_set": {
            "included": [names[at] for at in np.flatnonzero(close.p_values >= delta)],
            "standing": "asymptotic",
            "method": close.method,
            "batches": close.batches,
            "resamples": selection.RESAMPLES,
            "tau": close.tau,
            "slowest": names[close.slowest],
        },
        "bounds": guarantees(losses, winner, baseline, terms.within, given),
        "selection": _about(table, terms.split, "tune"),
        "test": None,
        "candidates": {
            name: {**score, "p_value": float(p_value)}
            for name, score, p_value in zip(names, scores, close.p_values, strict=True)
        },
    }


def on_test_rows(later: Later, terms: Terms) -> dict[str, Any]:
    """The scores that replace the winner's in-sample ones. It is first, and the baseline last."""
    losses, delta = by_candidate(later.table), terms.given["delta"]
    baseline = len(losses) - 1
    scores = _scores(losses, baseline, (delta, delta), terms)
    bounds = guarantees(losses, 0, baseline, terms.within, terms.given | {"gap": later.gap})
    for bound in bounds.values():
        del bound["excess_risk"], bound["ruled_out"]
    about = _about(later.table, None if later.purged else terms.split, "evaluate")
    return {
        "in_sample": False,
        **scores[0],
        "baseline_loss": scores[baseline]["loss"],
        "test": about | {"gap": later.gap, "purged": later.purged, "bounds": bounds},
    }


def by_candidate(table: Table) -> Floats:
    """The losses, with one row for each candidate."""
    return np.ascontiguousarray(table.values.T)


def _scores(
    losses: Floats, baseline: int, deltas: tuple[float, float], terms: Terms
) -> list[dict[str, Any]]:
    """Each candidate's loss, and its difference from the baseline, at these two levels."""
    within, memory = terms.within, max(terms.horizon, terms.tau, 1)
    risks = selection.risk_intervals(losses, deltas[0], within, memory)
    paired = selection.paired_intervals(losses, losses[baseline], deltas[1], within, memory)
    paired[0][baseline] = paired[1][baseline] = 0  # a candidate equals itself on any rows
    behind = selection.differences(losses, losses[baseline]).mean(axis=1)
    if len(tied := selection.leaders(losses)) > 1 and baseline in tied:
        behind[tied] = 0
    return [
        {"loss": loss, "difference": difference}
        for loss, difference in zip(
            _estimates(losses.mean(axis=1), risks), _estimates(behind, paired), strict=True
        )
    ]


def _estimates(means: Floats, ends: Interval) -> list[dict[str, Any]]:
    return [
        {
            "mean": mean,
            "low": low if math.isfinite(low) else None,
            "high": high if math.isfinite(high) else None,
            "standing": "asymptotic",
            "assumption": SHORT_MEMORY,
        }
        for mean, low, high in np.column_stack([means, *ends]).tolist()
    ]


def _about(table: Table, split: NestedSplit | None, block: str) -> dict[str, Any]:
    dates = span_of(table) or (split and split.to_dict()[block]["dates"])
    return {
        "rows": len(table.values),
        "dates": dates,
        "remarks": [table.describe(), *table.remarks],
    }
