"""A result as a page, as figure files, and as tables for other programs."""

import functools
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import xarray as xr

from ...generators.checks import InputError, unknown
from ..output.atomic import claim_output, resolved, spare, write_output
from ..output.document import Brief, Detail, Document, Heading, Picture, more
from ..output.export import as_csv, as_latex, as_markdown
from ..output.printable import Printable
from ..results.access import Result, frame, saved_study, whole_grid
from ..results.layout import TABLES
from .notes import notes
from .pivot import PivotTable, pivot
from .reproduce import reproduction, study_file
from .summary import MOST_ROWS, findings, title
from .tables import brief_tables, measures_table, results_table, whole_tables

EXTENSIONS = (".html", ".csv", ".md", ".tex", ".toml")
FIGURE_FORMATS = ("pdf", "svg", "png")

_COVERAGE = (
    "Coverage against {}. Below the nominal line a bound misses more often than it says. "
    "Bands and bars, where wider than the marks, are the simulation's 95% Clopper-Pearson limits. "
    "The marks are simulated, so they can differ a little from an exact figure in the text. "
    "A study with no simulation shows its exact coverage."
)
_MISS = (
    "The actual miss probability against the nominal one: exact where it is known, else simulated, "
    "with 95% limits. Above the line a bound misses too often. An arrow marks an upper limit: "
    "no miss was seen, or the probability is below the scale."
)
_SLACK = (
    "Slack: each half-width over the tightest fixed one that would cover. Where no exact law is "
    "known, the tightest is estimated from the simulation. Infinite half-widths are left out."
)
_MEASURES = "The mean of each measure against {}, beside the truth where it is known."
_POWER = "How often each interval leaves out a value that is shifted from the truth."
_ADJUSTED = " The intervals were first scaled about their estimates until their size was delta."
_BETA = "beta(a): how far rows a apart are from independent. Only built-in processes are drawn."
_BLOCKING = (
    "The blocking bound's half-width at each block length, from the true beta. In the shaded zone "
    "it is vacuous: the surcharge uses up delta, or the interval at the risk holds [0, 1]."
)


def report(result: Result) -> "Report":
    """Gather the findings, figures and tables of a study.

    Parameters
    ----------
    result : xarray.Dataset, str or path-like
        The result of a study, a selection from one, or its file.

    Returns
    -------
    Report
        It shows itself in a notebook. ``save`` writes it as a page, ``save_figures`` writes its
        figures, and ``table`` makes a table for a paper.

    Examples
    --------
    >>> import mixcover as mc
    >>> result = mc.coverage(mc.Overlap(5), ["naive", "window"], n=[100, 400], reps=1000)
    >>> mc.report(result).table().frame.shape
    (2, 2)
    """
    source = None if isinstance(result, xr.Dataset) else resolved(result)
    return Report(whole_grid(result), source)


