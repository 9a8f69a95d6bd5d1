"""Exact laws of intervals on jointly normal rows.

An interval whose variance is a fixed quadratic form Q misses when mean^2 - c^2 Q is positive. That
is a quadratic form too, and so a weighted sum of chi-squares.
"""

import math

import numpy as np

from ...generators.checks import Floats
from ...generators.numerics.chi_squares import log_positive_moment
from ...generators.source import Source
from ..bounds.facts import Side
from ..bounds.studentised import Studentised
from ..estimators.forms import Form, centred
from .counts import FLOOR
from .law import MAX_AVERAGED, NoLawError, check_cost

SECONDS = 1e-10
"""The estimated work of reducing one form, for each unit of n^3."""

MAX_ROWS = 5000
"""Each of a few matrices then takes 200 MB."""

_EPSILON = float(np.finfo(float).eps)


def gaussian_law(source: Source, rows: range, budget: float) -> "GaussianLaw | None":
    """The law of the mean of ``rows``, or None unless they are jointly normal."""
    span = rows[-1] - rows[0] + 1
    covariances = source.gaussian_covariances(span) if span <= MAX_AVERAGED else None
    return None if covariances is None else GaussianLaw(covariances[:: rows.step], budget)


class GaussianLaw:
    """The law of the mean of stationary normal rows, with these ``covariances`` at lags 0 to n - 1.

    An answer has six significant digits, or it is NaN. ``budget`` limits the estimated seconds that
    each form may take.

    >>> from mixcover.sims.estimators.forms import Rows
    >>> law = GaussianLaw(np.array([1.0, 0.0]))
    >>> round(law.miss(Studentised(1.0, Rows())), 9), round(law.tightest(0.05), 4)
    (0.5, 1.3859)
    """

    def __init__(self, covariances: Floats, budget: float = math.inf) -> None:
        self.covariances, self.n, self.budget = covariances, len(covariances), budget
        pairs = 2.0 * np.arange(self.n, 0, -1)
        pairs[0] = self.n
        total, size = pairs @ covariances, pairs @ abs(covariances)
        self.sd = math.sqrt(total) / self.n if total > 1e-9 * size else math.nan
        """Of the mean."""
        self._reduced: dict[Form, _Reduced] = {}

    def tightest(self, delta: float, side: Side = "both") -> float:
        """The smallest fixed half-width that misses with probability at most ``delta``."""
        from scipy.special import ndtri

        return max(0.0, -float(ndtri(delta / 2 if side == "both" else delta))) * self.sd

    def beyond(self, half_width: float, side: Side = "both") -> float:
        """The probability that a fixed half-width misses. NaN also stands for less than 1e-300."""
        if not half_width < math.inf:
            return 1.0 if math.isnan(half_width) else 0.0
        miss = math.erfc(half_width / self.sd / math.sqrt(2)) / (1 if side == "both" else 2)
        return miss if miss >= FLOOR else math.nan

    def miss(self, interval: Studentised, side: Side = "both") -> float:
        """The probability that the interval is undefined, or leaves out the truth on that side."""
        form = self._reduce(interval.form)
        if not form.weights.any():
            return 1.0
        undefined = 0.0 if interval.absolute else _chance(-form.weights)
        if math.isinf(interval.critical):
            return undefined
        outside = form.chance_of(1, -(interval.critical**2))
        if interval.absolute:  # take away the negative estimates that are large enough to cover
            inside = form.chance_of(-1, -(interval.critical**2)) if form.weights[0] < 0 else 0.0
            outside = outside - inside if outside - inside > 1e-3 * inside else math.nan
        miss = outside if side == "both" else (outside + undefined) / 2  # x and -x are alike
        return min(miss, 1.0) if miss >= FLOOR else math.nan

    def mean_half_width(self, interval: Studentised) -> float:
        """The mean half-width of the intervals that are defined."""
        weights = self._reduce(interval.form).weights
        if not weights.any():
            return math.nan
        root = math.exp(log_positive_moment(weights, power=0.5))
        if interval.absolute:
            return interval.critical * (root + math.exp(log_positive_moment(-weights, power=0.5)))
        return interval.critical * root / _chance(weights) if root else math.nan

    def _reduce(self, form: Form) -> "_Reduced":
        if self.n > MAX_ROWS:
            raise NoLawError(f"exact laws of such intervals stop at {MAX_ROWS:,} rows")
        check_cost(SECONDS * self.n**3, self.budget)
        if form not in self._reduced:
            self._reduced[form] = _Reduced(form, self.covariances)
        return self._reduced[form]


def _chance(weights: Floats) -> float:
    return math.exp(log_positive_moment(weights))


class _Reduced:
    """The mean, and its squared standard error Q, as functions of independent standard normals z.

    They are chosen so that the mean is a multiple of z[0], and Q is z' T z for a tridiagonal T.
    Each critical value then changes one entry, and costs n^2, not n^3.
    """

    def __init__(self, form: Form, covariances: Floats) -> None:
        from scipy import linalg

        n = len(covariances)
        matrix, covariance = form.matrix(n), linalg.toeplitz(covariances).T
        self.rounding = _EPSILON * linalg.norm(matrix, 1) * linalg.norm(covariance, 1) / n**2
        matrix = centred(matrix).T / n**2
        try:
            root = linalg.cholesky(covariance, lower=True, overwrite_a=True)
        except linalg.LinAlgError:
            raise NoLawError("the covariances are too near singular for an exact law") from None
        # With the mean as a border, the first of Householder's reflections turns it into z[0].
        bordered = np.zeros((n + 1, n + 1), order="F")
        bordered[1:, 0] = root.mean(axis=0)
        bordered[1:, 1:] = linalg.lapack.dsygst(matrix, root, itype=2, lower=1, overwrite_a=1)[0]
        _, diagonal, beside, *_ = linalg.lapack.dsytrd(bordered, 1, 64 * (n + 1), overwrite_a=1)
        self.variance, self.diagonal, self.beside = beside[0] ** 2, diagonal[1:], beside[1:]
        self.weights = self._eigenvalues(0, 1)
        """Those of Q, rising."""

    def _eigenvalues(self, of_mean: float, of_form: float) -> Floats:
        from scipy.linalg import eigvalsh_tridiagonal

        diagonal = of_form * self.diagonal
        diagonal[0] += of_mean * self.variance
        values = eigvalsh_tridiagonal(diagonal, of_form * self.beside, lapack_driver="sterf")
        return np.where(abs(values) > 8 * abs(of_form) * self.rounding, values, 0.0)

    def chance_of(self, of_mean: float, of_form: float) -> float:
        """P(``of_mean`` mean^2 + ``of_form`` Q > 0), or NaN if rounding could reach its digits."""
        weights = self._eigenvalues(of_mean, of_form)
        blur = abs(of_form) * self.rounding * math.sqrt(len(weights))
        return math.nan if of_mean > 0 and blur > 1e-7 * weights[-1] else _chance(weights)
