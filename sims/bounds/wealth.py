"""The risks that bets on the losses rule out.

A stake s against the trial risk r multiplies wealth by 1 + s (L - r) = (1 - s r) (1 + c L), where
c = s / (1 - s r). So all that matters of the losses is the sum of ln(1 + c L), as a function of c.
That is kept as a power series about each of a fixed ladder of centres. A series takes in the rows
that it lacks when it is next needed, so the ends at every n cost a time linear in n.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...generators.checks import Floats, Integers
from ...generators.numerics.jit import kernel, summing_kernel
from .ends import Ends

_CENTRES = np.outer(2.0 ** np.arange(-64, 64), [1.25, 1.75]).ravel()
_FIRST_PLACE = 2 * (1023 - 64)  # the first centre's exponent and first binary digit, as bits
_TERMS = 16  # c is within a fifth of its centre, so the error for each row is below 1e-13
_BLOCK = 16  # the fewest rows that are taken in together
_CHUNK = 1024
_LEAST = 1e-15  # a smaller limit is given as 0
_SLACK = 1e-6  # by which the logarithm of the wealth at a limit may pass the goal
_STEPS = 200
_HOPELESS = 30  # a stake this far behind, in logarithms, is left out of the wealth


class Bets(NamedTuple):
    """Wealth is the weighted mean, over rising ``stakes``, of a product to the power 1 / ``root``.

    No stake is above ``cap`` / r. A risk is ruled out once ln(wealth) reaches ``goal``.
    """

    stakes: Floats
    weights: Floats
    cap: float
    goal: float
    root: float = 1.0
    spectral: float = 0.0
    """Each factor f is divided by 1 - spectral + spectral f."""
    padding: float = 0.0
    """Further rows that are allowed for, at their worst."""

    def ends(self, losses: Floats, looks: Integers) -> Ends:
        """Both ends on each path after each number of rows in ``looks``, which rise."""
        losses, looks = np.ascontiguousarray(losses, float), np.asarray(looks, np.int64)
        return _on_paths(self, losses, looks, False), 1 - _on_paths(self, losses, looks, True)

    def ends_on_coins(self, n: int, mean: Floats) -> Ends:
        """Both ends for n losses that are 0 or 1, at each mean."""
        distinct, each = np.unique(np.clip(np.ravel(mean), 0, 1), return_inverse=True)
        low, mirrored = _on_coins(self, n, n * np.append(distinct, 1 - distinct)).reshape(2, -1)
        return low[each].reshape(np.shape(mean)), 1 - mirrored[each].reshape(np.shape(mean))


@summing_kernel
def _take_in(losses: Any, centre: float, series: Any) -> None:
    """Add the rows' ln(1 + centre L) to ``series``, and the powers of centre L / (1 + centre L)."""
    shares, powers = np.empty(_CHUNK), np.empty(_CHUNK)
    block = max(_BLOCK, int(700 / math.log(2 + centre)))  # so that no product overflows
    for first in range(0, len(losses), _CHUNK):
        chunk = losses[first : first + _CHUNK]
        for start in range(0, len(chunk), block):
            product, factors = 1.0, chunk[start : start + block]
            for i in range(len(factors)):
                product *= 1 + centre * factors[i]
            series[0] += math.log(product)
        for i in range(len(chunk)):
            shares[i], powers[i] = centre * chunk[i] / (1 + centre * chunk[i]), 1.0
        for k in range(1, _TERMS + 1, 4):
            a = b = c = d = 0.0
            for i in range(len(chunk)):
                share, power = shares[i], powers[i]
                square = share * share
                powers[i] = power * square * square
                a, b = a + power * share, b + power * square
                c, d = c + power * square * share, d + powers[i]
            for j, total in enumerate((a, b, c, d)):
                series[k + j] += total


@summing_kernel
def _read(path: Any, mirrored: bool, losses: Any) -> tuple[float, bool]:
    """Fill ``losses``. Returns their sum, and whether all are 0 or 1."""
    total, coins = 0.0, True
    for row in range(len(path)):
        losses[row] = loss = 1 - path[row] if mirrored else path[row]
        total, coins = total + loss, coins & ((loss == 0) | (loss == 1))
    return total, coins


