"""Calibrate one series: how much memory has it, and which interval can be reported?

``series`` holds the values and their range, ``memory`` and ``problems`` describe them,
``intervals`` evaluates every bound, and ``trial`` tries those on fitted twins. ``analysis`` joins
these into a recommendation, which ``against`` compares with a value. ``words`` and ``figures`` show
the ``result``.
"""

from .analysis import calibrate
from .result import Calibration

__all__ = ["Calibration", "calibrate"]
