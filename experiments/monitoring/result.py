"""What watching a series found."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...generators.checks import Floats, Integers
from ...sims.bounds.declaration import Standing, Target
from ...sims.bounds.ends import missed
from ..output.printable import plain_data
from ..series.problems import Obstacle
from ..series.series import Series

_MILESTONES = np.outer(10 ** np.arange(1, 9), [1, 2, 5]).ravel()


def _first_row(marked: Any) -> int | None:
    return int(marked.argmax()) + 1 if marked.any() else None


@dataclass(frozen=True, eq=False, repr=False)
class MonitoringRecord:
    """Rows count from 1, in time order, and leave out those with a missing value."""

    series: Series
    bound: str
    standing: Standing
    assumption: str
    target: Target
    delta: float
    planned: int
    against: float | None
    lows: Floats
    highs: Floats
    """The ends after each row, on the data's scale. They are infinite where there are none."""
    problems: list[Obstacle]
    contradictions: dict[str, int]
    """The asserted facts that the data plainly contradict, each with a lag that shows it."""
    remarks: list[str]

    @property
    def n(self) -> int:
        return self.series.n

    @property
    def low(self) -> float:
        """The low end after the last row."""
        return float(self.lows[-1])

    @property
    def high(self) -> float:
        """The high end after the last row."""
        return float(self.highs[-1])

    @functools.cached_property
    def means(self) -> Floats:
        values = self.series.table.values[:, 0]
        means: Floats = values[0] + (values - values[0]).cumsum() / np.arange(1, self.n + 1)
        return means

    @functools.cached_property
    def first_crossing(self) -> int | None:
        """The first row after which the band leaves out ``against``."""
        if self.against is None:
            return None
        return _first_row(missed(self.lows, self.highs, self.against, self.means))

    @functools.cached_property
    def first_change(self) -> int | None:
        """The first row after which no one value has been in the band all along."""
        if self.target == "conditional":  # which is free to move
            return None
        return _first_row(np.maximum.accumulate(self.lows) > np.minimum.accumulate(self.highs))

    def date(self, row: int | None) -> str | None:
        dated = self.series.table.dates is not None
        return self.series.place(row - 1) if row and dated else None

    @property
    def band(self) -> pd.DataFrame:
        """The row, any date, the mean so far and both ends, after each row."""
        dates = self.series.table.dates
        places = {"row": np.arange(1, self.n + 1), **({} if dates is None else {"date": dates})}
        return pd.DataFrame(places | {"mean": self.means, "low": self.lows, "high": self.highs})

    @property
    def milestones(self) -> Integers:
        """Round numbers of rows, the rows at which something was first shown, and the last."""
        found = filter(None, [self.first_crossing, self.first_change, self.n])
        return np.union1d(_MILESTONES[self.n > _MILESTONES][-9:], list(found))

    def to_dict(self) -> dict[str, Any]:
        """Give the findings under the keys of ``mixcover monitor --json``.

        Returns
        -------
        dict
            The attributes. The "band" has only round numbers of rows, the rows at which something
            was first shown, and the last.

        Examples
        --------
        >>> import mixcover as mc
        >>> result = mc.monitor([0, 0, 1, 0] * 100, against=0.5, window=1, range=(0, 1))
        >>> [each["row"] for each in result.to_dict()["band"]]
        [10, 20, 45, 50, 100, 200, 400]
        """
        names = ["n", "low", "high", "bound", "standing", "assumption", "target", "delta"]
        names += ["planned", "against", "first_crossing", "first_change", "problems"]
        names += ["contradictions", "remarks"]
        ends = {"mean": self.means, "low": self.lows, "high": self.highs}
        findings = {name: getattr(self, name) for name in names} | {
            "mean": self.series.mean,
            "first_crossing_date": self.date(self.first_crossing),
            "first_change_date": self.date(self.first_change),
            "band": [
                {"row": row, "date": self.date(row), **{k: v[row - 1] for k, v in ends.items()}}
                for row in self.milestones.tolist()
            ],
        }
        return dict(plain_data(findings))
