"""Estimates from the data alone. Those that the manual lists are public under this name."""

from .histogram import beta_noise_floor as beta_noise_floor
from .histogram import histogram_beta as histogram_beta
from .memory import *  # noqa: F403
from .spectrum import LEAST_N_EFF as LEAST_N_EFF
from .spectrum import auto_cosines as auto_cosines
from .spectrum import auto_tau as auto_tau
