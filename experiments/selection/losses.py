"""From a user's table, wide or long, of losses or forecasts, to a column for each candidate."""

import math
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from ...generators.checks import Floats, InputError
from ..reading import StackedError, Table
from ..reading.order import joint
from ..reading.sources import opened
from ..reading.table import listing
from ..study.user_code import Files, is_reference

Loss = Callable[[Floats, Floats], Any]

ERRORS: dict[str, Loss] = {
    "absolute": lambda actual, forecast: np.abs(actual - forecast),
    "squared": lambda actual, forecast: np.square(actual - forecast),
}
_OUTCOME = re.compile(
    r"y([ _.]?(true|test|actual|obs))?|actuals?|observed|outcome|target|(ground[ _.]?)?truth|true"
    r"|labels?|reali[sz]ed",
    re.I,
)
_PERIOD = re.compile(r"(.*[ _.])?fold|split|horizon|year|quarter|month|week(day)?|day|hour", re.I)
_SCORE = re.compile(r"(.*[ _./])?(acc(uracy)?|auc|f1|r2|reward|returns?|pnl|sharpe)", re.I)
_BAND = re.compile(r".+-(lo|hi)-\d+(\.\d+)?")  # as statsforecast names a prediction interval


def columns_of(table: Table, names: Sequence[str]) -> Table:
    """These columns of a table, in this order."""
    if tuple(names) == table.columns:
        return table
    positions = [table.position(name) for name in names]
    return replace(table, columns=tuple(names), values=table.values[:, positions])


def _names(given: Any) -> tuple[str, ...]:
    return () if given is None else (given,) if np.ndim(given) == 0 else tuple(given)


def has_name(names: Any, name: str) -> bool:
    """Whether ``name`` is among ``names``, in any letter case."""
    return str(name).strip().casefold() in {each.casefold() for each in names}


