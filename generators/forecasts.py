"""The null hypothesis of a comparison of two forecasts."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .checks import Floats
from .estimand import Estimand
from .numerics.jit import kernel
from .numerics.noise import Noise
from .numerics.scratch import Scratch
from .source import Draw, Source


def _beta(lags: Any) -> Any:
    return 1.0 * (np.asarray(lags) == 0)


@dataclass(frozen=True)
class EqualForecasts(Source):
    """The differences in squared error of two forecasts that are equally good.

    Each row is ``e1 ** 2 - e2 ** 2``, for errors that are all independent and standard normal. The
    mean is 0, so a miss is a false claim that one forecast is the better. Give it to ``coverage``
    as it is, with no loss or statistic.

    Examples
    --------
    >>> import mixcover as mc
    >>> result = mc.coverage(mc.EqualForecasts(), "diebold-mariano", n=32, reps=1000)
    >>> result.risk.item(), result.coverage.item() > 0.9
    (0.0, True)
    """

    kind = "equal-forecasts"
    label = "Equal forecasts"
    estimand = Estimand()
    draws_in_order = True

    def facts(self) -> dict[str, Any]:
        return {"beta": _beta, "tau": 1.0, "window": 1, "spectral": 0.0, "horizon": 1}

    def coordinates(self) -> dict[str, Any]:
        return {"risk": 0.0, "tau": 1.0}

    def draw(self, n: int, reps: int, rng: np.random.Generator, scratch: Scratch) -> Draw:
        errors = Noise(rng).normal(scratch.array("errors", (reps, 2, n)))
        _subtract_squares(errors, values := scratch.array("values", (reps, n)))
        return Draw(values, 0.0)


@kernel
def _subtract_squares(errors: Floats, out: Floats) -> None:
    for path in range(len(out)):
        for t in range(out.shape[1]):
            out[path, t] = errors[path, 0, t] ** 2 - errors[path, 1, t] ** 2
