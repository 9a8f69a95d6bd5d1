"""The mean and the spread of the rows so far."""

import math

import numpy as np

from ...generators.checks import Floats, Integers
from ...generators.numerics.jit import kernel


def running_moments(values: Floats, looks: Integers) -> Floats:
    """The mean and the standard deviation of each path, after each of the rising ``looks``.

    >>> running_moments(np.array([[1.0, 3.0, 8.0]]), np.array([1, 2]))[:, 0]
    array([[1., 2.],
           [0., 1.]])
    """
    out = np.empty((2, len(values), len(looks)))
    _fill(np.ascontiguousarray(values, float), np.asarray(looks, np.int64), out)
    return out


@kernel
def _fill(values: Floats, looks: Integers, out: Floats) -> None:
    for row in range(len(values)):
        path, means, sds = values[row], out[0, row], out[1, row]
        first, total, squares, t = path[0], 0.0, 0.0, np.uint64(0)
        for i in range(len(looks)):
            while t < np.uint64(looks[i]):
                moved, t = path[t] - first, t + np.uint64(1)
                total, squares = total + moved, squares + moved * moved
            means[i], sds[i] = total, squares
        for i in range(len(looks)):
            sds[i] = math.sqrt(max(sds[i] * looks[i] - means[i] ** 2, 0.0)) / looks[i]
            means[i] = (means[i] + first * looks[i]) / looks[i]  # for 0/1 losses, their exact share
