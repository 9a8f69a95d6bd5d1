"""Long memory beside short memory, or under noise."""

from dataclasses import dataclass

import numpy as np

from ..checks import Floats, number
from .base import spelled
from .fractional import MAX_HURST, Fractional

LEAST_HURST, LEAST_SHARE, MAX_PHI = 0.51, 0.001, 0.99


@dataclass(frozen=True, kw_only=True)
class FractionalMix(Fractional):
    """The sum of fractional Gaussian noise and an independent Gaussian AR(1).

    Its memory is long, but that may show only at far lags. beta is 1 at every lag.

    Parameters
    ----------
    hurst : float
        The Hurst exponent of the fractional noise, from 0.51 to 0.99.
    mean : float, default 0.0
        The mean of the values.
    variance : float, default 1.0
        The variance of the values, which is positive.
    share : float
        The share of the variance that the fractional noise has, from 0.001 to 1.
    phi : float, default 0.0
        The coefficient of the AR(1), from 0 to 0.99.

    Examples
    --------
    >>> import mixcover as mc
    >>> mc.FractionalMix(0.8, share=0.5).gaussian_covariances(3).round(4)
    array([1.    , 0.2579, 0.1842])
    """

    kind = "fractional-mix"
    share: float
    phi: float = 0.0

    def __post_init__(self) -> None:
        number("hurst", self.hurst, LEAST_HURST, MAX_HURST)
        super().__post_init__()
        share = number("share", self.share, LEAST_SHARE, 1)
        self._settle(share=share, phi=number("phi", self.phi, 0, MAX_PHI))

    @property
    def label(self) -> str:
        hurst, share, phi = map(spelled, (self.hurst, self.share, self.phi))
        return self._labelled(hurst, f"share {share}", f"phi {phi}")

    def _correlations(self, n: int) -> Floats:
        """They fall and are convex, so the circulant embedding stays exact."""
        short: Floats = (1 - self.share) * self.phi ** np.arange(n)
        return self.share * super()._correlations(n) + short
