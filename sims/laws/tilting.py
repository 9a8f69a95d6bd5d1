"""A part of the law, by Fourier inversion of the tilted generating function.

E z^S = pi' M(z)^n 1 with M(z) = P diag(E[z^loss | state]), for losses in steps of their grid. On
the circle |z| = exp(theta) its inverse transform is the law tilted by exp(theta S), whose bulk can
be put over any far tail.

Entry by entry |M(z)| <= M(|z|), so rounding moves the transform by at most about
n (states + 12 grid) 2^-53 times its value at frequency 0. All error bounds here come from that.
"""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...generators.chains import LossChain
from ...generators.checks import Floats
from ...generators.numerics.jit import kernel

UNIT = 2.0**-53
TINY = 1e-17
"""The tilted mass left outside a window, and the size of a frequency that is left out."""

MAX_TILT = 150.0
MAX_SHRINK = 700
"""Powers that shrink by more bits than this may have lost an entry that matters to underflow."""


@kernel
def _add_products(left: Any, right: Any, out: Any) -> None:
    for i in range(left.shape[0]):
        for j in range(right.shape[1]):
            for k in range(right.shape[0]):
                for f in range(left.shape[2]):
                    out[i, j, f] += left[i, k, f] * right[k, j, f]


def _product(left: Any, right: Any) -> Any:
    """Products by square matrices, one for each place on the last axis, in SIMD lanes."""
    out = np.zeros(left.shape, complex)
    _add_products(left, right, out)
    return out


@dataclass(frozen=True, eq=False)
class View:
    """P(S = s) = tilted[s - window.start] * exp(cumulant - theta s), for s in the window."""

    theta: float
    cumulant: float
    window: range
    tilted: Floats
    entry_error: float
    """Of one entry of ``tilted``."""
    sum_error: float
    """Of a sum of consecutive entries, with monotone weights of at most 1."""

    def mass(self, run: range) -> tuple[float, float]:
        """The probability of a run of counts, and a bound on its error."""
        edge = run[0] if self.theta > 0 else run[-1]
        exponent = self.cumulant - self.theta * edge
        if exponent > 100:
            return 0.0, math.inf
        low, high = max(run.start, self.window.start), min(run.stop, self.window.stop)
        inside = self.tilted[low - self.window.start : max(0, high - self.window.start)]
        weights = np.exp(-self.theta * np.arange(low - edge, high - edge))
        value = max(0.0, float(weights @ inside))
        error = min(self.sum_error, self.entry_error * float(weights.sum())) + 4 * TINY
        error += value * self._drift(len(inside), edge)
        return value * math.exp(exponent), error * math.exp(exponent)

    def masses(self) -> tuple[Floats, Floats]:
        """The probability of each count in the window, and bounds on their errors."""
        counts = np.arange(self.window.start, self.window.stop)
        scale = np.exp(np.minimum(self.cumulant - self.theta * counts, 100))
        values = np.maximum(self.tilted, 0) * scale
        return values, (self.entry_error + 2 * TINY) * scale + values * self._drift(1, counts)

    def _drift(self, terms: int, count: Any) -> Any:
        """The relative error of undoing the tilt and adding up."""
        return UNIT * (terms + 8 * (abs(self.cumulant) + abs(self.theta) * count))


