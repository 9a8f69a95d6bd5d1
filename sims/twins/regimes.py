"""Two hidden regimes, fitted by maximum likelihood with SciPy's optimiser, from several starts."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import expit, logit, ndtri

from ...generators.checks import Floats
from ...generators.numerics.jit import kernel
from ...generators.processes.regime import Regime
from ...generators.source import Losses
from .fits import Fit, Marginal, rounded

MOST_ROWS = 20_000
"""Of a longer series, evenly spaced rows are fitted."""

_STAYS = (3, 12, 50, 250)
_LOGITS, _MEANS, _LOG_SDS = [(-14, 14)] * 2, [(-6, 6)] * 2, [(-3, 1.5)] * 2


def hidden_regimes(marginal: Marginal, rng: np.random.Generator) -> Iterator[Fit]:
    """Regimes with their own loss rates, or with their own mean and spread of normal scores."""
    from scipy.optimize import minimize

    step = math.ceil(len(marginal.losses) / MOST_ROWS)
    if marginal.binary:
        rows = marginal.losses[::step].astype(int)
    else:
        rows = ndtri(marginal.ranks(rng.random(len(marginal.losses))))[::step]
    if rows.min() == rows.max():
        return
    limits = _LOGITS + (_LOGITS if marginal.binary else _MEANS + _LOG_SDS)
    how = {"method": "L-BFGS-B", "bounds": limits, "options": {"maxiter": 60, "gtol": 1e-6}}
    starts = [_start(rows, stay) for stay in _STAYS if 4 * stay <= len(rows)]
    fits = [minimize(surprise, start, (rows,), **how) for start in starts]
    best = min(fits, key=lambda fit: fit.fun).x
    leave = rounded(_every_row(expit(best[:2]), step).clip(1 / (step * len(rows)), 1), 3)
    transition = np.array([[1 - leave[0], leave[0]], [leave[1], 1 - leave[1]]])
    stays = f"2 regimes, stays {1 / leave[0]:,.0f} and {1 / leave[1]:,.0f}"
    if marginal.binary:
        rates = rounded(expit(best[2:]), 4)
        chain = Regime(transition.tolist(), loss_rates=rates.tolist())
        yield Fit(f"{stays}, rates {rates[0]:.2f} and {rates[1]:.2f}", Losses(chain))
    else:
        yield Fit(
            stays, marginal.on_regimes(transition, best[2:4].round(3), rounded(np.exp(best[4:]), 3))
        )


def surprise(parameters: Floats, rows: Any) -> float:
    """Minus the log-likelihood for each row.

    The parameters are the logits of leaving each regime, and then the logits of the two loss rates
    (for integer rows) or the two means and two log standard deviations.
    """
    if rows.dtype.kind == "i":
        densities = expit(parameters[2:, None] * [-1, 1]).take(rows, axis=1)
    else:
        means, sds = parameters[2:4, None], np.exp(parameters[4:, None])
        densities = np.exp(-(((rows - means) / sds) ** 2) / 2) / (sds * math.sqrt(2 * math.pi))
    return -_log_likelihood(expit(parameters[:2]), densities) / len(rows)


@kernel
def _log_likelihood(leave: Floats, densities: Floats) -> float:
    """The forward filter. ``second`` is the chance of the second regime, given the rows so far."""
    second, total = leave[0] / (leave[0] + leave[1]), 0.0
    for t in range(densities.shape[1]):
        density = (1 - second) * densities[0, t] + second * densities[1, t] + 1e-300
        total += math.log(density)
        second = leave[0] + (1 - leave[0] - leave[1]) * second * densities[1, t] / density
    return total


def _every_row(leave: Floats, step: int) -> Floats:
    """The chances of leaving each regime in one row, from those in ``step`` rows."""
    total = float(leave.sum())
    return leave if step == 1 else leave / total * (1 - max(1 - total, 0) ** (1 / step))


def _start(rows: Any, stay: int) -> Floats:
    """Regimes that last ``stay`` rows, as far apart as the series' means over so many.

    From a start with like regimes or quick switches, a fit stalls at no regimes at all.
    """
    means = np.sort(rows[: len(rows) // stay * stay].reshape(-1, stay).mean(axis=1))
    levels = [0.9 * half.mean() + 0.1 * rows.mean() for half in np.array_split(means, 2)]
    outputs = logit(levels) if rows.dtype.kind == "i" else [*levels, -0.2, 0.05]
    return np.array([logit(1 / stay), logit(1 / stay), *outputs])
