"""Figures of a process's theory: how beta decays, and what that costs the blocking bound.

Each takes a loaded result, a process, a beta (a function of the lag, or text such as "exp:0.35"),
or a list of processes and betas. A result runs no code, so it gives only its built-in processes.
"""

import contextlib
import json
import math
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from ....generators.checks import InputError, Integers, listed, whole
from ....generators.processes.base import Process, as_process
from ....generators.source import Losses, Source
from ....sims.bounds.blocking import blocking, trade_off
from ....sims.bounds.facts import MAX_ROWS, Beta, Facts, as_beta
from ...output.style import MOST_SERIES, SHADE, legend, logarithmic, plain, series
from ...results.access import whole_grid
from ...study.specs import build_source
from ...study.tables import holds_code
from .lines import process_specs
from .panels import MOST_PANELS, Panels, left_out, spread

LEAST_ROWS = 4
_LEAST_BETA = 1e-8


class Mixing(NamedTuple):
    """What these figures need to know of one process."""

    label: str
    beta: Beta
    kind: str = ""
    is_bound: bool = False
    vacuous_from: float = 1.0
    """The half-width at which an interval around the risk holds all of [0, 1]."""


class Mixings(NamedTuple):
    """At most ``MOST_PANELS`` processes, out of the ``total`` that were given."""

    shown: list[Mixing]
    total: int
    dataset: xr.Dataset | None = None


def mixings(given: Any) -> Mixings:
    if isinstance(given, Mixings):
        return given
    if not isinstance(given, xr.Dataset):
        items = listed(given)
        return Mixings([_mixing(items[i]) for i in spread(len(items), MOST_PANELS)], len(items))
    dataset = whole_grid(given)
    distinct: dict[str, float] = {}  # beta does not depend on the loss, nor on what bounds assume
    for spec, risk in zip(process_specs(dataset), dataset.risk.values, strict=True):
        process = {k: v for k, v in spec.items() if k not in ("loss", "risk", "tau", "assume")}
        text = json.dumps(process)
        distinct[text] = max(distinct.get(text, 0), _reach(risk))
    built_in = [text for text in distinct if not holds_code(json.loads(text))]
    shown = []
    for text in map(built_in.__getitem__, spread(len(built_in), MOST_PANELS)):
        with contextlib.suppress(InputError):  # a scenario
            mixing = _mixing(build_source(json.loads(text), None))
            shown.append(mixing._replace(vacuous_from=distinct[text]))
    return Mixings(shown, len(distinct), dataset)


def _reach(risk: float) -> float:
    return 0.5 if math.isnan(risk) else max(risk, 1 - risk)


def _mixing(item: Any) -> Mixing:
    if isinstance(item, Losses):
        return _mixing(item.process)._replace(vacuous_from=_reach(item.risk))
    label = str(getattr(item, "label", None) or getattr(item, "__name__", type(item).__name__))
    if isinstance(item, Source):
        raise InputError(f"{label} is a scenario, not a process. Give the process that it runs on")
    if isinstance(item, Process):
        base = as_process(item)
        base.beta(1)  # it may not be known
        return Mixing(label, as_beta(base.beta), getattr(item, "kind", ""), not base.beta_is_exact)
    beta = as_beta(item)
    return Mixing(str(beta) if isinstance(item, str) else label, beta)


def _some(given: Any) -> Mixings:
    if not (found := mixings(given)).shown:
        raise InputError(
            "there is no built-in process to draw. A result holds no code, so pass the process"
        )
    return found


def _lengths(longest: int, count: int) -> Integers:
    return np.unique(np.geomspace(1, longest, count).round().astype(np.int64))


