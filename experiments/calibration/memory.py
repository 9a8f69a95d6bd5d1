"""What the estimators say of a series' memory."""

from dataclasses import dataclass

from ...sims import estimators
from ...sims.estimators import beta_noise_floor, histogram_beta
from ...sims.estimators.kinds import Kind, kind_of_memory
from ...sims.estimators.measures import ESTIMATORS
from ...sims.summary import Summary

_TAUS = {k.removeprefix("tau-"): v.function for k, v in ESTIMATORS.items() if v.of == "tau"}
_LAGS = (1, 2, 3, 5, 10, 20, 50, 100, 200, 500, 1000)


@dataclass(frozen=True)
class TauEstimate:
    tau: float
    n_eff: float


@dataclass(frozen=True)
class BetaEstimate:
    lag: int
    beta: float
    noise_floor: float


@dataclass(frozen=True)
class Memory:
    """What a calibration estimated of a series' dependence.

    Attributes
    ----------
    kind : {"seasonal", "long", "volatility", "short", "none"} or None
        The first of these kinds of memory that the series shows, or None if it is constant.
    n_eff : float or None
        How many independent rows the series is worth. It is Geyer's estimate, or that of "auto" for
        long or seasonal memory.
    n_eff_range : (float, float) or None
        The least and greatest of the estimates of that.
    estimates : dict
        For each estimator, a record of ``tau``, the integrated autocorrelation time, and ``n_eff``.
    beta : list
        Records of a ``lag``, the estimated ``beta`` there, and the ``noise_floor`` that independent
        rows would give.
    hurst : float or None
        The Hurst exponent, for long memory.
    period : int or None
        The length of a season, in rows.

    Examples
    --------
    >>> import mixcover as mc
    >>> from numpy.random import default_rng
    >>> result = mc.calibrate(default_rng(0).random(100) < 0.6)
    >>> result.memory.kind
    'none'
    """

    estimates: dict[str, TauEstimate]
    beta: list[BetaEstimate]
    kind: Kind | None = None
    hurst: float | None = None
    period: int | None = None

    @property
    def n_eff(self) -> float | None:
        """Geyer's estimate, or auto's where his sum stops short of a season or a long tail."""
        name = "auto" if self.kind in ("long", "seasonal") else "geyer"
        return self.estimates[name].n_eff if self.estimates else None

    @property
    def n_eff_range(self) -> tuple[float, float] | None:
        counts = [estimate.n_eff for estimate in self.estimates.values()]
        return (min(counts), max(counts)) if counts else None


def estimate_memory(summary: Summary) -> Memory:
    if not summary.sd[0] > 0:
        return Memory({}, [])
    estimates = {}
    for name, estimator in _TAUS.items():
        tau = estimator(summary)
        estimates[name] = TauEstimate(tau.item(), estimators.n_eff(summary, tau).item())
    longest = min(summary.n / 4, max(20, 5 * estimates["geyer"].tau))
    beta = [
        BetaEstimate(a, histogram_beta(summary, a).item(), beta_noise_floor(summary, a).item())
        for a in _LAGS
        if a <= longest
    ]
    return Memory(estimates, beta, *kind_of_memory(summary))
