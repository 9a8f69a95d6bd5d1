"""Regime switching: a finite Markov chain sets the law of each row."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from ..chains import LossChain, chains_on_grid
from ..checks import Floats, InputError, Integers, array
from ..loss import Above, Identity, Loss, Steps
from ..numerics.jit import kernel
from ..numerics.marginal import discrete_quantile, mixture_quantile
from ..numerics.markov import Markov
from ..numerics.noise import Noise
from ..numerics.scratch import Scratch
from ..numerics.walk import Outcomes, Walk, outputs
from .base import BaseProcess, Moments, Paths, ValueLaw, spelled


@dataclass(frozen=True)
class Regime(BaseProcess):
    """The output of a hidden Markov chain, which starts from its stationary law.

    Give either ``loss_rates``, or ``losses``, or ``means`` and ``sds``. beta is that of the hidden
    chain, which is an upper bound unless the output reveals the state.

    Parameters
    ----------
    transition : array_like
        A square matrix, whose entry [i][j] is the probability of going from state i to state j.
        There may be 256 states, which must all lead to each other.
    loss_rates : sequence of float, optional
        Each state's probability of a loss of 1. Otherwise the loss is 0.
    means : sequence of float, optional
        Each state's mean, for normal values. With ``sds`` alone they are 0.
    sds : sequence of float, optional
        Each state's standard deviation, for normal values. With ``means`` alone they are 1.
    losses : sequence of float, optional
        Each state's own fixed loss, in [0, 1].

    Examples
    --------
    >>> import mixcover as mc
    >>> chain = mc.Regime([[0.95, 0.05], [0.05, 0.95]], loss_rates=[0, 1])
    >>> round(chain.beta(10), 6), chain.beta_is_exact
    (0.174339, True)
    """

    kind = "regime"
    transition: Sequence[Sequence[float]]
    loss_rates: Sequence[float] | None = None
    means: Sequence[float] | None = None
    sds: Sequence[float] | None = None
    losses: Sequence[float] | None = None

    def __post_init__(self) -> None:
        given = self.chain.given
        named = [name for name in ("loss_rates", "losses") if getattr(self, name) is not None]
        if len(named) + (self.means is not None or self.sds is not None) != 1:
            raise InputError(
                "a regime process takes either loss_rates, or means and sds, or losses"
            )
        defaults = dict.fromkeys(named, 0) or {"means": 0, "sds": 1}
        for name, default in defaults.items():
            value = getattr(self, name)
            values = array(name, [default] * len(given) if value is None else value)
            if len(values) != len(given):
                raise InputError(f"{name} needs one value for each of the {len(given)} states")
            if name in named and not ((values >= 0) & (values <= 1)).all():
                raise InputError(f"{name} must lie in [0, 1], not {values.tolist()}")
            if name == "sds" and not (values > 0).all():
                raise InputError(f"sds must be above 0, not {values.tolist()}")
            self._settle(**{name: tuple(values.tolist())})
        self._settle(transition=tuple(map(tuple, given.tolist())))

    @functools.cached_property
    def chain(self) -> Markov:
        return Markov(self.transition)

    @property
    def values_are_losses(self) -> bool:
        return self.means is None

    @property
    def label(self) -> str:
        states = len(self.transition)
        if self.losses is not None and self.chain.independent and states <= 3:
            parts = [f"shares {spelled(*self.transition[0], between='/')}"]
        elif states == 2:
            switches = spelled(self.transition[0][1], self.transition[1][0], between="/")
            parts = [f"switch {switches}"]
        else:
            parts = [f"{states} states" if states > 1 else "1 state"]
        fields = self.loss_rates, self.losses, self.means, self.sds
        for name, values in zip(("rates", "losses", "means", "sds"), fields, strict=True):
            if values is not None and states <= 3 and (name != "sds" or set(values) != {1}):
                parts.append(f"{name} {spelled(*values, between='/')}")
        return f"Regime({', '.join(parts)})"

    @property
    def beta_is_exact(self) -> bool:
        """beta is that of the hidden chain: exact only if the output reveals the state."""
        distinct = len(set(self.losses or ())) == len(self.transition)
        return self.chain.independent or distinct or sorted(self.loss_rates or ()) == [0, 1]

    @property
    def window(self) -> int | None:
        return 1 if self.chain.independent else None

    @property
    def spectral(self) -> float:
        return self.chain.spectral

    @property
    def reversible(self) -> bool:
        return self.chain.reversible

    @property
    def eigenvalue(self) -> float:
        return self.chain.eigenvalue

    @property
    def mixing_time(self) -> int | None:
        return self.chain.mixing_time

    @property
    def remarks(self) -> tuple[str, ...]:
        if self.chain.period == 1:
            return ()
        return (f"the chain is periodic (period {self.chain.period}), so beta does not decay",)

    def _beta(self, lags: Integers) -> Floats:
        return self.chain.beta(lags)

    def simulate(
        self, n: int, reps: int, rng: np.random.Generator, loss: Loss, scratch: Scratch
    ) -> Paths:
        outcomes = _walk(self).run(n, reps, Noise(rng), scratch)
        if self.means is not None and self.sds is not None:
            values = Noise(rng).normal(scratch.array("words", (reps, n)))  # those are spent
            means, sds = np.repeat([self.means, self.sds], 2, axis=1)
            _shift(means, sds, outcomes.reshape(-1), values.reshape(-1))
            return Paths(loss.apply(values, scratch), outcomes)
        if self.losses is not None:
            return Paths(loss.look_up(np.repeat(self.losses, 2), outcomes, scratch), outcomes)
        ones = outputs(outcomes, scratch)
        if isinstance(loss, Identity):
            return Paths(ones.view(bool), outcomes)
        return Paths(loss.look_up(np.arange(2.0), ones, scratch), outcomes)

    def _by_state(self, loss: Loss) -> tuple[Floats, Floats]:
        """The mean and variance of the loss in each state."""
        if self.losses is not None:
            return loss(self.losses), np.zeros(len(self.losses))
        if self.means is None or self.sds is None:
            return loss.under_coin(np.asarray(self.loss_rates))
        means, variances = np.transpose(list(map(loss.under_normal, self.means, self.sds)))
        return means, variances

    def moments(self, loss: Loss) -> Moments:
        mean, _, tau = self._mixed(*self._by_state(loss))
        return Moments(mean, tau)

    def _mixed(self, means: Floats, variances: Floats) -> tuple[float, float, float]:
        """The mean, variance and tau of rows that have these moments in each state."""
        law = self.chain.stationary
        if means.min() == means.max():
            return float(means[0]), float(law @ variances), 1.0
        risk = float(law @ means)
        variance = float(law @ (variances + (means - risk) ** 2))
        if variance < 1e-290:
            raise InputError("the losses are too small to square: rescale them")
        return risk, variance, 1 + 2 * self.chain.long_run_covariance(means) / variance

    def value_law(self) -> ValueLaw:
        if self.values_are_losses:
            mean, variance, tau = self._mixed(*self._by_state(Identity()))
            values, chances = self._outputs
            order = values.argsort()
            shares = self.chain.stationary @ chances[:, order]
            quantile = functools.partial(discrete_quantile, values[order], shares)
        else:
            means, sds = np.array(self.means), np.array(self.sds)
            mean, variance, tau = self._mixed(means, sds**2)
            quantile = functools.partial(mixture_quantile, self.chain.stationary, means, sds)
        return ValueLaw(mean, variance, max(tau, 0.0), quantile)

    def gaussian_covariances(self, n: int) -> Floats | None:
        """A mixture is normal only if all its states are alike."""
        if self.sds is None or np.ptp(np.array([self.means, self.sds]), axis=1).any():
            return None
        return np.append(self.sds[0] ** 2, np.zeros(n - 1))

    def chains(self, loss: Loss) -> Iterator[LossChain]:
        if self.values_are_losses:
            values, chances = self._outputs
            losses = loss(values)
        elif isinstance(loss, Above):
            losses, chances = np.arange(2.0), self._between([loss.threshold])
        elif isinstance(loss, Steps):
            losses, chances = np.array(loss.levels), self._between(loss.thresholds)
        else:
            return
        yield from chains_on_grid(self.chain.stationary, self.chain.transition, losses, chances)

    @property
    def _outputs(self) -> tuple[Floats, Floats]:
        """The values of a process of losses, and each state's chance of each."""
        if self.losses is not None:
            return np.array(self.losses), np.eye(len(self.losses))
        rates = np.array(self.loss_rates)
        return np.arange(2.0), np.column_stack([1 - rates, rates])

    def _between(self, thresholds: Sequence[float]) -> Floats:
        """Each state's chance of each span of values, from the nearer tail to keep its digits."""
        edges = np.array([-np.inf, *thresholds, np.inf])[:, None]
        z = ((edges - np.array(self.means)) / np.array(self.sds)).T
        chances: Floats = np.where(z[:, :-1] > 0, -np.diff(ndtr(-z)), np.diff(ndtr(z)))
        return chances

    def forecasts(self, paths: Paths, loss: Loss, horizon: int) -> Floats:
        ahead = np.linalg.matrix_power(self.chain.transition, horizon) @ self._by_state(loss)[0]
        forecasts: Floats = ahead[paths.states // 2]
        return forecasts


@functools.lru_cache(maxsize=8)  # not kept on the process: a study may hold thousands
def _walk(process: Regime) -> Walk:
    rates = np.asarray(process.loss_rates or np.zeros(len(process.transition)))
    return Walk(process.chain.stationary, process.chain.transition, rates)


@kernel
def _shift(means: Floats, sds: Floats, outcomes: Outcomes, values: Floats) -> None:
    for i in range(values.size):
        outcome = np.uint64(outcomes[i])
        values[i] = means[outcome] + sds[outcome] * values[i]
