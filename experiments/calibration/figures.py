"""The figures of a calibration. Each draws on the Axes it is given."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from ...generators.checks import Floats
from ...generators.estimand import Estimand
from ...sims.bounds.evaluate import Interval
from ...sims.estimators.memory import autocorrelations
from ...sims.summary import Summary
from .result import CalibrationRecord
from .several import series_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STRETCHES = 60
_STATISTIC_STRETCHES = 15
_TWIN_PATH = 400_000


def plot_series(result: CalibrationRecord, ax: "Axes") -> None:
    from ..output import style

    question, table = result.question, result.series.table
    panel = question.panel
    times = np.arange(1, result.n + 1) if panel is None else table.times
    times = times if table.dates is None else table.dates
    if panel is None:
        stretches = _STRETCHES if question.estimand.is_mean else _STATISTIC_STRETCHES
        size = -(-result.n // stretches)
        label = f"each {size:,} rows" if size > 1 else "each row"
        line = _by_stretch(question.estimand, times, table.values[:, 0], size)
        ax.plot(
            *line, "o-", label=label, color=style.series(1)["color"], linewidth=0.8, markersize=3
        )
    else:
        for index in range(min(panel.count, style.MOST_SERIES)):
            rows = table.take(at := panel.series == index)
            size = -(-len(rows.values) // _STATISTIC_STRETCHES)
            line = _by_stretch(question.estimand, times[at], rows.values[:, 0], size)
            ax.plot(
                *line,
                label=style.plain(series_name(table, int(at.argmax())), 20),
                **style.series(index),
            )
    ax.axhline(result.estimate, label="all rows", **style.REFERENCE)
    if result.against is not None:
        ax.axhline(result.against.value, **style.against(result.against.value))
    if result.recommended.low is not None:
        ends = _in_view(result.recommended.ends, ax.get_ylim())
        span = ax.axhspan(*ends, label="interval to report", **style.SHADE)
        # No margin is left beyond an infinite end, where it would look like a limit.
        span.sticky_edges.y.extend(set(ends) - set(result.recommended.ends))
    ax.set_ylabel(style.plain(table.columns[0], 40))
    style.time_axis(ax, times)
    style.value_axis(ax.yaxis)
    many = panel and panel.count > style.MOST_SERIES
    if panel is None:
        style.legend_above(ax)
    else:
        style.legend(ax, title=f"the first {style.MOST_SERIES} series" if many else "series")


def _by_stretch(estimand: Estimand, times: Any, values: Floats, size: int) -> tuple[Any, Floats]:
    stretches = values[: len(values) // size * size].reshape(-1, size).copy()
    return times[size // 2 :: size][: len(stretches)], estimand.estimate(stretches, range(size))


def _in_view(ends: tuple[float, float], view: tuple[float, float]) -> list[float]:
    """An infinite end is drawn at the edge of the view."""
    edges = min(view[0], ends[1]), max(view[1], ends[0])
    return [end if math.isfinite(end) else edge for end, edge in zip(ends, edges, strict=True)]


def plot_beta(result: CalibrationRecord, ax: "Axes") -> None:
    from ..output import style

    lags, beta, floor = np.array([[r.lag, r.beta, r.noise_floor] for r in result.memory.beta]).T
    ax.plot(lags, beta, label="estimate", **style.series(0))
    ax.fill_between(lags, floor, label="noise floor", facecolor="#d4d4d4")
    ax.set(xscale="log", xlabel="lag a", ylabel="beta(a)", ylim=(0, None))
    ax.set_xticks(lags, [f"{lag:,.0f}" for lag in lags])
    ax.minorticks_off()
    style.legend_above(ax)


def plot_autocorrelations(result: CalibrationRecord, ax: "Axes") -> None:
    from ..output import style

    most = result.memory.beta[-1].lag
    ax.axhline(0, **style.REFERENCE)
    own = autocorrelations(result.question.stand_in.summary, most)[0]
    lags = np.arange(1, most + 1)  # lag 0 would flatten the rest
    ax.plot(lags, own[1:], label="the series", color="#aaaaaa", linewidth=4)
    for index, twin in enumerate(result.twins):
        path = Summary(twin.stream.sample(_TWIN_PATH, 1, result.seed))
        label = twin.name + (" (rejected)" if not twin.passed else "")
        line = {**style.series(index), "markevery": max(1, most // 10)}
        ax.plot(lags, autocorrelations(path, most)[0, 1:], label=label, **line)
    ax.set(xlabel="lag", ylabel="autocorrelation")
    ax.locator_params(axis="x", integer=True)
    style.legend_above(ax, 3)


def plot_rejections(result: CalibrationRecord, ax: "Axes") -> None:
    from ..output import style

    rejected = [twin for twin in result.twins if not twin.passed]
    style.axes(ax, (style.SIZE[0], 1.0 + 0.5 * len(rejected)))
    for row, twin in enumerate(rejected):
        found, labels = twin.resemblance, ("", "") if row else ("the twin's paths", "the series")
        spread = row + np.linspace(-0.22, 0.22, len(found.paths))
        ax.plot(found.paths, spread, ".", color="#999999", markersize=3, label=labels[0])
        colour = style.series(0)["color"]
        ax.plot(found.deviation, row, "D", color=colour, label=labels[1])
    names = [f"{twin.name} twin\n{twin.resemblance.feature}" for twin in rejected]
    ax.set_yticks(range(len(rejected)), names)
    ax.set(ylim=(len(rejected) - 0.5, -0.5), xlabel="the feature, in standard deviations")
    style.legend_above(ax)


def plot_intervals(result: CalibrationRecord, ax: "Axes") -> None:
    from ..output import style

    shown: dict[str, Interval] = {"recommended": result.recommended}
    shown |= sorted(result.intervals.items(), key=lambda item: item[1].standing)
    ends = {k: v.ends for k, v in shown.items() if not result.question.is_vacuous(v.ends)}
    # The unused end of a one-sided interval is drawn at the estimate.
    unused = {"both": [], "upper": [0], "lower": [1]}[result.facts.side]
    style.axes(ax, (style.SIZE[0], 1.3 + 0.2 * len(ends)))
    for index, standing in enumerate(("theorem", "asymptotic", "heuristic")):
        label = standing + (", if its assumption holds" if standing == "theorem" else "")
        for row, name in enumerate(ends):
            if shown[name].standing == standing:
                line = np.where(np.isfinite(ends[name]), ends[name], result.estimate)
                line[unused] = result.estimate
                used = [at for at in (0, 1) if line[at] == ends[name][at]]
                look: dict[str, Any] = {**style.series(index), "linestyle": "-"}
                ax.plot(line, [row, row], label=label, markevery=used, **look)
                label = ""
    coverages = {name: each.coverage.values() for name, each in result.intervals.items()}
    least = {name: f" ({min(on_twins):.2f})" for name, on_twins in coverages.items() if on_twins}
    ax.set_yticks(
        range(len(ends)), [style.plain(name, 40, 1) + least.get(name, "") for name in ends]
    )
    ax.axvline(result.estimate, label="estimate", **style.REFERENCE)
    if result.against is not None:
        ax.axvline(result.against.value, **style.against(result.against.value))
    ax.set_ylim(len(ends) - 0.3, -0.7)
    ax.locator_params(axis="x", nbins=5)
    style.value_axis(ax.xaxis)
    ax.set_xlabel(f"true {result.question.estimand.name}")
    style.legend_above(ax, 3)
