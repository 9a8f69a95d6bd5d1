"""The figures of a calibration. Each draws on the Axes it is given."""

from typing import TYPE_CHECKING

import numpy as np

from ...sims.bounds.evaluate import Interval
from ...sims.estimators.memory import autocorrelations
from ...sims.summary import Summary
from .result import CalibrationRecord

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STRETCHES = 60
_TWIN_PATH = 400_000


def plot_series(result: CalibrationRecord, ax: "Axes") -> None:
    from ..output import style

    table = result.series.table
    times = np.arange(1, result.n + 1) if table.dates is None else table.dates
    size = -(-result.n // _STRETCHES)
    starts = np.arange(0, result.n - size + 1, size)
    means = table.values[: len(starts) * size].reshape(-1, size).mean(axis=1)
    label = f"means of {size:,} rows" if size > 1 else "rows"
    ax.plot(times[starts + size // 2], means, label=label, **style.series(1))
    ax.axhline(result.mean, label="mean", **style.REFERENCE)
    low, high = result.recommended.low, result.recommended.high
    if low is not None and high is not None:
        ax.axhspan(low, high, label="recommended\ninterval", **style.SHADE)
    ax.set(xlabel="row" if table.dates is None else "", ylabel=style.plain(table.columns[0], 40))
    if table.dates is not None:
        ax.tick_params(axis="x", labelrotation=30)
    style.legend(ax)


def plot_beta(result: CalibrationRecord, ax: "Axes") -> None:
    from ..output import style

    lags, beta, floor = np.array([[r.lag, r.beta, r.noise_floor] for r in result.memory.beta]).T
    ax.plot(lags, beta, label="estimate", **style.series(0))
    ax.fill_between(lags, floor, label="noise floor", facecolor="#d4d4d4")
    ax.set(xscale="log", xlabel="lag a", ylabel="beta(a)", ylim=(0, None))
    ax.set_xticks(lags, [f"{lag:,.0f}" for lag in lags])
    ax.minorticks_off()
    style.legend(ax)


def plot_autocorrelations(result: CalibrationRecord, ax: "Axes") -> None:
    from ..output import style

    most = result.memory.beta[-1].lag
    ax.axhline(0, **style.REFERENCE)
    own = autocorrelations(result.series.summary, most)[0]
    ax.plot(own, label="the series", color="#aaaaaa", linewidth=4)
    for index, twin in enumerate(result.twins):
        path = Summary(twin.stream.sample(_TWIN_PATH, 1, result.seed))
        label = twin.name + (" (rejected)" if not twin.passed else "")
        line = {**style.series(index), "markevery": max(1, most // 10)}
        ax.plot(autocorrelations(path, most)[0], label=label, **line)
    ax.set(xlabel="lag", ylabel="autocorrelation")
    ax.locator_params(axis="x", integer=True)
    style.legend(ax)


def plot_intervals(result: CalibrationRecord, ax: "Axes") -> None:
    from ..output import style

    shown: dict[str, Interval] = {"recommended": result.recommended, **result.intervals}
    ends = {k: v.ends for k, v in shown.items() if not result.series.is_vacuous(v.ends)}
    style.axes(ax, (style.SIZE[0], 1 + 0.22 * len(ends)))
    for index, standing in enumerate(("theorem", "asymptotic", "heuristic")):
        label = standing + (", if its\nassumption holds" if standing == "theorem" else "")
        for row, name in enumerate(ends):
            if shown[name].standing == standing:
                ax.plot(ends[name], [row, row], label=label, **style.series(index))
                label = ""
    coverages = {name: each.coverage.values() for name, each in result.intervals.items()}
    least = {name: f" ({min(on_twins):.2f})" for name, on_twins in coverages.items() if on_twins}
    ax.set_yticks(range(len(ends)), [name + least.get(name, "") for name in ends])
    ax.axvline(result.mean, label="mean", **style.REFERENCE)
    if result.against is not None:
        value = result.against.value
        ax.axvline(value, label=f"against {value:g}", linestyle=":", **style.REFERENCE)
    ax.invert_yaxis()
    ax.set_xlabel("true mean")
    style.legend(ax)
