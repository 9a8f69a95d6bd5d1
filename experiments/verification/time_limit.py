"""A bound under search: called thousands of times, at sizes that its author never thought of."""

import contextlib
import functools
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...generators.checks import Floats, InputError
from ...sims.bounds.declaration import Declaration
from ...sims.bounds.ends import Ends, Limits, Rule
from ...sims.bounds.facts import Beta, Facts
from ...sims.bounds.failure import NotApplicableError
from ...sims.bounds.protocol import Bound

_PAGE = 1024


class _OutOfTimeError(NotApplicableError):
    status = "out of time"


def _now() -> Floats:
    return np.array([time.thread_time(), time.perf_counter()])


class Meter:
    """The seconds spent inside a bound, against an ``allowance``.

    They are CPU seconds, so that a busy machine cannot make a quick function look slow. Only a
    function that mostly waits, as for another program, is held to the clock.
    """

    def __init__(self, allowance: float = float("inf")) -> None:
        self.allowance, self.ran_out = allowance, False
        self._spent: Floats = np.zeros(2)
        self._started: Floats | None = None

    @property
    def _total(self) -> Floats:
        return self._spent if self._started is None else self._spent + _now() - self._started

    @property
    def out_of_time(self) -> bool:
        working, elapsed = self._total
        return bool((working if working > elapsed / 20 else elapsed) > self.allowance)

    def check(self) -> None:
        if self.out_of_time:
            self.ran_out = True
            raise _OutOfTimeError("it ran out of time")

    @contextlib.contextmanager
    def timing(self) -> Iterator[None]:
        """A refusal of one case, or an exit, must not end the search."""
        self.check()
        self._started = _now()
        try:
            yield
        except InputError as error:
            raise NotApplicableError(str(error)) from error
        except SystemExit as error:
            raise RuntimeError("it called exit()") from error
        finally:
            self._spent, self._started = self._total, None


def _paged(beta: Beta, meter: Meter) -> Beta:
    """The same beta, quick in a Python loop over lags, and able to end a loop that never would."""

    @functools.lru_cache(maxsize=64)
    def page(number: int) -> Any:
        meter.check()
        return beta(np.arange(_PAGE) + number * _PAGE)

    def paged(lags: Any) -> Any:
        if isinstance(lags, (int, np.integer)):
            return page(lags // _PAGE)[lags % _PAGE]
        meter.check()
        return beta(lags)

    return paged


@dataclass(frozen=True)
class Metered(Bound):
    """A bound that applies to nothing once its ``meter`` has run out."""

    meter: Meter = field(default_factory=Meter)

    @functools.cached_property
    def declaration(self) -> Declaration:
        said = super().declaration
        return said if said.band is None else replace(said, band=self.meter.timing()(said.band))

    def arguments(self, facts: Facts) -> dict[str, Any]:
        arguments = super().arguments(facts)
        if "beta" in arguments:
            arguments["beta"] = _paged(arguments["beta"], self.meter)
        return arguments

    def rule(self, facts: Facts) -> Rule:
        with self.meter.timing():
            rule = super().rule(facts)
        if isinstance(rule, Limits):
            return replace(rule, function=self.meter.timing()(rule.function))
        return rule

    def interval(self, *given: Any, **named: Any) -> Ends:
        with self.meter.timing():
            return super().interval(*given, **named)

    def call_on(self, *given: Any) -> Any:
        with self.meter.timing():
            return super().call_on(*given)
