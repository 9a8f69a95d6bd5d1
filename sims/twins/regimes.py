"""Two hidden regimes, fitted by hmmlearn's EM from several starts."""

import logging
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import ndtri

from ...generators.checks import Floats
from ...generators.losses import Losses
from ...generators.regime import Regime
from .families import Fit
from .marginal import Marginal

MOST_ROWS = 20_000
"""Of a longer series, evenly spaced rows are fitted."""

_STAYS = (3, 12, 50, 250)
_TRIAL_STEPS = 12
_WORK = 600_000  # rows times steps, for the start that leads after the trial

# hmmlearn logs each dip in the likelihood. A fit is judged by its resemblance, not by its path.
logging.getLogger("hmmlearn").addHandler(logging.NullHandler())


def hidden_regimes(marginal: Marginal, rng: np.random.Generator) -> Iterator[Fit]:
    """Regimes with their own loss rates, or with their own mean and spread of normal scores."""
    step = math.ceil(len(marginal.losses) / MOST_ROWS)
    if marginal.binary:
        rows = marginal.losses[::step].astype(int)
    else:
        rows = ndtri(marginal.ranks(rng.random(len(marginal.losses))))[::step]
    if rows.min() == rows.max():
        return
    column = rows[:, None]
    starts = [_started(rows, stay) for stay in _STAYS if 4 * stay <= len(rows)]
    model = max(starts, key=lambda start: start.fit(column).score(column))
    model.n_iter = model.monitor_.n_iter = min(_WORK // len(rows), 200)
    model.fit(column)
    leave = _every_row(model.transmat_[[0, 1], [1, 0]], step).clip(1 / (step * len(rows)), 1)
    transition = np.array([[1 - leave[0], leave[0]], [leave[1], 1 - leave[1]]])
    stays = f"2 regimes, stays {1 / leave[0]:,.0f} and {1 / leave[1]:,.0f}"
    if marginal.binary:
        rates = model.emissionprob_[:, 1].clip(0, 1)
        chain = Regime(transition.tolist(), loss_rates=rates.tolist())
        yield Fit(f"{stays}, rates {rates[0]:.2f} and {rates[1]:.2f}", Losses(chain))
    else:
        means, sds = model.means_.ravel(), np.sqrt(model.covars_.ravel())
        yield Fit(stays, marginal.on_regimes(transition, means, sds))


def _every_row(leave: Floats, step: int) -> Floats:
    """The chances of leaving each regime in one row, from those in ``step`` rows."""
    total = float(leave.sum())
    return leave if step == 1 else leave / total * (1 - max(1 - total, 0) ** (1 / step))


def _started(rows: Any, stay: int) -> Any:
    """A model whose regimes last ``stay`` rows, as far apart as the series' means over so many.

    From a start with like regimes or quick switches, EM stalls where there are no regimes at all.
    """
    from hmmlearn.hmm import CategoricalHMM, GaussianHMM

    means = np.sort(rows[: len(rows) // stay * stay].reshape(-1, stay).mean(axis=1))
    low, high = (0.9 * half.mean() + 0.1 * rows.mean() for half in np.array_split(means, 2))
    shared = {
        "n_components": 2, "n_iter": _TRIAL_STEPS, "tol": 1e-3, "init_params": "",
        "implementation": "scaling", "transmat_prior": 1.01, "random_state": 0,
    }  # fmt: skip
    if rows.dtype.kind == "i":
        model = CategoricalHMM(params="te", **shared)
        model.emissionprob_ = np.array([[1 - low, low], [1 - high, high]])
    else:
        model = GaussianHMM(params="tmc", **shared)
        model.means_, model.covars_ = np.array([[low], [high]]), np.array([[0.7], [1.1]])
    model.startprob_ = np.full(2, 0.5)
    model.transmat_ = np.where(np.eye(2), 1 - 1 / stay, 1 / stay)
    return model
