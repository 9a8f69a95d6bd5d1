"""What ``select`` finds. The fields are those of its JSON, where an infinite end is None."""

from dataclasses import dataclass, field
from typing import Any, Literal

from ...sims.bounds.declaration import Standing
from ...sims.bounds.evaluate import Interval
from ...sims.selection.verdict import Difference
from ..series.problems import Obstacle

TIE_RULE = "the baseline wins a tie, else the leftmost column; means equal to 12 digits are tied"


@dataclass(frozen=True, kw_only=True)
class Guarantee(Interval):
    """One bound's interval for the winner, and what follows as it holds for all candidates."""

    difference: dict[str, float | None]
    """The ``low`` and ``high`` ends for the winner's risk minus the baseline's."""
    paired: bool = False
    """Whether that is from the differences of the rows, and not from the two intervals."""
    excess_risk: float | None = None
    ruled_out: int | None = None
    """How many candidates cannot be the best."""


@dataclass(frozen=True)
class Candidate:
    loss: Interval
    difference: Difference
    p_value: float
    """The largest delta at which it is in the confidence set."""


@dataclass(frozen=True)
class Challenger:
    """The best of the other candidates, where the baseline was selected."""

    name: str
    loss: Interval
    difference: Difference


@dataclass(frozen=True)
class Closest:
    """The model confidence set, and how it was made."""

    included: list[str]
    method: Literal["rotation", "bonferroni", "r", "max"] | None
    """How delta was shared. The last three are those of a ``separate`` model confidence set."""
    resamples: int
    level: float | None = None
    """The delta of each single difference from the baseline."""
    batches: int | None = None
    tau: float | None = None
    slowest: str | None = None
    """This and the two before it describe the batches of a ``separate`` set."""
    standing: Standing = "asymptotic"


@dataclass(frozen=True, kw_only=True)
class Rows:
    """What was read of one block."""

    rows: int
    dates: list[str] | None
    remarks: list[str]
    series: int = 1
    problems: dict[str, list[Obstacle]] = field(default_factory=dict)
    """Why the ``difference``, the ``loss`` or the ``baseline_loss`` has no interval here."""


@dataclass(frozen=True, kw_only=True)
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
    difference: Difference
    baseline_loss: Interval
    gain: float
    challenger: Challenger | None = None
    set_aside: dict[str, int] = field(default_factory=dict)
    """The candidates that did not compete, each with the number of rows that it lacks."""
    higher_is_better: bool = False
    method: Literal["joint", "separate"]
    """Version 0.1.0 made the set apart from the intervals, and gave no p-value for a difference."""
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
    range: tuple[float | None, float | None] | None
    range_declared: bool
    split: dict[str, Any] | None
    seed: int
    candidates: dict[str, Candidate]

    @property
    def level(self) -> str:
        """Such as "95%"."""
        return f"{100 * (1 - self.delta):.12g}%"

    @property
    def bounded(self) -> bool:
        """Whether the range has two ends."""
        return self.range is not None and None not in self.range
