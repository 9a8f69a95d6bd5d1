"""What ``select`` finds. The fields are those of its JSON, where an infinite end is None."""

from dataclasses import dataclass
from typing import Any

from ...sims.bounds.evaluate import Interval
from ...sims.bounds.protocol import Standing
from ...sims.selection import Method

TIE_RULE = "the baseline wins a tie, else the leftmost column; means equal to 12 digits are tied"


@dataclass(frozen=True, kw_only=True)
class Guarantee(Interval):
    """One bound's interval for the winner, and what follows as it holds for all candidates."""

    difference: dict[str, float | None]
    """The ``low`` and ``high`` ends for the winner's risk minus the baseline's."""
    excess_risk: float | None = None
    ruled_out: int | None = None
    """How many candidates cannot be the best."""


@dataclass(frozen=True)
class Candidate:
    loss: Interval
    difference: Interval
    p_value: float


@dataclass(frozen=True)
class Closest:
    """The model confidence set, and how it was made."""

    included: list[str]
    method: Method | None
    batches: int
    resamples: int
    tau: float
    slowest: str
    standing: Standing = "asymptotic"


@dataclass(frozen=True)
class Rows:
    """What was read of one block."""

    rows: int
    dates: list[str] | None
    remarks: list[str]


@dataclass(frozen=True)
class HeldOutRows(Rows):
    gap: int
    purged: int
    bounds: dict[str, Guarantee]


@dataclass(frozen=True, kw_only=True)
class SelectionRecord:
    selected: str
    baseline: str
    in_sample: bool
    loss: Interval
    difference: Interval
    baseline_loss: Interval
    gain: float
    tied: list[str]
    tie_rule: str = TIE_RULE
    confidence_set: Closest
    bounds: dict[str, Guarantee]
    """The one to quote is first."""
    selection: Rows
    test: HeldOutRows | None
    delta: float
    horizon: int | None
    gap: int | None
    asserted: dict[str, int | float | str | None]
    units: str | None
    range: tuple[float, float] | None
    range_declared: bool
    split: dict[str, Any] | None
    seed: int
    candidates: dict[str, Candidate]
