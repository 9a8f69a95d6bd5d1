"""Estimates of how long work will take, from what has been measured so far."""

from dataclasses import dataclass

from ..study.study import Study
from .cell import Work
from .simulation import Simulation
from .tasks import size

_SETUP = 200_000  # what starting a piece of work costs, in values that compiled code simulates
_LEAST_PER_CELL = 0.0005
_PER_VALUE, _PER_SOLUTION = 3e-9, 0.1  # seconds, until some are measured


@dataclass
class Rate:
    """The seconds that a unit of work takes, judged mostly by the latest."""

    seconds: float = 0.0
    units: float = 0.0

    def learn(self, units: float, seconds: float) -> None:
        self.units, self.seconds = 0.75 * self.units + units, 0.75 * self.seconds + seconds

    def otherwise(self, guess: float) -> float:
        return self.seconds / self.units if self.units else guess


class Costs:
    """The seconds that the work of a study is expected to take."""

    def __init__(self, study: Study) -> None:
        self.setup = _SETUP // 100 if study.code else _SETUP  # Python may be far slower
        self.in_python = study.cells * _LEAST_PER_CELL
        """The least that it takes to prepare the cells and to sum them up."""
        self._solves = bool(study.law_budget)
        self.per_value, self.per_solution, self.per_cell = Rate(), Rate(), Rate()

    def learn(self, values: int, seconds: float, of_cell: Rate) -> None:
        """Take in a piece of work, which simulated ``values`` or else solved a law."""
        if values:
            self.per_value.learn(values + self.setup, seconds)
            of_cell.learn(values + self.setup, seconds)
        else:
            self.per_solution.learn(1, seconds)

    def of_work(self, work: Work, of_cell: Rate) -> float:
        if isinstance(work, Simulation):
            return self._of_values(size(work), of_cell)
        return self.per_solution.otherwise(_PER_SOLUTION)

    def _of_values(self, values: int, of_cell: Rate) -> float:
        return (values + self.setup) * of_cell.otherwise(self.per_value.otherwise(_PER_VALUE))

    def is_slight(self, values: int, of_cell: Rate) -> bool:
        """Whether so many ``values`` are simulated in less time than it takes to start on them."""
        return values < _SETUP / 4 and self._of_values(values, of_cell) < 0.005

    def of_cells(self, count: int, values: int) -> float:
        """Of so many whole cells, which have ``values`` between them."""
        solving = self.per_solution.otherwise(_PER_SOLUTION) if self._solves else 0
        each = self.per_cell.otherwise(0) + solving
        return count * each + values * self.per_value.otherwise(_PER_VALUE)
