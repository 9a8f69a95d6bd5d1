"""Methods by designs: a result's figures in rows and columns of a user's choice."""

import itertools
import math
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ...generators.checks import InputError, listed, unknown
from ..output.atomic import write_output
from ..output.document import Alarm, Document, Listing, Title, clear_of, digits
from ..output.export import as_csv, as_latex, as_markdown
from ..output.printable import Printable
from ..results.access import miss_probability
from ..results.layout import DIMS
from .comparison import power
from .summary import terms, title
from .tables import nominal_coverage

SHARES = ("coverage", "size", "power", "adjusted_power")
_NAMES = {"size": "size (miss probability)", "adjusted_power": "size-adjusted power"}
_MOST_ENTRIES = 100_000


@dataclass(frozen=True, repr=False, eq=False)
class PivotTable(Printable):
    """A table of methods by designs, as ``Report.table`` returns it. Print it to see it.

    Attributes
    ----------
    frame : pandas.DataFrame
        The numbers at full precision. The first level of its index names the panel.

    Examples
    --------
    >>> import mixcover as mc
    >>> result = mc.coverage(mc.Overlap(5), ["naive", "window"], n=[100, 400], reps=1000)
    >>> mc.report(result).table().frame.index.tolist()
    [('coverage', 'naive'), ('coverage', 'window')]
    """

    frame: Any
    listing: Listing
    levels: Sequence[Sequence[str]]
    """The header as a row for each dimension across."""
    title: Title

    def document(self) -> Document:
        return [self.title, self.listing]

    def to_latex(self) -> str:
        """Give the table as LaTeX.

        Returns
        -------
        str
            Its source, with the digits that the simulation supports.

        Examples
        --------
        >>> import mixcover as mc
        >>> result = mc.coverage(mc.Overlap(5), ["naive", "window"], n=[100, 400], reps=1000)
        >>> "tabular" in mc.report(result).table().to_latex()
        True
        """
        return as_latex(self.listing, self.levels)

    def to_markdown(self) -> str:
        """Give the table as Markdown.

        Returns
        -------
        str
            Its source, with the digits that the simulation supports.

        Examples
        --------
        >>> import mixcover as mc
        >>> result = mc.coverage(mc.Overlap(5), ["naive", "window"], n=[100, 400], reps=1000)
        >>> mc.report(result).table().to_markdown().startswith("| bound")
        True
        """
        return as_markdown(self.listing)

    def to_csv(self) -> str:
        """Give the table as CSV.

        Returns
        -------
        str
            Its text, with every number at full precision.

        Examples
        --------
        >>> import mixcover as mc
        >>> result = mc.coverage(mc.Overlap(5), ["naive", "window"], n=[100, 400], reps=1000)
        >>> mc.report(result).table().to_csv().splitlines()[0]
        'quantity,bound,n = 100,n = 400'
        """
        names = self.listing.columns[-self.frame.shape[1] :]
        return as_csv(self.frame.set_axis(names, axis=1).reset_index(allow_duplicates=True))

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the table to a file.

        Parameters
        ----------
        path : str or path-like
            Its extension chooses the form: .tex, .md, .csv or .html.
        overwrite : bool, default False
            Whether to replace a file that is not mixcover's own unedited output.

        Examples
        --------
        >>> import mixcover as mc
        >>> import tempfile
        >>> result = mc.coverage(mc.Overlap(5), ["naive", "window"], n=[100, 400], reps=1000)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     mc.report(result).table().save(f"{folder}/table.tex")
        """
        forms = {".tex": self.to_latex, ".md": self.to_markdown, ".csv": self.to_csv}
        if (extension := Path(path).suffix.lower()) == ".html":
            return self.save_html(path, overwrite=overwrite)
        if extension not in forms:
            raise InputError(f"cannot tell what to write to {path}: end it in .tex, .md or .csv")
        write_output(path, forms[extension](), extension, overwrite=overwrite)


def pivot(dataset: xr.Dataset, rows: Any, columns: Any, values: Any, shifts: Any) -> PivotTable:
    """Each of ``values``, and each dimension that is neither down nor across, gets its panels."""
    import pandas as pd

    rows, columns = listed(rows), listed(columns)
    figures = _figures(dataset, listed(values), shifts)
    for name in (name for name in rows + columns if name not in figures.dims):
        raise unknown("dimension", name, map(str, figures.dims))
    for name in (name for name, index in figures.indexes.items() if not index.is_unique):
        raise InputError(f"a table cannot show the same {name} twice. Make each one differ")
    if not rows or not columns or len(set(rows + columns)) < len(rows + columns):
        raise InputError("rows and columns must each name a dimension, and none twice")
    if sum(variable.size for variable in figures.values()) > _MOST_ENTRIES:
        raise InputError(f"a table may have at most {_MOST_ENTRIES:,} entries. Select fewer")
    rows, columns = (_varying(figures, side) for side in (rows, columns))
    down, across = (_index(figures, side) for side in (rows, columns))
    lines, frames, refuted = [], {}, dataset.verdict == "refuted"
    for heading, panel in _panels(figures, rows + columns):
        marked = refuted.sel({d: panel[d] for d in DIMS}) & (panel.name in ("coverage", "size"))
        numbers, stars, deltas = (
            each.broadcast_like(panel).transpose(*rows, *columns, ...).values.reshape(len(down), -1)
            for each in (panel, marked, panel["delta"])
        )
        frames[heading] = pd.DataFrame(numbers, down, across)
        cells = np.vectorize(_spelling(dataset, str(panel.name)), otypes=[object])(numbers)
        for at in map(tuple, np.argwhere(stars)):  # in front, so that the digits line up
            promised = deltas[at] if panel.name == "size" else nominal_coverage(deltas[at])
            cells[at] = Alarm("*" + clear_of([promised], numbers[at], cells[at]))
        labels = ([_value(part) for part in label] for label in down)
        lines += [[heading], *([*label, *row] for label, row in zip(labels, cells, strict=True))]
    levels = [[_label(name, key[at]) for key in across] for at, name in enumerate(columns)]
    header = [*rows, *map(", ".join, zip(*levels, strict=True))]
    starred = bool(refuted.any() and {"coverage", "size"} & set(figures))
    listing = Listing(header, [*lines, *_footnotes(dataset, figures, rows + columns, starred)])
    blanks = [[""] * len(rows)] * (len(levels) - 1)
    levels = [[*first, *level] for first, level in zip([*blanks, rows], levels, strict=True)]
    about = Title(title(dataset).text, f"Table of {', '.join(map(str, figures))}")
    return PivotTable(pd.concat(frames, names=["quantity"]), listing, levels, about)


def _figures(dataset: xr.Dataset, names: list[str], shifts: Any) -> xr.Dataset:
    """Coverage and size are exact where that is known."""
    miss = miss_probability(dataset).where(dataset.status == "done")
    known = {k: v for k, v in dataset.items() if v.dims == DIMS and v.dtype.kind in "if"}
    known |= {"coverage": 1 - miss, "size": miss}
    if {"power", "adjusted_power"} & set(names):
        if shifts is None:
            raise InputError("power needs the shifts at which to measure it (--shift)")
        known |= power(dataset, shifts).data_vars
    for name in (name for name in names or [""] if name not in known):
        raise unknown("value", name, dict.fromkeys([*SHARES, *map(str, known)]))
    return xr.Dataset({name: known[name] for name in names}).reset_coords(drop=True)


def _varying(figures: xr.Dataset, names: list[str]) -> list[str]:
    """A dimension with one value goes to the footnote, unless it is all that a side has."""
    return [name for name in names if figures.sizes[name] > 1] or names[:1]


def _index(figures: xr.Dataset, names: list[str]) -> Any:
    import pandas as pd

    return pd.MultiIndex.from_product([figures[name].values for name in names], names=names)


def _panels(figures: xr.Dataset, placed: list[str]) -> Iterator[tuple[str, xr.DataArray]]:
    for name, figure in figures.items():
        rest = [
            str(d) for d in figure.dims if d not in placed and (figure.sizes[d] > 1 or d == "shift")
        ]
        figure = figure.expand_dims({d: figures[d] for d in placed if d not in figure.dims})
        for key in itertools.product(*(figure[dim].values for dim in rest)):
            what = _NAMES.get(str(name), str(name).replace("half_", "half-").replace("_", " "))
            heading = ", ".join([what, *map(_label, rest, key)])
            yield heading, figure.sel({dim: [value] for dim, value in zip(rest, key, strict=True)})


def _value(value: Any) -> str:
    return value if isinstance(value, str) else f"{value:,.10g}"


def _label(dimension: str, value: Any) -> str:
    return value if isinstance(value, str) else f"{dimension} = {_value(value)}"


def _spelling(dataset: xr.Dataset, name: str) -> Callable[[float], str]:
    """Shares get the decimals that the replicates support, and other figures three digits."""
    reps = dataset.reps.where(dataset.reps > 0).min().item()
    places = 4 if math.isnan(reps) else max(2, math.ceil(math.log10(reps) / 2 + 0.3))

    def spelled(value: float) -> str:
        if name in SHARES and not math.isnan(value):
            return f"{value:.{places}f}"
        return f"{value:,}" if isinstance(value, int) else digits(value, 3)

    return spelled


def _footnotes(
    dataset: xr.Dataset, figures: xr.Dataset, placed: list[str], starred: bool
) -> list[list[str]]:
    alone = [dim for dim in DIMS if dim not in placed and dataset.sizes[dim] == 1]
    parts = [_label(dim, dataset[dim].item()) for dim in alone]
    parts += terms(dataset)
    if dataset.reps.any():
        reps = dataset.reps.values[dataset.reps.values > 0]
        counts = " to ".join(dict.fromkeys(f"{count:,}" for count in (reps.min(), reps.max())))
        parts.append(f"{counts} replicates")
    notes = [["; ".join(parts) + "."]] if parts else []
    if {"coverage", "size"} & set(figures) and dataset.exact_miss.notnull().any():
        notes.append(["Coverage and size are exact where their law is known."])
    notes += [
        [f"The simulation contradicts the declared truth of {label}."]
        for label in dataset.process.values[dataset.off_target.values]
    ]
    return notes + ([["* Refuted: it misses more often than delta."]] if starred else [])
