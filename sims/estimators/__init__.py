"""Estimates from the data alone. Those of ``memory`` are public under this name."""

from .memory import *  # noqa: F403