@dataclass(frozen=True)
class Layout:
    """What the columns of both blocks mean."""

    baseline: str
    by: tuple[str, ...]
    header: bool | None
    ignore: tuple[str, ...]
    actual: str | None
    loss: Loss
    loss_name: str
    higher: bool

    @classmethod
    def of(
        cls, baseline: str, by: Any, header: Any, ignore: Any, actual: Any, loss: Any, higher: Any
    ) -> "Layout":
        """From the arguments of ``select``."""
        if not isinstance(higher, bool | np.bool_):
            raise InputError(f"higher_is_better must be True or False, not {higher!r}")
        if loss is not None and actual is None:
            raise InputError("a loss needs the outcomes: name their column with --actual (actual=)")
        loss = "absolute" if loss is None else loss
        function = ERRORS.get(loss, loss) if isinstance(loss, str) else loss
        function = Files().load(loss) if is_reference(loss) else function
        if not callable(function):
            raise InputError(f"loss must be absolute, squared or FILE.py:FUNC, not {loss!r}")
        name = loss if isinstance(loss, str) else getattr(loss, "__name__", "your function")
        if function in ERRORS.values():
            if higher and actual is not None:
                raise InputError(f"a lower {loss} error is better. Leave out --higher-is-better")
            name = f"the {loss} error"
        if str(baseline) in map(str, _names(ignore)):
            raise InputError(f"the baseline {baseline!r} competes too, so it cannot be ignored")
        return cls(
            baseline, _names(by), header, _names(ignore), actual, function, name, bool(higher)
        )

    @property
    def range(self) -> tuple[float, float] | None:
        """The range that the loss has by its definition."""
        return (0, math.inf) if self.actual is not None and self.loss in ERRORS.values() else None

    def losses(self, source: Any, name: str | None, *, strict: bool) -> Table:
        """A column for each candidate. Its groups are those of a panel with several series.

        If ``strict``, every column to ignore must be there.
        """
        table, labels = self._read(source)
        table = replace(table, source=name or table.source)
        wide = labels.empty or has_name(table.columns, self.baseline)
        naming = None if wide else self._naming_column(table, labels)
        series = [column for column in labels if column != naming and labels[column].nunique() > 1]
        if not isinstance(source, Table) and not {*series} <= {*self.by}:
            raise InputError(
                f"{table.source} stacks several series, told apart by {listing(series)}, which "
                f"must not be pooled. Add --by {' --by '.join(map(shlex.quote, series))} "
                "(by= in Python), or keep the rows of one"
            )
        if strict:
            table = self._checked_ignore(table, [] if naming is None else labels[naming].unique())
        table = self._without_ignored(table)
        if strict and naming is None:
            self._refuse_periods(table)
        elif strict and self.actual is None and not self.higher:
            _refuse_scores(table)
        table = self._scored(table)
        groups = reduce(lambda a, b: a + " / " + b, map(labels.get, series)) if series else None
        table = replace(table, groups=None if groups is None else groups.to_numpy(object))
        if naming is None:
            return table
        return self._without_ignored(_widened(table, labels[naming].to_numpy(object)))

    def _read(self, source: Any) -> tuple[Table, pd.DataFrame]:
        """The table, and each row's labels."""
        by = self.by
        with opened(source, self.header) as table_by:
            try:
                table = table_by(by or None)
            except StackedError as stacked:
                table = table_by(by := stacked.columns)
        if table.groups is None:
            return table, pd.DataFrame()
        codes, kinds = pd.factorize(table.groups)
        parts = [kind.split(" / ") if len(by) > 1 else [kind] for kind in kinds]
        if any(len(each) != max(len(by), 1) for each in parts):
            raise InputError(f"{table.source}: a label in {listing(by)} holds ' / '. Rename it")
        return table, pd.DataFrame(np.array(parts, object)[codes], columns=by or ["labels"])

    def _naming_column(self, table: Table, labels: pd.DataFrame) -> str:
        """In a long table, the column that names the candidates."""
        for column in labels:
            if has_name(labels[column].unique(), self.baseline):
                return str(column)
        choices = [*table.columns] if len(table.columns) > 1 else []
        choices += [label for column in labels for label in labels[column].unique()]
        raise InputError(
            f"{table.source} has no candidate {self.baseline!r}. Choose from: {listing(choices)}"
        )

    def _checked_ignore(self, table: Table, labels: Sequence[str]) -> Table:
        """A name that is no candidate's is misspelt, unless it is that of the steps."""
        known = [*table.columns, *labels]
        if not (absent := [str(name) for name in self.ignore if not has_name(known, name)]):
            return table
        fault = f"no candidate named {listing(absent)} to ignore"
        if table.steps is None:
            raise InputError(f"{table.source} has {fault}. Choose from: {listing(known)}")
        return replace(table, remarks=(*table.remarks, f"There is {fault}."))

    def _without_ignored(self, table: Table) -> Table:
        names = [name for name in self.ignore if name != self.actual]
        ignored = {table.position(name) for name in names if has_name(table.columns, name)}
        return columns_of(table, [n for at, n in enumerate(table.columns) if at not in ignored])

    def _scored(self, table: Table) -> Table:
        """The losses of the forecasts, if the table has those."""
        if self.actual is None:
            self._refuse_outcomes(table)
            return table
        outcome = table.columns[table.position(self.actual)]
        if has_name([outcome], self.baseline):
            raise InputError(f"{outcome!r} holds the outcomes, so the baseline must be another")
        bands = [name for name in table.columns if _BAND.fullmatch(name) and name != self.baseline]
        names = [name for name in table.columns if name != outcome and name not in bands]
        actual, forecasts = columns_of(table, [outcome]).values[:, 0], columns_of(table, names)
        values = np.full_like(forecasts.values, np.nan)
        for at, forecast in enumerate(forecasts.values.T):
            known = ~np.isnan(actual) & ~np.isnan(forecast)
            values[known, at] = self._applied(actual[known], forecast[known], names[at])
        remarks = [f"Scored each forecast of {outcome!r} by {self.loss_name}."]
        remarks += [f"Ignored the prediction intervals in {listing(bands, 3)}."] if bands else []
        return replace(forecasts, values=values, remarks=(*table.remarks, *remarks))

    def _applied(self, actual: Floats, forecast: Floats, name: str) -> Floats:
        try:
            with np.errstate(all="ignore"):
                found = np.asarray(self.loss(actual, forecast), dtype=float)
        except Exception as error:
            raise InputError(
                f"the loss failed on {name!r}: {type(error).__name__}: {error}. "
                "It is called as loss(actual, forecast), with two arrays"
            ) from error
        if found.shape != actual.shape:
            raise InputError(
                f"the loss must give one value for each of the {len(actual):,} rows, "
                f"not an array of shape {found.shape}. Do not average them"
            )
        for row in np.flatnonzero(~np.isfinite(found)):
            raise InputError(
                f"the loss of {name!r} is {found[row]} where it forecast {forecast[row]:g} and "
                f"{actual[row]:g} came. Use a loss that is finite on every row"
            )
        return found

    def _refuse_outcomes(self, table: Table) -> None:
        """Forecasts would pass for losses, and the lowest of them would win."""
        letters = [name for name in table.columns if len(name) == 1]  # candidates x, y and z
        in_a_run = has_name(letters, "x") or has_name(letters, "z")
        lettered = in_a_run and (len(letters) > 2 or has_name(letters, self.baseline))
        for name in filter(_OUTCOME.fullmatch, table.columns):
            if len(table.columns) > 1 and not lettered and not has_name([name], self.baseline):
                raise InputError(
                    f"{table.source}: {name!r} seems to hold outcomes, and the other columns "
                    f"forecasts, not losses. Add --actual {shlex.quote(name)} (actual= in Python). "
                    "If they are losses, rename that column, or --ignore it"
                )

    def _refuse_periods(self, table: Table) -> None:
        """The number of a fold would pass for a loss, and win against larger ones."""
        for name in filter(_PERIOD.fullmatch, table.columns):
            values = np.nan_to_num(table.values[:, table.position(name)])
            counts = (values % 1 == 0).all() and values.max() > 1
            if counts and not has_name([str(self.baseline), str(self.actual)], name):
                raise InputError(
                    f"{table.source}: {name!r} seems to number periods, and would compete. Add "
                    f"--ignore {shlex.quote(name)} (ignore= in Python), or rename a candidate"
                )


def _refuse_scores(table: Table) -> None:
    """The values of a long table have a name. Read as a loss, a score would pick the worst."""
    if len(table.columns) == 1 and _SCORE.fullmatch(name := table.columns[0]):
        raise InputError(
            f"{table.source}: {name!r} seems to be a score, not a loss. Add --higher-is-better "
            "(higher_is_better=True in Python). If lower is better, rename that column"
        )


def _widened(table: Table, candidates: Any) -> Table:
    """A long table with a column for each of the ``candidates``, which name its rows."""
    if len(table.columns) != 1:
        raise InputError(
            f"{table.source} is long, so it needs one column of losses, and has "
            f"{listing(table.columns) or 'none'}. Leave the others out with --ignore"
        )
    cell = joint(*(key for key in (table.cutoffs, table.times, table.groups) if key is not None))
    rows = np.argsort(cell, kind="stable")
    flat = Table(table.source, table.columns, table.values, steps=cell, groups=candidates)
    wide = flat.take(rows).wide()
    first = table.take(rows[cell[rows].searchsorted(wide.times)])
    lost = int(cell.max()) + 1 - len(wide.values)
    return replace(first, columns=wide.columns, values=wide.values, dropped=table.dropped + lost)
