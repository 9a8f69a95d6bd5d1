"""A monitored series as a document, a figure and files."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...generators.checks import InputError
from ..output.atomic import write_output
from ..output.document import (
    Detail,
    Document,
    Listing,
    Picture,
    Title,
    Tone,
    Verdict,
    as_given,
    clear_of,
    counted,
    more,
    remarks,
    standing_text,
)
from ..output.export import as_csv
from ..output.printable import Printable
from ..series.problems import contradiction_remarks
from .figure import plot_band
from .result import MonitoringRecord

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FIGURES = (".pdf", ".png", ".svg")


class Monitoring(MonitoringRecord, Printable):
    """What ``monitor`` found. Print it for the answer in words.

    Rows count from 1, in time order, and leave out those with a missing value.

    Attributes
    ----------
    low : float
        The low end of the band after the last row. It is infinite where there is none.
    high : float
        The high end, likewise.
    first_crossing : int or None
        The first row after which the band leaves out ``against``.
    first_change : int or None
        The first row after which no one value has been in the band all along. The mean has then
        changed, or the assumption is wrong.
    band : pandas.DataFrame
        The ``row``, any ``date``, the ``mean`` so far, ``low`` and ``high``, after each row.
    n : int
        The number of rows.
    bound : str
        The name of the band.
    standing : {"theorem", "asymptotic", "heuristic"}
        How far its guarantee goes.
    assumption : str
        What it rests on.
    target : {"risk", "conditional"}
        Whether it is about the true mean, or the mean conditional risk of the rows so far.
    delta : float
        The chance that the band ever misses.
    planned : int
        The row for which it is tuned.
    against : float or None
        The value that is watched.
    problems : list of Obstacle
        What the checks find against stationarity. Unlike the band, they are single looks.
    contradictions : dict of str to int
        The asserted facts that the data plainly contradict, each with a lag that shows it.
    remarks : list of str
        What else a reader should know.

    Examples
    --------
    >>> import mixcover as mc
    >>> result = mc.monitor([0, 0, 1, 0] * 100, against=0.5, window=1, range=(0, 1))
    >>> result.band.iloc[-1].round(2).to_dict()
    {'row': 400.0, 'mean': 0.25, 'low': 0.18, 'high': 0.33}
    """

    def document(self) -> Document:
        table = self.series.table
        doubts = _doubts(self)
        shown = self.first_crossing or (self.against is None and not _is_vacuous(self))
        tone: Tone = "alarm" if doubts else "settled" if shown else "open"
        answer = "\n".join([_now(self), *_crossing(self)])
        return [
            Title(
                f"The running mean of {table.columns[0]!r} in {Path(table.source).name}",
                "Monitoring",
            ),
            Verdict(answer, "\n".join([*doubts, _standing(self)]), tone),
            Picture(self.plot, "The mean so far and its band, after each row."),
            *remarks([table.describe(), *table.remarks, *self.remarks]),
            Detail([_listing(self)], "The band over time"),
            more("the band over time"),
        ]

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the mean so far and its band, after each row.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default a new figure is made.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.

        Examples
        --------
        >>> import mixcover as mc
        >>> ax = mc.monitor([0, 0, 1, 0] * 100, window=1).plot()
        """
        return plot_band(self, ax)

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the page, the figure or the band.

        Parameters
        ----------
        path : str or path-like
            Its extension chooses the page (.html), the figure (.pdf, .png or .svg) or the band at
            every row (.csv).
        overwrite : bool, default False
            Whether to replace a file that is not mixcover's own unedited output.

        Examples
        --------
        >>> import mixcover as mc
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     mc.monitor([0, 0, 1, 0] * 100, window=1).save(f"{folder}/band.csv")
        """
        if (form := Path(path).suffix.lower()) in (".html", ".htm"):
            self.save_html(path, overwrite=overwrite)
        elif form == ".csv":
            write_output(path, as_csv(self.band), form, overwrite=overwrite)
        elif form in _FIGURES:
            from ..output.style import rendered

            write_output(path, rendered(self.plot, form[1:]), form, overwrite=overwrite)
        else:
            forms = ", ".join([".html", ".csv", *_FIGURES])
            raise InputError(f"cannot tell what to write to {path}: end it in {forms}")


def _place(result: MonitoringRecord, row: int) -> str:
    return f"row {row:,}" + (f" ({date})" if (date := result.date(row)) else "")


def _quantity(result: MonitoringRecord) -> str:
    return "the mean conditional risk so far" if result.target == "conditional" else "the true mean"


def _is_vacuous(result: MonitoringRecord) -> bool:
    return result.series.is_vacuous((result.low, result.high))


def _spelled(result: MonitoringRecord, value: float) -> str:
    marks = [0.0] if result.against is None else [0.0, result.against]
    return clear_of(marks, value, result.series.spelled(value))


def _now(result: MonitoringRecord) -> str:
    series = result.series
    start = f"The mean of {counted(result.n, 'row')} is {series.spelled(series.mean)}."
    if _is_vacuous(result):
        why = ": the rows are too few for their memory, or for how rare their extreme values are"
        why = "" if result.standing == "theorem" else why
        return f"{start} The band rules out nothing yet{why}."
    ends = " to ".join(_spelled(result, end) for end in (result.low, result.high))
    return (
        f"{start} The {100 * (1 - result.delta):.10g}% band for {_quantity(result)} is now {ends}."
    )


def _crossing(result: MonitoringRecord) -> list[str]:
    if result.against is None:
        return []
    value = as_given(result.against)
    if (row := result.first_crossing) is None:
        return [f"It has never left out {value}, so no difference is shown."]
    side = "above" if result.lows[row - 1] > result.against else "below"
    said = f"It first left out {value} at {_place(result, row)}"
    if result.contradictions:
        return [f"{said}, but that rests on what the data contradict, and shows nothing."]
    said += f": {_quantity(result)} was shown to be {side} it."
    if result.low <= result.against <= result.high:
        said += " It holds that value again now, but one crossing is enough."
    return [said]


def _doubts(result: MonitoringRecord) -> list[str]:
    doubts = [problem.message for problem in result.problems]
    doubts += contradiction_remarks(result.contradictions)
    if row := result.first_change:
        doubts.insert(
            0,
            f"By {_place(result, row)}, no one value had been in the band all along. So the mean "
            "has changed, or the assumption is wrong.",
        )
    return [*doubts, "Do not report the band as an interval for one mean."] if doubts else []


def _standing(result: MonitoringRecord) -> str:
    kind = "which is asymptotic" if result.standing == "asymptotic" else f"a {result.standing}"
    standing = standing_text(kind, result.assumption)
    said = (
        f"The band is {result.bound}, {standing}. You may look "
        f"after every row, if you keep the options. It is tuned for {result.planned:,} rows."
    )
    if result.target == "conditional":
        said += " Its target is the mean of what each row was expected to be, a horizon earlier."
    return said


def _listing(result: MonitoringRecord) -> Listing:
    series, rows = result.series, []
    for row in result.milestones.tolist():
        ends = result.lows[row - 1], result.highs[row - 1]
        cells = [series.spelled(result.means[row - 1])]
        cells += [_spelled(result, end) if np.isfinite(end) else "-" for end in ends]
        rows.append([f"{row:,}", *filter(None, [result.date(row)]), *cells])
    dated = [] if series.table.dates is None else ["date"]
    return Listing(["row", *dated, "mean", "low", "high"], rows)