@dataclass(frozen=True, repr=False, eq=False)
class Report(Printable):
    """The findings, figures and tables of a study, as ``report`` returns them.

    Attributes
    ----------
    dataset : xarray.Dataset
        The result of the study.
    source : pathlib.Path or None
        The file of the result, which is never written over.

    Examples
    --------
    >>> import mixcover as mc
    >>> result = mc.coverage(mc.Overlap(5), ["naive", "window"], n=[100, 400], reps=1000)
    >>> mc.report(result).dataset.sizes["bound"]
    2
    """

    dataset: xr.Dataset
    source: Path | None = None

    def document(self) -> Document:
        dataset = self.dataset
        return [
            title(dataset, self.source.name if self.source else ""),
            *findings(dataset),
            Brief(brief_tables(dataset, MOST_ROWS)),
            Detail(self._figures()),
            Detail([Heading("Results")]),
            Detail(whole_tables(dataset)),
            *notes(dataset),
            Detail(reproduction(dataset), "How to reproduce this"),
            more("every result and note"),
        ]

    def _figures(self) -> Iterator[Picture]:
        yield from self.pictures.values()

    @functools.cached_property
    def pictures(self) -> dict[str, Picture]:
        """The figures that this result has data for, by the names of their files."""
        from .figures import mixing, power, results

        dataset, several = self.dataset, {d for d, size in self.dataset.sizes.items() if size > 1}
        charts = {"coverage": (results.coverage_chart(dataset), _COVERAGE)}
        if several >= {"process", "n"}:
            charts["coverage-n"] = results.coverage_chart(dataset, "n"), _COVERAGE
        if "delta" in several:
            charts["miss"] = results.miss_chart(dataset), _MISS
        charts["slack"] = results.slack_chart(dataset), _SLACK
        if "measure" in dataset.dims:
            charts["measures"] = results.measures_chart(dataset), _MEASURES
            if several >= {"process", "n"}:
                charts["measures-n"] = results.measures_chart(dataset, "n"), _MEASURES
        pictures = {
            name: Picture(chart.draw, caption.format(chart.x_name))
            for name, (chart, caption) in charts.items()
            if not chart.is_empty
        }
        if "replicate" in dataset.dims and dataset.reps.any():
            adjusted = "looks" not in saved_study(dataset)
            draw = functools.partial(power.plot_power, dataset, adjusted=adjusted)
            pictures["power"] = Picture(
                lambda ax: draw(ax=ax), _POWER + (_ADJUSTED if adjusted else "")
            )
        if (processes := mixing.mixings(dataset)).shown:
            pictures["beta"] = Picture(lambda ax: mixing.plot_beta(processes, ax=ax), _BETA)
            if dataset.block_length.notnull().any() and dataset.n.max() >= mixing.LEAST_ROWS:
                pictures["blocking"] = Picture(
                    lambda ax: mixing.plot_blocking(processes, ax=ax), _BLOCKING
                )
        return pictures

    def table(
        self,
        rows: str | Sequence[str] = "bound",
        columns: str | Sequence[str] = ("process", "n"),
        values: str | Sequence[str] = "coverage",
        *,
        shifts: float | Sequence[float] | None = None,
    ) -> PivotTable:
        """Make a table of methods by designs, to print or to save as LaTeX, Markdown or CSV.

        Each of ``values`` gets a panel, as does each value of a dimension that is not placed.

        Parameters
        ----------
        rows : str or sequence of str, default "bound"
            The dimensions that run down: any of "process", "n", "delta", "bound" and "shift".
        columns : str or sequence of str, default ("process", "n")
            The dimensions that run across.
        values : str or sequence of str, default "coverage"
            What to show: "coverage", "size" (the miss probability), "power", "adjusted_power", or
            numeric variables of the result, such as "half_width". Coverage and size are exact where
            their law is known.
        shifts : float or sequence of float, optional
            The distances from the truth at which to measure power. The study needs ``keep=True``.

        Returns
        -------
        PivotTable
            The table, whose ``frame`` has the numbers.

        Examples
        --------
        >>> import mixcover as mc
        >>> result = mc.coverage(mc.Overlap(5), ["naive", "window"], n=[100, 400], reps=1000)
        >>> table = mc.report(result).table(rows="bound", columns="n", values="half_width")
        >>> table.frame.round(3).values.tolist()
        [[0.136, 0.068], [0.304, 0.152]]
        """
        return pivot(self.dataset, rows, columns, values, shifts)

    def save(
        self, path: str | os.PathLike[str], *, table: str = "results", overwrite: bool = False
    ) -> None:
        """Write the page, the study file or a whole table.

        Parameters
        ----------
        path : str or path-like
            Its extension chooses the page (.html), the study file (.toml) or a table. A .csv table
            has every variable at full precision, and a .md or .tex one has the digits that the
            simulation supports.
        table : {"results", "measures"}, default "results"
            Which table to write.
        overwrite : bool, default False
            Whether to replace a file that is not mixcover's own unedited output.

        Examples
        --------
        >>> import mixcover as mc
        >>> import tempfile
        >>> result = mc.coverage(mc.Overlap(5), ["naive", "window"], n=[100, 400], reps=1000)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     mc.report(result).save(f"{folder}/results.csv")
        """
        extension = Path(path).suffix.lower()
        spare([self.source], path)
        if extension not in EXTENSIONS:
            raise InputError(
                f"cannot tell what to write to {path}: end it in {', '.join(EXTENSIONS)}"
            )
        if table not in TABLES:
            raise unknown("table", table, TABLES)
        if table == "measures" and "measure" not in self.dataset.dims:
            raise InputError("this result has no measures. Export its results instead")
        if extension == ".html":
            return self.save_html(path, overwrite=overwrite)
        if extension == ".toml":
            text = study_file(self.dataset)
        elif extension == ".csv":
            text = as_csv(frame(self.dataset, table))
        else:
            listing = (results_table if table == "results" else measures_table)(self.dataset)
            text = (as_markdown if extension == ".md" else as_latex)(listing)
        write_output(path, text, extension, overwrite=overwrite)

    def save_figures(
        self, folder: str | os.PathLike[str], format: str = "pdf", *, overwrite: bool = False
    ) -> list[Path]:
        """Write each figure of the page as a file of its own.

        Parameters
        ----------
        folder : str or path-like
            Where to write them. It is made if need be.
        format : {"pdf", "svg", "png"}, default "pdf"
            The kind of file.
        overwrite : bool, default False
            Whether to replace a file that is not mixcover's own unedited output.

        Returns
        -------
        list of pathlib.Path
            The files that were written.

        Examples
        --------
        >>> import mixcover as mc
        >>> import tempfile
        >>> result = mc.coverage(mc.Overlap(5), "naive", n=100, reps=100)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     mc.report(result).save_figures(folder, "svg")[0].name
        'coverage.svg'
        """
        from ..output.style import rendered

        if (kind := format.lower()) not in FIGURE_FORMATS:
            raise unknown("figure format", format, FIGURE_FORMATS)
        if not self.pictures:
            raise InputError("this result has nothing to draw")
        paths = [Path(folder, f"{name}.{kind}") for name in self.pictures]
        spare([self.source], *paths)
        for path in paths:
            claim_output(path, f".{kind}", overwrite)
        for path, picture in zip(paths, self.pictures.values(), strict=True):
            write_output(path, rendered(picture.draw, kind), f".{kind}", overwrite=overwrite)
        return paths
