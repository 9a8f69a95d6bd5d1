"""The look that all figures share. Nothing here changes matplotlib's global settings."""

import contextvars
import io
import textwrap
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib.style
from anyascii import anyascii
from matplotlib import dates, font_manager, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from .atomic import CREATOR
from .document import as_given

SIZE = (7.2, 3.6)
INK = "#333333"
REFERENCE: dict[str, Any] = {"color": INK, "linewidth": 0.9, "zorder": 1.5}
"""A line to compare with, such as the nominal coverage or the truth."""
SHADE: dict[str, Any] = {"facecolor": "#ececec", "linewidth": 0, "zorder": 0}
"""A zone to keep out of."""
TITLE: dict[str, Any] = {"loc": "left", "fontsize": 9, "y": 1}
MOST_SERIES = 9

# Okabe and Ito's colours, but for the yellow, which is faint on white.
_COLOURS = ("#d55e00", "#0072b2", "#009e73", "#000000", "#cc79a7", "#e69f00", "#56b4e9")
_MARKERS = "os^DvPX<>"
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2)), (0, (8, 2)))
_OURS = "mixcover"
_LEGEND_LETTERS = 75  # that fit across a figure
_JOINERS = "\u200c\u200d"  # Persian, Indic scripts and emoji need them
_VIEWER_HAS_FONTS = contextvars.ContextVar("viewer_has_fonts", default=False)
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def series(index: int) -> dict[str, Any]:
    """Keywords for ``ax.plot``. Colour, marker and dash all differ, so hue is never needed."""
    return {
        "color": _COLOURS[index % len(_COLOURS)],
        "marker": _MARKERS[index % len(_MARKERS)],
        "linestyle": _DASHES[index % len(_DASHES)],
        "linewidth": 1.4,
        "markersize": 4.5,
    }


def against(value: float) -> dict[str, Any]:
    """Keywords for the line at the value that the user asked about."""
    label = f"against {as_given(value)}"
    return {"color": "#b4235a", "linewidth": 1.2, "linestyle": (0, (2, 1.5)), "label": label}


def plain(text: object, width: int = 60, lines: int = 3) -> str:
    r"""A user's text as a label: wrapped, cut to ``lines``, and never read as mathematics.

    What matplotlib's fonts lack is spelled in Latin letters, unless the figure becomes an SVG.

    >>> print(plain("$1 or $2"), plain("β 北京"))
    \$1 or \$2 β BeiJing
    """
    printable = "".join(c if c.isprintable() or c in _JOINERS else " " for c in str(text))
    if not (printable.isascii() or _VIEWER_HAS_FONTS.get()):
        printable = _in_our_fonts(printable)
    label = textwrap.fill(printable, width, max_lines=lines, placeholder="…").replace("$", r"\$")
    return f" {label}" if label.startswith("_") else label  # a legend hides "_name"


def _in_our_fonts(text: str) -> str:
    wanted = (font_manager.FontProperties(family=[f]) for f in matplotlib.rcParams["font.family"])
    fonts = [font_manager.get_font(font_manager.findfont(each)) for each in wanted]
    return "".join(
        c if any(font.get_char_index(ord(c)) for font in fonts) else anyascii(c) for c in text
    )


def axes(ax: Axes | None = None, size: tuple[float, float] = SIZE) -> Axes:
    """``ax`` in the shared look, or a new pyplot Axes. A user's figure keeps its own size."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(layout="constrained", gid=_OURS).subplots()
    if isinstance(ax.figure, Figure) and ax.figure.get_gid() == _OURS:
        ax.figure.set_size_inches(size)
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(which="both", labelsize=9, color=INK)
    return ax


def legend(ax: Axes, **options: Any) -> None:
    """A legend to the right of ``ax``, where it hides no data."""
    place = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "borderaxespad": 0}
    ax.legend(**{**place, "frameon": False, "fontsize": 9, "handlelength": 3, **options})


def legend_above(ax: Axes, columns: int = 4) -> None:
    """A legend over ``ax``, which leaves its whole width to the data."""
    longest = max(map(len, ax.get_legend_handles_labels()[1]), default=1)
    columns = min(columns, max(2, _LEGEND_LETTERS // longest))
    place: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": columns}
    # The pad leaves room for the power of ten that heads an axis of tiny values.
    legend(ax, handlelength=1.8, columnspacing=1.4, borderaxespad=0.9, **place)


def value_axis(axis: Axis) -> None:
    """Label an axis of the user's values in full, never as distances from an offset."""
    formatter = ticker.ScalarFormatter(useOffset=False)
    formatter.set_powerlimits((-6, 10))
    axis.set_major_formatter(formatter)


def time_axis(ax: Axes, times: Any) -> None:
    """Label the x axis, which has dates or the numbers of rows."""
    if times.dtype.kind == "M":
        ax.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=3, maxticks=8))
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    else:
        ax.xaxis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))
        ax.xaxis.set_major_formatter("{x:,.10g}")
        ax.set_xlabel("row")


def logarithmic(axis: Axis, most_decades: int = 7) -> None:
    """Make an axis logarithmic, with labels as short as a small panel needs. Set limits first."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
    low, high = axis.get_view_interval()
    if high < 3 * low:
        axis.set_major_locator(ticker.MaxNLocator(4))
    else:
        steps = (1, 2, 5) if high < 100 * low else (1,)
        axis.set_major_locator(ticker.LogLocator(subs=steps, numticks=most_decades))
    axis.set_major_formatter(lambda value, _: short(value))
    axis.set_minor_locator(ticker.NullLocator())


def short(value: float) -> str:
    """A tick label.

    >>> short(2000), short(0.05), short(1e-6), short(3e5)
    ('2,000', '0.05', '10⁻⁶', '3·10⁵')
    """
    if not value or 1e-3 <= abs(value) < 1e5:
        return f"{value:,g}"
    mantissa, power = f"{value:e}".split("e")
    return f"{float(mantissa):g}·10{str(int(power)).translate(_RAISED)}".removeprefix("1·")


def rendered(draw: Callable[[Axes], object], kind: str) -> bytes:
    """A figure as ``"pdf"``, ``"svg"`` or ``"png"``: the same bytes each time, without pyplot.

    An SVG leaves its text to the browser, which has fonts for every script.
    """
    settings: Any = {
        "pdf.fonttype": 42,  # publishers refuse the default, Type 3
        "svg.fonttype": "none",
        "svg.hashsalt": _OURS,
        "text.usetex": False,
    }
    undated = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}.get(kind, {})
    out = io.BytesIO()

    def save() -> None:
        _VIEWER_HAS_FONTS.set(kind == "svg")
        figure = Figure(SIZE, layout="constrained", gid=_OURS)
        draw(axes(figure.subplots()))
        figure.savefig(out, format=kind, dpi=200, metadata={"Creator": CREATOR, **undated})

    with matplotlib.style.context(["default", settings]), warnings.catch_warnings():
        if kind == "svg":
            warnings.filterwarnings("ignore", "Glyph .* missing|.* does not support .* natively")
        contextvars.copy_context().run(save)
    return out.getvalue()
