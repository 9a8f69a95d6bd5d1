"""Every interval on one series."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...sims import estimators
from ...sims.bound import Bound, NotApplicableError
from ...sims.bounds import built_in
from ...sims.bounds.moment import moment
from ...sims.facts import Facts
from ...sims.twins import Twin
from .series import Series

FROM_DATA = ("auto", "normal", "ess-normal", "newey-west", "ewc", "batch-means", "bootstrap")
NEED_A_RANGE = (
    "ess-estimated", "naive", "naive-kl", "window", "window-kl", "martingale", "moment",
    "blocking", "blocking-kl", "thinned", "thinned-kl", "spectral", "spectral-kl",
)  # fmt: skip

RESAMPLES, FEW_RESAMPLES = 499, 99
_MOST_BLOCKS = 300_000  # in one resample, before there are few of them


@dataclass(frozen=True)
class Interval:
    """One interval, on the series' own scale. Its ends are None where it is undefined."""

    low: float | None
    high: float | None
    standing: str
    assumption: str
    coverage: dict[str, float] = field(default_factory=dict)
    """How often it covered on each twin that passed, and to which it applies."""

    @property
    def ends(self) -> tuple[float, float]:
        """NaN where it is undefined."""
        return (math.nan,) * 2 if self.low is None or self.high is None else (self.low, self.high)


def bootstrap_blocks(series: Series) -> float:
    """The blocks in one resample, which is what it costs."""
    length = estimators.politis_white_length(series.summary).item()
    return 1 if math.isnan(length) else series.n / length


def chosen_bounds(series: Series, facts: Facts) -> dict[str, Bound]:
    """The built-in bounds that the series' range and the facts allow."""
    options: dict[str, dict[str, Any]] = {} if series.bounded else {"auto": {"bounded": False}}
    if bootstrap_blocks(series) > _MOST_BLOCKS:
        options["bootstrap"] = {"resamples": FEW_RESAMPLES}
    bounds = {}
    for name in FROM_DATA + NEED_A_RANGE * series.bounded:
        bound = Bound(built_in()[name], options.get(name, {}), name, name)
        try:
            bound.arguments(facts)
        except NotApplicableError:
            continue
        bounds[name] = bound
    return bounds


def with_fitted_facts(facts: Facts, twins: list[Twin]) -> tuple[Facts, Twin | None]:
    """Unless beta was asserted, take it from the twin under which theorems are widest."""
    if facts.beta is not None or not twins:
        return facts, None
    twin = max(twins, key=lambda twin: moment(facts.n, facts.delta, twin.stream.beta))
    fitted: dict[str, Any] = {"beta": twin.stream.beta, "spectral": twin.stream.spectral}
    return replace(facts, **fitted, estimated=frozenset(fitted)), twin


def evaluate(bound: Bound, series: Series, facts: Facts, seed: int) -> Interval:
    if bound.data_driven:
        ends = bound.interval(bound.arguments(facts), series.summary, np.random.default_rng(seed))
    else:
        rule = bound.rule(facts)
        rows = rule.rows or range(series.n)
        ends = rule.limits(
            series.summary.losses[:, rows.start : rows.stop : rows.step].mean(axis=1)
        )
    unit = np.clip(ends, 0, 1) if series.bounded else np.array(ends)
    low, high = (series.low + series.span * unit).ravel().tolist()
    described = bound.standing(facts), _assumption(bound, facts)
    undefined = math.isnan(low) or math.isnan(high)
    return Interval(None, None, *described) if undefined else Interval(low, high, *described)


def _assumption(bound: Bound, facts: Facts) -> str:
    if facts.estimated & set(bound.parameters):
        return "a theorem fed the memory of a fitted twin"
    if "beta" in bound.parameters:
        return f"{bound.declaration.assumption}, with the beta that you assert"
    if "window" in bound.parameters:
        return f"stationary, and rows {facts.window:,} or more apart are independent, as you assert"
    if bound.declaration.target == "conditional":
        return f"{bound.declaration.assumption}; about the mean conditional risk, not the risk"
    return bound.declaration.assumption
