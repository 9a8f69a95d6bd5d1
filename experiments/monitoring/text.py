"""A monitored series as a document, a figure and files."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...generators.checks import InputError
from ..output.atomic import write_output
from ..output.document import Document, Heading, Listing, Picture, bullets, counted, standing_text
from ..output.export import as_csv
from ..output.printable import Printable
from ..series.problems import contradiction_remarks
from .figure import plot_band
from .result import MonitoringRecord

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FIGURES = (".pdf", ".png", ".svg")


class Monitoring(MonitoringRecord, Printable):
    """What ``monitor`` returns. Print it for the answer in words. ``band`` has every row."""

    def document(self) -> Document:
        table = self.series.table
        answer = [_now(self), *_crossing(self), *_doubts(self), _standing(self)]
        return [
            "\n".join(answer),
            Picture(self.plot, "The mean so far and its band, after each row."),
            Heading("The band over time"),
            _listing(self),
            *([Heading("Remarks"), *bullets(self.remarks)] if self.remarks else []),
            Heading("What was read"),
            table.describe(),
            *bullets(table.remarks),
        ]

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the band over time."""
        return plot_band(self, ax)

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the page (.html), the figure (.pdf, .png, .svg) or the band at every row (.csv)."""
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


def _now(result: MonitoringRecord) -> str:
    series = result.series
    start = f"The mean of {counted(result.n, 'row')} is {series.spelled(series.mean)}."
    if series.is_vacuous((result.low, result.high)):
        why = ": the rows are too few for their memory, or for how rare their extreme values are"
        why = "" if result.standing == "theorem" else why
        return f"{start} The band rules out nothing yet{why}."
    ends = " to ".join(map(series.spelled, (result.low, result.high)))
    return (
        f"{start} The {100 * (1 - result.delta):.10g}% band for {_quantity(result)} is now {ends}."
    )


def _crossing(result: MonitoringRecord) -> list[str]:
    if result.against is None:
        return []
    value = f"{result.against:.12g}"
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
        numbers = result.means[row - 1], result.lows[row - 1], result.highs[row - 1]
        cells = [series.spelled(each) if np.isfinite(each) else "-" for each in numbers]
        rows.append([f"{row:,}", *filter(None, [result.date(row)]), *cells])
    dated = [] if series.table.dates is None else ["date"]
    return Listing(["row", *dated, "mean", "low", "high"], rows)