def plot_beta(processes: Any, *, longest: int | None = None, ax: Axes | None = None) -> Axes:
    """Draw the beta-mixing coefficient against the lag, on logarithmic scales.

    Parameters
    ----------
    processes : process, list of processes or xarray.Dataset
        The processes, or the result of a study, whose built-in processes are drawn.
    longest : int, optional
        The longest lag. By default the lags go on until beta is below 1e-8, or to a million.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made. Several panels need a figure to themselves.

    Returns
    -------
    matplotlib.axes.Axes
        The first panel. ``ax.figure.axes`` has them all.

    Examples
    --------
    >>> import mixcover as mc
    >>> mc.plot_beta([mc.AR(0.9), mc.Refresh(0.9)], longest=100).get_xscale()
    'log'
    """
    found = _some(processes)
    if longest is None:
        powers = 10 ** np.arange(1, 7)
        alive = (a for a in powers if all(m.beta(a) < _LEAST_BETA for m in found.shown))
        longest = int(next(alive, powers[-1]))
    lags = _lengths(whole("longest", longest, 2, MAX_ROWS), 240)
    kinds: dict[str, list[Mixing]] = {}
    for mixing in found.shown:
        kinds.setdefault(mixing.kind if len(found.shown) > MOST_SERIES else "", []).append(mixing)
    groups = [[group[i] for i in spread(len(group), MOST_SERIES)] for group in kinds.values()]
    panels = Panels(ax, [""] * len(groups), columns=1, height=2.0)
    for panel, group in zip(panels.axes, groups, strict=True):
        for index, mixing in enumerate(group):
            beta = mixing.beta(lags)
            remark = " (upper bound)" if mixing.is_bound else ""
            remark = remark if beta.any() else " (0 at every lag)"
            style = {**series(index), "markevery": (0.02 * index, 0.2)}
            label = plain(mixing.label + remark, 32)
            panel.plot(lags, np.maximum(beta, _LEAST_BETA / 100), label=label, **style)
        legend(panel, fontsize=8)
    first = panels.axes[0]
    first.set(xlim=(1, lags[-1]), ylim=(_LEAST_BETA, 2))
    logarithmic(first.xaxis)
    logarithmic(first.yaxis)
    omitted = left_out([(sum(map(len, groups)), found.total, "processes")])
    return panels.label("lag a", "beta(a)", [omitted])


def plot_blocking(
    processes: Any, n: int | None = None, delta: float | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw the blocking bound's half-width against the block length, and mark the best length.

    The vacuous zone is shaded. There the surcharge uses up delta, or the interval around the risk
    holds all of [0, 1]. With no loss, and so no risk, that takes a half-width of 1.

    Parameters
    ----------
    processes : process, list of processes or xarray.Dataset
        The processes, or the result of a study, whose built-in processes are drawn.
    n : int, optional
        The number of rows, at least 4. Processes need it. For a result it is by default the
        largest.
    delta : float, optional
        The miss probability. By default it is 0.05, or a result's nearest to that.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made. Several panels need a figure to themselves.

    Returns
    -------
    matplotlib.axes.Axes
        The first panel. ``ax.figure.axes`` has them all.

    Examples
    --------
    >>> import mixcover as mc
    >>> mc.plot_blocking(mc.AR(0.7), n=2000).get_ylabel()
    'half-width'
    """
    found = _some(processes)
    if found.dataset is not None:
        n = found.dataset.n.max().item() if n is None else n
        usual = min(found.dataset.delta.values, key=lambda d: abs(math.log(d / 0.05)))
        delta = usual if delta is None else delta
    if n is None:
        raise InputError("give n, the number of rows, as in plot_blocking(process, n=2000)")
    facts = Facts(whole("n", n, LEAST_ROWS), 0.05 if delta is None else delta)
    panels = Panels(ax, [mixing.label for mixing in found.shown], height=1.35)
    keys: dict[Any, Artist] = {}
    for panel, mixing in zip(panels.axes, found.shown, strict=True):
        keys |= {key.get_label(): key for key in _draw_trade_off(panel, mixing, facts)}
    first = panels.axes[0]
    first.set(xlim=(0.8, facts.n // 2), ylim=(0, 1.15))
    logarithmic(first.xaxis)
    setting = f"n = {facts.n:,}; delta = {facts.delta:g}"
    omitted = left_out([(len(found.shown), found.total, "processes")])
    handles = [*keys.values(), Patch(label="vacuous", **SHADE)]
    return panels.label("block length a", "half-width", [setting, omitted], handles)


def _draw_trade_off(ax: Axes, mixing: Mixing, facts: Facts) -> list[Artist]:
    n, delta = facts.n, facts.delta
    best = blocking(n, delta, mixing.beta)
    length = best.details["block_length"]
    lengths = np.union1d(_lengths(n // 2, 600), [length])
    widths = trade_off(n, delta, mixing.beta, lengths).half_width
    vacuous = ~(widths < mixing.vacuous_from)
    edges = np.r_[0.5, np.sqrt(lengths[1:] * lengths[:-1].astype(float)), n]
    runs = np.flatnonzero(np.diff(vacuous, prepend=False, append=False)).reshape(-1, 2)
    for start, stop in edges[runs]:
        ax.axvspan(start, stop, label="_vacuous", **SHADE)
    curve = {**series(1), "marker": "", "linestyle": "-", "label": "blocking"}
    keys: list[Artist] = [*ax.plot(lengths, np.where(widths < 1, widths, np.nan), **curve)]
    said = "vacuous at every a"
    if best.half_width < mixing.vacuous_from:
        keys += ax.plot(
            length, best.half_width, label="best length", **{**series(0), "linestyle": ""}
        )
        said = f"{best.half_width:.3g} at a = {length:,}"
    ax.text(0.04, 0.98, said, transform=ax.transAxes, va="top", fontsize=8)
    return keys