@kernel
def _excess(
    bets: Bets, r: float, n: int, ones: float, losses: Any, table: Any
) -> tuple[float, float]:
    """The logarithm of wealth less the goal, and its slope in r.

    ``ones`` counts the losses of 1 if all others are 0, and is else negative. A row of ``table``
    holds one centre's series, and then the number of rows that it has taken in.
    """
    stakes, weights, rows = bets.stakes, bets.weights, n + bets.padding
    top, wealth, wealth_slope, unspent = -math.inf, 0.0, 0.0, 1.0
    for index in range(len(stakes)):
        capped = stakes[index] * r >= bets.cap
        stake = bets.cap / r if capped else stakes[index]
        gain, slope, sign = 0.0, 0.0, 1 / bets.root
        for _ in range(2):  # the factors, and then their divisors
            if stake < _LEAST:
                break
            c = stake / (1 - stake * r)
            if ones >= 0:
                value, by_c = ones * math.log1p(c), ones * c / (1 + c)
            else:
                place = (np.float64(c).view(np.int64) >> 51) - _FIRST_PLACE
                centre, taken = _CENTRES[place], int(table[place, -1])
                if taken == 0:
                    table[place] = 0.0
                if n - taken > _BLOCK:
                    _take_in(losses[taken:n], centre, table[place])
                    taken = n
                for row in range(taken, n):
                    factor, power = 1 + centre * losses[row], 1.0
                    table[place, 0] += math.log(factor)
                    for k in range(1, _TERMS + 1):
                        power *= centre * losses[row] / factor
                        table[place, k] += power
                table[place, -1], ratio, value, by_c = n, c / centre, 0.0, 0.0
                for k in range(_TERMS, 0, -1):
                    value = table[place, k] * (1 / k) + (1 - ratio) * value
                    by_c = table[place, k] + (1 - ratio) * by_c
                value, by_c = table[place, 0] + (ratio - 1) * value, ratio * by_c
            gain += sign * (value + rows * math.log(1 - stake * r))
            slope += sign * (-by_c / r if capped else c * (by_c - rows))
            stake, sign = stake * bets.spectral, -sign
        weight = unspent if capped else weights[index]
        unspent -= weight
        if gain > top:
            shrink, top = math.exp(top - gain), gain
            wealth, wealth_slope = wealth * shrink + weight, wealth_slope * shrink + weight * slope
        elif gain > top - _HOPELESS:
            share = weight * math.exp(gain - top)
            wealth, wealth_slope = wealth + share, wealth_slope + share * slope
        if capped or (gain < top - _HOPELESS and not bets.spectral):
            break  # Higher stakes are capped too, or do worse still: the gain is concave in them.
    return top + math.log(wealth) - bets.goal, wealth_slope / wealth


@kernel
def _lowest(
    bets: Bets, guess: float, n: int, total: float, coins: bool, losses: Any, table: Any
) -> float:
    """The lower limit, by Newton's method within a bracket. It is a risk that was ruled out, or 0.

    Wealth falls as r rises, and is at most 1 at the mean.
    """
    low, high = 0.0, total / n if bets.goal < math.inf else 0.0
    r = max(guess, _LEAST) if guess < high else high / 2
    for _ in range(_STEPS):
        if not high - low > _LEAST:
            break
        excess, slope = _excess(bets, r, n, total if coins else -1.0, losses, table)
        if 0 <= excess <= _SLACK:
            return r
        low, high = (r, high) if excess > 0 else (low, r)
        step = (_SLACK / 2 - excess) / slope
        r = r * math.exp(step / r) if abs(step) > r / 4 else r + step
        r = max(r, _LEAST)
        if not low < r < high:
            r = math.sqrt(low * high) if low else max(high / 16, _LEAST)
    return low


@kernel
def _on_paths(bets: Bets, paths: Any, looks: Any, mirrored: bool) -> Floats:
    found, table = np.empty((len(paths), len(looks))), np.empty((len(_CENTRES), _TERMS + 2))
    losses = np.empty(paths.shape[1])
    for path in range(len(paths)):
        table[:, -1] = 0
        seen, total, coins, low, reach = 0, 0.0, True, 1.0, 0.0
        for place, n in enumerate(looks):
            more, still = _read(paths[path, seen:n], mirrored, losses[seen:n])
            total, coins = total + more, coins & still
            mean = total / n
            guess = mean - reach * math.sqrt(seen / n) if seen else mean * (1 - 1 / math.sqrt(n))
            low = _lowest(bets, guess if low else 0.0, n, total, coins, losses, table)
            found[path, place], seen, reach = low, n, mean - low
    return found


@kernel
def _on_coins(bets: Bets, n: int, totals: Any) -> Floats:
    found, table, losses = np.empty(len(totals)), np.empty((len(_CENTRES), _TERMS + 2)), np.empty(0)
    for place, total in enumerate(totals):
        guess = total / n * (1 - 1 / math.sqrt(n))
        low = _lowest(bets, guess, n, total, True, losses, table)
        found[place] = total if math.isnan(total) else low
    return found
