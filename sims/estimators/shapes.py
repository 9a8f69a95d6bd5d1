"""The shapes that the low end of a spectrum may have, and how likely each is beforehand.

Time runs from 0 to 1 over the series, so cosine j has frequency pi j, whatever the length. A shape
gives each cosine coefficient a variance, and the mean (j = 0) one too. The idea is that of Mueller
and Watson's low-frequency models.
"""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from ...generators.checks import Floats

EDGES = np.array([0, 1, 2, 3, 4, 6, 8, 11, 16, 23, 32, 45, 64, 90, 128, 181, 256, 362, 512])
"""Bin k pools the cosines after ``EDGES[k]``, up to ``EDGES[k + 1]``."""

_RATES = 3 * 2.0 ** np.arange(10)
_FLOORS = (0.02, 0.1, 0.5)
_ROLL_OFFS = (60, 250, 1000)  # the rates of short memory on top of long
_HURSTS = (0.6, 0.7, 0.8, 0.88, 0.95)


class Shapes(NamedTuple):
    """One row for each shape."""

    variances: Floats
    """Of the coefficients in each bin, over that of the mean's coefficient."""
    prior: Floats
    hurst: Floats
    """Above 1/2 for long memory."""


def peak(rate: Floats | float, cosines: int = int(EDGES[-1])) -> Floats:
    """The variances of coefficients 0 to ``cosines``, if the correlation is exp(-rate t).

    The spectrum is 1 / (1 + (w / rate)^2), and the second term is what leaks at the two ends.
    """
    c, j = np.asarray(rate)[..., None], np.arange(cosines + 1)
    total = c**2 + (np.pi * j) ** 2
    ends = np.where(j % 2, 1 + np.exp(-c), -np.expm1(-c)) * np.where(j, 2, 1)
    variances: Floats = c**2 / total * (1 - c * ends / total)
    return variances


def power_law(hurst: float, cosines: int = int(EDGES[-1])) -> Floats:
    """The same for the spectrum w^(1 - 2 ``hurst``), which is a sum of peaks of every width."""
    rates = np.geomspace(1e-6, 1e7, 60)
    variances: Floats = (rates[:, None] ** (1 - 2 * hurst) * peak(rates, cosines)).sum(axis=0)
    return variances


@functools.cache
def shapes() -> Shapes:
    """Each family shares its prior mass equally. A floor is independent noise on top."""
    peaks, laws = peak(_RATES), np.array([power_law(hurst) for hurst in _HURSTS])
    steep = peaks - peak(2 * _RATES) / 4 + 1e-3 * peaks[:, 1:2]  # it falls as w^-4
    families = [
        (0.30, 0.5, np.ones((1, EDGES[-1] + 1))),
        (0.08, 0.5, peaks),
        (0.19, 0.5, np.vstack([peaks + floor * peaks[:, 1:2] for floor in _FLOORS])),
        (0.10, 0.5, steep),
        (0.06, _HURSTS, laws),
        (0.24, _HURSTS, laws + laws[:, 32:33]),
        *((0.01, _HURSTS, laws * peak(rate)) for rate in _ROLL_OFFS),
    ]
    table = np.vstack([rows for *_, rows in families])
    bins = [table[:, a + 1 : b + 1].mean(axis=1) for a, b in itertools.pairwise(EDGES)]
    return Shapes(
        variances=np.column_stack(bins) / table[:, :1],
        prior=np.concatenate([np.full(len(rows), mass / len(rows)) for mass, _, rows in families]),
        hurst=np.concatenate([np.full(len(rows), hurst) for _, hurst, rows in families]),
    )
