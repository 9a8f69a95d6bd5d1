"""Splits of time-ordered rows in which no training label overlaps a held-out one."""
