"""Simulate replicates, score intervals on them, and judge the counts."""
