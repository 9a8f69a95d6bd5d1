"""The recursion of an autoregression with variance 1, and its theory."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..checks import Floats, InputError, array, is_number, listed
from . import lanes
from .jit import kernel
from .lanes import WIDTH
from .pieces import in_pieces
from .scratch import aligned

MAX_ORDER = 200
MAX_ROOT = 0.99999
_KEPT = 256  # rows of the past, in a ring: a power of two above MAX_ORDER


def coefficients(name: str, given: Any, least: int = 0) -> tuple[float, ...]:
    """A number or a list of them, without the zeros at its end, but at ``least`` so long."""
    if not least and not listed(given):
        return ()
    found = array(name, [given] if is_number(given) else given)
    found = found[: max(least, len(np.trim_zeros(found, "b")))]
    if len(found) > MAX_ORDER:
        raise InputError(f"{name} has {len(found)} coefficients; the limit is {MAX_ORDER}")
    return tuple(found.tolist())


class Predictors(NamedTuple):
    """Row k predicts a value from the k before it (newest first), with error ``sds[k]``."""

    coefficients: Floats
    sds: Floats


class Autoregression:
    """Y_t = phi_1 Y_{t-1} + ... + phi_p Y_{t-p} + noise, scaled to variance 1."""

    def __init__(self, phi: Floats) -> None:
        self.phi = phi

    def check(self, label: str, name: str) -> None:
        """Refuse coefficients, given as ``name``, that are not safely stationary."""
        if self.radius >= 1 - 1e-12:
            raise InputError(
                f"{label} is not stationary: {name} has a unit root or an explosive one "
                f"(modulus {self.radius:.6g}). For AR(1), keep {name} strictly between -1 and 1"
            )
        if self.radius > MAX_ROOT or not self.noise_sd > 1e-5:
            raise InputError(
                f"{name} is too near a unit root (modulus {self.radius:.9g}) to compute its truth "
                f"reliably. The limit is {MAX_ROOT}, and less for repeated roots"
            )

    def _companion(self, size: int) -> Floats:
        return np.vstack([np.pad(self.phi, (0, size - len(self.phi))), np.eye(size)[:-1]])

    @functools.cached_property
    def radius(self) -> float:
        return float(np.abs(np.linalg.eigvals(self._companion(len(self.phi)))).max())

    @functools.cached_property
    def _predictors(self) -> Predictors:
        """Levinson's recursion, run down from order p."""
        p = len(self.phi)
        table = np.zeros((p + 1, p))
        table[p] = self.phi
        with np.errstate(all="ignore"):  # a unit root shows as NaN
            for k in range(p, 1, -1):
                head, last = table[k, : k - 1], table[k, k - 1]
                table[k - 1, : k - 1] = (head + last * head[::-1]) / (1 - last * last)
            return Predictors(table, np.sqrt(np.cumprod([1, *(1 - np.diag(table, -1) ** 2)])))

    @property
    def noise_sd(self) -> float:
        return float(self._predictors.sds[-1])

    @property
    def tau(self) -> float:
        return float((self.noise_sd / (1 - self.phi.sum())) ** 2)

    def filtered(self, noise: Floats) -> Floats:
        """Paths with the stationary covariances from their first row, in place of white noise."""
        self._run(noise, noise, math.nan)
        return noise

    def fill(self, noise: Floats, out: NDArray[Any], threshold: float) -> None:
        """Write those paths to another array, as ``lanes.write`` does."""
        in_pieces(
            functools.partial(self._run, threshold=threshold), noise, out, lambda: self._memory
        )

    def _run(self, noise: Floats, out: NDArray[Any], threshold: float) -> None:
        past = aligned(2 * _KEPT * WIDTH * 8).view(float) if len(self.phi) > 1 else None
        _filter(*self._predictors, past, noise, out, threshold)

    @functools.cached_property
    def _memory(self) -> int:
        """Twice the rows in which a shock is lost in rounding."""
        return 2 * len(self.response(len(self.phi)))

    def response(self, row: int) -> Floats:
        """The path that a unit shock in ``row`` sets off, until it is lost in rounding.

        From row 0 these are the correlations, and from row p the weights of past noise.
        """
        p = len(self.phi)
        length = 10 * p + int(40 / (1 - self.radius))
        while True:
            path: Floats = self.filtered(np.eye(1, length, row))[0, row:]
            if np.abs(path[-p:]).max() < 1e-16:
                return path
            length *= 2

    def whitened(self, size: int) -> tuple[Floats, Floats]:
        """The last ``size`` values, newest first, are ``root`` times a white state.

        Returns ``root``, and the matrix that takes the state to its forecast one row on.
        """
        root = self.filtered(np.eye(size)).T
        return root, np.linalg.solve(root, self._companion(size) @ root)


@kernel
def _filter(
    coefficients: Floats,
    sds: Floats,
    past: Floats | None,
    noise: Floats,
    out: NDArray[Any],
    threshold: float,
) -> None:
    """Any noise before the rows of ``out`` is a burn-in, of whole blocks.

    ``past`` is a ring, laid out twice so that the last p rows always lie together. Order 1 needs
    none, and is compiled without it.
    """
    reps, n = noise.shape
    p, lead = 1 if past is None else coefficients.shape[1], n - out.shape[1]
    for first in range(0, reps, WIDTH):
        newest = lanes.full(0.0)
        for start in range(0, n, WIDTH):
            block = lanes.read(noise, first, start)
            for step in range(WIDTH):
                t = np.uint64(start + step)
                order = min(t, np.uint64(p))  # the first p rows have fewer to look back on
                total = sds[order] * block[step]
                if past is not None:
                    now = (start + step) % _KEPT + _KEPT
                    lanes.store(past, (now - 1) * WIDTH, newest)
                    lanes.store(past, (now - 1) % _KEPT * WIDTH, newest)
                    for lag in range(np.int64(order), 1, -1):
                        older = lanes.load(past, (now - lag) * WIDTH)
                        total = lanes.fused(coefficients[order, np.uint64(lag - 1)], older, total)
                block[step] = newest = lanes.fused(coefficients[order, 0], newest, total)
            if start >= lead:
                lanes.write(block, threshold, out, first, start - lead)
