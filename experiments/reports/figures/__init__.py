"""Figures. Each function draws on the Axes it is given, or on a new one, and returns it."""
