"""What the calculator finds."""

from dataclasses import dataclass
from typing import Any

from ...sims.bounds.evaluate import Applied, Interval
from ...sims.bounds.facts import Facts
from ..output.printable import plain_data


@dataclass(frozen=True, repr=False)
class CalculationRecord:
    """``bounds`` maps each name to its ``Interval``. ``trade_off`` is blocking's."""

    facts: Facts
    mean: float | None
    bounds: dict[str, Interval]
    narrowest: str | None
    """Of the fixed-width theorems for dependent rows."""
    has_theorem: bool
    """Whether the facts allow any such theorem, even a vacuous one."""
    trade_off: list[dict[str, Any]]
    remarks: list[str]

    def to_dict(self) -> dict[str, Any]:
        bounds = {
            name: {"excess_risk": excess_risk(found), "block_length": None}
            | plain_data(found)
            | found.details
            | {"rows": {"count": found.rows, "step": found.details.get("step", 1)}}
            for name, found in self.bounds.items()
        }
        given = {"n": self.facts.n, "delta": self.facts.delta, "candidates": self.facts.candidates}
        return {
            **given,
            "mean": self.mean,
            "bounds": bounds,
            "trade_off": self.trade_off,
            "remarks": self.remarks,
        }


def excess_risk(found: Interval) -> float | None:
    """How far the risk of the candidate with the least mean can lie above the best."""
    return 2 * found.half_width if found.fixed and found.half_width is not None else None


@dataclass(frozen=True, repr=False)
class RowsRecord:
    """``rows`` maps each bound to an n that reaches the half-width, or None if none up to 10^12."""

    half_width: float
    delta: float
    rows: dict[str, int | None]
    bounds: dict[str, Applied]

    def to_dict(self) -> dict[str, Any]:
        bounds = {
            name: {
                "rows_needed": self.rows[name],
                "standing": each.standing,
                "assumption": each.bound.declaration.assumption,
            }
            for name, each in self.bounds.items()
        }
        return {"half_width": self.half_width, "delta": self.delta, "bounds": bounds}
