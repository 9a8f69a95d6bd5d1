"""Figures of a study's result.

Each takes a result, a selection from one, or its file. ``against`` is "n", "delta", "process",
"bound", or a number along ``process``: a swept parameter, "tau", or one such as "assumed_tau".
Whatever else varies gets panels, and the first panel is returned.
"""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from ....generators.checks import InputError, listed, unknown
from ...results.access import Result, miss_probability, whole_grid
from .chart import Chart
from .marks import Marks

_DEPTH = 1e-3  # the scale of miss probabilities ends this far below the least delta


def plot_coverage(result: Result, against: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw each bound's coverage, with its 95% Clopper-Pearson band and the nominal line.

    A study with no replicates shows its exact coverage. Whatever else varies gets its own panels.

    Parameters
    ----------
    result : xarray.Dataset, str or path-like
        The result of a study, a selection from one, or its file.
    against : str, optional
        The x axis: "n", "delta", "process", "bound", or a number along ``process``, such as "tau"
        or a swept parameter. By default it is what best orders the processes, or n if there is only
        one.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made. Several panels need a figure to themselves.

    Returns
    -------
    matplotlib.axes.Axes
        The first panel. ``ax.figure.axes`` has them all.

    Examples
    --------
    >>> import mixcover as mc
    >>> result = mc.coverage([mc.AR(0.3), mc.AR(0.6)], "naive", n=200, reps=200, exact=False)
    >>> mc.plot_coverage(result, against="phi").get_ylabel()
    'coverage'
    """
    return coverage_chart(whole_grid(result), against).draw(ax)


def plot_miss(result: Result, against: str = "delta", *, ax: Axes | None = None) -> Axes:
    """Draw each bound's actual miss probability beside the nominal one, on a logarithmic scale.

    It is exact where that is known, and else simulated, with a 95% band. An arrow marks an upper
    limit: the 95% one where no miss was seen, or the end of the scale for a probability below it.

    Parameters
    ----------
    result : xarray.Dataset, str or path-like
        The result of a study, a selection from one, or its file.
    against : str, default "delta"
        The x axis, as in ``plot_coverage``.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made. Several panels need a figure to themselves.

    Returns
    -------
    matplotlib.axes.Axes
        The first panel. ``ax.figure.axes`` has them all.

    Examples
    --------
    >>> import mixcover as mc
    >>> result = mc.coverage(mc.AR(0.5), "naive", n=200, delta=[0.01, 0.1], reps=0)
    >>> mc.plot_miss(result).get_yscale()
    'log'
    """
    return miss_chart(whole_grid(result), against).draw(ax)


def plot_slack(result: Result, against: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw each bound's half-width over the tightest fixed one that would cover.

    Parameters
    ----------
    result : xarray.Dataset, str or path-like
        The result of a study, a selection from one, or its file.
    against : str, optional
        The x axis, as in ``plot_coverage``. By default it is n, if that varies.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made. Several panels need a figure to themselves.

    Returns
    -------
    matplotlib.axes.Axes
        The first panel. ``ax.figure.axes`` has them all.

    Examples
    --------
    >>> import mixcover as mc
    >>> result = mc.coverage(mc.AR(0.5), ["ess", "best"], n=[100, 400], reps=0)
    >>> mc.plot_slack(result).get_yscale()
    'log'
    """
    return slack_chart(whole_grid(result), against).draw(ax)


def plot_measures(
    result: Result,
    against: str | None = None,
    *,
    measures: str | Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each measure's mean, give or take two standard errors, beside any known truth.

    Parameters
    ----------
    result : xarray.Dataset, str or path-like
        The result of a study with measures or a scenario, a selection from one, or its file.
    against : str, optional
        The x axis: "n", "process", or a number along ``process``. The default is that of
        ``plot_coverage``.
    measures : str or sequence of str, optional
        The measures to draw, on one scale. By default all are drawn. Those of one truth then share
        a scale, as do those with none that lie in [-1, 1].
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made. Several panels need a figure to themselves.

    Returns
    -------
    matplotlib.axes.Axes
        The first panel. ``ax.figure.axes`` has them all.

    Examples
    --------
    >>> import mixcover as mc
    >>> result = mc.coverage(mc.AR(0.5), "naive", n=[100, 400], reps=100, measures="tau-geyer")
    >>> ax = mc.plot_measures(result)
    """
    dataset = whole_grid(result)
    if "measure" not in dataset.dims:
        raise InputError('this result has no measures. Run with, say, measures = ["tau-geyer"]')
    if measures is not None:
        known = dataset.measure.values.tolist()
        for name in set(listed(measures)).difference(known):
            raise unknown("measure", name, known)
        dataset = dataset.sel(measure=listed(measures))
    return measures_chart(dataset, against, together=measures is not None).draw(ax)


def coverage_chart(dataset: xr.Dataset, against: str | None = None) -> Chart:
    marks = Marks.of(
        dataset.coverage.fillna(1 - dataset.exact_miss).where(dataset.status != "failed"),
        low=dataset.coverage_low,
        high=dataset.coverage_high,
        level=1 - dataset.delta,
        vacuous=dataset.verdict == "vacuous",
    )
    return Chart(dataset, marks, "coverage", "nominal", against)


def miss_chart(dataset: xr.Dataset, against: str = "delta") -> Chart:
    simulated = dataset.exact_miss.isnull()
    miss = miss_probability(dataset).where(dataset.status != "failed")
    low, high = (
        (1 - end).where(simulated) for end in (dataset.coverage_high, dataset.coverage_low)
    )
    unseen = simulated & (miss == 0)
    miss = miss.where(~unseen, high)
    least = min(_DEPTH * dataset.delta.min().item(), miss.where(simulated).fillna(1).min().item())
    marks = Marks.of(
        miss.clip(min=least),
        low=low,
        high=high,
        level=dataset.delta,
        vacuous=dataset.verdict == "vacuous",
        at_most=unseen | (miss < least),
    )
    return Chart(dataset, marks, "actual miss probability", "nominal", against, floor=least / 8)


def slack_chart(dataset: xr.Dataset, against: str | None = None) -> Chart:
    marks = Marks.of(
        dataset.slack.where((dataset.slack > 0) & (dataset.status != "failed")),
        level=1.0,
        vacuous=dataset.verdict == "vacuous",
    )
    against = against or ("n" if dataset.sizes["n"] > 1 else None)
    return Chart(dataset, marks, "slack (half-width / tightest)", "tightest", against, floor=0)


def measures_chart(
    dataset: xr.Dataset, against: str | None = None, *, together: bool = False
) -> Chart:
    mean = dataset.measure_mean.where(dataset.measure_status != "failed")
    groups: dict[object, list[int]] = {}
    for place in range(dataset.sizes["measure"]):
        truth = dataset.measure_truth[..., place]
        apart = truth.isnull().all() and (abs(mean[..., place]) > 1).any()
        scale = place if apart else truth.fillna(-np.inf).values.tobytes()
        groups.setdefault(None if together else scale, []).append(place)
    marks = Marks.of(
        mean.expand_dims("delta", axis=2),
        low=mean - 2 * dataset.measure_se,
        high=mean + 2 * dataset.measure_se,
        level=dataset.measure_truth,
    )
    quantity = "mean ± 2 standard errors"
    return Chart(dataset, marks, quantity, "truth", against, "measure", list(groups.values()))
