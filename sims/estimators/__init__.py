"""Estimates from the data alone. Those of ``memory`` and of ``auto`` are public under this name."""

from .memory import *  # noqa: F403
from .spectrum import LEAST_N_EFF as LEAST_N_EFF
from .spectrum import auto_cosines as auto_cosines
from .spectrum import auto_tau as auto_tau
