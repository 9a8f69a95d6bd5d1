"""Means and differences of losses, in which rounding decides nothing."""

import numpy as np

from ...generators.checks import Floats, Integers
from ..bounds.ends import ROUNDING


def leaders(losses: Floats) -> Integers:
    """The candidates with the lowest mean, to 12 digits: the order of a sum decides nothing.

    >>> leaders(np.array([[0.1, 0.2, 0.3], [0.3, 0.2, 0.1], [0.3, 0.2, 0.2]]))
    array([0, 1])
    """
    means, sizes = losses.mean(axis=1), np.array([np.abs(row).mean() for row in losses])
    least = means.argmin()
    return np.flatnonzero(means - means[least] <= ROUNDING * np.maximum(sizes, sizes[least]))


def differences(losses: Floats, reference: Floats) -> Floats:
    """``losses - reference``, made exactly constant, or 0, where it is so but for rounding."""
    found: Floats = losses - reference
    sizes = np.maximum(losses.max(axis=1), -losses.min(axis=1))
    noise = ROUNDING * np.maximum(sizes, np.abs(reference).max(axis=-1))
    flat, first = np.ptp(found, axis=1) <= noise, found[:, 0]
    found[flat] = np.where(np.abs(first) <= noise, 0.0, first)[flat, None]
    return found


def paired(losses: Floats, reference: Floats) -> Floats:
    """Paths whose means are the differences, and from whose swings their errors are read.

    A candidate that is the reference plus a constant shows no error of its own. It is given the
    most that it could have: that of two series which move against each other.
    """
    found = differences(losses, reference)
    shifted = (np.ptp(found, axis=1) == 0) & (found[:, 0] != 0)
    found[shifted] += 2 * (reference - reference.mean()) if np.ptp(reference) else 0
    return found
