"""The recursion of an autoregression with variance 1, and its theory."""

import functools
from typing import Any, NamedTuple

import numpy as np

from ..checks import Floats, InputError, array, is_number, listed
from .jit import kernel

MAX_ORDER = 200
MAX_ROOT = 0.99999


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
        _filter(*self._predictors, noise)
        return noise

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
def _filter(coefficients: Floats, sds: Floats, paths: Floats) -> None:
    """Turn standard normal noise into stationary paths, in place.

    Each step waits for the one before it, so four paths are run side by side.
    """
    reps, n = paths.shape
    p = coefficients.shape[1]
    for first in range(0, reps, 4):
        path_a, path_b = paths[first], paths[min(first + 1, reps - 1)]
        path_c, path_d = paths[min(first + 2, reps - 1)], paths[min(first + 3, reps - 1)]
        a = b = c = d = 0.0
        for order in range(min(p + 1, n)):  # the first p rows have fewer to look back on
            phi, sd = coefficients[order], sds[order]
            newest = phi[0]
            for t in range(np.uint64(order), np.uint64(n if order == p else order + 1)):
                sum_a = sd * path_a[t]
                if first + 1 == reps:  # a very long path comes alone
                    for k in range(order - 1, 0, -1):
                        sum_a += phi[np.uint64(k)] * path_a[t - np.uint64(k + 1)]
                    path_a[t] = a = sum_a + newest * a
                    continue
                sum_b, sum_c, sum_d = sd * path_b[t], sd * path_c[t], sd * path_d[t]
                for k in range(order - 1, 0, -1):
                    weight, past = phi[np.uint64(k)], t - np.uint64(k + 1)
                    sum_a += weight * path_a[past]
                    sum_b += weight * path_b[past]
                    sum_c += weight * path_c[past]
                    sum_d += weight * path_d[past]
                a, b = sum_a + newest * a, sum_b + newest * b
                c, d = sum_c + newest * c, sum_d + newest * d
                path_a[t], path_b[t], path_c[t], path_d[t] = a, b, c, d
