"""Choosing among candidates. ``losses`` has one row for each candidate, and lower is better.

``means`` finds the leaders. ``levels`` says how much of delta each of many correlated comparisons
may spend, ``ladder`` gives their intervals and p-values, and ``verdict`` puts those together.
"""