class Tilts:
    """The views of one law. Which view serves a count never depends on what was asked before."""

    def __init__(self, chain: LossChain, n: int) -> None:
        self.chain, self.n, self.top = chain, n, n * chain.grid
        self.rounding = UNIT * (n + 16) * (chain.states + 12 * chain.grid)
        side = MAX_TILT * 0.6 ** np.arange(math.log(MAX_TILT * n / 10) / math.log(1 / 0.6) + 1)
        self._ladder = np.concatenate([-side, side[::-1]]) / chain.grid
        self._grids: dict[tuple[float, float], tuple[Floats, Floats]] = {}
        self._windows: dict[float, range] = {}
        self._views: dict[float, View | None] = {}

    def cost(self, width: int) -> float:
        """Roughly the seconds that a view of ``width`` counts takes, at most."""
        k, squarings = self.chain.states, math.log2(self.n + 1)
        search = 2e-5 + 2e-7 * k**2 + 3e-9 * k**3
        powers = 2e-8 * width * (len(self.chain.levels) - 1)
        return powers + squarings * (search + width / 2 * (5e-9 + 1.5e-9 * k**2 + 4e-10 * k**3))

    def _emissions(self, points: Any) -> Any:
        """E z^loss, with a row for each z of ``points`` and a column for each state."""
        return (
            self.chain.clear_rates + points[:, None] ** self.chain.steps @ self.chain.level_rates.T
        )

    def cumulants(self, thetas: Floats) -> Floats:
        """ln E exp(theta S) for each theta, or infinity where underflow may have spoilt it."""
        power = self.chain.transition * self._emissions(np.exp(thetas))[:, None]
        vector = np.broadcast_to(self.chain.stationary, (len(thetas), 1, self.chain.states))
        peaks = np.empty((self.n.bit_length(), len(thetas)))
        remaining = self.n >> np.arange(len(peaks))
        with np.errstate(divide="ignore", invalid="ignore"):
            for level, peak in enumerate(peaks):
                power = power @ power if level else power
                power.max(axis=(1, 2), out=peak)
                power /= peak[:, None, None]
                if remaining[level] % 2:
                    vector = vector @ power
            logs, last = np.log(peaks), np.log(vector.sum(axis=(1, 2)))
            sound = np.minimum(logs[1:], 0).sum(axis=0) + last > -MAX_SHRINK * math.log(2)
            return np.where(sound, remaining @ logs + last, np.inf)

    @functools.cached_property
    def _on_ladder(self) -> Floats:
        return self.cumulants(self._ladder)

    def bulk(self, outside: float, theta: float = 0.0) -> range:
        """Counts that leave at most ``outside`` of the tilted law on each side (Chernoff)."""
        if theta:
            cumulants = self.cumulants(theta + np.append(self._ladder, 0))
            if cumulants[-1] == np.inf:
                return range(self.top + 1)
            growth = cumulants[:-1] - cumulants[-1]
        else:
            growth = self._on_ladder
        lows, highs = np.split((growth - math.log(outside) + 0.01) / self._ladder, 2)
        return range(int(max(0, lows.max())), int(min(self.top, highs.min())) + 1)

    def window(self, theta: float) -> range:
        if theta not in self._windows:
            self._windows[theta] = self.bulk(TINY, theta) if self.top > 255 else range(self.top + 1)
        return self._windows[theta]

    def toward(self, count: int) -> tuple[float, float]:
        """A tilt that brings the bulk near ``count``, and Chernoff's bound on the tail from there.

        The convex exponent is searched on nested grids, so nearby counts share one tilt.
        """
        middle = len(self._ladder) // 2
        thetas, cumulants = (np.insert(a, middle, 0) for a in (self._ladder, self._on_ladder))
        while True:
            exponents = cumulants - thetas * count
            best = int(exponents.argmin())
            left, right = max(best - 1, 0), min(best + 1, len(thetas) - 1)
            ends = float(thetas[left]), float(thetas[right])
            flat = max(exponents[left], exponents[right]) < exponents[best] + 1
            if flat or exponents[best] < -750 or ends[1] - ends[0] < 1 / self.top:
                near = thetas[exponents < exponents[best] + 0.2]
                return float(near[abs(near).argmin()]), math.exp(exponents[best] + 0.01)
            if ends not in self._grids:
                grid = np.linspace(*ends, 17)
                self._grids[ends] = grid, self.cumulants(grid)
            thetas, cumulants = self._grids[ends]

    def view(self, theta: float) -> View | None:
        """The law around the bulk of the tilt ``theta``, unless underflow spoils it."""
        if theta not in self._views:
            self._views[theta] = self._invert(theta)
        return self._views[theta]

    def _invert(self, theta: float) -> View | None:
        window = self.window(theta)
        size = _fast_size(len(window))
        angles = -2 * np.pi / size * np.arange(size // 2 + 1)
        transform, sizes = np.zeros(len(angles), complex), np.zeros(len(angles))
        tile = max(64, 2**15 // self.chain.states**2)
        for start in range(0, len(angles), tile):
            found = self._transform(theta, angles[start : start + tile])
            if found is None:
                return None
            transform[start : start + tile], sizes[start : start + tile], cumulant = found
        wrapped = np.fft.irfft(transform, size)
        tilted = np.roll(wrapped, -window.start)[: len(window)]
        rounding = self.rounding + 8 * UNIT * math.log2(size)
        errors = 2 * (rounding * sizes + TINY) / size
        entry_error = float(errors.sum())
        sum_error = float(errors[0] * size / 2 - errors[1:] @ (1 / np.sin(angles[1:] / 2)))
        return View(theta, cumulant, window, tilted, entry_error, sum_error)

    def _transform(self, theta: float, angles: Floats) -> tuple[Any, Floats, float] | None:
        """The characteristic function of the tilted law, bounds on its size, and ln E exp(theta S).

        Frequency 0 rides along in the first place. It sets the scale, and shows which
        frequencies have died: if |M(z)^m| <= r M(|z|)^m, then r^(n // m - 1) bounds the transform
        and scales its rounding error.
        """
        points = math.exp(theta) * np.exp(1j * np.append(0, angles))
        power = np.ascontiguousarray(self.chain.transition[..., None] * self._emissions(points).T)
        vector = np.repeat(self.chain.stationary[None, :, None] + 0j, len(points), axis=2)
        alive, sizes = np.arange(len(points)), np.ones(len(points))
        exponent = shrink = 0
        for level in range(self.n.bit_length()):
            remaining = self.n >> level
            power = _product(power, power) if level else power
            bits = math.frexp(power[..., 0].real.max())[1]
            if abs(bits) > 8:
                power *= 2.0**-bits
                exponent += bits * remaining
                shrink += max(0, -bits)
            if level % 2 and level > 2 and remaining > 3 and len(alive) > 64:
                ratios = abs(power) / np.maximum(power[..., :1].real, 5e-324)
                ratio = np.minimum(ratios.max(axis=(0, 1)) + 4 * self.rounding / remaining, 1)
                sizes[alive] = ratio ** (remaining - 1)
                keep = sizes[alive] > TINY
                power, vector = power.compress(keep, axis=2), vector.compress(keep, axis=2)
                alive = alive[keep]
            if remaining % 2:
                vector = _product(vector, power)
        totals = vector.sum(axis=(0, 1))
        total = float(totals[0].real)
        if not total > 2.0 ** min(0, shrink - MAX_SHRINK) or shrink > MAX_SHRINK:
            return None
        transform = np.zeros(len(points), complex)
        transform[alive] = totals / total
        return transform[1:], sizes[1:], exponent * math.log(2) + math.log(total)


def _fast_size(least: int) -> int:
    """A length of at least ``least`` that has only small factors."""
    return min(odd << ((least - 1) // odd).bit_length() for odd in (1, 3, 5, 9, 15))
